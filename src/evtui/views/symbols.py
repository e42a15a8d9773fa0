"""The sign, word and tone of every state, for all views and reports."""

from typing import NamedTuple

from evtui.views.rows import Segment, Tone


class Appearance(NamedTuple):
    symbol: str
    """Tells the state where there is no colour."""
    word: str
    tone: Tone

    def segment(self, text: str = "") -> Segment:
        """The sign, a blank and the text."""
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
"""Of a layer, a run, a task or a step."""
OPEN_NODE = OUTCOMES["open"]._replace(symbol="○")
"""In the graph, where an ellipsis would pass for one more shortened ID."""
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
"""Of a field, on its way through a hook."""


def class_name(failure_class: str) -> str:
    """The failure class in words, such as `SDK run`."""
    return failure_class.replace("_", " ").replace("sdk", "SDK")


def verdict_rank(verdict: str) -> int:
    """The worst is first."""
    return list(VERDICTS).index(verdict)


def bar_tone(outcome: str) -> Tone:
    """On a waterfall, only trouble has an outcome's colour."""
    return OUTCOMES[outcome].tone if outcome in ("failed", "open") else "accent"
