"""Rules that compare a handler's environment and the env file with the hook event."""

from collections.abc import Iterator

from evtui.analysis.hooks import environment, session_ids
from evtui.analysis.scenario import Scenario
from evtui.model.hooks import logs
from evtui.model.hooks.events import SESSION_VARIABLE
from evtui.rules.causes import Impact
from evtui.rules.naming import ids
from evtui.rules.rule import Observation, rule
from evtui.text import listing


@rule(
    "hook.env-mismatch",
    "hook_normalization",
    "error",
    "A wrapper or an inherited value overrides what the hooks CLI sets. Run the handler directly to compare.",
)
def env_mismatch(scenario: Scenario) -> Iterator[Observation]:
    """In a handler's environment, AGENT_ADAPTER, the workspace, the transcript, the capabilities or HOOKS_PROXY_EVENT
    contradicts the hook event.
    """
    for conflict in environment.conflicts(scenario.hooks):
        yield Observation(
            f"In the handler's environment for {conflict.hook.name or 'a hook'}, {conflict.name} {conflict.fault}.",
            [conflict.variable, conflict.in_event],
            ids(conflict.hook),
            signature=conflict.name,
            # The session rules report a changed ID in the event.
            severity="warning" if conflict.is_in_copy_of_event else None,
        )


@rule(
    "hook.env-not-persisted",
    "hook_handling",
    "warning",
    "Check that CLAUDE_ENV_FILE or HOOKS_PROXY_ENV_FILE names this file in every hook, and that nothing truncates it.",
    impacts=[Impact.UNBINDS_THE_RUN],
)
def env_not_persisted(scenario: Scenario) -> Iterator[Observation]:
    """A session's env file lacks AGENT_SESSION_ID after a bootstrap, or lacks a variable that a handler persisted."""
    for file in logs.env_files(scenario):
        session, exported = file.session, file.exported
        results = (result for hook in scenario.hooks if hook.session == session for result in hook.handlers)
        wanted = {name: cite for result in results for name, cite in result.persisted.items()}
        for line in session_ids.bootstraps_of(scenario, session):
            if line.propagated:
                wanted[SESSION_VARIABLE] = line.propagated.cite
        if missing := [name for name in wanted if name not in exported]:
            yield Observation(
                f"The env file {file.artifact.name} of session {session} does not export {listing(missing)}.",
                [*(wanted[name] for name in missing), *(line.cite for line in file.lines[-1:])],
                ids(session),
            )
