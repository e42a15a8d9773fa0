import csv
import io

import pytest

from builder import Files, stack
from evtui.reports.query import as_table
from evtui.store.query.tables import Result

DESIGNED = {
    "artifacts": "scenario path format records",
    "records": "id scenario path line layer stream seq ts type summary body problem",
    "mentions": "record kind value scope field strength",
    "findings": "id scenario rank rule class severity role message",
    "finding_evidence": "finding record field",
    **dict.fromkeys(
        ("agent_events", "journal", "effects", "hook_events", "transport_requests"), "id scenario"
    ),
}


@pytest.mark.parametrize("table", DESIGNED)
def test_each_table_has_rows_with_the_designed_columns(evtui, table):
    rows = evtui("query", f"FROM {table}", stack("run_failed"), "--format", "json").json
    assert set(DESIGNED[table].split()) <= set(rows[0])


def test_findings_join_to_their_records(evtui):
    sql = """SELECT r.type FROM findings f JOIN finding_evidence e ON e.finding = f.id
        JOIN records r ON r.id = e.record WHERE f.rank = 1"""
    assert {"type": "RUN_FAILED"} in evtui("query", sql, stack("run_failed"), "--format", "json").json


def test_an_empty_result_and_repeated_names_are_valid_json(evtui):
    assert evtui("query", "SELECT 1 WHERE false", stack(), "--format", "json").json == []
    assert evtui("query", "SELECT 1 AS a, 2 AS a", stack(), "--format", "json").json == [{"a": 1, "a_1": 2}]


def test_csv_holds_no_formula_or_escape(evtui):
    sql = "SELECT '=1+1' AS \"@a\", -5 AS b, '-x' AS c, 'a,' || chr(10) || chr(27) AS d, NULL AS e"
    rows = list(csv.reader(io.StringIO(evtui("query", sql, stack(), "--format", "csv").out)))
    assert rows == [["'@a", "b", "c", "d", "e"], ["'=1+1", "-5", "'-x", "a,\n\\x1b", ""]]


def test_a_table_is_cut_only_to_fit_a_terminal():
    def lines(width):
        return list(as_table(Result(("n", "text"), iter([(7, "x" * 300), (12, "a\nb")])), width))

    assert lines(20) == [" n  text\n", f"──  {'─' * 16}\n", f" 7  {'x' * 15}…\n", "12  a\\nb\n"]
    assert "x" * 300 in lines(None)[2]


@pytest.mark.large
def test_secrets_are_masked_unless_revealed(evtui):
    files = stack("leaked_secret")
    assert files.ids.secret not in evtui("query", "FROM records", files).out
    assert files.ids.secret in evtui("query", "FROM records", files, "--reveal").out


@pytest.mark.parametrize(
    ("sql", "message"),
    [("SELEC 1", "syntax error"), ("FROM nope", "The tables are"), ("DROP VIEW records", "only reads")],
)
def test_bad_sql_gets_a_short_message(evtui, sql, message):
    ran = evtui("query", sql, stack())
    assert (ran.code, ran.out, len(ran.err.splitlines())) == (2, "", 1)
    assert message in ran.err


@pytest.mark.large
def test_trace_lists_every_layer_that_names_an_id(evtui):
    files = stack()
    found = evtui("trace", files.ids.session[:8], files, "--format", "json").json
    assert (found["value"], found["kinds"]) == (files.ids.session, ["session"])
    assert {record["layer"] for record in found["records"]} == {"agent-mux", "hooks", "sdk"}
    assert files.ids.sdk_run in [other["value"] for other in found["joined"]]
    journal = [record["seq"] for record in found["records"] if "/journal/" in record["path"]]
    assert journal == sorted(journal) != []
    assert "Run created" in evtui("trace", files.ids.sdk_run, files).out


def test_trace_needs_one_identifier(evtui):
    files = Files().put("a.json", {"sessionId": "abc-1", "effectId": "abc-12", "taskId": "abd"})
    assert "could be" in evtui("trace", "abc", files).err
    assert evtui("trace", "abc-1", files).out.startswith("session abc-1: 1 record")
    assert evtui("trace", "zzz", files).code == 2
