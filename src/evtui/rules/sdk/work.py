"""Rules for faults that did not end an SDK run."""

from collections import Counter
from collections.abc import Iterator

from evtui.analysis.scenario import Scenario
from evtui.analysis.sdk import leftover_files
from evtui.analysis.sdk.absent_approvers import approved_by_the_agent, automatic_answer_used
from evtui.analysis.sdk.approvals import approvals_of
from evtui.analysis.sdk.load_errors import load_errors_of
from evtui.analysis.sdk.outcomes import ended_the_run, fatal_cancellation
from evtui.model import error_patterns
from evtui.model.facts import Cite
from evtui.model.sdk.cli_errors import CliError, cli_errors, logged_errors
from evtui.model.sdk.journal import EffectRequest, ProcessChange, ProcessLog, RunEnding
from evtui.model.sdk.reports import failures_before_a_run
from evtui.model.sdk.runs import SdkRun
from evtui.rules import fixes
from evtui.rules.advice_for_tests import ADVICE_FOR_TESTS
from evtui.rules.causes import Impact, Symptom
from evtui.rules.fixes import Choice
from evtui.rules.naming import ids
from evtui.rules.phrases import quote, signature_of
from evtui.rules.rule import Observation, rule
from evtui.text import listing

_LARGE_FILE_BYTES = 10_000_000
_LARGE_RUN_BYTES = 500_000_000


@rule("sdk.caught-error", "sdk_run", "info", "No action is needed if the process is meant to go on after it.")
def caught_error(scenario: Scenario) -> Iterator[Observation]:
    """A run continued after a task or a child run ended in an error, a task was cancelled, a breakpoint was refused,
    or the process threw.
    """
    for run in scenario.sdk_runs:
        for effect in run.effects.values():
            went_wrong = effect.status in ("error", "cancelled") or effect.is_refused
            if not went_wrong or ended_the_run(run, effect):
                continue
            child = run.children.get(effect.id)
            if effect.status == "error":
                failed = f"its child run {child.id} ({child.process})" if child else effect.label
                message = f"Run {run.id} went on after {failed} ended in the error {quote(effect.error)}."
                yield Observation(message, [effect.cite], ids(run, effect, child), signature="task")
            elif effect.is_refused and not approvals_of(scenario, run).was_passed_over(effect):
                message = f"In run {run.id}, a person refused the breakpoint {effect.id}."
                yield Observation(message, [effect.cite], ids(run, effect), signature="breakpoint")
            elif effect.status == "cancelled" and effect is not fatal_cancellation(scenario, run):
                message = f"In run {run.id}, {effect.label} was cancelled."
                yield Observation(message, [effect.cite], ids(run, effect), signature="cancelled")
        for ending in run.events(RunEnding):
            if ending.state == "failed" and run.state != "failed":
                message = f"Run {run.id} recovered from {ending.type}: {quote(ending.error)}."
                yield Observation(message, [ending.error.cite], ids(run), signature="process")


@rule("sdk.gate-skipped", "sdk_run", "info", "Run it interactively if someone must approve these.")
def gate_skipped(scenario: Scenario) -> Iterator[Observation]:
    """A non-interactive run approved its breakpoints automatically. The finding is a warning if the process used the
    automatic answer as if a person had written it, in its result or in a task's input.
    """
    for run in scenario.sdk_runs:
        if skipped := [line for line in run.events(ProcessLog) if line.is_skipped_breakpoint]:
            # Each replay of the process logs its breakpoints again, so the lines do not give their number.
            gates = listing(dict.fromkeys(quote(line.message, 80) for line in skipped), 3)
            message = f"Run {run.id} skipped breakpoints that nobody approved: {gates}."
            cites = [line.message.cite for line in skipped]
            if used := automatic_answer_used(run):
                yield Observation(
                    f"{message} The process took the automatic answer for a person's, and put {quote(used)} in "
                    f"{used.cite.field} of {used.cite.record.artifact.name}.",
                    [used.cite, *cites],
                    ids(run),
                    advice="Review what the run produced. This process needs a person's answer, so run it "
                    "interactively.",
                    severity="warning",
                )
            else:
                yield Observation(message, cites, ids(run))


