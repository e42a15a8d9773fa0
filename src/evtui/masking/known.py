"""Masking of values that were found to be secrets, wherever else they occur."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import repeat

from evtui.masking import heuristics, shapes
from evtui.masking.leak import MASK, Leak, compiled

_PREFIX = 10
TOKEN = rf"[A-Za-z0-9_.+/=~@!#$%^&*-]{{{_PREFIX},}}"
_ESCAPE_OR_TOKEN = rf"\\(?:u....|.)|{TOKEN}"
_FEW = 100


class KnownSecrets:
    """The distinctive secret values. A value that could be an ordinary word or name elsewhere is not kept."""

    def __init__(self, leaks: Iterable[Leak] = ()) -> None:
        self.leaks: dict[str, Leak] = {}
        """The leaks by value, with `name` cleared."""
        for leak in leaks:
            if leak.may_be_name:
                continue
            for value in filter(_is_distinctive, _parts(leak)):
                earlier = self.leaks.get(value)
                if earlier is None or (leak.is_certain and not earlier.is_certain):
                    self.leaks[value] = replace(leak, name="", value=value)
        self._by_prefix = defaultdict(list)
        for value in self.leaks:
            self._by_prefix[value[:_PREFIX]].append(value)

    def occurring(self, text: str) -> list[str]:
        """The known values that occur in a text, longest first."""
        if len(self.leaks) <= _FEW:
            found = {value for value in self.leaks if value in text}
        else:
            # A log may have a new token on every line, and a search for each would take hours.
            found = {
                value
                for run in set(compiled(TOKEN).findall(text))
                for start in range(len(run) - _PREFIX + 1)
                for value in self._by_prefix.get(run[start : start + _PREFIX], ())
                if run.startswith(value, start)
            }
        return sorted(found, key=lambda value: (-len(value), value))

    def mask(self, text: str, *, is_json: bool = False) -> tuple[str, list[Leak]]:
        """Returns the masked text and the leaks in it. Escapes in JSON are left whole, so that the JSON stays valid."""
        leaks: list[Leak] = []

        def masked(found: re.Match[str]) -> str:
            run = found[0]
            for value in self.occurring(run):
                leaks.extend(repeat(self.leaks[value], run.count(value)))
                run = run.replace(value, MASK)
            return run

        if not self.occurring(text):
            return text, []
        return compiled(_ESCAPE_OR_TOKEN if is_json else TOKEN).sub(masked, text), leaks


def _parts(leak: Leak) -> list[str]:
    """The leak's value, and also the token in `Bearer token` or the values in a cookie."""
    if leak.kind in ("auth header", "cookie"):
        return [leak.value, *re.findall(r"(?:^[A-Za-z]+ +|=)([^\s;]+)", leak.value)]
    return [leak.value]


def _is_distinctive(value: str) -> bool:
    if not compiled(TOKEN).fullmatch(value) or compiled(r"[\d.eE+-]+").fullmatch(value):
        return False
    if compiled(r"(?=.*\d)(?:.*[g-zG-Z]|.{20})").match(value):
        return True
    return heuristics.is_random(value, least=20) or any(shapes.find(value, ""))
