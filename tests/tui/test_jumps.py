"""Each jump, and its way back."""

import pytest

from builder import Files, GatewayLog, stack
from evtui.text import short_id
from tests.driver import explore


def where(screen):
    return screen.place.view, screen.place.query, screen.place.stream, screen.row, screen.place.selection


async def there_and_back(screen, *keys):
    """Press the keys, go back, and come forward again."""
    before, shown = where(screen), screen.panes.main.top
    await screen.press(*keys)
    after = where(screen)
    assert after != before
    await screen.press("[")
    assert (where(screen), screen.panes.main.top) == (before, shown)
    await screen.press("]")
    assert where(screen) == after


@pytest.mark.large
async def test_from_two_sessions_in_the_graph_to_the_hook_to_the_journal_and_back(mismatch):
    folder, ids = mismatch
    async with explore(folder, size=(80, 24)) as screen:
        assert screen.place.view == "findings"
        assert "FAIL  session correlation" in screen.text
        await screen.press("2")
        assert f"session {short_id(ids.session)}" in screen.text
        assert f"session {short_id(ids.other_session)}" in screen.text
        await screen.down_to("≠")
        in_graph = where(screen)
        await screen.press("enter")
        assert screen.place.view == "hooks"
        assert f"{short_id(ids.session)} ≠ {short_id(ids.other_session)}" in screen.row
        await screen.press("r")
        assert screen.place.stream.endswith(f"{ids.sdk_run}/journal")
        assert "Run created" in screen.row
        await screen.press("[", "[")
        assert where(screen) == in_graph


@pytest.mark.large
async def test_o_visits_every_record_with_the_identifier_once_and_comes_round(healthy):
    folder, ids = healthy
    async with explore(folder, view="timeline") as screen:
        await screen.down_to("Call Bash")
        sql = f"SELECT DISTINCT record FROM mentions WHERE value = '{ids.create_call}'"
        naming = sorted(record for (record,) in screen.explorer.workspace.query(sql).rows)
        start, visited = screen.record, []
        for _ in naming:
            await screen.press("o")
            visited.append(screen.record)
        assert sorted(record.id for record in visited) == naming
        assert visited[-1] == start
        assert len({record.format.layer for record in visited}) > 1
        await there_and_back(screen, "O")
        assert screen.record == visited[-2]


@pytest.mark.large
async def test_p_goes_between_partners(healthy):
    async with explore(healthy[0], view="timeline") as screen:
        pairs = {
            "Call Bash": ("gateway-log", "tool_result"),
            "Asked agent": ("journal", "EFFECT_RESOLVED"),
            "Hook SessionStart": ("hook-raw", None),
        }
        for text, partner in pairs.items():
            await screen.down_to(text)
            start = screen.record
            await there_and_back(screen, "p")
            assert (screen.record.format.name, screen.record.type) == partner
            await screen.press("p")
            assert screen.record == start


@pytest.mark.large
async def test_each_request_of_a_trace_has_its_own_response(case):
    async with explore(case(stack(complete=True))[0], view="timeline") as screen:
        await screen.submit("f", "format=transport-trace")
        await screen.press("tab")
        await screen.submit("/", "method")
        await screen.press("n", "p")
        assert screen.record.artifact.name == "response-2.sse"


@pytest.mark.large
async def test_s_and_r_reach_the_session_and_run_of_a_record_that_names_neither(healthy):
    folder, ids = healthy
    async with explore(folder, view="timeline") as screen:
        await screen.down_to("Agent:")
        await there_and_back(screen, "s")
        assert screen.place.query == f"session={ids.session}"
        await screen.press("[")
        await there_and_back(screen, "r")
        assert screen.record.type == "RUN_CREATED"


@pytest.mark.large
async def test_a_command_leads_to_the_journal_entries_that_it_wrote(healthy):
    async with explore(healthy[0], view="timeline") as screen:
        await screen.down_to("→ journal 3")
        call = screen.record
        await there_and_back(screen, "enter")
        assert (screen.record.format.name, screen.record.seq) == ("journal", 3)
        await screen.press("tab", "tab")
        await screen.down_to("written by call")
        await screen.press("enter")
        assert screen.record == call


@pytest.mark.large
async def test_e_walks_the_findings_in_any_view(mismatch):
    async with explore(mismatch[0], view="timeline") as screen:
        findings = screen.explorer.workspace.diagnoses()[0].findings
        await screen.press("e")
        assert screen.place.selection.record_and_field == (
            findings[0].evidence[0].record.id,
            findings[0].evidence[0].field,
        )
        assert f"#1 of {len(findings)}" in screen.text
        await screen.press("1")
        seen = set()
        for _ in findings:
            await screen.press("e")
            seen.add(screen.place.key)
        assert seen == {f"finding:{finding.id}" for finding in findings}
        await there_and_back(screen, "E")


