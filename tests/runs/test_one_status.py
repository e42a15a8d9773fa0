"""A task or a tool call has the same status wherever it is shown."""

import json
import re

import pytest

from builder import GatewayLog, SdkRun, World
from evtui.views.graph import pane as graph
from evtui.views.run import pane as run_view

SYMBOLS = {"ok": "✓", "error": "✗", "pending": "…○", "cancelled": "–"}
TASKS = {
    "succeeded": ("ok", lambda run: run.task("subject")),
    "posted as an error": ("error", lambda run: run.task("subject", error="No disk")),
    "exited with 1": ("error", lambda run: run.task("subject", "shell", {"exitCode": 1})),
    "reported a failure": ("error", lambda run: run.task("subject", value={"passed": False})),
    "returned only an error": ("error", lambda run: run.task("subject", value={"error": "No disk"})),
    "approved": ("ok", lambda run: run.task("subject", "breakpoint", {"approved": True})),
    "refused": ("error", lambda run: run.task("subject", "breakpoint", {"approved": False})),
    "pending": ("pending", lambda run: run.request("subject")),
}
CALLS = {
    "ok": lambda log: log.shell("subject", "ok"),
    "error": lambda log: log.shell("subject", "Exit code 2\nno rule"),
    "pending": lambda log: log.call("subject"),
}


def unfolded(rows):
    toggled = frozenset()
    while folded := {row.key for row in rows(toggled) if row.expanded is False}:
        toggled |= folded
    return rows(toggled)


def assert_shown_as(status, kind, files, opened, evtui, tmp_path):
    workspace = opened(files)
    (diagnosis,) = workspace.diagnoses()
    ((record, span, in_table),) = workspace.query(
        f"SELECT id, span, status FROM spans WHERE kind = '{kind}'"
    ).rows
    assert in_table == status

    panes = [
        unfolded(lambda toggled: run_view.rows(diagnosis, 120, toggled, longest_first=False)),
        unfolded(lambda toggled: graph.rows(diagnosis, 120, toggled)),
    ]
    for rows, own in zip(panes, (span, span.rpartition("/")[2]), strict=True):
        (row,) = [row for row in rows if row.selectable and row.key.endswith(own) and row.key[:4] != "asks"]
        assert re.search("[✓✗…○–]", row.text)[0] in SYMBOLS[status], row.text

    assert evtui("export", files, "--out", tmp_path / "trace.otlp.json").code == 0
    spans = json.loads((tmp_path / "trace.otlp.json").read_text())["resourceSpans"][0]["scopeSpans"][0][
        "spans"
    ]
    attributes = [
        {each["key"]: each["value"].get("stringValue") for each in span["attributes"]} for span in spans
    ]
    (traced,) = [each for each in attributes if each.get("evtui.kind") == kind]
    assert (traced["evtui.status"], "error.type" in traced) == (status, status == "error")
    return record


@pytest.mark.parametrize("case", TASKS)
def test_a_task(opened, evtui, tmp_path, case):
    status, add = TASKS[case]
    run = SdkRun().create()
    add(run)
    record = assert_shown_as(status, "task", run.files(), opened, evtui, tmp_path)
    assert evtui("export", run.files(), "--out", tmp_path / "page.html").code == 0
    page = (tmp_path / "page.html").read_text()
    assert (
        re.search(rf'<td><a href="#r{record}">[^<]*</a></td><td><span[^>]*>(.)', page)[1] in SYMBOLS[status]
    )


@pytest.mark.parametrize("status", CALLS)
def test_a_tool_call(opened, evtui, tmp_path, status):
    world = World()
    log = GatewayLog(world).start("Hi")
    CALLS[status](log)
    log.say("Done.")
    assert_shown_as(status, "tool_call", world.files(), opened, evtui, tmp_path)


def test_a_run_that_stopped_at_a_failed_task_is_called_that_everywhere(opened):
    workspace = opened(SdkRun().create().task("build", error="No disk").files())
    (diagnosis,) = workspace.diagnoses()
    assert list(workspace.query("SELECT status FROM spans WHERE kind = 'run'").rows) == [("stopped",)]
    assert [(layer.status, layer.word) for layer in diagnosis.layers if layer.layer == "SDK"] == [
        ("failed", "stopped")
    ]
    panes = (
        run_view.rows(diagnosis, 120, frozenset(), longest_first=False),
        graph.rows(diagnosis, 120, frozenset()),
    )
    assert all(any("✗ stopped" in row.text for row in rows) for rows in panes)
