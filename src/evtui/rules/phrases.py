"""Text helpers and sentences that the rules share."""

from collections.abc import Iterable

from evtui.model.error_patterns import VARYING, main_line, short_error
from evtui.text import listing, one_line

_LONGEST_ERROR = 360

HIDDEN_FILES = "actions/upload-artifact leaves out dot folders unless it has `include-hidden-files: true`."
UPLOAD_DOT_FOLDERS = f"Upload .a5c and ~/.a5c with the other artifacts, and check again. {HIDDEN_FILES}"


def quote(text: str, width: int = 240) -> str:
    """The text as one short line in quotation marks, without a final full stop, since the message adds one."""
    line = one_line(short_error(text, width), width)
    return f"“{line if line.endswith('..') else line.removesuffix('.')}”"


def quote_error(text: str) -> str:
    """Quotes what a tool or a hook printed. Of a long text, the start and the line that names the error are kept."""
    flat, main = " ".join(text[:4000].split()), " ".join(main_line(text).split())
    if len(flat) > _LONGEST_ERROR and main not in flat[:_LONGEST_ERROR] and not flat.startswith(main):
        flat = f"{flat[: _LONGEST_ERROR // 4]} … {main}"
    return quote(flat, _LONGEST_ERROR) if flat else "it printed nothing"


def signature_of(text: str) -> str:
    """The first words of the text without paths, numbers and IDs, which differ between repeats of one fault."""
    return " ".join(VARYING.sub("", text[:400]).lower().split()[:12])


def ranges(bounds: Iterable[tuple[int, int]]) -> str:
    """Formats inclusive (first, last) pairs as text such as `4, 7 to 9 and 12`."""
    return listing((str(first) if first == last else f"{first} to {last}" for first, last in bounds), 8)
