"""Reads a scenario's transcripts, and links subagents and forks to the sessions that they come from."""

from collections.abc import Iterator, Sequence

from evtui.formats.events import Producer
from evtui.formats.harnesses import harness_of
from evtui.model.agent.endings import ACTS
from evtui.model.agent.session import Origin, Session, fetch
from evtui.model.facts import Cite
from evtui.model.records import Records
from evtui.record import Artifact
from evtui.store import Store
from evtui.store.query.events import Stated, held, links
from evtui.store_values import EventRow

_EVENTS_BEFORE_CLEAR = 12
"""The number of events at a session's start in which to look for the `/clear` that began it."""


def read(records: Records) -> list[Session]:
    """Returns the top-level sessions, oldest first, each with its subagents."""
    files = [(file, harness) for file in records.artifacts if (harness := harness_of(file.format))]
    every = [_in_file(records.store, file, harness) for file, harness in files if file.has_events]
    # Of two captures of one session, the harness's own transcript is kept, since it has more than its stdout.
    every.sort(key=lambda each: (each.producer.is_stdout, -len(each.held)))
    by_id: dict[str, Session] = {}
    for transcript in every:
        if transcript.held:
            by_id.setdefault(transcript.id, transcript)
    fetch(
        records.store, {transcript: list(_records_to_prefetch(transcript)) for transcript in by_id.values()}
    )
    for transcript in by_id.values():
        _name_session(transcript)
    _drop_copies(list(by_id.values()))
    found = sorted(by_id.values(), key=lambda each: (each.started or 0, each.id))
    for transcript in found:
        parent = by_id.get(transcript.parent_id)
        if parent and parent not in transcript.with_subagents():
            transcript.parent = parent
            parent.subagents.append(transcript)
        _add_further_origins(transcript, by_id)
    _add_embedded(records.store, by_id)
    sessions = [transcript for transcript in found if transcript.parent is None]
    for session in sessions:
        session.sdk_results = session.results(session.sdk_calls)
    return sessions


def _add_embedded(store: Store, by_id: dict[str, Session]) -> None:
    """Gives each session the subagents that its file embeds, except those that have a file or that a fork copied."""
    hosts = {each.log.number: each for each in by_id.values() if each.log and each.producer.run}
    formats = dict.fromkeys(host.log.format for host in hosts.values() if host.log)
    found: dict[Session, Sequence[int]] = {}
    for place, rows in (each for format in formats for each in held(store, format).items()):
        if not place.run or (host := hosts.get(place.log)) is None:
            continue
        agent = Session(place.run, host.producer, store, host.log, is_embedded=True)
        agent.parent, agent.parent_id, agent.copied_until = host, host.id, host.copied_until
        agent.held = [row for row in rows if row.record > host.copied_until]
        if not agent.held:
            continue
        ids = [each.value for each in agent.stated("parent_call")]
        call = next((each for each in host.tool_calls() if each.id in ids), None)
        agent = by_id.get(agent.id, agent)
        agent.parent_call = call
        if agent.is_embedded:
            host.subagents.append(agent)
            found[agent] = [agent.held[0].record]
    fetch(store, found)
    for agent, (first,) in found.items():
        agent.sessions[agent.id] = _cite(agent, Cite(agent.fetched[first]), "run")


def _records_to_prefetch(transcript: Session) -> Iterator[int]:
    """Yields the IDs of the record that names the session and of its last reply, which shows how it ended."""
    if own := _own_id(transcript):
        yield own.record
    if reply := next((event for event in reversed(transcript.held) if event.kind == "reply"), None):
        yield reply.record


def _in_file(store: Store, file: Artifact, harness: Producer) -> Session:
    session = Session("", harness, store, file)
    own = _own_id(session)
    session.id = own.value if own else file.name.rpartition(".")[0] or file.name
    # A top-level session may have its own ID in the field where a subagent has its parent's.
    parents = [each.value for each in session.stated("parent")] or [file.ids.get("session", "")]
    session.parent_id = "" if session.id in parents else parents[0]
    if harness.has_branches and session.place:
        session.abandoned = set(_abandoned(links(store, file.format).get(session.place, [])))
    if harness.records_each_try:
        session.held = list(_with_retries(session.held[::-1]))[::-1]
    return session


