"""Earlier entries of a prompt or an editor, for the up and down keys."""


class Recall:
    def __init__(self) -> None:
        self._earlier: list[str] = []
        self._position, self._draft = 0, ""

    def add(self, text: str) -> None:
        if text and self._earlier[-1:] != [text]:
            self._earlier.append(text)
        self._position = len(self._earlier)

    def step(self, direction: int, shown: str) -> str:
        """Returns the entry before or after the one that is shown. After the last comes what was being typed."""
        if self._position == len(self._earlier):
            self._draft = shown
            if direction < 0 and self._earlier[-1:] == [shown.strip()]:
                self._position -= 1  # The last entry is still shown, so the one before it is meant.
        self._position = min(max(self._position + direction, 0), len(self._earlier))
        return [*self._earlier, self._draft][self._position]
