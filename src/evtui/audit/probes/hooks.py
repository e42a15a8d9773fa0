"""Evidence of hooks-mux and the SDK's stop hook."""

from collections.abc import Callable

from evtui import values
from evtui.audit.probes.probe import Finder, Found, Probe, Proof, documents, made_up, ran
from evtui.audit.subject import Subject
from evtui.formats import hook_mappings, hooks, live_stack, sdk_cli
from evtui.formats.identifiers import usable
from evtui.model import Cite
from evtui.model.hooks.invocation import STOP_PHASE, Invocation
from evtui.store import Record
from evtui.text import listing

_EVENT = "hooks-mux-<adapter>-<event>-<session>.json"
_ENV = "the handler's AGENT_* and HOOKS_PROXY_* variables as env-<adapter>-<event>-<session>.json"
_CALLS = "invocations.ndjson with each call's argv, plan, children and merged"
_STUB = (live_stack.HOOK_EVENT_STUB,)
_EVENT_FIELDS = ("adapter", "phase", "rawEventName", "supportLevel", "execution")


def _each(pick: Callable[[Invocation], Cite | Record | None]) -> Finder:
    return lambda subject: map(pick, subject.scenario.hooks)


def _event_in(phase: str) -> Finder:
    return _each(lambda hook: hook.event if hook.phase.startswith(phase) else None)


def _field(record: Record | None, path: str) -> Cite | None:
    return (
        Cite(record, path) if record and usable(values.as_text(record.get(path))) not in ("", "[]") else None
    )


def _session_id(subject: Subject) -> Found:
    found = subject.scenario.hooks
    for hook in sorted(found, key=lambda hook: hook_mappings.is_derived(hook.session)):
        if hook_mappings.is_derived(hook.session):
            yield made_up("sessionId", hook.session, hook.session_cite)
        elif hook.session:
            yield Proof("met", hook.session, hook.session_cite)
    # Every adapter's last resort is `raw.session_id`, so only an earlier source shows that it has sessions.
    sources = [source for hook in found[:1] for source in hook_mappings.session_sources(hook.adapter)]
    is_native = "raw.session_id" in sources[:3] or "raw.sessionId" in sources
    if found and not is_native and not any(hook.raw_session for hook in found):
        yield Proof("not_applicable", f"the {found[0].adapter} adapter's payloads have none")


def _joined(subject: Subject) -> Found:
    chain = subject.chain
    for hook in chain.hooks if chain and chain.sessions else ():
        if chain and hook.event and hook.session not in chain.sessions:
            said = f"its {hook.name} hook has session {hook.session or 'null'}, not {chain.session}"
            yield Proof("violated", said, hook.session_cite)
    yield Proof("not_applicable")


def _stop_hook(subject: Subject) -> Found:
    for hook in subject.scenario.hooks:
        if hook.phase == STOP_PHASE:
            yield hook.event or hook.journal or hook.log


def _stop_decision(subject: Subject) -> Found:
    for hook in subject.scenario.hooks:
        if hook.phase == STOP_PHASE:
            yield _field(hook.journal, "data.decision") or _field(hook.log, "ctx.decision")
            yield from hook.handlers


def _hook_log(subject: Subject) -> Found:
    logs = subject.scenario.files(sdk_cli.STOP_LOG, hooks.HOOK_LOG, sdk_cli.SDK_LOG)
    return map(subject.scenario.store.first_record, logs)


def _command(subject: Subject) -> Found:
    yield from _each(lambda hook: _field(hook.call, "argv"))(subject)
    yield from ran(r"hooks\S* (?:invoke|bootstrap) ", well=False)(subject)


def _event_fields(subject: Subject) -> Found:
    events = [hook.event for hook in subject.scenario.hooks if hook.event]
    for event in events:
        if lacking := [name for name in _EVENT_FIELDS if not event.get(name)]:
            yield Proof("missing", f"{event.artifact.name} has no {listing(lacking)}", Cite(event))
    yield from events


def _support_levels(subject: Subject) -> Found:
    levels = [(hook, _field(hook.event, "supportLevel")) for hook in subject.scenario.hooks]
    for hook, cite in levels:
        mapped = {known.support_level for known in hook_mappings.mappings(hook.adapter, hook.name)}
        if cite and mapped and (level := cite.record.string(cite.field)) not in mapped:
            yield Proof(
                "violated", f"{hook.name} is {level}, but is mapped as {listing(sorted(mapped))}", cite
            )
    yield from (cite for _, cite in levels)