def _abandoned(rows: Sequence[tuple[int, str, str | None]]) -> Iterator[int]:
    """Yields the records that are not ancestors of the last row. A missing row is taken to follow the one before it."""
    known = {None, *(row for _, row, _ in rows)}
    wanted: str | None = ""
    for record, row, previous in reversed(rows):
        if row == wanted or wanted not in known:
            wanted = previous
        else:
            yield record


def _with_retries(last_first: Sequence[EventRow]) -> Iterator[EventRow]:
    """Makes a retry of each error that the harness tried again, and a reply of each halt after which it went on."""
    following = None
    for event in last_first:
        if event.fault == "halted" and following:
            yield event._replace(kind="reply", fault="")
        elif event.kind == "error" and following not in (None, "prompt"):
            yield event._replace(kind="retry", fault="")
        else:
            yield event
        if event.kind in (*ACTS, "error", "prompt", "interruption"):
            following = event.kind


def _own_id(transcript: Session) -> Stated | None:
    """Prefers the session ID that is in the file's name, since copied history may keep another session's ID."""
    if (file := transcript.log) is None:
        return None
    own_ids = transcript.stated("own_id")
    return next((each for each in own_ids if each.value in file.name), next(iter(own_ids), None))


def _name_session(transcript: Session) -> None:
    if own := _own_id(transcript):
        transcript.sessions[own.value] = _cite(transcript, Cite(transcript.fetched[own.record]), "own_id")
    transcript.origins = list(_origins(transcript))


def _cite(transcript: Session, whole: Cite, name: str) -> Cite:
    paths = getattr(transcript.producer, name).split("|")
    return whole.at(next((path for path in paths if whole.record.string(path)), paths[0]))


def _origins(transcript: Session) -> Iterator[Origin]:
    def others(name: str) -> list[tuple[str, Cite]]:
        other_ids = [each for each in transcript.stated(name) if each.value != transcript.id]
        records = transcript.store.get_many(each.record for each in other_ids)
        return [(each.value, _cite(transcript, Cite(records[each.record]), name)) for each in other_ids]

    if transcript.parent_id:
        return
    for session, cite in reversed(others("forked_from")):
        yield Origin("fork", session, cite)
    if (earlier := others("cleared_from")) and _opens_with_clear(transcript):
        yield Origin("clear", *earlier[-1])


def _opens_with_clear(transcript: Session) -> bool:
    prompts = [event for event in transcript.held[:_EVENTS_BEFORE_CLEAR] if event.kind == "prompt"]
    return any(prompt.words.startswith("/clear") for prompt in transcript.read(prompts))


def _add_further_origins(transcript: Session, by_id: dict[str, Session]) -> None:
    known = {transcript.id, *(origin.session for origin in transcript.origins)}
    for origin in transcript.origins:  # The list grows during the loop.
        earlier = by_id.get(origin.session)
        if earlier is None:
            continue
        for further in list(earlier.origins):
            if further.session not in known:
                known.add(further.session)
                transcript.origins.append(further)


def _drop_copies(found: list[Session]) -> None:
    """Removes the events that a fork copied from its origin. They count in the session that wrote them first."""
    firsts: dict[tuple[str, str, int], tuple[Session, EventRow]] = {}
    for transcript in sorted(found, key=lambda each: (len(each.origins), each.ended or 0)):
        is_fork = any(origin.how == "fork" for origin in transcript.origins)
        last_copy: tuple[int, Session, EventRow] | None = None
        for number, event in enumerate(transcript.held):
            if not event.row:
                continue
            writer, original = firsts.setdefault((event.row, event.kind, event.block), (transcript, event))
            if writer is not transcript and (is_fork or original.ts == event.ts):
                last_copy = number, writer, event
        if last_copy:
            number, writer, event = last_copy
            transcript.held, transcript.copied_until = transcript.held[number + 1 :], event.record
            if not transcript.origins and not transcript.parent_id:
                transcript.origins.append(Origin("fork", writer.id, transcript.event_at(event).cite))
