"""Every format that evtui knows, one module for each producer."""

from evtui.formats import (
    acm,
    agent_mux,
    agents,
    export,
    generic,
    hooks,
    live_stack,
    sdk_cli,
    sdk_runs,
    transport,
)
from evtui.formats.format import Format, TypedView


def declared() -> list[Format]:
    """The first match wins. What a user's task wrote may look like anything, so its place decides first; stubs
    precede what they stand in for, and babysitter-agent's events precede agent-mux's.
    """
    return [
        *export.FORMATS,
        *sdk_runs.FORMATS,
        *acm.USER_VALUES,
        *live_stack.FORMATS,
        *hooks.FORMATS,
        *sdk_cli.FORMATS,
        *agents.declared(),
        *agent_mux.FORMATS,
        *transport.FORMATS,
        *acm.FORMATS,
        generic.UNKNOWN,
    ]


FORMATS = declared()
VIEWS: tuple[TypedView, ...] = (*agent_mux.VIEWS, *sdk_runs.VIEWS, *hooks.VIEWS, *acm.VIEWS)
