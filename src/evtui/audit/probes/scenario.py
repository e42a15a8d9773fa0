"""What a scenario says of itself: its claims, gates and redaction."""

from evtui import values
from evtui.audit import permutations
from evtui.audit.paths import PATHS
from evtui.audit.probes.probe import Finder, Found, Probe, Proof
from evtui.audit.subject import Subject
from evtui.formats import agent_mux, live_stack
from evtui.model import Cite

EXCERPT_LENGTH = 500
"""The requirements leave "bounded" open."""
_REPORT = "redaction-report-<scenario>.json"
REDACTION_DONE = (
    "",
    "completed",
    "complete",
    "ok",
    "passed",
    "success",
    "succeeded",
    "done",
    "clean",
    "redacted",
)
_TOPICS = sorted({topic for permutation in permutations.ALL for topic in permutation.asserts.split()})


def _path(subject: Subject) -> Found:
    cite = subject.declares("primaryPath")
    if subject.declared_path:
        yield Proof("met", subject.declared_path.id, cite)
    elif cite and subject.declaration:
        yield Proof(
            "violated", f"the path {subject.declaration.primary_path} is not one of {', '.join(PATHS)}", cite
        )
    elif subject.path:
        yield Proof("missing", f"{subject.path.id} is only inferred")


def _named_claims(subject: Subject) -> Found:
    if subject.claims:
        yield Proof("met", ", ".join(subject.claims), subject.declares("permutationIds", "flowIds"))


def _claims(topic: str) -> Finder:
    def find(subject: Subject) -> Found:
        for id, cite in subject.claims.items():
            if (claimed := permutations.named(id)) and topic in claimed.asserts.split():
                yield Proof("met", f"it names {claimed.id}", cite)

    return find


def _credential_gate(subject: Subject) -> Found:
    yield subject.declares("requiredEnv", "credentials", "requiredCredentials")
    if (test := subject.test) and (names := values.string(test.env, "LIVE_STACK_REQUIRED_ENV")):
        yield Proof("met", names, Cite(test.record))


def _gates(subject: Subject) -> Found:
    yield from _credential_gate(subject)
    yield subject.declares("capabilityGate", "capabilityGates")
    if subject.lane == permutations.NO_MODEL:
        yield Proof("met", "a no-model lane needs no credential", subject.declares("lane"))


def _redaction_report(subject: Subject) -> Found:
    reports = subject.scenario.documents(live_stack.REDACTION_REPORT)
    for report in reports:
        if (status := report.string("status")).lower() not in REDACTION_DONE:
            yield Proof("violated", f"the redaction report says {status}", Cite(report, "status"))
    yield from reports


def _no_secrets(subject: Subject) -> Found:
    for record, leak in subject.scenario.leaks:
        if leak.is_certain:
            yield Proof("violated", f"{record.path} holds a secret", Cite(record))
    yield Proof("met", "none found")


def _prompts(subject: Subject) -> Found:
    scenario = subject.scenario
    has_transcript = scenario.files(agent_mux.GATEWAY_LOG, agent_mux.AGENT_STREAM, live_stack.LIVE_OUTPUT)
    if not subject.prompts and not has_transcript:
        yield Proof("not_applicable", "no prompt is stored")
    longest, cite = max(subject.prompts, key=lambda prompt: len(prompt[0]), default=("", None))
    if subject.lane == permutations.NO_MODEL:
        yield Proof("met", "they are fixtures of a no-model lane", cite)
    report = next(iter(_redaction_report(subject)), None)
    if report and not isinstance(report, Proof):
        yield Proof("met", "they went through a redaction pass", cite)
    if subject.lane and has_transcript:
        yield Proof("missing", "a live transcript is stored in full with no sign of a redaction pass", cite)
    if len(longest) > EXCERPT_LENGTH:
        yield Proof("missing", f"a prompt of {len(longest):,} characters is stored in full", cite)
    yield Proof("met", f"no prompt is longer than {EXCERPT_LENGTH} characters", cite)


def _test_finished(subject: Subject) -> Found:
    if subject.test and subject.test.status == "passed":
        yield subject.test.record
    elif subject.declared_path and subject.agent_run and subject.agent_run.exit_reason == "completed":
        # A session that tried to use the SDK and could not is a failure, not a lax test.
        yield None if subject.scenario.tool_results or subject.scenario.hooks else subject.agent_run.cite


def _run_check(subject: Subject) -> Found:
    checks = subject.test.checks if subject.test else ()
    return (check for check in checks if check.string("check").startswith("babysitter-"))


def _vanilla(subject: Subject) -> Found:
    return [Proof("met")] if subject.install_mode == "vanilla" else []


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
