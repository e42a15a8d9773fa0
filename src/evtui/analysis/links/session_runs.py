"""Which sessions moved which runs on. Reading a run's status, or naming it, is not driving it."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from evtui.model.agent.session import Session, ToolCall
from evtui.model.facts import Cite
from evtui.model.sdk.journal import JournalEvent
from evtui.model.sdk.runs import SdkRun

_WORD = re.compile(r"[\w-]+")


@dataclass(eq=False)
class SessionRunLink:
    """One session's work on one run."""

    transcript: Session
    run: SdkRun
    calls: list[ToolCall] = field(default_factory=list)
    """None at all, if the run is merely bound to the session."""
    has_advanced_the_run: bool = False
    """False if its commands only name the run: they were refused, or are text that it wrote."""

    @property
    def time(self) -> int:
        return self.calls[-1].time if self.calls else 0


class SessionRunLinks:
    def __init__(
        self,
        transcripts: Sequence[Session],
        runs: Sequence[SdkRun],
        bound: Mapping[SdkRun, Mapping[str, Cite]],
    ) -> None:
        self.of_run: dict[SdkRun, list[SessionRunLink]] = defaultdict(list)
        """The latest last."""
        self.of_session: dict[Session, list[SessionRunLink]] = defaultdict(list)
        """The same."""
        found = _by_calls(transcripts, runs) if transcripts else {}
        by_id = {transcript.id: transcript for transcript in transcripts}
        for run in runs:
            for transcript in filter(None, map(by_id.get, bound[run])):
                found.setdefault((transcript, run), SessionRunLink(transcript, run))
        claimed = {
            run
            for (transcript, run), each in found.items()
            if each.has_advanced_the_run or transcript.id in bound[run]
        }
        for link in sorted(found.values(), key=lambda each: (each.time, each.run.updated or 0)):
            is_its_own = link.has_advanced_the_run or link.transcript.id in bound[link.run]
            if not link.run.is_bare and (is_its_own or link.run not in claimed):
                self.of_run[link.run].append(link)
                self.of_session[link.transcript].append(link)

    def last(self, run: SdkRun) -> SessionRunLink | None:
        return next(reversed(self.of_run.get(run, ())), None)


def _by_calls(
    transcripts: Sequence[Session], runs: Sequence[SdkRun]
) -> dict[tuple[Session, SdkRun], SessionRunLink]:
    """By what a call printed, or else by the run in its command, or else by what was written while it ran."""
    by_id = {run.id: run for run in runs}
    printed = {(output.agent_run, output.tool_call): run for run in runs for output in run.outputs}
    written = sorted(((event, run) for run in runs for event in run.journal if event.ts), key=_time)
    found: dict[tuple[Session, SdkRun], SessionRunLink] = {}
    for transcript in transcripts:
        for each in transcript.sdk_calls:
            shown = printed.get((transcript, each.id))
            named = next(
                (by_id[word] for word in _WORD.findall(transcript.call_event(each).input) if word in by_id),
                None,
            )
            moved = _moved_during(each, written)
            if run := shown or named or (moved.pop() if len(moved) == 1 else None):
                link = found.setdefault((transcript, run), SessionRunLink(transcript, run))
                link.calls.append(each)
                link.has_advanced_the_run |= run is not named or run is shown or run in moved
    return found


def _time(entry: tuple[JournalEvent, SdkRun]) -> int:
    return entry[0].ts or 0


def _moved_during(each: ToolCall, written: Sequence[tuple[JournalEvent, SdkRun]]) -> set[SdkRun]:
    if not each.time or each.result is None or not each.ended or each.was_denied:
        return set()
    during = written[
        bisect_left(written, each.time, key=_time) : bisect_right(written, each.ended, key=_time)
    ]
    if each.sdk_command == "run:create":
        return {run for event, run in during if event is run.creation and not run.parent}
    return {run for event, run in during if event.is_progress}
