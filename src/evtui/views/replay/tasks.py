"""A plan's tasks in the Replay tree, each with its spec, input, policy, tools, verification, output and entries."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from evtui.model.bundles import Bundle, BundlePart, Flaw, LedgerEntry, Plan, PlanEdge, Task
from evtui.model.bundles.expressions import Evaluation
from evtui.model.bundles.ledger import ToolStage
from evtui.model.bundles.reasons import task_reason
from evtui.model.bundles.replay import Guard, ReplayedTask
from evtui.model.bundles.tasks import TaskState
from evtui.model.facts import Cite
from evtui.text import count, listing, one_line
from evtui.views.replay.nodes import (
    BAD,
    GOOD,
    IDLE,
    MISSING,
    OPEN,
    PLAIN,
    SYMBOLS,
    ReplayNode,
    cites,
    entry_nodes,
    explained,
    flaw_nodes,
    preview,
    remarks,
    role,
)
from evtui.views.replay.phrases import STATE_APPEARANCES
from evtui.views.rows import Segment

_NOT_RUN = {"failed": "never ran", "unfinished": "not yet run", "completed": "not recorded"}
_WIDEST_ID = 24


def _incoming_edges(plan: Plan | None) -> dict[str, list[PlanEdge]]:
    edges: dict[str, list[PlanEdge]] = defaultdict(list)
    if plan:
        for edge in plan.edges:
            edges[edge.target].append(edge)
    return edges


def _after(edges: Sequence[PlanEdge]) -> str:
    return f"after {listing((edge.source for edge in edges), 3)}" if edges else ""


def planned_nodes(bundle: Bundle, plan: Plan) -> list[ReplayNode]:
    """Returns the task nodes of a plan that was not selected."""
    incoming_edges, nodes = _incoming_edges(plan), []
    for id, planned in plan.tasks.items():
        identifier = bundle.task_identifier(id)
        label = [Segment(id, "plain", identifier), *remarks(planned.title, _after(incoming_edges[id]))]
        # If the run has a task with this ID, the spec belongs to that task and not to this plan.
        shown = planned if id in bundle.tasks else bundle.specs.get(id, planned)
        nodes.append(ReplayNode(f"task {id}", IDLE, label, shown.cite, identifier=identifier))
    return nodes


class TaskNodes:
    """Builds the nodes of the tasks in a bundle's run."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle, self._incoming_edges = bundle, _incoming_edges(bundle.selected)
        self._id_width = min(max(map(len, bundle.tasks), default=0), _WIDEST_ID)
        self._guards: dict[tuple[str, str], list[LedgerEntry]] = defaultdict(list)
        self._replayed = bundle.replayed.tasks if bundle.replayed else {}
        self._flaws: dict[str, list[Flaw]] = defaultdict(list)
        for entry in bundle.ledger:
            if branch := entry.branch:
                self._guards[branch.source, branch.target].append(entry)
        for flaw in bundle.flaws:
            self._flaws[flaw.task].append(flaw)

    def word(self, state: TaskState) -> str:
        if state == "not run":
            return _NOT_RUN[self._bundle.state]
        return "unfinished" if state == "running" else state

    def guards(self, task: Task) -> list[LedgerEntry]:
        return [
            entry
            for edge in self._incoming_edges[task.id]
            for entry in self._guards[edge.source, edge.target]
        ]

    def records(self, task: Task) -> list[Cite]:
        files = [task.spec, task.input, task.output, *task.file_records]
        return [found.cite for found in (*files, *task.entries, *self.guards(task)) if found]

    def node(self, task: Task) -> ReplayNode:
        identifier, flaws = self._bundle.task_identifier(task.id), self._flaws[task.id]
        symbol = STATE_APPEARANCES[task.state].segment()
        label = [
            Segment(task.id, "plain", identifier),
            Segment(" " * (max(self._id_width - len(task.id), 0) + 2)),
            Segment(self.word(task.state), symbol.tone),
        ]
        replayed = self._replayed.get(task.id)
        is_explained = replayed is not None and task.state == replayed.outcome == "skipped"
        if replayed and is_explained:
            is_broken = any(guard.evaluation.is_broken for guard in replayed.guards.values())
            label.append(Segment(f": {replayed.reason}", "error" if is_broken else "plain"))
            symbol = BAD if is_broken else symbol
        is_contradicted = replayed is not None and bool(replayed.difference)
        if is_contradicted or any(not flaw.is_absence for flaw in flaws):
            label.append(Segment(", mismatch", "error"))
            symbol = BAD
        elif flaws:
            label.append(Segment(", part missing", "warning"))
            symbol = BAD if task.has_failed else MISSING
        if not is_explained:
            after = _after(self._incoming_edges[task.id])
            label += remarks("" if task.planned else "not in the plan", task.title, after)
        shown = task.ending if task.state != "completed" else None
        part = shown or task.spec or task.planned or task.ending or task.input
        return ReplayNode(
            f"task {task.id}",
            symbol,
            label,
            part.cite if part else next(iter(self.records(task)), None),
            identifier=identifier,
            children=lambda: [
                *self._why(task),
                *flaw_nodes([flaw for flaw in flaws if flaw.topic != "specs"]),
                *self._edges(task),
                *_parts(self._bundle, task, replayed),
            ],
            is_open=bool(flaws) or is_contradicted or task.state in ("failed", "denied", "running"),
            folded_cites=self.records(task),
            wraps=is_explained,
        )

    def _why(self, task: Task) -> Iterator[ReplayNode]:
        if task.has_failed:
            why = task_reason(self._bundle, task)
            text = why.text.removeprefix("was ") + ("; the run went on" if task.recovered else "")
            yield ReplayNode("why", BAD, [Segment(text, "error")], why.cites[0], wraps=True)
        replayed = self._replayed.get(task.id)
        # A guard that contradicts the ledger says so in its own node.
        if (
            replayed
            and replayed.difference
            and not any(g.contradicts_the_ledger for g in replayed.guards.values())
        ):
            label = [
                Segment(f"Recorded as {replayed.difference}, but by the plan {replayed.prediction}.", "error")
            ]
            yield ReplayNode("replay", BAD, label, replayed.planned.cite, wraps=True)

    def _edges(self, task: Task) -> Iterator[ReplayNode]:
        guards = self._replayed[task.id].guards if task.id in self._replayed else {}
        for number, edge in enumerate(self._incoming_edges[task.id]):
            logged = self._guards[edge.source, edge.target]
            if edge.guard or edge.on_error or logged:
                yield _guard(f"edge {number}", edge, logged, guards.get(edge))


