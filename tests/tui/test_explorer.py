import json
import os
import re
import sys
import threading
import zipfile
from contextlib import nullcontext
from pathlib import Path

import pytest

from builder import GatewayLog, Hooks, SdkRun, World, bundle, stack
from evtui.browsing import Reader
from evtui.tui import keys
from evtui.tui.commands.sharing import editor_command
from tests.driver import explore


def long_log(calls):
    log = GatewayLog().start("Tidy up")
    for number in range(calls):
        log.shell(f"step {number}", "done")
    return log.finish().files()


@pytest.mark.parametrize(
    ("files", "view"),
    [
        (lambda: stack("run_failed"), "findings"),
        (stack, "run"),
        (bundle, "replay"),
        (lambda: long_log(1), "timeline"),
        (lambda: Hooks(World()).bootstrap().invoke("before").files(), "hooks"),
        (lambda: {"a.txt": "one", "b.txt": "two"}, "files"),
    ],
)
async def test_it_opens_on_the_view_that_suits_the_evidence(on_disk, files, view):
    async with explore(on_disk(files())) as screen:
        assert screen.place.view == view


async def test_moving_does_not_lay_out_the_screen_again(on_disk, monkeypatch):
    async with explore(on_disk(long_log(5)), size=(80, 24)) as screen:
        await screen.pilot.pause()
        start, layouts = screen.row, []
        monkeypatch.setattr(screen.panes, "_refresh_layout", lambda *_, **__: layouts.append(True))
        await screen.press("j", "j")
        await screen.pilot.pause()
        assert screen.row != start
        assert not layouts


async def test_an_empty_folder_ends_it_with_the_reason(on_disk):
    async with explore(on_disk({}), settled=False) as screen:
        await screen.until(lambda: screen.explorer.load_error)
        assert "no files" in str(screen.explorer.load_error)


@pytest.mark.large
async def test_a_matrix_opens_on_the_overview_and_two_scenarios_compare(on_disk):
    files = stack().copy().remove("*").merge(stack(), "a").merge(stack("stream_cut", seed=1), "b")
    folder = on_disk(files.merge(stack("run_failed", seed=2), "c"))
    async with explore(folder) as screen:
        assert "2 failed" in screen.text
        await screen.down_to("✗ b")
        await screen.press("enter")
        assert (screen.place.scenario, screen.place.view) == ("b", "findings")
        await screen.press("[")
        assert "✗ b" in screen.row
        await screen.down_to("✓ a")
        await screen.press("c")
        await screen.down_to("✗ c")
        await screen.press("c")
        assert "a against c" in screen.text
        assert "diverge" in screen.text
    async with explore(folder / "c", folder / "a", compare=True) as screen:
        assert (screen.place.baseline, screen.place.scenario) == ("c", "a")


@pytest.mark.large
async def test_search_opens_the_fold_that_hides_a_match_and_closes_it_on_leaving(on_disk):
    async with explore(on_disk(long_log(3))) as screen:
        folded = len(screen.panes.main.listing)
        await screen.submit("/", "hook_zero")
        assert "hook_zero_subscribers" in screen.row
        assert "Match 1 of 3" in screen.text
        first, opened = screen.record, len(screen.panes.main.listing)
        await screen.press("n")
        assert screen.record.seq > first.seq
        await screen.press("N", "N")
        assert "Match 3 of 3" in screen.text
        assert folded < len(screen.panes.main.listing) <= opened
        await screen.press("/", *"absentt", "backspace", "enter")
        assert "No match for absent" in screen.text


