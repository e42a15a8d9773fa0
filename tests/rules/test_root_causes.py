import itertools

import pytest

from builder import ADAPTERS, FAULTS, Files, SdkRun, World, live_stack, seal, stack
from evtui.rules.rule import RULES, Rule

CAUSES = {
    "failed_gate": "sdk.failed-gate",
    "hook_session_differs": "session.hook-differs",
    "leaked_secret": "redaction.secret",
    "no_session_id": "session.not-bound",
    "provider_quota": "provider.quota",
    "run_failed": "sdk.failed",
    "session_bound_to_old_run": "session.held-by-old-run",
    "stale_session_env": "session.inherited-id",
    "stop_decision_lost": "hook.decision-lost",
    "stop_hook_silent": "stop.silent",
    "stop_hook_spin": "stop.spin",
    "stream_cut": "transport.cut",
    "derived_session": "session.derived-id",
    "session_file_lost": "session.file-lost",
    "bound_to_other_session": "session.wrong-binding",
    "handler_timeout": "hook.handler-timeout",
    "handler_crash": "hook.handler-failed",
    "wrong_phase": "hook.wrong-phase",
    "harness_crash": "agent.crashed",
    "missing_binary": "setup.missing-program",
    "dropped_tool_calls": "transport.dropped-tool-call",
}
SETTINGS = [
    {"seed": seed, "story_seed": seed, "adapter": adapter, "version": version, "complete": seed % 3 == 0}
    for seed, (adapter, version) in enumerate(itertools.product(ADAPTERS, ("may", "aug")), 1)
]
each_setting = pytest.mark.parametrize("setting", SETTINGS, ids=lambda s: f"{s['adapter']}-{s['version']}")


def causes(diagnosis):
    return [f.rule for f in diagnosis.findings if f.role == "cause" and f.failure_class != "coverage"]


def test_every_fault_has_a_cause():
    assert set(CAUSES) == set(FAULTS)


@each_setting
@pytest.mark.large
def test_each_fault_has_its_one_root_cause_whatever_the_ids_adapter_and_wording(opened, setting):
    files = Files()
    for fault in FAULTS:
        files.merge(stack(fault, **setting), fault)
    found = {d.name: (d.findings[0].rule, causes(d)) for d in opened(files, each=True).diagnoses()}
    assert found == {fault: (rule, [rule]) for fault, rule in CAUSES.items()}


@each_setting
def test_a_healthy_run_is_quiet(diagnosed, setting):
    diagnosis = diagnosed(stack(extra_call=True, **setting))
    assert diagnosis.verdict == "pass"
    assert [f for f in diagnosis.findings if f.severity != "info" and f.failure_class != "coverage"] == []


@pytest.mark.large
def test_a_fingerprint_is_the_same_for_the_same_fault_only(opened):
    files = Files()
    for fault, seed in itertools.product(FAULTS, (1, 2)):
        files.merge(stack(fault, seed=seed), f"{fault}.{seed}")
    prints = {d.name: d.findings[0].fingerprint for d in opened(files, each=True).diagnoses()}
    # These two pick another error for each seed.
    same = set(FAULTS) - {"run_failed", "harness_crash"}
    assert [fault for fault in same if prints[f"{fault}.1"] != prints[f"{fault}.2"]] == []
    assert len({prints[f"{fault}.1"] for fault in FAULTS}) == len(FAULTS)


def test_a_429_inside_a_200_stream_explains_the_retry_the_crash_and_the_pending_effect(diagnosed):
    first, *rest = diagnosed(stack("provider_quota")).findings
    followed = [f.rule for f in rest if f.caused_by == first.id and f.failure_class != "coverage"]
    assert followed == ["transport.cut", "transport.error", "agent.crashed", "sdk.pending"]
    assert sum("quota" in f.message for f in (first, *rest)) == 1


def test_one_runs_fault_does_not_explain_anothers(diagnosed):
    world = World()
    failed = SdkRun(world, session=True).create().task("deploy", error="down").fail("down")
    stuck = SdkRun(world, session=True).create()
    stuck.request("draft")
    healthy = SdkRun(world).create().complete()
    diagnosis = diagnosed(world.files())
    assert causes(diagnosis) == ["sdk.failed", "sdk.pending"]
    verdicts = {run.id: run.verdict for run in diagnosis.runs}
    assert verdicts == {failed.id: "fail", stuck.id: "incomplete", healthy.id: "pass"}


