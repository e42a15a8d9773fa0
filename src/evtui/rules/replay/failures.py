"""Why a replayed run failed."""

from collections.abc import Iterable, Iterator

from evtui.formats.identifiers import Identifier
from evtui.model import Scenario
from evtui.model.bundles import Bundle, Task, outcomes
from evtui.model.bundles.reasons import ERROR_TEXT, reason
from evtui.rules.causes import Symptom
from evtui.rules.rule import Observation, rule
from evtui.text import count, listing, one_line


def run_of(bundle: Bundle) -> list[Identifier]:
    return [Identifier("replay_run", bundle.id)]


def task_of(bundle: Bundle, id: str) -> list[Identifier]:
    return [Identifier("task", id, bundle.root or ".")] if id else []


def _label(task: Task) -> str:
    return f"Task {task.id}" + (f" ({one_line(task.title, 60)})" if task.title else "")


def _sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?")) else f"{text}."


def _never_ran(bundle: Bundle) -> str:
    idle = [task for task in bundle.tasks.values() if task.planned and task.state in ("not run", "skipped")]
    names = [task.id + " (skipped by its guard)" * (task.state == "skipped") for task in idle]
    return f" {'Tasks' if idle[1:] else 'Task'} {listing(names)} never ran." if idle else ""


def _stopped(scenario: Scenario, kind: str) -> Iterator[Observation]:
    for bundle in scenario.bundles:
        for task in bundle.failed_tasks:
            if (why := reason(bundle, task)).kind == kind:
                message = _sentence(f"{_label(task)} {why.text}") + _never_ran(bundle)
                named = task_of(bundle, task.id)
                yield Observation(message, why.cites, named, run_of(bundle), signature=task.title or task.id)


@rule(
    "replay.policy-denied",
    "replay",
    "error",
    "Compare the task's input with the rule that the reason names. Change the input or the plan, or have the "
    "policy changed.",
    symptoms=[Symptom.CONTRADICTION],
)
def policy_denied(scenario: Scenario) -> Iterable[Observation]:
    """A policy refused a task before it started, which ended the run."""
    return _stopped(scenario, "denied")


@rule(
    "replay.verification-failed",
    "replay",
    "error",
    "The task ran, but its output broke the check. Fix the task or its input, or the expression if it is too strict.",
    symptoms=[Symptom.CONTRADICTION],
)
def verification_failed(scenario: Scenario) -> Iterable[Observation]:
    """A task's output failed a verification expression."""
    return _stopped(scenario, "verification")


@rule(
    "replay.task-failed",
    "replay",
    "error",
    "Fix what the task calls. If the error is transient, raise the attempts or back-off in its retry policy.",
    symptoms=[Symptom.CONTRADICTION],
)
def task_failed(scenario: Scenario) -> Iterable[Observation]:
    """A task ended in an error, after any retries."""
    return _stopped(scenario, "error")


@rule(
    "replay.run-failed",
    "replay",
    "error",
    "No task failed, so look at what the host did before or between them, in its own log.",
    symptoms=[Symptom.CONTRADICTION],
)
def run_failed(scenario: Scenario) -> Iterator[Observation]:
    """The ledger ends in an error or denial that belongs to no task, or only the engine trace says `failed`."""
    for bundle in scenario.bundles:
        if bundle.state != "failed" or bundle.failed_tasks:
            continue
        part = bundle.run_error.details if bundle.run_error else bundle.trace
        assert part is not None
        stage, said = part.string("stage"), one_line(part.string(f"{ERROR_TEXT}|decision.reason"), 400)
        is_denial = bundle.run_error and bundle.run_error.step == "policy"
        message = f"Run {bundle.id} {'was denied by policy' if is_denial else 'failed'}" + (
            stage and f" at stage {stage}"
        )
        message += f": {said}" if said else ", and nothing in the bundle says why"
        yield Observation(
            _sentence(message) + _never_ran(bundle), [part.cite], run_of(bundle), signature=stage
        )


@rule(
    "replay.unfinished",
    "replay",
    "warning",
    "The host stopped or exported early. Resume the run from its last checkpoint, and export it when it has ended.",
    symptoms=[Symptom.LOOSE_END],
    verdict="incomplete",
)
def unfinished(scenario: Scenario) -> Iterator[Observation]:
    """A bundle or checkpoint records a run that neither completed nor failed."""
    for bundle in scenario.bundles if not scenario.is_live else ():
        if bundle.state != "unfinished" or not bundle.selected or not (bundle.ledger or bundle.checkpoint):
            continue
        tasks = [task for task in bundle.tasks.values() if task.planned]
        running = [task.id for task in tasks if task.state == "running"]
        done = f"{sum(task.state == 'completed' for task in tasks)} of {count(len(tasks), 'task')} completed"
        message = f"Run {bundle.id} has no ending: {done}" + (
            f", and {listing(running)} never ended." if running else "."
        )
        advice = ""
        if bundle.checkpoint:
            message = f"This is a checkpoint of run {bundle.id}, taken with {done}."
            advice = "A checkpoint is not a whole run. Open the run's replay bundle, or its last checkpoint."
        cite = bundle.ledger[-1].cite if bundle.ledger else bundle.cite
        message += "" if bundle.checkpoint else _never_ran(bundle)
        yield Observation(message, [cite], run_of(bundle), advice=advice)


@rule(
    "replay.denied-afterwards",
    "replay",
    "warning",
    "The runtime does not stop for this. Check whether the task's effects must be undone.",
    symptoms=[Symptom.CONTRADICTION],
)
def denied_afterwards(scenario: Scenario) -> Iterator[Observation]:
    """A policy refused a task's result once the task had run."""
    for bundle in scenario.bundles:
        for task in bundle.tasks.values():
            logged = [outcomes.decision(e.details, e.type) for e in task.entries if e.step == "policy"]
            for made in [
                made for made in (*logged, *task.decisions) if made.is_after and made.allowed is False
            ][:1]:
                message = f"{_label(task)} ran, and policy then refused its result" + (
                    made.reason and f": {made.reason}"
                )
                named = task_of(bundle, task.id)
                yield Observation(
                    _sentence(message), [made.part.cite], named, run_of(bundle), signature=task.title
                )


@rule(
    "replay.recovered", "replay", "info", "Nothing failed in the end. If it keeps happening, fix the cause."
)
def recovered(scenario: Scenario) -> Iterator[Observation]:
    """A task completed after errors, or the run went on past a task that failed."""
    for bundle in scenario.bundles:
        for task in bundle.tasks.values():
            errors = [entry for entry in task.entries if entry.step == "error"] + task.tool_errors
            if task.recovered:
                why = reason(bundle, task)
                message, cites = (
                    _sentence(f"{_label(task)} {why.text}") + " The run went on.",
                    list(why.cites),
                )
            elif task.state == "completed" and errors:
                said = one_line(errors[-1].details.string(f"envelope.error.message|{ERROR_TEXT}"))
                message = _sentence(
                    f"{_label(task)} completed after {count(len(errors), 'error')}, the last: {said}"
                )
                cites = [entry.cite for entry in errors]
            else:
                continue
            yield Observation(message, cites, task_of(bundle, task.id), run_of(bundle), signature=task.title)
