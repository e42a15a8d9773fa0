"""Tells from a shell command's words what it is for."""

import re

from evtui.text import base_name

_WRAPPER = re.compile(r"""^\W*(?:\w+/)*(?:ba|z)?sh\W+l?c\W+|^['"]""")
_CHANGE_OF_FOLDER = re.compile(r"^\s*cd \S+\s*(?:&&|;)\s*")
_QUOTED = re.compile(r""""[^"]*"|'[^']*'""")
_BETWEEN_COMMANDS = re.compile(r"&&|\|\|?|[;\n]")
_WRITES_A_FILE = re.compile(r">\s*(?!&|/dev/null)")
_READING = re.compile(
    r"(?:cat|ls|pwd|cd|head|tail|wc|find|grep|rg|which|type|command -v|test|\[|diff|stat|file|echo|true|env|printenv"
    r"|id|whoami|uname|sleep|nl|sed -n|jq|sort|uniq|awk|cut|pgrep|gh (?:api|\w+ (?:view|list|checks|diff|watch))"
    r"|git (?:status|diff|log|show|branch|grep|rev-parse|ls-\w+|blame|describe|remote|fetch|check-ignore|merge-base)"
    r"|git config(?: --\w+)* \S+$|\S+ (?:--version|--help|-v))(?:\s|$)"
)
_ANSWERS_BY_EXIT_CODE = re.compile(
    r"(?:^|[|;&]\s*)(?:grep|rg|which|type|command -v|test|\[|diff|pgrep|gh \w+ (?:view|checks)"
    r"|git (?:grep|diff|config|check-ignore|merge-base))\s|2> ?/dev/null"
)
_GIT_FOLDER = re.compile(r"\bgit -C \S+")
_CLEANUP = re.compile(r"(?:p?kill|killall|rm|rmdir|docker (?:stop|rm))\s")
_DELIVERY = re.compile(
    r"\bgit (?:-c \S+ )*(?:commit|push|tag)\b|\bgh \w+ (?:create|merge)\b|\b(?:publish|deploy)(?:\s|$)"
)
_TESTS = re.compile(r"(?i)test|spec|check|verify|jest|mocha|\b(?:ci|tox|make)\b")


def unwrapped(command: str) -> str:
    """The command without a leading `bash -c`, or a change of folder."""
    return _GIT_FOLDER.sub("git", _CHANGE_OF_FOLDER.sub("", _WRAPPER.sub("", command)))


def only_reads(command: str) -> bool:
    unquoted = _QUOTED.sub("''", command)
    parts = filter(None, map(str.strip, _BETWEEN_COMMANDS.split(unquoted)))
    return all(map(_READING.match, parts)) and not _WRITES_A_FILE.search(unquoted)


def answers_by_exit_code(command: str) -> bool:
    """True if the command's exit code may only mean no, as that of grep does."""
    return _ANSWERS_BY_EXIT_CODE.search(f"{command} ") is not None


def purpose(command: str) -> list[str]:
    """The words that say what a command does, such as `npm run lint`."""
    words = command.split()
    return words[: 3 if words[1:2] == ["run"] else 2]


def is_cleanup(command: str) -> bool:
    return _CLEANUP.match(command) is not None


def is_delivery(command: str) -> bool:
    """True if the command commits, pushes, publishes or deploys. Nobody runs such a command to see it fail."""
    return _DELIVERY.search(_QUOTED.sub("", command)) is not None


def may_run_tests(command: str) -> bool:
    return _TESTS.search(command) is not None and not command.startswith(("sed ", "git ", "cat "))


def names_an_argument(command: str, text: str) -> bool:
    names = (base_name(word.strip("'\"")) for word in command.split()[1:])
    return any(name in text for name in names if name)
