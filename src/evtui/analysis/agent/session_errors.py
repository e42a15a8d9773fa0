"""What went wrong in a session's work: refusals by the provider, denials, repeats and false claims."""

import re
from collections import defaultdict
from itertools import takewhile
from typing import NamedTuple

from evtui.analysis.agent.session_context import SessionContext
from evtui.model.agent.events import AgentEvent
from evtui.model.agent.session import ToolCall
from evtui.model.error_patterns import ProviderFault, provider_fault
from evtui.model.facts import Text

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
    """Of an error that the harness recorded as such, even if its words are new."""
    status = error.status
    if found := provider_fault(error.words, status):
        return found
    if error.fault in ("auth", "rate-limit"):
        return ProviderFault(error.fault, str(status or ""), error.words)
    return ProviderFault("error", str(status), error.words) if status else None


def is_about_the_connection(error: AgentEvent) -> bool:
    return _CONNECTION.search(error.words) is not None


def stopping_denials(context: SessionContext) -> list[ToolCall]:
    """Denied calls that the work never got past: those on the run first, then the last calls of the session."""

    def denied_at_the_end(calls: list[ToolCall]) -> list[ToolCall]:
        unsuccessful = takewhile(lambda each: not each.has_succeeded, reversed(calls))
        return [each for each in unsuccessful if each.was_denied][::-1]

    on_the_run: dict[str, list[ToolCall]] = defaultdict(list)
    if context.link:
        for each in context.transcript.sdk_calls:
            if each.time >= (context.link.run.progressed or 0):
                on_the_run[each.sdk_command].append(each)
    found = [each for calls in on_the_run.values() for each in denied_at_the_end(calls)]
    if found or context.ending.state not in ("replied", "turn limit"):
        return found
    had_work_left = context.ending.is_at_turn_limit or any(run.pending for run in context.runs)
    return denied_at_the_end(context.calls) if had_work_left else []


def longest_repeat(context: SessionContext, least: int) -> list[ToolCall]:
    """The failures of one command that never succeeded again, since the user last spoke and the run last moved."""
    prompts = [event.record for event in context.events if event.kind == "prompt"]
    last_call = max((event.record for event in context.events if event.tool_call), default=0)
    asked = max((line for line in prompts if line < last_call), default=0)
    if sum(event.kind == "failed_result" and event.record > asked for event in context.events) < least:
        return []
    moved = (context.run.progressed if context.run else None) or 0
    recent = [each for each in context.calls if each.start >= asked and not 0 < each.time < moved]
    if sum(each.has_failed for each in recent) < least:
        return []
    failures: dict[str, list[ToolCall]] = defaultdict(list)
    for each, given in zip(recent, context.transcript.inputs(recent), strict=True):
        if each.has_succeeded:
            failures.pop(given, None)
        elif each.has_failed and given:
            failures[given].append(each)
    longest = max(failures.values(), key=len, default=[])
    return longest if len(longest) >= least else []


class Claim(NamedTuple):
    words: Text
    is_promise: bool
    """The SDK's own sign that a run has completed."""


def claims_of_success(context: SessionContext) -> list[Claim]:
    """In the replies since the session last worked on its run."""
    transcript, calls = context.transcript, context.transcript.sdk_calls
    last_record = max((each.start for each in calls if transcript.made(each)), default=0)
    moved = (context.run.progressed if context.run else None) or 0
    replies = [
        event
        for event in context.events
        if event.kind == "reply" and event.record > last_record and (event.ts or moved) >= moved
    ]
    texts = [reply.words for reply in transcript.read(replies[-_MOST_REPLIES:])]
    promises = [Claim(text, is_promise=True) for text in texts if PROMISE.search(text)]
    return promises or [Claim(text, is_promise=False) for text in texts[-1:] if _SAYS_DONE.search(text)]
