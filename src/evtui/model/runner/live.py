"""Reads a scenario's description of itself: `scenario.json` and the live-stack result."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from evtui import values
from evtui.formats import live_stack
from evtui.formats.identifiers import is_synthesized_run_id
from evtui.model.facts import Cite, Text, TypedRecord, first_filled, read_text, text, texts
from evtui.model.records import Records
from evtui.model.runner.commands import Command
from evtui.record import Record
from evtui.values import Json, Object

_LACKS_SOMETHING = re.compile(r"missing|not set|credential", re.IGNORECASE)
_VARIABLE = re.compile(r"\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b")
_ASKS_OPT_IN = re.compile(
    r"\bset \w+=|not enabled|(?:test|lane|scenario|suite)s? (?:is |are )?disabled", re.IGNORECASE
)
_NO_RUN = re.compile(
    r"\bno (?:\S*\.a5c/runs|(?:babysitter )?runs?\b)|runs\S* .{0,20}(?:empty|not found)", re.IGNORECASE
)
_SETTING = re.compile(r"LIVE_STACK_(?:\w+_MODE|BRIDGE_\w+|INTERACTIVE|INTEGRATION_TYPE|AGENT_PATH|LAYERS)")
_CHECKED_LAYERS = {"install": "setup", "proxy": "transport", "hook": "hook", "babysitter": "sdk"}


@dataclass(frozen=True, slots=True)
class _Document:
    record: Record

    @property
    def cite(self) -> Cite:
        return Cite(self.record)

    @property
    def data(self) -> Json:
        return self.record.data


class Declaration(_Document):
    """The scenario's `scenario.json`."""

    id = text("scenarioId")
    primary_path = text("primaryPath")
    lane = text("lane")
    install_mode = text("installMode")

    @property
    def permutations(self) -> list[Text]:
        return _each_text(self.record, "permutationIds")

    @property
    def flows(self) -> list[Text]:
        return _each_text(self.record, "flowIds")

    @property
    def claims_cite(self) -> Cite | None:
        return first_filled(self.record, "permutationIds|flowIds")

    @property
    def credential_gate(self) -> Cite | None:
        return first_filled(self.record, "requiredEnv|credentials|requiredCredentials")

    @property
    def capability_gate(self) -> Cite | None:
        return first_filled(self.record, "capabilityGate|capabilityGates")

    @property
    def out_of_scope(self) -> Cite | None:
        return first_filled(self.record, "outOfScope")


class LiveCheck(TypedRecord):
    """A row of the verification report."""

    name = text("check")
    status = text("status")
    detail = text("detail")

    @property
    def layer(self) -> str:
        """`setup`, `transport`, `hook`, `sdk` or `agent`."""
        return next((layer for word, layer in _CHECKED_LAYERS.items() if word in self.name), "agent")

    @property
    def is_of_run(self) -> bool:
        return self.name.startswith("babysitter-")

    @property
    def found_no_run(self) -> bool:
        return self.layer == "sdk" and _NO_RUN.search(self.detail) is not None

    @property
    def is_of_process_file(self) -> bool:
        return self.name.startswith("process-")

    @property
    def is_of_completion(self) -> bool:
        """True for the checks of run completion, which only count the journal's files."""
        return self.name in ("babysitter-run-completion", "babysitter-completion-proof")

    @property
    def is_of_stop_hooks(self) -> bool:
        """True for the check of the stop hooks, which only looks for a hook log."""
        return self.name == "stop-hooks"


class IdName(StrEnum):
    """The runner's and the requirements' name for each identifier, from the gateway down."""

    AGENT_RUN = "agentMuxRunId"
    SESSION = "agentMuxSessionId"
    HOOK = "hookEventId"
    HOOK_EVENT = "hookMuxEventId"
    SDK_RUN = "babysitterRunId"
    EFFECT = "babysitterEffectId"
    TRACE = "transportTraceId"


