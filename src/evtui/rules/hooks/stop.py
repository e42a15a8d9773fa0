"""The stop hook, which keeps an agent working until its run ends."""

import re
from collections.abc import Iterator
from itertools import groupby
from statistics import mean

from evtui import values
from evtui.formats import sdk_cli
from evtui.formats.sdk_runs import STOP_HOOK, TERMINAL_STATES
from evtui.model import Cite, Scenario
from evtui.model.hooks.invocation import STOP_PHASE
from evtui.model.scenario import IDLE_MILLIS
from evtui.model.sdk.runs import SdkRun
from evtui.rules.causes import Impact, Symptom
from evtui.rules.hooks.handling import exit_code
from evtui.rules.naming import ids
from evtui.rules.phrases import quote
from evtui.rules.rule import Observation, Severity, rule
from evtui.rules.session.binding import stray_lookups, turn_end
from evtui.store import Record
from evtui.text import duration

_THROWN = re.compile(r"\w*Error\b")
_ONE_INVOCATION_MILLIS = 2000
_SPIN = 5
_GUARDS = {
    "max_iterations_reached": "it reached its iteration limit",
    "iteration_too_fast": "its iterations came too fast",
}
_QUICK_SECONDS = 3


def _is_block(event: Record) -> bool:
    return event.type == STOP_HOOK and event.string("data.decision") == "block"


def _is_progress(event: Record) -> bool:
    return (event.type or "").startswith("EFFECT_") or event.type in TERMINAL_STATES


def _severity_at(run: SdkRun, event: Record) -> Severity | None:
    """A note if the run went on afterwards, and a warning if it had ended."""
    if any(map(_is_progress, run.journal[run.journal.index(event) :])):
        return "info"
    return "warning" if run.has_ended else None


def _unattributed(scenario: Scenario) -> list[Record]:
    """Stop log lines that no session's lines follow: a hook that died before it knew its session, or its wrapper."""
    found: list[Record] = []
    next_session = values.LATEST_TIME
    for line in reversed(scenario.stop_lines):
        if line.session:
            next_session = line.record.ts or 0
        elif next_session - (line.record.ts or 0) > _ONE_INVOCATION_MILLIS or exit_code(line.record):
            found.append(line)
    return found[::-1]


def _cut_short(scenario: Scenario, run: SdkRun) -> list[Record]:
    times = turn_end(scenario, run)
    return [line for line in scenario.remember(_unattributed) if (line.ts or 0) in times]


def _crashes(scenario: Scenario) -> list[Record]:
    logs = [log for log in scenario.files(sdk_cli.SHELL_LOG) if "stop" in log.name and "stderr" in log.name]
    return [line for line in scenario.store.records_of(logs) if _THROWN.match(line.text)]


@rule(
    "stop.failed",
    "hook_handling",
    "error",
    "Run the stop hook's command by hand with a payload on its stdin, and read its stderr.",
    symptoms=[Symptom.FAILED_PROGRAM],
    impacts=[Impact.STOPS_THE_LOOP],
)
def failed(scenario: Scenario) -> Iterator[Observation]:
    """An unfinished run's journal lacks its last stop, and the stop hook logged an error or an exit code."""
    crashes = _crashes(scenario)
    for run in scenario.sdk_runs:
        if run.has_ended or run.is_bare or not scenario.bound[run] or run.journal[-1:] == run.stops[-1:]:
            continue
        own = (
            line.record for each in scenario.bound[run] for line in scenario.sessions.stop_lines.get(each, ())
        )
        lines = [
            *(line for line in own if (line.ts or 0) in turn_end(scenario, run)),
            *_cut_short(scenario, run),
        ]
        # Its stderr has no times, so that is held only against the newest run.
        untimed = crashes if run is scenario.sdk_runs[-1] and not scenario.is_going(run) else []
        if errors := [*untimed[-1:], *(line for line in lines if line.type == "ERROR" or exit_code(line))]:
            yield Observation(
                f"The stop hook failed instead of continuing run {run.id}: "
                f"{quote(errors[0].string('message') or errors[0].text)}.",
                [*map(Cite, errors), run.cite],
                ids(run, *scenario.bound[run]),
                certain=bool(errors[0].string("sessionId")),
            )