def _guard(key: str, edge: PlanEdge, logged: Sequence[LedgerEntry], replayed: Guard | None) -> ReplayNode:
    """The result is the ledger's if it has one, and otherwise the replay's."""
    branch = logged[-1].branch if logged else None
    is_taken = branch.is_taken if branch else replayed.evaluation.is_true if replayed else None
    word = {True: "true", False: "false", None: "not evaluated"}[is_taken]
    symbol = GOOD if is_taken else IDLE
    if replayed and replayed.contradicts_the_ledger:
        symbol, word = BAD, f"logged as {word}, but {'false' if is_taken else 'true'}"
    elif replayed and replayed.evaluation.is_broken:
        symbol = BAD
    text = replayed.evaluation.words if replayed else edge.guard or "on error"
    cite = logged[-1].cite if logged else edge.cite
    label = [role("Guard"), Segment(f"{word}: {text}")]
    return ReplayNode(key, symbol, label, cite, folded_cites=cites(logged), wraps=True)


def _parts(bundle: Bundle, task: Task, replayed: ReplayedTask | None) -> Iterator[ReplayNode]:
    if task.spec:
        yield ReplayNode("spec", PLAIN, [role("Spec"), Segment(task.spec.capability)], task.spec.cite)
    elif task.planned:
        label = [role("Spec"), Segment("missing", "warning"), *remarks(bundle.spec_path(task.planned))]
        yield ReplayNode("spec", MISSING, label, task.planned.cite)
    has_run = task.state in ("completed", "failed", "running")
    yield from _value("Input", task.given, task.logged("start"), "not recorded" if has_run else "")
    yield from list(_policy(task)) or _unrecorded("Policy", is_expected=has_run)
    yield from _tools(task)
    is_checked = task.state == "completed" and task.spec is not None and task.spec.declares_checks
    yield from list(_verification(task, replayed.checks if replayed else ())) or _unrecorded(
        "Verify", is_expected=is_checked
    )
    lack = "none: the task did not complete" if has_run else ""
    yield from _value(
        "Output", task.produced, task.logged("end"), "missing" if task.state == "completed" else lack
    )
    if entries := task.entries:
        label = [role("Ledger"), Segment(count(len(entries), "entry", "entries"))]
        label += remarks(entries[0].id + (f" to {entries[-1].id}" if entries[1:] else ""))
        # The nodes above represent the other entries, so that stepping through the ledger lands on those nodes.
        rest = task.logged("inference", "other", "error", "plan", "guard")
        yield ReplayNode(
            "ledger", PLAIN, label, children=lambda: entry_nodes(entries), folded_cites=cites(rest)
        )


