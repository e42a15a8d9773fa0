"""Rules for sessions in which the work did not happen, or the agent wrongly claimed that it had."""

from collections.abc import Iterator
from dataclasses import replace

from evtui.analysis.agent import claims
from evtui.analysis.agent.failed_calls import (
    FailedCalls,
    failed_calls,
    last_work,
    left_running,
    unanswered_questions,
)
from evtui.analysis.agent.failed_subagents import failed_subagents
from evtui.analysis.agent.session_context import SessionContext, every_context, session_contexts
from evtui.analysis.scenario import Scenario
from evtui.analysis.sdk.outcomes import open_runs
from evtui.rules.agent.sessions import (
    CANNOT_TELL,
    cites_of,
    failure_observation,
    failure_words,
    resume_advice,
    subjects,
    with_last_events,
)
from evtui.rules.causes import Impact, Symptom
from evtui.rules.phrases import quote, quote_error, signature_of
from evtui.rules.rule import Observation, Severity, rule
from evtui.text import capitalised, count, one_line

_SEVERITY_BY_WHAT_FOLLOWED: dict[str, Severity] = {"redone": "info", "work": "warning", "nothing": "error"}


def _has_a_run(scenario: Scenario, context: SessionContext) -> bool:
    """True if an SDK run shows how far the work got, which then does not depend on what the agent says."""
    return bool(open_runs(scenario)) or any(
        not run.is_bare for run in scenario.chain_of[context.session].runs
    )


def _own_failures(scenario: Scenario) -> list[FailedCalls]:
    """The failed calls, except in sessions whose subagents failed: their calls only repeat the subagents' errors."""
    delegated = {each.context for each in failed_subagents(scenario) if each.followed_by == "nothing"}
    return [found for found in failed_calls(scenario) if found.context not in delegated]


@rule(
    "agent.denied",
    "agent_session",
    "error",
    "Allow the command in the harness's permissions, then resume the session.",
    impacts=[Impact.BLOCKS_SESSION_PROGRESS],
    verdict="incomplete",
)
def denied(scenario: Scenario) -> Iterator[Observation]:
    """The harness's permissions, not the user, denied a tool call, and the work got no further."""
    for found in _own_failures(scenario):
        if found.last.is_denied and not found.last.is_denied_by_a_hook:
            observation = failure_observation(
                found,
                "Allow it in the harness's permissions: a deny rule outranks any allow rule, and without a terminal "
                "nobody can approve.",
            )
            yield replace(observation, certain=bool(found.last.call.sdk_command) or found.are_all_the_calls)


@rule(
    "agent.repeating",
    "agent_session",
    "error",
    "Fix what the error names, then resume the session.",
    impacts=[Impact.BLOCKS_SESSION_PROGRESS],
    verdict="incomplete",
)
def repeating(scenario: Scenario) -> Iterator[Observation]:
    """The work got no further after a tool call failed, or after many failed with one error or one input.
    [The verdicts page](verdicts.md#questions-asked-of-every-session) gives the numbers for each severity.
    """
    for found in _own_failures(scenario):
        if not found.last.is_denied:
            advice = f"{'Run it yourself, and fix' if found.last.command else 'Fix'} what the error names."
            if found.has_one_error and not found.has_one_input:
                advice = "Different calls meet one error, so fix what it names in the agent's environment or tools."
            yield failure_observation(found, advice)


@rule(
    "agent.no-work",
    "agent_session",
    "warning",
    "Check that the harness offers the agent its tools, and that any proxy passes tool calls on. Then ask again.",
    symptoms=[Symptom.IDLE_AGENT],
    impacts=[Impact.BLOCKS_SESSION_PROGRESS],
    verdict="incomplete",
)
def no_work(scenario: Scenario) -> Iterator[Observation]:
    """A session ended normally, but the model wrote a tool call as text, changed nothing and says that it could not,
    or only announced the work. Or a gateway's run completed with no reply and no call.
    """
    explained = {found.context for found in failed_calls(scenario) if found.effect != "none"}
    for context in every_context(scenario):
        label = context.session.label
        if not context.is_relevant or context.is_in_progress or context in explained:
            continue
        if reply := claims.call_as_text(context):
            markup = quote(one_line(reply))
            message = f"{label} ended on a tool call that the model wrote as text, so it never ran: {markup}."
            yield Observation(message, [reply.cite], subjects(context), certain=False, signature="text")
        elif (reply := claims.admission(context)) and not last_work(context):
            seen = Observation(
                f"{label} changed nothing, and the agent says {quote(reply)}.",
                [reply.cite],
                subjects(context),
                advice=f"Give the agent what it says that it lacks. Then {resume_advice(context)}.",
                certain=False,
                signature="unable",
            )
            yield with_last_events(seen, context.recent_events[:-1], CANNOT_TELL)
        elif (reply := claims.announcement(context)) and not _has_a_run(scenario, context):
            running = left_running(context)
            waiting = f", while {quote(running.input, 80)} was still running" if running else ""
            yield Observation(
                f"{label} ended its turn before the work was done{waiting}. The agent says {quote(reply)}.",
                [reply.cite, *(cites_of(context, running) if running else [])],
                subjects(context),
                advice="Without a terminal, the harness exits when the turn ends and stops what still runs, so the "
                "prompt must ask for all the work in one turn. If the harness is no longer running, "
                f"{resume_advice(context)}.",
                certain=False,
                signature="announced",
            )
        elif reply := claims.broken_off(context):
            yield Observation(
                f"The last reply of {context.session.label} breaks off, and has no token count, so its stream was "
                f"likely cut. It ends with {quote(reply[-120:])}.",
                [reply.cite],
                subjects(context),
                advice=f"Check any proxy between the harness and the provider. Then {resume_advice(context)}.",
                certain=False,
                signature="cut",
            )
        elif claims.got_no_response(context.session) and not context.session.failures:
            seen = Observation(
                f"{capitalised(label)} is marked completed, but the model neither replied to its last prompt nor "
                "called a tool.",
                [context.session.cite],
                subjects(context),
                advice="Read the harness's stderr in the timeline, then run the agent again.",
                certain=False,
                signature="silent",
            )
            yield with_last_events(seen, context.recent_events, CANNOT_TELL)


