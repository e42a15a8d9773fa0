"""Classifies the error that ended a session, and works out whether sending the request again can help."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Literal

from evtui.analysis.agent.session_context import SessionContext, session_contexts
from evtui.analysis.scenario import Scenario
from evtui.model import error_patterns
from evtui.model.agent.events import AgentEvent
from evtui.model.error_patterns import ProviderFault
from evtui.store_values import EventRow

_BAD_REQUEST_STATUSES = ("400", "413", "422")
_MANY_RETRIES = 3
_MOST_ERRORS, _MOST_CALLS = 50, 500

Flaw = Literal["named", "no result", "no call", "thought", "last"]
"""Why a record is blamed: the error names it, it lacks its other half, it is the first of the kind that the error
names, or it was added just before the error.
"""


@dataclass(eq=False)
class EndingError:
    context: SessionContext
    rows: Sequence[EventRow]
    """The errors since the model last responded."""

    @cached_property
    def _events(self) -> list[AgentEvent]:
        return self.context.session.read(self.rows[-_MOST_ERRORS:])

    @property
    def event(self) -> AgentEvent:
        return self._events[-1]

    @cached_property
    def fault(self) -> ProviderFault | None:
        """The provider's fault, known by the error's text or else by its recorded kind or HTTP status."""
        error = self.event
        status = error.status or error_patterns.http_status(error.words)
        if found := error_patterns.provider_fault(error.words, status):
            return found
        if error.fault in ("auth", "rate-limit"):
            return ProviderFault(error.fault, str(status or ""), error.words)
        if status:
            return ProviderFault(error_patterns.kind_of_status(status), str(status), error.words)
        return (
            ProviderFault("error", "", error.words)
            if error_patterns.has_providers_reason(error.words)
            else None
        )

    @cached_property
    def kind(self) -> str:
        """`overflow`, `history`, a `ProviderFault`'s kind, `stream`, `connection` or `other`."""
        words, fault = self.event.words, self.fault
        if fault and fault.kind != "error" and self.event.fault != "overflow":
            return fault.kind
        if self.event.fault == "overflow" or error_patterns.is_overflow(words):
            return "overflow"
        if self._refuses_the_history:
            return "history"
        if fault:
            return fault.kind
        if error_patterns.broken_stream(words) and not error_patterns.could_not_send(words):
            return "stream"
        return "connection" if error_patterns.is_connection_error(words) else "other"

    @property
    def _refuses_the_history(self) -> bool:
        words = self.event.words
        if error_patterns.asks_for_a_new_session(words) or error_patterns.is_refusal_of_content(words):
            return True
        if not (
            self.event.fault == "bad-request"
            or (self.fault and self.fault.status in _BAD_REQUEST_STATUSES)
            or error_patterns.is_bad_request(words)
        ):
            return False
        # If earlier requests were accepted, what has changed since is the history.
        was_accepted = self.context.ending.last_act is not None
        return error_patterns.is_about_the_history(words) or (
            was_accepted and not error_patterns.is_about_settings(words)
        )

    @cached_property
    def later_prompts(self) -> int:
        """The number of prompts that were sent after the error first came, and met it again."""
        key = error_patterns.error_key(self.event.words)
        same = list(
            takewhile(lambda error: error_patterns.error_key(error.words) == key, reversed(self._events))
        )
        turns = {self.context.turn_start(error.id) for error in same}
        return len(turns) - 1

    @property
    def will_recur(self) -> bool:
        return self.kind in ("history", "overflow") or self.later_prompts > 0

    @property
    def own_remedy(self) -> str:
        """What the error tells the user to do, without any advice to try again where that cannot help."""
        sentences = error_patterns.own_remedy(self.event.words)
        return " ".join(
            each for each in sentences if not (self.will_recur and error_patterns.asks_for_a_retry(each))
        )

    @cached_property
    def blamed(self) -> tuple[Flaw, AgentEvent] | None:
        """The record of the history that the provider most likely refuses."""
        session, calls = self.context.session, self.context.last_calls(_MOST_CALLS)
        added = [row for row in self.context.ending.tail if row.record < self.rows[0].record]
        named = [call for call in calls if call.id in self.event.message]
        if error_patterns.is_about_tool_calls(self.event.words):
            for call in named or reversed(calls):
                if call.result is None or not call.name:
                    return "no result" if call.result is None else "no call", session.call_event(call)
        if named:
            return "named", session.call_event(named[0])
        if error_patterns.is_about_thoughts(self.event.words):
            thoughts = [row for row in self.context.events if row.kind == "thought"]
            return ("thought", session.event_at(thoughts[0])) if thoughts else None
        results = {row.tool_call for row in added if row.kind in ("result", "failed_result")}
        if answered := [call for call in calls if call.id in results]:
            return "last", session.call_event(answered[-1])
        return next((("last", session.event_at(row)) for row in added if row.kind == "prompt"), None)


def ending_errors(scenario: Scenario, kind: str) -> list[EndingError]:
    """Returns the errors of one kind on which a transcript ends, or which it was still retrying when it stopped."""
    return [error for error in scenario.remember(_ending_errors) if error.kind == kind]


def _ending_errors(scenario: Scenario) -> list[EndingError]:
    return list(filter(None, map(ending_error, session_contexts(scenario))))


def ending_error(context: SessionContext) -> EndingError | None:
    ending = context.ending
    if ending.state == "failed":
        return EndingError(context, [row for row in ending.errors if row.fault != "halted"])
    retries = [row for row in ending.tail if row.kind == "retry"]
    gave_up = ending.state in ("cut off", "interrupted", "no reply") and not context.is_in_progress
    return EndingError(context, retries) if gave_up and len(retries) >= _MANY_RETRIES else None
