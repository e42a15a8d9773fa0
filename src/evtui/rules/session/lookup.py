"""Rules for a correctly bound SDK run that the stop hook or the SDK could not find again."""

import posixpath
from collections.abc import Iterator

from evtui.analysis.hooks import stop_log
from evtui.analysis.scenario import Scenario
from evtui.analysis.sdk.load_errors import load_errors_of
from evtui.analysis.sdk.outcomes import unfinished_runs
from evtui.model.hooks.session_state import Lookup
from evtui.model.sdk.runs import SdkRun
from evtui.record import Record
from evtui.rules import fixes
from evtui.rules.causes import Impact, Symptom
from evtui.rules.fixes import RESUMES
from evtui.rules.naming import ids
from evtui.rules.phrases import quote
from evtui.rules.rule import Observation, rule

_RUN_NOT_FOUND_ADVICE = "Look for the run in the project's own folder. If it was removed, start a new one."
_FILE_FAILURES = (Lookup.NO_SESSION_FILE, Lookup.SESSION_UNREADABLE)


def _stalled(scenario: Scenario) -> list[SdkRun]:
    return [run for run in unfinished_runs(scenario) if run.journal]


@rule(
    "session.inactive",
    "session_correlation",
    "error",
    f"Make the session active again. {RESUMES}",
    symptoms=[Symptom.MISSING_ENDING],
    impacts=[Impact.ENDS_THE_STOP_HOOK_LOOP],
)
def inactive(scenario: Scenario) -> Iterator[Observation]:
    """The session file or the stop log shows that the session of an unfinished run is inactive, and no iteration
    guard caused that.
    """
    for run in _stalled(scenario):
        files = scenario.sessions.files_of_run.get(run.id, ())
        if any(file.active.value is not False or file.saw_completion for file in files):
            continue
        if run.dead_end or stop_log.guard_releases(scenario, run) or not stop_log.has_hook(scenario, run):
            continue
        file = max(files, key=lambda each: each.last_iteration_at.value or 0, default=None)
        sessions = [file.session] if file else list(scenario.bound[run])
        recent = stop_log.lines_since(
            scenario, sessions, stop_log.as_logged(run.created if file else run.updated)
        )
        inactive_lines = [line for line in recent if line.lookup is Lookup.INACTIVE][-1:]
        if not file and not inactive_lines:
            continue
        session = file.session if file else inactive_lines[0].session
        message = f"Session {session} is bound to unfinished run {run.id}, but is inactive"
        if file and file.exit_reason:
            message += f" since a stop hook ended it ({file.exit_reason})"
        yield Observation(
            f"{message}. So its stop hook {'let' if inactive_lines else 'will let'} the agent exit.",
            [file.active.cite if file else None, *(line.cite for line in inactive_lines), run.cite],
            ids(run, session),
            fix=fixes.resume(scenario, run, session),
            certain=bool(inactive_lines),
        )


@rule(
    "session.file-lost",
    "session_correlation",
    "error",
    f"Put the file where the stop hook looks. {RESUMES} If it recurs, compare the state folder of run:create with the "
    "hook's (--state-dir, BABYSITTER_STATE_DIR), and look for a clean-up.",
    symptoms=[Symptom.WRONG_SESSION_BINDING, Symptom.MISSING_DATA],
    impacts=[Impact.ENDS_THE_STOP_HOOK_LOOP],
)
def file_lost(scenario: Scenario) -> Iterator[Observation]:
    """The stop hook could not find or read the file of the session that an unfinished run is bound to, or that file
    is not in `state/`.
    """
    for run in _stalled(scenario):
        # SDK 0.0.187 deletes the session file on purpose when the stop hook ends the session.
        if run.stops and run.stops[-1].has_ended_session:
            continue
        for session in scenario.bound[run]:
            yield from _lost_file(scenario, run, session)


def _was_bound_anew(scenario: Scenario, run: SdkRun, failed: Record) -> bool:
    link = scenario.run_links.last(run)
    resumes = (each for each in link.calls if each.sdk_command == "session:resume") if link else ()
    return any(each.has_succeeded and each.time > (failed.ts or 0) for each in resumes)


