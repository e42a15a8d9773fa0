"""How each task ended, from the ledger or, where its dialect is silent, from the files."""

from collections import defaultdict
from collections.abc import Sequence

from evtui import values
from evtui.model.bundles.parts import Check, Decision, Entry, Part, Plan, Task, TaskState

_YES = ("allow", "allowed", "permit", "approved", "pass", "passed", "ok", "true")
_NO = ("deny", "denied", "block", "blocked", "reject", "rejected", "fail", "failed", "false")
_TRACED: dict[str, TaskState] = {
    "completed": "completed",
    "success": "completed",
    "succeeded": "completed",
    "failed": "failed",
}


def _answer(part: Part, paths: str) -> bool | None:
    word = values.as_text(values.dig(part.data, paths)).lower()
    return True if word in _YES else False if word in _NO else None


def decision(part: Part, hint: str) -> Decision:
    """`hint` is the entry's type or the file's name, which may say that the task had run."""
    is_after = part.string("action|stage|phase").endswith("post") or hint.endswith(("_POST", ".post.json"))
    allowed = _answer(part, "decision.allow|allowed|allow|decision")
    return Decision(part, allowed, part.string("decision.reason|reason|message"), is_after)


def check(part: Part, sheets: Sequence[Part] = ()) -> Check:
    passed = _answer(part, "passed|result")
    expressions = values.strings(part.data, "expressions")
    results = values.items(part.data, "results")
    if passed is False and len(results) == len(expressions) and False in results:
        expressions = [text for text, result in zip(expressions, results, strict=True) if result is False]
    expressions = expressions or list(filter(None, [part.string("expression|assertion|expr")]))
    for sheet in sheets if not expressions else ():
        named = values.mapping(sheet.data, "checks").get(part.string("check").rpartition("#")[2])
        expressions += filter(None, (values.string(a, "expr") for a in values.objects(named, "assertions")))
    return Check(part, passed, tuple(expressions))


def guard(entry: Entry) -> tuple[str, str, bool]:
    """The edge's ends, and whether it was taken."""
    details = entry.details
    source, _, target = details.string("edge").partition("->")
    taken = entry.type == "BRANCH_TAKEN" or _answer(details, "result") is True
    return source.strip() or details.string("from"), target.strip() or details.string("to"), taken


def settle(tasks: dict[str, Task], plan: Plan | None, ledger: Sequence[Entry], succeeded: bool) -> None:
    """Set each task's `state`, `ending` and `recovered`. `succeeded` is the engine trace's word."""
    for task in tasks.values():
        _from_ledger(task)
        if task.state in ("not run", "running"):
            _from_files(task, succeeded)

    if plan:
        _skip_guarded(tasks, plan, ledger, succeeded)
    summed_up = {task for task, is_before in _before_summary(ledger).items() if is_before}
    handled = {
        edge.source
        for edge in (plan.edges if plan else ())
        if edge.on_error and edge.target in tasks and tasks[edge.target].state == "completed"
    }
    for task in tasks.values():
        task.recovered = task.state in ("failed", "denied") and (
            task.id in summed_up or (task.id in handled and succeeded)
        )


def _before_summary(ledger: Sequence[Entry]) -> dict[str, bool]:
    last_summary = max((index for index, entry in enumerate(ledger) if entry.step == "summary"), default=-1)
    return {entry.task: index < last_summary for index, entry in enumerate(ledger)}


def _from_ledger(task: Task) -> None:
    for entry in task.entries:
        state: TaskState | None = None
        if entry.step == "start" or (entry.step == "tool" and task.state == "not run"):
            state = "running"
        elif entry.step == "end":
            state = "completed"
        elif entry.step == "error":
            state = None if task.state == "denied" else "failed"
        elif entry.step == "check" and task.state != "completed":
            state = "failed" if check(entry.details).passed is False else None
        elif entry.step == "policy" and task.state != "completed":
            made = decision(entry.details, entry.type)
            if not made.is_after and made.allowed is False:
                state = "denied"
            elif made.allowed and task.state == "denied":
                state = "not run"
        if state:
            task.state, task.ending = state, entry.details


def _from_files(task: Task, succeeded: bool) -> None:
    before = [made for made in task.decisions if not made.is_after and made.allowed is not None]
    traced = _TRACED.get(task.traced.string("status")) if task.traced else None
    if traced != "completed" and before and not before[-1].allowed and not task.output:
        task.state, task.ending = "denied", before[-1].part
    elif traced != "completed" and task.checks and task.checks[-1].passed is False:
        task.state, task.ending = "failed", task.checks[-1].part
    elif traced:
        task.state, task.ending = traced, task.traced
    elif task.output:
        task.state, task.ending = "completed", task.output
    elif succeeded and task.checks and task.checks[-1].passed:
        task.state, task.ending = "completed", task.checks[-1].part


def _skip_guarded(tasks: dict[str, Task], plan: Plan, ledger: Sequence[Entry], succeeded: bool) -> None:
    """A task is passed over when a guard into it is false, and so is whatever waits for it."""
    last = {guard(entry)[:2]: entry for entry in ledger if entry.step == "guard"}
    passed_over = [(target, entry.details) for (_, target), entry in last.items() if not guard(entry)[2]]
    branched = {source for (source, _), entry in last.items() if entry.type == "BRANCH_TAKEN"}
    following = defaultdict(list)
    for edge in plan.edges:
        following[edge.source].append(edge.target)
        is_unneeded = edge.on_error and edge.source in tasks and tasks[edge.source].state == "completed"
        # The spec's dialect logs only the branches that were taken.
        has_branched = succeeded or edge.source in branched
        if is_unneeded or (has_branched and edge.guard and (edge.source, edge.target) not in last):
            passed_over.append((edge.target, edge.part))
    for id, reason in passed_over:
        if id in tasks and tasks[id].state == "not run":
            tasks[id].state, tasks[id].ending = "skipped", reason
            passed_over += [(target, reason) for target in following[id]]
