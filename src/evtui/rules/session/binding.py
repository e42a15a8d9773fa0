"""Rules for SDK runs that were bound to no session or to the wrong one, so that the journal stops without an error."""

from collections.abc import Iterator

from evtui.analysis.hooks import stop_log
from evtui.analysis.links.earlier_runs import holder
from evtui.analysis.links.hops import Hop, first_break
from evtui.analysis.scenario import Scenario
from evtui.formats.identifiers import Identifier
from evtui.model.hooks.session_state import Lookup
from evtui.model.sdk.outputs import SessionOutput, of_kind
from evtui.model.sdk.runs import Binding, SdkRun
from evtui.rules import fixes
from evtui.rules.causes import Impact, Symptom
from evtui.rules.fixes import RESUMES
from evtui.rules.naming import ids
from evtui.rules.phrases import quote
from evtui.rules.rule import Observation, Severity, rule
from evtui.text import duration


def _warning_if_completed(run: SdkRun) -> Severity | None:
    return "warning" if run.state == "completed" else None


@rule(
    "session.held-by-old-run",
    "session_correlation",
    "error",
    f"Give the session to the new run; the earlier one stays as it is. {RESUMES}",
    impacts=[Impact.ABANDONS_THE_RUN],
)
def held_by_old_run(scenario: Scenario) -> Iterator[Observation]:
    """A new run was created for a session whose session file still names an earlier run."""
    for run in scenario.sdk_runs:
        if run.is_bare or not (held := holder(scenario, run)):
            continue
        if held.is_by_folder:
            fault = "its file names this run, but its run_dir is still that of the earlier run"
        else:
            fault = "the session still belongs to the earlier run"
        yield Observation(
            f"Run {run.id} {'did not' if held.certain else 'likely did not'} get session {held.session}: {fault} "
            f"{held.run_id}, {_earlier_run_state(held.run)}. The stop hook drives only that run.",
            [
                run.binding.error_cite if run.binding else None,
                held.cite,
                run.cite,
                held.run.cite if held.run else None,
            ],
            [*ids(run), Identifier("sdk_run", held.run_id), *ids(held.session)],
            fix=fixes.resume(scenario, run, held.session),
            certain=held.certain,
            severity=_warning_if_completed(run),
        )


def _earlier_run_state(old: SdkRun | None) -> str:
    if old is None or old.state == "unknown":
        return "which is not in the evidence"
    if old.is_bare:
        return "an empty bare run"
    if old.seal_reason:
        return "although that run was halted"
    if old.has_ended:
        return f"although that run had {old.state}"
    if old.pending:
        return f"which has not ended and waits on {old.pending[0].label}"
    return "which has not ended"


@rule(
    "session.not-bound",
    "session_correlation",
    "error",
    "Bind the run with session:resume. Next time, make sure that the SessionStart hook runs, so that the shell of "
    "run:create has the session's ID.",
    symptoms=[Symptom.UNBOUND_RUN],
    impacts=[Impact.ENDS_THE_STOP_HOOK_LOOP],
)
def not_bound(scenario: Scenario) -> Iterator[Observation]:
    """No session ID reached `run:create`, or binding the run failed. Or the run was created for a harness, and the
    stop hook then found no session file that names it.
    """
    for run in scenario.sdk_runs:
        if run.is_bare or run.stops or scenario.sessions.files_of_run.get(run.id) or holder(scenario, run):
            continue
        if not stop_log.has_hook(scenario, run):
            continue
        if run.binding and (run.binding.error or not run.binding.session):
            yield _failed_binding(scenario, run, run.binding)
        else:
            yield from _from_failed_lookup(scenario, run)


def _how_to_bind(run: SdkRun, session: str) -> str:
    variable = "BABYSITTER_SESSION_ID" if run.is_before_v5 else "AGENT_SESSION_ID"
    next_time = (
        f"Next time, the shell of run:create needs {variable}. The SessionStart hook exports it, if the harness gives "
        "the hook an env file (CLAUDE_ENV_FILE or HOOKS_PROXY_ENV_FILE)."
    )
    if run.has_ended:
        return next_time
    if session:
        return f"Bind the run to that session. {RESUMES} {next_time}"
    options = f"--session-id, --run-id {run.id} and --state-dir ~/.a5c/state"
    return f"Find the ID of the agent's session, and run session:resume with {options}. {next_time}"


def _hop_that_lost_id(scenario: Scenario, run: SdkRun) -> Hop | None:
    """The hop at which the session ID was lost on its way to `run:create`, or None."""
    broken = first_break(scenario.hops(scenario.chain_of[run]))
    return broken if broken and broken.state == "lost" and broken.kind.loss else None


def _failed_binding(scenario: Scenario, run: SdkRun, binding: Binding) -> Observation:
    session, loss = binding.session or scenario.chain_of[run].session, _hop_that_lost_id(scenario, run)
    if binding.session:
        message = f"Run {run.id} could not be bound to session {session}: {quote(binding.error)}."
    elif loss and session:
        message = f"Session {session} never reached run:create: {loss.kind.loss}."
        message += f" So run {run.id} is bound to no session."
    else:
        message = f"No session ID reached run:create, so run {run.id} is not bound"
        message += f" to session {session}, which created it." if session else " to any session."
        if not session and (session := stop_log.likely_session(scenario, run)):
            message += f" The next stop hook was for session {session}, so that likely created it."
        if not scenario.sessions.bootstraps:
            message += " The hook log (~/.a5c/logs/hooks/) would show whether the ID was exported."
    if not run.has_ended:
        message += " The stop hook cannot continue it."
    lookups = scenario.sessions.stop_lines.get(session)
    return Observation(
        message,
        [loss.cite if loss else None, binding.cite, lookups[-1].cite if lookups else None],
        ids(run, session),
        advice=_how_to_bind(run, session),
        fix=fixes.resume(scenario, run, session),
        severity=_warning_if_completed(run),
    )


