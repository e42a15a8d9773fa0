"""The lanes of the agent stack, from left to right."""

from evtui.analysis.scenario import Scenario

GATEWAY, HOOKS, SDK, TRANSPORT = "agent-mux", "hooks-mux", "SDK", "transport"


def captured(scenario: Scenario) -> dict[str, bool]:
    """Maps each lane to whether the evidence has anything for it. Each producer of session logs has its own lane."""
    return {
        GATEWAY: False,
        **{run.producer.name: True for run in scenario.session_logs},
        HOOKS: any(not hook.is_in_journal_only for hook in scenario.hooks),
        SDK: bool(scenario.sdk_runs),
        TRANSPORT: bool(scenario.traces),
    }


def drawn(scenario: Scenario) -> list[str]:
    return [lane for lane, is_captured in captured(scenario).items() if is_captured] or [SDK]


def absent(scenario: Scenario) -> list[str]:
    """The lanes to list as not captured. There are none for a developer's machine, which has no gateway or proxy."""
    if scenario.transcripts and not scenario.agent_runs and not scenario.claims_to_be_test:
        return []
    shown = drawn(scenario)
    return [lane for lane in captured(scenario) if lane not in shown]
