"""The result of `evtui replay`: its schema, and its text."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import click

from evtui.errors import EvtuiError
from evtui.model.bundles import Bundle
from evtui.model.bundles import replay as replaying
from evtui.model.bundles.expressions import Evaluation
from evtui.reports import plan_file, text
from evtui.reports.blocks import Block, Paragraph, Section, Table, TableRow
from evtui.reports.json import Model
from evtui.text import count, listing, one_line, printable_json
from evtui.views.replay import phrases

SCHEMA_VERSION = 1


class Expression(Model):
    expression: str
    result: bool | None
    """None if it was not replayed."""
    values: dict[str, str | None]
    """Each value that it read, as JSON text, by its path. None for a field that is not there."""
    error: str | None
    not_replayed: str | None


class Guard(Expression):
    after: str
    """The task that the guard's edge comes from."""


class Task(Model):
    id: str
    outcome: replaying.Outcome | Literal["removed"]
    reason: str
    recorded: str
    differs: bool
    guards: tuple[Guard, ...] = ()
    checks: tuple[Expression, ...] = ()


class Replay(Model):
    schema_version: int
    run: str
    plan: str
    is_recorded_path: bool
    """Whether `evtui replay` exits with 0."""
    conclusion: str
    tasks: list[Task]
    flaws: list[str]
    """What is wrong with the bundle's own files."""

    @property
    def outcomes(self) -> dict[str, str]:
        return {task.id: task.outcome for task in self.tasks}

    def __str__(self) -> str:
        """The text that `evtui replay` prints, fit for an assertion's message."""
        return click.unstyle(render(self, "text", 100))


def of(bundles: Sequence[Bundle], plan: Path | Mapping[str, Any] | None) -> Replay:
    """Replays the one bundle, with its own plan or a changed one."""
    if not bundles:
        raise EvtuiError("there is no ACM replay bundle or checkpoint to replay")
    bundle, *others = bundles
    if others:
        roots = listing((each.root or "." for each in bundles), 3)
        raise EvtuiError(f"there are {count(len(bundles), 'bundle')} ({one_line(roots, 400)}); give one")
    if bundle.selected is None or bundle.replayed is None:
        raise EvtuiError("the bundle's selected plan is missing or unreadable; `evtui check` says more")
    done = (
        bundle.replayed if plan is None else replaying.replay(bundle, plan_file.read(plan, bundle.selected))
    )
    removed = [
        Task(
            id=task.id,
            outcome="removed",
            reason="the plan does not have it",
            recorded=task.state,
            differs=True,
        )
        for task in done.removed
    ]
    return Replay(
        schema_version=SCHEMA_VERSION,
        run=bundle.id,
        plan=done.plan.id,
        is_recorded_path=not done.differing,
        conclusion=phrases.conclusion(done),
        tasks=[*map(_task, done.tasks.values()), *removed],
        flaws=[flaw.message for flaw in bundle.flaws if not flaw.is_minor],
    )


def _task(task: replaying.ReplayedTask) -> Task:
    return Task(
        id=task.id,
        outcome=task.outcome,
        reason=task.reason,
        recorded=task.difference or task.recorded_state,
        differs=bool(task.difference),
        guards=tuple(
            Guard(after=each.edge.source, **_fields(each.evaluation)) for each in task.guards.values()
        ),
        checks=tuple(Expression(**_fields(each)) for each in task.checks),
    )


def _fields(evaluation: Evaluation) -> dict[str, Any]:
    reads = () if evaluation.is_true is None else evaluation.result.reads
    return {
        "expression": evaluation.expression,
        "result": evaluation.is_true,
        "values": {".".join(read.path): read.shown or None for read in reads},
        "error": evaluation.error or None,
        "not_replayed": evaluation.result.obstacle or None,
    }


def render(replay: Replay, format: str, width: int) -> str:
    if format == "json":
        return printable_json(replay.model_dump_json(indent=2)) + "\n"
    rows = [
        TableRow(phrases.cells(t.id, t.outcome, t.reason, t.recorded if t.differs else ""))
        for t in replay.tasks
    ]
    blocks: list[Block] = [
        Section(f"Plan {replay.plan} on the recording of {replay.run}", [Table(("Task", "Outcome"), rows)]),
        Paragraph(replay.conclusion, "strong"),
    ]
    if replay.flaws:
        damage = f"The recording itself has {count(len(replay.flaws), 'fault')}; `evtui check` says more."
        blocks.append(Paragraph(f"{damage} {replay.flaws[0]}", "warning"))
    return text.render_blocks(blocks, width=width)
