"""A plan's tasks in the Replay tree, each with its spec, input, policy, tools, verification, output and entries."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from evtui import values
from evtui.formats.identifiers import Identifier
from evtui.model import Cite
from evtui.model.bundles import Bundle, Edge, Entry, Part, Plan, Task, outcomes
from evtui.model.bundles.flaws import Flaw
from evtui.model.bundles.parts import TaskState
from evtui.model.bundles.presence import home
from evtui.model.bundles.reasons import reason
from evtui.text import count, listing, one_line
from evtui.views.replay.nodes import (
    BAD,
    GOOD,
    IDLE,
    MISSING,
    OPEN,
    PLAIN,
    Node,
    entry_nodes,
    flaw_nodes,
    remarks,
    role,
)
from evtui.views.rows import Span, Tone

_LOOKS: dict[TaskState, tuple[Span, str, Tone]] = {
    "completed": (GOOD, "completed", "ok"),
    "failed": (BAD, "failed", "error"),
    "denied": (BAD, "denied", "error"),
    "running": (OPEN, "unfinished", "warning"),
    "skipped": (IDLE, "skipped", "dim"),
    "not run": (IDLE, "never ran", "dim"),
}
_NOT_RUN = {"failed": "never ran", "unfinished": "not yet run", "completed": "not recorded"}
_WIDEST_ID = 24


def preview(value: values.Json) -> str:
    return one_line(values.as_text(value), 240)


def _leads_in(plan: Plan | None) -> dict[str, list[Edge]]:
    edges = defaultdict(list)
    for edge in plan.edges if plan else ():
        edges[edge.target].append(edge)
    return edges


def _after(edges: Sequence[Edge]) -> str:
    return f"after {listing((edge.source for edge in edges), 3)}" if edges else ""


def planned_nodes(bundle: Bundle, plan: Plan) -> list[Node]:
    """The tasks of a plan that was not selected."""
    leads_in, nodes = _leads_in(plan), []
    for id, part in plan.tasks.items():
        named, shown = Identifier("task", id, bundle.root or "."), bundle.specs.get(id, part)
        label = [
            Span(id, "plain", named),
            *remarks(part.string("title|capabilityRef|capability"), _after(leads_in[id])),
        ]
        nodes.append(Node(f"task {id}", IDLE, label, (part if id in bundle.tasks else shown).cite, named))
    return nodes


class Tasks:
    """The tasks that the run had."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle, self._leads_in = bundle, _leads_in(bundle.selected)
        self._id_width = min(max(map(len, bundle.tasks), default=0), _WIDEST_ID)
        self._guards: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        self._flaws: dict[str, list[Flaw]] = defaultdict(list)
        for entry in bundle.ledger:
            if entry.step == "guard":
                self._guards[outcomes.guard(entry)[:2]].append(entry)
        for flaw in bundle.flaws:
            self._flaws[flaw.task].append(flaw)

    def word(self, state: TaskState) -> str:
        return _NOT_RUN[self._bundle.state] if state == "not run" else _LOOKS[state][1]

    def guards(self, task: Task) -> list[Entry]:
        return [entry for edge in self._leads_in[task.id] for entry in self._guards[edge.source, edge.target]]

    def records(self, task: Task) -> list[Cite]:
        files = [task.spec, task.input, task.output, *task.filed]
        return [found.cite for found in (*files, *task.entries, *self.guards(task)) if found]

    def node(self, task: Task) -> Node:
        sign, _, tone = _LOOKS[task.state]
        word = self.word(task.state)
        named, flaws = Identifier("task", task.id, self._bundle.root or "."), self._flaws[task.id]
        label = [
            Span(task.id, "plain", named),
            Span(" " * (max(self._id_width - len(task.id), 0) + 2)),
            Span(word, tone),
        ]
        if flaws:
            is_absence = all(flaw.is_absence for flaw in flaws)
            label.append(Span(", part missing", "warning") if is_absence else Span(", mismatch", "error"))
            sign = sign if sign is BAD else MISSING if is_absence else BAD
        label += remarks(
            "" if task.planned else "not in the plan", task.title, _after(self._leads_in[task.id])
        )
        shown = task.ending if task.state != "completed" else None
        part = shown or task.spec or task.planned or task.ending or task.input
        return Node(
            f"task {task.id}",
            sign,
            label,
            part.cite if part else next(iter(self.records(task)), None),
            named,
            lambda: [
                *self._why(task),
                *flaw_nodes([flaw for flaw in flaws if flaw.topic != "specs"]),
                *self._edges(task),
                *_parts(self._bundle, task),
            ],
            is_open=bool(flaws) or task.state in ("failed", "denied", "running"),
            holds=self.records(task),
        )

    def _why(self, task: Task) -> Iterator[Node]:
        if task.state in ("failed", "denied"):
            why = reason(self._bundle, task)
            text = why.text.removeprefix("was ") + ("; the run went on" if task.recovered else "")
            yield Node("why", BAD, [Span(text, "error")], why.cites[0], wraps=True)

    def _edges(self, task: Task) -> Iterator[Node]:
        for number, edge in enumerate(self._leads_in[task.id]):
            logged = self._guards[edge.source, edge.target]
            if edge.guard or edge.on_error or logged:
                taken = outcomes.guard(logged[-1])[2] if logged else None
                said = {True: "true", False: "false", None: "not evaluated"}[taken]
                label = [
                    role("Guard"),
                    Span(f"{said}: ", "plain" if logged else "dim"),
                    Span(edge.guard or "on error"),
                ]
                cite, held = logged[-1].cite if logged else edge.part.cite, [entry.cite for entry in logged]
                yield Node(f"edge {number}", GOOD if taken else IDLE, label, cite, holds=held)


