"""The audit, as a panel of the Findings pane."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from evtui.audit.items import Audit, AuditItem
from evtui.diagnosis.results import Diagnosis
from evtui.views import symbols
from evtui.views.rows import Folds, Link, Row, Segment
from evtui.views.wrapping import clip, continuation, fold_mark, heading, note, separated, wrap


def rows(diagnosis: Diagnosis, width: int, folds: Folds) -> Iterator[Row]:
    """The audit's rows, folded if the verdict is `fail`. A section starts open if one of its items falls short."""
    audit = diagnosis.shown_audit
    if not audit.items:
        return
    is_open = folds.is_open("audit", by_default=diagnosis.verdict != "fail")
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


def _about(audit: Audit) -> str:
    path = f"The {audit.primary_path} path, {'as declared' if audit.declared else 'inferred'}."
    return f"{path} The evidence supports {', '.join(audit.supported) or 'no permutation or flow'}."


def _tally(items: Sequence[AuditItem]) -> list[Segment]:
    counted = Counter[str](item.status for item in items)
    if len(counted) > 1:
        del counted["not_applicable"]
    return separated(
        Segment(f"{counted[status]} {appearance.word}", appearance.tone)
        for status, appearance in symbols.AUDIT_STATUSES.items()
        if counted[status]
    )


def _section(name: str, items: Sequence[AuditItem], width: int, folds: Folds) -> Iterator[Row]:
    key = f"audit {name}"
    is_open = folds.is_open(key, by_default=any(item.falls_short for item in items))
    title = [Segment("  "), fold_mark(is_open), Segment(name, "strong"), Segment("  "), *_tally(items)]
    yield Row(key, clip(title, width), expanded=is_open)
    if is_open:
        for item in items:
            yield from _item(item, width)


def _item(item: AuditItem, width: int) -> Iterator[Row]:
    appearance = symbols.AUDIT_STATUSES[item.status]
    segments = [Segment("    "), appearance.segment(), Segment(item.title)]
    if item.status != "met":
        segments.append(Segment(f"  {appearance.word}", appearance.tone))
    if item.detail and not item.falls_short:
        segments.append(Segment(f"  {item.detail}", "dim"))
    row = Row(f"audit {item.id}", clip(segments, width))
    if item.evidence:
        record, field = item.evidence[0].record.id, item.evidence[0].field
        row = replace(row, record=record, field=field, link=Link(record=record, field=field))
    yield row
    if item.falls_short:
        for number, line in enumerate(wrap([Segment(item.detail, "dim")], width - 8), 1):
            yield continuation(row, number, clip([Segment(" " * 8), *line], width))
