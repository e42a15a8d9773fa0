"""The explorer's access to a workspace: loads the evidence in stages, and offers a snapshot of each stage."""

from evtui.browsing.names import Named
from evtui.browsing.reader import Reader
from evtui.browsing.snapshot import Snapshot, Stage

__all__ = ["Named", "Reader", "Snapshot", "Stage"]
