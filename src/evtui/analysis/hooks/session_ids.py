"""Finds hooks with a wrong or missing session ID, and where a wrong ID came from."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from evtui.analysis.hooks import adapters
from evtui.analysis.hooks.adapters import SESSION_FLAG
from evtui.analysis.links.chains import Chain, JoinEvidence
from evtui.analysis.scenario import Scenario
from evtui.formats import hook_mappings
from evtui.model.facts import Cite
from evtui.model.hooks import logs
from evtui.model.hooks.events import PROXY_SESSION_VARIABLE, SESSION_VARIABLE
from evtui.model.hooks.invocation import Invocation


def with_inherited_id(scenario: Scenario) -> list[list[Invocation]]:
    """Returns the hooks whose session ID was replaced by an inherited one, grouped by the pair of IDs."""
    found = defaultdict(list)
    for hook in scenario.hooks:
        if hook.changes_session and hook.session and not hook_mappings.is_derived(hook.session):
            found[hook.raw_session, hook.session].append(hook)
    return list(found.values())


def with_derived_id(scenario: Scenario) -> list[list[Invocation]]:
    """Returns the hooks whose adapter derived a session ID of its own, grouped by that ID."""
    found = defaultdict(list)
    for hook in scenario.hooks:
        if hook.event and hook_mappings.is_derived(hook.session) and hook.session != hook.raw_session:
            found[hook.session].append(hook)
    return list(found.values())


def without_id(scenario: Scenario) -> list[list[Invocation]]:
    """Returns the hooks whose event has no session ID, grouped by adapter and true session."""
    found = defaultdict(list)
    for hook in scenario.hooks:
        if hook.event and not hook.event.session:
            found[hook.adapter, true_session(scenario, hook)].append(hook)
    return list(found.values())


def true_session(scenario: Scenario, hook: Invocation) -> str:
    """Returns the session ID in the hook's payload, or else the agent's ID if the hook does not already have it."""
    agent = scenario.agent_run_of(hook)
    if hook.raw_session or not agent or hook.session in agent.sessions:
        return hook.raw_session
    return agent.session


@dataclass(frozen=True, slots=True)
class IdSource:
    """Where the hooks CLI got a session ID that differs from the payload's."""

    name: str
    """The name of an environment variable or a flag."""
    cite: Cite | None = None
    is_certain: bool = False
    exported_before: int | None = None
    """Milliseconds from the bootstrap that exported the ID to the session's first hook."""
    other_sources: tuple[str, ...] = ()
    """Other variables and flags that the adapter prefers to the payload."""


def source_of(scenario: Scenario, hook: Invocation) -> IdSource:
    if call := hook.call:
        if hook.session in call.argv.value:
            return IdSource(SESSION_FLAG, call.argv.cite, is_certain=True)
        for name, inherited in call.inherited.items():
            if inherited == hook.session:
                return IdSource(name, inherited.cite, is_certain=True)
    ahead = adapters.ahead_of_payload(hook, scenario.hook_release)
    for name in (*ahead.variables, PROXY_SESSION_VARIABLE):
        # Some adapters copy the payload's ID into this environment, but never another one.
        if hook.event and (inherited := hook.event.variable(name)) == hook.session:
            return IdSource(name, inherited.cite, is_certain=True)
    # The CLI sets AGENT_SESSION_ID for each handler, so only the proxy's variable shows what was inherited.
    if hook.env and (inherited := hook.env.variable(PROXY_SESSION_VARIABLE)) == hook.session:
        return IdSource(PROXY_SESSION_VARIABLE, inherited.cite, is_certain=True)
    times = (other.ts for other in scenario.chain_of[hook].hooks if other.payload and other.ts)
    start = min(times, default=0)
    for line in bootstraps_of(scenario, hook.session):
        if line.ts and line.ts < start and line.propagated.value is not False:
            return IdSource(SESSION_VARIABLE, line.cite, exported_before=start - line.ts)
    other_sources = [name for name in ahead.variables if name != SESSION_VARIABLE][:2]
    if ahead.has_flag:
        other_sources.append(SESSION_FLAG)
    return IdSource(SESSION_VARIABLE, other_sources=tuple(other_sources))


def bootstraps_of(scenario: Scenario, session: str) -> list[logs.CliLogLine]:
    return list(scenario.sessions.bootstraps.get(session, ()))


@dataclass(frozen=True, slots=True)
class ConflictingHooks:
    """Hooks in a chain that arrived with a session ID that the chain's agent does not have."""

    session: str
    hooks: list[Invocation]
    evidence: JoinEvidence


def conflicting_hooks(scenario: Scenario, chain: Chain) -> Iterator[ConflictingHooks]:
    if not chain.agent_run or not chain.sessions:
        return
    by_time = f"all of those hooks fired during the {chain.agent_run.producer.hop}'s run, which has no others"
    evidence = chain.hook_evidence or JoinEvidence(by_time, (), certain=False)
    joined = chain.hooks if chain.hook_evidence else _hooks_at_the_same_time(scenario, chain)
    found = defaultdict(list)
    for hook in joined:
        session = hook.raw_session or hook.session
        is_unchanged = hook.session in ("", session) and not hook_mappings.is_derived(session)
        if (
            session
            and is_unchanged
            and session not in chain.sessions
            and (hook.payload or not evidence.certain)
        ):
            found[session].append(hook)
    for session, hooks in found.items():
        yield ConflictingHooks(session, hooks, evidence)


def _hooks_at_the_same_time(scenario: Scenario, chain: Chain) -> list[Invocation]:
    """For a chain without hooks, returns the hooks of the only agentless chain that lies within its time."""
    run = chain.agent_run
    if chain.hooks or not run or not run.started or not run.ended:
        return []
    within = [
        other
        for other in scenario.chains
        if other.hooks
        and not other.agent_run
        and all(
            run.started <= (hook.ts or 0) <= run.ended and hook.adapter == run.adapter for hook in other.hooks
        )
    ]
    return within[0].hooks if len(within) == 1 else []


def is_from_unrelated_session(scenario: Scenario, hook: Invocation) -> bool:
    """True for a hook that appears only in the shared log, and belongs to none of the agent runs."""
    is_apart = bool(scenario.agent_runs and hook.session) and not scenario.agent_run_of(hook)
    return bool(hook.log and not hook.event and (is_apart or scenario.is_before_agent_runs(hook.log)))
