"""Finds errors in a session: provider errors, denied calls, repeated failures and claims of success."""

import re
from collections import defaultdict
from itertools import takewhile
from typing import NamedTuple

from evtui.analysis.agent.session_context import SessionContext
from evtui.model.agent.events import AgentEvent
from evtui.model.error_patterns import ProviderFault, provider_fault
from evtui.model.facts import Text
from evtui.store_values import ToolCall

PROMISE = re.compile(r"(?m)(?:^|[.!]\s)\W*<promise>[^<\s]+</promise>\W*$")
_SAYS_DONE = re.compile(
    r"(?im)(?:^|[.!]\s)\W*(?:the (?:babysitter )?(?:run|process|workflow) (?:is|has|has been) (?:now )?"
    r"|all (?:the )?tasks (?:are|have been) (?:now )?)"
    r"(?:complete|completed|finished|done)(?: successfully)?\W*(?:[.!]|$)"
)
_CONNECTION = re.compile(
    r"(?i)connect|timed out|timeout|socket|fetch failed|network|\bE(?:NOTFOUND|AI_AGAIN)"
)
_MOST_REPLIES = 50


def provider_fault_in(error: AgentEvent) -> ProviderFault | None:
    """Classifies an error event as a provider fault, by its text or else by its recorded kind or HTTP status."""
    status = error.status
    if found := provider_fault(error.words, status):
        return found
    if error.fault in ("auth", "rate-limit"):
        return ProviderFault(error.fault, str(status or ""), error.words)
    return ProviderFault("error", str(status), error.words) if status else None


def is_connection_error(error: AgentEvent) -> bool:
    return _CONNECTION.search(error.words) is not None


def stopping_denials(context: SessionContext) -> list[ToolCall]:
    """Returns the denied tool calls that kept the session from going on.

    These are the `babysitter` commands that were denied since the SDK run's last progress and did not succeed later.
    If there are none and the session ended with work left, they are the denials after its last successful call.
    """

    def final_denials(calls: list[ToolCall]) -> list[ToolCall]:
        unsuccessful = takewhile(lambda call: not call.has_succeeded, reversed(calls))
        return [call for call in unsuccessful if call.was_denied][::-1]

    by_command: dict[str, list[ToolCall]] = defaultdict(list)
    if context.run:
        for call in context.transcript.sdk_calls:
            if call.time >= (context.run.progressed_at or 0):
                by_command[call.sdk_command].append(call)
    found = [call for calls in by_command.values() for call in final_denials(calls)]
    if found or context.ending.state not in ("replied", "turn limit"):
        return found
    had_work_left = context.ending.is_at_turn_limit or any(run.pending for run in context.runs)
    return final_denials(context.calls) if had_work_left else []


def most_repeated_failure(context: SessionContext, min_failures: int) -> list[ToolCall]:
    """Returns the failures of the tool input that failed most often, or [] if there are fewer than `min_failures`.

    A failure counts only if it follows all of these: the last prompt that led to a tool call, the SDK run's last
    progress, and the last success of the same input. Other calls may lie between the failures.
    """
    prompts = [event.record for event in context.events if event.kind == "prompt"]
    last_call_record = max((event.record for event in context.events if event.tool_call), default=0)
    prompt_record = max((record for record in prompts if record < last_call_record), default=0)
    if (
        sum(event.kind == "failed_result" and event.record > prompt_record for event in context.events)
        < min_failures
    ):
        return []
    progressed_at = (context.run.progressed_at if context.run else None) or 0
    recent = [
        call for call in context.calls if call.start >= prompt_record and not 0 < call.time < progressed_at
    ]
    if sum(call.has_failed for call in recent) < min_failures:
        return []
    failures: dict[str, list[ToolCall]] = defaultdict(list)
    for call, tool_input in zip(recent, context.transcript.inputs(recent), strict=True):
        if call.has_succeeded:
            failures.pop(tool_input, None)
        elif call.has_failed and tool_input:
            failures[tool_input].append(call)
    most_repeated = max(failures.values(), key=len, default=[])
    return most_repeated if len(most_repeated) >= min_failures else []


class Claim(NamedTuple):
    words: Text
    is_promise: bool
    """True for a `<promise>` tag, which is the SDK's marker for a completed run."""


def claims_of_success(context: SessionContext) -> list[Claim]:
    """Returns the claims of completion in the replies since the session last worked on its SDK run.

    These are the replies with a `<promise>` tag. If there are none, the last reply counts if it says the work is done.
    """
    transcript, calls = context.transcript, context.transcript.sdk_calls
    last_sdk_call_record = max((call.start for call in calls if transcript.is_own_call(call)), default=0)
    progressed_at = (context.run.progressed_at if context.run else None) or 0
    replies = [
        event
        for event in context.events
        if event.kind == "reply"
        and event.record > last_sdk_call_record
        and (event.ts or progressed_at) >= progressed_at
    ]
    texts = [reply.words for reply in transcript.read(replies[-_MOST_REPLIES:])]
    promises = [Claim(text, is_promise=True) for text in texts if PROMISE.search(text)]
    return promises or [Claim(text, is_promise=False) for text in texts[-1:] if _SAYS_DONE.search(text)]
