import os
import tempfile

import pytest

_OF_THE_USER = ("AWS_", "AZURE_", "GH_", "GITHUB_", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    """The folder for temporary files. No test has the user's logins, endpoints or proxies."""
    for name in list(os.environ):
        if name.upper().startswith(_OF_THE_USER):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture
def refused(evtui, temporary):
    """What a command says when it cannot run. That is one line, and nothing is left behind."""

    def run(*arguments):
        ran = evtui(*arguments)
        assert (ran.code, ran.out, len(ran.err.splitlines())) == (2, "", 1), ran
        assert list(temporary.iterdir()) == []
        return ran.err

    return run
