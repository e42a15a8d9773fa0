"""Reads the nights of a history one at a time, and keeps only each lane's result."""

import gc
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple

from evtui.compare import compare
from evtui.compare.history import History, Lane, Night
from evtui.errors import Cancelled, EvtuiError
from evtui.masking import mask
from evtui.remote import Downloads, is_url
from evtui.reports import baseline
from evtui.reports.gate import DEFAULT
from evtui.sources.source import distinct_names, is_pipe
from evtui.text import one_line
from evtui.views.comparison import headline
from evtui.workspace import Workspace


class Step(NamedTuple):
    fraction: float
    words: str


@contextmanager
def read(
    paths: Sequence[str], *, each: bool, artifacts: Sequence[str], on_progress: Callable[[Step], None]
) -> Iterator[History]:
    """What a URL downloads stays on disk until the block ends, since a lane may be opened again."""
    if any(map(is_pipe, paths)):
        raise EvtuiError("a night cannot be piped in; give its path")
    paths = list(dict.fromkeys(paths))
    names = distinct_names(
        [path.partition("?")[0] if is_url(path) else os.path.abspath(path) for path in paths]
    )
    nights, unreadable = [], []
    with ExitStack() as stack:
        for number, (path, name) in enumerate(zip(paths, names, strict=True)):
            name = one_line(mask(name)[0])
            on_progress(Step(number / len(paths), f"night {number + 1} of {len(paths)}"))
            try:
                downloads = Downloads([path], artifacts=artifacts if path.startswith("http") else ())
                nights.append(_night(name, str(stack.enter_context(closing(downloads)).paths[0]), each=each))
            except Cancelled:
                raise
            except (EvtuiError, OSError) as error:
                unreadable.append(one_line(mask(f"{name} cannot be read: {error}")[0], 600))
        if not nights:
            raise EvtuiError(" ".join(f"{sentence}." for sentence in unreadable[:3]))
        history = History(nights, unreadable)
        broken = [lane for lane in history.lanes if lane.broke_between]
        for number, lane in enumerate(broken):
            on_progress(Step(number / len(broken), f"comparing lane {number + 1} of {len(broken)}"))
            _compare(lane)
        yield history


def workspace_of(lane: Lane, *nights: Night) -> Workspace:
    """The lane's evidence of one night, or of two nights as two scenarios."""
    folders = [lane.results[night].scenario.folder if night.results[1:] else "" for night in nights]
    return Workspace(
        *(night.evidence for night in nights), folders=folders, each=len(nights) > 1, cache=False
    )


def _night(name: str, path: str, *, each: bool) -> Night:
    if baseline.is_report(path):
        saved = baseline.read_report(path)
        if baseline.has_no_evidence(saved):
            raise EvtuiError("it is the report of a night that left no evidence")
        return Night(name, baseline.results(saved))
    from evtui.reports.json import as_report

    with Workspace(path, each=each, lanes=True, cache=False) as workspace:
        workspace.load()
        if not any(scenario.recognised for scenario in workspace.scenarios()):
            damage = next(filter(None, (file.problem for file in workspace.store.artifacts)), "")
            raise EvtuiError(
                damage or "it has no evidence that evtui knows, and is no report from `evtui check`"
            )
        report = as_report(DEFAULT.check(workspace.diagnoses())).model_dump()
    # A workspace refers to itself, and the command line seldom collects.
    del workspace
    gc.collect()
    return Night(name, baseline.results(report), path)


def _compare(lane: Lane) -> None:
    if (nights := lane.broke_between) is None or not all(night.evidence for night in nights):
        return
    with workspace_of(lane, nights[0]) as good, workspace_of(lane, nights[1]) as bad:
        good.load()
        bad.load()
        if len(good.names) == len(bad.names) == 1:
            comparison = compare(*good.diagnoses(), *bad.diagnoses())
            known = {change.name for change in lane.changes}
            lane.changes += [change for change in comparison.changes if change.name not in known]
            lane.divergence = headline(comparison)
