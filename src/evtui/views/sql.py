"""The SQL pane: a result as a table whose rows lead to their records, and what can be asked."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice

from evtui import values
from evtui.errors import QueryError
from evtui.store.database import Row as Cells
from evtui.store.query.tables import Tables
from evtui.text import count, one_line
from evtui.views.rows import Link, Row, Span
from evtui.views.wrapping import Line, blank, clip, heading, measure, note, pad

MOST_ROWS = 5000
_WIDEST_CELL = 60
_NOT_RECORD_IDS = {"rule", "rank", "severity", "fingerprint"}
"""Beside one of these, `id` is a finding's."""
EXAMPLES = (
    "SELECT layer, type, count(*) AS n FROM records GROUP BY ALL ORDER BY n DESC",
    "SELECT id, path, line, problem FROM records WHERE problem IS NOT NULL",
    "SELECT id, event, raw_session, session FROM hook_events",
    "SELECT id, seq, type, summary FROM journal ORDER BY sdk_run, seq",
    "SELECT kind, value, count(*) AS n FROM mentions GROUP BY ALL ORDER BY n DESC",
)


def guide(tables: Tables, width: int) -> list[Row]:
    def runs(sql: str, *spans: Span) -> Row:
        return Row(sql, clip((Span("  "), *spans), width), link=Link("sql", query=sql))

    longest = max(map(len, tables.about)) + 2
    return [
        heading("examples", "Examples", width),
        *(runs(sql, Span(sql)) for sql in EXAMPLES),
        blank("tables"),
        heading("tables", "Tables", width),
        *(
            runs(
                f"FROM {name} LIMIT 1000",
                Span(name.ljust(longest), "accent"),
                Span(about.replace("`", ""), "dim"),
            )
            for name, about in tables.about.items()
        ),
    ]


class Answer:
    """The first rows of a statement's result, or why there are none."""

    def __init__(self, tables: Tables, sql: str) -> None:
        self.columns: Sequence[str] = ()
        self.cells: list[Cells] = []
        self.error = ""
        try:
            result = tables.query(sql)
            self.columns, self.cells = result.columns, list(islice(result.rows, MOST_ROWS + 1))
        except QueryError as error:
            self.error = str(error)

    @property
    def size(self) -> str:
        if self.error:
            return "error"
        return f"first {MOST_ROWS:,} rows" if len(self.cells) > MOST_ROWS else count(len(self.cells), "row")

    def document(self, key: str) -> values.Object | None:
        """One row, to be read in full."""
        return dict(zip(self.columns, self.cells[int(key)], strict=True)) if key.isdigit() else None

    def rows(self, width: int) -> list[Row]:
        if self.error:
            lines = enumerate(f"✗ {self.error}".splitlines())
            return [row for number, line in lines for row in note(f"error{number}", line, width, "error")]
        return self._table

    @cached_property
    def _table(self) -> list[Row]:
        shown = [[_cell(value) for value in cells] for cells in self.cells[:MOST_ROWS]]
        titles = [Span(one_line(name, _WIDEST_CELL), "heading") for name in self.columns]
        sizes = [max(measure([cell]) for cell in column) for column in zip(titles, *shown, strict=True)]
        is_record_id = not _NOT_RECORD_IDS & set(self.columns)
        names = ("record", "id") if is_record_id else ("record",)
        column = next((self.columns.index(name) for name in names if name in self.columns), None)
        found = [Row("columns", _line(titles, sizes), selectable=False)]
        for number, (spans, cells) in enumerate(zip(shown, self.cells, strict=False)):
            record = cells[column] if column is not None and type(cells[column]) is int else None
            found.append(
                Row(str(number), _line(spans, sizes), record, link=Link(record=record) if record else None)
            )
        return found


def _cell(value: values.Json) -> Span:
    if value is None:
        return Span("NULL", "dim")
    return Span(
        one_line(values.as_text(value), _WIDEST_CELL), "accent" if type(value) in (int, float) else "plain"
    )


def _line(cells: Sequence[Span], sizes: Sequence[int]) -> Line:
    """Numbers, which have the accent, stand to the right."""
    aligned = (
        (Span(cell.text.rjust(size), cell.tone),) if cell.tone == "accent" else pad([cell], size)
        for cell, size in zip(cells, sizes, strict=True)
    )
    return tuple(span for cell in aligned for span in (*cell, Span("  ")))[:-1]
