"""Counts tokens. Each model response counts once: in one session, and in at most one task."""

from collections.abc import Iterable
from typing import NamedTuple

from evtui.analysis.scenario import Scenario
from evtui.model.agent.session import Session
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.runs import SdkRun
from evtui.store.query.events import Usage


class Tokens(NamedTuple):
    input: int = 0
    """Input tokens, excluding cache reads and cache writes."""
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    @property
    def cached(self) -> int:
        return self.cache_read + self.cache_write

    @property
    def sent(self) -> int:
        return self.input + self.cached


class Response(NamedTuple):
    transcript: Session
    usage: Usage
    run: SdkRun | None
    effect: Effect | None

    @property
    def tokens(self) -> Tokens:
        return Tokens(*self.usage.counts)


def total(responses: Iterable[Response]) -> Tokens:
    return Tokens(*map(sum, zip(*(response.tokens for response in responses), strict=True)))


def responses(scenario: Scenario) -> dict[Session, list[Response]]:
    """Returns the model responses of each transcript, subagent and agent run."""
    return scenario.remember(_responses)


def _responses(scenario: Scenario) -> dict[Session, list[Response]]:
    found: dict[Session, list[Response]] = {}
    response_ids: dict[str, set[str]] = {}
    for session in sorted(scenario.transcripts, key=lambda each: len(each.origins)):
        tasks = _tasks(scenario, session)
        inherited = set().union(*(response_ids.get(origin.session, ()) for origin in session.origins))
        for agent in session.with_subagents():
            own = [usage for usage in agent.usage if usage.response not in inherited]
            response_ids.setdefault(session.id, set()).update(usage.response for usage in own)
            found[agent] = [Response(agent, usage, *_task_at(tasks, usage.ts)) for usage in own]
    for run in scenario.agent_runs:
        # If a transcript of the same session has responses, count those and skip the gateway log's.
        is_in_transcript = any(
            each.is_transcript and found.get(each) for each in scenario.chain_of[run].agent_runs
        )
        found[run] = [] if is_in_transcript else [Response(run, usage, None, None) for usage in run.usage]
    return found


def _tasks(scenario: Scenario, session: Session) -> list[tuple[range, SdkRun, Effect]]:
    """Returns the effects of the session's runs, except sleeps, with the times they were open, by closing time."""
    links = scenario.run_links.of_session.get(session, [])
    found = []
    for link, following in zip(links, [*links[1:], None], strict=False):
        # A task that was left open gets no more tokens once the session has turned to another run.
        next_run_at = following.calls[0].time if following and following.calls else (session.ended or 0) + 1
        for effect in link.run.effects.values():
            if effect.started and not effect.is_sleep:
                found.append((range(effect.started, effect.ended or next_run_at), link.run, effect))
    return sorted(found, key=lambda task: task[0].stop)


def _task_at(
    tasks: list[tuple[range, SdkRun, Effect]], time: int | None
) -> tuple[SdkRun | None, Effect | None]:
    """Returns the run and effect that were open at `time`. Of several open effects, the first to close wins."""
    return next(((run, effect) for times, run, effect in tasks if (time or 0) in times), (None, None))


def by_effect(scenario: Scenario) -> dict[Effect, Tokens]:
    return scenario.remember(_by_effect)


def _by_effect(scenario: Scenario) -> dict[Effect, Tokens]:
    of_effect: dict[Effect, list[Response]] = {}
    for response in (response for own in responses(scenario).values() for response in own):
        if response.effect:
            of_effect.setdefault(response.effect, []).append(response)
    return {effect: total(own) for effect, own in of_effect.items()}
