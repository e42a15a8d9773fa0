"""Rules for evidence that does not prove what its scenario claims."""

from collections.abc import Iterator
from itertools import chain

from evtui.analysis.runner.uploads import lone_stubs
from evtui.analysis.scenario import Scenario
from evtui.audit import audit, bundles, checks, names
from evtui.audit.bundle_contents import gaps
from evtui.audit.scenarios import CLAIMS, ENDING_ITEM, IDENTIFIERS_ITEM, JudgedItem, captures, problem
from evtui.model.facts import Cite
from evtui.model.hooks.logs import cli_lines
from evtui.model.runner.live import IdName, LiveTest
from evtui.rules.causes import Symptom
from evtui.rules.naming import ids
from evtui.rules.phrases import quote
from evtui.rules.rule import Observation, rule
from evtui.text import count, listing

_SYNTHESIZABLE_IDS = (IdName.AGENT_RUN, IdName.SESSION, IdName.TRACE, IdName.HOOK, IdName.HOOK_EVENT)
_GENERIC_ITEMS = ("checklist.path", "checklist.gates", "checklist.redaction", "checklist.claims")
_BUNDLE_ADVICE = {
    "context": "build the context with sources and provenance",
    "ledger": "run with a policy engine and verification",
    "nucleus": "pass the model calls to the exporter",
    "rulesets": "give the exporter the policy's records and ruleset, and the verification results",
    "fields": "write every required field and file",
}


def _unmet(scenario: Scenario) -> list[JudgedItem]:
    """The audit items that are not met. Empty while the evidence is still being written."""
    return [] if scenario.is_live else [check for check in checks(scenario) if check.item.falls_short]


def _is_required(scenario: Scenario, check: JudgedItem) -> bool:
    """True if the unmet item is the terminal state or an identifier that a declared path requires. A synthesized ID
    counts as present, though it proves nothing. A stub does not count as a terminal state.
    """
    is_absent = check.item.id == ENDING_ITEM or (
        check.item.id == IDENTIFIERS_ITEM and check.item.status != "unproven"
    )
    return is_absent and audit(scenario).declared


def _capture_advice(found: list[JudgedItem]) -> str:
    files = captures([proof for check in found for proof in check.lacks])
    more = f", and {count(len(files) - 3, 'more file')}" if len(files) > 3 else ""
    return f"Next time capture {'; '.join(files[:3])}{more}." if files else ""


def _fallback_cite(scenario: Scenario) -> Cite | None:
    """A record to cite in a finding about missing evidence, which has no record of its own."""
    declarations = [source.cite for source in (scenario.declaration, *scenario.live_tests) if source]
    cited = [cite for check in checks(scenario) for cite in check.item.evidence]
    firsts = (Cite(record) for record in map(scenario.first_record, scenario.artifacts) if record)
    return next(chain(declarations, cited, firsts), None)


@rule(
    "coverage.path-incomplete",
    "coverage",
    "warning",
    "Without it the scenario must not be called E2E. Record it, or declare the path that the test really takes.",
    symptoms=[Symptom.UNPROVEN_PATH],
    verdict="incomplete",
    is_audit=True,
)
def path_incomplete(scenario: Scenario) -> Iterator[Observation]:
    """`scenario.json` declares a primary path, and the evidence lacks an identifier that the path must join on, or a
    terminal state recorded by the path's own layer.
    """
    if found := [check for check in _unmet(scenario) if _is_required(scenario, check)]:
        lacks = [proof for check in found for proof in check.lacks]
        yield Observation(
            f"scenario.json declares the {audit(scenario).primary_path} path, but {problem(lacks)}.",
            [*(proof.cite for proof in lacks), _fallback_cite(scenario)],
            advice=_capture_advice(found),
            signature=" ".join(check.item.id for check in found),
        )


