"""The Run pane: what a run was asked, where its time went, and its tasks on a waterfall.

The run is an SDK run, an agent run or a replay bundle.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from evtui.analysis.agent.details import DetailBlock
from evtui.analysis.scenario import Run
from evtui.analysis.scope import top_runs
from evtui.analysis.spans.activity import Activity
from evtui.analysis.spans.scenario_spans import activity_of
from evtui.analysis.spans.span import Span, TimeCategory
from evtui.diagnosis.findings import Finding
from evtui.diagnosis.narrowing import root_finding_of
from evtui.diagnosis.results import Diagnosis
from evtui.text import count, duration, one_line, short_id
from evtui.views import symbols
from evtui.views.findings.marks import first_cited
from evtui.views.identifiers import shortened
from evtui.views.rows import Folds, Link, Row, Segment, Tone
from evtui.views.run import phrases, usage
from evtui.views.run.scale import LongWait, Scale
from evtui.views.wrapping import (
    Line,
    clip,
    first_sentence,
    fold_mark,
    measure,
    note,
    pad,
    paragraph,
    separated,
)

SORTS = ("in order", "longest first")
HEAD = "run"
"""The key of the row that stands for the run itself."""

_BAR_GLYPHS: dict[TimeCategory, str] = {"agent": "▆", "shell": "▒", "person": "░", "idle": "·"}
_DURATION_WIDTH = 10
_LEAST_FACTS = 3
_MOST_QUESTIONS = 3
_TEXT_WIDTH = 90
_CALLS_PER_PAGE = 500
_NOTHING = "There is no run or session in this evidence."


def shown_run(diagnosis: Diagnosis) -> Run | None:
    """The run that the diagnosis is narrowed to, or else the newest run."""
    return diagnosis.scope.run if diagnosis.scope else next(reversed(top_runs(diagnosis.scenario)), None)


def key_of(span: Span, parent_key: str = "") -> str:
    return f"{parent_key}/{span.id}"


def rows(diagnosis: Diagnosis, width: int, toggled: frozenset[str], *, longest_first: bool) -> list[Row]:
    if (run := shown_run(diagnosis)) is None:
        return note("nothing", _NOTHING, width, "plain")
    activity = activity_of(diagnosis.scenario, run)
    table = _Waterfall(activity, width, Folds(toggled), longest_first=longest_first)
    head = _head(activity, root_finding_of(diagnosis, run), width)
    return [*head, *usage.rows(diagnosis.scenario, run, width, Folds(toggled)), *table.rows()]


def detail_blocks(diagnosis: Diagnosis, key: str) -> Sequence[DetailBlock]:
    """The detail blocks of the run or the task in the row with this key."""
    if (run := shown_run(diagnosis)) is None:
        return ()
    activity = activity_of(diagnosis.scenario, run)
    if key == HEAD:
        return activity.run.details()
    of_task = (task.details() for task in activity.every_task if key_of(task) == key)
    return next(of_task, ()) or usage.detail_blocks(diagnosis.scenario, run, key)


def _head(activity: Activity, cause: Finding | None, width: int) -> Iterator[Row]:
    identifier = activity.identifier
    is_ok_despite_error = activity.run.outcome == "ok" and cause is not None and cause.severity == "error"
    facts = [
        Segment(one_line(activity.run.title), "strong"),
        symbols.OUTCOMES["failed" if is_ok_despite_error else activity.run.outcome].segment(
            activity.run.status
        ),
        Segment(phrases.took(activity.run.duration)),
        Segment(count(len(activity.tasks), activity.noun) if activity.tasks else ""),
        Segment(phrases.start_time(activity.run.started), "dim"),
        Segment(short_id(identifier.value), identifier=identifier),
    ]
    while len(facts) > _LEAST_FACTS and measure(separated(facts, "  ")) > width:
        facts.pop()
    yield Row(HEAD, clip(separated(facts, "  "), width), activity.run.record, identifier=identifier)
    if activity.prompt:
        prompt = Row("prompt", (Segment(f"“{one_line(activity.prompt, 600)}”", "dim"),), selectable=False)
        yield from paragraph(prompt, width, most=1 if width < 90 else 2)
    for question in activity.questions[:_MOST_QUESTIONS]:
        question_row = Row(
            f"asks{key_of(question)}",
            (Segment(one_line(question.title, 600)),),
            question.record,
            selectable=False,
        )
        yield from paragraph(
            question_row, width, [symbols.OUTCOMES["open"].segment("Waits for you: ")], most=2
        )
    if cause and (cause.severity == "error" or not activity.questions):
        record, field = first_cited(cause)
        sentence = Segment(shortened(first_sentence(cause.message)))
        row = Row("cause", (sentence,), record, field, link=Link("findings", record, finding=cause.id))
        lead = symbols.SEVERITIES[cause.severity].segment(f"#{cause.id} ")
        yield from paragraph(row, width, [lead], most=2)
    shares = [Segment(f"{_BAR_GLYPHS[category]} {share}") for category, share in phrases.shares(activity)]
    if shares:
        yield from paragraph(Row("split", tuple(separated(shares, "  ")), selectable=False), width)
    if repeats := phrases.repeats(activity):
        yield Row(
            "repeats", clip([Segment("Tried again: ", "dim"), Segment(repeats)], width), selectable=False
        )


class _Waterfall:
    def __init__(self, activity: Activity, width: int, folds: Folds, *, longest_first: bool) -> None:
        self._activity, self._width, self._folds, self._longest_first = activity, width, folds, longest_first
        self._scale = Scale(activity)
        self._bar_width = max(width // 4, width - _TEXT_WIDTH) if self._scale else 0
        self._label_width = width - self._bar_width - _DURATION_WIDTH - 1

    def rows(self) -> Iterator[Row]:
        activity = self._activity
        if not activity.tasks:
            yield from note("none", f"No {activity.noun} is recorded.", self._width, indent=0)
            return
        yield self._columns()
        waits = phrases.idle_waits(activity, self._scale)
        if self._longest_first:
            waits.sort(key=lambda wait: wait.start - wait.end)
        for task in self._ordered(activity.tasks):
            while waits and self._comes_first(waits[0], task):
                yield self._idle(waits.pop(0))
            yield from self._task(task, depth=0)
        yield from map(self._idle, waits)

    def _comes_first(self, wait: LongWait, task: Span) -> bool:
        if self._longest_first:
            return wait.end - wait.start > (task.duration or 0)
        return task.times is not None and wait.end <= task.times[0]

    def _ordered(self, tasks: Sequence[Span]) -> Sequence[Span]:
        return sorted(tasks, key=lambda task: -(task.duration or 0)) if self._longest_first else tasks

    def _columns(self) -> Row:
        label = [Segment(f"    {self._activity.noun.title()}", "heading")]
        caption = phrases.compressed(self._scale)
        waits = Segment(
            caption if len(caption) <= self._bar_width else caption.removesuffix(" compressed"), "dim"
        )
        segments = (
            *pad(label, self._label_width),
            Segment("Took".rjust(_DURATION_WIDTH), "heading"),
            Segment(" "),
            waits,
        )
        return Row("columns", clip(segments, self._width), selectable=False)

    def _idle(self, wait: LongWait) -> Row:
        reason = "waiting for a person" if self._activity.noun == "turn" else "idle: no task was open"
        label = pad([Segment(f"  ⋯ {reason}", "dim")], self._label_width)
        took = Segment(duration(wait.end - wait.start).rjust(_DURATION_WIDTH), "dim")
        segments = (*label, took, Segment(" "), *self._bar_segments(wait, "·", "dim"))
        return Row(f"idle:{wait.start}", clip(segments, self._width), selectable=False)

    def _task(self, task: Span, *, depth: int) -> Iterator[Row]:
        key, calls = key_of(task), task.calls()
        is_open = self._folds.is_open(key, by_default=bool(task.subtasks))
        other_records = task.other_records + tuple(call.record for call in calls if call.record)
        yield self._row(key, task, depth, other_records, expanded=is_open if task.subtasks or calls else None)
        if not is_open:
            return
        for subtask in self._ordered(task.subtasks):
            yield from self._task(subtask, depth=depth + 1)
        ids = {call.id for call in calls}
        below: dict[str, list[Span]] = defaultdict(list)
        for call in calls:
            below[call.started_by if call.started_by in ids else ""].append(call)
        yield from self._calls(key, below[""], below, depth=depth + 1)

    def _calls(
        self, key: str, calls: list[Span], below: dict[str, list[Span]], *, depth: int
    ) -> Iterator[Row]:
        """`below` has the calls and hooks of each subagent, by the ID of the call that started it."""
        for number, call in enumerate(self._ordered(calls)):
            if (
                number
                and not number % _CALLS_PER_PAGE
                and not self._folds.is_open(more := f"{key}/+{number}")
            ):
                rest = Segment(f"{len(calls) - number:,} more", "dim")
                yield Row(
                    more,
                    clip([Segment("  " * depth), fold_mark(False), rest], self._width),
                    expanded=False,
                )
                break
            own_key, inner = key_of(call, key), below.get(call.id, [])
            is_open = self._folds.is_open(own_key, by_default=True)
            other_records = tuple(each.record for each in inner if each.record and not is_open)
            yield self._row(own_key, call, depth, other_records, expanded=is_open if inner else None)
            if inner and is_open:
                yield from self._calls(own_key, inner, below, depth=depth + 1)

    def _row(
        self, key: str, span: Span, depth: int, other_records: tuple[int, ...], *, expanded: bool | None
    ) -> Row:
        appearance = symbols.OUTCOMES[span.outcome]
        prefix = (Segment("  " * min(depth, 6)), fold_mark(expanded), appearance.segment())
        attempt = Segment(f" {phrases.attempt(span)}".rstrip(), "strong")
        text_width = self._label_width - measure([*prefix, attempt])
        title = Segment(one_line(span.title), "plain" if span.kind == "task" else "dim")
        least_result_width = (
            text_width // 2 if span.outcome == "failed" else max(len("waits for you"), text_width // 3)
        )
        result = clip(
            [Segment(one_line(span.result), appearance.tone)],
            max(text_width - measure([title]) - 1, least_result_width),
        )
        took = phrases.took(span.duration)
        if span.ended is None and took:
            took = f"{took}+" if span.duration else ""
        segments = (
            *prefix,
            *pad([title], text_width - measure(result) - bool(result)),
            Segment(" " if result else ""),
            *result,
            attempt,
            Segment(took.rjust(_DURATION_WIDTH)),
            Segment(" "),
            *self._bar_segments(span.times, _BAR_GLYPHS[span.time_category], symbols.bar_tone(span.outcome)),
        )
        return Row(
            key,
            clip(segments, self._width),
            span.record,
            span.field,
            span.identifier,
            expanded=expanded,
            other_records=other_records,
            search_text=partial(phrases.searchable_text, span),
        )

    def _bar_segments(self, times: tuple[int, int] | None, glyph: str, tone: Tone) -> Line:
        if times is None or not self._bar_width:
            return ()
        cells = dict.fromkeys(self._scale.cells(*times, self._bar_width), glyph)
        for wait in self._scale.waits:
            if times[0] <= wait.start and wait.end <= times[1]:
                within = self._scale.cells(*wait, self._bar_width)
                cells[within[len(within) // 2]] = "≈"
        drawn = "".join(cells.get(cell, " ") for cell in range(max(cells) + 1))
        return (Segment(drawn, tone),)
