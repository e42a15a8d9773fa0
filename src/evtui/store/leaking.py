"""Whether some artifacts hold a secret."""

from collections.abc import Iterable

from evtui.store.database import number_list
from evtui.store.record import Artifact, Record
from evtui.store.store import Store


def first_leak(store: Store, artifacts: Iterable[Artifact]) -> Record | None:
    if not store.secrets.leaks:
        return None
    condition = f"artifact IN ({number_list(a.number for a in artifacts)}) AND id IN (SELECT unnest($1))"
    return next(iter(store.select(condition, list(store.secrets.leaks), limit=1)), None)