@rule("coverage.unmet-items", "coverage", "warning", "The audit says what each item needs.", is_audit=True)
def unmet_items(scenario: Scenario) -> Iterator[Observation]:
    """Audit items are not met, from the primary path's evidence list, the checklist, the install mode, the redaction
    rules or the artifact names.
    """
    has_secret = any(place.leak.is_certain for place in scenario.leaks)  # redaction.secret reports it.
    found = [
        check
        for check in _unmet(scenario)
        if check.item.section != CLAIMS
        and not check.remedy
        and not _is_required(scenario, check)
        and (check.item.id != "redaction.secrets" or not has_secret)
    ]
    if found:
        result = audit(scenario)
        path = f"the {'declared' if result.declared else 'inferred'} {result.primary_path} path"
        # Most evidence fails the generic items, so the items specific to this evidence are listed first.
        found.sort(key=lambda check: check.item.id in _GENERIC_ITEMS or check.item.section == names.SECTION)
        titles = "; ".join(check.item.title for check in found[:4]) + ("; …" if len(found) > 4 else ".")
        message = f"For {path}, {count(len(found), 'audit item is', 'audit items are')} not met: {titles}"
        yield Observation(
            message if result.primary_path else f"No primary path fits this evidence. {found[0].item.detail}",
            [*(cite for check in found for cite in check.item.evidence[:1]), _fallback_cite(scenario)],
            advice=f"{_capture_advice(found)} The audit says what each item needs.".strip(),
            signature=" ".join(check.item.id for check in found),
        )


@rule(
    "coverage.claim-unproven",
    "coverage",
    "warning",
    "Record the evidence, or drop the claim from scenario.json.",
    is_audit=True,
)
def claim_unproven(scenario: Scenario) -> Iterator[Observation]:
    """`scenario.json` names a permutation or flow that the evidence does not support."""
    if found := [check for check in _unmet(scenario) if check.item.section == CLAIMS]:
        claimed = [check.item.id.removeprefix("claim.") for check in found]
        lacks = [proof for check in found for proof in check.lacks]
        capture = _capture_advice(found)
        yield Observation(
            f"The scenario claims {listing(claimed, 8)} without proof: {problem(lacks)}.",
            [check.item.evidence[0] for check in found],
            advice=f"{capture} Or drop the claim from scenario.json." if capture else "",
            signature=" ".join(claimed),
        )


def _violations(scenario: Scenario, *, overclaims: bool) -> Iterator[Observation]:
    for check in _unmet(scenario):
        if check.remedy and check.item.id.startswith("overclaim.") == overclaims:
            yield Observation(
                check.item.detail, check.item.evidence, advice=check.remedy, signature=check.item.id
            )


@rule(
    "coverage.invalid-combination",
    "coverage",
    "warning",
    "Split the test, so that each layer proves its own part.",
    is_audit=True,
)
def invalid_combination(scenario: Scenario) -> Iterator[Observation]:
    """A test combines layers, or an agent and a path, in a way that the stack permutations do not allow."""
    return _violations(scenario, overclaims=False)


@rule(
    "coverage.overclaim",
    "coverage",
    "warning",
    "Drop the claim, or declare the path that proves it.",
    is_audit=True,
)
def overclaim(scenario: Scenario) -> Iterator[Observation]:
    """A scenario claims something that its primary path or install mode is not allowed to claim."""
    return _violations(scenario, overclaims=True)


@rule(
    "coverage.pass-unproven",
    "coverage",
    "warning",
    "To prove each layer too, upload the gateway's event log, the .a5c/runs folder (actions/upload-artifact needs "
    "`include-hidden-files: true` for it), the hook events and a proxy trace.",
)
def pass_unproven(scenario: Scenario) -> Iterator[Observation]:
    """A test reports a pass that rests on stubs, on synthesized IDs or on a count of journal files."""
    for test in scenario.live_tests:
        if test.status != "passed":
            continue
        synthesized = [name for name in _SYNTHESIZABLE_IDS if _is_synthesized(scenario, test, name)]
        stubs = lone_stubs(scenario)
        has_journal = any(run.journal for run in scenario.sdk_runs)
        completion_checks = [
            check for check in test.passed_checks if check.is_of_completion and not has_journal
        ]
        grounds = []
        if synthesized:
            grounds.append(f"synthesized IDs ({', '.join(synthesized)})")
        if stubs:
            grounds.append(f"{count(len(stubs), 'stub that holds', 'stubs that hold')} no events")
        if completion_checks:
            grounds.append("a completion check that only counts journal files")
        if grounds:
            yield Observation(
                f"The test reports a pass, but it rests on {listing(grounds)}.",
                [
                    *(test.reported(name).cite for name in synthesized),
                    *map(Cite, [*stubs, *completion_checks]),
                ],
            )


