"""Text for the workloads: prose in an agent's vocabulary, real source code, and realistic fake secrets."""

import sysconfig
from functools import cache
from pathlib import Path

from builder import World

AREAS = (
    *("cache", "parser", "router", "session", "ledger", "schema", "upload", "search", "config", "worker"),
    *("billing", "report", "export", "layout", "queue", "stream", "client", "server", "locale", "mailer"),
)
_ORDINARY = (
    *AREAS,
    *("the", "a", "is", "to", "and", "of", "in", "now", "that", "when", "I", "will", "it", "with", "for") * 3,
    *(
        "reads",
        "checks",
        "returns",
        "fails",
        "test",
        "module",
        "function",
        "missing",
        "should",
        "`main`",
        "401",
    ),
)
_SENSITIVE = ("token", "key", "secret", "password")
_SHARE_OF_SENSITIVE = 0.02
_NOT_THE_LIBRARY = {"site-packages", "test", "tests", "idle_test", "encodings", "pydoc_data"}


@cache
def standard_library() -> str:
    root = Path(sysconfig.get_path("stdlib"))
    paths = (path for path in root.rglob("*.py") if _NOT_THE_LIBRARY.isdisjoint(path.relative_to(root).parts))
    return "".join(path.read_text(encoding="utf-8", errors="replace") for path in sorted(paths))


class Content:
    def __init__(self, world: World) -> None:
        self._world, self._random = world, world.random
        self._code = standard_library()

    def prose(self, words: int) -> str:
        chosen = self._random.choices(_ORDINARY, k=words)
        for number in range(words):
            if self._random.random() < _SHARE_OF_SENSITIVE:
                chosen[number] = self._random.choice(_SENSITIVE)
        return " ".join(chosen)

    def code(self, size: int) -> str:
        """About `size` characters of whole lines, from a random place in Python's standard library."""
        start = self._code.index("\n", self._random.randrange(len(self._code) - size - 1000)) + 1
        return self._code[start : self._code.index("\n", start + size)]

    def size(self, median: int, spread: float, most: int) -> int:
        return min(round(median * self._random.lognormvariate(0, spread)), most)

    def settings(self) -> str:
        """The text of a `.env` file that contains an API key."""
        return f"PORT=8080\nANTHROPIC_API_KEY={self._world.fake_secret()}\n"
