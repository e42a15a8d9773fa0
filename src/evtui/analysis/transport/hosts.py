"""Detects that an error came from a different host than the lane's provider."""

import re
from typing import NamedTuple

from evtui.analysis.scenario import Scenario
from evtui.formats import agent_mux, transport
from evtui.model.facts import Cite
from evtui.model.request_errors import ProviderFault


class _Vendor(NamedTuple):
    name: str
    lanes: str
    hosts: str


# The order matters: `foundry-openai` is Azure's, and `bedrock-anthropic` is Amazon's.
_VENDORS = (
    _Vendor("Azure", r"foundry|azure", r"[\w.-]+\.azure\.com"),
    _Vendor("Amazon", r"bedrock", r"bedrock[\w.-]*\.amazonaws\.com"),
    _Vendor("Google", r"vertex|google|gemini", r"[\w.-]+\.googleapis\.com"),
    _Vendor("Anthropic", r"anthropic", r"(?:api|console)\.anthropic\.com|x-api-key"),
    _Vendor("OpenAI", r"openai", r"(?:api|platform)\.openai\.com|chatgpt\.com"),
)
_LOOPBACK = re.compile(r"//(?:127\.0\.0\.1|localhost)\b|proxy token")


class Bypass(NamedTuple):
    vendor: str
    host_or_header: str
    """The host that the error names, or a header that only this vendor has."""
    provider: str
    """The provider that the lane is meant to use."""
    words: str
    cite: Cite

    @property
    def names_host(self) -> bool:
        return "." in self.host_or_header


def bypass_in(scenario: Scenario, fault: ProviderFault, cite: Cite) -> Bypass | None:
    provider = _provider(scenario)
    own = next((vendor for vendor in _VENDORS if re.search(vendor.lanes, provider)), None)
    if not own or re.search(own.hosts, fault.context):
        return None
    for vendor in _VENDORS:
        if host_or_header := re.search(vendor.hosts, fault.context):
            return Bypass(vendor.name, host_or_header[0], provider, fault.words, cite)
    return None


def is_from_the_proxy(fault: ProviderFault) -> bool:
    """True for a 401 from localhost. The proxy relays a provider's error as a 500, so a 401 is its own."""
    return (
        fault.status == "401" and " 500" not in fault.context and _LOOPBACK.search(fault.context) is not None
    )


def _provider(scenario: Scenario) -> str:
    providers = [test.provider for test in scenario.live_tests]
    plans = scenario.documents(agent_mux.LAUNCH_PLAN, transport.TRACE)
    providers += [plan.string("targetProvider|provider") for plan in plans]
    return next(filter(None, providers), "").lower()
