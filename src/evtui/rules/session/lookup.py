"""A rightly bound run that the SDK could not find again."""

import posixpath
import re
from collections.abc import Iterator

from evtui.formats import sdk_cli
from evtui.model import Cite, Scenario
from evtui.model.sdk.runs import SdkRun
from evtui.model.sessions.state import Lookup
from evtui.rules.causes import Impact, Symptom
from evtui.rules.naming import ids
from evtui.rules.phrases import quote
from evtui.rules.rule import Observation, rule
from evtui.rules.session.binding import stray_lookups

_PATH = re.compile(r"(?:[A-Za-z]:)?[/\\][^\s'\"]+")
_DOUBLED = re.compile(r"\.a5c[/\\]+(?:runs[/\\]+(?:\w+[/\\]+)?)?\.a5c[/\\]|runs[/\\]+runs[/\\]")


def _stalled(scenario: Scenario) -> list[SdkRun]:
    return [run for run in scenario.sdk_runs if run.journal and not run.has_ended and not run.is_bare]


@rule(
    "session.file-lost",
    "session_correlation",
    "error",
    "Compare the state folder of run:create with the stop hook's (--state-dir, BABYSITTER_STATE_DIR), and "
    "look for a clean-up that removed the file. session:resume writes it again.",
    symptoms=[Symptom.MISBOUND_RUN, Symptom.GAP],
    impacts=[Impact.STOPS_THE_LOOP],
)
def file_lost(scenario: Scenario) -> Iterator[Observation]:
    """The stop hook finds no file for the very session that an unfinished run is bound to."""
    for run in _stalled(scenario):
        # Version 0.0.187 deletes the file when it lets the agent go.
        if run.stops and run.stops[-1].string("data.decision") == "approve":
            continue
        for session, bound in scenario.bound[run].items():
            lines = scenario.sessions.stop_lines.get(session, ())
            since = (run.stops[-1].ts if run.stops else run.created) or 0
            failed = [
                s
                for s in lines
                if s.lookup is Lookup.NO_SESSION_FILE and (s.record.ts or 0) >= since // 1000 * 1000
            ]
            files = scenario.sessions.files.get(session, ())
            misplaced = [file for file in files if file.is_misplaced]
            if not failed and not (misplaced and len(files) == 1 and not run.stops):
                continue
            looked = [
                path
                for s in lines
                if s.lookup is Lookup.BEGUN
                for path in _PATH.findall(s.record.string("message"))
            ]
            said = (
                f"The stop hook found no file for session {session}"
                if failed
                else f"The file of session {session} is not in state/"
            )
            said += f", although unfinished run {run.id} is bound to it."
            said += f" It checked {looked[-1]}." if looked else ""
            said += f" The file is at {files[0].record.path}." if files else ""
            yield Observation(
                said + " The loop had worked until then." * bool(run.stops),
                [*(Cite(line.record) for line in failed[:1]), bound, *(Cite(file.record) for file in files)],
                ids(run, session),
                certain=bool(failed),
            )


@rule(
    "session.run-dir",
    "session_correlation",
    "error",
    "Give the hook and the CLI the same absolute runs folder (BABYSITTER_RUNS_DIR or --runs-dir); a relative "
    "one is resolved against each process's own working folder.",
    symptoms=[Symptom.UNREAD_RUN],
    impacts=[Impact.STOPS_THE_LOOP, Impact.BLOCKS_THE_SDK, Impact.FAILS_THE_RUN],
)
def run_dir(scenario: Scenario) -> Iterator[Observation]:
    """The SDK could not read a run that the evidence holds, or looked for it under a doubled path."""
    texts = scenario.lines(sdk_cli.STOP_LOG, sdk_cli.SESSION_FILE, sdk_cli.CLI_STDERR, sdk_cli.CLI_ERROR)
    doubled = [
        (path, record)
        for record in texts
        if _DOUBLED.search(record.text)
        for path in re.split(r"[\s'\"]", record.text)
        if _DOUBLED.search(path)
    ]
    unknown = [line for line in scenario.stop_lines if line.lookup is Lookup.RUN_UNREADABLE]
    for run in scenario.sdk_runs:
        if not run.journal or run.state == "completed" or run.is_bare:
            continue
        signs = [
            Cite(stop, "data.reason")
            for stop in run.stops[-1:]
            if stop.string("data.reason") == "run_state_unknown"
        ]
        signs += [
            Cite(line.record)
            for line in unknown
            if (line.run == run.id or (not line.run and line.session in scenario.bound[run]))
            and (line.record.ts or 0) >= (run.updated or 0) - 1000
        ]
        wrong = [(path, record) for path, record in doubled if run.id in path]
        if signs or wrong:
            logged = (
                s.record.string("message")
                for s in scenario.stop_lines
                if run.id in s.record.string("message")
            )
            tried = [path for path, _ in wrong] + [path for text in logged for path in _PATH.findall(text)]
            looked = f" It looked in {tried[0]}." if tried else ""
            yield Observation(
                f"The SDK could not read run {run.id}, although it exists at "
                f"{posixpath.dirname(run.journal[0].artifact.folder)}.{looked}",
                [*signs, *(Cite(record) for _, record in wrong), run.cite],
                ids(run),
                impacts=None if wrong else [Impact.STOPS_THE_LOOP],
            )


@rule(
    "session.no-id-at-stop",
    "session_correlation",
    "error",
    "Check that the harness writes its payload to the stop hook's stdin, and that no wrapper reads it first.",
    impacts=[Impact.STOPS_THE_LOOP],
)
def no_id_at_stop(scenario: Scenario) -> Iterator[Observation]:
    """After a bound run's last event, a stop hook fired without any session ID."""
    for run in _stalled(scenario):
        blind = [line for line in stray_lookups(scenario, run) if line.lookup is Lookup.NO_SESSION_ID]
        for session, bound in (
            list(scenario.bound[run].items())[:1] if blind and run.journal[-1:] != run.stops[-1:] else ()
        ):
            yield Observation(
                f"Run {run.id} is bound to session {session}, but the next stop hook got no session ID, so it found "
                f"no run: {quote(blind[0].record.string('message'))}.",
                [Cite(blind[0].record), bound],
                ids(run, session),
                certain=False,
            )
