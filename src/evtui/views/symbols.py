"""The symbol, word and tone of every state, for all views and reports."""

from typing import NamedTuple

from evtui.views.rows import Segment, Tone


class Appearance(NamedTuple):
    symbol: str
    """Identifies the state even without colour."""
    word: str
    tone: Tone

    def segment(self, text: str = "") -> Segment:
        """The symbol, a space and the text, in the state's tone."""
        return Segment(f"{self.symbol} {text}", self.tone)


SEVERITIES = {
    "error": Appearance("✗", "error", "error"),
    "warning": Appearance("!", "warning", "warning"),
    "info": Appearance("i", "info", "dim"),
}
VERDICTS = {
    "fail": Appearance("✗", "failed", "error"),
    "incomplete": Appearance("?", "incomplete", "warning"),
    "skip": Appearance("–", "skipped", "dim"),
    "pass": Appearance("✓", "passed", "ok"),
}
OUTCOMES = {
    "failed": Appearance("✗", "failed", "error"),
    "warning": Appearance("!", "has a warning", "warning"),
    "open": Appearance("…", "unfinished", "warning"),
    "stub": Appearance("?", "only a stub was captured", "dim"),
    "idle": Appearance("–", "did not happen", "dim"),
    "ok": Appearance("✓", "ok", "ok"),
}
"""The appearance of the outcome of a layer or a span."""
OPEN_NODE = OUTCOMES["open"]._replace(symbol="○")
"""Replaces the `open` outcome in the graph, where an ellipsis would look like part of a shortened ID."""
HOP_STATES = {
    "lost": Appearance("✗", "lost", "error"),
    "changed": Appearance("≠", "changed", "error"),
    "failed": Appearance("✗", "failed", "error"),
    "unrecorded": Appearance("·", "not captured", "dim"),
    "same": Appearance("✓", "same", "ok"),
}
AUDIT_STATUSES = {
    "violated": Appearance("✗", "violated", "error"),
    "missing": Appearance("?", "missing", "warning"),
    "unproven": Appearance("!", "unproven", "warning"),
    "met": Appearance("✓", "met", "ok"),
    "unverifiable": Appearance("~", "unverifiable", "dim"),
    "not_recorded": Appearance("·", "not recorded", "dim"),
    "not_applicable": Appearance("–", "not applicable", "dim"),
}
FATES = {
    "changed": Appearance("≠", "changed", "error"),
    "dropped": Appearance("−", "dropped", "warning"),
    "renamed": Appearance("→", "renamed", "accent"),
    "kept": Appearance("=", "kept", "dim"),
    "added": Appearance("+", "added", "ok"),
}
"""The appearance of each thing that can happen to a field in a hook's normalization or rendering."""


def class_name(failure_class: str) -> str:
    """The failure class in words, such as `SDK run`."""
    return failure_class.replace("_", " ").replace("sdk", "SDK")


def verdict_rank(verdict: str) -> int:
    """A sort key that puts the worst verdict first."""
    return list(VERDICTS).index(verdict)


def bar_tone(outcome: str) -> Tone:
    """The tone of a waterfall's bar. Only a failed or open span gets its outcome's colour."""
    return OUTCOMES[outcome].tone if outcome in ("failed", "open") else "accent"
