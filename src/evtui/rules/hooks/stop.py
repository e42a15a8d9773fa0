"""Rules for the Babysitter stop hook, which keeps an agent working until its SDK run ends."""

from collections.abc import Iterator
from statistics import mean

from evtui.analysis.agent import stop_hooks
from evtui.analysis.agent.session_context import session_contexts
from evtui.analysis.hooks import stop_log
from evtui.analysis.scenario import IDLE_MILLIS, Scenario
from evtui.analysis.sdk.outcomes import unfinished_runs
from evtui.model.hooks.session_state import SessionFile, last_stop_line
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.journal import StopEvent
from evtui.model.sdk.runs import SdkRun
from evtui.rules import fixes
from evtui.rules.causes import Impact, Symptom
from evtui.rules.fixes import RESUMES, Remedy
from evtui.rules.naming import ids
from evtui.rules.phrases import quote
from evtui.rules.rule import Observation, Severity, rule
from evtui.text import duration

_MIN_REPEATS = 5
_QUICK_SECONDS = 3
_USUAL_MAX_ITERATIONS = 256


def _severity_at(run: SdkRun, stop: StopEvent) -> Severity | None:
    """Returns info if the run progressed after the stop, warning if it has ended, and otherwise None."""
    if run.went_on_after(stop):
        return "info"
    return "warning" if run.has_ended else None


def _failed_in_transcript(scenario: Scenario, run: SdkRun) -> bool:
    return any(
        context.run is run and stop_hooks.last_failure(scenario, context)
        for context in session_contexts(scenario)
    )


@rule(
    "stop.failed",
    "hook_handling",
    "error",
    "Run the stop hook's command by hand with a payload on its stdin, and read its stderr.",
    symptoms=[Symptom.FAILED_PROGRAM],
    impacts=[Impact.ENDS_THE_STOP_HOOK_LOOP],
)
def failed(scenario: Scenario) -> Iterator[Observation]:
    """An unfinished run's journal does not end with a stop event, and the stop hook logged an error or exit code."""
    for run in unfinished_runs(scenario):
        if not scenario.bound[run] or not run.lacks_last_stop or _failed_in_transcript(scenario, run):
            continue
        # The hook's stderr has no timestamps, so a crash there is attributed only to the newest run.
        is_newest = run is scenario.sdk_runs[-1] and not scenario.is_in_progress(run)
        crashes = stop_log.crashes(scenario, run) if is_newest else []
        if errors := [*crashes[-1:], *stop_log.logged_errors(scenario, run)]:
            yield Observation(
                f"The stop hook failed instead of continuing run {run.id}: "
                f"{quote(errors[0].message or errors[0].text)}.",
                [*(line.cite for line in errors), run.cite],
                ids(run, *scenario.bound[run]),
                certain=bool(errors[0].session),
            )


@rule(
    "stop.silent",
    "hook_handling",
    "error",
    "Check in this order: the plugin is installed and enabled, its Stop hook is registered, the script is "
    "executable, and babysitter is on the hook's PATH.",
    symptoms=[Symptom.INEFFECTIVE_STOP_HOOK, Symptom.MISSING_ENDING],
    impacts=[Impact.STALLS_THE_RUN, Impact.FAILS_THE_TEST],
)
def silent(scenario: Scenario) -> Iterator[Observation]:
    """An unfinished run is correctly bound to an active session, but the stop log and the journal show no stop hook
    at the end of its turn. The rule needs the stop log to have been captured.
    """
    for run in unfinished_runs(scenario):
        if not stop_log.has_log(scenario, run) or stop_log.crashes(scenario, run):
            continue
        file = next((file for file in scenario.sessions.files_of_run.get(run.id, ()) if file.active), None)
        if not file or not run.lacks_last_stop or not _was_due_a_stop(scenario, run):
            continue
        chain = scenario.chain_of[run]
        logged = stop_log.lines_since(scenario, chain.all_sessions, stop_log.as_logged(run.updated))
        did_fire = logged or stop_log.lines_without_session(scenario, run)
        is_misbound = file.session not in chain.sessions or stop_log.stray_lookups(scenario, run)
        if not did_fire and not is_misbound:
            yield _silent_observation(scenario, run, file)


