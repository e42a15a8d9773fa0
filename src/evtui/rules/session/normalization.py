"""Where a session's ID is lost or changes on its way through the hooks."""

from collections import defaultdict
from collections.abc import Iterator

from evtui import values
from evtui.formats import hook_mappings
from evtui.model import Cite, Scenario
from evtui.model.hooks.invocation import Invocation
from evtui.model.sessions.chains import Chain, Tie
from evtui.rules.causes import Impact, Symptom
from evtui.rules.naming import ids
from evtui.rules.rule import Observation, rule
from evtui.text import count, duration, listing


def _changed(scenario: Scenario) -> Iterator[tuple[Invocation, list[Invocation]]]:
    """The hooks whose normalized ID is not their payload's, by pair of IDs, each group with its first."""
    found = defaultdict(list)
    for hook in scenario.hooks:
        if hook.raw_session and hook.session != hook.raw_session and (hook.event or hook.env):
            redacted = hook.event and not hook.session and hook.event.string("execution.sessionId")
            if not redacted:
                found[hook.raw_session, hook.session].append(hook)
    return ((hooks[0], hooks) for hooks in found.values())


def both_ids(hooks: list[Invocation]) -> list[Cite | None]:
    pairs = ((hook.raw_cite and hook.raw_cite.at(hook.raw_session_key), hook.session_cite) for hook in hooks)
    return [cite for pair in pairs for cite in pair]


def _events(hooks: list[Invocation]) -> str:
    names = listing(dict.fromkeys(hook.name or hook.phase for hook in hooks), 4)
    return f"{count(len(hooks), 'hook event')} ({names})"


def _source(scenario: Scenario, hook: Invocation) -> tuple[str, Cite | None]:
    """Where the CLI got an ID that is not the payload's, as far as the adapter's order of sources tells."""
    if hook.call:
        if hook.session in values.strings(hook.call.data, "argv"):
            return "It was passed as --session-id", Cite(hook.call, "argv")
        for name, value in values.mapping(hook.call.data, "inheritedEnv").items():
            if value == hook.session:
                return f"It came from an inherited {name}", Cite(hook.call, f"inheritedEnv.{name}")
    order = hook_mappings.session_sources(hook.adapter, scenario.hook_release)
    payload = f"raw.{hook.raw_session_key}"
    ahead = order[: order.index(payload)] if payload in order else order
    others = [name[4:] for name in ahead if name.startswith("env.") and name != "env.AGENT_SESSION_ID"][:2]
    others += ["--session-id"] * ("flag" in ahead)
    said = "The likely source is an inherited AGENT_SESSION_ID, "
    said += f"which the {hook.adapter} adapter prefers to the payload"
    start = min((other.ts for other in scenario.chain_of[hook].hooks if other.raw and other.ts), default=None)
    for line in scenario.sessions.bootstraps.get(hook.session, ()):
        if line.ts and start and line.ts < start and line.get("ctx.propagated") is not False:
            earlier = duration(start - line.ts)
            return f"{said}: a bootstrap exported that ID {earlier} before this session's first hook", Cite(
                line
            )
    return said + (f" (as it does {listing(others)})" if others else ""), None


@rule(
    "session.inherited-id",
    "session_correlation",
    "error",
    "Unset AGENT_SESSION_ID in whatever starts the harness; a nested session or an old shell inherits it from "
    "the env file of an earlier one. Then bind the run to the true session, or start a new run.",
    impacts=[Impact.CHANGES_THE_SESSION_ID, Impact.STOPS_THE_LOOP],
)
def inherited_id(scenario: Scenario) -> Iterator[Observation]:
    """A normalized event has another session ID than its native payload."""
    for hook, hooks in _changed(scenario):
        if not hook.session or hook_mappings.is_derived(hook.session):
            continue
        source, proof = _source(scenario, hook)
        agent = scenario.agent_run_of(hook)
        is_intended = bool(
            agent and hook.session in agent.sessions and hook.raw_session not in agent.sessions
        )
        holders = (
            "the gateway and the native payload have"
            if agent and not is_intended
            else "the native payload has"
        )
        yield Observation(
            f"The session ID changes at normalization: {holders} {hook.raw_session}, but {_events(hooks)} "
            f"came out with {hook.session}. {source}."
            + " The gateway has the normalized ID too, so this may be on purpose."
            * is_intended,
            [
                *both_ids(hooks[:1]),
                proof,
                next(iter(agent.sessions.values()), None) if agent else None,
                *both_ids(hooks[1:]),
            ],
            ids(hook.raw_session, hook.session),
            severity="warning" if is_intended else None,
        )


