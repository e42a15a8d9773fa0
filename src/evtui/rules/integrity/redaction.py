"""Rules for secrets in the evidence. A message names the field, never the value."""

from collections import defaultdict
from collections.abc import Iterator

from evtui.analysis.runner.uploads import redaction_reports
from evtui.analysis.scenario import Scenario
from evtui.masking import names
from evtui.model import files
from evtui.model.facts import Cite
from evtui.model.leaks import Exposure
from evtui.rules.causes import Impact, Symptom
from evtui.rules.rule import MOST_CITATIONS, Observation, rule
from evtui.text import count, listing

_TEMPLATES = (".example", ".sample", ".template")


def _is_private(scenario: Scenario, place: Exposure) -> bool:
    """True if the secret is in a transcript, and nothing shows that the transcript left the user's machine."""
    file = place.record.artifact
    return files.is_transcript(file) and not files.is_uploaded(file, by_a_test=scenario.claims_to_be_test)


def _exposures(scenario: Scenario) -> list[Exposure]:
    """The scenario's leaks, without those in credentials files. Such files count only among a test's artifacts."""
    is_test = scenario.claims_to_be_test
    return [place for place in scenario.leaks if is_test or not place.record.artifact.holds_credentials]


def _secrets(scenario: Scenario) -> list[list[Exposure]]:
    """For each value that is certainly a secret, the places where it occurs, with environment variables first."""
    by_value = defaultdict(list)
    for place in _exposures(scenario):
        if place.leak.is_certain and not _is_private(scenario, place):
            by_value[place.leak.value].append(place)
    return [
        sorted(
            places, key=lambda place: (not place.leak.name.isupper(), place.record.path, place.record.line)
        )
        for places in by_value.values()
    ]


def _first_of_each_value(places: list[Exposure]) -> list[Exposure]:
    """The first place of each value, ordered by where the value occurs last."""
    return list({place.leak.value: place for place in reversed(places)}.values())[::-1]


def _unredacted(places: list[Exposure]) -> Observation:
    leak, field = places[0].leak, places[0].cite.field
    name = field if field.endswith(leak.name) else leak.name
    file, *other_files = dict.fromkeys(place.record.artifact.name for place in places)
    article = "An" if leak.kind[0] in "aeiouAEIOU" else "A"
    message = f"{article} {leak.kind} was left unredacted in " + (f"{name} of {file}" if name else file)
    if other_files:
        message += f", and is in {count(len(other_files), 'more file')}"
    return Observation(
        f"{message}.",
        [place.cite for place in places[:MOST_CITATIONS]],
        signature=f"{leak.kind} {leak.name}",
        count=len({place.record for place in places}),
    )


@rule(
    "redaction.secret",
    "redaction",
    "error",
    "Rotate the secret if these files were uploaded, committed or shared, and delete those copies. Redact by shape "
    "and inside strings, not only by field name. `evtui export` writes a masked copy.",
    impacts=[Impact.LEAKS_A_SECRET],
    reads_fields=False,
)
def secret(scenario: Scenario) -> Iterator[Observation]:
    """The evidence has a value that is clearly a credential: it has a known issuer's format, is a private key or a
    launch plan's provider key, or is long, random and stored under a credential's name.
    """
    yield from sorted(map(_unredacted, _secrets(scenario)), key=lambda observation: observation.message)


@rule(
    "redaction.credentials-file",
    "redaction",
    "warning",
    "Keep the file out of the upload. If it holds a real credential, rotate the credential and "
    "delete the uploaded copies.",
    reads_fields=False,
)
def credentials_file(scenario: Scenario) -> Iterator[Observation]:
    """A test's artifacts include a credentials file, such as `.env`, `.pgpass` or a key file. If the file clearly
    holds a secret, `redaction.secret` fires instead.
    """
    if not scenario.claims_to_be_test:
        return
    reported = {place.record.artifact for places in _secrets(scenario) for place in places}
    credential_files = (
        file for file in scenario.artifacts if file.holds_credentials and file not in reported
    )
    if found := [file for file in credential_files if not file.name.endswith(_TEMPLATES)]:
        yield Observation(
            f"The test's artifacts include {count(len(found), 'credentials file')}: "
            f"{listing((file.path for file in found), 3)}.",
            [Cite(record) for record in scenario.lines_of(*found)],
        )


@rule(
    "redaction.in-transcript",
    "redaction",
    "info",
    "No action is needed while the transcript stays on this machine. `evtui export` writes a masked copy to share.",
    reads_fields=False,
)
def in_transcript(scenario: Scenario) -> Iterator[Observation]:
    """A harness's transcript holds credentials. If it is among a test's artifacts, `redaction.secret` fires instead."""
    places = [place for place in scenario.leaks if place.leak.is_certain and _is_private(scenario, place)]
    if places:
        firsts = _first_of_each_value(places)
        transcripts = count(len({place.record.artifact for place in places}), "transcript")
        yield Observation(
            f"{count(len(firsts), 'secret is', 'secrets are')} masked in {transcripts}: "
            f"{listing(dict.fromkeys(leak.kind for _, leak in firsts), 3)}.",
            [place.cite for place in firsts[:MOST_CITATIONS]],
        )


@rule(
    "redaction.possible-secret",
    "redaction",
    "info",
    "No action is needed unless one of them is a real credential. `--reveal` shows them.",
    reads_fields=False,
)
def possible_secret(scenario: Scenario) -> Iterator[Observation]:
    """Values were masked only because of their name or position, such as a test database's password."""
    certain = {leak.value for _, leak in scenario.leaks if leak.is_certain}
    guesses = [place for place in _exposures(scenario) if place.leak.value not in certain]
    if guesses:
        firsts = _first_of_each_value(guesses)
        labels = dict.fromkeys(leak.name if names.secret_name(leak.name) else leak.kind for _, leak in firsts)
        yield Observation(
            f"{count(len(firsts), 'value is', 'values are')} masked as a precaution: {listing(labels, 3)}.",
            [place.cite for place in firsts[:MOST_CITATIONS]],
        )


@rule(
    "redaction.report",
    "redaction",
    "warning",
    "Fix the redaction step so that it scans every file, and upload nothing until it has succeeded.",
    symptoms=[Symptom.SECRET_MISSED_BY_REDACTION],
)
def report(scenario: Scenario) -> Iterator[Observation]:
    """A redaction report says that redaction did not complete, or says that it completed although secrets remain."""
    leaked = sorted({place.record.artifact.name for places in _secrets(scenario) for place in places})
    for redaction in redaction_reports(scenario):
        status = redaction.status
        if not redaction.is_done:
            yield Observation(
                f"The redaction report has the status {status}.", [status.cite], signature="status"
            )
        elif leaked:
            claim = f"says {status}, but it " if status else ""
            message = f"The redaction report {claim}missed secrets in {listing(leaked, 2)}."
            yield Observation(message, [status.cite], signature="missed")
