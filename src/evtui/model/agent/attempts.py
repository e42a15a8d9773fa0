"""A tool call with its input and its result: whether it failed, in what words, and whether it could change anything."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from evtui.model.agent.events import AgentEvent
from evtui.model.agent.session import Session
from evtui.model.error_patterns import error_key, names_a_hook, names_an_error
from evtui.model.facts import Text
from evtui.store_values import ToolCall
from evtui.text import base_name

_SHELL_TOOL = re.compile(r"(?i)^(?:bash|\w*shell\w*|exec_command|command_execution|container\.exec)$")
_WORD_IN_NAME = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_READING_WORDS = frozenset(
    {"read", "view", "grep", "glob", "ls", "list", "get", "find", "search", "fetch", "output", "skill"}
    | {"todo", "todos", "plan", "wait", "close", "question"}
)
_READING_COMMAND = re.compile(
    r"(?:cat|ls|pwd|cd|head|tail|wc|find|grep|rg|which|type|command -v|test|\[|diff|stat|file|echo|true|env|printenv"
    r"|id|whoami|uname|sleep|nl|sed -n|git (?:status|diff|log|show|branch|grep|rev-parse)|\S+ (?:--version|--help|-v))"
    r"(?:\s|$)"
)
_SEARCH = re.compile(r"(?:^|[|;&]\s*)(?:git )?(?:grep|rg|which|type|command -v|test|\[|diff|pgrep)\s")
_SHELL_WRAPPER = re.compile(r"""^\W*(?:\w+/)*(?:ba|z)?sh\W+l?c\W+|^['"]""")
_BETWEEN_COMMANDS = re.compile(r"&&|\|\|?|[;\n]")
_WRITES_A_FILE = re.compile(r">\s*(?!&|/dev/null)")
_CHANGE_OF_FOLDER = re.compile(r"^\s*cd \S+\s*(?:&&|;)\s*")
_EXIT_LINE = re.compile(
    r"(?im)^(?:(?:Process|Command) exited with code|Exit code:?) -?\d+\s*|^(?:Error: )?\((?:no output|empty|none)\)\s*"
)
_NO_SUCH_FILE = re.compile(r"(?i)no such file|does not exist|file not found|cannot find the")
_OPENS_WITH_AN_ERROR = re.compile(
    r"(?i)\W{0,3}(?:(?:API|MCP|tool|execution) )?"
    r"""(?:\w*(?:error|exception)["']?(?: -?\d+)?:(?! ?(?:null|false|0|""))"""
    r"|failed to |unsupported \w+|<tool_use_error>|[\w:]+ hook error|Permission to use |Claude requested permissions"
    r"|(?:command|tool|call)[^.\n]{0,30} (?:cancel+ed|killed|timed out|terminated|aborted|failed)\b)"
)
_REACHED_A_LIMIT = re.compile(
    r"(?i)\b(?:stopped at|reached|exceeded|hit) [^.\n]{0,30}\b(?:limit|max\w* turns)\b"
)
_PATH_OR_QUOTATION = re.compile(r"""\S*[/\\]\S*|\S+\.\w+|"[^"]*"|'[^']*'""")
_WRITING_WORDS = frozenset({"write", "edit", "patch", "replace"})
_SUBAGENT_WORDS = frozenset({"agent", "task", "subagent"})
_CLEANUP = re.compile(r"(?:p?kill|killall|rm|rmdir|docker (?:stop|rm))\s")
_QUOTED = re.compile(r""""[^"]*"|'[^']*'""")
_TEST_REPORT = re.compile(
    r"\bFAIL(?:ED)?\b|\b\d+ (?:failed|failing|problems?)\b|AssertionError|^not ok ", re.MULTILINE
)
_IN_THE_BACKGROUND = re.compile(
    r"(?i)^Process running with|(?:running in|moved to|launched in) (?:the )?background|^Async agent launched"
)
_NEEDS_APPROVAL = re.compile(
    r"(?i)requires? (?:user )?(?:approval|confirmation)|^Permission to use |requested permissions"
)
_OPENING_LENGTH = 200


@dataclass(eq=False)
class Attempt:
    call: ToolCall
    input: str
    result: AgentEvent | None
    response: int
    """The number of the model's response that made the call."""

    @cached_property
    def _command(self) -> str:
        """The shell command, or "" for another tool."""
        is_shell = _SHELL_TOOL.search(self.call.name)
        return _CHANGE_OF_FOLDER.sub("", _SHELL_WRAPPER.sub("", self.input)) if is_shell else ""

    def _is_named(self, words: frozenset[str]) -> bool:
        return any(word.lower() in words for word in _WORD_IN_NAME.findall(self.call.name))

    @cached_property
    def only_reads(self) -> bool:
        """True for a call that looks, plans or waits, and so changes nothing."""
        if not self._command:
            return self._is_named(_READING_WORDS)
        command = _QUOTED.sub("''", self._command)
        parts = filter(None, map(str.strip, _BETWEEN_COMMANDS.split(command)))
        return all(map(_READING_COMMAND.match, parts)) and not _WRITES_A_FILE.search(command)

    @property
    def is_cleanup(self) -> bool:
        return _CLEANUP.match(self._command) is not None

    @cached_property
    def error(self) -> Text | None:
        """The result's text if the call failed. A cancelled call and a search that found nothing did not fail."""
        if self.result is None or self.result.fault == "cancelled":
            return None
        words = self.result.words
        if not self.call.failed:
            return words if self._reports_an_error(words[:_OPENING_LENGTH]) else None
        said = _EXIT_LINE.sub("", words).strip()
        return None if self._found_nothing(said) else Text(said or words, words.cite)

    def _reports_an_error(self, opening: str) -> bool:
        """Many producers mark every result as a success, so its opening words are read too."""
        assert self.result is not None
        prints_files = self.only_reads and (
            self._command or self.call.name.lower().startswith(("read", "grep"))
        )
        if prints_files or (self._command and _states_its_exit_code(self.result)):
            return False
        if self._is_named(_WRITING_WORDS) and names_an_error(
            _PATH_OR_QUOTATION.sub("", opening.partition("\n")[0])
        ):
            return True
        return bool(
            _OPENS_WITH_AN_ERROR.match(opening)
            or (self._is_named(_SUBAGENT_WORDS) and _REACHED_A_LIMIT.search(opening))
        )

    def _found_nothing(self, said: str) -> bool:
        if self.call.was_denied or not self.only_reads or names_a_hook(said):
            return False
        if not said:
            return _SEARCH.search(self._command) is not None
        names = [base_name(word.strip("'\"")) for word in self._command.split()[1:]]
        return _NO_SUCH_FILE.search(said) is not None and (
            not self._command or any(name in said for name in names if name)
        )

    @cached_property
    def error_key(self) -> str:
        """The same text for failures with the same error, even of different tools."""
        error = str(self.error)
        for own in (self.input, self.call.name):
            error = re.sub(rf"(?<!\w){re.escape(own)}(?!\w)", "", error) if own else error
        return error_key(error)

    @property
    def is_a_test_report(self) -> bool:
        """True if the call failed because tests did, which may be just what the agent was asked to find out."""
        return bool(self._command) and _TEST_REPORT.search(self.error or "") is not None

    @property
    def is_still_running(self) -> bool:
        return (
            self.result is not None
            and _IN_THE_BACKGROUND.search(self.result.words[:_OPENING_LENGTH]) is not None
        )

    @property
    def is_a_command(self) -> bool:
        return bool(self._command)

    @property
    def has_succeeded(self) -> bool:
        return self.call.has_succeeded and self.error is None

    @property
    def did_work(self) -> bool:
        return self.has_succeeded and not self.only_reads

    @property
    def is_denied_by_a_hook(self) -> bool:
        return self.error is not None and names_a_hook(self.error)

    @property
    def is_denied(self) -> bool:
        needs_approval = not self._command and _NEEDS_APPROVAL.search((self.error or "")[:_OPENING_LENGTH])
        return self.call.was_denied or self.is_denied_by_a_hook or bool(needs_approval)

    def makes_good(self, failure: "Attempt") -> bool:
        """True if this call's success shows that an earlier failure is over. In a shell, the command must be alike."""
        if self.call.sdk_command or failure.call.sdk_command:
            return self.call.sdk_command == failure.call.sdk_command
        if self.call.name != failure.call.name:
            return False
        if not self._command or failure.only_reads or failure._command in self._command:
            return True
        return not self.only_reads and self._command.split()[:2] == failure._command.split()[:2]


def _states_its_exit_code(result: AgentEvent) -> bool:
    """True if the producer would have marked this command's result had it failed, so its output proves nothing."""
    failures = result.producer.of_kind("failed_result")
    has_flag = any(declared.message not in declared.when for declared in failures) and not any(
        declared.message in declared.when and not declared.fault for declared in failures
    )
    return has_flag or _EXIT_LINE.search(result.message[:_OPENING_LENGTH]) is not None


def attempts(session: Session, calls: Sequence[ToolCall]) -> list[Attempt]:
    answered = [call for call in calls if call.result]
    results = dict(zip(answered, session.results(answered), strict=True))
    found: list[Attempt] = []
    for call, tool_input in zip(calls, session.inputs(calls), strict=True):
        # A call that starts before the last one is answered was made in the same response.
        is_together = bool(found) and call.start <= (found[-1].call.result or 0)
        found.append(
            Attempt(call, tool_input, results.get(call), found[-1].response if is_together else len(found))
        )
    return found
