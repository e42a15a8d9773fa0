"""`evtui history`, its grid in the explorer, and `evtui diff` of two matrices."""

import json

import pytest

from builder import Files, SdkRun, World, stack
from builder.nights import FIRST_NIGHT, night
from builder.world import DAY_MS
from evtui.browsing import nights as reading
from evtui.compare.history import Cause, History, Night, Result
from evtui.model.runner.lanes import Named, lane_names
from evtui.tui.history import HistoryApp
from evtui.views import overview
from evtui.views.history import Grid
from tests.remote.servers import zipped


def history(**lanes):
    """In a lane's text, a dot is a pass, a letter a cause, `-` a skip and a space a night without the lane."""

    def result(name, mark):
        verdict = {".": "pass", "-": "skip"}.get(mark, "fail")
        return Result(
            Named(name, name),
            verdict,
            Cause(mark, "rule", f"Cause {mark}.") if mark.isalpha() else None,
            {},
            None,
        )

    lanes = {
        "other": "." * len(next(iter(lanes.values()))),
        "third": "." * len(next(iter(lanes.values()))),
        **lanes,
    }
    columns = enumerate(zip(*lanes.values(), strict=True), 1)
    return History(
        [
            Night(
                str(number),
                [result(name, mark) for name, mark in zip(lanes, marks, strict=True) if mark != " "],
            )
            for number, marks in columns
        ]
    )


def states(found):
    return {lane.name: (lane.state, lane.since and lane.since.name) for lane in found.lanes}


@pytest.mark.parametrize(
    ("marks", "state", "since"),
    [
        ("....", "passing", "1"),
        ("...A", "new", "4"),
        (".AAB", "new", "4"),
        (".A.A.B", "new", "6"),
        ("..AA", "persistent", "3"),
        ("AAAA", "persistent", "1"),
        (".ABA", "persistent", "2"),
        (".A A", "persistent", "2"),
        (".A-A", "persistent", "2"),
        (".A.AAA", "persistent", "4"),
        (".A.A", "flaky", "2"),
        ("A.B.", "flaky", "1"),
        (".A.A.......", "passing", "5"),
        (".AA.", "fixed", "4"),
        (".A..", "passing", "3"),
        ("..A ", "new", "3"),
        (". .-", "passing", "1"),
        ("-- -", "skipped", None),
    ],
)
def test_a_lanes_state(marks, state, since):
    assert states(history(lane=marks))["lane"] == (state, since)


def test_an_outage_is_said_once_and_makes_no_lane_flaky_or_fixed():
    found = history(a=".Q..Q.", b=".Q.AQ.", c=".Q..Q.", d="AQAAQA", e=".Q..Q.")
    assert [([night.name for night in each.nights], len(each.lanes)) for each in found.outages] == [
        (["2"], 5),
        (["5"], 5),
    ]
    assert {name: state for name, (state, _) in states(found).items() if name in "abd"} == {
        "a": "passing",
        "b": "fixed",
        "d": "persistent",
    }


def test_lanes_that_come_to_one_cause_one_by_one_or_are_few_are_no_outage():
    assert history(a=".AAA", b="..AA", c="...A").outages == history(a=".A", b=".A").outages == []
    (outage,) = history(a=".AAA", b=".AAA", c=".AAA").outages
    assert len(outage.nights) == 3


def several(*names):
    return [Named(name, name) for name in names]


