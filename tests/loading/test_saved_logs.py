"""A log gives the result of the clean file, however it was compressed, copied or rotated."""

import io
import json

import pytest

from builder import ClaudeSession, Files, GatewayLog, SdkRun, World, stack
from builder.projects import tarball
from evtui import limits
from evtui.sources import compression

TIME = "2026-05-19T08:14:00.1234567Z"
ENDINGS = [".gz", ".zst", ".xz", ".bz2"]


def compressed(content, ending):
    packed = io.BytesIO()
    with compression.of_name(ending).open(packed, "wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
    return packed.getvalue()


def prefixed(prefix):
    return lambda text: "".join(f"{prefix}{line}\n" for line in text.splitlines())


def by_docker(text):
    return "".join(
        json.dumps({"log": f"{line}\n", "stream": "stdout", "time": TIME}, separators=(",", ":")) + "\n"
        for line in text.splitlines()
    )


SAVED = {
    "cr": lambda text: text.replace("\n", "\r"),
    "job page": lambda text: "\ufeff" + prefixed(f"{TIME} ")(text),
    "gh": prefixed(f"e2e (claude)\tRun the lane\t{TIME} "),
    "gh in PowerShell": lambda text: (
        prefixed(f"e2e\tRun\t{TIME} ")(text).replace("\n", "\r\n").encode("utf-16")
    ),
    "gitlab": prefixed(f"{TIME} 01O "),
    "jenkins": prefixed(f"[{TIME}] "),
    "compose": prefixed("gateway-1  | "),
    "compose in colour": prefixed(f"\x1b[36mgateway-1  | \x1b[0m{TIME} "),
    "kubectl": prefixed(f"[pod/gateway-7d9/main] {TIME} "),
    "kubelet": prefixed(f"{TIME} stdout F "),
    "docker": by_docker,
    "journald": prefixed("May 19 08:14:00 ci-3 gateway[812]: "),
    "turbo": prefixed("e2e:test: "),
    "colour": lambda text: "".join(f"\x1b[32m{line}\x1b[0m\n" for line in text.splitlines()),
}


def crashed(turns=1):
    log = GatewayLog(World(3)).start()
    for _ in range(turns):
        log.shell("ls", "a.txt")
    return log.crash("out of memory").files()


@pytest.fixture
def result(diagnosed):
    def of(files, **options):
        found = diagnosed(files, **options)
        return found.verdict, [
            (f.rule, f.message, [each.record.line for each in f.evidence]) for f in found.findings
        ]

    return of


@pytest.mark.large
@pytest.mark.parametrize("turns", [1, 150], ids=["short", "long"])
@pytest.mark.parametrize("way", SAVED)
def test_a_copied_log_gives_the_clean_result(result, way, turns):
    files = crashed(turns)
    path = files.find("*.ndjson")
    assert result({path: SAVED[way](files[path])}) == result({path: files[path]})


@pytest.mark.parametrize("way", SAVED)
def test_a_copied_log_is_found_in_a_checkout_and_survives_an_export(evtui, tmp_path, way):
    files = SdkRun().create().complete().files().put(".git/HEAD", "")
    files.put("target/job.log", SAVED[way](crashed().text("*.ndjson")))
    assert evtui("export", files, "--out", tmp_path / "bug.zip").code == 0
    assert "agent.crashed" in evtui("check", tmp_path / "bug.zip").out


def test_a_line_that_the_runtime_split_is_one_record(opened):
    lines = crashed().text("*.ndjson").splitlines()
    split = f"{TIME} stdout P {lines[0][:30]}\n{TIME} stderr F slow\n{TIME} stdout F {lines[0][30:]}\n"
    workspace = opened({"0.log": split + SAVED["kubelet"]("\n".join(lines[1:]))})
    rows = workspace.query("SELECT line, seq, problem FROM records WHERE seq < 3 ORDER BY line").rows
    assert list(rows) == [(3, 1, None), (4, 2, None)]


@pytest.mark.large
@pytest.mark.parametrize("setup_lines", [3, 5000])
def test_a_job_page_has_its_own_lines_around_the_log(diagnosed, setup_lines):
    setup = (
        'shell: /usr/bin/bash -e {0}\n  CFG: {"a":1}\nnpm warn EBADENGINE }\n'
        + "npm http fetch GET 200 left-pad\n" * setup_lines
    )
    page = SAVED["job page"](setup + crashed().text("*.ndjson") + "Cleaning up orphan processes\n")
    for files in ({"job.txt": page}, {"job.txt": page, ".git/HEAD": ""}):
        assert [finding.rule for finding in diagnosed(files).findings] == ["agent.crashed"]


def test_another_programs_log_keeps_its_times_and_its_progress_bars(opened):
    workspace = opened({"app.log": f"{TIME} started\n{TIME} 10%\r100%\n"})
    assert list(workspace.query("SELECT text FROM records").rows) == [
        (f"{TIME} started",),
        (f"{TIME} 10%\r100%",),
    ]


@pytest.mark.large
@pytest.mark.parametrize("ending", ENDINGS)
def test_a_compressed_log_or_tar_gives_the_clean_result(result, evtui, tmp_path, ending):
    files = crashed()
    path = files.find("*.ndjson")
    packed = {path + ending: compressed(files[path], ending)}
    assert result(packed) == result({path: compressed(files[path], ending)}) == result({path: files[path]})
    assert result({f"lane.tar{ending}": compressed(tarball(files), ending)}) == result(files)
    evtui("export", packed, "--out", tmp_path / "bug.zip")
    assert result(tmp_path / "bug.zip") == result(packed)


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_cut_or_huge_compressed_lane_is_incomplete(diagnosed, monkeypatch, ending):
    whole = compressed(bytes(4 * limits.MIB), ending)
    cut = diagnosed({f"lane.tar{ending}": whole[:20]})
    assert (cut.verdict, "corrupt archive" in cut.cause.message) == ("incomplete", True)
    monkeypatch.setattr(limits, "EXPANDED_FLOOR", limits.MIB)
    huge = diagnosed({f"lane.tar{ending}": whole})
    assert (huge.verdict, "expands past the limit" in huge.cause.message) == ("incomplete", True)


def rotated(files, pattern, *endings):
    """In equal parts, the oldest first."""
    path = files.find(pattern)
    lines = files.pop(path).splitlines(keepends=True)
    size = -(-len(lines) // len(endings))
    for number, ending in enumerate(endings):
        part = "".join(lines[number * size : (number + 1) * size])
        files[path + ending] = compressed(part, ending) if compression.of_name(ending) else part
    return files


@pytest.mark.parametrize(
    "endings", [(".1", ""), (".10.gz", ".2.zst", ".1", ""), ("-20260518", "-20260519", ""), (".2", ".1")]
)
@pytest.mark.parametrize("fault", [None, "provider_quota", "stop_hook_silent"])
def test_a_rotated_log_is_one_stream(opened, fault, endings):
    def facts(files):
        workspace = opened(files)
        (found,) = workspace.diagnoses()
        tables = (
            "SELECT tool_call, status FROM tool_calls",
            "SELECT count(DISTINCT stream) FROM records WHERE layer = 'agent-mux'",
        )
        audit = [(item.id, item.status) for item in found.audit.items]
        return (
            [f.rule for f in found.findings],
            found.layers,
            audit,
            [list(workspace.query(t).rows) for t in tables],
        )

    assert facts(rotated(stack(fault), "*.ndjson", *endings)) == facts(stack(fault))


def test_a_rotated_log_that_lacks_a_part_has_a_gap(diagnosed):
    files = rotated(crashed(5), "*.ndjson", ".2", ".1", "").remove("*.ndjson.1")
    assert "log.gap" in [finding.rule for finding in diagnosed(files).findings]


def test_the_number_of_a_rotated_log_may_come_before_its_extension(result):
    files = rotated(GatewayLog().start().say("Done.").finish().files(), "*.ndjson", ".1", "")
    assert result({path.replace(".ndjson.1", ".1.ndjson"): text for path, text in files.items()}) == (
        "pass",
        [],
    )


def test_a_log_that_was_just_rotated_is_empty_and_whole(result):
    files = GatewayLog().start().say("Done.").finish().files()
    path = files.find("*.ndjson")
    assert result({f"{path}.1": files[path], path: ""}) == ("pass", [])


def test_another_runs_log_under_a_rotated_name_is_another_run(diagnosed):
    files = {"run.ndjson.1": crashed().text("*.ndjson")}
    files["run.ndjson"] = GatewayLog().start().say("Done.").finish().files().text("*.ndjson")
    assert sorted(run.verdict for run in diagnosed(files).runs) == ["fail", "pass"]


def test_the_end_of_a_rotated_transcript_decides(diagnosed):
    session = ClaudeSession().prompt("Go.").shell("ls").shell("pwd").say("Done.")
    files = rotated(session.prompt("More.").give_up("API Error: 500", 500).files(), "*.jsonl", ".1", "")
    assert diagnosed(files).cause.rule == "provider.error"


@pytest.mark.parametrize("way", ["rename", "copy and truncate"])
def test_a_log_that_is_rotated_while_it_is_followed_stays_one_stream(opened, on_disk, way):
    files = GatewayLog().start().shell("ls", "a.txt").say("Done.").finish().files()
    name = files.find("*.ndjson").rpartition("/")[2]
    lines = files.text("*.ndjson").splitlines(keepends=True)
    folder = on_disk({name: "".join(lines[:5])})
    log, workspace = folder / name, opened(folder, follow=True)
    for start, stop in ((5, 9), (9, len(lines))):
        if (folder / f"{name}.1").exists():
            (folder / f"{name}.1").rename(folder / f"{name}.2")
        if way == "rename":
            log.rename(folder / f"{name}.1")
        else:
            (folder / f"{name}.1").write_text(log.read_text())
        workspace.catch_up([str(folder)])
        log.write_text("".join(lines[start:stop]))
        workspace.catch_up([str(folder)])
        assert [seq for (seq,) in workspace.query("SELECT seq FROM records ORDER BY id").rows] == [
            *range(1, stop + 1)
        ]
    (found,) = workspace.diagnoses()
    assert (found.verdict, found.findings, len(found.runs)) == ("pass", (), 1)


def test_a_log_that_jq_indented_has_no_break(diagnosed):
    files = stack()
    indented = Files(files).put(
        files.find("*.ndjson"), "".join(json.dumps(line, indent=2) + "\n" for line in files.lines("*.ndjson"))
    )
    statuses = [
        [(item.id, item.status) for item in diagnosed(each).audit.items] for each in (files, indented)
    ]
    assert statuses[0] == statuses[1]


@pytest.mark.parametrize("turns", [1, 150], ids=["short", "long"])
@pytest.mark.parametrize("field", ["ts", "seq"])
@pytest.mark.parametrize("value", [10**20, -(10**20), 1e300])
def test_an_absurd_value_is_one_damaged_record(opened, field, value, turns):
    files = crashed(turns).edit_line("*.ndjson", 4, lambda line: line.update({field: value}))
    assert list(opened(files).query("SELECT line FROM records WHERE problem IS NOT NULL").rows) == [(4,)]


def test_a_secret_in_a_prefix_is_still_found(diagnosed):
    text = prefixed(f"key={World().fake_secret()} ")(GatewayLog().start().finish().files().text("*.ndjson"))
    assert diagnosed({"job.log": text}).cause.rule == "redaction.secret"
