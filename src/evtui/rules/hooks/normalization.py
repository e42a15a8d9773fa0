"""Events that the hooks CLI described wrongly to its handlers."""

from collections.abc import Iterator

from evtui import values
from evtui.formats import hook_mappings
from evtui.formats.identifiers import usable
from evtui.model import Cite, Scenario
from evtui.model.hooks.invocation import RAW_CALL_PATHS, Invocation
from evtui.rules.causes import Impact, Symptom
from evtui.rules.naming import ids
from evtui.rules.phrases import quote
from evtui.rules.rule import Observation, rule

_SDK_PATHS = ("agent-mux-plugin", "babysitter-agent-runtime", "sdk-run-loop")


def event_field(hook: Invocation, field: str) -> Cite:
    return Cite(hook.event, field) if hook.event else Cite(hook.records[0])


def _is_normalized(hook: Invocation) -> bool:
    return bool(hook.event or hook.log or hook.stub) and hook_mappings.is_known(hook.adapter)


def _native_name(hook: Invocation) -> str:
    """The payload's own name for the event, if the CLI took it for one of another phase."""
    name = values.string(hook.raw, "hook_event_name")
    phases = {mapping.phase for mapping in hook_mappings.mappings(hook.adapter, name)}
    return (
        name if (hook.event or hook.env) and name != hook.name and phases and hook.phase not in phases else ""
    )


def _is_unmapped(scenario: Scenario, hook: Invocation) -> bool:
    releases = [scenario.hook_release] if scenario.hook_release else hook_mappings.VERSIONS
    lacking = any(not hook_mappings.mappings(hook.adapter, hook.name, release) for release in releases)
    return hook.phase == "unknown" and lacking and not _native_name(hook)


def _is_a_strangers(scenario: Scenario, hook: Invocation) -> bool:
    """Known only from the shared log, and of another session than the agent-mux runs'."""
    is_apart = bool(scenario.agent_runs and hook.session) and not scenario.agent_run_of(hook)
    return bool(hook.log and not hook.event and (is_apart or scenario.predates(hook.log)))


def is_run_expected(scenario: Scenario) -> bool:
    declared = scenario.declaration and scenario.declaration.primary_path in _SDK_PATHS
    plugin = any(
        "plugin" in values.string(test.env, "LIVE_STACK_INSTALL_MODE") for test in scenario.live_tests
    )
    prompts = (prompt for run in scenario.agent_runs for prompt in run.of_type("user_message")[:1])
    return (
        bool(declared)
        or (plugin and scenario.has_layer("hooks"))
        or any("/babysitter:" in p.text for p in prompts)
    )


@rule(
    "hook.wrong-event",
    "hook_normalization",
    "error",
    "Add --native-event <name> to the hook's command. The CLI never reads hook_event_name, and guesses without it.",
    symptoms=[Symptom.GARBLED_EVENT],
    impacts=[Impact.SKIPS_A_HANDLER],
)
def wrong_event(scenario: Scenario) -> Iterator[Observation]:
    """The CLI took a native event for another one, or for none."""
    for hook in scenario.hooks:
        if name := _native_name(hook):
            phase = hook_mappings.mappings(hook.adapter, name)[-1].phase
            taken = "got no name" if hook.name in ("", "unknown") else f"was taken for {hook.name}"
            yield Observation(
                f"A {hook.adapter} {name} event {taken}, so its phase is {hook.phase} instead of {phase}.",
                [
                    hook.raw_cite and hook.raw_cite.at("hook_event_name"),
                    event_field(hook, "rawEventName"),
                    event_field(hook, "phase"),
                ],
                ids(hook),
                signature=f"{hook.adapter} {name}",
            )


@rule(
    "hook.wrong-phase",
    "hook_normalization",
    "error",
    "Check which release of the adapter ran, and any override of its mappings. Handlers for the "
    "right phase did not run.",
    impacts=[Impact.SKIPS_A_HANDLER],
)
def wrong_phase(scenario: Scenario) -> Iterator[Observation]:
    """An event's phase or support level is not what any known release of its adapter maps it to."""
    for hook in filter(_is_normalized, scenario.hooks):
        known = hook_mappings.mappings(hook.adapter, hook.name)
        if not known or not hook.phase or _native_name(hook) or _is_unmapped(scenario, hook):
            continue
        level = hook.event.string("supportLevel") if hook.event else ""
        if hook.phase not in (phases := dict.fromkeys(mapping.phase for mapping in known)):
            field, said = "phase", f"phase {hook.phase}, but the adapter maps it to {' or '.join(phases)}"
        elif level and level not in (levels := dict.fromkeys(mapping.support_level for mapping in known)):
            field, said = "supportLevel", f"support level {level}, but the adapter's is {' or '.join(levels)}"
        else:
            continue
        yield Observation(
            f"A {hook.adapter} {hook.name} event was normalized with {said}.",
            [event_field(hook, field), hook.raw_cite],
            ids(hook),
            signature=f"{hook.adapter} {hook.name} {field}",
        )


