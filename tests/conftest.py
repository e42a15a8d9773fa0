import gc
import itertools
import json
import os
import signal
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from evtui import cli
from evtui.workspace import Workspace
from tests.reused_database import reused_database

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Otherwise the garbage collector walks the thousands of collected tests again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture
def on_disk(tmp_path):
    """Write builder files, or a mapping of paths to text or bytes, to a new folder."""
    numbers = itertools.count(1)

    def write(files):
        folder = tmp_path / f"case-{next(numbers)}" / "evidence"
        folder.mkdir(parents=True)
        for path, content in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder

    return write


@pytest.fixture
def opened(on_disk):
    """Load files or paths into a workspace that closes after the test."""
    workspaces = []

    def load(*sources, **options):
        paths = [source if isinstance(source, str | Path) else on_disk(source) for source in sources]
        with reused_database():
            workspaces.append(Workspace(*paths, **options))
        workspaces[-1].load()
        return workspaces[-1]

    yield load
    for workspace in workspaces:
        workspace.close()


@pytest.fixture
def diagnosed(opened):
    """The diagnosis of files that make one scenario. No rule may trip."""

    def diagnose(files, **options):
        (diagnosis,) = opened(files, **options).diagnoses()
        assert [finding.message for finding in diagnosis.findings if finding.rule == "evtui.rule-error"] == []
        return diagnosis

    return diagnose


@pytest.fixture(scope="session")
def corpus():
    return Path(os.environ["EVTUI_CORPUS"])


@pytest.fixture(autouse=True)
def empty_home(tmp_path, monkeypatch):
    """No test finds the runs of whoever runs it."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in list(os.environ):
        if name.startswith(
            (
                "BABYSITTER_",
                "XDG_STATE_",
                "XDG_CACHE_",
                "CLAUDE_CONFIG_",
                "CODEX_HOME",
                "GEMINI_CLI_HOME",
                "PI_CODING_",
            )
        ):
            monkeypatch.delenv(name)


@pytest.fixture
def ctrl_c_works():
    """A shell's background job ignores SIGINT, and the programs that a test starts would inherit that."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def evtui(capfd, on_disk):
    """Run a command. An argument that is a mapping of files is written to a folder first."""

    def run(*arguments):
        words = [str(on_disk(given) if isinstance(given, dict) else given) for given in arguments]
        with reused_database():
            code = cli.run(words)
        return Ran(code, *capfd.readouterr())

    return run
