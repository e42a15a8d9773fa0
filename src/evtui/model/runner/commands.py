"""Commands that a test ran."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise

from evtui import values
from evtui.formats import live_stack, sdk_cli
from evtui.model.error_patterns import error_line, names_an_error
from evtui.model.facts import Cite, Text
from evtui.model.records import Records
from evtui.record import Artifact, Record
from evtui.values import Object

_STARTS_AGENT = re.compile(
    r"\b(?:amux|adapters)(?:\.\w+)? (?:launch|run)\b|\b(?:babysitter-agent|agent-platform|genty) "
)
_SETUP = re.compile(r"\binstall\b|\bplugins?\b|\bnpm\b|\bmkdir|\bgenerate\b|\bcp\b")
_TIMED_OUT = re.compile(r"Timed out after \d+ ?ms")
_PROXY_LINES = re.compile(r"(?m)^\[transport-.*")
_AMUX = r"\b(?:amux|adapters)\S* "


class Program(StrEnum):
    """What a command runs, as a pattern for its first words."""

    AMUX_LAUNCH = _AMUX + "(?:launch|run) "
    AMUX_INSTALL = _AMUX + "install "
    AMUX_INSTALL_DRY_RUN = _AMUX + "install .*--dry-run"
    AMUX_HOOKS = _AMUX + r"hooks (?:\S+ )?(?:add|handle) "
    AMUX_PLUGIN = _AMUX + "plugins? "
    AMUX_PLUGIN_LIST = AMUX_PLUGIN + "list "
    AMUX_PLUGIN_INSTALL = AMUX_PLUGIN + "install "
    AMUX_PLUGIN_UNINSTALL = AMUX_PLUGIN + "uninstall "
    AMUX_PLUGIN_UPDATE = AMUX_PLUGIN + "update "
    SDK_INSTALL = "harness:install"
    SDK_INSTALL_HARNESS = "harness:install "
    SDK_INSTALL_PLUGIN = "harness:install-plugin "
    BABYSITTER_AGENT = r"\b(?:babysitter-agent|agent-platform|genty)\S* "
    HOOKS_CLI = r"hooks\S* (?:invoke|bootstrap) "


@dataclass(frozen=True, slots=True, kw_only=True)
class Command:
    argv: tuple[str, ...]
    """The command line, which is empty if a live-stack result kept only the output."""
    cite: Cite
    exit_code: int | None
    """None if the command never ran."""
    stdout: Text
    stderr: Text
    result: Cite | None
    """The location of the command's output."""
    env: Object
    tolerated: bool = False

    @property
    def line(self) -> str:
        return " ".join([posixpath.basename(self.argv[0]), *self.argv[1:]]) if self.argv else ""

    @property
    def first_words(self) -> list[str]:
        return self.line.split()[:3]

    def runs(self, program: str) -> bool:
        return bool(re.search(program, " ".join(self.argv[:5]) + " "))

    @property
    def starts_agent(self) -> bool:
        return bool(_STARTS_AGENT.search(" ".join(self.argv[:3]) + " "))

    @property
    def has_launched_agent(self) -> bool:
        return self.starts_agent and self.exit_code is not None

    @property
    def is_setup(self) -> bool:
        return not self.starts_agent and bool(_SETUP.search(" ".join(self.argv[:3])))

    @property
    def is_dry_run(self) -> bool:
        return "--dry-run" in self.argv

    @property
    def harness(self) -> str:
        """The backend given to babysitter-agent with `--harness`."""
        return next(iter(self._options("--harness")), "")

    @property
    def prompts(self) -> list[str]:
        return self._options("--prompt", "-p")

    def _options(self, *flags: str) -> list[str]:
        return [value for flag, value in pairwise(self.argv) if flag in flags]

    @property
    def has_failed(self) -> bool:
        """True if the exit code is not 0 and the test does not tolerate that."""
        return bool(self.exit_code) and not self.tolerated

    @property
    def has_succeeded(self) -> bool:
        """True if the exit code is 0 and stdout reports no failure. An installer may fail and still exit with 0."""
        printed = next(iter(values.embedded(self.stdout)), None)
        return self.exit_code == 0 and values.dig(printed, "success|ok") is not False

    @property
    def _document(self) -> values.Json:
        # The JSON parser takes no subclass of `str`.
        return values.unfold(str(self.stdout))

    @property
    def printed_json_error(self) -> bool:
        return values.dig(self._document, "ok") is False

    @property
    def has_timed_out(self) -> bool:
        return bool(_TIMED_OUT.search(self.stderr))

    @property
    def has_empty_reply(self) -> bool:
        return not self.stdout.strip() or values.dig(self._document, "usage.output_tokens") == 0

    @property
    def output(self) -> str:
        return self.stdout + self.stderr

    @property
    def streams(self) -> list[Text]:
        """The streams that are not blank, stderr first."""
        return [stream for stream in (self.stderr, self.stdout) if stream.strip()]

    @property
    def reason(self) -> str:
        """The line that says why the command failed. Under a PTY, a harness's errors are on stdout."""
        lines = [error_line(self.own_stderr), error_line(self.stdout)]
        return next(filter(names_an_error, lines), lines[0] or lines[1])

    @property
    def own_stderr(self) -> str:
        """The command's stderr without the lines of the proxy that it started."""
        return _PROXY_LINES.sub("", self.stderr)


