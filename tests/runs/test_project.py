"""A project's owner at 80x24, with thirty runs."""

import pytest

from builder import SdkRun, World, month_of_runs
from builder.month import QUESTION
from evtui.views import overview
from evtui.views.run import table
from tests.driver import explore

SMALL = (80, 24)


@pytest.fixture(scope="module")
def month(tmp_path_factory):
    files, folder = month_of_runs(seed=8), tmp_path_factory.mktemp("month")
    files.write(folder)
    return folder, files.ids


@pytest.mark.large
async def test_the_table_has_one_line_for_each_run_and_the_newest_first(month):
    async with explore(month[0], size=SMALL) as screen:
        listing = screen.panes.main.listing
        ids = [row.identifier.value for row in listing.window(0, len(listing)) if row.identifier]
        assert screen.place.view == "overview" and len(listing) == 32
        assert ids == sorted((path.name for path in (month[0] / ".a5c/runs").iterdir()), reverse=True)


@pytest.mark.large
async def test_which_run_went_wrong_and_what_is_waiting(month):
    async with explore(month[0], size=SMALL) as screen:
        assert "1 waits for you" in screen.text
        await screen.press("S", "enter")
        assert screen.place.run == month[1]["failed"] and "plan.rollout.regions" in screen.text
        await screen.press("[", "j", "enter")
        assert f"Waits for you: {QUESTION}" in screen.text and "Cannot read" not in screen.text


@pytest.mark.large
async def test_where_the_hours_went(month):
    async with explore(month[0], size=SMALL) as screen:
        await screen.press("S", "S", "enter")
        assert screen.place.run == month[1]["overnight"] and "waiting for a person 10 h" in screen.text
        await screen.press("S")
        assert "Is it ready to merge?" in screen.row


@pytest.mark.large
async def test_which_was_retried_and_what_it_answered(month):
    async with explore(month[0], size=SMALL) as screen:
        await screen.press("S", "S", "S", "enter")
        assert "Run the tests (3 tries)" in screen.text
        await screen.press("j")
        assert "Keep the change small." in screen.text and "Two modules change" in screen.text


@pytest.mark.large
async def test_every_view_keeps_to_the_run_until_it_is_widened(month):
    folder, ids = month
    async with explore(folder, run=ids["retried"]) as screen:
        for view in "1236":
            await screen.press(view)
            assert f"only run …{ids['retried'][-8:]} of 30" in screen.text
            assert "rollout" not in screen.text and ids["failed"][-8:] not in screen.text
        await screen.submit(";", "select 'runs: ' || count(distinct sdk_run) || '.' from journal")
        assert "runs: 1." in screen.text
        await screen.press("escape", "1", "W")
        assert not screen.place.run and "Cannot read properties" in screen.text


@pytest.mark.large
async def test_the_table_is_filtered_by_what_its_lines_have_no_room_for(month):
    async with explore(month[0], size=SMALL) as screen:
        await screen.submit("f", "new schema")
        assert "shop/migrate" in screen.row and "add-feature" not in screen.text


@pytest.mark.large
async def test_the_palette_finds_runs_and_tasks_by_name(month):
    folder, ids = month
    async with explore(folder, size=SMALL) as screen:
        await screen.submit(":", "copy the orders")
        assert (screen.place.run, screen.place.view) == (ids["asking"], "run")
        assert "Copy the orders" in screen.row
        await screen.submit(":", "shop/rollout")
        assert screen.place.run == ids["failed"]


@pytest.mark.large
async def test_c_compares_two_runs_and_x_exports_one(month, tmp_path):
    async with explore(month[0], size=SMALL) as screen:
        await screen.press("S", "G", "c", "g", "c")
        assert screen.place.view == "comparison" and screen.place.compared_run == month[1]["failed"]
        assert "PASS" in screen.text and "FAIL" in screen.text
        await screen.press("[")
        await screen.submit("x", str(tmp_path / "one.html"))
    page = (tmp_path / "one.html").read_text(encoding="utf-8")
    assert "Plan the rollout" in page and "add-feature" not in page


def test_the_table_counts_bare_folders_and_does_not_list_them(diagnosed):
    world = World()
    for process in ("build", "deploy"):
        SdkRun(world, process=process).create().task(process).complete()
    for _ in range(5):
        SdkRun(world, process="bare-run").create()
    rows = overview.of_runs(diagnosed(world.files()), 100, frozenset(), "newest first")
    assert "5 empty bare-run folders" in rows[0].text
    assert [row.text.split()[1] for row in rows if row.key.startswith("run:")] == ["deploy", "build"]


@pytest.mark.large
async def test_the_table_comes_back_on_the_run_that_was_chosen(month):
    async with explore(month[0], size=SMALL, run=month[1]["asking"]) as screen:
        await screen.press("0")
        assert "shop/migrate" in screen.row
        await screen.submit("f", "you")
        assert "shop/migrate" in screen.row and "add-feature" not in screen.text


@pytest.mark.large
async def test_search_finds_a_task_by_what_it_answered(month):
    async with explore(month[0], size=SMALL, run=month[1]["retried"]) as screen:
        await screen.submit("/", '"rounded twice"')
        assert "Mend what fails" in screen.row


@pytest.mark.parametrize(
    ("end", "why"),
    [
        (
            lambda run: run.task("deploy", error="no route"),
            "is dead: task deploy ended in the error “no route”",
        ),
        (lambda run: run.task("deploy").fail("no region"), "failed: “no region”"),
        (lambda run: run.cancel(run.request("deploy")), "stalled after task deploy was cancelled"),
        (lambda run: run.cancel(run.request("deploy")).fail("no region"), "failed: “no region”"),
        (lambda run: run.task("deploy"), "stalled after task deploy"),
    ],
)
def test_the_table_says_why_with_the_findings_sentence(diagnosed, end, why):
    (listed,) = table.listed_runs(diagnosed(end(SdkRun().create()).files()))
    assert listed.reason.startswith(why)
