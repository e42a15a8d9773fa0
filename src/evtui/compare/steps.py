"""The `Step`, which is the unit of comparison: something that a layer did, and its outcome."""

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Literal, NamedTuple

from evtui.model.facts import Cite
from evtui.model.incidental import comparable_value
from evtui.values import Json

State = Literal["ok", "failed", "open"]
_WORST_LAST: tuple[State, ...] = ("ok", "open", "failed")
Weight = Literal["decisive", "supporting", "none"]
"""How much a difference counts. A `supporting` one is a divergence only if the scenarios diverge anyway."""


@dataclass(frozen=True, slots=True)
class StepKind:
    name: str
    changed: Weight
    """The weight of different outcomes, or of a step that only one side has and that is not ok."""
    absent: Weight
    """The weight of an ok step that only one side has."""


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
INPUT = StepKind("input", "decisive", "none")
GUARD = StepKind("guard", "decisive", "decisive")
CHECKS = StepKind("checks", "decisive", "decisive")
POLICY = StepKind("policy", "decisive", "none")
OUTPUT = StepKind("output", "decisive", "none")
VERIFICATION = StepKind("verification", "decisive", "none")


class StepKey(NamedTuple):
    """The key by which the steps of two scenarios are aligned."""

    layer: str
    kind: StepKind
    name: str


@dataclass(frozen=True, slots=True)
class Step:
    """One action and its outcome. Repeats of an action are merged into one step."""

    layer: str
    kind: StepKind
    name: str
    """The step's name. It is free of IDs, paths, ports and times, unless `alias` is set."""
    outcome: str
    state: State
    _: KW_ONLY
    cite: Cite | None
    detail: str = ""
    """Text that is shown but never compared."""
    count: int = 1
    ts: int | None = None
    """The time at which the outcome was settled."""
    fields: Mapping[str, Json] = field(default_factory=dict)
    """Values that are compared in addition to the outcome."""
    alias: str = ""
    """The name to align by, if that is not `name`."""
    compared: str = ""
    """The text to compare, if that is not `outcome`."""

    @property
    def key(self) -> StepKey:
        return StepKey(self.layer, self.kind, self.alias or self.name)


@dataclass(frozen=True, slots=True)
class Change:
    """A field's value on each side. None means that the field is absent."""

    name: str
    good: Json
    bad: Json


def merged(repeats: list[Step]) -> Step:
    """Merges repeats into one step: the first that failed, or else the first that is open, or else the last."""
    worst = max(repeats, key=lambda step: _WORST_LAST.index(step.state))
    return replace(repeats[-1] if worst.state == "ok" else worst, count=sum(step.count for step in repeats))


def changes(good: Mapping[str, Json], bad: Mapping[str, Json], *, is_output: bool) -> Iterator[Change]:
    """Yields the fields that differ once incidental parts, such as IDs, are removed."""
    for name in {**good, **bad}:
        ours, theirs = good.get(name), bad.get(name)
        if ours is None or theirs is None:
            differs = ours is not theirs
        else:
            differs = comparable_value(name, ours, is_output=is_output) != comparable_value(
                name, theirs, is_output=is_output
            )
        if differs:
            yield Change(name, ours, theirs)
