"""Rules for wrong copies of a session ID in a handler's environment, an env file, a proxy trace or a run summary."""

from collections.abc import Iterator

from evtui.analysis.scenario import Scenario
from evtui.formats.identifiers import is_synthesized_run_id, usable
from evtui.model.hooks import logs
from evtui.model.hooks.events import SESSION_VARIABLE
from evtui.model.hooks.invocation import Invocation
from evtui.rules.causes import Impact, Symptom
from evtui.rules.naming import ids
from evtui.rules.rule import Observation, rule


@rule(
    "session.env-differs",
    "session_correlation",
    "error",
    "Something between the hooks CLI and the handler sets or clears AGENT_SESSION_ID: a wrapper script, a "
    "shell profile, or an env file that it sources.",
    impacts=[Impact.CHANGES_THE_SESSION_ID, Impact.ENDS_THE_STOP_HOOK_LOOP],
)
def env_differs(scenario: Scenario) -> Iterator[Observation]:
    """A handler's environment lacks AGENT_SESSION_ID. Or the variable differs from the event's session ID in that
    environment, in the hook's rendered output or in the env file.
    """
    for hook in scenario.hooks:
        if hook.session:
            yield from _differing_copies(hook)
    for file in logs.env_files(scenario):
        session, owner = file.last_session, file.owner
        if not session or usable(session) in ("", owner):
            continue
        if any(owner in chain.all_sessions for chain in scenario.chains):
            yield Observation(
                f"The session ID changes in the export to the tool shell: the env file of {owner} sets "
                f"AGENT_SESSION_ID to {session}.",
                [session.cite],
                ids(owner, session),
                signature="env file",
            )


def _differing_copies(hook: Invocation) -> Iterator[Observation]:
    if hook.event and hook.env and SESSION_VARIABLE not in hook.env.names:
        yield Observation(
            f"Session {hook.session} is lost in the handler's environment: the {hook.name} event has it, "
            "but there is no AGENT_SESSION_ID.",
            [hook.session_cite, hook.env.cite],
            ids(hook.session),
            signature="absent",
        )
    holders = {"the handler's environment": hook.env, "the rendered output": hook.rendered}
    for place, holder in holders.items():
        if holder and usable(holder.session) not in ("", hook.session):
            yield Observation(
                f"The session ID changes in {place}: the {hook.name} event has {hook.session}, but "
                f"AGENT_SESSION_ID is {holder.session}.",
                [hook.session_cite, holder.session.cite],
                ids(hook.session, holder.session),
                signature=place,
            )


@rule(
    "session.proxy-id",
    "session_correlation",
    "warning",
    "Unset HOOKS_PROXY_SESSION_ID before the harness starts; several adapters prefer it to the payload.",
    symptoms=[Symptom.WRONG_SESSION_BINDING],
)
def proxy_id(scenario: Scenario) -> Iterator[Observation]:
    """HOOKS_PROXY_SESSION_ID differs from the session ID in the hook's native payload."""
    for hook in scenario.hooks:
        if not hook.payload or not (native := hook.payload.session):
            continue
        if wrong := [copy for copy in hook.proxy_sessions if usable(copy) not in ("", native)]:
            yield Observation(
                f"HOOKS_PROXY_SESSION_ID is {wrong[0]} in the {hook.name} hook, but its native "
                f"payload has {native}.",
                [wrong[0].cite, native.cite],
                ids(native, wrong[0]),
            )


@rule(
    "session.trace-differs",
    "session_correlation",
    "error",
    "Pass the gateway's own run and session IDs to whatever writes the trace, and check that the trace is "
    "not left over from an earlier attempt.",
    impacts=[Impact.LEAVES_NO_PROOF],
)
def trace_differs(scenario: Scenario) -> Iterator[Observation]:
    """A proxy trace that belongs to an agent-mux run names another run or session."""
    for trace in scenario.traces:
        agent = scenario.agent_run_of(trace)
        # A test runner that synthesizes the run ID synthesizes the session ID too.
        if not agent or is_synthesized_run_id(trace.agent_run):
            continue
        if trace.session and agent.sessions and trace.session not in agent.sessions:
            yield Observation(
                f"The proxy trace of {agent.label} names session {trace.session}, but the "
                f"{agent.producer.hop} has {agent.session}.",
                [trace.cite, agent.sessions[agent.session]],
                ids(agent, agent.session, trace.session),
                signature="session",
            )
        elif trace.agent_run not in ("", agent.id):
            yield Observation(
                f"The proxy trace names agent-mux run {trace.agent_run}, but the {agent.producer.hop} log of "
                f"this scenario is of run {agent.id}.",
                [trace.cite, agent.cite],
                ids(agent, trace),
                signature="run",
            )


@rule(
    "session.summary-differs",
    "session_correlation",
    "error",
    "Check what writes the summary: it took the session from another source than run:create did.",
    impacts=[Impact.LEAVES_NO_PROOF],
)
def summary_differs(scenario: Scenario) -> Iterator[Observation]:
    """A run summary names a session that the run is not bound to."""
    for run in scenario.sdk_runs:
        if not run.summary:
            continue
        bound, in_summary = scenario.bound[run], run.summary.session
        if usable(in_summary) and bound and in_summary not in bound:
            session = next(iter(bound))
            yield Observation(
                f"The summary of run {run.id} names session {in_summary}, but the run is bound to {session}.",
                [in_summary.cite, bound[session]],
                ids(run, in_summary, session),
            )
