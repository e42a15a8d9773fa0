"""Adds what the joins show to a timeline: times for untimed records, which rows fold, and what rows link to."""

from collections.abc import Iterable
from functools import cached_property
from itertools import groupby, pairwise
from typing import NamedTuple

from evtui.analysis.links.partners import entries_written
from evtui.analysis.scenario import Scenario
from evtui.analysis.timeline.arranging import Hint
from evtui.analysis.timeline.order import PAUSE, WHOLE
from evtui.analysis.timeline.transcripts import TaskTimeline, conversation, opening, task_timelines
from evtui.formats import acm
from evtui.formats.summary import summarise
from evtui.model.agent.session import Session
from evtui.model.bundles import Bundle
from evtui.model.facts import Cite
from evtui.model.hooks.invocation import Invocation
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.journal import JournalEvent, StopEvent
from evtui.model.sdk.runs import SdkRun
from evtui.model.transport.requests import Request
from evtui.record import Artifact, Record
from evtui.store_values import ToolCall
from evtui.text import one_line

_MIN_STREAK_LENGTH = 3
_LONG_PAUSE_MILLIS = 30 * 60_000
_LONGEST_TITLE = 120
_BEFORE, _AFTER = -0.5, 0.25
"""Offsets in milliseconds that put a record just before or after the record whose time it takes."""


class InnerLine(NamedTuple):
    """A row without a record of its own: the start of a session, or an entry in a checkpoint's ledger."""

    cite: Cite
    summary: str
    is_error: bool


