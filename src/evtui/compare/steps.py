"""The unit of comparison: something that a layer did, and how it came out."""

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Literal, NamedTuple

from evtui.model.facts import Cite
from evtui.model.incidental import substance
from evtui.values import Json

State = Literal["ok", "failed", "open"]
_WORST_LAST: tuple[State, ...] = ("ok", "open", "failed")
Weight = Literal["decisive", "supporting", "none"]
"""A `supporting` difference is a divergence only between scenarios that diverge anyway."""


@dataclass(frozen=True, slots=True)
class StepKind:
    name: str
    changed: Weight
    """What it means that the outcomes differ, or that only one side has the step and it went wrong."""
    absent: Weight
    """What it means that only one side has the step, and it went well."""


RUN = StepKind("run", "decisive", "decisive")
TASK = StepKind("task", "decisive", "decisive")
CHECK = StepKind("check", "decisive", "none")
COMMAND = StepKind("command", "decisive", "none")
HOOK = StepKind("hook", "decisive", "supporting")
TOOL_HOOK = StepKind("hook", "decisive", "none")
# A model picks its own tools and a client retries, so two good runs differ in these.
TOOL = StepKind("tool", "supporting", "none")
EVENT = StepKind("event", "supporting", "none")
REQUEST = StepKind("request", "supporting", "none")
SESSION = StepKind("session", "supporting", "none")
PLAN = StepKind("plan", "decisive", "none")
POLICY = StepKind("policy", "decisive", "none")
OUTPUT = StepKind("output", "decisive", "none")
VERIFICATION = StepKind("verification", "decisive", "none")


class StepKey(NamedTuple):
    """What the steps of two scenarios are aligned by."""

    layer: str
    kind: StepKind
    name: str


@dataclass(frozen=True, slots=True)
class Step:
    """Repeats are one step, with the outcome that stood in the end."""

    layer: str
    kind: StepKind
    name: str
    """Free of IDs, paths, ports and times, unless it has an alias."""
    outcome: str
    state: State
    _: KW_ONLY
    cite: Cite | None
    detail: str = ""
    """Shown and never compared."""
    count: int = 1
    ts: int | None = None
    """When the outcome was settled."""
    fields: Mapping[str, Json] = field(default_factory=dict)
    """Compared as well as the outcome."""
    alias: str = ""
    """What it is aligned by, if not its name."""

    @property
    def key(self) -> StepKey:
        return StepKey(self.layer, self.kind, self.alias or self.name)


@dataclass(frozen=True, slots=True)
class Change:
    """A value on each side. None is absence."""

    name: str
    good: Json
    bad: Json


def merged(repeats: list[Step]) -> Step:
    """One step for its repeats: the first that failed, or else one that is open, or else the last."""
    worst = max(repeats, key=lambda step: _WORST_LAST.index(step.state))
    return replace(repeats[-1] if worst.state == "ok" else worst, count=sum(step.count for step in repeats))


def changes(good: Mapping[str, Json], bad: Mapping[str, Json], *, produced: bool) -> Iterator[Change]:
    """The fields that differ in substance."""
    for name in {**good, **bad}:
        ours, theirs = good.get(name), bad.get(name)
        if ours is None or theirs is None:
            differs = ours is not theirs
        else:
            differs = substance(name, ours, produced=produced) != substance(name, theirs, produced=produced)
        if differs:
            yield Change(name, ours, theirs)
