import json

import pytest
from rich.cells import cell_len

from builder import LAYOUTS, GatewayLog, Hooks, SdkRun, Transport, World, bundle, live_stack, stack
from evtui.compare import compare
from evtui.reports import diff
from evtui.views import comparison as view


@pytest.fixture
def compared(diagnosed):
    return lambda good, bad: compare(diagnosed(good), diagnosed(bad))


def first(comparison):
    pair = comparison.first
    return pair.step.layer, pair.step.kind.name, pair.bad and pair.bad.outcome


def gateway(*calls, seed=0):
    log = GatewayLog(World(seed)).start()
    for command, output in calls:
        log.shell(command, output)
    return log


@pytest.mark.parametrize("options", [{"seed": 7}, {"seed": 8, "extra_call": True}, {"adapter": "codex"}])
def test_other_ids_wording_and_an_extra_call_are_no_divergence(compared, options):
    comparison = compared(stack(), stack(**options))
    assert not comparison.diverges
    assert comparison.first is None
    assert sum(pair.status == "same" for pair in comparison.pairs) > 5


def test_a_changed_version_is_told_and_is_no_divergence(compared):
    comparison = compared(stack(), stack(version="aug"))
    assert not comparison.diverges
    assert [(c.good[0], c.bad[0]) for c in comparison.changes if c.name == "SDK version"] == [("5", "6")]


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("run_failed", ("SDK", "task", "error")),
        ("failed_gate", ("SDK", "task", "ok, but exit code 1")),
        ("stream_cut", ("transport", "request", "cut")),
        ("harness_crash", ("gateway", "event", "raised")),
        ("stale_session_env", ("session", "session", "changed at the normalized event")),
        ("session_bound_to_old_run", ("session", "session", "refused")),
        ("stop_decision_lost", ("hooks", "hook", "block")),
        ("stop_hook_spin", ("hooks", "hook", "gave up")),
        ("stop_hook_silent", ("hooks", "hook", None)),
        ("handler_timeout", ("hooks", "hook", "handler failed")),
    ],
)
def test_the_first_divergence_is_the_failing_step_and_not_what_followed(compared, fault, expected):
    comparison = compared(stack(), stack(fault, seed=5, extra_call=True))
    assert comparison.diverges
    assert first(comparison) == expected


def test_a_fix_diverges_at_the_step_that_failed(compared):
    comparison = compared(stack("stream_cut"), stack(seed=1))
    assert (comparison.first.good.outcome, comparison.first.bad.outcome) == ("cut", "ok")
    assert comparison.gone_findings
    assert not comparison.new_findings


@pytest.mark.parametrize("fault", ["stream_cut", "stale_session_env"])
def test_the_same_failure_twice_is_no_divergence(compared, fault):
    comparison = compared(stack(fault), stack(fault, seed=3, extra_call=True))
    assert not comparison.diverges
    assert comparison.shared_findings
    assert "fail alike" in view.headline(comparison)


def test_a_new_finding_diverges_although_every_step_agrees(compared):
    comparison = compared(stack(), stack("leaked_secret"))
    assert comparison.diverges
    assert comparison.first is None
    assert comparison.new_findings[0].failure_class == "redaction"


@pytest.mark.large
def test_a_failed_call_diverges_only_if_the_run_does(compared):
    good, failing = gateway(("ls", "a")).finish().files(), ("grep x a", "Exit code 1")
    assert not compared(good, gateway(("ls", "a"), failing, seed=1).finish().files()).diverges
    crashed = compared(good, gateway(failing, seed=1).crash("gave up").files())
    assert first(crashed) == ("gateway", "tool", "last call failed")
    mended = compared(good, gateway(failing, ("ls", "a"), seed=1).crash("out of memory").files())
    assert first(mended) == ("gateway", "event", "raised")


def test_a_request_that_was_retried_is_not_the_failing_step(compared):
    comparison = compared(Transport().stream().files(), Transport().cut().stream().files())
    assert [pair.bad.outcome for pair in comparison.pairs] == ["ok"]


def test_a_task_that_was_retried_is_no_divergence_but_another_task_is(compared):
    good = SdkRun().create().task("build").complete().files()
    retried = SdkRun(World(1)).create().task("build", error="flaky").task("build").complete().files()
    assert not compared(good, retried).diverges
    assert (
        compared(good, SdkRun().create().task("build").task("deploy").complete().files()).first.label
        == "task deploy"
    )


def test_a_sleep_that_a_completed_run_left_unresolved_is_no_divergence(compared):
    run = SdkRun().create()
    run.request("wait", "sleep")
    assert not compared(
        SdkRun().create().task("wait", "sleep").complete().files(), run.complete().files()
    ).diverges


def test_an_id_in_a_task_name_is_ignored(compared):
    runs = [SdkRun(World(seed)) for seed in (1, 2)]
    assert not compared(
        *(run.create().task(f"review-{run.world.hex(16)}").complete().files() for run in runs)
    ).diverges


def test_a_denied_tool_diverges(compared):
    good, bad = (Hooks().invoke("before", {"decision": decision}).files() for decision in ("allow", "deny"))
    assert first(compared(good, bad)) == ("hooks", "hook", "deny")


def test_a_layer_that_was_not_captured_is_missing_and_no_divergence(compared):
    good, bad = (gateway().finish().files() for _ in range(2))
    comparison = compared(good.merge(Transport().stream().files()), bad)
    assert not comparison.diverges
    assert [pair.status for pair in comparison.pairs if pair.step.layer == "transport"] == ["not_captured"]
    assert "transport-trace" in [artifact.format.name for artifact in comparison.missing]


