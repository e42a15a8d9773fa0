"""Selection of the SDK runs, sessions and log lines in the home folder that belong to the opened evidence."""

from collections.abc import Iterator
from pathlib import Path

from evtui.discovery.home_files import HomeFiles
from evtui.discovery.opened_runs import OpenedRuns
from evtui.discovery.project import Projects
from evtui.discovery.shared_logs import Excerpts, Line
from evtui.discovery.stored_runs import JournalSummary, StoredRun

_MINUTE_MILLIS = 60_000
_UNFINISHED_WINDOW = 30 * _MINUTE_MILLIS
"""For this long after an unfinished run's last event, a log line without IDs may be about that run."""
_UNKNOWN_SESSION_WINDOW = 5 * _MINUTE_MILLIS
"""How long after a run's last event an unknown session's line may be about the run. Most are another terminal's."""


class ProjectMembership:
    def __init__(self, projects: Projects, opened: OpenedRuns, home: HomeFiles) -> None:
        self._home = home
        self._sessions_of = home.sessions_by_run()
        self._owned = {run.id: projects.owns(run) for run in home.runs.values()}
        self._started_here = {session: projects.holds(cwd) for session, cwd in home.start_folders.items()}
        self.runs: dict[str, JournalSummary] = {}
        """The runs that belong to the opened evidence, by ID, whether they were opened or are in the global store."""
        self.sessions = opened.sessions | {
            session for session, is_ours in self._started_here.items() if is_ours
        }
        for id, journal_summary in opened.runs.items():
            self._add_run(id, journal_summary)
        while found := [run for run in self._other_runs() if self._is_ours(run)]:
            for run in found:
                self._add_run(run.id, run.journal_summary())
        self._other_sessions = self._sessions_elsewhere().union(
            *(sessions for id, sessions in self._sessions_of.items() if id not in self.runs)
        )
        self._awaiting_stop = list(self._periods_awaiting_stop())
        excerpts = Excerpts(home.logs.values(), self._is_our_line, list(self._active_periods()))
        self.excerpts: dict[Path, bytes] = {file: excerpts.of(log) for file, log in home.logs.items()}

    @property
    def runs_of_unknown_project(self) -> list[StoredRun]:
        """The runs in the global store that could belong to any project."""
        elsewhere = self._sessions_elsewhere()
        unowned = (run for run in self._other_runs() if self._owned[run.id] is None)
        return [run for run in unowned if elsewhere.isdisjoint(self._sessions(run))]

    def has_session_file(self, session: str) -> bool:
        """True if the session belongs to the opened evidence and is not now bound to another project's run."""
        run = self._home.bound_runs.get(session, "")
        return session in self.sessions and (run in self.runs or run not in self._home.runs)

    def _add_run(self, id: str, journal_summary: JournalSummary) -> None:
        self.runs[id] = journal_summary
        self.sessions |= journal_summary.sessions | self._sessions_of.get(id, set())

    def _other_runs(self) -> Iterator[StoredRun]:
        return (run for run in self._home.runs.values() if run.id not in self.runs)

    def _is_ours(self, run: StoredRun) -> bool:
        """True if the run or its parent is the project's. A run of unknown project follows its session."""
        if self._owned[run.id] or run.parent in self.runs:
            return True
        return self._owned[run.id] is None and not self.sessions.isdisjoint(self._sessions(run))

    def _sessions(self, run: StoredRun) -> set[str]:
        return run.journal_summary(most_events=1).sessions | self._sessions_of.get(run.id, set())

    def _sessions_elsewhere(self) -> set[str]:
        """The sessions that are known to belong to another project."""
        found = {session for session, is_ours in self._started_here.items() if is_ours is False}
        for run in self._other_runs():
            if self._owned[run.id] is False:
                found |= self._sessions_of.get(run.id, set())
        return found

    def _active_periods(self) -> Iterator[range]:
        for run in self.runs.values():
            if run.times:
                after = _MINUTE_MILLIS if run.has_ended else _UNFINISHED_WINDOW
                yield range(min(run.times) - _MINUTE_MILLIS, max(run.times) + after)

    def _periods_awaiting_stop(self) -> Iterator[range]:
        """Yields the periods in which an unknown session's log lines may be about an unfinished run.

        A run that no stop hook has found may be bound to the wrong session, or to none. The period ends early once
        another project creates a run, since the session is then as likely to belong to that project.
        """
        others_made = [run.created for run in self._other_runs() if run.created]
        for run in self.runs.values():
            if run.times and not run.has_ended and not run.has_stop_hook:
                last = max(run.times)
                until = min([last + _UNKNOWN_SESSION_WINDOW, *(time for time in others_made if time > last)])
                # Shell wrappers log whole seconds.
                yield range(last // 1000 * 1000, until)

    def _is_our_line(self, line: Line) -> bool:
        if line.run:
            return line.run in self.runs
        if line.session in self.sessions:
            return True
        if line.session in self._other_sessions or line.time is None:
            return False
        return any(line.time in period for period in self._awaiting_stop)
