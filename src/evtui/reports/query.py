"""The result of a query as a table, JSON or CSV, a row at a time."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from rich.cells import cell_len, set_cell_size

from evtui import values
from evtui.store.query.tables import Result
from evtui.text import printable, printable_json

_MEASURED_ROWS = 1000
_NARROWEST_COLUMN = 8
_WIDEST_PADDED_COLUMN = 100
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_json(result: Result) -> Iterator[str]:
    names, separator = result.unique_columns, "[\n"
    for row in result.rows:
        yield separator + printable_json(values.dumps(dict(zip(names, row, strict=True))))
        separator = ",\n"
    yield "[]\n" if separator == "[\n" else "\n]\n"


def as_csv(result: Result) -> Iterator[str]:
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    for row in chain([result.columns], result.rows):
        writer.writerow(map(_without_formula, row))
        yield buffer.getvalue()
        buffer.seek(0)
        buffer.truncate()


def _without_formula(cell: values.Json) -> str:
    """Returns a cell's text, with a leading quote if a spreadsheet would run the text as a formula."""
    is_formula = isinstance(cell, str) and (cell.startswith(_FORMULA_STARTS) or cell.lstrip().startswith("="))
    text = printable(values.as_text(cell))
    return f"'{text}" if is_formula else text


def as_table(result: Result, width: int | None) -> Iterator[str]:
    """Yields the lines of a table. Cells are cut only if `width` is given."""
    head = list(islice(result.rows, _MEASURED_ROWS))
    columns = list(zip(result.columns, *head, strict=True))
    column_widths = [max(cell_len(_flat(cell)) for cell in column) for column in columns]
    column_widths = (
        _fitted(column_widths, width)
        if width
        else [min(column_width, _WIDEST_PADDED_COLUMN) for column_width in column_widths]
    )
    numeric = [
        all(type(cell) in (int, float) for cell in column[1:] if cell is not None) for column in columns
    ]

    def line(row: Sequence[values.Json]) -> str:
        cells = []
        for cell, column_width, is_number in zip(map(_flat, row), column_widths, numeric, strict=True):
            padding = " " * (column_width - cell_len(cell))
            if width and not is_number and cell_len(cell) > column_width:
                cell = set_cell_size(cell, column_width - 1) + "…"
            cells.append(padding + cell if is_number else cell + padding)
        return "  ".join(cells).rstrip() + "\n"

    yield line(result.columns)
    yield line(["─" * column_width for column_width in column_widths])
    yield from map(line, chain(head, result.rows))


def _flat(cell: values.Json) -> str:
    return printable(values.as_text(cell)).replace("\n", "\\n").replace("\t", " ")


def _fitted(column_widths: list[int], width: int) -> list[int]:
    """Returns column sizes that fit `width`, narrowing the widest columns first."""
    free_width = width - 2 * (len(column_widths) - 1)
    caps = range(min(max(column_widths), width), _NARROWEST_COLUMN, -1)
    cap = next(
        (cap for cap in caps if sum(min(column_width, cap) for column_width in column_widths) <= free_width),
        _NARROWEST_COLUMN,
    )
    return [min(column_width, cap) for column_width in column_widths]
