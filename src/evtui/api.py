"""The Python API, for a test suite that asserts on its own evidence."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from evtui.reports import replay as replays
from evtui.reports.gate import Gate
from evtui.reports.json import Report, as_report
from evtui.reports.replay import Replay
from evtui.workspace import Workspace


class Evidence:
    """Loaded evidence, from `load`. Close it, or use it in a `with` block."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def check(
        self,
        *,
        strict: bool = False,
        fail_on: Iterable[str] = (),
        ignore: Iterable[str] = (),
        audit: bool = False,
    ) -> Report:
        """Returns the report that `evtui check --format json` prints."""
        gate = Gate.of(strict, fail_on, ignore)
        return as_report(gate.check(self._workspace.diagnoses(audit=audit or gate.asks_for_audit)))

    def query(self, sql: str) -> list[dict[str, Any]]:
        """Returns the rows that `evtui query --format json` prints. Raises QueryError."""
        result = self._workspace.query(sql)
        return [dict(zip(result.unique_columns, row, strict=True)) for row in result.rows]

    def close(self) -> None:
        self._workspace.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def load(
    *paths: str | os.PathLike[str],
    each: bool = False,
    home: bool = False,
    all: bool = False,
    run: str | None = None,
    artifact: str | Iterable[str] = (),
    keep: str | os.PathLike[str] | None = None,
    cache: bool = True,
) -> Evidence:
    """Load folders, files, archives and URLs, with secrets masked. Raises EvtuiError if there is nothing to load.

    `home` adds the runs, logs and transcripts in the home folder that belong to the paths. With `home` and no paths,
    the project around the current folder is opened. `all` also reads the files that are usually skipped, such as the
    source in a checkout. `run` keeps only one run: give its ID, a unique prefix of the ID, or `last`. For a URL,
    `artifact` has globs that choose among a GitHub run's artifacts, and `keep` is a folder in which the download
    stays. With `cache=False`, the cache is neither read nor written.
    """
    return _loaded(
        Workspace(
            *paths,
            each=each,
            home=home,
            everything=all,
            run=run,
            artifacts=_globs(artifact),
            keep=keep,
            cache=cache,
        )
    )


def _globs(artifact: str | Iterable[str]) -> list[str]:
    return [artifact] if isinstance(artifact, str) else list(artifact)


def _loaded(workspace: Workspace, *, may_be_empty: bool = False) -> Evidence:
    try:
        workspace.load(may_be_empty=may_be_empty)
    except BaseException:
        workspace.close()
        raise
    return Evidence(workspace)


def check(
    *paths: str | os.PathLike[str],
    each: bool = False,
    strict: bool = False,
    fail_on: Iterable[str] = (),
    ignore: Iterable[str] = (),
    home: bool = False,
    all: bool = False,
    audit: bool = False,
    run: str | None = None,
    artifact: str | Iterable[str] = (),
    keep: str | os.PathLike[str] | None = None,
    cache: bool = True,
) -> Report:
    """Load, check and close. A path with nothing in it is an `incomplete` scenario."""
    workspace = Workspace(
        *paths,
        each=each,
        home=home,
        everything=all,
        run=run,
        artifacts=_globs(artifact),
        keep=keep,
        cache=cache,
    )
    with _loaded(workspace, may_be_empty=True) as evidence:
        return evidence.check(strict=strict, fail_on=fail_on, ignore=ignore, audit=audit)


def replay(
    bundle: str | os.PathLike[str], *, plan: str | os.PathLike[str] | Mapping[str, Any] | None = None
) -> Replay:
    """Returns what `evtui replay --format json` prints. `plan` is a changed plan, or the path of one."""
    with Workspace(bundle) as workspace:
        workspace.load()
        return replays.of(
            workspace.bundles(), plan if plan is None or isinstance(plan, Mapping) else Path(plan)
        )
