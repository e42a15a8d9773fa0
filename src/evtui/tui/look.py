"""The themes, and the style that each tone and identifier has in them."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache

from rich.segment import Segment
from rich.style import Style
from textual.theme import Theme

from evtui.formats.identifiers import Identifier
from evtui.text import printable
from evtui.views.rows import Span, Tone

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
    True: ("#5fd7e8", "#e79cf0", "#ffab70", "#a5a8ff", "#62dcb8", "#ff9ec6", "#c9d97a", "#6cb8ff", "#d2b48c"),
    False: (
        "#00758f",
        "#a02bb0",
        "#b34d00",
        "#5346d6",
        "#00775a",
        "#b8306f",
        "#667000",
        "#0a62c9",
        "#83592b",
    ),
}
_BREAKS = str.maketrans("\n\t", "  ")


def first_theme() -> Theme:
    """Some terminals say in COLORFGBG that their background is light."""
    is_light = os.environ.get("COLORFGBG", "").rpartition(";")[2] in ("7", "15")
    return LIGHT if is_light or "light" in os.environ.get("TEXTUAL_THEME", "") else DARK


class Look:
    def __init__(self, theme: Theme, *, has_colour: bool) -> None:
        self._has_colour = has_colour
        self._numbers: dict[str, int] = {}
        self._uses: Counter[tuple[str, int]] = Counter()
        """Of each colour by a kind of identifier, and by any."""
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
        self.match = ink_or(theme.warning, "underline", "reverse")
        self.picked = Style(underline=True, bold=True)
        self.selected = ink(theme.primary, "bold", "reverse")
        self.cursor = Style(reverse=True) if plain else Style(bgcolor=theme.variables["cursor"])
        self.blurred_cursor = Style() if plain else Style(bgcolor=theme.variables["cursor-blurred"])

    def tone(self, tone: Tone) -> Style:
        return self._tones[tone]

    def _of_identifier(self, identifier: Identifier) -> Style:
        """Colours are dealt, because a hash could give two conflicting sessions the same one."""
        if identifier.value not in self._numbers:
            kind, uses = identifier.kind, self._uses
            number = min(range(len(self._identifiers)), key=lambda n: (uses[kind, n], uses["", n]))
            self._numbers[identifier.value] = number
            uses.update([(kind, number), ("", number)])
        return self._identifiers[self._numbers[identifier.value]]

    def style(self, span: Span) -> Style:
        if span.identifier and span.tone not in ("alert", "synthesized"):
            return self._of_identifier(span.identifier)
        return self._tones[span.tone]

    def segments(self, span: Span, base: Style, sought: Iterable[str] = ()) -> Iterator[Segment]:
        """All evidence reaches the screen through here: as plain text, with control codes spelled out."""
        text, style = safe(span.text), base + self.style(span)
        pieces = _splitter(tuple(sought)).split(text) if sought else [text]
        return (
            Segment(piece, style + self.match if n % 2 else style) for n, piece in enumerate(pieces) if piece
        )


def safe(text: str) -> str:
    return text if text.isprintable() else printable(text).translate(_BREAKS)


@cache
def _splitter(words: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(f"({'|'.join(map(re.escape, words))})", re.IGNORECASE)
