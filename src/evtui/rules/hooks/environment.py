"""A handler's environment and the env file, against the event."""

from collections.abc import Iterator

from evtui import values
from evtui.formats import hook_mappings, hooks
from evtui.formats.identifiers import usable
from evtui.masking import MASK
from evtui.model import Cite, Scenario
from evtui.model.hooks.invocation import Invocation
from evtui.rules.causes import Impact
from evtui.rules.hooks.normalization import event_field
from evtui.rules.naming import ids
from evtui.rules.rule import Observation, rule
from evtui.text import listing

_VARIABLES = {
    "AGENT_ADAPTER": "execution.adapter|adapter",
    "AGENT_WORKSPACE_ROOT": "execution.cwd",
    "AGENT_TRANSCRIPT_PATH": "execution.transcriptPath",
    "AGENT_TURN_ID": "execution.turnId",
}


def _env_faults(hook: Invocation, captured: list[values.Json]) -> Iterator[tuple[str, str]]:
    assert hook.env and hook.event
    for name, field in _VARIABLES.items():
        value, expected = usable(hook.env.string(name)), usable(hook.event.string(field))
        if value and expected and value != expected:
            yield name, f"is {value}, but the event has {expected}"
    if usable(text := hook.env.string("AGENT_CAPABILITIES_JSON")):
        named = values.string(values.unfold(text), "name")
        if not isinstance(values.unfold(text), dict):
            yield "AGENT_CAPABILITIES_JSON", "is not a JSON object"
        elif hook_mappings.is_known(named) and named != hook.adapter:
            yield "AGENT_CAPABILITIES_JSON", f"describes the {named} adapter, not {hook.adapter}"
    text = hook.env.string("HOOKS_PROXY_EVENT")
    is_edited = any(mark in text + hook.event.text for mark in (MASK, "[REDACTED]"))
    # Where only some snapshots were kept, their numbers may not line up with the events'.
    if text and not is_edited and (given := values.unfold(text)) != hook.event.data and given not in captured:
        ours, theirs = dict(values.leaves(hook.event.data)), dict(values.leaves(given))
        fields = listing((path for path in ours | theirs if path and ours.get(path) != theirs.get(path)), 3)
        yield (
            "HOOKS_PROXY_EVENT",
            f"differs from the event on stdin in {fields}" if isinstance(given, dict) else "is not JSON",
        )


@rule(
    "hook.env-mismatch",
    "hook_normalization",
    "error",
    "A wrapper or an inherited value overrides what the hooks CLI sets. Run the handler directly to compare.",
)
def env_mismatch(scenario: Scenario) -> Iterator[Observation]:
    """A handler's AGENT_ADAPTER, workspace, transcript, capabilities or HOOKS_PROXY_EVENT contradicts its event."""
    captured = [hook.event.data for hook in scenario.hooks if hook.event]
    for hook in scenario.hooks:
        for name, fault in _env_faults(hook, captured) if hook.env and hook.event else ():
            yield Observation(
                f"In the handler's environment for {hook.name}, {name} {fault}.",
                [
                    Cite(hook.env, name) if hook.env else None,
                    event_field(hook, _VARIABLES.get(name, "").partition("|")[0]),
                ],
                ids(hook),
                signature=name,
                # A changed ID in the event is the session rules' to tell.
                severity="warning" if name == "HOOKS_PROXY_EVENT" else None,
            )


@rule(
    "hook.env-not-persisted",
    "hook_handling",
    "warning",
    "Check that CLAUDE_ENV_FILE or HOOKS_PROXY_ENV_FILE names this file in every hook, and that nothing truncates it.",
    impacts=[Impact.UNBINDS_THE_RUN],
)
def env_not_persisted(scenario: Scenario) -> Iterator[Observation]:
    """A session's env file lacks AGENT_SESSION_ID after a bootstrap, or a variable that a handler persisted."""
    for artifact in scenario.files(hooks.HOOK_ENV_FILE):
        lines = scenario.store.records_of([artifact])
        exported = {
            name: value for line in lines if isinstance(line.data, dict) for name, value in line.data.items()
        }
        session = artifact.ids.get("session") or exported.get("AGENT_SESSION_ID", "")
        wanted = {
            name: Cite(result, f"persistEnv.{name}")
            for hook in scenario.hooks
            if hook.session == session
            for result in hook.handlers
            for name in values.mapping(result.data, "persistEnv")
        }
        for line in scenario.sessions.bootstraps.get(session, ()):
            if line.get("ctx.propagated") is True:
                wanted["AGENT_SESSION_ID"] = Cite(line, "ctx.propagated")
        if missing := [name for name in wanted if name not in exported]:
            yield Observation(
                f"The env file {artifact.name} of session {session} does not export {listing(missing)}.",
                [*(wanted[name] for name in missing), *(Cite(line) for line in lines[-1:])],
                ids(session),
            )
