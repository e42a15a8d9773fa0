"""Finds the hooks in a transcript that failed, or that kept blocking, for any event."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from evtui.analysis.agent import stop_hooks
from evtui.analysis.agent.failed_calls import last_work
from evtui.analysis.agent.session_context import SessionContext
from evtui.analysis.scenario import Scenario
from evtui.model.agent.events import AgentEvent
from evtui.model.error_patterns import error_key, names_a_hook, names_an_error
from evtui.model.hooks.in_transcripts import HookReport, TranscriptHook

_SEVERAL, _MANY = 3, 5
_MOST_CALLS = 200


@dataclass(frozen=True, slots=True)
class FailedHook:
    reports: list[HookReport]
    has_recovered: bool
    """True if the hook's event came again after the last failure, and the hook did not fail then."""


def is_halt_by_a_hook(halt: AgentEvent) -> bool:
    return bool(halt.name) or names_a_hook(halt.words)


def _invocations(scenario: Scenario, context: SessionContext) -> list[TranscriptHook]:
    end = context.events[-1].record if context.events else 0
    return [hook for hook in scenario.transcript_hooks_of[context.session] if hook.reports[0].event.id <= end]


def failed_hooks(scenario: Scenario, context: SessionContext) -> Iterator[FailedHook]:
    """Yields the failures of each hook, except of a Babysitter stop hook that left its run unfinished."""
    invocations = _invocations(scenario, context)
    by_hook: dict[tuple[str, ...], list[HookReport]] = defaultdict(list)
    for invocation in invocations:
        for report in invocation.failures:
            by_hook[report.name, *report.own_commands].append(report)
    left_the_run = stop_hooks.last_failure(scenario, context) if by_hook else None
    for reports in by_hook.values():
        if not (left_the_run and reports[-1].name == left_the_run.name and reports[-1].is_babysitters):
            yield FailedHook(reports, context.is_relevant and _came_again(context, invocations, reports[-1]))


def _came_again(context: SessionContext, invocations: list[TranscriptHook], failure: HookReport) -> bool:
    """A hook that succeeds silently leaves no record, so any later prompt or call of the same tool counts."""
    record = failure.event.id
    if "Prompt" in failure.name:
        return any(row.kind == "prompt" and row.record > record for row in context.events)
    if "Tool" in failure.name:
        calls = context.last_calls(_MOST_CALLS)
        tool = next((call.name for call in reversed(calls) if call.start < record), "")
        return any(call.name == tool and call.has_succeeded and call.start > record for call in calls)
    return any(
        hook.name == failure.name
        and hook.reports[0].event.id > record
        and (hook.is_stop or set(hook.commands) & set(failure.own_commands))
        for hook in invocations
    )


def repeated_blocks(scenario: Scenario, context: SessionContext) -> list[HookReport]:
    """Returns the last blocks of a Stop hook in one turn, if they all gave one reason and the agent never got past it.

    Babysitter's stop hook blocks at each iteration by design, so it counts only where it reports an error.
    """
    stops = [hook for hook in _invocations(scenario, context) if hook.is_stop]
    turn = context.turn_start(stops[-1].reports[0].event.id) if stops else 0
    stops = [hook for hook in stops if hook.reports[0].event.id > turn]
    blocks = [block for block in map(_block, takewhile(_block, reversed(stops))) if block]
    if len(blocks) < _SEVERAL or not context.is_relevant or context.ending.state == "failed":
        return []
    reason = blocks[0].words
    blocks = list(takewhile(lambda block: error_key(block.words) == error_key(reason), blocks))
    work = last_work(context)
    is_past = work > blocks[0].event.id and context.ending.state == "replied"
    if not names_an_error(reason):
        has_run = bool(scenario.run_links.of_session.get(context.session))
        is_by_design = blocks[0].is_babysitters or (has_run and not blocks[0].commands)
        blocks = [] if is_by_design else [block for block in blocks if block.event.id > work]
    # Some harnesses record only the blocks, so a last reply may have been allowed.
    needed = _MANY if context.ending.state == "replied" and not context.ending.override else _SEVERAL
    return blocks[::-1] if len(blocks) >= needed and not is_past else []


def _block(invocation: TranscriptHook) -> HookReport | None:
    """The report of a block that did not come from a working Babysitter stop hook."""
    blocks = [report for report in invocation.reports if report.outcome == "blocked"]
    return None if invocation.journal else max(blocks, key=lambda report: bool(report.commands), default=None)
