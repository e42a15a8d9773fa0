"""Which project a folder is in."""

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
    """The current folder or a parent, if the SDK or an agent has worked in it. A checkout alone is no project."""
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
    """Whether a harness was started in it. A mere folder of projects does not get their sessions."""
    for home in harness_homes([folder]):
        home.read()
        for start in {_real(head.cwd) for head in home.heads.values() if head.cwd}:
            if start == folder or (below and start.is_relative_to(folder)):
                return True
    return False


def _in_checkout(folders: list[Path]) -> Path | None:
    """`folders` lead from the current one up to the top of a checkout."""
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
    named = {_real(run.cwd or run.process_folder or run.folder) for run in _global_runs(Path.cwd())}
    return next((folder for folder in folders if folder in named or former_folders(folder)), None)


def _has_sdk_folder(folder: Path) -> bool:
    """The global store does not count, even if a variable has moved it here."""
    return os.path.isdir(folder / SDK_FOLDER) and folder / SDK_FOLDER not in locations(folder).stores


def _nearest_with_runs(folders: list[Path]) -> Path | None:
    marked = filter(_has_sdk_folder, folders)
    return next((folder for folder in marked if names_in(folder / SDK_FOLDER / "runs")), None)


def _global_runs(project: Path) -> Iterator[StoredRun]:
    for store in locations(project).runs:
        yield from filter(None, (stored_run(store / name) for name in names_in(store)))


def former_folders(project: Path) -> set[Path]:
    """Where a project was before it was moved or renamed.

    That is a folder that is gone, and that one of its own runs names, or a run at home whose process file it has.
    """
    store = project / SDK_FOLDER / "runs"
    own = filter(None, (stored_run(store / name) for name in names_in(store)))
    runs = [*own, *(run for run in _global_runs(project) if _has_process_of(project, run))]
    return {folder for run in runs if (folder := run.lost_project)}


def _has_process_of(project: Path, run: StoredRun) -> bool:
    """At the same place and, if the run recorded a digest, with the same content."""
    lost, file = run.lost_project, run.process_file
    if lost is None or file is None or not file.is_relative_to(lost):
        return False
    code = read_start(str(project / file.relative_to(lost)), limits.SCRIPT_SIZE)
    return bool(code) and run.process_digest in ("", hashlib.sha256(code).hexdigest())


def _up_to_repository(start: Path) -> Iterator[Path]:
    """Past a submodule or a worktree, whose `.git` is a file.

    The home folder has a `.a5c`, and may be a checkout of settings, but is no project.
    """
    home = _real(Path.home())
    for folder in (start, *start.parents):
        if home.is_relative_to(folder):
            return
        yield folder
        if os.path.isdir(folder / CHECKOUT_MARK):
            return


def linked_sdk_folder(project: Path) -> Path | None:
    """A `.a5c` that is a link to a folder of runs, as worktrees may share one."""
    link = project / SDK_FOLDER
    is_global = _real(link) in map(_real, locations(project).stores)
    return link if os.path.islink(link) and os.path.isdir(link / "runs") and not is_global else None


def _is_checkout(folder: Path) -> bool:
    return os.path.lexists(folder / CHECKOUT_MARK)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


class Projects:
    """The opened folders, as the owners of what happened in them."""

    def __init__(self, folders: list[Path]) -> None:
        self._folders = {_real(folder) for folder in folders}
        self.holds = cache(self._holds)

    def _holds(self, path: Path) -> bool | None:
        """False if it is in another project, and None if it is in none."""
        path = _real(path)
        if path in self._folders:
            return True
        above = list(_up_to_repository(path))
        if not self._folders.isdisjoint(above):
            return True
        is_unrelated_line = any(
            _is_checkout(folder) or os.path.isdir(folder / SDK_FOLDER) for folder in above
        )
        # The process library is a checkout, and every project's.
        is_shared = path.is_relative_to(_real(Path.home() / SDK_FOLDER)) or PROCESS_LIBRARY in path.parts
        return False if is_unrelated_line and not is_shared else None

    def owns(self, run: StoredRun) -> bool | None:
        """By where it was created, or else by where its process is. None if neither tells."""
        for place in filter(None, (run.cwd, run.process_folder)):
            if (is_ours := self.holds(place)) is not None:
                return is_ours
        return False if run.cwd and not run.lost_project else None