@rule(
    "agent.subagent-failed",
    "agent_session",
    "error",
    "Do not trust what the session says of that subagent's task. Fix what stopped it, then have the task done again.",
    impacts=[Impact.BLOCKS_SESSION_PROGRESS],
    verdict="incomplete",
)
def subagent_failed(scenario: Scenario) -> Iterator[Observation]:
    """A subagent of the newest session ended on an error or a limit, was stopped by failing calls, or never finished.
    The finding is a warning if the session did more work itself, and a note if a later subagent or turn succeeded.
    """
    for found in failed_subagents(scenario):
        context, last = found.context, found.last
        has_error = bool(found.calls) or (last.kind == "error" and last.fault != "turn-limit")
        # A subagent that only ran out of turns or time has left its findings for the session to go on with.
        is_made_good = context.ending.state == "failed" or (found.followed_by == "work" and not has_error)
        severity = "info" if is_made_good else _SEVERITY_BY_WHAT_FOLLOWED[found.followed_by]
        if found.calls:
            how = f"could not work: {failure_words(found.calls)}"
        elif last.kind == "error" or found.report:
            words = last.words or last.sentence if last.kind == "error" else found.report
            how = f"did not finish: {quote_error(words or '')}"
        else:
            how = f"did not finish, or is still running: its transcript stops at line {last.line}"
            severity = "warning" if severity == "error" else severity
        prompt, reply = found.subagent.first_prompt, claims.last_reply(context)
        asked = f" Its task was {quote(prompt.words, 80)}." if prompt else ""
        said = (
            f" Session {context.session.id} went on, and ended by saying {quote(reply, 120)}."
            if reply
            else ""
        )
        yield Observation(
            f"{found.subagent.label} {how}.{asked}{said}",
            [last.message.cite, *(text.cite for text in (found.report, reply) if text)],
            subjects(context),
            severity=severity,
            signature=signature_of(last.words) if has_error else "",
            impacts=None if severity == "error" else (),
        )


@rule(
    "agent.unanswered",
    "agent_session",
    "warning",
    "Review what the agent did next, which nobody chose. Find what answered for you: an allow rule, a hook, or a run "
    "without a terminal.",
)
def unanswered(scenario: Scenario) -> Iterator[Observation]:
    """The agent asked the user a question, the harness returned an empty answer, and the agent went on to do work."""
    for context in session_contexts(scenario):
        for question in unanswered_questions(context) if context.is_relevant else ():
            assert question.result is not None
            yield Observation(
                f"In {context.session.label}, nobody answered the {question.call.name} question "
                f"{quote(question.input, 160)}, and the agent went on with the work.",
                [question.result.message.cite],
                subjects(context),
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
        if run is None or context.is_in_progress or not (made := claims.claims_of_success(context)):
            continue
        first = made[0]
        how = "gave a completion promise" if first.is_promise else "claimed success"
        times = f" {count(len(made), 'time')}" if len(made) > 1 else ""
        state = f"still waits on {run.pending[0].label}" if run.pending else "has not completed"
        yield Observation(
            f"The agent of {context.session.label} {how}{times}, but run {run.id} {state}. It said "
            f"{quote(first.words, 160)}.",
            [first.words.cite, made[-1].words.cite, run.cite],
            subjects(context),
            advice=f"Do not trust the agent's summary; check its work. Then {resume_advice(context)} with the run.",
            certain=first.is_promise and run.is_captured,
        )
