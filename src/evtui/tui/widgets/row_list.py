"""A list of rows with a cursor. It asks its listing only for the rows that are on the screen."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from rich.segment import Segment as RichSegment
from rich.style import Style
from textual import events
from textual.content import Content
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from evtui.formats.identifiers import Identifier
from evtui.tui.theme import Styles, safe
from evtui.views.listing import Listed, Listing
from evtui.views.rows import Row, Segment
from evtui.views.wrapping import measure, squeeze

_EDGES = 2
"""The gutter and the scrollbar."""
_WHEEL = 3
_SIDEWAYS = 24
_FARTHEST = 500
"""How far to look for a row that the cursor can stop on."""


class _Position(NamedTuple):
    height: int | None
    is_at_top: bool


class _Frame(NamedTuple):
    base: Style
    room: int
    thumb: range
    has_focus: bool


class RowList(Widget, can_focus=True):
    ALLOW_SELECT = False

    @dataclass
    class Clicked(Message):
        pane: "RowList"
        listing: Listing
        index: int
        segment: Segment | None

    @dataclass
    class WidthChanged(Message):
        pane: "RowList"

    def __init__(self, styles: Styles, id: str, marks: Container[int | None] = ()) -> None:
        super().__init__(id=id)
        self._styles, self._marks = styles, marks
        self.listing: Listing = Listed()
        self.cursor: int | None = None
        self.row: Row | None = None
        self.picked: Identifier | None = None
        """The identifier in the cursor's row that the user stepped onto."""
        self.sought: Sequence[str] = ()
        self.room = 0
        """How wide a row may be."""
        self.is_lit = False
        """Whether to draw the cursor as if the list had the focus."""
        self.top = self._left = 0
        self._frame = _Frame(Style(), 0, range(0), has_focus=False)
        self.keeps_cursor = True
        """Whether the cursor shows while another pane has the focus."""
        self._title: Sequence[str] = ("",)
        self._wanted: _Position | None = None
        """Where the cursor was asked to be. It holds through changes of layout, until the user scrolls."""

    @property
    def page(self) -> int:
        return max(self.size.height, 1)

    def entitle(self, name: str, *details: str) -> None:
        self._title = (name, *details)
        rest = squeeze(" · ".join(filter(None, details)), max(self.room - len(name) - 7, 1))
        title = safe(f"{name} · {rest}" if rest else name)
        # A frame puts a space on each side of its title, and a plain rule does not.
        self.border_title = Content(title if self.gutter.right else f" {title} ")

    def show(
        self, listing: Listing, index: int | None = None, height: int | None = None, *, stay: bool = False
    ) -> None:
        """`height` is how far down the pane the cursor goes. With `stay`, it does not scroll unless it must."""
        self.listing, self._left = listing, 0
        self._set_cursor(self._stop_from(0, 1) if index is None else self._stop_from(index, -1, 1))
        if stay and height is None and 0 <= (self.cursor or 0) - self.top < self.page - self._margin:
            height = (self.cursor or 0) - self.top
        self._wanted = _Position(height, is_at_top=index is None)
        self._place(self._wanted)

    def _place(self, position: _Position) -> None:
        cursor = self.cursor or 0
        usual = cursor if cursor < self.page - self._margin else self.page // 3
        height = usual if position.height is None else position.height
        self.top = 0 if position.is_at_top else cursor - height
        self._scroll(0)
        if not position.is_at_top:
            self._reveal(0)

    @property
    def height_of_cursor(self) -> int | None:
        if self._wanted and self._wanted.height is not None:
            return self._wanted.height
        return None if self.cursor is None else min(max(self.cursor - self.top, 0), self.page - 1)

    @property
    def is_at_end(self) -> bool:
        return self.cursor is not None and self._stop_from(self.cursor + 1, 1) is None

    @property
    def _margin(self) -> int:
        return min(3, self.page // 4)

    def _row_at(self, index: int) -> Row | None:
        return next(iter(self.listing.window(index, index + 1)), None) if index >= 0 else None

    def _stop_from(self, start: int, *directions: int) -> int | None:
        start = min(start, len(self.listing) - 1) if -1 in directions else start
        for direction in directions:
            for index in range(start, start + direction * _FARTHEST, direction):
                if (row := self._row_at(index)) is None:
                    break
                if row.selectable:
                    return index
        return None

    def _set_cursor(self, index: int | None) -> None:
        self.cursor, self.picked = index, None
        self.row = None if index is None else self._row_at(index)

    def _scroll(self, lines: int) -> None:
        self.top = max(min(self.top + lines, len(self.listing) - self.page), 0)
        self.refresh()

    def _reveal(self, margin: int) -> None:
        if self.cursor is not None:
            # The lines that its text wraps onto come into view with it.
            following = filter(None, map(self._row_at, range(self.cursor + 1, self.cursor + self.page)))
            below = max(len(list(takewhile(self._is_under_cursor, following))), margin)
            top = min(
                max(self.top, self.cursor + below + 1 - self.page),
                self.cursor - min(margin, self.page - 1 - below),
            )
            if top != self.top:
                self._scroll(top - self.top)

    def select(self, index: int | None) -> None:
        if index is not None:
            self._wanted = None
            self._refresh_cursor()
            self._set_cursor(index)
            self._reveal(self._margin)
            self._refresh_cursor()

    def _refresh_cursor(self) -> None:
        for line, row in enumerate(self.listing.window(self.top, self.top + self.page)):
            if self._is_under_cursor(row):
                self.refresh(Region(0, line, self.size.width, 1))

    def move(self, how: str) -> None:
        here, last = self.cursor or 0, len(self.listing) - 1
        self._wanted = None
        direction = 1 if how in ("down", "page_down", "last") else -1
        if how in ("down", "up"):
            # Text that the cursor cannot stop on scrolls by, rather than being skipped unseen.
            stop = self._stop_from(here + direction, direction) if here + direction >= 0 else None
            if stop is None or (self.top <= here < self.top + self.page and abs(stop - here) > self.page):
                self._scroll(direction * (1 if stop is None else self.page // 2 + 1))
            else:
                self.select(stop)
            return
        distance = direction * (max(self.page - 1, 1) if how.startswith("page") else last + 1)
        self._scroll(distance)
        self.select(self._stop_from(min(max(here + distance, 0), last), direction, -direction))

    def pick(self, direction: int) -> bool:
        """Step to the next identifier in the row. False if there is none."""
        segments = self.row.segments if self.row else ()
        choices = [None, *dict.fromkeys(segment.identifier for segment in segments if segment.identifier)]
        if not 0 <= (number := choices.index(self.picked) + direction) < len(choices):
            return False
        self.picked = choices[number]
        self._refresh_cursor()
        return True

    def shift(self, direction: int) -> None:
        widest = max(
            (measure(row.segments) for row in self.listing.window(self.top, self.top + self.page)), default=0
        )
        self._left = max(min(self._left + direction * _SIDEWAYS, widest - self.room), 0)
        self.refresh()

    def _is_under_cursor(self, row: Row) -> bool:
        return self.row is not None and (row.key == self.row.key or row.key.startswith(f"{self.row.key}\n"))

    def render_lines(self, crop: Region) -> list[Strip]:
        # Textual works each of these out anew whenever it is asked.
        self._frame = _Frame(self.rich_style, max(self.size.width - _EDGES, 0), self._thumb(), self.has_focus)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        styles, frame = self._styles, self._frame
        row, style, gutter = self._row_at(self.top + y), frame.base, Segment(" ")
        is_lit = frame.has_focus or self.is_lit
        if row and self._is_under_cursor(row) and (is_lit or self.keeps_cursor):
            style += styles.cursor if is_lit else styles.blurred_cursor
            gutter = Segment("▌", "heading" if is_lit else "dim")
        if row and row.selectable and row.record in self._marks:
            gutter = Segment("◆", "warning")
        text = self._fitted(self._segments(row, style) if row else [], frame.room, style)
        bar = Segment("▐", "dim") if y in frame.thumb else Segment(" ")
        return Strip(
            [*styles.segments(gutter, style), *text, *styles.segments(bar, frame.base)], frame.room + _EDGES
        )

    def _segments(self, row: Row, style: Style) -> list[RichSegment]:
        styles = self._styles
        segments: list[RichSegment] = []
        for segment in row.segments:
            is_picked = self.picked is not None and row is self.row and segment.identifier == self.picked
            segments += styles.segments(segment, style + styles.picked if is_picked else style, self.sought)
        return segments

    def _fitted(self, segments: list[RichSegment], room: int, style: Style) -> Iterable[RichSegment]:
        # Most rows fit, and making a Strip costs more than all the rest of drawing one.
        if not self._left and (gap := room - RichSegment.get_line_length(segments)) >= 0:
            return [*segments, RichSegment(" " * gap, style)] if gap else segments
        whole = Strip(segments)
        text = whole.crop_extend(self._left, self._left + room, style)
        if whole.cell_length > self._left + room > 0 and whole.crop(self._left + room).text.strip():
            return [*text.crop(0, room - 1), *self._styles.segments(Segment("›", "heading"), style)]
        return text

    def _thumb(self) -> range:
        """The lines that the scrollbar covers."""
        total, page = len(self.listing), self.page
        if total <= page:
            return range(0)
        size = max(page * page // total, 1)
        start = round((page - size) * self.top / (total - page))
        return range(start, start + size)

    def on_resize(self) -> None:
        self._place(self._wanted or _Position(self.height_of_cursor, is_at_top=False))
        if self.size.width > _EDGES and self.size.width - _EDGES != self.room:
            self.room = self.size.width - _EDGES
            self.entitle(*self._title)
            self.post_message(self.WidthChanged(self))

    def _wheel(self, lines: int) -> None:
        self._wanted = None
        self._scroll(lines)

    def on_mouse_scroll_down(self) -> None:
        self._wheel(_WHEEL)

    def on_mouse_scroll_up(self) -> None:
        self._wheel(-_WHEEL)

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is None:
            return
        row = self._row_at(self.top + offset.y)
        if offset.x > self.room and len(self.listing) > self.page:
            self._wheel((len(self.listing) - self.page) * offset.y // max(self.page - 1, 1) - self.top)
        elif row and (index := self._owner(row, self.top + offset.y)) is not None:
            column = offset.x - 1 + self._left
            under = (
                segment for n, segment in enumerate(row.segments, 1) if measure(row.segments[:n]) > column
            )
            self.post_message(self.Clicked(self, self.listing, index, next(under, None)))

    def _owner(self, row: Row, index: int) -> int | None:
        """The row that a line of wrapped text belongs to."""
        if row.selectable:
            return index
        owner = self.listing.index_of(row.key.rpartition("\n")[0])
        return owner if owner is not None and self._stop_from(owner, 1) == owner else None
