"""One session or subagent of a harness."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from evtui.formats.events import RESULTS, Kind
from evtui.formats.harnesses import Harness, in_block
from evtui.model.agent.events import AgentEvent, agent_event
from evtui.model.agent.runs import AgentRun, Calls
from evtui.model.facts import Cite
from evtui.store import Record
from evtui.store.query.transcripts import Stated, TranscriptStep

__all__ = ["ACTS", "Exchange", "Origin", "Transcript", "TranscriptStep"]

ACTS: tuple[Kind, ...] = ("reply", "thought", "call")
"""What only a model that answered can have written."""


class Origin(NamedTuple):
    """The session that another one goes on from."""

    how: Literal["fork", "clear"]
    session: str
    cite: Cite


class Exchange(NamedTuple):
    """A tool call with its result."""

    transcript: "Transcript"
    call: TranscriptStep
    result: TranscriptStep | None

    @property
    def has_succeeded(self) -> bool:
        return self.result is not None and self.result.kind == "result"

    @property
    def was_denied(self) -> bool:
        return self.result is not None and self.result.fault == "denied"

    @property
    def has_failed(self) -> bool:
        """It ran, and did not succeed."""
        return self.result is not None and not (self.has_succeeded or self.was_denied)

    @property
    def time(self) -> int:
        return self.call.ts or 0


@dataclass(eq=False)
class Transcript(AgentRun):
    """Its `id` is the session's. It has no `exit_reason`, since any session can be resumed."""

    producer: Harness
    steps: Sequence[TranscriptStep] = ()
    """Without those that a fork copied from a session that is in the evidence too."""
    copied_until: int = 0
    """The record of the last of those."""
    stated: Mapping[str, Sequence[Stated]] = field(default_factory=dict)
    parent_id: str = ""
    parent: "Transcript | None" = None
    subagents: "list[Transcript]" = field(default_factory=list)
    origins: list[Origin] = field(default_factory=list)
    """The nearest first."""
    fetched: dict[int, Record] = field(default_factory=dict)
    """Records that are at hand, by ID."""

    @property
    def label(self) -> str:
        return f"{self.producer.name} {'subagent' if self.parent_id else 'session'} {self.id}"

    @property
    def adapter(self) -> str:
        return self.producer.adapter

    @property
    def harness(self) -> str:
        """With its version, where it gives one."""
        return f"{self.producer.name} {self.version}".strip()

    def _values(self, name: str) -> list[str]:
        return [stated.value for stated in self.stated.get(name, ())]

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
        return next((name for name in self._values("model") if not name.startswith("<")), "")

    @property
    def started(self) -> int | None:
        return next((step.ts for step in self.steps if step.ts), None)

    @cached_property
    def ended(self) -> int | None:
        return max((step.ts for step in self.steps if step.ts), default=None)

    @property
    def cite(self) -> Cite:
        return self.sessions.get(self.id) or super().cite

    @cached_property
    def calls(self) -> Calls:
        return Calls(self.store, [self.place] if self.place else [], after=self.copied_until)

    def session_at(self, record: int) -> str:
        return self.id

    def with_subagents(self) -> "Iterator[Transcript]":
        yield self
        for subagent in self.subagents:
            yield from subagent.with_subagents()

    def events_at(self, steps: Sequence[TranscriptStep]) -> list[AgentEvent]:
        records = self.fetched | self.store.get_many({step.record for step in steps} - self.fetched.keys())
        found = (agent_event(records[step.record], in_block(self.producer, step.block)) for step in steps)
        return [event for event in found if event]

    def event_at(self, step: TranscriptStep) -> AgentEvent:
        return self.events_at([step])[0]

    @property
    def first_prompt(self) -> AgentEvent | None:
        return next((self.event_at(step) for step in self.steps if step.kind == "prompt"), None)

    def latest(self, *kinds: Kind, most: int) -> list[AgentEvent]:
        return self.events_at([step for step in self.steps if step.kind in kinds][-most:])

    @cached_property
    def exchanges(self) -> list[Exchange]:
        """In order of the calls. A harness may write either end twice."""
        calls: dict[str, TranscriptStep] = {}
        results: dict[str, TranscriptStep] = {}
        for step in self.steps:
            if step.kind in RESULTS:
                results[step.tool_call] = step
            if step.kind == "call" or (step.kind in RESULTS and step.input):
                calls.setdefault(step.tool_call, step)
        return [Exchange(self, call, results.get(id)) for id, call in calls.items() if id]

    @cached_property
    def sdk_calls(self) -> list[Exchange]:
        """Those that move a run on, with its subagents', in order of time."""
        found = (each for agent in self.with_subagents() for each in agent.exchanges if each.call.sdk_command)
        return sorted(found, key=lambda each: each.time)

    def talk_between(self, first: int, last: int) -> list[int]:
        during = [step for step in self.steps if first < (step.ts or 0) < last]
        if any(step.kind == "call" for step in during):
            return []
        return [step.record for step in during if step.kind != "prompt"]
