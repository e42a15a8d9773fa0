"""The rows of the timeline and the record, without a screen."""

import json
import random
from functools import partial

import pytest

from builder import GatewayLog, SdkRun, bundle, stack
from evtui.analysis.timeline.arranging import arrange
from evtui.model.contents import value_at
from evtui.store.query import mentions
from evtui.views import record as record_view
from evtui.views.rows import Folds
from evtui.views.timeline.pane import Timelines, stream_of


@pytest.fixture
def with_store(opened):
    def make(files):
        (diagnosis,) = opened(files).diagnoses()
        store = diagnosis.scenario.store
        return Timelines(partial(arrange, store), diagnosis.scenario.artifacts, diagnosis), store

    return make


@pytest.fixture
def timelines(with_store):
    return lambda files: with_store(files)[0]


def rows(listing):
    return list(listing.window(0, len(listing)))


def story(timelines, **options):
    return [" ".join(row.text.split()) for row in rows(timelines.listing(160, **options))]


def has_in_order(lines, *parts):
    remaining = iter(lines)
    return all(any(part in line for line in remaining) for part in parts)


def test_a_folded_timeline_shows_only_the_main_events(timelines):
    log = GatewayLog().start("Count the files").shell("ls", "a.txt").stderr("disk is slow").say("One file")
    lines = story(timelines(log.finish().files()))
    parts = (
        "User: Count",
        "Session",
        "Call Bash: ls ✓",
        "Bash returned: a.txt",
        "disk is slow",
        "Agent: One",
        "Run ended",
    )
    assert has_in_order(lines, *parts)
    assert len(lines) == len(parts)


def test_a_cut_off_run_keeps_its_last_words_and_its_open_call(timelines):
    log = GatewayLog().start().turn()
    log.call("make")
    lines = story(timelines(log.end_message().turn().delta("I was ").delta("about to").files()))
    assert has_in_order(lines, "Call Bash: make … no result", "unfinished: I was about to")


def test_gaps_repeats_and_cuts_are_marked_in_place(timelines):
    def log():
        return GatewayLog().start().shell("ls", "a").shell("pwd", "/").finish()

    def marks(files):
        lines = story(timelines(files), unfolded=True)
        found = [n for n, line in enumerate(lines) if " seq " in line]
        return [(lines[n], int(lines[n + 1].split()[1])) for n in found]

    assert marks(log().files()) == []
    assert marks(log().files().remove_line("*.ndjson", 7).remove_line("*.ndjson", 7)) == [
        ("✗ gap: seq 7–8 are missing", 9)
    ]
    repeated = log().files()
    repeated.append(repeated.find("*.ndjson"), json.dumps(repeated.lines("*.ndjson")[4]) + "\n")
    assert marks(repeated) == [("✗ seq 5 repeats", 5)]
    assert marks(log().cut(5).files()) == [("… retention cut seq 1–5 (5 events)", 6)]
    assert "no retention notice" in marks(log().files().remove_line("*.ndjson", 1))[0][0]
    journal = SdkRun().create().task("a", "agent").complete().files().remove("journal/000003.*")
    assert any("gap: seq 3 is missing" in line for line in story(timelines(journal)))


def test_merging_shows_each_record_once_and_reorders_no_stream(with_store):
    files = stack().edit_line("*events*.ndjson", 20, lambda entry: entry.update(ts=entry["ts"] - 3_600_000))
    lines = files.text("*events*.ndjson").split("\n")
    files[files.find("*events*.ndjson")] = "\n".join([*lines[:30], '{"seq": 31, "cut', *lines[31:]])
    made, store = with_store(files)
    shown = [row.record for row in rows(made.listing(160, unfolded=True)) if row.key.endswith(".1")]
    records = store.get_many(shown)
    assert len(records) == len(shown) == sum(artifact.count for artifact in store.artifacts)
    for stream in {stream_of(record.artifact) for record in records.values()}:
        own = [id for id in shown if stream_of(records[id].artifact) == stream]
        assert own == sorted(own)


def test_a_hook_event_is_placed_by_its_joins_and_marked_so(timelines):
    for files in (stack(), stack().remove("*hooks-mux.log")):
        lines = story(timelines(files), unfolded=True)
        assert has_in_order(
            lines, "User:", "Hook SessionStart", "Hook PreToolUse", "Run created", "Hook PostToolUse"
        )
        assert all(line.startswith("~") for line in lines if "Hook PreToolUse →" in line)


