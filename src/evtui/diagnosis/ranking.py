"""Observations as ranked findings: repeats merged, and each consequence placed beneath its cause.

No order of failure classes finds the cause. Each rule says which others it explains, and that holds only
between findings whose subjects are joined.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache

from evtui.formats.identifiers import RUN_KINDS, Identifier
from evtui.model.sessions.chains import Chain
from evtui.rules.naming import ids
from evtui.rules.rule import MOST_CITATIONS, Citation, Finding, Observation, Role, Rule, Severity
from evtui.text import one_line
from evtui.values import LATEST_TIME

_SEVERITIES = ("error", "warning", "info")
_SUBJECT_KINDS = (*RUN_KINDS, "session")
# These did not stop the run, so what did is read first.
_SIDE_CLASSES = {"redaction": 1, "coverage": 2}


@dataclass(eq=False)
class _Node:
    rule: Rule
    seen: list[Observation]
    severity: Severity
    subjects: tuple[Identifier, ...]
    groups: frozenset[object] = frozenset()
    is_bystander: bool = False
    """About a run that no agent-mux run is joined to, as the older runs in a home folder are."""
    parent: "_Node | None" = None
    children: "list[_Node]" = field(default_factory=list)

    def descendants(self) -> "Iterator[_Node]":
        yield self
        for child in self.children:
            yield from child.descendants()

    def order(self) -> tuple[object, ...]:
        first = self.seen[0]
        times = [cite.record.ts for cite in first.evidence if cite and cite.record.ts]
        return (
            min(_SEVERITIES.index(node.severity) for node in self.descendants()),
            _SIDE_CLASSES.get(self.rule.failure_class, 0),
            self.is_bystander,
            _SEVERITIES.index(self.severity),
            not first.certain,
            not self.children,
            self.rule.verdict is None,
            first.time or min(times, default=LATEST_TIME),
            self.rule.id,
            first.message,
        )


def rank(observed: Iterable[tuple[Rule, Observation]], chains: Sequence[Chain]) -> tuple[Finding, ...]:
    nodes = sorted(_merged(observed), key=_Node.order)
    _assign_parents(nodes, chains)
    for node in nodes:
        node.children.sort(key=_Node.order)
    roots = sorted((node for node in nodes if node.parent is None), key=_Node.order)
    numbers = {
        node: number for number, node in enumerate((n for root in roots for n in root.descendants()), 1)
    }
    return tuple(_finding(node, numbers) for node in numbers)


def _merged(observed: Iterable[tuple[Rule, Observation]]) -> list[_Node]:
    nodes: dict[object, _Node] = {}
    for rule, seen in observed:
        named = (*seen.identifiers, *seen.about)
        subjects = tuple(dict.fromkeys(subject for subject in named if subject.kind in _SUBJECT_KINDS))
        severity = seen.severity or rule.severity
        # Notes are merged across runs, or a store of a hundred runs would bury its faults under them.
        key = (rule.id, seen.signature, severity, frozenset(subjects) if severity != "info" else None)
        nodes.setdefault(key, _Node(rule, [], severity, subjects)).seen.append(seen)
    return list(nodes.values())


@cache
def _matches(rule: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(rule, pattern) for pattern in patterns)


def _assign_parents(nodes: list[_Node], chains: Sequence[Chain]) -> None:
    loud = [node for node in nodes if node.severity != "info"]
    chains_of: dict[Identifier, list[object]] = defaultdict(list)
    for chain in chains if loud else ():
        for subject in ids(chain, *chain.all_sessions, *chain.runs, *chain.traces):
            chains_of[subject].append(chain)
    tested = {chain for chain in chains if chain.agent_run}
    members: dict[object, list[_Node]] = defaultdict(list)
    for node in loud:
        node.groups = frozenset(
            group for subject in node.subjects for group in chains_of.get(subject, [subject])
        )
        node.is_bystander = bool(tested and node.groups) and not tested & node.groups
        for group in node.groups or [None]:
            members[group].append(node)
    position = {node: number for number, node in enumerate(nodes)}
    for node in loud:
        # What has no subject, such as a failed install, concerns the whole scenario.
        near = {other for group in (*node.groups, None) for other in members[group]} if node.groups else loud
        causes = [other for other in near if _explains(other, node)]
        if causes:
            # The deepest cause is the one that the others do not explain.
            node.parent = min(
                causes, key=lambda c: (sum(_explains(other, c) for other in causes[:50]), position[c])
            )
            node.parent.children.append(node)


def _explains(cause: _Node, effect: _Node) -> bool:
    declared = cause.seen[0].explains
    if cause.rule is effect.rule or not _matches(
        effect.rule.id, cause.rule.explains if declared is None else tuple(declared)
    ):
        return False
    for kind in RUN_KINDS:
        # One session may have many runs, and the fault of one is not the reason for another's.
        ours, theirs = ({s.value for s in node.subjects if s.kind == kind} for node in (cause, effect))
        if ours and theirs and not ours & theirs:
            return False
    return cause not in effect.descendants()


def _finding(node: _Node, numbers: dict[_Node, int]) -> Finding:
    rule, first = node.rule, node.seen[0]
    cites = dict.fromkeys(cite for seen in node.seen[:MOST_CITATIONS] for cite in seen.evidence if cite)
    is_note = node.severity == "info" or (rule.failure_class == "coverage" and node.severity != "error")
    role: Role = "consequence" if node.parent else "note" if is_note and rule.verdict is None else "cause"
    named = dict.fromkeys(
        identifier for seen in node.seen[:MOST_CITATIONS] for identifier in seen.identifiers
    )
    return Finding(
        id=numbers[node],
        rule=rule.id,
        failure_class=rule.failure_class,
        severity=node.severity,
        role="note" if node.severity == "info" else role,
        caused_by=numbers[node.parent] if node.parent else None,
        certainty="certain" if first.certain else "likely",
        message=one_line(first.message, 1200),
        advice=one_line(first.advice or rule.advice, 1200),
        identifiers=tuple(named),
        evidence=tuple(Citation(c.record.path, c.record.line, c.field, c.record.id) for c in cites)[
            :MOST_CITATIONS
        ],
        count=sum(seen.count for seen in node.seen),
        fingerprint=hashlib.sha256(f"{rule.id}\n{first.signature}".encode()).hexdigest()[:16],
        subjects=node.subjects,
    )