def _bridge(subject: Subject) -> Found:
    yield from ran(r"\b(?:amux|adapters)\S* hooks (?:\S+ )?(?:add|handle) ")(subject)
    yield from documents(hooks.HOOK_DIGEST, where=lambda line: line.get("amuxAgent|agentMuxAgent"))(subject)


def _phase(hook: Invocation) -> Record | None:
    is_digest = hook.stub and hook.stub.format is hooks.HOOK_DIGEST
    return (hook.event or (hook.stub if is_digest else None)) if hook.phase else None


def _correlation_variables(subject: Subject) -> Found:
    snapshots = [(hook, hook.env) for hook in subject.scenario.hooks if hook.env]
    for hook, env in snapshots:
        wanted = ["AGENT_ADAPTER", "HOOKS_PROXY_EVENT", *(["AGENT_SESSION_ID"] if hook.session else [])]
        if lost := [name for name in wanted if not _field(env, name)]:
            yield Proof("violated", f"{env.artifact.name} has lost {listing(lost)}", Cite(env))
    yield from (env for _, env in snapshots)
    yield Proof("not_applicable", "there is no env snapshot")


PROBES = {
    "hook-session-id": Probe("the hooks' session ID", _EVENT, _session_id),
    "hooks-join": Probe("hooks of the same session", "", _joined),
    "normalized-event": Probe(
        "a normalized event", _EVENT, _each(lambda hook: hook.event), (*_STUB, hooks.HOOK_DIGEST)
    ),
    "normalized-phase": Probe("a normalized phase", _EVENT, _each(_phase), _STUB),
    "session-hook": Probe("a normalized session event", _EVENT, _event_in("session."), _STUB),
    "tool-hook": Probe("a normalized tool event", _EVENT, _event_in("tool."), _STUB),
    "stop-event": Probe("a normalized stop event", _EVENT, _event_in(STOP_PHASE), _STUB),
    "stop-hook": Probe("a stop hook", _EVENT, _stop_hook, _STUB),
    "stop-decision": Probe(
        "the stop hook's decision",
        "hooks-mux-handler-<id>.json",
        _stop_decision,
        (live_stack.HOOK_HANDLER_STUB,),
    ),
    "hook-log": Probe("a hook log", "~/.a5c/logs/", _hook_log, _STUB),
    "handler-env": Probe("a handler's environment", _ENV, _each(lambda hook: hook.env)),
    "env-session": Probe(
        "AGENT_SESSION_ID in a handler's environment",
        _ENV,
        _each(lambda h: _field(h.env, "AGENT_SESSION_ID")),
    ),
    "adapter-capabilities": Probe(
        "AGENT_CAPABILITIES_JSON", _ENV, _each(lambda hook: _field(hook.env, "AGENT_CAPABILITIES_JSON"))
    ),
    "correlation-variables": Probe("the correlation variables", _ENV, _correlation_variables),
    "raw-payload": Probe(
        "a native payload",
        "the CLI's stdin as raw-<adapter>-<event>-<session>.json",
        _each(lambda hook: hook.raw_file or (hook.raw_cite if hook.raw else None)),
    ),
    "hook-command": Probe("the hooks CLI's command", _CALLS, _command),
    "event-fields": Probe("a normalized event", _EVENT, _event_fields, (*_STUB, hooks.HOOK_DIGEST)),
    "support-levels": Probe("the support levels", _EVENT, _support_levels),
    "handler-plan": Probe("the handler plan", _CALLS, _each(lambda hook: _field(hook.call, "plan"))),
    "handler-process": Probe(
        "the handler's output and timeout status", _CALLS, _each(lambda hook: _field(hook.call, "children"))
    ),
    "merged-result": Probe(
        "the merged result", _CALLS, _each(lambda hook: hook.merged.cite if hook.merged else None)
    ),
    "persisted-env": Probe(
        "the persisted environment",
        "the session store, or the file that CLAUDE_ENV_FILE names",
        documents(hooks.HOOK_SESSION, hooks.HOOK_ENV_FILE),
    ),
    "rendered-output": Probe(
        "the rendered output",
        "the CLI's stdout as rendered-<adapter>-<event>-<session>.json",
        _each(lambda hook: hook.rendered),
    ),
    "hook-bridge": Probe("amux hooks add or handle", "commands.jsonl", _bridge),
}
