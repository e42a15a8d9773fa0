"""Rules for SDK runs that have no ending."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from evtui.analysis.hooks import stop_log
from evtui.analysis.runner.uploads import lacks_dot_folders
from evtui.analysis.scenario import Scenario
from evtui.analysis.sdk.attempts import duplicate_requests
from evtui.analysis.sdk.outcomes import open_runs
from evtui.analysis.sdk.source_excerpts import lacks_process_file
from evtui.model.facts import Cite
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.runs import SdkRun
from evtui.record import Record
from evtui.rules import fixes
from evtui.rules.causes import Impact, Symptom
from evtui.rules.fixes import Choice, Remedy
from evtui.rules.naming import ids
from evtui.rules.phrases import UPLOAD_DOT_FOLDERS, quote
from evtui.rules.rule import Observation, rule
from evtui.text import count, duration, iso_time, listing

_Awaited = Literal["person", "time", "child", "post", "worker"]

_NO_REMEDY = Remedy("")
_NO_STOP_HOOK_ADVICE = (
    "Iterate the run, and tell the agent to go on. With this harness the agent must itself iterate after each post, "
    "until the run completes."
)


def _not_captured(scenario: Scenario, run: SdkRun) -> list[str]:
    """Descriptions of the missing files that would show why the run stopped. The journal alone does not show it,
    since several faults of the session and its stop hook leave the same journal.
    """
    agent = scenario.agent_run_of(run)
    missing = [] if run.home is not None or run.progress else [f"the run's folder (.a5c/runs/{run.id})"]
    if (
        not run.harness
        or run.progress
        or (agent and agent.has_failed)
        or not stop_log.has_hook(scenario, run)
    ):
        return missing
    if run.journal and not run.lacks_last_stop:
        return missing
    if not scenario.has_session_file:
        session = next(iter(scenario.bound[run]), "<session>")
        missing.append(f"the session file (~/.a5c/state/{session}.md)")
    if not stop_log.has_log(scenario, run):
        logs = ".a5c/logs" if run.is_before_v5 else "~/.a5c/logs"
        missing.append(f"the stop log of {run.harness} (in {logs})")
    return missing


def _with_missing_evidence(scenario: Scenario, run: SdkRun, observation: Observation) -> Observation:
    """Adds to a stalled run's observation which evidence is missing to explain the stall, or that its harness has no
    stop hook.
    """
    missing = _not_captured(scenario, run)
    if missing:
        doubt = (
            "why it stopped"
            if run.home is None
            else "whether the session binding or the stop hook is at fault"
        )
        observation = replace(
            observation, certain=False, unless_explained=f" Cannot tell {doubt} without {listing(missing)}."
        )
    elif not stop_log.has_hook(scenario, run):
        reason = (
            f" Its harness, {run.harness}, has no stop hook, so nothing keeps the agent going after a turn."
        )
        observation = replace(observation, unless_explained=reason)
    return (
        replace(observation, advice=UPLOAD_DOT_FOLDERS, advice_for_a_test=UPLOAD_DOT_FOLDERS, fix=())
        if missing and lacks_dot_folders(scenario)
        else observation
    )


def _run_name(run: SdkRun) -> str:
    return f"Run {run.id}, a child of run {run.parent.id}," if run.parent else f"Run {run.id}"


@dataclass(frozen=True, slots=True)
class _Wait:
    """An open run, and those of its pending effects that wait for the same kind of thing."""

    run: SdkRun
    effects: list[Effect]
    age: int

    @property
    def work(self) -> str:
        names = listing((effect.label for effect in self.effects), 3)
        if self.age < 1000:
            return names
        return f"{names}, requested {duration(self.age)} before the evidence ends"

    def observation(
        self, message: str, file: Record | None = None, remedy: Remedy = _NO_REMEDY
    ) -> Observation:
        return Observation(
            message,
            [*(effect.cite for effect in self.effects), Cite(file) if file else None],
            ids(self.run, self.run.parent, *self.effects[:20]),
            advice=remedy.advice,
            fix=remedy.fix,
            choices=remedy.choices,
            signature=f"{self.run.process} {self.effects[0].task}",
        )


def _awaited(run: SdkRun, effect: Effect) -> _Awaited:
    if effect.is_breakpoint and not effect.is_finished:
        return "person"
    if effect.is_sleep:
        return "time"
    if (child := run.children.get(effect.id)) and not child.has_ended:
        return "child"
    return "post" if effect.is_finished else "worker"


def _waits(scenario: Scenario, awaited: _Awaited) -> Iterator[_Wait]:
    for run in open_runs(scenario):
        copies = {effect for group in duplicate_requests(run) for effect in group}
        if effects := [each for each in run.pending if _awaited(run, each) == awaited and each not in copies]:
            yield _Wait(run, effects, scenario.age(effects[0].started))


@rule(
    "sdk.awaiting-person",
    "sdk_run",
    "warning",
    'Read the question, and post your answer with task:post. A refusal is "approved":false with --status ok, since an '
    "error would fail the run.",
    symptoms=[Symptom.RUN_AWAITING_PERSON, Symptom.MISSING_ENDING],
    impacts=[Impact.LEAVES_NO_PROOF],
    verdict="incomplete",
)
def awaiting_person(scenario: Scenario) -> Iterator[Observation]:
    """A run waits for a person to answer a breakpoint."""
    for wait in _waits(scenario, "person"):
        first = wait.effects[0]
        message = f"{_run_name(wait.run)} awaits a person's answer to {wait.work}."
        if first.question:
            message += f" It asks {quote(first.question, 160)}"
        # The choices answer only the first breakpoint, since the message shows only its question.
        yield wait.observation(
            message, first.definition, Remedy("", choices=fixes.answers(scenario, wait.run, first))
        )


@rule(
    "sdk.not-posted",
    "sdk_run",
    "warning",
    "Post the output with task:post, and iterate. If the output reports a failure, first decide whether to post it "
    "as an error.",
    symptoms=[Symptom.STALLED_RUN, Symptom.MISSING_ENDING],
    impacts=[Impact.LEAVES_NO_PROOF],
    verdict="incomplete",
)
def not_posted(scenario: Scenario) -> Iterator[Observation]:
    """A pending effect's output file exists, but the journal has no resolution for the effect."""
    for wait in _waits(scenario, "post"):
        done = wait.effects[0].result or wait.effects[0].output
        name = done.artifact.name if done else "its output"
        yield wait.observation(
            f"{_run_name(wait.run)} waits on {wait.work}. The work was finished but never posted: {name} exists.",
            done,
            fixes.post_finished(scenario, wait.run, wait.effects),
        )


