"""Reads hook invocations from a harness's transcript."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from evtui import values
from evtui.formats.events import Producer
from evtui.model.agent.endings import ACTS
from evtui.model.agent.events import AgentEvent
from evtui.model.agent.session import Session
from evtui.model.facts import Cite, Text, read_text
from evtui.model.sdk.journal import StopEvent
from evtui.record import Record
from evtui.store_values import EventRow

STOP = "Stop"
HookOutcome = Literal["failed", "timeout", "overridden", "blocked", "ran"]

_WORST_FIRST: tuple[HookOutcome, ...] = ("failed", "timeout", "overridden", "blocked")
_BABYSITTER = re.compile(r"babysitter|a5c|hooks-(?:mux|proxy|adapter)", re.IGNORECASE)
_PROGRAM_NAME = re.compile(r"[\w.@-]{3,}(?=$|[\s'\":])")
_INTERPRETERS = {"bash", "node", "python", "python3", "env", "npx", "hook", "run", "stop"}
_MESSAGE_PREFIX = re.compile(r"^(?:Failed with non-blocking status code|Stop hook feedback):\s*")


def names_babysitter(text: str) -> bool:
    return _BABYSITTER.search(text) is not None


@dataclass(frozen=True, slots=True)
class HookReport:
    """One transcript record about a hook."""

    event: AgentEvent
    commands: list[str]
    command_cite: Cite
    duration: int | None

    @property
    def outcome(self) -> HookOutcome:
        return next((outcome for outcome in _WORST_FIRST if outcome == self.event.fault), "ran")

    @property
    def name(self) -> str:
        """The hook event's name. Only records about Stop hooks lack one."""
        return str(self.event.name) or STOP

    @property
    def outcome_in_words(self) -> str:
        if self.outcome == "failed" and self.event.exit_code:
            return f"exit {self.event.exit_code}"
        return "timed out" if self.outcome == "timeout" else self.outcome

    @property
    def has_failed(self) -> bool:
        return self.outcome in ("failed", "timeout")

    @property
    def words(self) -> Text:
        """The hook's stderr, or its reason for blocking."""
        words = self.event.words
        return Text(_MESSAGE_PREFIX.sub("", words).strip(), words.cite)

    @property
    def own_commands(self) -> list[str]:
        """The commands that the report may be about. A summary of several hooks does not say which one failed, so
        those that its error names are preferred.
        """
        if not self.has_failed:
            return self.commands
        in_error = set(_PROGRAM_NAME.findall(self.words)) - _INTERPRETERS
        named = [command for command in self.commands if in_error & set(_PROGRAM_NAME.findall(command))]
        return named or self.commands

    @property
    def is_babysitters(self) -> bool:
        """True for one of Babysitter's hooks. A plugin's script may have any name, so stderr is checked too."""
        if (self.has_failed or not self.commands) and names_babysitter(self.words):
            return True
        return any(map(names_babysitter, self.own_commands))


@dataclass(eq=False)
class TranscriptHook:
    transcript: Session
    name: str
    """The harness's name for the event."""
    reports: list[HookReport]
    after: int | None
    """The time of the last reply, thought, call, error or prompt before the hook."""
    journal: StopEvent | None = None

    @property
    def is_stop(self) -> bool:
        return self.name == STOP

    @property
    def is_about_tool(self) -> bool:
        return "Tool" in self.name

    @property
    def records(self) -> list[Record]:
        return [*(report.event for report in self.reports), *([self.journal] if self.journal else [])]

    @property
    def lead(self) -> HookReport:
        """The report with the worst outcome. A report that names its own command is preferred."""
        order = (*_WORST_FIRST, "ran")
        return min(
            self.reports,
            key=lambda report: (
                order.index(report.outcome),
                report.event.kind != "hook",
                not report.commands,
            ),
        )

    @property
    def outcome(self) -> HookOutcome:
        return self.lead.outcome

    @property
    def ended(self) -> int | None:
        return self.reports[-1].event.ts

    @property
    def duration(self) -> int | None:
        return max((report.duration for report in self.reports if report.duration is not None), default=None)

    @property
    def commands(self) -> list[str]:
        return list(dict.fromkeys(command for report in self.reports for command in report.commands))

    @property
    def is_babysitters(self) -> bool:
        return self.journal is not None or any(report.is_babysitters for report in self.reports)

    @property
    def babysitters_failure(self) -> HookReport | None:
        failures = (report for report in self.failures if report.is_babysitters)
        # Of several hooks, Babysitter's was not the one that failed if it wrote to the journal.
        return next((report for report in failures if len(report.own_commands) < 2 or not self.journal), None)

    @property
    def failures(self) -> list[HookReport]:
        """The reports of hooks that failed or timed out. A summary counts only if no hook has a report of its own."""
        failed = [report for report in self.reports if report.has_failed]
        return [report for report in failed if report.event.kind == "hook"] or failed


def transcript_hooks(transcript: Session, stops: Sequence[StopEvent]) -> list[TranscriptHook]:
    """Groups a transcript's hook reports into invocations. `stops` are the journals' stop events for its session."""
    found: list[TranscriptHook] = []
    is_open = False
    for report, after, follows_a_hook in _reports(transcript):
        name = report.name
        if (
            name == STOP
            and follows_a_hook
            and (is_open or report.outcome == "overridden")
            and found[-1].is_stop
        ):
            found[-1].reports.append(report)
        else:
            found.append(TranscriptHook(transcript, name, [report], after))
        is_open = report.event.kind != "stop_summary"
    _join_journal([invocation for invocation in found if invocation.is_stop], stops)
    return found


def _reports(transcript: Session) -> Iterator[tuple[HookReport, int | None, bool]]:
    """Yields each report, the time of the conversation's last event, and whether it directly follows another report."""
    rows: list[tuple[EventRow, int | None, bool]] = []
    after, follows_a_hook = None, False
    for row in transcript.held:
        if row.kind in ("hook", "stop_summary"):
            rows.append((row, after, follows_a_hook))
            follows_a_hook = True
        elif row.kind in (*ACTS, "error", "prompt"):
            after, follows_a_hook = row.ts, False
    events = {event.id: event for event in transcript.read([row for row, _, _ in rows])}
    for row, after, follows_a_hook in rows:
        if event := events.get(row.record):
            yield hook_report(event, transcript.producer), after, follows_a_hook


def hook_report(event: AgentEvent, harness: Producer) -> HookReport:
    one = read_text(event, harness.hook_command)
    several = (values.string(hook, "command") for hook in values.objects(event.data, harness.hook_command))
    commands = [command for command in (str(one), *several) if command]
    duration = values.integer(event.data, harness.hook_duration)
    return HookReport(event, commands, one.cite if one else event.cite, duration)


def _join_journal(invocations: list[TranscriptHook], stops: Sequence[StopEvent]) -> None:
    """Gives each invocation the stop event that the SDK wrote while the hook ran."""
    waiting = sorted((stop for stop in stops if stop.ts), key=lambda stop: stop.ts or 0, reverse=True)
    for invocation in invocations:
        while waiting and (waiting[-1].ts or 0) <= (invocation.ended or 0):
            stop = waiting.pop()
            if (stop.ts or 0) >= (invocation.after or 0):
                invocation.journal = stop
