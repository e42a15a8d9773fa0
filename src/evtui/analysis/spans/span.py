"""A run, task, session, tool call, hook or request, with its times and its status."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from evtui.analysis.agent.details import DetailBlock
from evtui.formats.identifiers import Identifier
from evtui.model.agent.endings import UNSETTLED
from evtui.values import elapsed

SpanKind = Literal["run", "task", "session", "tool_call", "hook", "request"]
TimeCategory = Literal["agent", "shell", "person", "idle"]
Outcome = Literal["ok", "failed", "open", "idle"]

_STATUSES: dict[Outcome, tuple[str, ...]] = {
    "ok": ("ok", "completed", "passed", "replied"),
    "open": ("pending", "waiting", "created", "stalled", "running", "unfinished", "unknown", *UNSETTLED),
    "idle": ("cancelled", "skipped", "not run", "sealed"),
}


def outcome_of(status: str) -> Outcome:
    """Sorts any producer's status into one of four outcomes. A status that is not listed is a failure."""
    return next((outcome for outcome, statuses in _STATUSES.items() if status in statuses), "failed")


@dataclass(frozen=True, eq=False, slots=True)
class Span:
    """The Run view, the graph, the `spans` table, the page and OTLP all show the status that is set here."""

    kind: SpanKind | None
    id: str
    """The kind and the evidence's own ID. Where that ID may repeat, the parent's comes before it: `task:RUN/EFFECT`."""
    name: str
    status: str
    started: int | None
    """Epoch milliseconds, like all times here."""
    ended: int | None
    record: int | None
    field: str = ""
    parent: str = ""
    started_by: str = ""
    """For a subagent's call or hook, the ID of the span of the tool call that started the subagent."""
    title: str = ""
    """The name that the Run view and the page show."""
    result: str = ""
    """Detail beyond the status, such as `passed: false` or `approved`."""
    input: str = ""
    """A tool call's command or path."""
    task: str = ""
    """The ID of a task's definition, which all attempts at that task share."""
    attempt: int = 1
    time_category: TimeCategory = "agent"
    last_seen: int | None = None
    """The last time at which a span without an end is known to have been open."""
    identifier: Identifier | None = None
    other_records: tuple[int, ...] = ()
    subtasks: Sequence["Span"] = ()
    """The tasks of the child run that this task started."""
    calls: Callable[[], Sequence["Span"]] = tuple
    """Loads the tool calls, hooks and requests that began during a task."""
    details: Callable[[], Sequence[DetailBlock]] = tuple
    """Loads the input and the output."""

    @property
    def outcome(self) -> Outcome:
        return outcome_of(self.status)

    @property
    def own_id(self) -> str:
        """The evidence's own ID, without the kind or the parent's ID."""
        return self.id.partition(":")[2].rpartition("/")[2]

    @property
    def times(self) -> tuple[int, int] | None:
        """The start and the end for a waterfall. With only one known time, they are equal."""
        start, end = self.started or self.ended, self.ended or self.last_seen
        return (start, max(end or start, start)) if start else None

    @property
    def duration(self) -> int | None:
        """Milliseconds until the end, or until `last_seen` if there is no end."""
        return elapsed(self.started, self.ended or self.last_seen)

    def with_subtasks(self) -> "Iterator[Span]":
        yield self
        for task in self.subtasks:
            yield from task.with_subtasks()
