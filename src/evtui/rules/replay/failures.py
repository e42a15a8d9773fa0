"""Rules for a run in a replay bundle that failed or did not finish."""

from collections.abc import Iterable, Iterator, Sequence

from evtui.analysis.scenario import Scenario
from evtui.model.bundles import Bundle, Task
from evtui.model.bundles.reasons import run_reason, task_reason
from evtui.model.facts import Cite
from evtui.rules.causes import Symptom
from evtui.rules.rule import Observation, rule
from evtui.text import count, listing, one_line


def _label(task: Task) -> str:
    return f"Task {task.id}" + (f" ({one_line(task.title, 60)})" if task.title else "")


def _sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?")) else f"{text}."


def _never_ran(bundle: Bundle) -> str:
    idle = [task for task in bundle.tasks.values() if task.planned and task.state in ("not run", "skipped")]
    if not idle:
        return ""
    names = [f"{task.id} (skipped by its guard)" if task.state == "skipped" else task.id for task in idle]
    return f" {'Tasks' if len(idle) > 1 else 'Task'} {listing(names)} never ran."


def _about_task(
    bundle: Bundle, task: Task, message: str, cites: Sequence[Cite], signature: str
) -> Observation:
    identifiers = [bundle.task_identifier(task.id)]
    return Observation(message, cites, identifiers, about=[bundle.identifier], signature=signature)


def _failed_tasks(scenario: Scenario, kind: str) -> Iterator[Observation]:
    for bundle in scenario.bundles:
        for task in bundle.failed_tasks:
            if (reason := task_reason(bundle, task)).kind == kind:
                message = _sentence(f"{_label(task)} {reason.text}") + _never_ran(bundle)
                yield _about_task(bundle, task, message, reason.cites, signature=task.title or task.id)


@rule(
    "replay.policy-denied",
    "replay",
    "error",
    "Compare the task's input with the rule that the reason names. Change the input or the plan, or have the "
    "policy changed.",
    symptoms=[Symptom.CONFLICTING_RECORDS],
)
def policy_denied(scenario: Scenario) -> Iterable[Observation]:
    """A policy refused a task before the task started, which ended the run."""
    return _failed_tasks(scenario, "denied")


@rule(
    "replay.verification-failed",
    "replay",
    "error",
    "The task ran, but its output broke the check. Fix the task or its input, or the expression if it is too strict.",
    symptoms=[Symptom.CONFLICTING_RECORDS],
)
def verification_failed(scenario: Scenario) -> Iterable[Observation]:
    """A task's output failed a verification expression."""
    return _failed_tasks(scenario, "verification")


@rule(
    "replay.task-failed",
    "replay",
    "error",
    "Fix what the task calls. If the error is transient, raise the attempts or back-off in its retry policy.",
    symptoms=[Symptom.CONFLICTING_RECORDS],
)
def task_failed(scenario: Scenario) -> Iterable[Observation]:
    """A task ended in an error, after any retries."""
    return _failed_tasks(scenario, "error")


@rule(
    "replay.run-failed",
    "replay",
    "error",
    "No task failed, so look at what the host did before or between them, in its own log.",
    symptoms=[Symptom.CONFLICTING_RECORDS],
)
def run_failed(scenario: Scenario) -> Iterator[Observation]:
    """A run failed although no task did: the ledger ends in an error or denial that belongs to no task, or only the
    engine trace says `failed`.
    """
    for bundle in scenario.bundles:
        if bundle.state == "failed" and not bundle.failed_tasks:
            reason = run_reason(bundle)
            message = _sentence(f"Run {bundle.id} {reason.text}") + _never_ran(bundle)
            yield Observation(message, reason.cites, [bundle.identifier], signature=reason.stage)


@rule(
    "replay.unfinished",
    "replay",
    "warning",
    "The host stopped or exported early. Resume the run from its last checkpoint, and export it when it has ended.",
    symptoms=[Symptom.MISSING_ENDING],
    verdict="incomplete",
)
def unfinished(scenario: Scenario) -> Iterator[Observation]:
    """A bundle or checkpoint records a run that neither completed nor failed."""
    if scenario.is_live:
        return
    for bundle in scenario.bundles:
        if bundle.state != "unfinished" or not bundle.selected:
            continue
        tasks = [task for task in bundle.tasks.values() if task.planned]
        done = f"{sum(task.state == 'completed' for task in tasks)} of {count(len(tasks), 'task')} completed"
        cite = bundle.ledger[-1].cite if bundle.ledger else bundle.cite
        if bundle.checkpoint:
            message = f"This is a checkpoint of run {bundle.id}, taken with {done}."
            advice = "A checkpoint is not a whole run. Open the run's replay bundle, or its last checkpoint."
            yield Observation(message, [cite], [bundle.identifier], advice=advice)
        elif bundle.ledger:
            message = f"Run {bundle.id} has no ending: {done}"
            if running := [task.id for task in tasks if task.state == "running"]:
                message += f", and {listing(running)} never ended"
            yield Observation(f"{message}.{_never_ran(bundle)}", [cite], [bundle.identifier])


@rule(
    "replay.denied-afterwards",
    "replay",
    "error",
    "The runtime does not stop for this. Check whether the task's effects must be undone.",
    symptoms=[Symptom.CONFLICTING_RECORDS],
)
def denied_afterwards(scenario: Scenario) -> Iterator[Observation]:
    """A policy refused a task's result after the task had run."""
    for bundle in scenario.bundles:
        for task in bundle.tasks.values():
            decisions = (*task.logged_decisions, *task.decisions)
            if denial := next((each for each in decisions if each.is_after and each.allowed is False), None):
                message = f"{_label(task)} ran, and policy then refused its result"
                if denial.reason:
                    message += f": {denial.reason}"
                yield _about_task(bundle, task, _sentence(message), [denial.cite], signature=task.title)


@rule(
    "replay.recovered", "replay", "info", "Nothing failed in the end. If it keeps happening, fix the cause."
)
def recovered(scenario: Scenario) -> Iterator[Observation]:
    """A task completed after errors, or the run continued after a task failed."""
    for bundle in scenario.bundles:
        for task in bundle.tasks.values():
            if task.recovered:
                reason = task_reason(bundle, task)
                message = _sentence(f"{_label(task)} {reason.text}") + " The run went on."
                yield _about_task(bundle, task, message, reason.cites, signature=task.title)
            elif task.state == "completed" and (errors := task.logged("error") + task.tool_errors):
                last = one_line(errors[-1].error)
                message = _sentence(
                    f"{_label(task)} completed after {count(len(errors), 'error')}, the last: {last}"
                )
                yield _about_task(
                    bundle, task, message, [entry.cite for entry in errors], signature=task.title
                )
