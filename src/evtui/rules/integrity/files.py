"""Files that could not be read whole."""

from collections import defaultdict
from collections.abc import Iterator

from evtui.formats import export
from evtui.formats.generic import UNKNOWN
from evtui.formats.identifiers import RUN_KINDS, Identifier
from evtui.formats.splitting import STRAY_TEXT
from evtui.model import Cite, Scenario
from evtui.rules.causes import Impact, Symptom
from evtui.rules.phrases import gist
from evtui.rules.rule import Observation, Severity, rule
from evtui.store import Artifact
from evtui.text import count, listing


def _severity(artifact: Artifact) -> Severity:
    if artifact.format.essential or (
        artifact.problem and artifact.format is UNKNOWN and _is_container(artifact)
    ):
        return "error"
    is_the_users_own = artifact.format is UNKNOWN or artifact.format.opaque
    return "info" if is_the_users_own and not artifact.problem else "warning"


def _is_container(artifact: Artifact) -> bool:
    """Anything could have been in it."""
    return artifact.name.lower().endswith((".zip", ".tar", ".gz", ".tgz")) or "limit" in (
        artifact.problem or ""
    )


@rule(
    "file.damaged",
    "integrity",
    "error",
    "Get the file again from where it was written. The rest of the evidence did load.",
    impacts=[Impact.DAMAGES_A_FILE],
)
def damaged(scenario: Scenario) -> Iterator[Observation]:
    """A file is unreadable, cut or invalid. It is an error where its format needs content, and a note for
    an unknown format.
    """
    problems = defaultdict(list)
    for record in scenario.store.problems(scenario.artifacts):
        if record.problem != STRAY_TEXT:
            problems[record.artifact].append(record)
    for artifact, records in problems.items():
        first, *others = records
        place = artifact.path if artifact.problem == first.problem else f"{artifact.path}, line {first.line}"
        more = (
            f" So {'is line' if len(others) == 1 else 'are lines'} {listing(r.line for r in others)}."
            * bool(others)
        )
        yield Observation(
            f"{place} {'' if (first.problem or '').startswith('cannot be') else 'is damaged: '}{first.problem}.{more}",
            [Cite(record) for record in records],
            about=[
                Identifier(kind, artifact.ids[kind])
                for kind in (*RUN_KINDS, "session")
                if kind in artifact.ids
            ],
            severity=_severity(artifact),
            signature=f"{artifact.format.name} {gist((first.problem or '').partition(':')[0])}",
            count=len(records),
        )


def _left(scenario: Scenario) -> list[str]:
    return [artifact.path for artifact in scenario.artifacts if artifact.note not in (None, "binary")]


@rule(
    "file.unrecognised",
    "coverage",
    "warning",
    "Open the test's artifact folder, a .a5c folder or a replay bundle. The files can still be searched and queried.",
    symptoms=[Symptom.UNPROVEN_PATH],
    verdict="incomplete",
)
def unrecognised(scenario: Scenario) -> Iterator[Observation]:
    """Nothing in the scenario is in a format that evtui knows."""
    if scenario.by_format.keys() <= {UNKNOWN, *export.FORMATS}:
        first = next(filter(None, map(scenario.store.first_record, scenario.artifacts)), None)
        if excerpts := scenario.files(export.EXPORT_EXCERPT):
            said = f"This is an excerpt of {count(sum(a.count for a in excerpts), 'record')}, which no rule judges."
        elif not any(artifact.count for artifact in scenario.artifacts) and (left := _left(scenario)):
            advice = "`evtui ~/.a5c` opens the runs of every project in the global store. --all reads every file here."
            yield Observation(
                f"No run was found. Only listed, as no evidence: {listing(left)}.", (), advice=advice
            )
            return
        else:
            said = f"Nothing in {count(len(scenario.artifacts), 'file')} is recognised as evidence of a run."
        yield Observation(said, [Cite(first) if first else None])
