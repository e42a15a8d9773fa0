"""The Run pane: what a run was asked, where its time went, and its tasks on a waterfall."""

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
from evtui.views.run import phrases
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

_BARS: dict[TimeCategory, str] = {"agent": "▆", "shell": "▒", "person": "░", "idle": "·"}
_TOOK = 10
_LEAST_FACTS = _MOST_QUESTIONS = 3
_ROOM_FOR_WORDS = 90
_MOST_CALLS = 500
_NOTHING = "There is no run or session in this evidence."


def shown_run(diagnosis: Diagnosis) -> Run | None:
    """The run that the diagnosis is narrowed to, or else the newest run."""
    return diagnosis.scope.run if diagnosis.scope else next(reversed(top_runs(diagnosis.scenario)), None)


def key_of(span: Span, above: str = "") -> str:
    return f"{above}/{span.id}"


def rows(diagnosis: Diagnosis, width: int, toggled: frozenset[str], *, longest_first: bool) -> list[Row]:
    if (run := shown_run(diagnosis)) is None:
        return note("nothing", _NOTHING, width, "plain")
    activity = activity_of(diagnosis.scenario, run)
    table = _Waterfall(activity, width, Folds(toggled), longest_first=longest_first)
    return [*_head(activity, root_finding_of(diagnosis, run), width), *table.rows()]


def detail_blocks(diagnosis: Diagnosis, key: str) -> Sequence[DetailBlock]:
    """The detail blocks of the run or the task in the row with this key."""
    if (run := shown_run(diagnosis)) is None:
        return ()
    activity = activity_of(diagnosis.scenario, run)
    if key == HEAD:
        return activity.run.details()
    return next((task.details() for task in activity.every_task if key_of(task) == key), ())


def _head(activity: Activity, cause: Finding | None, width: int) -> Iterator[Row]:
    named = activity.identifier
    has_failed = activity.run.outcome == "ok" and cause is not None and cause.severity == "error"
    facts = [
        Segment(one_line(activity.run.title), "strong"),
        symbols.OUTCOMES["failed" if has_failed else activity.run.outcome].segment(activity.run.status),
        Segment(phrases.took(activity.run.duration)),
        Segment(count(len(activity.tasks), activity.noun) if activity.tasks else ""),
        Segment(phrases.began(activity.run.started), "dim"),
        Segment(short_id(named.value), identifier=named),
    ]
    while len(facts) > _LEAST_FACTS and measure(separated(facts, "  ")) > width:
        facts.pop()
    yield Row(HEAD, clip(separated(facts, "  "), width), activity.run.record, identifier=named)
    if activity.prompt:
        prompt = Row("prompt", (Segment(f"“{one_line(activity.prompt, 600)}”", "dim"),), selectable=False)
        yield from paragraph(prompt, width, most=1 if width < 90 else 2)
    for question in activity.questions[:_MOST_QUESTIONS]:
        asks = Row(
            f"asks{key_of(question)}",
            (Segment(one_line(question.title, 600)),),
            question.record,
            selectable=False,
        )
        yield from paragraph(asks, width, [symbols.OUTCOMES["open"].segment("Waits for you: ")], most=2)
    if cause and (cause.severity == "error" or not activity.questions):
        record, field = first_cited(cause)
        sentence = Segment(shortened(first_sentence(cause.message)))
        row = Row("cause", (sentence,), record, field, link=Link("findings", record, finding=cause.id))
        lead = symbols.SEVERITIES[cause.severity].segment(f"#{cause.id} ")
        yield from paragraph(row, width, [lead], most=2)
    shares = [Segment(f"{_BARS[category]} {words}") for category, words in phrases.shares(activity)]
    if shares:
        yield from paragraph(Row("split", tuple(separated(shares, "  ")), selectable=False), width)
    if again := phrases.repeats(activity):
        yield Row("repeats", clip([Segment("Tried again: ", "dim"), Segment(again)], width), selectable=False)


