"""Quill, a made-up harness, and all that it takes to read its transcripts."""

from evtui.formats.events import EventType, Producer, TokenFields
from evtui.formats.format import Format, Signature

TRANSCRIPT = Format(
    "quill-transcript",
    "agent",
    "A session of Quill",
    (Signature("quill thread step"),),
    {
        "ask": "User: {words}",
        "say": "Agent: {words}",
        "use": "Call {use.tool}: {use.args.line}",
        "got": "Returned: {use.out}",
        "*": "{step}«: {words}»",
    },
    syntax="lines",
    ts="at",
    type="step",
    routine_types=frozenset({"tick"}),
    producer=Producer(
        name="quill",
        hop="transcript",
        events=(
            EventType("prompt", "ask", message="words"),
            EventType("reply", "say", message="words"),
            EventType("call", "use"),
            EventType("failed_result", "got", when={"use.broke": "true"}, message="use.out"),
            EventType("result", "got", message="use.out"),
            EventType("error", "note", when={"mood": "bad"}, message="words"),
            EventType("usage", "tick"),
            EventType("ending", "bye"),
        ),
        outcomes={"done": "completed"},
        session="thread",
        tool_call="use.ref",
        tool="use.tool",
        input="use.args.line",
        outcome="why",
        tokens=(TokenFields("", input="read", output="wrote", cache_read="recalled"),),
        cost="paid",
    ),
)

FORMATS = (TRANSCRIPT,)
