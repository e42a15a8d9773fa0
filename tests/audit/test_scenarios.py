import re

import pytest

from builder import (
    PRIMARY_PATHS,
    GatewayLog,
    Hooks,
    SdkRun,
    Transport,
    World,
    live_stack,
    primary_path,
    stack,
)
from builder.setup_steps import install
from evtui import cli
from evtui.audit import paths, permutations, prohibitions, scenarios
from evtui.audit.probes import PROBES
from evtui.audit.required import requiring_permutation
from evtui.model.runner.naming import ARTIFACT_NAMES


def coverage(diagnosis):
    return [finding.rule for finding in diagnosis.findings if finding.failure_class == "coverage"]


def statuses(diagnosis):
    return {item.id: item.status for item in diagnosis.audit.items}


def item(diagnosis, id):
    return next(item for item in diagnosis.audit.items if item.id == id)


def declaring(files, **fields):
    return files.edit_json("scenario.json", lambda declared: declared.update(fields))


def claiming(path, *ids, **fields):
    return declaring(primary_path(path), permutationIds=list(ids), flowIds=[], **fields)


def running(files, *commands):
    world = World(9)
    for line in commands:
        world.run(line.split(), {"ok": True, "data": {}})
    return files.merge(world.files(), "more")


@pytest.mark.parametrize("path", PRIMARY_PATHS)
def test_each_primary_path_passes_the_strict_gate(on_disk, diagnosed, path):
    files = primary_path(path, seed=4)
    diagnosis = diagnosed(files)
    assert [finding.message for finding in diagnosis.findings if finding.severity != "info"] == []
    assert (diagnosis.audit.primary_path, diagnosis.audit.declared) == (path, True)
    declared = diagnosis.scenario.declaration
    assert {*declared.permutations, *declared.flows} <= {
        *diagnosis.audit.permutations,
        *diagnosis.audit.flows,
    }
    assert cli.run(["check", "--strict", str(on_disk(files))]) == 0


@pytest.mark.parametrize("path", PRIMARY_PATHS)
def test_an_undeclared_path_is_inferred(diagnosed, path):
    diagnosis = diagnosed(primary_path(path).remove("scenario.json"))
    assert (diagnosis.audit.primary_path, diagnosis.audit.declared) == (path, False)
    assert statuses(diagnosis)["checklist.path"] == "missing"
    assert "coverage.path-incomplete" not in coverage(diagnosis)


def test_evidence_that_fits_no_path_does_not_pass_the_strict_gate(opened):
    _, finding = opened(stack().keep("redaction-*"), audit=True).diagnoses()[0].findings
    assert (finding.rule, finding.severity) == ("coverage.unmet-items", "warning")
    assert finding.message.startswith("No primary path fits")


def test_the_tables_name_only_probes_that_exist():
    needs = [f"{path.identifiers} {path.ending}" for path in paths.PATHS.values()]
    tables = [owner.evidence for owner in (*paths.PATHS.values(), *paths.INSTALL_MODES.values())]
    needs += [row[1] for table in (*tables, scenarios.REDACTION_RULES) for row in table.values()]
    needs += [f"{permutation.needs} {permutation.instead}" for permutation in permutations.ALL]
    needs += [prohibition.when for prohibition in prohibitions.PROHIBITIONS]
    assert set(re.findall(r"[\w-]+", " ".join(needs))) <= set(PROBES)
    assert {kind for path in paths.PATHS.values() for kind in path.artifacts.split()} <= set(ARTIFACT_NAMES)


