"""The signs of what became of a field."""

from evtui.model.hooks.changes import Fate, FieldChange, Side, describe, normalization, rendering

__all__ = ["FATES", "Change", "Side", "describe", "normalization", "rendering"]

FATES: dict[Fate, str] = {"changed": "≠", "dropped": "−", "renamed": "→", "kept": "=", "added": "+"}
Change = FieldChange
