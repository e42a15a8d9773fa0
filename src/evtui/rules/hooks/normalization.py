"""Rules for events that the hooks CLI normalized wrongly before it passed them to handlers."""

from collections.abc import Iterator

from evtui.analysis.hooks import adapters, session_ids
from evtui.analysis.runner.expectations import is_run_expected
from evtui.analysis.scenario import Scenario
from evtui.formats import hook_mappings
from evtui.model.facts import Cite
from evtui.model.hooks.invocation import UNKNOWN, Invocation
from evtui.rules.causes import Impact, Symptom
from evtui.rules.naming import ids
from evtui.rules.phrases import quote
from evtui.rules.rule import Observation, rule
from evtui.text import capitalised


def _phase_cite(hook: Invocation) -> Cite:
    return hook.event.phase.cite if hook.event else hook.cite


@rule(
    "hook.wrong-event",
    "hook_normalization",
    "error",
    "Add --native-event <name> to the hook's command. The CLI never reads hook_event_name, and guesses without it.",
    symptoms=[Symptom.WRONG_HOOK_EVENT],
    impacts=[Impact.SKIPS_A_HOOK_HANDLER],
)
def wrong_event(scenario: Scenario) -> Iterator[Observation]:
    """The hooks CLI mistook a native event for a different event, or gave it no name."""
    for hook in scenario.hooks:
        if hook.payload and adapters.has_wrong_phase(hook):
            name, phase = hook.payload.event_name, adapters.native_phases(hook)[-1]
            taken = "got no name" if hook.name in ("", UNKNOWN) else f"was taken for {hook.name}"
            yield Observation(
                f"A {hook.adapter} {name} event {taken}, so its phase is {hook.phase} instead of {phase}.",
                [name.cite, hook.event.name.cite if hook.event else hook.cite, _phase_cite(hook)],
                ids(hook),
                signature=f"{hook.adapter} {name}",
            )


@rule(
    "hook.wrong-phase",
    "hook_normalization",
    "error",
    "Check which release of the adapter ran, and any override of its mappings. Handlers for the "
    "right phase did not run.",
    impacts=[Impact.SKIPS_A_HOOK_HANDLER],
)
def wrong_phase(scenario: Scenario) -> Iterator[Observation]:
    """An event's phase or support level is not what any known release of its adapter maps it to."""
    for hook in scenario.hooks:
        phases = dict.fromkeys(mapping.phase for mapping in adapters.mappings(hook))
        if not (hook.event or hook.log or hook.stub) or not hook.phase or not phases:
            continue
        if adapters.has_wrong_phase(hook) or adapters.is_unmapped(hook, scenario.hook_release):
            continue
        if hook.phase not in phases:
            cite, field = _phase_cite(hook), "phase"
            fault = f"phase {hook.phase}, but the adapter maps it to {' or '.join(phases)}"
        elif hook.event and (levels := adapters.unexpected_support(hook)):
            level = hook.event.support_level
            cite, field = level.cite, level.cite.field
            fault = f"support level {level}, but the adapter's is {' or '.join(levels)}"
        else:
            continue
        yield Observation(
            f"A {hook.adapter} {hook.name} event was normalized with {fault}.",
            [cite, hook.raw_cite],
            ids(hook),
            signature=f"{hook.adapter} {hook.name} {field}",
        )


@rule(
    "hook.unmapped",
    "hook_normalization",
    "warning",
    "Upgrade the hooks CLI, pass a name that the adapter knows in --native-event, or stop registering this event.",
    symptoms=[Symptom.WRONG_HOOK_EVENT],
)
def unmapped(scenario: Scenario) -> Iterator[Observation]:
    """A native event maps to no phase. The finding is an error if a Babysitter run was expected and none exists."""
    found = [
        hook
        for hook in scenario.hooks
        if adapters.is_unmapped(hook, scenario.hook_release)
        and not session_ids.is_from_unrelated_session(scenario, hook)
    ]
    is_fatal = bool(found) and is_run_expected(scenario) and all(run.is_bare for run in scenario.sdk_runs)
    for hook in found:
        name = hook.native_name
        event = (
            f"An unnamed {hook.adapter} event"
            if name in ("", UNKNOWN)
            else f"The {hook.adapter} event {name}"
        )
        message = f"{event} maps to no phase, so handlers see it as unknown and unsupported."
        if phases := adapters.native_phases(hook):
            message += f" Another release maps it to {phases[-1]}."
        if is_fatal:
            message += " A Babysitter run was expected, and there is none."
        yield Observation(
            message,
            [_phase_cite(hook), hook.raw_cite],
            ids(hook),
            severity="error" if is_fatal else None,
            certain=not is_fatal,
            signature=f"{hook.adapter} {name}",
            impacts=[Impact.SKIPS_A_HOOK_HANDLER] if is_fatal else None,
        )


@rule(
    "hook.bad-payload",
    "hook_normalization",
    "warning",
    "Check that the harness writes one JSON object to the hook's stdin, and that no wrapper reads it first.",
    impacts=[Impact.CORRUPTS_HOOK_EVENTS],
)
def bad_payload(scenario: Scenario) -> Iterator[Observation]:
    """A hook's stdin was empty, or not JSON."""
    for hook in scenario.hooks:
        if hook.payload or not hook.event:
            continue
        if hook.event.had_empty_stdin:
            fault = "empty or not JSON"
        elif adapters.has_garbled_stdin(hook):
            fault = f"not JSON: {quote(hook.event.stdin, 80)}"
        else:
            continue
        yield Observation(
            f"The payload of a {hook.adapter} {hook.name} hook was {fault}.",
            [hook.event.stdin.cite],
            ids(hook),
            signature=hook.adapter,
        )


@rule(
    "hook.wrong-tool",
    "hook_normalization",
    "error",
    "Look for an inherited HOOKS_PROXY_TOOL_NAME or HOOKS_PROXY_TOOL_CALL_ID. Handlers judged the wrong call.",
)
def wrong_tool(scenario: Scenario) -> Iterator[Observation]:
    """The tool's name or call ID in an event or a handler's environment is not the native payload's."""
    for hook in scenario.hooks:
        for mismatch in adapters.tool_mismatches(hook):
            found = mismatch.found
            yield Observation(
                f"{found.cite.field} is {found} in a {hook.name} hook whose native payload has {mismatch.native}.",
                [found.cite, hook.raw_cite],
                ids(hook),
                signature=mismatch.field,
            )


@rule(
    "hook.wrong-adapter",
    "hook_normalization",
    "error",
    "Register the hooks with the --adapter of the harness that runs.",
    impacts=[Impact.SKIPS_A_HOOK_HANDLER, Impact.CORRUPTS_HOOK_EVENTS],
)
def wrong_adapter(scenario: Scenario) -> Iterator[Observation]:
    """A session's hooks ran with another adapter than its agent-mux run."""
    for chain in scenario.chains:
        agent = chain.agent_run
        if not agent or not hook_mappings.is_known(agent.adapter):
            continue
        for hook in chain.hooks:
            if hook.event and hook_mappings.is_known(hook.adapter) and hook.adapter != agent.adapter:
                yield Observation(
                    f"{capitalised(agent.label)} ran {agent.adapter}, but its hooks used the {hook.adapter} adapter.",
                    [hook.event.adapter.cite, agent.cite],
                    ids(agent, hook),
                    signature=f"{agent.adapter} {hook.adapter}",
                )