class _Waterfall:
    def __init__(self, activity: Activity, width: int, folds: Folds, *, longest_first: bool) -> None:
        self._activity, self._width, self._folds, self._longest_first = activity, width, folds, longest_first
        self._scale = Scale(activity)
        self._bar = max(width // 4, width - _ROOM_FOR_WORDS) if self._scale else 0
        self._label = width - self._bar - _TOOK - 1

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
        words = phrases.compressed(self._scale)
        waits = Segment(words if len(words) <= self._bar else words.removesuffix(" compressed"), "dim")
        segments = (*pad(label, self._label), Segment("Took".rjust(_TOOK), "heading"), Segment(" "), waits)
        return Row("columns", clip(segments, self._width), selectable=False)

    def _idle(self, wait: LongWait) -> Row:
        words = "waiting for a person" if self._activity.noun == "turn" else "idle: no task was open"
        label = pad([Segment(f"  ⋯ {words}", "dim")], self._label)
        took = Segment(duration(wait.end - wait.start).rjust(_TOOK), "dim")
        segments = (*label, took, Segment(" "), *self._drawn(wait, "·", "dim"))
        return Row(f"idle:{wait.start}", clip(segments, self._width), selectable=False)

    def _task(self, task: Span, *, depth: int) -> Iterator[Row]:
        key, calls = key_of(task), task.calls()
        is_open = self._folds.is_open(key, by_default=bool(task.subtasks))
        also = task.other_records + tuple(call.record for call in calls if call.record)
        yield self._row(key, task, depth, also, expanded=is_open if task.subtasks or calls else None)
        if not is_open:
            return
        for subtask in self._ordered(task.subtasks):
            yield from self._task(subtask, depth=depth + 1)
        for number, call in enumerate(self._ordered(calls)):
            if number and not number % _MOST_CALLS and not self._folds.is_open(more := f"{key}/+{number}"):
                rest = Segment(f"{len(calls) - number:,} more", "dim")
                yield Row(
                    more,
                    clip([Segment("  " * (depth + 1)), fold_mark(False), rest], self._width),
                    expanded=False,
                )
                break
            yield self._row(key_of(call, key), call, depth + 1, (), expanded=None)

    def _row(self, key: str, span: Span, depth: int, also: tuple[int, ...], *, expanded: bool | None) -> Row:
        appearance = symbols.OUTCOMES[span.outcome]
        start = (Segment("  " * min(depth, 6)), fold_mark(expanded), appearance.segment())
        attempt = Segment(f" {phrases.attempt(span)}".rstrip(), "strong")
        room = self._label - measure([*start, attempt])
        title = Segment(one_line(span.title), "plain" if span.kind == "task" else "dim")
        least = room // 2 if span.outcome == "failed" else max(len("waits for you"), room // 3)
        words = clip(
            [Segment(one_line(span.result), appearance.tone)], max(room - measure([title]) - 1, least)
        )
        took = phrases.took(span.duration)
        if span.ended is None and took:
            took = f"{took}+" if span.duration else ""
        segments = (
            *start,
            *pad([title], room - measure(words) - bool(words)),
            Segment(" " if words else ""),
            *words,
            attempt,
            Segment(took.rjust(_TOOK)),
            Segment(" "),
            *self._drawn(span.times, _BARS[span.time_category], symbols.bar_tone(span.outcome)),
        )
        return Row(
            key,
            clip(segments, self._width),
            span.record,
            span.field,
            span.identifier,
            expanded=expanded,
            also=also,
            hidden_words=partial(phrases.searchable_text, span),
        )

    def _drawn(self, times: tuple[int, int] | None, glyph: str, tone: Tone) -> Line:
        if times is None or not self._bar:
            return ()
        cells = dict.fromkeys(self._scale.cells(*times, self._bar), glyph)
        for wait in self._scale.waits:
            if times[0] <= wait.start and wait.end <= times[1]:
                within = self._scale.cells(*wait, self._bar)
                cells[within[len(within) // 2]] = "≈"
        drawn = "".join(cells.get(cell, " ") for cell in range(max(cells) + 1))
        return (Segment(drawn, tone),)
