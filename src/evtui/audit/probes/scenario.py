"""Probes for a scenario's declared path, claims, gates and redaction."""

from evtui.analysis.runner.expectations import NO_MODEL, VANILLA_MODE, has_transcript
from evtui.analysis.runner.uploads import redaction_reports
from evtui.audit import permutations
from evtui.audit.paths import PATHS
from evtui.audit.probes.probe import Finder, Found, Probe, Proof
from evtui.audit.subject import Subject
from evtui.model.facts import Cite

EXCERPT_LENGTH = 500
"""The longest prompt that counts as a bounded excerpt. The requirements give no number."""
_REPORT = "redaction-report-<scenario>.json"
_TOPICS = sorted({topic for permutation in permutations.ALL for topic in permutation.asserts.split()})


def _path(subject: Subject) -> Found:
    if subject.declaration and (declared := subject.declaration.primary_path):
        if subject.declared_path:
            yield Proof("met", subject.declared_path.id, declared.cite)
        else:
            yield Proof("violated", f"the path {declared} is not one of {', '.join(PATHS)}", declared.cite)
    elif subject.path:
        yield Proof("missing", f"{subject.path.id} is only inferred")


def _named_claims(subject: Subject) -> Found:
    if subject.declaration and subject.claims:
        yield Proof("met", ", ".join(subject.claims), subject.declaration.claims_cite)


def _claims(topic: str) -> Finder:
    def find(subject: Subject) -> Found:
        for id, cite in subject.claims.items():
            if (claimed := permutations.named(id)) and topic in claimed.asserts.split():
                yield Proof("met", f"it names {claimed.id}", cite, is_reason=True)

    return find


def _credential_gate(subject: Subject) -> Found:
    if subject.declaration:
        yield subject.declaration.credential_gate
    if (test := subject.test) and test.required_credentials:
        yield Proof("met", test.required_credentials, test.cite)


def _gates(subject: Subject) -> Found:
    yield from _credential_gate(subject)
    yield subject.capability_gate
    if subject.lane == NO_MODEL:
        declared = subject.declaration.lane if subject.declaration else None
        yield Proof("met", "a no-model lane needs no credential", declared.cite if declared else None)


def _redaction_report(subject: Subject) -> Found:
    reports = redaction_reports(subject.scenario)
    for report in reports:
        if not report.is_done:
            yield Proof("violated", f"the redaction report says {report.status}", report.status.cite)
    yield from reports


def _no_secrets(subject: Subject) -> Found:
    for record, leak in subject.scenario.leaks:
        if leak.is_certain:
            yield Proof("violated", f"{record.path} holds a secret", Cite(record))
    for record, leak in subject.scenario.leaks:
        if "authorization" in leak.name.lower() or "bearer" in leak.kind.lower():
            yield Proof("violated", f"{record.path} holds an auth header", Cite(record))
    for record, _ in subject.scenario.leaks:
        yield Proof("unproven", f"a value that may be a secret is masked in {record.path}", Cite(record))
    yield Proof("met", "none found")


def _prompts(subject: Subject) -> Found:
    is_transcribed = has_transcript(subject.scenario)
    if not subject.prompts and not is_transcribed:
        yield Proof("not_applicable", "no prompt is stored")
    longest, cite = max(subject.prompts, key=lambda prompt: len(prompt[0]), default=("", None))
    if subject.lane == NO_MODEL:
        yield Proof("met", "the prompts are fixtures of a no-model lane", cite)
    reports = redaction_reports(subject.scenario)
    if reports and all(report.is_done for report in reports):
        yield Proof("met", "the prompts went through a redaction pass", cite)
    if subject.lane and is_transcribed:
        yield Proof("missing", "a live transcript is stored in full with no sign of a redaction pass", cite)
    if len(longest) > EXCERPT_LENGTH:
        yield Proof("missing", f"a prompt of {len(longest):,} characters is stored in full", cite)
    yield Proof("met", f"no prompt is longer than {EXCERPT_LENGTH} characters", cite)


def _test_finished(subject: Subject) -> Found:
    if subject.test and subject.test.status == "passed":
        yield subject.test.record
    elif subject.declared_path and subject.agent_run and subject.agent_run.has_completed:
        # A session that tried to use the SDK and could not is a failure, and not a test that checks too little.
        has_tried = subject.scenario.hooks or any(run.sdk_results for run in subject.scenario.agent_runs)
        yield None if has_tried else subject.agent_run.cite


def _run_check(subject: Subject) -> Found:
    checks = subject.test.checks if subject.test else ()
    return (check for check in checks if check.is_of_run)


def _vanilla(subject: Subject) -> Found:
    return [Proof("met")] if subject.install_mode == VANILLA_MODE else []


PROBES = {
    "declared-path": Probe("a declared primary path", "scenario.json with primaryPath", _path),
    "named-claims": Probe(
        "a list of permutations and flows", "scenario.json with permutationIds and flowIds", _named_claims
    ),
    "gates": Probe(
        "a statement of the lane's gates", "scenario.json with lane and requiredEnv or capabilityGate", _gates
    ),
    "credential-gate": Probe("a provider credential", "", _credential_gate),
    "redaction-report": Probe("a redaction report", _REPORT, _redaction_report),
    "no-secrets": Probe("no secrets", "", _no_secrets),
    "bounded-prompts": Probe("bounded prompts", f"prompt digests or excerpts, or {_REPORT}", _prompts),
    "test-finished": Probe("a finished test", "", _test_finished),
    "run-check": Probe("a check of the SDK run", "", _run_check),
    "vanilla-install": Probe("a vanilla install", "", _vanilla),
    **{f"claims-{topic}": Probe(f"a claim of {topic}", "", _claims(topic)) for topic in _TOPICS},
}
