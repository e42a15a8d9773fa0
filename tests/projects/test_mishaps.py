"""A stage that fails, a temporary folder that is full, and stderr that is no terminal."""

import gzip
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from builder import Files, GatewayLog, stack
from builder.projects import tarball
from evtui.errors import LimitError
from scripts.drive_explorer import drive
from tests.driver import explore

EVTUI = str(Path(sys.executable).with_name("evtui"))


def fail(*_, **__):
    raise LimitError("it is too much")


@pytest.mark.large
async def test_without_the_joins_the_rest_works(on_disk, monkeypatch):
    monkeypatch.setattr("evtui.store.query.mentions._build", fail)
    async with explore(on_disk(stack("run_failed"))) as screen:
        assert "The joins could not be worked out: it is too much." in screen.text
        assert (screen.place.view, "FAIL" in screen.text) == ("findings", True)
        for key, shown in (("2", "session"), ("3", "Run failed"), ("4", "Stop"), ("6", "journal")):
            await screen.press(key)
            assert shown in screen.text
        await screen.press("3", "s")
        assert "The joins could not be worked out" in screen.text.splitlines()[-1]


@pytest.mark.large
async def test_without_the_rules_the_records_can_still_be_read(on_disk, monkeypatch):
    monkeypatch.setattr("evtui.diagnosis.engine.diagnose", lambda *_, **__: 1 / 0)
    async with explore(on_disk(stack("run_failed"))) as screen:
        assert "The rules could not run: ZeroDivisionError" in screen.text
        assert "no verdict" in screen.text.splitlines()[0]
        await screen.down_to("Run failed")
        await screen.press("1")
        assert "The rules could not run" in screen.text
        await screen.press("6")
        assert "journal" in screen.text


def with_little_room():
    """No file may grow past 4 kB, which fails a write as a full disk does."""
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))


@pytest.mark.large
@pytest.mark.parametrize("name", ["log.ndjson.gz", "evidence.tar.gz", "outer.tar", "-", "tables"])
def test_a_full_temporary_folder(on_disk, tmp_path, name):
    log = stack().text("*.ndjson").encode()
    files = {
        "log.ndjson.gz": gzip.compress(log),
        "evidence.tar.gz": gzip.compress(tarball(stack())),
        "outer.tar": tarball(Files({"inner.tar": tarball(stack())})),
    }
    commands = {name: ["check", on_disk(files) / name] for name in files}
    commands |= {
        "-": ["check", "-"],
        "tables": ["export", on_disk(stack()), "--out", tmp_path / "runs.duckdb"],
    }
    ran = subprocess.run(
        [EVTUI, *commands[name]], input=log, capture_output=True, preexec_fn=with_little_room
    )
    assert (ran.returncode, ran.stdout) == (2, b"")
    assert ran.stderr.startswith(b"evtui: no space left in the temporary folder")
    assert ran.stderr.count(b"\n") == 1


@pytest.mark.large
def test_the_explorer_draws_when_stderr_is_a_file(on_disk, tmp_path):
    folder = on_disk(GatewayLog().start().crash("out-of-memory").files())
    command = ["sh", "-c", f'{EVTUI} "$1" 2>"$2"', "sh", str(folder), str(tmp_path / "err.log")]
    code, drawn = drive(command, b"out-of-memory", b"q", os.environ)
    assert (code, b"out-of-memory" in drawn, (tmp_path / "err.log").read_text()) == (0, True, "")
