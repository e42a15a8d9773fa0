"""Detection of the lines of a private key, after any prefix: a line number, a file name, a diff marker, a quote."""

import re
from collections.abc import Iterator

from evtui.masking import heuristics
from evtui.masking.leak import MASK, Leak, Occurrence, compiled

KIND = "private key"
CUE = "PRIVATE KEY"
HEADER = rf"-----BEGIN [A-Z0-9 ]{{0,20}}{CUE}(?: BLOCK)?-----"
MOST_LINES = 200

_FOOTER = "-----END "
_LINE_END = r"\n|\\n"
_ESCAPE_OR_RUN = (
    r"\\(?:u001b\[[\d;]*[mK]|u\w{4}|[rt])|\x1b\[[\d;]*[mK]|(?P<run>[A-Za-z0-9/][A-Za-z0-9+/]*+=*)"
)
_FULL_LINE = 40
_SHORT_LINE = r".{2,}=|(?=.*[a-z])(?=.+[A-Z0-9+/]).{3,}"
"""A key's last line, which is padded or at least mixes its characters as no word does."""
_MOST_OTHER_LINES = 16
"""An encrypted key has settings before its body, and in JSON other fields stand between its lines."""


class KeyReader:
    """Keeps its state between texts, since each line of a key may be a separate string or record."""

    def __init__(self) -> None:
        self.is_open = False
        self._other_lines = 0
        self._is_certain: bool | None = None
        """None until the first line of the body."""

    def find(self, text: str, field: str) -> Iterator[Occurrence]:
        position = 0
        while position < len(text):
            if not self.is_open:
                header = compiled(HEADER).search(text, position) if CUE in text else None
                if header is None:
                    return
                self.is_open, self._other_lines, self._is_certain = True, 0, None
                position = header.end()
            line_end = compiled(_LINE_END).search(text, position)
            end = line_end.start() if line_end else len(text)
            footer = text.find(_FOOTER, position, end)
            yield from self._read_line(text, position, end if footer < 0 else footer, field)
            if footer >= 0:
                self.is_open, position = False, footer + 1
            else:
                position = line_end.end() if line_end else end

    def _read_line(self, text: str, start: int, end: int, field: str) -> Iterator[Occurrence]:
        runs = [found for found in compiled(_ESCAPE_OR_RUN).finditer(text, start, end) if found["run"]]
        body = [run for run in runs if self._is_body(run, is_last=run is runs[-1])]
        for run in body:
            if self._is_certain is None:
                self._is_certain = heuristics.is_random(run[0], least=32)
            yield Occurrence(run.start(), Leak(KIND, field, run[0], self._is_certain))
        if body:
            self._other_lines = 0
        elif MASK not in text[start:end]:
            self._other_lines += 1
            self.is_open = self._other_lines <= _MOST_OTHER_LINES

    def _is_body(self, run: re.Match[str], *, is_last: bool) -> bool:
        value = run[0]
        if len(value) >= _FULL_LINE:
            return not heuristics.is_words(value) and not compiled("[0-9a-f]+").fullmatch(value)
        is_after_full_line = self._is_certain is not None
        return is_after_full_line and is_last and bool(compiled(_SHORT_LINE).fullmatch(value))
