"""The result of auditing a scenario."""

from dataclasses import dataclass
from typing import Literal

from evtui.model.facts import Cite

Status = Literal["met", "missing", "not_applicable", "unproven", "violated", "unverifiable", "not_recorded"]
SHORTFALLS: tuple[Status, ...] = ("violated", "missing", "unproven")
"""The statuses that fail an item, the worst first."""


@dataclass(frozen=True, slots=True)
class AuditItem:
    section: str
    id: str
    title: str
    status: Status
    detail: str = ""
    """What was found, or which file to capture next time."""
    evidence: tuple[Cite, ...] = ()

    @property
    def falls_short(self) -> bool:
        return self.status in SHORTFALLS


@dataclass(frozen=True, slots=True)
class Audit:
    primary_path: str = ""
    declared: bool = False
    items: tuple[AuditItem, ...] = ()
    permutations: tuple[str, ...] = ()
    """The IDs of the permutations that the evidence supports."""
    flows: tuple[str, ...] = ()
    bundle_items: tuple[AuditItem, ...] = ()
    """The subset of `items` that is about replay bundles."""

    @property
    def supported(self) -> tuple[str, ...]:
        return (*self.permutations, *self.flows)
