"""Which sessions moved which runs on. Reading a run's status, or naming it, is not driving it."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from evtui.model.facts import Cite
from evtui.model.sdk.runs import SdkRun
from evtui.model.transcripts.transcript import Exchange, Transcript

_WORD = re.compile(r"[\w-]+")


@dataclass(eq=False)
class Driving:
    """One session's work on one run."""

    transcript: Transcript
    run: SdkRun
    calls: list[Exchange] = field(default_factory=list)
    """None at all, if the run is merely bound to the session."""

    @property
    def time(self) -> int:
        return self.calls[-1].time if self.calls else 0


class Drivers:
    def __init__(
        self,
        transcripts: Sequence[Transcript],
        runs: Sequence[SdkRun],
        bound: Mapping[SdkRun, Mapping[str, Cite]],
    ) -> None:
        self.of_run: dict[SdkRun, list[Driving]] = defaultdict(list)
        """The latest last."""
        self.of_session: dict[Transcript, list[Driving]] = defaultdict(list)
        """The same."""
        found = _by_calls(transcripts, runs) if transcripts else {}
        by_id = {transcript.id: transcript for transcript in transcripts}
        for run in runs:
            for transcript in filter(None, map(by_id.get, bound[run])):
                found.setdefault((transcript, run), Driving(transcript, run))
        for driving in sorted(found.values(), key=lambda each: (each.time, each.run.updated or 0)):
            if not driving.run.is_bare:
                self.of_run[driving.run].append(driving)
                self.of_session[driving.transcript].append(driving)

    def last(self, run: SdkRun) -> Driving | None:
        return next(reversed(self.of_run.get(run, ())), None)


def _by_calls(
    transcripts: Sequence[Transcript], runs: Sequence[SdkRun]
) -> dict[tuple[Transcript, SdkRun], Driving]:
    """By what a call printed, or else by the run in its command."""
    by_id = {run.id: run for run in runs}
    printed = {(output.agent_run, output.tool_call): run for run in runs for output in run.outputs}
    found: dict[tuple[Transcript, SdkRun], Driving] = {}
    for transcript in transcripts:
        for each in transcript.sdk_calls:
            named = (by_id[word] for word in _WORD.findall(each.call.input) if word in by_id)
            if run := printed.get((transcript, each.call.tool_call)) or next(named, None):
                found.setdefault((transcript, run), Driving(transcript, run)).calls.append(each)
    return found
