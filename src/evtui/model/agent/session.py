"""An agent's session, as any producer recorded it: a gateway's log of a run, or a harness's own transcript."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from evtui.formats.events import CALLS, Kind, Producer, in_block
from evtui.formats.identifiers import Identifier
from evtui.model.agent.endings import SessionEnding, inferred_ending
from evtui.model.agent.events import AgentEvent, agent_event, events_in
from evtui.model.facts import Cite, Text, TypedRecord, number, text
from evtui.record import Artifact, Record
from evtui.store import Store
from evtui.store.query import calls, events, sequences
from evtui.store.query.calls import Calls, ToolCall, ToolUse
from evtui.store.query.events import RARE, EventRow, RunInLog, Stated, Usage
from evtui.store.query.sequences import Break, Extent

__all__ = ["Calls", "EventRow", "IndexRow", "Origin", "Session", "ToolCall", "ToolUse", "fetch"]

_TIMEOUTS = ("timeout", "inactivity")
_STOPPED = ("aborted", "interrupted", "killed", "turn_limit")
_MOST_STDERR_LINES = 200
_LONGEST_INPUT = 300


class IndexRow(TypedRecord):
    """What the gateway's index has of one run."""

    run = text("run_id")
    session = text("session_id")
    agent = text("agent")
    model = text("model")
    outcome = text("exit_reason|status")
    error = text("error_message")
    last_seq = number("tail_seq")


class Origin(NamedTuple):
    """The session that another one goes on from."""

    how: Literal["fork", "clear"]
    session: str
    cite: Cite


