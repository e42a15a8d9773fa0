"""Reads the output of the Babysitter SDK's `babysitter` commands.

The output is found in saved files, in the run and task summaries that a test writes, in an agent's tool results, and
in hook payloads.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from evtui import values
from evtui.formats import sdk_cli
from evtui.formats.format import Format
from evtui.formats.recognition import of_document
from evtui.model.agent.session import Session
from evtui.model.facts import Cite, Fact, Text, flag, number, text
from evtui.model.records import Records
from evtui.record import Record
from evtui.text import base_name
from evtui.values import Object


@dataclass(frozen=True)
class Output:
    """What one `babysitter` command printed."""

    format: Format
    data: Object
    cite: Cite
    run: str = ""
    """The SDK run's ID, if the output or the summary that holds it has one."""
    tool_call: str = ""
    agent_run: Session | None = None
    hook_payload: Record | None = None
    """The hook's payload, if the output was found there as a tool's response."""

    error = text("lastEvent.data.error.message|error.message|error")
    reason = text("reason")
    completion_proof = text("completionProof")

    @property
    def payload(self) -> str:
        """The data that a Babysitter process attached when it halted its run, as text."""
        return values.as_text(self.data.get("payload"))

    @property
    def clues(self) -> list[str]:
        """The journal file name or effect IDs in the output, by which its run can be found."""
        posted = re.split(r"[/\\]", values.string(self.data, "resultRef"))[1:2]
        return [values.string(self.data, "lastEvent.filename|tasks.0.effectId|effect.effectId"), *posted]

    @property
    def is_saved(self) -> bool:
        """True if the output was saved in a file, and not just found in a tool's result."""
        return not self.agent_run and not self.hook_payload


class CreateOutput(Output):
    """The output of `run:create`."""

    run_id = text("runId")
    run_dir = text("runDir")

    @property
    def folder_name(self) -> Text:
        return Text(base_name(self.run_dir), self.run_dir.cite)

    @property
    def first_iteration(self) -> Fact[bool]:
        return Fact(bool(self.data.get("initialIteration")), self.cite.at("initialIteration"))


class IterateOutput(Output):
    """The output of `run:iterate`."""

    status = text("status")

    @property
    def is_failed_or_idle(self) -> bool:
        """True if the iteration failed, or found nothing to do."""
        return self.status in ("none", "failed")


class StatusOutput(Output):
    """The output of `run:status`."""

    state = text("state")
    last_seq = number("lastEvent.seq")


class HaltOutput(Output):
    """The output of `run:halt`."""

    final_status = text("finalStatus")


class TaskListOutput(Output):
    """The output of `task:list`."""

    @property
    def entries(self) -> dict[str, Cite]:
        """The listed tasks by effect ID. Empty unless this is a whole document or a summary's final list."""
        if self.cite.field not in ("", "tasks"):
            return {}
        key = "effects" if self.cite.record.get("effects") else "tasks"
        return {
            id: Cite(self.cite.record, f"{key}.{index}")
            for index, task in enumerate(values.items(self.data, "tasks"))
            if (id := values.string(task, "effectId"))
        }

    @property
    def pending_effect_ids(self) -> list[str]:
        return [
            values.string(task, "effectId")
            for task in values.objects(self.data, "tasks")
            if values.string(task, "status") in ("requested", "pending", "")
        ]


class PostOutput(Output):
    """The output of `task:post`."""

    @property
    def possible_effect_ids(self) -> list[str]:
        """The candidates for the effect's ID. Some releases name the effect only as a folder in the result's path."""
        return re.split(r"[/\\]", values.string(self.data, "effectId|resultRef"))


class SessionOutput(Output):
    """The output of `session:init`, `session:associate`, `session:state` or `session:whoami`."""

    session = text("sessionId")
    source = text("resolvedFrom")
    env_var_matches_session = flag("envVarMatches")

    @property
    def is_whoami(self) -> bool:
        return "resolvedFrom" in self.data


class InstallOutput(Output):
    """The output of `harness:install` or `harness:install-plugin`."""

    harness = text("harness")
    installer = text("installer")
    status = text("status")
    success = flag("success")
    is_dry_run = flag("dryRun")
    message = text("error.message|error|warning|output|summary")

    @property
    def is_unsupported(self) -> bool:
        return self.status == "unsupported"

    @property
    def has_failed(self) -> bool:
        """True if the install failed or is not supported."""
        return self.status in ("unsupported", "failed") or self.success.value is False

    @property
    def reports_no_error(self) -> bool:
        return self.success.value is not False and not self.data.get("error")

    @property
    def is_plugin_install(self) -> bool:
        return "plugin" in f"{self.cite.record.artifact.name} {values.string(self.data, 'summary')}".lower()

    @property
    def has_install_location(self) -> bool:
        """True if the output has the install's location, target or command."""
        return bool(values.dig(self.data, "location|target|command"))

    @property
    def was_already_installed(self) -> bool:
        return "already" in values.string(self.data, "summary|warning")

    def is_fixed_by(self, later: "InstallOutput") -> bool:
        return bool(later.success) and (later.harness, later.installer) == (self.harness, self.installer)


