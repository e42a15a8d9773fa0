"""Agent-mux runs that died or stalled."""

from collections.abc import Iterator

from evtui.model import Cite, Scenario, complaints
from evtui.model.agent.runs import AgentRun, event_cite, event_text
from evtui.rules.causes import Impact, Symptom
from evtui.rules.naming import ids
from evtui.rules.phrases import gist, quote
from evtui.rules.rule import Observation, rule
from evtui.text import count, listing

_TIMEOUTS = ("timeout", "inactivity")
_STOPPED = ("aborted", "interrupted", "killed", "turn_limit")


def _where(run: AgentRun) -> str:
    if calls := run.unanswered_calls:
        call = calls[-1]
        return f" during {call.name} call {call.id}" + (f" ({quote(call.input, 80)})" if call.input else "")
    return " before it opened a session" * bool(
        not run.sessions and run.span and run.span.first_seq in (1, None)
    )


@rule(
    "agent.crashed",
    "agent_session",
    "error",
    "Read the harness's stderr in the crash event, and the last steps before it in the timeline.",
    symptoms=[Symptom.DEAD_SESSION],
    impacts=[Impact.ABANDONS_THE_RUN, Impact.KILLS_PROCESSES],
)
def crashed(scenario: Scenario) -> Iterator[Observation]:
    """An agent-mux run ended because its harness died."""
    for run in scenario.agent_runs:
        if run.has_failed and run.exit_reason not in (*_TIMEOUTS, *_STOPPED):
            words = complaints.last_words(run)
            line = next(filter(None, (complaints.telling_line(each.text) for each in words)), "")
            code, signal = (
                event_text(run.ending, key) if run.ending else "" for key in ("exitCode", "signal")
            )
            how = f" on {signal}" if signal else code and f" with exit code {code}"
            said = f": {quote(line)}." if line else "."
            yield Observation(
                f"The {run.adapter or 'agent'} harness of agent-mux run {run.id} crashed{how}"
                + (
                    " when its model request failed."
                    if complaints.provider_fault(line)
                    else _where(run) + said
                ),
                [*(each.cite for each in words), run.cite],
                ids(run, run.session),
                signature=gist(line),
            )


@rule(
    "agent.timeout",
    "agent_session",
    "error",
    "See what it was last doing in the timeline. A harness that waits for input or an approval looks "
    "the same as one that hangs.",
    symptoms=[Symptom.STOPPED_SESSION],
    impacts=[Impact.ABANDONS_THE_RUN, Impact.KILLS_PROCESSES, Impact.CUTS_THE_STREAM],
)
def timeout(scenario: Scenario) -> Iterator[Observation]:
    """An agent-mux run hit its time limit, or was silent for too long."""
    for run in scenario.agent_runs:
        if run.exit_reason in _TIMEOUTS:
            how = "was stopped for inactivity" if run.exit_reason == "inactivity" else "ran out of time"
            yield Observation(
                f"Agent-mux run {run.id} {how}{_where(run)}.",
                [*(event_cite(record, "kind") for record in run.of_type("timeout")), run.cite],
                ids(run, run.session),
                signature=run.exit_reason,
                # A stalled stream makes the silence; only the time limit cuts a stream that is alive.
                impacts=[Impact.ABANDONS_THE_RUN, Impact.KILLS_PROCESSES]
                if run.exit_reason == "inactivity"
                else None,
            )


@rule(
    "agent.aborted",
    "agent_session",
    "error",
    "Find what stopped it: a person, the CI job's own time limit, the memory killer or the turn limit.",
    symptoms=[Symptom.STOPPED_SESSION],
    impacts=[Impact.ABANDONS_THE_RUN, Impact.KILLS_PROCESSES, Impact.CUTS_THE_STREAM],
)
def aborted(scenario: Scenario) -> Iterator[Observation]:
    """An agent-mux run was aborted, interrupted or killed, or reached its turn limit."""
    for run in scenario.agent_runs:
        if run.exit_reason in _STOPPED:
            how = "reached its turn limit" if run.exit_reason == "turn_limit" else f"was {run.exit_reason}"
            said = f"Agent-mux run {run.id} {how}{_where(run)}."
            yield Observation(said, [run.cite], ids(run, run.session), signature=run.exit_reason)


@rule(
    "agent.unfinished",
    "agent_session",
    "warning",
    "Capture the log after the run ends, and index.db beside it, which keeps the outcome.",
    symptoms=[Symptom.LOOSE_END, Symptom.DEAD_SESSION],
    impacts=[Impact.STOPS_THE_LOOP],
    verdict="incomplete",
)
def unfinished(scenario: Scenario) -> Iterator[Observation]:
    """An agent-mux run has no `run.finalized` or `run_result`."""
    for run in scenario.agent_runs:
        if run.exit_reason:
            continue
        if scenario.is_going(run):
            yield Observation(
                f"Agent-mux run {run.id} is still going.", [run.cite], ids(run), advice="Nothing yet."
            )
        elif run.retention and run.log and run.log.count == 1:
            yield Observation(
                f"Retention emptied the log of agent-mux run {run.id}, so its outcome is unknown.",
                [run.cite],
                ids(run),
            )
        else:
            where = _where(run) or f" at {run.cite.record.type or 'a damaged line'}"
            yield Observation(
                f"Agent-mux run {run.id} has no ending: its log stops{where}. "
                "The gateway was killed, or the log was captured while it ran.",
                [run.cite, *map(Cite, run.failures[-1:])],
                ids(run, run.session),
            )


@rule("agent.recovered", "agent_session", "info", "Nothing, if the run did what it should.")
def recovered(scenario: Scenario) -> Iterator[Observation]:
    """A completed agent-mux run had errors on the way, or tool calls that got no result."""
    for run in scenario.agent_runs:
        if run.exit_reason != "completed":
            continue
        if errors := [complaints.of_event(record) for record in run.failures]:
            first = errors[0].text or errors[0].cite.record.type or ""
            said = f"Agent-mux run {run.id} completed despite {count(len(errors), 'error')}, first {quote(first)}."
            yield Observation(said, [each.cite for each in errors[:20]], ids(run), signature="errors")
        if calls := run.unanswered_calls:
            records = scenario.store.get_many(call.call for call in calls if call.call)
            said = f"In agent-mux run {run.id}, tool call {listing((call.id for call in calls), 3)} got no result."
            yield Observation(
                said, [event_cite(r, "toolCallId") for r in records.values()], ids(run), signature="calls"
            )


@rule(
    "agent.plugin-error",
    "setup",
    "warning",
    "Install the plugin again with harness:install-plugin, and check its version against the harness's.",
    impacts=[Impact.STOPS_THE_LOOP, Impact.UNBINDS_THE_RUN],
)
def plugin_error(scenario: Scenario) -> Iterator[Observation]:
    """The harness reported that a plugin failed."""
    for run in scenario.agent_runs:
        for record in run.of_type("plugin_error"):
            plugin, said = event_text(record, "pluginName|pluginId"), complaints.of_event(record)
            yield Observation(
                f"Plugin {plugin} failed: {quote(said.text)}.", [said.cite], ids(run), signature=plugin
            )
