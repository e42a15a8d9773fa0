"""The session in which work went on, where that is not the one that its run is bound to."""

from typing import NamedTuple

from evtui.model.agent.session import Origin, Session
from evtui.model.facts import Cite
from evtui.model.scenario import Scenario
from evtui.model.transcripts.stakes import Stake


class Succession(NamedTuple):
    earlier: str
    transcript: Session
    origin: Origin | None
    """None if it is a new start."""
    cites: list[Cite]


def succession(scenario: Scenario, stake: Stake) -> Succession | None:
    driving, transcript = stake.driving, stake.transcript
    bound = scenario.bound[driving.run] if driving else {}
    if driving is None or not driving.calls or not bound or transcript.id in bound or not transcript.sessions:
        return None
    last = driving.calls[-1]
    work = transcript.call_event(last).input.cite
    for origin in transcript.origins:
        if origin.session in bound:
            return Succession(origin.session, transcript, origin, [origin.cite, work])
    # A session that made the run under another's ID is misbound, and was not left.
    has_created = any(each.sdk_command == "run:create" for each in driving.calls)
    if has_created or not driving.has_moved_it or stake.ending.state != "replied":
        return None
    return Succession(next(reversed(list(bound))), transcript, None, [work])
