"""What went wrong inside an SDK run without ending it."""

from collections import Counter
from collections.abc import Iterator

from evtui import values
from evtui.formats import sdk_cli, sdk_runs
from evtui.formats.sdk_runs import TERMINAL_STATES
from evtui.model import Cite, Scenario, complaints
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.runs import SdkRun
from evtui.rules.causes import Impact, Symptom
from evtui.rules.naming import ids
from evtui.rules.phrases import gist, quote
from evtui.rules.rule import Observation, rule
from evtui.store import Artifact
from evtui.text import count, listing

_LARGE_FILE = 10_000_000
_LARGE_RUN = 500_000_000


def _ended_it(run: SdkRun, effect: Effect) -> bool:
    """The finding about the run's ending already names it."""
    return effect is run.fatal_effect and (
        run.state == "failed" or (not run.has_ended and effect.status == "error" and not run.pending)
    )


def _retry(run: SdkRun, effect: Effect) -> Effect | None:
    """A later pass of the same task. Tasks that were requested side by side are no retries of each other."""
    closed = (effect.resolution.seq or 0) if effect.resolution else 0
    return next(
        (
            other
            for other in run.effects.values()
            if other.task == effect.task
            and other.request
            and (other.request.seq or 0) > closed
            and other.status == "ok"
            and not other.has_failed
        ),
        None,
    )


@rule(
    "sdk.failed-gate",
    "sdk_run",
    "warning",
    "Do not trust this run's result. Have the process check exitCode or success, and retry or fail.",
)
def failed_gate(scenario: Scenario) -> Iterator[Observation]:
    """A result posted as `ok` holds an unexpected exit code or `success: false`. After a passing retry it is a note."""
    for run in scenario.sdk_runs:
        for effect in run.effects.values():
            if not effect.hidden_failure or _ended_it(run, effect):
                continue
            said = complaints.telling_line(values.string(effect.value, "stderr|stdout|error.message|error"))
            retry = _retry(run, effect)
            after = f"Effect {retry.id} passed it later" if retry else "It did not pass afterwards"
            yield Observation(
                f"In run {run.id}, {effect.label} was posted as ok but failed with {effect.hidden_failure}"
                f"{said and f': {quote(said)}'}. "
                f"{after}{', yet the run completed' * (not retry and run.state == 'completed')}.",
                [Cite(effect.result, "result") if effect.result else None, effect.cite],
                ids(run, effect),
                severity="info" if retry else None,
                signature="retried" if retry else f"{run.process} {effect.task}",
            )


@rule("sdk.caught-error", "sdk_run", "info", "Nothing, if the process is meant to go on after it.")
def caught_error(scenario: Scenario) -> Iterator[Observation]:
    """A task ended in an error, a breakpoint was refused or the process threw, and the run went on."""
    for run in scenario.sdk_runs:
        for effect in run.effects.values():
            if effect.status == "error" and not _ended_it(run, effect):
                said = f"Run {run.id} went on after {effect.label} ended in the error {quote(effect.error)}."
                yield Observation(said, [effect.cite], ids(run, effect), signature="task")
            elif effect.is_refused and not _ended_it(run, effect):
                said = f"In run {run.id}, a person refused the breakpoint {effect.id}."
                yield Observation(said, [effect.cite], ids(run, effect), signature="breakpoint")
        for event in run.of_type("RUN_FAILED", "PROCESS_RUNTIME_ERROR") if run.state != "failed" else ():
            said = f"Run {run.id} recovered from {event.type}: {quote(event.string('data.error.message'))}."
            yield Observation(said, [Cite(event, "data.error")], ids(run), signature="process")


@rule("sdk.gate-skipped", "sdk_run", "info", "Run it interactively if someone must approve these.")
def gate_skipped(scenario: Scenario) -> Iterator[Observation]:
    """A non-interactive run approved its breakpoints by itself."""
    for run in scenario.sdk_runs:
        if skipped := [
            e for e in run.of_type("PROCESS_LOG") if e.string("data.label") == "breakpoint:skipped"
        ]:
            gates = listing(dict.fromkeys(quote(event.string("data.message"), 80) for event in skipped), 3)
            yield Observation(
                f"Run {run.id} skipped {count(len(skipped), 'breakpoint')} that nobody approved: {gates}.",
                [Cite(event, "data.message") for event in skipped],
                ids(run),
            )


