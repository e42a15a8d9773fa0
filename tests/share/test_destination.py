import errno
import os
from pathlib import Path

import pytest

from builder import bundle
from evtui.errors import EvtuiError
from evtui.reports import markdown
from evtui.reports.export import export, suggest


@pytest.fixture
def workspace(opened):
    return opened(bundle())


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def write(workspace, out, overwrite=False):
    return export(workspace.store, workspace.tables, workspace.diagnoses(), out, overwrite=overwrite)


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.large
@pytest.mark.parametrize("name", ["a.zip", "a.html", "a.duckdb", "tables"])
def test_nothing_is_overwritten_unless_told_to(workspace, folder, name):
    assert str(folder / name) in write(workspace, folder / name)[0]
    before = snapshot(folder)
    with pytest.raises(EvtuiError, match="exists already"):
        write(workspace, folder / name)
    assert snapshot(folder) == before
    made = (folder / name).stat().st_ino
    write(workspace, folder / name, overwrite=True)
    assert (folder / name).stat().st_ino != made
    assert snapshot(folder).keys() == before.keys()


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(errno.ENOSPC, "No space left"), EvtuiError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failure_leaves_the_earlier_export_and_nothing_else(
    workspace, folder, monkeypatch, failure, raised
):
    def fail(diagnoses):
        raise failure

    (folder / "a.zip").write_text("earlier")
    monkeypatch.setattr(markdown, "render", fail)
    with pytest.raises(raised):
        write(workspace, folder / "a.zip", overwrite=True)
    assert snapshot(folder) == {folder / "a.zip": b"earlier"}


def test_a_file_that_appears_meanwhile_is_kept(workspace, folder, monkeypatch):
    monkeypatch.setattr(markdown, "render", lambda document: str((folder / "a.zip").write_text("theirs")))
    with pytest.raises(EvtuiError, match="exists already"):
        write(workspace, folder / "a.zip")
    assert snapshot(folder) == {folder / "a.zip": b"theirs"}


def test_the_evidence_is_never_written_to(opened, workspace, folder):
    evidence = Path(workspace.store.source.paths[0])
    before = snapshot(evidence)
    (folder / "link").symlink_to(evidence)
    for out in (evidence / "a.zip", evidence, evidence.parent, folder / "link" / "a.html"):
        with pytest.raises(EvtuiError, match="never writes into the evidence"):
            write(workspace, out, overwrite=True)
    assert snapshot(evidence) == before
    archive = bundle().zip(folder / "ci.zip")
    with pytest.raises(EvtuiError, match="never writes into the evidence"):
        write(opened(archive), archive, overwrite=True)


@pytest.mark.large
def test_only_an_empty_folder_or_an_earlier_export_is_replaced(workspace, folder):
    write(workspace, folder)
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(EvtuiError, match="other files"):
        write(workspace, folder, overwrite=True)
    assert (folder / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(("name", "message"), [("a.pdf", "ends in .zip"), ("nowhere/a.zip", "no folder")])
def test_a_wrong_destination_is_explained(workspace, folder, name, message):
    with pytest.raises(EvtuiError, match=message):
        write(workspace, folder / name)


def test_a_suggested_name_is_free_and_outside_the_evidence(workspace, monkeypatch):
    monkeypatch.chdir(workspace.store.source.paths[0])
    write(workspace, suggest(workspace.store, "night/job 1", ".html"))
    assert suggest(workspace.store, "night/job 1", ".html") == Path(os.pardir, "night-job-1-export-2.html")
