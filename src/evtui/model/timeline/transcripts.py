"""Which records of a transcript make its conversation, and the stretch of it that one task took."""

from collections.abc import Iterator
from typing import NamedTuple

from evtui.formats.events import Kind
from evtui.model.agent.session import Session
from evtui.model.scenario import Scenario
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.runs import SdkRun
from evtui.store import Artifact
from evtui.text import short_id

_TOLD: tuple[Kind, ...] = ("prompt", "reply", "error", "retry", "compaction", "interruption")


def conversation(scenario: Scenario, transcript: Session) -> Iterator[int]:
    """Prompts, replies, calls, failures, and one record for each firing of a hook."""
    written: set[tuple[str, Kind]] = set()
    for step in transcript.held:
        is_repeat = bool(step.row) and (step.row, step.kind) in written
        is_untimed_start = step.kind == "session_start" and transcript.started is None
        if (step.kind in _TOLD and not is_repeat) or is_untimed_start:
            written.add((step.row, step.kind))
            yield step.record
    for call in transcript.tool_calls():
        yield call.start
        if call.result and call.failed:
            yield call.result
    for firing in scenario.firings_of[transcript]:
        if firing.outcome != "ran" or not firing.is_about_tool:
            yield firing.lead.event.id


def opening(transcript: Session) -> str:
    kind = "Subagent" if transcript.parent_id else f"{transcript.producer.name} session"
    if transcript.origins:
        origin = transcript.origins[0]
        how = "forked from" if origin.how == "fork" else "began with /clear in"
        return f"{kind} {short_id(transcript.id)} {how} {short_id(origin.session)}"
    where = f" in {transcript.cwd}" if transcript.cwd and not transcript.parent_id else ""
    return f"{kind} {short_id(transcript.id)} began{where}"


class TaskStretch(NamedTuple):
    """What the agent did while a task was open."""

    name: str
    first: int
    """The record that requests the task."""
    last: int | None
    artifacts: list[Artifact]


def task_stretches(scenario: Scenario) -> dict[str, TaskStretch]:
    """By effect ID, for the runs whose agent left a record."""
    found = {}
    for run in scenario.sdk_runs:
        if logs := _logs_of(scenario, run):
            artifacts = [*logs, *dict.fromkeys(event.artifact for event in run.journal)]
            for effect in run.effects.values():
                if effect.request:
                    last = effect.resolution.id if effect.resolution else None
                    found[effect.id] = TaskStretch(_name(effect), effect.request.id, last, artifacts)
    return found


def _name(effect: Effect) -> str:
    return f"during task {effect.task} (effect {short_id(effect.id)})"


def _logs_of(scenario: Scenario, run: SdkRun) -> list[Artifact]:
    drivings = scenario.drivers.of_run.get(run, ())
    agents: list[Session] = [agent for driving in drivings for agent in driving.transcript.with_subagents()]
    if not agents and (launched := scenario.agent_run_of(run)):
        agents = [launched]
    return [file for agent in agents if agent.log for file in agent.log.log_files]
