"""Copies of a session's ID that contradict it: in a handler's environment, an env file or a trace."""

from collections.abc import Iterator

from evtui.formats.identifiers import usable
from evtui.model import Cite, Scenario
from evtui.rules.causes import Impact, Symptom
from evtui.rules.naming import ids
from evtui.rules.rule import Observation, rule
from evtui.rules.session.normalization import both_ids


@rule(
    "session.env-differs",
    "session_correlation",
    "error",
    "Something between the hooks CLI and the handler sets or clears AGENT_SESSION_ID: a wrapper script, a "
    "shell profile, or an env file that it sources.",
    impacts=[Impact.CHANGES_THE_SESSION_ID, Impact.STOPS_THE_LOOP],
)
def env_differs(scenario: Scenario) -> Iterator[Observation]:
    """A handler's environment lacks AGENT_SESSION_ID, or its value there, in the rendered output or the env
    file is not the event's.
    """
    for hook in scenario.hooks:
        places = {
            "the handler's environment": Cite(hook.env, "AGENT_SESSION_ID") if hook.env else None,
            "the rendered output": Cite(hook.rendered, "metadata.AGENT_SESSION_ID")
            if hook.rendered
            else None,
        }
        if hook.session and hook.event and hook.env and "AGENT_SESSION_ID" not in hook.env.data:
            said = (
                f"Session {hook.session} is lost in the handler's environment: the {hook.name} event has it, "
            )
            yield Observation(
                said + "but there is no AGENT_SESSION_ID.",
                [hook.session_cite, Cite(hook.env)],
                ids(hook.session),
                signature="absent",
            )
        for place, cite in places.items() if hook.session else ():
            if cite and (other := usable(cite.record.string(cite.field))) and other != hook.session:
                yield Observation(
                    f"The session ID changes in {place}: the {hook.name} event has {hook.session}, but "
                    f"AGENT_SESSION_ID is {other}.",
                    [hook.session_cite, cite],
                    ids(hook.session, other),
                    signature=place,
                )
    last_exports = {
        line.artifact: (session, line)
        for session, line in sorted(
            (
                (session, line)
                for session, lines in scenario.sessions.exports.items()
                for line in lines
                if session
            ),
            key=lambda pair: pair[1].line,
        )
    }
    for artifact, (session, line) in last_exports.items():
        owner = artifact.ids.get("session", "")
        if usable(session) and owner != session and any(owner in c.all_sessions for c in scenario.chains):
            yield Observation(
                f"The session ID changes in the export to the tool shell: the env file of {owner} sets "
                f"AGENT_SESSION_ID to {session}.",
                [Cite(line, "AGENT_SESSION_ID")],
                ids(owner, session),
                signature="env file",
            )


@rule(
    "session.proxy-id",
    "session_correlation",
    "warning",
    "Unset HOOKS_PROXY_SESSION_ID before the harness starts; several adapters prefer it to the payload.",
    symptoms=[Symptom.MISBOUND_RUN],
)
def proxy_id(scenario: Scenario) -> Iterator[Observation]:
    """HOOKS_PROXY_SESSION_ID is not the native payload's session ID."""
    for hook in scenario.hooks:
        for record, field in (
            (hook.event, "env.input.HOOKS_PROXY_SESSION_ID"),
            (hook.env, "HOOKS_PROXY_SESSION_ID"),
        ):
            if record and hook.raw_session and usable(record.string(field)) not in ("", hook.raw_session):
                yield Observation(
                    f"HOOKS_PROXY_SESSION_ID is {record.string(field)} in the {hook.name} hook, but its native "
                    f"payload has {hook.raw_session}.",
                    [Cite(record, field), *both_ids([hook])[:1]],
                    ids(hook.raw_session, record.string(field)),
                )
                break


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
        # The test runner makes up `launch-<UUID>`, and uses that UUID as the session.
        if not agent or trace.agent_run.startswith("launch-"):
            continue
        if trace.session and agent.sessions and trace.session not in agent.sessions:
            yield Observation(
                f"The proxy trace of agent-mux run {agent.id} names session {trace.session}, but the gateway "
                f"has {agent.session}.",
                [trace.cite, agent.sessions[agent.session]],
                ids(agent, agent.session, trace.session),
                signature="session",
            )
        elif trace.agent_run not in ("", agent.id):
            yield Observation(
                f"The proxy trace names agent-mux run {trace.agent_run}, but the gateway log of this scenario "
                f"is of run {agent.id}.",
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
        bound, named = (
            scenario.bound[run],
            usable(run.summary.string("babysitterSessionId") if run.summary else ""),
        )
        if run.summary and named and bound and named not in bound:
            session = next(iter(bound))
            yield Observation(
                f"The summary of run {run.id} names session {named}, but the run is bound to {session}.",
                [Cite(run.summary, "babysitterSessionId"), bound[session]],
                ids(run, named, session),
            )
