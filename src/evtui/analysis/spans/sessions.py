"""A session and its turns as spans. Each prompt begins a turn."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from evtui.analysis.agent.details import DetailBlock
from evtui.analysis.scenario import Scenario
from evtui.analysis.scope import identifier_of
from evtui.analysis.spans.activity import Activity, Period
from evtui.analysis.spans.calls import CallsOfRun, parent_call_span_id, session_span_id
from evtui.analysis.spans.span import Span, outcome_of
from evtui.model.agent.endings import ACTS
from evtui.model.agent.events import AgentEvent
from evtui.model.agent.session import Session, fetch
from evtui.store_values import EventRow
from evtui.text import one_line

_LONGEST_NAME = 60


class _Turn(NamedTuple):
    prompt: AgentEvent
    ended: int | None
    last: AgentEvent | None
    """The last reply, error or interruption in the turn."""


def session_span(scenario: Scenario, session: Session) -> Span:
    """The parent is the call or session that started a subagent, or the gateway's run that launched a harness."""
    parent = session.parent or (scenario.chain_of[session].agent_run if session.is_transcript else None)
    return Span(
        "session",
        session_span_id(session),
        session.adapter or session.producer.name,
        session.ending.state,
        started=session.started,
        ended=None if session.lacks_ending else session.ended,
        record=session.cite.record.id,
        parent="" if parent is session else parent_call_span_id(session) or session_span_id(parent),
        result="" if outcome_of(session.ending.state) == "ok" else session.ending.state,
        last_seen=session.ended,
    )


def activity(scenario: Scenario, session: Session) -> Activity:
    turns = _in_transcript(scenario, session) if session.is_transcript else _in_log(session)
    span, calls = session_span(scenario, session), CallsOfRun(scenario, session)
    tasks = [_turn(turn, calls, span.status if turn is turns[-1] else "ok") for turn in turns]
    first_prompt = next((str(turn.prompt.words) for turn in turns if turn.last), "")
    title = one_line(first_prompt, _LONGEST_NAME) or session.label
    span = replace(span, title=title, record=turns[0].prompt.id if turns else span.record)
    return Activity(identifier_of(session), span, tasks, noun="turn", periods=partial(_periods, tasks))


def _turns(transcript: Session) -> list[tuple[list[EventRow], list[EventRow]]]:
    """For each turn: its events, and those whose text is needed: the prompt and the last reply or error."""
    groups: list[list[EventRow]] = []
    for row in transcript.held:
        if row.kind == "prompt" and not (groups and groups[-1][0].record == row.record):
            groups.append([row])
        elif groups:
            groups[-1].append(row)
    endings = ("reply", "error", "interruption")
    return [(group, [group[0], *[row for row in group if row.kind in endings][-1:]]) for group in groups]


def _fetch_turns(scenario: Scenario) -> dict[Session, list[tuple[list[EventRow], list[EventRow]]]]:
    """Fetches the turns of all sessions at once. The overview needs them all, and a query for each is slow."""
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


def _turn(turn: _Turn, calls: CallsOfRun, session_status: str) -> Span:
    """A turn without an error or an interruption of its own gets `session_status`."""
    prompt, last = turn.prompt, turn.last
    status, result = "ok", ""
    if last and last.kind == "error":
        status, result = "error", last.words or last.sentence
    elif last and last.kind == "interruption":
        status, result = "cancelled", "interrupted"
    elif outcome_of(session_status) != "ok":
        status = result = session_status
    reply = last.words or last.sentence if last else ""
    blocks = [
        DetailBlock("Asked", prompt.words, is_brief=True),
        DetailBlock("Came back", reply, form="failure" if result else "prose"),
    ]
    return Span(
        "task",
        f"turn:{prompt.id}",
        prompt.words,
        status,
        started=prompt.ts,
        ended=turn.ended,
        record=prompt.id,
        title=prompt.words,
        result=result,
        calls=partial(calls.between, prompt.ts, turn.ended),
        details=lambda: [block for block in blocks if not block.is_empty],
    )


def _periods(turns: Sequence[Span]) -> list[Period]:
    """Time in a turn counts as agent, except during its shell commands. Time between turns counts as person."""
    found: list[Period] = []
    timed = [(turn, times) for turn in turns if (times := turn.times)]
    for turn, (start, end) in timed:
        for call in turn.calls():
            if call.time_category == "shell" and call.times:
                found += [(start, max(call.times[0], start), "agent"), (*call.times, "shell")]
                start = max(call.times[1], start)
        found.append((start, max(end, start), "agent"))
    if timed:
        found.append((timed[0][1][0], timed[-1][1][0], "person"))
    return found
