"""What holds for any input. Set EVTUI_FUZZ_ROUNDS for a longer run of the fuzzer."""

import gzip
import json
import os
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from builder import GatewayLog, World, bundle, live_stack, stack
from evtui import values
from evtui.sources import decoding
from evtui.store.load import prefilter, writing

LOG = "agent-mux-events-RUN.ndjson"
NAMES = [LOG, "a.json", "a.txt", "a.yaml", "a.zip", "a.gz", "index.db", "journal/000001.A.json", "a"]
SPLINTERS = [
    *(
        b"{",
        b"}",
        b"[",
        b"]",
        b'"',
        b",",
        b":",
        b"\\",
        b"\n",
        b"\r",
        b"\r\n",
        b" ",
        b"\0",
        b"\xff",
        b"\xe2\x82",
    ),
    *(b"null", b"NaN", b"1e999", b"-1", b"9" * 30, b"\\ud83d", b"\\u0000", b"\xef\xbb\xbf", b"\xef\xb7\x91"),
    *(b"\xc2\x85", b"\xe2\x80\xa8", b"&a ", b"*a", b"---\n", b"!!int ", b"token=", b"\x1b[2J"),
]
ODD_VALUES = [
    *(None, True, 0, -1, 7, 8.6, 7.0, 2e-6, 1e21, 1 << 63, 1779000000000, 1779000000.5, 999999999999999),
    *("", "7", " 7", "+7", "07", "0x10", "1_0", "1e3", "ledger-27", "é", "1779000000000", "1779000000"),
    *("2026-05-01T10:00:00Z", "2026-05-01T10:00:00.123Z", "2026-02-30T10:00:00Z", "2026-05-01T24:00:00Z"),
    *("2026-05-01 10:00:00+02:00", "a, ] NaN", "TOKEN=q7Zk29xLm4Pw", [], [1], {}, {"a": [None]}),
]


def described(store):
    return [
        (r.path, r.line, r.format.name, r.seq, r.ts, r.type, r.text, r.is_json, r.problem)
        for r in store.select("true", order="artifact, line, id")
    ]


def check_tables(workspace):
    """Every column can be computed, and the counts agree with the rows."""
    for table in workspace.tables.about:
        list(workspace.query(f"SELECT max(hash(t)) FROM {table} AS t").rows)
    ((rows, ids),) = workspace.query("SELECT count(*), count(DISTINCT id) FROM records").rows
    assert rows == ids == sum(artifact.count for artifact in workspace.store.artifacts)


def mangled(content, chance):
    content = bytearray(content)
    for _ in range(chance.randint(1, 4)):
        at, length = chance.randint(0, len(content)), chance.choice([0, 1, 1, 20, 300])
        other = chance.randint(0, len(content))
        options = [b"", chance.choice(SPLINTERS), chance.randbytes(length), content[other : other + length]]
        content[at : at + length if chance.random() < 0.9 else None] = chance.choice(options)
    return bytes(content)


def retyped(content, chance):
    """JSON with some values of another type."""

    def change(value):
        if chance.random() < 0.04:
            return chance.choice(ODD_VALUES)
        if isinstance(value, dict):
            return {key: change(item) for key, item in value.items() if chance.random() > 0.02}
        return list(map(change, value)) if isinstance(value, list) else value

    for documents in ([content], content.splitlines()):
        try:
            return "\n".join(json.dumps(change(json.loads(text))) for text in documents).encode()
        except ValueError:
            continue
    return content


@pytest.mark.large
@settings(max_examples=15)
@given(st.lists(st.lists(st.binary(max_size=20) | st.sampled_from(SPLINTERS)).map(b"".join), max_size=20))
def test_any_bytes_load(loaded, contents):
    files = {f"{n}/{name}": content for n, content in enumerate([b"", *contents]) for name in NAMES}
    assert {artifact.path for artifact in loaded(files).artifacts} >= set(files)


