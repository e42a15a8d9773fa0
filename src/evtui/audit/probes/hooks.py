"""Probes for hooks-mux and the Babysitter SDK's stop hook."""

from collections.abc import Callable

from evtui.analysis.hooks import adapters
from evtui.analysis.runner.uploads import Stub
from evtui.audit.probes.probe import Finder, Found, Probe, Proof, ran
from evtui.audit.subject import Subject
from evtui.formats import hook_mappings
from evtui.formats.identifiers import usable
from evtui.model.facts import Cite
from evtui.model.hooks import logs
from evtui.model.hooks.events import CAPABILITIES_VARIABLE, SESSION_VARIABLE
from evtui.model.hooks.invocation import Invocation
from evtui.model.hooks.results import CliCall
from evtui.model.runner.commands import Program
from evtui.record import Record
from evtui.text import listing

_EVENT_FILE = "hooks-mux-<adapter>-<event>-<session>.json"
_ENV_FILE = "the handler's AGENT_* and HOOKS_PROXY_* variables as env-<adapter>-<event>-<session>.json"
_CALLS_FILE = "invocations.ndjson with each call's argv, plan, children and merged"
_EVENT_STUBS = (Stub.HOOK_EVENT,)
_EVENT_OR_DIGEST_STUBS = (Stub.HOOK_EVENT, Stub.HOOK_DIGEST)


def _in_each_hook(pick: Callable[[Invocation], Cite | Record | None]) -> Finder:
    return lambda subject: map(pick, subject.scenario.hooks)


def _event_where(test: Callable[[Invocation], bool]) -> Finder:
    return _in_each_hook(lambda hook: hook.event if test(hook) else None)


def _in_call(pick: Callable[[CliCall], Cite | None]) -> Finder:
    return _in_each_hook(lambda hook: pick(hook.call) if hook.call else None)


def _variable(name: str) -> Finder:
    return _in_each_hook(lambda hook: hook.env.proof_of(name) if hook.env else None)


def _session_id(subject: Subject) -> Found:
    hooks = subject.scenario.hooks
    for hook in sorted(hooks, key=lambda hook: hook_mappings.is_derived(hook.session)):
        if hook_mappings.is_derived(hook.session):
            yield Proof("unproven", f"sessionId {hook.session} is synthesized", hook.session_cite)
        elif hook.session:
            yield Proof("met", hook.session, hook.session_cite)
    if not hooks or any(hook.raw_session for hook in hooks):
        return
    if not adapters.has_native_sessions(hooks[0].adapter):
        yield Proof("not_applicable", f"the {hooks[0].adapter} adapter's payloads have none")


def _joined(subject: Subject) -> Found:
    if (chain := subject.chain) and chain.sessions:
        for hook in chain.hooks:
            if hook.event and hook.session not in chain.sessions:
                detail = f"its {hook.name} hook has session {hook.session or 'null'}, not {chain.session}"
                yield Proof("violated", detail, hook.session_cite)
    yield Proof("not_applicable")


def _stop_hook(hook: Invocation) -> Record | None:
    return (hook.event or hook.journal or hook.log) if hook.is_stop else None


def _stop_decision(subject: Subject) -> Found:
    for hook in subject.scenario.hooks:
        if hook.is_stop:
            yield from (
                part.decision.cite for part in (hook.journal, hook.log) if part and usable(part.decision)
            )
            yield from hook.handlers


def _command(subject: Subject) -> Found:
    yield from _in_call(lambda call: call.command_cite)(subject)
    yield from ran(Program.HOOKS_CLI, must_succeed=False)(subject)


def _event_fields(subject: Subject) -> Found:
    events = [hook.event for hook in subject.scenario.hooks if hook.event]
    for event in events:
        if lacking := event.lacking:
            yield Proof("missing", f"{event.artifact.name} has no {listing(lacking)}", event.cite)
    yield from events


def _support_levels(subject: Subject) -> Found:
    levels = {hook: hook.event.support_level for hook in subject.scenario.hooks if hook.event}
    for hook, level in levels.items():
        if mapped := adapters.unexpected_support(hook):
            detail = f"{hook.name} is {level}, but is mapped as {listing(sorted(mapped))}"
            yield Proof("violated", detail, level.cite)
    yield from (level.cite for level in levels.values() if usable(level))


