import gzip
import io
import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from builder import Files, GatewayLog, SdkRun, World, bundle, live_stack, stack
from builder.replay_run import ReplayRun
from evtui import limits
from evtui.errors import EvtuiError
from evtui.formats import export

KEY = World(1).fake_secret()
UNSHAPED = "Zq81mmTT04xkLLw9"


def members(path):
    with zipfile.ZipFile(path) as archive:
        assert len(set(archive.namelist())) == len(archive.namelist())
        return {name: archive.read(name) for name in archive.namelist()}


def redaction_report(files):
    (name,) = [name for name in files if name.startswith("evtui-redaction/")]
    return json.loads(files[name])


def conclusions(workspace):
    """All that must survive an export, which is everything but leaks."""
    return {
        diagnosis.name: (
            [(run.id, run.state) for run in diagnosis.runs],
            [
                (
                    f.rule,
                    f.severity,
                    f.count,
                    f.message,
                    [(c.record.path, c.record.line, c.field) for c in f.evidence],
                )
                for f in diagnosis.findings
                if f.failure_class != "redaction"
            ],
        )
        for diagnosis in workspace.diagnoses()
    }


def rules(workspace):
    return {diagnosis.name: [f.rule for f in diagnosis.findings] for diagnosis in workspace.diagnoses()}


def mentions(workspace):
    return sorted(workspace.query("SELECT kind, value, strength, count(*) FROM mentions GROUP BY ALL").rows)


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in Files(files).encoded().items():
            archive.writestr(name, content)
    return buffer.getvalue()


def assert_hidden(files, *secrets):
    for name, content in files.items():
        plain = gzip.decompress(content) if name.endswith(".gz") else content
        assert not any(secret in name or secret.encode() in plain for secret in secrets), name


@pytest.mark.parametrize(
    "make",
    [
        stack,
        lambda: stack("stale_session_env"),
        lambda: bundle("ledger_edited"),
        lambda: live_stack("failed_setup"),
    ],
)
def test_it_reopens_with_the_same_findings_and_joins(opened, exported, make):
    files = make()
    before = opened(files)
    out = exported(before, ".zip")
    after = opened(out)
    assert conclusions(after) == conclusions(before)
    assert mentions(after) == mentions(before)
    assert files.encoded().items() <= members(out).items()


def test_it_holds_a_manifest_the_report_and_a_redaction_report(opened, exported):
    evidence = stack("leaked_secret")
    files = members(exported(opened(evidence), ".zip"))
    assert set(files) - set(evidence) == {
        "evtui-export.json",
        "evtui-report.json",
        "evtui-report.md",
        f"evtui-redaction/redaction-report-{evidence.ids.scenario}.json",
    }
    assert json.loads(files["evtui-export.json"])["evtuiExport"] == 2
    assert json.loads(files["evtui-report.json"])["scenarios"][0]["findings"][0]["class"] == "redaction"
    leaking = {
        name for name, content in evidence.encoded().items() if evidence.ids.secret.encode() in content
    }
    assert {redaction["file"] for redaction in redaction_report(files)["redactions"]} == leaking


@pytest.mark.large
@pytest.mark.parametrize("reveal", [False, True])
def test_a_leak_is_gone_when_it_reopens(opened, exported, reveal):
    evidence = stack("leaked_secret")
    out = exported(opened(evidence, reveal=reveal), ".zip")
    assert_hidden(members(out), evidence.ids.secret)
    assert opened(out).diagnoses()[0].verdict == "pass"


