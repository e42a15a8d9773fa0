"""Fields that matter only by being there."""

from evtui.model.facts import Cite
from evtui.store import Record


def first_filled(record: Record, paths: str) -> Cite | None:
    """The first of the paths (`a.b|c`) that holds anything but an empty value."""
    return next((Cite(record, path) for path in paths.split("|") if record.get(path)), None)
