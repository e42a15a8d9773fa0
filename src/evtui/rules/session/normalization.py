"""Rules for a session ID that is lost or changed on its way through the hooks."""

from collections.abc import Iterator

from evtui.analysis.hooks import adapters, session_ids
from evtui.analysis.hooks.session_ids import IdSource
from evtui.analysis.scenario import Scenario
from evtui.model.facts import Cite
from evtui.model.hooks.invocation import Invocation
from evtui.rules import fixes
from evtui.rules.causes import Impact, Symptom
from evtui.rules.fixes import Commands
from evtui.rules.naming import ids
from evtui.rules.rule import Observation, rule
from evtui.text import count, duration, listing

_RESTART = "Start the harness again on the true session, and bind any unfinished run to that."


def _session_cites(hooks: list[Invocation]) -> list[Cite | None]:
    return [cite for hook in hooks for cite in hook.session_cites]


def _events(hooks: list[Invocation]) -> str:
    names = listing(dict.fromkeys(hook.name or hook.phase for hook in hooks), 4)
    return f"{count(len(hooks), 'hook event')} ({names})"


def _rebinding(scenario: Scenario, hook: Invocation, session: str) -> Commands:
    """Commands that bind the run of the hook's session to `session`. Empty if the run is already bound to it."""
    chain = scenario.chain_of.get(hook)
    if chain is None or chain.run is None or session in scenario.bound[chain.run]:
        return ()
    return fixes.resume(scenario, chain.run, session)


def _origin(source: IdSource, adapter: str) -> str:
    if source.name == adapters.SESSION_FLAG:
        return f"It was passed as {source.name}"
    if source.is_certain:
        return f"It came from an inherited {source.name}"
    guess = (
        f"The likely source is an inherited {source.name}, which the {adapter} adapter prefers to the payload"
    )
    if source.exported_before:
        earlier = duration(source.exported_before)
        return f"{guess}: a bootstrap exported that ID {earlier} before this session's first hook"
    return f"{guess} (as it does {listing(source.other_sources)})" if source.other_sources else guess


def _inherited_id_advice(source: IdSource) -> str:
    if source.name == adapters.SESSION_FLAG:
        return f"Take {source.name} out of the hook's command, or pass the session's own ID. {_RESTART}"
    others = (
        f" If it is not set there, look for {listing(source.other_sources)}." if source.other_sources else ""
    )
    return (
        f"Unset {source.name} in whatever starts the harness; a nested session or an old shell inherits it from an "
        f"earlier one.{others} {_RESTART}"
    )


@rule(
    "session.inherited-id",
    "session_correlation",
    "error",
    f"Unset the variable that the finding names, in whatever starts the harness. {_RESTART}",
    impacts=[Impact.CHANGES_THE_SESSION_ID, Impact.ENDS_THE_STOP_HOOK_LOOP],
)
def inherited_id(scenario: Scenario) -> Iterator[Observation]:
    """A normalized hook event has a different session ID from its native payload."""
    for hooks in session_ids.with_inherited_id(scenario):
        hook, *others = hooks
        source, agent = session_ids.source_of(scenario, hook), scenario.agent_run_of(hook)
        is_intended = bool(
            agent and hook.session in agent.sessions and hook.raw_session not in agent.sessions
        )
        holders = "the native payload has"
        if agent and not is_intended:
            holders = f"the {agent.producer.hop} and the native payload have"
        message = (
            f"The session ID changes at normalization: {holders} {hook.raw_session}, but {_events(hooks)} "
            f"came out with {hook.session}. {_origin(source, hook.adapter)}."
        )
        if agent and is_intended:
            message += f" The {agent.producer.hop} has the normalized ID too, so this may be on purpose."
        agent_cite = next(iter(agent.sessions.values()), None) if agent else None
        yield Observation(
            message,
            [*hook.session_cites, source.cite, agent_cite, *_session_cites(others)],
            ids(hook.raw_session, hook.session),
            advice=_inherited_id_advice(source),
            fix=() if is_intended else _rebinding(scenario, hook, hook.raw_session),
            severity="warning" if is_intended else None,
        )


