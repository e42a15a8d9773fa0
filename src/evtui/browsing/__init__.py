"""The explorer's access to a workspace: loads the evidence in stages, and offers a snapshot of each stage."""

from evtui.browsing.names import Named
from evtui.browsing.reader import Reader
from evtui.browsing.snapshot import Snapshot, Stage, search_words
from evtui.store import Progress
from evtui.store.query.mentions import Known

__all__ = ["Known", "Named", "Progress", "Reader", "Snapshot", "Stage", "search_words"]
