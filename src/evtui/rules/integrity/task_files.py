"""Rules that compare an SDK run's other files with its journal."""

from collections.abc import Iterator

from evtui.analysis.scenario import Scenario
from evtui.model.facts import Cite, Text
from evtui.model.sdk import checksums
from evtui.model.sdk.journal import CREATION
from evtui.model.sdk.outputs import CreateOutput, of_kind
from evtui.model.sdk.runs import SdkRun
from evtui.rules.causes import Symptom
from evtui.rules.naming import ids
from evtui.rules.rule import Observation, rule
from evtui.text import count, listing

_EXCUSES = {"masked": " since a secret in it was masked", "reformatted": " since it was re-indented"}


@rule(
    "task.result-differs",
    "integrity",
    "error",
    "The file was edited or belongs to another effect. A replay reads the file, so it may not do "
    "what the journal says.",
    symptoms=[Symptom.CONFLICTING_RECORDS],
)
def result_differs(scenario: Scenario) -> Iterator[Observation]:
    """The effect, task or status in a `task.json` or `result.json` differs from the journal's. The finding is a note
    if the journal was repaired.
    """
    for run in scenario.sdk_runs:
        if not run.journal:
            continue
        for effect in run.effects.values():
            for found, expected in effect.contradictions():
                cite = found.cite
                yield Observation(
                    f"For {effect.label} of run {run.id}, {cite.record.artifact.name} has {cite.field} {found}, "
                    f"but the journal has {expected}.",
                    [cite, effect.cite],
                    ids(run, effect),
                    severity="info" if run.backups else None,
                    signature=cite.field,
                )


@rule(
    "task.missing-result",
    "integrity",
    "warning",
    "Capture tasks/ whole. The SDK cannot replay the run without it.",
    symptoms=[Symptom.MISSING_DATA],
    verdict="incomplete",
)
def missing_result(scenario: Scenario) -> Iterator[Observation]:
    """A resolved effect has no `result.json`, although other results were captured."""
    for run in scenario.sdk_runs:
        resolved = [e for e in run.effects.values() if e.resolution and e.status != "cancelled"]
        missing = [effect for effect in resolved if not effect.has_result_file]
        was_captured = len(missing) < len(resolved) or any(effect.definition for effect in missing)
        if missing and was_captured and not scenario.is_in_progress(run):
            yield Observation(
                f"Run {run.id} lacks the result.json of {listing((effect.label for effect in missing), 3)}.",
                [effect.closings[0].result_file.cite for effect in missing],
                ids(run, *missing[:20]),
            )


@rule("task.blob", "integrity", "error", "Get the file again from the workspace; it was changed or cut.")
def blob(scenario: Scenario) -> Iterator[Observation]:
    """A blob, which holds a task's large value, does not match the SHA-256 in its file name. The finding is a note if
    the blob was masked, re-indented or not captured.
    """
    for run in scenario.sdk_runs:
        for effect in run.effects.values():
            blobs = effect.blobs
            if effect.result and effect.result.is_in_blob and not blobs:
                yield Observation(
                    f"The result of {effect.label} is in a blob that was not captured.",
                    [effect.result.value_file.cite],
                    ids(run, effect),
                    advice="Capture tasks/*/blobs/, which the run's .gitignore leaves out.",
                    severity="info",
                )
            for record in blobs:
                if (state := checksums.blob_state(scenario, record)) not in ("valid", "absent"):
                    excuse = _EXCUSES.get(state, "")
                    yield Observation(
                        f"The blob of {effect.label} in run {run.id} does not have the SHA-256 in its name{excuse}.",
                        [Cite(record)],
                        ids(run, effect),
                        severity="info" if excuse else None,
                        signature="digest",
                    )


@rule("task.stray", "integrity", "info", "Often an agent wrote its output under a mistyped effect ID.")
def stray(scenario: Scenario) -> Iterator[Observation]:
    """A run has a task folder that no journal event requests."""
    for run in scenario.sdk_runs:
        if run.stray_tasks and run.journal and not scenario.is_in_progress(run):
            yield Observation(
                f"Run {run.id} has {count(len(run.stray_tasks), 'task folder')} that no event requests: "
                f"{listing(run.stray_tasks, 3)}.",
                [effect.cite for effect in run.stray_tasks.values()],
                ids(run),
            )


def _run_ids(run: SdkRun) -> Iterator[tuple[str, Text]]:
    """Pairs of a place that names the run and the run ID found there."""
    if run.metadata:
        yield "run.json", run.metadata.run_id
    if run.creation:
        yield CREATION, run.creation.run_id
    for output in of_kind(CreateOutput, run.outputs):
        yield "the output of run:create", output.run_id
        yield "the runDir of run:create", output.folder_name


@rule(
    "sdk.id-differs",
    "integrity",
    "error",
    "Files of two runs were mixed. Capture the run folder and its CLI output again.",
)
def id_differs(scenario: Scenario) -> Iterator[Observation]:
    """`run.json`, RUN_CREATED, and the `runId` and `runDir` printed by `run:create` do not all name the same run."""
    for run in scenario.sdk_runs:
        # An ID in brackets was redacted.
        recorded_ids = [(place, id) for place, id in _run_ids(run) if id and "[" not in id]
        if not recorded_ids:
            continue
        first_place, first = recorded_ids[0]
        for place, id in recorded_ids[1:]:
            if id != first:
                message = f"The run's ID is {first} in {first_place}, but {id} in {place}."
                yield Observation(message, [first.cite, id.cite], ids(run))
                break