def _was_due_a_stop(scenario: Scenario, run: SdkRun) -> bool:
    """True if the agent's turn seems to have ended, so that the stop hook should have fired for this run."""
    if scenario.is_in_progress(run) or run.is_unattended or run.progress or run.fatal_effect:
        return False
    agent = scenario.agent_run_of(run)
    # Without the agent's own log, a pending effect may be work that was still under way.
    return agent.has_completed if agent else not run.pending


def _silent_observation(scenario: Scenario, run: SdkRun, file: SessionFile) -> Observation:
    chain, last, last_line = scenario.chain_of[run], run.journal[-1], scenario.remember(last_stop_line)
    agent = chain.agent_run
    if any(hook.is_stop and (hook.ts or 0) >= stop_log.as_logged(run.updated) for hook in chain.hooks):
        message = (
            f"The hooks CLI got a stop event, but the SDK's stop handler never ran for session {file.session}"
        )
    else:
        message = f"The stop hook never fired for session {file.session}"
    if run.stops:
        message += " after its last block"
    message += f". The session is active and rightly bound to run {run.id}"
    if agent:
        message += ", and its turn ended normally"
    return Observation(
        f"{message}, but neither the stop log nor the journal has a stop after {last.type}.",
        [file.active.cite, last.cite, agent.cite if agent else None, last_line.cite if last_line else None],
        ids(file.session, run),
        certain=bool(agent),
    )


@rule(
    "stop.spin",
    "hook_handling",
    "error",
    "Read the agent's replies to the blocks: the agent cannot do the pending task, or does not see it.",
    symptoms=[Symptom.MISSING_ENDING, Symptom.LOOPING_STOP_HOOK],
    impacts=[Impact.BLOCKS_SESSION_PROGRESS],
)
def spin(scenario: Scenario) -> Iterator[Observation]:
    """The stop hook blocked five or more times in a row, with no effect event in the journal between the blocks."""
    for run in scenario.sdk_runs:
        if len(run.stops) >= _MIN_REPEATS and not run.is_bare:
            for blocks in _block_streaks(run):
                if len(blocks) >= _MIN_REPEATS:
                    yield _spin_observation(scenario, run, blocks)


def _block_streaks(run: SdkRun) -> list[list[StopEvent]]:
    """The journal's blocks, split into groups at each progress event or other stop decision. A group may be empty."""
    found: list[list[StopEvent]] = [[]]
    for event in run.journal:
        if isinstance(event, StopEvent) and event.is_block:
            found[-1].append(event)
        elif isinstance(event, StopEvent) or event.is_progress:
            found.append([])
    return found


def _spin_observation(scenario: Scenario, run: SdkRun, blocks: list[StopEvent]) -> Observation:
    first, last = blocks[0], blocks[-1]
    severity = _severity_at(run, last)
    effect = run.effects.get(last.effect_id)
    if not effect and run.pending and not severity:
        effect = run.pending[0]
    message = f"The stop hook of run {run.id} spins: {len(blocks)} blocks in a row"
    if first.ts and last.ts and last.ts >= first.ts:
        message += f" in {duration(last.ts - first.ts)}"
    message += f" (journal {first.seq} to {last.seq}) with no work between them"
    if effect:
        message += f" while {effect.label} stayed pending"
    elif severity == "warning":
        message += f" after the run had {run.state}"
    elif not run.effects:
        message += ", and the run never asked for its first task"
    remedy = _spin_remedy(scenario, run, effect) if severity is None else Remedy("")
    return Observation(
        f"{message}.",
        [first.decision.cite, last.decision.cite, effect.cite if effect else None],
        ids(run, effect),
        advice=remedy.advice,
        fix=remedy.fix,
        choices=remedy.choices,
        severity=severity,
    )


def _spin_remedy(scenario: Scenario, run: SdkRun, effect: Effect | None) -> Remedy:
    if effect is None:
        return Remedy(
            "The hook works, but no iteration gets as far as the journal. Iterate by hand to see the error: often the "
            "process file does not load.",
            fixes.iterate(scenario, run),
        )
    if effect.is_sleep:
        return Remedy(
            "The run only sleeps. End the agent's session, and iterate the run when the sleep is over."
        )
    if effect.is_finished:
        return fixes.post_finished(scenario, run, [effect])
    advice = (
        "Read the agent's replies to the blocks: the agent cannot do the pending task, or does not see it. "
        "Do the task yourself and "
        "post its result with task:post."
    )
    if run.is_v6_or_later:
        advice += (
            " To give the run up, use run:halt with --final-status failed; without that it records a success."
        )
    return Remedy(advice)


