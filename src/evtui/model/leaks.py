"""The places where a secret was found."""

from dataclasses import replace
from typing import NamedTuple

from evtui import values
from evtui.masking import MASK, Leak, heuristics
from evtui.model.facts import Cite
from evtui.record import Record


class Exposure(NamedTuple):
    record: Record
    leak: Leak

    @property
    def cite(self) -> Cite:
        """Cites the field that held the secret."""
        holders = [
            path
            for path, leaf in values.leaves(self.record.data)
            if isinstance(leaf, str) and (MASK in leaf or self.leak.value in leaf)
        ]
        matching = [path for path in holders if path.endswith(self.leak.name)]
        return Cite(self.record, next(iter(matching or holders), ""))


def exposure(record: Record, leak: Leak) -> Exposure:
    return Exposure(record, replace(leak, is_certain=True) if _is_known_credential(record, leak) else leak)


def _is_known_credential(record: Record, leak: Leak) -> bool:
    """True if the secret is in the field that the record's format declares as a credential."""
    field = record.format.credential_field
    if not field or field.rpartition(".")[2] != leak.name:
        return False
    return record.string(field) in (MASK, leak.value) and not heuristics.is_sample(leak.value)