@rule(
    "sdk.self-approved",
    "sdk_run",
    "warning",
    "Review what the run did after the breakpoint. Have the prompt say to ask you at each breakpoint, or create the "
    "run with "
    "--non-interactive if nobody needs to approve.",
)
def self_approved(scenario: Scenario) -> Iterator[Observation]:
    """The journal has a breakpoint's approval, but the transcript shows that the agent posted it with no prompt or
    answer from a person since the breakpoint was requested, and that it was not told to approve.
    """
    for run in scenario.sdk_runs:
        for effect, post in approved_by_the_agent(scenario, run):
            yield Observation(
                f"In run {run.id}, the agent itself approved the breakpoint {quote(effect.heading, 120)}. Its "
                "transcript has no answer from a person between the request and the approval.",
                [post.input.cite, effect.cite],
                ids(run, effect),
                certain=False,
                signature=run.process,
            )


@rule(
    "sdk.repeated-ending",
    "sdk_run",
    "info",
    "No action is needed; version 0.0.187 appends one at each further iteration.",
)
def repeated_ending(scenario: Scenario) -> Iterator[Observation]:
    """A journal has the same terminal event more than once."""
    for run in scenario.sdk_runs:
        endings = run.events(RunEnding)
        for ending_type, times in Counter(ending.type for ending in endings).items():
            if times > 1:
                cites = [ending.recorded_type.cite for ending in endings if ending.type == ending_type]
                yield Observation(f"Run {run.id} has {ending_type} {times} times.", cites, ids(run))


def _requested_again(run: SdkRun, change: ProcessChange) -> tuple[EffectRequest, EffectRequest] | None:
    """A request before the change and its repeat after the change, or None. A repeat with the same invocation key is
    preferred to a repeat that only has the same task.
    """
    at = run.journal.index(change)
    before = [event for event in run.journal[:at] if isinstance(event, EffectRequest)]
    after = [event for event in run.journal[at:] if isinstance(event, EffectRequest)]
    by_key = {request.invocation_key: request for request in before if request.invocation_key}
    by_task = {request.task: request for request in before if not request.is_built_in}
    repeats = [(by_key[again.invocation_key], again) for again in after if again.invocation_key in by_key]
    repeats += [(by_task[again.task], again) for again in after if again.task in by_task]
    return repeats[0] if repeats else None


@rule(
    "sdk.process-changed",
    "sdk_run",
    "warning",
    "Start a new run after editing a process file, or give its tasks stable keys. Steps are replayed by position.",
    impacts=[Impact.FAILS_THE_RUN, Impact.STALLS_THE_RUN, Impact.REPEATS_RECORDS],
)
def process_changed(scenario: Scenario) -> Iterator[Observation]:
    """The process file changed during a run, and a task was then requested again. The finding is a note if no task
    was requested again.
    """
    for run in scenario.sdk_runs:
        for change in run.events(ProcessChange)[:1]:
            message = f"The process file of run {run.id} changed at journal event {change.seq}"
            if not (repeat := _requested_again(run, change)):
                yield Observation(f"{message}.", [change.cite], ids(run), severity="info")
                continue
            first, again = repeat
            has_same_key = bool(first.invocation_key) and first.invocation_key == again.invocation_key
            how = "under the same key" if has_same_key else f"as step {again.step}, after {first.step}"
            yield Observation(
                f"{message}, and task {again.task} was then requested again {how}.",
                [change.cite, first.invocation_key.cite, again.invocation_key.cite],
                ids(run),
                certain=has_same_key,
                signature=run.process,
                impacts=None if has_same_key else (),
            )


@rule(
    "sdk.stale-cache",
    "sdk_run",
    "warning",
    "It does no harm: the journal is the truth, and an iteration rebuilds the cache. Rebuild it now if another tool "
    "reads it.",
    symptoms=[Symptom.MISSING_ENDING, Symptom.RUN_NOT_READ_BY_SDK],
)
def stale_cache(scenario: Scenario) -> Iterator[Observation]:
    """A run's state cache lacks an event although an iteration ran after that event, or the cache's last event is not
    the one that the journal has under that number.
    """
    for run in scenario.sdk_runs:
        cache = run.cache
        if not cache or (head := cache.head_seq.value) is None or scenario.is_in_progress(run):
            continue
        # A repair gives every event a new ULID, and the cache of a journal that does not load cannot be rebuilt.
        if run.backups or load_errors_of(scenario, run):
            continue
        at_head = [event for event in run.journal if event.seq == head]
        if missed := cache.missed(run.journal):
            fault = f"stops at event {head}, before {missed.type} ({missed.seq})"
        elif at_head and cache.head_ulid and not any(map(cache.names, at_head)):
            fault = f"names another event {head} ({cache.head_ulid}) than the journal has"
        else:
            continue
        yield Observation(
            f"The state cache of run {run.id} {fault}.",
            [cache.head, (missed or at_head[0]).cite],
            ids(run),
            fix=fixes.rebuild_state(scenario, run),
        )


