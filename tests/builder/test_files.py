import zipfile

import pytest

from builder import Files


@pytest.fixture
def files():
    return Files(
        {"a/log.ndjson": '{"n":1}\n{"n":2}\n{"n":3}\n', "a/.b/doc.json": '{\n  "x": 1\n}\n', "c": b"\xff"}
    )


def test_a_pattern_matches_a_whole_path_or_its_tail(files):
    assert files.glob("doc.*") == files.glob(".b/*") == ["a/.b/doc.json"]
    assert files.glob("oc.json") == []


@pytest.mark.parametrize(
    "edit",
    [
        lambda files: files.find("a/*"),
        lambda files: files.remove("absent"),
        lambda files: files.remove_line("*.ndjson", 0),
        lambda files: files.remove_line("*.ndjson", "absent"),
        lambda files: files.replace("absent", "x"),
    ],
)
def test_an_edit_that_would_miss_is_refused(files, edit):
    with pytest.raises(LookupError):
        edit(files)


def test_lines_are_addressed_by_number_or_text(files):
    files.edit_line("*.ndjson", -1, lambda line: line.update(n=9)).remove_line("*.ndjson", '"n":2')
    assert files["a/log.ndjson"] == '{"n":1}\n{"n":9}\n'


def test_editing_a_copy_leaves_the_original(files):
    edited = files.copy().edit_json("doc.json", lambda doc: doc.update(x=2)).rename("doc.json", "moved.json")
    assert edited["moved.json"] == '{\n  "x": 2\n}\n'
    assert files.json("doc.json") == {"x": 1}


def test_merged_files_reach_a_folder_and_an_archive(files, tmp_path):
    merged = Files().merge(files, "job")
    assert (merged.write(tmp_path) / "job/c").read_bytes() == b"\xff"
    with zipfile.ZipFile(merged.zip(tmp_path / "out.zip")) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == merged.encoded()
