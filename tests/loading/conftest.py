import io
import tarfile
import zipfile

import pytest

from evtui.sources import Source
from evtui.store import Store
from tests.reused_database import reused_database


@pytest.fixture
def loaded(on_disk):
    """The store of some files or a path. Each call closes the stores before the last few."""
    stores = []

    def load(evidence, **options):
        for old in stores[:-3]:
            old.close()
        path = on_disk(evidence) if hasattr(evidence, "items") else evidence
        with reused_database():
            stores[:] = [*stores[-3:], Store(Source([path]), **options)]
        stores[-1].load()
        return stores[-1]

    yield load
    for store in stores:
        store.close()


@pytest.fixture
def records(loaded):
    return lambda evidence: loaded(evidence).select("true", order="artifact, line, id")


@pytest.fixture
def problems(records):
    return lambda evidence: [(r.path, r.line, r.problem) for r in records(evidence) if r.problem]


def _bytes(content):
    return content.encode() if isinstance(content, str) else content


@pytest.fixture(scope="session")
def zipped():
    def pack(files, method=zipfile.ZIP_DEFLATED):
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", method) as archive:
            for name, content in files.items():
                archive.writestr(zipfile.ZipInfo(name), _bytes(content), method)
        return packed.getvalue()

    return pack


@pytest.fixture(scope="session")
def tarred():
    def pack(files):
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as archive:
            for name, content in files.items():
                member = tarfile.TarInfo(name)
                member.size = len(_bytes(content))
                archive.addfile(member, io.BytesIO(_bytes(content)))
        return packed.getvalue()

    return pack
