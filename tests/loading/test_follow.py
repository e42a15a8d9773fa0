"""Following evidence that is still being written."""

import io
import json
import queue
import threading
import zipfile
from contextlib import closing, contextmanager
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from builder import GatewayLog, SdkRun, World, bundle, stack
from evtui.errors import EvtuiError
from evtui.sources import Source
from evtui.sources.tail import Tail
from evtui.store import Store
from evtui.workspace import Workspace

LOG = "agent-mux-events-RUN.ndjson"


def events(first, last, start=1_779_000_000_000):
    entries = (
        {
            "seq": seq,
            "ts": start + seq,
            "source": "agent",
            "event": {"type": "text_delta", "delta": f"é{seq}"},
        }
        for seq in range(first, last + 1)
    )
    return "".join(json.dumps(entry, ensure_ascii=False) + "\n" for entry in entries).encode()


class Followed:
    def __init__(self, folder):
        self.folder = folder
        self.store = Store(Source([folder]), follow=True)
        self.store.load()

    def write(self, name, content, mode="wb"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open(mode) as file:
            file.write(content.encode() if isinstance(content, str) else content)
        return self.store.catch_up([str(path)])

    def append(self, name, content):
        return self.write(name, content, "ab")

    def rescan(self):
        return self.store.catch_up([str(self.folder)])

    def column(self, name):
        return [getattr(record, name) for record in self.store.select("true")]


def contents(store):
    return sorted(
        (
            r.path,
            r.line,
            r.format.name,
            r.seq,
            r.ts,
            r.type,
            r.text,
            r.problem,
            sorted(r.artifact.ids.items()),
        )
        for r in store.select("true")
    )


@pytest.fixture
def followed(on_disk):
    made = []

    def follow(files):
        made.append(Followed(on_disk(files)))
        return made[-1]

    yield follow
    for each in made:
        each.store.close()


def test_appended_lines_arrive_and_earlier_ids_stay(followed):
    log = followed({LOG: events(1, 3)})
    before = log.column("id")
    assert log.append(LOG, events(4, 6))
    assert log.column("seq") == log.column("line") == [1, 2, 3, 4, 5, 6]
    assert log.column("id")[:3] == before
    assert not log.rescan()


@pytest.mark.large
@given(st.lists(st.integers(0, len(events(1, 8))), max_size=5))
def test_a_log_written_in_any_pieces_never_shows_a_problem(followed, cuts):
    log, whole = followed({}), events(1, 8)
    bounds = [0, *sorted(cuts), len(whole)]
    for start, end in pairwise(bounds):
        log.append(LOG, whole[start:end])
        assert not any(log.column("problem"))
    assert log.column("seq") == log.column("line") == list(range(1, 9))
    log.store.close()


@pytest.mark.parametrize("size", [10, 2000])
def test_retention_neither_repeats_nor_loses_rows(followed, size):
    log = followed({LOG: events(1, size)})
    before = log.column("id")
    log.write(LOG, b"")
    log.write(LOG, events(4, 6)[:-9])
    assert log.column("id") == before
    log.write(LOG, events(4, size + 2))
    log.write(LOG, events(size + 2, size + 3))
    log.append(LOG, events(size + 4, size + 4))
    assert log.column("seq") == list(range(1, size + 5))
    assert log.column("id")[:size] == before


def test_a_rewrite_in_the_middle_of_catching_up_loses_nothing():
    class Rewritten(io.BytesIO):
        """Becomes its later edition after some reads."""

        def read(self, size):
            data, self.reads = super().read(size), self.reads - 1
            if self.reads == 0:
                self.seek(0)
                self.write(events(120, 170))
            return data

    for reads in range(1, 6):
        tail, log = Tail(), Rewritten(events(110, 160))
        tail.advance(events(100, 150))
        log.reads, taken = reads, b""
        for _ in range(3):
            if tail.is_intact(log) or tail.catch_up(log):
                taken += b"".join(tail.blocks(log))
        assert taken == events(151, 170)


def test_one_file_can_be_followed_by_itself(on_disk):
    path = on_disk({LOG: events(1, 2)}) / LOG
    with closing(Store(Source([path]), follow=True)) as store:
        store.load()
        path.write_bytes(events(2, 4))
        assert store.catch_up([str(path)])
        assert [(record.path, record.seq) for record in store.select("true")] == [
            (LOG, n) for n in (1, 2, 3, 4)
        ]


def test_a_log_that_starts_again_replaces_the_old_one(followed):
    log = followed({LOG: events(1, 5)})
    old = log.column("id")[0]
    log.write(LOG, events(1, 2, start=1_780_000_000_000))
    assert log.column("ts") == [1_780_000_000_001, 1_780_000_000_002]
    assert log.store.get(old).seq == 1


def test_a_rewritten_document_keeps_its_id(followed):
    state = followed({"state.json": '{"iteration": 1}'})
    before = state.column("id")
    assert not state.write("state.json", '{"iterat')
    assert state.write("state.json", '{"iteration": 2}')
    assert state.column("id") == before
    assert state.column("data") == [{"iteration": 2}]


def test_a_record_that_was_looked_at_is_masked_when_its_secret_shows(followed):
    secret = "q8Zr41vLm0Tx7Kd2"
    run = followed({"a.txt": f"tried {secret}\n"})
    assert run.store.get(1).text == f"tried {secret}"
    run.write("b.json", json.dumps({"password": secret}))
    assert run.store.get(1).text == "tried [MASKED]"


def test_a_file_that_is_about_to_be_renamed_is_ignored(followed):
    run = followed({})
    assert not run.write("journal/000001.json.tmp-12-34", '{"type": "RUN_CREATED"}')
    assert not run.rescan()


def test_a_removed_file_takes_its_records_along(followed):
    notes = followed({"a.txt": "one\n", "b.txt": "two\n"})
    (notes.folder / "a.txt").unlink()
    assert notes.rescan()
    assert notes.column("text") == ["two"]


def test_an_archive_that_arrives_is_read(followed):
    folder = followed({})
    with zipfile.ZipFile(folder.folder / "job.zip", "w") as archive:
        archive.writestr(LOG, events(1, 2))
    assert folder.rescan()
    assert folder.column("seq") == [1, 2]


def test_a_secret_that_arrives_is_masked_in_earlier_records(followed):
    notes = followed({"out.txt": "sent q7Zk29xLm4Pw to the proxy\n"})
    notes.write("plan.json", '{"apiKey": "q7Zk29xLm4Pw"}')
    assert notes.column("text") == ["sent [MASKED] to the proxy", '{"apiKey": "[MASKED]"}']


@pytest.mark.large
@pytest.mark.parametrize("make", [stack, bundle, lambda: stack("run_failed", complete=True)])
def test_files_that_arrive_in_halves_end_as_they_would_load(followed, opened, make):
    live = followed({})
    files = {name: text.encode() if isinstance(text, str) else text for name, text in make().items()}
    for name, content in files.items():
        live.write(name, content[: len(content) // 2])
    for name, content in files.items():
        live.append(name, content[len(content) // 2 :])
    assert contents(live.store) == contents(opened(live.folder).store)


@contextmanager
def watched(workspace):
    changes, stop = queue.Queue(), threading.Event()
    thread = threading.Thread(target=workspace.watch, args=(lambda: changes.put(None), stop))
    thread.start()
    try:
        yield changes
    finally:
        stop.set()
        thread.join()


def test_watching_takes_in_a_new_run_and_appended_lines(on_disk, opened):
    world = World(seed=1)
    folder = on_disk(GatewayLog(world).start("Hi").files())
    workspace = opened(folder, follow=True)
    with watched(workspace) as changes:
        SdkRun(World(seed=2)).create().files().write(folder)
        (folder / LOG).write_bytes(events(1, 2))
        while not {"RUN_CREATED", "text_delta"} <= {r.type for r in workspace.store.select("true")}:
            changes.get(timeout=300)
    assert all(scenario.is_live for scenario in workspace.scenarios())


def test_a_pipe_cannot_be_followed():
    with pytest.raises(EvtuiError, match="pipe cannot be followed"):
        Workspace("-", follow=True)
