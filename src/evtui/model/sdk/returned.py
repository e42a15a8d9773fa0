"""What a task or a process says of its own success. The fields are their author's, so only their names tell."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from evtui import values
from evtui.values import Json, Object

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_FLAGS = {"ok", "pass", "approved"}
_FLAG_ENDINGS = {"passed", "passing", "success", "succeeded", "successful"}
_FAILED = {"failed", "failures", "failing", "fail"}
_BESIDE_A_COUNT = {"test", "tests", "checks", "count", "num", "total"}
_GIVING_UP = {"aborted", "abort", "halt", "halted", "cancelled", "canceled"}
_STATUS_FIELDS = {"status", "result", "verdict", "outcome"}
_BAD_STATUSES = {*_FAILED, *_GIVING_UP, "failure", "error", "rejected"}
_GOOD_STATUSES = {*_FLAGS, *_FLAG_ENDINGS}
_OF_STUDY = {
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
_HOLDERS = {"test", "tests", "result", "results", "summary", "verification", "output"}

_ANSWERS = {
    *("approved", "approve", "approval", "confirmed", "accepted", "proceed", "continue", "ok"),
    *("answer", "answers", "response", "decision", "choice", "option", "selected", "feedback"),
}
_ANSWER_FIELDS = "approved|decision|option|choice|answer|response"
# "No problem" is not one.
_REFUSAL = re.compile(
    r"(?:false|no|reject(?:ed)?|deny|denied|decline[d]?|abort)\s*(?:$|[,.!:;-])", re.IGNORECASE
)

_TAIL = 4000
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
# A test's own name may have a count in it, so a summary has nothing but counts after its label.
_COUNTS = re.compile(
    r"\W*(?:(?:tests?|test (?:files|suites))\W+|test result: \w+\. )?"
    r"(?:\d+ [a-z]+(?: out)?[\s,;|]*)+(?:\([^()]*\)|(?:finished )?in .*)?\W*",
    re.IGNORECASE,
)
_COUNTED_FAILURES = re.compile(r"\b[1-9]\d* (?:failed|failing|failures?)\b")
_ANY_COUNT = re.compile(r"\b\d+ (?:passed|passing|failed|failing|failures?)\b")
_OTHER_FAILURES = re.compile(
    r"FAILED \((?:failures|errors)=|[#\u2139] fail [1-9]|FAIL(?:$|\t| +\S+\.\w+\b)"
    r"|(?:\[\w+\] )?Tests run: \d+, Failures: [1-9]|Found [1-9]\d* errors?\b|\S+ error TS\d+:"
)


class Statement(NamedTuple):
    is_failure: bool
    words: str
    """Such as `passed: false`."""
    field: str
    is_of_tests: bool = False
    is_count: bool = False


def only_counts(task: str) -> bool:
    """Whether a task is named for studying failures, so that those which it counts are not its own."""
    return not _OF_STUDY.isdisjoint(words_of(task))


@lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[str, ...]:
    """Of `runUnitTests` or `run-unit-tests-2`, in lower case and without numbers."""
    return tuple(word.lower() for word in _WORD.findall(name))


def statement(value: Json) -> Statement | None:
    """A failure outranks a success beside it, unless that says that the thing as a whole passed."""
    if isinstance(value, str) and value.lower() in _BAD_STATUSES:
        return Statement(True, f"“{value}”", "")
    if not isinstance(value, dict):
        return None
    found = list(_statements(value, ""))
    for key, inner in value.items():
        if isinstance(inner, dict) and _HOLDERS.issuperset(words_of(key)):
            found += _statements(inner, f"{key}.")
    if value.get("passed") is True:
        found = [each for each in found if not each.is_failure]
    return min(found, key=lambda each: (not each.is_failure, not each.is_of_tests), default=None)


def _statements(value: Object, above: str) -> Iterator[Statement]:
    for key, member in value.items():
        if isinstance(member, bool | int | str) and (words := words_of(key)):
            is_failure = _means_failure(words, member)
            if is_failure is not None:
                is_count = type(member) is int
                is_of_tests = is_count or "test" in (above + key).lower()
                shown = f"{above}{key}: {values.as_text(member)}"
                yield Statement(is_failure, shown, above + key, is_of_tests, is_count)


def _means_failure(words: tuple[str, ...], member: bool | int | str) -> bool | None:
    """None if the field says neither."""
    name = " ".join(words)
    if isinstance(member, str):
        if name in _STATUS_FIELDS and member.lower() in _BAD_STATUSES | _GOOD_STATUSES:
            return member.lower() in _BAD_STATUSES
        return None
    if not _FAILED.isdisjoint(words) and (_FAILED | _BESIDE_A_COUNT).issuperset(words):
        return member > 0
    if not isinstance(member, bool):
        return None
    if name in _GIVING_UP:
        return member or None
    return not member if name in _FLAGS or words[-1] in _FLAG_ENDINGS else None


def test_summaries(value: Json) -> Iterator[Statement]:
    """In what a command printed, or in a result that holds that."""
    streams = {"": value, **{field: values.dig(value, field) for field in ("stdout", "stderr", "output")}}
    for field, printed in streams.items():
        if isinstance(printed, str) and (summary := _test_summary(printed, field)):
            yield summary


def _test_summary(printed: str, field: str) -> Statement | None:
    """The last line in which a test runner counts failures, or else passes."""
    lines = [line.strip()[:300] for line in _COLOUR.sub("", printed[-_TAIL:]).split("\n")]
    counts = [line for line in reversed(lines) if _ANY_COUNT.search(line) and _COUNTS.fullmatch(line)]
    failures = [line for line in counts if _COUNTED_FAILURES.search(line)]
    failures += [line for line in reversed(lines) if _OTHER_FAILURES.match(line)]
    if telling := failures or counts:
        return Statement(bool(failures), f"“{' '.join(telling[0].split())}”", field, is_of_tests=True)
    return None


def is_refusal(answer: Json) -> bool:
    given = values.dig(answer, _ANSWER_FIELDS) if isinstance(answer, dict) else answer
    return isinstance(given, bool | str) and _REFUSAL.match(str(given)) is not None


def has_timed_out(answer: Json) -> bool:
    return values.dig(answer, "timedOut|timeout|expired") is True


def has_answer_field(answer: Json) -> bool:
    if not isinstance(answer, dict):
        return False
    filled = (key for key, member in answer.items() if member not in (None, ""))
    return any(not _ANSWERS.isdisjoint(words_of(key)) for key in filled)