@pytest.mark.large
@pytest.mark.parametrize("seed", range(int(os.environ.get("EVTUI_FUZZ_ROUNDS", "6"))))
def test_mangled_evidence_loads_and_is_judged(opened, zipped, tarred, seed):
    chance = random.Random(seed)
    index = GatewayLog(World(seed), index=True).start("Hi").finish().files()
    whole = [stack(seed=seed, complete=True) | index, bundle(seed=seed), live_stack(seed=seed)][seed % 3]
    clean = {path: text.encode() if isinstance(text, str) else text for path, text in whole.items()}
    spoil, share = chance.choice([mangled, retyped]), chance.choice([0.1, 0.5, 1])
    files = {path: spoil(text, chance) if chance.random() < share else text for path, text in clean.items()}
    few = dict(list(clean.items())[:3])
    archives = {"a.zip": zipped(few), "a.tar": tarred(few), "a.tgz": gzip.compress(tarred(few), mtime=0)}
    workspace = opened(files | {name: mangled(content, chance) for name, content in archives.items()})
    check_tables(workspace)
    findings = [finding for diagnosis in workspace.diagnoses() for finding in diagnosis.findings]
    assert [finding.message for finding in findings if finding.rule == "evtui.rule-error"] == []


def odd_log(chance, length=400):
    lines = []
    for seq in range(1, length):
        entry = {"seq": seq, "ts": 1779000000000 + seq, "event": {"type": "debug", "message": f"é {seq}"}}
        if seq > 50 and chance.random() < 0.3:
            field = chance.choice(["seq", "ts", "event", "type", "message"])
            (entry if field in entry else entry["event"])[field] = chance.choice(ODD_VALUES)
        line = json.dumps(
            entry, ensure_ascii=False, indent=1 if seq > 50 and chance.random() < 0.02 else None
        )
        lines.append(mangled(line.encode(), chance) if seq > 50 and chance.random() < 0.1 else line.encode())
    return b"\n".join(lines)


@pytest.mark.large
@pytest.mark.parametrize("seed", range(int(os.environ.get("EVTUI_FUZZ_ROUNDS", "6"))))
def test_sql_and_python_give_the_same_records_at_any_chunk_size(loaded, monkeypatch, seed):
    chance = random.Random(seed)
    files = {LOG: odd_log(chance), "tasks/A/stdout.log": b"text\n" * 50 + odd_log(chance)}
    whole = described(loaded(files))
    for first, size in ((4000, 1 << 20), (2000, chance.randint(2000, 9000))):
        monkeypatch.setattr(decoding, "FIRST_READ", first)
        monkeypatch.setattr(decoding, "CHUNK_SIZE", size)
        assert described(loaded(files)) == whole
    monkeypatch.setattr(prefilter, "HYPERSCAN_FROM", 0)
    assert described(loaded(files)) == whole
    monkeypatch.setattr(prefilter, "HAS_HYPERSCAN", False)
    assert described(loaded(files)) == whole


def test_a_repeated_key_reads_the_same_in_a_small_file_and_a_large_one(records):
    line = '{"seq":1,"seq":2,"ts":1779000000000,"event":{"type":"debug","type":"cost"},"ts":1779000000009}\n'
    small, large = (records({LOG: line * times})[0] for times in (2, 2000))
    assert (
        (small.seq, small.ts, small.type) == (large.seq, large.ts, large.type) == (2, 1779000000009, "cost")
    )


@pytest.mark.parametrize(
    "value",
    [
        *("NaN", "nan", "-NaN", "Infinity", "-inf", "[1, INF ]", "[1,]", '{"a":1,}', '{"a":1,\t}'),
        *("1e999", "1.5E+400", "1e0000400", "[1e999]", "9" * 400, "9" * 250 + "e99", "9" * 30, '"[INFO], ]"'),
        *("[" * 300 + "]" * 300, '["]",' * 300 + "1" + "]" * 300, '"' + "{[" * 300 + '"'),
    ],
    ids=lambda value: value[:12],
)
def test_the_scan_leaves_no_doubtful_line_to_duckdb(loaded, monkeypatch, value):
    lines = [f'{{"seq":{seq},"ts":1779000000000,"event":{{"type":"debug","n":1}}}}' for seq in range(1, 100)]
    lines[90] = lines[90].replace('"n":1', f'"n":{value}')
    files = {LOG: "\n".join(lines)}
    whole = described(loaded(files))
    monkeypatch.setattr(decoding, "FIRST_READ", 2000)
    monkeypatch.setattr(prefilter, "HYPERSCAN_FROM", 0)
    assert described(loaded(files)) == whole


