"""The Run pane's folded sections: where the tokens went, and which files changed."""

from collections.abc import Iterator, Sequence
from functools import partial

from evtui.analysis.agent import usage
from evtui.analysis.agent.changed_files import Edit, changed_files, lines_changed
from evtui.analysis.agent.details import DetailBlock
from evtui.analysis.agent.usage import Share
from evtui.analysis.scenario import Run, Scenario
from evtui.model.agent.session import Session
from evtui.text import count, iso_time, one_line, rounded
from evtui.views.phrases import token_summary
from evtui.views.rows import Folds, Link, Row, Segment, Tone
from evtui.views.wrapping import clip, fold_mark, measure, pad, path_end

_FILE = "file:"
_BARS = "▁▂▃▄▅▆▇█"
_WIDEST_CHART = 24
_COLUMNS = ("Fresh", "Cached", "Out", "Context")
_CELL = 8


def rows(scenario: Scenario, run: Run, width: int, folds: Folds) -> Iterator[Row]:
    sessions = usage.sessions_of(scenario, run)
    if summary := token_summary(usage.tokens_of(scenario, run)):
        yield (title := _title("tokens", summary, width, folds))
        for session in sessions if title.expanded else ():
            yield from _tokens(scenario, run, session, width)
    if files := _files(scenario, run):
        added, removed = lines_changed(edit for edits in files.values() for edit in edits)
        yield (
            title := _title(
                "files", f"{count(len(files), 'file')} changed, +{added:,} −{removed:,}", width, folds
            )
        )
        yield from (_file(path, edits, width) for path, edits in files.items() if title.expanded)


def detail_blocks(scenario: Scenario, run: Run, key: str) -> list[DetailBlock]:
    """The diffs of the file in the row with this key."""
    edits = _files(scenario, run).get(key.removeprefix(_FILE), []) if key.startswith(_FILE) else []
    return [
        DetailBlock(f"Change {number} {iso_time(edit.ts)[11:19] if edit.ts else ''}", edit.diff, form="diff")
        for number, edit in enumerate(edits, 1)
    ]


def _files(scenario: Scenario, run: Run) -> dict[str, list[Edit]]:
    known = scenario.remember(_files_by_run)
    if run not in known:
        known[run] = changed_files(usage.sessions_of(scenario, run))
    return known[run]


def _files_by_run(_: Scenario) -> dict[Run, dict[str, list[Edit]]]:
    return {}


def _title(key: str, text: str, width: int, folds: Folds) -> Row:
    is_open = folds.is_open(key)
    return Row(key, clip((fold_mark(is_open), Segment(text)), width), expanded=is_open)


def _tokens(scenario: Scenario, run: Run, session: Session, width: int) -> Iterator[Row]:
    shares = usage.shares(scenario, run, session)
    if sizes := usage.context_sizes(session, usage.responses_of(scenario, run, session)):
        compactions = sum(share.kind == "compaction" for share in shares)
        words = f" {rounded(sizes[0])} at first, {rounded(max(sizes))} at most"
        words += f", {count(compactions, 'compaction')}" if compactions else ""
        line = (Segment("  Context ", "dim"), Segment(_chart(sizes), "accent"), Segment(words))
        yield Row(f"context:{session.id}", clip(line, width), selectable=False)
    if shares:
        yield Row(f"shares:{session.id}", _line("Turn", "heading", _COLUMNS, width), selectable=False)
    yield from (_share(share, width) for share in shares)


def _chart(sizes: Sequence[int]) -> str:
    """One bar for the largest of each stretch of responses."""
    step, most = -(-len(sizes) // _WIDEST_CHART), max(sizes) or 1
    peaks = (max(sizes[start : start + step]) for start in range(0, len(sizes), step))
    return "".join(_BARS[peak * (len(_BARS) - 1) // most] for peak in peaks)


def _share(share: Share, width: int) -> Row:
    tokens = share.tokens
    titles = {
        "turn": share.title,
        "subagent": f"↳ subagent: {share.title}",
        "compaction": "Context compacted",
    }
    numbers = [rounded(n) if n else "" for n in (tokens.input, tokens.cached, tokens.output, share.context)]
    line = _line(
        one_line(titles[share.kind]), "accent" if share.kind == "compaction" else "plain", numbers, width
    )
    return Row(f"share:{share.kind}:{share.record}", line, share.record, link=Link("timeline", share.record))


def _line(title: str, tone: Tone, cells: Sequence[str], width: int) -> tuple[Segment, ...]:
    numbers = Segment("".join(cell.rjust(_CELL) for cell in cells), tone)
    return clip((*pad([Segment(f"  {title}", tone)], max(width - len(numbers.text), 0)), numbers), width)


def _file(path: str, edits: Sequence[Edit], width: int) -> Row:
    added, removed = lines_changed(edits)
    end = (
        Segment(f" +{added:,}", "ok"),
        Segment(f" −{removed:,}", "error"),
        Segment(f"  {count(len(edits), 'edit')}", "dim"),
    )
    name = Segment(f"  {path_end(path, width - 2 - measure(end))}")
    return Row(_FILE + path, clip((name, *end), width), edits[-1].record, search_text=partial(str, path))
