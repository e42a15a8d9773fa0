"""Tells regressions from flakes, by each lane's results across nights."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, takewhile
from statistics import median_low
from typing import Literal, NamedTuple, get_args

from evtui.compare.steps import Change
from evtui.model.runner.lanes import Named, lane_names

State = Literal["new", "persistent", "flaky", "fixed", "passing", "skipped"]
STATES: tuple[State, ...] = get_args(State)

_FEWEST_IN_AN_OUTAGE, _SHARE_IN_AN_OUTAGE = 3, 0.25
_SETTLED_RED, _SETTLED_GREEN = 3, 7
"""After this many like results in a row, a lane is no longer flaky."""


class Cause(NamedTuple):
    fingerprint: str
    rule: str
    message: str


@dataclass(frozen=True, slots=True)
class Result:
    """What one lane did in one night."""

    scenario: Named
    verdict: str
    cause: Cause | None
    settings: Mapping[str, str]
    time: int | None

    @property
    def is_red(self) -> bool:
        return self.verdict in ("fail", "incomplete")

    @property
    def fingerprint(self) -> str:
        return self.cause.fingerprint if self.cause and self.is_red else ""


@dataclass(frozen=True, slots=True, eq=False)
class Night:
    name: str
    results: Sequence[Result]
    evidence: str = ""
    """The path of the night's evidence. Empty for a saved report."""

    @property
    def time(self) -> int | None:
        times = [result.time for result in self.results if result.time]
        return median_low(times) if times else None


class Outage(NamedTuple):
    """A cause that hit many lanes at once, and the nights in a row for which it did."""

    cause: Cause
    nights: Sequence[Night]
    lanes: Sequence[str]


@dataclass(eq=False)
class Lane:
    name: str
    results: dict[Night, Result]
    """In order of time. A night in which the lane was absent has no entry."""
    state: State = "skipped"
    since: Night | None = None
    changes: list[Change] = field(default_factory=list)
    """What differs between the two nights of `broke_between`."""
    divergence: str = ""
    """Their first divergence, if both have their evidence."""

    @property
    def ran(self) -> list[Night]:
        return [night for night, result in self.results.items() if result.verdict != "skip"]

    @property
    def last(self) -> Result | None:
        return self.results[ran[-1]] if (ran := self.ran) else None

    def last_good_before(self, night: Night) -> Night | None:
        earlier = list(takewhile(lambda each: each is not night, self.results))
        return next((each for each in reversed(earlier) if self.results[each].verdict == "pass"), None)

    @property
    def broke_between(self) -> tuple[Night, Night] | None:
        """For a lane that is red now: its last good night, and the first night after that with today's cause."""
        if (
            not (last := self.last)
            or not last.is_red
            or (good := self.last_good_before(self.ran[-1])) is None
        ):
            return None
        later = self.ran[self.ran.index(good) + 1 :]
        return good, next(night for night in later if self.results[night].fingerprint == last.fingerprint)


class History:
    def __init__(self, nights: Sequence[Night], unreadable: Sequence[str] = ()) -> None:
        """`unreadable` has a sentence for each night that could not be read."""
        self.nights, self.unreadable = _in_order(nights), unreadable
        self.is_dated = all(night.time for night in nights)
        lanes: dict[str, Lane] = {}
        names = lane_names([[result.scenario for result in night.results] for night in self.nights])
        for night, own in zip(self.nights, names, strict=True):
            # Of two scenarios with one lane's name, one that is red counts.
            for name, result in sorted(zip(own, night.results, strict=True), key=lambda pair: pair[1].is_red):
                lanes.setdefault(name, Lane(name, {})).results[night] = result
        self.outages = _outages(self.nights, list(lanes.values()))
        for lane in lanes.values():
            _judge(lane, self.outages)
        self.lanes = sorted(
            lanes.values(), key=lambda lane: (not self.ran_last(lane), STATES.index(lane.state), lane.name)
        )

    def ran_last(self, lane: Lane) -> bool:
        """True if the lane ran in the last night."""
        return self.nights[-1] in lane.ran[-1:]

    def outage_of(self, lane: Lane, night: Night) -> Outage | None:
        return _outage_of(self.outages, lane, night)


