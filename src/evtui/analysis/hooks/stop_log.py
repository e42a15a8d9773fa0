"""Works out what the Babysitter stop hook did for an SDK run: failed lookups, crashes and loop guard releases.

A lookup is the hook's search from its session ID, through the session file, to the run. All sessions share one log,
and a failed lookup names no run, so such lines are matched to a run by time.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable
from typing import NamedTuple

from evtui import limits, values
from evtui.analysis.hooks import outages
from evtui.analysis.links.chains import Chain
from evtui.analysis.scenario import Scenario
from evtui.analysis.sdk.outcomes import unfinished_runs
from evtui.formats import sdk_cli
from evtui.model.facts import Cite, Text
from evtui.model.hooks.logs import LogLine, is_hook_log, is_of_another_harness, stop_crashes, writer_of
from evtui.model.hooks.session_state import Lookup, StopLine
from evtui.model.sdk.journal import StopEvent
from evtui.model.sdk.runs import SdkRun
from evtui.record import Artifact, Record

# A failed lookup more than this long after a run's last event is more likely from another session.
_SAME_TURN_MILLIS = 30 * 60_000
_ONE_INVOCATION_MILLIS = 2000
_DOUBLED_PATH = re.compile(r"\.a5c[/\\]+(?:runs[/\\]+(?:\w+[/\\]+)?)?\.a5c[/\\]|runs[/\\]+runs[/\\]")
_WITHOUT_HOOK = ("pi", "oh-my-pi")
_WITHOUT_HOOK_BEFORE_V5 = (*_WITHOUT_HOOK, "opencode", "github-copilot")
_GUARDS = {
    "max_iterations_reached": "it reached its iteration limit",
    "iteration_too_fast": "its iterations came too fast",
}


def as_logged(time: int | None) -> int:
    """Rounds a time down to whole seconds, which is all that shell wrappers log."""
    return (time or 0) // 1000 * 1000


def _time(line: Record) -> int:
    return line.ts or 0


def stop_window(scenario: Scenario, run: SdkRun) -> range:
    """Returns the times after a run's last event at which its stop hook could have fired."""
    if not run.updated:
        return range(0)
    agent = scenario.agent_run_of(run)
    until = agent.ended if agent and agent.exit_reason and agent.ended else run.updated + _SAME_TURN_MILLIS
    return range(as_logged(run.updated), until + 1)


def lines_since(scenario: Scenario, sessions: Iterable[str], time: int) -> list[StopLine]:
    logged = scenario.sessions.stop_lines
    return [line for session in sessions for line in logged.get(session, ()) if _time(line) >= time]


def failed_lookups(scenario: Scenario, run: SdkRun) -> list[StopLine]:
    """Returns the failed run lookups, by any session, at the end of the run's last turn."""
    lines, times = scenario.remember(_every_failed_lookup), stop_window(scenario, run)
    during = lines[bisect_left(lines, times.start, key=_time) : bisect_left(lines, times.stop, key=_time)]
    return [line for line in during if _may_log_for(scenario, line.artifact, run)]


def has_hook(scenario: Scenario, run: SdkRun) -> bool:
    """True if the run's harness has a stop hook. Evidence of a hook overrides the list of harnesses without one."""
    lacking = _WITHOUT_HOOK_BEFORE_V5 if run.is_before_v5 else _WITHOUT_HOOK
    if run.stops or run.harness not in lacking:
        return True
    return run.harness in scenario.remember(_harnesses_with_hooks)


def _harnesses_with_hooks(scenario: Scenario) -> set[str]:
    logs = scenario.files(sdk_cli.STOP_LOG, sdk_cli.SHELL_LOG)
    return {*map(writer_of, logs), *(hook.adapter for hook in scenario.hooks)}


def _may_log_for(scenario: Scenario, log: Artifact, run: SdkRun) -> bool:
    return has_hook(scenario, run) and not is_of_another_harness(log, run.harness)


