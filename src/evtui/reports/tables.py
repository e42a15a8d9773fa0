"""The SQL tables that come from joined facts and findings."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from evtui.store.query.tables import Table
from evtui.text import iso_time

if TYPE_CHECKING:
    from evtui.diagnosis.findings import Finding
    from evtui.diagnosis.results import Diagnosis
    from evtui.model import Scenario

_Rows = list[tuple[object, ...]]


def _columns(declared: str) -> dict[str, str]:
    return {
        name: kind or "VARCHAR" for name, _, kind in (column.partition(":") for column in declared.split())
    }


def derived_tables(
    scenarios: "Callable[[], Sequence[Scenario]]", diagnoses: "Callable[[], Sequence[Diagnosis]]"
) -> list[Table]:
    return [
        Table(
            "effects",
            "Each SDK effect with its outcome; `id` is its resolution, or else its request",
            _columns(
                "id:BIGINT scenario sdk_run effect task step kind title status error "
                "requested_at:TIMESTAMP resolved_at:TIMESTAMP duration_ms:BIGINT"
            ),
            lambda: _effects(scenarios()),
        ),
        Table(
            "transport_requests",
            "Each request through the proxy; `outcome` is ok, cancelled, timeout, error or cut",
            _columns(
                "id:BIGINT scenario agent_run number:INTEGER request_id method route status:BIGINT stream:BOOLEAN "
                "outcome final_event error started_at:TIMESTAMP duration_ms:BIGINT"
            ),
            lambda: _requests(scenarios()),
        ),
        Table(
            "scenarios",
            "Each scenario with its verdict",
            _columns("scenario verdict cause_rule cause adapter model"),
            lambda: [
                (
                    d.name,
                    d.verdict,
                    d.cause and d.cause.rule,
                    d.cause and d.cause.message,
                    d.scenario.adapter,
                    d.scenario.model,
                )
                for d in diagnoses()
            ],
        ),
        Table(
            "findings",
            "Each finding; `rank` 1 is its scenario's root cause",
            _columns(
                "id:BIGINT scenario rank:INTEGER rule class severity role message caused_by:BIGINT certainty advice "
                "count:BIGINT fingerprint"
            ),
            lambda: [
                (
                    *(id, scenario, f.id, f.rule, f.failure_class, f.severity, f.role, f.message),
                    *(f.caused_by and id - f.id + f.caused_by, f.certainty, f.advice, f.count, f.fingerprint),
                )
                for id, scenario, f in _numbered(diagnoses())
            ],
        ),
        Table(
            "finding_evidence",
            "The records that show each finding",
            _columns("finding:BIGINT record:BIGINT field"),
            lambda: [
                (id, c.record, c.field or None) for id, _, f in _numbered(diagnoses()) for c in f.evidence
            ],
        ),
    ]


def _numbered(diagnoses: "Sequence[Diagnosis]") -> "Iterator[tuple[int, str, Finding]]":
    found = ((diagnosis.name, finding) for diagnosis in diagnoses for finding in diagnosis.findings)
    return ((id, scenario, finding) for id, (scenario, finding) in enumerate(found, 1))


def _time(millis: int | None) -> str | None:
    return iso_time(millis) if millis else None


def _effects(scenarios: "Sequence[Scenario]") -> _Rows:
    rows: _Rows = []
    for scenario in scenarios:
        for run in scenario.sdk_runs:
            for effect in run.effects.values():
                began, ended = (event.ts if event else None for event in (effect.request, effect.resolution))
                said = (effect.task, effect.step, effect.kind, effect.title, effect.status, effect.error)
                rows.append(
                    (
                        *(
                            effect.cite.record.id,
                            scenario.name,
                            run.id,
                            effect.id,
                            *(text or None for text in said),
                        ),
                        *(_time(began), _time(ended), ended - began if began and ended else None),
                    )
                )
    return rows


def _requests(scenarios: "Sequence[Scenario]") -> _Rows:
    return [
        (
            *(
                r.cite.record.id,
                scenario.name,
                trace.agent_run or None,
                r.number,
                r.id or None,
                r.method or None,
            ),
            *(
                r.path or None,
                r.status,
                r.is_stream,
                r.outcome,
                r.final_event or None,
                r.error or r.client_error or None,
            ),
            *(_time(r.started), r.ended - r.started if r.started and r.ended else None),
        )
        for scenario in scenarios
        for trace in scenario.traces
        for r in trace.requests
    ]
