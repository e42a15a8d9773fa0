"""Rules for sessions whose transcript ends on a halt, a limit, a kill, a question or an interruption."""

from collections.abc import Iterator

from evtui.analysis.agent.failed_calls import ended_on_success
from evtui.analysis.agent.failed_hooks import is_halt_by_a_hook
from evtui.analysis.agent.session_context import SessionContext, session_contexts
from evtui.analysis.scenario import Scenario
from evtui.formats.identifiers import Identifier
from evtui.model.agent.endings import State
from evtui.model.agent.events import AgentEvent
from evtui.rules.agent.sessions import (
    call_label,
    left_unfinished,
    resume_advice,
    severity_of_a_halt,
    subjects,
    with_last_events,
)
from evtui.rules.causes import Impact, Symptom
from evtui.rules.phrases import quote, quote_error, signature_of
from evtui.rules.rule import Observation, rule
from evtui.text import capitalised


def _ended_as(scenario: Scenario, *states: State) -> Iterator[tuple[SessionContext, AgentEvent]]:
    """Each session that ended in one of the states, with the event that shows its ending."""
    for context in session_contexts(scenario):
        if context.ending.state in states and context.ending.event:
            yield context, context.session.event_at(context.ending.event)


@rule(
    "agent.halted",
    "agent_session",
    "error",
    "Fix what the harness's message names, then send the prompt again.",
    symptoms=[Symptom.STOPPED_SESSION],
    impacts=[Impact.ENDS_THE_STOP_HOOK_LOOP],
    verdict="incomplete",
)
def halted(scenario: Scenario) -> Iterator[Observation]:
    """The harness ended a session's last turn by itself, or did not send its prompt to the model."""
    for context, halt in _ended_as(scenario, "halted"):
        if not is_halt_by_a_hook(halt):
            seen = Observation(
                f"The harness, not the model, ended the last turn of {context.session.label}"
                f"{left_unfinished(context)}: {quote_error(halt.words)}.",
                [halt.message.cite],
                subjects(context),
                severity=severity_of_a_halt(context),
                signature=signature_of(halt.words),
            )
            yield with_last_events(seen, [event for event in context.recent_events if event.id < halt.id])


@rule(
    "agent.turn-limit",
    "agent_session",
    "error",
    "Resume the session with a higher --max-turns.",
    symptoms=[Symptom.STOPPED_SESSION],
    impacts=[Impact.REACHES_THE_TURN_LIMIT],
)
def turn_limit(scenario: Scenario) -> Iterator[Observation]:
    """A session stopped at the harness's turn limit."""
    for context, error in _ended_as(scenario, "turn limit"):
        limit = f"its limit of {error.name} turns" if error.name else "its turn limit"
        seen = Observation(
            f"{context.session.label} stopped at {limit}{left_unfinished(context)}.",
            [error.name.cite if error.name else error.cite],
            subjects(context),
            advice=f"With a higher --max-turns, {resume_advice(context)}. Do not fork it: a fork is bound to no run.",
            severity=None if context.is_relevant else "info",
        )
        yield with_last_events(seen, [event for event in context.recent_events if event.id < error.id])


