"""Text that occurs only in a run's records, and so marks a file as evidence even if the file cannot be parsed."""

import re

_TYPES: tuple[str, ...] = (
    "RUN_CREATED",
    "RUN_COMPLETED",
    "RUN_FAILED",
    "RUN_HALTED",
    "run.finalized",
    "run_result",
)
_TYPES += ("turn.failed", "turn.completed", "session_meta")
_FIELDS = ("isSidechain", "permission_denials", "duration_api_ms", "missingTraceIds", "LIVE_STACK_TRACE_ID")
# The records may be inside a JSON string, with their quotes escaped.
_QUOTE = r'\\*"'
_WORDS = tuple(word.encode() for word in (*_TYPES, *_FIELDS))

PATTERN = (
    rf"\"type{_QUOTE}\s*:\s*{_QUOTE}(?:{'|'.join(map(re.escape, _TYPES))}){_QUOTE}"
    rf"|\"(?:{'|'.join(_FIELDS)}){_QUOTE}\s*:"
)


def occur_in(content: bytes) -> bool:
    if b'"' not in content:
        return False
    return any(word in content for word in _WORDS) and re.search(PATTERN.encode(), content) is not None
