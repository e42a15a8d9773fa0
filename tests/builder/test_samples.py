import pytest

from builder.samples import FOLDER, SAMPLES, regenerate


def read(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_is_what_the_builder_makes(name):
    on_disk = read(FOLDER / name)
    assert on_disk == SAMPLES[name]().encoded(), "run `python -m builder`"
    assert not any(b"sk-ant-" in content for content in on_disk.values())


def test_regenerating_removes_stale_files_of_samples_only(tmp_path):
    (tmp_path / "healthy").mkdir()
    for path in ("healthy/stale.json", "README.md"):
        (tmp_path / path).touch()
    regenerate(tmp_path)
    assert {"healthy/stale.json", "README.md"} & set(read(tmp_path)) == {"README.md"}
