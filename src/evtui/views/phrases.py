"""The words for a diagnosis that the explorer and the reports share."""

from collections.abc import Iterable

from evtui.analysis.agent.tokens import Tokens
from evtui.diagnosis.findings import Finding
from evtui.diagnosis.results import Diagnosis, LayerOutcome
from evtui.formats.identifiers import Identifier
from evtui.model.facts import Cite
from evtui.model.proof import cited_value
from evtui.rules.rule import Verdict
from evtui.text import count, rounded
from evtui.views import symbols
from evtui.views.identifiers import linked
from evtui.views.rows import Segment

_CAUSE_TITLES = {"fail": "Root cause", "incomplete": "Why it is incomplete", "skip": "Why it was skipped"}


def title_of(finding: Finding, diagnosis: Diagnosis) -> str:
    """Such as `Root cause`, `Also` or `Note`."""
    if number := diagnosis.unrelated_causes.get(finding.id):
        return f"Problem {number} of {len(diagnosis.unrelated_causes)}"
    if finding is diagnosis.cause:
        return "Finding" if diagnosis.unrelated_causes else _CAUSE_TITLES[diagnosis.verdict]
    if finding.role == "cause":
        return "Also" if diagnosis.cause else "Finding"
    return finding.role.title()


def caveat(verdict: Verdict, warnings: int) -> str:
    """The text beside a PASS, such as `with 2 warnings`."""
    return f"with {count(warnings, 'warning')}" if verdict == "pass" and warnings else ""


def setting(diagnosis: Diagnosis) -> str:
    """The scenario's primary path, adapter, model and versions."""
    facts = diagnosis.facts
    versions = [f"{name} {version}" for name, version in facts.versions.items()]
    return " · ".join(
        filter(None, [diagnosis.shown_audit.primary_path, facts.adapter, facts.model, *versions])
    )


def layer_in_words(outcome: LayerOutcome) -> str:
    """Such as `SDK ✓ completed`."""
    start = f"{outcome.layer} {symbols.OUTCOMES[outcome.status].symbol}"
    return start if outcome.word == "ok" else f"{start} {outcome.word}"


def token_summary(tokens: Tokens | None) -> str:
    """Such as `2.5k fresh + 18M cached tokens in, 540 out`."""
    if tokens is None or not any(tokens):
        return ""
    sent = (
        f"{rounded(tokens.input)} fresh + {rounded(tokens.cached)} cached"
        if tokens.cached
        else rounded(tokens.input)
    )
    return f"{sent} tokens in, {rounded(tokens.output)} out"


def quotation(cite: Cite) -> str:
    return "".join(segment.text for segment in value_at(cite))


def repeats_its_cause(finding: Finding) -> bool:
    """True for evidence that is missing only because of another finding, such as the ending of a run that crashed."""
    return finding.failure_class == "coverage" and finding.cause is not None and not finding.consequences


def value_at(cite: Cite, identifiers: Iterable[Identifier] = ()) -> tuple[Segment, ...]:
    """What the record holds in the cited field, such as `exitCode = 1`. The identifiers in it become links."""
    field, value = cite.field, cited_value(cite.record, cite.field)
    match value.kind:
        case "summary":
            return (Segment(value.text),)
        case "members":
            return Segment(field), Segment(f": {value.text}", "dim")
        case "value":
            return Segment(field), Segment(" = ", "dim"), *linked(value.text, list(identifiers), "strong")
        case "absent":
            return Segment(field), Segment(" is absent", "dim")
        case "unparsed":
            return (Segment(field),)
