"""The table of facts that a bundle records more than once, with where to find the copies of each."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from evtui import values
from evtui.model.bundles.flaws import FlawKind
from evtui.model.bundles.gates import PolicyRecord, Verification
from evtui.model.bundles.ledger import LedgerEntry
from evtui.model.bundles.parts import GOAL_ID, OWN_ID, RUN_ID, BundlePart, ModelCall
from evtui.model.bundles.runs import ReplayRun
from evtui.model.bundles.tasks import Task
from evtui.values import Json

_PREFIXED_HASH = re.compile("sha256-[0-9a-f]{32,64}")
_ACTIONS = ("task.pre", "task.post")
_CALL_FIELDS = ("promptDigest", "reasoning", "provider", "model", "seed")


class Copies(NamedTuple):
    """The places that record one value."""

    parts: Sequence[BundlePart]
    task: str = ""
    of: str = ""
    """What the value belongs to, if that is not the task or the bundle."""
    lacking: BundlePart | None = None
    """A record of a file that has such values for other tasks, and not this one."""


class Fact(NamedTuple):
    name: str
    topic: str
    kind: FlawKind
    copies: Callable[[ReplayRun], Iterable[Copies]]
    identifier: str = ""
    """The kind of identifier that the value is, if it is one."""


def _at(field_paths: str, *parts: BundlePart | None) -> list[BundlePart]:
    return [found for part in parts if part and (found := part.at(field_paths))]


def _in_ledger(entries: Iterable[LedgerEntry], field_paths: str) -> list[BundlePart]:
    stating = (entry for entry in entries if values.has(entry.data.get(entry.details_key), field_paths))
    return _at(field_paths, *(entry.details for entry in stating))


def _saying(part: BundlePart, value: Json) -> BundlePart:
    """The part with a value in one form, since dialects write the same answer in different ways."""
    return BundlePart(part.cite, value)


def _of_each_task(copies: Callable[[Task], list[BundlePart]]) -> Callable[[ReplayRun], Iterable[Copies]]:
    return lambda bundle: (Copies(copies(task), task.id) for task in bundle.tasks.values())


def _metadata(bundle: ReplayRun) -> BundlePart | None:
    return None if bundle.checkpoint else bundle.metadata


def _goal_id(bundle: ReplayRun) -> Iterator[Copies]:
    stated = [
        *_at(GOAL_ID, bundle.goal),
        *_at("goalId|metadata.goalId", _metadata(bundle)),
        *_at("metadata.goalId", *bundle.plan_files, *bundle.specs.values()),
    ]
    # A ledger without a goal document may cover several goals in turn.
    yield Copies([*stated, *(_in_ledger(bundle.ledger, "goalId|nucleus.goalId") if stated else ())])


def _context_refs(bundle: ReplayRun) -> Iterator[Copies]:
    """The context's ID and the plan's hash of the context are two values, except between cards."""
    own, planned = _at(OWN_ID, bundle.context), bundle.context_ref
    references = _at(
        "contextRef", _metadata(bundle), bundle.goal if bundle.goal and bundle.goal.is_card else None
    )
    is_card = bundle.context and bundle.context.is_card
    if (
        is_card
        and own
        and planned
        and all(_PREFIXED_HASH.fullmatch(ref.as_text) for ref in (own[0], planned))
    ):
        references.append(planned)
    yield Copies([*own, *references])
    if planned:
        yield Copies([planned, *_in_ledger(bundle.entries_of_selected_plan, "contextRef|nucleus.contextRef")])


def _capability_map(bundle: ReplayRun) -> Iterator[Copies]:
    logged = _in_ledger(bundle.entries_of_selected_plan, "capabilityMapVersion")
    yield Copies([*_at("capabilityMapVersion", bundle.selected), *logged])


def _spec(task: Task) -> list[BundlePart]:
    spec, planned = task.spec, task.planned
    if not (spec and planned) or spec is planned:
        return []
    # A plan set refers to its specs, and repeats only the capability.
    return _at("capabilityRef", spec, planned) if spec.is_card or planned.at("inputRef") else [spec, planned]


def _as_planned(task: Task, field_paths: str) -> list[BundlePart]:
    """A field of the task's spec and of its plan. If those differ, that is the finding, so neither is returned."""
    found = _at(field_paths, task.spec, None if task.planned is task.spec else task.planned)
    return found if all(part.data == found[0].data for part in found) else []


def _last_try(task: Task) -> list[LedgerEntry]:
    """The task's last try under the selected plan, since an earlier plan may have had another task of its name."""
    return task.last_try if task.planned else []


