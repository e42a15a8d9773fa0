"""A hook's input: the harness's payload, the normalized event, and the handler's environment."""

from dataclasses import dataclass

from evtui import values
from evtui.formats.identifiers import usable
from evtui.model.facts import Cite, Fact, Text, TypedRecord, read_text, text
from evtui.values import Json, Object

RAW_SESSION_KEYS = ("session_id", "sessionId")
RAW_CALL_PATHS = "tool_use_id|tool_call_id|toolCallId|payload.tool_call_id"
PROXY_SESSION_VARIABLE = "HOOKS_PROXY_SESSION_ID"
SESSION_VARIABLE = "AGENT_SESSION_ID"
EVENT_VARIABLE = "HOOKS_PROXY_EVENT"
CAPABILITIES_VARIABLE = "AGENT_CAPABILITIES_JSON"


@dataclass(frozen=True, slots=True)
class NativePayload:
    """The JSON that the harness wrote to the hook's stdin, from a file of its own or from the copy in an event."""

    data: Object
    cite: Cite

    event_name = text("hook_event_name")
    tool = text("tool_name|toolName|payload.tool_name")
    tool_call = text(RAW_CALL_PATHS)
    model = text("model")

    @property
    def session_key(self) -> str:
        return next((key for key in RAW_SESSION_KEYS if usable(values.string(self.data, key))), "")

    @property
    def session(self) -> Text:
        key = self.session_key
        return read_text(self, key) if key else Text("", self.cite)

    @property
    def tool_responses(self) -> list[Fact[Json]]:
        keys = ("tool_response", "tool_result", "toolResult")
        return [Fact(self.data[key], self.cite.at(key)) for key in keys if key in self.data]


class NormalizedEvent(TypedRecord):
    __slots__ = ()

    adapter = text("adapter")
    name = text("rawEventName")
    phase = text("phase")
    support_level = text("supportLevel")
    session = text("execution.sessionId")
    tool_call = text("execution.toolCallId")
    stdin = text("raw")
    """The native payload, where the CLI kept it as text."""

    @property
    def execution_cite(self) -> Cite:
        return self.cite.at("execution")

    @property
    def lacking(self) -> list[str]:
        """The names of the required fields that the event lacks."""
        required = ("adapter", "phase", "rawEventName", "supportLevel", "execution")
        return [name for name in required if not self.get(name)]

    @property
    def had_empty_stdin(self) -> bool:
        """True if the payload was empty. The CLI records input that it cannot parse in the same way."""
        return not self.stdin.strip() and self.get("payload") == {}

    def execution(self, field: str) -> Text:
        return read_text(self, f"execution.{field}")

    def variable(self, name: str) -> Text:
        """Reads a variable of the environment that the CLI was started in."""
        return read_text(self, f"env.input.{name}")


class HandlerEnv(TypedRecord):
    __slots__ = ()

    session = text(SESSION_VARIABLE)
    adapter = text("AGENT_ADAPTER")
    capabilities = text(CAPABILITIES_VARIABLE)

    @property
    def names(self) -> list[str]:
        return list(self.data)

    @property
    def event(self) -> Fact[Json]:
        """The environment's copy of the normalized event."""
        return Fact(values.unfold(self.get(EVENT_VARIABLE)), self.cite.at(EVENT_VARIABLE))

    def variable(self, name: str) -> Text:
        return read_text(self, name)

    def lacking(self, *, has_session: bool) -> list[str]:
        """The names of the missing variables, among those that link a handler to its event."""
        wanted = ["AGENT_ADAPTER", EVENT_VARIABLE]
        if has_session:
            wanted.append(SESSION_VARIABLE)
        return [name for name in wanted if not self.proof_of(name)]

    def proof_of(self, name: str) -> Cite | None:
        return if_recorded(self, name)


def if_recorded(record: TypedRecord, field: str) -> Cite | None:
    """Cites a field, or returns None if it is absent, empty or redacted."""
    return record.cite.at(field) if usable(values.as_text(record.get(field))) not in ("", "[]") else None
