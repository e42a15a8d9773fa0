"""The rule for two producers that recorded one session under different IDs."""

from collections.abc import Iterator

from evtui.analysis.scenario import Scenario
from evtui.rules.causes import Impact
from evtui.rules.naming import ids
from evtui.rules.rule import Observation, rule


@rule(
    "session.account-differs",
    "session_correlation",
    "error",
    "Look at how the harness names its session: /clear, a resume or a fork gives it a new ID, and a "
    "--session-id from the launcher may reach only one side.",
    impacts=[Impact.CHANGES_THE_SESSION_ID],
)
def session_log_differs(scenario: Scenario) -> Iterator[Observation]:
    """Two logs of one session, such as a gateway log and a transcript, share tool calls but no session ID."""
    for chain in scenario.chains:
        for other in chain.logs_with_another_id:
            first = next(run for run in chain.agent_runs if run.sessions)
            join = chain.log_evidence[other]
            yield Observation(
                f"The session ID changes in the {other.producer.hop}: {first.label} has {first.session}, but "
                f"{other.label} has {other.session}. They are one session: {join.reason}.",
                [first.sessions[first.session], other.sessions[other.session], *join.cites],
                ids(first, first.session, other, other.session),
                signature=other.producer.name,
            )
