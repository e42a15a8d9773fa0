"""Builds the list of identifiers that an observation names."""

from evtui.analysis.links.chains import Chain
from evtui.formats.identifiers import Identifier
from evtui.model.agent.session import Session
from evtui.model.hooks.invocation import Invocation
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.runs import SdkRun
from evtui.model.transport.traces import Trace

Named = Session | SdkRun | Effect | Invocation | Trace | Chain | str | None


def ids(*things: Named) -> list[Identifier]:
    """The identifiers of the arguments, in order and without repeats. A string is taken as a session ID."""
    return list(dict.fromkeys(found for thing in things for found in _identifiers_of(thing) if found.value))


def _identifiers_of(thing: Named) -> list[Identifier]:
    match thing:
        case str():
            return [Identifier("session", thing)]
        case Session():
            return [thing.identifier]
        case SdkRun():
            return [Identifier("sdk_run", thing.id)]
        case Effect():
            return [Identifier("effect", thing.id)]
        case Invocation():
            return ids(thing.raw_session or thing.session)
        case Trace():
            return [
                Identifier("agent_run", thing.agent_run),
                Identifier("trace", thing.id),
                *ids(thing.session),
            ]
        case Chain():
            return ids(thing.agent_run, *thing.sessions)
    return []
