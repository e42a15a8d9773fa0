"""Hook invocations: each event with its payload, environment, handler results, output and log line."""

from dataclasses import dataclass, field
from itertools import dropwhile, takewhile

from evtui.formats.hooks import HOOK_DIGEST
from evtui.formats.identifiers import usable
from evtui.model.facts import Cite, Text
from evtui.model.hooks.events import PROXY_SESSION_VARIABLE, HandlerEnv, NativePayload, NormalizedEvent
from evtui.model.hooks.logs import CliLogLine
from evtui.model.hooks.results import (
    CliCall,
    HandlerFailure,
    HandlerProcess,
    HandlerResult,
    HookResult,
    MergedResult,
    RenderedOutput,
)
from evtui.model.sdk.journal import StopEvent
from evtui.record import Record

STOP_PHASE = "turn.stop"
UNKNOWN = "unknown"
"""The name and phase that the CLI gives an event that it does not recognise."""
BLOCKING = ("deny", "block", "ask")

_STRICTNESS = ("deny", "block", "retry", "ask", "allow", "defer", "continue", "noop")


@dataclass(frozen=True, slots=True)
class HookDecision:
    """The decision at one stage between the handler and the rendered output."""

    stage: str
    value: str
    cite: Cite
    reason: str = ""

    @property
    def blocks(self) -> bool:
        return self.value in BLOCKING


