"""The order of a timeline, read a page at a time."""

from evtui.store.query.arranging import Hint, arrange
from evtui.store.query.timeline import BREAK, PAUSE, WHOLE, Order, Slot

__all__ = ["BREAK", "PAUSE", "WHOLE", "Hint", "Order", "Slot", "arrange"]
