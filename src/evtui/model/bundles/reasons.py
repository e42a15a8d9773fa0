"""Explains why a run or a task did not complete, and cites the records that show it."""

import math
import re
from dataclasses import dataclass
from typing import Literal

from evtui import values
from evtui.model.bundles.expressions import Evaluator
from evtui.model.bundles.gates import PolicyRecord, expressions_in
from evtui.model.bundles.parts import BundlePart
from evtui.model.bundles.runs import ReplayRun
from evtui.model.bundles.tasks import Task
from evtui.model.facts import Cite
from evtui.text import count, listing, one_line

_OUTPUT_PATH = re.compile(r"(?<![\w.$])(?:output|result)((?:\.[A-Za-z_$][\w$]*|\[\d+\])+)(\()?")


@dataclass(frozen=True, slots=True)
class Reason:
    kind: Literal["denied", "verification", "error"]
    text: str
    """The words that follow the name of the task or run, such as `was denied by policy: …`."""
    cites: tuple[Cite, ...]
    stage: str = ""
    """The host's stage at which a run failed."""


@dataclass(frozen=True, slots=True)
class _Actual:
    """A value of the output that an expression names."""

    path: str
    shown: str
    cite: Cite


def run_reason(bundle: ReplayRun) -> Reason:
    """Explains a run that failed although none of its tasks did."""
    entry = bundle.run_error
    part = entry.details if entry else bundle.trace
    assert part is not None
    is_denial = entry and entry.policy
    text = "was denied by policy" if is_denial else "failed"
    if stage := part.string("stage"):
        text += f" at stage {stage}"
    message = one_line(part.error or part.string("decision.reason"), 400)
    text += f": {message}" if message else ", and nothing in the bundle says why"
    return Reason("denied" if is_denial else "error", text, (part.cite,), stage)


def task_reason(bundle: ReplayRun, task: Task) -> Reason:
    """Explains a task that failed or was denied."""
    assert task.ending is not None
    if task.state == "denied":
        return _denial(task, task.ending)
    return _failed_check(bundle, task, task.ending) or _error(task, task.ending)


def _denial(task: Task, ending: BundlePart) -> Reason:
    denials = [PolicyRecord.read(ending, ""), *(each for each in task.decisions if each.allowed is False)]
    reason = next((denial.reason for denial in denials if denial.reason), "")
    text = "was denied by policy" + (f": {one_line(reason, 400)}" if reason else ", with no reason recorded")
    return Reason("denied", text, tuple(dict.fromkeys(denial.cite for denial in denials)))


def _failed_check(bundle: ReplayRun, task: Task, ending: BundlePart) -> Reason | None:
    logged = [entry.check for entry in task.last_try if entry.check]
    failed = [check for check in logged if check.passed is False]
    if logged and not failed:
        return None
    failed += [check for check in task.checks if check.passed is False][-1:]
    if not failed:
        return None
    # The ledger has one result for all expressions; a results file has one for each.
    exact = min(failed, key=lambda check: len(check.expressions) or math.inf)
    expressions = exact.expressions or declared_checks(bundle, task)
    if len(expressions) > 1 and not exact.is_itemised:
        output, evaluator = task.last_output, Evaluator()
        doubtful = (
            text for text in expressions if not (output and evaluator.check(text, output.data).is_true)
        )
        expressions = tuple(doubtful) or expressions
    phrases, cites = [], [check.cite for check in failed]
    for expression in expressions:
        actual = _actual_values(task, expression)
        cites += [value.cite for value in actual]
        phrases.append(_with_values(expression, actual))
    if not phrases:
        text = "failed verification, with no expression recorded"
    elif len(phrases) > 1 and not exact.is_itemised:
        text = f"failed verification: one of {'; '.join(phrases)}"
    else:
        text = f"failed verification: {'; '.join(phrases)}"
    return Reason("verification", text, tuple(dict.fromkeys([*cites, ending.cite])))


def _with_values(expression: str, actual: list[_Actual]) -> str:
    quoted = f"`{one_line(expression, 200)}`"
    if not actual:
        return quoted
    if len(actual) == 1:
        return f"{quoted}, got {actual[0].shown}"
    return f"{quoted}, got {listing(f'{value.path} = {value.shown}' for value in actual)}"


def declared_checks(bundle: ReplayRun, task: Task) -> tuple[str, ...]:
    spec = task.spec or task.planned
    if spec is None:
        return ()
    references = values.strings(spec.data, "verificationRefs")
    from_sheets = (text for reference in references for text in expressions_in(bundle.sheets, reference))
    return (*values.strings(spec.data, "verification"), *from_sheets)


def _actual_values(task: Task, expression: str) -> list[_Actual]:
    output = task.last_output
    if output is None:
        return []
    paths = []
    for path, call in _OUTPUT_PATH.findall(expression):
        steps = re.findall(r"[\w$]+", path)
        paths.append(".".join(steps[:-1] if call else steps))
    return [_actual(output, path) for path in dict.fromkeys(paths) if path]


def _actual(output: BundlePart, path: str) -> _Actual:
    owner, _, last = path.rpartition(".")
    sized = output.at(owner) if owner else output
    if last == "length" and sized and isinstance(sized.data, str | list):
        return _Actual(path, str(len(sized.data)), sized.cite)
    value = values.dig(output.data, path)
    shown = "nothing" if value is None else one_line(values.dumps(value), 80)
    return _Actual(path, shown, output.cite.at(path))


def _error(task: Task, ending: BundlePart) -> Reason:
    errors = [call for entry in task.tool_errors if (call := entry.call)]
    message = ending.error or (errors[-1].error if errors else "")
    # Only errors of the same tool count as retries.
    tries = [call for call in errors if call.tool == errors[-1].tool]
    text = f"failed after {count(len(tries), 'attempt')}" if len(tries) > 1 else "failed"
    text += f": {one_line(message, 400)}" if message else ", with no error recorded"
    return Reason("error", text, (ending.cite, *(call.error.cite for call in tries)))
