"""What rules about a harness's session share."""

from evtui.analysis.agent.session_context import SessionContext
from evtui.analysis.sdk import paths
from evtui.formats.identifiers import Identifier
from evtui.model.agent.session import ToolCall
from evtui.model.facts import Cite
from evtui.rules.naming import ids
from evtui.rules.rule import Severity


def subjects(context: SessionContext) -> list[Identifier]:
    return ids(context.transcript, *context.runs)


def unless_it_matters(context: SessionContext) -> Severity | None:
    return None if context.is_relevant else "info"


def leaving(context: SessionContext) -> str:
    """Ends a sentence."""
    return f", which left run {context.run.id} unfinished" if context.run else ""


def resuming(context: SessionContext) -> str:
    """An instruction, without its full stop."""
    if context.ran_in_ci:
        return "run the test again"
    transcript = context.transcript
    is_usable = transcript.sessions and paths.is_plain_id(transcript.id) and not transcript.parent_id
    how = f" (`{transcript.producer.resume} {transcript.id}`, in its project)" if is_usable else ""
    return f"resume the session{how} and tell the agent to go on"


def cites_of(context: SessionContext, call: ToolCall) -> list[Cite]:
    """The result first."""
    results = context.transcript.results([call])
    return [*(result.message.cite for result in results), context.transcript.call_event(call).input.cite]