@rule(
    "agent.killed",
    "agent_session",
    "warning",
    "If the harness is no longer running, resume the session.",
    symptoms=[Symptom.ABRUPT_SESSION_END, Symptom.TRUNCATED_TRANSCRIPT],
    impacts=[Impact.ENDS_THE_STOP_HOOK_LOOP, Impact.KILLS_PROCESSES],
    verdict="incomplete",
)
def killed(scenario: Scenario) -> Iterator[Observation]:
    """A transcript stops during a tool call or in the middle of a turn. The finding is a note unless an unfinished
    run needs the session, or the session is the newest work or was given as a PATH.
    """
    for context, last in _ended_as(scenario, "in a call", "cut off"):
        is_in_call = context.ending.is_in_a_call
        if context.is_in_progress and context.decides_verdict:
            message = f"{context.session.label} is still going."
            yield Observation(
                message, [last.cite], subjects(context), advice="No action is needed yet.", impacts=()
            )
        if context.is_in_progress or not (context.expects_the_agent or is_in_call or context.is_latest):
            continue
        if is_in_call:
            where = f"during {call_label(last)}, which has no result"
        elif last.kind == "retry":
            where = f"while it retries a request ({quote(last.words, 120)})"
        elif last.kind == "prompt":
            where = f"after the prompt {quote(last.words, 80)}, which has no reply"
        else:
            where = "in the middle of a turn"
        caveat = " It may also have died of an error that it did not record." if not is_in_call else ""
        call = [Identifier("tool_call", str(last.tool_call))] if is_in_call else []
        seen = Observation(
            f"{context.session.label} stops {where}. The harness was killed or closed there, or is still running: "
            f"the files cannot tell which.{caveat}",
            [last.input.cite if is_in_call else last.cite],
            [*subjects(context), *call],
            advice=f"If the harness is no longer running, {resume_advice(context)}.",
            severity=None if context.decides_verdict else "info",
            signature=context.ending.state,
        )
        yield seen if is_in_call or last.kind == "prompt" else with_last_events(seen, context.recent_events)


@rule(
    "agent.asking",
    "agent_session",
    "warning",
    "Answer it in the harness's terminal.",
    impacts=[Impact.ENDS_THE_STOP_HOOK_LOOP],
    verdict="incomplete",
)
def asking(scenario: Scenario) -> Iterator[Observation]:
    """The newest session, or a session that drives an unfinished run, asked the user a question and has no answer."""
    for context, question in _ended_as(scenario, "asking"):
        if (context.run and not context.is_run_waiting) or context.decides_verdict:
            yield Observation(
                f"{context.session.label} waits for your answer to {quote(question.input, 160)}.",
                [question.input.cite],
                subjects(context),
                advice=f"Answer it in the harness's terminal. If that was closed, {resume_advice(context)}.",
            )


@rule(
    "agent.interrupted",
    "agent_session",
    "warning",
    "Resume the session.",
    impacts=[Impact.ENDS_THE_STOP_HOOK_LOOP],
    verdict="incomplete",
)
def interrupted(scenario: Scenario) -> Iterator[Observation]:
    """The user interrupted the newest session, or one that drives an unfinished run, and it did not continue."""
    for context, interruption in _ended_as(scenario, "interrupted"):
        if context.decides_verdict:
            hook = " No stop hook runs after that." if context.run else ""
            yield Observation(
                f"The user interrupted {context.session.label}{left_unfinished(context)}.{hook}",
                [interruption.cite],
                subjects(context),
                advice=f"{capitalised(resume_advice(context))}.",
            )


@rule(
    "agent.no-reply",
    "agent_session",
    "warning",
    "Resume the session, and watch the terminal for the error.",
    symptoms=[Symptom.ABRUPT_SESSION_END],
    impacts=[Impact.ENDS_THE_STOP_HOOK_LOOP],
    verdict="incomplete",
)
def no_reply(scenario: Scenario) -> Iterator[Observation]:
    """A session's last turn ended with no reply and no recorded error. The finding is a note if the turn did work, its
    last call succeeded and the Stop hooks then ran, since the model then only left out its summary.
    """
    for context, end in _ended_as(scenario, "no reply"):
        session = context.session
        has_finished = end.kind == "stop_summary" and context.is_relevant and ended_on_success(context)
        seen = Observation(
            f"The last turn of {session.label} ended without a reply{left_unfinished(context)}.",
            [end.cite],
            subjects(context),
            advice="A request to the model may have failed, or come back empty. "
            f"{capitalised(resume_advice(context))}; "
            "the terminal shows any error that comes again.",
            severity=None if context.is_relevant and not has_finished else "info",
        )
        yield with_last_events(
            seen, context.recent_events, f" Cannot tell why: {session.harness} recorded no error."
        )