@rule(
    "sdk.pending",
    "sdk_run",
    "warning",
    "Tell the agent to go on with this run, so that it does the task and posts the result. task:show prints what the "
    "task asks.",
    symptoms=[Symptom.STALLED_RUN, Symptom.MISSING_ENDING],
    impacts=[Impact.FAILS_CHECKS],
    verdict="incomplete",
)
def pending(scenario: Scenario) -> Iterator[Observation]:
    """An effect was requested and has no result or output file, or the run is waiting on a sleep."""
    for wait in _waits(scenario, "worker"):
        message = f"{_run_name(wait.run)} still waits on {wait.work}. No result was posted."
        yield _with_missing_evidence(scenario, wait.run, wait.observation(message))
    for wait in _waits(scenario, "time"):
        sleep = max(wait.effects, key=lambda effect: effect.wakes_at or 0)
        until = f" until {iso_time(sleep.wakes_at)}" if sleep.wakes_at else ""
        iterate = fixes.iterate(scenario, wait.run)
        if scenario.age(sleep.wakes_at):
            message = (
                f"{_run_name(wait.run)} slept{until} (effect {sleep.id}), and nothing has iterated it since."
            )
            remedy = Remedy("Iterate it; the SDK passes a sleep whose time has come.", iterate)
        else:
            message = (
                f"{_run_name(wait.run)} sleeps{until} (effect {sleep.id}), and the evidence ends before that."
            )
            advice = "The run does not wake by itself: iterate once that time has passed. The sleep needs no result."
            remedy = Remedy(advice, iterate).as_choice("Once the sleep is over")
        yield wait.observation(message, sleep.definition, remedy)