def _lost_file(scenario: Scenario, run: SdkRun, session: str) -> Iterator[Observation]:
    since = stop_log.as_logged(run.stops[-1].ts if run.stops else run.created)
    recent = stop_log.lines_since(scenario, [session], since)
    failed = next((line for line in reversed(recent) if line.lookup in _FILE_FAILURES), None)
    files = scenario.sessions.files.get(session, ())
    if failed and any(file.is_active_and_started_after(failed) for file in files):
        return
    if failed and _was_bound_anew(scenario, run, failed):
        return
    if failed and failed.lookup is Lookup.SESSION_UNREADABLE:
        message = f"The stop hook could not read the file of session {session}"
    elif failed:
        message = f"The stop hook found no file for session {session}"
    elif len(files) == 1 and files[0].is_misplaced and not run.stops:
        message = f"The file of session {session} is not in state/"
    else:
        return
    message += f", although unfinished run {run.id} is bound to it."
    lines = scenario.sessions.stop_lines.get(session, ())
    if checked := [path for line in lines if line.lookup is Lookup.BEGUN for path in line.paths]:
        message += f" It checked {checked[-1]}."
    if files:
        message += f" The file is at {files[0].path}."
    if run.stops:
        message += " The loop had worked until then."
    yield Observation(
        message,
        [failed.cite if failed else None, scenario.bound[run][session], *(file.cite for file in files)],
        ids(run, session),
        fix=fixes.resume(scenario, run, session),
        certain=failed is not None,
    )


@rule(
    "session.run-dir",
    "session_correlation",
    "error",
    "Have the agent go back to the project's folder, and go on from there. To keep it from recurring, set "
    "BABYSITTER_RUNS_DIR to the absolute path of the runs folder before the harness starts.",
    symptoms=[Symptom.RUN_NOT_READ_BY_SDK],
    impacts=[Impact.ENDS_THE_STOP_HOOK_LOOP, Impact.BLOCKS_SDK_COMMANDS, Impact.FAILS_THE_RUN],
)
def run_dir(scenario: Scenario) -> Iterator[Observation]:
    """The SDK could not read a run that is in the evidence, or looked for the run under a doubled path such as
    `.a5c/runs/.a5c/runs/`.
    """
    doubled = stop_log.doubled_paths(scenario)
    for run in scenario.sdk_runs:
        if not run.journal or run.state == "completed" or run.is_bare:
            continue
        failures = stop_log.failures_to_read(scenario, run)
        wrong = [path for path in doubled if run.id in path]
        # The stop hook logs the same error for a journal that does not load, which the journal rules report.
        if not (failures or wrong) or load_errors_of(scenario, run):
            continue
        folder = posixpath.dirname(run.journal[0].artifact.folder)
        if run.is_stub:
            message = (
                f"The stop hook did not find run {run.id} at {folder}, and left only its own event there."
            )
        else:
            message = f"The SDK could not read run {run.id}, although it exists at {folder}."
        logged = [path for line in scenario.stop_lines if run.id in line.message for path in line.paths]
        if tried := [*wrong, *logged]:
            message += f" It looked in {tried[0]}."
        elif run.misplaced_stops:
            stub = posixpath.dirname(run.misplaced_stops[-1].artifact.folder)
            message += f" The stop hook ran in another folder, looked in {stub} and let the agent go."
        yield Observation(
            message,
            [*failures, *(path.cite for path in wrong), run.cite],
            ids(run),
            advice=_RUN_NOT_FOUND_ADVICE if run.is_stub else "",
            fix=() if run.is_stub or run.has_ended else fixes.iterate(scenario, run),
            impacts=None if wrong else [Impact.ENDS_THE_STOP_HOOK_LOOP],
        )


@rule(
    "session.no-id-at-stop",
    "session_correlation",
    "error",
    "Check that the harness writes its payload to the stop hook's stdin, and that no wrapper reads it first.",
    impacts=[Impact.ENDS_THE_STOP_HOOK_LOOP],
)
def no_id_at_stop(scenario: Scenario) -> Iterator[Observation]:
    """After a bound run's last event, a stop hook ran without a session ID."""
    for run in _stalled(scenario):
        bound = scenario.bound[run]
        without_id = [
            line for line in stop_log.stray_lookups(scenario, run) if line.lookup is Lookup.NO_SESSION_ID
        ]
        if bound and without_id and run.lacks_last_stop:
            session = next(iter(bound))
            yield Observation(
                f"Run {run.id} is bound to session {session}, but the next stop hook got no session ID, so it found "
                f"no run: {quote(without_id[0].message)}.",
                [without_id[0].cite, bound[session]],
                ids(run, session),
                certain=False,
            )