def commands(records: Records) -> list[Command]:
    found = [command for result in records.documents(live_stack.LIVE_RESULT) for command in _live(result)]
    if not found:
        found = [
            command for result in records.documents(live_stack.LIVE_TRANSCRIPT) for command in _live(result)
        ]
    if listed := records.documents(sdk_cli.CLI_COMMANDS):
        files = {
            artifact.path.lower(): artifact for artifact in records.artifacts if not artifact.format.producer
        }
        found += [_listed(records, files, record) for record in listed]
    return found


def _live(record: Record) -> Iterator[Command]:
    results = values.items(record.data, "commandResults")
    planned = {n: (c, f"commands.{n}") for n, c in enumerate(values.items(record.data, "commands"))}
    if record.get("command") and results:
        planned[len(results) - 1] = (record.get("command"), "command")
    for number in range(max(len(results), len(planned))):
        result_cite = Cite(record, f"commandResults.{number}")
        command, place = planned.get(number, ({}, result_cite.field))
        result = results[number] if number < len(results) else None
        exit_code = values.integer(result, "status")
        yield Command(
            argv=tuple(filter(None, [values.string(command, "command"), *values.strings(command, "args")])),
            cite=Cite(record, place),
            exit_code=-1 if result is not None and exit_code is None else exit_code,
            stdout=Text(values.string(result, "stdout"), result_cite.at("stdout")),
            stderr=Text(values.string(result, "stderr"), result_cite.at("stderr")),
            result=None if result is None else result_cite,
            env=values.mapping(command, "env"),
            tolerated=values.dig(command, "nonFatal") is True,
        )


def _listed(records: Records, files: dict[str, Artifact], record: Record) -> Command:
    def saved(name: str) -> list[Record]:
        artifact = files.get(posixpath.join(record.artifact.folder, name.replace("\\", "/")).lower())
        return records.lines_of(artifact) if artifact else []

    stdout_file = record.string("stdout")
    stdout = saved(stdout_file)
    stderr = saved(record.string("stderr")) or saved(stdout_file.partition(".")[0] + ".stderr.txt")
    result = Cite((stderr or stdout or [record])[0])
    return Command(
        argv=tuple(values.strings(record.data, "argv")),
        cite=Cite(record, "argv"),
        exit_code=values.integer(record.data, "exitCode"),
        stdout=Text("\n".join(line.text for line in stdout), result),
        stderr=Text("\n".join(line.text for line in stderr) or record.string("stderr"), result),
        result=result,
        env=values.mapping(record.data, "env"),
    )
