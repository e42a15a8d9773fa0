"""Evaluates guards and checks on a bundle's recorded values, and says which values decided each."""

import re
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from string import digits

from evtui.masking import MASK
from evtui.model.bundles import javascript
from evtui.model.bundles.javascript import Read, Result
from evtui.text import listing, one_line
from evtui.values import Json

_SECONDS_FOR_A_BUNDLE = 20
_MOST_SHOWN = 4
_LEAST_LIKENESS = 0.85
_ABSENCE = re.compile(r"\b(?:undefined|null|typeof|in|hasOwn\w*)\b|\?\?")
_OPERAND = r"(?!\s*(?:undefined|null|void)\b)"
_COMPARED_AFTER = re.compile(rf"""['"\]]*\s*(?:[<>]=?+|[=!]==?+){_OPERAND}""")
_COMPARED_BEFORE = re.compile(
    r"""(?<!undefined)(?<!null)(?<![=!<>\s])\s*(?:[<>]=?|[=!]==?)\s*[\w$.?'"\[\]-]*$"""
)
_ENDS_THE_OPERAND = re.compile(r"""['"\]]*\s*(?:$|&&|\|\||[)?:](?![.?]))""")


@dataclass(frozen=True, slots=True)
class Evaluation:
    expression: str
    result: Result

    @property
    def is_true(self) -> bool | None:
        """None if the expression was not replayed. One that throws is false, as it is for ACM."""
        return None if self.result.obstacle else self.result.is_true

    @property
    def error(self) -> str:
        return "" if self.result.obstacle else self.result.error

    @property
    def missing(self) -> list[Read]:
        return [] if self.result.obstacle else [read for read in self.result.reads if not read.shown]

    @property
    def mistaken_field(self) -> Read | None:
        """A field that is not there, if the expression only ever compares it, or if it looks misspelt."""
        expects_absence = _ABSENCE.search(self.expression)
        mistaken = (
            read
            for read in self.missing
            if self._only_compares(read.path[-1]) or (meant_by(read) and not expects_absence)
        )
        return None if self.error else next(mistaken, None)

    @property
    def is_broken(self) -> bool:
        return bool(self.error or self.mistaken_field)

    def unless_changed_by_json(self, recorded: bool) -> "Evaluation":
        """The run saw live objects, so another result than the recorded one may only be due to JSON."""
        if self.is_true not in (None, recorded) and self.result.may_have_changed:
            return not_replayed(self.expression, "it reads a value that JSON may have changed")
        return self

    def _only_compares(self, name: str) -> bool:
        text = self.expression
        uses = list(re.finditer(rf"""(?<=[.'"]){re.escape(name)}(?![\w$])""", text))
        return (
            bool(uses)
            and "typeof" not in text
            and all(
                _COMPARED_AFTER.match(text, use.end())
                or (
                    _COMPARED_BEFORE.search(text[: use.start()][-200:])
                    and _ENDS_THE_OPERAND.match(text, use.end())
                )
                for use in uses
            )
        )

    @property
    def values(self) -> str:
        """The values that the expression read, such as `eur = 120`."""
        reads = self.result.reads
        names = [read.path[-1] for read in reads]

        def described(read: Read) -> str:
            name = read.path[-1]
            is_clear = read.shown and names.count(name) == 1 and name != "length" and not name.isdecimal()
            name = one_line(name if is_clear else ".".join(read.path), 80)
            return f"{name} = {read.shown}" if read.shown else f"no {name}"

        return listing(map(described, reads), _MOST_SHOWN)

    @property
    def words(self) -> str:
        """The expression with what decided it, such as `outputs.assess.eur > 200, with eur = 120`."""
        text = one_line(self.expression)
        if self.result.obstacle:
            return f"{text}, not replayed: {self.result.obstacle}"
        text += f", with {self.values}" if self.result.reads else ""
        return f"{text}, threw {self.error}" if self.error else text


def meant_by(read: Read) -> str:
    """The name of a field that is there, and is spelt nearly as the missing one."""
    name = read.path[-1]
    # A name with a prefix or another number, such as `unmatched` or `line2`, is another field.
    others = {
        other.lower(): other
        for other in read.others
        if abs(len(other) - len(name)) <= 1 and other.rstrip(digits) != name.rstrip(digits)
    }
    return next((others[each] for each in get_close_matches(name.lower(), others, 1, _LEAST_LIKENESS)), "")


def not_replayed(expression: str, why: str) -> Evaluation:
    return Evaluation(expression, Result(obstacle=why))


class Evaluator:
    """Evaluates one bundle's expressions, within one limit on time for them all."""

    def __init__(self) -> None:
        self._seconds_left: float = _SECONDS_FOR_A_BUNDLE

    def _evaluate(self, expression: str, variables: Mapping[str, Json]) -> Result:
        if MASK in expression:
            return Result(obstacle="it has a masked value")
        if self._seconds_left < 0:
            return Result(obstacle="the time for this bundle's expressions has run out")
        started = time.monotonic()
        result = javascript.evaluate(expression, variables)
        self._seconds_left -= time.monotonic() - started
        if "not a function" in result.error and result.may_have_changed:
            return replace(result, obstacle="it calls a method of a value that JSON may have changed")
        return result

    def check(self, expression: str, output: Json, *, is_javascript: bool = False) -> Evaluation:
        if isinstance(output, str) and MASK in output:
            return not_replayed(expression, "it reads a masked value")
        result = self._evaluate(expression, {"output": output})
        # The host evaluates checks, in a language and with names of its own choice.
        if result.error.startswith(("SyntaxError", "ReferenceError")) and not (
            result.obstacle or is_javascript
        ):
            return not_replayed(expression, "it is in the host's own language")
        return Evaluation(expression, result)

    def guard(
        self,
        expression: str,
        context: Json,
        by_task: Mapping[str, Mapping[str, Json]],
        unrecorded: Collection[str],
    ) -> Evaluation:
        """`by_task` has `outputs` and `policy`. `unrecorded` has the tasks that ran and left no output."""
        # A plan may have thousands of outputs, so those that the guard does not name are sent only if it asks.
        named = {
            name: {id: each for id, each in own.items() if id in expression} for name, own in by_task.items()
        }
        result = self._evaluate(expression, {"context": context if "context" in expression else {}, **named})
        tasks = {read.path[:2] for read in result.reads}
        has_listed = any(len(path) == 1 for path in result.listed)
        if has_listed or any(id in by_task.get(name, ()) and id not in named[name] for name, id in tasks):
            result = self._evaluate(expression, {"context": context, **by_task})
            tasks = {read.path[:2] for read in result.reads}
        lacking = [id for id in unrecorded if ("outputs", id) in tasks or ("outputs",) in result.listed]
        if lacking:
            return not_replayed(expression, f"the output of {lacking[0]} is not recorded")
        if context is None and "context" in expression:
            return not_replayed(expression, "the context is not recorded")
        return Evaluation(expression, result)
