"""An agent's session, as any producer recorded it: a gateway's log of a run, or a harness's own transcript."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

from evtui.formats.events import CALLS, Kind, Producer, in_block
from evtui.formats.identifiers import Identifier
from evtui.model.agent.endings import SessionEnding, inferred_ending
from evtui.model.agent.events import AgentEvent, agent_event, events_in
from evtui.model.facts import Cite, Text, TypedRecord, number, text
from evtui.record import Artifact, Record
from evtui.store import Store
from evtui.store.query import calls, events, sequences
from evtui.store.query.calls import Calls
from evtui.store.query.events import RARE, RunInLog, Stated, Usage
from evtui.store.query.sequences import Break, Extent
from evtui.store_values import EventRow, ToolCall

CONVERSATION: tuple[Kind, ...] = (
    *("prompt", "reply", "call", "failed_result"),
    *("error", "warning", "stderr", "retry", "compaction"),
)
"""The kinds of event that show what last happened in a session. A successful result may be a private file's text."""
RECENT_EVENTS = 30

_TIMEOUTS = ("timeout", "inactivity")
_STOPPED = ("aborted", "interrupted", "killed", "turn_limit")
_MOST_STDERR_LINES = 200
_LONGEST_INPUT = 300


class IndexRow(TypedRecord):
    """One run's row in the gateway's index."""

    run = text("run_id")
    session = text("session_id")
    agent = text("agent")
    model = text("model")
    outcome = text("exit_reason|status")
    error = text("error_message")
    last_seq = number("tail_seq")


class Origin(NamedTuple):
    """An earlier session that a session continues, after a fork or `/clear`."""

    how: Literal["fork", "clear"]
    session: str
    cite: Cite


