"""Files that were saved, copied or packed some other way give the same records and findings."""

import gzip
import json
import re

import pytest

from builder import GatewayLog, World, bundle, stack
from evtui.text import iso_time

RESAVED = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "blank lines at the end": lambda text: text + "\n\n",
    "no final newline": lambda text: text.rstrip("\n"),
}


def lines(entries):
    return "".join(json.dumps(entry) + "\n" for entry in entries)


RELAID = {
    "blank lines": lambda entries: lines(entries).replace("\n", "\n\n \n"),
    "array": json.dumps,
    "indented array": lambda entries: json.dumps(entries, indent=2),
    "array of lines": lambda entries: "[\n" + ",\n".join(map(json.dumps, entries)) + "\n]",
    "indented objects": lambda entries: "\n".join(json.dumps(entry, indent=2) for entry in entries),
    "npm banner": lambda entries: (
        "\n> app@1.0.0 e2e\n> node run.js\n\n" + lines(entries) + "npm notice done\n"
    ),
    "npm banner and array": lambda entries: "> app@1.0.0 e2e\n\n" + json.dumps(entries, indent=2),
    "merged stderr": lambda entries: lines(entries).replace("\n", "\n[amux] (node:7) Warning: slow\n"),
    "joined files with marks": lambda entries: lines(entries).replace("\n", "\n\ufeff"),
    "seq as text": lambda entries: lines(entry | {"seq": str(entry["seq"])} for entry in entries),
    "ISO times": lambda entries: lines(entry | {"ts": iso_time(entry["ts"])} for entry in entries),
    "seconds": lambda entries: lines(entry | {"ts": entry["ts"] / 1000} for entry in entries),
    **{name: lambda entries, resave=resave: resave(lines(entries)) for name, resave in RESAVED.items()},
}


def judged(workspace):
    return [
        (diagnosis.verdict, [(f.rule, f.severity, f.role) for f in diagnosis.findings])
        for diagnosis in workspace.diagnoses()
    ]


def seen(workspace):
    records = workspace.store.select("true")
    described = ((r.format.name, r.line, r.seq, r.ts, r.type, r.text, r.problem) for r in records)
    return sorted(described, key=repr), judged(workspace)


@pytest.fixture(params=["stack", "bundle"])
def evidence(request):
    return stack("run_failed", complete=True) if request.param == "stack" else bundle()


@pytest.mark.parametrize("way", RESAVED)
def test_resaved_files(opened, evidence, way):
    resaved = {path: RESAVED[way](text) if isinstance(text, str) else text for path, text in evidence.items()}
    assert seen(opened(resaved)) == seen(opened(evidence))


@pytest.mark.parametrize("calls", [1, 30], ids=["small", "large"])
@pytest.mark.parametrize("way", RELAID)
def test_a_log_in_another_layout(records, way, calls):
    log = GatewayLog(World(seed=1)).start("Grüße")
    for number in range(calls):
        log.shell(f"ls {number}", "a.txt")
    entries = log.finish().entries
    found = records({log.path: RELAID[way](entries)})
    assert [(r.format.name, r.seq, r.ts, r.get("event"), r.problem) for r in found if r.is_json] == [
        ("gateway-log", entry["seq"], entry["ts"], entry["event"], None) for entry in entries
    ]
    assert {r.problem for r in found if not r.is_json} <= {"text among the JSON"}


@pytest.mark.parametrize(
    "name", ["a.json", "a.jsonl", "a.log", "a.txt", "A.NDJSON", 'it\'s [a] "lög" *.txt', "a"]
)
def test_a_log_under_any_name(records, name):
    log = GatewayLog(World(seed=1)).start("Hi").finish()
    found = records({name: lines(log.entries)})
    assert [(r.path, r.format.name, r.seq) for r in found] == [
        (name, "gateway-log", entry["seq"]) for entry in log.entries
    ]


@pytest.mark.large
def test_packed_and_renamed_files(opened, on_disk, evidence, zipped, tarred):
    litter = {f"__MACOSX/._{number}.json": b"\0\5\26\7" for number in range(2)} | {".DS_Store": b"\0\0\0\1"}
    windows = {path.replace("/", "\\"): text for path, text in evidence.items()}
    archives = {
        "run.zip": zipped(evidence | litter),
        "RUN.ZIP": zipped(windows),
        "outer.zip": zipped({"inner.zip": zipped(evidence)}),
        "run.tar": tarred(evidence),
        "run.tar.gz": gzip.compress(tarred(evidence)),
        "download": zipped({f"it's [é] x/{path}": text for path, text in evidence.items()}),
    }
    folder, clean = on_disk(archives), seen(opened(evidence))
    for name in archives:
        assert seen(opened(folder / name)) == clean, name
    assert seen(opened(windows)) == clean


def upper_cased(files):
    return {re.sub(r"\.\w+$", lambda ending: ending[0].upper(), path): text for path, text in files.items()}


def test_upper_case_extensions_give_the_same_records(opened, evidence):
    assert seen(opened(upper_cased(evidence)))[0] == seen(opened(evidence))[0]


@pytest.mark.corpus
def test_upper_case_extensions_give_the_same_findings_on_the_corpus(opened, corpus):
    for case in sorted(path for path in corpus.glob("*/*") if path.is_dir()):
        files = {str(path.relative_to(case)): path.read_bytes() for path in case.rglob("*") if path.is_file()}
        both = opened(upper_cased(files)), opened(files)
        assert judged(both[0]) == judged(both[1]), case.name
        for workspace in both:
            workspace.close()


@pytest.mark.large
def test_upper_case_extensions_give_the_same_findings(opened):
    evidence = stack("run_failed", complete=True)
    assert judged(opened(upper_cased(evidence))) == judged(opened(evidence))


def test_a_gzipped_log(records):
    log = GatewayLog(World(seed=1)).start("Hi").finish()
    found = records({f"{log.path}.gz": gzip.compress(lines(log.entries).encode())})
    assert [record.data for record in found] == log.entries


def test_loading_writes_nothing_beside_the_evidence(opened, on_disk):
    folder = on_disk(GatewayLog(World(seed=1), index=True).start("Hi").finish().files())
    before = {path: path.stat().st_mtime_ns for path in (folder, *folder.rglob("*"))}
    opened(folder).diagnoses()
    assert {path: path.stat().st_mtime_ns for path in (folder, *folder.rglob("*"))} == before


def test_a_string_cut_inside_an_emoji_is_valid_evidence(loaded):
    store = loaded({"a.json": '{"text": "cut \\ud83d"}'})
    (record,) = store.select("true")
    assert (record.data, record.problem) == ({"text": "cut \ufffd"}, None)
    assert store.original(record) == '{"text": "cut \\ud83d"}'


def test_a_large_journal_event_keeps_the_seq_in_its_name(records):
    event = {
        "type": "PROCESS_LOG",
        "recordedAt": "2026-05-01T00:00:00.000Z",
        "data": {"message": "x" * 99_000},
    }
    (record,) = records({"journal/000007.A.json": json.dumps(event)})
    assert (record.format.name, record.seq) == ("journal", 7)
