"""An SDK effect: its request, its resolution and its task files."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from evtui import values
from evtui.formats import sdk_runs
from evtui.formats.format import Format
from evtui.model.facts import Cite, Text
from evtui.model.sdk.folder import TaskDefinition, TaskResult
from evtui.model.sdk.journal import EffectClosing, EffectRequest, JournalEvent
from evtui.store import Record
from evtui.values import Json

_LISTED_STATUS = {"requested": "pending", "resolved_ok": "ok", "resolved_error": "error", "failed": "error"}


@dataclass(eq=False)
class Effect:
    id: str
    request: EffectRequest | None = None
    closings: list[EffectClosing] = field(default_factory=list)
    """More than one is a fault."""
    files: list[Record] = field(default_factory=list)
    listed: Cite | None = None
    """Its entry in a task list, which stands in where the journal was not captured."""

    def _files(self, format: Format) -> list[Record]:
        return [record for record in self.files if record.format is format]

    def _file(self, format: Format) -> Record | None:
        return next((record for record in self.files if record.format is format and record.is_json), None)

    def _described(self, key: str) -> str:
        """By its request, or else its entry in a task list, or else its definition."""
        if self.request and (found := self.request.string(f"data.{key}")):
            return found
        if self.listed and (found := self.listed.record.string(self.listed.at(key).field)):
            return found
        return self.definition.string(key) if self.definition else ""

    @cached_property
    def definition(self) -> TaskDefinition | None:
        record = self._file(sdk_runs.TASK_DEFINITION)
        return TaskDefinition(record) if record else None

    @cached_property
    def result(self) -> TaskResult | None:
        record = self._file(sdk_runs.TASK_RESULT)
        return TaskResult(record) if record else None

    @property
    def definition_records(self) -> list[Record]:
        """Its `task.json`, even if damaged."""
        return self._files(sdk_runs.TASK_DEFINITION)

    @property
    def has_result_file(self) -> bool:
        """Even a damaged one."""
        return bool(self._files(sdk_runs.TASK_RESULT))

    @property
    def blobs(self) -> list[Record]:
        return self._files(sdk_runs.TASK_BLOB)

    @property
    def stderr(self) -> list[Record]:
        return [record for record in self.files if record.artifact.name.lower() == "stderr.log"]

    @property
    def output(self) -> Record | None:
        """The worker's own `output.json`."""
        return next((record for record in self.files if record.artifact.name.lower() == "output.json"), None)

    @property
    def resolution(self) -> EffectClosing | None:
        return self.closings[0] if self.closings else None

    @property
    def started(self) -> int | None:
        return self.request.ts if self.request else None

    @property
    def ended(self) -> int | None:
        return self.resolution.ts if self.resolution else None

    @property
    def task(self) -> str:
        return self._described("taskId")

    @property
    def step(self) -> str:
        return self._described("stepId")

    @property
    def kind(self) -> str:
        return self._described("kind")

    @property
    def title(self) -> str:
        return self._described("title")

    @property
    def is_breakpoint(self) -> bool:
        return self.kind == "breakpoint"

    @property
    def is_sleep(self) -> bool:
        return self.kind == "sleep"

    @cached_property
    def status(self) -> str:
        """`pending`, `ok`, `error` or `cancelled`."""
        if self.resolution:
            return self.resolution.status
        listed = self._described("status") if self.listed and not self.request else "pending"
        return _LISTED_STATUS.get(listed, listed or "pending")

    @property
    def error(self) -> str:
        if self.resolution and self.resolution.error:
            return str(self.resolution.error)
        return str(self.result.error) if self.result else self._described("error.message")

    @property
    def value(self) -> Json:
        if self.result is None:
            return None
        blob = self.result.value_file.replace("\\", "/").rpartition("/")[2]
        return next(
            (r.data for r in self.files if blob and r.artifact.name.lower() == blob.lower()),
            self.result.get("result|value"),
        )

    @property
    def printed(self) -> str:
        """What a shell task's result kept of its output."""
        return values.string(self.value, "stderr|stdout|error.message|error")

    @cached_property
    def hidden_failure(self) -> str:
        """How an `ok` result says that it failed, if it does."""
        value = self.value
        if (
            type(value) is not dict
            or ("exitCode" not in value and "success" not in value)
            or self.status != "ok"
        ):
            return ""
        code = values.integer(value, "exitCode")
        expected = self.definition.expected_exit_code.value if self.definition else None
        if code is not None and code != (expected or 0):
            return f"exit code {code}"
        return "success: false" if value.get("success") is False and not code else ""

    @property
    def is_refused(self) -> bool:
        return self.is_breakpoint and values.dig(self.value, "approved") is False

    @property
    def has_failed(self) -> bool:
        return self.status == "error" or bool(self.hidden_failure) or self.is_refused

    def contradictions(self) -> Iterator[tuple[Text, str]]:
        """Each value in its task files that differs from the journal's, with the journal's."""
        identity = {"effectId": self.id, "taskId": self.request.string("data.taskId") if self.request else ""}
        if self.definition:
            yield from _differences(self.definition, identity)
        if self.result:
            yield from _differences(
                self.result, identity | {"status": self.status if self.resolution else ""}
            )

    @property
    def cite(self) -> Cite:
        record = self.resolution or self.request
        return Cite(record) if record else self.listed or Cite(self.files[0])

    @property
    def id_cite(self) -> Cite:
        """Where its ID is written."""
        event = self.resolution or self.request
        return event.effect_id.cite if event else self.cite

    @property
    def label(self) -> str:
        if self.task.startswith("__sdk."):
            return f"a {self.task.removeprefix('__sdk.')} (effect {self.id})"
        return f"task {self.task} (effect {self.id})" if self.task else f"effect {self.id}"


def _differences(file: Record, expected: dict[str, str]) -> Iterator[tuple[Text, str]]:
    for key, value in expected.items():
        if value and (found := file.string(key)) not in ("", value):
            yield Text(found, Cite(file, key)), value


def effects_of(journal: Iterable[JournalEvent], files: dict[str, list[Record]]) -> dict[str, Effect]:
    """`files` are those of each task folder."""
    effects: dict[str, Effect] = {}
    for event in journal:
        if isinstance(event, (EffectRequest, EffectClosing)):
            id = event.string("data.effectId")
            if (effect := effects.get(id)) is None:
                effect = effects[id] = Effect(id, files=files.get(id, []))
            if isinstance(event, EffectClosing):
                effect.closings.append(event)
            elif effect.request is None:
                effect.request = event
    return effects