def _in_order(nights: Sequence[Night]) -> list[Night]:
    """A night without a time stays beside the night that was given before it, or after it if it is the first."""
    times = [night.time for night in nights if night.time]
    is_newest_first = times != sorted(times) and times == sorted(times, reverse=True)
    time, places = next(iter(reversed(times) if is_newest_first else times), 0), {}
    for night in reversed(nights) if is_newest_first else nights:
        places[night] = time = night.time or time
    return sorted(places, key=places.__getitem__)


def _outages(nights: Sequence[Night], lanes: Sequence[Lane]) -> list[Outage]:
    """An outage begins when many lanes get one cause together, and lasts while many have it."""
    found: list[Outage] = []
    current: dict[str, Outage] = {}
    before: dict[str, str] = {}
    for night in nights:
        ran = {lane.name: lane.results[night] for lane in lanes if night in lane.ran}
        many = max(_FEWEST_IN_AN_OUTAGE, len(ran) * _SHARE_IN_AN_OUTAGE)
        earlier, current = current, {}
        for fingerprint, number in Counter(result.fingerprint for result in ran.values()).items():
            hit = [name for name, result in ran.items() if result.fingerprint == fingerprint]
            if (cause := ran[hit[0]].cause) is None or not fingerprint or number < many:
                continue
            if going := earlier.get(fingerprint):
                found.remove(going)
                current[fingerprint] = Outage(cause, [*going.nights, night], sorted({*going.lanes, *hit}))
            elif sum(before.get(name) != fingerprint for name in hit) >= many:
                current[fingerprint] = Outage(cause, [night], sorted(hit))
        found += current.values()
        before |= {name: result.fingerprint for name, result in ran.items()}
    return found


def _outage_of(outages: Sequence[Outage], lane: Lane, night: Night) -> Outage | None:
    fingerprint = lane.results[night].fingerprint if night in lane.results else ""
    return next(
        (each for each in outages if night in each.nights and each.cause.fingerprint == fingerprint), None
    )


def _judge(lane: Lane, outages: Sequence[Outage]) -> None:
    if (last := lane.last) is None:
        return
    ran, results = lane.ran, lane.results
    streak = list(takewhile(lambda night: results[night].is_red == last.is_red, reversed(ran)))[::-1]
    own = [night for night in ran if not _outage_of(outages, lane, night)]
    red_spells = [next(nights) for is_red, nights in groupby(own, lambda n: results[n].is_red) if is_red]
    is_flaky = len(red_spells) > 1
    if last.is_red:
        alike = [night for night in streak if results[night].fingerprint == last.fingerprint]
        is_known = any(
            results[night].fingerprint == last.fingerprint for night in own if night is not ran[-1]
        )
        if is_flaky and is_known and ran[-1] in own and len(alike) < _SETTLED_RED:
            lane.state, lane.since = "flaky", red_spells[0]
        else:
            lane.state, lane.since = "persistent" if alike[1:] else "new", alike[0]
    elif is_flaky and len(streak) < _SETTLED_GREEN:
        lane.state, lane.since = "flaky", red_spells[0]
    else:
        # An outage of one night is no fault of the lane's, and so its end is no fix.
        brief = [outage for outage in outages if len(outage.nights) == 1]
        earlier = [night for night in ran[:-1] if not _outage_of(brief, lane, night)]
        lane.state = "fixed" if earlier and results[earlier[-1]].is_red else "passing"
        lane.since = streak[0]
    if pair := lane.broke_between:
        good, bad = (results[night].settings for night in pair)
        lane.changes = [
            Change(name, good[name], bad[name]) for name in good if bad.get(name, good[name]) != good[name]
        ]
