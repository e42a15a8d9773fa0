"""The Files pane: every artifact with its format, how many records it has, and its problems."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby

from evtui.discovery.path_filters import PROCESS_FILE
from evtui.model import files
from evtui.record import Artifact, Record
from evtui.text import count, natural_key
from evtui.values import Object
from evtui.views.rows import Folds, Link, Row, Segment
from evtui.views.timeline.pane import stream_of
from evtui.views.wrapping import clip, fold_mark, pad, squeeze

_MANY_FILES = 400
MOST_PROBLEMS_PER_FILE = 20
_FORMAT_WIDTH, _COUNT_WIDTH = 22, 10


def rows(
    artifacts: Sequence[Artifact],
    first_records: Mapping[int, int],
    damaged: Sequence[Record],
    width: int,
    toggled: frozenset[str],
    *,
    flat: bool,
) -> list[Row]:
    """Lists files by folder, or with whole paths if `flat`.

    Among many files, only folders with a problem start open.
    """
    folds, problems = Folds(toggled), defaultdict(list)
    for record in damaged:
        problems[record.artifact].append(record)
    name_width = max(width - _FORMAT_WIDTH - _COUNT_WIDTH, width // 2)
    titles = f"{'  File':{name_width}}{'Format':{_FORMAT_WIDTH}}{'Records':>{_COUNT_WIDTH}}"
    found = [Row("columns", clip([Segment(titles, "heading")], width), selectable=False)]
    ordered = sorted(
        artifacts, key=lambda artifact: (artifact.folder, bool(artifact.note), natural_key(artifact.name))
    )
    for folder, group in groupby(ordered, lambda artifact: "" if flat else artifact.folder):
        members = list(group)
        if folder:
            has_problem = any(member.problems for member in members)
            is_open = folds.is_open(f"{folder}/", by_default=has_problem or len(artifacts) <= _MANY_FILES)
            file_count = Segment("" if is_open else f"  {count(len(members), 'file')}", "dim")
            segments = (
                fold_mark(is_open),
                Segment(squeeze(f"{folder}/", width - 2 - len(file_count.text)), "strong"),
                file_count,
            )
            folded_records = (
                ()
                if is_open
                else tuple(first_records[a.number] for a in members if a.number in first_records)
            )
            found.append(Row(f"{folder}/", segments, expanded=is_open, other_records=folded_records))
            if not is_open:
                continue
        for artifact in members:
            indent = "    " if folder else "  "
            name = indent + squeeze(artifact.path if flat else artifact.name, name_width - len(indent) - 2)
            found.append(_file_row(artifact, name, first_records.get(artifact.number), name_width, width))
            found += [_problem_row(record, indent, width) for record in problems.get(artifact, ())]
    return found


def _problem_row(record: Record, indent: str, width: int) -> Row:
    text = f"{indent}  ✗ line {record.line:,}: {record.problem}"
    problem = Segment(text, "warning" if files.is_stray_text(record) else "error")
    link = Link("timeline", record.id, stream=stream_of(record.artifact))
    return Row(f"problem:{record.id}", clip([problem], width), record.id, link=link)


def _file_row(artifact: Artifact, name: str, first_record: int | None, name_width: int, width: int) -> Row:
    # A file that was not read has a `note` with the reason, which takes the place of its format.
    format_cell = Segment(
        artifact.note or artifact.format.name, "dim" if files.is_unknown(artifact) else "accent"
    )
    record_count = f"{artifact.count:,}" + (f" ✗{artifact.problems:,}" if artifact.problems else "")
    if artifact.note and not artifact.count:
        record_count = "not read"
    segments = (
        *pad([Segment(name, "dim" if artifact.note else "plain")], name_width),
        *pad([format_cell], _FORMAT_WIDTH),
        Segment(f"{record_count:>{_COUNT_WIDTH}}", "error" if artifact.problems else "dim"),
    )
    link = Link("timeline", first_record, stream=stream_of(artifact)) if first_record else None
    return Row(key_of(artifact), clip(segments, width), first_record, link=link)


def unread_file_details(artifact: Artifact) -> Object:
    """What the record pane shows for a file that was not read: the reason and the path."""
    facts = {"listed as": artifact.note, "path": artifact.path}
    if artifact.disk and artifact.note == PROCESS_FILE:
        return facts | {"to see it": "press v"}
    return facts


def key_of(artifact: Artifact) -> str:
    return f"file:{artifact.number}"
