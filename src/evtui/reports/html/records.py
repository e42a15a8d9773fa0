"""The records that the page links to, each shown once with its cited fields marked."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice

from evtui import values
from evtui.model.contents import content_of
from evtui.record import Record
from evtui.reports.html.markup import Content, Element, omission
from evtui.text import count, iso_time, one_line
from evtui.values import Json

MOST_RECORDS = 600
_MOST_MARKED_LINES = 40
_OPENING_LINES = 10
_CONTEXT_LINES = 4
_MOST_LINES = 120
_SEARCHED_LINES = 100_000
_LONGEST_LINE = 1500
_LONGEST_RECORD = 8000


class PageRecords:
    """The records on the page. Only the first MOST_RECORDS are admitted, so findings must add theirs first."""

    def __init__(
        self, fetch: Callable[[Iterable[int]], Mapping[int, Record]], picked: Sequence[int] | None = None
    ) -> None:
        """`picked` has the IDs of the records that the user chose to export. If given, no other record is shown."""
        self._fetch = fetch
        self.picked = None if picked is None else frozenset(picked)
        self._fields: dict[int, set[str]] = {}
        self._open: set[int] = set()
        self._over_limit: set[int] = set()
        for id in picked or ():
            self.admit(id, is_open=True)

    def may_show(self, id: int) -> bool:
        return self.picked is None or id in self.picked

    def admit(self, id: int, field: str = "", *, is_open: bool = False) -> bool:
        if not self.may_show(id):
            return False
        if id not in self._fields and len(self._fields) >= MOST_RECORDS:
            self._over_limit.add(id)
            return False
        fields = self._fields.setdefault(id, set())
        if field:
            fields.add(field)
        if is_open:
            self._open.add(id)
        return True

    def link(self, id: int | None, label: Content, field: str = "") -> Content:
        """Returns a link to the record, or the plain label if the record cannot be added to the page."""
        return Element("a", label, href=f"#r{id}") if id is not None and self.admit(id, field) else label

    def link_if_admitted(self, id: int, label: Content) -> Content:
        """A link to a record that is already on the page, and plain text for any other."""
        return self.link(id, label) if id in self._fields else label

    def section(self) -> list[Content]:
        found = self._fetch(self._fields)
        shown = [self._record(found[id]) for id in self._fields if id in found]
        return [shown, omission(len(self._over_limit), "record")]

    def _record(self, record: Record) -> Element:
        time = f" · {iso_time(record.ts)}" if record.ts else ""
        title = Element(
            "summary",
            Element("code", f"{record.path}:{record.line}"),
            Element("span.dim", one_line(record.summary, 160)),
        )
        about = Element(
            "p.dim",
            record.format.name,
            time,
            Element("span.error", f" · {record.problem}") if record.problem else None,
        )
        text = Element("pre", _excerpt(record, self._fields[record.id]))
        # The anchor is inside <details>, because a browser then opens the fold when a link leads to it.
        return Element(
            "details.record",
            title,
            Element("div", about, text, id=f"r{record.id}"),
            open=record.id in self._open,
        )


def _excerpt(record: Record, fields: set[str]) -> Iterator[Content]:
    """Yields the record's first lines, and the lines around each cited field."""
    content = content_of(record)
    if content is record.text:  # The record is not JSON.
        lines = [(line, False) for line in record.text.split("\n")]
    else:
        lines = list(islice(_json_lines(content, fields), _SEARCHED_LINES))
    marked = [number for number, (_, is_marked) in enumerate(lines) if is_marked][:_MOST_MARKED_LINES]
    near = [
        n for number in marked for n in range(max(number - _CONTEXT_LINES, 0), number + _CONTEXT_LINES + 1)
    ]
    opening_lines = _MOST_LINES if len(lines) <= _MOST_LINES or not marked else _OPENING_LINES
    shown: dict[int, str] = {}
    characters_left = _LONGEST_RECORD
    for number in (*marked, *near, *range(opening_lines)):
        if number < len(lines) and number not in shown and characters_left > 0:
            line = lines[number][0]
            cut = len(line) - _LONGEST_LINE
            shown[number] = f"{line[:_LONGEST_LINE]}… ({cut:,} more characters)" if cut > 0 else line
            characters_left -= len(shown[number])
    previous = -1
    for number in [*sorted(shown), len(lines)]:
        if skipped := number - previous - 1:
            yield Element("span.dim", f"… {count(skipped, 'line')} left out\n")
        if number in shown:
            yield (Element("mark", shown[number]) if lines[number][1] else shown[number]), "\n"
        previous = number


def _json_lines(
    value: Json, fields: set[str], *, path: str = "", key: str = "", depth: int = 0, comma: str = ""
) -> Iterator[tuple[str, bool]]:
    """Yields each line of indented JSON, and whether it is a cited field or holds one as JSON inside a string."""
    indent = "  " * depth
    if not value or not isinstance(value, dict | list):
        is_cited = any(field == path or field.startswith(f"{path}.") for field in fields)
        yield f"{indent}{key}{values.dumps(value)}{comma}", is_cited
        return
    is_object = isinstance(value, dict)
    yield f"{indent}{key}{'{' if is_object else '['}", path in fields
    for number, (name, child) in enumerate(value.items() if isinstance(value, dict) else enumerate(value), 1):
        label = f"{values.dumps(name)}: " if is_object else ""
        below = f"{path}.{name}" if path else str(name)
        ending = "," if number < len(value) else ""
        yield from _json_lines(child, fields, path=below, key=label, depth=depth + 1, comma=ending)
    yield f"{indent}{'}' if is_object else ']'}{comma}", False
