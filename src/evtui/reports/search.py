"""The output of `evtui search`."""

from collections.abc import Sequence

from evtui import values
from evtui.analysis.citations import Citations
from evtui.analysis.hits import Hits
from evtui.reports.text import render_rows
from evtui.text import printable_json
from evtui.views import hits as hits_view

_MOST_ROWS = 20
_NOTHING = (
    "No record has that. All terms must hold for one record, and a word is sought as it is, in values.\n"
    "The other forms are a|b, /regex/ and name=value; see `evtui search --help`.\n"
)


def render(found: Sequence[Hits], citations: Citations, format: str, width: int) -> str:
    if format == "json":
        return printable_json(values.dumps(list(map(_document, found)), indent=True)) + "\n"
    if not found:
        return _NOTHING
    text = render_rows(hits_view.rows(found[:_MOST_ROWS], "", width, citations.short))
    more = (
        f" The latest {_MOST_ROWS} are shown; add a term, or use --format json." if found[_MOST_ROWS:] else ""
    )
    return f"{text}\n{hits_view.summary(found)}.{more}\n`evtui show FILE:LINE PATH` opens a hit.\n"


def _document(hits: Hits) -> values.Object:
    return {
        "kind": hits.owner.kind,
        "id": hits.owner.value,
        "name": hits.name,
        "scenario": hits.scenario.name,
        "hits": hits.total,
        "snippets": [
            {"path": record.path, "line": record.line, "text": text} for record, text in hits.snippets
        ],
    }