@rule(
    "stop.silent",
    "hook_handling",
    "error",
    "Check in this order: the plugin is installed and enabled, its Stop hook is registered, the script is "
    "executable, and babysitter is on the hook's PATH.",
    symptoms=[Symptom.SILENT_STOP, Symptom.LOOSE_END],
    impacts=[Impact.STALLS_THE_RUN, Impact.FAILS_THE_TEST],
)
def silent(scenario: Scenario) -> Iterator[Observation]:
    """A rightly bound, unfinished run got no stop hook when its turn ended, and the stop log was collected."""
    log = scenario.lines(sdk_cli.STOP_LOG)
    for run in scenario.sdk_runs if scenario.files(sdk_cli.STOP_LOG) else ():
        file = next((file for file in scenario.sessions.files_of_run.get(run.id, ()) if file.active), None)
        if not file or not run.journal or run.has_ended or run.is_bare or scenario.is_going(run):
            continue
        last, agent, chain = run.journal[-1], scenario.agent_run_of(run), scenario.chain_of[run]
        unattended = run.metadata and run.metadata.get("nonInteractive") is True
        # Without the gateway, a pending effect may be work that was still under way.
        turn_ended = agent.exit_reason == "completed" if agent else not run.pending
        since = (run.updated or 0) // 1000 * 1000
        lines = (
            line for session in chain.all_sessions for line in scenario.sessions.stop_lines.get(session, ())
        )
        did_fire = last.type == STOP_HOOK or any((line.record.ts or 0) >= since for line in lines)
        did_fire = did_fire or bool(_cut_short(scenario, run) or _crashes(scenario))
        is_misbound = file.session not in chain.sessions or stray_lookups(scenario, run)
        if unattended or run.progress or run.fatal_effect or not turn_ended or did_fire or is_misbound:
            continue
        fired = [hook for hook in chain.hooks if hook.phase == STOP_PHASE and (hook.ts or 0) >= since]
        lead = (
            "The hooks CLI got a stop event, but the SDK's stop handler never ran"
            if fired
            else "The stop hook never fired"
        )
        yield Observation(
            f"{lead} for session {file.session}{' after its last block' if run.stops else ''}. The session is active "
            f"and rightly bound to run {run.id}{', and its turn ended normally' if agent else ''}, but neither the "
            f"stop log nor the journal has a stop after {last.type}.",
            [Cite(file.record, "active"), Cite(last), agent.cite if agent else None, *map(Cite, log[-1:])],
            ids(file.session, run),
            certain=bool(agent),
        )


@rule(
    "stop.spin",
    "hook_handling",
    "error",
    "Read the agent's replies to the blocks in the timeline: it cannot do the task or does not see it. Post "
    "the effect with task:post, or halt the run.",
    symptoms=[Symptom.LOOSE_END, Symptom.SPINNING_STOP],
    impacts=[Impact.WEARS_OUT_THE_SESSION],
)
def spin(scenario: Scenario) -> Iterator[Observation]:
    """Five or more blocks follow each other with no effect event between them."""
    for run in scenario.sdk_runs:
        if len(run.stops) < _SPIN or run.is_bare:
            continue
        relevant = (event for event in run.journal if event.type == STOP_HOOK or _is_progress(event))
        for blocks in (list(streak) for is_block, streak in groupby(relevant, _is_block) if is_block):
            if len(blocks) < _SPIN:
                continue
            first, last = blocks[0], blocks[-1]
            severity = _severity_at(run, last)
            effect = run.effects.get(last.string("data.effectId")) or (
                run.pending[0] if run.pending and not severity else None
            )
            took = (
                f" in {duration(last.ts - first.ts)}" if first.ts and last.ts and last.ts >= first.ts else ""
            )
            waiting = (
                f" while {effect.label} stayed pending"
                if effect
                else f" after the run had {run.state}" * (severity == "warning")
            )
            yield Observation(
                f"The stop hook of run {run.id} spins: {len(blocks)} blocks in a row{took} (journal {first.seq} to "
                f"{last.seq}) with no work between them{waiting}.",
                [Cite(first, "data.decision"), Cite(last, "data.decision"), effect.cite if effect else None],
                ids(run, effect),
                severity=severity,
            )