@dataclass(eq=False)
class Invocation:
    """One run of a hook. Any part may be missing: a log line or a journal's stop event alone is enough."""

    adapter: str = ""
    name: str = ""
    """The native event name, as the CLI resolved it."""
    phase: str = ""
    session: str = ""
    """The session ID after normalization."""
    event: NormalizedEvent | None = None
    payload: NativePayload | None = None
    """None if the payload is missing, empty or unreadable."""
    raw_cite: Cite | None = None
    """The payload's location, even if it is empty or unreadable."""
    raw_file: Record | None = None
    env: HandlerEnv | None = None
    handlers: list[HandlerResult] = field(default_factory=list)
    merged: MergedResult | None = None
    rendered: RenderedOutput | None = None
    log: CliLogLine | None = None
    """The invocation's `invoke completed` line."""
    log_details: list[CliLogLine] = field(default_factory=list)
    """The `invoke started` and debug lines before `log`."""
    call: CliCall | None = None
    journal: StopEvent | None = None
    stub: Record | None = None
    """A digest or pointer that was captured in place of the event."""

    @property
    def records(self) -> list[Record]:
        """All the invocation's records, the most representative first."""
        parts = (self.event, self.raw_file, self.stub, self.log, self.journal, self.env, *self.handlers)
        rest = (self.merged.cite.record if self.merged else None, self.rendered, self.call)
        return list(dict.fromkeys(record for record in (*parts, *rest) if record))

    @property
    def cite(self) -> Cite:
        return Cite(self.records[0])

    @property
    def title(self) -> str:
        return self.name or self.phase or ("handler result" if self.handlers else "unnamed")

    @property
    def native_name(self) -> str:
        """The harness's own name for the event, if its payload has one."""
        return (self.payload.event_name if self.payload else "") or self.name

    @property
    def is_in_journal_only(self) -> bool:
        return self.records == [self.journal]

    @property
    def is_stub_only(self) -> bool:
        return bool(self.stub and not self.log)

    @property
    def digest(self) -> Record | None:
        """A test's one-line digest of the event. Unlike CI's stub, it was written by a hook that ran."""
        return self.stub if self.stub and self.stub.format is HOOK_DIGEST else None

    @property
    def is_bridged(self) -> bool:
        """True if the event came through `amux hooks`."""
        return bool(self.digest and self.digest.get("amuxAgent|agentMuxAgent"))

    @property
    def is_about_session(self) -> bool:
        return self.phase.startswith("session.")

    @property
    def starts_session(self) -> bool:
        return self.phase == "session.start"

    @property
    def ends_session(self) -> bool:
        return self.phase == "session.end"

    @property
    def is_about_tool(self) -> bool:
        return self.phase.startswith("tool.")

    @property
    def is_after_tool(self) -> bool:
        return self.phase == "tool.after"

    @property
    def is_stop(self) -> bool:
        return self.phase == STOP_PHASE

    @property
    def ends_turn(self) -> bool:
        return self.phase in (STOP_PHASE, "turn.after_agent")

    @property
    def ts(self) -> int | None:
        """The time of the log line, CLI call or journal event. Hook events have no time of their own."""
        return next(
            (record.ts for record in (self.log, self.call, self.journal) if record and record.ts), None
        )

    @property
    def started(self) -> int | None:
        logged = next((line.ts for line in self.log_details if line.is_start), None)
        return logged or (self.call.ts if self.call else None)

    @property
    def ended(self) -> int | None:
        times = (
            self.log.ts if self.log else None,
            self.merged.time if self.merged else None,
            self.journal.ts if self.journal else None,
        )
        return next(filter(None, times), None)

    @property
    def raw_session_key(self) -> str:
        return self.payload.session_key if self.payload else ""

    @property
    def raw_session(self) -> str:
        return str(self.payload.session) if self.payload else ""

    @property
    def session_cite(self) -> Cite:
        if self.event:
            return self.event.session.cite
        if self.env:
            return self.env.session.cite
        return self.log.logged_session.cite if self.log else self.cite

    @property
    def session_cites(self) -> list[Cite | None]:
        """The session ID's locations before and after normalization."""
        return [self.payload.session.cite if self.payload else self.raw_cite, self.session_cite]

    @property
    def was_normalized(self) -> bool:
        return bool(self.event or self.log or self.session)

    @property
    def changes_session(self) -> bool:
        """True if normalization replaced or lost the payload's session ID."""
        return self.was_normalized and self.raw_session not in ("", self.session)

    @property
    def proxy_sessions(self) -> list[Text]:
        return self.copies_of(PROXY_SESSION_VARIABLE)

    def copies_of(self, variable: str) -> list[Text]:
        """A variable's values in the CLI's environment and in the handler's."""
        return [holder.variable(variable) for holder in (self.event, self.env) if holder]

    @property
    def tool(self) -> str:
        return str(self.payload.tool) if self.payload else ""

    @property
    def tool_call(self) -> str:
        native = self.payload.tool_call if self.payload else ""
        normalized = self.event.tool_call if self.event else ""
        return usable(str(native or normalized))

    @property
    def tool_call_cite(self) -> Cite:
        return self.payload.tool_call.cite if self.payload and self.payload.tool_call else self.cite

    @property
    def failures(self) -> list[HandlerFailure]:
        """The handlers' failures, from the earliest stage that was captured."""
        passed_on = self.merged or self.rendered
        results: list[HookResult] = list(self.handlers)
        if passed_on and not results:
            results = [passed_on]
        if reported := [failure for result in results if (failure := result.failure)]:
            return reported
        processes = self.call.processes if self.call else []
        processes = processes or [HandlerProcess(handler.data, handler.cite) for handler in self.handlers]
        return [failure for process in processes if (failure := process.failure)]

    @property
    def handler_decision(self) -> str:
        """The strictest of the handlers' decisions, or "" if no handler gave one."""
        decisions = [str(handler.decision) for handler in self.handlers]
        return next((known for known in _STRICTNESS if known in decisions), next(filter(None, decisions), ""))

    @property
    def deciding_handler(self) -> HandlerResult | None:
        decision = self.handler_decision
        return next((handler for handler in self.handlers if handler.decision == decision), None)

    @property
    def result(self) -> HookResult | None:
        """The handlers' combined result, before it was rendered."""
        return self.merged or self.deciding_handler

    @property
    def log_decision(self) -> str:
        return self.log.decision if self.log else ""

    @property
    def journal_decision(self) -> str:
        return self.journal.decision if self.journal else ""

    @property
    def rendered_decision(self) -> str:
        return self.rendered.decision if self.rendered else ""

    @property
    def decisions(self) -> list[HookDecision]:
        """The decision at each recorded stage, from the handler to the rendered output."""
        parts = {
            "the handler": self.deciding_handler,
            "the merged result": self.merged,
            "the hook log": self.log,
        }
        stages = [
            HookDecision(stage, part.decision, part.decision.cite, part.reason)
            for stage, part in parts.items()
            if part
        ]
        if output := self.rendered:
            # `continue: false` blocks an action too, but at the end of a turn it is the opposite of a block.
            decision = "deny" if output.halts and not self.ends_turn else output.decision
            stages.append(HookDecision("the rendered output", decision, output.decision.cite, output.reason))
        elif self.log and "decision" in self.log.degraded.value:
            stages.append(HookDecision("the output", "", self.log.degraded.cite))
        return stages

    @property
    def blocking_decisions(self) -> list[HookDecision]:
        """The first unbroken run of stages that block the action."""
        return list(takewhile(lambda stage: stage.blocks, self._since_first_block))

    @property
    def lost_decision(self) -> HookDecision | None:
        """The first stage that allows an action after an earlier stage blocked it."""
        return next((stage for stage in self._since_first_block if not stage.blocks), None)

    @property
    def _since_first_block(self) -> list[HookDecision]:
        return list(dropwhile(lambda stage: not stage.blocks, self.decisions))
