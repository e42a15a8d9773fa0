"""Every format that evtui knows, one module for each producer."""

from evtui.formats import acm, agent_mux, export, generic, hooks, live_stack, sdk_cli, sdk_runs, transport
from evtui.formats.format import Format, View

# The first match wins. What a user's task wrote may look like anything, so its place decides first; stubs precede
# what they stand in for, and babysitter-agent's events precede agent-mux's.
FORMATS: tuple[Format, ...] = (
    *export.FORMATS,
    *sdk_runs.FORMATS,
    *acm.USER_VALUES,
    *live_stack.FORMATS,
    *hooks.FORMATS,
    *sdk_cli.FORMATS,
    *agent_mux.FORMATS,
    *transport.FORMATS,
    *acm.FORMATS,
    generic.UNKNOWN,
)
VIEWS: tuple[View, ...] = (*agent_mux.VIEWS, *sdk_runs.VIEWS, *hooks.VIEWS, *acm.VIEWS)
