"""Rules for replay bundles that are incomplete, or were changed after they were written."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from evtui.analysis.scenario import Scenario
from evtui.model.bundles import Bundle, Flaw
from evtui.model.bundles.flaws import FlawKind
from evtui.rules.causes import Impact, Symptom
from evtui.rules.rule import MOST_CITATIONS, Observation, Severity, rule
from evtui.text import count, listing

_IN_PLACE = (
    "The entry changed after it was appended, yet it agrees with the task's output file. So a later task probably "
    "changed that output in place: have it work on a copy. Otherwise compare the ledger with the original bundle's."
)
_CORE_PARTS = ("goal", "context", "plan", "ledger")
_EXPORT_AGAIN = "Restore it from the original bundle, or export the run again into an empty folder."


def _flaws_of_kind(
    scenario: Scenario, kind: FlawKind, minor: Severity | None = None
) -> Iterator[Observation]:
    """One observation for each topic of a bundle's flaws of this kind. Minor flaws get the severity `minor`, and are
    left out if that is None.
    """
    for bundle in scenario.bundles:
        by_topic = defaultdict(list)
        for flaw in bundle.flaws:
            if flaw.kind == kind and (minor or not flaw.is_minor):
                by_topic["core" if flaw.topic in _CORE_PARTS else flaw.topic].append(flaw)
        for topic, flaws in by_topic.items():
            first, shown = flaws[0], flaws[:MOST_CITATIONS]
            yield Observation(
                _core_message(flaws) if topic == "core" else first.message + _other_cases(flaws),
                [cite for flaw in shown for cite in flaw.cites],
                [*first.identifiers, *(bundle.task_identifier(flaw.task) for flaw in shown if flaw.task)],
                about=[bundle.identifier],
                advice=_IN_PLACE if kind == "digest-mismatch" and _looks_mutated(bundle, flaws) else "",
                severity=minor if first.is_minor else None,
                certain=first.certain,
                signature=" ".join(dict.fromkeys(flaw.topic for flaw in flaws)),
                count=1 if topic == "core" else len(flaws),
                impacts=_impacts(bundle, kind, topic),
            )


def _impacts(bundle: Bundle, kind: FlawKind, topic: str) -> list[Impact] | None:
    if topic in ("plan-id", "context-ref"):
        return [Impact.MIXES_UP_BUNDLE_PARTS]
    # A checkpoint is a single record, so every finding cites it, and that is no evidence of a cause.
    return [] if kind == "digest-mismatch" and bundle.checkpoint else None


def _looks_mutated(bundle: Bundle, flaws: list[Flaw]) -> bool:
    """True if a logged output was probably changed in memory. That changes the task's output file too, whereas an
    edit of the ledger does not.
    """
    tasks = [bundle.tasks[flaw.task] for flaw in flaws if flaw.task]
    return any(
        entry.digest.state == "mismatch" and entry.output and entry.output.as_text == task.output.as_text
        for task in tasks
        if task.output
        for entry in task.logged("end")
    )


def _core_message(flaws: list[Flaw]) -> str:
    return f"The bundle lacks {listing(flaw.missing_part for flaw in flaws)}."


def _other_cases(flaws: list[Flaw]) -> str:
    rest = flaws[1:]
    if not rest:
        return ""
    if rest[0].kind in ("digest-mismatch", "digest-missing"):
        return f" The same goes for {listing(flaw.entry for flaw in rest)}."
    if tasks := list(dict.fromkeys(flaw.task for flaw in rest if flaw.task and flaw.task != flaws[0].task)):
        return f" The same goes for {listing(tasks)}."
    return f" There {'are' if rest[1:] else 'is'} {count(len(rest), 'more case')}."


@rule(
    "bundle.digest-mismatch",
    "integrity",
    "error",
    "The entry changed after it was appended, so do not rely on it. Compare it with the original bundle's. If they "
    "are the same, the host changed the logged value in place, and should log a copy.",
    symptoms=[Symptom.MISSING_DATA],
    impacts=[Impact.ALTERS_A_RECORD],
)
def digest_mismatch(scenario: Scenario) -> Iterable[Observation]:
    """A ledger entry does not hash to its digest under SHA-256 or FNV-1a."""
    return _flaws_of_kind(scenario, "digest-mismatch")


@rule(
    "bundle.digest-missing",
    "integrity",
    "error",
    "Nothing shows that the entry is unchanged, so do not rely on it. Compare it with the original bundle's. If they "
    "are the same, have the host give every entry a digest.",
    symptoms=[Symptom.MISSING_DATA],
    impacts=[Impact.ALTERS_A_RECORD],
)
def digest_missing(scenario: Scenario) -> Iterable[Observation]:
    """A ledger entry has no digest, or one of a wrong form, among entries that have one."""
    return _flaws_of_kind(scenario, "digest-missing")


@rule("bundle.digest-masked", "integrity", "info", "To verify them, check the original bundle.")
def digest_masked(scenario: Scenario) -> Iterator[Observation]:
    """In an exported bundle, a hash cannot be verified because the export masked a secret in the hashed text."""
    for bundle in scenario.bundles:
        masked = {entry.id: entry.cite for entry in bundle.ledger if entry.digest.state == "masked"}
        if bundle.context and bundle.context_digest.state == "masked":
            masked["the context"] = bundle.context.cite
        if masked:
            message = (
                f"The export masked a secret in {listing(masked)}, so the stored hash no longer applies."
            )
            yield Observation(message, list(masked.values()), about=[bundle.identifier], count=len(masked))


@rule(
    "bundle.context-changed",
    "integrity",
    "error",
    "The sources, facts, assumptions or augmentations changed after planning, so a replay would start from other "
    "facts. Restore the context that the planner saw, or plan again.",
    symptoms=[Symptom.MISSING_DATA, Symptom.CONFLICTING_RECORDS, Symptom.MISMATCHED_BUNDLE_PART],
)
def context_changed(scenario: Scenario) -> Iterable[Observation]:
    """The context does not hash to the plan's `contextRef`, or to its own ID."""
    return _flaws_of_kind(scenario, "context-changed")


