"""A list of rows with a cursor, which fetches only the rows that are on the screen."""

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
from evtui.tui.theme import Styles
from evtui.views.listing import Listing, StaticListing
from evtui.views.rows import Row, Segment
from evtui.views.wrapping import measure, printable_line, squeeze

_EDGES_WIDTH = 2
"""The columns taken by the gutter and the scrollbar."""
_WHEEL_ROWS = 3
_SIDEWAYS_SCROLL_WIDTH = 24
_MOST_ROWS_SEARCHED = 500
"""How many rows are searched for a selectable row."""


class _Position(NamedTuple):
    height: int | None
    is_at_top: bool


class _Frame(NamedTuple):
    base: Style
    row_width: int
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
        self.listing: Listing = StaticListing()
        self.cursor: int | None = None
        self.row: Row | None = None
        self.picked: Identifier | None = None
        """The identifier in the cursor's row that the user picked with the left and right keys."""
        self.highlighted: Sequence[str] = ()
        self.row_width = 0
        self.appears_focused = False
        """True to draw the cursor as if the list had the focus."""
        self.top = self._left = 0
        self._frame = _Frame(Style(), 0, range(0), has_focus=False)
        self.shows_blurred_cursor = True
        """True to draw the cursor even while another pane has the focus."""
        self._title: Sequence[str] = ("",)
        self._wanted: _Position | None = None
        """The requested position of the cursor, reapplied on each resize until the user moves or scrolls."""

    @property
    def page(self) -> int:
        return max(self.size.height, 1)

    def set_title(self, name: str, *details: str) -> None:
        self._title = (name, *details)
        rest = squeeze(" · ".join(filter(None, details)), max(self.row_width - len(name) - 7, 1))
        title = printable_line(f"{name} · {rest}" if rest else name)
        # Textual pads the title of a full border with spaces, but not the title of a top-only border.
        self.border_title = Content(title if self.gutter.right else f" {title} ")

    def show(
        self, listing: Listing, index: int | None = None, height: int | None = None, *, stay: bool = False
    ) -> None:
        """`height` is the cursor's line in the pane. With `stay`, the list scrolls only if it must."""
        self.listing, self._left = listing, 0
        self._set_cursor(
            self._selectable_from(0, 1) if index is None else self._selectable_from(index, -1, 1)
        )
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
            self._scroll_to_cursor(0)

    @property
    def height_of_cursor(self) -> int | None:
        if self._wanted and self._wanted.height is not None:
            return self._wanted.height
        return None if self.cursor is None else min(max(self.cursor - self.top, 0), self.page - 1)

    @property
    def is_at_end(self) -> bool:
        return self.cursor is not None and self._selectable_from(self.cursor + 1, 1) is None

    @property
    def _margin(self) -> int:
        return min(3, self.page // 4)

    def _row_at(self, index: int) -> Row | None:
        return next(iter(self.listing.window(index, index + 1)), None) if index >= 0 else None

    def _selectable_from(self, start: int, *directions: int) -> int | None:
        start = min(start, len(self.listing) - 1) if -1 in directions else start
        for direction in directions:
            for index in range(start, start + direction * _MOST_ROWS_SEARCHED, direction):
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

    def _scroll_to_cursor(self, margin: int) -> None:
        if self.cursor is not None:
            # The row's continuation lines are scrolled into view too.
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
            self._scroll_to_cursor(self._margin)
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
            stop = self._selectable_from(here + direction, direction) if here + direction >= 0 else None
            if stop is None or (self.top <= here < self.top + self.page and abs(stop - here) > self.page):
                self._scroll(direction * (1 if stop is None else self.page // 2 + 1))
            else:
                self.select(stop)
            return
        distance = direction * (max(self.page - 1, 1) if how.startswith("page") else last + 1)
        self._scroll(distance)
        self.select(self._selectable_from(min(max(here + distance, 0), last), direction, -direction))

    def pick(self, direction: int) -> bool:
        """Picks the next identifier in the cursor's row in that direction. Returns False at either end."""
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
        self._left = max(min(self._left + direction * _SIDEWAYS_SCROLL_WIDTH, widest - self.row_width), 0)
        self.refresh()

    def _is_under_cursor(self, row: Row) -> bool:
        return self.row is not None and (row.key == self.row.key or row.key.startswith(f"{self.row.key}\n"))

    def render_lines(self, crop: Region) -> list[Strip]:
        # Textual recomputes these properties on every access, so they are read once for each frame.
        self._frame = _Frame(
            self.rich_style, max(self.size.width - _EDGES_WIDTH, 0), self._thumb(), self.has_focus
        )
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        styles, frame = self._styles, self._frame
        row, style, gutter = self._row_at(self.top + y), frame.base, Segment(" ")
        appears_focused = frame.has_focus or self.appears_focused
        if row and self._is_under_cursor(row) and (appears_focused or self.shows_blurred_cursor):
            style += styles.cursor if appears_focused else styles.blurred_cursor
            gutter = Segment("▌", "heading" if appears_focused else "dim")
        if row and row.selectable and row.record in self._marks:
            gutter = Segment("◆", "warning")
        text = self._fitted(self._segments(row, style) if row else [], frame.row_width, style)
        bar = Segment("▐", "dim") if y in frame.thumb else Segment(" ")
        return Strip(
            [*styles.segments(gutter, style), *text, *styles.segments(bar, frame.base)],
            frame.row_width + _EDGES_WIDTH,
        )

    def _segments(self, row: Row, style: Style) -> list[RichSegment]:
        styles = self._styles
        segments: list[RichSegment] = []
        for segment in row.segments:
            is_picked = self.picked is not None and row is self.row and segment.identifier == self.picked
            segments += styles.segments(
                segment, style + styles.picked if is_picked else style, self.highlighted
            )
        return segments

    def _fitted(self, segments: list[RichSegment], row_width: int, style: Style) -> Iterable[RichSegment]:
        # Most rows fit, and making a Strip costs more than all the rest of drawing one.
        if not self._left and (gap := row_width - RichSegment.get_line_length(segments)) >= 0:
            return [*segments, RichSegment(" " * gap, style)] if gap else segments
        whole = Strip(segments)
        text = whole.crop_extend(self._left, self._left + row_width, style)
        if whole.cell_length > self._left + row_width > 0 and whole.crop(self._left + row_width).text.strip():
            return [*text.crop(0, row_width - 1), *self._styles.segments(Segment("›", "heading"), style)]
        return text

    def _thumb(self) -> range:
        """Returns the lines that the scrollbar's thumb covers."""
        total, page = len(self.listing), self.page
        if total <= page:
            return range(0)
        thumb_height = max(page * page // total, 1)
        start = round((page - thumb_height) * self.top / (total - page))
        return range(start, start + thumb_height)

    def on_resize(self) -> None:
        self._place(self._wanted or _Position(self.height_of_cursor, is_at_top=False))
        if self.size.width > _EDGES_WIDTH and self.size.width - _EDGES_WIDTH != self.row_width:
            self.row_width = self.size.width - _EDGES_WIDTH
            self.set_title(*self._title)
            self.post_message(self.WidthChanged(self))

    def _wheel(self, lines: int) -> None:
        self._wanted = None
        self._scroll(lines)

    def on_mouse_scroll_down(self) -> None:
        self._wheel(_WHEEL_ROWS)

    def on_mouse_scroll_up(self) -> None:
        self._wheel(-_WHEEL_ROWS)

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is None:
            return
        row = self._row_at(self.top + offset.y)
        if offset.x > self.row_width and len(self.listing) > self.page:
            self._wheel((len(self.listing) - self.page) * offset.y // max(self.page - 1, 1) - self.top)
        elif row and (index := self._owner(row, self.top + offset.y)) is not None:
            column = offset.x - 1 + self._left
            under = (
                segment for n, segment in enumerate(row.segments, 1) if measure(row.segments[:n]) > column
            )
            self.post_message(self.Clicked(self, self.listing, index, next(under, None)))

    def _owner(self, row: Row, index: int) -> int | None:
        """Returns the index of the selectable row that a line belongs to, since a row may wrap onto more lines."""
        if row.selectable:
            return index
        owner = self.listing.index_of(row.key.rpartition("\n")[0])
        return owner if owner is not None and self._selectable_from(owner, 1) == owner else None