@pytest.mark.large
async def test_a_filter_is_restored_by_going_back(healthy):
    async with explore(healthy[0], view="timeline") as screen:
        await screen.submit("f", "type=EFFECT_ !resolved")
        assert len(screen.panes.main.listing) == 2
        await screen.press("j")
        row = screen.row
        await screen.press("escape")
        assert (screen.place.query, screen.record.seq) == ("", 4)
        await screen.press("[")
        assert (screen.place.query, screen.row) == ("type=EFFECT_ !resolved", row)
        await screen.press("4")
        await screen.submit("f", "posttool")
        assert [row.text.count("PostToolUse") for row in screen.panes.main.listing.rows] == [1, 1, 1]
        await screen.submit("f", "nothing'\"\\")
        assert "Nothing matches" in screen.text


@pytest.mark.large
async def test_sql_shows_errors_and_its_rows_lead_to_records(healthy):
    async with explore(healthy[0]) as screen:
        await screen.press("7")
        assert "hook_events" in screen.text
        await screen.press("6")
        assert screen.place.view == "files"
        await screen.submit(";", "SELECT nope FROM records")
        assert '"nope" not found' in screen.text
        await screen.press("escape")
        await screen.submit(";", "SELECT id, type FROM journal ORDER BY seq")
        await screen.press("escape", "j", "enter")
        assert (screen.place.view, screen.record.seq) == ("timeline", 2)
        await screen.press("[")
        assert "EFFECT_REQUESTED" in screen.row
        assert "FROM journal" in screen.text


@pytest.mark.large
async def test_what_is_being_typed_survives_the_arrival_of_rows(healthy):
    async with explore(healthy[0]) as screen:
        screen.send(";", *"FROM q1")
        await screen.resize(100, 30)
        assert screen.panes.editor.text == "FROM q1"
        await screen.press("escape", "3")
        screen.send("r", "f", "q")
        await screen.settle()
        await screen.press("q")
        assert screen.panes.prompt.value == "qq"


@pytest.mark.large
async def test_escape_cancels_a_query_that_would_never_end(healthy):
    async with explore(healthy[0]) as screen:
        await screen.press(";")
        screen.send(*"SELECT max(hash(range)) FROM range(10000000000000)", "enter")
        await screen.until(lambda: "esc cancels" in screen.text)
        await screen.press("escape")
        assert "Cancelled." in screen.text
        await screen.until(lambda: not any(thread.name == "evtui-main" for thread in threading.enumerate()))


@pytest.mark.large
async def test_the_first_rows_take_keys_while_the_rest_loads(on_disk, monkeypatch):
    release, report = threading.Event(), Reader._report

    def held(reader, progress):
        report(reader, progress)
        if reader._has_preview:
            release.wait()

    monkeypatch.setattr(Reader, "_report", held)
    async with explore(on_disk(long_log(500)), settled=False) as screen:
        try:
            await screen.until(lambda: "User: Tidy up" in screen.text and "loading" in screen.text)
            screen.send("j", "j", "o")
            await screen.until(lambda: "Next with tool call" in screen.text)
            screen.send("[", "p")
            await screen.until(lambda: "Waiting for loading to end" in screen.text)
        finally:
            release.set()
        await screen.settle()
        assert screen.record.type == "tool_result"
        await screen.press("[")
        assert "step 0" in screen.row


@pytest.mark.large
async def test_the_first_rows_grow_while_the_rest_loads_and_the_cursor_stays(on_disk, monkeypatch):
    go_on, release, report = threading.Event(), threading.Event(), Reader._report

    def held(reader, progress):
        report(reader, progress)
        if reader._has_preview:
            go_on.wait()
        if progress.records > 60_000:
            release.wait()

    def rows():
        return int(re.search(r"\d+/(\d+)\s*$", screen.text)[1])

    monkeypatch.setattr(Reader, "_report", held)
    async with explore(on_disk(long_log(6000)), settled=False) as screen:
        try:
            await screen.until(lambda: "User: Tidy up" in screen.text)
            screen.send("j", "j")
            await screen.until(lambda: "step 0" in screen.row)
            at_first = rows()
            go_on.set()
            await screen.until(lambda: rows() > 5 * at_first)
            assert "step 0" in screen.row
            assert "while the rest load" in screen.text
        finally:
            go_on.set()
            release.set()


