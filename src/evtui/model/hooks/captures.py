"""Groups the captured files and log lines into hook invocations."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evtui import limits, values
from evtui.formats import hook_mappings, hooks, live_stack
from evtui.formats.identifiers import usable
from evtui.model.facts import Cite
from evtui.model.hooks import logs
from evtui.model.hooks.events import HandlerEnv, NativePayload, NormalizedEvent
from evtui.model.hooks.invocation import STOP_PHASE, Invocation
from evtui.model.hooks.results import HandlerResult, MergedResult, RenderedOutput, cli_calls
from evtui.model.records import Records
from evtui.model.sdk.journal import StopEvent
from evtui.record import Record

_NAME = re.compile(
    r"(?:hooks-(?:mux|adapter)-(?:handler-|merged-)?|raw-|env-|rendered-|merged-)?(.*?)(?:\.stdin)?(?:\.(\d{1,6}))?\.[a-z]+",
    re.IGNORECASE | re.DOTALL,
)
_BEFORE = ("tool.before", "tool.permission_request")
_STAGES = {"session.start": 0, "turn.user_prompt_submitted": 1, STOP_PHASE: 3, "session.end": 4}
_MID_TURN_STAGE = 2


class _FileKey(NamedTuple):
    """The parts of a path that the files of one invocation share."""

    folder: str
    stem: str
    repeat: int


class _LogKey(NamedTuple):
    """The only fields of a log line that identify its invocation."""

    adapter: str
    phase: str
    session: str


def release(records: Records) -> str | None:
    """The hooks release, `may` or `aug`, if the file names show it. August's event files often keep May's prefix."""
    names = {artifact.name.lower().partition(".")[0] for artifact in records.files(hooks.HOOK_LOG)}
    if {"hooks-mux", "hooks-adapter"} <= names:
        return None
    if "hooks-adapter" in names or any(
        a.name.startswith("hooks-adapter-") for a in records.files(hooks.HOOK_EVENT)
    ):
        return "aug"
    return "may" if "hooks-mux" in names else None


def read(records: Records) -> list[Invocation]:
    found = [_from_event(NormalizedEvent(record)) for record in records.documents(hooks.HOOK_EVENT)]
    by_name = {_key(hook.event): hook for hook in found if hook.event}
    found += _attach_payloads(records, found, by_name)
    found += _attach_environments(records, found, by_name)
    for record in records.documents(hooks.HOOK_MERGED):
        if hook := by_name.get(_key(record)):
            hook.merged = MergedResult(Cite(record))
    found += [_from_digest(r) for r in records.documents(hooks.HOOK_DIGEST, live_stack.HOOK_EVENT_STUB)]
    found += _attach_log(records, found)
    _attach_calls(records, found)
    found += _attach_handlers(records, found, by_name)
    for output in map(RenderedOutput, records.documents(hooks.HOOK_RENDERED)):
        hook = (
            by_name.get(_key(output))
            or _only_invocation(found, output.session)
            or _by_output_name(found, output)
        )
        if hook is None or hook.rendered not in (None, output):
            hook = Invocation(str(output.adapter), session=str(output.session))
            found.append(hook)
        hook.rendered = output
    return found


def _key(record: Record) -> _FileKey:
    name = _NAME.fullmatch(record.artifact.name)
    stem, repeat = (name[1], int(name[2] or 1)) if name else (record.artifact.name, 1)
    return _FileKey(record.artifact.folder, stem, repeat if record.artifact.count == 1 else -record.line)


def _only_invocation(found: Sequence[Invocation], session: str = "") -> Invocation | None:
    """The only invocation, if there is just one and it has an event. A file of any name then belongs to it."""
    is_alone = len(found) == 1 and found[0].event and session in ("", found[0].session)
    return found[0] if is_alone else None


def _by_output_name(found: Sequence[Invocation], rendered: Record) -> Invocation | None:
    """The one invocation, known only from the log, that a rendered output's file is named after."""
    stem = _key(rendered).stem
    matching = [
        hook
        for hook in found
        if hook.log and not hook.event and hook.session and stem.endswith(hook.session)
        for name in hook_mappings.events_of(hook.adapter, hook.phase)
        if stem == f"{hook.adapter}-{name}-{hook.session}"
    ]
    return matching[0] if len(matching) == 1 else None


