"""Selects a transcript's visible rows, and the section of the timeline that each task covers."""

from collections.abc import Iterator
from typing import NamedTuple

from evtui.analysis.scenario import Scenario
from evtui.formats.events import Kind
from evtui.model.agent.session import Session
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.runs import SdkRun
from evtui.record import Artifact
from evtui.text import short_id

_VISIBLE_KINDS: tuple[Kind, ...] = (
    "prompt",
    "reply",
    "error",
    "warning",
    "retry",
    "compaction",
    "interruption",
)


def conversation(scenario: Scenario, transcript: Session) -> Iterator[int]:
    """Yields the visible records: prompts, replies, calls, failures, and one for each notable hook invocation."""
    written: set[tuple[str, Kind]] = set()
    for event in transcript.held:
        is_repeat = bool(event.row) and (event.row, event.kind) in written
        is_untimed_start = event.kind == "session_start" and transcript.started is None
        if (event.kind in _VISIBLE_KINDS and not is_repeat) or is_untimed_start:
            written.add((event.row, event.kind))
            yield event.record
    for call in transcript.tool_calls():
        yield call.start
        if call.result and call.failed:
            yield call.result
    for invocation in scenario.transcript_hooks_of[transcript]:
        if invocation.outcome != "ran" or not invocation.is_about_tool:
            yield invocation.lead.event.id


def opening(transcript: Session) -> str:
    kind = "Subagent" if transcript.parent_id else f"{transcript.producer.name} session"
    if transcript.origins:
        origin = transcript.origins[0]
        how = "forked from" if origin.how == "fork" else "began with /clear in"
        return f"{kind} {short_id(transcript.id)} {how} {short_id(origin.session)}"
    where = f" in {transcript.cwd}" if transcript.cwd and not transcript.parent_id else ""
    return f"{kind} {short_id(transcript.id)} began{where}"


class TaskTimeline(NamedTuple):
    """The section of the timeline during which a task was open."""

    name: str
    first: int
    """The ID of the record that requests the task."""
    last: int | None
    artifacts: list[Artifact]


def task_timelines(scenario: Scenario) -> dict[str, TaskTimeline]:
    """Returns each task's section by effect ID, for the runs that have a session log."""
    found = {}
    for run in scenario.sdk_runs:
        if logs := _logs_of(scenario, run):
            artifacts = [*logs, *dict.fromkeys(event.artifact for event in run.journal)]
            for effect in run.effects.values():
                if effect.request:
                    last = effect.resolution.id if effect.resolution else None
                    found[effect.id] = TaskTimeline(_name(effect), effect.request.id, last, artifacts)
    return found


def _name(effect: Effect) -> str:
    return f"during task {effect.task} (effect {short_id(effect.id)})"


def _logs_of(scenario: Scenario, run: SdkRun) -> list[Artifact]:
    links = scenario.run_links.of_run.get(run, ())
    agents: list[Session] = [agent for link in links for agent in link.transcript.with_subagents()]
    if not agents and (launched := scenario.agent_run_of(run)):
        agents = [launched]
    return [file for agent in agents if agent.log for file in agent.log.log_files]
