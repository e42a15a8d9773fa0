"""Helpers for the rules that read a harness's transcript."""

from evtui.analysis.agent.session_context import SessionContext
from evtui.analysis.sdk import paths
from evtui.formats.identifiers import Identifier
from evtui.model.facts import Cite
from evtui.rules.naming import ids
from evtui.store_values import ToolCall


def subjects(context: SessionContext) -> list[Identifier]:
    return ids(context.transcript, *context.runs)


def left_unfinished(context: SessionContext) -> str:
    """A clause for the end of a sentence that names the session's unfinished run, or "" if it has none."""
    return f", which left run {context.run.id} unfinished" if context.run else ""


def resume_advice(context: SessionContext) -> str:
    """Advice on how to continue the session, as a clause without a full stop."""
    if context.ran_in_ci:
        return "run the test again"
    transcript = context.transcript
    is_usable = transcript.sessions and paths.is_plain_id(transcript.id) and not transcript.parent_id
    how = f" (`{transcript.producer.resume} {transcript.id}`, in its project)" if is_usable else ""
    return f"resume the session{how} and tell the agent to go on"


def cites_of(context: SessionContext, call: ToolCall) -> list[Cite]:
    """Citations of a tool call's result and then of its input."""
    results = context.transcript.results([call])
    return [*(result.message.cite for result in results), context.transcript.call_event(call).input.cite]
