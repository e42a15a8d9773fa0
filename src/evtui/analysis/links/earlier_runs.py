"""Finds the earlier SDK run that stayed bound to a session, so that a later run could not be."""

import re
from typing import NamedTuple

from evtui.analysis.hooks import stop_log
from evtui.analysis.scenario import Scenario
from evtui.model.facts import Cite
from evtui.model.sdk.runs import SdkRun

_ULID = re.compile(r"\b[0-9A-HJKMNP-TV-Z]{26}\b")


class EarlierRun(NamedTuple):
    session: str
    run_id: str
    run: SdkRun | None
    """The earlier run, or None if it is not in the evidence."""
    cite: Cite
    certain: bool = True
    is_by_folder: bool = False
    """True if only `run_dir` in the session file still points to the earlier run."""


def holder(scenario: Scenario, run: SdkRun) -> EarlierRun | None:
    for file in scenario.sessions.files_of_run.get(run.id, ()):
        if file.resolved_run != run.id:
            return _by_folder(scenario, file.session, file.resolved_run, file.resolved_run.cite)
        if file.active:
            return None  # The session is now bound to this run, whatever `run:create` reported.
    lines = stop_log.lines_since(scenario, scenario.bound[run], run.created or 0)
    last = next((line for line in reversed(lines) if line.run == run.id and line.resolved_run), None)
    if last and last.resolved_run != run.id:
        return _by_folder(scenario, last.session, last.resolved_run, last.cite)
    if found := _by_name(scenario, run):
        return found
    if (
        run.harness
        and _had_no_stop_hook(run)
        and not (run.binding or scenario.sessions.files_of_run.get(run.id))
    ):
        return _by_stop_hook(scenario, run)
    return None


def _had_no_stop_hook(run: SdkRun) -> bool:
    """True for an unfinished run that no stop hook handled. False for a child run, which its parent advances."""
    return not (run.has_ended or run.stops or run.parent)


def _by_folder(scenario: Scenario, session: str, run_id: str, cite: Cite) -> EarlierRun:
    return EarlierRun(session, run_id, scenario.remember(_runs_by_id).get(run_id), cite, is_by_folder=True)


def _by_name(scenario: Scenario, run: SdkRun) -> EarlierRun | None:
    """Returns the earlier run that the session file, or the error of `run:create`, names."""
    binding, known = run.binding, scenario.remember(_runs_by_id)
    sessions = [binding.session] if binding else list(run.journal_sessions)
    binding_error = binding.error if binding else ""
    for session in filter(None, sessions):
        for file in scenario.sessions.files.get(session, ()):
            old = known.get(file.run)
            is_earlier = old is not None and (old.created or 0) < (run.created or 0)
            is_blamed = file.run not in ("", run.id) and file.run in binding_error
            if is_blamed or (is_earlier and _had_no_stop_hook(run)):
                return EarlierRun(session, file.run, old, file.run.cite)
    if binding and binding.session:
        for id in _ULID.findall(binding_error):
            if id != run.id:
                return EarlierRun(binding.session, id, known.get(id), binding.error_cite)
    return None


def _by_stop_hook(scenario: Scenario, run: SdkRun) -> EarlierRun | None:
    """Returns the earlier run that received the stop hook at the end of this run's turn, if there is just one.

    SDK 6.0 journals the session that it could not bind, and 0.0.187 journals no session.
    """
    times, wanted = stop_log.stop_window(scenario, run), scenario.bound[run]
    if stop_log.failed_lookups(scenario, run):
        return None
    found = []
    for old in scenario.sdk_runs:
        if not old.has_ended and old.harness == run.harness and (old.created or 0) < (run.created or 0):
            later = [stop for stop in old.stops if (stop.ts or 0) in times and not old.went_on_after(stop)]
            ours = [stop for stop in later if not wanted or stop.session in wanted]
            found += [
                EarlierRun(stop.session, old.id, old, stop.session.cite, certain=bool(wanted))
                for stop in ours[:1]
            ]
    # A run that did some work may belong to another session, unless the session files were captured.
    is_conclusive = bool(wanted) or not run.effects or scenario.has_session_file
    return found[0] if len(found) == 1 and is_conclusive else None


def _runs_by_id(scenario: Scenario) -> dict[str, SdkRun]:
    return {run.id: run for run in scenario.sdk_runs}
