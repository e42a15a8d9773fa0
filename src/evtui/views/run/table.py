"""The table of a project's runs, with one line for each."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from evtui.analysis.agent.tokens import Tokens
from evtui.analysis.agent.usage import tokens_of
from evtui.analysis.scope import top_runs
from evtui.analysis.spans.activity import Activity
from evtui.analysis.spans.scenario_spans import activity_of
from evtui.diagnosis.findings import Finding
from evtui.diagnosis.matrix import cause_label
from evtui.diagnosis.narrowing import root_finding_of, verdict_of
from evtui.diagnosis.results import Diagnosis
from evtui.rules.rule import Verdict
from evtui.text import base_name, count, one_line, rounded, short_id
from evtui.views import symbols
from evtui.views.findings.marks import first_cited
from evtui.views.identifiers import without_subject
from evtui.views.rows import Link, Row, Segment
from evtui.views.run import phrases
from evtui.views.wrapping import Line, clip, first_sentence, measure, pad, separated

_WIDE_SCREEN_WIDTH = 110
_RIGHT_ALIGNED = ("Took", "Tasks", "Turns", "Again", "Fresh", "Cached", "Out")
BY_TOKENS = "most tokens first"


class ListedRun(NamedTuple):
    activity: Activity
    verdict: Verdict
    cause: Finding | None
    tokens: Callable[[], Tokens]

    @property
    def reason(self) -> str:
        """The waiting question, or the first sentence of the cause."""
        if questions := self.activity.questions:
            return f"asks: {' '.join(question.title for question in questions)}"
        return (
            without_subject(first_sentence(self.cause.message), self.activity.identifier)
            if self.cause
            else ""
        )

    @property
    def noun(self) -> str:
        return "session" if self.activity.noun == "turn" else "run"

    def words(self) -> str:
        """The text that a filter searches."""
        activity, run = self.activity, self.activity.run
        state = "waits for you" if activity.questions else run.status
        return " ".join(
            (
                activity.identifier.value,
                run.title,
                activity.prompt,
                self.appearance.word,
                state,
                self.reason,
                cause_label(self.cause) if self.cause else "",
            )
        )

    @property
    def appearance(self) -> symbols.Appearance:
        passes_with_finding = self.verdict == "pass" and self.cause is not None
        return symbols.SEVERITIES["warning"] if passes_with_finding else symbols.VERDICTS[self.verdict]


SORTS: dict[str, Callable[[ListedRun], tuple[object, ...]]] = {
    "newest first": lambda run: (),
    "failed first": lambda run: (
        symbols.verdict_rank(run.verdict),
        not run.activity.questions,
        not run.cause,
    ),
    "longest first": lambda run: (-(run.activity.run.duration or 0),),
    "most repeats first": lambda run: (-len(run.activity.retries),),
    "most tasks first": lambda run: (-len(run.activity.tasks),),
    BY_TOKENS: lambda run: (-sum(run.tokens()),),
    "by name": lambda run: (run.activity.run.title.lower(),),
}


def listed_runs(diagnosis: Diagnosis) -> list[ListedRun]:
    """The scenario's top-level runs, newest first."""
    scenario = diagnosis.scenario
    return [
        ListedRun(
            activity_of(scenario, run),
            verdict_of(diagnosis, run),
            root_finding_of(diagnosis, run),
            cache(partial(tokens_of, scenario, run)),
        )
        for run in reversed(top_runs(scenario))
    ]


