"""Decides how much each session matters to the verdict. An error in an old, unrelated chat is not a failure."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from evtui.analysis.ci_runners import ran_in_ci
from evtui.analysis.links.session_runs import SessionRunLink
from evtui.analysis.scenario import BeforeExport, Scenario
from evtui.analysis.scope import with_children
from evtui.analysis.sdk.outcomes import open_runs, unfinished_runs
from evtui.formats.events import Kind
from evtui.model.agent.endings import ACTS, SessionEnding, open_prompt
from evtui.model.agent.events import AgentEvent
from evtui.model.agent.session import CONVERSATION, RECENT_EVENTS, Session
from evtui.model.sdk.runs import SdkRun
from evtui.store_values import EventRow, ToolCall

_DAY = 86_400_000
_MOST_TURNS = 20
_EVTUI = re.compile(
    r"^\s*(?:cd \S+ *(?:&&|;) *)?(?:uvx |uv run |\S*/)?evtui\s+(?:check|query|trace|diff|export)\b"
)


@dataclass(eq=False)
class SessionContext:
    session: Session
    events: Sequence[EventRow]
    """The events to judge: all of them, or those before the session left its run and turned to other work."""
    link: SessionRunLink | None
    """The link to the session's last run, if that run is unfinished and no later session continued it."""
    is_latest: bool
    """True for the newest session in its folder, if no run stalled in the day before it ended.

    A run that stalled after it ended counts too. A transcript that was given as a PATH is exempt from both tests.
    """
    is_in_progress: bool
    ran_in_ci: bool
    failed_run: SdkRun | None = None
    """The session's last run, if it failed."""
    is_newest_work: bool = False
    """True for a latest session that was given as a PATH, or has no later run and no evidence a day newer."""

    @cached_property
    def ending(self) -> SessionEnding:
        is_whole = self.events is self.session.held
        return self.session.ending if is_whole else self.session.ending_after(self.events)

    def last_calls(self, most: int) -> list[ToolCall]:
        """The last tool calls within `events`."""
        if self.session.is_transcript:
            end = self.events[-1].record if self.events else 0
            return [call for call in self.session.tool_calls() if call.start <= end][-most:]
        total = self.session.calls.count().total
        return self.session.calls.page(max(total - most, 0), total) if total else []

    def last_events(self, *kinds: Kind, most: int = 1) -> list[AgentEvent]:
        """The last events of these kinds within `events`."""
        if self.events is self.session.held:
            return self.session.of_kind(*kinds, most=most)
        return self.session.read([row for row in self.events if row.kind in kinds][-most:])

    @cached_property
    def recent_events(self) -> list[AgentEvent]:
        """The last events of the conversation, and what the harness said among them."""
        return self.last_events(*CONVERSATION, most=RECENT_EVENTS)

    def turn_start(self, record: int) -> int:
        """The ID of the last prompt before a record, or 0 if there is none."""
        return max(
            (row.record for row in self.events if row.kind == "prompt" and row.record < record), default=0
        )

    @property
    def run(self) -> SdkRun | None:
        return self.link.run if self.link else None

    @property
    def runs(self) -> list[SdkRun]:
        """The unfinished runs in the tree of parent and child runs around `run`, with `run` first."""
        top = self.run
        while top and top.parent:
            top = top.parent
        found = with_children(top) if top else []
        return sorted((run for run in found if not run.has_ended), key=lambda run: run is not self.run)

    @property
    def is_relevant(self) -> bool:
        return self.link is not None or self.is_latest

    @property
    def is_run_waiting(self) -> bool:
        """True if the run waits only on breakpoints or sleeps, so the agent is right to end its turn."""
        pending = [effect for run in self.runs for effect in run.pending if not effect.is_subprocess]
        return bool(pending) and all(effect.is_breakpoint or effect.is_sleep for effect in pending)

    @property
    def decides_verdict(self) -> bool:
        """True if the verdict depends on how the session's last turn ended."""
        return self.expects_the_agent or (
            self.is_latest and self.is_newest_work and not self._is_running_evtui
        )

    @property
    def _is_running_evtui(self) -> bool:
        """True if the open tool call runs evtui, as it does when an agent checks its own project."""
        event = self.ending.event
        return (
            self.ending.is_in_a_call
            and event is not None
            and _EVTUI.search(self.session.event_at(event).input) is not None
        )

    @property
    def expects_the_agent(self) -> bool:
        return self.link is not None and not self.is_run_waiting and not self.is_in_progress


def session_contexts(scenario: Scenario) -> list[SessionContext]:
    """Returns the transcripts' contexts, newest first. A session that left its run for other work has two."""
    return scenario.remember(_session_contexts)


def every_context(scenario: Scenario) -> list[SessionContext]:
    """Returns the contexts of the transcripts, and of the agent runs whose session has no transcript."""
    return scenario.remember(_agent_run_contexts) + session_contexts(scenario)


def _agent_run_contexts(scenario: Scenario) -> list[SessionContext]:
    return [
        SessionContext(
            run,
            run.held,
            None,
            is_latest=True,
            is_in_progress=run.lacks_ending and scenario.is_in_progress(run),
            ran_in_ci=ran_in_ci(scenario, scenario.chain_of[run]),
            is_newest_work=True,
        )
        for run in scenario.agent_runs
        if run.log and not any(each.is_transcript for each in scenario.chain_of[run].agent_runs)
    ]


