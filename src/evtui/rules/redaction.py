"""Secrets that reached the evidence. A message names the field, never the value."""

from collections import defaultdict
from collections.abc import Iterator

from evtui import values
from evtui.formats import live_stack
from evtui.masking import MASK, Leak
from evtui.model import Cite, Scenario
from evtui.rules.audit.probes.scenario import REDACTION_DONE
from evtui.rules.finding import Observation, rule
from evtui.rules.ranking import MOST_CITATIONS
from evtui.store import Record
from evtui.text import count, listing


def _leaks(scenario: Scenario) -> list[list[tuple[Record, Leak]]]:
    """The places of each secret."""
    leaks = scenario.store.secrets.leaks
    by_value = defaultdict(list)
    for record in scenario.among(leaks):
        for leak in leaks[record.id]:
            by_value[leak.value].append((record, leak))
    return [
        sorted(places, key=lambda place: (not place[1].name.isupper(), place[0].path, place[0].line))
        for places in by_value.values()
    ]


def _field(record: Record, leak: Leak) -> str:
    holders = [
        path
        for path, leaf in values.leaves(record.data)
        if isinstance(leaf, str) and (MASK in leaf or leak.value in leaf)
    ]
    return next((path for path in holders if path.endswith(leak.name)), holders[0] if holders else "")


@rule(
    "redaction.secret",
    "redaction",
    "error",
    "Rotate the secret, and delete the uploaded artifact. Redact by shape and inside strings, not only by field name. "
    "`evtui export` writes a masked copy.",
    explains="redaction.report",
)
def secret(scenario: Scenario) -> Iterator[Observation]:
    """A key, token, password, cookie or auth header is in the evidence, by its shape or by its field's name."""
    found = []
    for places in scenario.remember(_leaks):
        record, leak = places[0]
        field = _field(record, leak)
        name = field if field.endswith(leak.name) else leak.name
        files = list(dict.fromkeys(record.artifact.name for record, _ in places))
        place = f"{name} of {files[0]}" if name else files[0]
        article = "An" if leak.kind[0] in "aeiouAEIOU" else "A"
        found.append(
            Observation(
                f"{article} {leak.kind} was left unredacted in {place}"
                + (f", and is in {count(len(files) - 1, 'more file')}." if files[1:] else "."),
                [Cite(record, _field(record, leak)) for record, leak in places[:MOST_CITATIONS]],
                signature=f"{leak.kind} {leak.name}",
                count=len({record for record, _ in places}),
            )
        )
    return iter(sorted(found, key=lambda seen: seen.message))


@rule(
    "redaction.report",
    "redaction",
    "warning",
    "Fix the redaction step so that it scans every file, and upload nothing until it has succeeded.",
)
def report(scenario: Scenario) -> Iterator[Observation]:
    """A redaction report says that it did not complete, or that it did although secrets remain."""
    leaked = sorted({record.artifact.name for places in scenario.remember(_leaks) for record, _ in places})
    for record in scenario.documents(live_stack.REDACTION_REPORT):
        status = record.string("status")
        if status.lower() not in ("", *REDACTION_DONE):
            yield Observation(
                f"The redaction report has the status {status}.", [Cite(record, "status")], signature="status"
            )
        elif leaked:
            said = f"The redaction report {status and f'says {status}, but it '}missed secrets in {listing(leaked, 2)}."
            yield Observation(said, [Cite(record, "status")], signature="missed")
