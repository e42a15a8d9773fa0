"""Which provider's host answered, against the one that a lane is to use."""

import re
from typing import NamedTuple

from evtui.formats import agent_mux, transport
from evtui.model.complaints import ProviderFault
from evtui.model.facts import Cite
from evtui.model.scenario import Scenario

# In this order, since `foundry-openai` is Azure's and `bedrock-anthropic` Amazon's.
_VENDORS = {
    r"foundry|azure": r"[\w.-]+\.azure\.com",
    r"bedrock": r"bedrock[\w.-]*\.amazonaws\.com",
    r"vertex|google|gemini": r"[\w.-]+\.googleapis\.com",
    r"anthropic": r"(?:api|console)\.anthropic\.com",
    r"openai": r"(?:api|platform)\.openai\.com|chatgpt\.com",
}


class Bypass(NamedTuple):
    host: str
    provider: str
    """The lane's."""
    words: str
    cite: Cite


def bypass_in(scenario: Scenario, fault: ProviderFault, cite: Cite) -> Bypass | None:
    provider = _provider(scenario)
    own = next((hosts for names, hosts in _VENDORS.items() if re.search(names, provider)), None)
    if not provider or (own and re.search(own, fault.line)):
        return None
    named = (found[0] for hosts in _VENDORS.values() if (found := re.search(hosts, fault.line)))
    host = next(named, None)
    return Bypass(host, provider, fault.words, cite) if host else None


def _provider(scenario: Scenario) -> str:
    named = [test.provider for test in scenario.live_tests]
    plans = scenario.documents(agent_mux.LAUNCH_PLAN, transport.TRACE)
    named += [plan.string("targetProvider|provider") for plan in plans]
    return next(filter(None, named), "").lower()
