"""The command as a process: pipes, signals, terminals and imports."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from builder import GatewayLog, stack
from evtui import __version__
from scripts.drive_explorer import drive

EVTUI = str(Path(sys.executable).with_name("evtui"))


@pytest.fixture
def scratch(tmp_path):
    """The environment of a command whose temporary files can be counted."""
    (tmp_path / "tmp").mkdir()
    return os.environ | {"TMPDIR": str(tmp_path / "tmp")}


def test_bad_paths_exit_2(evtui, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    missing, empty = evtui("check", tmp_path / "nope"), evtui("query", "SELECT 1", tmp_path)
    assert (missing.code, empty.code) == (2, 2)
    assert "no such file or folder" in missing.err
    assert "no files" in empty.err
    assert "Did you mean check?" in evtui("chek", ".").err
    assert evtui("check").code == evtui("--view", "nope").code == 2


def test_without_a_terminal_the_explorer_prints_a_summary(evtui):
    ran = evtui(stack("run_failed"), "--view", "graph")
    assert (ran.code, ran.out[:4]) == (0, "FAIL")


def test_help_and_version(evtui):
    assert evtui("--version").out == f"evtui {__version__}\n"
    for command in ([], ["check"], ["query"], ["trace"], ["diff"], ["export"]):
        assert "Examples:" in evtui(*command, "--help").out


@pytest.mark.large
def test_diff_exits_1_if_the_runs_diverge(evtui):
    assert evtui("diff", stack(seed=1), stack(seed=2)).code == 0
    assert evtui("diff", stack(seed=1), stack("run_failed", seed=2), "--format", "json").code == 1


@pytest.mark.large
def test_export_overwrites_only_when_told(evtui, on_disk, tmp_path):
    command = ("export", on_disk(stack()), "--out", tmp_path / "bug.zip")
    assert [evtui(*command).code, evtui(*command).code, evtui(*command, "--force").code] == [0, 2, 0]


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("evtui ch", "plain,check"),
        ("evtui check --format j", "plain,junit"),
        ("evtui . --view gr", "plain,graph"),
        ("evtui ./a", "file,./a"),
    ],
)
def test_completion(words, offered):
    asked = {"_EVTUI_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
    assert (
        offered
        in subprocess.run([EVTUI], env=os.environ | asked, capture_output=True, text=True).stdout.split()
    )


@pytest.mark.large
def test_stdin():
    log = GatewayLog().start().crash("out of memory").files().text("*.ndjson")
    ran = subprocess.run([EVTUI, "check", "-"], input=log, capture_output=True, text=True)
    assert ran.returncode == 1
    assert "out of memory" in ran.stdout


@pytest.mark.large
def test_a_closed_pipe_ends_quietly(on_disk, scratch):
    command = [EVTUI, "query", "FROM range(10000000)", on_disk(stack()), "--format", "csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=scratch) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
    assert os.listdir(scratch["TMPDIR"]) == []


@pytest.mark.large
@pytest.mark.usefixtures("ctrl_c_works")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_long_query_quietly(on_disk, scratch, stop):
    command = [EVTUI, "query", "SELECT sum(hash(range)) FROM range(1000000000000)", on_disk(stack())]
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=scratch) as process:
        while not os.listdir(scratch["TMPDIR"]):
            time.sleep(0.05)
        time.sleep(1)
        process.send_signal(stop)
        try:
            assert (process.wait(300), process.stderr.read().strip()) == (130, b"")
        finally:
            process.kill()
    assert os.listdir(scratch["TMPDIR"]) == []


@pytest.mark.large
@pytest.mark.parametrize("keys", [b"q", b"\x03"])
def test_the_explorer_takes_keys_beside_a_pipe_and_restores_the_terminal(on_disk, scratch, keys):
    folder = on_disk(GatewayLog().start().crash("out-of-memory").files())
    code, drawn = drive(
        ["sh", "-c", f'cat "$1"/*.ndjson | {EVTUI} -', "sh", str(folder)], b"out-of-memory", keys, scratch
    )
    assert code in (0, 130)
    assert drawn.rindex(b"\x1b[?1049l") > drawn.rindex(b"out-of-memory")
    assert os.listdir(scratch["TMPDIR"]) == []


@pytest.mark.large
def test_check_imports_neither_textual_nor_pydantic(on_disk):
    code = "import sys; from evtui import cli; cli.run(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    ran = subprocess.run(
        [sys.executable, "-c", code, "check", on_disk(stack())], capture_output=True, text=True
    )
    assert "duckdb" in ran.stderr.split()
    assert not {"textual", "pydantic", "rich", "yaml"} & set(ran.stderr.split())