class TimelineLayout:
    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._hints: dict[tuple[int, int], Hint] = {}
        self.parts: dict[tuple[int, int], Request | InnerLine] = {}
        """The rows that lie inside a record, by record ID and part number."""
        self.tasks: dict[str, str] = {}
        """Each effect's title, by effect ID."""
        self.requested: dict[int, Effect] = {}
        """The effects, by the ID of the record that requests them."""
        self.closed: dict[int, Effect] = {}
        """The effects, by the ID of the record that resolves or cancels them."""
        self.runs = {run.id: run for run in scenario.sdk_runs if not run.is_bare}
        self.streaks: dict[int, int] = {}
        """The length of each streak of identical stop events, by the ID of its first record."""
        self.decisions: dict[int, str] = {}
        """Each hook's decision, by the record ID of its normalized event."""
        self.written = scenario.remember(entries_written)
        """The journal entries that each tool call wrote, by the record IDs of the call and its result."""
        self.logs_without_retention = {run.log for run in scenario.agent_runs if not run.retention}
        """The agent logs without a retention notice. If such a log lacks its first events, that is an error."""
        self._first_agent_run_at = min(
            filter(None, (run.started for run in scenario.agent_runs)), default=None
        )
        self._ended = max(filter(None, (run.ended for run in scenario.agent_runs)), default=None)
        self.transcripts: dict[Artifact, Session] = {}
        self.finished_calls: dict[int, ToolCall] = {}
        """The tool calls that were recorded only once they had finished, by the ID of that record."""
        self.embedded: set[int] = set()
        """The IDs of the records of the subagents that are embedded in their parents' files."""
        for transcript in scenario.transcripts_and_subagents:
            self._add_transcript(transcript)
        streaks = [(run, streak) for run in scenario.sdk_runs for streak in _streaks(run)]
        for run in scenario.sdk_runs:
            self._add_run(run)
        for _, streak in streaks:
            self._put(streak[1:], None)
            self.streaks[streak[0].id] = len(streak)
        self._add_hooks()
        self._add_requests()
        for bundle in scenario.bundles:
            self._add_bundle(bundle)
        for run, streak in streaks:
            self._fold_idle_turns(run, streak[0].ts or 0, streak[-1].ts or 0)
        self._add_pauses()
        for subagent in (each for each in scenario.transcripts_and_subagents if each.is_embedded):
            self._nest(subagent)
        if scenario.declaration and self._first_agent_run_at:
            self._put([scenario.declaration.record], self._first_agent_run_at + _BEFORE)

    def run_to_name(self, record: Record) -> str:
        """Returns the ID of the run whose folder holds the record, or "" unless there are several runs."""
        return record.artifact.ids.get("sdk_run", "") if len(self.runs) > 1 else ""

    @property
    def hints(self) -> list[Hint]:
        return list(self._hints.values())

    def part_at(self, record: int, field: str) -> int:
        """Returns the number of the record's part that contains `field`, or `WHOLE`."""
        if field:
            for (id, number), part in self.parts.items():
                if id == record and f"{field}.".startswith(f"{part.cite.field}."):
                    return number
        return WHOLE

    def unfold(self, record: int, part: int) -> None:
        self._hints[record, part] = self._hints.get((record, part), Hint(record, part))._replace(
            is_visible=True
        )

    def _put(self, records: Iterable[Record | None], ts: float | None, *, is_visible: bool = False) -> None:
        for record in filter(None, records):
            self._hints[record.id, WHOLE] = Hint(record.id, WHOLE, ts, is_visible)

    def _put_after(self, records: Iterable[Record | None], ts: int | None) -> None:
        if ts is not None:
            self._put(records, ts + _AFTER)

    def _add_part(self, part: Request | InnerLine, ts: int) -> None:
        record, number = part.cite.record.id, WHOLE + 1 + len(self.parts)
        self._hints[record, number] = Hint(record, number, ts, is_visible=True)
        self.parts[record, number] = part

    def _add_run(self, run: SdkRun) -> None:
        self._put_after([*run.files, run.summary], run.updated)
        self._put_after([run.metadata], run.created)
        for output in run.outputs:
            if output.cite.record.ts is None and not output.hook_payload:
                self._put_after([output.cite.record], run.updated)
        for effect in run.effects.values():
            self.tasks[effect.id] = one_line(effect.heading, _LONGEST_TITLE)
            self._put_after(effect.files, effect.ended or effect.started)
            self._put_after(effect.definition_records, effect.started)
            if effect.request:
                self.requested[effect.request.id] = effect
            self.closed |= dict.fromkeys((closing.id for closing in effect.closings), effect)
        self._put_after(self._scenario.sessions.files_of_run.get(run.id, ()), run.updated)

    def _fold_idle_turns(self, run: SdkRun, first: int, last: int) -> None:
        """Folds the replies and requests within a streak of stops, unless the agent made a tool call then."""
        agent = self._scenario.agent_run_of(run)
        if not agent or not (talk := agent.messages_between(first, last)):
            return
        for record in talk:
            self._hints[record, WHOLE] = Hint(record, WHOLE, is_visible=False)
        for key in self.parts:
            if first < (self._hints[key].ts or 0) < last:
                self._hints[key] = self._hints[key]._replace(is_visible=False)

    def _add_hooks(self) -> None:
        scenario = self._scenario
        untimed = {hook.tool_call for hook in scenario.hooks if hook.ts is None} - {""}
        calls = {call.id: call for run in scenario.agent_runs if untimed for call in run.tool_calls(untimed)}
        for hook in scenario.hooks:
            self._add_hook(hook, hook.ts or self._borrowed_time(hook, calls.get(hook.tool_call)))
        for line in scenario.stop_lines:
            self._put([line], None, is_visible=line.is_warning or line.is_error)

    def _borrowed_time(self, hook: Invocation, call: ToolCall | None) -> int | None:
        if call:
            return call.ended if hook.is_after_tool else call.started and call.started + 1
        if len(self._scenario.agent_runs) != 1:
            return None
        if hook.starts_session:
            return self._first_agent_run_at and self._first_agent_run_at + 1
        return self._ended if hook.is_stop or hook.ends_session else None

    def _add_hook(self, hook: Invocation, ts: int | None) -> None:
        """Places a hook's records. A tool hook that allowed its call is folded if an agent log shows the calls."""
        lead, *rest = hook.records
        in_streak = hook.journal is not None and (hook.journal.id, WHOLE) in self._hints
        decision = hook.handler_decision or hook.log_decision
        is_routine = self._scenario.agent_runs and hook.is_about_tool and decision in ("", "noop", "allow")
        if lead != hook.journal:
            self._put([lead], ts and ts + _BEFORE, is_visible=not (in_streak or is_routine))
        self._put((record for record in rest if record != hook.journal), ts and ts + _BEFORE + _AFTER)
        if lead == hook.event and decision not in ("", "noop"):
            self.decisions[lead.id] = decision

    def _add_requests(self) -> None:
        for request in (request for trace in self._scenario.traces for request in trace.requests):
            if request.started is not None:
                self._add_part(request, request.started)
                self._put_after([request.cite.record, *request.body], request.ended or request.started)

    def _add_bundle(self, bundle: Bundle) -> None:
        began = next((entry.ts for entry in bundle.ledger if entry.ts), None)
        if bundle.checkpoint:
            reached = 0
            for entry in bundle.ledger:
                if reached := max(reached, entry.ts or 0):
                    summary = summarise(acm.LEDGER, entry.type, entry.data, entry.type)
                    self._add_part(InnerLine(entry.cite, summary, is_error=entry.step == "error"), reached)
        elif began:
            parts = [artifact for artifact in bundle.artifacts if artifact.format is not acm.LEDGER]
            self._put(self._scenario.store.records_of(parts), began + _BEFORE + _AFTER)
            if bundle.goal:
                self._put([bundle.goal.cite.record], began + _BEFORE, is_visible=True)
        for task in bundle.tasks.values():
            if times := [entry.ts for entry in task.entries if entry.ts]:
                judged = [*task.checks, *task.decisions]
                before = (part.cite for part in (task.spec, task.input) if part)
                after = (part.cite for part in (task.output, *judged) if part)
                self._put_after((cite.record for cite in before if not cite.field), times[0])
                self._put_after((cite.record for cite in after if not cite.field), times[-1])

    def _add_pauses(self) -> None:
        """Marks long gaps between events, except during an agent run, whose event times are not loaded here."""
        scenario = self._scenario
        times = [(event.ts, event.id) for run in scenario.sdk_runs for event in run.journal if event.ts]
        times += [
            (event.ts, event.record)
            for each in scenario.transcripts_and_subagents
            for event in each.held
            if event.ts
        ]
        times += [(line.ts, line.id) for line in scenario.stop_lines if line.ts]
        for (before, _), (after, record) in pairwise(sorted(times)):
            if after - before < _LONG_PAUSE_MILLIS:
                continue
            if not any(
                (run.started or 0) < after and before < (run.ended or 0) for run in scenario.agent_runs
            ):
                self._hints[record, PAUSE] = Hint(record, PAUSE, after - before, is_visible=True)

    def _add_transcript(self, transcript: Session) -> None:
        for record in conversation(self._scenario, transcript):
            self._hints[record, WHOLE] = Hint(record, WHOLE, is_visible=True)
        finished = (call for call in transcript.tool_calls() if call.call is None and call.with_input)
        self.finished_calls |= {call.start: call for call in sorted(finished, key=lambda call: call.failed)}
        if transcript.is_embedded:
            return
        if transcript.log:
            self.transcripts[transcript.log] = transcript
        # A fork's file starts with the times of the rows that it copied.
        began = (
            transcript.started if transcript.origins or not transcript.extent else transcript.extent.first_ts
        )
        if began and transcript.sessions:
            self._put_after(self._scenario.sessions.exports.get(transcript.id, ()), began)
            self._add_part(InnerLine(transcript.cite, opening(transcript), is_error=False), began)

    def _nest(self, subagent: Session) -> None:
        """Lists an embedded subagent's records under its call, since parallel subagents write theirs in turns."""
        call = subagent.parent_call
        for record in (event.record for event in subagent.held):
            hint = self._hints.get((record, WHOLE), Hint(record))
            self._hints[record, WHOLE] = hint._replace(under=call.start if call else None)
            self.embedded.add(record)

    @cached_property
    def task_timelines(self) -> dict[str, TaskTimeline]:
        """The section of the timeline for each task, by effect ID."""
        return task_timelines(self._scenario)


def _streaks(run: SdkRun) -> list[list[JournalEvent]]:
    """Returns the streaks of consecutive stop events that have the same decision and reason."""

    def stop_kind(event: JournalEvent) -> tuple[str, str] | None:
        return (event.decision, event.reason) if isinstance(event, StopEvent) else None

    groups = (list(events) for stop, events in groupby(run.journal, stop_kind) if stop)
    return [streak for streak in groups if len(streak) >= _MIN_STREAK_LENGTH]
