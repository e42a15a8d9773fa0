"""An agent's runs, from any log or transcript of its events, and from the gateway's index."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from evtui.formats.agent_mux import GATEWAY_INDEX
from evtui.formats.agents.agent_mux import GATEWAY
from evtui.formats.events import CALLS, Kind, Producer
from evtui.formats.harnesses import harness_of
from evtui.formats.identifiers import usable
from evtui.model.agent.events import AgentEvent, agent_event
from evtui.model.facts import Cite, Text, TypedRecord, number, text
from evtui.model.records import Records
from evtui.store import Artifact, Record, Store
from evtui.store.query import events, sequences
from evtui.store.query.calls import Calls, ToolCall, ToolUse, unanswered_calls
from evtui.store.query.events import RunInLog
from evtui.store.query.sequences import Break, Extent

__all__ = ["AgentRun", "Calls", "ToolCall", "ToolUse", "read"]

_TIMEOUTS = ("timeout", "inactivity")
_STOPPED = ("aborted", "interrupted", "killed", "turn_limit")
_MOST_STDERR_LINES = 200


class IndexRow(TypedRecord):
    """What the gateway's index has of one run."""

    run = text("run_id")
    session = text("session_id")
    agent = text("agent")
    model = text("model")
    outcome = text("exit_reason|status")
    error = text("error_message")
    last_seq = number("tail_seq")


@dataclass(eq=False)
class AgentRun:
    id: str
    producer: Producer
    store: Store
    log: Artifact | None = None
    extent: Extent | None = None
    index: IndexRow | None = None
    events: list[AgentEvent] = field(default_factory=list)
    """Only those that a long log has few of: prompts, sessions, errors, the ending and the last retention notice."""
    sessions: dict[str, Cite] = field(default_factory=dict)
    """In order of appearance; a resumed or forked run has several."""
    sdk_results: list[AgentEvent] = field(default_factory=list)
    """The tool results that may hold the JSON of a `babysitter` command, or a complaint about a missing one."""

    @property
    def label(self) -> str:
        return f"{self.producer.name} run {self.id}"

    @property
    def place(self) -> RunInLog | None:
        if self.log is None:
            return None
        return RunInLog(self.log.number, self.id if self.producer.shares_file else "")

    def of_kind(self, *kinds: Kind) -> list[AgentEvent]:
        return [event for event in self.events if event.kind in kinds]

    def latest(self, *kinds: Kind, most: int) -> list[AgentEvent]:
        """Of any kind, unlike `of_kind`, but at the cost of a query."""
        return _as_events(events.latest(self.store, self.place, kinds, most)) if self.place else []

    def last_event(self, *kinds: Kind) -> AgentEvent | None:
        return next(iter(self.latest(*kinds, most=1)), None)

    def event(self, record: int | None) -> AgentEvent | None:
        """By its record's ID, as a tool call has it."""
        return agent_event(self.store.get(record)) if record else None

    @property
    def session(self) -> str:
        return next(iter(self.sessions), "")

    def session_at(self, record: int) -> str:
        """The one that was opened last before a record of its log."""
        opened = [session for session, cite in self.sessions.items() if cite.record.id <= record]
        return opened[-1] if opened else self.session

    @property
    def adapter(self) -> str:
        named = [event.agent for event in self.events]
        if self.index:
            named.append(self.index.agent)
        return str(next(filter(None, named), ""))

    @property
    def started(self) -> int | None:
        return self.extent.first_ts if self.extent else None

    @property
    def ended(self) -> int | None:
        return self.extent.last_ts if self.extent else None

    @property
    def ending(self) -> AgentEvent | None:
        """None if a prompt opened another turn after it."""
        last = next(reversed(self.of_kind("ending", "prompt")), None)
        return last if last and last.kind == "ending" else None

    @property
    def exit_reason(self) -> str:
        """Nothing if the run has not ended, and `unknown` if its ending does not say.

        The index knows it when retention cut the ending.
        """
        if self.ending:
            return str(self.ending.outcome) or "unknown"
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

    @property
    def prompts(self) -> list[AgentEvent]:
        return self.of_kind("prompt")

    @property
    def failures(self) -> list[AgentEvent]:
        return self.of_kind("error")

    @property
    def retention(self) -> AgentEvent | None:
        return next(reversed(self.of_kind("retention")), None)

    @cached_property
    def last_result(self) -> AgentEvent | None:
        return self.last_event("result")

    @cached_property
    def last_reply(self) -> AgentEvent | None:
        return self.last_event("reply")

    @cached_property
    def last_step_time(self) -> int | None:
        """When the agent last spoke or acted."""
        step = self.last_event("reply", *CALLS)
        return step.ts if step else None

    @cached_property
    def stderr(self) -> list[AgentEvent]:
        """The harness's last lines."""
        return self.latest("stderr", most=_MOST_STDERR_LINES)

    @cached_property
    def last_words(self) -> list[Text]:
        """What a failed run said after its last tool result. What came before that, it got over."""
        if not self.has_failed:
            return []
        progress = self.last_result if self.failures else None
        late = [error for error in self.failures if not progress or error.id > progress.id]
        words = [error.message for error in late if not error.is_recoverable]
        if self.ending:
            words.append(self.ending.message)
        elif self.index:
            words.append(self.index.error)
        return words

    @cached_property
    def breaks(self) -> list[Break]:
        """Gaps and repeats in `seq`."""
        if self.log and self.extent and not self.extent.is_contiguous:
            return sequences.breaks(self.store, self.log)
        return []

    @property
    def has_its_start(self) -> bool:
        return self.extent is not None and self.extent.first_seq in (1, None)

    @property
    def cite(self) -> Cite:
        """The record that best stands for the run."""
        record: Record | None = self.ending or self.index
        if record is None and self.extent:
            record = self.store.get(self.extent.last_record)
        assert record is not None
        return Cite(record)

    @cached_property
    def calls(self) -> Calls:
        return Calls(self.store, [self.place] if self.place else [])

    def tool_calls(self, ids: Iterable[str] | None = None) -> list[ToolCall]:
        """In order: all of them, or those with the given IDs."""
        return self.calls.all() if ids is None else self.calls.with_ids(ids)

    @property
    def unanswered_calls(self) -> list[ToolCall]:
        """The last few."""
        return unanswered_calls(self.store).get(self.place, []) if self.place else []

    def talk_between(self, first: int, last: int) -> list[int]:
        """The records of its replies and prompts between two times. None, if it made a tool call there."""
        found = events.between(self.store, self.place, first, last) if self.place else []
        if any(kind in CALLS for _, kind in found):
            return []
        return [record for record, kind in found if kind in ("prompt", "reply")]


