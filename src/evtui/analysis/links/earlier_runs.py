"""Earlier runs that kept a session, so that a later run did not get it."""

import re
from typing import NamedTuple

from evtui.analysis.hooks import stop_log
from evtui.analysis.scenario import Scenario
from evtui.model.facts import Cite
from evtui.model.sdk.runs import SdkRun

_ULID = re.compile(r"\b[0-9A-HJKMNP-TV-Z]{26}\b")


class Holder(NamedTuple):
    session: str
    run_id: str
    run: SdkRun | None
    """None if it is not in the evidence."""
    cite: Cite
    certain: bool = True
    is_by_folder: bool = False
    """Whether only the `run_dir` in the session's file still leads to it."""


def holder(scenario: Scenario, run: SdkRun) -> Holder | None:
    for file in scenario.sessions.files_of_run.get(run.id, ()):
        if file.driven_run != run.id:
            return _by_folder(scenario, file.session, file.driven_run, file.driven_run.cite)
        if file.active:
            return None  # Whatever `run:create` said, the session has been given to it since.
    lines = stop_log.lines_since(scenario, scenario.bound[run], run.created or 0)
    last = next((line for line in reversed(lines) if line.run == run.id and line.driven_run), None)
    if last and last.driven_run != run.id:
        return _by_folder(scenario, last.session, last.driven_run, last.cite)
    if found := _named(scenario, run):
        return found
    if (
        run.harness
        and _was_never_driven(run)
        and not (run.binding or scenario.sessions.files_of_run.get(run.id))
    ):
        return _driven_meanwhile(scenario, run)
    return None


def _was_never_driven(run: SdkRun) -> bool:
    """Its agent may have begun it, but no stop hook took it up. A child run is driven through its parent."""
    return not (run.has_ended or run.stops or run.parent)


def _by_folder(scenario: Scenario, session: str, run_id: str, cite: Cite) -> Holder:
    return Holder(session, run_id, scenario.remember(_runs_by_id).get(run_id), cite, is_by_folder=True)


def _named(scenario: Scenario, run: SdkRun) -> Holder | None:
    """By the session's file, or by the error of `run:create`."""
    binding, known = run.binding, scenario.remember(_runs_by_id)
    sessions = [binding.session] if binding else list(run.journal_sessions)
    refusal = binding.error if binding else ""
    for session in filter(None, sessions):
        for file in scenario.sessions.files.get(session, ()):
            old = known.get(file.run)
            is_earlier = old is not None and (old.created or 0) < (run.created or 0)
            is_blamed = file.run not in ("", run.id) and file.run in refusal
            if is_blamed or (is_earlier and _was_never_driven(run)):
                return Holder(session, file.run, old, file.run.cite)
    if binding and binding.session:
        for id in _ULID.findall(refusal):
            if id != run.id:
                return Holder(binding.session, id, known.get(id), binding.error_cite)
    return None


def _driven_meanwhile(scenario: Scenario, run: SdkRun) -> Holder | None:
    """The next stop goes to the earlier run. 6.0 journals the session that it could not get, and 0.0.187 none."""
    times, wanted = stop_log.turn_end(scenario, run), scenario.bound[run]
    if stop_log.failed_lookups(scenario, run):
        return None
    found = []
    for old in scenario.sdk_runs:
        if not old.has_ended and old.harness == run.harness and (old.created or 0) < (run.created or 0):
            later = [stop for stop in old.stops if (stop.ts or 0) in times and not old.went_on_after(stop)]
            ours = [stop for stop in later if not wanted or stop.session in wanted]
            found += [
                Holder(stop.session, old.id, old, stop.session.cite, certain=bool(wanted))
                for stop in ours[:1]
            ]
    # A run that did some work may have been another session's, unless the session files were captured.
    is_telling = bool(wanted) or not run.effects or scenario.has_session_file
    return found[0] if len(found) == 1 and is_telling else None


def _runs_by_id(scenario: Scenario) -> dict[str, SdkRun]:
    return {run.id: run for run in scenario.sdk_runs}
