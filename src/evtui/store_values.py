"""Plain values that the store returns. They are defined outside it, so that rules and views can name them."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from evtui.formats.events import Fault, Kind
from evtui.formats.identifiers import Identifier
from evtui.text import count


class EventRow(NamedTuple):
    """An event without its text. A record with several content blocks has one for each."""

    record: int
    ts: int | None
    block: int
    kind: Kind
    fault: Fault = ""
    tool_call: str = ""
    row: str = ""
    """The producer's ID for the record if another event has the same ID, as a fork's copy does. Otherwise empty."""


class ToolCall(NamedTuple):
    id: str
    name: str
    log: int
    run: str
    session: str
    """The session ID in the call's own events, if any."""
    call: int | None
    """The ID of the record with the whole input, or of the first start record if there is none."""
    result: int | None
    started: int | None
    ended: int | None
    failed: bool
    was_denied: bool
    sdk_command: str
    """The SDK subcommand, such as `task:post`, if the call creates or advances an SDK run."""
    with_input: int | None
    """The ID of the record with the call's input, which some harnesses write only with the result."""

    @property
    def status(self) -> Literal["ok", "error", "pending"]:
        if self.result is None:
            return "pending"
        return "error" if self.failed else "ok"

    @property
    def has_succeeded(self) -> bool:
        return self.status == "ok"

    @property
    def has_failed(self) -> bool:
        """True if the tool ran and failed. A denied call did not run."""
        return self.failed and not self.was_denied

    @property
    def start(self) -> int:
        """The ID of the record that represents the call."""
        return self.call or self.with_input or self.result or 0

    @property
    def time(self) -> int:
        return self.started or self.ended or 0


class ToolUse(NamedTuple):
    name: str
    calls: int
    failures: int
    last_failed: bool
    last_answered: bool
    last_record: int
    """The ID of the last call's result record, or of its call record if it has no result."""


@dataclass(frozen=True, slots=True)
class Mention:
    record: int
    identifier: Identifier
    field: str
    strength: str
    """`field`, `text` (the identifier only occurs in prose or a path) or `synthesized`."""


@dataclass(frozen=True, slots=True)
class Known:
    """An identifier, the number of a scenario's records that name it, and the ID of the first such record."""

    identifier: Identifier
    scenario: str
    records: int
    first: int
    synthesized: bool


@dataclass(frozen=True, slots=True)
class Progress:
    files: int
    records: int
    characters: int
    path: str
    fraction: float | None = None
    """The approximate share of the input that has been read."""

    @property
    def words(self) -> str:
        return f"{count(self.records, 'record')} in {count(self.files, 'file')}"