@pytest.mark.parametrize(
    ("one", "other", "lanes"),
    [
        (several("live-stack-7-a", "live-stack-7-b"), several("a", "b"), ["a", "b"]),
        (several("dl/e2e-8812-a (1)", "dl/e2e-8812-b"), several("e2e-8813-a", "e2e-8813-b"), ["a", "b"]),
        (several("a-2026-05-01", "b-2026-05-01"), several("a-2026-05-02", "b-2026-05-02"), ["a", "b"]),
        (
            several("a-20250514", "b-20250514"),
            several("a-20250514", "b-20250514"),
            ["a-20250514", "b-20250514"],
        ),
        (several("job-101", "job-102"), several("job-101", "job-102"), ["job-101", "job-102"]),
        (
            several("live-stack-7-a", "published-7-a"),
            several("live-stack-8-a", "published-8-a"),
            ["live-stack-a", "published-a"],
        ),
        ([Named("monday", "live-stack-7-a.zip")], [Named("a", "artifact.zip")], ["a"]),
        ([Named("live-stack-7-a.zip", "")], [Named("live-stack-8-a (2).zip", "logs")], ["a"]),
        (several("a-1", "b-1-1", "b-2-1"), several("a-2", "b-1-2", "b-2-2"), ["a", "b-1", "b-2"]),
        (several("a-8812-1", "b-8812-1"), several("a-8813-2", "b-8813-2"), ["a", "b"]),
        (several("a-a3f9c21", "b-a3f9c21"), several("a-c0ffee5", "b-c0ffee5"), ["a", "b"]),
        (several("shard (1)", "shard (2)"), several("shard (1)", "shard (2)"), ["shard (1)", "shard (2)"]),
        ([Named("monday", "")], [Named("tuesday", "")], ["all"]),
    ],
)
def test_a_lane_keeps_its_name(one, other, lanes):
    assert lane_names([one, other]) == [lanes, lanes]


@pytest.mark.parametrize(
    ("one", "other", "lanes"),
    [
        (several("a-18", "a-20", "b-18", "b-20"), several("a-18", "b-18"), ["a-18", "b-18"]),
        (several("dl/e2e-812-a", "dl/e2e-812-b"), [Named("monday", "dl/e2e-813-a")], ["a"]),
        (several("a", "b"), [Named("a", "a"), Named("a (2)", "a.zip")], ["a", "a"]),
    ],
)
def test_a_night_with_fewer_lanes_or_one_lane_twice(one, other, lanes):
    assert lane_names([one, other])[1] == lanes


def test_a_lane_continues_when_the_model_in_its_name_changes_but_not_beside_the_old_one():
    old, new, other = (Named(f"cli.{model}", "x", f"p/{model}") for model in ("gpt-5.5", "gpt-5.6", "gpt-4"))
    assert lane_names([[old, other], [new, other]]) == [["cli.gpt-5.6", "cli.gpt-4"]] * 2
    assert lane_names([[old, other], [new, other], [old, new]])[0] == ["cli.gpt-5.5", "cli.gpt-4"]


@pytest.mark.parametrize("given", ["1 2 ? 4", "4 ? 2 1", "2 ? 4 1"])
def test_a_night_without_a_time_keeps_its_place(given):
    nights = [
        Night(name, [Result(Named("a", "a"), "pass", None, {}, int(name) if name.isdigit() else None)])
        for name in given.split()
    ]
    assert [each.name for each in History(nights).nights] == ["1", "2", "?", "4"]


def test_the_grid_sets_apart_a_lane_that_stopped_running_and_an_outage():
    grid = Grid(history(gone=".A ", a="..Q", b="..Q", c="..Q"))
    assert grid.headline.endswith("3 new, 2 passing, 1 not run last night; 3 in an outage")
    rows = [row.text for row in grid.rows(80)]
    assert rows[1].endswith("new, outage") and rows[-1].endswith("was new")


def test_another_error_under_one_fingerprint_is_quoted():
    def labels(*errors):
        causes = (Cause("same", "rule", f"It failed: “{error}”.") for error in errors)
        found = History([Night("n", [Result(Named("a", "a"), "fail", each, {}, None)]) for each in causes])
        return [label for label, _ in Grid(found).lane(found.lanes[0])]

    assert "The error changed" in labels("no manifest", "disk full")
    assert "The error changed" not in labels("timeout after 12 s", "timeout after 31 s")