def _from_event(event: NormalizedEvent) -> Invocation:
    hook = Invocation(
        str(event.adapter), str(event.name), str(event.phase), usable(str(event.session)), event
    )
    if "raw" in event.data:
        _offer_payload(hook, values.unfold(event.get("raw")), event.stdin.cite)
    return hook


def _offer_payload(hook: Invocation, data: values.Json, cite: Cite) -> None:
    """Sets the invocation's payload, unless it already has a readable one."""
    if not hook.payload:
        hook.raw_cite = cite
        hook.payload = NativePayload(data, cite) if data and isinstance(data, dict) else None


def _from_digest(record: Record) -> Invocation:
    tail = [
        line for line in values.embedded(record.string("contentTail")) if values.dig(line, "ctx.phase|phase")
    ]
    fields = (values.mapping(tail[-1], "ctx") or tail[-1]) if tail else record.data
    return Invocation(
        adapter=values.string(fields, "adapter"),
        name=values.string(fields, "rawEventName"),
        phase=values.string(fields, "phase"),
        session=usable(values.string(fields, "sessionId")),
        stub=record,
    )


def _attach_payloads(
    records: Records, found: list[Invocation], by_name: dict[_FileKey, Invocation]
) -> Iterator[Invocation]:
    by_content = defaultdict(list)
    for hook in found:
        by_content[values.dumps(hook.payload.data if hook.payload else {})].append(hook)
    # A bootstrap call gets the same payload as the event after it, so match by file name before content.
    for record in sorted(records.documents(hooks.HOOK_RAW), key=lambda record: _key(record) not in by_name):
        twins = by_content.get(values.dumps(record.data), [])
        owner = by_name.get(_key(record)) or next((twin for twin in twins if not twin.raw_file), None)
        if owner is None and (twins or "-bootstrap-" in record.artifact.name):
            continue
        if owner is None:
            name = record.string("hook_event_name")
            known = hook_mappings.mappings("claude", name)
            owner = by_name[_key(record)] = Invocation(name=name, phase=known[0].phase if known else "")
            yield owner
        owner.raw_file = record
        _offer_payload(owner, record.data, Cite(record))


def _attach_environments(
    records: Records, found: list[Invocation], by_name: dict[_FileKey, Invocation]
) -> Iterator[Invocation]:
    by_content = {values.dumps(hook.event.data): hook for hook in found if hook.event}
    for env in map(HandlerEnv, records.documents(hooks.HOOK_ENV)):
        owner = (
            by_name.get(_key(env)) or by_content.get(values.dumps(env.event.value)) or _only_invocation(found)
        )
        if owner is None or owner.env:
            owner = Invocation()
            by_name.setdefault(_key(env), owner)
            yield owner
        owner.env = env
        if not owner.event:
            _fill_from_environment(owner, env)


def _fill_from_environment(hook: Invocation, env: HandlerEnv) -> None:
    """Fills in an invocation whose event was not saved, from the copy in HOOKS_PROXY_EVENT."""
    event = env.event.value
    hook.adapter = str(env.adapter)
    hook.name = values.string(event, "rawEventName") or hook.name
    hook.phase = values.string(event, "phase") or hook.phase
    hook.session = usable(values.string(event, "execution.sessionId") or str(env.session))
    if isinstance(raw := values.unfold(values.dig(event, "raw")), dict):
        _offer_payload(hook, raw, env.event.cite.at("raw"))


def _attach_log(records: Records, found: list[Invocation]) -> Iterator[Invocation]:
    """Attaches log lines to invocations, and yields new invocations for the other lines.

    The log has no invocation ID. The nth line of a session and phase goes to the nth event, if the counts are equal.
    """
    logged = defaultdict(list)
    details: list[logs.CliLogLine] = []
    for line in logs.cli_lines(records):
        if line.is_completion:
            key = _LogKey(usable(str(line.adapter)), usable(str(line.phase)), line.session)
            logged[key].append((line, details))
        if line.is_start or line.is_completion:
            details = []
        if line.type in hooks.HOOK_LOG.routine_types:
            details.append(line)
    captured = defaultdict(list)
    for hook in found:
        captured[_LogKey(hook.adapter, hook.phase, hook.session)].append(hook)
    for key, lines in logged.items():
        owners = captured.get(key, [])
        if len(owners) != len(lines):
            owners = [Invocation(key.adapter, phase=key.phase, session=key.session) for _ in lines]
            yield from owners
        for owner, (line, before) in zip(owners, lines, strict=True):
            owner.log, owner.log_details = line, before
            owner.name = owner.name or next((str(each.event_name) for each in before if each.event_name), "")


