"""Reads an earlier JSON report, to distinguish new findings from known ones."""

from collections.abc import Iterable
from dataclasses import dataclass

from evtui import values
from evtui.diagnosis.findings import Finding
from evtui.errors import EvtuiError
from evtui.masking import mask
from evtui.sources import decoding
from evtui.text import one_line

SCHEMA_VERSION = 1


@dataclass(frozen=True, slots=True)
class OldFinding:
    scenario: str
    rule: str
    severity: str
    fingerprint: str
    message: str


class Baseline:
    def __init__(self, findings: Iterable[OldFinding]) -> None:
        self._findings = list(findings)
        self._known = {(old.fingerprint, old.severity) for old in self._findings}

    def contains(self, finding: Finding) -> bool:
        """True if the baseline has the finding. A finding that has become more severe counts as new."""
        severities = ("info",) if finding.severity == "info" else (finding.severity, "error")
        return any((finding.fingerprint, severity) in self._known for severity in severities)

    def fixed(self, current: Iterable[Finding]) -> list[OldFinding]:
        remaining = {finding.fingerprint for finding in current if finding.severity != "info"}
        return [old for old in self._findings if old.severity != "info" and old.fingerprint not in remaining]


def read(path: str) -> Baseline:
    try:
        with open(path, "rb") as file:
            report = values.parse("".join(decoding.chunks(file.read(decoding.FIRST_READ), file)))[0]
    except OSError as error:
        raise EvtuiError(f"{path}: {error.strerror or error}") from None
    except ValueError as error:
        raise EvtuiError(f"{path}: not JSON: {error}") from None
    version = values.integer(report, "schemaVersion")
    if version is None or not isinstance(values.dig(report, "scenarios"), list):
        raise EvtuiError(f"{path}: not a report from `evtui check --format json`")
    if version > SCHEMA_VERSION:
        raise EvtuiError(f"{path}: schema version {version} needs a newer evtui")
    return Baseline(
        OldFinding(
            scenario=_text(scenario, "name"),
            rule=_text(old, "rule"),
            severity=_text(old, "severity"),
            fingerprint=_text(old, "fingerprint"),
            message=_text(old, "message"),
        )
        for scenario in values.objects(report, "scenarios")
        for old in values.objects(scenario, "findings")
    )


def _text(data: values.Json, key: str) -> str:
    return one_line(mask(values.string(data, key))[0], 1200)
