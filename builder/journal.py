"""An SDK run's journal, and the state that follows from it."""

from collections import Counter
from dataclasses import dataclass, field

from builder.files import Json, pretty
from builder.world import sha256

TERMINAL = {
    "RUN_COMPLETED": "completed",
    "RUN_FAILED": "failed",
    "RUN_HALTED": "halted",
    "PROCESS_RUNTIME_ERROR": "failed",
}


def seal(event: Json) -> str:
    """A journal file's text, with the checksum of this event."""
    body = {key: value for key, value in event.items() if key != "checksum"}
    return pretty(body | {"checksum": sha256(pretty(body))})


@dataclass
class Effect:
    id: str
    task: str
    step: str
    key: str
    kind: str
    definition: Json
    requested_at: str = ""
    status: str = "requested"
    resolved_at: str | None = None

    def ref(self, name: str) -> str:
        return f"tasks/{self.id}/{name}.json"

    @property
    def labels(self) -> list[str]:
        return list(self.definition["labels"])


@dataclass
class Journal:
    run_id: str
    run_dir: str
    process: str
    proof: str
    events: list[Json] = field(default_factory=list)
    """The journal's events, in the form that `run:events` prints."""
    effects: dict[str, Effect] = field(default_factory=dict)
    ending: str | None = None

    @property
    def pending(self) -> list[Effect]:
        return [effect for effect in self.effects.values() if effect.status == "requested"]

    @property
    def pending_by_kind(self) -> dict[str, int]:
        return dict(Counter(effect.kind for effect in self.pending))

    @property
    def state(self) -> str:
        return self.ending or ("waiting" if self.pending else "created")

    @property
    def head(self) -> Json:
        return {key: self.events[-1][key] for key in ("seq", "ulid")}
