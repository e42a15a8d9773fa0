"""What the header, the tabs and the footer say, fitted to the width."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from evtui.store import Progress
from evtui.text import count
from evtui.tui.evidence import Evidence, Stage
from evtui.tui.keys import KEYS
from evtui.tui.place import Place
from evtui.tui.views import TABS, VIEWS
from evtui.tui.widgets.bar import Item
from evtui.views.rows import Span, Tone
from evtui.views.wrapping import clip, measure, squeeze, wrap

if TYPE_CHECKING:
    from evtui.diagnosis.results import Diagnosis, LayerOutcome

_VERDICT_TONES: dict[str, Tone] = {"fail": "alert", "incomplete": "warning", "skip": "dim", "pass": "ok"}
_LAYER_LOOKS: dict[str, tuple[str, Tone]] = {
    "ok": ("✓", "ok"),
    "failed": ("✗", "error"),
    "open": ("○", "warning"),
    "stub": ("?", "dim"),
}
_PROGRESS_WIDTH = 16
_LEAST_NAME = 16
_ROOMY = 100
_MESSAGE_LINES = 4


def _spread(left: Sequence[Item], right: Sequence[Item], width: int) -> list[Item]:
    gap = width - _size([*left, *right])
    return [*left, Item([Span(" " * gap)]), *right] if gap >= 0 else list(left)


def _size(items: Iterable[Item]) -> int:
    return sum(measure(item.spans) for item in items)


def header(evidence: Evidence, place: Place, progress: Progress | None, width: int) -> list[Item]:
    diagnosis = evidence.diagnosis(place.scenario)
    if place.view == "comparison":
        return _titled(f"{place.baseline} against {place.scenario}", [[]], width)
    if place.view in ("overview", "sql") and len(evidence.diagnoses) > 1:
        return _titled(evidence.store.source.name, [[_tally(evidence.diagnoses.values())]], width)
    if diagnosis is None:
        return _titled(place.scenario or evidence.store.source.name, [[_progress(evidence, progress)]], width)
    verdict = [Span(f" {diagnosis.verdict.upper()} ", _VERDICT_TONES[diagnosis.verdict])]
    cause = [Span(f" {_class_name(diagnosis.cause.failure_class)}", "strong")] if diagnosis.cause else []
    # From the fullest to the shortest. The first that leaves room for the name is taken.
    choices = [
        [
            Item([*verdict, *said], "view:findings"),
            Item([Span("  ")]),
            *(_layer(o, words) for o in diagnosis.layers),
        ]
        for said, words in ((cause, "all"), (cause, "trouble"), (cause, ""), ([], "trouble"), ([], ""))
    ]
    return _titled(diagnosis.name, choices, width)


def _class_name(failure_class: str) -> str:
    return failure_class.replace("_", " ").replace("sdk", "SDK")


def _titled(name: str, choices: Sequence[list[Item]], width: int) -> list[Item]:
    brand = Span(" evtui " if width >= _ROOMY else "", "heading")
    least = len(brand.text) + min(len(name), max(_LEAST_NAME, width // 6)) + 2
    chosen = next((items for items in choices if _size(items) + least <= width), choices[-1])
    room = max(width - _size(chosen) - len(brand.text) - 2, _LEAST_NAME)
    return [Item([brand, Span(f" {squeeze(name, room)} ")]), *chosen]


def _layer(outcome: "LayerOutcome", words: str) -> Item:
    sign, tone = _LAYER_LOOKS[outcome.status]
    has_word = outcome.word != "ok" and (words == "all" or (words == "trouble" and outcome.status != "ok"))
    name = outcome.layer if words else outcome.layer.replace("transport", "proxy")
    said = f"{sign} {outcome.word}" if has_word else sign
    return Item([Span(f"{name} ", "dim"), Span(said, tone), Span("  " if words else " ")], "view:graph")


def _tally(diagnoses: "Iterable[Diagnosis]") -> Item:
    from evtui.diagnosis.matrix import VERDICT_WORDS
    from evtui.views.findings.marks import VERDICT_LOOKS

    verdicts = [diagnosis.verdict for diagnosis in diagnoses]
    counted = (
        (verdicts.count(verdict), word, *VERDICT_LOOKS[verdict]) for verdict, word in VERDICT_WORDS.items()
    )
    return Item([Span(f" {sign} {number:,} {word} ", tone) for number, word, sign, tone in counted if number])


def _progress(evidence: Evidence, progress: Progress | None) -> Item:
    stage = evidence.stage
    if evidence.failure and stage < Stage.DIAGNOSED:
        return Item([Span(" no verdict: the rules could not run", "error")])
    if stage >= Stage.DIAGNOSED:
        return Item([Span(" files outside any scenario", "dim")])
    if progress is None:
        return Item([Span(" loading", "dim")])
    said = f" {'checking' if stage >= Stage.LOADED else 'loading'} {count(progress.records, 'record')}"
    fraction = progress.fraction
    if fraction is None or stage >= Stage.LOADED:
        return Item([Span(said, "dim")])
    done = round(fraction * _PROGRESS_WIDTH)
    bar = [Span(" " + "━" * done, "heading"), Span("─" * (_PROGRESS_WIDTH - done), "dim")]
    return Item([*bar, Span(f" {fraction:4.0%}"), Span(said, "dim")])


def setting(evidence: Evidence, place: Place) -> list[str]:
    """Adapter, model, versions and path."""
    diagnosis = evidence.diagnosis(place.scenario)
    if diagnosis is None or VIEWS[place.view].spans_scenarios:
        return []
    facts = diagnosis.facts
    versions = (f"{name} {version}" for name, version in facts.versions.items())
    return [
        fact for fact in (facts.adapter, facts.model, *versions, diagnosis.shown_audit.primary_path) if fact
    ]


def tabs(evidence: Evidence, place: Place, width: int) -> list[Item]:
    views = [VIEWS["overview"], *TABS] if evidence.is_matrix else TABS
    gap = " " if width >= 90 or not evidence.is_matrix else ""
    keys = {view.name: KEYS[f"view:{view.name}"] for view in views}
    items = [
        Item([Span(f" {key.names[0]} ", "dim"), Span(key.label + gap)], key.id, name == place.view)
        for name, key in keys.items()
    ]
    facts = setting(evidence, place)
    choices = (
        Item([Span(f"  {' · '.join(facts[:kept])} ", "dim")], "help") for kept in range(len(facts), 0, -1)
    )
    return _spread(items, next(([item] for item in choices if _size([*items, item]) <= width), []), width)


def footer(hints: Iterable[str], states: Sequence[Span], width: int) -> list[Item]:
    """As many keys as fit, then help, and on the right where the cursor is."""

    def hint(id: str) -> Item:
        return Item([Span(f" {KEYS[id].names[0]}", "heading"), Span(f" {KEYS[id].label} ")], id)

    right = [Item([Span(" "), state, Span(" ")]) for state in states]
    shown: list[Item] = []
    last = [hint("help"), *[hint("quit")] * (width >= 100)]
    room = width - _size([*last, *right])
    for item in map(hint, hints):
        if (room := room - measure(item.spans)) < 0:
            break
        shown.append(item)
    return _spread([*shown, *last], right, width)


def message(spans: Sequence[Span], width: int) -> list[list[Item]]:
    return [[Item(clip([Span(" "), *line], width))] for line in wrap(spans, width - 2, _MESSAGE_LINES)]
