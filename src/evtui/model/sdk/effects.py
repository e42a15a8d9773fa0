"""An SDK effect: its request, its resolution and its task files."""

from dataclasses import dataclass, field
from functools import cached_property

from evtui import values
from evtui.formats import sdk_runs
from evtui.formats.format import Format
from evtui.model.facts import Cite
from evtui.store import Record
from evtui.values import Json

_LISTED_STATUS = {"requested": "pending", "resolved_ok": "ok", "resolved_error": "error", "failed": "error"}


@dataclass(eq=False)
class Effect:
    id: str
    request: Record | None = None
    closings: list[Record] = field(default_factory=list)
    """Its EFFECT_RESOLVED and EFFECT_CANCELLED events; more than one is a fault."""
    files: list[Record] = field(default_factory=list)
    listed: Cite | None = None
    """Its entry in a task list, which stands in where the journal was not captured."""

    def _file(self, format: Format) -> Record | None:
        return next((record for record in self.files if record.format is format and record.is_json), None)

    def _said(self, key: str) -> str:
        if self.request and (said := self.request.string(f"data.{key}")):
            return said
        if self.listed and (said := self.listed.record.string(self.listed.at(key).field)):
            return said
        return self.definition.string(key) if self.definition else ""

    @cached_property
    def definition(self) -> Record | None:
        return self._file(sdk_runs.TASK_DEFINITION)

    @cached_property
    def result(self) -> Record | None:
        return self._file(sdk_runs.TASK_RESULT)

    @property
    def output(self) -> Record | None:
        """The worker's own `output.json`."""
        return next((record for record in self.files if record.artifact.name.lower() == "output.json"), None)

    @property
    def resolution(self) -> Record | None:
        return self.closings[0] if self.closings else None

    @property
    def task(self) -> str:
        return self._said("taskId")

    @property
    def step(self) -> str:
        return self._said("stepId")

    @property
    def kind(self) -> str:
        return self._said("kind")

    @property
    def title(self) -> str:
        return self._said("title")

    @cached_property
    def status(self) -> str:
        """`pending`, `ok`, `error` or `cancelled`."""
        if self.closings:
            closing = self.closings[0]
            return (
                "cancelled" if closing.type == "EFFECT_CANCELLED" else closing.string("data.status") or "ok"
            )
        listed = self._said("status") if self.listed and not self.request else "pending"
        return _LISTED_STATUS.get(listed, listed or "pending")

    @property
    def error(self) -> str:
        said = self.resolution.string("data.error.message|data.error") if self.resolution else ""
        return said or (
            self.result.string("error.message|error") if self.result else self._said("error.message")
        )

    @property
    def value(self) -> Json:
        if self.result is None:
            return None
        blob = self.result.string("resultRef").replace("\\", "/").rpartition("/")[2]
        return next(
            (r.data for r in self.files if blob and r.artifact.name.lower() == blob.lower()),
            self.result.get("result|value"),
        )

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
        expected = self.definition and self.definition.get("shell.expectedExitCode|expectedExitCode")
        if code is not None and code != (values.whole(expected) or 0):
            return f"exit code {code}"
        return "success: false" if value.get("success") is False and not code else ""

    @property
    def is_refused(self) -> bool:
        return self.kind == "breakpoint" and values.dig(self.value, "approved") is False

    @property
    def has_failed(self) -> bool:
        return self.status == "error" or bool(self.hidden_failure) or self.is_refused

    @property
    def cite(self) -> Cite:
        record = self.resolution or self.request
        return Cite(record) if record else self.listed or Cite(self.files[0])

    @property
    def label(self) -> str:
        if self.task.startswith("__sdk."):
            return f"a {self.task.removeprefix('__sdk.')} (effect {self.id})"
        return f"task {self.task} (effect {self.id})" if self.task else f"effect {self.id}"
