import pytest

from builder import Laptop


@pytest.fixture
def laptop(tmp_path):
    return Laptop(tmp_path)


@pytest.fixture
def enter(monkeypatch):
    """Write a laptop's files, and go into a folder."""

    def go(laptop, folder):
        laptop.write()
        folder.mkdir(parents=True, exist_ok=True)
        monkeypatch.chdir(folder)

    return go


@pytest.fixture
def rows(evtui):
    def query(sql, *arguments):
        ran = evtui("query", sql, *arguments, "--format", "json")
        assert ran.code == 0, ran.err
        return [tuple(row.values()) for row in ran.json]

    return query


@pytest.fixture
def runs_found(evtui):
    """The verdict of each run that `check` finds, by ID."""

    def check(*arguments):
        scenarios = evtui("check", *arguments, "--format", "json").json["scenarios"]
        return {run["id"]: run["verdict"] for scenario in scenarios for run in scenario["runs"]}

    return check
