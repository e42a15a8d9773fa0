"""One agent event, with the same field names for every producer."""

import shlex

from evtui import limits, values
from evtui.formats.events import CALLS, RESULTS, EventType, Producer, in_block
from evtui.formats.summary import filled, flattened
from evtui.model.facts import Text, TypedRecord, read_text
from evtui.record import Record
from evtui.values import Json


class AgentEvent(TypedRecord):
    def __init__(self, record: Record, producer: Producer, declared: EventType) -> None:
        super().__init__(record)
        self.producer, self.declared = producer, declared
        self.kind, self.fault = declared.kind, declared.fault

    @property
    def is_call(self) -> bool:
        return self.kind in CALLS

    @property
    def is_result(self) -> bool:
        return self.kind in RESULTS

    @property
    def message(self) -> Text:
        """A prompt, a reply, a tool's output, an error or a line of output."""
        found = read_text(self, self.declared.message)
        if values.dig(self.data, self.declared.message) == "":
            return Text(
                self.declared.meaning, found.cite
            )  # A later path may hold the wrapper of this empty text.
        return found or Text(self.declared.meaning, self.cite.at(self.format.type))

    @property
    def words(self) -> Text:
        """The message without the producer's wrapper text."""
        message = self.message
        return Text(self.producer.without_noise(message).strip(), message.cite)

    @property
    def sentence(self) -> str:
        """The summary that the event's type declares, or "" if it declares none."""
        return flattened(filled(self.declared.summary, self.data, self.producer))

    @property
    def tool(self) -> Text:
        return (
            Text(self.declared.tool, self.cite) if self.declared.tool else read_text(self, self.producer.tool)
        )

    @property
    def input(self) -> Text:
        """A call's command or path."""
        if words := values.strings(self.data, self.producer.input):
            return Text(words[-1] if words[1:2] in (["-c"], ["-lc"]) else shlex.join(words), self.cite)
        tool_input = read_text(self, self.producer.input)
        whole = tool_input or values.as_text(values.dig(self.data, self.producer.input))
        return Text(self.producer.without_noise(whole), tool_input.cite if tool_input else self.cite)

    @property
    def arguments(self) -> Json:
        return values.unfold(values.dig(self.data, self.producer.arguments))

    @property
    def status(self) -> int | None:
        if pattern := self.producer.patterns.get("status"):
            found = pattern.search(values.string(self.data, self.producer.status))
            return int(found[1]) if found else None
        return values.integer(self.data, self.producer.status)

    @property
    def content(self) -> Json:
        """The message as it was written, which for a tool's output may be any JSON value."""
        found = values.dig(self.data, self.declared.message)
        return self.producer.without_noise(found) if isinstance(found, str) else found

    @property
    def name(self) -> Text:
        return read_text(self, self.declared.name)

    @property
    def run(self) -> Text:
        return read_text(self, self.producer.run)

    @property
    def agent(self) -> Text:
        return read_text(self, self.producer.agent)

    @property
    def session(self) -> Text:
        return read_text(self, self.producer.session)

    @property
    def tool_call(self) -> Text:
        return read_text(self, self.producer.tool_call)

    @property
    def is_recoverable(self) -> bool:
        return values.dig(self.data, self.producer.is_recoverable) is True

    @property
    def outcome(self) -> Text:
        outcome = read_text(self, self.producer.outcome)
        return Text(self.producer.outcomes.get(outcome, outcome), outcome.cite)

    @property
    def exit_code(self) -> Text:
        return read_text(self, self.producer.exit_code)

    @property
    def signal(self) -> Text:
        return read_text(self, self.producer.signal)

    @property
    def first_kept(self) -> Text:
        return read_text(self, self.producer.first_kept)


def agent_event(record: Record | None, producer: Producer | None = None) -> AgentEvent | None:
    """Returns None for a record that is not an agent event, or is of a type that the producer does not declare."""
    if record is None or (producer := producer or record.format.producer) is None:
        return None
    declared = producer.event_type(record.type, record.data)
    # Merged stdout and stderr have log lines between the events, which the format's signature rejects.
    signatures = () if producer.is_transcript else record.format.signatures[:1]
    if declared and all(signature.test is None or signature.test(record.data) for signature in signatures):
        return AgentEvent(record, producer, declared)
    return None


def events_in(record: Record) -> list[AgentEvent]:
    """The record's events, one for each content block."""
    if (producer := record.format.producer) is None:
        return []
    blocks = min(len(values.items(record.data, producer.blocks)), limits.BLOCKS) if producer.blocks else 1
    found = (agent_event(record, in_block(producer, block)) for block in range(max(blocks, 1)))
    return [event for event in found if event]
