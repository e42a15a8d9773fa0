"""Detects success or failure in what an SDK task or run returned. The fields are free-form, so their names decide."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from evtui import values
from evtui.model import tool_output
from evtui.values import Json, Object

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_FLAGS = {"ok", "approved", "verified"}
_FLAG_ENDINGS = {"pass", "passes", "passed", "passing", "success", "succeeded", "successful"}
_FAILED = {"failed", "failures", "failing", "fail"}
_COUNT_WORDS = {"test", "tests", "checks", "suites", "count", "num", "total"}
_ABORT_WORDS = {"aborted", "abort", "halt", "halted", "cancelled", "canceled"}
_STATUS_FIELDS = {"status", "state", "result", "verdict", "outcome", "conclusion"}
_OVERALL_WORDS = {"test", "tests", "build", "final", "overall"}
_BAD_STATUSES = {*_FAILED, *_ABORT_WORDS, "failure", "error", "rejected", "blocked", "timeout", "timed_out"}
_GOOD_STATUSES = {*_FLAGS, *_FLAG_ENDINGS}
_ANALYSIS_WORDS = {
    "analyze",
    "analyse",
    "analysis",
    "triage",
    "diagnose",
    "investigate",
    "collect",
    "count",
    "survey",
}
_CONTAINER_WORDS = {
    "test",
    "tests",
    "result",
    "results",
    "summary",
    "verification",
    "output",
    "build",
    "final",
}
_BASELINE_WORDS = {
    "initial",
    "initially",
    "first",
    "before",
    "baseline",
    "previous",
    "original",
    "red",
    "expected",
}

_ANSWERS = {
    *("approved", "approve", "approval", "confirmed", "accepted", "proceed", "continue", "ok"),
    *("answer", "answers", "response", "decision", "choice", "option", "selected", "feedback"),
}
_ANSWER_FIELDS = (
    "approved|approve|confirmed|accepted|proceed|decision|option|choice|answer|response|action|status"
)
# "No problem" and "No, looks good" are not refusals.
_REFUSAL = re.compile(
    r"(?:false|no)\s*(?:$|[,.!:;-])(?!.*\b(?:looks? (?:good|fine)|lgtm|go ahead|all good)\b)"
    r"|(?:reject(?:ed)?|deny|denied|declined?|abort(?:ed)?|cancel(?:l?ed)?|request(?:ed)? changes)\b",
    re.IGNORECASE,
)


class Statement(NamedTuple):
    is_failure: bool
    words: str
    """The statement as text, such as `passed: false`."""
    field: str
    is_of_tests: bool = False
    is_count: bool = False


def is_analysis_task(task: str) -> bool:
    """True if the task's name suggests that it analyses failures, so the failures that it counts are not its own."""
    return not _ANALYSIS_WORDS.isdisjoint(words_of(task))


@lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[str, ...]:
    """Splits a name such as `runUnitTests` or `run-unit-tests-2` into lower-case words, without numbers."""
    return tuple(word.lower() for word in _WORD.findall(name))


def statement(value: Json) -> Statement | None:
    """The value's main statement of success or failure. A failure comes first, though `passed: true` overrides most."""
    if isinstance(value, str) and value.lower() in _BAD_STATUSES:
        return Statement(True, f"“{value}”", "")
    if not isinstance(value, dict):
        return None
    found = list(_statements(value, ""))
    for key, inner in value.items():
        if isinstance(inner, dict) and _CONTAINER_WORDS.issuperset(words_of(key)):
            found += _statements(inner, f"{key}.")
    if value.get("passed") is True:
        found = [each for each in found if not each.is_failure or each.field in ("success", *_ABORT_WORDS)]
    return min(found, key=lambda each: (not each.is_failure, not each.is_of_tests), default=None)


def process_failure(value: Json) -> Statement | None:
    """The failure in a process's result. Unlike a task, a process also fails by reporting that it did not finish."""
    found = statement(value)
    if found and (found.is_failure or found.field in ("success", "ok", "passed", "status")):
        return found if found.is_failure else None
    if value is False:
        return Statement(True, "false", "")
    for field in ("completed", "converged"):
        if values.dig(value, field) is False:
            return Statement(True, f"{field}: false", field)
    return Statement(True, "an error", "error") if values.string(value, "error.message|error") else None


def _statements(value: Object, parent_path: str) -> Iterator[Statement]:
    for key, member in value.items():
        if isinstance(member, list) and _FAILED & set(words_of(key)):
            member = len(member)
        if (
            isinstance(member, bool | int | str)
            and (words := words_of(key))
            and _BASELINE_WORDS.isdisjoint(words)
        ):
            is_failure = _means_failure(words, member)
            if is_failure is not None:
                is_count = type(member) is int
                is_of_tests = is_count or "test" in (parent_path + key).lower()
                shown = f"{parent_path}{key}: {values.as_text(member)}"
                yield Statement(is_failure, shown, parent_path + key, is_of_tests, is_count)


def _means_failure(words: tuple[str, ...], member: bool | int | str) -> bool | None:
    """True if the field reports a failure, False if a success, and None if neither."""
    name = " ".join(words)
    if isinstance(member, str):
        if member.lower() in ("true", "false"):
            return _means_failure(words, member.lower() == "true")
        is_status = (_STATUS_FIELDS | _OVERALL_WORDS).issuperset(words)
        if is_status and member.lower() in _BAD_STATUSES | _GOOD_STATUSES:
            return member.lower() in _BAD_STATUSES
        return None
    if not _FAILED.isdisjoint(words) and (_FAILED | _COUNT_WORDS).issuperset(words):
        return member > 0
    if not isinstance(member, bool):
        return None
    if name in _ABORT_WORDS:
        return member or None
    is_flag = words[-1] in _FLAG_ENDINGS or (words[-1] in _FLAGS and _OVERALL_WORDS.issuperset(words[:-1]))
    return not member if is_flag else None


def test_summaries(value: Json, command: str) -> Iterator[Statement]:
    """Yields the test and build summaries in a command's output, or in a result that contains that output."""
    streams = {"": value, **{field: values.dig(value, field) for field in ("stdout", "stderr", "output")}}
    for field, printed in streams.items():
        if isinstance(printed, str) and (found := tool_output.summary(printed, command)):
            quotation = f"“{' '.join(found.line.split())}”"
            yield Statement(found.is_failure, quotation, field, is_of_tests=found.check == "tests")


def is_refusal(answer: Json) -> bool:
    choice = values.dig(answer, _ANSWER_FIELDS) if isinstance(answer, dict) else answer
    return isinstance(choice, bool | str) and _REFUSAL.match(str(choice)) is not None


def has_timed_out(answer: Json) -> bool:
    return values.dig(answer, "timedOut|timeout|expired") is True


def has_answer_field(answer: Json) -> bool:
    if not isinstance(answer, dict):
        return False
    filled = (key for key, member in answer.items() if member not in (None, ""))
    return any(not _ANSWERS.isdisjoint(words_of(key)) for key in filled)
