"""Detects that a hook recovered from a failure. Hook logs are kept for months and shared by all sessions."""

from collections import defaultdict
from dataclasses import dataclass

from evtui.analysis.scenario import Scenario
from evtui.model.hooks.logs import LogLine, all_lines
from evtui.record import Artifact, Record


@dataclass(frozen=True, slots=True)
class HookHistory:
    """The exits that one hook's shell wrapper logged."""

    failures: list[LogLine]
    clean_since: list[LogLine]
    """The exits with code 0 after the last failure."""


def history_of(scenario: Scenario, log: Artifact) -> HookHistory:
    return scenario.remember(_histories).get(_hook(log)) or HookHistory([], [])


def has_recovered_since(scenario: Scenario, line: Record) -> bool:
    """True if the hook exited cleanly after this line. Stderr lines have no time, so there the last exit decides."""
    clean = history_of(scenario, line.artifact).clean_since
    return bool(clean) and (line.ts or 0) < (clean[-1].ts or 0)


def _hook(log: Artifact) -> str:
    return log.log.path.removesuffix(".log").removesuffix("-stderr")


def _histories(scenario: Scenario) -> dict[str, HookHistory]:
    found: dict[str, HookHistory] = defaultdict(lambda: HookHistory([], []))
    for line in all_lines(scenario):
        if line.exit_code:
            history = found[_hook(line.artifact)]
            history.failures.append(line)
            history.clean_since.clear()
        elif line.is_clean_exit:
            found[_hook(line.artifact)].clean_since.append(line)
    return dict(found)
