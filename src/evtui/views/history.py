"""The grid of lanes by nights, and the sentences that explain it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from string import ascii_uppercase

from evtui.compare.history import STATES, Cause, History, Lane, Night, Outage, Result
from evtui.model.runner.lanes import ONLY_LANE
from evtui.rules.phrases import signature_of
from evtui.text import count, iso_time, listing
from evtui.views.comparison import changes_in_words
from evtui.views.identifiers import shortened
from evtui.views.rows import Row, Segment, Tone
from evtui.views.wrapping import clip, first_sentence, measure, pad, squeeze

LEGEND = "✓ pass   A to Z: fail, by cause   a to z: incomplete   · did not run"
Sentence = tuple[str, str]
"""A label, which may be empty, and a text."""

_TONES: dict[str, Tone] = {"new": "error", "persistent": "error", "flaky": "warning", "fixed": "ok"}
_NARROWEST_NAME = 24
_NIGHTS_PER_LABEL = 5


class Grid:
    def __init__(self, history: History) -> None:
        self.history = history
        days = [iso_time(night.time or 0)[:10] for night in history.nights]
        self._has_days = history.is_dated and len(set(days)) == len(days)
        self._days = dict(zip(history.nights, days, strict=True))

    def label(self, night: Night) -> str:
        """The night's day or else its number, and its name too unless that has the day."""
        day = self._days[night]
        if not self._has_days:
            return f"night {self.column(night)} ({night.name})"
        return day if day in night.name else f"{day} ({night.name})"

    def column(self, night: Night) -> str:
        """The day of the month, or else the night's number."""
        return self._days[night][-2:] if self._has_days else str(self.history.nights.index(night) + 1)

    @cached_property
    def causes(self) -> dict[str, tuple[str, Cause]]:
        """The letter and the latest example of each cause, by its fingerprint. The latest causes come first."""
        found: dict[str, Cause] = {}
        for night in reversed(self.history.nights):
            for result in (lane.results.get(night) for lane in self.history.lanes):
                if result and result.cause and result.is_red:
                    found.setdefault(result.fingerprint, result.cause)
        letters = iter(ascii_uppercase)
        return {fingerprint: (next(letters, "✗"), cause) for fingerprint, cause in found.items()}

    def cell(self, lane: Lane, night: Night) -> Segment:
        result = lane.results.get(night)
        if result is None or result.verdict == "skip":
            return Segment("·", "dim")
        if not result.is_red:
            return Segment("✓", "ok")
        letter = self.causes[result.fingerprint][0] if result.cause else "✗"
        return Segment(letter, "error") if result.verdict == "fail" else Segment(letter.lower(), "warning")

    @property
    def headline(self) -> str:
        history = self.history
        current = list(filter(history.ran_last, history.lanes))
        states = Counter(lane.state for lane in current)
        tally = [f"{states[state]:,} {state}" for state in STATES if states[state]]
        tally += [f"{absent:,} not run last night"] if (absent := len(history.lanes) - len(current)) else []
        hit = sum(self.explaining_outage(lane) is not None for lane in current)
        outage = f"; {hit:,} in an outage" if hit else ""
        size = f"{count(len(history.lanes), 'lane')} over {count(len(history.nights), 'night')}"
        return f"{size}: {', '.join(tally)}{outage}"

    @property
    def period(self) -> str:
        first, *later = self.history.nights
        order = (
            "by the evidence's time"
            if sum(bool(night.time) for night in (first, *later)) > 1
            else "in the order given"
        )
        return f"{self.label(first)} to {self.label(later[-1])}, {order}" if later else self.label(first)

    @property
    def warnings(self) -> list[str]:
        history = self.history
        found = [f"{sentence}." for sentence in history.unreadable]
        if len(history.nights) + len(found) == 1:
            found.append("This is one night. Give each night as an argument of its own, as in nights/*.")
        elif [lane.name for lane in history.lanes] == [ONLY_LANE]:
            found.append(
                "Each night is one scenario. If its folders are lanes, add --each, also to a `check` that saves "
                "a report."
            )
        if history.nights[1:] and (undated := [night.name for night in history.nights if not night.time]):
            found.append(
                f"The evidence has no time in {listing(undated, 3)}, so the order of the arguments counts."
            )
        return found

    def brief_state(self, lane: Lane) -> Segment:
        if lane.ran and not self.history.ran_last(lane):
            return Segment(f"  was {lane.state}", "dim")
        outage = ", outage" if self.explaining_outage(lane) else ""
        return Segment(f"  {lane.state}{outage}", _TONES.get(lane.state, "dim"))

    def _names(self, width: int) -> list[str]:
        """The lanes' names, cut at the place that keeps the most of them distinct."""
        cuts = (
            [squeeze(lane.name, width, share) for lane in self.history.lanes]
            for share in (1 / 3, 2 / 3, 1, 0)
        )
        return max(cuts, key=lambda names: len(set(names)))

    def rows(self, width: int, selected: tuple[Lane, Night] | None = None) -> Iterator[Row]:
        """If not all nights fit, those up to the last one or the selected one are drawn."""
        history = self.history
        longest = (
            max(measure([Segment(name)]) for name in ("Lane", *(lane.name for lane in history.lanes))) + 2
        )
        room = width - max(len(self.brief_state(lane).text) for lane in history.lanes)
        size = next((size for size in (3, 2) if longest + size * len(history.nights) <= room), 1)
        name_width = min(longest, max(room - size * len(history.nights), _NARROWEST_NAME))
        fitting = max((room - name_width) // size, 1)
        stop = max(history.nights.index(selected[1]) + 1, fitting) if selected else len(history.nights)
        nights = history.nights[max(stop - fitting, 0) : stop]
        step = 1 if size == 3 else _NIGHTS_PER_LABEL
        labels = "".join(self.column(night).rjust(size * step) for night in nights[::-1][::step][::-1])
        titles = f"Lane{labels.lstrip().rjust(name_width + size * len(nights) - len('Lane'))}  State"
        yield Row("columns", clip([Segment(titles, "heading")], width), selectable=False)
        for lane, name in zip(history.lanes, self._names(name_width - 1), strict=True):
            segments = [*pad([Segment(name)], name_width)]
            for night in nights:
                cell = self.cell(lane, night)
                segments += [
                    Segment(" " * (size - 1)),
                    Segment(cell.text, "alert") if selected == (lane, night) else cell,
                ]
            yield Row(
                f"lane:{lane.name}",
                clip([*segments, self.brief_state(lane)], width),
            )

    def cause(self, fingerprint: str) -> Sentence:
        letter, cause = self.causes[fingerprint]
        return letter, f"{shortened(first_sentence(cause.message))} ({cause.rule})"

    def outage(self, repeats: Sequence[Outage]) -> list[Sentence]:
        """The outages that have one cause."""
        letter, text = self.cause(repeats[0].cause.fingerprint)
        found = [(f"Cause {letter}", text)]
        for _, (first, *later), lanes in repeats:
            when = (
                f"from {self.label(first)} to {self.label(later[-1])}" if later else f"on {self.label(first)}"
            )
            found.append(("Lanes", f"{len(lanes):,} {when}: {listing(lanes)}"))
        lane = next((lane for lane in self.history.lanes if self.explaining_outage(lane) in repeats), None)
        return found + (self._break(lane, f" in {lane.name}") if lane else [])

    def explaining_outage(self, lane: Lane) -> Outage | None:
        """The outage that the lane is red with now."""
        return self.history.outage_of(lane, lane.ran[-1]) if lane.ran else None

    def state(self, lane: Lane) -> str:
        """Such as `persistent since 2026-05-28`."""
        if lane.since is None:
            return "skipped in every night"
        words = f"{lane.state} {'on' if lane.state in ('new', 'fixed') else 'since'} {self.label(lane.since)}"
        if lane.state == "flaky":
            red = sum(lane.results[night].is_red for night in lane.ran)
            words += f", red in {red:,} of {count(len(lane.ran), 'night')}"
        return (
            words
            if lane.ran[-1] is self.history.nights[-1]
            else f"{words}; last ran on {self.label(lane.ran[-1])}"
        )

    def lane(self, lane: Lane) -> list[Sentence]:
        """The lane's latest cause, and what changed if it is red now."""
        red = next((lane.results[night] for night in reversed(lane.ran) if lane.results[night].is_red), None)
        if red is None or red.cause is None:
            return []
        letter = self.causes[red.fingerprint][0]
        return [
            (f"Cause {letter}", f"{red.cause.message} ({red.cause.rule})"),
            *self._reworded(lane),
            *self._break(lane),
        ]

    def _reworded(self, lane: Lane) -> list[Sentence]:
        """One fingerprint may cover several errors of one step, so an earlier error in other words is quoted too."""

        def error(result: Result) -> str:
            return result.cause.message.partition("“")[2].partition("”")[0] if result.cause else ""

        for night in reversed(lane.ran):
            last, result = lane.results[lane.ran[-1]], lane.results[night]
            is_alike = result.is_red and result.fingerprint == last.fingerprint
            if is_alike and error(result) and signature_of(error(result)) != signature_of(error(last)):
                return [("The error changed", f"on {self.label(night)} it was “{error(result)}”")]
        return []

    def _break(self, lane: Lane, where: str = "") -> list[Sentence]:
        if (nights := lane.broke_between) is None:
            return [("Last good", "none of these nights")] if lane.last and lane.last.is_red else []
        unknown = "not known; it needs the evidence of both nights, and not their reports"
        return [
            ("Last good", self.label(nights[0])),
            (f"Changed{where}", changes_in_words(lane.changes) or "no recorded version, model or setting"),
            ("First divergence", lane.divergence or unknown),
        ]

    def night_of(self, lane: Lane, night: Night) -> list[Sentence]:
        """What one cell stands for."""
        if (result := lane.results.get(night)) is None:
            return [(self.label(night), "did not run")]
        found = [(self.label(night), result.verdict)]
        if result.cause:
            found.append(("Outage" if self.history.outage_of(lane, night) else "Cause", result.cause.message))
        if night in (lane.broke_between or ())[1:] or night in lane.ran[-1:]:
            found += self._break(lane)
        settings = " · ".join(f"{name} {value}" for name, value in result.settings.items())
        return [*found, ("Settings", settings)] if settings else found
