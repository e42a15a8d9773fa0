"""What rules about a harness's session share."""

from evtui.formats.identifiers import Identifier
from evtui.model import Cite
from evtui.model.agent.session import ToolCall
from evtui.model.sdk import places
from evtui.model.transcripts.stakes import Stake
from evtui.rules.naming import ids
from evtui.rules.rule import Severity


def subjects(stake: Stake) -> list[Identifier]:
    return ids(stake.transcript, *stake.runs)


def unless_it_matters(stake: Stake) -> Severity | None:
    return None if stake.matters else "info"


def leaving(stake: Stake) -> str:
    """Ends a sentence."""
    return f", which left run {stake.run.id} unfinished" if stake.run else ""


def resuming(stake: Stake) -> str:
    """An instruction, without its full stop."""
    if stake.ran_in_ci:
        return "run the test again"
    transcript = stake.transcript
    is_usable = transcript.sessions and places.is_plain_id(transcript.id) and not transcript.parent_id
    how = f" (`{transcript.producer.resume} {transcript.id}`, in its project)" if is_usable else ""
    return f"resume the session{how} and tell the agent to go on"


def cites_of(stake: Stake, call: ToolCall) -> list[Cite]:
    """The result first."""
    results = stake.transcript.results([call])
    return [*(result.message.cite for result in results), stake.transcript.call_event(call).input.cite]