@rule(
    "sdk.repeated-request",
    "sdk_run",
    "warning",
    "Look for a try/catch or a retry loop around ctx.task: it catches the EffectRequestedError by which the SDK "
    "suspends the process. Throw that error on, then start a new run. If the copies are meant to run side by side, "
    "each only needs its result.",
    symptoms=[Symptom.STALLED_RUN, Symptom.MISSING_ENDING],
    impacts=[Impact.FAILS_CHECKS, Impact.FAILS_THE_RUN],
    verdict="incomplete",
)
def repeated_request(scenario: Scenario) -> Iterator[Observation]:
    """A task is pending several times at once with the same inputs. The rule also fires if the run has since ended."""
    for run in scenario.sdk_runs:
        if run.seal_reason or scenario.is_in_progress(run):
            continue
        for copies in duplicate_requests(run):
            yield Observation(
                f"Run {run.id} requested task {copies[0].task} {len(copies)} times at once with the same inputs, as "
                f"effects {listing(effect.id for effect in copies)}. None has a result.",
                [effect.cite for effect in copies],
                ids(run, *copies[:20]),
                certain=False,
                signature=f"{run.process} {copies[0].task}",
            )


def _where_it_stopped(run: SdkRun) -> str:
    if not (last := run.last_event):
        return f"never ended: it was last reported as {run.state}, and its journal was not captured."
    if done := run.last_done:
        closed = sum(effect.status in ("ok", "error") for effect in run.effects.values())
        outcome = " was cancelled" if done.status == "cancelled" else ""
        return f"stalled after {done.label}{outcome}: {count(closed, 'task')} done, and nothing asked for the next."
    if not run.effects:
        return "never began: no iteration has asked for its first task."
    return f"never ended: its journal stops at {last.type or 'a damaged event'} ({last.seq}) with nothing pending."


@rule(
    "sdk.unfinished",
    "sdk_run",
    "warning",
    "Iterate the run, and tell the agent to go on. If the iteration prints an error, such as that the process file "
    "does not load, correct that first.",
    symptoms=[Symptom.IDLE_RUN, Symptom.MISSING_ENDING],
    impacts=[Impact.FAILS_CHECKS],
    verdict="incomplete",
)
def unfinished(scenario: Scenario) -> Iterator[Observation]:
    """A run has no terminal event and no pending effect."""
    for run in open_runs(scenario):
        if run.pending or run.dead_end or (run.home is not None and not run.journal):
            continue
        message = f"{_run_name(run)} {_where_it_stopped(run)}"
        if run.reported == "failed" and run.reported_error:
            message += f" The program that drove it gave up: {quote(run.reported_error)}."
        observation = Observation(
            message,
            [run.cite],
            ids(run, run.parent),
            advice="" if stop_log.has_hook(scenario, run) else _NO_STOP_HOOK_ADVICE,
            fix=fixes.iterate(scenario, run),
            signature=run.process,
        )
        if lacks_process_file(run):
            advice = f"Its process file, {run.process_file} from the run's folder, is gone. Put it back, then iterate."
            observation = replace(
                observation, advice=advice, fix=(), choices=[Choice("Once the file is back", observation.fix)]
            )
        yield _with_missing_evidence(scenario, run, observation)


@rule(
    "sdk.running",
    "sdk_run",
    "warning",
    "No action is needed yet.",
    impacts=[Impact.LEAVES_NO_PROOF],
    verdict="incomplete",
)
def running(scenario: Scenario) -> Iterator[Observation]:
    """With `--follow`, a run is still going."""
    for run in scenario.sdk_runs:
        if not run.has_ended and not run.is_bare and scenario.is_in_progress(run):
            message = f"Run {run.id} is still going"
            if run.pending:
                message += f", now at {listing((effect.label for effect in run.pending), 3)}"
            yield Observation(f"{message}.", [run.cite], ids(run))


@rule(
    "sdk.no-journal",
    "sdk_run",
    "warning",
    "Capture the whole run folder, with journal/ and tasks/.",
    symptoms=[Symptom.STALLED_RUN, Symptom.MISSING_ENDING],
    impacts=[Impact.LEAVES_NO_PROOF],
    verdict="incomplete",
)
def no_journal(scenario: Scenario) -> Iterator[Observation]:
    """A run folder has no journal, so its outcome cannot be known."""
    reported_completed = (run for run in scenario.sdk_runs if run.state == "completed")
    for run in (*open_runs(scenario), *reported_completed):
        if run.home is not None and not run.journal and not run.pending:
            yield Observation(
                f"Run {run.id} has no journal, so its outcome cannot be known.", [run.cite], ids(run)
            )
