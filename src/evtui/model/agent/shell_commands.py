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
    r"|id|whoami|uname|sleep|nl|sed -n|git (?:status|diff|log|show|branch|grep|rev-parse)|\S+ (?:--version|--help|-v))"
    r"(?:\s|$)"
)
_SEARCH = re.compile(r"(?:^|[|;&]\s*)(?:git )?(?:grep|rg|which|type|command -v|test|\[|diff|pgrep)\s")
_CLEANUP = re.compile(r"(?:p?kill|killall|rm|rmdir|docker (?:stop|rm))\s")
_TESTS = re.compile(r"(?i)test|spec|check|verify|jest|mocha|\b(?:ci|tox|make)\b")


def unwrapped(command: str) -> str:
    """The command without a leading `bash -c` or `cd`."""
    return _CHANGE_OF_FOLDER.sub("", _WRAPPER.sub("", command))


def only_reads(command: str) -> bool:
    unquoted = _QUOTED.sub("''", command)
    parts = filter(None, map(str.strip, _BETWEEN_COMMANDS.split(unquoted)))
    return all(map(_READING.match, parts)) and not _WRITES_A_FILE.search(unquoted)


def is_a_search(command: str) -> bool:
    """True if the command says that it found nothing by failing without a word."""
    return _SEARCH.search(command) is not None


def is_cleanup(command: str) -> bool:
    return _CLEANUP.match(command) is not None


def may_run_tests(command: str) -> bool:
    return _TESTS.search(command) is not None and not command.startswith(("sed ", "git ", "cat "))


def names_an_argument(command: str, text: str) -> bool:
    names = (base_name(word.strip("'\"")) for word in command.split()[1:])
    return any(name in text for name in names if name)