def test_a_secret_is_masked_on_any_line_of_a_large_chunk(opened, monkeypatch):
    monkeypatch.setattr(prefilter, "HYPERSCAN_FROM", 0)
    secret, leaking = World().fake_secret(), (1, 1500, 1501, 3000)
    said = {seq: f"use {secret}" if seq in leaking else "fine" for seq in range(1, 3001)}
    log = "\n".join(
        json.dumps({"seq": seq, "event": {"type": "debug", "message": said[seq]}}) for seq in said
    )
    assert len(log) > decoding.FIRST_READ
    rows = list(
        opened({LOG: log}).query("SELECT seq FROM records WHERE text NOT LIKE '%fine%' ORDER BY 1").rows
    )
    masked = list(
        opened({LOG: log}).query("SELECT seq FROM records WHERE text LIKE '%use [MASKED]%' ORDER BY 1").rows
    )
    assert rows == masked == [(seq,) for seq in leaking]


@pytest.mark.parametrize("seed", range(4))
def test_no_line_is_lost(records, seed):
    content = odd_log(random.Random(seed), 400 if seed % 2 else 1200)
    written = content.decode(errors="replace").split("\n")
    covered = {r.line + extra for r in records({LOG: content}) for extra in range(r.text.count("\n") + 1)}
    assert {number for number, line in enumerate(written, 1) if line.strip("\ufeff").strip()} <= covered


@pytest.mark.large
def test_batch_size_and_thread_timing_change_nothing(loaded, on_disk, monkeypatch):
    folder = on_disk(stack("leaked_secret") | {LOG: odd_log(random.Random(0), 1200)})
    store = loaded(folder)
    expected = (
        described(store),
        store.database.rows("SELECT id, artifact, line FROM internal.records ORDER BY id"),
    )
    monkeypatch.setattr(decoding, "CHUNK_SIZE", 5000)
    monkeypatch.setattr(writing, "FIRST_BATCH_CHARACTERS", 5000)
    monkeypatch.setattr(writing, "BATCH_CHARACTERS", 9000)
    again = loaded(folder)
    assert described(again) == expected[0]
    assert again.database.rows("SELECT id, artifact, line FROM internal.records ORDER BY id") == expected[1]
    assert again.secrets.leaks == store.secrets.leaks


@pytest.mark.parametrize("fault", ["stale_session_env", "leaked_secret"])
def test_file_order_changes_nothing(opened, on_disk, tarred, fault):
    files, results = list(stack(fault).items()), []
    for seed in range(3):
        random.Random(seed).shuffle(files)
        workspace = opened(on_disk({"run.tar": tarred(dict(files))}) / "run.tar")
        findings = [(f.rule, f.role, f.message) for f in workspace.diagnoses()[0].findings]
        results.append((sorted(described(workspace.store), key=repr), findings))
    assert results[0] == results[1] == results[2]


@pytest.mark.large
def test_a_summary_is_the_same_on_screen_and_in_sql(opened):
    events = [{"seq": 1, "event": {"type": "cost", "cost": {"totalUsd": value}}} for value in ODD_VALUES]
    workspace = opened(stack(complete=True) | bundle() | {LOG: "\n".join(map(values.dumps, events))})
    in_sql = dict(workspace.query("SELECT id, summary FROM records").rows)
    assert {record.id: record.summary for record in workspace.store.select("true")} == in_sql