@pytest.mark.large
def test_folders_with_sdk_runs_are_lanes_unless_one_is_a_home_folder(evtui, on_disk):
    def run(seed, fails, day):
        world = World(seed)
        world.now = FIRST_NIGHT + day * DAY_MS
        made = SdkRun(world).create()
        return (made.fail("broke") if fails else made.task("build").complete()).files()

    def two(first, second, fails):
        return on_disk(Files().merge(run(1, fails, day=fails), first).merge(run(2, True, day=fails), second))

    good, bad = two("ci/node-20", "ci/node-22", fails=False), two("ci/node-20", "ci/node-22", fails=True)
    lanes = evtui("history", good, bad, "--format", "json").json["lanes"]
    assert [(lane["name"], lane["state"]) for lane in lanes] == [
        ("node-20", "new"),
        ("node-22", "persistent"),
    ]
    assert "node-20: pass → fail" in evtui("diff", good, bad).out
    assert len(evtui("history", two("work", "home", fails=True), "--format", "json").json["lanes"]) == 1


@pytest.mark.large
def test_a_cut_archive_is_its_lanes_result_and_a_night_without_evidence_is_named(evtui, tmp_path):
    for number in (0, 1):
        for lane in "ab":
            (tmp_path / str(number)).mkdir(exist_ok=True)
            night(number, {lane: "."}).zip(tmp_path / str(number) / f"e2e-881{number}-{lane}.zip")
    (cut := tmp_path / "1/e2e-8811-b.zip").write_bytes(cut.read_bytes()[:40])
    (tmp_path / "empty").mkdir()
    (saved := tmp_path / "2.json").write_text(evtui("check", tmp_path / "empty", "--format", "json").out)
    found = evtui("history", tmp_path / "0", tmp_path / "1", saved, "--format", "json").json
    assert {lane["name"]: lane["verdicts"][1] for lane in found["lanes"]} == {"a": "pass", "b": "incomplete"}
    assert "left no evidence" in found["unreadable"][0]
    assert evtui("diff", saved, saved).code == 2


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    """Three nights: folders, hand-downloaded zips, and one archive. The SDK was upgraded before the last."""
    folder = tmp_path_factory.mktemp("nights")
    night(0, {"claude": ".", "codex": "S"}).write(folder / "wed")
    second = night(1, {"claude": ".", "codex": " "})
    (top,) = {path.partition("/")[0] for path in second}
    Files({f"{top}.zip": zipped({path.partition("/")[2]: text for path, text in second.items()})}).write(
        folder / "thu"
    )
    night(2, {"claude": "F", "codex": "S"}, version="aug").zip(folder / "fri.zip")
    return [folder / name for name in ("fri.zip", "wed", "thu")]


def test_nights_are_ordered_by_their_evidence_and_a_broken_lane_says_what_changed(evtui, nights):
    found = evtui("history", *nights, "--format", "json").json
    assert [each["name"] for each in found["nights"]] == ["wed", "thu", "fri.zip"]
    assert [(lane["name"], lane["state"], lane["since"], lane["verdicts"]) for lane in found["lanes"]] == [
        ("claude", "new", "fri.zip", ["pass", "pass", "fail"]),
        ("codex", "persistent", "wed", ["fail", None, "fail"]),
    ]
    claude = found["lanes"][0]
    assert claude["lastGood"] == "thu" and "SDK version" in [change["name"] for change in claude["changed"]]
    assert claude["firstDivergence"].startswith("The runs diverge at SDK task")


@pytest.mark.large
def test_saved_reports_give_the_same_grid_and_an_unreadable_night_is_named(evtui, nights, tmp_path):
    for path in nights:
        report = evtui("check", path, "--format", "json").out
        (tmp_path / f"{path.stem}.json").write_text(
            report, encoding="utf-16" if path.stem == "wed" else "utf-8"
        )
    (tmp_path / "cut.json").write_text(report[:900])
    (tmp_path / "bad.zip").write_bytes(b"PK\x03\x04 and no more")
    given = [*tmp_path.glob("*.*"), tmp_path / "gone"]
    found = evtui("history", *given, "--format", "json").json
    assert [(lane["state"], lane["verdicts"]) for lane in found["lanes"]] == [
        ("new", ["pass", "pass", "fail"]),
        ("persistent", ["fail", None, "fail"]),
    ]
    assert sorted(each.split()[0] for each in found["unreadable"]) == ["bad.zip", "cut.json", "gone"]
    for format in ("text", "markdown"):
        out = " ".join(evtui("history", *given, "--format", format).out.split())
        assert "2 lanes over 3 nights: 1 new, 1 persistent" in out and "cut.json cannot be read" in out
        assert "SDK version 5.0.0 → 6.0.0" in out and "needs the evidence of both nights" in out
    assert evtui("history", tmp_path / "gone").code == 2
    assert evtui("--history", *given).out == evtui("history", *given).out


