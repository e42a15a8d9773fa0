"""The screen shows what matters, once."""

import pytest

from builder import SdkRun, World, bundle, month_of_runs, stack
from builder.month import MINUTE
from evtui.tui import bars
from tests.driver import explore

SMALL = (80, 24)


def tone_of(screen, label):
    items = bars.tabs(screen.explorer.evidence, screen.place, 160)
    return next(span.tone for item in items for span in item.segments if span.text.strip() == label)


async def test_a_tab_with_nothing_in_it_is_dimmed(on_disk):
    async with explore(on_disk(SdkRun().create().task("plan").complete().files())) as screen:
        assert [tone_of(screen, label) for label in ("Timeline", "Hooks", "Replay")] == [
            "plain",
            "dim",
            "dim",
        ]


@pytest.mark.large
async def test_the_joins_take_only_the_lines_that_they_need(on_disk):
    async with explore(on_disk(SdkRun().create().task("plan").complete().files())) as screen:
        heights = []
        for key in "gj":
            await screen.press(key)
            assert screen.panes.joins.outer_size.height == len(screen.panes.joins.listing) + 2
            heights.append(screen.panes.joins.outer_size.height)
        assert heights[0] < heights[1]


async def test_the_timeline_has_titles_names_runs_and_marks_a_long_gap(on_disk):
    world = World()
    first = SdkRun(world).create()
    first.resolve(first.request("plan-phase", title="Plan the release")).complete()
    world.now += 300 * MINUTE
    second = SdkRun(world).create().complete()
    async with explore(
        on_disk({**world.files(), "notes.txt": "Remember the milk"}), view="timeline"
    ) as screen:
        listing = screen.panes.main.listing
        rows = [row.text for row in listing.window(0, len(listing))]
    (asked,) = [row for row in rows if "Asked agent: Plan the release" in row]
    assert first.id[-6:] in asked and second.id[-6:] in rows[-1]
    assert sum("5 h later" in row for row in rows) == 1
    assert not any("plan-phase" in row or "run.json" in row for row in rows)


@pytest.mark.large
async def test_short_columns_stay_in_sight_beside_a_long_one(on_disk):
    async with explore(on_disk(stack()), size=SMALL) as screen:
        await screen.submit(";", "select repeat('long ', 90) as words, 6 * 7 as answer")
        assert screen.panes.main.listing.window(0, 3)[-1].text.rstrip().endswith("42")
        assert " 42" in screen.text


@pytest.mark.large
@pytest.mark.parametrize(
    ("files", "view", "sought"),
    [(stack, "run", "tools/capture"), (lambda: month_of_runs(runs=6), "graph", "pending")],
)
async def test_search_opens_the_fold_that_hides_a_match(on_disk, files, view, sought):
    async with explore(on_disk(files()), view=view) as screen:
        listing = screen.panes.main.listing
        assert not any(sought in row.text for row in listing.window(0, len(listing)))
        await screen.submit("/", f'"{sought}"')
        assert sought in screen.row


@pytest.mark.large
async def test_a_ledger_gap_is_marked_where_it_is(on_disk):
    async with explore(on_disk(bundle("entry_deleted")), view="replay") as screen:
        listing = screen.panes.detail.listing
        rows = [row.text for row in listing.window(0, len(listing))]
        (gap,) = [number for number, row in enumerate(rows) if "✗ gap" in row]
        assert 0 < gap < len(rows) - 1


@pytest.mark.large
async def test_the_graph_does_not_repeat_that_no_session_is_recorded(on_disk):
    async with explore(on_disk(month_of_runs(runs=5)), view="graph") as screen:
        assert screen.text.count("SDK run …") >= 5 and "no session" not in screen.text


@pytest.mark.large
async def test_hashes_come_last_in_the_record(on_disk):
    async with explore(on_disk(SdkRun().create().task("plan").complete().files()), view="timeline") as screen:
        await screen.down_to("Asked agent")
        listing = screen.panes.record.listing
        text = "\n".join(row.text for row in listing.window(0, len(listing)))
    assert text.index("taskDefRef") < text.index("invocationHash") < text.index("checksum")
