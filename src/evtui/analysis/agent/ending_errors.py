"""Classifies the error that ended a session, and works out whether sending the request again can help."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Literal

from evtui.analysis.agent.session_context import SessionContext, session_contexts
from evtui.analysis.scenario import Scenario
from evtui.model import error_patterns
from evtui.model.agent.events import AgentEvent
from evtui.model.request_errors import ProviderFault, broken_stream, fault_of_error
from evtui.store_values import EventRow

_OVERFLOW = re.compile(
    r"(?i)(?:prompt|input|conversation) (?:is )?too long|context[_ ](?:window|length|limit|size)"
    r"|token count[^.]* exceeds|maximum (?:prompt length|number of tokens)|compact\w* (?:is|failed)"
)
_CONNECTION = re.compile(
    r"(?i)connect|timed out|timeout|socket|fetch failed|network|stream|transport|error sending|certificate|^terminated"
    r"|\bE(?:NOTFOUND|AI_AGAIN)"
)
_BEFORE_COMPLETION = re.compile(r"before completion: ")
_NOT_SENT = re.compile(r"error sending request")
_NEEDS_A_NEW_SESSION = re.compile(
    r"(?i)start a new (?:session|conversation|thread|chat)|/rewind|press esc"
    r"|content.?(?:filter|policy|management)|usage polic|\bsafety\b|\bflagged\b"
)
_BAD_REQUEST = re.compile(r"(?i)invalid[_ ](?:request|argument)|bad request|unsupported")
_ABOUT_THE_HISTORY = re.compile(
    r"(?i)\b(?:messages|input|contents)[.\[]\d|tool[_ ](?:use|result|call|output)|function[_ ](?:call|response)"
    r"|signature|encrypted|\b(?:images?|PDF|MIME|surrogate)\b|too large"
)
_ABOUT_SETTINGS = re.compile(
    r"(?i)\bmodel\b|parameter|header|\btools[.\[]\d|schema|max_\w*tokens|organi[sz]ation|account"
)
_ABOUT_CALLS = re.compile(r"(?i)tool|function")
_ABOUT_THOUGHTS = re.compile(r"(?i)thinking|reasoning|encrypted")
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

    def _says(self, pattern: re.Pattern[str]) -> bool:
        return pattern.search(self.event.words) is not None

    @cached_property
    def fault(self) -> ProviderFault | None:
        """The provider's fault, known by the error's text, its HTTP status or its recorded kind."""
        error = self.event
        found = fault_of_error(error.words, error.status)
        if error.fault in ("auth", "rate-limit") and (found is None or found.kind == "error"):
            return ProviderFault(error.fault, found.status if found else "", error.words)
        # Codex calls it a broken stream even if the provider ended the response and said why.
        reason = broken_stream(error.words).partition(": ")[2]
        has_reason = _BEFORE_COMPLETION.search(error.words) and reason and not _CONNECTION.search(reason)
        return found or (ProviderFault("error", "", error.words) if has_reason else None)

    @cached_property
    def kind(self) -> str:
        """`overflow`, `history`, a `ProviderFault`'s kind, `stream`, `connection` or `other`."""
        if self.event.fault == "overflow":
            return "overflow"
        if self.fault and self.fault.kind != "error":
            return self.fault.kind
        if self._says(_OVERFLOW):
            return "overflow"
        if self._refuses_the_history:
            return "history"
        if self.fault:
            return self.fault.kind
        if broken_stream(self.event.words) and not self._says(_NOT_SENT):
            return "stream"
        return "connection" if self._says(_CONNECTION) else "other"

    @property
    def is_the_requests_fault(self) -> bool:
        """True if the provider refused this request, and is not down."""
        status = self.fault.status if self.fault else ""
        return status.startswith("4") or (not status and self._says(_ABOUT_SETTINGS))

    @property
    def _refuses_the_history(self) -> bool:
        status = self.fault.status if self.fault else ""
        if status.startswith("5"):
            return False
        if self._says(_NEEDS_A_NEW_SESSION):
            return True
        if not (
            self.event.fault == "bad-request" or status in _BAD_REQUEST_STATUSES or self._says(_BAD_REQUEST)
        ):
            return False
        # If earlier requests were accepted, what has changed since is the history.
        was_accepted = self.context.ending.last_act is not None
        return self._says(_ABOUT_THE_HISTORY) or (was_accepted and not self._says(_ABOUT_SETTINGS))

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
        if self._says(_ABOUT_CALLS):
            for call in named or reversed(calls):
                if call.result is None or not call.name:
                    return "no result" if call.result is None else "no call", session.call_event(call)
        if named:
            return "named", session.call_event(named[0])
        if self._says(_ABOUT_THOUGHTS):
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
