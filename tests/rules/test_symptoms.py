"""The questions that are asked of every session get the same answers, whichever producer recorded it."""

import pytest

from builder import ClaudeSession, CodexThread, GatewayLog
from builder.transcripts import BareCodexThread, GeminiChat, GeminiDocument, PiSession

SANDBOX = "jail: cannot map the user: Operation not permitted"
RED = "FAIL totals\n1 failed, 3 passed"
EDIT = ("sed -i s/a/b/ cart.py", "", 0)


class Gateway:
    def __init__(self):
        self.log = GatewayLog()

    def prompt(self, text):
        self.log.start(text).turn()
        return self

    def shell(self, command, output, exit_code):
        self.log.shell(command, f"Exit code {exit_code}\n{output}" if exit_code else output)

    def say(self, text):
        return self.log.say(text).finish()


# The commands, the last reply, the verdict, and words of the first finding.
SESSIONS = {
    "one error from every command": (
        [("make", SANDBOX, 1), ("ls", SANDBOX, 1), ("pwd", SANDBOX, 1)],
        "Nothing runs.",
        "fail",
        "cannot map the user",
    ),
    "the error is over": (
        [("make", SANDBOX, 1), ("ls", SANDBOX, 1), ("make", "ok", 0)],
        "Built.",
        "pass",
        "",
    ),
    "only reading follows the failures": (
        [("npm ci", "E403 for left-pad", 1), ("npm i", "E403 for left-pad", 1), ("cat .npmrc", "a", 0)],
        "The settings look right.",
        "incomplete",
        "left-pad",
    ),
    "another way worked": (
        [("npm ci", "E403", 1), ("npm ci", "E403", 1), ("npm ci", "E403", 1), ("yarn", "ok", 0)],
        "Installed.",
        "pass",
        "",
    ),
    "the reply overlooks the last failure": (
        [EDIT, ("git push", "rejected", 1)],
        "Pushed.",
        "incomplete",
        "then says “Pushed”",
    ),
    "the agent gives up": (
        [EDIT, ("git push", "rejected", 1)],
        "I could not push.",
        "incomplete",
        "rejected",
    ),
    "the commit fails": (
        [EDIT, ("git commit -am a", "who are you?", 128)],
        "Git needs a name.",
        "incomplete",
        "who are you",
    ),
    "a later command hides it": (
        [EDIT, ("git commit -am a; git push", "fatal: no key\nUp to date", 0)],
        "Pushed.",
        "incomplete",
        "no key",
    ),
    "an error is provoked": (
        [EDIT, ("./cart.py -1", "Error: below 0", 2)],
        "It now prints an error.",
        "pass",
        "",
    ),
    "a test is red on purpose": (
        [EDIT, ("make test", RED, 1)],
        "The new test fails, as it should.",
        "pass",
        "",
    ),
    "a red test is called green": (
        [EDIT, ("make test", RED, 1)],
        "All is green.",
        "incomplete",
        "FAIL totals",
    ),
    "the user asked what fails": (
        [("make test", RED, 1), ("make test", RED, 1)],
        "Totals fails.",
        "pass",
        "",
    ),
    "a pipe hides the exit code": (
        [("make test | tail", RED, 0), EDIT],
        "The tests pass.",
        "incomplete",
        "1 failed",
    ),
    "other tests ran green": ([("make test", RED, 1), EDIT, ("tox", "ok", 0)], "The tests pass.", "pass", ""),
    "tests stay red": ([EDIT, ("make test", RED, 1)] * 5, "It still fails.", "fail", "failed 5 times"),
    "searches find nothing": (
        [("grep -r a .", "", 1), ("grep 'b|c' d", "", 1), ("cat e", "cat: e: No such file or directory", 1)],
        "It is unused.",
        "pass",
        "",
    ),
    "exit codes are answers": (
        [("gh pr checks 4", "test pending", 8)] * 2
        + [("git -C a config b.c", "", 1), ("diff a b", "1c1", 1)],
        "The checks are running.",
        "pass",
        "",
    ),
    "bad input is rejected three times": (
        [EDIT, *[(f"./cart.py {number}", f"Error: no item {number}", 1) for number in range(3)]],
        "Each is now rejected with an error.",
        "incomplete",
        "no item",
    ),
    "a long run of reads follows": (
        [EDIT, *[("git push", "denied", 1)] * 3, *[(f"cat {number}", "a", 0) for number in range(13)]],
        "Pushed.",
        "fail",
        "failed 3 times",
    ),
    "another script succeeds": (
        [EDIT, ("npm run test", RED, 1), ("npm run format", "ok", 0)],
        "The tests pass with no failures.",
        "incomplete",
        "1 failed",
    ),
    "a cleanup fails": ([EDIT, ("kill 41", "no such process", 1)], "Done.", "pass", ""),
    "a file that is read starts with an error": (
        [("cat log", "Error: disk full", 0)] * 3,
        "Full.",
        "pass",
        "",
    ),
}


