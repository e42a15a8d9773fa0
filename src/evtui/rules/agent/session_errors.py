"""Rules for the errors and warnings in a transcript that are neither the provider's state nor the network's."""

from collections.abc import Iterator
from dataclasses import replace

from evtui.analysis.agent.claims import admission
from evtui.analysis.agent.ending_errors import EndingError, ending_errors
from evtui.analysis.agent.failed_calls import failed_calls
from evtui.analysis.agent.session_context import SessionContext, session_contexts
from evtui.analysis.scenario import Scenario
from evtui.formats.identifiers import Identifier
from evtui.model.agent.history import gap_in
from evtui.rules.agent.sessions import (
    ENDS_THE_WORK,
    call_label,
    ending_observation,
    left_unfinished,
    subjects,
)
from evtui.rules.causes import Impact
from evtui.rules.phrases import quote, signature_of
from evtui.rules.rule import Observation, rule
from evtui.text import count

_FAILED_START = ("session_start", "failed")
_MOST_WARNINGS = 20
_BLAME = {
    "named": "The error names {}.",
    "no result": "In that history, {} has no result.",
    "no call": "In that history, the result of {} has no call before it.",
    "thought": "The error is about the model's recorded reasoning, which starts at {}.",
    "last": "The last thing added before the error first came is {}.",
}


def _start_anew(context: SessionContext) -> str:
    binding = f" and bind run {context.run.id} to it with session:resume" if context.run else ""
    return f"start a new session{binding}"


def _with_blame(observation: Observation, error: EndingError) -> Observation:
    if error.blamed is None:
        return observation
    flaw, event = error.blamed
    if event.kind == "prompt":
        what = f"the prompt {quote(event.words, 80)}"
    elif event.kind == "thought":
        what = f"line {event.line}"
    else:
        what = f"the result of {call_label(event)}" if flaw == "last" else call_label(event)
    call = [Identifier("tool_call", str(event.tool_call))] if event.tool_call else []
    return replace(
        observation,
        message=f"{observation.message} {_BLAME[flaw].format(what)}",
        evidence=[*observation.evidence, event.cite],
        identifiers=[*observation.identifiers, *call],
    )


@rule(
    "agent.overflow",
    "agent_session",
    "error",
    "Compact the context with /compact, or start a new session. Keep large files and long output out of it.",
    impacts=ENDS_THE_WORK,
)
def overflow(scenario: Scenario) -> Iterator[Observation]:
    """A session's last request was too long for the model's context window."""
    for error in ending_errors(scenario, "overflow"):
        context = error.context
        yield ending_observation(
            error,
            f"{context.session.label} outgrew the model's context window{left_unfinished(context)}: "
            f"{quote(error.event.words)}.",
            f"Each request sends the same context again. Compact it with /compact; if that fails too, "
            f"{_start_anew(context)}. Keep large files and long output out of the conversation",
        )


@rule(
    "provider.history-refused",
    "provider",
    "error",
    "Start a new session, or rewind to before the record that the finding names.",
    impacts=ENDS_THE_WORK,
)
def history_refused(scenario: Scenario) -> Iterator[Observation]:
    """The provider refuses what a session's history contains: the error names a message, a call or an attachment, or
    it is a bad request after earlier requests were accepted.
    """
    for error in ending_errors(scenario, "history"):
        context, words = error.context, error.event.words
        observation = ending_observation(
            error,
            f"The provider refuses the history of {context.session.label}{left_unfinished(context)}: {quote(words)}.",
            f"Each request sends that history again, so {_start_anew(context)}. To keep this one, rewind it to before "
            "the record that is refused",
            signature=signature_of(words),
        )
        yield _with_blame(observation, error) if context.is_relevant else observation


@rule(
    "agent.session-error",
    "agent_session",
    "error",
    "Fix what the error names, then resume the session.",
    impacts=ENDS_THE_WORK,
)
def session_error(scenario: Scenario) -> Iterator[Observation]:
    """A session ended on an error that no other rule reports."""
    for error in ending_errors(scenario, "other"):
        context, words = error.context, error.event.words
        remedy = "Fix what the error names"
        observation = ending_observation(
            error,
            f"{context.session.label} ended on an error{left_unfinished(context)}: {quote(words)}.",
            f"{remedy}, or {_start_anew(context)}" if error.will_recur else remedy,
            signature=signature_of(words),
        )
        yield _with_blame(observation, error) if context.is_relevant and error.will_recur else observation


@rule(
    "agent.history-gap",
    "integrity",
    "warning",
    "Update the harness before you resume the session.",
)
def history_gap(scenario: Scenario) -> Iterator[Observation]:
    """A row of the newest session links to an earlier row that is not in the file, and its version of the harness stops
    there when it rebuilds the history for a resume.
    """
    for context in session_contexts(scenario):
        session = context.session
        if context.is_relevant and (gap := gap_in(session)):
            fixed = ".".join(map(str, session.producer.bridges_gaps_since))
            yield Observation(
                f"In {session.label}, line {gap.missing.cite.record.line} follows row {gap.missing}, which is not in "
                f"the file. When {session.harness} resumes the session, it leaves out everything before that line, "
                f"including {count(gap.lost_prompts, 'prompt')}.",
                [gap.missing.cite, gap.before.cite],
                subjects(context),
                advice=f"The history is still in the file, and {session.producer.name} {fixed} sends all of it. "
                "Update, "
                f"or set that line's {gap.missing.cite.field} to {gap.before}, the row before it.",
                certain=False,
            )


@rule("agent.warning", "agent_session", "info", "No action is needed if the session did what it should.")
def warning(scenario: Scenario) -> Iterator[Observation]:
    """The harness recorded a warning in the newest session. The finding is a warning if a part such as an MCP server or
    a plugin did not start, and the agent then failed at something or said that it could not go on.
    """
    hindered = {found.context for found in failed_calls(scenario) if found.effect != "none"}
    for context in session_contexts(scenario):
        rows = [
            row for row in context.events if row.kind == "warning" or (row.kind, row.fault) == _FAILED_START
        ]
        rows = [row for row in rows if row != context.ending.event and context.is_relevant]
        for event in context.session.read(rows[-_MOST_WARNINGS:]):
            matters = event.fault == "failed" and bool(
                context in hindered or context.ending.state == "halted" or admission(context)
            )
            yield Observation(
                f"{context.session.label} recorded {quote(event.sentence)}.",
                [event.message.cite if event.message else event.cite],
                subjects(context),
                advice="The agent went on without that part. Find why it did not start." if matters else "",
                severity="warning" if matters else None,
                certain=not matters,
                signature=signature_of(event.sentence),
                impacts=[Impact.HINDERS_THE_AGENT] if matters else None,
            )