@dataclass(frozen=True, slots=True)
class LiveTest(_Document):
    id: str
    commands: tuple[Command, ...]
    env: Object
    """The job's environment, as recorded with the last command."""
    checks: tuple[LiveCheck, ...]
    coverage: Record | None

    status = text("status")
    failure = text("failure")
    skip_reason = text("skipReason")
    missing_ids = texts("missingTraceIds")

    @property
    def reason(self) -> Text:
        """Why the test failed or was skipped."""
        return self.failure or self.skip_reason

    @property
    def behaviour_failures(self) -> list[Text]:
        return _each_text(self.record, "behaviorFailures")

    @property
    def first_failure(self) -> str:
        return self.reason or next(iter(self.behaviour_failures), "")

    def _part(self, index: int) -> str:
        """One dot-separated part of the scenario ID. The last part is the model, which may contain dots."""
        parts = self.id.split(".", 4)
        return parts[index] if index < len(parts) else ""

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
    def install_mode(self) -> str:
        summarised = self.coverage.string("installMode") if self.coverage else ""
        return values.string(self.env, "LIVE_STACK_INSTALL_MODE") or summarised

    @property
    def settings(self) -> dict[str, str]:
        """The job's variables that choose how the test runs."""
        return {name: values.as_text(value) for name, value in self.env.items() if _SETTING.fullmatch(name)}

    @property
    def required_credentials(self) -> str:
        return values.string(self.env, "LIVE_STACK_REQUIRED_ENV")

    @property
    def trace_id(self) -> str:
        """The UUID that the runner made, and used for every ID that it could not scrape."""
        return values.string(self.env, "LIVE_STACK_TRACE_ID")

    @property
    def _has_begun(self) -> bool:
        return bool(self.record.get("commandResults"))

    @property
    def missing_credentials(self) -> list[str]:
        """The variables whose absence kept the test from running."""
        if self._has_begun or not _LACKS_SOMETHING.search(self.reason):
            return []
        # Node's error codes look like variables.
        return [name for name in _VARIABLE.findall(self.reason) if not name.startswith("ERR_")]

    @property
    def is_broken_build(self) -> bool:
        return self.failure.lower().startswith("infrastructure")

    @property
    def is_gated(self) -> bool:
        """True if the test stopped before its first command, for lack of a credential or an opt-in."""
        if self.is_broken_build or self._has_begun:
            return False
        return bool(self.missing_credentials or _ASKS_OPT_IN.search(self.failure))

    @property
    def passed_checks(self) -> list[LiveCheck]:
        return [check for check in self.checks if check.status == "passed"]

    @property
    def has_known_fault(self) -> bool:
        """True if a gate, the build, a command or a check explains a failure."""
        return (
            self.is_gated
            or self.is_broken_build
            or any(command.has_failed for command in self.commands)
            or any(check.status == "failed" for check in self.checks)
            or bool(self.record.get("behaviorFailures"))
        )

    def reported(self, name: str) -> Text:
        """An ID that the runner scraped from output or made up."""
        return read_text(self, f"evidence.{name}")

    def is_copy_of_sdk_run(self, name: str) -> bool:
        value = self.reported(name)
        return name != IdName.SDK_RUN and bool(value) and value == self.reported(IdName.SDK_RUN)

    def is_synthesized(self, name: str) -> bool:
        """True if the runner made up or mislabelled this ID."""
        value = self.reported(name)
        if name in (IdName.HOOK, IdName.HOOK_EVENT):
            return value.startswith(("hook-", "hooks-mux-", "hooks-adapter-"))
        if name == IdName.AGENT_RUN:
            return is_synthesized_run_id(value) or self.is_copy_of_sdk_run(name)
        return bool(value) and value == (self.trace_id or self.reported(IdName.TRACE))


def _each_text(record: Record, path: str) -> list[Text]:
    listed = values.strings(record.data, path)
    return [Text(item, Cite(record, f"{path}.{number}")) for number, item in enumerate(listed)]


def declaration(records: Records) -> Declaration | None:
    found = records.documents(live_stack.SCENARIO)
    return Declaration(min(found, key=lambda record: record.path.count("/"))) if found else None


def checks(records: Records) -> list[LiveCheck]:
    """The rows of every verification report, even of a report with no result file beside it."""
    return [LiveCheck(row) for row in records.documents(live_stack.LIVE_REPORT)]


def failed_checks(records: Records, tests: Sequence[LiveTest]) -> list[LiveCheck]:
    """The failed checks, except those of a test that passed or was skipped anyway."""
    overruled = {check for test in tests if test.status != "failed" for check in test.checks}
    return [check for check in checks(records) if check.status == "failed" and check not in overruled]


def tests(records: Records, commands: Sequence[Command]) -> list[LiveTest]:
    return [_test(records, result, commands) for result in records.documents(live_stack.LIVE_RESULT)]


def _test(records: Records, result: Record, commands: Sequence[Command]) -> LiveTest:
    def is_beside(record: Record) -> bool:
        return record.artifact.folder == result.artifact.folder

    own = tuple(command for command in commands if command.cite.record == result)
    env = next((command.env for command in reversed(own) if command.env), {})
    id = result.string("evidence.scenarioId") or values.string(env, "LIVE_STACK_SCENARIO_ID")
    return LiveTest(
        record=result,
        id=id or result.artifact.ids.get("scenario", ""),
        commands=own,
        env=env,
        checks=tuple(check for check in checks(records) if check.name and is_beside(check)),
        coverage=next(filter(is_beside, records.documents(live_stack.LIVE_COVERAGE)), None),
    )
