"""Compares a hook invocation with the known behaviour of its hooks-mux adapter."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from evtui import values
from evtui.formats import hook_mappings
from evtui.formats.hook_mappings import EventMapping
from evtui.formats.identifiers import usable
from evtui.model.facts import Text
from evtui.model.hooks.invocation import UNKNOWN, Invocation

SESSION_FLAG = "--session-id"


def mappings(hook: Invocation) -> list[EventMapping]:
    """Returns each release's mapping for the event name that the CLI used."""
    return hook_mappings.mappings(hook.adapter, hook.name)


def native_phases(hook: Invocation) -> list[str]:
    """Returns the phase that each release, oldest first, maps the harness's own event name to."""
    return [mapping.phase for mapping in hook_mappings.mappings(hook.adapter, hook.native_name)]


def has_wrong_phase(hook: Invocation) -> bool:
    """True if the CLI gave the event a phase that the harness's own event name does not map to."""
    if not (hook.event or hook.env) or hook.native_name == hook.name:
        return False
    phases = native_phases(hook)
    return bool(phases) and hook.phase not in phases


def is_unmapped(hook: Invocation, release: str | None) -> bool:
    """True if the hook's phase is unknown because its adapter has no mapping for the event's name."""
    releases = [release] if release else hook_mappings.VERSIONS
    is_lacking = any(not hook_mappings.mappings(hook.adapter, hook.name, each) for each in releases)
    return hook.phase == UNKNOWN and is_lacking and not has_wrong_phase(hook)


def can_block(hook: Invocation) -> bool:
    """True if the hook can block the harness. An event that no release maps is assumed to be able to."""
    known = mappings(hook)
    return not known or hook.ends_turn or any(mapping.can_block for mapping in known)


def unexpected_support(hook: Invocation) -> list[str]:
    """Returns the support levels that the adapter maps the event to, if the event has a different level."""
    levels = list(dict.fromkeys(mapping.support_level for mapping in mappings(hook)))
    level = usable(hook.event.support_level) if hook.event else ""
    return levels if level and level not in levels else []


def has_native_sessions(adapter: str) -> bool:
    """True if the adapter's payloads carry a session ID.

    Every adapter falls back to `raw.session_id` last, so that source counts only if it comes early in the list.
    """
    sources = hook_mappings.session_sources(adapter)
    return "raw.session_id" in sources[:3] or "raw.sessionId" in sources


@dataclass(frozen=True, slots=True)
class SourcesAhead:
    """The sources of a session ID that an adapter tries before a given source."""

    variables: list[str]
    has_flag: bool


def ahead_of_payload(hook: Invocation, release: str | None) -> SourcesAhead:
    return _ahead_of(f"raw.{hook.raw_session_key}", hook.adapter, release)


def ahead_of_hashing(hook: Invocation, release: str | None) -> SourcesAhead:
    return _ahead_of("derived", hook.adapter, release)


def _ahead_of(kind: str, adapter: str, release: str | None) -> SourcesAhead:
    sources = hook_mappings.session_sources(adapter, release)
    ahead = list(takewhile(lambda source: source.partition(":")[0] != kind, sources))
    variables = [source.removeprefix("env.") for source in ahead if source.startswith("env.")]
    return SourcesAhead(variables, has_flag="flag" in ahead)


def has_garbled_stdin(hook: Invocation) -> bool:
    """True if the CLI's stdin was text that is not a JSON object."""
    stdin = str(hook.event.stdin) if hook.event else ""
    return bool(usable(stdin).strip()) and not isinstance(values.unfold(stdin), dict)


@dataclass(frozen=True, slots=True)
class ToolMismatch:
    field: str
    """The field's name in the normalized event."""
    native: str
    found: Text


def tool_mismatches(hook: Invocation) -> Iterator[ToolMismatch]:
    """Yields the first copy of the tool call ID, and of the tool name, that differs from the native payload."""
    if not hook.payload:
        return
    for field, native, variable in (
        ("toolCallId", hook.payload.tool_call, "HOOKS_PROXY_TOOL_CALL_ID"),
        ("toolName", hook.payload.tool, "HOOKS_PROXY_TOOL_NAME"),
    ):
        copies = [hook.event.execution(field)] if hook.event else []
        copies += hook.copies_of(variable)
        wrong = [copy for copy in copies if usable(copy) not in ("", native)]
        if usable(native) and wrong:
            yield ToolMismatch(field, native, wrong[0])