@rule(
    "hook.unmapped",
    "hook_normalization",
    "warning",
    "Upgrade the hooks CLI, pass a name that the adapter knows in --native-event, or stop registering this event.",
    symptoms=[Symptom.GARBLED_EVENT],
)
def unmapped(scenario: Scenario) -> Iterator[Observation]:
    """A native event maps to no phase. It is an error only if a run was expected and none exists."""
    found = [
        hook
        for hook in scenario.hooks
        if _is_unmapped(scenario, hook) and not _is_a_strangers(scenario, hook)
    ]
    is_fatal = bool(found) and is_run_expected(scenario) and all(run.is_bare for run in scenario.sdk_runs)
    for hook in found:
        name = values.string(hook.raw, "hook_event_name") or hook.name
        later = hook_mappings.mappings(hook.adapter, name)
        event = (
            f"The {hook.adapter} event {name}"
            if name not in ("", "unknown")
            else f"An unnamed {hook.adapter} event"
        )
        yield Observation(
            f"{event} maps to no phase, so handlers see it as unknown and unsupported."
            + (f" Another release maps it to {later[-1].phase}." if later else "")
            + " A Babysitter run was expected, and there is none." * is_fatal,
            [event_field(hook, "phase"), hook.raw_cite],
            ids(hook),
            severity="error" if is_fatal else None,
            certain=not is_fatal,
            signature=f"{hook.adapter} {name}",
            impacts=[Impact.SKIPS_A_HANDLER] if is_fatal else None,
        )


@rule(
    "hook.bad-payload",
    "hook_normalization",
    "warning",
    "Check that the harness writes one JSON object to the hook's stdin, and that no wrapper reads it first.",
    impacts=[Impact.GARBLES_EVENTS],
)
def bad_payload(scenario: Scenario) -> Iterator[Observation]:
    """A hook's stdin was empty, or not JSON."""
    for hook in scenario.hooks:
        text = hook.event.string("raw") if hook.event else ""
        is_empty = hook.event and not text.strip() and hook.event.get("payload") == {}
        if not hook.raw and (
            is_empty or (usable(text).strip() and not isinstance(values.unfold(text), dict))
        ):
            said = "empty or not JSON" if is_empty else f"not JSON: {quote(text, 80)}"
            yield Observation(
                f"The payload of a {hook.adapter} {hook.name} hook was {said}.",
                [event_field(hook, "raw")],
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
        for native, key, variable in (
            (values.string(hook.raw, RAW_CALL_PATHS), "toolCallId", "HOOKS_PROXY_TOOL_CALL_ID"),
            (hook.tool, "toolName", "HOOKS_PROXY_TOOL_NAME"),
        ):
            places = (
                (hook.event, f"execution.{key}"),
                (hook.event, f"env.input.{variable}"),
                (hook.env, variable),
            )
            for record, field in places if usable(native) else ():
                if record and usable(record.string(field)) not in ("", native):
                    yield Observation(
                        f"{field} is {record.string(field)} in a {hook.name} hook whose native payload has {native}.",
                        [Cite(record, field), hook.raw_cite],
                        ids(hook),
                        signature=key,
                    )
                    break


@rule(
    "hook.wrong-adapter",
    "hook_normalization",
    "error",
    "Register the hooks with the --adapter of the harness that runs.",
    impacts=[Impact.SKIPS_A_HANDLER, Impact.GARBLES_EVENTS],
)
def wrong_adapter(scenario: Scenario) -> Iterator[Observation]:
    """A session's hooks ran with another adapter than its agent-mux run."""
    for chain in scenario.chains:
        agent = chain.agent_run
        for hook in chain.hooks if agent and hook_mappings.is_known(agent.adapter) else ():
            if (
                agent
                and hook.event
                and hook_mappings.is_known(hook.adapter)
                and hook.adapter != agent.adapter
            ):
                yield Observation(
                    f"Agent-mux run {agent.id} ran {agent.adapter}, but its hooks used the {hook.adapter} adapter.",
                    [event_field(hook, "adapter"), agent.cite],
                    ids(agent, hook),
                    signature=f"{agent.adapter} {hook.adapter}",
                )