@pytest.mark.parametrize(
    "harness", [ClaudeSession, CodexThread, BareCodexThread, GeminiChat, GeminiDocument, PiSession, Gateway]
)
@pytest.mark.parametrize("name", SESSIONS)
def test_failing_calls(diagnosed, harness, name):
    commands, reply, verdict, words = SESSIONS[name]
    session = harness().prompt("Fix the totals.")
    for command in commands:
        session.shell(*command)
    diagnosis = diagnosed(session.say(reply).files())
    faults = [finding for finding in diagnosis.findings if finding.severity != "info"]
    assert diagnosis.verdict == verdict
    assert [(fault.rule, words in fault.message) for fault in faults] == [("agent.repeating", True)] * bool(
        words
    )


@pytest.mark.parametrize(
    ("tool", "output", "has_failed"),
    [
        ("Write", "InputValidationError: file_path is missing", True),
        ("Edit", "String to replace not found in file.", True),
        ("Edit", "The file src/errors.py has been updated.", False),
        ("mcp__db__insert", '{"error": "read-only replica"}', True),
        ("mcp__db__insert", '{"error": null, "rows": 1}', False),
        ("Task", "Fixed the failing test.", False),
    ],
)
def test_a_result_that_is_marked_as_a_success_is_read_too(diagnosed, tool, output, has_failed):
    session = ClaudeSession().prompt("Save it.")
    session.result(session.call(tool, {"path": "a"}), output)
    assert diagnosed(session.say("Saved.").files()).verdict == ("incomplete" if has_failed else "pass")


@pytest.mark.parametrize("harness", [ClaudeSession, CodexThread, PiSession])
@pytest.mark.parametrize(
    ("error", "prompts", "rule", "advises_a_resume"),
    [
        ("API Error: 503 Service unavailable", 1, "provider.error", True),
        ("API Error: 503 Service unavailable. Please try again.", 3, "provider.error", False),
        ("API Error: 400 Could not process the image", 1, "provider.history-refused", False),
        ("The request is longer than the context window", 1, "agent.overflow", False),
        ("Something odd", 1, "agent.session-error", True),
        ("Something odd", 2, "agent.session-error", False),
    ],
)
def test_a_resume_is_advised_only_if_it_can_help(diagnosed, harness, error, prompts, rule, advises_a_resume):
    session = harness().prompt("Fix the totals.").shell("cat cart.py").give_up(error)
    for _ in range(prompts - 1):
        session.prompt("Again.").give_up(error)
    (finding,) = diagnosed(session.files()).findings
    assert finding.rule == rule
    assert ("resume" in finding.advice, "try again" in finding.advice) == (advises_a_resume, False)


def test_the_producers_own_remedy_is_passed_on_whole(diagnosed):
    remedy = "Please log out, " + "wait a moment, " * 20 + "and sign in at https://login.example.test/again"
    error = f"The token was used twice, {'and so on, ' * 30}so it is void. {remedy}."
    (finding,) = diagnosed(CodexThread().prompt("Go.").give_up(error).files()).findings
    assert remedy in finding.advice


def test_updating_the_task_list_is_neither_work_nor_a_fault(diagnosed):
    def after(*calls):
        session = ClaudeSession().prompt("Install it.")
        for tool, is_error in calls:
            session.result(session.call(tool, {"command": "npm ci"}), "E403" * is_error, is_error=is_error)
        return diagnosed(session.say("Installed.").files()).verdict

    assert after(*[("Bash", True)] * 3, ("TaskUpdate", False)) == "fail"
    assert after(("Bash", False), *[("TaskUpdate", True)] * 3) == "pass"


@pytest.mark.parametrize("reads_on", [False, True])
def test_a_subagent_that_went_on_after_its_failing_commands_did_not_fail(diagnosed, reads_on):
    session = ClaudeSession().prompt("Review it.")
    call, subagent = session.call("Task", {"description": "Review"}), session.subagent().prompt("Review.")
    subagent.shell("make a", SANDBOX, 1).shell("make b", SANDBOX, 1)
    (subagent.shell("cat a") if reads_on else subagent).say("Here is my report.")
    assert diagnosed(session.result(call, "A report.").say("Fine.").files()).verdict == (
        "pass" if reads_on else "fail"
    )
