"""Chooses the place at which the explorer opens."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from evtui.browsing import Snapshot
from evtui.errors import EvtuiError
from evtui.tui.place import Place
from evtui.tui.views import VIEW_OF_LAYER

if TYPE_CHECKING:
    from evtui.diagnosis.results import Diagnosis

_LOGGED_LAYERS = ("gateway", "SDK")
"""Evidence with only one of these layers is a log, so it opens in the Timeline."""


@dataclass(frozen=True, slots=True)
class Opening:
    """The command-line options that decide how the explorer opens."""

    view: str | None = None
    identifier: str | None = None
    compare: bool = False
    follow: bool = False
    run: str | None = None

    def place(self, evidence: Snapshot) -> Place:
        if self.run is not None and evidence.diagnoses:
            evidence = evidence.within(evidence.workspace.run_meant_by(self.run))
        first = evidence.first_scenario
        diagnosis = evidence.diagnosis(first)
        if diagnosis and self.compare:
            good, bad = _in_given_order(evidence)
            return Place(bad, "comparison", baseline=good)
        if self.view or diagnosis is None:
            return Place(first, self.view or "timeline", run=evidence.run)
        if evidence.run:
            return Place(first, first_view(diagnosis), run=evidence.run)
        # A failed scenario opens on its findings, which are quicker to read than its table of runs.
        has_table = (
            evidence.has_several_runs
            and diagnosis.verdict != "fail"
            and not diagnosis.scenario.claims_to_be_test
        )
        has_overview = evidence.is_matrix or (has_table and not self.follow)
        return Place(first, "overview" if has_overview else first_view(diagnosis))


def _in_given_order(evidence: Snapshot) -> list[str]:
    if len(evidence.scenarios) != 2:
        raise EvtuiError(
            f"--compare needs one scenario in each path, and these hold {len(evidence.scenarios)} in all"
        )
    return sorted(evidence.scenarios, key=evidence.is_in_first_path, reverse=True)


def first_view(diagnosis: "Diagnosis") -> str:
    """Returns the view to open on: Findings if something is wrong, otherwise the view that suits the evidence."""
    scenario = diagnosis.scenario
    layers = {layer.layer for layer in diagnosis.layers}
    is_users_own = bool(scenario.sdk_runs or scenario.transcripts) and not scenario.claims_to_be_test
    has_tasks = bool(scenario.transcripts) or any(run.effects for run in scenario.sdk_runs)
    if diagnosis.verdict in ("pass", "incomplete") and is_users_own and has_tasks and not scenario.is_live:
        return "run"
    has_warnings = any(finding.role == "cause" for finding in diagnosis.findings)
    is_only_text = not scenario.recognised and any(
        artifact.count and not artifact.problem for artifact in scenario.artifacts
    )
    if diagnosis.verdict in ("fail", "skip") or (has_warnings and not is_only_text and not scenario.is_live):
        return "findings"
    if scenario.is_live or (len(scenario.artifacts) == 1 and layers.isdisjoint(VIEW_OF_LAYER)):
        return "timeline"
    if not layers:
        return "files"
    if len(layers) > 1:
        return "run" if scenario.sdk_runs else "graph"
    (layer,) = layers
    return VIEW_OF_LAYER.get(layer, "timeline" if layer in _LOGGED_LAYERS else "graph")
