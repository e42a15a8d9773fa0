"""Finds records that lack a field that their format needs, as when a producer has renamed it."""

from collections.abc import Iterator
from dataclasses import dataclass

from evtui import values
from evtui.analysis.scenario import Scenario
from evtui.formats import acm
from evtui.formats.format import Format
from evtui.formats.generic import UNKNOWN
from evtui.formats.recognition import format_by_name
from evtui.model.facts import Cite
from evtui.record import Record
from evtui.store.query import events
from evtui.values import Json


@dataclass(frozen=True, slots=True)
class UnknownShape:
    record: Record
    format: str
    lacks: str
    """The missing field. Empty if the file is named like the format but its content was not recognised."""

    @property
    def cite(self) -> Cite:
        return Cite(self.record, self.lacks)


def unknown_shapes_in(scenario: Scenario) -> list[UnknownShape]:
    return scenario.remember(_find)


def _find(scenario: Scenario) -> list[UnknownShape]:
    return [*_in_documents(scenario), *_in_agent_events(scenario), *_unrecognised(scenario)]


def _in_documents(scenario: Scenario) -> Iterator[UnknownShape]:
    for format in scenario.by_format:
        if not format.needs:
            continue
        for record in scenario.documents(format):
            for field_paths in format.needs.get(record.type or "", format.needs.get("*", "")).split():
                if lacks := _lacking(record.data, field_paths):
                    yield UnknownShape(record, format.name, lacks)


def _lacking(data: Json, field_paths: str) -> str:
    holder, in_each, field = field_paths.partition(".*.")
    if not in_each:
        return "" if values.has(data, field_paths) else field_paths.partition("|")[0]
    items = values.dig(data, holder)
    for index, item in enumerate(items if isinstance(items, list) else []):
        if isinstance(item, dict) and not values.has(item, field):
            return f"{holder}.{index}.{field}"
    return ""


def _in_agent_events(scenario: Scenario) -> Iterator[UnknownShape]:
    for run in scenario.agent_runs:
        if run.ending_event and not run.ending_event.outcome:
            yield UnknownShape(
                run.ending_event, run.ending_event.format.name, run.ending_event.outcome.cite.field
            )
        if run.place and (call := run.event(events.calls_without_id(run.store).get(run.place))):
            yield UnknownShape(call, call.format.name, call.tool_call.cite.field)


def _is_relied_on(format: Format, scenario: Scenario) -> bool:
    if format is acm.LEDGER:
        # Outside a bundle, a file named like a ledger may belong to any program.
        return bool(scenario.bundles)
    return format.essential and bool(format.needs or format.producer)


def _unrecognised(scenario: Scenario) -> Iterator[UnknownShape]:
    for artifact in scenario.files(UNKNOWN):
        format = format_by_name(artifact.place)
        if format and _is_relied_on(format, scenario):
            first = scenario.first_record(artifact)
            if first and isinstance(first.data, dict):
                yield UnknownShape(first, format.name, "")