@rule(
    "bundle.id-mismatch",
    "integrity",
    "error",
    f"The file that disagrees with the others was edited, or is left from another run. {_EXPORT_AGAIN}",
    symptoms=[Symptom.MISSING_DATA, Symptom.CONFLICTING_RECORDS],
)
def id_mismatch(scenario: Scenario) -> Iterable[Observation]:
    """The parts of a bundle name different goals, runs, contexts or selected plans."""
    return _flaws_of_kind(scenario, "id-mismatch")


@rule(
    "bundle.ledger-gap",
    "integrity",
    "error",
    f"Entries were removed from the ledger, which breaks no digest. {_EXPORT_AGAIN}",
    symptoms=[Symptom.MISSING_DATA],
    impacts=[Impact.LOSES_RECORDS],
)
def ledger_gap(scenario: Scenario) -> Iterable[Observation]:
    """Numbers are missing from the sequence of the ledger's entries."""
    return _flaws_of_kind(scenario, "ledger-gap")


@rule(
    "bundle.ledger-order",
    "integrity",
    "error",
    f"Lines of the ledger were moved or copied, which breaks no digest. {_EXPORT_AGAIN}",
    symptoms=[Symptom.MISSING_DATA, Symptom.CONFLICTING_RECORDS],
    impacts=[Impact.LOSES_RECORDS],
)
def ledger_order(scenario: Scenario) -> Iterable[Observation]:
    """A ledger entry comes after an entry with a higher number, or two entries have the same ID."""
    return _flaws_of_kind(scenario, "ledger-order")