@rule(
    "stop.guard",
    "hook_handling",
    "error",
    f"If the run was making progress, start the session's count again, with a higher limit if it hit that. {RESUMES}",
    symptoms=[Symptom.LOOPING_STOP_HOOK],
    impacts=[Impact.STALLS_THE_RUN],
)
def guard(scenario: Scenario) -> Iterator[Observation]:
    """The stop hook let the agent stop before its run had completed, because the session reached its iteration limit
    or iterated too fast.
    """
    for run in scenario.sdk_runs:
        if run.is_bare:
            continue
        for release in stop_log.guard_releases(scenario, run):
            severity = _severity_at(run, release.stop) if release.stop else None
            if release.stop and not run.has_ended and stop_log.was_resumed(scenario, run, release.stop):
                severity = "info"
            state = run.state if severity == "warning" else "unfinished"
            limit = max(2 * release.limit, _USUAL_MAX_ITERATIONS) if release.limit else None
            remedy = Remedy(
                "", () if severity else fixes.resume(scenario, run, release.session, max_iterations=limit)
            )
            if len(next(filter(None, reversed(_block_streaks(run))), ())) >= _MIN_REPEATS:
                remedy = remedy.as_choice("Once the agent can do the task, since it would spin again")
            if state != "completed":
                yield Observation(
                    f"The stop hook let go of {state} run {run.id} because {release.meaning} ({release.reason}, "
                    f"iteration {release.iteration}).",
                    [release.reason.cite],
                    ids(run),
                    fix=remedy.fix,
                    choices=remedy.choices,
                    severity=severity,
                    signature=release.reason,
                )


@rule(
    "stop.block-ignored",
    "hook_handling",
    "error",
    "Capture the stop handler's result and the hook's rendered output; the block is probably lost between them.",
    symptoms=[Symptom.INEFFECTIVE_STOP_HOOK],
    impacts=[Impact.STALLS_THE_RUN, Impact.FAILS_THE_TEST],
)
def block_ignored(scenario: Scenario) -> Iterator[Observation]:
    """The journal of an unfinished run ends with a block by the stop hook, but its agent-mux run completed without
    any further action by the agent.
    """
    for run in unfinished_runs(scenario):
        agent, last = scenario.agent_run_of(run), run.last_event
        if not (isinstance(last, StopEvent) and last.is_block):
            continue
        if agent and agent.has_completed and (agent.last_action_time or 0) <= (last.ts or 0):
            yield Observation(
                f"The stop hook blocked to keep run {run.id} going (journal {last.seq}), but {agent.label} "
                "ended as completed, and the agent did nothing after the block.",
                [last.decision.cite, agent.cite],
                ids(run, agent, agent.session),
            )


@rule(
    "stop.pace", "hook_handling", "info", "Compare the session's iterations with the journal in the timeline."
)
def pace(scenario: Scenario) -> Iterator[Observation]:
    """The session of an unfinished run averages under 3 s per iteration, or has been idle for over 30 minutes."""
    for run in unfinished_runs(scenario):
        for file in scenario.sessions.files_of_run.get(run.id, ()):
            seconds = file.iteration_seconds.value
            idle = scenario.age(max(file.last_iteration_at.value or 0, run.updated or 0))
            if len(seconds) >= _MIN_REPEATS and mean(seconds) < _QUICK_SECONDS:
                message = (
                    f"Session {file.session} iterates every {mean(seconds):.1f} s, too fast for real work."
                )
                yield Observation(message, [file.iteration_seconds.cite], ids(file.session), signature="fast")
            elif file.active and idle > IDLE_MILLIS:
                message = f"Session {file.session} is still active, but idle for {duration(idle)}."
                yield Observation(message, [file.last_iteration_at.cite], ids(file.session), signature="idle")
