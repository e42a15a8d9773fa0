"""Concurrent download of several files, within the size limit and interruptible by Ctrl-C."""

import asyncio
import errno
import shutil
import threading
from collections.abc import Callable, Coroutine, Sequence
from contextlib import aclosing
from pathlib import Path
from typing import Any, TypeVar

from evtui import limits
from evtui.errors import EvtuiError, LimitError
from evtui.remote import buckets, github, signed
from evtui.remote.listing import Archived, RemoteFile, RemoteListing, local_name, without_signatures
from evtui.remote.progress import Downloaded
from evtui.text import listing as in_words

_T = TypeVar("_T")
_PARALLEL_DOWNLOADS = 8
_TOO_LARGE = (
    f"it is larger than the limit of {limits.DOWNLOAD_SIZE // 1024 // limits.MIB} GiB; name a part of it"
)


def fetch(
    url: str, folder: Path, *, artifacts: Sequence[str], on_progress: Callable[[Downloaded], None] | None
) -> tuple[Path, RemoteListing]:
    """Downloads a URL into the folder. Returns the path of the copy and the listing of its files."""

    async def download() -> tuple[Path, RemoteListing]:
        listing = await _listing(url, artifacts)
        await (transfer := _Transfer(listing.files, folder, on_progress)).run()
        if transfer.archived:
            listing = _without_archived(listing, folder, transfer.archived)
        return folder / local_name(listing.files[0].names[0]), listing

    try:
        return _run(download())
    except EvtuiError as error:
        raise type(error)(f"{without_signatures(url)}: {without_signatures(str(error))}") from None


def _without_archived(
    listing: RemoteListing, folder: Path, archived: dict[tuple[str, ...], Archived]
) -> RemoteListing:
    """A folder with an archived object is left out whole, since a part of a bundle would look damaged."""
    if all(file.names[:2] in archived for file in listing.files):
        raise next(iter(archived.values()))
    for path in (folder.joinpath(*map(local_name, names)) for names in archived):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    names = sorted(names[-1] for names in archived)
    note = f"{listing.note} Left out, since archived objects must be restored first: {in_words(names)}."
    return listing._replace(note=note, not_taken=[f"{name}, archived" for name in names])


async def _listing(url: str, artifacts: Sequence[str]) -> RemoteListing:
    if page := github.page_at(url):
        return await github.listing(page, artifacts)
    if url.startswith(buckets.SCHEMES):
        return await buckets.listing(url)
    if signed.is_signed(url):
        return await signed.listing(url)
    raise EvtuiError(
        "evtui opens the URL of a GitHub Actions run, job or pull request, a presigned or SAS URL, s3://BUCKET/… or "
        "az://CONTAINER/…. For a public bucket, use s3:// and set AWS_SKIP_SIGNATURE=true"
    )


def _run(work: Coroutine[Any, Any, _T]) -> _T:
    """Runs a coroutine on a new thread, since the caller may have an event loop. Ctrl-C cancels and awaits it."""
    loop = asyncio.new_event_loop()
    task, done = loop.create_task(work), threading.Event()

    def run() -> None:
        try:
            loop.run_until_complete(asyncio.wait([task]))
        finally:
            done.set()

    threading.Thread(target=run, daemon=True).start()
    try:
        done.wait()
    finally:
        loop.call_soon_threadsafe(task.cancel)
        done.wait()
        loop.close()
    return task.result()


class _Transfer:
    def __init__(
        self, files: Sequence[RemoteFile], folder: Path, on_progress: Callable[[Downloaded], None] | None
    ) -> None:
        self._waiting, self._folder, self._on_progress = iter(files), folder, on_progress
        self._progress = Downloaded(0, sum(file.size for file in files), 0, len(files))
        self.archived: dict[tuple[str, ...], Archived] = {}
        """The top-level files and folders that have an archived object."""
        self._folders = {file.names[:depth] for file in files for depth in range(len(file.names))}

    async def run(self) -> None:
        if self._progress.total_size > limits.DOWNLOAD_SIZE:
            raise LimitError(_TOO_LARGE)
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(_PARALLEL_DOWNLOADS):
                    group.create_task(self._work())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    async def _work(self) -> None:
        for file in self._waiting:
            try:
                await self._save(file)
            except Archived as error:
                self.archived[file.names[:2]] = error
            except OSError as error:
                advice = (
                    "; free some, or choose another with TMPDIR or --keep"
                    if error.errno == errno.ENOSPC
                    else ""
                )
                raise EvtuiError(
                    f"{'/'.join(file.names)} cannot be saved: {error.strerror}{advice}"
                ) from None
            self._progress = self._progress._replace(files=self._progress.files + 1)

    async def _save(self, file: RemoteFile) -> None:
        path = self._folder.joinpath(*map(local_name, file.names))
        if file.names in self._folders:
            # In a bucket, `a` and `a/b` can both be objects.
            path = path.with_name(f"{path.name}%file")
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as out:
            async with aclosing(file.content()) as content:
                async for data in content:
                    self._progress = self._progress._replace(size=self._progress.size + len(data))
                    if self._progress.size > limits.DOWNLOAD_SIZE:
                        raise LimitError(_TOO_LARGE)
                    out.write(data)
                    if self._on_progress:
                        self._on_progress(self._progress)
        if file.name_if_raw:
            with path.open("rb") as saved:
                is_zip = saved.read(2) == b"PK"
            if not is_zip:
                path.rename(path.with_name(local_name(file.name_if_raw)))
