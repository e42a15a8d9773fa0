"""Pairs related records: a request with its resolution, a tool call with its result, and so on."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from evtui.analysis.links.chains import Chain, JoinEvidence
from evtui.analysis.scenario import Scenario
from evtui.model.agent.events import events_in
from evtui.model.agent.session import Session
from evtui.model.facts import Cite
from evtui.model.hooks.invocation import Invocation
from evtui.model.sdk.journal import JournalEvent, StopEvent
from evtui.model.sdk.runs import SdkRun
from evtui.model.transport.requests import Request
from evtui.record import Record
from evtui.store.query.calls import calls_at


class Partner(NamedTuple):
    role: str
    record: int
    field: str = ""
    origin: str = ""
    """The field of the source record that this partner belongs to, if that record holds many entries."""


class Partners:
    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario

    def of(self, record: Record, field: str = "") -> list[Partner]:
        """Returns the record's partners, the most closely related first."""
        paired = self._pairs.get(record.id, [])
        origins = [partner.origin for partner in paired if partner.origin]
        enclosing = [origin for origin in origins if f"{field}.".startswith(f"{origin}.")]
        here = next(iter(enclosing or origins), "")
        found = [partner for partner in paired if partner.origin in ("", here)]
        found += self._other_end_of_call(record)
        for entry in self._scenario.remember(entries_written).get(record.id, ()):
            found.append(Partner(f"wrote journal {entry.seq}", entry.id))
        if record.id in self._writers:
            found.append(Partner("written by call", self._writers[record.id]))
        return found

    def _other_end_of_call(self, record: Record) -> list[Partner]:
        store = self._scenario.store
        event = next((each for each in events_in(record) if each.is_call or each.is_result), None)
        if event and event.is_call:
            return [Partner("result", call.result) for call in calls_at(store, [record.id]) if call.result]
        if event and event.is_result:
            return [
                Partner("call", call.call) for call in calls_at(store, [record.id], "result") if call.call
            ]
        return []

    @cached_property
    def _writers(self) -> dict[int, int]:
        """Maps each journal entry's record ID to the earliest record of the tool call that wrote it."""
        written = sorted(self._scenario.remember(entries_written).items(), reverse=True)
        return {entry.id: call for call, entries in written for entry in entries}

    @cached_property
    def _pairs(self) -> dict[int, list[Partner]]:
        scenario = self._scenario
        found: dict[int, list[Partner]] = defaultdict(list)

        def pair(one: Record | Cite | None, role: str, other: Record | Cite | None, other_role: str) -> None:
            if one and other:
                first, second = _as_cite(one), _as_cite(other)
                found[first.record.id].append(
                    Partner(other_role, second.record.id, second.field, first.field)
                )
                found[second.record.id].append(Partner(role, first.record.id, first.field, second.field))

        for run in scenario.sdk_runs:
            for effect in run.effects.values():
                pair(effect.request, "request", effect.resolution, "resolution")
                pair(effect.definition, "definition", effect.result, "result")
                pair(effect.request, "request", effect.definition, "definition")
                pair(effect.resolution, "resolution", effect.result, "result")
        for hook in scenario.hooks:
            if hook.event:
                pair(
                    hook.event.execution_cite,
                    "normalized event",
                    hook.raw_file or hook.raw_cite,
                    "raw payload",
                )
            for handler in hook.handlers:
                pair(handler, "handler result", hook.rendered, "rendered output")
            pair(hook.event, "normalized event", hook.log, "log line")
            pair(hook.event, "normalized event", hook.journal, "journal entry")
            pair(hook.event, "normalized event", hook.env, "handler env")
        for invocation in scenario.transcript_hooks:
            pair(invocation.lead.event, "hook", invocation.journal, "journal entry")
        for trace in scenario.traces:
            for request in trace.requests:
                pair(request.cite, "request", next(iter(request.body), None), "response")
        for task in (task for bundle in scenario.bundles for task in bundle.tasks.values()):
            if task.input and task.output:
                pair(task.input.cite, "input", task.output.cite, "output")
            if len(entries := task.last_try) > 1:
                ending = next((entry for entry in entries if entry.step in ("end", "error")), entries[-1])
                pair(entries[0].cite, "start", ending.cite, "end")
        for command in scenario.commands:
            pair(command.cite, "command", command.result, "output")
        return found


def _as_cite(side: Record | Cite) -> Cite:
    return side if isinstance(side, Cite) else Cite(side)


def entries_written(scenario: Scenario) -> dict[int, list[JournalEvent]]:
    """Maps the call record and the result record of each SDK tool call to the journal entries that it wrote."""
    found: dict[int, list[JournalEvent]] = {}
    for chain in scenario.chains:
        entries = [event for run in chain.runs for event in run.journal if not isinstance(event, StopEvent)]
        if not entries:
            continue
        entries.sort(key=_time)
        for call, result, started, ended in _sdk_calls(chain):
            during = entries[
                bisect_left(entries, started, key=_time) : bisect_right(entries, ended, key=_time)
            ]
            if during:
                found[call] = found[result] = during
    return found


def _time(event: JournalEvent) -> int:
    return event.ts or 0


def _sdk_calls(chain: Chain) -> Iterator[tuple[int, int, int, int]]:
    """Yields (call record, result record, start time, end time) for each finished SDK tool call."""
    for call in (call for session_log in chain.agent_runs for call in session_log.sdk_calls):
        if call.result and call.time and call.ended:
            yield call.start, call.result, call.time, call.ended


def call_field(run: Session) -> str:
    """Returns the field that pairs the session's calls with their results, without any envelope prefix."""
    return run.producer.tool_call.partition("|")[0].removeprefix("event.").rpartition(".0.")[2]


class CallLink(NamedTuple):
    """A request, hook invocation or SDK run that names a tool call."""

    to: Request | Invocation | SdkRun
    evidence: JoinEvidence


def call_links(chain: Chain) -> dict[str, list[CallLink]]:
    """Returns the chain's links to tool calls, by tool call ID."""
    found = defaultdict(list)
    for trace in chain.traces:
        for request in trace.requests:
            for call in request.tool_calls:
                found[call].append(CallLink(request, JoinEvidence("toolCallIds", (request.tool_calls_cite,))))
    for hook in chain.hooks:
        if hook.tool_call:
            cite = hook.tool_call_cite
            found[hook.tool_call].append(
                CallLink(hook, JoinEvidence(cite.field or "its tool call ID", (cite,)))
            )
    for run in chain.runs:
        first_outputs = {output.tool_call: output for output in reversed(run.outputs)}
        for call, output in first_outputs.items():
            found[call].append(CallLink(run, JoinEvidence(output.cite.field, (output.cite,))))
    return found
