"""Detects that an SDK run was continued in a session other than the one that it is bound to."""

from typing import NamedTuple

from evtui.analysis.agent.session_context import SessionContext
from evtui.analysis.scenario import Scenario
from evtui.model.agent.session import Origin, Session
from evtui.model.facts import Cite


class Succession(NamedTuple):
    earlier: str
    transcript: Session
    origin: Origin | None
    """The fork or `/clear` that led from the earlier session to this one. None if this one started fresh."""
    cites: list[Cite]


def succession(scenario: Scenario, context: SessionContext) -> Succession | None:
    link, transcript = context.link, context.session
    bound = scenario.bound[link.run] if link else {}
    if link is None or not link.calls or not bound or transcript.id in bound or not transcript.sessions:
        return None
    last = link.calls[-1]
    work = transcript.call_event(last).input.cite
    for origin in transcript.origins:
        if origin.session in bound:
            return Succession(origin.session, transcript, origin, [origin.cite, work])
    # A session that created the run under another session's ID has a wrong binding, and is not a successor.
    has_created = any(each.sdk_command == "run:create" for each in link.calls)
    if has_created or not link.has_advanced_the_run or context.ending.state != "replied":
        return None
    return Succession(next(reversed(list(bound))), transcript, None, [work])
