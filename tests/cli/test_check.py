import re
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from builder import Files, SdkRun, World, live_stack, shell_result, stack

FORMATS = ("text", "json", "markdown", "junit")
HOSTILE = "<script>x</script> [a](http://e.test) ![i](x) @someone `` | ` **b** \x1b[2J \u202e \x00 ]]> <!--"


def matrix(**faults):
    files = Files()
    for seed, (name, fault) in enumerate(faults.items()):
        files.merge(stack(fault, seed=seed), name)
    return files


@pytest.mark.large
@pytest.mark.parametrize(
    ("files", "code"),
    [
        (stack(), 0),
        (live_stack("no_credentials"), 0),
        (stack("run_failed"), 1),
        (SdkRun().create().files(), 1),
    ],
    ids=["pass", "skip", "fail", "incomplete"],
)
def test_the_exit_code_follows_the_verdict(evtui, files, code):
    assert [evtui("check", files, "--format", format).code for format in FORMATS] == [code] * 4


def test_json_has_the_designed_shape(evtui):
    files = stack("stale_session_env")
    report = evtui("check", files, "--format", "json").json
    (scenario,) = report["scenarios"]
    first, second = scenario["findings"][:2]
    assert (report["schemaVersion"], report["passed"], scenario["verdict"]) == (1, False, "fail")
    assert {"id": files.ids.sdk_run, "verdict": "fail"}.items() <= scenario["runs"][0].items()
    assert (first["id"], first["class"], first["role"], first["causedBy"]) == (
        1,
        "session_correlation",
        "cause",
        None,
    )
    assert (second["role"], second["causedBy"]) == ("consequence", 1)
    assert {"kind": "session", "value": files.ids.other_session} in first["identifiers"]
    assert "execution.sessionId" in [place["field"] for place in first["evidence"]]
    hops = {hop["name"]: hop["state"] for hop in scenario["sessionChains"][0]["hops"]}
    assert (hops["native payload"], hops["normalized event"]) == ("same", "changed")


def test_text_leads_with_the_cause_and_shows_the_chain(evtui):
    files = stack("stale_session_env")
    out = evtui("check", files).out
    assert out.startswith("FAIL")
    assert out.index("Root cause: session correlation") < out.index("So: ") < out.index("Session chain")
    assert re.search(f"≠ normalized event +{files.ids.other_session} +first changed here", out)


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_has_the_audit_and_no_secret(evtui, format):
    files = stack("leaked_secret")
    out = evtui("check", files, "--format", format).out
    assert "AGENT_PROVIDER_KEY" in out
    assert "audit" in out.lower()
    assert files.ids.secret[8:] not in out


@pytest.mark.parametrize("format", FORMATS)
def test_control_characters_never_reach_the_output(evtui, format):
    out = evtui("check", SdkRun().create().fail(HOSTILE).files(), "--format", format).out
    assert "someone" in out
    assert not re.search("[\x00\x1b\u202e]", out)


def test_evidence_stays_text_in_markdown(evtui):
    files = SdkRun().create().fail(HOSTILE).files()
    many = Files().merge(files, "<b>one|</b>".replace("/", "")).merge(files, "`two`")
    for arguments in ([files], [many, "--each"]):
        out = evtui("check", *arguments, "--format", "markdown").out
        page = MarkdownIt("gfm-like").render(out)
        assert "&lt;script&gt;" in page
        assert not re.search("<(?:script|a|img|b)[ >]|<!--|<strong>b", page)
        assert "<code>@someone</code>" in page


def test_junit_has_a_suite_for_each_scenario(evtui):
    files = matrix(good=None, bad="run_failed").merge(live_stack("no_credentials"), "gated")
    root = ElementTree.fromstring(evtui("check", files, "--format", "junit").out)
    outcomes = {suite.get("name"): [part.tag for part in suite.find("testcase")][:1] for suite in root}
    assert (outcomes["bad"], outcomes["gated"]) == (["failure"], ["skipped"])
    assert "failure" not in outcomes["good"]
    assert root.find(".//failure").get("type") == "sdk_run"
    assert root.get("failures") == "1"
    times = [float(element.get("time")) for element in (root, *root, *root.iter("testcase"))]
    assert times[0] == pytest.approx(sum(times[1:4])) and times[0] > 0


