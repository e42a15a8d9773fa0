"""Replay bundles, the same whatever their layout."""

from dataclasses import dataclass

from evtui.model.evidence import Records


@dataclass(eq=False)
class Bundle:
    id: str
    """Its run ID, or else its folder."""
    goal_id: str
    state: str
    """`completed`, `failed` or `unfinished`."""


def read(records: Records) -> list[Bundle]:
    return []
