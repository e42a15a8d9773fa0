"""Finds errors in a session: provider refusals, denied calls, repeated failures and claims of success."""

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


def refusal_in(error: AgentEvent) -> ProviderFault | None:
    """Classifies an error event as a provider fault, by its text or else by its recorded kind or HTTP status."""
    status = error.status
    if found := provider_fault(error.words, status):
        return found
    if error.fault in ("auth", "rate-limit"):
        return ProviderFault(error.fault, str(status or ""), error.words)
    return ProviderFault("error", str(status), error.words) if status else None


def is_about_the_connection(error: AgentEvent) -> bool:
    return _CONNECTION.search(error.words) is not None


def stopping_denials(context: SessionContext) -> list[ToolCall]:
    """Returns the denied calls that no success followed: SDK commands if any, else the session's last calls."""

    def final_denials(calls: list[ToolCall]) -> list[ToolCall]:
        unsuccessful = takewhile(lambda call: not call.has_succeeded, reversed(calls))
        return [call for call in unsuccessful if call.was_denied][::-1]

    by_command: dict[str, list[ToolCall]] = defaultdict(list)
    if context.link:
        for call in context.transcript.sdk_calls:
            if call.time >= (context.link.run.progressed or 0):
                by_command[call.sdk_command].append(call)
    found = [call for calls in by_command.values() for call in final_denials(calls)]
    if found or context.ending.state not in ("replied", "turn limit"):
        return found
    had_work_left = context.ending.is_at_turn_limit or any(run.pending for run in context.runs)
    return final_denials(context.calls) if had_work_left else []


def longest_repeat(context: SessionContext, least: int) -> list[ToolCall]:
    """Returns the failures of the tool input that failed most often, or [] if there are fewer than `least`.

    Only failures after the user's prompt, the run's last progress and that input's last success count.
    """
    prompts = [event.record for event in context.events if event.kind == "prompt"]
    last_call = max((event.record for event in context.events if event.tool_call), default=0)
    asked = max((line for line in prompts if line < last_call), default=0)
    if sum(event.kind == "failed_result" and event.record > asked for event in context.events) < least:
        return []
    moved = (context.run.progressed if context.run else None) or 0
    recent = [call for call in context.calls if call.start >= asked and not 0 < call.time < moved]
    if sum(call.has_failed for call in recent) < least:
        return []
    failures: dict[str, list[ToolCall]] = defaultdict(list)
    for call, given in zip(recent, context.transcript.inputs(recent), strict=True):
        if call.has_succeeded:
            failures.pop(given, None)
        elif call.has_failed and given:
            failures[given].append(call)
    longest = max(failures.values(), key=len, default=[])
    return longest if len(longest) >= least else []


class Claim(NamedTuple):
    words: Text
    is_promise: bool
    """True for a `<promise>` tag, which is the SDK's marker for a completed run."""


def claims_of_success(context: SessionContext) -> list[Claim]:
    """Returns the claims of completion in the replies since the session last worked on its run."""
    transcript, calls = context.transcript, context.transcript.sdk_calls
    last_record = max((call.start for call in calls if transcript.made(call)), default=0)
    moved = (context.run.progressed if context.run else None) or 0
    replies = [
        event
        for event in context.events
        if event.kind == "reply" and event.record > last_record and (event.ts or moved) >= moved
    ]
    texts = [reply.words for reply in transcript.read(replies[-_MOST_REPLIES:])]
    promises = [Claim(text, is_promise=True) for text in texts if PROMISE.search(text)]
    return promises or [Claim(text, is_promise=False) for text in texts[-1:] if _SAYS_DONE.search(text)]
