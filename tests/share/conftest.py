import itertools

import pytest

from evtui.reports.export import export


@pytest.fixture
def exported(tmp_path):
    """Export a workspace to a new path with this ending."""
    numbers = itertools.count(1)

    def write(workspace, ending, *, diagnoses=None, records=None):
        out = tmp_path / f"export-{next(numbers)}{ending}"
        chosen = diagnoses or workspace.diagnoses()
        export(workspace.store, workspace.tables, chosen, out, overwrite=False, records=records)
        return out

    return write