@rule(
    "bundle.ledger-cut",
    "integrity",
    "error",
    f"The ledger was cut short, which breaks no digest. {_EXPORT_AGAIN}",
    symptoms=[Symptom.MISSING_DATA, Symptom.CONFLICTING_RECORDS],
    impacts=[Impact.LOSES_RECORDS],
)
def ledger_cut(scenario: Scenario) -> Iterable[Observation]:
    """The start or the end of the ledger is missing: other files record work that the ledger does not."""
    return () if scenario.is_live else _flaws_of_kind(scenario, "ledger-cut")


@rule(
    "bundle.part-missing",
    "integrity",
    "warning",
    f"The run cannot be replayed without it. {_EXPORT_AGAIN}",
    symptoms=[Symptom.MISSING_DATA, Symptom.CONFLICTING_RECORDS, Symptom.MISMATCHED_BUNDLE_PART],
    impacts=[Impact.LOSES_RECORDS],
    verdict="incomplete",
)
def part_missing(scenario: Scenario) -> Iterable[Observation]:
    """A bundle has no goal, context, selected plan or ledger, or a task lacks its spec, input file or output file."""
    return () if scenario.is_live else _flaws_of_kind(scenario, "part-missing")


@rule(
    "bundle.field-missing",
    "integrity",
    "warning",
    f"The run cannot be replayed without it. {_EXPORT_AGAIN}",
    symptoms=[Symptom.MISSING_DATA, Symptom.CONFLICTING_RECORDS],
    verdict="incomplete",
)
def field_missing(scenario: Scenario) -> Iterable[Observation]:
    """A goal, context, plan, task spec or ledger entry lacks a field that a replay needs."""
    return _flaws_of_kind(scenario, "field-missing")


@rule(
    "bundle.spec-differs",
    "integrity",
    "error",
    f"The spec is not the version that ran. {_EXPORT_AGAIN}",
    symptoms=[Symptom.MISSING_DATA, Symptom.CONFLICTING_RECORDS],
)
def spec_differs(scenario: Scenario) -> Iterable[Observation]:
    """A task's spec differs from its copy in the selected plan."""
    return _flaws_of_kind(scenario, "spec-differs")


@rule(
    "bundle.unknown-task",
    "integrity",
    "error",
    f"The plan was edited, or the ledger is another run's. {_EXPORT_AGAIN}",
    symptoms=[Symptom.MISSING_DATA, Symptom.CONFLICTING_RECORDS, Symptom.MISMATCHED_BUNDLE_PART],
)
def unknown_task(scenario: Scenario) -> Iterable[Observation]:
    """An edge or a ledger entry names a task that the selected plan does not have."""
    return _flaws_of_kind(scenario, "unknown-task")


@rule(
    "bundle.result-differs",
    "integrity",
    "error",
    f"Trust the ledger entry if its digest matches: the file was edited, or is left from another run. {_EXPORT_AGAIN}",
    symptoms=[Symptom.MISSING_DATA, Symptom.CONFLICTING_RECORDS],
)
def result_differs(scenario: Scenario) -> Iterable[Observation]:
    """A task's output, outcome, policy decision or verification result differs between a file and the ledger."""
    return _flaws_of_kind(scenario, "result-differs")


@rule(
    "bundle.copies-differ",
    "integrity",
    "error",
    "Trust the ledger entry if its digest matches: the file was edited, is left from another run, or lacks what "
    f"came before a resume. {_EXPORT_AGAIN}",
    symptoms=[Symptom.MISSING_DATA, Symptom.CONFLICTING_RECORDS, Symptom.MISMATCHED_BUNDLE_PART],
    verdict="incomplete",
)
def copies_differ(scenario: Scenario) -> Iterable[Observation]:
    """A task's input, capability or checks, a guard, or a model call differs between the places that record it. The
    finding is a warning if a policy or verification file only lacks a record that the ledger has, or the reverse.
    """
    return () if scenario.is_live else _flaws_of_kind(scenario, "copies-differ", minor="warning")
