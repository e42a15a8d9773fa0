"""Recognises shell commands whose text or output may include the contents of a file."""

import re

from evtui.reports.export.structure import LEFT_OUT

_READERS = (
    r"cat(?! *[<>])|[bz]cat|bat|head|tail|less|more|nl|tac|sed|awk|cut|sort|uniq|column|paste|comm|[ef]?grep"
    r"|rg|ag|jq|yq|diff|strings|xxd|od|base64|show|blame|log|stash|(?:apply_)?patch|env(?= *(?:$|[|;&]))"
    r"|printenv|type|Get-Content|sqlite3|duckdb|psql|mysql|mongosh|redis-cli"
)
# A program after a single pipe only filters another program's output, unless it is xargs.
_FILTER = re.compile(r"(?<!\|)\| *(?!xargs)[\w/-]+")
_PRINTS_FILES = re.compile(
    rf"""(?:^|[\s;&|(`'"/])(?:{_READERS})(?![\w./:-])|\bopen\(|read_?(?:File|text)|(?<!<)< *[\w./~$]"""
)
_QUOTED = r""""(?:[^"\\]|\\.)*+"|'[^']*+'"""
_SIMPLE_COMMAND = re.compile(rf"(?s)(?:{_QUOTED}|\\.|[^;&|\n])++")
_HERE_DOCUMENT = re.compile(r"""(?ms)((?<!<)<<-? *[\\'"]*(\w+)[^\n]*\n).*?(?=^\s*\2['"]?\s*$|\Z)""")
_ECHO = re.compile(rf"""\b(echo|printf) +(?:{_QUOTED}|[^;&|>\n'"])++(?=>|\| *(?:sudo +)?tee\b)""")
_WRITES = re.compile(r"(?i)write|<<<|\b(?:sed|perl) +-\w*i|apply_patch")
# The plugin's instructions call the CLI through a variable, and `npx` by its package.
_SDK_COMMAND = re.compile(
    r"""(?:[^'"]|"\$\()*?(?:babysitter[\w@./-]*|"?\$\{?\w+\}?"?)(?:[\s\\]+-\S+)*[\s\\]+[a-z]+:[a-z]"""
)
_PRINTS_NOTHING = re.compile(r"\s*(?:(?:cd|export|mkdir|sleep|set)\b|\w+=\S*\s*$|\d*\s*$)")


def prints_files(command: str) -> bool:
    """True if the command may print a file. Doubtful cases count, since that only shortens an error message."""
    return _PRINTS_FILES.search(_FILTER.sub("|", command)) is not None


def runs_babysitter(command: str) -> bool:
    return any(map(_SDK_COMMAND.match, _SIMPLE_COMMAND.findall(_without_input(command))))


def runs_only_babysitter(command: str) -> bool:
    parts = _SIMPLE_COMMAND.findall(command)
    return runs_babysitter(command) and all(_SDK_COMMAND.match(p) or _PRINTS_NOTHING.match(p) for p in parts)


def without_written_text(command: str) -> str:
    """Returns the command without its here-documents, text echoed into files, and file-editing scripts."""

    def kept(found: re.Match[str]) -> str:
        part = found[0]
        is_edit = _WRITES.search(part) and not _SDK_COMMAND.match(part) and before_quotes(part) != part
        return f"{before_quotes(part)}{LEFT_OUT}" if is_edit else part

    return _SIMPLE_COMMAND.sub(kept, _without_input(command))


def _without_input(command: str) -> str:
    return _ECHO.sub(rf"\1 {LEFT_OUT} ", _HERE_DOCUMENT.sub(rf"\1{LEFT_OUT}\n", command))


def before_quotes(command: str) -> str:
    """Returns the command up to its first quote, line break or `<<<`, since a script or file text may follow."""
    return re.split(r"""['"\n]|(?<=<<<)""", command, maxsplit=1)[0]
