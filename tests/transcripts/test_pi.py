"""What is particular to pi: its tree of entries, its record of each try, and its entries that have usage."""

import pytest

from builder import PiSession, World
from builder.transcripts.conversation import OUTPUT
from builder.transcripts.pi import COST, USAGE


@pytest.fixture
def rows(opened):
    return lambda files, sql: list(opened(files).query(sql).rows)


def asked(**options):
    return PiSession(**options).prompt("Mend the test.").shell("make test")


def only_session(diagnosis):
    (session,) = diagnosis.scenario.transcripts
    return session


def test_every_entry_with_usage_counts(rows):
    session = asked().compact().entry("usage", kind="cache_warm", usage=USAGE)
    session.entry("branch_summary", summary="Another way was tried.", usage=USAGE).say("Mended.")
    assert rows(session.files(), "SELECT output_tokens, cost_usd FROM sessions") == [(5 * OUTPUT, 5 * COST)]


def test_a_compaction_is_no_ledger_even_without_the_rest_of_its_session(rows):
    session = asked().compact()
    del session.rows[:-1], session.rows[0]["parentId"]
    assert rows(session.files(), "SELECT format FROM artifacts") == [("unknown",)]


@pytest.mark.parametrize("version", [1, 3])
def test_a_fork_counts_only_its_own_tokens(rows, version):
    first = asked(version=version).say("Mended.")
    fork = first.fork().prompt("Thanks.").say("Glad to.")
    assert rows(
        first.files(), "SELECT session, parent, relation, output_tokens FROM sessions ORDER BY 4"
    ) == [
        (fork.id, first.id, "fork", OUTPUT),
        (first.id, None, None, 2 * OUTPUT),
    ]


def test_a_fork_counts_only_its_own_calls_and_cost(rows):
    first = asked().say("Mended.")
    first.fork().prompt("Thanks.").say("Glad to.")
    assert rows(first.files(), "SELECT cost_usd FROM sessions") == [(2 * COST,), (COST,)]
    assert rows(first.files(), "SELECT session FROM tool_calls") == [(first.id,)]


def test_a_try_that_was_repeated_is_a_retry(diagnosed):
    diagnosis = diagnosed(asked().retry(529).retry(529).say("Mended.").files())
    assert (diagnosis.verdict, diagnosis.findings) == ("pass", ())
    assert [event.kind for event in only_session(diagnosis).of_kind("retry", "error")] == ["retry", "retry"]


@pytest.mark.parametrize(
    ("error", "rule"),
    [
        ('429: {"message":"Slow down"}', "provider.rate-limit"),
        ("401 Incorrect API key provided", "provider.auth"),
        ("400 prompt is too long: 210000 tokens", "agent.overflow"),
    ],
)
def test_the_last_try_is_the_cause(diagnosed, error, rule):
    diagnosis = diagnosed(asked().retry(529).give_up(error).files())
    assert (diagnosis.verdict, diagnosis.cause.rule) == ("fail", rule)
    assert len(only_session(diagnosis).failures) == 1


@pytest.mark.parametrize(
    ("stop", "state", "faults"),
    [("error", "failed", [""]), ("length", "halted", ["halted"]), ("aborted", "interrupted", [])],
)
def test_a_response_that_broke_off_is_no_reply(diagnosed, stop, state, faults):
    session = only_session(diagnosed(asked().say("The test is", stop=stop).files()))
    assert (session.ending.state, [error.fault for error in session.failures]) == (state, faults)


def test_the_calls_of_an_aborted_response_are_not_awaited(rows):
    call = {"type": "toolCall", "id": "call_1", "name": "bash", "arguments": {}}
    session = asked().respond({"type": "text", "text": "Next,"}, call, stop="aborted")
    assert rows(session.files(), "SELECT status FROM tool_calls") == [("ok",)]


def test_the_output_limit_is_no_error_if_the_session_went_on(diagnosed):
    diagnosis = diagnosed(asked().say("The test is", stop="length").prompt("Go on.").say("mended.").files())
    assert (diagnosis.verdict, diagnosis.findings, only_session(diagnosis).failures) == ("pass", (), [])


def test_a_branch_that_was_left_does_not_decide_the_ending(opened):
    session = asked().say("Mended.").entry("label")
    good = session.leaf
    session.prompt("Deploy it.").shell("make deploy").give_up("500 Internal error")
    session.leaf = good
    workspace = opened(session.entry("branch_summary", summary="A deployment was tried.").files())
    assert [diagnosis.verdict for diagnosis in workspace.diagnoses()] == ["pass"]
    assert list(workspace.query("SELECT input FROM tool_calls").rows) == [("make test",), ("make deploy",)]


def test_an_entry_of_an_unknown_type_does_not_hide_the_ending(diagnosed):
    session = asked().give_up("500 Internal error").entry("a_type_of_next_year").entry("label")
    assert diagnosed(session.files()).verdict == "fail"


def test_a_command_that_the_user_ran_is_no_prompt(diagnosed):
    session = asked().say("Mended.").message("bashExecution", command="git status", output="clean")
    assert diagnosed(session.message("custom", content="A reminder.").files()).verdict == "pass"


def test_an_export_keeps_the_forks_branches_and_cost(evtui, rows, tmp_path):
    first = PiSession(World(), "nightly-7").prompt("Mend the test.").compact().say("Mended.")
    files = first.fork().prompt("Thanks.").retry(529).say("Glad to.").files()
    out = tmp_path / "bug.zip"
    assert evtui("export", files, "--all-sessions", "--out", out).code == 0
    sql = "SELECT session, parent, cwd, output_tokens, cost_usd FROM sessions"
    assert rows(out, sql) == rows(files, sql) and rows(out, sql)[1][1] == "nightly-7"
