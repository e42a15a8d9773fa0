"""The contents of the header, the tabs and the footer, fitted to the width."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal

from evtui.browsing import Snapshot, Stage
from evtui.store_values import Progress
from evtui.text import count, short_id
from evtui.tui.keys import KEYS
from evtui.tui.place import Place
from evtui.tui.views import TABS, VIEWS
from evtui.tui.widgets.bar import Item
from evtui.views import symbols
from evtui.views.rows import Segment, Tone
from evtui.views.wrapping import clip, measure, squeeze, wrap

if TYPE_CHECKING:
    from evtui.diagnosis.results import Diagnosis, LayerOutcome

_PROGRESS_WIDTH = 16
_LEAST_NAME_WIDTH = 16
_WIDE_SCREEN_WIDTH = 100
_MESSAGE_LINES = 4
_SPACED_TABS, _SPACED_WIDTH = 8, 96
"""With more tabs than this, on a screen narrower than this, the tabs lose their extra space."""

_Words = Literal["all", "problems", "none"]
"""Which layers show a word beside their symbol."""


def _spread(left: Sequence[Item], right: Sequence[Item], width: int) -> list[Item]:
    gap = width - _width_of([*left, *right])
    return [*left, Item([Segment(" " * gap)]), *right] if gap >= 0 else list(left)


def _width_of(items: Iterable[Item]) -> int:
    return sum(measure(item.segments) for item in items)


def header(evidence: Snapshot, place: Place, progress: Progress | None, width: int) -> list[Item]:
    diagnosis = evidence.diagnosis(place.scenario)
    if place.baseline:
        good, bad = (
            short_id(place.baseline_run) or place.baseline,
            short_id(place.compared_run) or place.scenario,
        )
        return _titled(f"{good} against {bad}", [[]], width)
    if VIEWS[place.view].covers_all_scenarios and len(evidence.diagnoses) > 1:
        return _titled(evidence.name, [[_tally(evidence.diagnoses.values())]], width)
    if diagnosis is None:
        return _titled(place.scenario or evidence.name, [[_progress(evidence, progress)]], width)
    tone = "alert" if diagnosis.verdict == "fail" else symbols.VERDICTS[diagnosis.verdict].tone
    verdict = [Segment(f" {diagnosis.verdict.upper()} ", tone)]
    cause = (
        [Segment(f" {symbols.class_name(diagnosis.cause.failure_class)}", "strong")]
        if diagnosis.cause
        else []
    )
    if diagnosis.verdict == "pass" and diagnosis.warnings:
        verdict.append(Segment(count(diagnosis.warnings, "warning"), "warning"))

    # The table of runs counts runs by verdict. The layers count them by SDK state, which would disagree.
    shown_layers = () if VIEWS[place.view].covers_all_runs else diagnosis.layers

    def summary(outcome: list[Segment], words: _Words) -> list[Item]:
        layers = (_layer(layer, words) for layer in shown_layers)
        return [Item(outcome, "view:findings"), Item([Segment("  ")]), *layers]

    # From the fullest to the shortest. The first that leaves room for the name is taken.
    choices = [
        summary([*verdict, *cause], "all"),
        summary([*verdict, *cause], "problems"),
        summary([*verdict, *cause], "none"),
        summary(verdict, "problems"),
        summary(verdict, "none"),
    ]
    if evidence.run:
        only = f"· only run {short_id(evidence.run)} of {len(evidence.runs_of(place.scenario)):,}"
        choices = [[Item([Segment(only, "accent"), Segment(" ")], "widen"), *items] for items in choices]
    return _titled(diagnosis.name, choices, width)


def _titled(name: str, choices: Sequence[list[Item]], width: int) -> list[Item]:
    brand = Segment(" evtui " if width >= _WIDE_SCREEN_WIDTH else "", "heading")
    least_title_width = len(brand.text) + min(len(name), max(_LEAST_NAME_WIDTH, width // 6)) + 2
    chosen = next((items for items in choices if _width_of(items) + least_title_width <= width), choices[-1])
    name_width = max(width - _width_of(chosen) - len(brand.text) - 2, _LEAST_NAME_WIDTH)
    return [Item([brand, Segment(f" {squeeze(name, name_width)} ")]), *chosen]


def _layer(outcome: "LayerOutcome", words: _Words) -> Item:
    appearance = symbols.OUTCOMES[outcome.status]
    name, state, gap = outcome.layer, Segment(appearance.symbol, appearance.tone), "  "
    if words == "none":
        name, gap = name.replace("transport", "proxy"), " "
    elif outcome.word != "ok" and (words == "all" or outcome.status != "ok"):
        state = appearance.segment(outcome.word)
    return Item([Segment(f"{name} ", "dim"), state, Segment(gap)], "view:graph")


def _tally(diagnoses: "Iterable[Diagnosis]") -> Item:
    numbers: Counter[str] = Counter(diagnosis.verdict for diagnosis in diagnoses)
    return Item(
        [
            Segment(f" {appearance.symbol} {numbers[verdict]:,} {appearance.word} ", appearance.tone)
            for verdict, appearance in symbols.VERDICTS.items()
            if verdict in numbers
        ]
    )


def _progress(evidence: Snapshot, progress: Progress | None) -> Item:
    stage = evidence.stage
    if evidence.failure and stage < Stage.DIAGNOSED:
        return Item([Segment(" no verdict: the rules could not run", "error")])
    if stage >= Stage.DIAGNOSED:
        return Item([Segment(" files outside any scenario", "dim")])
    if progress is None:
        return Item([Segment(" loading", "dim")])
    status = f" {'checking' if stage >= Stage.LOADED else 'loading'} {count(progress.records, 'record')}"
    fraction = progress.fraction
    if fraction is None or stage >= Stage.LOADED:
        return Item([Segment(status, "dim")])
    return Item([*progress_bar(fraction), Segment(status, "dim")])


def progress_bar(fraction: float) -> list[Segment]:
    done = round(fraction * _PROGRESS_WIDTH)
    bar = [Segment(" " + "━" * done, "heading"), Segment("─" * (_PROGRESS_WIDTH - done), "dim")]
    return [*bar, Segment(f" {fraction:4.0%}")]


def scenario_facts(evidence: Snapshot, place: Place) -> list[str]:
    """Returns the current scenario's adapter, model, versions and primary path."""
    diagnosis = evidence.diagnosis(place.scenario)
    if diagnosis is None or VIEWS[place.view].links_to_scenarios:
        return []
    facts = diagnosis.facts
    versions = (f"{name} {version}" for name, version in facts.versions.items())
    return [
        fact for fact in (facts.adapter, facts.model, *versions, diagnosis.shown_audit.primary_path) if fact
    ]


