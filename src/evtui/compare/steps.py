"""The unit of comparison: something that a layer did, and how it came out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from evtui.model import Cite
from evtui.values import Json

State = Literal["ok", "failed", "open"]
Weight = Literal["decisive", "supporting", "none"]
"""A `supporting` difference is a divergence only between scenarios that diverge anyway."""


@dataclass(frozen=True, slots=True)
class Kind:
    name: str
    changed: Weight
    """What it means that the outcomes differ, or that only one side has the step and it went wrong."""
    absent: Weight
    """What it means that only one side has the step, and it went well."""


RUN = Kind("run", "decisive", "decisive")
TASK = Kind("task", "decisive", "decisive")
CHECK = Kind("check", "decisive", "none")
COMMAND = Kind("command", "decisive", "none")
HOOK = Kind("hook", "decisive", "supporting")
TOOL_HOOK = Kind("hook", "decisive", "none")
# A model picks its own tools and a client retries, so two good runs differ in these.
TOOL = Kind("tool", "supporting", "none")
EVENT = Kind("event", "supporting", "none")
REQUEST = Kind("request", "supporting", "none")
SESSION = Kind("session", "supporting", "none")
PLAN = Kind("plan", "decisive", "none")
POLICY = Kind("policy", "decisive", "none")
OUTPUT = Kind("output", "decisive", "none")
VERIFICATION = Kind("verification", "decisive", "none")


@dataclass(frozen=True, slots=True)
class Step:
    """Repeats are one step, with the outcome that stood in the end."""

    layer: str
    kind: Kind
    name: str
    """Free of IDs, paths, ports and times, unless it has an alias."""
    outcome: str
    state: State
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
    def key(self) -> tuple[str, Kind, str]:
        return self.layer, self.kind, self.alias or self.name


@dataclass(frozen=True, slots=True)
class Change:
    """A value on each side. None is absence."""

    name: str
    good: Json
    bad: Json
