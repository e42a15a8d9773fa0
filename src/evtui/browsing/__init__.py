"""A workspace as the explorer meets it: read in stages, and open to questions at each of them."""

from evtui.browsing.names import Named
from evtui.browsing.reader import Reader
from evtui.browsing.snapshot import Snapshot, Stage, sought_words
from evtui.store import Progress
from evtui.store.query.mentions import Known

__all__ = ["Known", "Named", "Progress", "Reader", "Snapshot", "Stage", "sought_words"]
