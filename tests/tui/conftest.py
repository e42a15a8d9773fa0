import pytest

from builder import bundle, stack


@pytest.fixture(autouse=True)
def plain_terminal(monkeypatch):
    for name in ("NO_COLOR", "COLORFGBG", "TEXTUAL_THEME", "VISUAL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def case(on_disk):
    """Builder files on disk, with their identifiers."""
    return lambda files: (on_disk(files), files.ids)


@pytest.fixture
def healthy(case):
    return case(stack())


@pytest.fixture
def mismatch(case):
    return case(stack("stale_session_env"))


@pytest.fixture
def replayed(case):
    return case(bundle("verification_failed"))