def test_strict_fails_on_warnings(evtui):
    files = SdkRun().create().task("lint", "shell", shell_result(1)).task("draft").complete().files()
    assert evtui("check", files).code == 0
    strict = evtui("check", files, "--strict")
    assert strict.code == 1
    assert "sdk.failed-gate" in strict.out.splitlines()[-1] + strict.out.splitlines()[-2]


@pytest.mark.parametrize(
    ("options", "code"),
    [
        (["--ignore", "provider"], 0),
        (["--ignore", "provider.*"], 0),
        (["--ignore", "transport"], 1),
        (["--fail-on", "session_correlation,integrity"], 0),
        (["--fail-on", "integrity", "--fail-on", "provider.quota"], 1),
        (["--fail-on", "sdk_run"], 1),
        (["--fail-on", "sdk_run", "--ignore", "provider"], 0),
    ],
)
def test_fail_on_and_ignore(evtui, options, code):
    ran = evtui("check", stack("provider_quota"), "--format", "json", *options)
    assert (ran.code, ran.json["passed"], ran.json["scenarios"][0]["verdict"]) == (code, not code, "fail")


def test_a_misspelt_name_is_refused(evtui):
    ran = evtui("check", stack(), "--ignore", "provder")
    assert (ran.code, ran.out) == (2, "")
    assert "did you mean provider?" in ran.err


@pytest.mark.large
def test_a_baseline_sorts_findings_into_new_known_and_fixed(evtui, tmp_path):
    old = tmp_path / "old.json"
    report = evtui("check", matrix(a="provider_quota", b="stream_cut"), "--format", "json").out
    old.write_text(report, encoding="utf-16")
    same = evtui("check", matrix(x=None, y="provider_quota"), "--baseline", old, "--format", "json")
    assert (same.code, same.json["scenarios"][1]["findings"][0]["baseline"]) == (0, "known")
    assert "agent.crashed" in [fixed["rule"] for fixed in same.json["baseline"]["fixed"]]
    worse = evtui("check", matrix(a="provider_quota", b="stale_session_env"), "--baseline", old)
    assert worse.code == 1
    assert re.search(r"fails on \d findings: session.inherited-id", " ".join(worse.out.split()))


@pytest.mark.parametrize(
    ("text", "reason"), [("[", "not JSON"), ("{}", "not a report"), (None, "No such file")]
)
def test_a_bad_baseline_is_refused(evtui, tmp_path, text, reason):
    if text:
        (tmp_path / "old.json").write_text(text)
    ran = evtui("check", stack(), "--baseline", tmp_path / "old.json")
    assert ran.code == 2
    assert reason in ran.err


@pytest.mark.large
def test_a_matrix_is_summed_up_by_cause(evtui):
    files = matrix(a="provider_quota", b="provider_quota", c="stale_session_env", d=None)
    out = evtui("check", files).out
    assert out.splitlines()[:2] == [
        "3 failed: 2 provider quota, 1 session correlation",
        "1 passed with 2 warnings",
    ]
    assert "Coverage: passing scenarios cover" in out
    assert "Not covered:" not in out
    assert "Root cause" not in out
    verbose = evtui("check", files, "--verbose").out
    assert verbose.count("Root cause") == 3
    assert "Not covered:" in verbose


def test_a_store_is_summed_up_by_run_with_bare_runs_folded(evtui):
    world = World()
    for _ in range(5):
        SdkRun(world, process="bare-run").create()
    failed = SdkRun(world).create().fail("no")
    SdkRun(world).create().complete()
    out = evtui("check", world.files()).out
    assert out.splitlines()[:3] == ["1 failed: 1 SDK run failure", "1 passed", "5 empty bare-run folders"]
    assert failed.id in out
