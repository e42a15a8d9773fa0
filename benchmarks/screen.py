"""A minimal terminal emulator, for reading what a full-screen program has drawn."""

import codecs
import re

TOKEN = re.compile(
    r"\x1b\[(?P<arguments>[0-?]*)[ -/]*(?P<command>[@-~])"
    r"|\x1b[\]P_].*?(?:\x07|\x1b\\)|\x1b[ -/]+[0-~]|\x1b[^\[\]P_ -/]"
    r"|(?P<text>[^\x00-\x1f]+)|(?P<control>[^\x1b])",
    re.DOTALL,
)
Cells = dict[tuple[int, int], tuple[str, str]]


class Screen:
    """A grid of cells by row and column, each a character and its style. Scrolling is not emulated."""

    def __init__(self) -> None:
        self.cells: Cells = {}
        self._row = self._column = 1
        self._style = self._unread = ""
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def feed(self, data: bytes) -> None:
        output, position = self._unread + self._decoder.decode(data), 0
        while token := TOKEN.match(output, position):
            position = token.end()
            if token["text"]:
                for character in token["text"]:
                    self.cells[self._row, self._column] = (character, self._style)
                    self._column += 1
            elif token["command"]:
                self._command(token["command"], token["arguments"])
            elif token["control"] == "\r":
                self._column = 1
            elif token["control"] == "\n":
                self._row += 1
        self._unread = output[position:]

    def text(self) -> str:
        rows: dict[int, str] = {}
        for (row, column), (character, _) in sorted(self.cells.items()):
            rows[row] = rows.get(row, "").ljust(column - 1) + character
        return "\n".join(rows.values())

    def letters_changed(self, earlier: Cells) -> int:
        """The number of letters with a new glyph or style. Progress bars and counters have no letters."""
        return sum(cell[0].isalpha() and earlier.get(place) != cell for place, cell in self.cells.items())

    def _command(self, command: str, arguments: str) -> None:
        if command == "m":
            self._style = "" if arguments in ("", "0") else self._style[-60:] + arguments
        elif command in "HGdC":
            first, second, *_ = (int(n) if n.isdigit() else 1 for n in f"{arguments};".split(";"))
            self._row, self._column = {
                "H": (first, second),
                "G": (self._row, first),
                "d": (first, self._column),
                "C": (self._row, self._column + first),
            }[command]
        elif command == "J" and arguments == "2":
            self.cells.clear()
