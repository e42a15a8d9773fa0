"""agent-mux runs, from gateway logs, `run --json` output and the gateway's index."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from evtui import values
from evtui.formats.agent_mux import AGENT_STREAM, CALL_STARTS, ENDINGS, FAILURES, GATEWAY_INDEX, GATEWAY_LOG
from evtui.formats.identifiers import usable
from evtui.model.facts import Cite
from evtui.model.records import Records
from evtui.store import Artifact, Record, Store
from evtui.store.query import events
from evtui.store.query.events import Break, Span, ToolCall

_SESSION_EVENTS = ("session_start", "session_resume", "session_fork", "session_end", "run_result")


def event_text(record: Record, paths: str) -> str:
    """A field of an event, with or without the gateway's envelope."""
    return values.string(record.get("event") if record.format is GATEWAY_LOG else record.data, paths)


def event_cite(record: Record, path: str) -> Cite:
    return Cite(record, f"event.{path}" if record.format is GATEWAY_LOG else path)


@dataclass(eq=False)
class AgentRun:
    id: str
    store: Store
    log: Artifact | None = None
    span: Span | None = None
    index: Record | None = None
    events: list[Record] = field(default_factory=list)
    """Only prompts, sessions, failures, the ending and the last retention notice."""
    sessions: dict[str, Cite] = field(default_factory=dict)
    """In order of appearance; a resumed or forked run has several."""
    lines: tuple[int, int] | None = None
    """Its first and last line, in a file that several runs share."""

    def of_type(self, *types: str) -> list[Record]:
        return [record for record in self.events if record.type in types]

    @property
    def session(self) -> str:
        return next(iter(self.sessions), "")

    @property
    def ending(self) -> Record | None:
        return next(reversed(self.of_type(*ENDINGS)), None)

    @property
    def exit_reason(self) -> str:
        """Nothing if the run has not ended. The index knows it when retention cut the ending."""
        if self.ending:
            return event_text(self.ending, "exitReason") or "unknown"
        reason = self.index.string("exit_reason|status") if self.index else ""
        return "" if reason == "running" else reason

    @property
    def has_failed(self) -> bool:
        return self.exit_reason not in ("", "completed")

    @property
    def failures(self) -> list[Record]:
        return self.of_type(*FAILURES)

    @property
    def retention(self) -> Record | None:
        return next(reversed(self.of_type("gateway.notification")), None)

    @property
    def adapter(self) -> str:
        named = (event_text(record, "agent") for record in self.events)
        return next(filter(None, named), self.index.string("agent") if self.index else "")

    @property
    def started(self) -> int | None:
        return self.span.first_ts if self.span else None

    @property
    def ended(self) -> int | None:
        return self.span.last_ts if self.span else None

    def last(self, *types: str) -> Record | None:
        """Of any type, unlike `of_type`, but at the cost of a query."""
        return events.last_of_type(self.store, self.log, types, self.lines) if self.log else None

    @cached_property
    def breaks(self) -> list[Break]:
        """Gaps and repeats in `seq`."""
        return (
            events.breaks(self.store, self.log)
            if self.log and self.span and not self.span.is_contiguous
            else []
        )

    @cached_property
    def last_result(self) -> Record | None:
        return self.last("tool_result")

    @cached_property
    def stderr(self) -> list[Record]:
        """The harness's last lines."""
        return events.last_stderr(self.store, self.log) if self.log and not self.lines else []

    @cached_property
    def last_step_time(self) -> int | None:
        """When the agent last spoke or acted."""
        step = self.last("message_stop", *CALL_STARTS)
        return step.ts if step else None

    @property
    def cite(self) -> Cite:
        """The record that best stands for the run."""
        record = self.ending or self.index or (self.store.get(self.span.last_record) if self.span else None)
        assert record is not None
        return Cite(record)

    @property
    def unanswered_calls(self) -> list[ToolCall]:
        return (
            events.unanswered_calls(self.store).get(self.log.number, [])
            if self.log and not self.lines
            else []
        )

    def tool_calls(self, ids: Iterable[str] | None = None) -> list[ToolCall]:
        return events.tool_calls(self.store, [self.log], ids) if self.log else []


def read(records: Records) -> list[AgentRun]:
    store = records.store
    logs = [log for log in records.files(GATEWAY_LOG, AGENT_STREAM) if log.count > log.problems]
    runs = [
        run
        for log in logs
        for run in _in_log(store, log, events.spans(store)[log.number], events.notable(store, log))
    ]
    # A run that was captured both ways is one run, and the gateway's log says more.
    by_id: dict[str, AgentRun] = {}
    for run in runs:
        by_id.setdefault(run.id, run)
    runs = [run for run in runs if by_id[run.id] is run or (run.log and run.log.format is GATEWAY_LOG)]
    for row in records.documents(GATEWAY_INDEX):
        # The index is shared by all runs, so it adds runs of its own only where no log was captured.
        if (id := row.string("run_id")) not in by_id and not logs:
            by_id[id] = AgentRun(id, store)
            runs.append(by_id[id])
        if id in by_id:
            by_id[id].index = row
            if session := usable(row.string("session_id")):
                by_id[id].sessions.setdefault(session, Cite(row, "session_id"))
    return runs


def _in_log(store: Store, log: Artifact, span: Span, notable: list[Record]) -> list[AgentRun]:
    if log.format is GATEWAY_LOG:
        runs = [AgentRun(log.ids.get("agent_run", log.name), store, log, span, events=notable)]
    else:
        notable = [record for record in notable if "msg" not in (record.data or ())]
        runs = [
            AgentRun(
                id,
                store,
                log,
                span,
                events=[r for r in notable if r.string("runId") == id],
                lines=(first, last),
            )
            for id, first, last in events.stream_runs(store, log)
        ]
    for run in runs:
        for record in run.of_type(*_SESSION_EVENTS):
            if session := usable(event_text(record, "sessionId")):
                run.sessions.setdefault(session, event_cite(record, "sessionId"))
    return runs
