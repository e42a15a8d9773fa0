"""Shortens a private transcript for export: keeps its structure, errors and SDK commands, and little conversation."""

import hashlib
import os
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from evtui import values
from evtui.analysis.agent.claims import PROMISE
from evtui.formats.events import holds
from evtui.formats.splitting import STRAY_TEXT
from evtui.masking import MASK
from evtui.model.agent.attempts import opens_with_an_error
from evtui.model.agent.events import AgentEvent, events_in
from evtui.model.sdk.outputs import printed_by_the_sdk
from evtui.record import Record
from evtui.reports.export import commands
from evtui.reports.export.structure import LEFT_OUT, structure, with_value
from evtui.sources import decoding
from evtui.values import Json

_EXCERPT_LENGTH, _PATH_LENGTH, _ERROR_LENGTH = 80, 300, 2000
_ERROR_KINDS = ("error", "warning", "retry", "hook", "stop_summary")
_CONVERSATION_KINDS = ("prompt", "reply", "turn_end")
# A slash command is written as several lines of tags.
_FIRST_LINE = re.compile(r"(?:\s*<command-[^\n]*)+|\s*[^\n]*")
_EXPORT = re.compile(r"\s*export (\w+)=")
_STACK_PREFIXES = ("AGENT_", "BABYSITTER_", "HOOKS_PROXY_")
_OPENING_TAG = re.compile(r"\s*<[\w-]+>")
_FAILURE_LINE = re.compile(
    r"(?im)^(?:exit code:? -?\d+|[\w/-]+: [^\n]*: (?:No such|Permission denied|Is a dir).*)$"
)
_ALREADY_SHORTENED = re.compile(r"(?s).{0,300}\[left out: [\d,]+ characters in all, digest \w{8}\]")
# With a key, a digest shows which texts are equal and cannot confirm a guess at a short one.
_DIGEST_KEY = os.urandom(16)


def shortened(records: Sequence[Record], *, cited: Collection[int]) -> bytes:
    """Returns a shortened transcript file made from masked records. Each record keeps its line number."""
    shortener = _Shortener(records, cited)
    lines: list[str] = []
    for record in records:
        lines += [""] * (record.line - 1 - len(lines))
        lines.append(shortener.line(record))
    return "".join(f"{line}\n" for line in lines).encode()


def without_other_variables(content: bytes) -> bytes:
    """Masks all but the stack's variables in a session's env file, since a hook may copy `.env` into it."""

    def kept(line: str) -> str:
        if (name := _EXPORT.match(line)) is None:
            return line.strip() and f"# {LEFT_OUT}"
        return line if name[1].startswith(_STACK_PREFIXES) else f'{name[0]}"{MASK}"'

    return "\n".join(map(kept, decoding.whole_text(content).split("\n"))).encode()