def test_secrets_are_masked_in_every_kind_of_file(opened, exported):
    pem = "\n".join(
        [
            "-----BEGIN PRIVATE KEY-----",
            "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSj",
            "-----END PRIVATE KEY-----",
        ]
    )
    evidence = {
        "env.json": json.dumps({"SERVICE_TOKEN": UNSHAPED}),
        "notes.txt": f"first\nused {UNSHAPED} here\n{pem}\nlast\n",
        "job.log": "".join(f"12:00:0{number} {line}\n" for number, line in enumerate(pem.split("\n"))),
        "mixed.log": b"an ordinary line\n" * 200 + f"key {KEY}".encode("utf-16-le"),
        "wide.txt": f"key {KEY}\n".encode("utf-16"),
        "cut.json": f'{{"apiKey": "{KEY}", "and',
        "inner.zip": zipped({"deeper.zip": zipped({"log.txt": f"Authorization: Bearer {KEY}"})}),
        "old.log.gz": gzip.compress(f"{KEY}\n".encode()),
        f"dump-{KEY}.txt": "one",
        f"dump-{World(2).fake_secret()}.txt": "two",
        f"{UNSHAPED}/name.txt": "three",
    }
    files = members(exported(opened(evidence), ".zip"))
    assert_hidden(files, KEY, UNSHAPED, "MIIEvQIBADAN")
    assert b"[MASKED]" in files["inner.zip/deeper.zip/log.txt"]
    assert files["mixed.log"].endswith(b"line\nkey [MASKED]")
    assert files["wide.txt"] == b"key [MASKED]\n"
    assert files["notes.txt"].split(b"\n").index(b"last") == 5
    assert {b"one", b"two", b"three"} <= set(files.values())


def test_each_of_many_secrets_is_masked_where_it_recurs(opened, exported):
    tokens = [f"{UNSHAPED}{number:03}" for number in range(150)]
    evidence = {
        "calls.jsonl": "".join(json.dumps({"token": token}) + "\n" for token in tokens),
        "notes.txt": "".join(f"/was/{token}x/ok\n" for token in tokens),
    }
    assert members(exported(opened(evidence), ".zip"))["notes.txt"] == b"/was/[MASKED]x/ok\n" * 150


def test_masked_yaml_keeps_its_meaning_comments_and_lines(opened, exported):
    text = f"""# was {KEY}
db:
  password: open sesame
  hosts: [a, {KEY}]
script: |
  curl -H 'x-api-key: {KEY}'
  echo done
last: 1  # kept
"""
    masked = members(exported(opened({"settings.yaml": text}), ".zip"))["settings.yaml"].decode()
    assert yaml.safe_load(masked) == {
        "db": {"password": "[MASKED]", "hosts": ["a", "[MASKED]"]},
        "script": "curl -H 'x-api-key: [MASKED]'\necho done\n",
        "last": 1,
    }
    assert masked.split("\n")[::7] == ["# was [MASKED]", "last: 1  # kept"]


@pytest.mark.large
def test_documents_in_a_row_past_the_limit_are_masked_piece_by_piece(opened, exported, monkeypatch):
    monkeypatch.setattr(limits, "RECORD_SIZE", 100_000)
    text = "".join(json.dumps({"number": number, "apiKey": KEY}, indent=2) + "\n" for number in range(2500))
    assert members(exported(opened({"calls.json": text}), ".zip"))["calls.json"].decode() == text.replace(
        KEY, "[MASKED]"
    )


def test_the_index_is_rebuilt_without_secrets_or_other_tables(opened, exported):
    evidence = GatewayLog(index=True).start().finish().files()
    path = evidence.find("index.db")
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(evidence[path][:18] + b"\1\1" + evidence[path][20:])
        database.executescript(f"UPDATE runs SET model = '{KEY}'; CREATE TABLE other AS SELECT '{UNSHAPED}'")
        evidence[path] = database.serialize()
    out = exported(opened(evidence), ".zip")
    assert_hidden(members(out), KEY, UNSHAPED)
    assert opened(out).scenarios()[0].agent_runs[0].index.string("model") == "[MASKED]"


def test_a_large_log_keeps_its_lines_and_its_damage(opened, exported):
    log = GatewayLog().start()
    for number in range(60):
        log.shell("env", KEY if number == 50 else "nothing")
    evidence = log.finish().files()
    path = evidence.find("*.ndjson")
    evidence[path] = evidence.encoded()[path].replace(b"nothing", b"noth\xffing", 1)
    assert len(evidence[path]) > 100_000
    assert members(exported(opened(evidence), ".zip"))[path] == evidence[path].replace(
        KEY.encode(), b"[MASKED]"
    )


@pytest.mark.parametrize("start", [b"\x7fELF" + b"\2\0a" * 30, b"\0\1"], ids=["program", "like UTF-16"])
def test_what_cannot_be_masked_is_left_out_and_listed(opened, exported, start):
    files = members(exported(opened({"a.txt": "a", "core.bin": start + KEY.encode()}), ".zip"))
    assert_hidden(files, KEY)
    assert [file["file"] for file in redaction_report(files)["leftOut"]] == ["core.bin"]
    assert "core.bin" not in files


