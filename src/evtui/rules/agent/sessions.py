"""Sentences and citations that the rules about sessions share."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from evtui.analysis.agent.ending_errors import EndingError
from evtui.analysis.agent.failed_calls import Effect, FailedCalls
from evtui.analysis.agent.session_context import SessionContext
from evtui.analysis.sdk import paths
from evtui.formats.identifiers import Identifier
from evtui.model.agent.attempts import Attempt
from evtui.model.agent.events import AgentEvent
from evtui.model.facts import Cite
from evtui.rules.causes import Impact
from evtui.rules.naming import ids
from evtui.rules.phrases import quote, quote_error, signature_of
from evtui.rules.rule import Observation, Severity
from evtui.text import count, listing

_SEVERITY_BY_EFFECT: dict[Effect, Severity] = {"stopped": "error", "unclear": "warning", "none": "info"}
# Some harness versions run the stop hook after each failed request, so the hook blocks repeatedly.
ENDS_THE_WORK = (Impact.FAILS_REQUESTS, Impact.BLOCKS_SESSION_PROGRESS)
CANNOT_TELL = " Cannot tell why."
_EVENTS_SHOWN = 4
_LONGEST_REMEDY = 700


def subjects(context: SessionContext) -> list[Identifier]:
    return ids(context.session, *context.runs)


def left_unfinished(context: SessionContext) -> str:
    """A clause for the end of a sentence that names the session's unfinished run, or "" if it has none."""
    return f", which left run {context.run.id} unfinished" if context.run else ""


def resume_advice(context: SessionContext) -> str:
    """Advice on how to continue the session, as a clause without a full stop."""
    if context.ran_in_ci:
        return "run the test again"
    if not context.session.is_transcript:
        return "run the agent again"
    transcript = context.session
    is_usable = transcript.sessions and paths.is_plain_id(transcript.id) and not transcript.parent_id
    how = f" (`{transcript.producer.resume} {transcript.id}`, in its project)" if is_usable else ""
    return f"resume the session{how} and tell the agent to go on"


def cites_of(context: SessionContext, *attempts: Attempt) -> list[Cite]:
    """Citations of each tool call's result and then of its input."""
    found = []
    for attempt in attempts:
        found += [attempt.result.message.cite] if attempt.result else []
        found.append(context.session.call_event(attempt.call).input.cite)
    return found


def failure_words(found: FailedCalls) -> str:
    """A clause that says which calls failed, how often and with what error."""
    last, calls = found.last, len(found.failures)
    verb = "denied" if last.is_denied else "failed"
    error = quote_error(last.error or "") + (
        f" (exit code {last.exit_code})" if last.exit_code not in ("", "1") else ""
    )
    if found.has_one_input or (last.call.sdk_command and found.has_one_error):
        what = last.call.sdk_command or f"{last.call.name} {quote(last.input, 80) if last.input else 'call'}"
        times = f" {calls} times and never succeeded" if calls > 1 else ""
        return f"{what} {'was denied' if last.is_denied else 'failed'}{times}: {error}"
    tools = listing(dict.fromkeys(failure.call.name for failure in found.failures), 3)
    which = f"all {calls} tool calls ({tools})" if found.are_all_the_calls else f"{calls} calls of {tools}"
    how = (
        "with one error"
        if found.has_one_error
        else f"first with {quote_error(found.failures[0].error or '')}, and last"
    )
    return f"{which} {'were ' if last.is_denied else ''}{verb} {how}: {error}"


def failure_observation(found: FailedCalls, remedy: str) -> Observation:
    context, first, last = found.context, found.failures[0], found.last
    stalled = f" Run {context.run.id} could not go on." if context.run and found.effect == "stopped" else ""
    said = f" The agent says {quote(found.admission, 160)}." if found.admission else ""
    if reply := found.overlooking_reply:
        said = f" The agent then says {quote(reply, 160)}."
    before = found.preceding_failure if found.effect != "none" else None
    if before and before.error:
        call = f"{before.call.name} {quote(before.input, 60)}"
        stalled = f" Just before, {call} failed with {quote_error(before.error)}.{stalled}"
    what = last.input if found.has_one_input else last.error or ""
    return Observation(
        f"In {context.session.label}, {failure_words(found)}.{stalled}{said}",
        [*cites_of(context, first, last), *(text.cite for text in (found.admission, reply) if text)],
        subjects(context),
        advice=f"{remedy} Then {resume_advice(context)}.",
        severity=_SEVERITY_BY_EFFECT[found.effect],
        certain=found.effect != "unclear",
        impacts=[Impact.FAILS_THE_RUN] if found.may_have_failed_the_run else None,
        signature=(last.is_denied and last.call.sdk_command) or signature_of(what),
    )


def call_label(event: AgentEvent) -> str:
    what = f" ({quote(event.input, 80)})" if event.input else ""
    return f"{event.tool or 'tool'} call {event.tool_call}{what}"


def with_last_events(seen: Observation, events: Sequence[AgentEvent], lead: str = "") -> Observation:
    """Lists and cites the last few events, for when no other finding explains an ending. `lead` comes before them."""
    repeats = [list(same) for _, same in groupby(events, _summary)][-_EVENTS_SHOWN:]
    listed = [
        quote(_summary(same[-1]), 90) + (f" ({len(same)} times)" if len(same) > 1 else "") for same in repeats
    ]
    return replace(
        seen,
        evidence=[*seen.evidence, *(same[-1].cite for same in repeats)],
        unless_explained=lead + (f" The last events were: {'; '.join(listed)}." if listed else ""),
        time=seen.time or next((cite.record.ts for cite in seen.evidence if cite), None),
    )


def _summary(event: AgentEvent) -> str:
    return event.sentence or event.summary


def severity_of_a_halt(context: SessionContext) -> Severity:
    """After a finished turn, one prompt that was not sent may be a typing error, or a hook's fair objection."""
    if not context.is_relevant:
        return "info"
    last_act, halts = context.ending.last_act, context.ending.errors
    return (
        "warning"
        if last_act and last_act.kind == "reply" and len(halts) == 1 and not context.run
        else "error"
    )


def ending_observation(error: EndingError, what: str, remedy: str, *, signature: str = "") -> Observation:
    """An observation of the error that ended a session. `remedy` is what must be done before it can go on."""
    context, later = error.context, error.later_prompts
    again = f" The same error came after {count(later, 'later prompt')}." if later else ""
    if not error.will_recur:
        advice = f"{remedy}, then {resume_advice(context)}."
    elif error.kind in ("history", "overflow"):
        advice = f"{remedy}."
    else:
        advice = f"{remedy}. Until then, each new prompt fails in the same way."
    if error.own_remedy:
        advice += f" The error itself says: {quote(error.own_remedy, _LONGEST_REMEDY)}."
    return Observation(
        what + again,
        [error.event.message.cite],
        subjects(context),
        advice=advice,
        severity=None if context.is_relevant else "info",
        signature=signature,
        time=error.rows[0].ts,
        impacts=ENDS_THE_WORK,
    )


def ended_on(error: EndingError) -> str:
    """A sentence that names the session that an error ended."""
    label, left = error.context.session.label, left_unfinished(error.context)
    if error.event.kind == "retry":
        return f"{label} stops after {len(error.rows)} retries{left}."
    return f"That ended {label}{left}."