@rule(
    "stop.guard",
    "hook_handling",
    "error",
    "If the run was making progress, raise max_iterations and resume it with session:resume.",
    symptoms=[Symptom.SPINNING_STOP],
    impacts=[Impact.STALLS_THE_RUN],
)
def guard(scenario: Scenario) -> Iterator[Observation]:
    """A guard let the agent stop although its run had not completed."""
    for run in scenario.sdk_runs:
        released = [
            (Cite(stop, "data.reason"), _severity_at(run, stop))
            for stop in run.stops
            if stop.string("data.reason") in _GUARDS
        ]
        if not released and not run.has_ended:
            files = scenario.sessions.files_of_run.get(run.id, ())
            released = [
                (Cite(file.record, "metadata_hookExitReason"), None) for file in files if not file.active
            ]
        for cite, severity in released if not run.is_bare else ():
            reason = cite.record.string(cite.field)
            if reason in _GUARDS and not (run.state == "completed" and severity == "warning"):
                state = run.state if severity == "warning" else "unfinished"
                yield Observation(
                    f"The stop hook let go of {state} run {run.id} because {_GUARDS[reason]} ({reason}, iteration "
                    f"{cite.record.string('data.iteration|iteration')}).",
                    [cite],
                    ids(run),
                    severity=severity,
                    signature=reason,
                )


@rule(
    "stop.block-ignored",
    "hook_handling",
    "error",
    "Capture the stop handler's result and the hook's rendered output; the block is probably lost between them.",
    symptoms=[Symptom.SILENT_STOP],
    impacts=[Impact.STALLS_THE_RUN, Impact.FAILS_THE_TEST],
)
def block_ignored(scenario: Scenario) -> Iterator[Observation]:
    """An unfinished run's journal ends on a block, and yet its agent-mux run completed without another step."""
    for run in scenario.sdk_runs:
        agent = scenario.agent_run_of(run)
        if run.has_ended or not run.journal or not _is_block(last := run.journal[-1]) or run.is_bare:
            continue
        if agent and agent.exit_reason == "completed" and (agent.last_step_time or 0) <= (last.ts or 0):
            yield Observation(
                f"The stop hook blocked to keep run {run.id} going (journal {last.seq}), but agent-mux run {agent.id} "
                "ended as completed without another step.",
                [Cite(last, "data.decision"), agent.cite],
                ids(run, agent, agent.session),
            )


@rule(
    "stop.pace", "hook_handling", "info", "Compare the session's iterations with the journal in the timeline."
)
def pace(scenario: Scenario) -> Iterator[Observation]:
    """A session of an unfinished run iterates in under 3 s on average, or has been idle for over 30 minutes."""
    for run in scenario.sdk_runs:
        for file in (
            scenario.sessions.files_of_run.get(run.id, ()) if not run.has_ended and not run.is_bare else ()
        ):
            listed = map(values.whole, file.record.string("iteration_times").split(","))
            seconds = [number for number in listed if number is not None]
            idle = scenario.age(
                max(values.millis(file.record.get("last_iteration_at")) or 0, run.updated or 0)
            )
            if len(seconds) >= _SPIN and mean(seconds) < _QUICK_SECONDS:
                said = f"Session {file.session} iterates every {mean(seconds):.1f} s, too fast for real work."
                yield Observation(
                    said, [Cite(file.record, "iteration_times")], ids(file.session), signature="fast"
                )
            elif file.active and idle > IDLE_MILLIS:
                said = f"Session {file.session} is still active, but idle for {duration(idle)}."
                yield Observation(
                    said, [Cite(file.record, "last_iteration_at")], ids(file.session), signature="idle"
                )