@pytest.mark.parametrize(
    ("path", "lost", "says"),
    [
        ("agent-mux-plugin", ["agent-mux-*", "transport-*"], "the agent-mux run ID"),
        ("agent-mux-session", ["*.ndjson"], "run.finalized"),
        ("babysitter-agent-runtime", [".a5c/*", "babysitter-*"], "only babysitter-agent says"),
        ("sdk-run-loop", [".a5c/*", "babysitter-*", "cli/*"], "the SDK run ID"),
        ("hooks-mux", ["hooks-mux-claude-*"], "a normalized event"),
        ("transport-mux", ["transport-*", "response-*"], "an agent-mux run or session ID"),
        ("sdk-setup", ["cli/*"], "each command's result"),
        ("agent-mux-plugin-manager", ["cli/*"], "each command's result"),
    ],
)
def test_a_declared_path_without_its_required_evidence_is_incomplete(diagnosed, path, lost, says):
    diagnosis = diagnosed(primary_path(path).remove(*lost))
    (finding,) = [finding for finding in diagnosis.findings if finding.rule == "coverage.path-incomplete"]
    assert diagnosis.verdict == "incomplete"
    assert says in finding.message
    assert "capture" in finding.advice


def test_the_gateways_ending_is_not_the_sdk_runs(diagnosed):
    ending = item(diagnosed(stack("stop_hook_silent")), "checklist.ending")
    assert ending.status == "missing"
    assert "only the agent-mux run ended" in ending.detail


def test_a_run_bound_to_another_session_does_not_join(diagnosed):
    files = stack("stale_session_env")
    identifiers = item(diagnosed(files), "checklist.identifiers")
    assert identifiers.status == "violated"
    assert files.ids.other_session in identifiers.detail


@pytest.mark.parametrize(
    ("path", "lost", "id", "capture"),
    [
        ("agent-mux-plugin", "*-invocation-*", "evidence.invocation", "promptDigest"),
        ("agent-mux-plugin", "env-*", "evidence.hooks", "env-<adapter>"),
        ("agent-mux-plugin", "redaction-*", "checklist.redaction", "redaction-report-"),
        ("agent-mux-plugin", "redaction-*", "redaction.prompts", "prompt digests"),
        ("babysitter-agent-runtime", "mock-transcript*", "evidence.model-trace", "mock-transcript"),
        ("hooks-mux", "invocations.ndjson", "evidence.handlers", "invocations.ndjson"),
        ("sdk-run-loop", "babysitter-tasks-*", "name.task-summary", "babysitter-tasks-<run>.json"),
    ],
)
def test_a_missing_item_warns_and_says_what_to_capture(diagnosed, path, lost, id, capture):
    diagnosis = diagnosed(primary_path(path).remove(lost))
    assert (diagnosis.verdict, item(diagnosis, id).status) == ("pass", "missing")
    assert capture in item(diagnosis, id).detail
    assert "coverage.unmet-items" in coverage(diagnosis)


def test_hooks_of_another_session_are_no_evidence(diagnosed):
    assert statuses(diagnosed(stack("hook_session_differs")))["evidence.hooks"] == "violated"


def test_each_resolved_effect_needs_its_post(diagnosed):
    files = primary_path("sdk-run-loop").remove("cli/*")
    files.edit_json("babysitter-tasks-*", lambda summary: summary["posts"].pop())
    assert "1 of 2 resolved effects" in item(diagnosed(files), "evidence.posts").detail


def test_a_misnamed_artifact_is_told_its_name(diagnosed):
    files = primary_path("agent-mux-session")
    files.rename("*.ndjson", f"{files.ids.agent_run}.ndjson")
    assert "to agent-mux-events-<run>.ndjson" in item(diagnosed(files), "name.event-log").detail


def test_august_names_are_as_good(diagnosed):
    assert coverage(diagnosed(stack(version="aug", complete=True))) == []


def test_redaction_must_spare_the_correlation_variables(diagnosed):
    files = primary_path("hooks-mux").edit_json(
        "env-*Stop*", lambda env: env.update(AGENT_ADAPTER="[REDACTED]")
    )
    assert "has lost AGENT_ADAPTER" in item(diagnosed(files), "redaction.env").detail


def test_a_secret_violates_the_redaction_rules(diagnosed):
    assert statuses(diagnosed(stack("leaked_secret")))["redaction.secrets"] == "violated"


def test_a_model_backed_lane_states_its_credentials(diagnosed):
    assert (
        statuses(diagnosed(declaring(stack(complete=True), requiredEnv=[])))["checklist.gates"] == "missing"
    )