@rule(
    "sdk.sealed",
    "sdk_run",
    "warning",
    "Do not count it as a success; see where the journal stood before it.",
    symptoms=[Symptom.CONTRADICTION],
)
def sealed(scenario: Scenario) -> Iterator[Observation]:
    """A run's RUN_COMPLETED is an operator's seal, or says `success: false`."""
    for run in scenario.sdk_runs:
        ending = run.ending
        if ending and run.state == "completed":
            reason = ending.string("data.manual_seal_reason")
            if reason or ending.get("data.result.success") is False:
                reason = reason or ending.string("data.reason") or "success: false"
                said = f"Run {run.id} is marked completed, but its process did not finish: {quote(reason)}."
                yield Observation(said, [Cite(ending, "data")], ids(run))


@rule(
    "sdk.unsuccessful",
    "sdk_run",
    "warning",
    "Do not count it as a success; state/output.json has its reasons.",
)
def unsuccessful(scenario: Scenario) -> Iterator[Observation]:
    """A run completed, and its process returned `success: false`."""
    for run in scenario.sdk_runs:
        for output in run.files if run.state == "completed" else ():
            if output.artifact.name.lower() == "output.json" and output.get("success") is False:
                reason = output.string("error.message|error|reason")
                said = f"Run {run.id} completed with success: false{reason and f': {quote(reason)}'}."
                yield Observation(said, [Cite(output, "success")], ids(run), signature=run.process)


@rule(
    "sdk.repeated-ending",
    "sdk_run",
    "info",
    "Nothing; version 0.0.187 appends one at each further iteration.",
)
def repeated_ending(scenario: Scenario) -> Iterator[Observation]:
    """A journal has the same terminal event more than once."""
    for run in scenario.sdk_runs:
        for type, times in Counter(event.type or "" for event in run.of_type(*TERMINAL_STATES)).items():
            if times > 1:
                said = f"Run {run.id} has {type} {times} times."
                yield Observation(said, [Cite(event, "type") for event in run.of_type(type)], ids(run))


@rule(
    "sdk.process-changed",
    "sdk_run",
    "warning",
    "Start a new run after editing a process file, or give its tasks stable keys. Steps are replayed by position.",
    impacts=[Impact.FAILS_THE_RUN, Impact.STALLS_THE_RUN, Impact.REPEATS_RECORDS],
)
def process_changed(scenario: Scenario) -> Iterator[Observation]:
    """The process file changed during a run, and a task was then requested again. The change alone is a note."""
    for run in scenario.sdk_runs:
        for change in run.of_type("PROCESS_CODE_HASH_CHANGED")[:1]:
            at = run.journal.index(change)
            before, after = (
                [e for e in part if e.type == "EFFECT_REQUESTED"]
                for part in (run.journal[:at], run.journal[at:])
            )
            keys, tasks = (
                {event.string(f"data.{key}"): event for event in before}
                for key in ("invocationKey", "taskId")
            )
            same = [(keys[key], e) for e in after if (key := e.string("data.invocationKey")) and key in keys]
            shifted = [
                (tasks[task], e)
                for e in after
                if (task := e.string("data.taskId")) in tasks and not task.startswith("__sdk")
            ]
            said = f"The process file of run {run.id} changed at journal event {change.seq}"
            if repeats := same or shifted:
                first, again = repeats[0]
                how = (
                    "under the same key"
                    if same
                    else f"as step {again.string('data.stepId')}, after {first.string('data.stepId')}"
                )
                yield Observation(
                    f"{said}, and task {again.string('data.taskId')} was then requested again {how}.",
                    [Cite(change), Cite(first, "data.invocationKey"), Cite(again, "data.invocationKey")],
                    ids(run),
                    certain=bool(same),
                    signature=run.process,
                    impacts=None if same else (),
                )
            else:
                yield Observation(f"{said}.", [Cite(change)], ids(run), severity="info")


