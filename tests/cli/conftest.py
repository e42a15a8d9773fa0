import json
from dataclasses import dataclass

import pytest

from evtui import cli


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def evtui(capfd, on_disk):
    """Run a command. An argument that is a mapping of files is written to a folder first."""

    def run(*arguments):
        code = cli.run([str(on_disk(given) if isinstance(given, dict) else given) for given in arguments])
        return Ran(code, *capfd.readouterr())

    return run
