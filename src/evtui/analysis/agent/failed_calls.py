"""Finds the tool calls that kept failing in a session, whatever the tool and the error."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from evtui.analysis.agent import claims
from evtui.analysis.agent.session_context import SessionContext, every_context
from evtui.analysis.scenario import Scenario
from evtui.model.agent.attempts import Attempt, attempts
from evtui.model.facts import Text
from evtui.text import base_name

Effect = Literal["stopped", "unclear", "none"]
"""Whether a failure stopped the work, may have, or did not."""

_MANY, _SEVERAL = 5, 3
_LAST_FEW_CALLS, _MOST_CALLS = 12, 100


@dataclass(eq=False)
class FailedCalls:
    """Calls that failed in the same way, and that no later success of the same kind made good."""

    context: SessionContext
    failures: list[Attempt]
    recent: Sequence[Attempt]
    """All of the session's last calls."""

    @property
    def last(self) -> Attempt:
        return self.failures[-1]

    @property
    def tries(self) -> int:
        """The number of the model's responses that made the calls. Calls that are made together are one try."""
        return len({failure.response for failure in self.failures})

    @property
    def has_one_input(self) -> bool:
        return len({(failure.call.name, failure.input) for failure in self.failures}) == 1

    @property
    def has_one_error(self) -> bool:
        return len({failure.error_key for failure in self.failures}) == 1

    @property
    def are_all_the_calls(self) -> bool:
        """True if the session's only calls are these."""
        return len(self.failures) == len(self.recent) < _MOST_CALLS

    @cached_property
    def admission(self) -> Text | None:
        return claims.admission(self.context)

    @cached_property
    def overlooking_reply(self) -> Text | None:
        """The reply that ended the failure's turn, if the call was to change something and the reply ignores it."""
        reply, last = claims.last_reply(self.context), self.last
        if not reply or last.only_reads or last.is_cleanup or not claims.reports_only_success(reply):
            return None
        return reply if self.context.turn_start(reply.cite.record.id) < last.call.start else None

    def _worked_after(self, record: int) -> bool:
        return any(attempt.did_work and attempt.call.start > record for attempt in self.recent)

    @property
    def preceding_failure(self) -> Attempt | None:
        """The call just before these, if it failed with another error, which may say why they did."""
        number = self.recent.index(self.failures[0])
        before = self.recent[number - 1] if number else None
        return before if before and before.error and not before.is_a_test_report else None

    @cached_property
    def effect(self) -> Effect:
        context, last = self.context, self.last
        if context.is_in_progress or not context.is_relevant:
            return "none"
        if context.expects_the_agent and last.call.sdk_command and (last.is_denied or self.tries > 1):
            return "stopped"
        if self.may_have_failed_the_run:
            return "unclear"
        if last.call.start < self._turn_start or context.ending.state == "failed":
            return "none"
        is_stuck = self.tries >= _MANY and last in self.recent[-_LAST_FEW_CALLS:]
        if not context.ending.is_end_of_turn:
            return "unclear" if is_stuck else "none"
        if self._worked_after(last.call.start):
            if is_stuck and self._has_work_left:
                return "stopped"
            is_admitted = self.admission and (self.tries > 1 or last.is_denied)
            is_contradicted = last.is_a_test_report and claims.says_tests_pass(self.overlooking_reply or "")
            return "unclear" if is_admitted or is_contradicted else "none"
        if self._stopped_the_work:
            return "stopped" if self._is_beyond_doubt else "unclear"
        return "unclear" if self.admission or self._may_have_stopped_the_work else "none"

    @property
    def may_have_failed_the_run(self) -> bool:
        """True if the agent posted a task as done right after these failures, and the run's process then threw."""
        run, last = self.context.failed_run, self.last
        if (
            run is None
            or run.fatal_effect
            or self.tries < 2
            or last.call.sdk_command
            or last.is_a_test_report
        ):
            return False
        later = self.recent[self.recent.index(last) :]
        return not any(attempt.did_work and not attempt.call.sdk_command for attempt in later)

    @cached_property
    def _turn_start(self) -> int:
        """The prompt of the last turn that made a call."""
        return self.context.turn_start(self.recent[-1].call.start)

    @property
    def _has_work_left(self) -> bool:
        context, ending = self.context, self.context.ending
        has_pending_task = context.expects_the_agent and any(run.pending for run in context.runs)
        return has_pending_task or ending.state == "halted" or ending.is_at_turn_limit

    @property
    def _only_reports_on_tests(self) -> bool:
        """True for failing tests in a turn that changed nothing, since the user may only have asked what fails."""
        return not self._worked_after(self._turn_start) and all(
            each.is_a_test_report for each in self.failures
        )

    @property
    def _stopped_the_work(self) -> bool:
        if self.tries >= _MANY or (self.last.is_denied and self._has_work_left):
            return True
        if self._only_reports_on_tests or (self.last.only_reads and self._read_another_way):
            return False
        if self.tries >= _SEVERAL:
            return not self._worked_after(self.failures[0].call.start)
        is_repeated = (
            len(self.failures) > 1
            and self.has_one_error
            and (self.are_all_the_calls or not self.last.only_reads)
        )
        return is_repeated and not self._worked_after(self._turn_start)

    @property
    def _read_another_way(self) -> bool:
        """True if reads of different things failed, and another tool then succeeded with a read."""
        targets, tools = (
            {base_name(each.input) for each in self.failures},
            {each.call.name for each in self.failures},
        )
        later = self.recent[self.recent.index(self.last) :]
        return len(targets) > 1 and len(tools) == 1 and any(each.has_succeeded for each in later)

    @property
    def _is_beyond_doubt(self) -> bool:
        """False for a few failures that may have been expected, such as checks that bad input is rejected. Also false
        if the user has since had an answer to another prompt.
        """
        last = self.last
        if (
            self.context.turn_start(self.context.events[-1].record) > last.call.start
            and not self._has_work_left
        ):
            return False
        is_expectable = (last.command or last.only_reads) and not (last.is_denied or last.is_delivery)
        even_reading_fails = any(each.command and each.only_reads for each in self.failures)
        is_confirmed = self.admission or self.overlooking_reply or self._has_work_left or even_reading_fails
        return bool(not is_expectable or is_confirmed or self.tries >= _MANY or self.are_all_the_calls)

    @property
    def _may_have_stopped_the_work(self) -> bool:
        last = self.last
        if self.overlooking_reply or last.is_delivery:
            return True
        if self._only_reports_on_tests:
            return False
        # A command that exits with an error has still run, and the agent may have learnt what it wanted.
        has_run = last.command and not (last.is_denied or last.call.sdk_command)
        did_no_work = not self._worked_after(0 if has_run else self._turn_start)
        if last.only_reads and self._read_another_way:
            return False
        if did_no_work:
            return self.tries > 1 or not last.only_reads
        return self.tries >= (_SEVERAL if has_run or last.only_reads else 2)