def _input(task: Task) -> list[BundlePart]:
    logged = _in_ledger((entry for entry in _last_try(task) if entry.step == "start"), "input")
    return [*filter(None, [task.input]), *_as_planned(task, "input"), *logged]


def _capability(task: Task) -> list[BundlePart]:
    planned = _as_planned(task, "capabilityRef|capability")
    asked = _at("input.capability", *task.decisions[-2:])
    parts = [*asked, *planned, *_in_ledger(_last_try(task), "capability")]
    return [_saying(part, part.as_text.partition("@")[0]) for part in parts]


def _output(bundle: ReplayRun) -> Iterator[Copies]:
    previews = {
        each.string("id"): each
        for entry in bundle.logged("summary")[-1:]
        for each in entry.details.each("tasks")
    }
    for task in bundle.tasks.values():
        logged = _in_ledger(task.logged("end")[-1:], "output")
        parts = [*filter(None, [task.output]), *_at("input.output", *task.decisions[-1:]), *logged]
        # The summary has the start of each output as text, which is all of a short one.
        for preview in _at("outputPreview", previews.get(task.id)):
            whole = values.unfold(preview.data)
            if parts and isinstance(whole, dict | list) and isinstance(parts[0].data, dict | list):
                parts.append(_saying(preview, whole))
        yield Copies(parts, task.id)


def _guards(bundle: ReplayRun) -> Iterator[Copies]:
    if (plan := bundle.selected) is None:
        return
    planned: dict[tuple[str, str], list[BundlePart]] = defaultdict(list)
    for edge in plan.edges:
        planned[edge.source, edge.target].append(edge.at("guard") or _saying(edge, None))
    logged = defaultdict(list)
    for entry in bundle.entries_of_selected_plan:
        if (branch := entry.branch) and branch.target and (guard := entry.details.at("guard")):
            logged[branch.source, branch.target].append(guard)
    for (source, target), guards in logged.items():
        own = planned.get((source, target)) or [_saying(plan.at("edges") or plan, None)]
        # Two edges may join the same tasks, so a logged guard need only be one of theirs.
        unknown = [guard for guard in guards if all(guard.data != each.data for each in own)]
        yield Copies(
            [own[0], *unknown] if unknown else [guards[0]] * 2, target, f"the edge from {source} to {target}"
        )


def _checks(task: Task) -> list[BundlePart]:
    logged = [entry.details for entry in _last_try(task) if entry.check]
    planned = _as_planned(task, "verification")
    # Some hosts keep a record for each expression.
    listed = [_at("expressions", *records) if len(records) == 1 else [] for records in (task.checks, logged)]
    if task.spec and not task.spec.declares_checks and listed[1] and not task.spec.is_card:
        planned = [_saying(task.spec, [])]
    return [*listed[0], *planned, *listed[1]]


def _in_file_and_ledger(
    bundle: ReplayRun, records: Callable[[Task], tuple[Sequence[BundlePart], Sequence[BundlePart]]]
) -> Iterator[Copies]:
    """Pairs each task's records in a file with those in the ledger, from the last."""
    found = {task.id: records(task) for task in bundle.tasks.values()}
    any_in_file = next((in_file[0] for in_file, _ in found.values() if in_file), None)
    any_logged = next((logged[0] for _, logged in found.values() if logged), None)
    for id, (in_file, logged) in found.items():
        yield from (Copies(pair, id) for pair in zip(in_file[::-1], logged[::-1], strict=False))
        if bool(in_file) != bool(logged):
            yield Copies(in_file[-1:] or logged[-1:], id, lacking=any_logged if in_file else any_in_file)


def _decisions(*, is_after: bool) -> Callable[[ReplayRun], Iterable[Copies]]:
    def answers(records: Iterable[PolicyRecord]) -> list[BundlePart]:
        decided = (each for each in records if each.is_after == is_after and each.allowed is not None)
        return [_saying(each, {"allow": each.allowed}) for each in decided]

    def copies(bundle: ReplayRun) -> Iterator[Copies]:
        # In a file that uses the runtime's names, a decision on another action is no copy of the ledger's.
        is_named = any(each.string("action") == "task.pre" for each in bundle.policy_records)

        def records(task: Task) -> tuple[list[BundlePart], list[BundlePart]]:
            in_file = (each for each in task.decisions if not is_named or each.string("action") in _ACTIONS)
            return answers(in_file), answers(task.logged_decisions)

        return _in_file_and_ledger(bundle, records)

    return copies


