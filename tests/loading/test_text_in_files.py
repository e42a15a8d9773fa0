"""The text of a long log stays in its file until something needs it."""

import pytest

from builder import GatewayLog, World
from evtui.errors import EvidenceChanged
from evtui.masking import MASK
from evtui.scanning import worker
from evtui.store.database import Database
from evtui.store.load import prefilter
from evtui.store.query.tables import needs_no_scan, needs_no_text
from evtui.store.record_table import WITH_TEXT
from tests.driver import explore

SECRET = World(7).fake_secret()
PASSWORD = "Xk29fLq81zPw"


def long_log():
    log = GatewayLog().start("Hi").shell("cat .env", f"API_KEY={SECRET}\nDB_PASSWORD={PASSWORD}")
    for number in range(300):
        log.say(f"Reply {number}.")
    return log.say(f"I used {PASSWORD}.").finish().files()


def test_only_a_query_for_text_loads_it_and_that_reports_its_progress(opened):
    workspace, fractions = opened(long_log()), []
    workspace.store.on_text_progress = lambda progress: fractions.append(progress.fraction)
    workspace.diagnoses()
    assert list(workspace.query("SELECT count(*) FROM records WHERE type = 'message_stop'").rows) == [(301,)]
    assert not workspace.store.is_built(WITH_TEXT) and fractions == []
    replies = workspace.query(
        "SELECT body->>'$.event.text' FROM records WHERE type = 'message_stop' ORDER BY id"
    )
    assert [text for (text,) in replies.rows] == [*(f"Reply {n}." for n in range(300)), f"I used {MASK}."]
    assert fractions[-1] == 1


def test_duckdb_is_never_given_a_secret(opened, monkeypatch):
    monkeypatch.setattr(prefilter, "HYPERSCAN_FROM", 0)
    workspace, given, rows = opened(long_log()), [], Database.rows
    monkeypatch.setattr(Database, "rows", lambda *arguments: given.append(arguments[1:]) or rows(*arguments))
    for table in ("records", "mentions", "tool_calls"):
        assert list(workspace.query(f"FROM {table}").rows)
    database = workspace.store.database
    tables = database.rows("SELECT schema_name || '.' || table_name FROM duckdb_tables()")
    everything = repr([given, [database.rows(f"FROM {table}") for (table,) in tables]])
    assert "Reply 299." in everything and SECRET not in everything and PASSWORD not in everything


@pytest.mark.parametrize(
    ("sql", "without_text", "without_scan"),
    [
        ("SELECT count(*) FROM records", True, True),
        ("select path, max(id) as last from records where line > 3 group by all", True, True),
        ("SELECT max(seq), min(ts) FROM records", True, False),
        ("SELECT type, count(*) FROM records GROUP BY 1", True, False),
        ("FROM records", False, False),
        ("SELECT * FROM records", False, False),
        ("SELECT records FROM records", False, False),
        ("SELECT r FROM records AS r", False, False),
        ("SELECT id AS text FROM records WHERE text LIKE 'a%'", False, False),
        ("SELECT #10 FROM records", False, False),
        ("SELECT COLUMNS('te.t') FROM records", False, False),
        ("SELECT count(*) FROM internal.records", False, False),
        ('SELECT "text" FROM records', False, False),
    ],
)
def test_which_queries_need_the_text_and_the_scan(sql, without_text, without_scan):
    assert (needs_no_text(sql), needs_no_scan(sql)) == (without_text, without_scan)


@pytest.mark.large
@pytest.mark.parametrize("columns", ["id, line, path", "id, seq, ts, type, problem"])
def test_a_query_without_the_text_gives_the_same_rows(evtui, opened, columns):
    files = long_log()
    unusual = 'not JSON\n\n{"seq": 1e999}\n{"seq": 7, "ts": 1767225600000, "a": 1e999}\n'
    files.append(next(iter(files)), unusual)
    sql = f"SELECT {columns} FROM records ORDER BY id"
    expected = [list(row) for row in opened(files).query(f"FROM ({sql})").rows]
    assert [list(row.values()) for row in evtui("query", sql, files, "--format", "json").json] == expected


def change(path, how):
    text = path.read_text()
    if how == "removed":
        path.unlink()
    else:
        changed = {"cut": text[:100], "shifted": "\n" + text, "edited": text.replace("Reply", "Other")}
        path.write_text(changed[how])


@pytest.mark.parametrize("how", ["removed", "cut", "shifted", "edited"])
def test_a_file_that_changes_gives_a_message_and_never_other_text(opened, on_disk, how):
    (path,) = on_disk(long_log()).iterdir()
    workspace = opened(path)
    change(path, how)
    for read in (lambda: workspace.store.get(900), lambda: workspace.query("SELECT text FROM records")):
        with pytest.raises(EvidenceChanged, match=path.name):
            read()


@pytest.mark.parametrize("how", ["appended", "removed after its text was loaded"])
def test_a_change_that_does_not_matter_gives_none(opened, on_disk, how):
    (path,) = on_disk(long_log()).iterdir()
    lines, workspace = path.read_text().splitlines(), opened(path)
    if how == "appended":
        path.write_text(path.read_text() + "more\n")
    else:
        workspace.store.texts()
        path.unlink()
    assert [workspace.store.get(line).text for line in (900, len(lines))] == [lines[899], lines[-1]]


@pytest.mark.large
async def test_the_explorer_keeps_working_when_the_file_goes(on_disk):
    (path,) = on_disk(long_log()).iterdir()
    async with explore(path, view="timeline") as screen:
        path.unlink()
        await screen.press("G")
        assert "Reply 299." in screen.text


@pytest.mark.parametrize("fate", ["works", "dies", "cannot start"])
def test_the_second_process_changes_no_result_and_does_not_outlive_the_load(
    records, on_disk, monkeypatch, fate
):
    files = long_log()
    folder = on_disk(files.append(next(iter(files)), '{"seq": 9999, "a": 1e999}\n'))
    (folder / "pickle.py").write_text("raise SystemExit")
    monkeypatch.chdir(folder)
    expected = [(record.text, record.problem) for record in records(folder)]
    answers, processes, suspects = [], [], worker.Worker.suspects

    def observed(self, contents):
        processes.append(self._process)
        if fate == "dies":
            self._process.kill()
        answers.append(suspects(self, contents))
        return answers[-1]

    monkeypatch.setattr(worker.Worker, "suspects", observed)
    monkeypatch.setattr(prefilter, "HYPERSCAN_FROM", 0)
    monkeypatch.setattr(prefilter, "WORKER_FROM", 0)
    if fate == "cannot start":
        monkeypatch.setattr(worker.sys, "executable", str(folder / "missing"))
    assert [(record.text, record.problem) for record in records(folder)] == expected
    assert {answer is not None for answer in answers} == {"works": {True}, "dies": {False}}.get(fate, set())
    assert all(process.returncode is not None for process in processes)


def test_repeated_lines_do_not_hide_that_decoding_moved_them(records, tmp_path):
    line = b"the same line again\n"
    # Each CRLF moves all later lines by a byte, and these move them by exactly one line.
    lines = [b"line %d\r\n" % number for number in range(len(line))] + [line] * 8000
    (tmp_path / "server.log").write_bytes(b"".join(lines))
    assert [record.text for record in records(tmp_path)] == [each.decode().strip() for each in lines]
