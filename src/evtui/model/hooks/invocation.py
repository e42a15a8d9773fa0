"""Hook invocations: each event with its payload, environment, handler results, output and log line."""

from dataclasses import dataclass, field
from itertools import dropwhile

from evtui import values
from evtui.formats.identifiers import usable
from evtui.model.facts import Cite
from evtui.store import Record
from evtui.values import Object

STOP_PHASE = "turn.stop"
BLOCKING = ("deny", "block", "ask")
RAW_SESSION_KEYS = ("session_id", "sessionId")
RAW_CALL_PATHS = "tool_use_id|tool_call_id|toolCallId|payload.tool_call_id"

_STRICTNESS = ("deny", "block", "retry", "ask", "allow", "defer", "continue", "noop")


@dataclass(frozen=True, slots=True)
class Decision:
    step: str
    value: str
    cite: Cite


@dataclass(eq=False)
class Invocation:
    """Any part may be missing: a log line or a journal's stop event alone makes an invocation too."""

    adapter: str = ""
    name: str = ""
    """The native event name, as the CLI resolved it."""
    phase: str = ""
    session: str = ""
    """After normalization."""
    event: Record | None = None
    raw: Object = field(default_factory=dict)
    raw_cite: Cite | None = None
    raw_file: Record | None = None
    env: Record | None = None
    handlers: list[Record] = field(default_factory=list)
    merged: Cite | None = None
    rendered: Record | None = None
    log: Record | None = None
    """Its `invoke completed` line."""
    log_details: list[Record] = field(default_factory=list)
    """The `invoke started` and debug lines before that."""
    call: Record | None = None
    """The test's own record of the CLI call."""
    journal: Record | None = None
    stub: Record | None = None
    """A digest or pointer that was captured in place of the event."""

    @property
    def raw_session_key(self) -> str:
        return next((key for key in RAW_SESSION_KEYS if usable(values.string(self.raw, key))), "")

    @property
    def raw_session(self) -> str:
        return values.string(self.raw, self.raw_session_key) if self.raw_session_key else ""

    @property
    def tool_call(self) -> str:
        normalized = self.event.string("execution.toolCallId") if self.event else ""
        return usable(values.string(self.raw, RAW_CALL_PATHS) or normalized)

    @property
    def tool(self) -> str:
        return values.string(self.raw, "tool_name|toolName|payload.tool_name")

    @property
    def ts(self) -> int | None:
        """Events have no time of their own."""
        return next(
            (record.ts for record in (self.log, self.call, self.journal) if record and record.ts), None
        )

    @property
    def handler_decision(self) -> str:
        """The strictest; nothing if no handler gave one."""
        decisions = [handler.string("decision") for handler in self.handlers]
        return next((known for known in _STRICTNESS if known in decisions), next(filter(None, decisions), ""))

    @property
    def log_decision(self) -> str:
        return self.log.string("ctx.decision") if self.log else ""

    @property
    def journal_decision(self) -> str:
        return self.journal.string("data.decision") if self.journal else ""

    @property
    def rendered_decision(self) -> str:
        paths = "decision|hookSpecificOutput.permissionDecision|permissionDecision"
        return self.rendered.string(paths) if self.rendered else ""

    @property
    def ends_turn(self) -> bool:
        return self.phase in (STOP_PHASE, "turn.after_agent")

    @property
    def decisions(self) -> list["Decision"]:
        """At each recorded step on the way out."""
        steps = [
            Decision("the handler", self.handler_decision, Cite(result, "decision"))
            for result in self.handlers
            if result.string("decision") == self.handler_decision
        ][:1]
        if self.merged:
            cite = self.merged.at("decision")
            steps.append(Decision("the merged result", cite.record.string(cite.field), cite))
        if self.log:
            steps.append(Decision("the hook log", self.log_decision, Cite(self.log, "ctx.decision")))
        if self.rendered:
            # `continue: false` holds an action back too, but at the end of a turn it is the opposite of a block.
            halts = self.rendered.get("continue") is False and not self.ends_turn
            decision = "deny" if halts else self.rendered_decision
            steps.append(Decision("the rendered output", decision, Cite(self.rendered, "decision")))
        elif self.log and "decision" in values.strings(self.log.data, "ctx.degradedFields"):
            steps.append(Decision("the output", "", Cite(self.log, "ctx.degradedFields")))
        return steps

    @property
    def lost_decision(self) -> "Decision | None":
        """The first step that lets an action through after an earlier one held it back."""
        after = dropwhile(lambda step: step.value not in BLOCKING, self.decisions)
        return next((step for step in after if step.value not in BLOCKING), None)

    @property
    def session_cite(self) -> Cite:
        if self.event:
            return Cite(self.event, "execution.sessionId")
        if self.env:
            return Cite(self.env, "AGENT_SESSION_ID")
        return Cite(self.log, "ctx.sessionId") if self.log else Cite(self.records[0])

    @property
    def records(self) -> list[Record]:
        """Its own first."""
        parts = (self.event, self.raw_file, self.stub, self.log, self.journal, self.env, *self.handlers)
        rest = (self.merged and self.merged.record, self.rendered, self.call)
        return list(dict.fromkeys(record for record in (*parts, *rest) if record))
