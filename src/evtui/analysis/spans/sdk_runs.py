"""An SDK run and its effects as spans."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from evtui import values
from evtui.analysis.agent import tokens
from evtui.analysis.agent.details import DetailBlock
from evtui.analysis.scenario import Scenario
from evtui.analysis.scope import with_children
from evtui.analysis.sdk import details
from evtui.analysis.sdk.attempts import attempt_numbers
from evtui.analysis.spans.activity import Activity
from evtui.analysis.spans.calls import CallsOfRun, session_span_id
from evtui.analysis.spans.span import Span, TimeCategory
from evtui.formats.identifiers import Identifier
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.runs import SdkRun

_TIME_CATEGORIES: dict[str, TimeCategory] = {
    "shell": "shell",
    "node": "shell",
    "breakpoint": "person",
    "sleep": "idle",
}


def run_status(run: SdkRun) -> str:
    """The SDK's own state, except for a run that was `sealed`, has `stalled`, or has `stopped` at a failed task."""
    if run.has_ended:
        return "sealed" if run.state == "completed" and run.seal_reason else run.state
    return "stopped" if run.dead_end else run.display_state


def task_status(effect: Effect) -> tuple[str, str]:
    """The status and the result of a task. A result that reports a failure is an error, even if it was posted as ok."""
    if effect.status == "pending":
        return "pending", "waits for you" if effect.is_breakpoint else "pending"
    if effect.status == "cancelled":
        return "cancelled", "cancelled"
    if effect.status != "ok":
        return "error", effect.error or "error"
    if effect.lacks_answer:
        return "error", "no answer was posted"
    if effect.is_breakpoint:
        return "error" if effect.is_refused else "ok", details.answer_to(effect)
    if failure := effect.reported_failure:
        return "ok" if effect.is_probe else "error", effect.hidden_failure or str(failure)
    if isinstance(effect.value, dict) and list(effect.value) == ["error"] and effect.value["error"]:
        return "error", f"error: {values.as_text(effect.value['error'])}"
    return "ok", ""


def run_span(scenario: Scenario, run: SdkRun) -> Span:
    return Span(
        "run",
        f"run:{run.id}",
        run.process,
        run_status(run),
        started=run.created,
        ended=run.ending.ts if run.ending else None,
        record=run.cite.record.id,
        parent=session_span_id(scenario.agent_run_of(run)),
        title=run.process or run.id,
        details=partial(details.of_run, run),
    )


def task_span(run: SdkRun, effect: Effect) -> Span:
    status, result = task_status(effect)
    child = run.children.get(effect.id)
    return Span(
        "task",
        f"task:{run.id}/{effect.id}",
        effect.title or effect.task,
        status,
        started=effect.started,
        ended=effect.ended,
        record=effect.cite.record.id,
        parent=f"run:{run.id}",
        title=f"{child.process} (child run)" if child and child.process else effect.heading,
        result=result,
        task=effect.task,
        time_category=_TIME_CATEGORIES.get(effect.kind, "agent"),
        identifier=Identifier("effect", effect.id),
        other_records=tuple(
            record.id for record in (effect.request, *effect.closings, *effect.files) if record
        ),
    )


def activity(scenario: Scenario, run: SdkRun) -> Activity:
    last_seen = run.ending.ts if run.ending else _last_seen(scenario, run)
    record = run.creation or run.cite.record
    span = replace(run_span(scenario, run), record=record.id, result=_run_result(run), last_seen=last_seen)
    tasks = list(_tasks(scenario, run, CallsOfRun(scenario, run), last_seen))
    return Activity(Identifier("sdk_run", run.id), span, tasks, run.prompt)


def _run_result(run: SdkRun) -> str:
    """Why the run failed, or what it is waiting for."""
    if run.seal_reason:
        return f"sealed: {run.seal_reason}"
    if run.state != "completed" and (last := run.last_done) and not run.pending:
        is_blamed = run.ending is None or last.id in run.ending.error
        if last.status == "cancelled" and is_blamed:
            return f"{last.heading} was cancelled"
        if last is run.dead_end and not run.ending:
            return f"{last.heading}: {last.error or 'error'}"
    if run.ending:
        return str(run.ending.error or run.ending.reason)
    if not run.journal and not run.effects:
        return "no journal"
    if run.pending:
        return f"waits on {run.pending[0].heading}"
    return f"stalled after {run.last_done.heading}" if run.last_done else run.display_state


def _last_seen(scenario: Scenario, run: SdkRun) -> int | None:
    if not run.journal and not run.effects:
        return None
    times = [each.updated for each in with_children(run)]
    link = scenario.run_links.last(run)
    if link and scenario.run_links.of_session[link.transcript][-1] is link:
        times.append(link.transcript.ended)
    return max(filter(None, times), default=None)


def _tasks(scenario: Scenario, run: SdkRun, calls: CallsOfRun, until: int | None) -> Iterator[Span]:
    attempts = attempt_numbers(run)
    for effect in run.effects.values():
        child = run.children.get(effect.id)
        last_seen = min(effect.wakes_at, until) if effect.wakes_at and until else until
        yield replace(
            task_span(run, effect),
            attempt=attempts.get(effect, 1),
            last_seen=last_seen,
            subtasks=list(_tasks(scenario, child, calls, effect.ended or until)) if child else (),
            calls=tuple if child else partial(calls.between, effect.started, effect.ended or last_seen),
            details=partial(_detail_blocks, scenario, effect),
        )


def _detail_blocks(scenario: Scenario, effect: Effect) -> list[DetailBlock]:
    used = tokens.by_effect(scenario).get(effect)
    token_text = (
        f"{used.sent:,} in, of which {used.cache_read:,} from the cache; {used.output:,} out" if used else ""
    )
    return details.of_effect(effect, tokens=token_text)