def _is_synthesized(scenario: Scenario, test: LiveTest, name: IdName) -> bool:
    """True if the test runner synthesized the ID. The runner passes its own UUID to the harness as the session ID, so
    that ID is real if a captured session has it.
    """
    if name is IdName.SESSION and any(test.reported(name) in run.sessions for run in scenario.agent_runs):
        return False
    return test.is_synthesized(name)


@rule(
    "coverage.pass-contradicted",
    "coverage",
    "warning",
    "Believe the primary records. Make the test check the journal's terminal event and the stop hook's own record.",
    verdict="incomplete",
)
def pass_contradicted(scenario: Scenario) -> Iterator[Observation]:
    """A test reports a pass although one of its checks failed. Or its check of run completion or of stop hooks
    passed, and the captured journal or hook log contradicts that check.
    """
    for test in scenario.live_tests:
        yield from _contradicted_by_journal(scenario, test)
        yield from _contradicted_by_hook_log(scenario, test)
        failed = [
            *(check.detail for check in test.checks if check.status == "failed"),
            *test.behaviour_failures,
        ]
        failed += filter(None, [test.failure])
        if failed and test.status == "passed":
            message = f"The test reports a pass, and also a failure: {quote(failed[0], 300)}."
            advice = "Make the test fail when one of its checks does."
            yield Observation(message, [failed[0].cite, test.status.cite], advice=advice, signature="check")


def _contradicted_by_journal(scenario: Scenario, test: LiveTest) -> Iterator[Observation]:
    check = next((check for check in test.passed_checks if check.is_of_completion), None)
    if check is None:
        return
    for run in scenario.sdk_runs:
        is_named = run.id == test.reported(IdName.SDK_RUN) or run.id in check.detail
        if is_named and run.journal and run.state != "completed":
            message = f"The test passed {check.name}, but the journal of run {run.id} says {run.state}."
            yield Observation(message, [check.cite, run.cite], ids(run), signature="run")


def _contradicted_by_hook_log(scenario: Scenario, test: LiveTest) -> Iterator[Observation]:
    log = cli_lines(scenario)
    if not log or scenario.stop_lines or any(hook.is_stop for hook in scenario.hooks):
        return
    for check in test.passed_checks:
        if check.is_of_stop_hooks:
            message = "The test passed stop-hooks because a hook log exists, but that log has no stop hook."
            yield Observation(message, [check.cite, log[-1].cite], signature="hooks")


@rule(
    "coverage.bundle-contents", "coverage", "warning", "Export the run again with the parts that are missing."
)
def bundle_contents(scenario: Scenario) -> Iterator[Observation]:
    """A replay bundle can be replayed, but lacks provenance, nucleus files, rulesets or a required field that a
    replay does not need.
    """
    if scenario.is_live:
        return
    for bundle in scenario.bundles:
        lacking = gaps(bundle)
        flaws = [flaw for flaw in bundle.flaws if flaw.is_minor and flaw.topic == "fields"]
        if not lacking and not flaws:
            continue
        absent = listing((name for part in lacking.values() for name in part), 12)
        sentences = [f"Of the minimum contents, the bundle lacks {absent}."] if absent else []
        sentences += [flaw.message for flaw in flaws[:3]]
        parts = [*lacking, "fields"] if flaws else list(lacking)
        yield Observation(
            " ".join(sentences),
            [*(flaw.cites[0] for flaw in flaws), bundle.cite],
            about=[bundle.identifier],
            advice=f"Next time, {'; '.join(_BUNDLE_ADVICE[part] for part in parts)}.",
            signature=absent,
        )


@rule(
    "coverage.packaging", "coverage", "warning", "Look at the job that builds the bundle, and at its storage."
)
def packaging(scenario: Scenario) -> Iterator[Observation]:
    """A bundle's packaging began before its tasks had ended, never finished, or took more than 120 seconds."""
    if scenario.is_live:
        return
    for bundle in scenario.bundles:
        if (item := bundles.packaging(bundle)).falls_short:
            yield Observation(item.detail, item.evidence, about=[bundle.identifier], signature=item.status)
