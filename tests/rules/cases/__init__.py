"""For each rule, evidence with its fault and a near miss. A case is a function of whether the fault is there."""

from collections.abc import Callable
from dataclasses import dataclass

from builder import Files, SdkRun, seal, stack

CASES = []


@dataclass(frozen=True)
class Case:
    rule: str
    severity: str
    says: tuple[str, ...]
    build: Callable[[bool], Files]
    near_miss: str | None = None
    """The severity that the near miss gets, if any."""
    verdict: str | None = None
    """If given, the fault's finding comes first, and this is the verdict."""
    is_alone: bool = False
    """Whether the fault gives no other finding."""
    follow: bool = False
    """Whether the evidence is opened as still being written."""


def case(rule, severity, *says, **options):
    """`says` may hold `{names}` of the builder's IDs. The options are those of `Case`."""

    def register(build):
        CASES.append(Case(rule, severity, says, build, **options))
        return build

    return register


def faulty(name, fault, **options):
    return stack(name if fault else None, **options)


def finished(**options):
    """A run of two tasks."""
    return SdkRun(**options).create().task("draft").task("verify", "shell").complete()


def reseal(files, pattern, edit):
    """Edit a journal event, and give it a valid checksum."""
    event = files.json(pattern)
    del event["checksum"]
    edit(event)
    files[files.find(pattern)] = seal(event)
    return files


def run_folder(files):
    return files.find("run.json").removesuffix("/run.json")


def wrapper_logged(message):
    """A bound run that stalled, and then one line without a session in the stop log."""
    run = SdkRun(session=True).create()
    run.world.tick(3000, 4000)
    return run.files().put(".a5c/logs/babysitter-stop-hook.log", f"[INFO] {run.world.stamp()} {message}\n")
