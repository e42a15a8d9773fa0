import json
import math
import os
import sys

import pytest

from benchmarks import process
from benchmarks.gateway_log import FILTER, FIRST_TEXT, SEARCH
from benchmarks.measures import Measures
from benchmarks.process import Unmeasured
from benchmarks.screen import Screen
from benchmarks.targets import ROWS, Target
from benchmarks.terminal import Terminal
from benchmarks.tools import Tools
from benchmarks.workloads import Workloads


@pytest.mark.large
def test_the_log_has_the_stated_mix(tmp_path):
    workloads = Workloads(tmp_path, 0.005)
    text = workloads.log().read_text()
    entries = [json.loads(line) for line in text.splitlines()]
    events = [entry["event"] for entry in entries]
    assert [entry["seq"] for entry in entries] == list(range(1, workloads.events() + 1))
    assert FIRST_TEXT in events[0]["text"]
    assert (events[-1]["type"], events[-1]["exitReason"]) == ("run.finalized", "completed")
    commands = [event["input"]["command"] for event in events if event["type"] == "tool_call_ready"]
    assert [sum(needle.word in command for command in commands) for needle in (SEARCH, FILTER)] == [1, 1]
    for words in (" token", " password", "def "):
        assert words in text


@pytest.mark.large
def test_the_sessions_have_the_proportions_of_real_ones(tmp_path):
    files = Workloads(tmp_path, 0.04).sessions().rglob("*.jsonl")
    lines = [line for path in files for line in path.read_bytes().splitlines()]
    sizes = sorted(map(len, lines))
    assert sizes[len(sizes) // 2] == pytest.approx(1000, rel=0.4)
    assert sizes[len(sizes) * 99 // 100] == pytest.approx(51_000, rel=0.4)
    assert sum(b'"type":"tool_use"' in line for line in lines) / len(lines) == pytest.approx(0.19, abs=0.03)


def test_a_run_of_the_store_has_a_hundred_files(tmp_path):
    assert sum(path.is_file() for path in Workloads(tmp_path, 0.01).store().rglob("*")) == 200


def test_every_target_has_its_measures(tmp_path):
    needed = {name for row in ROWS.values() for target in row for name in target.measures}
    assert needed == set(Measures(Tools(tmp_path), Workloads(tmp_path, 1)).by_name)


@pytest.mark.parametrize(
    ("peer", "outcome"), [({"time": [4]}, "met"), ({"time": [3.9]}, "missed"), ("missing", "not measured")]
)
def test_a_ratio_is_judged_by_medians(peer, outcome):
    results = {"ours": {"time": [1, 2, 90]}, "peer": peer}
    assert Target("t", "ours", 0.5, "peer").report(results)[0].startswith(outcome.upper())


@pytest.mark.parametrize(("slow", "outcome"), [(1, "met"), (2, "missed")])
def test_one_key_in_twenty_may_be_slow(slow, outcome):
    results = {"keys": {"time": [0.01] * (20 - slow) + [math.inf] * slow}}
    assert Target("t", "keys", 0.05, percentile=True).outcome(results) == outcome


@pytest.mark.parametrize("code", ["print(70)", "print(7); raise SystemExit(2)", "print(7); 1 / 0"])
def test_a_command_that_did_not_do_the_work_has_no_figure(code):
    with pytest.raises(Unmeasured):
        process.run([sys.executable, "-c", code], os.environ, prints=7, exits=(0, 1))


def test_a_moved_highlight_is_a_repaint_and_progress_is_not():
    screen = Screen()
    for byte in "\x1b]0;title\x07\x1b[2;3Hhéllo\x1b[1;1H10%".encode():
        screen.feed(bytes([byte]))
    assert screen.text() == "10%\n  héllo"
    earlier = dict(screen.cells)
    screen.feed("\x1b[2;3Hhéllo\x1b[1;1H20% ━━".encode())
    assert screen.letters_changed(earlier) == 0
    screen.feed("\x1b[2;3H\x1b[7mhéllo".encode())
    assert screen.letters_changed(earlier) == 5


def test_a_program_is_driven_through_a_terminal():
    code = "import os; print('columns', os.get_terminal_size().columns); print(input().upper()); input()"
    with Terminal([sys.executable, "-c", code], os.environ) as terminal:
        terminal.first_shows("columns 160")
        assert terminal.press("word\r", shows="WORD", timeout=300) < math.inf
        with pytest.raises(Unmeasured, match="exit 0"):
            terminal.press("\r", shows="never", timeout=300)
