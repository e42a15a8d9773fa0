"""Rules for what a replay of a bundle's control flow shows: broken guards, and results that do not follow."""

from collections.abc import Iterator

from evtui.analysis.scenario import Scenario
from evtui.model.bundles import Bundle
from evtui.model.bundles.expressions import meant_by
from evtui.model.bundles.javascript import Read
from evtui.model.bundles.replay import Guard, Replay, ReplayedTask
from evtui.model.facts import Cite
from evtui.rules.causes import Symptom
from evtui.rules.rule import Observation, rule
from evtui.text import one_line

_TRY_IT = "`evtui replay BUNDLE --plan FILE` tries a corrected plan on the recorded outputs."


def _replays(scenario: Scenario) -> Iterator[tuple[Bundle, Replay]]:
    """The replays of ACM's own runtime, for bundles that lack no record. Other rules report what is lacking."""
    for bundle in scenario.bundles:
        if bundle.is_of_the_runtime and bundle.is_whole and not scenario.is_live and bundle.replayed:
            yield bundle, bundle.replayed


def _guards(replay: Replay) -> Iterator[tuple[ReplayedTask, Guard]]:
    """The guards whose replay agrees with the ledger."""
    for task in replay.tasks.values():
        yield from (
            (task, guard)
            for guard in task.guards.values()
            if guard.entry and not guard.contradicts_the_ledger
        )


def _label(guard: Guard) -> str:
    return f"The guard `{one_line(guard.edge.guard)}` on the edge from {guard.edge.source} to {guard.edge.target}"


def _cites(guard: Guard) -> list[Cite | None]:
    return [guard.edge.guard.cite, guard.entry.details.cite if guard.entry else None]


@rule(
    "replay.guard-threw",
    "replay",
    "error",
    f"Correct the guard, and check whether the skipped task must still be done. {_TRY_IT}",
    symptoms=[Symptom.CONFLICTING_RECORDS],
)
def guard_threw(scenario: Scenario) -> Iterator[Observation]:
    """A guard throws on the recorded values. ACM's runtime logs that as `false`, skips the task and reports success."""
    for bundle, replay in _replays(scenario):
        for task, guard in _guards(replay):
            evaluation = guard.evaluation
            if evaluation.error and not replay.was_cut_short_for(guard):
                values = f", with {evaluation.values}" if evaluation.values else ""
                yield Observation(
                    f"{_label(guard)} throws {evaluation.error}{values}. The runtime logged that as false, so task "
                    f"{task.id} never ran.",
                    _cites(guard),
                    [bundle.task_identifier(task.id)],
                    about=[bundle.identifier],
                    signature=task.planned.capability,
                )


@rule(
    "replay.missing-field",
    "replay",
    "warning",
    f"Correct the field's name, or have the expression test whether it is there. {_TRY_IT}",
    symptoms=[Symptom.CONFLICTING_RECORDS],
)
def missing_field(scenario: Scenario) -> Iterator[Observation]:
    """A guard, or a check that passed, compares a field that is not there, or reads a misspelt one. The finding is an
    error if the task before the guard has several branches and none of them ran.
    """
    for bundle, replay in _replays(scenario):
        for task, guard in _guards(replay):
            if (read := guard.evaluation.mistaken_field) and not replay.was_cut_short_for(guard):
                source = guard.edge.source
                branches = [each for _, each in _guards(replay) if each.edge.source == source]
                is_dead_end = len(branches) > 1 and not any(each.is_taken for each in branches)
                result = (
                    f"No branch after {source} ran" if is_dead_end else f"Task {task.id} is {task.outcome}"
                )
                yield Observation(
                    f"{_label(guard)} reads {_missing(read)}. {result}.",
                    [*_cites(guard), _output_cite(bundle, source)],
                    [bundle.task_identifier(task.id)],
                    about=[bundle.identifier],
                    severity="error" if is_dead_end else None,
                    signature=read.path[-1],
                )
        for task in replay.tasks.values():
            for check in task.checks:
                if check.is_true and (read := check.mistaken_field):
                    yield Observation(
                        f"The check `{one_line(check.expression)}` of task {task.id} passed, but reads "
                        f"{_missing(read)}.",
                        [task.planned.cite, _output_cite(bundle, task.id)],
                        [bundle.task_identifier(task.id)],
                        about=[bundle.identifier],
                        signature=read.path[-1],
                    )


def _missing(read: Read) -> str:
    meant = f" (there is {one_line(name)})" if (name := meant_by(read)) else ""
    return f"{one_line('.'.join(read.path))}, which is not there{meant}"


