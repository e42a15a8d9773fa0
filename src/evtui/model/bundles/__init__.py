"""Reads replay bundles and checkpoints into one form, whatever their layout.

A replay bundle is the folder that ACM exports for one run: its goal, context, plan, ledger and task files.
"""

from evtui.model.bundles.bundle import Bundle, read
from evtui.model.bundles.flaws import Flaw
from evtui.model.bundles.ledger import LedgerEntry
from evtui.model.bundles.parts import BundlePart, Plan, PlanEdge
from evtui.model.bundles.tasks import Task

__all__ = ["Bundle", "BundlePart", "Flaw", "LedgerEntry", "Plan", "PlanEdge", "Task", "read"]
