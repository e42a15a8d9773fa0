"""Links each finding to its cause, by the table in `rules/causes.py`.

No order of failure classes finds the cause: a failed run makes the stop hook block, and a spinning hook leaves a run
unfinished. So the table applies only between findings about joined runs and sessions, and never backwards in time.
"""

from collections import defaultdict
from collections.abc import Sequence

from evtui.analysis.links.chains import Chain
from evtui.diagnosis.findings import Finding
from evtui.formats.identifiers import RUN_KINDS, Identifier
from evtui.model.facts import Cite
from evtui.rules.causes import Consequences, consequences_of
from evtui.rules.naming import ids

# Shell wrappers log whole seconds.
_CLOCK_SLACK_MILLIS = 1000
_MOST_COMPARED = 50

Groups = dict[Finding, set[object]]
"""For each warning and error, the chains that its subjects are in. A subject in no chain is its own group."""


def groups_of(findings: Sequence[Finding], chains: Sequence[Chain]) -> Groups:
    if not (faults := [finding for finding in findings if finding.severity != "info"]):
        return {}
    chains_of: dict[Identifier, list[object]] = defaultdict(list)
    for chain in chains:
        for subject in ids(chain, *chain.all_sessions, *chain.runs, *chain.traces):
            chains_of[subject].append(chain)
    return {
        finding: {group for subject in finding.subjects for group in chains_of.get(subject, [subject])}
        for finding in faults
    }


def link_causes(groups: Groups) -> None:
    """Sets each finding's `cause`. Of two causes that are equally deep, the one that comes first in `groups` wins."""
    # Most of a run's thousands of findings can neither explain another nor be explained.
    possible = [finding for finding in groups if finding.impacts]
    members: dict[object, list[Finding]] = defaultdict(list)
    for finding in possible:
        for group in groups[finding]:
            members[group].append(finding)
    # A finding without a subject, such as a failed install, concerns the whole scenario.
    general = [finding for finding in possible if not groups[finding]]
    position = {finding: number for number, finding in enumerate(possible)}
    for finding in (finding for finding in groups if finding.definition.symptoms):
        joined = {other for group in groups[finding] for other in members[group]}
        candidates = sorted({*joined, *general}, key=position.__getitem__) if groups[finding] else possible
        if causes := [other for other in candidates if _explains(other, finding)]:
            finding.cause = _deepest(causes)
            finding.cause.consequences.append(finding)


def _deepest(causes: list[Finding]) -> Finding:
    """The cause that the fewest of the other causes explain."""
    return min(causes, key=lambda cause: sum(_explains(other, cause) for other in causes[:_MOST_COMPARED]))


def _explains(cause: Finding, finding: Finding) -> bool:
    # Among the findings of one rule, only one that declares its own impacts can explain the others.
    if cause.rule == finding.rule and (cause.first.impacts is None or finding.first.impacts is not None):
        return False
    return (
        any(_leads_to(each, cause, finding) for each in consequences_of(cause.impacts))
        and not _are_of_different_runs(cause, finding)
        and finding not in cause.with_causes()
    )


def _leads_to(consequences: Consequences, cause: Finding, finding: Finding) -> bool:
    symptoms = [symptom for symptom in finding.definition.symptoms if symptom in consequences.symptoms]
    if not symptoms:
        return False
    if all(symptom.is_event for symptom in symptoms) and _came_before(finding, cause):
        return False
    if consequences.reach == "layer":
        return _layer(cause) == _layer(finding)
    if consequences.reach == "record":
        return bool({cite.record for cite in _cites(cause)} & {cite.record for cite in _cites(finding)})
    return True


def _cites(finding: Finding) -> list[Cite]:
    return [cite for cite in finding.first.evidence if cite]


def _time(finding: Finding) -> int | None:
    """Only the first citation dates a finding. The others are context, which may be from any time."""
    return finding.first.time or next((cite.record.ts for cite in _cites(finding)), None)


def _came_before(finding: Finding, other: Finding) -> bool:
    time, other_time = _time(finding), _time(other)
    return bool(time and other_time and time < other_time - _CLOCK_SLACK_MILLIS)


def _layer(finding: Finding) -> str:
    return next((cite.record.format.layer for cite in _cites(finding)), "")


def _are_of_different_runs(one: Finding, other: Finding) -> bool:
    """One session may have many runs, and a fault in one of them does not explain a fault in another."""
    for kind in RUN_KINDS:
        ours = {subject.value for subject in one.subjects if subject.kind == kind}
        theirs = {subject.value for subject in other.subjects if subject.kind == kind}
        if ours and theirs and not ours & theirs:
            return True
    return False
