"""A view is one module and one line of the registry, and the explorer knows it only by what it declares."""

import ast
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from evtui.tui.registry import TABS
from evtui.tui.views import VIEWS
from scripts.drive_explorer import drive

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "src" / "evtui"

MADE_UP_VIEW = """
from evtui.tui.views.view import View
from evtui.views.rows import Row, Segment


class Tally(View):
    title = "Tally"
    summary = "how many files there are"
    about = "One row that counts the files."
    hints = "filter"

    def rows(self, evidence, place, width):
        return [Row("files", (Segment(f"Counted {len(evidence.artifacts(place.scenario))} files"),))]


VIEW = Tally()
"""
VISIT = """
import asyncio, json, sys
from tests.driver import explore

async def visit(folder, number):
    screens = {}
    steps = {"start": [], "key": [number], "help": ["?"], "palette": ["escape", "[", ":", *"tally"]}
    async with explore(folder) as screen:
        for name, keys in steps.items():
            await screen.press(*keys)
            screens[name] = screen.text
        await screen.press("enter")
        screens["chosen"] = screen.text
    print(json.dumps(screens))

asyncio.run(visit(*sys.argv[1:]))
"""


@pytest.fixture
def with_tally(tmp_path):
    """The environment of a copy of evtui that has one more module and one more line."""
    copy = shutil.copytree(PACKAGE, tmp_path / "src" / "evtui")
    (copy / "tui/views/tally.py").write_text(MADE_UP_VIEW)
    registry, last = copy / "tui/registry.py", f'    "{TABS[-1]}",\n'
    registry.write_text(registry.read_text().replace(last, f'{last}    "tally",\n'))
    return {"PYTHONPATH": os.pathsep.join([str(copy.parent), str(ROOT)])}


@pytest.mark.large
def test_a_new_view_gets_its_tab_its_key_its_help_and_its_command(with_tally, on_disk):
    number = str(len(TABS) + 1)
    command = [sys.executable, "-c", VISIT, on_disk({"a.txt": "one", "b.txt": "two"}), number]
    screens = json.loads(subprocess.check_output(command, env=os.environ | with_tally))
    assert f"{number} Tally" in screens["start"]
    assert "Counted" not in screens["start"] + screens["palette"]
    assert "Counted 2 files" in screens["key"]
    assert "One row that counts the files." in screens["help"]
    assert "Tally: how many files there are" in screens["palette"]
    assert "Counted 2 files" in screens["chosen"]


@pytest.mark.large
def test_the_command_line_starts_on_a_new_view(with_tally, on_disk):
    folder = on_disk({"a.txt": "one", "b.txt": "two"})
    command = [sys.executable, "-c", "from evtui.cli import main; main()", str(folder), "--view", "tally"]
    code, drawn = drive(command, b"Counted 2 files", b"q", with_tally)
    assert code == 0
    assert b"Counted 2 files" in drawn


def test_help_lists_the_views_without_importing_the_explorer_or_the_database():
    code = "import sys; from evtui import cli; cli.run(['--help']); print(*sys.modules, file=sys.stderr)"
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "|".join(TABS) in ran.stdout
    assert not {"textual", "duckdb", "evtui.tui.views"} & set(ran.stderr.split())


def nodes_of_the_explorer():
    for path in (PACKAGE / "tui").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            yield path.name, node


def test_nothing_asks_for_a_view_by_comparing_its_name():
    comparisons = [
        f"{file}: {ast.unparse(node)}"
        for file, node in nodes_of_the_explorer()
        if isinstance(node, ast.Compare | ast.MatchValue)
        and any(isinstance(part, ast.Constant) and part.value in VIEWS for part in ast.walk(node))
    ]
    assert comparisons == []


def test_the_explorer_never_reaches_the_store():
    reaches = [
        f"{file}: {ast.unparse(node)}"
        for file, node in nodes_of_the_explorer()
        if isinstance(node, ast.Attribute) and node.attr in ("store", "_store", "data", "string")
    ]
    assert reaches == []