def test_an_unknown_path_is_named_with_the_known_ones(diagnosed):
    diagnosis = diagnosed(declaring(primary_path("hooks-mux"), primaryPath="hook"))
    assert "hook is not one of agent-mux-plugin" in item(diagnosis, "checklist.path").detail
    assert (diagnosis.audit.primary_path, diagnosis.audit.declared) == ("hooks-mux", False)


@pytest.mark.parametrize(
    ("path", "id", "says"),
    [
        ("transport-mux", "P5", "a rejected token"),
        ("transport-mux", "P12", "it needs a model-backed lane"),
        ("sdk-run-loop", "P99", "no permutation or flow has this ID"),
    ],
)
def test_a_claim_without_proof_is_called_that(diagnosed, path, id, says):
    diagnosis = diagnosed(claiming(path, id))
    (finding,) = [finding for finding in diagnosis.findings if finding.rule == "coverage.claim-unproven"]
    assert says in finding.message
    assert statuses(diagnosis)[f"claim.{id}"] == "unproven"
    assert id not in (*diagnosis.audit.permutations, *diagnosis.audit.flows)


def _routes(world):
    transport = Transport(world, sidecars=True, traced=True).stream().reply().reject()
    routes = "models count_tokens chat/completions responses projects/p"
    paths = [*(f"/v1/{route}" for route in routes.split()), "/v1beta/models/m", "/converse", "/cache/stats"]
    answers = [(path, 200) for path in (*paths, "/models/chat/completions", "/passthrough/v1")]
    answers += [("/v1/messages", 400), ("/v1/count_tokens", 501)]
    transport.requests += [{"method": "POST", "path": path, "status": status} for path, status in answers]


def _agent_core_stream(world):
    transport = Transport(world, traced=True).stream().cancel()
    transport.requests.append({"method": "POST", "path": "/v1/messages", "status": 504, "timedOut": True})
    transport.more = {"engine": "agent-core"}


def _passthrough(world):
    request = {"method": "POST", "path": "/passthrough/v1/chat"}
    Transport(world).requests += [
        request | {"status": 200},
        request | {"status": 502},
        request | {"status": 504},
    ]


def _mock_session(world):
    gateway = GatewayLog(world).start("Hi").say("Hello")
    Hooks(world).invoke("stop")
    gateway.event("session_end", sessionId=world.session, turnCount=1).finish()


def _codex_hooks(world):
    Hooks(world, adapter="codex").invoke("start").invoke("before")


def _hook_bridge(world):
    world.run(["amux", "hooks", "add", "claude"], {"ok": True, "data": {}})
    Hooks(world).invoke("before")


def _matrix_cell(world):
    for line in ("amux install claude --dry-run", "amux launch claude mock"):
        world.run(line.split(), {"ok": True, "data": {}})
    Transport(world).reply()


def _declared(write, path, lane, id):
    world = World(5)
    write(world)
    world.declare("case", path, lane, [id], [])
    return world.files()


def _bridged(harness):
    files = claiming("babysitter-agent-runtime", "P8", lane="model-backed").replace(
        "agent-core", harness, "cli/*"
    )
    return files.merge(GatewayLog(World(), agent="claude").start("Hi").say("Done").finish().files())


SUPPORTED = {
    "P3": lambda: _declared(_mock_session, "agent-mux-session", "no-model", "P3"),
    "P5": lambda: _declared(_routes, "transport-mux", "no-model", "P5"),
    "P7": lambda: claiming("babysitter-agent-runtime", "P7", lane="model-backed"),
    "P8": lambda: _bridged("claude-code"),
    "P10": lambda: stack(adapter="codex", complete=True),
    "PF-8": lambda: stack(adapter="codex", complete=True),
    "P11": lambda: _declared(_agent_core_stream, "transport-mux", "model-backed", "P11"),
    "P13": lambda: _declared(_hook_bridge, "hooks-mux", "no-model", "P13"),
    "P14": lambda: _declared(_matrix_cell, "transport-mux", "no-model", "P14"),
    "PF-3": lambda: _declared(_codex_hooks, "hooks-mux", "no-model", "PF-3"),
    "transport-routes": lambda: _declared(_routes, "transport-mux", "no-model", "transport-routes"),
    "transport-env": lambda: claiming("transport-mux", "transport-env", "P5a"),
    "transport-launch": lambda: claiming("transport-mux", "transport-launch"),
    "transport-harness": lambda: stack(complete=True),
    "transport-agent-core": lambda: _declared(
        _agent_core_stream, "transport-mux", "no-model", "transport-agent-core"
    ),
    "transport-passthrough": lambda: _declared(
        _passthrough, "transport-mux", "no-model", "transport-passthrough"
    ),
}