def test_damage_that_cannot_be_copied_is_still_reported(opened, exported):
    evidence = SdkRun().create().task("build").complete().files()
    evidence[evidence.find("000002.*")] = b"\0" * 200
    before = opened(evidence.put("logs.zip", zipped({"a.txt": KEY})[:60]))
    after = opened(exported(before, ".zip"))
    assert before.diagnoses()[0].cause.failure_class == "integrity"
    assert conclusions(after) == conclusions(before)


def leaking_run():
    return SdkRun().create().task("deploy", error=f"bad key {KEY}").task("retry").complete().files()


def leaking_bundle(monkeypatch):
    task = ReplayRun._task
    monkeypatch.setattr(
        ReplayRun, "_task", lambda run, spec, output, *rest: task(run, spec, output | {"key": KEY}, *rest)
    )
    return bundle()


def test_a_checksum_that_masking_broke_is_explained(opened, exported, monkeypatch):
    matrix = Files().merge(leaking_run(), "run").merge(leaking_bundle(monkeypatch), "replay")
    for diagnosis in opened(exported(opened(matrix, each=True), ".zip")).diagnoses():
        assert diagnosis.verdict == "pass"
        assert any("mask" in finding.message.lower() for finding in diagnosis.findings)


@pytest.mark.parametrize("each", [False, True])
def test_a_matrix_keeps_its_scenarios(opened, exported, each):
    runs = {name: SdkRun(World(seed)).create().fail(name).files() for seed, name in enumerate("ab")}
    matrix = {f"{name}.zip": zipped(files) for name, files in runs.items()}
    before = opened(Files(matrix).merge(SdkRun(World(9)).create().files(), "loose"), each=each)
    assert len(before.names) == 3
    assert conclusions(opened(exported(before, ".zip"))) == conclusions(before)


def test_one_scenario_of_a_matrix_leaves_the_others_behind(opened, exported):
    before = opened(Files().merge(bundle(), "a").merge(bundle("task_error", seed=1), "b"))
    out = exported(before, ".zip", diagnoses=[before.diagnosis("b")])
    assert conclusions(opened(out)) == {"b": conclusions(before)["b"]}
    assert not any(name.startswith("a/") for name in members(out))


def test_two_exports_side_by_side_are_two_scenarios(opened, exported):
    outs = [exported(opened(bundle(fault)), ".zip") for fault in (None, "task_error")]
    assert [diagnosis.verdict for diagnosis in opened(*outs).diagnoses()] == ["pass", "fail"]


def test_an_export_of_an_export_is_the_same(opened, exported):
    first = exported(opened(Files().merge(leaking_run(), "a").merge(bundle(), "b"), each=True), ".zip")
    second = exported(opened(first), ".zip")
    assert conclusions(opened(second)) == conclusions(opened(first))
    assert len(members(second)) == len(members(first))


@pytest.mark.parametrize("inside", [".a5c", ".a5c/runs/*", ".a5c/runs/*/journal"])
def test_folders_above_what_was_opened_are_kept_where_they_name_things(opened, on_disk, exported, inside):
    folder = on_disk(SdkRun().create().task("deploy", error="down").fail("down").files())
    before = opened(next(folder.glob(inside)))
    after = opened(exported(before, ".zip"))
    assert rules(after) == rules(before)
    assert mentions(after) == mentions(before)


@pytest.mark.parametrize("reveal", [False, True])
def test_an_excerpt_has_only_the_picked_records_and_is_not_judged(opened, exported, reveal):
    evidence = stack("leaked_secret")
    before = opened(evidence, reveal=reveal)
    cited = before.diagnoses()[0].findings[0].evidence
    out = exported(before, ".zip", records={citation.record.id for citation in cited})
    files = members(out)
    lines = [json.loads(line) for line in files["evtui-records.ndjson"].splitlines()]
    assert {(line["path"], line["line"]) for line in lines} == {(c.record.path, c.record.line) for c in cited}
    assert all(name.startswith("evtui-") for name in files)
    assert_hidden(files, evidence.ids.secret)
    assert opened(out).diagnoses()[0].verdict == "incomplete"