def _output_cite(bundle: Bundle, id: str) -> Cite | None:
    output = bundle.tasks[id].last_output if id in bundle.tasks else None
    return output.cite if output else None


@rule(
    "replay.does-not-follow",
    "replay",
    "error",
    "Do not rely on this bundle until you have compared it with the original. Either a value was edited and hashed "
    "again, or the run saw another value: a later task changed it in place, JSON could not hold it, or a resume "
    "lost it, as it does the policy's decisions.",
    symptoms=[Symptom.CONFLICTING_RECORDS, Symptom.MISMATCHED_BUNDLE_PART],
)
def does_not_follow(scenario: Scenario) -> Iterator[Observation]:
    """The result of a guard or a check, or the run's path, does not follow from the plan and the recorded values."""
    for bundle, replay in _replays(scenario):
        tasks = replay.tasks.values()
        guards = [
            (task, guard) for task in tasks for guard in task.guards.values() if guard.contradicts_the_ledger
        ]
        # Only the first difference is reported, since the later ones follow from it.
        if guards:
            task, guard = min(guards, key=lambda pair: pair[1].is_taken is True)
            assert guard.entry is not None
            replayed, logged = ("true", "false") if guard.is_taken else ("false", "true")
            values = f", with {guard.evaluation.values}" if guard.evaluation.values else ""
            message = (
                f"{_label(guard)} is {replayed}{values}. Yet {guard.entry.id or 'the ledger'} records it as {logged}, "
                f"and task {task.id} is recorded as {task.recorded_state}."
            )
            cites = [guard.entry.details.cite, _output_cite(bundle, guard.edge.source), guard.edge.guard.cite]
        elif differing := [task for task in tasks if task.difference and task.outcome != "undecided"]:
            task = differing[0]
            message = f"Task {task.id} is recorded as {task.difference}, but by the plan {task.prediction}."
            ending = task.recorded.ending if task.recorded else None
            cites = [ending.cite if ending else None, _output_cite(bundle, task.id), task.planned.cite]
        else:
            continue
        identifiers = [bundle.task_identifier(task.id)]
        yield Observation(message, cites, identifiers, about=[bundle.identifier], certain=False)


@rule(
    "replay.unchecked",
    "replay",
    "warning",
    "Do not rely on the task's result. Run the plan with a verifier and a policy engine for every task, or compare "
    "the bundle with the original.",
    symptoms=[Symptom.MISSING_DATA, Symptom.CONFLICTING_RECORDS],
    verdict="incomplete",
)
def unchecked(scenario: Scenario) -> Iterator[Observation]:
    """A completed task has no verification or no policy decision although other tasks have theirs, or has a check that
    nobody ran and that is false.
    """
    for bundle, replay in _replays(scenario):
        verifies, decides = bool(bundle.logged("check")), bool(bundle.logged("policy"))
        for task in replay.tasks.values():
            if (recorded := task.recorded) is None or not recorded.state == task.outcome == "completed":
                continue
            is_unverified = task.checks and not (recorded.logged_checks or recorded.checks)
            if is_unverified and (false := [check for check in task.checks if check.is_true is False]):
                lack = f"its check was never run, and is false: {false[0].words}"
            elif is_unverified and verifies:
                lack = "its checks have no result, unlike those of other tasks"
            elif decides and not (recorded.logged_decisions or recorded.decisions):
                lack = "it has no policy decision, unlike other tasks"
            else:
                continue
            yield Observation(
                f"Task {task.id} completed, but {lack}.",
                [task.cite, task.planned.cite],
                [bundle.task_identifier(task.id)],
                about=[bundle.identifier],
                signature=task.planned.capability,
            )


@rule(
    "replay.cycle",
    "replay",
    "error",
    f"Remove one of the cycle's edges. The runtime does not loop: it runs each task at most once. {_TRY_IT}",
    symptoms=[Symptom.CONFLICTING_RECORDS],
)
def cycle(scenario: Scenario) -> Iterator[Observation]:
    """The selected plan has a cycle. Its tasks can never be ready, and the runtime reports success without them."""
    for bundle in scenario.bundles:
        if (plan := bundle.selected) and (tasks := plan.cycle):
            edges = [edge for edge in plan.edges if edge.source == tasks[0] and edge.target == tasks[1]]
            yield Observation(
                f"Plan {plan.id} has a cycle, whose tasks wait for each other: {one_line(' → '.join(tasks), 400)}.",
                [edge.cite for edge in edges],
                [bundle.task_identifier(id) for id in tasks[:-1][:20]],
                about=[bundle.identifier],
            )