def failed_calls(scenario: Scenario) -> list[FailedCalls]:
    """Returns each session's worst failure, for the sessions in which it had an effect or recurred many times."""
    return scenario.remember(_failed_calls)


def _failed_calls(scenario: Scenario) -> list[FailedCalls]:
    return list(filter(None, map(worst_failure, every_context(scenario))))


def worst_failure(context: SessionContext) -> FailedCalls | None:
    if not _may_have_failures(context):
        return None
    recent = recent_attempts(context)
    unresolved = _unresolved(context, recent)
    by_error: dict[str, list[Attempt]] = defaultdict(list)
    by_input: dict[tuple[str, str], list[Attempt]] = defaultdict(list)
    for failure in unresolved:
        by_error[failure.error_key].append(failure)
        by_input[failure.call.name, failure.input or failure.call.id].append(failure)
    groups = [*by_error.values(), *(group for group in by_input.values() if len(group) >= _MANY)]
    if len(unresolved) == len(recent) > 1:
        groups.append(unresolved)
    found = [FailedCalls(context, group, recent) for group in groups]
    return max(
        (each for each in found if each.effect != "none" or each.tries >= _MANY), key=_weight, default=None
    )


def _weight(found: FailedCalls) -> tuple[bool, bool, bool, bool, int, int]:
    return (
        found.effect == "stopped",
        found.effect == "unclear",
        bool(found.last.call.sdk_command),
        found.has_one_error or found.has_one_input,
        found.tries,
        found.last.call.start,
    )