def test_a_newer_format_is_refused_in_words(opened):
    with pytest.raises(EvtuiError, match=rf"evtui-export\.json: .*format {export.VERSION + 1}.*Upgrade"):
        opened({"evtui-export.json": json.dumps({"evtuiExport": export.VERSION + 1})})


@pytest.mark.parametrize(
    "scenarios", [None, 3, [3], [{}], [{"name": 1, "root": []}], [{"name": "a", "root": "b"}]]
)
def test_an_edited_manifest_cannot_hide_evidence(opened, scenarios):
    evidence = bundle("task_error").put(
        "evtui-export.json", {"evtuiExport": 1, "scenarios": scenarios, "unreadable": [1]}
    )
    assert "fail" in [diagnosis.verdict for diagnosis in opened(evidence).diagnoses()]


def test_format_1_still_opens(opened):
    """The fixture stands for the zips that users already have. Never make it again."""
    workspace = opened(Path(__file__).with_name("export-v1.zip"))
    assert {d.name: (d.verdict, d.cause and d.cause.failure_class) for d in workspace.diagnoses()} == {
        "broken": ("incomplete", "integrity"),
        "failed": ("fail", "sdk_run"),
        "masked": ("pass", None),
    }


def test_format_2_still_opens(opened):
    """Its session ended in an error, and is no fault only because a later session, which was left out, followed."""
    workspace = opened(Path(__file__).with_name("export-v2.zip"))
    (diagnosis,) = workspace.diagnoses()
    assert (diagnosis.verdict, [(f.rule, f.severity) for f in diagnosis.findings]) == (
        "pass",
        [("provider.error", "info")],
    )
    assert list(workspace.query("SELECT input, status FROM tool_calls").rows) == [("cat .env", "ok")]


@pytest.mark.large
@given(
    st.lists(
        st.sampled_from(
            [
                KEY,
                json.dumps({"token": UNSHAPED}),
                "{",
                "}",
                "[",
                '"',
                ": ",
                "\n",
                "\r\n",
                " ",
                "\\",
                "- ",
                "#",
                "é",
            ]
        ),
        max_size=12,
    ),
    st.sampled_from(["a.json", "a.yaml", "a.log"]),
)
def test_any_text_loses_its_secrets_and_keeps_its_lines(opened, exported, parts, name):
    text = " ".join([*parts, "\n"])
    files = members(exported(opened({name: text}), ".zip"))
    assert_hidden(files, KEY, UNSHAPED)
    assert files[name].count(b"\n") == text.count("\n")


@pytest.mark.corpus
def test_every_case_of_the_corpus_and_all_as_a_matrix(opened, exported, corpus):
    expected = json.loads((corpus / "expected.json").read_text())
    for path, each in [
        *((corpus / case, False) for case in expected),
        (corpus / "stack", False),
        (corpus / "sdk", True),
    ]:
        with opened(path, each=each) as before, opened(out := exported(before, ".zip")) as after:
            assert conclusions(after) == conclusions(before), path
            assert not after.store.secrets.leaks, path
        assert_hidden(members(out), *expected.get(f"{path.parent.name}/{path.name}", {}).get("hides", ()))


@pytest.mark.parametrize("padding", [0, 8000], ids=["small", "large"])
def test_the_zip_masks_a_log_as_the_screen_does(opened, exported, padding):
    body = "q7Zk29xLm4Pw8Rt5" * 4
    lines = [
        *["nothing to see here"] * padding,
        *("postgres://test:test@localhost/shop", "vitest run tests/", "DB_PASSWORD=shop", "the shop is open"),
        *("1→-----BEGIN PRIVATE" + " KEY-----", f"2→{body}", "3→Zy9=", "4→-----END PRIVATE KEY-----"),
    ]
    workspace = opened({"out.log": "\n".join(lines)})
    written = members(exported(workspace, ".zip"))["out.log"].decode().split("\n")
    assert written == [record.text for record in workspace.store.select("true")]
    assert written[padding : padding + 2] == ["postgres://test:[MASKED]@localhost/shop", "vitest run tests/"]
    assert written[-3:-1] == ["2→[MASKED]", "3→[MASKED]"]
