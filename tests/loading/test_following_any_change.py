"""Whatever happens to files under `--follow`, the store ends as a first load of them would."""

import io
import json
import os
import random
import sqlite3
import zipfile
from contextlib import closing

import pytest

from builder import GatewayLog
from evtui import limits
from evtui.sources import Source
from evtui.store import Store

NAMES = ("a.log", "b.ndjson", "run.json", "index.db", "c.zip")


def text_lines(chance):
    lines = range(chance.choice([1, 3, 3000]))
    return "".join(f"line {number} of attempt {chance.random()}\n" for number in lines).encode()


def json_lines(chance):
    lines = range(chance.choice([1, 3, 2000]))
    return "".join(json.dumps({"n": number, "value": chance.random()}) + "\n" for number in lines).encode()


def document(chance):
    items = [chance.random() for _ in range(chance.choice([1, 5000, 30_000]))]
    return json.dumps({"items": items}, indent=2).encode() + b"\n"


def utf_16(chance):
    return json_lines(chance).decode().encode("utf-16")


def binary(chance):
    return b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + chance.randbytes(500)


def database(chance):
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE TABLE runs (run_id, status)")
        index.executemany(
            "INSERT INTO runs VALUES (?, 'running')", [(chance.random(),)] * chance.randint(1, 3)
        )
        return index.serialize()


def archive(chance):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as members:
        for name in chance.sample(NAMES[:3], 2):
            members.writestr(name, json_lines(chance))
    return packed.getvalue()


def change(path, chance, writers):
    """A file that was written by lines may grow by more of them."""
    write = writers.get(path)
    if write and chance.random() < 0.15:
        path.unlink()
        del writers[path]
    elif write in (text_lines, json_lines) and path.stat().st_size < 100_000 and chance.random() < 0.6:
        with path.open("ab") as file:
            file.write(write(chance))
    else:
        kinds = [text_lines, json_lines, document, utf_16, binary, database]
        writers[path] = archive if path.suffix == ".zip" else chance.choice(kinds)
        path.write_bytes(writers[path](chance))


def contents(store):
    records = sorted((r.path, r.line, r.format.name, r.text, r.problem or "") for r in store.select("true"))
    files = sorted((a.path, a.count, a.problems, a.problem or "") for a in store.artifacts if a.count)
    return records, files


@pytest.mark.large
@pytest.mark.parametrize("seed", range(int(os.environ.get("EVTUI_FUZZ_ROUNDS", "6"))))
def test_following_ends_as_loading_does(on_disk, monkeypatch, seed):
    monkeypatch.setattr(limits, "RECORD_SIZE", 500_000)
    chance, folder, writers = random.Random(seed), on_disk({"stays.txt": "kept\n"}), {}
    with closing(Store(Source([folder]), follow=True)) as followed:
        followed.load()
        for _ in range(8):
            paths = [folder / name for name in chance.sample(NAMES, 3)]
            for path in paths:
                change(path, chance, writers)
            assert followed.catch_up(map(str, paths))
            assert not followed.catch_up([str(folder)])
            with closing(Store(Source([folder]))) as loaded:
                loaded.load()
                assert contents(followed) == contents(loaded)


def test_a_database_in_mid_write_keeps_its_rows_and_is_tried_again(on_disk):
    chance = random.Random(0)
    path = on_disk({"index.db": database(chance)}) / "index.db"
    with closing(Store(Source([path.parent]), follow=True)) as store:
        store.load()
        before, whole = contents(store), database(chance)
        path.write_bytes(whole[:16] + b"\7" * (len(whole) - 16))
        assert not store.catch_up([str(path)])
        assert contents(store) == before
        written = path.stat()
        path.write_bytes(whole)
        os.utime(path, ns=(written.st_atime_ns, written.st_mtime_ns))
        assert store.catch_up([str(path.parent)])
        assert contents(store) != before


@pytest.mark.large
@pytest.mark.parametrize("items", [2500, 40_000])
def test_a_long_indented_document_does_not_hold_up_the_lines_behind_it(on_disk, items):
    log = GatewayLog().start().files()
    (name,) = log
    path = on_disk(log) / name
    with closing(Store(Source([path]), follow=True)) as store:
        store.load()
        with path.open("a") as file:
            file.write(json.dumps({"items": ["a line of its own"] * items}, indent=2) + "\n")
            file.write('{"seq": 99, "note": "behind it"}\n')
        store.catch_up([str(path)])
        assert "behind it" in max(store.select("true"), key=lambda record: record.line).text