def before_export(scenario: Scenario) -> BeforeExport:
    return BeforeExport(
        scenario.newest,
        [context.session.id for context in session_contexts(scenario) if context.is_latest],
    )


def _session_contexts(scenario: Scenario) -> list[SessionContext]:
    if not scenario.transcripts:
        return []
    unfinished = {*open_runs(scenario), *filter(scenario.is_in_progress, unfinished_runs(scenario))}
    links = {
        transcript: _link_to_unfinished_run(scenario, transcript, unfinished)
        for transcript in scenario.transcripts
    }
    stalled = [run.updated or 0 for run in unfinished if run.is_captured]
    stalled += [transcript.ended or 0 for transcript, link in links.items() if link]
    newest_first = sorted(scenario.transcripts, key=lambda transcript: transcript.ended or 0, reverse=True)
    latest: dict[str, Session] = {}
    for transcript in filter(_was_used, newest_first):
        if transcript.log and scenario.was_named(transcript.log):
            latest[transcript.id] = transcript
        elif before := scenario.before_export:
            latest |= {transcript.id: transcript} if transcript.id in before.latest_sessions else {}
        elif not stalled or (transcript.ended or 0) > max(stalled) + _DAY:
            latest.setdefault(transcript.id if transcript.producer.is_stdout else transcript.cwd, transcript)
    return [
        context
        for each in newest_first
        for context in _contexts_of(scenario, each, links[each], is_latest=each in latest.values())
    ]


def _contexts_of(
    scenario: Scenario, transcript: Session, link: SessionRunLink | None, *, is_latest: bool
) -> Iterator[SessionContext]:
    is_in_progress, is_ci = (
        scenario.is_in_progress(transcript),
        ran_in_ci(scenario, scenario.chain_of[transcript]),
    )
    is_newest = is_latest and _is_newest_work(scenario, transcript)
    last_runs = [each.run for each in scenario.run_links.of_session.get(transcript, ())][-1:]
    whole = SessionContext(
        transcript,
        transcript.held,
        link,
        is_latest=is_latest,
        is_in_progress=is_in_progress,
        ran_in_ci=is_ci,
        failed_run=next((run for run in last_runs if run.state == "failed"), None),
        is_newest_work=is_newest,
    )
    if link and not whole.is_run_waiting and (events := _events_until_run_was_left(transcript, link)):
        yield SessionContext(transcript, events, link, is_latest=False, is_in_progress=False, ran_in_ci=is_ci)
        yield SessionContext(
            transcript, transcript.held, None, is_latest=False, is_in_progress=is_in_progress, ran_in_ci=is_ci
        )
    else:
        yield whole


def _is_newest_work(scenario: Scenario, transcript: Session) -> bool:
    """True if the user named the transcript, it has no end time, or it is recent and no SDK run began after it."""
    if transcript.ended is None or (transcript.log and scenario.was_named(transcript.log)):
        return True
    has_later_run = any((run.created or 0) > transcript.ended for run in scenario.sdk_runs if not run.is_bare)
    return not has_later_run and scenario.age(transcript.ended) < _DAY


def _events_until_run_was_left(transcript: Session, link: SessionRunLink) -> Sequence[EventRow]:
    """Returns the events up to the first normal end of a turn after the last work on the run.

    Returns () if no prompt followed that turn.
    """
    since = max(link.time, link.run.updated or 0)
    prompts = [
        number
        for number, event in enumerate(transcript.held)
        if event.kind == "prompt" and (event.ts or 0) > since
    ]
    for number in prompts[:_MOST_TURNS]:
        if link.calls and transcript.ending_after(transcript.held[:number]).state == "replied":
            return transcript.held[:number]
    return ()


def _was_used(transcript: Session) -> bool:
    if (
        any(event.kind in (*ACTS, "error", "turn_end") for event in transcript.held)
        or transcript.ending.state == "halted"
    ):
        return True
    return open_prompt(transcript.event_at, transcript.held) is not None


def _link_to_unfinished_run(
    scenario: Scenario, transcript: Session, unfinished: set[SdkRun]
) -> SessionRunLink | None:
    link = next(reversed(scenario.run_links.of_session.get(transcript, ())), None)
    if link is None:
        return None
    run = link.run
    if run not in unfinished and run.parent in unfinished:
        return SessionRunLink(transcript, run.parent, link.calls)
    is_unfinished = run in unfinished and (run.is_captured or _was_seen_open(link))
    return link if is_unfinished and scenario.run_links.last(run) is link else None


def _was_seen_open(link: SessionRunLink) -> bool:
    """True unless the session has no SDK call, or its last is a successful `run:iterate` whose output is lost.

    That iteration may have completed the run, and without the run's folder there is no way to check.
    """
    last = next(reversed(link.transcript.sdk_calls), None)
    if last is None or last.sdk_command != "run:iterate" or not last.has_succeeded:
        return last is not None
    return any(output.tool_call == last.id for output in link.run.outputs)