def _verifications(bundle: ReplayRun) -> Iterator[Copies]:
    def answers(checks: Sequence[Verification]) -> list[BundlePart]:
        """One answer for a task's last try, since a dialect may keep a record for each expression."""
        results = [check for check in checks if check.passed is not None]
        deciding = [check for check in results if not check.passed] or results
        return [_saying(check, {"passed": check.passed}) for check in deciding[-1:]]

    def of_last_try(task: Task) -> tuple[list[BundlePart], list[BundlePart]]:
        logged = [entry.check for entry in task.last_try if entry.check]
        in_file = task.checks[-1:] if task.checks and task.checks[-1].at("expressions") else task.checks
        return answers(in_file), answers(logged)

    yield from _in_file_and_ledger(bundle, of_last_try)
    for task in bundle.tasks.values():
        for check in task.checks:
            results = check.at("results")
            if results and isinstance(results.data, list) and check.passed is not None:
                yield Copies([_saying(results, all(results.data)), _saying(check, check.passed)], task.id)


def _model_calls(bundle: ReplayRun) -> Iterator[Copies]:
    """Pairs calls by their prompt's digest. What is left is paired by reasoning, in case the digest was changed."""

    def fields(call: ModelCall, other: ModelCall) -> BundlePart:
        paths = {name: f"{name}|llmCall.{name}" for name in _CALL_FIELDS}
        shared = {name: path for name, path in paths.items() if call.at(path) and other.at(path)}
        return _saying(call, {name: values.dig(call.data, path) for name, path in shared.items()})

    in_files = bundle.nucleus_records
    logged = [ModelCall.of(entry.details) for entry in bundle.logged("inference")]
    for key in ("promptDigest", "reasoning"):
        unpaired: dict[str, list[ModelCall]] = defaultdict(list)
        for call in logged[::-1]:
            unpaired[call.string(key)].append(call)
        left = []
        for call in in_files:
            if call.string(key) and (same := unpaired[call.string(key)]):
                other = same.pop()
                yield Copies([fields(call, other), fields(other, call)], of="a model call")
            else:
                left.append(call)
        in_files, logged = left, [call for calls in unpaired.values() for call in calls[::-1]]


def _outcomes(bundle: ReplayRun) -> Iterator[Copies]:
    if (trace := bundle.trace) is None:
        return
    if bundle.ledger and (closing := bundle.ledger[-1]).step == "summary":
        status = trace.at("status") or trace
        traced = _saying(status, "success" if trace.has_succeeded else status.data)
        yield Copies([traced, _saying(closing.details, "success")])
    for task in bundle.tasks.values():
        last = task.logged("end", "error")[-1:] if task.state in ("completed", "failed") else []
        for status in _at("status", task.traced) if last else ():
            has_ended = last[0].step == "end"
            if has_ended or task.traced_state == "completed":
                logged = _saying(last[0].details, "completed" if has_ended else "failed")
                yield Copies([_saying(status, task.traced_state or status.data), logged], task.id)


FACTS = (
    Fact("goal", "goal-id", "id-mismatch", _goal_id, "goal"),
    Fact(
        "run", "run-id", "id-mismatch", lambda b: [Copies(_at(RUN_ID, _metadata(b), b.trace))], "replay_run"
    ),
    # If all records agree on a plan that has no file, that is reported as a missing plan.
    Fact("selected plan", "plan-id", "id-mismatch", lambda bundle: [Copies(bundle.choices)], "plan"),
    Fact("context", "context-ref", "id-mismatch", _context_refs, "context"),
    Fact("spec", "spec-copy", "spec-differs", _of_each_task(_spec)),
    Fact("output", "results", "result-differs", _output),
    Fact("policy decision before the start", "results", "result-differs", _decisions(is_after=False)),
    Fact("policy decision on the result", "results", "result-differs", _decisions(is_after=True)),
    Fact("verification", "results", "result-differs", _verifications),
    Fact("outcome", "results", "result-differs", _outcomes),
    Fact("input", "inputs", "copies-differ", _of_each_task(_input)),
    Fact("capability", "inputs", "copies-differ", _of_each_task(_capability)),
    Fact("version of the capability map", "inputs", "copies-differ", _capability_map),
    Fact("guard", "expressions", "copies-differ", _guards),
    Fact("list of checks", "expressions", "copies-differ", _of_each_task(_checks)),
    Fact("record", "model-calls", "copies-differ", _model_calls),
)