def _of_step(task: Task, *steps: str) -> list[Entry]:
    return [entry for entry in task.entries if entry.step in steps]


def _parts(bundle: Bundle, task: Task) -> Iterator[Node]:
    if task.spec:
        capability = task.spec.string("capabilityRef|capability")
        yield Node("spec", PLAIN, [role("Spec"), Span(capability)], task.spec.cite)
    elif task.planned:
        path = task.planned.string("inputRef") or home(bundle, "specs", task.id)
        yield Node(
            "spec", MISSING, [role("Spec"), Span("missing", "warning"), *remarks(path)], task.planned.cite
        )
    starts, ends = _of_step(task, "start"), _of_step(task, "end")
    has_run = task.state in ("completed", "failed", "running")
    given = [
        task.input,
        *(entry.details.at("input") for entry in starts),
        task.spec and task.spec.at("input"),
    ]
    yield from _value("Input", given, starts, "not recorded" if has_run else "")
    yield from list(_policy(task)) or _unrecorded("Policy", has_run)
    yield from _tools(task)
    is_checked = task.state == "completed" and _declares_checks(task)
    yield from list(_verification(bundle, task)) or _unrecorded("Verify", is_checked)
    results = [task.output, *(entry.details.at("output") for entry in reversed(ends))]
    lack = "missing" if task.state == "completed" else "none: the task did not complete" if has_run else ""
    yield from _value("Output", results, ends, lack)
    if entries := task.entries:
        label = [role("Ledger"), Span(count(len(entries), "entry", "entries"))]
        label += remarks(entries[0].id + (f" to {entries[-1].id}" if entries[1:] else ""))
        # The rows above stand for most entries, so that stepping through the ledger passes over them.
        rest = [
            entry.cite for entry in entries if entry.step in ("inference", "other", "error", "plan", "guard")
        ]
        yield Node("ledger", PLAIN, label, None, children=lambda: entry_nodes(entries), holds=rest)


def _declares_checks(task: Task) -> bool:
    return bool(task.spec and values.items(task.spec.data, "verification|verificationRefs"))


def _unrecorded(name: str, is_expected: bool) -> list[Node]:
    return [Node(name, MISSING, [role(name), Span("not recorded", "warning")])] if is_expected else []


def _value(name: str, sources: Sequence[Part | None], entries: Sequence[Entry], lack: str) -> Iterator[Node]:
    held = [entry.cite for entry in entries]
    if part := next(filter(None, sources), None):
        yield Node(name, PLAIN, [role(name), Span(preview(part.data))], part.cite, holds=held)
    elif lack or held:
        label = [role(name), Span(lack or "not recorded", "warning" if lack == "missing" else "dim")]
        yield Node(name, MISSING if lack == "missing" else IDLE, label, next(iter(held), None), holds=held)


def _policy(task: Task) -> Iterator[Node]:
    logged = [outcomes.decision(entry.details, entry.type) for entry in _of_step(task, "policy")]
    everything = [*logged, *task.decisions]
    for is_after in sorted({made.is_after for made in everything}):
        found = [made for made in everything if made.is_after == is_after]
        decided = [made for made in found if made.allowed is not None]
        shown = next((made for made in reversed(decided) if made in logged), (decided or found)[-1])
        word = {True: "allowed", False: "denied", None: "asked"}[shown.allowed]
        said = f"{word} {'after' if is_after else 'before'} the task" + (shown.reason and f": {shown.reason}")
        sign = {True: GOOD, False: BAD, None: PLAIN}[shown.allowed]
        held = [made.part.cite for made in found]
        yield Node(f"policy {is_after}", sign, [role("Policy"), Span(said)], shown.part.cite, holds=held)


def _tools(task: Task) -> Iterator[Node]:
    by_tool = defaultdict(list)
    for entry in _of_step(task, "tool"):
        by_tool[entry.details.string("tool|envelope.name")].append(entry)
    for tool, entries in by_tool.items():
        stages, last = [entry.details.string("stage") for entry in entries], entries[-1].details
        sign = {"complete": GOOD, "error": BAD}.get(stages[-1], OPEN)
        calls, errors = stages.count("start"), stages.count("error")
        said = remarks(
            count(calls, "call") if calls > 1 else "",
            count(errors, "error") if errors else "",
            one_line(last.string("envelope.error.message")),
        )
        yield Node(
            f"tool {tool}",
            sign,
            [role("Tool"), Span(tool), *said],
            last.cite,
            holds=[e.cite for e in entries],
        )


def _verification(bundle: Bundle, task: Task) -> Iterator[Node]:
    logged = [outcomes.check(entry.details, bundle.sheets) for entry in _of_step(task, "check")]
    if everything := [*logged, *task.checks]:
        has_failed = task.state != "completed" and any(check.passed is False for check in everything)
        shown = [check for check in everything if check.passed is False] if has_failed else everything
        passed = shown[-1].passed
        expressions = dict.fromkeys(
            text for check in (shown[-1:] if has_failed else shown) for text in check.expressions
        )
        word = {True: "passed", False: "failed", None: "no result"}[passed]
        label = [role("Verify"), Span(word + (f": {'; '.join(expressions)}" if expressions else ""))]
        sign = {True: GOOD, False: BAD, None: PLAIN}[passed]
        yield Node(
            "verification", sign, label, shown[-1].part.cite, holds=[check.part.cite for check in everything]
        )
