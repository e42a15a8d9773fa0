"""Download of evidence from a URL that the user gave. Nothing else in evtui uses the network."""

import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Callable, Sequence
from pathlib import Path

from evtui.errors import EvtuiError, NoSpace
from evtui.remote.progress import Downloaded

__all__ = ["Downloaded", "Downloads", "is_url"]

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+]+://")


def is_url(path: str | os.PathLike[str]) -> bool:
    return isinstance(path, str) and _SCHEME.match(path) is not None


class Downloads:
    """The paths of one command, with each URL replaced by a local copy. No partial copy is left behind."""

    def __init__(
        self,
        paths: Sequence[str | os.PathLike[str]],
        *,
        artifacts: Sequence[str] = (),
        keep: str | os.PathLike[str] | None = None,
        on_progress: Callable[[Downloaded], None] | None = None,
    ) -> None:
        """`artifacts` are globs for a GitHub run's artifacts. Copies are removed on `close`, unless put in `keep`."""
        self.notes: list[str] = []
        """A sentence for each URL on what was downloaded and what was skipped."""
        self.not_taken: list[str] = []
        self._artifacts, self._on_progress = artifacts, on_progress
        self._keep = None if keep is None else Path(keep)
        self._removals: list[Callable[[], object]] = []
        urls = [os.fspath(path) for path in paths if is_url(path)]
        if keep is not None and not urls:
            raise EvtuiError("--keep is for a URL, and there is none")
        if artifacts and not any(url.startswith("http") for url in urls):
            raise EvtuiError("--artifact is for the URL of a GitHub Actions run, and there is none")
        try:
            copies = {url: self._copy_of(url) for url in dict.fromkeys(urls)}
        except BaseException:
            self.close()
            raise
        self.paths = [copies.get(os.fspath(path), path) for path in paths]

    def close(self) -> None:
        for remove in self._removals:
            remove()

    def _copy_of(self, url: str) -> Path:
        # Importing asyncio would slow down every command.
        from evtui.remote import fetching

        folder = self._private_folder()
        copy, listing = fetching.fetch(url, folder, artifacts=self._artifacts, on_progress=self._on_progress)
        note = listing.note
        self.not_taken += listing.not_taken
        if self._keep:
            names = (f"{number}-{copy.name}" if number else copy.name for number in range(1_000_000))
            copy = copy.rename(
                next(self._keep / name for name in names if not os.path.lexists(self._keep / name))
            )
            folder.rmdir()
            note += f" Kept as {copy}."
        self.notes.append(note)
        return copy

    def _private_folder(self) -> Path:
        try:
            if self._keep:
                self._keep.mkdir(parents=True, exist_ok=True)
            folder = tempfile.mkdtemp(prefix=".evtui-" if self._keep else "evtui-", dir=self._keep)
        except OSError as error:
            if self._keep is None:
                raise NoSpace from error
            raise EvtuiError(f"{self._keep}: cannot be written: {error.strerror}") from None
        self._removals.append(weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True))
        return Path(folder)