@rule(
    "sdk.stale-cache",
    "sdk_run",
    "warning",
    "Run run:rebuild-state. The journal is the truth; the cache only has to catch up.",
    symptoms=[Symptom.LOOSE_END, Symptom.UNREAD_RUN],
    impacts=[Impact.IDLES_THE_RUN],
)
def stale_cache(scenario: Scenario) -> Iterator[Observation]:
    """The state cache misses a resolution or an ending, or its head is another event."""
    for run in scenario.sdk_runs:
        cache = run.file(sdk_runs.RUN_STATE)
        if (
            not cache
            or (head := values.integer(cache.data, "journalHead.seq")) is None
            or scenario.is_going(run)
        ):
            continue
        missed = [e for e in run.of_type("EFFECT_RESOLVED", *TERMINAL_STATES) if (e.seq or 0) > head]
        at_head, ulid = (
            [event for event in run.journal if event.seq == head],
            cache.string("journalHead.ulid"),
        )
        if missed:
            said = f"stops at event {head}, before {missed[0].type} ({missed[0].seq})"
        elif at_head and ulid and not any(ulid.lower() in event.artifact.name.lower() for event in at_head):
            said = f"names another event {head} ({ulid}) than the journal has"
        else:
            continue
        yield Observation(
            f"The state cache of run {run.id} {said}.",
            [Cite(cache, "journalHead"), *map(Cite, (missed or at_head)[:1])],
            ids(run),
        )


@rule(
    "sdk.lock",
    "sdk_run",
    "warning",
    "If that process is gone, delete run.lock; current releases do so themselves.",
    symptoms=[Symptom.STALLED_RUN, Symptom.LOOSE_END],
    impacts=[Impact.BLOCKS_THE_SDK, Impact.STALLS_THE_RUN],
)
def lock(scenario: Scenario) -> Iterator[Observation]:
    """A run's lock was still held when the evidence was captured."""
    for run in scenario.sdk_runs:
        if (held := run.file(sdk_runs.RUN_LOCK)) and not scenario.is_live:
            owner = f"{held.string('owner') or 'its writer'} (pid {held.string('pid') or 'unknown'})"
            yield Observation(
                f"Run {run.id} is locked by {owner}, which was killed or was still running at capture.",
                [Cite(held)],
                ids(run),
            )


@rule(
    "sdk.command-failed",
    "sdk_run",
    "info",
    "Check the command's arguments against task:list and run:status.",
    symptoms=[Symptom.REFUSED_COMMAND],
)
def command_failed(scenario: Scenario) -> Iterator[Observation]:
    """A `babysitter` command printed an error. It is an error where it left no run at all."""
    for record in scenario.lines(sdk_cli.CLI_STDERR, sdk_cli.CLI_ERROR):
        said = record.string("message") or record.text
        if (
            (record.is_json or said.startswith("["))
            and not complaints.is_about_install(record)
            and "process-error" not in said
        ):
            runs = [run for run in scenario.sdk_runs if run.id in said]
            yield Observation(
                f"A babysitter command failed: {quote(said)}.",
                [Cite(record)],
                ids(*runs),
                severity=None if scenario.sdk_runs else "error",
                signature=gist(said),
            )
    for line in scenario.documents(sdk_cli.SDK_LOG):
        if line.string("level").lower() == "error":
            yield Observation(
                f"{line.artifact.name} has an error: {quote(line.string('msg'))}.",
                [Cite(line)],
                signature="log",
            )


@rule("sdk.large-run", "sdk_run", "info", "Keep large outputs outside the run, and post a path to them.")
def large_run(scenario: Scenario) -> Iterator[Observation]:
    """A run has a file over 10 MB, or more than 500 MB in all."""
    sizes: Counter[Artifact] = Counter()
    for record in scenario.lines(*sdk_runs.FORMATS):
        sizes[record.artifact] += len(record.text)
    totals: Counter[str] = Counter()
    for artifact, size in sizes.items():
        totals[artifact.home or ""] += size
        if size > _LARGE_FILE and (first := scenario.store.first_record(artifact)):
            yield Observation(f"{artifact.path} is {size / 1e6:.0f} MB.", [Cite(first)], signature="file")
    for run in scenario.sdk_runs:
        if (size := totals[run.home or ""]) > _LARGE_RUN:
            yield Observation(
                f"Run {run.id} takes {size / 1e6:.0f} MB.", [run.cite], ids(run), signature="run"
            )