def test_unrelated_evidence_diverges(compared):
    comparison = compared(bundle(), SdkRun().create().task("build").complete().files())
    assert view.headline(comparison) == "The runs have no layer in common."


def test_a_failed_install_precedes_the_failed_test(compared):
    assert first(compared(live_stack(), live_stack("failed_setup", seed=1))) == (
        "test",
        "command",
        "exit code 1",
    )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_bundle_is_the_same_in_every_layout(compared, layout):
    comparison = compared(bundle(), bundle(layout=layout))
    assert not comparison.diverges
    assert {change.name for change in comparison.changes} <= {"bundle layout"}


@pytest.mark.parametrize("layout", ["exporter", "documented"])
@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("policy_denied", ("replay", "policy", "denied")),
        ("verification_failed", ("replay", "verification", "failed")),
        ("task_error", ("replay", "task", "failed")),
    ],
)
def test_a_bundle_diverges_where_it_failed_whatever_its_tasks_are_called(compared, fault, expected, layout):
    bad = bundle(fault, seed=4, layout=layout)
    comparison = compared(bundle(), bad)
    assert first(comparison) == expected
    assert comparison.first.step.name == bad.ids.failed_task
    assert "context facts.amount" in [change.name for change in comparison.changes]


def with_output(**fields):
    files = bundle()
    return files.edit_json(f"{files.ids.tasks[0]}.output.json", lambda output: output.update(fields))


@pytest.mark.parametrize(
    ("good", "bad", "diverges"),
    [
        ({"ticketId": 4}, {"ticketId": 9}, False),
        ({"made": "2026-01-02T03:04:05Z"}, {"made": "2026-02-03T04:05:06.7Z"}, False),
        ({"file": "/srv/one/out.csv"}, {"file": "/home/two/out.csv"}, False),
        ({"url": "http://127.0.0.1:4100/a"}, {"url": "http://127.0.0.1:52000/a"}, False),
        ({"note": "All of the lines match the order."}, {"note": "Each line agrees with its order."}, False),
        ({"file": "/srv/one/out.csv"}, {"file": "/srv/one/error.log"}, True),
        ({"paid": 4}, {"paid": 9}, True),
        ({"route": "approve"}, {"route": "reject"}, True),
        ({"valid": True}, {"valid": 1}, True),
        ({"valid": False}, {}, True),
    ],
)
def test_outputs_are_compared_in_substance(compared, good, bad, diverges):
    comparison = compared(with_output(**good), with_output(**bad))
    assert comparison.diverges is diverges
    changed = [change.name for pair in comparison.pairs for change in pair.changes]
    assert changed == [f"output.{name}" for name in good if diverges]


def test_another_plan_diverges(compared):
    bad = bundle().edit_json("planA.json", lambda plan: plan["edges"].pop())
    comparison = compared(bundle(), bad)
    assert comparison.first.label == "plan"
    assert [(change.name, change.bad) for change in comparison.first.changes] == [
        ("match_order → hold_invoice", None)
    ]


def test_the_text_leads_with_findings_then_versions_the_divergence_and_artifacts(compared):
    text = diff.render(compared(stack(), stack("stream_cut", version="aug")), "text", 80)
    titles = ["New findings", "Changed", "First divergence", "Missing artifacts", "Steps"]
    places = [text.index(f"─ {title} ") for title in titles]
    assert places == sorted(places)
    assert "POST /v1/messages" in text.splitlines()[0]


def test_the_json_cites_the_failing_step(compared):
    bad = stack("run_failed")
    report = json.loads(diff.render(compared(stack(), bad), "json", 0))
    step = report["firstDivergence"]
    assert (report["diverges"], report["good"]["verdict"], report["bad"]["verdict"]) == (True, "pass", "fail")
    assert (step["layer"], step["name"], step["bad"]["detail"]) == ("SDK", bad.ids.tasks[-1], bad.ids.error)
    assert bad.json(step["bad"]["evidence"]["path"])["type"] == "EFFECT_RESOLVED"


@pytest.mark.parametrize("width", [40, 80, 160])
def test_rows_fit_and_hold_no_control_codes(diagnosed, width):
    good = diagnosed(SdkRun().create().task("build").complete().files())
    bad = diagnosed(SdkRun().create().task("\x1b[2J東京" * 30, error="a\nb\x07" * 200).fail("no").files())
    rows = view.rows(good, bad, width, frozenset())
    assert all(row.text.isprintable() and cell_len(row.text) <= width for row in rows)
    assert len({row.key for row in rows}) == len(rows)
    assert view.rows(good, bad, width, frozenset({"Steps"}))[-1].expanded is False


@pytest.mark.corpus
@pytest.mark.parametrize(
    ("good", "bad", "label"),
    [
        ("stack/healthy-may", "stack/healthy-may-again", None),
        ("stack/healthy-may", "stack/healthy-aug", None),
        ("stack/healthy-may", "stack/run-failed", "task publish-notes"),
        ("stack/healthy-may", "stack/stream-cut", "request POST /v1/messages"),
        ("stack/healthy-may", "stack/hook-session-differs", "session ID"),
        ("acm/ok-two-plans", "acm/ok-sha256-v050", None),
        ("acm/example-cli", "acm/example-cli-langgraph", None),
        ("acm/spec-layout", "acm/documented-layout", None),
        ("acm/ok-two-plans", "acm/policy-denied", "task t3 policy"),
    ],
)
def test_the_corpus(compared, corpus, good, bad, label):
    comparison = compared(corpus / good, corpus / bad)
    assert (comparison.diverges, comparison.first and comparison.first.label) == (bool(label), label)
