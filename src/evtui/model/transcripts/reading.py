"""Which transcripts a scenario has, and how they descend from each other."""

from collections.abc import Iterator, Sequence

from evtui.formats.harnesses import Harness, harness_of
from evtui.model.facts import Cite
from evtui.model.records import Records
from evtui.model.transcripts.transcript import Origin, Transcript, TranscriptStep
from evtui.store import Artifact, Store
from evtui.store.query import sequences, transcripts
from evtui.store.query.transcripts import Stated

_OPENING = 12
"""So many steps may come before the `/clear` that began a session."""


def read(records: Records) -> list[Transcript]:
    """The sessions, oldest first. Each has its subagents."""
    files = [(file, harness) for file in records.artifacts if (harness := harness_of(file.format))]
    every = [_in_file(records.store, file, harness) for file, harness in files if file.has_events]
    # A session that was captured twice is one session, and its own transcript says the most.
    every.sort(key=lambda each: (each.producer.is_stdout, -len(each.steps)))
    by_id: dict[str, Transcript] = {}
    for transcript in every:
        if transcript.steps:
            by_id.setdefault(transcript.id, transcript)
    _fetch_ends(records.store, list(by_id.values()))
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
    sessions = [transcript for transcript in found if transcript.parent is None]
    for session in sessions:
        for agent in session.with_subagents():
            results = [each.result for each in session.sdk_calls if each.result and each.transcript is agent]
            session.sdk_results += agent.events_at(results)
    return sessions


def _fetch_ends(store: Store, found: list[Transcript]) -> None:
    """One query for all transcripts, since each may have to read a large store's text back from disk."""
    ends = {transcript: list(_ends(transcript)) for transcript in found}
    records = store.get_many(id for ids in ends.values() for id in ids)
    for transcript, ids in ends.items():
        transcript.fetched = {id: records[id] for id in ids}


def _ends(transcript: Transcript) -> Iterator[int]:
    """The record that names the session, and the reply that tells how it ends."""
    if own := _own_name(transcript):
        yield own.record
    if reply := next((step for step in reversed(transcript.steps) if step.kind == "reply"), None):
        yield reply.record


def _in_file(store: Store, file: Artifact, harness: Harness) -> Transcript:
    stated = transcripts.stated(store).get(file.number, {})
    own = _own_id(file, stated.get("own_id", []))
    id = own.value if own else file.name.rpartition(".")[0] or file.name
    # A session's own rows may name it where a subagent's name their parent.
    parents = [each.value for each in stated.get("parent", [])]
    return Transcript(
        id,
        harness,
        store,
        log=file,
        extent=sequences.extents(store)[file.number],
        steps=transcripts.steps(store).get(file.number, []),
        stated=stated,
        parent_id=parents[0] if parents and id not in parents else "",
    )


def _own_id(file: Artifact, named: Sequence[Stated]) -> Stated | None:
    """History that was copied may keep the ID of the session that it came from."""
    return next((each for each in named if each.value in file.name), next(iter(named), None))


def _own_name(transcript: Transcript) -> Stated | None:
    return _own_id(transcript.log, transcript.stated.get("own_id", [])) if transcript.log else None


def _name_session(transcript: Transcript) -> None:
    if own := _own_name(transcript):
        transcript.sessions[own.value] = _cite(transcript, Cite(transcript.fetched[own.record]), "own_id")
    transcript.origins = list(_origins(transcript))


def _cite(transcript: Transcript, whole: Cite, name: str) -> Cite:
    paths = getattr(transcript.producer, name).split("|")
    return whole.at(next((path for path in paths if whole.record.string(path)), paths[0]))


def _origins(transcript: Transcript) -> Iterator[Origin]:
    def others(name: str) -> list[tuple[str, Cite]]:
        named = [each for each in transcript.stated.get(name, []) if each.value != transcript.id]
        records = transcript.store.get_many(each.record for each in named)
        return [(each.value, _cite(transcript, Cite(records[each.record]), name)) for each in named]

    if transcript.parent_id:
        return
    for session, cite in reversed(others("forked_from")):
        yield Origin("fork", session, cite)
    if (earlier := others("cleared_from")) and _opens_with_clear(transcript):
        yield Origin("clear", *earlier[-1])


def _opens_with_clear(transcript: Transcript) -> bool:
    prompts = [step for step in transcript.steps[:_OPENING] if step.kind == "prompt"]
    return any(prompt.words.startswith("/clear") for prompt in transcript.events_at(prompts))


def _add_further_origins(transcript: Transcript, by_id: dict[str, Transcript]) -> None:
    known = {transcript.id, *(origin.session for origin in transcript.origins)}
    for origin in transcript.origins:  # It grows on the way.
        earlier = by_id.get(origin.session)
        if earlier is None:
            continue
        for further in list(earlier.origins):
            if further.session not in known:
                known.add(further.session)
                transcript.origins.append(further)


def _drop_copies(found: list[Transcript]) -> None:
    """A fork starts with its origin's rows. They count in the session that wrote them first."""
    firsts: dict[tuple[str, str, int], tuple[Transcript, TranscriptStep]] = {}
    for transcript in sorted(found, key=lambda each: (len(each.origins), each.ended or 0)):
        is_fork = any(origin.how == "fork" for origin in transcript.origins)
        last_copy: tuple[int, Transcript, TranscriptStep] | None = None
        for number, step in enumerate(transcript.steps):
            if not step.row:
                continue
            writer, original = firsts.setdefault((step.row, step.kind, step.block), (transcript, step))
            if writer is not transcript and (is_fork or original.ts == step.ts):
                last_copy = number, writer, step
        if last_copy:
            number, writer, step = last_copy
            transcript.steps, transcript.copied_until = transcript.steps[number + 1 :], step.record
            if not transcript.origins and not transcript.parent_id:
                transcript.origins.append(Origin("fork", writer.id, transcript.event_at(step).cite))
