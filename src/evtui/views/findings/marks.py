"""The marks, such as `#1`, that show which findings are about a row of another pane."""

from collections import defaultdict
from collections.abc import Iterable

from evtui.diagnosis.findings import Finding
from evtui.formats.identifiers import Identifier
from evtui.views.rows import Segment

_MOST_NUMBERS = 2


class Marks:
    """The findings by record and identifier. Notes, and coverage findings that have a cause, are left out."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self._about: dict[int | tuple[str, str], list[Finding]] = defaultdict(list)
        for finding in findings:
            if finding.role == "cause" or (
                finding.role == "consequence" and finding.failure_class != "coverage"
            ):
                for citation in finding.evidence:
                    self._about[citation.record.id].append(finding)
                for identifier in finding.identifiers:
                    self._about[identifier.kind, identifier.value].append(finding)

    def __bool__(self) -> bool:
        return bool(self._about)

    def on(self, records: Iterable[int | None], identifier: Identifier | None = None) -> list[Finding]:
        """The findings that cite one of the records or name the identifier, by rank."""
        keys = [*records, (identifier.kind, identifier.value) if identifier else None]
        found = {finding.id: finding for key in keys if key for finding in self._about.get(key, ())}
        return [found[number] for number in sorted(found)]


def mark(findings: list[Finding]) -> Segment:
    """Such as `#1 #3`, the numbers that the Findings view gives them."""
    numbers = " ".join(f"#{finding.id}" for finding in findings[:_MOST_NUMBERS])
    is_error = any(finding.severity == "error" for finding in findings)
    return Segment(
        f"{numbers}+" if len(findings) > _MOST_NUMBERS else numbers, "error" if is_error else "warning"
    )


def first_cited(finding: Finding) -> tuple[int | None, str]:
    """The record and the field that a finding's row points at."""
    return (finding.evidence[0].record.id, finding.evidence[0].field) if finding.evidence else (None, "")