def _attach_calls(records: Records, found: list[Invocation]) -> None:
    by_file = {
        (hook.event.artifact.folder, hook.event.artifact.name.lower()): hook for hook in found if hook.event
    }
    for call in cli_calls(records):
        if hook := by_file.get((call.artifact.folder, call.event_file.lower())):
            hook.call = call
            hook.merged = hook.merged or call.merged


def _attach_handlers(
    records: Records, found: list[Invocation], by_name: dict[_FileKey, Invocation]
) -> Iterator[Invocation]:
    """Attaches handler results, which have no ID, by file name: the tool call's ID, or the event and session."""
    owners = defaultdict(list)
    for hook in sorted(found, key=lambda hook: hook.phase not in _BEFORE):
        names = [hook.name] if hook.name else hook_mappings.events_of(hook.adapter, hook.phase)
        for stem in dict.fromkeys([hook.tool_call, *(f"{name}-{hook.session or 'null'}" for name in names)]):
            if not hook.stub and (hook.event or hook.env or hook.log):
                owners[stem].append(hook)
    by_stem = defaultdict(list)
    for record in records.documents(hooks.HOOK_HANDLER):
        key = _key(record)
        by_stem[key.folder, key.stem].append(HandlerResult(record))
    for (folder, stem), results in by_stem.items():
        fallback = by_name.get(_key(results[0])) or _only_invocation(found)
        candidates = owners.get(stem) or ([fallback] if fallback else [])
        candidates = [h for h in candidates if h.records[0].artifact.folder == folder] or candidates
        if not candidates:
            yield from (Invocation(handlers=[result]) for result in results)
        for number, hook in enumerate(candidates):
            left = len(candidates) - number
            counts = (line.handler_count.value for line in hook.log_details)
            share = next((count for count in counts if count is not None), max(1, len(results) // left))
            share = len(results) if left == 1 else max(share, 0)
            hook.handlers, results = [*hook.handlers, *results[:share]], results[share:]


def with_journal_stops(found: list[Invocation], stops: Sequence[StopEvent]) -> list[Invocation]:
    """All invocations in order, with the journal's stop events joined in.

    A stop hook that is wired directly to the SDK leaves nothing but those events.
    """
    by_session = defaultdict(list)
    for hook in found:
        if hook.is_stop and not hook.stub:
            for session in {hook.raw_session, hook.session}:
                by_session[session].append(hook)
    written = defaultdict(list)
    for stop in sorted(stops, key=lambda stop: stop.ts or 0):
        written[stop.string("data.sessionId")].append(stop)
    alone = []
    for session, events in written.items():
        owners = [hook for hook in by_session.get(session, []) if not hook.journal] if session else []
        for number, stop in enumerate(events):
            if len(owners) == len(events):
                owner = owners[number]
            elif running := next((hook for hook in owners if _was_running_at(hook, stop)), None):
                owner = running
            else:
                owner = Invocation(str(stop.harness), "Stop", STOP_PHASE, session)
                alone.append(owner)
            owner.journal = stop
    return sorted([*found, *alone], key=_position)


def _was_running_at(hook: Invocation, stop: StopEvent) -> bool:
    if hook.journal or not hook.log or not hook.log_details:
        return False
    began, ended = hook.log_details[0].ts, hook.log.ts
    return bool(began and ended and stop.ts and began <= stop.ts <= ended)


def _position(hook: Invocation) -> tuple[int, ...]:
    """A sort key by time. Invocations without a time go first or last, in the order of a session's phases."""
    if hook.ts is not None:
        return hook.ts, 0, 0, False
    stage = _STAGES.get(hook.phase, _MID_TURN_STAGE)
    time = 0 if stage < _MID_TURN_STAGE else limits.LATEST_TIME
    return time, stage, _key(hook.records[0]).repeat, hook.phase not in _BEFORE
