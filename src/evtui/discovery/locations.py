"""The folders outside a project that the Babysitter SDK and hooks-mux write to, as set by environment variables."""

import os
from dataclasses import dataclass
from pathlib import Path

SDK_FOLDER = ".a5c"
PROCESS_LIBRARY = "process-library"
_REPOSITORY_SCOPES = ("repo", "project", "root", "local")


@dataclass(frozen=True, slots=True)
class Locations:
    """Each tuple includes the default folder too, since a variable may have been set after a run was made."""

    stores: tuple[Path, ...]
    """The global stores, such as `~/.a5c`. By default they contain `runs`, `sessions` and `logs`."""
    runs: tuple[Path, ...]
    sessions: tuple[Path, ...]
    logs: tuple[Path, ...]
    hook_sessions: tuple[Path, ...]

    @property
    def shared(self) -> tuple[Path, ...]:
        """The folders that every project writes to."""
        return (*self.runs, *self.sessions, *self.logs, *self.hook_sessions)


def locations(project: Path) -> Locations:
    default = Path.home() / SDK_FOLDER
    store = Path(os.path.abspath(_variable("BABYSITTER_GLOBAL_STATE_DIR") or default))
    stores = _folders(store, default)
    is_in_repository = os.environ.get("BABYSITTER_RUNS_SCOPE", "").strip().lower() in _REPOSITORY_SCOPES
    runs = _variable("BABYSITTER_RUNS_DIR", relative_to=project if is_in_repository else store)
    sessions = _variable("BABYSITTER_STATE_DIR", relative_to=project)
    logs = _variable("BABYSITTER_LOG_DIR")
    state_home = _variable("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    return Locations(
        stores=stores,
        runs=_folders(runs, *(s / "runs" for s in stores)),
        sessions=_folders(sessions, *(s / "state" for s in stores)),
        # The SDK ignores a relative folder for its logs.
        logs=_folders(logs if logs and logs.is_absolute() else None, *(s / "logs" for s in stores)),
        hook_sessions=_folders(
            state_home / "a5c-hooks" / "sessions", default / "state" / "hooks" / "sessions"
        ),
    )


def _variable(name: str, *, relative_to: Path = Path()) -> Path | None:
    value = os.environ.get(name, "").strip()
    return relative_to / os.path.expanduser(value) if value else None


def _folders(*candidates: Path | None) -> tuple[Path, ...]:
    """The absolute paths, without duplicates. The folders need not exist yet."""
    return tuple(dict.fromkeys(Path(os.path.abspath(path)) for path in candidates if path))


def with_tilde(path: Path) -> str:
    """The path as text, with the home folder written as `~`."""
    if path.is_relative_to(Path.home()):
        return Path("~", path.relative_to(Path.home())).as_posix()
    return path.as_posix()
