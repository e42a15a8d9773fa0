"""Runs that never got their session, or got another. Each leaves a journal that simply stops."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from evtui import values
from evtui.formats import sdk_cli
from evtui.formats.identifiers import Identifier
from evtui.model import Cite, Scenario
from evtui.model.sdk.runs import SdkRun
from evtui.model.sessions.chains import Chain
from evtui.model.sessions.hops import first_break
from evtui.model.sessions.state import Lookup, StopLine
from evtui.rules.causes import Impact, Symptom
from evtui.rules.naming import ids
from evtui.rules.phrases import quote
from evtui.rules.rule import Observation, Severity, rule
from evtui.text import duration

_FAILED_LOOKUPS = ("no-session-id", "no-session-file", "no-run")
# Later than this after a run's last event, a failed lookup is more likely another session's.
_SAME_TURN_MILLIS = 30 * 60_000
_ULID = re.compile(r"\b[0-9A-HJKMNP-TV-Z]{26}\b")
_LOST_AT = {
    "native payload": "the hooks' native payload lacks it",
    "normalized event": "the hooks' normalized events lack it",
    "handler env": "the handler's environment lacks it",
    "tool shell": "the hooks had it but never exported it to the tool shell (propagated: false)",
}


def _unless_finished(run: SdkRun) -> Severity | None:
    return "warning" if run.state == "completed" else None


def turn_end(scenario: Scenario, run: SdkRun) -> range:
    """The times after a run's last event at which its stop hook could have fired."""
    if not run.updated:
        return range(0)
    agent = scenario.agent_run_of(run)
    until = agent.ended if agent and agent.exit_reason and agent.ended else run.updated + _SAME_TURN_MILLIS
    # Shell wrappers log whole seconds.
    return range(run.updated // 1000 * 1000, until + 1)


def _failed_lookups(scenario: Scenario, run: SdkRun) -> list[StopLine]:
    lines, times = scenario.remember(_every_failed_lookup), turn_end(scenario, run)
    return lines[bisect_left(lines, times.start, key=_time) : bisect_left(lines, times.stop, key=_time)]


def _time(line: StopLine) -> int:
    return line.record.ts or 0


def _every_failed_lookup(scenario: Scenario) -> list[StopLine]:
    return sorted((line for line in scenario.stop_lines if line.found_no_run), key=_time)


def _busy_sessions(scenario: Scenario) -> dict[str, Chain]:
    return {session: c for c in scenario.chains if c.agent_run or c.run for session in c.sessions}


def _is_unattached(scenario: Scenario, run: SdkRun, session: str) -> bool:
    """Whether nothing says that the session is about other work."""
    return scenario.remember(_busy_sessions).get(session) in (None, scenario.chain_of.get(run))


def stray_lookups(scenario: Scenario, run: SdkRun) -> list[StopLine]:
    """Failed lookups that may have been meant for this run, under another session ID or none."""
    return [
        line
        for line in _failed_lookups(scenario, run)
        if line.session not in scenario.bound[run] and _is_unattached(scenario, run, line.session)
    ]


def _runs_by_id(scenario: Scenario) -> dict[str, SdkRun]:
    return {run.id: run for run in scenario.sdk_runs}


def _holder(scenario: Scenario, run: SdkRun) -> tuple[str, str, Cite] | None:
    """The session, the earlier run that kept it, and the record that says so."""
    binding = run.binding
    sessions = [binding.session] if binding else list(run.journal_sessions)
    known = scenario.remember(_runs_by_id)
    for session in filter(None, sessions):
        for file in scenario.sessions.files.get(session, ()):
            old = known.get(file.run)
            is_earlier = old and old is not run and (old.created or 0) < (run.created or 0)
            refused = binding and binding.error and file.run not in ("", run.id) and file.run in binding.error
            if refused or (is_earlier and not run.has_ended and not run.stops and not run.effects):
                return session, file.run, Cite(file.record, "run_id")
    if binding and binding.session:
        named = [id for id in _ULID.findall(binding.error) if id != run.id]
        return (binding.session, named[0], binding.cite.at("error")) if named else None
    return None


@rule(
    "session.held-by-old-run",
    "session_correlation",
    "error",
    "Finish or halt the earlier run, or remove the session file; then bind the new run with session:associate.",
    impacts=[Impact.ABANDONS_THE_RUN],
)
def held_by_old_run(scenario: Scenario) -> Iterator[Observation]:
    """A new run claims a session whose file still names an earlier run."""
    for run in scenario.sdk_runs:
        if run.is_bare or not (held := _holder(scenario, run)):
            continue
        session, old_id, cite = held
        old = scenario.remember(_runs_by_id).get(old_id)
        if old is None or old.state == "unknown":
            state = "which is not in the evidence"
        elif old.is_bare:
            state = "an empty bare run"
        elif old.has_ended:
            state = f"although that run had {old.state}"
        else:
            state = "which has not ended" + (f" and waits on {old.pending[0].label}" if old.pending else "")
        yield Observation(
            f"Run {run.id} did not get session {session}: the session still belongs to the earlier run {old_id}, "
            f"{state}. The stop hook drives only that run.",
            [
                run.binding.cite.at("error") if run.binding else None,
                cite,
                run.cite,
                old.cite if old else None,
            ],
            [*ids(run), Identifier("sdk_run", old_id), *ids(session)],
            severity=_unless_finished(run),
        )


@rule(
    "session.not-bound",
    "session_correlation",
    "error",
    "Make sure that the SessionStart hook runs and has an env file to export to (CLAUDE_ENV_FILE or "
    "HOOKS_PROXY_ENV_FILE), or pass --session-id to run:create. session:associate binds an existing run.",
    symptoms=[Symptom.UNBOUND_RUN],
    impacts=[Impact.STOPS_THE_LOOP],
)
def not_bound(scenario: Scenario) -> Iterator[Observation]:
    """No session ID reached `run:create`, or no session file names a harness's run when the stop hook looks."""
    for run in scenario.sdk_runs:
        binding, chain = run.binding, scenario.chain_of.get(run)
        if run.is_bare or run.stops or scenario.sessions.files_of_run.get(run.id) or _holder(scenario, run):
            continue
        if not binding or (binding.session and not binding.error):
            yield from _unnamed(scenario, run)
            continue
        session = binding.session or (chain.session if chain else "")
        broken = first_break(scenario.hops(chain)) if chain else None
        where = _LOST_AT.get(broken.name, "") if broken and broken.state == "lost" else ""
        if binding.session:
            said = f"Run {run.id} could not be bound to session {session}: {quote(binding.error)}."
        elif where and session:
            said = f"Session {session} never reached run:create: {where}. So run {run.id} is bound to no session."
        else:
            said = f"No session ID reached run:create, so run {run.id} is not bound"
            said += f" to session {session}, which created it." if session else " to any session."
            if not scenario.sessions.bootstraps:
                said += " The hook log (~/.a5c/logs/hooks/) would show whether the ID was exported."
        lookups = scenario.sessions.stop_lines.get(session, ())
        yield Observation(
            said + " The stop hook cannot continue it." * (not run.has_ended),
            [
                broken.cite if broken and where else None,
                binding.cite,
                *(Cite(line.record) for line in lookups[-1:]),
            ],
            ids(run, session),
            severity=_unless_finished(run),
        )


def _unnamed(scenario: Scenario, run: SdkRun) -> Iterator[Observation]:
    """Without the output of `run:create`, only a failed lookup tells."""
    if run.has_ended or not run.harness:
        return
    chain, bound = scenario.chain_of.get(run), scenario.bound[run]
    own = {*bound, *(chain.sessions if chain and not bound else ())}
    for line in _failed_lookups(scenario, run):
        is_ours = line.session in own
        if bound and not (is_ours and line.lookup is Lookup.NO_RUN):
            continue
        if is_ours or not line.session or (not own and _is_unattached(scenario, run, line.session)):
            whose = f"for session {line.session}" if line.session else "without a session"
            yield Observation(
                f"No session file names run {run.id}, and the next stop hook, {whose}, let the agent exit: "
                f"{quote(line.record.string('message'))}. The session ID {'' if is_ours else 'likely '}never "
                "reached the run's binding; the output of run:create would show why.",
                [
                    Cite(line.record),
                    run.cite,
                    *(Cite(f.record, "run_id") for f in scenario.sessions.files.get(line.session, ())),
                ],
                ids(run, line.session),
                certain=is_ours,
            )
            return


@rule(
    "session.wrong-binding",
    "session_correlation",
    "error",
    "The shell that ran run:create had a stale AGENT_SESSION_ID, or /clear changed the session since. Bind "
    "the run to the live session with session:associate.",
    symptoms=[Symptom.MISBOUND_RUN],
    impacts=[Impact.STOPS_THE_LOOP],
)
def wrong_binding(scenario: Scenario) -> Iterator[Observation]:
    """A run is bound to one session, but was created in, or looked up by, another."""
    for run in scenario.sdk_runs:
        chain, bound = scenario.chain_of.get(run), scenario.bound[run]
        if run.is_bare or not bound or not chain:
            continue
        session, tie = next(iter(bound)), chain.run_ties.get(run)
        if tie and tie.certain and chain.sessions and not bound.keys() & chain.sessions.keys():
            source = run.binding.source if run.binding else ""
            yield Observation(
                f"Run {run.id} is bound to session {session}{source and f' (from {source})'}, but it belongs to "
                f"session {chain.session}: {tie.reason}. A stop hook for the true session finds no run.",
                [bound[session], chain.sessions[chain.session], *tie.cites],
                ids(run, session, chain.session),
            )
        elif not run.has_ended:
            yield from _looked_up_by_another(scenario, run, session)


def _looked_up_by_another(scenario: Scenario, run: SdkRun, session: str) -> Iterator[Observation]:
    bound, since = scenario.bound[run], run.updated or 0
    own_lines = (line for each in bound for line in scenario.sessions.stop_lines.get(each, ()))
    if not run.journal or run.stops or any((line.record.ts or 0) >= since for line in own_lines):
        return
    for line in stray_lookups(scenario, run):
        if line.session:
            later = duration(max((line.record.ts or 0) - since, 0))
            yield Observation(
                f"Run {run.id} is bound to session {session}, which got no stop hook. {later} after the run's last "
                f"event the stop hook looked up session {line.session} instead and found no run. Only time ties "
                "the two, so they are likely one session.",
                [bound[session], Cite(line.record), run.cite],
                ids(run, session, line.session),
                certain=False,
            )
            return


@rule(
    "session.origin",
    "session_correlation",
    "warning",
    "Unset the variable, so that the session comes from the harness's own marker or env file.",
    impacts=[Impact.CHANGES_THE_SESSION_ID],
)
def origin(scenario: Scenario) -> Iterator[Observation]:
    """Saved `session:whoami` output finds no session, or one that the variable contradicts or alone supplies."""
    for output in scenario.outputs:
        if output.format is not sdk_cli.CLI_SESSION or "resolvedFrom" not in output.data:
            continue
        session, source = (values.string(output.data, key) for key in ("sessionId", "resolvedFrom"))
        cites = [output.cite.at("resolvedFrom")]
        if not session:
            advice = "Make sure that the SessionStart hook runs."
            yield Observation("session:whoami finds no session ID.", cites, advice=advice, signature="none")
        elif output.data.get("envVarMatches") is False:
            said = f"session:whoami has session {session} from {source}, but the session variable has another ID."
            yield Observation(said, cites, ids(session), signature="contradicted")
        elif "var" in source:
            said = f"Session {session} comes only from an environment variable, which a shell can inherit."
            yield Observation(said, cites, ids(session), severity="info", signature="variable")
