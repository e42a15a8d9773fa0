"""The audit, as a panel of the Findings pane."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from evtui.audit.items import Audit, AuditItem, Status
from evtui.diagnosis.results import Diagnosis
from evtui.views.rows import Link, Row, Span, Tone
from evtui.views.wrapping import clip, continuation, fold_mark, heading, note, separated, wrap

_LOOKS: dict[Status, tuple[str, str, Tone]] = {
    "violated": ("✗", "violated", "error"),
    "missing": ("?", "missing", "warning"),
    "unproven": ("!", "unproven", "warning"),
    "met": ("✓", "met", "ok"),
    "unverifiable": ("~", "unverifiable", "dim"),
    "not_recorded": ("·", "not recorded", "dim"),
    "not_applicable": ("–", "not applicable", "dim"),
}


def rows(diagnosis: Diagnosis, width: int, toggled: frozenset[str]) -> list[Row]:
    """Folded while there is a failure to read first. A section opens on what falls short."""
    audit = diagnosis.shown_audit
    if not audit.items:
        return []
    expanded = (diagnosis.verdict != "fail") != ("audit" in toggled)
    found = [heading("audit", "Audit", width, _tally(audit.items), expanded=expanded)]
    if expanded:
        found += note("audit about", about, width, indent=2) if (about := _about(audit)) else []
        sections = defaultdict(list)
        for item in audit.items:
            sections[item.section].append(item)
        for name, items in sections.items():
            found += _section(name, items, width, toggled)
    return found


def _about(audit: Audit) -> str:
    if not audit.primary_path:
        return ""
    supported = ", ".join([*audit.permutations, *audit.flows])
    path = f"The {audit.primary_path} path, {'as declared' if audit.declared else 'inferred'}."
    return f"{path} The evidence supports {supported or 'no permutation or flow'}."


def _tally(items: Sequence[AuditItem]) -> list[Span]:
    statuses = Counter(item.status for item in items)
    if len(statuses) > 1:
        del statuses["not_applicable"]
    return separated(
        Span(f"{statuses[status]} {word}", tone)
        for status, (_, word, tone) in _LOOKS.items()
        if statuses[status]
    )


def _section(name: str, items: Sequence[AuditItem], width: int, toggled: frozenset[str]) -> Iterator[Row]:
    key = f"audit {name}"
    expanded = any(item.falls_short for item in items) != (key in toggled)
    title = [Span("  "), fold_mark(expanded), Span(name, "strong"), Span("  "), *_tally(items)]
    yield Row(key, clip(title, width), expanded=expanded)
    for item in items if expanded else ():
        sign, word, tone = _LOOKS[item.status]
        cite = item.evidence[0] if item.evidence else None
        spans = [Span(item.title)]
        spans += [Span(f"  {word}", tone)] if item.status != "met" else []
        spans += [Span(f"  {item.detail}", "dim")] if item.detail and not item.falls_short else []
        row = Row(
            f"audit {item.id}",
            clip([Span(f"    {sign} ", tone), *spans], width),
            cite.record.id if cite else None,
            cite.field if cite else "",
            link=Link(record=cite.record.id, field=cite.field) if cite else None,
        )
        yield row
        for number, line in enumerate(
            wrap([Span(item.detail, "dim")], width - 8) if item.falls_short else (), 1
        ):
            yield continuation(row, number, clip([Span(" " * 8), *line], width))
