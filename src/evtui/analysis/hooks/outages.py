"""Finds a hook's outages: the times from a failed exit until the hook exits cleanly again.

Hook logs are kept for months and shared by all sessions, so a logged failure may be long over.
"""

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
    return scenario.remember(_histories).get(_log_stem(log)) or HookHistory([], [])


def has_recovered_since(scenario: Scenario, line: Record) -> bool:
    """True if the hook exited cleanly after both its last failure and this line.

    A stderr line has no time, so for such a line this is true if the hook's last exit was clean.
    """
    clean = history_of(scenario, line.artifact).clean_since
    return bool(clean) and (line.ts or 0) < (clean[-1].ts or 0)


def _log_stem(log: Artifact) -> str:
    """Returns the path that a hook's log and its stderr log have in common, which identifies the hook."""
    return log.log.path.removesuffix(".log").removesuffix("-stderr")


def _histories(scenario: Scenario) -> dict[str, HookHistory]:
    found: dict[str, HookHistory] = defaultdict(lambda: HookHistory([], []))
    for line in all_lines(scenario):
        if line.exit_code:
            history = found[_log_stem(line.artifact)]
            history.failures.append(line)
            history.clean_since.clear()
        elif line.is_clean_exit:
            found[_log_stem(line.artifact)].clean_since.append(line)
    return dict(found)
