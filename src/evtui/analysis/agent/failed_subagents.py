"""Finds the subagents that did not finish, and what their session did about it."""

from dataclasses import dataclass, replace
from typing import Literal

from evtui.analysis.agent.failed_calls import FailedCalls, recent_attempts, worst_failure
from evtui.analysis.agent.session_context import SessionContext, session_contexts
from evtui.analysis.scenario import Scenario
from evtui.model.agent.events import AgentEvent
from evtui.model.agent.session import Session
from evtui.model.facts import Text

_ERROR_STATES = ("failed", "halted", "turn limit")
_OPEN_STATES = ("in a call", "cut off")


@dataclass(frozen=True, slots=True)
class FailedSubagent:
    context: SessionContext
    """The context of the top-level session."""
    subagent: Session
    last: AgentEvent
    """The error that ended the subagent, or its last event."""
    calls: FailedCalls | None
    """The calls that kept failing, if those stopped the subagent."""
    report: Text | None
    """What the session was told in the result of its call, if that is an error."""
    followed_by: Literal["redone", "work", "nothing"]
    """What followed: a later subagent or other turns; more work or one more prompt; or nothing."""


def failed_subagents(scenario: Scenario) -> list[FailedSubagent]:
    return scenario.remember(_failed_subagents)


def _failed_subagents(scenario: Scenario) -> list[FailedSubagent]:
    found = []
    for context in session_contexts(scenario):
        if not context.is_relevant or context.is_in_progress:
            continue
        subagents = [
            each for each in context.session.with_subagents() if each is not context.session and each.held
        ]
        failures = {each: failure for each in subagents if (failure := _failure(context, each))}
        finished = [each for each in subagents if each not in failures]
        for subagent, (last, calls) in failures.items():
            found.append(
                FailedSubagent(
                    context,
                    subagent,
                    last,
                    calls,
                    _report(context, subagent),
                    _what_followed(context, subagent, finished),
                )
            )
    return found


def _failure(context: SessionContext, subagent: Session) -> tuple[AgentEvent, FailedCalls | None] | None:
    ending = subagent.ending
    if ending.event is None or _is_started_by_the_harness(subagent):
        return None
    if ending.state in _ERROR_STATES:
        return subagent.event_at(ending.event), None
    has_failures = any(row.kind == "failed_result" for row in subagent.held)
    own = replace(context, session=subagent, events=subagent.held, link=None, is_latest=True)
    if has_failures and (calls := worst_failure(own)) and _stopped_it(calls) and calls.last.result:
        return calls.last.result, calls
    # A subagent that is recorded inside its parent's file lacks its last reply there.
    has_own_file = subagent.log is not context.session.log
    if ending.state in _OPEN_STATES and has_own_file and context.ending.is_end_of_turn and ending.last_act:
        return subagent.event_at(ending.event), None
    return None


def _stopped_it(calls: FailedCalls) -> bool:
    """A subagent is often sent to find out why a command fails. So its commands count only if nothing worked since."""
    last = calls.last
    if last.command and any(
        each.has_succeeded and each.call.start > last.call.start for each in calls.recent
    ):
        return False
    return calls.effect == "stopped" or (calls.effect == "unclear" and last.is_denied)


def _report(context: SessionContext, subagent: Session) -> Text | None:
    """The error in the result of a call that was open during all of the subagent's life."""
    started, ended = subagent.started or 0, subagent.ended or 0
    around = (
        each
        for each in recent_attempts(context)
        if each.call.time <= started and ended <= (each.call.ended or 0)
    )
    return next((each.error for each in around if each.error), None)


def _is_started_by_the_harness(subagent: Session) -> bool:
    """True for the subagents that Claude Code starts by itself, to warm its cache, compact or suggest a prompt."""
    prompt = subagent.first_prompt
    return subagent.id.startswith(("aprompt_suggestion", "acompact")) or (
        prompt is not None and prompt.words == "Warmup"
    )


def _what_followed(
    context: SessionContext, subagent: Session, finished: list[Session]
) -> Literal["redone", "work", "nothing"]:
    ended = subagent.ended or 0
    work = [
        attempt.call for attempt in recent_attempts(context) if attempt.did_work and attempt.call.time > ended
    ]
    prompts = [row.record for row in context.events if row.kind == "prompt" and (row.ts or 0) > ended]
    if any((each.started or 0) > ended for each in finished) or len(prompts) > (0 if work else 1):
        return "redone"
    return "work" if work or prompts else "nothing"