@pytest.mark.parametrize("id", SUPPORTED)
def test_a_permutation_with_its_evidence_is_supported_and_passes(diagnosed, id):
    diagnosis = diagnosed(SUPPORTED[id]())
    assert id in (*diagnosis.audit.permutations, *diagnosis.audit.flows)
    assert [finding.message for finding in diagnosis.findings if finding.severity == "error"] == []


def test_a_rejected_token_fails_a_run_that_did_not_set_out_to_cause_it(diagnosed):
    assert diagnosed(_declared(_routes, "transport-mux", "no-model", "PF-5")).verdict == "fail"


@pytest.mark.parametrize(
    ("path", "claim", "rule", "signature", "expected"),
    [
        ("transport-mux", "P5", "transport.rejected", "401", "P5"),
        ("transport-mux", "P5", "transport.rejected", "500", ""),
        ("transport-mux", "P5", "transport.timeout", "", ""),
        ("transport-mux", "PF-5", "transport.timeout", "", "PF-5"),
        ("transport-mux", "P11", "agent.aborted", "aborted", "P11"),
        ("transport-mux", "P11", "agent.aborted", "turn_limit", ""),
        ("transport-mux", "p5a", "setup.command-failed", "launch", "P5a"),
        ("agent-mux-plugin-manager", "P4", "capability.unsupported", "codex", "P4"),
        ("agent-mux-plugin-manager", "P10", "capability.unsupported", "codex", ""),
        ("agent-mux-plugin-manager", "P5a", "setup.command-failed", "plugin", ""),
    ],
)
def test_only_the_failure_that_a_claim_requires_is_excused(opened, path, claim, rule, signature, expected):
    (scenario,) = opened(claiming(path, claim)).scenarios()
    assert requiring_permutation(scenario, rule, signature) == expected


def test_a_capability_skip_meets_the_codex_claim(diagnosed):
    diagnosis = diagnosed(claiming("agent-mux-plugin-manager", "P10"))
    assert statuses(diagnosis)["claim.P10"] == "not_applicable"
    assert "P10" not in diagnosis.audit.permutations


def _text_only_smoke():
    world = World()
    GatewayLog(world).start("/babysitter:call write a note").say("All done.").finish()
    world.declare("smoke", "agent-mux-plugin", "model-backed", [], [])
    return world.files()


def _manager(agent):
    return running(
        claiming("agent-mux-plugin-manager").remove("cli/*"), f"amux plugin install {agent} babysitter"
    )


def _with_installs(path):
    world = World(9)
    install(world, "claude-code")
    return primary_path(path).merge(world.files(), "setup")


BREACHES = {
    "runtime-with-install": lambda: _with_installs("babysitter-agent-runtime"),
    "ungated-codex-plugin": lambda: _manager("codex"),
    "transport-with-plugin": lambda: claiming("transport-mux", "P2"),
    "transport-with-harness": lambda: running(
        primary_path("transport-mux"), "babysitter harness:install codex"
    ),
    "transport-with-hooks": lambda: claiming("transport-mux", "P6"),
    "transport-with-completion": lambda: claiming("transport-mux", "P1"),
    "hooks-with-session": lambda: claiming("hooks-mux", "P3"),
    "bridged-agent-core": lambda: claiming("babysitter-agent-runtime", "P8"),
    "text-only-plugin-smoke": _text_only_smoke,
    "bridged-pi": lambda: _bridged("pi"),
    "run-loop-claims-provider": lambda: claiming("sdk-run-loop", "P12"),
    "setup-claims-runtime": lambda: claiming("sdk-setup", "P7"),
    "session-claims-journal": lambda: claiming("agent-mux-session", "P1"),
    "manager-claims-every-agent": lambda: _manager("gemini"),
    "plugin-claims-runtime": lambda: claiming("agent-mux-plugin", "P7"),
    "runtime-claims-plugin": lambda: claiming("babysitter-agent-runtime", "P2"),
    "vanilla-claims-plugin": lambda: claiming("agent-mux-session", "P9", installMode="vanilla"),
}


