import pytest

from builder import GatewayLog, Hooks, SdkRun, World, bundle, live_stack, stack
from evtui.model.agent.runs import Calls
from evtui.text import short_id
from evtui.views.graph import pane as graph
from evtui.views.hooks import pane as hooks


def drawn(diagnosis, *toggled, width=78):
    return graph.rows(diagnosis, width, frozenset(toggled))


def row_with(rows, text):
    return next(row for row in rows if text in row.text)


def picture(rows):
    """Without the legend, which has every look."""
    return "\n".join(row.text for row in rows if not row.key.startswith("legend"))


def identifiers(rows, kind):
    return [row.identifier.value for row in rows if row.identifier and row.identifier.kind == kind]


@pytest.mark.parametrize("width", [78, 100])
def test_a_healthy_stack_is_one_session_across_four_lanes(diagnosed, width):
    files = stack()
    rows = drawn(diagnosed(files), width=width)
    assert identifiers(rows, "session") == [files.ids.session]
    assert identifiers(rows, "effect") == files.ids.effects
    assert identifiers(rows, "tool_call") == files.ids.tool_calls
    assert not set("═╌┈≠≈?") & set(picture(rows))
    lanes = [rows[0].text.index(lane) for lane in ("hooks-mux", "SDK", "transport")]
    edges = ("execution.sessionId", "from run:create", "agentMuxRunId")
    turns = [row_with(rows, edge).text.index("╮") for edge in edges]
    assert all(0 <= turn - lane <= 2 for turn, lane in zip(turns, lanes, strict=True))


def test_an_edge_opens_the_record_whose_field_joins_it(diagnosed):
    files = stack()
    diagnosis = diagnosed(files)
    for field, value in (("event.sessionId", files.ids.session), ("agentMuxRunId", files.ids.agent_run)):
        link = row_with(drawn(diagnosis), field).link
        assert diagnosis.scenario.store.get(link.record).get(link.field) == value


@pytest.mark.parametrize("width", [78, 100])
def test_an_inherited_id_is_a_second_session_and_its_edge_leads_to_the_hook(diagnosed, width):
    files = stack("stale_session_env")
    diagnosis = diagnosed(files)
    rows = drawn(diagnosis, width=width)
    assert identifiers(rows, "session") == [files.ids.session, files.ids.other_session]
    conflict = row_with(rows, "raw.session_id ≠ execution.sessionId")
    assert "═══" in conflict.text and conflict.link.view == "hooks"
    (hook,) = [row for row in hooks.rows(diagnosis, width, frozenset()) if row.record == conflict.link.record]
    assert f"{short_id(files.ids.session)} ≠ {short_id(files.ids.other_session)}" in hook.text
    second, run = (row_with(rows, short_id(id)) for id in (files.ids.other_session, files.ids.sdk_run))
    assert run.key.startswith(second.key)


@pytest.mark.parametrize(
    ("fault", "look", "words"),
    [
        ("hook_session_differs", "═", "tool call"),
        ("no_session_id", "╌", "session.sessionId is empty"),
        ("session_bound_to_old_run", "╌", "not bound"),
    ],
)
def test_a_broken_join_has_its_own_line_and_says_why(diagnosed, fault, look, words):
    rows = drawn(diagnosed(stack(fault)), width=140)
    (edge,) = [row for row in rows if look * 3 in row.text and row.key.endswith(":edge")]
    assert words in edge.text and edge.link.record


def test_a_session_that_only_the_stop_log_knows_stands_apart_and_is_no_conflict(diagnosed):
    files = stack("bound_to_other_session")
    rows = drawn(diagnosed(files))
    assert identifiers(rows, "session") == [files.ids.other_session, files.ids.session]
    assert "only in the stop log" in picture(rows) and "═" not in picture(rows)


def test_made_up_identifiers_look_synthesized_and_are_no_links(diagnosed):
    rows = drawn(diagnosed(live_stack()))
    assert "┈┈╮ evidence.agentMuxSessionId" in picture(rows)
    made_up = row_with(rows, "≈ session")
    assert "made up by the runner" in made_up.text and made_up.identifier is None


def test_a_hashed_session_is_said_to_be_made_up(diagnosed):
    assert "made up by the adapter" in picture(drawn(diagnosed(stack("derived_session")), width=140))


