"""Recognises the commands and the summary lines of test runners and build tools."""

import re
from typing import Literal, NamedTuple

from evtui.text import COLOUR_CODE

Check = Literal["tests", "build"]

_SEARCHED_CHARS = 20_000
# A test's name may contain a count, so a summary line must have nothing but counts after its label.
_COUNTS = re.compile(
    r"\W*(?:(?:tests?|test (?:files|suites)|failed|summary \[[^]]*\] \d+ tests? run)\W+|test result: \w+\. )?"
    r"(?:\d+ [a-z]+(?: out| completed)?[\s,;|]*)+(?:\([^()]*\)|(?:finished )?in .*)?\W*",
    re.IGNORECASE,
)
_COUNTED_FAILURES = re.compile(r"\b[1-9]\d* (?:fail(?:ed|ing|ures?)?|errors?)\b")
_ANY_COUNT = re.compile(r"\b\d+ (?:pass(?:ed|ing)?|fail(?:ed|ing|ures?)?)\b|\b\d+ errors? in \d")
_FAILED_TESTS = re.compile(
    r"FAILED \((?:failures|errors)=|[#\u2139] fail [1-9]|FAIL(?:$|\t| +\S+\.\w+\b)|FAILURES!|Failed! +- "
    r"|(?:\[\w+\] )?Tests run: \d+, Failures: (?:[1-9]|0, Errors: [1-9])|\*\* TEST FAILED"
    r"|\d+% tests passed, [1-9]|Executed \d+ tests?, with [1-9]|.{0,20}Some tests failed|error: [Tt]est (?:run )?failed"
)
_FAILED_BUILD = re.compile(
    r"Found [1-9]\d* errors?\b(?!.* 0 remaining)|\S+ error TS\d+:|error: could not compile|Failed to compile"
    r"|(?:\[\w+\] |\*\* )?BUILD FAIL(?:ED|URE)|g?make(?:\[\d+\])?: \*\*\* .*Error \d+$|npm (?:error|ERR!) "
    r"|\W*\d+ problems? \([1-9]\d* errors?|\S*sh: (?:(?:line )?\d+: )?\S+: (?:command )?not found$"
)

_RUNNERS = r"npm|pnpm|yarn|bun|deno|make|just|mise|go|cargo|dotnet|mvnw?|gradlew?|swift|flutter|mix|rake|nx|turbo|bazel"
_STARTS = (
    r"(?:^|[;&|(]) *(?:(?:\w+=\S*|npx|bunx|uv run|poetry run|bundle exec|python3? -m|\w*sh|timeout \w+) +)*"
)
_TARGET = rf"(?:{_RUNNERS})(?: +(?:-\S+|run|run-many|exec|clean))* +"
_COMMANDS: dict[Check, re.Pattern[str]] = {
    "tests": re.compile(
        rf"{_STARTS}(?:\S*/)?(?:{_TARGET}(?:tests?(?::\S+)?|nextest)|node --test|(?:run[-_])?tests?\.sh"
        r"|pytest|unittest|jest|vitest|mocha|rspec|phpunit|playwright test|cypress run|ctest|tox)(?![\w-])"
    ),
    "build": re.compile(rf"{_STARTS}(?:\S*/)?(?:{_TARGET}(?:build|compile|typecheck)\b|tsc\b|make *$)"),
}
_LONGEST_COMMAND = 2000
_ONLY_PRINTS = re.compile(r"\s*(?:gh|glab|cat|curl|git|grep|head|tail|echo|kubectl|docker logs)\b[^;&]*")
_CHORE = re.compile(r"\s*(?:git|gh|cp|mv|rm|mkdir|cat|ls|test|echo|touch|tar|zip)\b")


class Summary(NamedTuple):
    line: str
    is_failure: bool
    check: Check


def check_in(command: str) -> Check | None:
    head = command[:_LONGEST_COMMAND]
    return next((check for check, pattern in _COMMANDS.items() if pattern.search(head)), None)


def is_chore(command: str) -> bool:
    """True if the command only handles files, whatever its task is called."""
    return _CHORE.match(command) is not None


def summary(printed: str, command: str) -> Summary | None:
    """The last line that reports failures or, if there is none, the last that counts passes."""
    if _ONLY_PRINTS.fullmatch(command):
        return None  # The output is the log of some other command.
    lines = [line.strip()[:300] for line in COLOUR_CODE.sub("", printed[-_SEARCHED_CHARS:]).split("\n")][::-1]
    counts = [line for line in lines if _ANY_COUNT.search(line) and _COUNTS.fullmatch(line)]
    failures = [line for line in counts if _COUNTED_FAILURES.search(line)]
    _, _, otherwise = command.partition("||")
    if failures and failures[0] != counts[0] and check_in(otherwise.partition(";")[0]) == "tests":
        return Summary(counts[0], False, "tests")  # The command ran the tests again, and they passed.
    if failures := failures or list(filter(_FAILED_TESTS.match, lines)):
        return Summary(failures[0], True, "tests")
    # What comes before a count of passes may be the tests' own output.
    since_counts = lines[: lines.index(counts[0])] if counts else lines
    if broken := next(filter(_FAILED_BUILD.match, since_counts), None):
        return Summary(broken, True, "build")
    return Summary(counts[0], False, "tests") if counts else None