def test_a_streak_of_stop_hooks_is_one_row(with_store):
    run = SdkRun(session=True).create()
    run.request("draft", "agent")
    for _ in range(6):
        run.stop_hook()
    made, store = with_store(run.files())
    journal = next(stream_of(a) for a in store.artifacts if a.format.name == "journal")
    stops = [line for line in story(made, stream=journal) if "Stop hook" in line]
    assert "×6" in stops[0]
    assert len(stops) <= 2  # The last is cited by a finding.


def test_each_request_of_a_trace_and_each_entry_of_a_checkpoint_is_a_row(timelines):
    requests = [line for line in story(timelines(stack("stream_cut"))) if "POST /" in line]
    assert ["✗" in line and "#1" in line for line in requests] == [False] * (len(requests) - 1) + [True]
    assert has_in_order(story(timelines(bundle(layout="checkpoint"))), "Plan", "started", "ended")


def test_any_folds_give_the_rows_that_they_hide_at_the_right_index(timelines):
    made, chance = timelines(stack("stop_hook_spin").merge(stack(seed=1).keep("*.ndjson"))), random.Random(0)
    heads = [row.key for row in rows(made.listing(100))]
    everything = [row.key for row in rows(made.listing(100, unfolded=True))]
    hidden = [int(row.text.rpartition("+")[2]) for row in rows(made.listing(100)) if row.expanded is False]
    assert len(heads) + sum(hidden) == len(everything)
    for share in (0.1, 0.5, 1):
        opened = {key for key in heads if chance.random() < share}
        expected, head = [], None
        for key in everything:
            head = key if key in heads else head
            expected += [key] if key == head or head in opened else []
        listing = made.listing(100, toggled=opened)
        assert [row.key for row in rows(listing)] == expected
        assert [listing.index_of(key) for key in expected[::7]] == list(range(len(expected)))[::7]


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("alpha", [1, 2]),
        ("Alpha", [2]),
        ("alpha !beta", [2]),
        ('"alpha beta"', [1]),
        ("it's", [3]),
        ('say"so', [3]),
        ("%_", []),
        ("name=al", [1, 2]),
        ("inner.name=al", [2]),
        ("code=7", [3]),
        ("name!=alpha", [3, 4]),
        ("line=4", [4]),
        ("path=log type=b", [2]),
        ("session=s-1", [1]),
        ("école", [4]),
    ],
)
def test_filter_terms(with_store, text, lines):
    records = [
        {"type": "a", "name": "alpha beta", "sessionId": "s-1"},
        {"type": "b", "inner": {"name": "Alpha"}, "sessionId": "s-12"},
        {"type": "c", "said": "it's", "other": 'say"so', "raw": '{"code": 7}'},
        {"type": "d", "place": "École"},
    ]
    made, store = with_store(
        {"log.ndjson": "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)}
    )
    assert [store.get(row.record).line for row in rows(made.listing(80, text=text))] == lines


def test_a_record_shows_long_text_in_full_and_unfolds_json_in_strings(opened):
    document = {"raw": json.dumps({"a.b": {"id": 7}}), "out": "first\nsecond " + "word " * 60 + "last"}
    record = opened({"a.json": json.dumps(document)}).store.get(1)
    shown = record_view.rows(record, 40, Folds(), field="raw.a.b.id")
    lines = [row.text.strip() for row in shown]
    assert has_in_order(lines, "raw  JSON in a string", "id  7", "first", "second word", "last")
    assert max(len(row.text) for row in shown) <= 40
    assert [row.text.strip() for row in shown if row.field == "raw.a.b.id"] == ["id  7"]
    assert value_at(record.data, "raw.a.b.id") == 7
    assert "id  7" not in [
        row.text.strip() for row in record_view.rows(record, 40, Folds(frozenset([shown[0].key])))
    ]


def test_the_next_record_with_an_identifier_is_the_next_in_the_order(with_store):
    made, store = with_store(stack())
    order = made.order()
    for known in mentions.known(store, most=6):
        naming = store.database.rows(mentions.naming(store, known.identifier, known.scenario))
        positions = sorted({order.entry(record).position for (record,) in naming})
        for number, position in list(enumerate(positions))[:: len(positions) // 2 or 1]:
            for backwards, expected in ((False, (number + 1) % len(positions)), (True, number - 1)):
                found = order.next_naming(known.identifier, known.scenario, position, backwards=backwards)
                assert found.position == positions[expected]