def _unrecorded(name: str, *, is_expected: bool) -> list[ReplayNode]:
    return (
        [ReplayNode(name, MISSING, [role(name), Segment("not recorded", "warning")])] if is_expected else []
    )


def _value(
    name: str, part: BundlePart | None, entries: Sequence[LedgerEntry], lack: str
) -> Iterator[ReplayNode]:
    held = cites(entries)
    if part:
        yield ReplayNode(name, PLAIN, [role(name), preview(part)], part.cite, folded_cites=held)
    elif lack or held:
        symbol = MISSING if lack == "missing" else IDLE
        label = [role(name), Segment(lack or "not recorded", symbol.tone)]
        yield ReplayNode(name, symbol, label, next(iter(held), None), folded_cites=held)


def _policy(task: Task) -> Iterator[ReplayNode]:
    logged = task.logged_decisions
    everything = [*logged, *task.decisions]
    for is_after in sorted({record.is_after for record in everything}):
        found = [record for record in everything if record.is_after == is_after]
        decided = [record for record in found if record.allowed is not None]
        shown = next((record for record in reversed(decided) if record in logged), (decided or found)[-1])
        word = {True: "allowed", False: "denied", None: "asked"}[shown.allowed]
        text = explained(f"{word} {'after' if is_after else 'before'} the task", shown.reason)
        label = [role("Policy"), Segment(text)]
        yield ReplayNode(
            f"policy {is_after}", SYMBOLS[shown.allowed], label, shown.cite, folded_cites=cites(found)
        )


def _tools(task: Task) -> Iterator[ReplayNode]:
    by_tool = defaultdict(list)
    for entry in task.entries:
        if call := entry.call:
            by_tool[call.tool].append(entry)
    for tool, entries in by_tool.items():
        stages = [call for entry in entries if (call := entry.call)]
        calls = sum(stage.is_start for stage in stages)
        errors = sum(stage.is_error for stage in stages)
        label = [role("Tool"), Segment(tool)]
        label += remarks(
            count(calls, "call") if calls > 1 else "",
            count(errors, "error") if errors else "",
            one_line(stages[-1].error),
        )
        yield ReplayNode(
            f"tool {tool}", _tool_symbol(stages[-1]), label, stages[-1].cite, folded_cites=cites(entries)
        )


def _tool_symbol(last: ToolStage) -> Segment:
    if last.is_error:
        return BAD
    return GOOD if last.is_completion else OPEN


def _verification(task: Task, replayed: Sequence[Evaluation]) -> Iterator[ReplayNode]:
    if checks := [*task.logged_checks, *task.checks]:
        failed = [check for check in checks if check.passed is False]
        shown = failed[-1:] if failed and task.state != "completed" else checks
        last = shown[-1]
        expressions = dict.fromkeys(text for check in shown for text in check.expressions)
        word = {True: "passed", False: "failed", None: "no result"}[last.passed]
        with_values = {each.expression: each.words for each in replayed}
        label = [
            role("Verify"),
            Segment(explained(word, "; ".join(with_values.get(e, e) for e in expressions))),
        ]
        yield ReplayNode(
            "verification", SYMBOLS[last.passed], label, last.cite, folded_cites=cites(checks), wraps=True
        )
