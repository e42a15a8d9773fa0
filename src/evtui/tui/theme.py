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
from evtui.views.rows import Segment, Tone
from evtui.views.wrapping import printable_line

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
# No identifier colour is near the red, yellow or green of an outcome.
_IDENTIFIER_COLOURS = {
    True: ("#5fd7e8", "#e79cf0", "#a5a8ff", "#6cb8ff", "#c79bff", "#a9d6ff"),
    False: ("#00758f", "#a02bb0", "#5346d6", "#0a62c9", "#7a3bbf", "#3d5a80"),
}
_MOST_DIFFERENT = 2
"""How many identifier colours, from the start of the list, are the easiest to tell apart."""


def initial_theme() -> Theme:
    """Returns the light theme if COLORFGBG or TEXTUAL_THEME indicates a light background, else the dark theme."""
    is_light = os.environ.get("COLORFGBG", "").rpartition(";")[2] in ("7", "15")
    return LIGHT if is_light or "light" in os.environ.get("TEXTUAL_THEME", "") else DARK


class Styles:
    def __init__(self, theme: Theme, *, has_colour: bool) -> None:
        self._has_colour = has_colour
        self._numbers: dict[str, int] = {}
        """The colour index that `distinguish` assigned, by the identifier's value."""
        self.use(theme)

    def use(self, theme: Theme) -> None:
        def styled(colour: str | None, *attributes: str) -> Style:
            return Style.parse(" ".join([*attributes, colour if colour and self._has_colour else ""]))

        def styled_or(colour: str | None, fallback: str, *attributes: str) -> Style:
            """Uses the attribute `fallback` in place of the colour when colour is off."""
            return styled(colour, *attributes) if self._has_colour else styled(None, fallback, *attributes)

        muted, plain = theme.variables["muted"], not self._has_colour
        self._tones: dict[Tone, Style] = {
            "plain": Style(),
            "strong": Style(bold=True),
            "dim": styled_or(muted, "dim"),
            "heading": styled(theme.primary, "bold"),
            "ok": styled(theme.success),
            "warning": styled(theme.warning),
            "error": styled_or(theme.error, "bold"),
            "accent": styled(theme.accent),
            "synthesized": styled(muted, "italic"),
            "alert": styled(theme.error, "bold", "reverse"),
        }
        self._identifiers = [styled(colour) for colour in _IDENTIFIER_COLOURS[theme.dark]]
        self.match = styled_or(theme.accent, "underline", "reverse")
        self.picked = Style(underline=True, bold=True)
        self.selected = styled(theme.primary, "bold", "reverse")
        self.cursor = Style(reverse=True) if plain else Style(bgcolor=theme.variables["cursor"])
        self.blurred_cursor = Style() if plain else Style(bgcolor=theme.variables["cursor-blurred"])

    def tone(self, tone: Tone) -> Style:
        return self._tones[tone]

    def distinguish(self, conflicts: Iterable[Sequence[Identifier]]) -> None:
        """Gives conflicting sessions different colours, since their hashes could select the same colour."""
        for conflict in conflicts:
            for number, identifier in enumerate(conflict[:_MOST_DIFFERENT]):
                taken = {self._numbers.get(other.value) for other in conflict if other is not identifier}
                self._numbers.setdefault(identifier.value, 1 - number if number in taken else number)

    def _of_identifier(self, identifier: Identifier) -> Style:
        """Returns a style chosen by a hash of the value, so that the colour is the same in every launch."""
        by_value = zlib.crc32(identifier.value.encode(errors="replace")) % len(self._identifiers)
        return self._identifiers[self._numbers.get(identifier.value, by_value)]

    def style(self, segment: Segment) -> Style:
        if (
            segment.identifier
            and segment.tone not in ("alert", "synthesized")
            and _shows_value(segment.text, segment.identifier)
        ):
            return self._of_identifier(segment.identifier)
        return self._tones[segment.tone]

    def segments(
        self, segment: Segment, base: Style, highlighted: Iterable[str] = ()
    ) -> Iterator[RichSegment]:
        """Converts a segment for Rich. All evidence is drawn through here, with control codes made visible."""
        text, style = printable_line(segment.text), base + self.style(segment)
        pieces = _splitter(tuple(highlighted)).split(text) if highlighted else [text]
        return (
            RichSegment(piece, style + self.match if n % 2 else style)
            for n, piece in enumerate(pieces)
            if piece
        )


def _shows_value(text: str, identifier: Identifier) -> bool:
    """True if the text is the identifier's value, whole or cut short. Task names and effect titles do not count."""
    return identifier.kind != "task" and all(part in identifier.value for part in text.strip().split("…"))


@cache
def _splitter(words: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(f"({'|'.join(map(re.escape, words))})", re.IGNORECASE)
