"""Which parts of a shell command, or of its output, are the contents of a file."""

import re

from evtui.reports.export.structure import LEFT_OUT

_READERS = (
    r"cat(?! *[<>])|[bz]cat|bat|head|tail|less|more|nl|tac|sed|awk|cut|sort|[ef]?grep|rg|ag|jq|yq|diff|strings|xxd|od"
    r"|base64|git +(?:-\S+ +\S+ +)?(?:diff|show|grep|blame|log|stash)|env(?= *(?:$|[|;&]))|printenv|type|Get-Content"
)
# After a single pipe, such a program only filters another's output.
_PRINTS_FILES = re.compile(
    rf"""(?:^|&|\|\||[;(`\n'"]|\b(?:sudo|xargs|do|then|else)\b|-exec|-l?c) *(?:\S*/)?(?:{_READERS})(?![\w-])"""
    r"|\bopen\(|read_?(?:File|text)|(?<!<)< *[\w./~$]"
)
_HERE_DOCUMENT = re.compile(r"""(?ms)(<<-? *[\\'"]*(\w+)[^\n]*\n).*?(?=^\s*\2['"]?\s*$|\Z)""")
_ECHO = re.compile(
    r"""\b(echo|printf) +(?:"(?:[^"\\]|\\.)*+"|'[^']*+'|[^;&|>\n'"])++(?=>|\| *(?:sudo +)?tee\b)"""
)
_START = re.compile(r"""\s*['"]?([^'"\n]*)""")


def prints_files(command: str) -> bool:
    return _PRINTS_FILES.search(command) is not None


def runs_babysitter(command: str) -> bool:
    return re.search(r"\bbabysitter\S* +[a-z]+:[a-z]", command) is not None


def without_written_text(command: str) -> str:
    """Without its here-documents, and the text that it echoes into a file."""
    return _ECHO.sub(rf"\1 {LEFT_OUT} ", _HERE_DOCUMENT.sub(rf"\1{LEFT_OUT}\n", command))


def start(command: str) -> str:
    """Up to its first quoted text, which may be a script or what it writes."""
    found = _START.match(command)
    return found[1] if found else ""
