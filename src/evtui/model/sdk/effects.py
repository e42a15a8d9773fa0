"""An SDK effect: its request, its resolution and its task files."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from evtui import values
from evtui.formats import sdk_runs
from evtui.formats.format import Format
from evtui.model.facts import Cite, Text
from evtui.model.sdk import returned
from evtui.model.sdk.folder import TaskDefinition, TaskResult
from evtui.model.sdk.journal import EffectClosing, EffectRequest, JournalEvent, RunEnding
from evtui.model.sdk.returned import Statement
from evtui.record import Record
from evtui.values import Json

_PROBE = re.compile(r"(?:git diff .*--(?:quiet|exit-code)|grep |test |\[ |which |command -v |cmp )[^;&]*")
_SHELL_EXIT_CODE = "exitCode|exit_code|returncode|returnCode|code"
_MOST_TASKS_BEFORE = 25
_LAST_LINES = 40
_LISTED_STATUS = {"requested": "pending", "resolved_ok": "ok", "resolved_error": "error", "failed": "error"}


@dataclass(eq=False)
class Effect:
    id: str
    request: EffectRequest | None = None
    closings: list[EffectClosing] = field(default_factory=list)
    """The effect's resolutions and cancellations. More than one is a fault."""
    files: list[Record] = field(default_factory=list)
    listed: Cite | None = None
    """The effect's entry in a task list, which is used if the journal was not captured."""
    has_elapsed: bool = False
    """True for a sleep that was due before the run's last event. The SDK continues without resolving it."""
    tasks_before: "Sequence[Effect]" = ()
    """For a breakpoint, the last tasks before it."""

    def _files(self, format: Format) -> list[Record]:
        return [record for record in self.files if record.format is format]

    def _file(self, format: Format) -> Record | None:
        return next((record for record in self.files if record.format is format and record.is_json), None)

    def _attribute(self, key: str) -> str:
        """Reads a field from the request, the task list entry or the definition, in that order of preference."""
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
        """The records of the effect's `task.json`, even if damaged."""
        return self._files(sdk_runs.TASK_DEFINITION)

    @property
    def has_result_file(self) -> bool:
        """True if the effect has the SDK's `result.json`, even a damaged one."""
        return bool(self._files(sdk_runs.TASK_RESULT))

    @property
    def blobs(self) -> list[Record]:
        return self._files(sdk_runs.TASK_BLOB)

    @property
    def stderr(self) -> list[Record]:
        return self._lines("stderr.log")

    def _lines(self, name: str) -> list[Record]:
        return [record for record in self.files if record.artifact.name.lower() == name]

    @property
    def output(self) -> Record | None:
        """The worker's own `output.json`, or a `result.json` that the SDK did not write."""
        by_hand = [
            record for record in self._lines("result.json") if record.format is not sdk_runs.TASK_RESULT
        ]
        return next(iter(self._lines("output.json") + by_hand), None)

    @property
    def is_finished(self) -> bool:
        """True if the task's files have a value to post. A `result.json` whose status is not `ok` does not count."""
        return self.result.status == "ok" if self.result else self.output is not None

    @property
    def unposted_failure(self) -> str:
        """Describes the failure in the value that is waiting to be posted, if there is one."""
        value = values.unfold(self.output.data if self.output else self.value)
        for candidate in (value, values.dig(value, "value|result")):
            code = self._exit_code_in(candidate)
            if code is not None and code != self._expected_exit_code:
                return f"exit code {code}"
            if values.has(candidate, "stack") and values.string(candidate, "name").endswith("Error"):
                return "an error"
            found = [returned.process_failure(candidate), *returned.test_summaries(candidate, self.command)]
            if failure := next((each for each in found if each and each.is_failure), None):
                return failure.words
        return ""

    @property
    def is_disputed(self) -> bool:
        """True if the effect was closed several times with different statuses."""
        return len({closing.status for closing in self.closings}) > 1

    @property
    def resolution(self) -> EffectClosing | None:
        return self.closings[0] if self.closings else None

    @property
    def request_seq(self) -> int:
        return (self.request.seq or 0) if self.request else 0

    @property
    def closing_seq(self) -> int:
        return (self.resolution.seq or 0) if self.resolution else 0

    @property
    def started(self) -> int | None:
        return self.request.ts if self.request else None

    @property
    def ended(self) -> int | None:
        return self.resolution.ts if self.resolution else None

    @cached_property
    def task(self) -> str:
        return self._attribute("taskId")

    @property
    def step(self) -> str:
        return self._attribute("stepId")

    @cached_property
    def kind(self) -> str:
        return self._attribute("kind")

    @property
    def title(self) -> str:
        return self._attribute("title")

    @property
    def heading(self) -> str:
        """A title for people: a breakpoint's question, or the effect's title, task or ID."""
        if self.is_breakpoint:
            return self.question or "Breakpoint"
        title = "" if self.title.startswith(("sleep:", "__sdk")) else self.title
        return title or self.task.removeprefix("__sdk.") or self.id

    @cached_property
    def command(self) -> str:
        return str(self.definition.command) if self.definition else ""

    @property
    def pipe(self) -> Cite | None:
        """Cites the command if it has a pipe without `pipefail`, and so returns only the last program's exit code."""
        is_piped = "|" in self.command.replace("||", "") and "pipefail" not in self.command
        return self.definition.command.cite if self.definition and is_piped else None

    @property
    def is_probe(self) -> bool:
        """True if the command exited with 1 and is a test such as `grep`, for which that is a normal answer."""
        has_expectation = self.definition is not None and self.definition.expected_exit_code.value is not None
        is_no = values.integer(self.value, "exitCode") == 1
        return is_no and not has_expectation and _PROBE.fullmatch(self.command) is not None

    @property
    def question(self) -> str:
        """A breakpoint's question."""
        question = self.definition.question if self.definition else ""
        return "" if question == "breakpoint" else str(question)

    @property
    def inputs(self) -> Json:
        return self.definition.get("inputs") if self.definition else None

    @property
    def input_file(self) -> Json:
        return next((record.data for record in self._lines("input.json") + self._lines("inputs.json")), None)

    @property
    def is_breakpoint(self) -> bool:
        return self.kind == "breakpoint"

    @property
    def is_sleep(self) -> bool:
        return self.kind == "sleep"

    @property
    def is_subprocess(self) -> bool:
        return self.kind == "subprocess"

    @property
    def wakes_at(self) -> int | None:
        """When a sleep is due. Its label has the time too, unless the author gave it another label."""
        if self.definition and self.definition.wakes_at:
            return self.definition.wakes_at.value
        return values.millis(self._attribute("label").removeprefix("sleep:"))

    @cached_property
    def status(self) -> str:
        """`pending`, `ok`, `error` or `cancelled`."""
        if self.resolution:
            return self.resolution.status
        if self.has_elapsed:
            return "ok"
        listed = self._attribute("status") if self.listed and not self.request else "pending"
        return _LISTED_STATUS.get(listed, listed or "pending")

    @property
    def error(self) -> str:
        if self.resolution and self.resolution.error:
            return str(self.resolution.error)
        return str(self.result.error) if self.result else self._attribute("error.message")

    @cached_property
    def value(self) -> Json:
        if self.result is None:
            return None
        blob = self.result.value_file.replace("\\", "/").rpartition("/")[2]
        return next(
            (r.data for r in self.files if blob and r.artifact.name.lower() == blob.lower()),
            self.result.get("result|value"),
        )

    @property
    def has_value(self) -> bool:
        """True if the posted value was captured."""
        return self.result is not None and (bool(self.blobs) or not self.result.is_in_blob)

    @property
    def value_as_json(self) -> str:
        return values.dumps(self.value) if self.has_value else ""

    @property
    def printed(self) -> str:
        """The output or error text in a shell task's result."""
        return values.string(self.value, "stderr|stdout|error.message|error")

    @property
    def has_exit_code(self) -> bool:
        return self.kind == "shell" or values.has(self.value, "exitCode|exit_code")

    @cached_property
    def hidden_failure(self) -> str:
        """Describes the failure that an `ok` result reports in the SDK's shell task fields, if there is one."""
        value = self.value
        if type(value) is not dict or self.status != "ok":
            return ""
        code = self._exit_code_in(value)
        if code is not None and code != self._expected_exit_code:
            return f"exit code {code}"
        if code is None and value.get("timedOut") is True:
            return "a timeout"
        return "success: false" if value.get("success") is False and not code else ""

    def _exit_code_in(self, value: Json) -> int | None:
        return values.integer(value, _SHELL_EXIT_CODE if self.kind == "shell" else "exitCode|exit_code")

    @cached_property
    def _expected_exit_code(self) -> int:
        return (self.definition.expected_exit_code.value or 0) if self.definition else 0

    @cached_property
    def _statements(self) -> list[tuple[Statement, Cite]]:
        """The statements of success or failure in the result, the worker's output and the command's logs."""
        if self.status != "ok" or self.is_breakpoint:
            return []
        found = []
        for value, cite in self._returned:
            found.append((returned.statement(values.unfold(value)), cite))
            if self.kind == "shell" or values.has(value, "exitCode|stdout"):
                found += [(summary, cite) for summary in returned.test_summaries(value, self.command)]
        for stream in ("stdout.log", "stderr.log"):
            if lines := self._lines(stream)[-_LAST_LINES:]:
                printed = "\n".join(line.text for line in lines)
                found += [
                    (summary, Cite(lines[-1])) for summary in returned.test_summaries(printed, self.command)
                ]
        own = (
            (each, cite)
            for each, cite in found
            if each and not (each.is_count and returned.is_analysis_task(self.task))
        )
        return [(each, cite.at(each.field) if each.field else cite) for each, cite in own]

    @property
    def _returned(self) -> Iterator[tuple[Json, Cite]]:
        if self.result:
            yield self.value, self.result.value_cite
        if self.output:
            yield self.output.data, Cite(self.output)

    @cached_property
    def statement(self) -> Statement | None:
        """The most significant statement of success or failure in the effect's results. Failures come first."""
        found = (each for each, _ in self._statements)
        return min(found, key=lambda each: (not each.is_failure, not each.is_of_tests), default=None)

    @cached_property
    def reported_failure(self) -> Text | None:
        """Describes any failure that an `ok` result reports. Output is ignored if the command is expected to fail."""
        if self.hidden_failure and self.result:
            words = self.hidden_failure
            if words.startswith("exit code"):
                words += f" where {self._expected_exit_code} was expected"
            return Text(words, self.result.value_cite)
        if self._expected_exit_code:
            return None
        return next((Text(each.words, cite) for each, cite in self._statements if each.is_failure), None)

    @property
    def is_refused(self) -> bool:
        return self.is_breakpoint and self.status == "ok" and returned.is_refusal(self.value)

    @property
    def lacks_answer(self) -> bool:
        """True if the value posted to a breakpoint is empty, a timeout or a task's result."""
        if not self.is_breakpoint or self.status != "ok" or not self.has_value:
            return False
        if returned.has_timed_out(self.value):
            return True
        if returned.has_answer_field(self.value):
            return False
        return self.value in (None, "", {}, {"approved": None}) or self.copied_from is not None

    @property
    def copied_from(self) -> "Effect | None":
        """The task whose result was posted as this breakpoint's answer."""
        if not self.value or not isinstance(self.value, dict):
            return None
        return next((task for task in reversed(self.tasks_before) if task.value == self.value), None)

    @property
    def feedback(self) -> str:
        """A person's words beside the answer to a breakpoint."""
        return values.string(self.value, "feedback|reason|comment|response") if self.is_breakpoint else ""

    @property
    def has_failed(self) -> bool:
        return self.status == "error" or bool(self.hidden_failure) or self.is_refused

    def contradictions(self) -> Iterator[tuple[Text, str]]:
        """Yields each value in the task files that differs from the journal, with the journal's value."""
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
        """The location of the effect's ID."""
        event = self.resolution or self.request
        return event.effect_id.cite if event else self.cite

    @property
    def name(self) -> str:
        return self.task.replace("__sdk.", "a ")

    @property
    def label(self) -> str:
        if self.task.startswith("__sdk."):
            return f"a {self.task.removeprefix('__sdk.')} (effect {self.id})"
        return f"task {self.task} (effect {self.id})" if self.task else f"effect {self.id}"


def _differences(file: Record, expected: dict[str, str]) -> Iterator[tuple[Text, str]]:
    for key, value in expected.items():
        if value and (found := file.string(key)) not in ("", value):
            yield Text(found, Cite(file, key)), value


def effects_of(journal: Sequence[JournalEvent], files: dict[str, list[Record]]) -> dict[str, Effect]:
    """Builds a journal's effects, by ID. `files` has the records of each task folder, by effect ID."""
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
    last = max((event.ts or 0 for event in journal), default=0)
    has_completed = any(isinstance(event, RunEnding) and event.is_completion for event in journal)
    tasks: list[Effect] = []
    for effect in effects.values():
        if effect.is_breakpoint:
            effect.tasks_before = tasks[-_MOST_TASKS_BEFORE:]
        else:
            tasks.append(effect)
        if not effect.closings and effect.is_sleep:
            effect.has_elapsed = has_completed or (effect.wakes_at or last + 1) <= last
    return effects
