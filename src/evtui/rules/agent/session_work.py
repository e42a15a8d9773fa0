"""Rules for sessions whose transcript shows that the agent was stuck, or wrongly claimed success."""

from collections.abc import Iterator

from evtui.analysis.agent import session_errors
from evtui.analysis.agent.session_context import SessionContext, session_contexts
from evtui.analysis.scenario import Scenario
from evtui.rules.agent.sessions import cites_of, resume_advice, subjects
from evtui.rules.causes import Impact
from evtui.rules.phrases import quote, signature_of
from evtui.rules.rule import Observation, rule
from evtui.text import count

_MANY_FAILURES = 5


def _used_up_its_turns(context: SessionContext) -> bool:
    return context.is_relevant and context.ending.is_at_turn_limit


@rule(
    "agent.denied",
    "agent_session",
    "error",
    "Allow the command in the harness's permissions, then resume the session.",
    impacts=[Impact.BLOCKS_SESSION_PROGRESS],
)
def denied(scenario: Scenario) -> Iterator[Observation]:
    """The harness's permissions, not the user, denied a tool call, and the work got no further."""
    for context in session_contexts(scenario):
        if not (context.expects_the_agent or _used_up_its_turns(context)):
            continue
        if not (denials := session_errors.stopping_denials(context)):
            continue
        first = denials[0]
        (call_input,), (result,) = context.transcript.inputs([first]), context.transcript.results([first])
        what = first.sdk_command or quote(call_input, 80)
        same = [each for each in denials if each.sdk_command == first.sdk_command]
        times = f" {len(same)} times" if first.sdk_command and len(same) > 1 else ""
        consequence = f", so run {context.run.id} could not go on" if context.run else ""
        yield Observation(
            f"{context.transcript.label} was denied {what}{times}{consequence}: {quote(result.words)}.",
            [cite for each in denials[:5] for cite in cites_of(context, each)],
            subjects(context),
            advice="Allow the command in the harness's permissions: a deny rule outranks any allow rule, and without "
            f"a terminal nobody can approve. Then {resume_advice(context)}.",
            certain=bool(first.sdk_command),
            signature=first.sdk_command or signature_of(call_input),
        )


@rule(
    "agent.repeating",
    "agent_session",
    "error",
    "Run the command yourself and fix the error that it reports, then resume the session.",
    impacts=[Impact.BLOCKS_SESSION_PROGRESS],
)
def repeating(scenario: Scenario) -> Iterator[Observation]:
    """The same command failed five times or more in a session, and did not succeed afterwards. The finding is a note
    unless the session gave up or reached its turn limit just after those failures.
    """
    for context in session_contexts(scenario):
        if not (failures := session_errors.most_repeated_failure(context, _MANY_FAILURES)):
            continue
        last = failures[-1]
        (call_input,), (result,) = context.transcript.inputs([last]), context.transcript.results([last])
        is_among_last_calls = last in context.calls[-_MANY_FAILURES:]
        gave_up = context.expects_the_agent and context.ending.state == "replied"
        yield Observation(
            f"In {context.transcript.label}, {quote(call_input, 80)} failed {len(failures)} times and never "
            f"succeeded: {quote(result.words)}.",
            [*cites_of(context, failures[0]), *cites_of(context, last)],
            subjects(context),
            advice=f"Run the command yourself and fix the error that it reports. Then {resume_advice(context)}.",
            severity=None if is_among_last_calls and (gave_up or _used_up_its_turns(context)) else "info",
            signature=signature_of(call_input),
        )


@rule(
    "agent.false-claim",
    "agent_session",
    "error",
    "Do not trust the agent's summary. Resume the session, and tell it what the run still waits on.",
    impacts=[Impact.BLOCKS_SESSION_PROGRESS],
)
def false_claim(scenario: Scenario) -> Iterator[Observation]:
    """The agent said that its run was done, or gave a completion promise, but the run has not ended."""
    for context in session_contexts(scenario):
        run = context.run
        if run is None or context.is_in_progress or not (claims := session_errors.claims_of_success(context)):
            continue
        first = claims[0]
        how = "gave a completion promise" if first.is_promise else "claimed success"
        times = f" {count(len(claims), 'time')}" if len(claims) > 1 else ""
        state = f"still waits on {run.pending[0].label}" if run.pending else "has not completed"
        yield Observation(
            f"The agent of {context.transcript.label} {how}{times}, but run {run.id} {state}. It said "
            f"{quote(first.words, 160)}.",
            [first.words.cite, claims[-1].words.cite, run.cite],
            subjects(context),
            advice=f"Do not trust the agent's summary; check its work. Then {resume_advice(context)} with the run.",
            certain=first.is_promise and run.is_captured,
        )
