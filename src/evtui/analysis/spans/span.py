"""Anything that took time."""

from dataclasses import dataclass
from typing import Literal

SpanKind = Literal["run", "task", "session", "tool_call", "hook", "request"]


@dataclass(frozen=True, slots=True)
class Interval:
    """Times are epoch milliseconds. Only they are needed for a duration; the rest places it in the `spans` table."""

    started: int | None
    ended: int | None
    kind: SpanKind | None = None
    id: str = ""
    parent: str = ""
    name: str = ""
    outcome: str = ""
    record: int | None = None
    detail: str = ""
    """A tool call's command or path."""
    is_command: bool = False
    """Whether it is a call of a shell."""

    @property
    def own_id(self) -> str:
        """The evidence's, without its kind or its parent's."""
        return self.id.partition(":")[2].rpartition("/")[2]

    @property
    def duration(self) -> int | None:
        """None if either time is unknown, or if the clocks disagree."""
        if self.started and self.ended and self.ended >= self.started:
            return self.ended - self.started
        return None