def tool_use(runs: list[AgentRun]) -> list[ToolUse]:
    """The calls of all the runs, summed up by tool in order of first use."""
    places = [run.place for run in runs if run.place]
    return Calls(runs[0].store, places).by_tool() if places else []


def _as_events(records: Iterable[Record]) -> list[AgentEvent]:
    return [event for event in map(agent_event, records) if event]


def read(records: Records) -> list[AgentRun]:
    """agent-mux's runs first. A harness's own transcripts are not among them."""
    formats = [format for format in events.formats(records.store) if not harness_of(format)]
    logs = [log for log in records.files(*formats) if log.has_events]
    logs.sort(key=lambda log: log.format.layer != "agent-mux")
    runs = [run for log in logs for run in _in_log(records.store, log)]
    # A run that was captured both ways is one run, and the gateway's log says more.
    by_id: dict[str, AgentRun] = {}
    for run in runs:
        by_id.setdefault(run.id, run)
    runs = [run for run in runs if by_id[run.id] is run or not run.producer.shares_file]
    # The index is shared by all runs, so it adds runs of its own only where no log was captured.
    has_logs = any(log.format.layer == "agent-mux" for log in logs)
    indexed = []
    for row in map(IndexRow, records.documents(GATEWAY_INDEX)):
        if row.run not in by_id and not has_logs:
            by_id[row.run] = AgentRun(str(row.run), GATEWAY, records.store)
            indexed.append(by_id[row.run])
        if row.run in by_id:
            by_id[row.run].index = row
            if usable(row.session):
                by_id[row.run].sessions.setdefault(str(row.session), row.session.cite)
    return indexed + runs


def _in_log(store: Store, log: Artifact) -> list[AgentRun]:
    producer = log.format.producer
    assert producer is not None
    ids = events.runs_in(store, log) if producer.shares_file else [log.ids.get("agent_run", log.name)]
    runs = [AgentRun(id, producer, store, log, sequences.extents(store)[log.number]) for id in ids]
    for run in runs:
        assert run.place is not None
        kept = _as_events(events.kept(store).get(run.place, ()))
        run.events = [event for event in kept if not event.is_result]
        run.sdk_results = [event for event in kept if event.is_result]
        for event in _as_events(events.session_openers(store).get(run.place, ())):
            if usable(event.session):
                run.sessions[str(event.session)] = event.session.cite
    return runs