def rows(diagnosis: Diagnosis, width: int, sort: str) -> Iterator[Row]:
    runs = sorted(listed_runs(diagnosis), key=SORTS[sort])
    has_years = len({phrases.start_time(run.activity.run.started)[:4] for run in runs} - {""}) > 1
    table = [
        _cells(run, is_wide=width >= _WIDE_SCREEN_WIDTH, has_years=has_years, has_tokens=sort == BY_TOKENS)
        for run in runs
    ]
    column_widths = {name: max(len(name), *(measure([cells[name]]) for cells in table)) for name in table[0]}
    column_widths["Name"] = min(
        column_widths["Name"], width // 4 if any(run.reason for run in runs) else width // 2
    )
    yield _headline(diagnosis, runs, width)
    yield Row(
        "columns",
        _line({name: Segment(name, "heading") for name in column_widths}, column_widths, width),
        selectable=False,
    )
    for run, cells in zip(runs, table, strict=True):
        identifier = run.activity.identifier
        record, field = first_cited(run.cause) if run.cause else (run.activity.run.record, "")
        yield Row(
            f"run:{identifier.value}",
            _line(cells, column_widths, width),
            record,
            field,
            identifier,
            link=Link(scenario=diagnosis.name, run=identifier.value),
            search_text=run.words,
        )


def _headline(diagnosis: Diagnosis, runs: Sequence[ListedRun], width: int) -> Row:
    verdicts: Counter[str] = Counter(run.verdict for run in runs)
    segments = [Segment(count(len(runs), runs[0].noun), "strong")]
    segments += [
        appearance.segment(f"{verdicts[name]:,} {appearance.word}")
        for name, appearance in symbols.VERDICTS.items()
        if verdicts[name]
    ]
    if asking := sum(bool(run.activity.questions) for run in runs):
        segments.append(Segment(f"{count(asking, 'waits', 'wait')} for you", "strong"))
    if bare := sum(run.is_bare for run in diagnosis.runs):
        segments.append(Segment(count(bare, "empty bare-run folder"), "dim"))
    return Row("headline", clip(separated(segments, "  "), width), selectable=False)


def _cells(run: ListedRun, *, is_wide: bool, has_years: bool, has_tokens: bool) -> dict[str, Segment]:
    activity, start = run.activity, phrases.start_time(run.activity.run.started)
    if not is_wide:
        start = start[:10] if has_years else start[5:]
    cells = {
        "": Segment(run.appearance.symbol, run.appearance.tone),
        "Name": Segment(one_line(activity.run.title), "strong"),
        "Run": Segment(short_id(activity.identifier.value), identifier=activity.identifier),
        "Started": Segment(start, "dim"),
        **(_tokens(run.tokens()) if has_tokens else _work(activity)),
        "Why": Segment(one_line(run.reason)) if run.reason else _prompt(activity),
    }
    if not is_wide:
        del cells["Run"]
    return cells


def _work(activity: Activity) -> dict[str, Segment]:
    return {
        "Took": Segment(phrases.took(activity.run.duration)),
        f"{activity.noun.title()}s": Segment(f"{len(activity.tasks):,}"),
        "Again": Segment(f"{len(activity.retries):,}" if activity.retries else ""),
    }


def _tokens(tokens: Tokens) -> dict[str, Segment]:
    numbers = {"Fresh": tokens.input, "Cached": tokens.cached, "Out": tokens.output}
    return {name: Segment(rounded(number) if any(tokens) else "") for name, number in numbers.items()}


def _prompt(activity: Activity) -> Segment:
    """The run's prompt, unless it equals the title. It distinguishes runs of one process that have no fault."""
    is_new = activity.prompt and activity.prompt != activity.run.title
    return Segment(f"“{one_line(activity.prompt, 200)}”" if is_new else "", "dim")


def _line(cells: dict[str, Segment], column_widths: dict[str, int], width: int) -> Line:
    segments: list[Segment] = []
    for (name, column_width), cell in zip(column_widths.items(), cells.values(), strict=True):
        if name in _RIGHT_ALIGNED:
            cell = Segment(cell.text.rjust(column_width), cell.tone)
        elif name == "Name" and " " not in cell.text and measure([cell]) > column_width:
            # A project's processes share their folder, so only the file name is kept.
            cell = Segment(base_name(cell.text), cell.tone)
        segments += [cell] if name == "Why" else [*pad([cell], max(column_width, 1)), Segment(" ")]
    return clip(segments, width)
