"""Looks up the identifiers that a record names, and its session and run even if it names neither."""

from functools import cached_property, lru_cache

from evtui.analysis.links.chains import Chain
from evtui.analysis.scenario import Scenario
from evtui.formats.identifiers import RUN_KINDS, Identifier
from evtui.record import Artifact, Record
from evtui.store.query import mentions
from evtui.store_values import Mention

_MOST_SPECIFIC_FIRST = (
    "tool_call",
    "effect",
    "task",
    "session",
    "trace",
    "sdk_run",
    "replay_run",
    "agent_run",
)


def _rank(mention: Mention) -> tuple[bool, int]:
    kind = mention.identifier.kind
    return mention.strength != "field", (*_MOST_SPECIFIC_FIRST, kind).index(kind)


class Mentions:
    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._all = lru_cache(256)(self._read)
        self.count = lru_cache(1024)(self._count)

    def _read(self, record: int) -> list[Mention]:
        """Returns a record's mentions: those in fields first, and outer fields before nested ones."""
        found = mentions.of_record(self._scenario.store, record)
        return sorted(found, key=lambda mention: (mention.strength, mention.field.count(".")))

    def _count(self, identifier: Identifier) -> int:
        """Returns the number of records that name the identifier."""
        return mentions.count_naming(self._scenario.store, identifier, self._scenario.name)

    def mentions(self, record: Record) -> list[Mention]:
        """Returns one mention per identifier: fields before prose, and the most specific kind first."""
        found: dict[Identifier, Mention] = {}
        for mention in self._all(record.id):
            found.setdefault(mention.identifier, mention)
        return sorted(found.values(), key=_rank)

    def field_naming(self, record: int, identifier: Identifier) -> str:
        naming = (mention for mention in self._all(record) if mention.identifier.value == identifier.value)
        return next((mention.field for mention in naming), "")

    def session(self, record: Record, field: str = "") -> Identifier | None:
        if own := self._stated(record, field, "session"):
            return own
        chain = self._chain(record)
        return Identifier("session", chain.session) if chain and chain.session else None

    def run(self, record: Record) -> Identifier | None:
        """Returns the record's SDK run or replay run, directly or through its session, or else its agent run."""
        if own := self._stated(record, "", "sdk_run", "replay_run"):
            return own
        for bundle in self._scenario.bundles:
            if record.artifact.home == bundle.root:
                return Identifier("replay_run", bundle.id)
        chain = self._chain(record)
        if chain and chain.run:
            return Identifier("sdk_run", chain.run.id)
        leader = chain.agent_run if chain and chain.is_launched else None
        joined = Identifier("agent_run", leader.id) if leader else None
        return self._stated(record, "", *RUN_KINDS) or joined

    def top_run(self, record: Record) -> str:
        """Returns the ID of the outermost parent of the record's run, or else of its chain's first session log."""
        run_id, chain = self.run(record), self._chain(record)
        run = next((run for run in self._scenario.sdk_runs if run_id and run.id == run_id.value), None)
        while run and run.parent:
            run = run.parent
        if run:
            return run.id
        if run_id:
            return run_id.value
        return chain.agent_run.id if chain and chain.agent_run else ""

    def first_record_of(self, run: Identifier) -> Record | None:
        """Returns the first record of the run's journal, ledger or event log."""
        scenario = self._scenario
        for sdk_run in scenario.sdk_runs:
            if sdk_run.id == run.value and sdk_run.journal:
                return sdk_run.journal[0]
        for bundle in scenario.bundles:
            if bundle.id == run.value and bundle.ledger:
                return bundle.ledger[0].cite.record
        for agent_run in scenario.agent_runs:
            if agent_run.id == run.value and agent_run.extent:
                return scenario.store.get(agent_run.extent.first_record)
        return None

    def _in_fields(self, record: Record) -> list[Mention]:
        return [mention for mention in self.mentions(record) if mention.strength == "field"]

    def _stated(self, record: Record, field: str, *kinds: str) -> Identifier | None:
        """Returns an identifier of one of `kinds` from the record's fields. Prefers `field`, then earlier kinds."""
        in_fields = [mention for mention in self._in_fields(record) if mention.identifier.kind in kinds]
        in_fields.sort(key=lambda mention: (mention.field != field, kinds.index(mention.identifier.kind)))
        return in_fields[0].identifier if in_fields else None

    def _chain(self, record: Record) -> Chain | None:
        mentioned_ids = (mention.identifier.value for mention in self._in_fields(record))
        clues: list[Artifact | Record | str] = [record, record.artifact.log, *mentioned_ids]
        return next((self._chains[clue] for clue in clues if clue in self._chains), None)

    @cached_property
    def _chains(self) -> dict[object, Chain]:
        """Maps each identifier, record and log file in a chain to that chain."""
        found: dict[object, Chain] = {}
        for chain in self._scenario.chains:
            clues: list[object] = [*chain.all_sessions, *(run.id for run in chain.runs)]
            for hook in chain.hooks:
                clues += [*hook.records, *hook.log_details]
            for request in (request for trace in chain.traces for request in trace.requests):
                clues += [request.cite.record, *request.body]
            for session_log in chain.agent_runs:
                agents = session_log.with_subagents() if session_log.is_transcript else [session_log]
                clues += [clue for agent in agents for clue in (agent.id, agent.log)]
            found |= dict.fromkeys(clues, chain)
        return found
