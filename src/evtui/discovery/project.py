"""Detection of the project that a folder or an SDK run belongs to."""

import hashlib
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from evtui import limits
from evtui.discovery.locations import PROCESS_LIBRARY, SDK_FOLDER, locations
from evtui.discovery.stored_runs import StoredRun, stored_run
from evtui.discovery.transcripts import harness_homes
from evtui.sources.folders import names_in, read_start

CHECKOUT_MARK = ".git"


def find_project() -> Path | None:
    """The current folder or an ancestor, if the SDK or an agent has worked in it. A checkout alone is no project."""
    here = Path.cwd()
    if any(here.is_relative_to(_real(store)) for store in locations(here).stores):
        return None
    folders = list(_up_to_repository(here))
    # A submodule or a worktree is a project by itself only if the SDK has worked in it.
    for depth, folder in enumerate(folders, 1):
        if _is_checkout(folder) and (project := _in_checkout(folders[:depth])):
            return project
    checkouts = [folder for folder in folders if _is_checkout(folder)]
    if not checkouts and (project := _without_checkout(folders)):
        return project
    nearest = next(iter(checkouts or folders), None)
    return nearest if nearest and _has_sessions(nearest, below=bool(checkouts)) else None


def _has_sessions(folder: Path, *, below: bool) -> bool:
    """True if a harness was started in the folder or, with `below`, in a subfolder.

    `below` is for checkouts, so that a mere folder of projects does not get the sessions of those projects.
    """
    for home in harness_homes([folder]):
        home.read()
        for start in {_real(head.cwd) for head in home.heads.values() if head.cwd}:
            if start == folder or (below and start.is_relative_to(folder)):
                return True
    return False


def _in_checkout(folders: list[Path]) -> Path | None:
    """The project among `folders`, which lead from the current folder up to the top of a checkout."""
    checkout = folders[-1]
    if with_runs := _nearest_with_runs(folders):
        return with_runs
    is_used = any(map(_has_sdk_folder, folders)) or any(
        map(Projects([checkout, *former_folders(checkout)]).owns, _global_runs(checkout))
    )
    if len(folders) == 1 and not is_used:
        is_used = any(any(checkout.glob(f"{below}/{SDK_FOLDER}/runs")) for below in ("*", "*/*"))
    return checkout if is_used else None


def _without_checkout(folders: list[Path]) -> Path | None:
    if with_runs := _nearest_with_runs(folders):
        return with_runs
    # A hook that ran in a subfolder leaves a `.a5c` there, so the outermost is the project's.
    if marked := list(filter(_has_sdk_folder, folders)):
        return marked[-1]
    run_folders = {_real(run.cwd or run.process_folder or run.folder) for run in _global_runs(Path.cwd())}
    return next((folder for folder in folders if folder in run_folders or former_folders(folder)), None)


def _has_sdk_folder(folder: Path) -> bool:
    """True if the folder has a `.a5c` that is not the global store, which a variable may have moved here."""
    return os.path.isdir(folder / SDK_FOLDER) and folder / SDK_FOLDER not in locations(folder).stores


def _nearest_with_runs(folders: list[Path]) -> Path | None:
    marked = filter(_has_sdk_folder, folders)
    return next((folder for folder in marked if names_in(folder / SDK_FOLDER / "runs")), None)


def _global_runs(project: Path) -> Iterator[StoredRun]:
    for store in locations(project).runs:
        yield from filter(None, (stored_run(store / name) for name in names_in(store)))


def former_folders(project: Path) -> set[Path]:
    """The folders that a project had before it was moved or renamed.

    Such a folder no longer exists, and is named by one of the project's own runs, or by a run in the global store
    whose process file the project has.
    """
    store = project / SDK_FOLDER / "runs"
    own = filter(None, (stored_run(store / name) for name in names_in(store)))
    runs = [*own, *(run for run in _global_runs(project) if _has_process_of(project, run))]
    return {folder for run in runs if (folder := run.missing_project)}


def _has_process_of(project: Path, run: StoredRun) -> bool:
    """True if the project has the run's process file at the same relative path, and with any recorded digest."""
    missing, file = run.missing_project, run.process_file
    if missing is None or file is None or not file.is_relative_to(missing):
        return False
    code = read_start(str(project / file.relative_to(missing)), limits.SCRIPT_SIZE)
    return bool(code) and run.process_digest in ("", hashlib.sha256(code).hexdigest())


def _up_to_repository(start: Path) -> Iterator[Path]:
    """Yields a folder and its ancestors up to the repository's top, past any submodule or worktree.

    Stops before the home folder, which has a `.a5c` and may be a checkout of settings, but is no project.
    """
    home = _real(Path.home())
    for folder in (start, *start.parents):
        if home.is_relative_to(folder):
            return
        yield folder
        if os.path.isdir(folder / CHECKOUT_MARK):
            return


def linked_sdk_folder(project: Path) -> Path | None:
    """The project's `.a5c`, if it links to runs outside the global store. Worktrees may share such a folder."""
    link = project / SDK_FOLDER
    is_global = _real(link) in map(_real, locations(project).stores)
    return link if os.path.islink(link) and os.path.isdir(link / "runs") and not is_global else None


def _is_checkout(folder: Path) -> bool:
    return os.path.lexists(folder / CHECKOUT_MARK)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


class Projects:
    """The opened project folders, which decide whether a path or a run belongs to the opened evidence."""

    def __init__(self, folders: list[Path]) -> None:
        self._folders = {_real(folder) for folder in folders}
        self.holds = cache(self._holds)

    def _holds(self, path: Path) -> bool | None:
        """True if the path is in an opened project, False if it is in another project, and None if it is in none."""
        path = _real(path)
        if path in self._folders:
            return True
        ancestors = list(_up_to_repository(path))
        if not self._folders.isdisjoint(ancestors):
            return True
        is_in_other_project = any(
            _is_checkout(folder) or os.path.isdir(folder / SDK_FOLDER) for folder in ancestors
        )
        # The process library is a checkout, but all projects share it.
        is_shared = path.is_relative_to(_real(Path.home() / SDK_FOLDER)) or PROCESS_LIBRARY in path.parts
        return False if is_in_other_project and not is_shared else None

    def owns(self, run: StoredRun) -> bool | None:
        """Whether a run belongs to an opened project, by its `cwd` or else its process file. None if unknown."""
        for place in filter(None, (run.cwd, run.process_folder)):
            if (is_ours := self.holds(place)) is not None:
                return is_ours
        return False if run.cwd and not run.missing_project else None