@pytest.mark.large
async def test_marks_are_visited_in_order_from_any_view(healthy):
    async with explore(healthy[0], view="timeline") as screen:
        await screen.press("j", "m")
        first = screen.record
        await screen.down_to("Call Bash")
        await screen.press("m")
        second = screen.record
        assert screen.text.count("◆") == 3
        await screen.press("6", "u")
        assert (screen.place.view, screen.record) == ("timeline", first)
        await there_and_back(screen, "U")
        assert screen.record == second


@pytest.mark.large
async def test_the_selection_carries_over_to_another_view(healthy):
    async with explore(healthy[0], view="timeline") as screen:
        await screen.down_to("Hook Stop")
        record = screen.record
        await there_and_back(screen, "4")
        assert "Stop" in screen.row
        await screen.press("6")
        assert record.artifact.name[-20:] in screen.row
        assert screen.record == record


async def test_an_identifier_in_the_record_is_a_link(healthy):
    folder, ids = healthy
    async with explore(folder, view="timeline") as screen:
        await screen.down_to("Asked agent")
        await screen.press("tab")
        await screen.down_to("effectId")
        await screen.press("enter")
        assert screen.place.query == f"effect={ids.effects[0]}"
        await screen.press("[")
        assert screen.panes.active is screen.panes.record


async def test_files_lead_to_their_records(healthy):
    async with explore(healthy[0], view="files") as screen:
        await screen.down_to("gateway-log")
        await there_and_back(screen, "enter")
        assert screen.place.stream.endswith(".ndjson")
        await there_and_back(screen, "t")
        assert "all streams" in screen.text


@pytest.mark.large
async def test_the_ledger_moves_the_replay_tree(replayed):
    async with explore(replayed[0], view="replay") as screen:
        rows = []
        while not screen.panes.detail.is_at_end:
            await screen.press(".")
            rows.append(screen.row)
            assert screen.record.id == screen.panes.detail.row.record
        assert all(any(word in row for row in rows) for word in ("Policy", "Verify"))
        last = screen.record
        await screen.press(",")
        assert screen.record.seq == last.seq - 1


@pytest.mark.large
async def test_an_identifier_is_found_by_its_start(healthy):
    folder, ids = healthy
    async with explore(folder, identifier=ids.effects[1][:20]) as screen:
        assert screen.place.query == f"effect={ids.effects[1]}"
        await screen.submit("ctrl+p", ids.session[:5])
        assert screen.place.query == f"session={ids.session}"
        await screen.submit("ctrl+p", "files:")
        assert screen.place.view == "files"
    async with explore(folder, identifier=ids.sdk_run, view="graph") as screen:
        assert (screen.place.view, screen.place.selection.identifier.value) == ("graph", ids.sdk_run)
    async with explore(folder, identifier="call_") as screen:
        assert all(call in screen.text for call in ids.tool_calls)
    async with explore(folder, identifier="nope") as screen:
        assert "No identifier starts with nope." in screen.text


@pytest.mark.large
async def test_keys_that_are_typed_ahead_do_what_they_would_one_by_one(healthy):
    keys = ["3", "g", *"jjjjj", "p", "o", "4", "j", "r", "j", "["]
    async with explore(healthy[0]) as screen:
        await screen.press(*keys)
        patiently = where(screen)
    async with explore(healthy[0], settled=False) as screen:
        screen.send(*keys)
        await screen.settle()
        assert where(screen) == patiently


@pytest.mark.large
async def test_the_first_view_switch_keeps_the_root_cause(on_disk):
    async with explore(on_disk(stack("stop_decision_lost", version="aug"))) as screen:
        await screen.press("4")
        assert "Stop" in screen.row
    async with explore(on_disk(stack("stale_session_env"))) as screen:
        await screen.press("2")
        assert "≠" in screen.row


async def test_the_overview_opens_only_a_scenario_that_was_chosen(on_disk):
    async with explore(on_disk(Files().merge(stack(), "a").merge(stack("run_failed"), "b"))) as screen:
        await screen.press("G", "3")
        assert screen.place.view == "overview"
        assert "Move to a scenario first" in screen.text


@pytest.mark.large
async def test_escape_clears_a_filter_that_left_nothing_even_during_a_search(healthy):
    async with explore(healthy[0], view="timeline") as screen:
        await screen.submit("/", "Run")
        await screen.submit("f", "nosuch=1")
        await screen.press("escape")
        assert screen.place.query == ""


async def test_a_spinning_stop_hook_folds_with_the_turns_between(on_disk):
    async with explore(on_disk(stack("stop_hook_spin")), view="timeline", size=(160, 70)) as screen:
        assert screen.text.count("POST /v1/messages") == 3


async def test_following_ends_on_the_newest_event_and_not_on_a_file_without_a_time(on_disk):
    files = GatewayLog().start().say("Working on it").files().put("notes.json", {"a": 1})
    async with explore(on_disk(files), view="timeline", follow=True) as screen:
        assert "Working on it" in screen.row