@rule(
    "sdk.lock",
    "sdk_run",
    "warning",
    "See whether that OS process is still running. If it is working on this run, wait for it and do nothing else.",
    symptoms=[Symptom.STALLED_RUN, Symptom.MISSING_ENDING],
    impacts=[Impact.BLOCKS_SDK_COMMANDS, Impact.STALLS_THE_RUN],
)
def lock(scenario: Scenario) -> Iterator[Observation]:
    """A run's lock was still held when the evidence was captured, or the lock file names no process."""
    if scenario.is_live:
        return
    for run in scenario.sdk_runs:
        held = run.lock
        if held and held.pid:
            yield Observation(
                f"Run {run.id} is locked by {held.owner or 'its writer'} (pid {held.pid}), which was killed or was "
                "still running at capture.",
                [held.cite],
                ids(run),
                choices=[
                    Choice(
                        f"If process {held.pid} has ended",
                        () if run.has_ended else fixes.iterate(scenario, run),
                    ),
                    Choice("If that pid is now another program's", fixes.clear_lock(scenario, run)),
                ],
            )
        elif leftover_files.has_nameless_lock(scenario, run):
            yield Observation(
                f"Run {run.id} has a run.lock that names no process ID, so the SDK can neither take it nor clear it.",
                [held.cite if held else run.cite],
                ids(run),
                advice="A program was killed while it took the lock. Move the file away.",
                fix=fixes.clear_lock(scenario, run),
            )


def _advice_for(scenario: Scenario, error: CliError) -> str:
    if scenario.claims_to_be_test and (error.is_about_binding or error.is_about_held_session):
        return ADVICE_FOR_TESTS["session.not-bound" if error.is_about_binding else "session.held-by-old-run"]
    if error.is_about_binding:
        return (
            "Let the harness give its own session ID to run:create, with no option for it. To bind a run that exists, "
            "use session:resume with the session's ID and the run's: it needs no session file."
        )
    if error.is_about_held_session:
        return "The session belongs to another run. session:resume with the new run's ID takes it over."
    return ""


@rule(
    "sdk.command-failed",
    "sdk_run",
    "info",
    "Check the command's arguments against task:list and run:status.",
    symptoms=[Symptom.FAILED_SDK_COMMAND],
)
def command_failed(scenario: Scenario) -> Iterator[Observation]:
    """A `babysitter` command printed or logged an error. A printed one is an error if the evidence has no run."""
    for error in cli_errors(scenario):
        if error.is_command_failure and not error_patterns.is_about_install(error):
            runs = [run for run in scenario.sdk_runs if run.id in error.wording]
            outcome = f"was refused with {error.code}" if error.code else "failed"
            yield Observation(
                f"A babysitter command {outcome}: {quote(error.wording)}.",
                [error.cite],
                ids(*runs),
                advice=_advice_for(scenario, error),
                severity=None if scenario.sdk_runs else "error",
                signature=signature_of(error.wording),
            )
    for progress in failures_before_a_run(scenario):
        yield Observation(
            f"babysitter-agent failed before it created a run: {quote(progress.error)}.",
            [progress.error.cite],
            advice="Fix what the error names, then start it again.",
            severity=None if scenario.sdk_runs else "error",
            signature=signature_of(progress.error),
        )
    for line in logged_errors(scenario):
        message = f"{line.artifact.name} has an error: {quote(line.message)}."
        yield Observation(message, [line.cite], signature="log")


@rule("sdk.large-run", "sdk_run", "info", "Keep large outputs outside the run, and post a path to them.")
def large_run(scenario: Scenario) -> Iterator[Observation]:
    """A run has a file over 10 MB, or more than 500 MB of files in total."""
    totals: Counter[str] = Counter()
    for artifact, size in leftover_files.file_sizes(scenario).items():
        totals[artifact.home or ""] += size
        if size > _LARGE_FILE_BYTES and (first := scenario.first_record(artifact)):
            yield Observation(f"{artifact.path} is {size / 1e6:.0f} MB.", [Cite(first)], signature="file")
    for run in scenario.sdk_runs:
        if run.home and (size := totals[run.home]) > _LARGE_RUN_BYTES:
            yield Observation(
                f"Run {run.id} takes {size / 1e6:.0f} MB.", [run.cite], ids(run), signature="run"
            )
