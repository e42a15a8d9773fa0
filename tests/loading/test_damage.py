"""Damage is reported with its path and line, and the rest loads."""

import gzip
import json
import os
import random
import sqlite3
import zipfile
from contextlib import closing

import pytest

from evtui.errors import EvtuiError
from evtui.sources import Source
from evtui.store import Store

LOG = "agent-mux-events-RUN.ndjson"


def event(seq, **fields):
    return json.dumps({"seq": seq, "ts": 1779000000000, "event": {"type": "debug"}} | fields).encode() + b"\n"


@pytest.mark.parametrize("before", [2, 2000], ids=["small", "large"])
@pytest.mark.parametrize(
    ("line", "problem"),
    [
        (event(0)[:30] + b"\n", "the JSON is cut short"),
        (event(0)[20:], "its start is missing"),
        (event(0)[:30] + event(0), "not valid JSON"),
        (event(0).replace(b"debug", b"d\xffbug"), "not valid UTF-8"),
        (event(0).replace(b"0,", b"NaN,", 1), "not valid JSON"),
        (event(0).replace(b"}}", b"},}"), "not valid JSON"),
        (event([1]), "seq is [1], not a whole number"),
        (event(8.6), "seq is 8.6, not a whole number"),
        (event(0, ts="yesterday"), 'ts is "yesterday", not a time'),
        (b"\0" * 50 + b"\n", "not valid JSON"),
        (b'{"a":' + b"[" * 201 + b"]" * 201 + b"}\n", "limit of 200 levels"),
    ],
    ids=range(11),
)
def test_one_bad_line(records, before, line, problem):
    found = records({LOG: b"".join(map(event, range(1, before + 1))) + line + event(before + 1)})
    (bad,) = [record for record in found if record.problem]
    assert (bad.line, len(found)) == (before + 1, before + 2)
    assert problem in bad.problem


def test_a_log_cut_at_any_byte(records):
    whole = event(1) + event(2)
    cuts = range(len(whole) + 1)
    found = records({f"{cut}/{LOG}": whole[:cut] for cut in cuts})
    damaged = {(record.artifact.folder, record.line) for record in found if record.problem}
    ends = (len(event(1)) - 1, len(event(1)), len(whole) - 1, len(whole))
    assert damaged == {(str(cut), 1 + (cut > ends[1])) for cut in cuts if cut not in ends}


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("separator", [", ", ",\n"])
def test_an_array_that_is_cut_keeps_its_whole_items(records, indent, separator):
    items = [json.dumps(json.loads(event(seq)), indent=indent) for seq in (1, 2, 3)]
    text = "[" + separator[1:] + separator.join(items)
    *whole, rest = records({LOG: text[:-15]})
    assert [(record.seq, record.problem) for record in whole] == [(1, None), (2, None)]
    assert (rest.line, rest.problem) == (text.count("\n") - items[2].count("\n") + 1, "the JSON is cut short")


def test_empty_or_binary_is_damage_only_where_content_belongs(problems):
    assert problems(
        {"journal/000001.A.json": "", "journal/000002.B.json": b"\0" * 300, "a.txt": "", "b.bin": b"\0" * 300}
    ) == [
        ("journal/000001.A.json", 1, "the file is empty"),
        ("journal/000002.B.json", 1, "binary data where text belongs"),
    ]


@pytest.mark.parametrize(
    "start", [b"\x89PNG\r\n\x1a\n", b"\0\0\0\x20ftyp", b"\0\1", b"a\0", b"%PDF-1.7\n", b"{"]
)
def test_binary_files_are_only_listed(loaded, start):
    noise = random.Random(1).randbytes
    store = loaded({f"{size}.dat": start + noise(size) for size in (400, 5000, 200_000)})
    assert [(artifact.note, artifact.count) for artifact in store.artifacts] == [("binary", 0)] * 3


def test_text_with_a_stray_nul_or_accent_is_still_read(records):
    found = records({"out.txt": b"found ./a\0./b and more\ncaf\xe9 is open\n"})
    assert [record.text for record in found] == ["found ./a\0./b and more", "caf\ufffd is open"]


def test_corrupt_archives(problems, zipped, tarred):
    files = {"a.txt": "first\n", "b.txt": "second\n"}
    found = problems(
        {
            "cut.zip": zipped(files)[:-30],
            "cut.tar": tarred(files)[:1100],
            "cut.txt.gz": gzip.compress(b"one\ntwo\n")[:-4],
            "flipped.zip": zipped(files, zipfile.ZIP_STORED).replace(b"first", b"fxrst"),
            "method.zip": zipped({"a.txt": "first\n"}, zipfile.ZIP_BZIP2),
            "page.zip": "<html>Sign in</html>",
        }
    )
    assert [(path, line) for path, line, _ in found] == [
        *[("cut.tar", 1), ("cut.txt.gz", 3), ("cut.zip", 1)],
        *[("flipped.zip/a.txt", 1), ("method.zip/a.txt", 1), ("page.zip", 1)],
    ]
    causes = ["breaks off", "ended before", "end is missing", "CRC", "another method", "not a zip"]
    assert all(cause in problem for cause, (_, _, problem) in zip(causes, found, strict=True))


def test_links_and_pipes(on_disk, records):
    folder = on_disk({"a.txt": "inside\n"})
    (folder.parent / "outside.txt").write_text("outside\n")
    os.mkfifo(folder / "pipe")
    for name, target in {"loop": "loop", "out": "../outside.txt", "same": "a.txt", "up": "."}.items():
        (folder / name).symlink_to(target)
    found = records(folder)
    assert [record.text for record in found if record.text] == ["inside"]
    assert [record.path for record in found if record.problem] == ["loop", "out", "pipe", "up"]


def test_a_file_that_vanishes_or_becomes_a_pipe_after_listing(on_disk):
    folder = on_disk({"a.txt": "a\n", "b.txt": "b\n", "c.txt": "c\n", "d.txt": "d\n"})

    class Vanishing(Source):
        def read(self, listed, root):
            yield from super().read(listed, root)
            if listed.path == "a.txt":
                (folder / "b.txt").unlink()
                (folder / "c.txt").unlink()
                os.mkfifo(folder / "c.txt")

    with closing(Store(Vanishing([folder]))) as store:
        store.load()
        assert [record.text or record.problem for record in store.select("true")] == [
            *("a", "cannot be read: No such file or directory", "d")
        ]


def test_nothing_to_open(loaded, tmp_path):
    with pytest.raises(EvtuiError, match="no files in it"):
        loaded({})
    with pytest.raises(EvtuiError, match="absent: no such file"):
        loaded(tmp_path / "absent")


def test_the_index_includes_its_write_ahead_log(on_disk, records):
    folder = on_disk({})
    with closing(sqlite3.connect(folder / "index.db", isolation_level=None)) as index:
        index.executescript(
            """PRAGMA journal_mode = WAL; CREATE TABLE runs (run_id, status);
            INSERT INTO runs VALUES ('A', 'running')"""
        )
        with closing(Store(Source([folder]), follow=True)) as live:
            live.load()
            index.execute("UPDATE runs SET status = 'completed'")
            live.catch_up([str(folder / "index.db-wal")])
            for found in (live.select("true"), records(folder)):
                assert [record.data for record in found] == [{"run_id": "A", "status": "completed"}]


def test_a_corrupt_database(problems):
    ((path, _, problem),) = problems({"index.db": b"SQLite format 3\0" + b"\7" * 500})
    assert (path, problem.partition(":")[0]) == ("index.db", "corrupt database")
