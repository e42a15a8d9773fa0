"""Which project a folder is in."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from evtui.discovery.locations import SDK_FOLDER, locations, names_in
from evtui.discovery.stored_runs import StoredRun, stored_run

CHECKOUT_MARK = ".git"


def find_project() -> Path | None:
    """The current folder or a parent, if the SDK has worked in it. A checkout alone is no project."""
    here = Path.cwd()
    places = locations(here)
    if any(here.is_relative_to(os.path.realpath(store)) for store in places.stores):
        return None
    folders = list(_up_to_checkout(here))
    own = [folder for folder in folders if folder / SDK_FOLDER not in places.stores]
    with_runs = [folder for folder in own if names_in(folder / SDK_FOLDER / "runs")]
    if with_runs:
        return with_runs[0]
    # A hook that ran in a subfolder leaves a `.a5c` there, so the outermost is the project's.
    marked = [folder for folder in own if os.path.isdir(folder / SDK_FOLDER)]
    if folders and _is_checkout(folders[-1]):
        checkout = folders[-1]
        is_used = marked or any(Projects([checkout]).owns(run) for run in _global_runs(places.runs))
        return checkout if is_used else None
    if marked:
        return marked[-1]
    homes = {_real(run.cwd or run.process_folder or run.folder) for run in _global_runs(places.runs)}
    return next((folder for folder in folders if folder in homes), None)


def _global_runs(stores: tuple[Path, ...]) -> Iterator[StoredRun]:
    for store in stores:
        yield from filter(None, (stored_run(store / name) for name in names_in(store)))


def _up_to_checkout(start: Path) -> Iterator[Path]:
    """The home folder has a `.a5c`, and may be a checkout of settings, but is no project."""
    home = _real(Path.home())
    for folder in (start, *start.parents):
        if home.is_relative_to(folder):
            return
        yield folder
        if _is_checkout(folder):
            return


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
        above = list(_up_to_checkout(path))
        if not self._folders.isdisjoint(above):
            return True
        is_elsewhere = any(_is_checkout(folder) or os.path.isdir(folder / SDK_FOLDER) for folder in above)
        # The process library is a checkout, and every project's.
        is_shared = path.is_relative_to(_real(Path.home() / SDK_FOLDER)) or "process-library" in path.parts
        return False if is_elsewhere and not is_shared else None

    def owns(self, run: StoredRun) -> bool | None:
        """By where it was created, or else by where its process is. None if neither tells."""
        for place in filter(None, (run.cwd, run.process_folder)):
            if (is_ours := self.holds(place)) is not None:
                return is_ours
        return False if run.cwd else None