class _Shortener:
    def __init__(self, records: Sequence[Record], cited: Collection[int]) -> None:
        self._cited = cited
        self._events = {record: events_in(record) for record in records if type(record.data) is dict}
        calls = [event for events in self._events.values() for event in events if _has_input(event)]
        self._calls = {str(call.tool_call): call for call in calls}
        # Repeats of a cited command stay equal to it, so that they are still counted together.
        self._cited_inputs = {str(call.input) for call in calls if call.id in cited}

    def line(self, record: Record) -> str:
        if record not in self._events:
            # A damaged line stays damaged, so that it is still reported.
            return LEFT_OUT if record.problem in (None, STRAY_TEXT) else f'{{"{LEFT_OUT}'
        kept = structure(record)
        for event in self._events[record]:
            for paths, text in self._texts(event):
                kept = with_value(kept, record.data, paths, text)
            kept = _with_patterns(_with_kind_markers(kept, event), event)
        return values.dumps(kept)

    def _texts(self, event: AgentEvent) -> Iterator[tuple[str, str]]:
        if _has_input(event):
            yield event.producer.input, self._input(event)
        if (message := values.dig(event.data, event.declared.message)) and isinstance(message, str):
            yield event.declared.message, self._message(event, message)

    def _input(self, call: AgentEvent) -> str:
        if command := _command(call):
            kept = commands.without_written_text(command)
            is_whole = commands.runs_babysitter(command) or call.input in self._cited_inputs
            return _with_digest(kept if is_whole else commands.before_quotes(kept)[:_EXCERPT_LENGTH], command)
        if call.input.startswith(("{", "[")):
            return _with_digest("", call.input)
        is_path = "/" in call.input.partition(" ")[0]
        return _with_digest(_first_line(call.input, _PATH_LENGTH if is_path else _EXCERPT_LENGTH), call.input)

    def _message(self, event: AgentEvent, text: str) -> str:
        if event.is_result:
            return self._output(event, text)
        if event.kind in _ERROR_KINDS or (event.kind in _CONVERSATION_KINDS and event.id in self._cited):
            return _start_and_end(text)
        if event.kind in _CONVERSATION_KINDS:
            # The SDK's stop hook acts on a completion promise, so the rules count them.
            start, promise = _first_line(text, _EXCERPT_LENGTH), PROMISE.search(text)
            return _with_digest(f"{start}\n{promise[0]}\n" if promise and start != text else start, text)
        tag = _OPENING_TAG.match(text)
        return _with_digest(tag[0] if tag else "", text)

    def _output(self, result: AgentEvent, text: str) -> str:
        """Shortens a tool result. Most keep no excerpt, since even their start may be a file's contents."""
        call, has_failed = self._calls.get(result.tool_call), result.kind == "failed_result"
        command = _command(call) if call else ""
        # A finding cites such a result only if its opening words are an error.
        has_failed |= result.id in self._cited and not command and opens_with_an_error(text)
        if result.fault == "denied" or (has_failed and not command and not _kind_depends_on_text(result)):
            return _with_digest(_first_line(commands.without_written_text(text), _PATH_LENGTH), text)
        if commands.runs_only_babysitter(command) and not commands.prints_files(command):
            return text
        is_wanted = has_failed or (result.id in self._cited and not commands.runs_babysitter(command))
        if is_wanted and command and not commands.prints_files(command):
            return _start_and_end(text)
        lines = _FAILURE_LINE.findall(text)[:3] if has_failed and command else []
        if commands.runs_babysitter(command):
            lines += [values.dumps(document) for _, document in printed_by_the_sdk(result.content)]
        return _with_digest("".join(f"{line}\n" for line in lines), text)


def _kind_depends_on_text(result: AgentEvent) -> bool:
    """True if the result's kind is inferred from its text, so a file that was read may pass for a failure."""
    return result.declared.message in result.declared.when


def _has_input(event: AgentEvent) -> bool:
    """True for a call or result that has tool input. Some harnesses repeat a call's input beside its result."""
    return (event.is_call or event.is_result) and bool(event.input)


def _command(call: AgentEvent) -> str:
    """Returns a tool call's shell command, or an empty string."""
    words = values.dig(call.arguments, "command|cmd")
    # Where the harness names the shell, the command follows it in quotes.
    if isinstance(words, str) and call.input != words and call.input.startswith(("'", '"')):
        with suppress(ValueError):
            return " ".join(shlex.split(call.input))
    return str(call.input) if isinstance(words, str | list) else ""


def _first_line(text: str, most: int) -> str:
    found = _FIRST_LINE.match(text)
    return found[0][:most] if found else ""


def _with_digest(kept: str, whole: str) -> str:
    if kept == whole or _ALREADY_SHORTENED.fullmatch(whole):
        return whole
    digest = hashlib.blake2s(whole.encode(errors="replace"), key=_DIGEST_KEY, digest_size=4).hexdigest()
    return f"{kept} [left out: {len(whole):,} characters in all, digest {digest}]".removeprefix(" ")


def _start_and_end(text: str) -> str:
    if len(text) <= 2 * _ERROR_LENGTH:
        return text
    return f"{text[:_ERROR_LENGTH]}\n{LEFT_OUT}\n{text[-_ERROR_LENGTH:]}"


def _with_patterns(kept: Json, event: AgentEvent) -> Json:
    """Restores each value that is read from a part of a text, such as a working folder."""
    for name, pattern in event.producer.patterns.items():
        paths = getattr(event.producer, name)
        found = pattern.search(values.string(event.data, paths))
        if found and not pattern.search(values.string(kept, paths)):
            kept = with_value(kept, event.data, paths, found[0])
    return kept


def _with_kind_markers(kept: Json, event: AgentEvent) -> Json:
    """Restores the values that identify the record as this kind of event, such as the line with an exit code."""
    for paths, condition in event.declared.when.items():
        if holds({paths: condition}, kept):
            continue
        value = values.dig(event.data, paths)
        if isinstance(value, str) and not isinstance(condition, str) and (found := condition.search(value)):
            line_end = value[found.end() :].partition("\n")[0][:_EXCERPT_LENGTH]
            is_failure = event.kind == "failed_result"
            value = f"{found[0]}{line_end if is_failure else ''}\n{values.string(kept, paths)}"
        if not isinstance(value, dict | list):
            kept = with_value(kept, event.data, paths, value)
    return kept
