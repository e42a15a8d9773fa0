"""Where evtui and its peers are, and how each is started."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.process import Argv, Unmeasured

PYTHON_PEERS = {
    "toolong": ("toolong==1.5.0", "tl"),
    "visidata": ("visidata==3.4", "vd"),
    "agentsview": ("agentsview==0.46.1", "agentsview"),
}


class Tools:
    def __init__(self, work: Path, evtui: Path | None = None) -> None:
        self.work, self._evtui = work, evtui or Path(sys.executable).with_name("evtui")
        self.temporary, self.cache = work / "tmp", work / "cache"
        home = work / "home"
        for folder in (self.temporary, home):
            folder.mkdir(parents=True, exist_ok=True)
        # A bare environment keeps the user's settings and saved sessions out of the figures.
        self.env = {
            "PATH": os.environ.get("PATH", os.defpath),
            "HOME": str(home),
            "TMPDIR": str(self.temporary),
            "XDG_CACHE_HOME": str(self.cache),
            "TERM": "xterm-256color",
            "COLORTERM": "truecolor",
            "LANG": "C.UTF-8",
        }

    def install_peers(self) -> None:
        for name, (requirement, _) in PYTHON_PEERS.items():
            folder = self.work / "peers" / name
            subprocess.run([sys.executable, "-m", "venv", folder], check=True)
            subprocess.run(
                [folder / "bin/python", "-m", "pip", "install", "--quiet", requirement], check=True
            )

    def evtui(self, *arguments: str | Path) -> Argv:
        return [_require_command(str(self._evtui), "install evtui beside this Python"), *arguments]

    def lnav(self, *arguments: str | Path) -> Argv:
        binary = _require_command(
            os.environ.get("EVTUI_BENCH_LNAV", "lnav"), "put lnav 0.13 on PATH or in EVTUI_BENCH_LNAV"
        )
        return [binary, "-I", Path(__file__).with_name("lnav"), *arguments]

    def toolong(self, log: Path) -> Argv:
        return [self._peer("toolong"), log]

    def visidata(self, log: Path) -> Argv:
        # The empty URL stops VisiData from fetching its message of the day.
        return [self._peer("visidata"), "--motd-url=", "--filetype=jsonl", log]

    def agentsview(self, projects: Path) -> Argv:
        """Runs agentsview with no network, no daemon and a new home folder, so it reads every session."""
        home = self.work / "agentsview-home"
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir()
        settings = [f"HOME={home}", "AGENTSVIEW_NO_DAEMON=1", f"CLAUDE_PROJECTS_DIR={projects}"]
        unshare = _require_command("unshare", "install util-linux")
        return [unshare, "--map-root-user", "--net", "env", *settings, self._peer("agentsview"), "sync"]

    def python(self, code: str, *arguments: str | Path) -> Argv:
        return [sys.executable, "-c", code, *arguments]

    def _peer(self, name: str) -> str:
        return _require_command(
            str(self.work / "peers" / name / "bin" / PYTHON_PEERS[name][1]), "run with --install-peers"
        )


def _require_command(command: str, advice: str) -> str:
    if path := shutil.which(command):
        return path
    raise Unmeasured(f"missing ({advice})")
