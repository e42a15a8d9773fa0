"""Finds variables in a hook handler's environment that contradict the normalized event."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evtui import values
from evtui.formats import hook_mappings
from evtui.formats.identifiers import usable
from evtui.masking import MASK
from evtui.model.facts import Cite, Text, read_text
from evtui.model.hooks.events import EVENT_VARIABLE, HandlerEnv, NormalizedEvent
from evtui.model.hooks.invocation import Invocation
from evtui.text import listing

_COPIED_FIELDS = {
    "AGENT_ADAPTER": "execution.adapter|adapter",
    "AGENT_WORKSPACE_ROOT": "execution.cwd",
    "AGENT_TRANSCRIPT_PATH": "execution.transcriptPath",
    "AGENT_TURN_ID": "execution.turnId",
}


@dataclass(frozen=True, slots=True)
class EnvConflict:
    hook: Invocation
    variable: Cite
    fault: str
    """A phrase to put after the variable's name, such as `is not JSON`."""
    in_event: Cite

    @property
    def name(self) -> str:
        return self.variable.field

    @property
    def is_in_copy_of_event(self) -> bool:
        return self.name == EVENT_VARIABLE


def conflicts(hooks: Sequence[Invocation]) -> Iterator[EnvConflict]:
    captured = [hook.event.data for hook in hooks if hook.event]
    for hook in hooks:
        env, event = hook.env, hook.event
        if not env or not event:
            continue
        for name, field_paths in _COPIED_FIELDS.items():
            value = env.variable(name)
            expected = read_text(event, field_paths, cited=field_paths.partition("|")[0])
            if usable(value) and usable(expected) and value != expected:
                yield EnvConflict(
                    hook, value.cite, f"is {value}, but the event has {expected}", expected.cite
                )
        if fault := _capabilities_fault(env.capabilities, hook.adapter):
            yield EnvConflict(hook, env.capabilities.cite, fault, event.cite)
        # If only some env snapshots were kept, their numbers may not line up with those of the events.
        if (fault := _copy_fault(env, event)) and env.event.value not in captured:
            yield EnvConflict(hook, env.event.cite, fault, event.cite)


def _capabilities_fault(text: Text, adapter: str) -> str:
    if not usable(text):
        return ""
    capabilities = values.unfold(str(text))
    if not isinstance(capabilities, dict):
        return "is not a JSON object"
    described = values.string(capabilities, "name")
    if hook_mappings.is_known(described) and described != adapter:
        return f"describes the {described} adapter, not {adapter}"
    return ""


def _copy_fault(env: HandlerEnv, event: NormalizedEvent) -> str:
    text, copy = env.variable(EVENT_VARIABLE), env.event.value
    is_edited = any(mark in text + event.text for mark in (MASK, "[REDACTED]"))
    if not text or is_edited or copy == event.data:
        return ""
    if not isinstance(copy, dict):
        return "is not JSON"
    ours, theirs = dict(values.leaves(event.data)), dict(values.leaves(copy))
    # A null field and an absent field count as equal.
    differing = [path for path in ours | theirs if path and ours.get(path) != theirs.get(path)]
    return f"differs from the event on stdin in {listing(differing, 3)}" if differing else ""
