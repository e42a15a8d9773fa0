"""Commands that a test ran."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from evtui import values
from evtui.formats import live_stack, sdk_cli
from evtui.model.facts import Cite
from evtui.model.records import Records
from evtui.store import Artifact, Record
from evtui.values import Object

_STARTS_AGENT = re.compile(
    r"\b(?:amux|adapters)(?:\.\w+)? (?:launch|run)\b|\b(?:babysitter-agent|agent-platform|genty) "
)
_SETUP = re.compile(r"\binstall\b|\bplugins?\b|\bnpm\b|\bmkdir|\bgenerate\b|\bcp\b")


@dataclass(frozen=True, slots=True)
class Command:
    argv: tuple[str, ...]
    """Empty where a live-stack result kept only the output."""
    cite: Cite
    exit_code: int | None = None
    """None if it never ran."""
    stdout: str = ""
    stderr: str = ""
    result: Cite | None = None
    """Where the output is."""
    env: Object = field(default_factory=dict)
    tolerated: bool = False

    @property
    def line(self) -> str:
        return " ".join([posixpath.basename(self.argv[0]), *self.argv[1:]]) if self.argv else ""

    @property
    def starts_agent(self) -> bool:
        return bool(_STARTS_AGENT.search(" ".join(self.argv[:3]) + " "))

    @property
    def is_setup(self) -> bool:
        return not self.starts_agent and bool(_SETUP.search(" ".join(self.argv[:3])))


def commands(records: Records) -> list[Command]:
    found = [command for result in records.documents(live_stack.LIVE_RESULT) for command in _live(result)]
    if not found:
        found = [
            command for result in records.documents(live_stack.LIVE_TRANSCRIPT) for command in _live(result)
        ]
    if listed := records.documents(sdk_cli.CLI_COMMANDS):
        files = {
            artifact.path.lower(): artifact for artifact in records.artifacts if not artifact.format.bulk
        }
        found += [_listed(records, files, record) for record in listed]
    return found


def _live(record: Record) -> Iterator[Command]:
    results = values.items(record.data, "commandResults")
    planned = {n: (c, f"commands.{n}") for n, c in enumerate(values.items(record.data, "commands"))}
    if record.get("command") and results:
        planned[len(results) - 1] = (record.get("command"), "command")
    for number in range(max(len(results), len(planned))):
        command, place = planned.get(number, ({}, f"commandResults.{number}"))
        result = results[number] if number < len(results) else None
        exit_code = values.integer(result, "status")
        yield Command(
            tuple(filter(None, [values.string(command, "command"), *values.strings(command, "args")])),
            Cite(record, place),
            -1 if result is not None and exit_code is None else exit_code,
            values.string(result, "stdout"),
            values.string(result, "stderr"),
            None if result is None else Cite(record, f"commandResults.{number}"),
            values.mapping(command, "env"),
            tolerated=values.dig(command, "nonFatal") is True,
        )


def _listed(records: Records, files: dict[str, Artifact], record: Record) -> Command:
    def saved(name: str) -> list[Record]:
        artifact = files.get(posixpath.join(record.artifact.folder, name.replace("\\", "/")).lower())
        return records.store.records_of([artifact]) if artifact else []

    stdout = saved(record.string("stdout"))
    stderr = saved(record.string("stderr")) or saved(
        record.string("stdout").partition(".")[0] + ".stderr.txt"
    )
    return Command(
        tuple(values.strings(record.data, "argv")),
        Cite(record, "argv"),
        values.integer(record.data, "exitCode"),
        "\n".join(line.text for line in stdout),
        "\n".join(line.text for line in stderr) or record.string("stderr"),
        Cite((stderr or stdout or [record])[0]),
        values.mapping(record.data, "env"),
    )