def is_unrelated_line(scenario: Scenario, line: Record) -> bool:
    """True if a line is older than every agent run, or is in the log of a hook that no run uses."""
    if scenario.agent_runs and not writer_of(line.artifact):
        # The log does not name its harness, so only the time can rule the line out.
        return scenario.is_before_agent_runs(line)
    runs = scenario.remember(_representative_runs)
    from_other_harness = bool(runs) and not any(_may_log_for(scenario, line.artifact, run) for run in runs)
    return (from_other_harness and is_hook_log(line.artifact)) or scenario.is_before_agent_runs(line)


def _representative_runs(scenario: Scenario) -> list[SdkRun]:
    """Returns one run for each combination of what `_may_log_for` reads, so that a line is not tested against all."""
    real = (run for run in scenario.sdk_runs if not run.is_bare)
    return list({(run.harness, run.is_before_v5, bool(run.stops)): run for run in real}.values())


def _hook_served_run_since(scenario: Scenario, run: SdkRun, line: Record) -> bool:
    """True if the stop hook logged a line for this run's session after the last failure of `line`'s hook."""
    failures = outages.history_of(scenario, line.artifact).failures
    logged = scenario.sessions.stop_lines
    latest = [_time(logged[session][-1]) for session in scenario.bound[run] if session in logged]
    return bool(failures) and max(latest, default=0) >= _time(failures[-1]) + _ONE_INVOCATION_MILLIS


def has_log(scenario: Scenario, run: SdkRun) -> bool:
    """True if the evidence has a log that the run's own stop hook would write to."""
    return any(_may_log_for(scenario, log, run) for log in scenario.files(sdk_cli.STOP_LOG))


def crashes(scenario: Scenario, run: SdkRun) -> list[LogLine]:
    """Returns the crashes on the stop hook's stderr, unless the hook has exited cleanly since."""
    lines = [line for line in scenario.remember(stop_crashes) if _may_log_for(scenario, line.artifact, run)]
    return [line for line in lines if not outages.has_recovered_since(scenario, line)]


def left_stalled(scenario: Scenario, line: Record) -> list[SdkRun]:
    """Returns the unfinished runs that were active, or ending their last turn, when this line's hook failed."""
    failures = outages.history_of(scenario, line.artifact).failures
    times = [line.ts] if line.ts else [failure.ts for failure in failures if failure.ts]
    has_recovered = outages.has_recovered_since(scenario, line)
    found = []
    for run in unfinished_runs(scenario):
        if has_recovered and _hook_served_run_since(scenario, run, line):
            continue
        window = stop_window(scenario, run)
        # A hook that later recovered can only have stalled a run by failing at the end of that run's last turn.
        earliest = window.start if has_recovered else (run.created or 0) - _SAME_TURN_MILLIS
        if _may_log_for(scenario, line.artifact, run) and any(
            earliest <= time < window.stop for time in times
        ):
            found.append(run)
    return found


def likely_session(scenario: Scenario, run: SdkRun) -> str:
    """Guesses the session of an unbound run: the only one whose lookup failed after the run's last event, or ""."""
    sessions = {line.session for line in stray_lookups(scenario, run)} - {""}
    return sessions.pop() if len(sessions) == 1 else ""


def _every_failed_lookup(scenario: Scenario) -> list[StopLine]:
    return sorted((line for line in scenario.stop_lines if line.found_no_binding), key=_time)


def session_has_no_other_work(scenario: Scenario, run: SdkRun, session: str) -> bool:
    """True if no evidence links the session to work other than this run."""
    return scenario.remember(_sessions_with_work).get(session) in (None, scenario.chain_of.get(run))


def _sessions_with_work(scenario: Scenario) -> dict[str, Chain]:
    busy = (chain for chain in scenario.chains if chain.agent_run or chain.run)
    return {session: chain for chain in busy for session in chain.sessions}


def stray_lookups(scenario: Scenario, run: SdkRun) -> list[StopLine]:
    """Returns the failed lookups, under another session ID or none, that may have been meant for this run."""
    return [
        line
        for line in failed_lookups(scenario, run)
        if line.session not in scenario.bound[run] and session_has_no_other_work(scenario, run, line.session)
    ]


def lines_without_session(scenario: Scenario, run: SdkRun) -> list[StopLine]:
    """Returns the lines without a session at the end of the run's last turn.

    They come from a hook that died before it read its session ID, or from the hook's shell wrapper.
    """
    times = stop_window(scenario, run)
    lines = (line for line in scenario.remember(_unattributed) if _time(line) in times)
    return [line for line in lines if _may_log_for(scenario, line.artifact, run)]