def tabs(evidence: Snapshot, place: Place, width: int) -> list[Item]:
    views = [view for view in (VIEWS["overview"], *TABS) if not view.why_unavailable(evidence)]
    gap = " " if width >= _SPACED_WIDTH or len(views) <= _SPACED_TABS else ""
    keys = {view.name: KEYS[f"view:{view.name}"] for view in views}
    diagnosis = None if VIEWS[place.view].links_to_scenarios else evidence.diagnosis(place.scenario)
    tones: dict[str, Tone] = {
        view.name: "dim" if diagnosis and view.is_empty(diagnosis) else "plain" for view in views
    }
    items = [
        Item(
            [Segment(f" {key.names[0]} ", "dim"), Segment(key.label + gap, tones[name])],
            key.id,
            name == place.view,
        )
        for name, key in keys.items()
    ]
    facts = scenario_facts(evidence, place)
    choices = (
        Item([Segment(f"  {' · '.join(facts[:kept])} ", "dim")], "help") for kept in range(len(facts), 0, -1)
    )
    return _spread(items, next(([item] for item in choices if _width_of([*items, item]) <= width), []), width)


def hint(key: str, label: str, presses: str = "") -> Item:
    return Item([Segment(f" {key}", "heading"), Segment(f" {label} ")], presses)


def _hint_for(id: str) -> Item:
    return hint(KEYS[id].names[0], KEYS[id].label, id)


def footer(hints: Iterable[str], states: Sequence[Segment], width: int) -> list[Item]:
    """Returns as many key hints as fit, then help, and on the right the `states`, such as the cursor's position."""
    right = [Item([Segment(" "), state, Segment(" ")]) for state in states]
    shown: list[Item] = []
    last = [_hint_for("help")]
    if width >= _WIDE_SCREEN_WIDTH:
        last.append(_hint_for("quit"))
    free_width = width - _width_of([*last, *right])
    for item in map(_hint_for, hints):
        if (free_width := free_width - measure(item.segments)) < 0:
            break
        shown.append(item)
    return _spread([*shown, *last], right, width)


def message(segments: Sequence[Segment], width: int) -> list[list[Item]]:
    return [[Item(clip([Segment(" "), *line], width))] for line in wrap(segments, width - 2, _MESSAGE_LINES)]
