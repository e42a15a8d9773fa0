"""The themes, and the style that each tone and identifier has in them."""

import os
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from rich.segment import Segment as RichSegment
from rich.style import Style
from textual.theme import Theme

from evtui.formats.identifiers import Identifier
from evtui.text import printable
from evtui.views.rows import Segment, Tone

DARK = Theme(
    "evtui-dark",
    primary="#7fb0f5",
    accent="#8fc7d4",
    success="#8bcf8b",
    warning="#e8bf6a",
    error="#f7828c",
    foreground="#d6dae3",
    background="#14171e",
    surface="#14171e",
    panel="#212632",
    variables={"muted": "#8b93a5", "frame": "#3b4354", "cursor": "#2b3a57", "cursor-blurred": "#20252f"},
)
LIGHT = Theme(
    "evtui-light",
    primary="#1f5fbf",
    accent="#116b7c",
    success="#1d7433",
    warning="#8f5c00",
    error="#c02637",
    foreground="#23272f",
    background="#fcfcfa",
    surface="#fcfcfa",
    panel="#e9ebef",
    dark=False,
    variables={"muted": "#646b79", "frame": "#c0c5cf", "cursor": "#d6e4fb", "cursor-blurred": "#eceef2"},
)
# None is near the red, yellow or green of an outcome.
_IDENTIFIER_COLOURS = {
    True: ("#5fd7e8", "#e79cf0", "#a5a8ff", "#6cb8ff", "#c79bff", "#a9d6ff"),
    False: ("#00758f", "#a02bb0", "#5346d6", "#0a62c9", "#7a3bbf", "#3d5a80"),
}
_MOST_DIFFERENT = 2
"""So many of them, from the first, are told apart at a glance."""
_BREAKS = str.maketrans("\n\t", "  ")


def first_theme() -> Theme:
    """Some terminals say in COLORFGBG that their background is light."""
    is_light = os.environ.get("COLORFGBG", "").rpartition(";")[2] in ("7", "15")
    return LIGHT if is_light or "light" in os.environ.get("TEXTUAL_THEME", "") else DARK


class Styles:
    def __init__(self, theme: Theme, *, has_colour: bool) -> None:
        self._has_colour = has_colour
        self._numbers: dict[str, int] = {}
        """The colours that were set apart, by the identifier's value."""
        self.use(theme)

    def use(self, theme: Theme) -> None:
        def ink(colour: str | None, *attributes: str) -> Style:
            return Style.parse(" ".join([*attributes, colour if colour and self._has_colour else ""]))

        def ink_or(colour: str | None, stand_in: str, *attributes: str) -> Style:
            """Without colour, an attribute stands in for it."""
            return ink(colour, *attributes) if self._has_colour else ink(None, stand_in, *attributes)

        muted, plain = theme.variables["muted"], not self._has_colour
        self._tones: dict[Tone, Style] = {
            "plain": Style(),
            "strong": Style(bold=True),
            "dim": ink_or(muted, "dim"),
            "heading": ink(theme.primary, "bold"),
            "ok": ink(theme.success),
            "warning": ink(theme.warning),
            "error": ink_or(theme.error, "bold"),
            "accent": ink(theme.accent),
            "synthesized": ink(muted, "italic"),
            "alert": ink(theme.error, "bold", "reverse"),
        }
        self._identifiers = [ink(colour) for colour in _IDENTIFIER_COLOURS[theme.dark]]
        self.match = ink_or(theme.accent, "underline", "reverse")
        self.picked = Style(underline=True, bold=True)
        self.selected = ink(theme.primary, "bold", "reverse")
        self.cursor = Style(reverse=True) if plain else Style(bgcolor=theme.variables["cursor"])
        self.blurred_cursor = Style() if plain else Style(bgcolor=theme.variables["cursor-blurred"])

    def tone(self, tone: Tone) -> Style:
        return self._tones[tone]

    def set_apart(self, conflicts: Iterable[Sequence[Identifier]]) -> None:
        """Their values alone could give two conflicting sessions the same colour."""
        for conflict in conflicts:
            for number, identifier in enumerate(conflict[:_MOST_DIFFERENT]):
                taken = {self._numbers.get(other.value) for other in conflict if other is not identifier}
                self._numbers.setdefault(identifier.value, 1 - number if number in taken else number)

    def _of_identifier(self, identifier: Identifier) -> Style:
        """By its value, so that it keeps its colour between launches."""
        by_value = zlib.crc32(identifier.value.encode(errors="replace")) % len(self._identifiers)
        return self._identifiers[self._numbers.get(identifier.value, by_value)]

    def style(self, segment: Segment) -> Style:
        if (
            segment.identifier
            and segment.tone not in ("alert", "synthesized")
            and _spells(segment.text, segment.identifier)
        ):
            return self._of_identifier(segment.identifier)
        return self._tones[segment.tone]

    def segments(self, segment: Segment, base: Style, sought: Iterable[str] = ()) -> Iterator[RichSegment]:
        """All evidence reaches the screen through here: as plain text, with control codes spelled out."""
        text, style = safe(segment.text), base + self.style(segment)
        pieces = _splitter(tuple(sought)).split(text) if sought else [text]
        return (
            RichSegment(piece, style + self.match if n % 2 else style)
            for n, piece in enumerate(pieces)
            if piece
        )


def _spells(text: str, identifier: Identifier) -> bool:
    """A task's name is a word, and so is a title that stands for an effect."""
    return identifier.kind != "task" and all(part in identifier.value for part in text.strip().split("…"))


def safe(text: str) -> str:
    return text if text.isprintable() else printable(text).translate(_BREAKS)


@cache
def _splitter(words: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(f"({'|'.join(map(re.escape, words))})", re.IGNORECASE)