@pytest.mark.large
async def test_following_keeps_the_cursor_unless_it_is_at_the_end(on_disk):
    files = long_log(3)
    lines = files.text("*.ndjson").splitlines(keepends=True)
    (path,) = on_disk({files.find("*.ndjson"): "".join(lines[:20])}).iterdir()

    async def append(more, shown):
        with path.open("a") as log:
            log.writelines(more)
        await screen.until(lambda: shown in screen.text)
        await screen.settle()

    async with explore(path.parent, follow=True) as screen:
        assert screen.panes.main.is_at_end
        await screen.press("g", "j")
        row = screen.row
        await append(lines[20:-1], "step 2")
        assert screen.row == row
        await screen.press("G")
        await append(lines[-1:], "Run ended")
        assert "Run ended" in screen.row


@pytest.mark.large
async def test_evidence_stays_text_everywhere(on_disk):
    nasty = "[/bold][@click=app.quit]x\x1b[2J\u202e"
    files = GatewayLog().start(nasty).shell(nasty, nasty).finish().files()
    files.put(f"{nasty.replace('/', '')}.json", {nasty: nasty, "sessionId": nasty})
    async with explore(on_disk(files), view="timeline") as screen:
        assert r"[/bold][@click=app.quit]x\x1b[2J\u202e" in screen.row
        for key in ("G", "y", "t", "s", "o", "2", "6", "G", "ctrl+p", "escape", "?", "escape", "f"):
            await screen.press(key)
            assert not re.search("[\x1b\u202e]", screen.text)
        assert "\x1b" not in screen.app.clipboard


async def test_secrets_are_masked_until_revealed(case):
    folder, ids = case(stack("leaked_secret"))
    async with explore(folder, size=(260, 60)) as screen:
        await screen.press("tab", "z", "y")
        assert ids.secret not in screen.text + screen.app.clipboard
        await screen.press("R")
        assert ids.secret in screen.text
        assert "secrets shown" in screen.text
        await screen.press("R")
        assert ids.secret not in screen.text


async def test_y_copies_the_whole_identifier_or_the_value_under_the_cursor(healthy):
    folder, ids = healthy
    async with explore(folder, view="timeline") as screen:
        await screen.down_to("Session")
        await screen.press("y")
        assert screen.app.clipboard == ids.session
        await screen.press("tab")
        await screen.down_to("event")
        await screen.press("y")
        assert json.loads(screen.app.clipboard) == screen.record.get("event")


@pytest.mark.large
async def test_v_hands_the_file_to_the_editor_without_a_shell(on_disk, tmp_path, monkeypatch):
    folder, seen = on_disk({"a $(touch b); 'c.txt": "one\ntwo\n"}), tmp_path / "seen"
    script = f'import sys; open("{seen}", "w").write(repr(sys.argv[1:]))'
    monkeypatch.setenv("EDITOR", f"{sys.executable} -c '{script}'")
    async with explore(folder) as screen:
        monkeypatch.setattr(screen.app, "suspend", nullcontext)
        await screen.press("j", "v")
        assert seen.read_text() == repr(["+2", str(next(folder.iterdir()))])
        monkeypatch.setenv("EDITOR", str(tmp_path / "absent"))
        await screen.press("v")
        assert "Cannot start the editor" in screen.text
    monkeypatch.setenv("EDITOR", "code -w")
    assert editor_command("-x", 3) == ["code", "-w", "--goto", f"{os.getcwd()}/-x:3"]


