"""Finds what the Babysitter stop hook did at the end of a transcript's last turn."""

from evtui import values
from evtui.analysis.agent.session_context import SessionContext
from evtui.analysis.hooks import stop_log
from evtui.analysis.scenario import Scenario
from evtui.formats.agents.codex import HOOK_SETTINGS
from evtui.model.facts import Cite, Text
from evtui.model.hooks.in_transcripts import HookReport, TranscriptHook, names_babysitter

_LAST_CODEX_WITHOUT_TRUST = (0, 125, 0)


def _stop_invocations(scenario: Scenario, context: SessionContext) -> list[TranscriptHook]:
    return [invocation for invocation in scenario.transcript_hooks_of[context.session] if invocation.is_stop]


def last_failure(scenario: Scenario, context: SessionContext) -> HookReport | None:
    """Returns the failure of the last Babysitter stop hook, unless the run made progress after it."""
    ours = [invocation for invocation in _stop_invocations(scenario, context) if invocation.is_babysitters]
    if not ours or context.run is None or (ours[-1].ended or 0) < (context.run.progressed_at or 0):
        return None
    return ours[-1].babysitters_failure


def stops_after_last_action(scenario: Scenario, context: SessionContext) -> list[TranscriptHook]:
    """Returns the stop hook invocations after the model's last action."""
    last_act = context.ending.last_act
    during = range(last_act.record + 1 if last_act else 0, context.events[-1].record + 1)
    return [
        invocation
        for invocation in _stop_invocations(scenario, context)
        if invocation.lead.event.id in during
    ]


def stop_hook_started(scenario: Scenario, context: SessionContext) -> bool:
    """True if any record shows that the Babysitter stop hook started after the model's last action.

    Also true if there is no run or no action to check against.
    """
    run, last_act = context.run, context.ending.last_act
    if (
        run is None
        or last_act is None
        or any(invocation.is_babysitters for invocation in stops_after_last_action(scenario, context))
    ):
        return True
    since, chain = stop_log.as_logged(last_act.ts or run.updated), scenario.chain_of[context.session]
    return bool(
        any((stop.ts or 0) >= since for each in context.runs for stop in each.stops)
        or any(hook.is_stop and (hook.ts or since) >= since for hook in chain.hooks)
        or stop_log.lines_since(scenario, [*chain.all_sessions, *scenario.bound[run]], since)
        or stop_log.lines_without_session(scenario, run)
        or stop_log.crashes(scenario, run)
    )


def records_every_stop(context: SessionContext) -> bool:
    since = context.session.producer.records_stops_since
    return bool(since) and context.session.version_numbers >= since


def needs_trust(context: SessionContext) -> bool:
    """True if the session's harness skips a hook until the user has reviewed it."""
    is_old = () < context.session.version_numbers <= _LAST_CODEX_WITHOUT_TRUST
    return context.session.adapter == "codex" and not is_old


def registered_command(scenario: Scenario, context: SessionContext) -> Text | None:
    """Returns the Babysitter stop hook command in Codex's settings, which may have changed since the session.

    The text is empty if the settings have no such command. Returns None if they were not captured, or if
    `needs_trust` is false.
    """
    captured = scenario.documents(HOOK_SETTINGS)
    if not captured or not needs_trust(context):
        return None
    for settings in captured:
        for path, value in values.leaves(settings.get("hooks.Stop"), "hooks.Stop"):
            if isinstance(value, str) and names_babysitter(value):
                return Text(value, Cite(settings, path))
    return Text("", Cite(captured[0], "hooks"))
