"""The Timeline pane: one stream in `seq` order or all streams merged by time, with routine records folded."""

import threading
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from evtui.analysis.search import Search, filter_for
from evtui.analysis.timeline import record_summary
from evtui.analysis.timeline.order import PAUSE, Order, Slot
from evtui.formats.identifiers import Identifier
from evtui.record import Artifact
from evtui.views.listing import Hit
from evtui.views.rows import Link, Row
from evtui.views.timeline.rows import RowRenderer, key_of

if TYPE_CHECKING:
    from evtui.analysis.timeline.layout import TimelineLayout
    from evtui.analysis.timeline.transcripts import TaskTimeline
    from evtui.diagnosis.results import Diagnosis
    from evtui.views.timeline.annotations import Annotations

PREVIEW = 3000
"""The most records that are shown while the rest load."""
_PAGE_SIZE = 48
_CACHED_PAGES = 48
_CACHE_SIZE = 8


def stream_of(artifact: Artifact) -> str:
    return artifact.stream or artifact.path


def link_to(identifier: Identifier, record: int | None = None) -> Link:
    """Returns a link to the timeline, filtered to the records that name the identifier."""
    return Link("timeline", record, identifier=identifier, query=filter_for(identifier))


class Timelines:
    """The timelines of one scenario. The last few orders are kept, so that going back is instant."""

    def __init__(
        self,
        arrange: Callable[..., Order],
        artifacts: Sequence[Artifact],
        diagnosis: "Diagnosis | None" = None,
        *,
        is_loading: bool = False,
        earlier: "Timelines | None" = None,
    ) -> None:
        """`earlier` has the same records but no diagnosis. Its orders are reused if the layout has no hints."""
        self._arrange_records, self.is_loading = arrange, is_loading
        self._artifacts, self._diagnosis, self._earlier = artifacts, diagnosis, earlier
        self._arranging = threading.Lock()
        self._arranged = lru_cache(_CACHE_SIZE)(self._arrange)
        self._filtered = lru_cache(_CACHE_SIZE)(lambda stream, text: self.order(stream).filtered(text))
        self._renderer = lru_cache(_CACHE_SIZE)(
            lambda width, order, has_lanes: RowRenderer(width, order, self._annotations, has_lanes=has_lanes)
        )

    @cached_property
    def _annotations(self) -> "Annotations | None":
        if self._diagnosis is None:
            return None
        from evtui.views.timeline.annotations import Annotations

        return Annotations(self._diagnosis)

    @property
    def layout(self) -> "TimelineLayout | None":
        return self._annotations.layout if self._annotations else None

    def order(self, stream: str = "", text: str = "") -> Order:
        if stream and len(self._members(stream)) == len(self._artifacts) and not self._task_timeline(stream):
            stream = ""
        if text.strip():
            return self._filtered(stream, text.strip())
        with self._arranging:
            return self._arranged(stream)

    def _task_timeline(self, stream: str) -> "TaskTimeline | None":
        """Returns the task's part of the timeline, if `stream` is the name of such a part."""
        task_timelines = self.layout.task_timelines.values() if self.layout and stream else ()
        return next((task for task in task_timelines if task.name == stream), None)

    def _members(self, stream: str) -> list[Artifact]:
        if task := self._task_timeline(stream):
            return task.artifacts
        return [artifact for artifact in self._artifacts if stream in ("", stream_of(artifact))]

    def _arrange(self, stream: str) -> Order:
        hints = self.layout.hints if self.layout else []
        if self._earlier and not hints:
            return self._earlier.order(stream)
        if stream and self.layout:
            firsts = {run.journal[0].id for run in self.layout.runs.values() if run.journal}
            hints = [hint for hint in hints if hint.part != PAUSE or hint.record not in firsts]
        if stream and not any(artifact.is_journal for artifact in self._members(stream)):
            # A stream shown alone does not fold the records that only duplicate another file.
            hints = [hint._replace(is_visible=hint.is_visible or None) for hint in hints]
        is_live = self._diagnosis is not None and self._diagnosis.scenario.is_live
        scope = self._diagnosis.scope if self._diagnosis else None
        whole = self._arrange_records(
            self._members(stream),
            hints,
            PREVIEW if self.is_loading else None,
            is_live=is_live,
            without=scope.records.without if scope else frozenset(),
        )
        task = self._task_timeline(stream)
        return whole.section(task.first, task.last) if task else whole

    def listing(
        self,
        width: int,
        stream: str = "",
        text: str = "",
        toggled: Iterable[str] = (),
        *,
        unfolded: bool = False,
    ) -> "Timeline":
        order = self.order(stream, text)
        members, transcripts = self._members(stream), self.layout.transcripts if self.layout else {}
        runs = {each.home for each in members if each.is_journal}
        has_lanes = (
            len({each if each in transcripts else each.format.layer for each in members}) > 1 or len(runs) > 1
        )
        renderer = self._renderer(width, order, has_lanes)
        has_calls = not self.is_loading and any(artifact.format.producer for artifact in self._artifacts)
        return Timeline(
            order,
            renderer,
            toggled=None if unfolded else toggled,
            narrowed=lambda sought: self.order(stream, f"{text} {sought}"),
            unfiltered=self.order(stream),
            has_calls=has_calls,
        )


