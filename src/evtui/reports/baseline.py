"""Reads a saved JSON report: as a baseline that tells new findings from known ones, or as a night's results."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, get_args

from evtui import limits, values
from evtui.diagnosis.findings import Finding
from evtui.errors import EvtuiError
from evtui.masking import mask
from evtui.model.runner.lanes import Named
from evtui.rules.rule import Verdict
from evtui.sources import decoding
from evtui.text import one_line
from evtui.values import Json

if TYPE_CHECKING:
    from evtui.compare.history import Result

SCHEMA_VERSION = 1
_START_SIZE, _MOST_JSON_READ = 256, 16 * limits.MIB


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


def read_report(path: str) -> Json:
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
    return report


def is_report(path: str) -> bool:
    """True for a JSON report, even if it is cut short or its keys were put in another order."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        start = decoding.whole_text(
            file.read(_MOST_JSON_READ if path.lower().endswith(".json") else _START_SIZE)
        )
    return '"evtuiVersion"' in start and (path.lower().endswith(".json") or start.lstrip().startswith("{"))


def results(report: Json) -> "list[Result]":
    return list(map(_result, values.objects(report, "scenarios")))


def has_no_evidence(report: Json) -> bool:
    (first, *others) = values.objects(report, "scenarios") or [{}]
    return (
        not others
        and not first.get("layers")
        and values.string(first, "findings.0.rule") == "file.unrecognised"
    )


def _result(scenario: Json) -> "Result":
    from evtui.compare.history import Cause, Result  # Not at the top, since every `check` loads this module.

    first = next(iter(values.objects(scenario, "findings")), None)
    runs = values.objects(scenario, "runs")
    settings = {
        f"{name} version": values.as_text(each) for name, each in values.mapping(scenario, "versions").items()
    }
    settings |= {name: values.string(scenario, name) for name in ("adapter", "model")}
    settings["primary path"] = values.string(scenario, "audit.primaryPath")
    settings["process"] = ", ".join(
        sorted({values.string(run, "name") for run in runs if run.get("kind") == "sdk_run"})
    )
    name, verdict = _text(scenario, "name"), values.string(scenario, "verdict")
    if verdict not in get_args(Verdict):
        raise EvtuiError(f"scenario {name} has no known verdict")
    return Result(
        # An older report has no folder, and then a lane's is its name.
        Named(
            name,
            _text(scenario, "folder") if values.has(scenario, "folder") else name,
            _text(scenario, "model"),
        ),
        verdict,
        Cause(*(_text(first, key) for key in Cause._fields)) if first and verdict != "pass" else None,
        {one_line(key): one_line(mask(value)[0]) for key, value in settings.items() if value},
        values.millis(values.dig(scenario, "endedAt")),
    )


def read(path: str) -> Baseline:
    report = read_report(path)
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


def _text(data: Json, key: str) -> str:
    return one_line(mask(values.string(data, key))[0], 1200)
