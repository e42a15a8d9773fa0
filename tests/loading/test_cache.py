import json
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import evtui as public
from builder import GatewayLog, World
from builder.transcripts import ClaudeSession
from evtui import limits
from evtui.sources import compression
from evtui.store.load import cache, indexing

WORDS = "Kept out of every cache"
SECRET = World(7).fake_secret()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Where the cache is. All evidence is large enough for it."""
    monkeypatch.setattr(limits, "CACHED_FROM", 1)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return cache.Cache()._folder


@pytest.fixture
def indexed(monkeypatch):
    """The blocks that were not found in the cache."""
    blocks, index = [], indexing.index
    monkeypatch.setattr(
        indexing, "index", lambda block, *a, **k: blocks.append(block) or index(block, *a, **k)
    )
    return blocks


def long_session(world=None, calls=60):
    session = ClaudeSession(world).prompt(WORDS).shell("cat .env", f"API_KEY={SECRET}")
    for number in range(calls):
        session.shell(f"echo {WORDS} {number}", f"{WORDS}\n" * 50)
    return session.shell("history", f"used {SECRET}").give_up("API Error: 529 Overloaded", 529)


@pytest.fixture
def evidence(on_disk):
    files = long_session().files()
    return on_disk(files.append(next(iter(files)), '{"type": "user", "cut\n'))


def results(evtui, path, *options):
    tables = ("records", "tool_calls", "sessions", "artifacts")
    queries = [
        evtui("query", f"FROM {table} ORDER BY ALL", path, "--format", "csv", *options) for table in tables
    ]
    return [evtui("check", path, "--format", "json", *options), *queries]


@pytest.mark.large
def test_the_results_are_the_same_with_it_and_without(evtui, evidence, folder, indexed):
    without = results(evtui, evidence, "--no-cache")
    assert not folder.exists() and SECRET not in repr(without)
    assert results(evtui, evidence) == without
    indexed.clear()
    assert results(evtui, evidence) == without and indexed == []
    evtui("check", evidence, "--no-cache")
    assert indexed


@pytest.mark.large
def test_the_api_can_do_without_it(evidence, folder):
    assert public.check(evidence, cache=False) and not folder.exists()
    public.load(evidence, cache=False).close()
    assert not folder.exists()
    public.load(evidence).close()
    assert folder.exists()


def test_small_evidence_is_not_kept(evtui, evidence, folder, monkeypatch):
    monkeypatch.setattr(limits, "CACHED_FROM", limits.MIB)
    evtui("check", evidence)
    assert not folder.exists()


def contents(folder):
    return b"".join(compression.zstd().decompress(path.read_bytes()[4:]) for path in folder.iterdir())


def test_it_is_private_and_has_no_text(evtui, evidence, folder):
    evtui("check", evidence)
    assert {stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.iterdir())} == {0o700, 0o600}
    kept = contents(folder)
    assert b"toolu_" in kept
    assert WORDS.encode() not in kept and SECRET.encode() not in kept and b"Overloaded" not in kept


@pytest.mark.large
@pytest.mark.parametrize("options", [(), ("--reveal",)])
def test_a_secret_in_a_field_that_the_index_keeps_stays_out(evtui, on_disk, folder, options):
    files = long_session(calls=200).files()
    log = GatewayLog().start("Hi").event("session_start", sessionId="s").event(f"odd {SECRET}")
    for _ in range(200):
        log.say(WORDS)
    evtui("query", "FROM records", on_disk(files.merge(log.finish().files())), *options)
    assert folder.exists() != bool(options)
    assert options or SECRET.encode() not in contents(folder)


@pytest.mark.large
@pytest.mark.parametrize(
    "spoil", [lambda kept: kept[:-9], lambda kept: kept[:20] + b"?" + kept[21:], lambda _: b""]
)
def test_a_damaged_entry_is_made_again(evtui, evidence, folder, spoil):
    expected = results(evtui, evidence)
    whole = {path: path.read_bytes() for path in folder.iterdir()}
    for path, kept in whole.items():
        path.write_bytes(spoil(kept))
    assert results(evtui, evidence) == expected
    assert {path: path.read_bytes() for path in folder.iterdir()} == whole


@pytest.mark.large
def test_a_file_that_changed_is_read_afresh_although_its_size_and_time_did_not(evtui, evidence, folder):
    evtui("check", evidence)
    (path,) = evidence.rglob("*.jsonl")
    before, other = path.stat(), World(8).fake_secret()
    path.write_text(path.read_text().replace(f"{WORDS}\\n" * 4, other.ljust(len(WORDS) * 4 + 8), 1))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    found = results(evtui, evidence)
    assert found == results(evtui, evidence, "--no-cache") and other not in repr(found)


@pytest.mark.large
def test_a_last_line_that_was_still_being_written_is_read_again(evtui, on_disk, folder):
    (text,) = long_session().files().values()
    path = on_disk({"session.jsonl": text[:-40]}) / "session.jsonl"
    evtui("check", path)
    path.write_text(text)
    assert results(evtui, path) == results(evtui, path, "--no-cache")


def test_the_entries_of_another_version_are_deleted_unread(evtui, evidence, folder, indexed, monkeypatch):
    evtui("check", evidence)
    earlier = set(folder.iterdir())
    indexed.clear()
    monkeypatch.setattr(cache.Cache, "_version", "later")
    evtui("check", evidence)
    assert len(indexed) == len(earlier) and earlier.isdisjoint(folder.iterdir())


@pytest.mark.large
def test_its_size_is_bounded(evtui, on_disk, folder, indexed, monkeypatch):
    paths = [on_disk(long_session(World(seed)).files()) for seed in range(5)]
    evtui("check", paths[0])
    monkeypatch.setattr(
        limits, "CACHE_SIZE", int(2.5 * sum(path.stat().st_size for path in folder.iterdir()))
    )
    for path in paths:
        evtui("check", path)
    assert sum(path.stat().st_size for path in folder.iterdir()) <= limits.CACHE_SIZE
    indexed.clear()
    evtui("check", paths[-1])
    assert indexed == []


@pytest.mark.large
def test_a_folder_that_cannot_be_written_is_no_error(evtui, evidence, folder):
    folder.parent.parent.write_text("A file is in the way.")
    assert results(evtui, evidence) == results(evtui, evidence, "--no-cache")


def test_a_folder_that_others_can_write_is_not_trusted(evtui, evidence, folder, indexed):
    evtui("check", evidence)
    folder.chmod(0o777)
    indexed.clear()
    evtui("check", evidence)
    assert indexed


@pytest.mark.large
def test_three_launches_at_once_agree(on_disk, folder):
    """Large enough for the cache, and for the scan's second process."""
    (text,) = long_session(calls=600).files().values()
    copies = 40 * limits.MIB // len(text)
    path = on_disk({f"{n}.jsonl": text.replace(World().session, World(n).uuid()) for n in range(copies)})
    command = [Path(sys.executable).with_name("evtui"), "check", path, "--format", "json"]
    expected = subprocess.run([*command, "--no-cache"], capture_output=True).stdout
    assert json.loads(expected)["scenarios"] and not folder.exists()
    for _ in range(2):
        launches = [
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) for _ in range(3)
        ]
        assert [launch.communicate()[0] for launch in launches] == [expected] * 3
        assert len(list(folder.iterdir())) > copies
