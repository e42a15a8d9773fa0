"""A tool call with its input and its result: whether it could change anything, and whether and how it failed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from evtui.model import tool_output
from evtui.model.agent import shell_commands
from evtui.model.agent.events import AgentEvent
from evtui.model.agent.session import Session
from evtui.model.error_patterns import error_key, names_a_hook, names_an_error
from evtui.model.facts import Text
from evtui.store_values import ToolCall

_SHELL_TOOL = re.compile(r"(?i)^(?:bash|\w*shell\w*|exec_command|command_execution|container\.exec)$")
_WORD_IN_NAME = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PRINTING_WORDS = frozenset({"read", "view", "grep", "output"})
_READING_WORDS = _PRINTING_WORDS | {"glob", "ls", "list", "get", "find", "search", "fetch", "skill"}
_PLANNING_WORDS = frozenset({"plan", "wait", "question"})
_HOUSEKEEPING_WORDS = frozenset(
    {"todo", "todos", "topic", "close", "kill", "stop", "TaskCreate", "TaskUpdate"}
)
_WRITING_WORDS = frozenset({"write", "edit", "patch", "replace"})
_SUBAGENT_WORDS = frozenset({"agent", "task", "subagent"})

_EXIT_LINE = re.compile(r"(?im)^(?:(?:Process|Command) exited with code|Exit code:?) (-?\d+)\s*")
_NO_OUTPUT = re.compile(r"(?i)(?:Error: )?\((?:no output|empty|none)\)\s*")
_NO_SUCH_FILE = re.compile(r"(?i)no such file|does not exist|file not found|cannot find the")
_NOTHING_TO_DO = re.compile(r"^No changes to make|^nothing to commit", re.MULTILINE)
_TOOLS_OWN_ERROR = re.compile(
    r"(?i)\A[^\n]{0,200}(?:error|fail|denied|not permitted|full|command not found|timed out)"
)
_OPENS_WITH_AN_ERROR = re.compile(
    r"""(?i)[\s{\["]{0,3}"""
    r"(?:(?:API|MCP|tool|execution) )?"
    r"""(?:\w*(?:error|exception)["']?(?: -?\d+)?:(?! ?(?:null|false|0|""))"""
    r"|failed to |unsupported \w+|<tool_use_error>|[\w:]+ hook error|Permission to use |Claude requested permissions"
    r"|(?:command|tool|call)[^.\n]{0,30} (?:cancel+ed|killed|timed out|terminated|aborted|failed)\b)"
)
_REACHED_A_LIMIT = re.compile(
    r"(?i)\b(?:stopped at|reached|exceeded) [^.\n]{0,20}\b(?:turns?|time|tokens?) limit"
)
_PATH_OR_QUOTATION = re.compile(r"""\S*[/\\]\S*|\S+\.\w+|"[^"]*"|'[^']*'""")
_FAILED_TEST = re.compile(
    r"(?m)^[^\w\n]{0,8}(?:FAIL(?:ED)?\b|not ok \d|AssertionError|Error \[ERR_|\S{1,200}:\d+:\d+: \w)"
)
_FATAL = re.compile(r"(?m)^fatal: ")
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
    def command(self) -> str:
        """The shell command, or "" for another tool."""
        return shell_commands.unwrapped(self.input) if _SHELL_TOOL.search(self.call.name) else ""

    def _is_named(self, words: frozenset[str]) -> bool:
        return self.call.name in words or any(
            word.lower() in words for word in _WORD_IN_NAME.findall(self.call.name)
        )

    @cached_property
    def only_reads(self) -> bool:
        """True for a call that looks, plans or waits, and so changes nothing."""
        if self.command:
            return shell_commands.only_reads(self.command)
        return self._is_named(_READING_WORDS | _PLANNING_WORDS | _HOUSEKEEPING_WORDS)

    @property
    def is_cleanup(self) -> bool:
        return shell_commands.is_cleanup(self.command)

    @property
    def is_delivery(self) -> bool:
        return shell_commands.is_delivery(self.command) and not self.is_a_test_report

    @cached_property
    def _output(self) -> str:
        return self.result.words if self.result else ""

    @property
    def exit_code(self) -> str:
        return found[1] if self.command and (found := _EXIT_LINE.search(self._output)) else ""

    @cached_property
    def error(self) -> Text | None:
        """What the result says, if the call failed. A cancelled call and a search that found nothing did not fail."""
        if self.result is None or self.result.fault == "cancelled":
            return None
        said = _NO_OUTPUT.sub("", _EXIT_LINE.sub("", self._output)).strip()
        has_failed = not self._is_harmless(said) if self.call.failed else self._shows_a_failure(self.result)
        return Text(said, self.result.message.cite) if has_failed else None

    def _is_harmless(self, said: str) -> bool:
        """True if the failure is an answer, such as that a file does not exist, or leaves nothing undone."""
        if self.call.was_denied or names_a_hook(said):
            return False
        if self._is_named(_HOUSEKEEPING_WORDS) or _NOTHING_TO_DO.search(said):
            return True
        if not self.only_reads:
            return False
        if shell_commands.answers_by_exit_code(self.command) and not _TOOLS_OWN_ERROR.search(said):
            return True
        is_about_its_file = not self.command or shell_commands.names_an_argument(self.command, said)
        return is_about_its_file and _NO_SUCH_FILE.search(said) is not None

    def _shows_a_failure(self, result: AgentEvent) -> bool:
        """Some producers mark no result as failed, and a later command hides an exit code. So the text is read too."""
        opening = self._output[:_OPENING_LENGTH]
        if self.command:
            if "|" in self.command and self._reports_failed_checks:
                return True
            if self.is_delivery and "||" not in self.command and _FATAL.search(self._output):
                return True
            has_exit_code = result.producer.marks_failures or _EXIT_LINE.search(
                result.message[:_OPENING_LENGTH]
            )
            return not (self.only_reads or has_exit_code) and _OPENS_WITH_AN_ERROR.match(opening) is not None
        if self._is_named(_PRINTING_WORDS):
            return False
        first_line = _PATH_OR_QUOTATION.sub("", opening.partition("\n")[0])
        is_refused_change = (
            self._is_named(_WRITING_WORDS) and names_an_error(first_line) and "success" not in first_line
        )
        return bool(
            _OPENS_WITH_AN_ERROR.match(opening)
            or (is_refused_change and not self.only_reads)
            or (self._is_named(_SUBAGENT_WORDS) and _REACHED_A_LIMIT.search(opening))
        )

    @property
    def _reports_failed_checks(self) -> bool:
        if (check := tool_output.check_in(self.command)) != "build":
            return check is not None and self.is_a_test_report
        summary = tool_output.summary(self._output, self.command)
        return summary is not None and summary.is_failure

    @property
    def is_a_test_report(self) -> bool:
        """True if tests or a linter reported failures, which may be just what the agent was asked to find out."""
        summary = tool_output.summary(self._output, self.command) if self.command else None
        if summary and summary.check == "tests":
            return summary.is_failure
        return bool(self.command) and _FAILED_TEST.search(self._output) is not None

    @cached_property
    def error_key(self) -> str:
        """The same text for failures with the same error, even of different tools."""
        error = str(self.error)
        for own in filter(None, (self.input, self.call.name)):
            error = re.sub(rf"(?<!\w){re.escape(own)}(?!\w)", "", error)
        return error_key(error)

    @property
    def is_still_running(self) -> bool:
        return _IN_THE_BACKGROUND.search(self._output[:_OPENING_LENGTH]) is not None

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
        needs_approval = not self.exit_code and _NEEDS_APPROVAL.search((self.error or "")[:_OPENING_LENGTH])
        return self.call.was_denied or self.is_denied_by_a_hook or bool(needs_approval)

    def makes_good(self, failure: "Attempt") -> bool:
        """True if this call's success shows that an earlier failure is over."""
        if self.call.sdk_command or failure.call.sdk_command:
            return self.call.sdk_command == failure.call.sdk_command
        if self.call.name != failure.call.name or self.response == failure.response:
            return False
        if not self.command or failure.only_reads or failure.command in self.command:
            return True
        if self.only_reads:
            return False
        is_alike = shell_commands.purpose(self.command) == shell_commands.purpose(failure.command)
        return is_alike or (shell_commands.may_run_tests(self.command) and failure.is_a_test_report)


def opens_with_an_error(output: str) -> bool:
    opening = output[:_OPENING_LENGTH]
    return bool(_OPENS_WITH_AN_ERROR.match(opening) or _REACHED_A_LIMIT.search(opening))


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