_KINDS: dict[Format, type[Output]] = {
    sdk_cli.CLI_RUN_CREATE: CreateOutput,
    sdk_cli.CLI_RUN_ITERATE: IterateOutput,
    sdk_cli.CLI_RUN_STATUS: StatusOutput,
    sdk_cli.CLI_RUN_EVENTS: Output,
    sdk_cli.CLI_TASK_LIST: TaskListOutput,
    sdk_cli.CLI_TASK_POST: PostOutput,
    sdk_cli.CLI_TASK_CANCEL: Output,
    sdk_cli.CLI_TASK_SHOW: Output,
    sdk_cli.CLI_RUN_HALT: HaltOutput,
    sdk_cli.CLI_SESSION: SessionOutput,
    sdk_cli.CLI_INSTALL: InstallOutput,
}
_IN_RUN_SUMMARY = {
    "create": sdk_cli.CLI_RUN_CREATE,
    "iterations": sdk_cli.CLI_RUN_ITERATE,
    "status": sdk_cli.CLI_RUN_STATUS,
}

_O = TypeVar("_O", bound=Output)


def of_kind(kind: type[_O], outputs: Iterable[Output]) -> list[_O]:
    return [output for output in outputs if isinstance(output, kind)]


def outputs(records: Records, agent_runs: Sequence[Session]) -> list[Output]:
    found = [_output(record.format, record.data, Cite(record)) for record in records.documents(*_KINDS)]
    for record in records.documents(sdk_cli.RUN_SUMMARY):
        found += _in_run_summary(record)
    for record in records.documents(sdk_cli.TASK_SUMMARY):
        found += _in_task_summary(record)
    for session in agent_runs:
        for result in session.sdk_results:
            for format, data in printed_by_the_sdk(result.content):
                output = _output(format, data, result.message.cite)
                found.append(replace(output, tool_call=str(result.tool_call), agent_run=session))
    return found


def in_hook_payload(response: Fact[values.Json], tool_call: str) -> Iterator[Output]:
    """The SDK's output in a tool's response that was passed to a hook."""
    for format, data in printed_by_the_sdk(response.value):
        output = _output(format, data, response.cite)
        yield replace(output, tool_call=tool_call, hook_payload=response.cite.record)


def _output(format: Format, data: Object, cite: Cite) -> Output:
    run = values.string(data, "runId|metadata.runId|state.runId|events.0.data.runId")
    if format is sdk_cli.CLI_RUN_HALT:
        run = base_name(values.string(data, "runDir"))
    return _KINDS[format](format, data, cite, run)


def printed_by_the_sdk(value: values.Json) -> Iterator[tuple[Format, Object]]:
    texts = (leaf for _, leaf in values.leaves(value) if isinstance(leaf, str) and '"' in leaf)
    for document in [value, *(document for leaf in texts for document in values.embedded(leaf))]:
        if isinstance(document, dict) and (format := of_document(document)) and format in _KINDS:
            yield format, document


def _summarised_run(summary: Record) -> str:
    return summary.string("runId") or summary.artifact.ids.get("sdk_run", "")


def _in_run_summary(summary: Record) -> Iterator[Output]:
    run = _summarised_run(summary)
    for key, format in _IN_RUN_SUMMARY.items():
        if isinstance(value := summary.get(key), dict):
            yield _KINDS[format](format, value, Cite(summary, key), run)
        for index, item in enumerate(values.objects(summary.data, key)):
            yield _KINDS[format](format, item, Cite(summary, f"{key}.{index}"), run)


def _in_task_summary(summary: Record) -> Iterator[Output]:
    run = _summarised_run(summary)
    for index, listed in enumerate(values.items(summary.data, "pendingLists")):
        data = listed if isinstance(listed, dict) else {"tasks": listed}
        yield TaskListOutput(sdk_cli.CLI_TASK_LIST, data, Cite(summary, f"pendingLists.{index}"), run)
    for index, post in enumerate(values.objects(summary.data, "posts")):
        data = values.mapping(post, "output") or post
        yield PostOutput(sdk_cli.CLI_TASK_POST, data, Cite(summary, f"posts.{index}"), run)
    data = {"tasks": summary.get("tasks|effects")}
    yield TaskListOutput(sdk_cli.CLI_TASK_LIST, data, Cite(summary, "tasks"), run)
