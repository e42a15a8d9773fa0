"""Secrets that reached the evidence. A message names the field, never the value."""

from collections import defaultdict
from collections.abc import Iterator

from evtui import values
from evtui.audit.probes.scenario import REDACTION_DONE
from evtui.formats import live_stack
from evtui.masking import MASK, Leak, names
from evtui.model import Cite, Scenario
from evtui.rules.causes import Impact, Symptom
from evtui.rules.rule import MOST_CITATIONS, Observation, rule
from evtui.store import Record
from evtui.text import count, listing


def _leaks(scenario: Scenario) -> list[list[tuple[Record, Leak]]]:
    """The places of each value that is plainly a secret."""
    by_value = defaultdict(list)
    for record, leak in scenario.leaks:
        if leak.is_certain:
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
    "Rotate the secret if these files were uploaded, committed or shared, and delete those copies. Redact by shape "
    "and inside strings, not only by field name. `evtui export` writes a masked copy.",
    impacts=[Impact.LEAKS_A_SECRET],
)
def secret(scenario: Scenario) -> Iterator[Observation]:
    """A value is plainly a credential: it has a known issuer's shape, is a private key or a launch plan's
    provider key, or is long, random and under a credential's name.
    """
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
    "redaction.possible-secret",
    "redaction",
    "info",
    "Nothing, unless one of them is a real credential. `--reveal` shows them.",
)
def possible_secret(scenario: Scenario) -> Iterator[Observation]:
    """Values were masked for their name or their place alone, such as a test database's password."""
    certain = {leak.value for _, leak in scenario.leaks if leak.is_certain}
    guesses = [(record, leak) for record, leak in scenario.leaks if leak.value not in certain]
    if guesses:
        firsts = list({leak.value: (record, leak) for record, leak in reversed(guesses)}.values())[::-1]
        labels = dict.fromkeys(leak.name if names.secret_name(leak.name) else leak.kind for _, leak in firsts)
        yield Observation(
            f"{count(len(firsts), 'value is', 'values are')} masked as a precaution: {listing(labels, 3)}.",
            [Cite(record, _field(record, leak)) for record, leak in firsts[:MOST_CITATIONS]],
        )


@rule(
    "redaction.report",
    "redaction",
    "warning",
    "Fix the redaction step so that it scans every file, and upload nothing until it has succeeded.",
    symptoms=[Symptom.MISSED_SECRET],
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
