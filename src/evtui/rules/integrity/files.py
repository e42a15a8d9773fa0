"""Rules for files that are damaged or not recognised."""

from collections import defaultdict
from collections.abc import Iterator

from evtui.analysis.agent.event_log import is_noise_in_a_whole_log
from evtui.analysis.agent.session_context import session_contexts
from evtui.analysis.scenario import Scenario
from evtui.formats.identifiers import RUN_KINDS, Identifier
from evtui.model import files
from evtui.model.facts import Cite
from evtui.record import Artifact, Record
from evtui.rules import fixes
from evtui.rules.advice_for_tests import ADVICE_FOR_TESTS
from evtui.rules.causes import Impact, Symptom
from evtui.rules.fixes import REWRITES_JOURNAL
from evtui.rules.phrases import HIDDEN_FILES, signature_of
from evtui.rules.rule import Observation, Severity, rule
from evtui.sources import unread
from evtui.text import count, listing

_DAMAGED_EVENT_ADVICE = (
    "The SDK refuses a run with an unreadable event. Restore the file if you can. Otherwise repair the journal, which "
    "drops the event: a lost result must be posted again, and a task whose request was lost is asked again. "
    f"{REWRITES_JOURNAL}"
)
_ADVICE_BY_OBSTACLE = {
    "archive": "Unpack it yourself, and give evtui the folder.",
    "permission": "Give your user the right to read it, and check again.",
    "link": "Give evtui the path that the link leads to.",
    None: "",
}


def _severity(artifact: Artifact, first: Record) -> Severity:
    if artifact.format.essential and not files.could_not_be_opened(first):
        return "error"
    # A harness that is killed, or runs twice on one session, leaves a broken line.
    if files.is_transcript(artifact) and not artifact.problem:
        return "info"
    if files.is_dead_link(artifact):
        return "info"
    if files.is_process_result(artifact):
        return "warning"
    return "info" if files.is_free_form(artifact) and not artifact.problem else "warning"


def _damage_message(artifact: Artifact, records: list[Record]) -> str:
    first, *others = records
    problem = first.problem or ""
    place = artifact.path if artifact.problem == problem else f"{artifact.path}, line {first.line}"
    message = f"{place} {problem}." if files.could_not_be_opened(first) else f"{place} is damaged: {problem}."
    if files.obstacle(artifact) == "archive" and not files.could_not_be_opened(first):
        message = f"{place} was not opened: {problem.partition(': ')[2]}."
    if others:
        lines = listing(record.line for record in others)
        message += f" So is line {lines}." if len(others) == 1 else f" So are lines {lines}."
    return message


@rule(
    "file.damaged",
    "integrity",
    "error",
    "Get the file again from where it was written. The rest of the evidence did load.",
    impacts=[Impact.DAMAGES_A_FILE],
    verdict="incomplete",
    reads_fields=False,
)
def damaged(scenario: Scenario) -> Iterator[Observation]:
    """A file is unreadable, truncated or invalid. The finding is an error if the file's format is essential, such as
    a journal event. It is a note for a file of unknown format, and for a broken line in a transcript unless that is
    the last line of the newest one. Otherwise it is a warning.
    """
    problems = defaultdict(list)
    for record in scenario.damaged_records():
        if not files.is_stray_text(record) and not is_noise_in_a_whole_log(scenario, record):
            problems[record.artifact].append(record)
    runs = {run.home: run for run in scenario.sdk_runs} if problems else {}
    asked_about = (
        context.session for context in session_contexts(scenario) if problems and context.decides_verdict
    )
    last_lines = {transcript.extent.last_record for transcript in asked_about if transcript.extent}
    for artifact, records in problems.items():
        run = runs.get(artifact.home) if artifact.is_journal else None
        ends_cut = records[-1].id in last_lines and files.opens_a_record(records[-1])
        fix = fixes.repair_journal(scenario, run) if run else ()
        yield Observation(
            _damage_message(artifact, records),
            [Cite(record) for record in records],
            about=[
                Identifier(kind, artifact.ids[kind])
                for kind in (*RUN_KINDS, "session")
                if kind in artifact.ids
            ],
            advice=_DAMAGED_EVENT_ADVICE if fix else _ADVICE_BY_OBSTACLE[files.obstacle(artifact)],
            fix=fix,
            advice_for_a_test=ADVICE_FOR_TESTS["journal.gap"] if fix else "",
            impacts=[Impact.DAMAGES_A_FILE, Impact.CORRUPTS_THE_JOURNAL] if fix else None,
            severity="warning" if ends_cut else _severity(artifact, records[0]),
            signature=f"{artifact.format.name} {signature_of((records[0].problem or '').partition(':')[0])}",
            count=len(records),
        )


@rule(
    "file.unrecognised",
    "coverage",
    "warning",
    "Open the test's artifact folder, a .a5c folder or a replay bundle. The files can still be searched and queried.",
    symptoms=[Symptom.UNPROVEN_PATH],
    verdict="incomplete",
)
def unrecognised(scenario: Scenario) -> Iterator[Observation]:
    """No file in the scenario has a format that evtui knows. Or a file has a run's records in a form that evtui
    cannot read, or mixed with another producer's records.
    """
    stray = files.stray_records(scenario)
    for record in stray:
        yield Observation(
            f"{record.path} has a run's records, such as line {record.line}, in a form that evtui cannot read.",
            [Cite(record)],
            advice="Give evtui the file as its producer wrote it, or cut it down to one JSON record a line.",
            signature="form",
        )
    for record, other_format in files.foreign_records(scenario):
        yield Observation(
            f"{record.path} was read as {record.format.name}, and also has {other_format} records, such as line "
            f"{record.line}. Those were not judged.",
            [Cite(record)],
            advice="Put each program's lines in a file of its own, and check those.",
            signature="mixed",
        )
    artifacts = scenario.artifacts
    if scenario.recognised or stray or any(artifact.problem for artifact in artifacts):
        return
    if all(artifact.note == unread.EMPTY for artifact in artifacts):
        advice = f"Check the path, and that the job uploaded its files. {HIDDEN_FILES}"
        yield Observation(f"There are no files in {scenario.name}.", (), advice=advice, signature="empty")
        return
    only_listed = [artifact.path for artifact in artifacts if artifact.note not in (None, "binary")]
    if excerpts := files.excerpts(scenario):
        record_count = count(sum(excerpt.count for excerpt in excerpts), "record")
        message = f"This is an excerpt of {record_count}, which no rule judges."
    elif only_listed and not any(artifact.count for artifact in artifacts):
        advice = (
            "`evtui ~/.a5c` opens the runs of every project in the global store. --all reads every file here."
        )
        yield Observation(
            f"No run was found. Listed but not read as evidence: {listing(only_listed)}.", (), advice=advice
        )
        return
    else:
        names = listing((a.name if a.count else f"{a.name} ({a.note or 'empty'})" for a in artifacts), 3)
        message = f"Nothing in {count(len(artifacts), 'file')} is recognised as evidence of a run: {names}."
    first = next(filter(None, map(scenario.first_record, artifacts)), None)
    yield Observation(message, [Cite(first) if first else None])