def _bridge(subject: Subject) -> Found:
    yield from ran(Program.AMUX_HOOKS)(subject)
    yield from (hook.digest for hook in subject.scenario.hooks if hook.is_bridged)


def _phase(hook: Invocation) -> Record | None:
    return (hook.event or hook.digest) if hook.phase else None


def _payload(hook: Invocation) -> Cite | Record | None:
    return hook.raw_file or (hook.payload.cite if hook.payload else None)


def _correlation_variables(subject: Subject) -> Found:
    snapshots = {hook: hook.env for hook in subject.scenario.hooks if hook.env}
    for hook, env in snapshots.items():
        if lost := env.lacking(has_session=bool(hook.session)):
            yield Proof("violated", f"{env.artifact.name} has lost {listing(lost)}", env.cite)
    yield from snapshots.values()
    yield Proof("not_applicable", "there is no env snapshot")


PROBES = {
    "hook-session-id": Probe("the hooks' session ID", _EVENT_FILE, _session_id),
    "hooks-join": Probe("hooks of the same session", "", _joined),
    "normalized-event": Probe(
        "a normalized event", _EVENT_FILE, _in_each_hook(lambda hook: hook.event), _EVENT_OR_DIGEST_STUBS
    ),
    "normalized-phase": Probe("a normalized phase", _EVENT_FILE, _in_each_hook(_phase), _EVENT_STUBS),
    "session-hook": Probe(
        "a normalized session event",
        _EVENT_FILE,
        _event_where(lambda hook: hook.is_about_session),
        _EVENT_STUBS,
    ),
    "tool-hook": Probe(
        "a normalized tool event", _EVENT_FILE, _event_where(lambda hook: hook.is_about_tool), _EVENT_STUBS
    ),
    "stop-event": Probe(
        "a normalized stop event", _EVENT_FILE, _event_where(lambda hook: hook.is_stop), _EVENT_STUBS
    ),
    "stop-hook": Probe("a stop hook", _EVENT_FILE, _in_each_hook(_stop_hook), _EVENT_STUBS),
    "stop-decision": Probe(
        "the stop hook's decision", "hooks-mux-handler-<id>.json", _stop_decision, (Stub.HOOK_HANDLER,)
    ),
    "hook-log": Probe(
        "a hook log", "~/.a5c/logs/", lambda subject: logs.first_lines(subject.scenario), _EVENT_STUBS
    ),
    "handler-env": Probe("a handler's environment", _ENV_FILE, _in_each_hook(lambda hook: hook.env)),
    "env-session": Probe(
        "AGENT_SESSION_ID in a handler's environment", _ENV_FILE, _variable(SESSION_VARIABLE)
    ),
    "adapter-capabilities": Probe("AGENT_CAPABILITIES_JSON", _ENV_FILE, _variable(CAPABILITIES_VARIABLE)),
    "correlation-variables": Probe("the correlation variables", _ENV_FILE, _correlation_variables),
    "raw-payload": Probe(
        "a native payload", "the CLI's stdin as raw-<adapter>-<event>-<session>.json", _in_each_hook(_payload)
    ),
    "hook-command": Probe("the hooks CLI's command", _CALLS_FILE, _command),
    "event-fields": Probe("a normalized event", _EVENT_FILE, _event_fields, _EVENT_OR_DIGEST_STUBS),
    "support-levels": Probe("the support levels", _EVENT_FILE, _support_levels),
    "handler-plan": Probe("the handler plan", _CALLS_FILE, _in_call(lambda call: call.plan_cite)),
    "handler-process": Probe(
        "the handler's output and timeout status", _CALLS_FILE, _in_call(lambda call: call.processes_cite)
    ),
    "merged-result": Probe(
        "the merged result",
        _CALLS_FILE,
        _in_each_hook(lambda hook: hook.merged.cite if hook.merged else None),
    ),
    "persisted-env": Probe(
        "the persisted environment",
        "the session store, or the file that CLAUDE_ENV_FILE names",
        lambda subject: logs.persisted(subject.scenario),
    ),
    "rendered-output": Probe(
        "the rendered output",
        "the CLI's stdout as rendered-<adapter>-<event>-<session>.json",
        _in_each_hook(lambda hook: hook.rendered),
    ),
    "hook-bridge": Probe("amux hooks add or handle", "commands.jsonl", _bridge),
}