def test_reports_of_an_earlier_release_are_taken_in_the_order_given(evtui, tmp_path):
    for number, fault in enumerate(["run_failed", None]):
        files = (
            Files()
            .merge(stack(fault), f"live-stack-{number}-a")
            .merge(stack(seed=1), f"live-stack-{number}-b")
        )
        report = evtui("check", files, "--format", "json").json
        for scenario in report["scenarios"]:
            del scenario["folder"], scenario["startedAt"], scenario["endedAt"]
        (tmp_path / f"{number}.json").write_text(json.dumps(dict(reversed(report.items()))))
    assert "a: new on night 2 (0.json)" in evtui("history", tmp_path / "1.json", tmp_path / "0.json").out


@pytest.mark.parametrize("width", [40, 78, 158])
def test_the_grid_fits_and_ends_in_the_last_night(width):
    rows = list(Grid(history(**{"a-long-lane-name-" * 4: "." * 59 + "A"})).rows(width))
    assert max(len(row.text) for row in rows) <= width
    assert rows[0].text.endswith("60  State") and rows[1].text.endswith("A  new")


async def test_a_cell_opens_its_night_or_compares_it_with_the_last_good_one(nights):
    async def chosen(*keys):
        app = HistoryApp(found)
        async with app.run_test(size=(80, 24)) as pilot:
            await pilot.press(*keys)
        if (choice := app.return_value) is None:
            return None
        with reading.workspace_of(choice.lane, *choice.nights) as workspace:
            workspace.load()
            return [each.cause and each.cause.rule for each in workspace.diagnoses()]

    with reading.read(
        list(map(str, nights)), each=False, artifacts=(), on_progress=lambda step: None
    ) as found:
        assert await chosen("j", "enter") == ["transport.cut"]
        assert await chosen("left", "enter") == [None]
        assert set(await chosen("c")) == {None, "sdk.failed"}
        assert await chosen("j", "left", "enter") is await chosen("j", "c") is None


def test_diff_pairs_the_lanes_of_two_matrices(evtui):
    good = night(0, {"claude": ".", "codex": ".", "gemini": "."})
    ran = evtui("diff", good, night(1, {"claude": "S", "codex": "."}), "--format", "json")
    assert (ran.code, [(lane["name"], lane["diverges"]) for lane in ran.json["lanes"]]) == (
        1,
        [("claude", True), ("codex", False), ("gemini", False)],
    )
    ran = evtui("diff", good, night(1, {"claude": ".", "codex": "."}))
    assert ran.code == 0 and "Did not run on both sides: gemini (pass → absent)" in ran.out
    assert "no lane in common" in evtui("diff", good, night(1, {"pi": ".", "amp": "."})).err


def test_the_overview_says_what_keeps_coming_back(diagnosed):
    def lines(*failing):
        files = Files()
        for seed, task in enumerate(failing):
            files.merge(
                SdkRun(World(seed)).create().task(task, error=f"{task} broke").fail(f"{task} broke").files()
            )
        rows = overview.of_runs(diagnosed(files), 120, frozenset(), "newest first")
        return [row.text.strip() for row in rows if row.key.startswith("recurring:")]

    cause, task = lines("deploy", "lint", "deploy")
    assert cause.startswith("2 of 3 runs  failed") and "deploy broke" in cause
    assert task == "2 of 3 runs  task Deploy failed or was tried again"
    assert lines("deploy", "lint") == []
