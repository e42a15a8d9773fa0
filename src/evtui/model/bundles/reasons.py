"""Why a task did not complete, in words and with the records that show it."""

import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from evtui import values
from evtui.model.bundles import outcomes
from evtui.model.bundles.bundle import Bundle
from evtui.model.bundles.parts import Check, Part, Task
from evtui.model.facts import Cite
from evtui.text import count, listing, one_line

ERROR_TEXT = "message|error.message|error|reason"
_OUTPUT_PATH = re.compile(r"(?<![\w.$])(?:output|result)((?:\.[A-Za-z_$][\w$]*|\[\d+\])+)(\()?")


_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?"
_COMPARISON = re.compile(rf"(output[\w.\[\]]+) *([<>]=?|[=!]==?) *({_NUMBER})")
_OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


@dataclass(frozen=True, slots=True)
class Reason:
    kind: Literal["denied", "verification", "error"]
    text: str
    """Follows the task's name: `was denied by policy: …`."""
    brief: str
    cites: tuple[Cite, ...]


def reason(bundle: Bundle, task: Task) -> Reason:
    """For a task that failed or was denied."""
    assert task.ending is not None
    if task.state == "denied":
        return _denial(task, task.ending)
    return _failed_check(bundle, task, task.ending) or _error(task, task.ending)


def _denial(task: Task, ending: Part) -> Reason:
    denials = [outcomes.decision(ending, ""), *(made for made in task.decisions if made.allowed is False)]
    said = next(filter(None, (made.reason for made in denials)), "")
    cites = (ending.cite, *(made.part.cite for made in denials[1:]))
    text = (
        f"was denied by policy: {one_line(said, 400)}"
        if said
        else "was denied by policy, with no reason recorded"
    )
    return Reason("denied", text, said, tuple(dict.fromkeys(cites)))


def _failed_check(bundle: Bundle, task: Task, ending: Part) -> Reason | None:
    logged = [
        outcomes.check(entry.details, bundle.sheets) for entry in task.last_try if entry.step == "check"
    ]
    failed = [check for check in logged if check.passed is False]
    if logged and not failed:
        return None
    failed += [check for check in task.checks if check.passed is False][-1:]
    if not failed:
        return None
    # The ledger has one result for all expressions; a results file has one for each.
    exact = min(failed, key=lambda check: len(check.expressions) or 1_000)
    expressions = exact.expressions or _declared_checks(bundle, task)
    if expressions[1:] and not _is_itemised(exact):
        expressions = tuple(text for text in expressions if not _plainly_holds(task, text)) or expressions
    said, cites = [], [check.part.cite for check in failed]
    for expression in expressions:
        actual = list(_actual_values(task, expression))
        cites += [cite for _, _, cite in actual]
        shown = [value if len(actual) == 1 else f"{name} = {value}" for name, value, _ in actual]
        said.append(f"`{one_line(expression, 200)}`" + (f", got {listing(shown)}" if shown else ""))
    brief = ("one of " if said[1:] and not _is_itemised(exact) else "") + "; ".join(said)
    text = f"failed verification: {brief}" if said else "failed verification, with no expression recorded"
    return Reason("verification", text, brief, tuple(dict.fromkeys([*cites, ending.cite])))


def _is_itemised(check: Check) -> bool:
    return False in values.items(check.part.data, "results")


def _plainly_holds(task: Task, expression: str) -> bool:
    """Only comparisons of an output with a number are worked out. An expression is never run."""
    for term in expression.split("&&"):
        found = _COMPARISON.fullmatch(term.strip())
        actual = [value for _, value, _ in _actual_values(task, found[1])] if found else []
        if not (found and actual and re.fullmatch(_NUMBER, actual[0])):
            return False
        if not _OPERATORS[found[2][:2]](float(actual[0]), float(found[3])):
            return False
    return True


def _declared_checks(bundle: Bundle, task: Task) -> tuple[str, ...]:
    spec = task.spec or task.planned
    if spec is None:
        return ()
    named = [Part(spec.cite, {"check": ref}) for ref in values.strings(spec.data, "verificationRefs")]
    from_sheets = (text for part in named for text in outcomes.check(part, bundle.sheets).expressions)
    return (*values.strings(spec.data, "verification"), *from_sheets)


def _outputs(task: Task) -> Iterator[Part | None]:
    """A task that fails verification has no output file, but the policy engine was shown its output."""
    yield task.output
    yield from (made.part.at("input.output|output") for made in reversed(task.decisions))
    yield from (entry.details.at("output") for entry in reversed(task.last_try))


def _actual_values(task: Task, expression: str) -> Iterator[tuple[str, str, Cite]]:
    output = next(filter(None, _outputs(task)), None)
    paths: dict[str, None] = {}
    for found in _OUTPUT_PATH.finditer(expression) if output else ():
        steps = re.findall(r"[\w$]+", found[1])
        paths[".".join(steps[:-1] if found[2] else steps)] = None
    for path in filter(None, paths):
        assert output is not None
        owner, _, last = path.rpartition(".")
        value = values.dig(output.data, path)
        sized = values.dig(output.data, owner) if owner else output.data
        if last == "length" and isinstance(sized, str | list):
            yield path, str(len(sized)), output.cite.at(owner) if owner else output.cite
        else:
            yield (
                path,
                "nothing" if value is None else one_line(values.dumps(value), 80),
                output.cite.at(path),
            )


def _error(task: Task, ending: Part) -> Reason:
    errors = task.tool_errors
    said = ending.string(ERROR_TEXT) or (
        errors[-1].details.string("envelope.error.message") if errors else ""
    )
    # Only the calls of one tool are attempts at the same thing.
    tries = [entry for entry in errors if entry.details.string("tool") == errors[-1].details.string("tool")]
    after = f" after {count(len(tries), 'attempt')}" if tries[1:] else ""
    text = f"failed{after}" + (f": {one_line(said, 400)}" if said else ", with no error recorded")
    return Reason(
        "error", text, said, (ending.cite, *(entry.details.cite.at("envelope.error") for entry in tries))
    )
