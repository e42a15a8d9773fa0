"""What the joins add to a timeline: times for records that have none, what folds, and what a row leads to."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from evtui.diagnosis.findings import Finding
from evtui.diagnosis.results import Diagnosis
from evtui.formats import acm, sdk_runs
from evtui.formats.sdk_runs import STOP_HOOK
from evtui.formats.summary import summarise
from evtui.model import Cite, Scenario
from evtui.model.bundles import Bundle
from evtui.model.hooks.invocation import Invocation
from evtui.model.sdk.runs import SdkRun
from evtui.model.transport.traces import Request, Trace
from evtui.store import Record
from evtui.store.query.timeline import WHOLE, Hint
from evtui.text import duration, short_id
from evtui.views.findings.marks import mark
from evtui.views.graph.nodes import state
from evtui.views.rows import Span

_SDK_COMMAND = r"\bbabysitter\b.* (?:run|task|session):"
_LEAST_STREAK = 3
_BEFORE, _AFTER = -0.5, 0.25
"""Parts of a millisecond, which put a record beside the one that gives it its time."""


class Part(NamedTuple):
    field: str
    sentence: Span
    remarks: tuple[Span, ...]


class Story:
    def __init__(self, diagnosis: Diagnosis) -> None:
        scenario = diagnosis.scenario
        self.cited: dict[tuple[int, int], list[Finding]] = defaultdict(list)
        """By record and part."""
        self.remarks: dict[int, list[Span]] = {}
        """What to add to a record's sentence."""
        self.names: dict[str, str] = {}
        """The task of each effect."""
        self.parts: dict[tuple[int, int], Part] = {}
        """What happened inside one record, such as the requests of a trace."""
        self.written: dict[int, list[Record]] = {}
        """The journal entries that a tool call wrote, by its call and by its result."""
        self._hints: dict[tuple[int, int], Hint] = {}
        self._streaks: list[tuple[SdkRun, int, int]] = []
        self.unexplained = {run.log for run in scenario.agent_runs if not run.retention}
        """The logs whose start no retention notice accounts for, should it be missing."""
        for run in scenario.sdk_runs:
            self._add_run(run)
            self._beside(
                (file.record for file in scenario.sessions.files_of_run.get(run.id, ())), run.updated
            )
        self._add_hooks(scenario)
        for trace in scenario.traces:
            self._add_trace(trace)
        self._add_bundles(scenario)
        self._add_commands(scenario)
        self._fold_idle_turns(scenario)
        began = min(filter(None, (run.started for run in scenario.agent_runs)), default=None)
        if scenario.declaration and began:
            self._put([scenario.declaration.record], began + _BEFORE)
        for finding in diagnosis.findings:
            for citation in finding.evidence if finding.role != "note" else ():
                key = citation.record, self.part_at(citation.record, citation.field)
                self._hints[key] = self._hints.get(key, Hint(*key))._replace(story=True)
                self.cited[key] += [finding] * (finding not in self.cited[key])

    def part_at(self, record: int, field: str) -> int:
        """The part of a record that a field lies in."""
        parts = self.parts.items() if field else ()
        within = (n for (id, n), part in parts if id == record and f"{field}.".startswith(f"{part.field}."))
        return next(within, WHOLE)

    def mark(self, record: int, part: int) -> list[Span]:
        return [mark(self.cited[record, part])] if (record, part) in self.cited else []

    @property
    def hints(self) -> list[Hint]:
        return list(self._hints.values())

    def _put(self, records: Iterable[Record | None], ts: float | None, *, story: bool = False) -> None:
        for record in filter(None, records):
            self._hints[record.id, WHOLE] = Hint(record.id, WHOLE, ts, story)

    def _beside(self, records: Iterable[Record | None], ts: int | None) -> None:
        if ts is not None:
            self._put(records, ts + _AFTER)

    def _add_run(self, run: SdkRun) -> None:
        self._beside([*run.files, run.summary], run.updated)
        self._beside([run.metadata], run.created)
        for output in run.outputs:
            if output.cite.record.ts is None and not output.invocation:
                self._beside([output.cite.record], run.updated)
        for effect in run.effects.values():
            self.names[effect.id] = effect.task
            began = effect.request.ts if effect.request else None
            ended = effect.resolution.ts if effect.resolution else None
            self._beside(effect.files, ended or began)
            self._beside((file for file in effect.files if file.format is sdk_runs.TASK_DEFINITION), began)
            if effect.request:
                took = f" {duration(ended - began)}" if began and ended and ended >= began else ""
                outcome = effect.hidden_failure or effect.status
                self.remarks[effect.request.id] = [
                    state(outcome, took.strip() if outcome == "ok" else outcome + took)
                ]
        for (kind, *_), group in groupby(run.journal, _stop_of):
            if kind == STOP_HOOK and len(streak := list(group)) >= _LEAST_STREAK:
                self._put(streak[1:], None)
                self._streaks.append((run, streak[0].ts or 0, streak[-1].ts or 0))
                self.remarks[streak[0].id] = [Span(f"×{len(streak):,}", "warning")]

    def _fold_idle_turns(self, scenario: Scenario) -> None:
        """The replies and requests between a streak's stops fold with them, unless the agent did something."""
        for run, first, last in self._streaks:
            agent = scenario.agent_run_of(run)
            said = agent.talk_between(first, last) if agent else []
            self._hints |= {(record, WHOLE): Hint(record, WHOLE, None, False) for record in said}
            for key in self.parts if said else ():
                if first < (self._hints[key].ts or 0) < last:
                    self._hints[key] = self._hints[key]._replace(story=False)

    def _add_hooks(self, scenario: Scenario) -> None:
        untimed = {hook.tool_call for hook in scenario.hooks if hook.ts is None} - {""}
        calls = {call.id: call for run in scenario.agent_runs if untimed for call in run.tool_calls(untimed)}
        began = min(filter(None, (run.started for run in scenario.agent_runs)), default=None)
        ended = max(filter(None, (run.ended for run in scenario.agent_runs)), default=None)
        for hook in scenario.hooks:
            ts: float | None = hook.ts
            if ts is None and (call := calls.get(hook.tool_call)):
                ts = call.ended if hook.phase == "tool.after" else call.started and call.started + 1
            elif ts is None and len(scenario.agent_runs) == 1:
                ts = {"session.start": began and began + 1, "turn.stop": ended, "session.end": ended}.get(
                    hook.phase
                )
            self._add_hook(hook, ts, has_calls=bool(scenario.agent_runs))
        for line in scenario.stop_lines:
            self._put([line.record], None, story=line.record.type in ("WARN", "ERROR"))

    def _add_hook(self, hook: Invocation, ts: float | None, *, has_calls: bool) -> None:
        """Beside the call itself, a tool hook that let it through is routine."""
        lead, *rest = hook.records
        in_streak = hook.journal is not None and (hook.journal.id, WHOLE) in self._hints
        decision = hook.handler_decision or hook.log_decision
        is_routine = has_calls and hook.phase.startswith("tool.") and decision in ("", "noop", "allow")
        if lead is not hook.journal:
            self._put([lead], ts and ts + _BEFORE, story=not (in_streak or is_routine))
        self._put((record for record in rest if record is not hook.journal), ts and ts + _BEFORE + _AFTER)
        if lead is hook.event and decision not in ("", "noop"):
            self.remarks[lead.id] = [Span(decision, "dim" if decision == "allow" else "warning")]

    def _add_part(self, cite: Cite, ts: int, sentence: Span, *remarks: Span) -> None:
        record, part = cite.record.id, WHOLE + 1 + len(self.parts)
        self._hints[record, part] = Hint(record, part, ts, story=True)
        self.parts[record, part] = Part(cite.field, sentence, remarks)

    def _add_checkpoint(self, bundle: Bundle) -> None:
        """Its whole ledger is one record."""
        reached = 0
        for entry in bundle.ledger:
            if reached := max(reached, entry.ts or 0):
                said = summarise(acm.LEDGER, entry.type, entry.data, entry.type)
                self._add_part(entry.cite, reached, Span(said, "error" if entry.step == "error" else "plain"))

    def _add_trace(self, trace: Trace) -> None:
        for request in trace.requests:
            if request.started is not None:
                self._add_part(request.cite, request.started, *_request_said(request))
                self._beside([request.cite.record, *request.body], request.ended or request.started)

    def _add_bundles(self, scenario: Scenario) -> None:
        for bundle in scenario.bundles:
            began = next((entry.ts for entry in bundle.ledger if entry.ts), None)
            if bundle.checkpoint:
                self._add_checkpoint(bundle)
            elif began:
                parts = [artifact for artifact in bundle.artifacts if artifact.format is not acm.LEDGER]
                self._put(scenario.store.records_of(parts), began + _BEFORE + _AFTER)
                self._put([bundle.goal.cite.record] if bundle.goal else [], began + _BEFORE, story=True)
            for task in bundle.tasks.values():
                if times := [entry.ts for entry in task.entries if entry.ts]:
                    judged = [check.part for check in task.checks] + [said.part for said in task.decisions]
                    before = (part.cite for part in (task.spec, task.input) if part)
                    after = (part.cite for part in (task.output, *judged) if part)
                    self._beside((cite.record for cite in before if not cite.field), times[0])
                    self._beside((cite.record for cite in after if not cite.field), times[-1])

    def _add_commands(self, scenario: Scenario) -> None:
        for chain in scenario.chains:
            if not (chain.runs and chain.agent_run and chain.agent_run.log):
                continue
            entries = [event for run in chain.runs for event in run.journal if event.type != STOP_HOOK]
            for call in chain.agent_run.calls.with_input(_SDK_COMMAND):
                if call.call and call.result and call.started and call.ended:
                    during = [
                        event for event in entries if event.ts and call.started <= event.ts <= call.ended
                    ]
                    self.written |= dict.fromkeys((call.call, call.result) if during else (), during)


def _stop_of(event: Record) -> tuple[str | None, str, str]:
    return event.type, event.string("data.decision"), event.string("data.reason")


def _request_said(request: Request) -> tuple[Span, Span]:
    took = request.ended - request.started if request.ended and request.started else None
    outcome = request.outcome
    said = [str(request.status or ""), "" if outcome == "ok" else outcome, duration(took) if took else ""]
    name = f"{request.method} {request.path}" + (f" ({short_id(request.id)})" if request.id else "")
    sentence = Span(
        f"{name}: {request.error}" if request.error else name, "error" if request.error else "plain"
    )
    return sentence, state(outcome, " ".join(filter(None, said)))