def recent_attempts(context: SessionContext, most: int = _MOST_CALLS) -> list[Attempt]:
    session = context.session
    return attempts(
        session, [call for call in context.last_calls(most) if call.start not in session.abandoned]
    )


def last_work(context: SessionContext) -> int:
    """The record ID of the last successful call that could change something, or 0 if there is none."""
    return max((attempt.call.start for attempt in recent_attempts(context) if attempt.did_work), default=0)


def ended_on_success(context: SessionContext) -> bool:
    """True if the last turn did work, and its last call succeeded."""
    turn = context.turn_start(context.events[-1].record)
    recent = [attempt for attempt in recent_attempts(context) if attempt.call.start > turn]
    return any(attempt.did_work for attempt in recent) and recent[-1].has_succeeded


def left_running(context: SessionContext) -> Attempt | None:
    """The last call that could change something, if its result says that it goes on in the background."""
    last = next((attempt for attempt in reversed(recent_attempts(context)) if attempt.did_work), None)
    return last if last and last.is_still_running else None


def unanswered_questions(context: SessionContext) -> list[Attempt]:
    """The questions to the user that the harness answered with nothing, and after which the agent did work."""
    if not any(row.fault == "unanswered" for row in context.events):
        return []
    work = last_work(context)
    return [
        attempt
        for attempt in recent_attempts(context)
        if attempt.result and attempt.result.fault == "unanswered" and attempt.call.start < work
    ]


def _may_have_failures(context: SessionContext) -> bool:
    """A quick test, since reading the text of every session's calls would be slow."""
    last_call = max((row.record for row in context.events if row.tool_call), default=0)
    turn = context.turn_start(last_call)
    failures = sum(row.kind == "failed_result" and row.record > turn for row in context.events)
    if not context.session.is_transcript:  # A gateway's results are not among its events in memory.
        failures = context.session.calls.count().failed
    if failures >= _MANY or (failures and context.expects_the_agent):
        return True
    if not context.is_relevant:
        return False
    last_few = recent_attempts(context, _LAST_FEW_CALLS)
    may_be_earlier = failures > 0 and not any(attempt.did_work for attempt in last_few)
    return may_be_earlier or bool(_unresolved(context, last_few))


def _unresolved(context: SessionContext, recent: Sequence[Attempt]) -> list[Attempt]:
    """The failures that came after the last task that the SDK run finished, and that no later call made good."""
    effects = context.run.effects.values() if context.run else ()
    progressed_at = max((effect.ended or 0 for effect in effects if not effect.has_failed), default=0)
    # If the agent came back to one file or address, its success with another does not replace that one.
    targets = {each: base_name(each.input) for each in recent if each.only_reads and not each.command}
    failures = Counter(target for each, target in targets.items() if each.error and target)
    needed = {each: target for each, target in targets.items() if failures[target] > 1}
    found: list[Attempt] = []
    for attempt in recent:
        if attempt.has_succeeded:
            own = targets.get(attempt)
            found = [each for each in found if not attempt.makes_good(each) or needed.get(each, own) != own]
        elif attempt.error is not None and not 0 < attempt.call.time < progressed_at:
            found.append(attempt)
    return found
