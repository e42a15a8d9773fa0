"""The SQL pane: a result as a table whose rows link to their records, and a guide to the tables."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial

from evtui.analysis.sql_statements import FirstRows
from evtui.text import count, one_line
from evtui.values import Json, Object, dumps
from evtui.views.rows import Link, Row, Segment
from evtui.views.wrapping import Line, blank, clip, heading, measure, note, pad

MOST_ROWS = 5000
_NARROWEST_CELL, _WIDEST_CELL = 12, 60
_KEYWORDS = frozenset({"as", "by", "in", "is", "not", "on", "or", "all", "and", "count", "end", "from"})
EXAMPLES = (
    "SELECT layer, type, count(*) AS n FROM records GROUP BY ALL ORDER BY n DESC",
    "SELECT id, path, line, problem FROM records WHERE problem IS NOT NULL",
    "SELECT id, event, raw_session, session FROM hook_events",
    "SELECT id, seq, type, summary FROM journal ORDER BY sdk_run, seq",
    "SELECT kind, value, count(*) AS n FROM mentions GROUP BY ALL ORDER BY n DESC",
)


def guide(tables: Mapping[str, str], width: int) -> list[Row]:
    def runs(sql: str, *segments: Segment) -> Row:
        return Row(sql, clip((Segment("  "), *segments), width), link=Link("sql", query=sql))

    longest = max(map(len, tables)) + 2
    return [
        heading("examples", "Examples", width),
        *(runs(sql, Segment(sql)) for sql in EXAMPLES),
        blank("tables"),
        heading("tables", "Tables", width),
        *(
            runs(
                f"FROM {name} LIMIT 1000",
                Segment(name.ljust(longest), "accent"),
                Segment(about.replace("`", ""), "dim"),
            )
            for name, about in tables.items()
        ),
    ]


class ResultTable:
    """The first rows of a statement's result, or its error."""

    def __init__(self, result: FirstRows) -> None:
        self._result = result

    @property
    def size(self) -> str:
        if self._result.error:
            return "error"
        return f"first {MOST_ROWS:,} rows" if self._result.has_more else count(len(self._result.rows), "row")

    def document(self, key: str) -> Object | None:
        """Returns one row in full, by column name, for the record pane."""
        if not key.isdigit():
            return None
        return dict(zip(self._result.columns, self._result.rows[int(key)], strict=True))

    def rows(self, width: int) -> list[Row]:
        if self._result.error:
            lines = enumerate(f"✗ {self._result.error}".splitlines())
            return [row for number, line in lines for row in note(f"error{number}", line, width, "error")]
        return self._table(width)

    @cached_property
    def _cells(self) -> list[list[Segment]]:
        return [[_cell(value) for value in row] for row in self._result.rows]

    def _table(self, width: int) -> list[Row]:
        shown = self._cells
        titles = [Segment(one_line(name, _WIDEST_CELL), "heading") for name in self._result.columns]
        natural = [max(measure([cell]) for cell in column) for column in zip(titles, *shown, strict=True)]
        # Wide columns are narrowed, so that the short columns after them stay visible.
        free_width = width - 2 * (len(natural) - 1)
        caps = range(_WIDEST_CELL, _NARROWEST_CELL, -1)
        cap = next(
            (cap for cap in caps if sum(min(column_width, cap) for column_width in natural) <= free_width),
            _NARROWEST_CELL,
        )
        column_widths = [min(column_width, cap) for column_width in natural]
        found = [Row("columns", _line(titles, column_widths), selectable=False)]
        for number, (cells, record) in enumerate(zip(shown, self._result.record_ids, strict=True)):
            link = Link(record=record) if record else None
            whole = " ".join(cell.text for cell in cells)
            found.append(
                Row(
                    str(number),
                    _line(cells, column_widths),
                    record,
                    link=link,
                    search_text=partial(str, whole),
                )
            )
        return found


def _cell(value: Json) -> Segment:
    if value is None:
        return Segment("NULL", "dim")
    text = value if isinstance(value, str) else dumps(value)
    return Segment(one_line(text, _WIDEST_CELL), "accent" if type(value) in (int, float) else "plain")


def _line(cells: Sequence[Segment], column_widths: Sequence[int]) -> Line:
    """Joins cells into a line. Numbers, which have the `accent` tone, are aligned right."""
    aligned = (
        clip([Segment(cell.text.rjust(column_width), cell.tone)], column_width)
        if cell.tone == "accent"
        else pad([cell], column_width)
        for cell, column_width in zip(cells, column_widths, strict=True)
    )
    return tuple(segment for cell in aligned for segment in (*cell, Segment("  ")))[:-1]


def completion(before: str, statement: str, columns: Mapping[str, Sequence[str]]) -> str:
    """The rest of the table's or column's name that `before`, the statement up to the cursor, ends in."""
    words = "".join(each if each.isalnum() or each == "_" else " " for each in before.lower()).split(" ")
    typed, earlier = words[-1], list(filter(None, words[:-1]))
    if not typed or before.count("'") % 2:
        return ""
    if earlier[-1:] in (["from"], ["join"], ["describe"], ["summarize"]):
        names = list(columns)
    else:
        # The columns of the tables that the statement names are enough, once it names any.
        named = [table for table in columns if table in statement.lower().replace(",", " ").split()]
        names = [name for table in named or columns for name in columns[table]] if earlier else []
    is_whole = typed in names or typed in _KEYWORDS
    return "" if is_whole else next((name[len(typed) :] for name in names if name.startswith(typed)), "")