@pytest.mark.parametrize("prohibition", prohibitions.PROHIBITIONS, ids=lambda prohibition: prohibition.id)
def test_each_prohibition_is_triggered(diagnosed, prohibition):
    diagnosis = diagnosed(BREACHES[prohibition.id]())
    (finding,) = [finding for finding in diagnosis.findings if finding.message.startswith(prohibition.what)]
    assert (
        finding.rule
        == {"combination": "coverage.invalid-combination", "overclaim": "coverage.overclaim"}[
            prohibition.kind
        ]
    )
    assert finding.evidence
    assert statuses(diagnosis)[f"{prohibition.kind}.{prohibition.id}"] == "violated"


NEAR_MISSES = {
    "the plugin path installs": lambda: _with_installs("agent-mux-plugin"),
    "claude has a plugin manager": lambda: _manager("claude"),
    "the gate is stated": lambda: declaring(_manager("codex"), capabilityGate="supportsPlugins"),
    "the journal is there too": lambda: claiming("transport-mux", "P1").merge(
        SdkRun().create().complete({}).files()
    ),
    "the gateway log is there too": lambda: claiming("hooks-mux", "P3").merge(
        GatewayLog().start("Hi").finish().files()
    ),
    "an external harness is bridged": lambda: _bridged("claude-code"),
    "one log is opened alone": lambda: _text_only_smoke().remove("scenario.json"),
    "the path is only inferred": lambda: _with_installs("babysitter-agent-runtime").remove("scenario.json"),
    "a vanilla job": lambda: live_stack(plugin=False),
    "a plugin job with its checks": live_stack,
}


@pytest.mark.parametrize("case", NEAR_MISSES)
def test_what_only_resembles_a_prohibition_is_allowed(diagnosed, case):
    assert {"coverage.invalid-combination", "coverage.overclaim"}.isdisjoint(
        coverage(diagnosed(NEAR_MISSES[case]()))
    )


@pytest.mark.parametrize(("complete", "status"), [(True, "met"), (False, "missing")])
def test_codex_needs_proof_of_plugin_support(diagnosed, complete, status):
    assert statuses(diagnosed(stack(adapter="codex", complete=complete)))["capability.agent"] == status


def test_an_install_mode_must_prove_its_layers(diagnosed):
    files = declaring(primary_path("agent-mux-session"), installMode="vanilla")
    assert coverage(diagnosed(files)) == []
    assert statuses(diagnosed(files.remove("transport-*", "response-*")))["install.transport"] == "missing"


@pytest.mark.parametrize("version", ["may", "aug"])
def test_stubs_and_synthesized_ids_prove_nothing(diagnosed, version):
    diagnosis = diagnosed(live_stack(version=version))
    assert "coverage.pass-unproven" in coverage(diagnosis)
    assert diagnosis.verdict == "pass"
    assert (
        statuses(diagnosis)["checklist.identifiers"] == statuses(diagnosis)["checklist.ending"] == "unproven"
    )
    assert diagnosis.audit.permutations == diagnosis.audit.flows == ()


def test_a_stub_is_no_terminal_state_for_a_declared_path(diagnosed):
    assert (
        diagnosed(live_stack().put("scenario.json", {"primaryPath": "agent-mux-plugin"})).verdict
        == "incomplete"
    )


def test_a_journal_that_is_at_hand_is_not_asked_for(diagnosed):
    def terminal(files):
        return next(
            item.detail for item in diagnosed(files).audit.items if item.title == "Terminal condition"
        )

    assert "Capture" not in terminal(stack("stream_cut"))
    assert "Capture" in terminal(stack().remove(".a5c/*", "babysitter-*", "*.ndjson", "hooks-*", "env-*"))
