"""The list of all recognised formats. Each producer's formats are declared in one module."""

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
    """All formats, in the order of matching. The first match wins.

    A task's own output may look like anything, so formats recognised by path come first. Stubs precede the formats
    that they replace, and babysitter-agent's events precede agent-mux's.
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