def _from_failed_lookup(scenario: Scenario, run: SdkRun) -> Iterator[Observation]:
    """Detects an unbound run from a failed lookup in the stop log, for when the output of `run:create` shows no
    binding error or was not captured.
    """
    if run.has_ended or not run.harness:
        return
    bound = scenario.bound[run]
    own = bound or scenario.chain_of[run].sessions
    for line in stop_log.failed_lookups(scenario, run):
        is_own_session = line.session in own
        if bound and not (is_own_session and line.lookup is Lookup.NO_RUN):
            continue
        if (
            is_own_session
            or not line.session
            or (not own and stop_log.session_has_no_other_work(scenario, run, line.session))
        ):
            whose = f"for session {line.session}" if line.session else "without a session"
            never = "never" if is_own_session else "likely never"
            files = scenario.sessions.files.get(line.session, ())
            yield Observation(
                f"No session file names run {run.id}, and the next stop hook, {whose}, let the agent exit: "
                f"{quote(line.message)}. The session ID {never} reached the run's binding; the output of "
                "run:create would show why.",
                [line.cite, run.cite, *(file.run.cite for file in files)],
                ids(run, line.session),
                advice=_how_to_bind(run, line.session),
                fix=fixes.resume(scenario, run, line.session),
                certain=is_own_session,
            )
            return


@rule(
    "session.wrong-binding",
    "session_correlation",
    "error",
    "The shell that ran run:create had a stale session ID, or /clear changed the session since. Bind the run to the "
    f"live session. {RESUMES} The other session's hook, if it still runs, goes on blocking for this run.",
    symptoms=[Symptom.WRONG_SESSION_BINDING],
    impacts=[Impact.ENDS_THE_STOP_HOOK_LOOP],
)
def wrong_binding(scenario: Scenario) -> Iterator[Observation]:
    """A run is bound to one session, but it was created in a different session, or the next stop hook looked up a
    different session.
    """
    for run in scenario.sdk_runs:
        chain, bound = scenario.chain_of[run], scenario.bound[run]
        if run.is_bare or not bound:
            continue
        session, join = next(iter(bound)), chain.run_evidence.get(run)
        link = scenario.run_links.last(run)
        origins = [origin.session for origin in link.transcript.origins] if link else []
        if join and join.certain and chain.sessions and bound.keys().isdisjoint([*chain.sessions, *origins]):
            source = f" (from {run.binding.source})" if run.binding and run.binding.source else ""
            yield Observation(
                f"Run {run.id} is bound to session {session}{source}, but it belongs to "
                f"session {chain.session}: {join.reason}. A stop hook for the true session finds no run.",
                [bound[session], chain.sessions[chain.session], *join.cites],
                ids(run, session, chain.session),
                fix=fixes.resume(scenario, run, chain.session),
                # A stop hook that inherits the same stale ID falls back to that ID, so the run can still complete.
                severity="info" if link and run.state == "completed" else None,
            )
        elif not run.has_ended and not (link and link.calls):
            yield from _looked_up_by_another(scenario, run, session)


def _looked_up_by_another(scenario: Scenario, run: SdkRun, session: str) -> Iterator[Observation]:
    bound, since = scenario.bound[run], run.updated or 0
    if not run.journal or run.stops or stop_log.lines_since(scenario, bound, since):
        return
    for line in stop_log.stray_lookups(scenario, run):
        if line.session:
            later = duration(max((line.ts or 0) - since, 0))
            yield Observation(
                f"Run {run.id} is bound to session {session}, which got no stop hook. {later} after the run's last "
                f"event the stop hook looked up session {line.session} instead and found no run. Only time links "
                "the two, so they are likely one session.",
                [bound[session], line.cite, run.cite],
                ids(run, session, line.session),
                fix=fixes.resume(scenario, run, line.session),
                certain=False,
            )
            return


@rule(
    "session.origin",
    "session_correlation",
    "warning",
    "The harness's own marker outranks the variable, so this shell's commands are safe. Find what set the other ID: "
    "a program that cannot find the marker would use that ID.",
    impacts=[Impact.CHANGES_THE_SESSION_ID],
)
def origin(scenario: Scenario) -> Iterator[Observation]:
    """Saved output of `session:whoami` has no session ID, or an ID that differs from the session's environment
    variable.
    """
    for output in of_kind(SessionOutput, scenario.outputs):
        if not output.is_whoami:
            continue
        session, cites = output.session, [output.source.cite]
        if not session:
            advice = "Make sure that the SessionStart hook runs."
            yield Observation("session:whoami finds no session ID.", cites, advice=advice, signature="none")
        elif output.env_var_matches_session.value is False:
            message = f"session:whoami has session {session} from {output.source}"
            message += ", but the session variable has another ID."
            yield Observation(message, cites, ids(session), signature="contradicted")