@dataclass(eq=False, repr=False)
class Session:
    id: str
    """A transcript goes by its session's ID, and any other log by its run's."""
    producer: Producer
    store: Store
    log: Artifact | None = None
    index: IndexRow | None = None
    sessions: dict[str, Cite] = field(default_factory=dict)
    """The IDs that it goes by, in order of appearance. A resumed or forked run has several."""
    sdk_results: list[AgentEvent] = field(default_factory=list)
    """The tool results that may hold the JSON of a `babysitter` command, or a complaint about a missing one."""
    copied_until: int = 0
    """The last record that a fork copied from a session that is in the evidence too. Its events start after that."""
    parent_id: str = ""
    parent: "Session | None" = None
    subagents: "list[Session]" = field(default_factory=list)
    origins: list[Origin] = field(default_factory=list)
    """The nearest first."""
    fetched: dict[int, Record] = field(default_factory=dict)
    """Records that are at hand, by ID."""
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
        return RunInLog(self.log.number, self.id if self.producer.shares_file else "")

    @property
    def extent(self) -> Extent | None:
        return sequences.extents(self.store)[self.log.number] if self.log else None

    def with_subagents(self) -> "Iterator[Session]":
        yield self
        for subagent in self.subagents:
            yield from subagent.with_subagents()

    # Its events

    @cached_property
    def held(self) -> Sequence[EventRow]:
        """In order: all of a transcript's events, and the rare ones of a log that may have millions."""
        return events.held(self.store, self.log.format).get(self.place, []) if self.log and self.place else []

    def events(self, *kinds: Kind, most: int = 1 << 62) -> list[EventRow]:
        """The last so many of these kinds, in order."""
        if self.place and not self.is_transcript and not set(kinds) <= set(RARE):
            return events.latest(self.store, self.place, kinds, most)
        return [row for row in self.held if row.kind in kinds][-most:]

    def read(self, rows: Sequence[EventRow]) -> list[AgentEvent]:
        """The events with their text."""
        records = self._records(row.record for row in rows)
        found = (agent_event(records[row.record], in_block(self.producer, row.block)) for row in rows)
        return [event for event in found if event]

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
        """By its record's ID."""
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
    def last_step_time(self) -> int | None:
        """When the agent last spoke or acted."""
        event = self.last_event("reply", *CALLS)
        return event.ts if event else None

    @cached_property
    def stderr(self) -> list[AgentEvent]:
        """The harness's last lines."""
        return self.of_kind("stderr", most=_MOST_STDERR_LINES)

    def talk_between(self, first: int, last: int) -> list[int]:
        """The records of what the agent said between two times. None, if it made a tool call there."""
        if self.is_transcript:
            during = [row for row in self.held if first < (row.ts or 0) < last]
            talk = [row.record for row in during if row.kind != "prompt"]
        else:
            during = events.between(self.store, self.place, first, last) if self.place else []
            talk = [row.record for row in during if row.kind in ("prompt", "reply")]
        return [] if any(row.kind in CALLS for row in during) else talk

    # What it says of itself

    def stated(self, name: str) -> Sequence[Stated]:
        """The values of one of its producer's fields, in order of appearance."""
        return events.stated(self.store).get(self.place, {}).get(name, ()) if self.place else ()

    @property
    def session(self) -> str:
        return next(iter(self.sessions), "")

    def session_at(self, record: int) -> str:
        """The one that was opened last before a record of its log."""
        if self.is_transcript:
            return self.id
        opened = [session for session, cite in self.sessions.items() if cite.record.id <= record]
        return opened[-1] if opened else self.session

    @cached_property
    def adapter(self) -> str:
        if self.producer.adapter:
            return self.producer.adapter
        named = [event.agent for event in self.of_kind(*RARE)]
        return str(next(filter(None, [*named, self.index and self.index.agent]), ""))

    @property
    def harness(self) -> str:
        """With its version, where it gives one."""
        return f"{self.producer.name} {self.version}".strip()

    def _values(self, name: str) -> list[str]:
        return [stated.value for stated in self.stated(name)]

    @property
    def cwd(self) -> str:
        """Where it started. Later rows follow the agent's `cd`."""
        return next(iter(self._values("cwd")), "")

    @property
    def version(self) -> str:
        """The one that wrote to it last."""
        return next(reversed(self._values("version")), "")

    @property
    def model(self) -> str:
        """The harness's own messages name a model in angle brackets."""
        return next((name for name in self._values("model") if not name.startswith("<")), "") or str(
            self.index.model if self.index else ""
        )

    @property
    def started(self) -> int | None:
        """A transcript's other records may be much older or newer than its conversation."""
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
        """Each response once, by the first of its producer's ways to count that the log has."""
        every = events.usage(self.store).get(self.place, []) if self.place else []
        best = min((usage.source for usage in every), default=0)
        own = (usage for usage in every if usage.source == best and usage.record > self.copied_until)
        return [usage for usage in own if usage.input or usage.output or usage.cache_read]

    def cost(self, session: str) -> float | None:
        """In US dollars. A harness's total includes its subagents, and for a fork its origin."""
        stated = events.costs(self.store).get(self.place, []) if self.place else []
        own = [cost for record, cost in stated if self.session_at(record) == session]
        if not own:
            return None
        return own[-1] if self.producer.cost_is_total else sum(own)

    @property
    def cite(self) -> Cite:
        """The record that best stands for it."""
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

    # How it ends

    @cached_property
    def ending(self) -> SessionEnding:
        """The one that its producer recorded. Without such a record, as in a transcript, its last events tell."""
        if self.index or self.producer.of_kind("ending"):
            return SessionEnding(self.exit_reason or "unfinished")
        return self.ending_after(self.held)

    def ending_after(self, rows: Sequence[EventRow]) -> SessionEnding:
        """How it stood after some of its first events."""
        return inferred_ending(self.producer, rows, self.unanswered_calls, self.event_at)

    @cached_property
    def ending_event(self) -> AgentEvent | None:
        """None if a prompt opened another turn after it."""
        last = self.events("ending", "prompt", most=1) if self.producer.of_kind("ending") else []
        return self.event_at(last[0]) if last and last[0].kind == "ending" else None

    @property
    def exit_reason(self) -> str:
        """Nothing if the run has not ended, and `unknown` if its ending does not say.

        The index knows it when retention cut the ending.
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
        """By a person, a signal or its turn limit."""
        return self.exit_reason in _STOPPED

    @property
    def lacks_ending(self) -> bool:
        """Some transcripts have no such event, and simply stop."""
        return not self.exit_reason and bool(self.producer.of_kind("ending"))

    @cached_property
    def last_words(self) -> list[Text]:
        """What a failed run said after its last tool result. What came before that, it got over."""
        if not self.has_failed:
            return []
        progress = self.last_result if self.failures else None
        late = [error for error in self.failures if not progress or error.id > progress.id]
        words = [error.message for error in late if not error.is_recoverable]
        if self.ending_event:
            words.append(self.ending_event.message)
        elif self.index:
            words.append(self.index.error)
        return words

    # Its tool calls

    @cached_property
    def calls(self) -> Calls:
        """For counts and pages, without fetching them all."""
        return Calls(self.store, [self.place] if self.place else [], after=self.copied_until)

    def tool_calls(self, ids: Iterable[str] | None = None) -> list[ToolCall]:
        """In order: all of them, or those with the given IDs."""
        return self._own_calls(only_sdk=False) if ids is None else self.calls.with_ids(ids)

    def _own_calls(self, *, only_sdk: bool) -> list[ToolCall]:
        if self.log is None or self.place is None:
            return []
        every = calls.of_format(self.store, self.log.format, only_sdk=only_sdk).get(self.place, [])
        return [call for call in every if call.start > self.copied_until] if self.copied_until else every

    @cached_property
    def sdk_calls(self) -> list[ToolCall]:
        """Those that move a run on, with its subagents', in order of time."""
        found = (call for agent in self.with_subagents() for call in agent._own_calls(only_sdk=True))
        return sorted(found, key=lambda call: call.time)

    def made(self, call: ToolCall) -> bool:
        """Whether the call is its own, and not a subagent's."""
        return self.log is not None and call.log == self.log.number

    @property
    def unanswered_calls(self) -> list[ToolCall]:
        """The last few."""
        every = calls.unanswered_calls(self.store).get(self.place, []) if self.place else []
        return [call for call in every if call.start > self.copied_until]

    def call_event(self, call: ToolCall) -> AgentEvent:
        return _event_of(call, self._records([call.start])[call.start])

    def results(self, answered: Sequence[ToolCall]) -> list[AgentEvent]:
        records = self._records(call.result for call in answered if call.result)
        return [_event_of(call, records[call.result]) for call in answered if call.result]

    def inputs(self, wanted: Sequence[ToolCall]) -> list[str]:
        """The start of each call's command or path. Ask for many at once, since they are read from the file."""
        missing = [
            (call, call.with_input) for call in wanted if call.with_input and call.id not in self._inputs
        ]
        records = self._records(record for _, record in missing)
        self._inputs |= {call.id: _event_of(call, records[id]).input[:_LONGEST_INPUT] for call, id in missing}
        return [self._inputs.get(call.id, "") for call in wanted]


def fetch(store: Store, wanted: Mapping[Session, Sequence[int]]) -> None:
    """Gets records of many sessions in one query, and keeps them at hand."""
    records = store.get_many(id for ids in wanted.values() for id in ids)
    for session, ids in wanted.items():
        session.fetched |= {id: records[id] for id in ids}


def _event_of(call: ToolCall, record: Record) -> AgentEvent:
    """A record may have several calls."""
    found = events_in(record)
    return next((event for event in found if event.tool_call == call.id), found[0])
