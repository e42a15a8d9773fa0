"""Which fault follows from which, by the table in `rules/causes.py`.

No order of failure classes finds the cause: a failed run makes the stop hook block, and a spinning hook leaves a run
unfinished. So the table holds only between faults whose subjects are joined, and never backwards in time.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from evtui.analysis.links.chains import Chain
from evtui.formats.identifiers import RUN_KINDS, Identifier
from evtui.model.facts import Cite
from evtui.rules.causes import Impact, Outcome, outcomes
from evtui.rules.naming import ids
from evtui.rules.rule import Observation, Rule, Severity

# Shell wrappers log whole seconds.
_CLOCK_SLACK_MILLIS = 1000
_MOST_RIVALS = 50


@dataclass(eq=False)
class Fault:
    """The observations of one rule that are one finding."""

    rule: Rule
    severity: Severity
    subjects: tuple[Identifier, ...]
    observations: list[Observation] = field(default_factory=list)
    is_bystander: bool = False
    """About a run that no agent's run is joined to, as the older runs in a home folder are."""
    cause: "Fault | None" = None
    consequences: "list[Fault]" = field(default_factory=list)

    @property
    def first(self) -> Observation:
        return self.observations[0]

    @property
    def impacts(self) -> tuple[Impact, ...]:
        return self.rule.impacts if self.first.impacts is None else tuple(self.first.impacts)

    @property
    def cites(self) -> list[Cite]:
        return [cite for cite in self.first.evidence if cite]

    @property
    def time(self) -> int | None:
        """That of its first citation. The others are context, which may be of any time."""
        if self.first.time or not self.cites:
            return self.first.time
        return self.cites[0].record.ts

    def with_consequences(self) -> "Iterator[Fault]":
        yield self
        for consequence in self.consequences:
            yield from consequence.with_consequences()


def link_causes(faults: list[Fault], chains: Sequence[Chain]) -> None:
    """Give each warning and error its cause. Of two causes that are equally deep, the earlier in `faults` wins."""
    loud = [fault for fault in faults if fault.severity != "info"]
    if not loud:
        return
    chains_of: dict[Identifier, list[object]] = defaultdict(list)
    for chain in chains:
        for subject in ids(chain, *chain.all_sessions, *chain.runs, *chain.traces):
            chains_of[subject].append(chain)
    tested = {chain for chain in chains if chain.is_launched}
    groups = {
        fault: {group for subject in fault.subjects for group in chains_of.get(subject, [subject])}
        for fault in loud
    }
    for fault in loud:
        fault.is_bystander = bool(tested and groups[fault]) and not tested & groups[fault]
    # Most of a run's thousands of findings can neither explain another nor be explained.
    possible = [fault for fault in loud if fault.impacts]
    members: dict[object, list[Fault]] = defaultdict(list)
    for fault in possible:
        for group in groups[fault]:
            members[group].append(fault)
    # What has no subject, such as a failed install, concerns the whole scenario.
    general = [fault for fault in possible if not groups[fault]]
    position = {fault: number for number, fault in enumerate(possible)}
    for fault in (fault for fault in loud if fault.rule.symptoms):
        joined = {other for group in groups[fault] for other in members[group]}
        near = sorted({*joined, *general}, key=position.__getitem__) if groups[fault] else possible
        if causes := [other for other in near if _explains(other, fault)]:
            fault.cause = _deepest(causes)
            fault.cause.consequences.append(fault)


def _deepest(causes: list[Fault]) -> Fault:
    """The one that the fewest of the others explain."""
    return min(causes, key=lambda cause: sum(_explains(rival, cause) for rival in causes[:_MOST_RIVALS]))


def _explains(cause: Fault, fault: Fault) -> bool:
    # Of one rule's findings, only one that claims impacts of its own can explain the rest.
    if cause.rule is fault.rule and (cause.first.impacts is None or fault.first.impacts is not None):
        return False
    return (
        any(_leads_to(outcome, cause, fault) for outcome in outcomes(cause.impacts))
        and not _are_of_different_runs(cause, fault)
        and cause not in fault.with_consequences()
    )


def _leads_to(outcome: Outcome, cause: Fault, fault: Fault) -> bool:
    shown = [symptom for symptom in fault.rule.symptoms if symptom in outcome.symptoms]
    if not shown:
        return False
    if all(symptom.is_event for symptom in shown) and _came_before(fault, cause):
        return False
    if outcome.reach == "layer":
        return _layer(cause) == _layer(fault)
    if outcome.reach == "record":
        return bool({cite.record for cite in cause.cites} & {cite.record for cite in fault.cites})
    return True


def _came_before(fault: Fault, other: Fault) -> bool:
    return bool(fault.time and other.time and fault.time < other.time - _CLOCK_SLACK_MILLIS)


def _layer(fault: Fault) -> str:
    return fault.cites[0].record.format.layer if fault.cites else ""


def _are_of_different_runs(one: Fault, other: Fault) -> bool:
    """One session may have many runs, and the fault of one is not the reason for another's."""
    for kind in RUN_KINDS:
        ours = {subject.value for subject in one.subjects if subject.kind == kind}
        theirs = {subject.value for subject in other.subjects if subject.kind == kind}
        if ours and theirs and not ours & theirs:
            return True
    return False
