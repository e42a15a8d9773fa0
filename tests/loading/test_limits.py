"""Past a limit the refusal names it, and nothing outside what was opened is touched."""

import gzip
import json
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import pytest

from evtui import limits
from evtui.errors import Cancelled, LimitError, QueryError
from evtui.sources import Source
from evtui.store import Store
from evtui.store.database import Database

CAPPED = """
import resource, sys
from evtui.sources import Source
from evtui.store import Store
from evtui.store.database import Database
resource.setrlimit(resource.RLIMIT_DATA, (900 << 20, 900 << 20))
store = Store(Source(sys.argv[1:]))
store.load()
for record in store.select("true"):
    print(record.path, record.line, record.problem or record.text)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.large
def test_every_bomb_is_refused_under_a_memory_cap(on_disk, zipped):
    nested = b"text"
    for depth in range(limits.ARCHIVE_DEPTH + 1):
        nested = zipped({"in.zip" if depth else "a.txt": nested})
    aliases = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
        f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
    )
    mebibyte = gzip.compress(b"a" * limits.MIB)
    folder = on_disk(
        {
            "aliases.yaml": aliases,
            "bomb.gz": mebibyte * 4000,
            "cycle.yaml": "a: &a [*a]",
            "deep.json": "[" * 1_000_000,
            "deep.yaml": "[" * 5000,
            "fine.txt": "still loaded",
            "line.ndjson.gz": gzip.compress(b'{"a":1}\n') + mebibyte * 65 + gzip.compress(b'\n{"a":2}\n'),
            "many.zip": b"PK\3\4" + b"PK\1\2" * (limits.FILES * 2),
            "nested.zip": nested,
        }
    )
    with zipfile.ZipFile(folder / "stated.zip", "w") as archive:
        archive.writestr("a.txt", "a")
        archive.filelist[0].file_size = 1 << 31
    run = subprocess.run([sys.executable, "-c", CAPPED, folder], capture_output=True, text=True, check=True)
    assert run.stdout.splitlines() == [
        "aliases.yaml 1 its aliases expand past the limit of 500,000 values or one record's size",
        "bomb.gz 1 archive refused: it expands past the limit of 256 MiB for its size",
        "cycle.yaml 1 nested deeper than the limit of 200 levels",
        "deep.json 1 nested deeper than the limit of 200 levels",
        "deep.yaml 1 nested deeper than the limit of 200 levels",
        "fine.txt 1 still loaded",
        'line.ndjson.gz 1 {"a":1}',
        "line.ndjson.gz 2 larger than the limit of 64 MiB for one record",
        'line.ndjson.gz 3 {"a":2}',
        "many.zip 1 archive refused: it holds more than the limit of 500,000 files",
        "nested.zip/in.zip/in.zip/in.zip/in.zip 1 archive refused: archives are nested deeper than the limit of 4",
        "stated.zip 1 archive refused: it expands past the limit of 256 MiB for its size",
    ]


def test_too_many_files(loaded, monkeypatch, tarred):
    monkeypatch.setattr(limits, "FILES", 3)
    files = {f"{number}.txt": "x" for number in range(4)}
    for evidence in (files, {"all.tar": tarred(files)}):
        with pytest.raises(LimitError, match="more than the limit of 3 files"):
            loaded(evidence)
    assert len(loaded({name: files[name] for name in list(files)[:3]}).artifacts) == 3


def test_past_the_size_of_one_document(records, monkeypatch):
    monkeypatch.setattr(limits, "RECORD_SIZE", 100_000)
    entries = [{"number": number, "text": "x" * 100} for number in range(2000)]
    (refused,) = records({"a.json": json.dumps(entries, indent=1)})
    assert "for one document" in refused.problem
    in_a_row = "\n".join(json.dumps(entry, indent=1) for entry in entries)
    assert [record.data for record in records({"a.json": in_a_row})] == entries


def test_member_names_stay_inside(on_disk, records, zipped, tarred, tmp_path):
    members = {"../../up.txt": "up", f"{tmp_path}/absolute.txt": "absolute"}
    folder = on_disk({"a.zip": zipped(members), "b.tar": tarred(members)})
    with zipfile.ZipFile(folder / "c.zip", "w") as archive:
        link = zipfile.ZipInfo("link")
        link.external_attr = 0o120777 << 16
        archive.writestr(link, "../a.zip")
    before = set(tmp_path.rglob("*"))
    found = records(folder)
    assert [record.text for record in found] == ["up", "absolute"] * 2
    assert all(".." not in record.path and record.artifact.disk is None for record in found)
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    "sql",
    [
        "FROM read_text('{folder}/a.json')",
        "FROM '{folder}/a.json'",
        "FROM glob('{folder}/*')",
        "FROM read_text('{scratch}/../../{folder}/a.json')",
        "COPY records TO '{folder}/out.csv'",
        "ATTACH '{folder}/out.db'",
        "SELECT 1; COPY records TO '{folder}/out.csv'",
        "FROM query('COPY (SELECT 1) TO ''{folder}/out.csv''')",
        "FROM enable_profiling(save_location := '{folder}/out.json', format := 'json')",
        "FROM enable_logging(storage := 'file', storage_path := '{folder}/out.csv')",
        "SET enable_external_access = true",
        "DELETE FROM internal.records",
    ],
)
def test_sql_reaches_no_file(on_disk, opened, sql):
    folder = on_disk({"a.json": '{"apiKey": "q7Zk29xLm4Pw"}'})
    workspace = opened(folder)
    with pytest.raises(QueryError):
        list(workspace.query(sql.format(folder=folder, scratch=workspace.store.database.scratch)).rows)
    assert list(workspace.query("SELECT text FROM records").rows) == [('{"apiKey": "[MASKED]"}',)]
    assert [path.name for path in folder.iterdir()] == ["a.json"]


def test_duckdb_is_locked_with_extensions_off(loaded):
    settings = dict(loaded({"a.txt": "a"}).database.rows("SELECT name, value FROM duckdb_settings()"))
    off = ("autoinstall_known_extensions", "autoload_known_extensions", "enable_external_access")
    assert [settings[name] for name in (*off, "lock_configuration")] == ["false", "false", "false", "true"]


@pytest.mark.parametrize("many", [False, True], ids=["one log", "many files"])
def test_first_rows_come_early_and_closing_stops_the_load(on_disk, many):
    text = '{"text": "' + "x" * 500 + '"}\n'
    files = {f"{number}.ndjson": text * 100 for number in range(100)} if many else {"a.ndjson": text * 10_000}
    store, first = Store(Source([on_disk(files)])), []

    def close_from_another_thread(progress):
        store.prepare_preview()
        first.append((progress.fraction, store.database.value("SELECT count(*) FROM internal.records")))
        closing = threading.Thread(target=store.close)
        closing.start()
        closing.join()

    with pytest.raises(Cancelled):
        store.load(close_from_another_thread)
    ((fraction, rows),) = first
    assert 0 < fraction < 0.2
    assert 0 < rows < 1000
    assert not Path(store.database.scratch).exists()


@pytest.mark.large
def test_the_database_closes_while_other_threads_query_it():
    endings = set()

    def query(database):
        try:
            while True:
                database.rows("SELECT count(*) FROM range(100)")
        except Exception as error:
            endings.add(type(error))

    for _ in range(20):
        database = Database()
        threads = [threading.Thread(target=query, args=(database,)) for _ in range(3)]
        for thread in threads:
            thread.start()
        database.close()
        for thread in threads:
            thread.join()
    assert endings == {Cancelled}


def test_an_archive_of_endless_folders_is_refused(problems, zipped, tarred):
    files = {"a/" * 20_000 + "b.txt": "deep"}
    found = problems({"deep.zip": zipped(files), "deep.tar": tarred(files)})
    assert [problem for _, _, problem in found] == [
        "archive refused: its folders are nested deeper than the limit of 100"
    ] * 2
