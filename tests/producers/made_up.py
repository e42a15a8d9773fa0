"""Transcripts of Quill, a made-up harness, and a way to add its module to the product for one test."""

import json
from contextlib import contextmanager
from pathlib import Path

from builder.transcripts.conversation import CACHED, INPUT, OUTPUT
from evtui import formats
from evtui.formats import agents, recognition


@contextmanager
def quill_installed():
    """As if `modules/quill.py` lay in `formats/agents/`."""
    before = list(formats.FORMATS)
    agents.__path__.append(str(Path(__file__).parent / "modules"))
    formats.FORMATS[:] = formats.declared()
    recognition.candidates.cache_clear()
    try:
        yield
    finally:
        agents.__path__.pop()
        formats.FORMATS[:] = before
        recognition.candidates.cache_clear()


def transcript(session, calls=("use_0000000001", "use_0000000002"), *, start=1_790_000_000_000, why="done"):
    """A prompt, the calls of which the second fails, a reply and an ending, a second apart."""
    steps = [{"step": "ask", "words": "Write the notes"}, {"step": "tick"}]
    steps[-1] |= {"read": INPUT, "wrote": OUTPUT, "recalled": CACHED, "paid": 0.25}
    for number, call in enumerate(calls):
        steps.append(
            {"step": "use", "use": {"ref": call, "tool": "Shell", "args": {"line": f"make {number}"}}}
        )
        steps.append({"step": "got", "use": {"ref": call, "out": "made", "broke": number == 1}})
    steps += [
        {"step": "say", "words": "The notes are written, but one rule failed"},
        {"step": "bye", "why": why},
    ]
    lines = ({"quill": 1, "thread": session, "at": start + 1000 * n, **step} for n, step in enumerate(steps))
    return "".join(json.dumps(line) + "\n" for line in lines)