@rule(
    "session.derived-id",
    "session_correlation",
    "error",
    "Give the hooks the harness's own ID in AGENT_SESSION_ID or the adapter's session variable. A hashed ID "
    "is shared by every session in one folder, and some change every 15 minutes.",
    symptoms=[Symptom.WRONG_HOOK_EVENT],
    impacts=[Impact.CHANGES_THE_SESSION_ID, Impact.ENDS_THE_STOP_HOOK_LOOP],
)
def derived_id(scenario: Scenario) -> Iterator[Observation]:
    """The adapter derived a session ID from a hash of the working folder. The finding is a note if no other ID is
    known for the session.
    """
    for hooks in session_ids.with_derived_id(scenario):
        hook = hooks[0]
        agent, true_id = scenario.agent_run_of(hook), session_ids.true_session(scenario, hook)
        unset = listing(adapters.ahead_of_hashing(hook, scenario.hook_release).variables)
        lead = (
            f"The session ID changes at normalization: the session is {true_id}, but the"
            if true_id
            else "The"
        )
        yield Observation(
            f"{lead} {hook.adapter} adapter derived {hook.session} from a hash of the working folder, in "
            f"{_events(hooks)}. It does so when {unset or 'the session variables'} are unset.",
            [*_session_cites(hooks), agent.sessions.get(true_id) if agent else None],
            ids(true_id, hook.session),
            severity=None if true_id else "info",
            signature=hook.adapter,
        )


@rule(
    "session.lost-in-hook",
    "session_correlation",
    "error",
    "Check that the harness writes its payload to the hook's stdin and that --adapter names that harness, "
    "or pass --session-id.",
    symptoms=[Symptom.WRONG_HOOK_EVENT],
    impacts=[Impact.CHANGES_THE_SESSION_ID, Impact.ENDS_THE_STOP_HOOK_LOOP],
)
def lost_in_hook(scenario: Scenario) -> Iterator[Observation]:
    """A normalized hook event has no session ID. The finding is a note if neither the payload nor the gateway has
    one.
    """
    for hooks in session_ids.without_id(scenario):
        hook = hooks[0]
        agent, session = scenario.agent_run_of(hook), session_ids.true_session(scenario, hook)
        if hook.raw_session:
            lead = f"Session {session} is lost at normalization: the native payload has it, but"
        elif agent and session:
            lead = f"Session {session} is lost in the native payload: the {agent.producer.hop} has it, but"
        else:
            lead = f"The {hook.adapter} payload names no session, so"
        yield Observation(
            f"{lead} execution.sessionId is null in {_events(hooks)}.",
            _session_cites(hooks),
            ids(session),
            severity=None if session else "info",
            signature=hook.adapter,
        )


@rule(
    "session.hook-differs",
    "session_correlation",
    "error",
    "Look at how the harness names its session: /clear, a resume or a fork gives it a new ID, and a "
    "--session-id from the launcher may reach only one side. Bind the run to the ID that the hooks get.",
    impacts=[Impact.CHANGES_THE_SESSION_ID, Impact.ENDS_THE_STOP_HOOK_LOOP],
)
def hook_differs(scenario: Scenario) -> Iterator[Observation]:
    """The hooks of an agent-mux run have a different session ID from the gateway. The finding is a warning if only
    their times link the hooks to the run.
    """
    for chain in scenario.chains:
        if not chain.agent_run:
            continue
        holder = f"the {chain.agent_run.producer.hop}"
        for dissent in session_ids.conflicting_hooks(scenario, chain):
            join = dissent.evidence
            hook, *others = dissent.hooks
            if hook.raw_session:
                place = "in the native payload"
                source = "Raw and normalized agree, so the harness itself sent it."
            else:
                place = f"between {holder} and the hooks"
                source = "The payload names none, so it came from the environment."
            message = (
                f"The session ID changes {place}: {holder} has {chain.session}, but it is {dissent.session} "
                f"in {_events(dissent.hooks)}. "
                f"They are {'one' if join.certain else 'likely one'} session: {join.reason}."
            )
            yield Observation(
                f"{message} {source}" if hook.payload else message,
                [chain.sessions[chain.session], *hook.session_cites, *join.cites, *_session_cites(others)],
                ids(chain.session, dissent.session),
                fix=_rebinding(scenario, hook, dissent.session),
                severity=None if join.certain else "warning",
                certain=join.certain,
            )