@dataclass(eq=False, repr=False)
class Session:
    id: str
    """The session ID for a transcript, and the run ID for any other log."""
    producer: Producer
    store: Store
    log: Artifact | None = None
    index: IndexRow | None = None
    sessions: dict[str, Cite] = field(default_factory=dict)
    """The session IDs in the log, in order of appearance. A resumed or forked run has several."""
    sdk_results: list[AgentEvent] = field(default_factory=list)
    """The tool results that may have a `babysitter` command's JSON, or an error that the command is missing."""
    copied_until: int = 0
    """The ID of the last record that a fork copied from another loaded session. Its own events come after that."""
    abandoned: set[int] = field(default_factory=set)
    """The IDs of the records on branches that the user left. Their calls and tokens count, but not their endings."""
    parent_id: str = ""
    parent: "Session | None" = None
    parent_call: ToolCall | None = None
    """The tool call that started a subagent, if the parent's file embeds the subagent's records."""
    is_embedded: bool = False
    """True for a subagent that has no file of its own, and whose `log` is its parent's."""
    subagents: "list[Session]" = field(default_factory=list)
    origins: list[Origin] = field(default_factory=list)
    """The sessions that this one continues, the nearest first."""
    fetched: dict[int, Record] = field(default_factory=dict)
    """Prefetched records, by ID."""
    _inputs: dict[str, str] = field(default_factory=dict)

    @property
    def is_transcript(self) -> bool:
        return self.producer.is_transcript

    @property
    def identifier(self) -> Identifier:
        return Identifier("session" if self.is_transcript else "agent_run", self.id)

    @property
    def label(self) -> str:
        noun = "subagent" if self.parent_id else "session"
        return f"{self.producer.name} {noun if self.is_transcript else 'run'} {self.id}"

    @property
    def place(self) -> RunInLog | None:
        if self.log is None:
            return None
        return RunInLog(self.log.number, self.id if self.producer.shares_file or self.is_embedded else "")

    @property
    def extent(self) -> Extent | None:
        return sequences.extents(self.store)[self.log.number] if self.log else None

    def with_subagents(self) -> "Iterator[Session]":
        yield self
        for subagent in self.subagents:
            yield from subagent.with_subagents()

    # Events

    @cached_property
    def held(self) -> Sequence[EventRow]:
        """The events kept in memory, in order: all of a transcript's, or the rare ones of any other log."""
        return events.held(self.store, self.log.format).get(self.place, []) if self.log and self.place else []

    def events(self, *kinds: Kind, most: int = 1 << 62) -> list[EventRow]:
        """The last `most` events of these kinds, in order."""
        if self.place and not self.is_transcript and not set(kinds) <= set(RARE):
            return events.latest(self.store, self.place, kinds, most)
        return [row for row in self.held if row.kind in kinds][-most:]

    def read(self, rows: Sequence[EventRow]) -> list[AgentEvent]:
        """Fetches the full events, with their text, for these rows."""
        records = self._records(row.record for row in rows)
        found = []
        for row in rows:
            if event := agent_event(records[row.record], in_block(self.producer, row.block)):
                if event.kind == "error":  # Only the later events show whether the harness tried again.
                    event.kind, event.fault = row.kind, row.fault
                found.append(event)
        return found

    def _records(self, ids: Iterable[int]) -> dict[int, Record]:
        wanted = set(ids)
        return {id: self.fetched[id] for id in wanted & self.fetched.keys()} | self.store.get_many(
            wanted - self.fetched.keys()
        )

    def event_at(self, row: EventRow) -> AgentEvent:
        return self.read([row])[0]

    def of_kind(self, *kinds: Kind, most: int = 1 << 62) -> list[AgentEvent]:
        return self.read(self.events(*kinds, most=most))

    def last_event(self, *kinds: Kind) -> AgentEvent | None:
        return next(iter(self.of_kind(*kinds, most=1)), None)

    def event(self, record: int | None) -> AgentEvent | None:
        """Looks up an event by its record ID."""
        return agent_event(self.store.get(record)) if record else None

    @cached_property
    def prompts(self) -> list[AgentEvent]:
        return self.of_kind("prompt")

    @property
    def first_prompt(self) -> AgentEvent | None:
        return next(iter(self.read(self.events("prompt")[:1])), None)

    @cached_property
    def failures(self) -> list[AgentEvent]:
        return self.of_kind("error")

    @property
    def retention(self) -> AgentEvent | None:
        return self.last_event("retention")

    @cached_property
    def last_result(self) -> AgentEvent | None:
        return self.last_event("result")

    @cached_property
    def last_reply(self) -> AgentEvent | None:
        return self.last_event("reply")

    @cached_property
    def recent_events(self) -> list[AgentEvent]:
        return self.of_kind(*CONVERSATION, most=RECENT_EVENTS)

    @cached_property
    def last_action_time(self) -> int | None:
        """The time of the agent's last reply or tool call."""
        event = self.last_event("reply", *CALLS)
        return event.ts if event else None

    @cached_property
    def stderr(self) -> list[AgentEvent]:
        """The last lines of the harness's stderr."""
        return self.of_kind("stderr", most=_MOST_STDERR_LINES)

    def messages_between(self, first: int, last: int) -> list[int]:
        """The record IDs of the conversation between two times. Empty if the agent made a tool call in that time."""
        if self.is_transcript:
            during = [row for row in self.held if first < (row.ts or 0) < last]
            talk = [row.record for row in during if row.kind != "prompt"]
        else:
            during = events.between(self.store, self.place, first, last) if self.place else []
            talk = [row.record for row in during if row.kind in ("prompt", "reply")]
        return [] if any(row.kind in CALLS for row in during) else talk

    # Metadata

    def stated(self, name: str) -> Sequence[Stated]:
        """The values of one of the producer's session fields, in order of appearance."""
        return events.stated(self.store).get(self.place, {}).get(name, ()) if self.place else ()

    @property
    def session(self) -> str:
        return next(iter(self.sessions), "")

    def session_at(self, record: int) -> str:
        """The ID of the session that was opened last before a record of the log."""
        if self.is_transcript:
            return self.id
        opened = [session for session, cite in self.sessions.items() if cite.record.id <= record]
        return opened[-1] if opened else self.session

    @cached_property
    def adapter(self) -> str:
        if self.producer.adapter:
            return self.producer.adapter
        agents = [event.agent for event in self.of_kind(*RARE)]
        return str(next(filter(None, [*agents, self.index and self.index.agent]), ""))

    @property
    def harness(self) -> str:
        """The harness's name, and its version if recorded."""
        return f"{self.producer.name} {self.version}".strip()

    def _values(self, name: str) -> list[str]:
        return [stated.value for stated in self.stated(name)]

    @property
    def cwd(self) -> str:
        """The folder in which the session started. Later records follow the agent's `cd`."""
        return next(iter(self._values("cwd")), "")

    @property
    def version(self) -> str:
        """The last harness version to appear in the log."""
        return next(reversed(self._values("version")), "")

    @property
    def version_numbers(self) -> tuple[int, ...]:
        return tuple(int(part) for part in re.findall(r"\d{1,6}", self.version)[:3])

    @property
    def model(self) -> str:
        """The first model named. Names in angle brackets are skipped, since they mark the harness's own messages."""
        return next((name for name in self._values("model") if not name.startswith("<")), "") or str(
            self.index.model if self.index else ""
        )

    @property
    def started(self) -> int | None:
        """The start time. A transcript's is that of its first event, since its other records may be much older."""
        if self.is_transcript:
            return next((row.ts for row in self.held if row.ts), None)
        return self.extent.first_ts if self.extent else None

    @cached_property
    def ended(self) -> int | None:
        if self.is_transcript:
            return max((row.ts for row in self.held if row.ts), default=None)
        return self.extent.last_ts if self.extent else None

    @property
    def usage(self) -> list[Usage]:
        """Token usage per response, from the first of the producer's `tokens` declarations that the log has."""
        every = events.usage(self.store).get(self.place, []) if self.place else []
        best = min((usage.source for usage in every), default=0)
        own = [usage for usage in every if usage.source == best and usage.record > self.copied_until]
        own = [usage for usage in own if any(usage.counts)]
        if own and self.producer.tokens[best].is_total:
            return [
                own[0],
                *(total.since(earlier) for earlier, total in pairwise(own) if total.counts != earlier.counts),
            ]
        return own

    def cost(self, session: str) -> float | None:
        """The cost in US dollars. A harness's total includes its subagents, and for a fork the origin session."""
        costs = events.costs(self.store).get(self.place, []) if self.place else []
        own = [
            cost
            for record, cost in costs
            if self.session_at(record) == session and record > self.copied_until
        ]
        if not own:
            return None
        return own[-1] if self.producer.cost_is_total else sum(own)

    @property
    def cite(self) -> Cite:
        """The record that best represents the session."""
        if self.is_transcript and self.id in self.sessions:
            return self.sessions[self.id]
        record: Record | None = self.ending_event or self.index
        if record is None and self.extent:
            record = self.store.get(self.extent.last_record)
        assert record is not None
        return Cite(record)

    @cached_property
    def breaks(self) -> list[Break]:
        """Gaps and repeats in `seq`."""
        if self.log and self.extent and not self.extent.is_contiguous:
            return sequences.breaks(self.store, self.log)
        return []

    @property
    def has_its_start(self) -> bool:
        return self.extent is not None and self.extent.first_seq in (1, None)

    # Ending

    @cached_property
    def ending(self) -> SessionEnding:
        """The ending that the producer recorded. If the producer records none, it is inferred from the last events."""
        if self.index or self.producer.of_kind("ending"):
            return SessionEnding(self.exit_reason or "unfinished")
        return self.ending_after(self.held)

    def ending_after(self, rows: Sequence[EventRow]) -> SessionEnding:
        """The ending that the session would have if these were all its events."""
        if self.abandoned:
            rows = [row for row in rows if row.record not in self.abandoned]
        ending = inferred_ending(self.producer, rows, self.unanswered_calls, self.event_at)
        last = rows[-1] if rows and self.producer.reply_tools else None
        if last and last.kind == "result" and self.event_at(last).tool in self.producer.reply_tools:
            return replace(ending, state="replied", event=last)
        # An embedded subagent's last reply is recorded only as the result of its parent's call.
        if (
            self.is_embedded
            and ending.state == "cut off"
            and self.parent_call
            and self.parent_call.has_succeeded
        ):
            return replace(ending, state="replied")
        return ending

    @cached_property
    def ending_event(self) -> AgentEvent | None:
        """The last ending event, or None if a prompt opened another turn after it."""
        last = self.events("ending", "prompt", most=1) if self.producer.of_kind("ending") else []
        return self.event_at(last[0]) if last and last[0].kind == "ending" else None

    @property
    def exit_reason(self) -> str:
        """The recorded exit reason: "" if the run has not ended, and `unknown` if its ending gives none.

        The gateway's index supplies it if retention removed the ending event.
        """
        if self.ending_event:
            return str(self.ending_event.outcome) or "unknown"
        return str(self.index.outcome) if self.index and self.index.outcome != "running" else ""

    @property
    def has_completed(self) -> bool:
        return self.exit_reason == "completed"

    @property
    def has_failed(self) -> bool:
        return self.exit_reason not in ("", "unknown", "completed")

    @property
    def timed_out(self) -> bool:
        return self.exit_reason in _TIMEOUTS

    @property
    def was_stopped(self) -> bool:
        """True if a person, a signal or the turn limit stopped the run."""
        return self.exit_reason in _STOPPED

    @property
    def lacks_ending(self) -> bool:
        """True if the producer writes ending events and this run has none. Transcripts never have them."""
        return not self.exit_reason and bool(self.producer.of_kind("ending"))

    @cached_property
    def final_errors(self) -> list[Text]:
        """A failed run's error messages after its last successful tool result. It recovered from earlier errors."""
        if not self.has_failed:
            return []
        progress = self.last_result if self.failures else None
        late = [error for error in self.failures if not progress or error.id > progress.id]
        messages = [error.message for error in late if not error.is_recoverable]
        if self.ending_event:
            messages.append(self.ending_event.message)
        elif self.index:
            messages.append(self.index.error)
        return messages

    # Tool calls

    @cached_property
    def calls(self) -> Calls:
        """Counts and pages of the tool calls, without fetching them all."""
        return Calls(self.store, [self.place] if self.place else [], after=self.copied_until)

    def tool_calls(self, ids: Iterable[str] | None = None) -> list[ToolCall]:
        """All the tool calls, or only the calls with the given IDs, in order."""
        return self._own_calls(only_sdk=False) if ids is None else self.calls.with_ids(ids)

    def _own_calls(self, *, only_sdk: bool) -> list[ToolCall]:
        if self.log is None or self.place is None:
            return []
        every = calls.of_format(self.store, self.log.format, only_sdk=only_sdk).get(self.place, [])
        return [call for call in every if call.start > self.copied_until] if self.copied_until else every

    @cached_property
    def sdk_calls(self) -> list[ToolCall]:
        """The tool calls that create or advance an SDK run, including subagents' calls, in order of time."""
        found = (call for agent in self.with_subagents() for call in agent._own_calls(only_sdk=True))
        return sorted(found, key=lambda call: call.time)

    def is_own_call(self, call: ToolCall) -> bool:
        """True if this session made the call itself, and not through a subagent."""
        return RunInLog(call.log, call.run) == self.place

    @property
    def unanswered_calls(self) -> list[ToolCall]:
        """The last few tool calls that have no result."""
        every = calls.unanswered_calls(self.store).get(self.place, []) if self.place else []
        return [call for call in every if call.start > self.copied_until]

    def call_event(self, call: ToolCall) -> AgentEvent:
        return _event_of(call, self._records([call.start])[call.start])

    def results(self, answered: Sequence[ToolCall]) -> list[AgentEvent]:
        records = self._records(call.result for call in answered if call.result)
        return [_event_of(call, records[call.result]) for call in answered if call.result]

    def with_inputs(self, wanted: Sequence[ToolCall]) -> list[tuple[ToolCall, AgentEvent]]:
        """The calls whose input is recorded, each with the event that has it."""
        records = self._records(call.with_input for call in wanted if call.with_input)
        return [(call, _event_of(call, records[call.with_input])) for call in wanted if call.with_input]

    def inputs(self, wanted: Sequence[ToolCall]) -> list[str]:
        """The start of each call's command or path. Ask for many at once, since they are read from the file."""
        missing = self.with_inputs([call for call in wanted if call.id not in self._inputs])
        self._inputs |= {call.id: event.input[:_LONGEST_INPUT] for call, event in missing}
        return [self._inputs.get(call.id, "") for call in wanted]


def fetch(store: Store, wanted: Mapping[Session, Sequence[int]]) -> None:
    """Prefetches the records of many sessions in one query, into each session's `fetched`."""
    records = store.get_many(id for ids in wanted.values() for id in ids)
    for session, ids in wanted.items():
        session.fetched |= {id: records[id] for id in ids}


def _event_of(call: ToolCall, record: Record) -> AgentEvent:
    """Picks a call's event from a record, which may have several calls."""
    found = events_in(record)
    return next((event for event in found if event.tool_call == call.id), found[0])
