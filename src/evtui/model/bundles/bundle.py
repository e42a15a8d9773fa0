"""A replay bundle or checkpoint: its contents, its run, and its integrity flaws."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from evtui import values
from evtui.formats import acm
from evtui.model.bundles import integrity
from evtui.model.bundles.flaws import Comparison, Flaw, Inspection
from evtui.model.bundles.replay import Replay, replay
from evtui.model.bundles.runs import ReplayRun
from evtui.model.records import Records


class Bundle(ReplayRun):
    earlier: "Sequence[Bundle]" = ()
    """The checkpoints of the same run that this one supersedes."""

    @cached_property
    def _inspection(self) -> Inspection:
        return integrity.inspect(self)

    @cached_property
    def replayed(self) -> Replay | None:
        """The selected plan, run again on what the bundle records."""
        return replay(self, self.selected) if self.selected else None

    @property
    def flaws(self) -> list[Flaw]:
        return self._inspection.flaws

    @property
    def is_whole(self) -> bool:
        """True if no part and no ledger entry is missing or unreadable."""
        is_lacking = any(f.topic == "sequence" or (f.is_absence and not f.is_minor) for f in self.flaws)
        return not is_lacking and not any(file.problem or file.problems for file in self.artifacts)

    @property
    def compared(self) -> dict[str, Comparison]:
        return self._inspection.compared


def read(records: Records) -> list[Bundle]:
    """Returns one Bundle for each run: its replay bundle, or its latest checkpoint if it has no bundle."""
    homes = defaultdict(list)
    for format, artifacts in records.by_format.items():
        if format.layer == "replay":
            for artifact in artifacts:
                homes[artifact.home or ""].append(artifact)
    found = [Bundle(records, root, artifacts) for root, artifacts in sorted(homes.items())]
    bundles = [bundle for bundle in found if bundle.artifacts[0].format is not acm.CHECKPOINT]
    by_run = {bundle.id: bundle for bundle in bundles}
    checkpoints = [bundle for bundle in found if bundle.checkpoint]
    for checkpoint in sorted(checkpoints, key=_progress, reverse=True):
        if (later := by_run.setdefault(checkpoint.id, checkpoint)) is checkpoint:
            bundles.append(checkpoint)
        else:
            later.earlier = (checkpoint, *later.earlier)
    return bundles


def _progress(bundle: Bundle) -> tuple[int, int]:
    data = bundle.checkpoint and bundle.checkpoint.data
    return values.millis(values.dig(data, "ts")) or 0, len(values.items(data, "state.ledger"))