def _unattributed(scenario: Scenario) -> list[StopLine]:
    """Returns the lines without a session, except those that only begin an invocation that then logs its session.

    A line that reports a failed exit is always kept.
    """
    found = []
    next_session_line_at = limits.LATEST_TIME
    for line in reversed(scenario.stop_lines):
        if line.session:
            next_session_line_at = _time(line)
        elif next_session_line_at - _time(line) > _ONE_INVOCATION_MILLIS or line.exit_code:
            found.append(line)
    return found[::-1]


def logged_errors(scenario: Scenario, run: SdkRun) -> list[StopLine]:
    """Returns the errors at the end of the last turn, except failed lookups, which `session.*` rules report."""
    times = stop_window(scenario, run)
    own = [line for line in lines_since(scenario, scenario.bound[run], times.start) if _time(line) in times]
    errors = (
        line
        for line in (*own, *lines_without_session(scenario, run))
        if line.is_error and line.lookup is None
    )
    return [line for line in errors if not _hook_served_run_since(scenario, run, line)]


def failures_to_read(scenario: Scenario, run: SdkRun) -> list[Cite]:
    """Cites the stop hook's reports, after the run's last event, that it could not read the run's state."""
    misplaced = [stop for stop in run.misplaced_stops if (stop.ts or 0) >= (run.updated or 0)]
    last = [stop for stop in run.stops[-1:] if not run.went_on_after(stop)]
    found = [stop.reason.cite for stop in (*misplaced, *last) if stop.could_not_read_run]
    for line in scenario.remember(_unreadable_runs):
        is_ours = line.run == run.id if line.run else line.session in scenario.bound[run]
        # One second of slack, since a log line may have only whole seconds.
        if is_ours and _time(line) >= (run.updated or 0) - 1000:
            found.append(line.cite)
    return found


def _unreadable_runs(scenario: Scenario) -> list[StopLine]:
    return [line for line in scenario.stop_lines if line.lookup is Lookup.RUN_UNREADABLE]


def doubled_paths(scenario: Scenario) -> list[Text]:
    """Returns paths such as `.a5c/runs/.a5c/runs/`, which result from a relative runs folder."""
    records = scenario.lines(sdk_cli.STOP_LOG, sdk_cli.SESSION_FILE, sdk_cli.CLI_STDERR, sdk_cli.CLI_ERROR)
    return [
        Text(path, Cite(record))
        for record in records
        if _DOUBLED_PATH.search(record.text)
        for path in re.split(r"[\s'\"]", record.text)
        if _DOUBLED_PATH.search(path)
    ]


class GuardRelease(NamedTuple):
    """A loop guard in the stop hook allowed the agent to exit, although the run may not have ended."""

    reason: Text
    iteration: str
    stop: StopEvent | None
    """The journal event, or None if only the session file records the release."""
    session: str

    @property
    def limit(self) -> int:
        """The iteration limit that was reached, or 0 if a different guard fired."""
        return (values.whole(self.iteration) or 0) if self.reason == "max_iterations_reached" else 0

    @property
    def meaning(self) -> str:
        return _GUARDS[self.reason]


def was_resumed(scenario: Scenario, run: SdkRun, stop: StopEvent) -> bool:
    """True if a session resumed the run after `stop` allowed the agent to exit."""
    files = scenario.sessions.files_of_run.get(run.id, ())
    has_blocked = run.stops[-1] is not stop and run.stops[-1].is_block
    return has_blocked or any(file.is_active_and_started_after(stop) for file in files)


def guard_releases(scenario: Scenario, run: SdkRun) -> list[GuardRelease]:
    found = [
        GuardRelease(stop.reason, stop.iteration, stop, stop.session)
        for stop in run.stops
        if stop.reason in _GUARDS
    ]
    if found or run.has_ended:
        return found
    return [
        GuardRelease(file.exit_reason, file.iteration, None, file.session)
        for file in scenario.sessions.files_of_run.get(run.id, ())
        if not file.active and file.exit_reason in _GUARDS
    ]
