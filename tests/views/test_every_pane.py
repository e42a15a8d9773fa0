"""What holds for the rows of every pane, on any evidence."""

import json

import pytest
from rich.cells import cell_len

from builder import BUNDLE_FAULTS, FAULTS, OUTCOMES, Hooks, bundle, live_stack, stack
from evtui.views import overview
from evtui.views.findings import pane as findings
from evtui.views.graph import pane as graph
from evtui.views.hooks import pane as hooks

WIDTHS = (40, 78, 100)


def check(pane):
    """As it opens, and then with each fold open, level by level."""
    toggled = frozenset()
    for _ in range(4):
        stops = set()
        for width in WIDTHS:
            rows = pane(width, toggled)
            assert rows
            assert len({row.key for row in rows}) == len(rows)
            assert [row.text for row in rows if cell_len(row.text) > width] == []
            assert [row.text for row in rows if set(row.text) & set("\n\t\x1b")] == []
            stops.add(tuple(row.key for row in rows if row.selectable))
        assert len(stops) == 1, "the cursor's stops depend on the width"
        if not (folded := {row.key for row in rows if row.expanded is False}):
            return
        toggled ^= folded


def check_all(workspace):
    diagnoses = workspace.diagnoses()
    check(lambda width, toggled: overview.rows(diagnoses, width, toggled))
    for diagnosis in diagnoses:
        for view in (findings, graph, hooks):
            check(lambda width, toggled: view.rows(diagnosis, width, toggled))  # noqa: B023
        for key in map(hooks.key_of, diagnosis.scenario.hooks[-4:]):
            check(lambda width, toggled: hooks.detail(diagnosis, key, width, toggled))  # noqa: B023


@pytest.mark.parametrize("fault", [None, *FAULTS[1::3]])
def test_stacks(opened, fault):
    check_all(opened(stack(fault)))


@pytest.mark.large
def test_a_matrix_of_bundles_and_live_tests(opened, on_disk):
    cases = [*map(bundle, BUNDLE_FAULTS[::3]), *map(live_stack, OUTCOMES)]
    check_all(opened(*map(on_disk, cases)))


@pytest.mark.parametrize("value", ["\x1b[2J\n日本語 🔄" * 30, 7, None, [], [{"a": 1}], {"b": {"c": []}}])
def test_hook_fields_of_any_type(opened, value):
    files = Hooks(adapter="codex").invoke("before", {"decision": "deny"}).files()

    def spoil(document):
        for key in list(document):
            if isinstance(document[key], dict):
                spoil(document[key])
            elif key not in ("adapter", "phase", "AGENT_ADAPTER"):
                document[key] = value

    for path in files.glob("*.json"):
        files.edit_json(path, spoil)
    check_all(opened(files))


@pytest.mark.corpus
def test_corpus(opened, corpus):
    cases = [corpus / case for case in json.loads((corpus / "expected.json").read_text())]
    assert len(cases) > 100
    for case in cases:
        workspace = opened(case)
        check_all(workspace)
        workspace.close()
