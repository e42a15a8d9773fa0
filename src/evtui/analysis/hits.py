"""Searches every record, and groups the hits by their session or run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from evtui import values
from evtui.analysis.scenario import Scenario
from evtui.analysis.timeline.record_summary import named_in, sentence
from evtui.errors import EvtuiError
from evtui.formats.harnesses import harness_of
from evtui.formats.identifiers import RUN_KINDS, Identifier
from evtui.model.agent.session import Session, fetch
from evtui.model.contents import content_of
from evtui.record import Artifact, Record
from evtui.store import Store
from evtui.store.query import events, filters, terms
from evtui.store.query.terms import Clause, Term
from evtui.text import one_line

FILE = "file"
"""The kind of owner for hits that belong to no session and no run."""

_MOST_SNIPPETS = 3
_MOST_READ = 5000
_BEFORE, _LENGTH = 30, 200
_LONGEST_NAME = 100


class Snippet(NamedTuple):
    record: Record
    text: str


@dataclass(frozen=True)
class Hits:
    scenario: Scenario
    owner: Identifier
    """The session, the run or the file."""
    name: str
    """The session's first prompt, the run's process or the bundle's goal."""
    total: int
    records: Sequence[Record]
    """The first hits and the last."""
    words: Sequence[Term]

    @cached_property
    def snippets(self) -> list[Snippet]:
        return [Snippet(record, _snippet(record, self.words)) for record in self.records]

    @property
    def is_own_log(self) -> bool:
        """True if the snippets are from an agent's log, and not from other records that name its session."""
        return all(harness_of(record.format) for record in self.records)


def search(scenarios: Sequence[Scenario], text: str) -> list[Hits]:
    """The session or run with the latest hit comes first. Raises TermError."""
    if not (clauses := terms.parse(text)):
        raise EvtuiError("give a term to search for")
    words = [term for clause in clauses for term in clause if not (term.field or term.negated)]
    by_file: dict[int, list[int]] = defaultdict(list)
    for id, artifact in _matching(scenarios[0].store, clauses) if scenarios else ():
        by_file[artifact].append(id)
    found = [hits for scenario in scenarios for hits in _of_scenario(scenario, by_file, words)]
    return sorted(found, key=lambda hits: -max(record.ts or 0 for record in hits.records))


def _matching(store: Store, clauses: Sequence[Clause]) -> list[tuple[int, int]]:
    """If no record's values match, the terms may have been copied from a summary, such as `Call Bash: ls`."""
    if found := filters.search(store, clauses):
        return found
    weakened = filters.without_summary_words(store, clauses)
    if weakened == clauses or (not weakened and store.settled > _MOST_READ):
        return []
    candidates = store.get_many(id for id, _ in filters.search(store, weakened)[-_MOST_READ:])
    words = [term for term, *others in clauses if (term,) not in weakened and not others]
    return [
        (id, record.artifact.number)
        for id, record in candidates.items()
        if all(word.find(sentence(record)) for word in words)
    ]


def _of_scenario(
    scenario: Scenario, by_file: Mapping[int, list[int]], words: Sequence[Term]
) -> Iterator[Hits]:
    left_out = scenario.scope.records.without if scenario.scope else frozenset()
    files = {
        file: ids
        for file in scenario.artifacts
        if (ids := [id for id in by_file.get(file.number, ()) if id not in left_out])
    }
    if not files:
        return
    grouped: dict[Identifier, list[int]] = defaultdict(list)
    for owner, ids in _owners(scenario, files):
        grouped[owner] += ids
    shown = {owner: [*ids[:-1][: _MOST_SNIPPETS - 1], ids[-1]] for owner, ids in grouped.items()}
    records = {
        record.id: record
        for record in scenario.store.get_lazily([id for ids in shown.values() for id in ids])
    }
    names = _names(scenario, grouped)
    for owner, ids in grouped.items():
        own = [records[id] for id in shown[owner]]
        yield Hits(scenario, owner, one_line(names.get(owner, ""), _LONGEST_NAME), len(ids), own, words)


def _owners(
    scenario: Scenario, files: Mapping[Artifact, list[int]]
) -> Iterator[tuple[Identifier, list[int]]]:
    """A subagent's hits count for its session."""
    logs: dict[Artifact | None, dict[Session, None]] = defaultdict(dict)
    for session in scenario.session_logs:
        for agent in session.with_subagents():
            logs[agent.log][session] = None
    bundles = {file: bundle for bundle in scenario.bundles for file in bundle.artifacts}
    for file, ids in files.items():
        sessions = {session.id: session for session in logs.get(file.log, ())}
        if len(sessions) == 1:
            yield next(iter(sessions.values())).identifier, ids
        elif sessions:
            for run, own in events.by_run(scenario.store, ids).items():
                yield sessions[run].identifier if run in sessions else Identifier(FILE, file.path), own
        elif file in bundles:
            yield bundles[file].identifier, ids
        elif "sdk_run" in file.ids:
            yield Identifier("sdk_run", file.ids["sdk_run"]), ids
        elif len(ids) > _MOST_READ:
            yield Identifier(FILE, file.path), ids
        else:
            held = {record.id: record for record in file.held} if file.held else scenario.store.get_many(ids)
            for id in ids:
                named = (each for each in named_in(held[id]) if each.kind in (*RUN_KINDS, "session"))
                yield next(named, Identifier(FILE, file.path)), [id]


def _names(scenario: Scenario, owners: Iterable[Identifier]) -> dict[Identifier, str]:
    wanted = set(owners)
    names = {bundle.identifier: bundle.goal_id for bundle in scenario.bundles}
    if any(owner.kind == "sdk_run" for owner in wanted):
        names |= {Identifier("sdk_run", run.id): str(run.process) for run in scenario.sdk_runs}
    sessions = [session for session in scenario.session_logs if session.identifier in wanted]
    firsts = {session: session.events("prompt")[:1] for session in sessions}
    fetch(scenario.store, {session: [row.record for row in rows] for session, rows in firsts.items()})
    for session, rows in firsts.items():
        names[session.identifier] = next((event.words for event in session.read(rows)), session.producer.name)
    return names


def _snippet(record: Record, words: Sequence[Term]) -> str:
    """The record's summary if a word is near its start. Otherwise the text around the word, after a label."""
    summary = sentence(record)
    if not any(word.find(summary[: 3 * _BEFORE]) for word in words):
        for path, value in values.leaves(content_of(record, None)):
            for inner, leaf in values.leaves(values.unfold(value)):
                text = values.as_text(leaf)
                if found := next(filter(None, (word.find(text) for word in words)), None):
                    field = (inner or path).rpartition(".")[2]
                    label = one_line(
                        summary.partition(":")[0] if harness_of(record.format) else field, _BEFORE
                    )
                    start = found.start() - _BEFORE if found.start() > 2 * _BEFORE else 0
                    around = ("…" if start else "") + text[start : start + 2 * _LENGTH]
                    return one_line(f"{label}: {around}" if label else around, _LENGTH)
    return one_line(summary, _LENGTH)