@rule(
    "session.derived-id",
    "session_correlation",
    "error",
    "Give the hooks the harness's own ID in AGENT_SESSION_ID or the adapter's session variable. A hashed ID "
    "is shared by every session in one folder, and some change every 15 minutes.",
    symptoms=[Symptom.GARBLED_EVENT],
    impacts=[Impact.CHANGES_THE_SESSION_ID, Impact.STOPS_THE_LOOP],
)
def derived_id(scenario: Scenario) -> Iterator[Observation]:
    """The adapter made up a session ID from the working folder. It is a note where no other ID is known."""
    derived = defaultdict(list)
    for hook in scenario.hooks:
        if hook.event and hook_mappings.is_derived(hook.session) and hook.session != hook.raw_session:
            derived[hook.session].append(hook)
    for session, hooks in derived.items():
        hook, agent = hooks[0], scenario.agent_run_of(hooks[0])
        true = hook.raw_session or (agent.session if agent and session not in agent.sessions else "")
        order = hook_mappings.session_sources(hook.adapter, scenario.hook_release)
        ahead = order[: next((n for n, name in enumerate(order) if name.startswith("derived")), len(order))]
        unset = listing(name[4:] for name in ahead if name.startswith("env."))
        lead = f"The session ID changes at normalization: the session is {true}, but the" if true else "The"
        yield Observation(
            f"{lead} {hook.adapter} adapter derived {session} from a hash of the working folder, in "
            f"{_events(hooks)}. It does so when {unset or 'the session variables'} are unset.",
            [*both_ids(hooks), agent.sessions.get(true) if agent else None],
            ids(true, session),
            severity=None if true else "info",
            signature=hook.adapter,
        )


@rule(
    "session.lost-in-hook",
    "session_correlation",
    "error",
    "Check that the harness writes its payload to the hook's stdin and that --adapter names that harness, "
    "or pass --session-id.",
    symptoms=[Symptom.GARBLED_EVENT],
    impacts=[Impact.CHANGES_THE_SESSION_ID, Impact.STOPS_THE_LOOP],
)
def lost_in_hook(scenario: Scenario) -> Iterator[Observation]:
    """A hook event has no session ID. It is a note where neither the payload nor the gateway has one."""
    lost = defaultdict(list)
    for hook in scenario.hooks:
        if hook.event and not hook.event.string("execution.sessionId"):
            agent = scenario.agent_run_of(hook)
            lost[hook.adapter, hook.raw_session or (agent.session if agent else "")].append(hook)
    for (adapter, session), hooks in lost.items():
        if hooks[0].raw_session:
            said = f"Session {session} is lost at normalization: the native payload has it, but"
        elif session:
            said = f"Session {session} is lost in the native payload: the gateway has it, but"
        else:
            said = f"The {adapter} payload names no session, so"
        yield Observation(
            f"{said} execution.sessionId is null in {_events(hooks)}.",
            both_ids(hooks),
            ids(session),
            severity=None if session else "info",
            signature=adapter,
        )


def _hooks_at_the_same_time(scenario: Scenario, chain: Chain) -> list[Invocation]:
    """If a session has no hooks, those of the one other session that lies within its time."""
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


@rule(
    "session.hook-differs",
    "session_correlation",
    "error",
    "Look at how the harness names its session: /clear, a resume or a fork gives it a new ID, and a "
    "--session-id from the launcher may reach only one side. Bind the run to the ID that the hooks get.",
    impacts=[Impact.CHANGES_THE_SESSION_ID, Impact.STOPS_THE_LOOP],
)
def hook_differs(scenario: Scenario) -> Iterator[Observation]:
    """The hooks of an agent-mux run carry another session ID than the gateway. Tied only by time, it is a warning."""
    for chain in scenario.chains:
        if not chain.agent_run or not chain.sessions:
            continue
        tie = chain.hook_tie or Tie(
            "all of those hooks fired during the gateway's run, which has no others", (), False
        )
        strangers = defaultdict(list)
        for hook in chain.hooks if chain.hook_tie else _hooks_at_the_same_time(scenario, chain):
            seen = hook.raw_session or hook.session
            agrees = hook.session in ("", seen) and not hook_mappings.is_derived(seen)
            if agrees and seen and seen not in chain.sessions and (hook.raw or not tie.certain):
                strangers[seen].append(hook)
        for session, hooks in strangers.items():
            if hooks[0].raw_session:
                hop, source = (
                    "in the native payload",
                    "Raw and normalized agree, so the harness itself sent it",
                )
            else:
                hop, source = (
                    "between the gateway and the hooks",
                    "The payload names none, so it came from the environment",
                )
            yield Observation(
                f"The session ID changes {hop}: the gateway has {chain.session}, but it is {session} "
                f"in {_events(hooks)}. "
                f"They are {'one' if tie.certain else 'likely one'} session: {tie.reason}."
                + f" {source}."
                * bool(hooks[0].raw),
                [chain.sessions[chain.session], *both_ids(hooks[:1]), *tie.cites, *both_ids(hooks[1:])],
                ids(chain.session, session),
                severity=None if tie.certain else "warning",
                certain=tie.certain,
            )
