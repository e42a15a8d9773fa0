"""What a scenario says of itself: `scenario.json`, and a live-stack result."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from evtui import values
from evtui.formats import live_stack
from evtui.model.records import Records
from evtui.model.runner.commands import Command
from evtui.store import Record
from evtui.values import Object


@dataclass(frozen=True, slots=True)
class Declaration:
    record: Record
    id: str
    primary_path: str
    lane: str
    permutations: tuple[str, ...]
    flows: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class LiveTest:
    record: Record
    id: str
    status: str
    env: Object
    """The job's environment, as recorded with the last command."""
    checks: tuple[Record, ...]
    """The rows of the verification report."""
    coverage: Record | None

    def _part(self, index: int) -> str:
        """The model may contain dots, so only the first four split the ID."""
        return [*self.id.split(".", 4), "", "", "", ""][index]

    @property
    def agent(self) -> str:
        return values.string(self.env, "LIVE_STACK_AGENT") or self._part(2)

    @property
    def provider(self) -> str:
        return self._part(3)

    @property
    def model(self) -> str:
        return self.record.string("evidence.model") or self._part(4)

    @property
    def trace_id(self) -> str:
        """The UUID that the runner made, and used for every ID that it could not scrape."""
        return values.string(self.env, "LIVE_STACK_TRACE_ID")

    @property
    def missing_credentials(self) -> list[str]:
        """The variables whose absence kept the test from running."""
        said = self.record.string("failure|skipReason")
        is_missing = not self.record.get("commandResults") and re.search(
            r"missing|not set|credential", said, re.IGNORECASE
        )
        return re.findall(r"\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b", said) if is_missing else []

    @property
    def is_broken_build(self) -> bool:
        return self.record.string("failure").lower().startswith("infrastructure")

    @property
    def is_gated(self) -> bool:
        """Whether it stopped before its first command, for lack of a credential or an opt-in."""
        asks_opt_in = re.search(
            r"\bset \w+=|not enabled|disabled", self.record.string("failure"), re.IGNORECASE
        )
        return not self.is_broken_build and bool(
            self.missing_credentials or (asks_opt_in and not self.record.get("commandResults"))
        )

    def is_synthesized(self, key: str) -> bool:
        """Whether the runner made up, or mislabelled, this ID of its `evidence` block."""
        value = self.record.string(f"evidence.{key}")
        if key in ("hookEventId", "hookMuxEventId"):
            return value.startswith(("hook-", "hooks-mux-", "hooks-adapter-"))
        if key == "agentMuxRunId":
            return value.startswith("launch-") or (
                bool(value) and value == self.record.string("evidence.babysitterRunId")
            )
        made_up = self.trace_id or self.record.string("evidence.transportTraceId")
        return bool(value) and value == made_up


def declaration(records: Records) -> Declaration | None:
    found = sorted(records.documents(live_stack.SCENARIO), key=lambda record: record.path.count("/"))
    if not found:
        return None
    data = found[0].data
    return Declaration(
        found[0],
        values.string(data, "scenarioId"),
        values.string(data, "primaryPath"),
        values.string(data, "lane"),
        tuple(values.strings(data, "permutationIds")),
        tuple(values.strings(data, "flowIds")),
    )


def tests(records: Records, commands: Sequence[Command]) -> list[LiveTest]:
    found = []
    for record in records.documents(live_stack.LIVE_RESULT):
        envs = [command.env for command in commands if command.cite.record == record and command.env]
        env = envs[-1] if envs else {}
        checks, coverage = (
            [other for other in records.documents(format) if other.artifact.folder == record.artifact.folder]
            for format in (live_stack.LIVE_REPORT, live_stack.LIVE_COVERAGE)
        )
        id = record.string("evidence.scenarioId") or values.string(env, "LIVE_STACK_SCENARIO_ID")
        id = id or record.artifact.ids.get("scenario", "")
        checks = [check for check in checks if check.get("check")]
        found.append(
            LiveTest(record, id, record.string("status"), env, tuple(checks), next(iter(coverage), None))
        )
    return found