def test_a_tool_call_unfolds_to_what_names_it_in_the_other_layers(diagnosed):
    files = stack()
    diagnosis = diagnosed(files)
    call = row_with(drawn(diagnosis), short_id(files.ids.create_call))
    joins = picture(
        row for row in drawn(diagnosis, call.key, width=120) if row.key.startswith(f"{call.key}/")
    )
    for mark in ("hook PreToolUse  by raw.tool_use_id", "hook PostToolUse", short_id(files.ids.sdk_run)):
        assert mark in joins


def test_a_large_group_is_counted_and_then_fetched_a_page_at_a_time(diagnosed, monkeypatch):
    log = GatewayLog(noise=False).start()
    for number in range(120):
        log.shell(f"step {number}", "Exit code 1" if number == 77 else "done")
    diagnosis = diagnosed(log.finish().files())
    fetched, page = [], Calls.page
    monkeypatch.setattr(Calls, "page", lambda *a, **k: fetched.extend(found := page(*a, **k)) or found)
    group = row_with(drawn(diagnosis), "120 tool calls")
    assert group.expanded is False and "✗ 1 failed" in group.text
    assert [call.id for call in fetched] == [log.tool_calls[77]]
    last = row_with(drawn(diagnosis, group.key), "101–120")
    fetched.clear()
    rows = drawn(diagnosis, group.key, last.key)
    assert identifiers(rows, "tool_call") == [*log.tool_calls[100:], log.tool_calls[77]]
    assert len(fetched) == 21


def test_reruns_in_one_stream_keep_their_own_tool_calls(diagnosed):
    event = '{{"type":"{}","runId":"{}","agent":"codex","timestamp":1780000000000,"toolCallId":"{}"}}\n'
    lines = (
        event.format(kind, run, f"call-{run}") for run in "AB" for kind in ("tool_call_start", "tool_result")
    )
    rows = drawn(diagnosed({"run.jsonl": "".join(lines)}))
    assert identifiers(rows, "tool_call") == ["call-A", "call-B"]


def test_many_runs_fold_to_a_line_each_with_bare_ones_as_a_count(diagnosed):
    world = World()
    failed = SdkRun(world).create().task("deploy", error="no route").fail("no route")
    for _ in range(4):
        SdkRun(world).create().task("build").complete()
        SdkRun(world, process="bare-run").create()
    diagnosis = diagnosed(world.files())
    rows = drawn(diagnosis)
    assert len(identifiers(rows, "sdk_run")) == 5 and not identifiers(rows, "effect")
    assert row_with(rows, "4 empty bare-run folders").expanded is False
    assert "✗ deploy" in picture(drawn(diagnosis, row_with(rows, short_id(failed.id)).key))


def test_hooks_without_a_session_are_drawn_as_missing_one(diagnosed):
    files = Hooks().invoke("before").files().keep("hooks-mux-claude-*")
    files.edit_json("hooks-mux-claude-*", lambda event: event["execution"].update(sessionId=None))
    assert "╎ execution.sessionId is null" in picture(drawn(diagnosed(files)))


@pytest.mark.parametrize("layout", ["exporter", "documented", "spec", "checkpoint"])
def test_a_bundle_runs_from_its_goal_to_its_tasks(diagnosed, layout):
    files = bundle(layout=layout)
    rows = drawn(diagnosed(files))
    kinds = [row.identifier.kind for row in rows if row.identifier]
    assert list(dict.fromkeys(kinds)) == ["replay_run", "goal", "context", "plan", "task"]
    assert identifiers(rows, "task") == list(files.ids.tasks)
    assert not set("═╌") & set(picture(rows))


@pytest.mark.parametrize(
    ("fault", "mark"),
    [("goal_changed", "═╗ goalId is"), ("context_changed", "═╗ contextRef ≠"), ("spec_removed", "? no spec")],
)
def test_a_damaged_bundle_shows_where(diagnosed, fault, mark):
    assert mark in picture(drawn(diagnosed(bundle(fault))))


def test_with_nothing_to_draw_it_says_where_to_look(diagnosed):
    assert "Files lists what was loaded" in picture(drawn(diagnosed({"notes.txt": "hello"}), width=200))
