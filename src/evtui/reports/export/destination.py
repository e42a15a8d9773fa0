"""Checks where an export may be written, and moves it there atomically."""

import itertools
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evtui import masking
from evtui.errors import EvtuiError
from evtui.sources.folders import Root
from evtui.store import Store
from evtui.store.query.copying import ABOUT_TABLE

_KINDS = {".zip": "zip", ".html": "html", ".htm": "html", ".md": "markdown", ".duckdb": "duckdb"}


def kind(out: Path) -> str:
    """Returns the export format that the name of `out` selects."""
    if out.name.lower().endswith((".otlp.json", ".otlp.jsonl")):
        return "otlp"
    ending = out.suffix.lower()
    if ending in _KINDS:
        return _KINDS[ending]
    if ending[1:].isalpha() and ending != ".parquet" and not out.is_dir():
        raise EvtuiError(
            f"{out}: an export ends in .zip, .html, .md, .duckdb or .otlp.json, or is a folder for Parquet"
        )
    return "parquet"


def check(store: Store, out: Path, *, overwrite: bool) -> None:
    """Raises EvtuiError unless an export may be written to `out`. The store need not be loaded."""
    is_folder = kind(out) == "parquet"
    if _touches_evidence(store, out):
        raise EvtuiError(
            f"{out}: evtui never writes into the evidence that it reads; choose a place outside it"
        )
    if not out.absolute().parent.is_dir():
        raise EvtuiError(f"{out}: there is no folder {out.parent}")
    if not os.path.lexists(out):
        return
    if out.is_dir() != is_folder or (is_folder and out.is_symlink()) or not (is_folder or out.is_file()):
        raise EvtuiError(f"{out}: it exists and is not a {'folder' if is_folder else 'file'}")
    inside = list(out.iterdir()) if is_folder else []
    is_export = (out / f"{ABOUT_TABLE}.parquet").exists()
    if inside and not (is_export and all(path.suffix == ".parquet" and path.is_file() for path in inside)):
        raise EvtuiError(f"{out}: this folder holds other files than an earlier export; name a new folder")
    if not overwrite and (inside or not is_folder):
        raise EvtuiError(
            f"{out}: it exists already; choose another name (`evtui export --force` replaces it)"
        )


def suggest(store: Store, name: str, ending: str) -> Path:
    """Returns an unused path in the working folder, or in the nearest folder above it that is not evidence."""
    stem = f"{file_stem(name)}-export"
    ancestors = (Path(*[".."] * level) for level in range(len(Path.cwd().parts)))
    folder = next((place for place in ancestors if not _touches_evidence(store, place / stem)), Path())
    stems = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    names = (folder / f"{each}{ending}" for each in stems)
    return next(path for path in names if not os.path.lexists(path))


def file_stem(name: str) -> str:
    return re.sub(r"[^\w.-]+", "-", masking.mask(name)[0], flags=re.ASCII).strip("-.")[:120] or "evidence"


@contextmanager
def staged(store: Store, out: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yields a temporary path that replaces `out` if the block raises nothing. Only the owner can read the result."""
    target = Path(os.path.abspath(out))
    try:
        with tempfile.TemporaryDirectory(prefix=".evtui-", dir=target.parent) as scratch:
            draft, earlier = Path(scratch, "draft"), Path(scratch, "earlier")
            yield draft
            for path in (draft, *draft.glob("*")):
                path.chmod(0o700 if path.is_dir() else 0o600)
            check(store, out, overwrite=overwrite)
            if target.is_dir():
                target.rename(earlier)
            try:
                draft.replace(target)
            except OSError:
                if earlier.exists():
                    earlier.rename(target)
                raise
    except OSError as error:
        raise EvtuiError(f"{out}: cannot be written: {error.strerror or error}") from None


def _touches_evidence(store: Store, out: Path) -> bool:
    # If `out` is a symbolic link, both its target and the link itself are checked.
    places = Path(os.path.realpath(out)), Path(os.path.realpath(out.absolute().parent), out.name)
    roots = [root for root in store.source.roots if os.path.exists(root.disk)]
    return any(_touches(root, place) for place in places for root in roots)


def _touches(root: Root, place: Path) -> bool:
    """True if `place` contains the root, or is in a folder of it that holds only evidence, unlike a checkout."""
    real = Path(os.path.realpath(root.disk))
    if real.is_relative_to(place):
        return True
    if not place.is_relative_to(real):
        return False
    folder = root.folder_at(str(root.disk / place.parent.relative_to(real)))
    return folder is not None and folder.path_filter.holds_only_evidence
