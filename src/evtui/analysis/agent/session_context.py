"""What hangs on each session. An error that ended yesterday's chat is no failed run."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from evtui.analysis.ci_runners import ran_in_ci
from evtui.analysis.links.session_runs import SessionRunLink
from evtui.analysis.scenario import BeforeExport, Scenario
from evtui.analysis.sdk.outcomes import open_runs, unfinished_runs
from evtui.model.agent.endings import ACTS, SessionEnding, open_prompt
from evtui.model.agent.session import EventRow, Session, ToolCall
from evtui.model.sdk.runs import SdkRun

_DAY = 86_400_000
_MOST_TURNS = 20
_EVTUI = re.compile(
    r"^\s*(?:cd \S+ *(?:&&|;) *)?(?:uvx |uv run |\S*/)?evtui\s+(?:check|query|trace|diff|export)\b"
)


@dataclass(eq=False)
class SessionContext:
    transcript: Session
    events: Sequence[EventRow]
    """All, unless the session went on to other things after it had let its run go."""
    link: SessionRunLink | None
    """Its last run, if that is unfinished and no later session took it up."""
    is_latest: bool
    """Whether it is what a user who has no unfinished run came to ask about."""
    is_going: bool
    ran_in_ci: bool
    is_newest_work: bool = False
    """Whether it was named as a PATH, or else no run was made after it and nothing is a day newer."""

    @cached_property
    def ending(self) -> SessionEnding:
        is_whole = self.events is self.transcript.held
        return self.transcript.ending if is_whole else self.transcript.ending_after(self.events)

    @cached_property
    def calls(self) -> list[ToolCall]:
        """It takes a query, so first see whether `steps` already tell."""
        return self.transcript.calls.until(self.events[-1].record if self.events else 0)

    @property
    def run(self) -> SdkRun | None:
        return self.link.run if self.link else None

    @property
    def runs(self) -> list[SdkRun]:
        """With the unfinished runs above and below it."""
        top = self.run
        while top and top.parent:
            top = top.parent
        found = [top] if top else []
        for run in found:  # It grows on the way.
            found += run.children.values()
        return sorted((run for run in found if not run.has_ended), key=lambda run: run is not self.run)

    @property
    def is_relevant(self) -> bool:
        return self.link is not None or self.is_latest

    @property
    def is_resting(self) -> bool:
        """Whether the run waits for a person or a time, where ending the turn is right."""
        pending = [effect for run in self.runs for effect in run.pending if not effect.is_subprocess]
        return bool(pending) and all(effect.is_breakpoint or effect.is_sleep for effect in pending)

    @property
    def is_asked_about(self) -> bool:
        """Whether the verdict depends on how its turn ends."""
        return self.expects_the_agent or (
            self.is_latest and self.is_newest_work and not self._is_running_evtui
        )

    @property
    def _is_running_evtui(self) -> bool:
        """An agent that checks its own project is in the middle of that very call."""
        event = self.ending.event
        return (
            self.ending.is_in_a_call
            and event is not None
            and _EVTUI.search(self.transcript.event_at(event).input) is not None
        )

    @property
    def expects_the_agent(self) -> bool:
        return self.link is not None and not self.is_resting and not self.is_going


def session_contexts(scenario: Scenario) -> list[SessionContext]:
    """The latest session first."""
    return scenario.remember(_session_contexts)


def before_export(scenario: Scenario) -> BeforeExport:
    return BeforeExport(
        scenario.newest,
        [context.transcript.id for context in session_contexts(scenario) if context.is_latest],
    )


def _session_contexts(scenario: Scenario) -> list[SessionContext]:
    if not scenario.transcripts:
        return []
    left = {*open_runs(scenario), *filter(scenario.is_going, unfinished_runs(scenario))}
    links = {transcript: _unfinished(scenario, transcript, left) for transcript in scenario.transcripts}
    stalled = [run.updated or 0 for run in left if run.is_captured]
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
        for context in _of_session(scenario, each, links[each], is_latest=each in latest.values())
    ]


def _of_session(
    scenario: Scenario, transcript: Session, link: SessionRunLink | None, *, is_latest: bool
) -> Iterator[SessionContext]:
    is_going, is_ci = scenario.is_going(transcript), ran_in_ci(scenario, scenario.chain_of[transcript])
    is_newest = is_latest and _is_newest_work(scenario, transcript)
    whole = SessionContext(
        transcript,
        transcript.held,
        link,
        is_latest=is_latest,
        is_going=is_going,
        ran_in_ci=is_ci,
        is_newest_work=is_newest,
    )
    if link and not whole.is_resting and (events := _until_let_go(transcript, link)):
        yield SessionContext(transcript, events, link, is_latest=False, is_going=False, ran_in_ci=is_ci)
        yield SessionContext(
            transcript, transcript.held, None, is_latest=False, is_going=is_going, ran_in_ci=is_ci
        )
    else:
        yield whole


def _is_newest_work(scenario: Scenario, transcript: Session) -> bool:
    if transcript.ended is None or (transcript.log and scenario.was_named(transcript.log)):
        return True
    has_later_run = any((run.created or 0) > transcript.ended for run in scenario.sdk_runs if not run.is_bare)
    return not has_later_run and scenario.age(transcript.ended) < _DAY


def _until_let_go(transcript: Session, link: SessionRunLink) -> Sequence[EventRow]:
    """Up to the first turn that ended normally with the run left as it is. Nothing, if no prompt followed that."""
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
    if any(event.kind in (*ACTS, "error", "turn_end") for event in transcript.held):
        return True
    return open_prompt(transcript.event_at, transcript.held) is not None


def _unfinished(scenario: Scenario, transcript: Session, left: set[SdkRun]) -> SessionRunLink | None:
    link = next(reversed(scenario.run_links.of_session.get(transcript, ())), None)
    if link is None:
        return None
    run = link.run
    if run not in left and run.parent in left:
        return SessionRunLink(transcript, run.parent, link.calls)
    is_left = run in left and (run.is_captured or _was_seen_open(link))
    return link if is_left and scenario.run_links.last(run) is link else None


def _was_seen_open(link: SessionRunLink) -> bool:
    """Without its folder, an iteration whose output was not kept may have completed it."""
    last = next(reversed(link.transcript.sdk_calls), None)
    if last is None or last.sdk_command != "run:iterate" or not last.has_succeeded:
        return last is not None
    return any(output.tool_call == last.id for output in link.run.outputs)
