"""The audit, as a panel of the Findings pane."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from evtui.views import looks
from evtui.views.report.scenario import ShownAudit, ShownItem, ShownScenario
from evtui.views.rows import Folds, Link, Row, Span
from evtui.views.wrapping import clip, continuation, fold_mark, heading, note, separated, wrap


def rows(scenario: ShownScenario, width: int, folds: Folds) -> Iterator[Row]:
    """Folded while there is a failure to read first. A section opens on what falls short."""
    audit = scenario.audit
    if not audit.items:
        return
    is_open = folds.is_open("audit", by_default=scenario.verdict != "fail")
    yield heading("audit", "Audit", width, _tally(audit.items), expanded=is_open)
    if not is_open:
        return
    if audit.primary_path:
        yield from note("audit about", _about(audit), width, indent=2)
    sections = defaultdict(list)
    for item in audit.items:
        sections[item.section].append(item)
    for name, items in sections.items():
        yield from _section(name, items, width, folds)


def _about(audit: ShownAudit) -> str:
    path = f"The {audit.primary_path} path, {'as declared' if audit.declared else 'inferred'}."
    return f"{path} The evidence supports {', '.join(audit.supported) or 'no permutation or flow'}."


def _tally(items: Sequence[ShownItem]) -> list[Span]:
    counted = Counter[str](item.status for item in items)
    if len(counted) > 1:
        del counted["not_applicable"]
    return separated(
        Span(f"{counted[status]} {look.word}", look.tone)
        for status, look in looks.AUDIT_STATUSES.items()
        if counted[status]
    )


def _section(name: str, items: Sequence[ShownItem], width: int, folds: Folds) -> Iterator[Row]:
    key = f"audit {name}"
    is_open = folds.is_open(key, by_default=any(item.falls_short for item in items))
    title = [Span("  "), fold_mark(is_open), Span(name, "strong"), Span("  "), *_tally(items)]
    yield Row(key, clip(title, width), expanded=is_open)
    if is_open:
        for item in items:
            yield from _item(item, width)


def _item(item: ShownItem, width: int) -> Iterator[Row]:
    spans = [Span("    "), item.look.span(), Span(item.title)]
    if item.status != "met":
        spans.append(Span(f"  {item.look.word}", item.look.tone))
    if item.detail and not item.falls_short:
        spans.append(Span(f"  {item.detail}", "dim"))
    row = Row(f"audit {item.id}", clip(spans, width))
    if item.evidence:
        record, field = item.evidence[0].record, item.evidence[0].field
        row = replace(row, record=record, field=field, link=Link(record=record, field=field))
    yield row
    if item.falls_short:
        for number, line in enumerate(wrap([Span(item.detail, "dim")], width - 8), 1):
            yield continuation(row, number, clip([Span(" " * 8), *line], width))
