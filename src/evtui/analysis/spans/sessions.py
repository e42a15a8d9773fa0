"""A session that has no SDK run. Each prompt begins a turn."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from evtui.analysis.agent.details import DetailBlock
from evtui.analysis.scenario import Scenario
from evtui.analysis.scope import identifier_of
from evtui.analysis.spans.activity import Activity, Doing, Outcome, Spent
from evtui.analysis.spans.run_calls import Steps
from evtui.analysis.spans.span import Interval
from evtui.model.agent.endings import ACTS
from evtui.model.agent.events import AgentEvent
from evtui.model.agent.session import EventRow, Session, fetch
from evtui.text import one_line

_LONGEST_NAME = 60


class _Turn(NamedTuple):
    prompt: AgentEvent
    ended: int | None
    last: AgentEvent | None
    """Its last reply, error or interruption."""


def of_session(scenario: Scenario, agent: Session) -> Activity:
    turns = _in_transcript(scenario, agent) if agent.is_transcript else _in_log(agent)
    state, outcome = agent.ending.state, agent.ending.outcome
    steps = Steps(scenario, agent)
    tasks = [_turn(turn, steps, (outcome, state) if turn is turns[-1] else None) for turn in turns]
    first = next((str(turn.prompt.words) for turn in turns if turn.last), "")
    return Activity(
        identifier_of(agent),
        name=one_line(first, _LONGEST_NAME) or agent.label,
        prompt="",
        state=state,
        outcome=outcome,
        started=agent.started,
        ended=agent.ended,
        record=turns[0].prompt.id if turns else agent.cite.record.id,
        tasks=tasks,
        noun="turn",
        remark="" if outcome == "ok" else state,
        measured=partial(_measured, tasks),
    )


def _turns(transcript: Session) -> list[tuple[list[EventRow], list[EventRow]]]:
    """The events of each turn, and those of them that are read: its prompt, and its last reply or error."""
    groups: list[list[EventRow]] = []
    for row in transcript.held:
        if row.kind == "prompt" and not (groups and groups[-1][0].record == row.record):
            groups.append([row])
        elif groups:
            groups[-1].append(row)
    told = ("reply", "error", "interruption")
    return [(group, [group[0], *[row for row in group if row.kind in told][-1:]]) for group in groups]


def _fetch_turns(scenario: Scenario) -> dict[Session, list[tuple[list[EventRow], list[EventRow]]]]:
    """The overview needs those of every session, and one query for each would take a second."""
    turns = {transcript: _turns(transcript) for transcript in scenario.transcripts}
    fetch(
        scenario.store, {each: [row.record for _, read in own for row in read] for each, own in turns.items()}
    )
    return turns


def _in_transcript(scenario: Scenario, transcript: Session) -> list[_Turn]:
    turns = scenario.remember(_fetch_turns).get(transcript) or _turns(transcript)
    events = {event.id: event for event in transcript.read([row for _, read in turns for row in read])}
    return [
        _Turn(events[group[0].record], _last_work(group), events.get(last[0].record) if last else None)
        for group, (_, *last) in turns
        if group[0].record in events
    ]


def _last_work(turn: Sequence[EventRow]) -> int | None:
    """A harness writes its context for the next turn before that turn's prompt."""
    kinds = (*ACTS, "prompt", "result", "failed_result", "error", "interruption", "stop_summary", "turn_end")
    return max((row.ts for row in turn if row.ts and row.kind in kinds), default=None)


def _in_log(run: Session) -> list[_Turn]:
    prompts = run.prompts
    replies = run.of_kind("reply", most=10_000) if prompts else []
    found = []
    for prompt, following in zip(prompts, [*prompts[1:], None], strict=False):
        own = [each for each in replies if prompt.id < each.id and (not following or each.id < following.id)]
        ended = run.ended
        if following:
            ended = own[-1].ts if own else following.ts
        found.append(_Turn(prompt, ended, next((reply for reply in reversed(own) if reply.words), None)))
    return found


def _turn(turn: _Turn, steps: Steps, ending: tuple[Outcome, str] | None) -> Doing:
    """The last one ends as its session does."""
    prompt, last = turn.prompt, turn.last
    outcome: Outcome = "ok"
    words = ""
    if last and last.kind == "error":
        outcome, words = "failed", last.words or last.sentence
    elif last and last.kind == "interruption":
        outcome, words = "idle", "interrupted"
    elif ending and ending[0] != "ok":
        outcome, words = ending
    answer = DetailBlock(
        "Came back", last.words or last.sentence if last else "", form="failure" if words else "prose"
    )
    detail_blocks = [DetailBlock("Asked", prompt.words, is_brief=True), answer]
    return Doing(
        Interval(prompt.ts, turn.ended, kind="task", id=f"turn:{prompt.id}", record=prompt.id),
        title=prompt.words,
        outcome=outcome,
        words=words,
        steps=partial(steps.between, prompt.ts, turn.ended),
        detail_blocks=lambda: [block for block in detail_blocks if not block.is_empty],
    )


def _measured(turns: Sequence[Doing]) -> list[tuple[int, int, Spent]]:
    """A turn is the agent's, but for its commands. Between turns it waits for a person."""
    found: list[tuple[int, int, Spent]] = []
    timed = [(turn, times) for turn in turns if (times := turn.times)]
    for turn, (start, end) in timed:
        for row in turn.steps():
            if row.spent == "shell" and row.times:
                found += [(start, max(row.times[0], start), "agent"), (*row.times, "shell")]
                start = max(row.times[1], start)
        found.append((start, max(end, start), "agent"))
    if timed:
        found.append((timed[0][1][0], timed[-1][1][0], "person"))
    return found