@pytest.mark.large
async def test_x_exports_the_finding_or_the_marks_and_never_overwrites(mismatch, tmp_path):
    async with explore(mismatch[0]) as screen:
        await screen.press("x")
        assert "Export finding #1" in screen.text
        await screen.press("escape", "3", "m")
        await screen.submit("x", str(tmp_path / "out.zip"))
        (line,) = zipfile.ZipFile(tmp_path / "out.zip").read("evtui-records.ndjson").splitlines()
        assert screen.record.path in line.decode()
        written = (tmp_path / "out.zip").stat().st_mtime_ns
        await screen.submit("x", str(tmp_path / "out.zip"))
        assert "exists" in screen.text
        assert (tmp_path / "out.zip").stat().st_mtime_ns == written


@pytest.mark.large
async def test_the_mouse_selects_follows_and_changes_tabs(healthy):
    folder, ids = healthy

    async def click(text):
        y, line = next((y, line) for y, line in enumerate(screen.text.split("\n")) if text in line)
        await screen.pilot.click(offset=(line.index(text), y))
        await screen.settle()

    async with explore(folder) as screen:
        await click("Timeline")
        await click("started")
        assert screen.record.type == "session_start"
        await click(f"{ids.session[:8]} started")
        assert screen.place.query == f"session={ids.session}"
        await click("back")
        assert screen.place.query == ""


def colours(screen, text):
    strips = screen.app.screen._compositor.render_strips()
    return {segment.style.color for strip in strips for segment in strip if segment.text.startswith(text)}


async def test_an_identifier_has_one_colour_and_its_rival_another(mismatch):
    folder, ids = mismatch
    async with explore(folder) as screen:
        found = {ids.session: set(), ids.other_session: set()}
        for key in "123":
            await screen.press(key)
            for session, seen in found.items():
                seen |= colours(screen, session[:8])
        assert [len(seen) for seen in found.values()] == [1, 1]
        assert found[ids.session] != found[ids.other_session]
        await screen.press("T")
        assert colours(screen, ids.session[:8]).isdisjoint(found[ids.session])


async def test_with_no_color_the_cursor_is_reversed(healthy, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with explore(healthy[0], view="timeline") as screen:
        segments = [segment for strip in screen.app.screen._compositor.render_strips() for segment in strip]
        inks = {colour for segment in segments for colour in (segment.style.color, segment.style.bgcolor)}
        assert all(colour is None or colour.is_default for colour in inks)
        assert any(segment.style.reverse and "Scenario" in segment.text for segment in segments)


async def test_help_begins_with_the_focused_pane(healthy):
    async with explore(healthy[0], view="timeline", size=(80, 24)) as screen:
        await screen.press("?")
        assert "merged by time" in screen.text
        await screen.press("G")
        assert "wheel" in screen.text
        await screen.press("escape", "tab", "?")
        assert "The selected record" in screen.text


def test_each_key_does_one_thing_and_the_reference_is_current():
    names = [name for key in keys.KEYS.values() for name in key.keys.split()]
    assert len(names) == len(set(names))
    assert (Path(__file__).parents[2] / "docs/keys.md").read_text(encoding="utf-8") == keys.reference()


@pytest.mark.large
async def test_a_key_copies_the_fix(on_disk):
    files = stack("stale_session_env").remove("scenario.json")
    async with explore(on_disk(files)) as screen:
        assert "$ babysitter session:resume" in screen.text
        await screen.press("Y")
        assert screen.app.clipboard.startswith(f"babysitter session:resume --session-id {files.ids.session} ")
        assert "Copied the fix for #1" in screen.text
    async with explore(on_disk(stack("stream_cut"))) as screen:
        await screen.press("Y")
        assert "No command fixes #1" in screen.text
        assert screen.app.clipboard == ""


async def test_a_run_that_passed_with_a_warning_opens_with_it_in_sight(on_disk):
    run = SdkRun().create().task("review", value={"failed": 6}).task("notes").complete()
    async with explore(on_disk(run.files())) as screen:
        assert screen.place.view == "run"
        await screen.down_to("! #1")
        await screen.press("enter")
        assert screen.place.view == "findings"
        assert "failed: 6" in screen.text
