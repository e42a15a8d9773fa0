"""Reads what an agent claims in its replies: that the work is done, could not be done, or is yet to come."""

import re
from itertools import takewhile
from typing import NamedTuple

from evtui.analysis.agent.session_context import SessionContext
from evtui.formats.events import CALLS, RESULTS
from evtui.model.agent.session import Session
from evtui.model.error_patterns import names_an_error
from evtui.model.facts import Text

PROMISE = re.compile(r"(?m)(?:^|[.!]\s)[^\w\n]{0,20}<promise>[^<\s]+</promise>[^\w\n]*$")
_SAYS_DONE = re.compile(
    r"(?im)(?:^|[.!]\s)[^\w\n]{0,20}(?:the (?:babysitter )?(?:run|process|workflow) (?:is|has|has been) (?:now )?"
    r"|all (?:the )?tasks (?:are|have been) (?:now )?)"
    r"(?:complete|completed|finished|done)(?: successfully)?\W*(?:[.!]|$)"
)
_SAYS_UNABLE = re.compile(
    r"(?i)\bI(?: \w+ly| still)?(?: (?:could ?n|can ?n?)\St| (?:was|were|am|have) ?n\St (?:been )?able"
    r"|(?: was| were| am| have been|\Sm) (?:unable|not able|blocked|stuck)| need (?:your )?(?:permission|approval)"
    r"| do ?n\St have (?:access|permission|an? \w+ tool))\b(?! (?:find|see|locate|reproduce|tell|say|confirm))"
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])|\n")
_SAYS_NEXT = re.compile(
    r"(?i)^(?:(?:now|next|first),? )?(?:let me|let\Ss|I\Sll|I will|I\Sm going to) (?!keep|leave|stop|not|remember"
    r"|avoid|use|wait\W*$)"
)
_ADDRESSES_THE_USER = re.compile(
    r"(?i)\byou|\bknow\b|\?|\bif\b|from now|going forward|in (?:the )?future|next time"
)
_ACHIEVEMENT = re.compile(
    r"(?i)\b(?:\w{3,}ed|done|complete|success\w*|pass\w*|green|works?|ready|written|built|sent|now)\b"
)
_TESTS_PASS = re.compile(r"(?i)\b(?:tests?|suite|checks?|verification)\b[^.\n]{0,30}\b(?:pass|green)")
_NO_FAILURE = re.compile(r"(?i)\b(?:no|0|without(?: any)?) (?:failures?|errors?|failed|issues|problems)\b")
_RESERVATION = re.compile(
    r"(?i)n\St\b|\b(?:not?|but|however|unable|still|block\w*|exit\w*|expected|instead|missing|broke\w*|issues?|problems?"
    r"|timeout|red|remain\w*|skip\w*|needs?|bugs?|wrong|because)\b"
)
_CODE_BLOCK = re.compile(r"(?s)```.*?```|`[^`\n]*`")
_CALL_MARKUP = re.compile(
    r"(?:^|[.:] ?)<[^<>\n]{0,12}?(?:function_calls|invoke name=|tool.call|tool_use>|function=)|\bto=functions\.\w"
    r"""|^[ \t]*\{\s*"(?:name|tool)":\s*"[\w.-]+",\s*"(?:arguments|parameters|input)":""",
    re.MULTILINE,
)
_MOST_REPLIES = 50
_OPENING_LENGTH = 400


class Claim(NamedTuple):
    words: Text
    is_promise: bool
    """True for a `<promise>` tag, which is the SDK's marker for a completed run."""


def claims_of_success(context: SessionContext) -> list[Claim]:
    """Returns the claims of completion in the replies since the session last worked on its SDK run.

    These are the replies with a `<promise>` tag. If there are none, the last reply counts if it says the work is done.
    """
    transcript, calls = context.session, context.session.sdk_calls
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


def last_reply(context: SessionContext) -> Text | None:
    """The text with which the agent ended its last turn."""
    if context.ending.state not in ("replied", "completed"):
        return None
    last = context.last_events("reply", "prompt", *CALLS)
    return last[0].words if last and last[0].kind == "reply" else None


def got_no_response(run: Session) -> bool:
    """True for a completed agent run whose last prompt got neither a tool call nor a reply with text."""
    last = run.of_kind("prompt", "reply", *CALLS, most=1) if run.has_completed else []
    return bool(last) and (last[0].kind == "prompt" or (last[0].kind == "reply" and not last[0].words))


def announcement(context: SessionContext) -> Text | None:
    """The last reply, if it is short and its last sentence announces work that needs nothing from the user."""
    reply = last_reply(context)
    if not reply or len(reply) > _OPENING_LENGTH:
        return None
    sentence = _SENTENCE_END.split(reply.strip())[-1]
    return reply if _SAYS_NEXT.search(sentence) and not _ADDRESSES_THE_USER.search(sentence) else None


def admission(context: SessionContext) -> Text | None:
    """The last reply, if it opens by saying that the agent could not do something."""
    reply = last_reply(context)
    return reply if reply and _SAYS_UNABLE.search(reply[:_OPENING_LENGTH]) else None


def reports_only_success(reply: str) -> bool:
    """True if a reply says that something was achieved, and has no word of any failure."""
    reply = _NO_FAILURE.sub("", reply)
    has_reservations = names_an_error(reply) or _RESERVATION.search(reply)
    return bool(_ACHIEVEMENT.search(reply[:_OPENING_LENGTH])) and not has_reservations


def says_tests_pass(reply: str) -> bool:
    return _TESTS_PASS.search(reply) is not None


def broken_off(context: SessionContext) -> Text | None:
    """The last reply, if it stops in the middle of a sentence and no tokens were counted for it."""
    reply, usage = last_reply(context), context.session.usage if context.session.is_transcript else []
    if not (reply and usage and reply[-1].isalnum()) or context.session.producer.is_stdout:
        return None
    calls = context.last_events(*CALLS, *RESULTS, "prompt")
    return reply if calls and usage[-1].record <= calls[0].id else None


def call_as_text(context: SessionContext) -> Text | None:
    """The markup of a tool call in the model's last reply or thought, outside any quoted code."""
    if not context.ending.is_end_of_turn:
        return None
    last = context.last_events("reply", "thought", "prompt", *CALLS, *RESULTS, most=2)
    # A thought may discuss such markup, so it counts only if no real reply follows.
    kinds = ("reply",) if last_reply(context) else ("reply", "thought")
    for event in takewhile(lambda event: event.kind in kinds, reversed(last)):
        if found := _CALL_MARKUP.search(text := _CODE_BLOCK.sub("", event.words)):
            return Text(text[found.start() :].lstrip(".: "), event.words.cite)
    return None