def _entry(order: Order, key: str | None) -> Slot | None:
    record, _, part = (key or "").partition(".")
    return (
        order.entry(int(record), int(part)) if record.isdigit() and part.removeprefix("-").isdigit() else None
    )


class Timeline:
    """A listing that fetches only the pages that are shown. If `toggled` is None, nothing is folded."""

    def __init__(
        self,
        order: Order,
        renderer: RowRenderer,
        toggled: Iterable[str] | None,
        narrowed: Callable[[str], Order],
        unfiltered: Order,
        *,
        has_calls: bool,
    ) -> None:
        self._order, self._renderer, self._has_calls = order, renderer, has_calls
        self._narrowed, self._unfiltered = narrowed, unfiltered
        self._is_folded = toggled is not None
        heads = (_entry(order, key) for key in toggled or ())
        self._opened = sorted(order.group(head.group) for head in heads if head and head.is_head)
        self._starts: list[int] = []
        """The row index of each opened group's head."""
        shown = 0
        for group in self._opened:
            self._starts.append(group.number + shown)
            shown += group.hidden
        self._length = order.groups + shown if self._is_folded else order.size
        self._page = lru_cache(_CACHED_PAGES)(self._read_page)

    def __len__(self) -> int:
        return self._length

    def window(self, start: int, stop: int) -> Sequence[Row]:
        stop = min(stop, self._length)
        pages = range(start // _PAGE_SIZE, (stop - 1) // _PAGE_SIZE + 1)
        found = [row for page in pages for row in self._page(page)]
        return found[start % _PAGE_SIZE :][: stop - start]

    def _group_at(self, index: int) -> tuple[int, int]:
        """Returns the number of a row's group, and the row's position in the order if that group is open."""
        if (nearest := bisect_right(self._starts, index) - 1) < 0:
            return index, 0
        group, offset = self._opened[nearest], index - self._starts[nearest]
        if offset <= group.hidden:
            return group.number, group.head.position + offset
        return group.number + offset - group.hidden, 0

    def _read_page(self, page: int) -> list[Row]:
        order, start = self._order, page * _PAGE_SIZE
        opened = {group.number: group.hidden for group in self._opened}
        hidden: dict[int, int] = {}
        if self._is_folded:
            first, position = self._group_at(start)
            groups = range(first, self._group_at(start + _PAGE_SIZE)[0] + 1)
            entries = order.visible(groups, opened, position, _PAGE_SIZE + 1)
            # A closed group hides the entries between its head and the next visible entry.
            ends = [*(entry.position for entry in entries[1:]), order.size]
            hidden = {e.group: end - e.position - 1 for e, end in zip(entries, ends, strict=False)} | opened
            del entries[_PAGE_SIZE:]
        else:
            entries = order.between(start, start + _PAGE_SIZE)
        records = order.records(entries)
        called = [
            record.id for record in records.values() if self._has_calls and record_summary.is_call(record)
        ]
        calls = order.calls(called) if called else {}

        def row(entry: Slot) -> Row:
            if entry.record not in records:
                return Row(key_of(entry.record, entry.part), ())
            folded = hidden.get(entry.group, 0) if entry.is_head else 0
            call = calls.get(entry.record)
            return self._renderer.row(
                entry, records[entry.record], call, folded, is_open=entry.group in opened
            )

        return [row(entry) for entry in entries]

    def index_of(self, key: str) -> int | None:
        """Returns a row's index. A row that is folded away has the index of its group's head."""
        if (entry := _entry(self._order, key)) is None:
            return None
        if not self._is_folded:
            return entry.position
        index = entry.group + sum(group.hidden for group in self._opened if group.number < entry.group)
        return index + sum(entry.position - g.head.position for g in self._opened if g.number == entry.group)

    def key_for(
        self, record: int | None, field: str = "", identifier: Identifier | None = None
    ) -> str | None:
        if record is None:
            return None
        part = self._renderer.part_at(record, field)
        return key_of(record, part) if self._order.entry(record, part) else None

    def fold_over(self, key: str) -> str | None:
        entry = _entry(self._order, key)
        if entry is None or entry.is_head or not self._is_folded:
            return None
        head = self._order.group(entry.group).head
        return key_of(head.record, head.part)

    def find(self, search: Search, key: str | None, *, backwards: bool) -> Hit | None:
        matches, here = self._narrowed(search.text), _entry(self._unfiltered, key)
        found = matches.after(here.position if here else -1, backwards=backwards)
        return Hit(key_of(found.record), found.position + 1, matches.size) if found else None
