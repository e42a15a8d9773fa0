"""What is derived from a followed log grows with it, and is at each step what a new load would give."""

import os
import random

import pytest

from builder import ClaudeSession, GatewayLog, SdkRun, World
from evtui.analysis.timeline import arranging
from evtui.analysis.timeline.arranging import arrange
from evtui.analysis.timeline.layout import TimelineLayout
from evtui.store.query import events, mentions
from evtui.store.schema import SESSION_FIELDS
from evtui.workspace import Workspace


def a_run_in_steps(chance):
    """The files after each step. A run's ID is printed before its folder exists."""
    world = World(chance.randrange(1000))
    log, session = GatewayLog(world).start(), ClaudeSession(world).prompt("Go on.")
    run = SdkRun(world)
    for _ in range(6):
        log.shell("ls", f"Next is {run.id}")
    yield world.files()
    run.create()
    for number in range(10):
        steps = [
            lambda: log.turn().delta("Half a "),
            lambda: log.delta("thought.").end_message(),
            lambda: log.shell("make", f'{{"runId": "{run.id}"}}'),
            lambda: log.call("sleep 9"),
            lambda: run.task("lint"),
            lambda: session.shell("pwd"),
        ]
        chance.choice(steps)()
        if number == 7:
            world.now += chance.choice([-60_000, 3_600_000])
        yield world.files()


def derived(workspace):
    store, (scenario,) = workspace.store, workspace.scenarios()
    order = arrange(store, scenario.artifacts, TimelineLayout(scenario).hints, is_live=True)
    own_events = f"(SELECT COLUMNS(lambda name: name NOT IN {SESSION_FIELDS}) FROM {events.table(store)})"
    tables = (mentions.table(store), own_events)
    rows = [sorted(map(repr, store.database.rows(f"FROM {table}"))) for table in tables]
    return order, (rows, events.stated(store)), order.between(0, order.size)


@pytest.mark.large
@pytest.mark.parametrize("seed", range(int(os.environ.get("EVTUI_FUZZ_ROUNDS", "4"))))
def test_appending_gives_what_building_anew_does(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(arranging, "OVERLAP", 25)
    steps = a_run_in_steps(random.Random(seed))
    next(steps).write(tmp_path / "run")
    with Workspace(tmp_path / "run", follow=True) as followed:
        followed.load()
        derived(followed)
        store, continued = followed.store, 0
        for files in steps:
            files.write(tmp_path / "run")
            followed.catch_up([str(tmp_path / "run")])
            order, *appended = derived(followed)
            continued += order._base is not None
            carried, store.carried = store.carried, {}
            store.settle()
            _, *anew = derived(followed)
            assert anew[0] == appended[0]
            assert anew[1] == appended[1]
            store.carried |= {key: value for key, value in carried.items() if key[0] == "order"}
        assert continued


@pytest.mark.parametrize(
    "id", ["call_abcDEFghi", "7abcdefg", "abc7defg", "abcdefg7", "sess-2026-a", "_" * 8 + "x", "a_bcdefgh"]
)
@pytest.mark.parametrize("others", [0, 30])
def test_prose_is_joined_to_an_identifier_that_only_a_later_file_names(on_disk, id, others):
    folder = on_disk({"notes.txt": f"see {id}.\nnot x{id}\nnor {id}-b\n"})
    named = [id, *(f"{chr(97 + number % 26) * (1 + number // 26)}_other_one" for number in range(others))]
    with Workspace(folder, follow=True) as followed:
        followed.load()
        assert not list(followed.query("FROM mentions").rows)
        (folder / "later.ndjson").write_text("".join(f'{{"sessionId": "{each}"}}\n' for each in named))
        followed.catch_up([str(folder)])
        found = followed.query(
            "SELECT value, line FROM mentions JOIN records ON id = record WHERE strength = 'text'"
        )
        assert list(found.rows) == [(id, 1)]
