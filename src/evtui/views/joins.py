"""What a record is joined to: its identifiers, its session and run, its partner, and the findings that cite it."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from evtui.diagnosis.results import Diagnosis
from evtui.formats.agent_mux import CALL_ERRORS, CALL_RESULTS, CALL_STARTS
from evtui.formats.identifiers import KIND_NAMES, RUN_KINDS, Identifier
from evtui.model import Cite
from evtui.model.sessions.chains import Chain
from evtui.store import Artifact, Record
from evtui.store.query import mentions, timeline
from evtui.store.query.mentions import Mention
from evtui.text import count, short_id
from evtui.views.findings.marks import SEVERITY_LOOKS
from evtui.views.rows import Link, Row, Span
from evtui.views.timeline.pane import link_to, stream_of
from evtui.views.timeline.story import Story
from evtui.views.wrapping import clip, note, pad, shortened

_ORDER = ("tool_call", "effect", "task", "session", "trace", "sdk_run", "replay_run", "agent_run")
_SHORT_KINDS = {"agent_run": "mux run", "tool_call": "call", "replay_run": "run"}
_MOST = 40
_SNUG, _ROOMY = 34, 44


class Partner(NamedTuple):
    role: str
    record: int
    field: str = ""
    origin: str = ""
    """The field whose partner it is, where one record holds many requests, commands or entries."""


class Joins:
    def __init__(self, diagnosis: Diagnosis, story: Story | None) -> None:
        self._diagnosis, self._scenario, self._story = diagnosis, diagnosis.scenario, story
        self._store = diagnosis.scenario.store
        self._all_mentions = lru_cache(256)(self._read_mentions)
        self._count = lru_cache(1024)(lambda named: timeline.count_naming(self._store, named, diagnosis.name))

    def _read_mentions(self, record: int) -> list[Mention]:
        """Fields first, and the outermost of those."""
        return sorted(mentions.of_record(self._store, record), key=lambda m: (m.strength, m.field.count(".")))

    def mentions(self, record: Record) -> list[Mention]:
        """One for each identifier: fields before prose, and the most specific first."""
        found: dict[Identifier, Mention] = {}
        for mention in self._all_mentions(record.id):
            found.setdefault(mention.identifier, mention)
        return sorted(
            found.values(),
            key=lambda m: (m.strength != "field", (*_ORDER, m.identifier.kind).index(m.identifier.kind)),
        )

    def field_naming(self, record: int, identifier: Identifier) -> str:
        named = (m.field for m in self._all_mentions(record) if m.identifier.value == identifier.value)
        return next(named, "")

    def _stated(self, record: Record, field: str, *kinds: str) -> Identifier | None:
        stated = [m for m in self.mentions(record) if m.identifier.kind in kinds and m.strength == "field"]
        best = min(stated, key=lambda m: (m.field != field, kinds.index(m.identifier.kind)), default=None)
        return best.identifier if best else None

    def session(self, record: Record, field: str = "") -> Identifier | None:
        chain = self._chain(record)
        own = self._stated(record, field, "session")
        return own or (Identifier("session", chain.session) if chain and chain.session else None)

    def run(self, record: Record) -> Identifier | None:
        """The SDK run or the replay, even where it takes the session to get there; else the agent-mux run."""
        if own := self._stated(record, "", "sdk_run", "replay_run"):
            return own
        for bundle in self._scenario.bundles:
            if record.artifact.home == bundle.root:
                return Identifier("replay_run", bundle.id)
        chain = self._chain(record)
        if chain and chain.run:
            return Identifier("sdk_run", chain.run.id)
        joined = Identifier("agent_run", chain.agent_run.id) if chain and chain.agent_run else None
        return self._stated(record, "", *RUN_KINDS) or joined

    def link_to_run(self, run: Identifier, record: Record) -> Link:
        """Its journal, ledger or log, at this record if it is there."""
        scenario = self._scenario
        firsts = [r.journal[0] for r in scenario.sdk_runs if r.id == run.value and r.journal]
        firsts += [b.ledger[0].cite.record for b in scenario.bundles if b.id == run.value and b.ledger]
        starts = [(first.artifact, first.id) for first in firsts]
        starts += [
            (r.log, r.span.first_record)
            for r in scenario.agent_runs
            if r.id == run.value and r.log and r.span
        ]
        if not starts:
            return link_to(run, record.id)
        stream = stream_of(starts[0][0])
        return Link(
            "timeline", record.id if stream_of(record.artifact) == stream else starts[0][1], stream=stream
        )

    @cached_property
    def _chains(self) -> dict[Artifact | Record | str | None, Chain]:
        found: dict[Artifact | Record | str | None, Chain] = {}
        for chain in self._scenario.chains:
            found |= dict.fromkeys([*chain.all_sessions, *(run.id for run in chain.runs)], chain)
            found |= {record: chain for hook in chain.hooks for record in (*hook.records, *hook.log_details)}
            found |= {r: chain for t in chain.traces for q in t.requests for r in (q.cite.record, *q.body)}
            if chain.agent_run:
                found |= dict.fromkeys([chain.agent_run.id, chain.agent_run.log], chain)
        return found

    def _chain(self, record: Record) -> Chain | None:
        named = (m.identifier.value for m in self.mentions(record) if m.strength == "field")
        clues: list[Artifact | Record | str] = [record, record.artifact, *named]
        return next((self._chains[clue] for clue in clues if clue in self._chains), None)

    @cached_property
    def _partners(self) -> dict[int, list[Partner]]:
        found: dict[int, list[Partner]] = defaultdict(list)

        def pair(one: Record | Cite | None, role: str, other: Record | Cite | None, other_role: str) -> None:
            if one and other:
                first, second = (side if isinstance(side, Cite) else Cite(side) for side in (one, other))
                found[first.record.id].append(
                    Partner(other_role, second.record.id, second.field, first.field)
                )
                found[second.record.id].append(Partner(role, first.record.id, first.field, second.field))

        for run in self._scenario.sdk_runs:
            for effect in run.effects.values():
                pair(effect.request, "request", effect.resolution, "resolution")
                pair(effect.definition, "definition", effect.result, "result")
                pair(effect.request, "request", effect.definition, "definition")
                pair(effect.resolution, "resolution", effect.result, "result")
        for hook in self._scenario.hooks:
            normalized = hook.event and Cite(hook.event, "execution")
            pair(normalized, "normalized event", hook.raw_file or hook.raw_cite, "raw payload")
            for handler in hook.handlers:
                pair(handler, "handler result", hook.rendered, "rendered output")
            for role, record in (
                ("log line", hook.log),
                ("journal entry", hook.journal),
                ("handler env", hook.env),
            ):
                pair(hook.event, "normalized event", record, role)
        for trace in self._scenario.traces:
            for request in trace.requests:
                pair(request.cite, "request", next(iter(request.body), None), "response")
        for task in (task for bundle in self._scenario.bundles for task in bundle.tasks.values()):
            if task.input and task.output:
                pair(task.input.cite, "input", task.output.cite, "output")
            if len(entries := task.last_try) > 1:
                ending = next((entry for entry in entries if entry.step in ("end", "error")), entries[-1])
                pair(entries[0].cite, "start", ending.cite, "end")
        for command in self._scenario.commands:
            pair(command.cite, "command", command.result, "output")
        return found

    @cached_property
    def _writers(self) -> dict[int, int]:
        written = sorted(self._story.written.items(), reverse=True) if self._story else []
        return {entry.id: call for call, entries in written for entry in entries}

    def partners(self, record: Record, field: str = "") -> list[Partner]:
        """`p` takes the first."""
        known = self._partners.get(record.id, [])
        origins = [partner.origin for partner in known if partner.origin]
        here = next((origin for origin in origins if f"{field}.".startswith(f"{origin}.")), None)
        found = [partner for partner in known if partner.origin in ("", here or next(iter(origins), ""))]
        if record.format.bulk and record.type in CALL_STARTS:
            calls = timeline.calls_at(self._store, [record.id])
            found += [Partner("result", call.result) for call in calls if call.result]
        elif record.format.bulk and record.type in CALL_RESULTS + CALL_ERRORS:
            calls = timeline.calls_at(self._store, [record.id], "result")
            found += [Partner("call", call.call) for call in calls if call.call]
        written = self._story.written.get(record.id, ()) if self._story else ()
        found += [Partner(f"wrote journal {entry.seq}", entry.id) for entry in written]
        return found + (
            [Partner("written by call", self._writers[record.id])] if record.id in self._writers else []
        )

    def rows(self, record: Record, field: str, width: int) -> list[Row]:
        found = [*self._identifier_rows(record, field, width), *self._partner_rows(record, field, width)]
        for finding in self._diagnosis.findings:
            if any(citation.record == record.id for citation in finding.evidence):
                number = Span(f"#{finding.id} ", SEVERITY_LOOKS[finding.severity][1])
                spans = clip((_key(""), number, Span(shortened(finding.message))), width)
                found.append(
                    Row(f"finding:{finding.id}", spans, link=Link("findings", record.id, finding=finding.id))
                )
        return found or note("nothing", "It names no identifier.", width, indent=0)

    def _identifier_rows(self, record: Record, field: str, width: int) -> Iterator[Row]:
        session, run = self.session(record, field), self.run(record)
        named = {mention.identifier: mention for mention in self.mentions(record)[:_MOST]}
        for identifier in dict.fromkeys(filter(None, (session, run, *named))):
            mention = named.get(identifier)
            if mention and mention.strength == "synthesized":
                value = Span(f"≈{short_id(identifier.value)}", "synthesized", identifier)
            else:
                value = Span(short_id(identifier.value), identifier=identifier)
            start = (
                _key("s" if identifier == session else "r" if identifier == run else ""),
                Span(f"{_SHORT_KINDS.get(identifier.kind) or KIND_NAMES[identifier.kind]:7} "),
                value,
                Span(f"  {_how(mention)}" if width >= _ROOMY else "", "dim"),
            )
            total = self._count(identifier)
            end = Span(f" {count(total, 'record') if width >= _SNUG else f'×{total:,}'}", "dim")
            link = (
                self.link_to_run(run, record) if run and identifier == run else link_to(identifier, record.id)
            )
            spans = (*pad(start, width - len(end.text)), end)
            yield Row(f"{identifier.kind}:{identifier.value}", spans, identifier=identifier, link=link)

    def _partner_rows(self, record: Record, field: str, width: int) -> Iterator[Row]:
        partners = self.partners(record, field)[:_MOST]
        records = self._store.get_many(partner.record for partner in partners)
        for number, (role, id, place, _) in enumerate(partners):
            said = Span(
                f"  {records[id].summary}" if id in records and id != record.id else f"  {place}", "dim"
            )
            spans = clip((_key("" if number else "p"), Span(role), said), width)
            yield Row(f"partner:{number}", spans, link=Link(record=id, field=place))


def _how(mention: Mention | None) -> str:
    if mention is None:
        return "by its joins"
    return {"field": mention.field, "text": "only in text"}.get(mention.strength, mention.strength)


def _key(letter: str) -> Span:
    return Span(f"{letter:2}", "heading")