def test_unrelated_sessions_in_one_folder_are_no_mismatch(diagnosed):
    files = stack(seed=1).remove("scenario.json").merge(stack(seed=2).remove("scenario.json"), "more")
    assert causes(diagnosed(files)) == []


def test_a_thousand_repeats_are_one_finding(diagnosed):
    files = stack()
    line = f"[ERROR] 2027-01-01T00:00:00Z [session={files.ids.session}] write {{}} failed\n"
    files.append(files.find("*stop-hook.log"), "".join(map(line.format, range(1000))))
    assert [f.count for f in diagnosed(files).findings if f.rule == "hook.log-error"] == [1000]


def test_a_damaged_event_explains_what_its_loss_looks_like(diagnosed):
    files = stack()
    path = files.glob("journal/*")[-2]
    assert causes(diagnosed(files.put(path, files[path][:50]))) == ["file.damaged"]


@pytest.mark.parametrize(
    ("outcome", "verdict"),
    [("passed", "pass"), ("no_credentials", "skip"), ("failed_setup", "fail"), ("provider_auth", "fail")],
)
def test_live_verdicts(diagnosed, outcome, verdict):
    assert diagnosed(live_stack(outcome)).verdict == verdict


def test_a_followed_run_is_going_and_not_stuck(opened):
    run = SdkRun(session=True).create()
    run.request("draft")
    rules = {
        follow: [f.rule for f in opened(run.files(), follow=follow).diagnoses()[0].findings]
        for follow in (0, 1)
    }
    assert (rules[False][0], rules[True][0]) == ("sdk.pending", "sdk.running")
    assert "sdk.pending" not in rules[True]


def test_a_rule_that_trips_is_reported_and_the_others_run(opened, monkeypatch):
    from evtui.diagnosis import engine

    broken = Rule("test.broken", "sdk_run", "error", "", "", lambda scenario: [][0])
    rules = [broken, *engine.all_rules()]
    monkeypatch.setattr(engine, "all_rules", lambda: rules)
    findings = {f.rule: f for f in opened(stack("run_failed")).diagnoses()[0].findings}
    assert "test.broken could not finish" in findings["evtui.rule-error"].message
    assert findings["sdk.failed"].id == 1
    assert "test.broken" not in RULES


@pytest.mark.parametrize(
    ("fault", "missing"),
    [
        ("hook_session_differs", ["hooks-adapter-claude-*"]),
        ("hook_session_differs", ["hooks-adapter-*.json", "raw-*", "env-*", "rendered-*"]),
        ("stale_session_env", ["hooks-adapter-claude-*"]),
        ("stop_decision_lost", ["hooks-adapter-claude-*"]),
        ("stop_decision_lost", ["hooks-adapter-*.json", "raw-*", "env-*"]),
        ("stream_cut", ["*.ndjson"]),
        ("provider_quota", ["*.ndjson"]),
        ("provider_quota", ["transport-*"]),
    ],
)
def test_the_cause_holds_when_less_was_captured(diagnosed, fault, missing):
    assert causes(diagnosed(stack(fault, version="aug").remove(*missing))) == [CAUSES[fault]]


@pytest.mark.parametrize(
    ("outcome", "cause"),
    [
        ("failed_verification", "agent.check-failed"),
        ("provider_auth", "provider.auth"),
        ("failed_launch", "agent.launch-failed"),
    ],
)
def test_a_live_failure_shows_without_its_result_file(diagnosed, outcome, cause):
    assert causes(diagnosed(live_stack(outcome).remove("live.*.json"))) == [cause]


def test_an_older_run_in_the_home_folder_comes_after_the_tested_session(diagnosed):
    older = SdkRun(World(seed=9), root="home/.a5c/runs").create().fail("long ago").files()
    for path in older.glob("journal/*"):
        event = older.json(path)
        del event["checksum"]
        older[path] = seal(event | {"recordedAt": "2020-01-01T00:00:00.000Z"})
    assert causes(diagnosed(stack("stop_hook_spin").merge(older))) == ["stop.spin", "sdk.failed"]
