"""Records that lack what their format needs, as when a producer has renamed a field."""

from collections.abc import Iterator
from dataclasses import dataclass

from evtui import values
from evtui.formats.generic import UNKNOWN
from evtui.formats.recognition import named_like
from evtui.model.facts import Cite
from evtui.model.scenario import Scenario
from evtui.store import Record
from evtui.store.query import events


@dataclass(frozen=True, slots=True)
class Misshapen:
    record: Record
    format: str
    lacks: str
    """A field, or nothing if only its file's name shows the format."""

    @property
    def cite(self) -> Cite:
        return Cite(self.record, self.lacks)


def misshapen(scenario: Scenario) -> list[Misshapen]:
    return scenario.remember(_find)


def _find(scenario: Scenario) -> list[Misshapen]:
    return [*_in_documents(scenario), *_in_agent_events(scenario), *_unrecognised(scenario)]


def _in_documents(scenario: Scenario) -> Iterator[Misshapen]:
    for format in scenario.by_format:
        if not format.needs:
            continue
        for record in scenario.documents(format):
            for paths in format.needs.get(record.type or "", format.needs.get("*", "")).split():
                if not values.has(record.data, paths):
                    yield Misshapen(record, format.name, paths.partition("|")[0])


def _in_agent_events(scenario: Scenario) -> Iterator[Misshapen]:
    for run in scenario.agent_runs:
        if run.ending and not run.ending.outcome:
            yield Misshapen(run.ending, run.ending.format.name, run.ending.outcome.cite.field)
        if run.place and (call := run.event(events.calls_without_id(run.store).get(run.place))):
            yield Misshapen(call, call.format.name, call.tool_call.cite.field)


def _unrecognised(scenario: Scenario) -> Iterator[Misshapen]:
    for artifact in scenario.files(UNKNOWN):
        format = named_like(artifact.place)
        if format and format.essential and (format.needs or format.producer):
            first = scenario.first_record(artifact)
            if first and isinstance(first.data, dict):
                yield Misshapen(first, format.name, "")
