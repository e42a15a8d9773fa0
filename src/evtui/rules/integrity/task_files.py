"""Whether a run's other files agree with its journal."""

import re
from collections.abc import Iterator

from evtui import values
from evtui.formats import export, sdk_cli, sdk_runs
from evtui.masking import MASK
from evtui.model import Cite, Scenario
from evtui.model.bundles.hashing import sha256
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.runs import SdkRun
from evtui.rules.causes import Symptom
from evtui.rules.naming import ids
from evtui.rules.rule import Observation, rule
from evtui.text import count, listing

_DIGEST = re.compile(r"[0-9a-f]{64}")


def _contradictions(effect: Effect) -> Iterator[tuple[str, Cite]]:
    expected = {
        "effectId": effect.id,
        "taskId": effect.request.string("data.taskId") if effect.request else "",
    }
    for record in filter(None, (effect.definition, effect.result)):
        if record is effect.result and effect.resolution:
            expected["status"] = effect.status
        for key, value in expected.items():
            if value and (said := record.string(key)) not in ("", value):
                yield (
                    f"{record.artifact.name} has {key} {said}, but the journal has {value}",
                    Cite(record, key),
                )


@rule(
    "task.result-differs",
    "integrity",
    "error",
    "The file was edited or belongs to another effect. A replay reads the file, so it may not do "
    "what the journal says.",
    symptoms=[Symptom.CONTRADICTION],
)
def result_differs(scenario: Scenario) -> Iterator[Observation]:
    """A `task.json` or `result.json` has another effect, task or status than the journal. After a repair it
    is a note.
    """
    for run in scenario.sdk_runs:
        for effect in run.effects.values() if run.journal else ():
            for said, cite in _contradictions(effect):
                yield Observation(
                    f"For {effect.label} of run {run.id}, {said}.",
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
    symptoms=[Symptom.GAP],
)
def missing_result(scenario: Scenario) -> Iterator[Observation]:
    """A resolved effect has no `result.json`, although other results were captured."""
    for run in scenario.sdk_runs:
        resolved = [e for e in run.effects.values() if e.resolution and e.status != "cancelled"]
        missing = [
            e for e in resolved if not any(record.format is sdk_runs.TASK_RESULT for record in e.files)
        ]
        was_captured = len(missing) < len(resolved) or any(effect.definition for effect in missing)
        if missing and was_captured and not scenario.is_going(run):
            yield Observation(
                f"Run {run.id} lacks the result.json of {listing((effect.label for effect in missing), 3)}.",
                [effect.cite.at("data.resultRef") for effect in missing],
                ids(run, *missing[:20]),
            )


@rule("task.blob", "integrity", "error", "Get the file again from the workspace; it was changed or cut.")
def blob(scenario: Scenario) -> Iterator[Observation]:
    """A large value does not have the SHA-256 in its file's name. One that was not captured is a note."""
    is_export = bool(scenario.files(export.EXPORT_MANIFEST))
    for run in scenario.sdk_runs:
        for effect in run.effects.values():
            blobs = [record for record in effect.files if record.format is sdk_runs.TASK_BLOB]
            if effect.result and not blobs and "blobs" in effect.result.string("resultRef"):
                said = f"The result of {effect.label} is in a blob that was not captured."
                advice = "Capture tasks/*/blobs/, which the run's .gitignore leaves out."
                cite = Cite(effect.result, "resultRef")
                yield Observation(said, [cite], ids(run, effect), advice=advice, severity="info")
            for record in blobs:
                named, text = _DIGEST.search(record.artifact.name), scenario.store.original(record).strip()
                if named and record.is_json and named[0] not in (sha256(text + "\n"), sha256(text)):
                    was_masked = (is_export and MASK in text) or "[REDACTED]" in text
                    was_reformatted = not was_masked and named[0] == sha256(
                        values.dumps(record.data, indent=True) + "\n"
                    )
                    reason = (
                        " since a secret in it was masked" * was_masked
                        + " since it was re-indented" * was_reformatted
                    )
                    yield Observation(
                        f"The blob of {effect.label} in run {run.id} does not have the SHA-256 in its name{reason}.",
                        [Cite(record)],
                        ids(run, effect),
                        severity="info" if reason else None,
                        signature="digest",
                    )


@rule("task.stray", "integrity", "info", "Often an agent wrote its output under a mistyped effect ID.")
def stray(scenario: Scenario) -> Iterator[Observation]:
    """A task folder belongs to no journal event."""
    for run in scenario.sdk_runs:
        if run.stray_tasks and run.journal and not scenario.is_going(run):
            yield Observation(
                f"Run {run.id} has {count(len(run.stray_tasks), 'task folder')} that no event requests: "
                f"{listing(run.stray_tasks, 3)}.",
                [effect.cite for effect in run.stray_tasks.values()],
                ids(run),
            )


def _run_ids(run: SdkRun) -> Iterator[tuple[str, str, Cite]]:
    if run.metadata:
        yield "run.json", run.metadata.string("runId"), Cite(run.metadata, "runId")
    if run.creation:
        yield "RUN_CREATED", run.creation.string("data.runId"), Cite(run.creation, "data.runId")
    for output in run.outputs:
        if output.format is sdk_cli.CLI_RUN_CREATE:
            folder = re.split(r"[/\\]", values.string(output.data, "runDir").rstrip("/\\"))[-1]
            yield "the output of run:create", values.string(output.data, "runId"), output.cite.at("runId")
            yield "the runDir of run:create", folder, output.cite.at("runDir")


@rule(
    "sdk.id-differs",
    "integrity",
    "error",
    "Files of two runs were mixed. Capture the run folder and its CLI output again.",
)
def id_differs(scenario: Scenario) -> Iterator[Observation]:
    """`run.json`, RUN_CREATED, and the `runId` and `runDir` of `run:create` do not name one run."""
    for run in scenario.sdk_runs:
        named = [(place, id, cite) for place, id, cite in _run_ids(run) if id and "[" not in id]
        if odd := next((each for each in named if each[1] != named[0][1]), None):
            yield Observation(
                f"The run's ID is {named[0][1]} in {named[0][0]}, but {odd[1]} in {odd[0]}.",
                [named[0][2], odd[2]],
                ids(run),
            )
