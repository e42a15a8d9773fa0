"""Links sessions to the SDK runs that they worked on. Reading a run's status does not count as work."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from evtui.model.agent.session import Session
from evtui.model.facts import Cite
from evtui.model.sdk.journal import JournalEvent
from evtui.model.sdk.runs import SdkRun
from evtui.store_values import ToolCall

_WORD = re.compile(r"[\w-]+")


@dataclass(eq=False)
class SessionRunLink:
    """One session's work on one run."""

    transcript: Session
    run: SdkRun
    calls: list[ToolCall] = field(default_factory=list)
    """The session's SDK calls on the run. Empty if the run is only bound to the session."""
    has_advanced_the_run: bool = False
    """False if the commands only name the run, because they were refused or were only text that the agent wrote."""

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
        """Each run's links, oldest first."""
        self.of_session: dict[Session, list[SessionRunLink]] = defaultdict(list)
        """Each session's links, oldest first."""
        found = _by_calls(transcripts, runs) if transcripts else {}
        by_id = {transcript.id: transcript for transcript in transcripts}
        for run in runs:
            for transcript in filter(None, map(by_id.get, bound[run])):
                found.setdefault((transcript, run), SessionRunLink(transcript, run))
        owning = {
            link
            for link in found.values()
            if link.has_advanced_the_run or link.transcript.id in bound[link.run]
        }
        owned_runs = {link.run for link in owning}
        for link in sorted(found.values(), key=lambda link: (link.time, link.run.updated or 0)):
            if not link.run.is_bare and (link in owning or link.run not in owned_runs):
                self.of_run[link.run].append(link)
                self.of_session[link.transcript].append(link)

    def last(self, run: SdkRun) -> SessionRunLink | None:
        return next(reversed(self.of_run.get(run, ())), None)


def _by_calls(
    transcripts: Sequence[Session], runs: Sequence[SdkRun]
) -> dict[tuple[Session, SdkRun], SessionRunLink]:
    """Links each SDK call to the run in its output, else in its command, else whose journal grew during the call."""
    by_id = {run.id: run for run in runs}
    printed = {(output.agent_run, output.tool_call): run for run in runs for output in run.outputs}
    written = sorted(((event, run) for run in runs for event in run.journal if event.ts), key=_time)
    found: dict[tuple[Session, SdkRun], SessionRunLink] = {}
    for transcript in transcripts:
        for call in transcript.sdk_calls:
            shown = printed.get((transcript, call.id))
            mentioned_run = next(
                (by_id[word] for word in _WORD.findall(transcript.call_event(call).input) if word in by_id),
                None,
            )
            advanced = _advanced_during(call, written)
            if run := shown or mentioned_run or (advanced.pop() if len(advanced) == 1 else None):
                link = found.setdefault((transcript, run), SessionRunLink(transcript, run))
                link.calls.append(call)
                link.has_advanced_the_run |= run is not mentioned_run or run is shown or run in advanced
    return found


def _time(entry: tuple[JournalEvent, SdkRun]) -> int:
    return entry[0].ts or 0


def _advanced_during(call: ToolCall, written: Sequence[tuple[JournalEvent, SdkRun]]) -> set[SdkRun]:
    if not call.time or call.result is None or not call.ended or call.was_denied:
        return set()
    during = written[
        bisect_left(written, call.time, key=_time) : bisect_right(written, call.ended, key=_time)
    ]
    if call.sdk_command == "run:create":
        return {run for event, run in during if event is run.creation and not run.parent}
    return {run for event, run in during if event.is_progress}
