"""Where the explorer starts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from evtui.errors import EvtuiError
from evtui.tui.evidence import Evidence
from evtui.tui.place import Place

if TYPE_CHECKING:
    from evtui.diagnosis.results import Diagnosis


@dataclass(frozen=True, slots=True)
class Opening:
    """What the command line asked for."""

    view: str | None = None
    identifier: str | None = None
    compare: bool = False

    def place(self, evidence: Evidence) -> Place:
        first = next(iter(evidence.scenarios), "")
        diagnosis = evidence.diagnosis(first)
        if diagnosis and self.compare:
            good, bad = _in_given_order(evidence)
            return Place(bad, "comparison", baseline=good)
        if self.view or diagnosis is None:
            return Place(first, self.view or "timeline")
        return Place(first, "overview" if evidence.is_matrix else first_view(diagnosis))


def _in_given_order(evidence: Evidence) -> list[str]:
    if len(evidence.scenarios) != 2:
        raise EvtuiError(
            f"--compare needs one scenario in each path, and these hold {len(evidence.scenarios)} in all"
        )
    good = evidence.store.source.names[0]
    return sorted(
        evidence.scenarios, key=lambda name: not f"{evidence.scenarios[name][0].path}/".startswith(f"{good}/")
    )


def first_view(diagnosis: "Diagnosis") -> str:
    """Findings where something is wrong, else the view that suits the evidence."""
    scenario = diagnosis.scenario
    layers = {layer.layer for layer in diagnosis.layers}
    has_no_ending = diagnosis.verdict == "incomplete" and layers and not scenario.is_live
    if diagnosis.verdict in ("fail", "skip") or has_no_ending:
        return "findings"
    if scenario.is_live or (len(scenario.artifacts) == 1 and not layers & {"hooks", "replay"}):
        return "timeline"
    if len(layers) > 1:
        return "graph"
    by_layer = {"replay": "replay", "hooks": "hooks", "gateway": "timeline", "SDK": "timeline"}
    return by_layer.get(layers.pop(), "graph") if layers else "files"
