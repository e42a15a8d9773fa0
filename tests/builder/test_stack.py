import hashlib
import json
import re
from datetime import datetime

import pytest

from builder import ADAPTERS, FAULTS, PRIMARY_PATHS, primary_path, stack

CHECKSUM_TAIL = re.compile(r',\n  "checksum": "([0-9a-f]{64})"\n}\n\Z')


def journal(files):
    return [files.json(path) for path in files.glob(f"{files.ids.sdk_run}/journal/*")]


def gateway(files, type):
    return [entry["event"] for entry in files.lines("*-events-*.ndjson") if entry["event"]["type"] == type]


def hook_events(files):
    return [files.json(path) for path in files.glob(f"hooks-mux-{files.ids.adapter}-*")]


def raw_session(event):
    raw = json.loads(event["raw"]) if isinstance(event["raw"], str) else event["raw"]
    return raw.get("session_id") or raw["sessionId"]


def hook_sessions(files):
    return {(raw_session(event), event["execution"]["sessionId"]) for event in hook_events(files)}


def stop_log(files):
    return files.text("*-stop-hook.log")


@pytest.mark.parametrize("adapter", ADAPTERS)
@pytest.mark.parametrize("fault", [None, *FAULTS])
def test_checksums_and_order_hold_whatever_the_fault(fault, adapter):
    files = stack(fault, adapter=adapter, version="aug" if adapter in ("codex", "pi") else "may")
    for path in files.glob("journal/*"):
        tail = CHECKSUM_TAIL.search(files[path])
        assert hashlib.sha256((files[path][: tail.start()] + "\n}\n").encode()).hexdigest() == tail[1]
    times = [event["recordedAt"] for event in journal(files)] if "sdk_run" in files.ids else []
    assert times == sorted(times)
    for path in files.glob("*-events-*.ndjson"):
        entries = files.lines(path)
        assert [entry["seq"] for entry in entries] == list(range(1, len(entries) + 1))
        assert [entry["ts"] for entry in entries] == sorted(entry["ts"] for entry in entries)
        assert entries[-1]["event"]["type"] == "run.finalized"


@pytest.mark.parametrize("fault", [None, *FAULTS])
def test_a_seed_fixes_everything_and_another_changes_every_id(fault):
    files = stack(fault, seed=1)
    assert files == stack(fault, seed=1)
    other = "".join(path + text for path, text in stack(fault, seed=2).items())
    made = [files.ids.get(name) for name in ("session", "agent_run", "sdk_run", "other_session")]
    made += files.ids.get("effects", []) + files.ids.tool_calls
    assert [value for value in made if value and value in other] == []


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_every_identifier_of_a_healthy_run_joins(adapter):
    files = stack(adapter=adapter, extra_call=True)
    ids = files.ids
    assert hook_sessions(files) == {(ids.session, ids.session)}
    assert {event["data"]["sessionId"] for event in journal(files)} == {ids.session}
    assert f'run_id: "{ids.sdk_run}"' in files.text(f"{ids.session}.md")
    traced = [call for request in files.json("*-trace-*")["requests"] for call in request["toolCallIds"]]
    assert traced == [event["toolCallId"] for event in gateway(files, "tool_result")] == ids.tool_calls
    assert len(traced) == 4
    assert journal(files)[-1]["data"]["reason"] == "completion_proof_matched"


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("fault", [None, "handler_timeout"])
def test_a_command_writes_the_journal_while_its_call_is_open(fault, seed):
    files = stack(fault, seed=seed)
    calls = list(zip(gateway(files, "tool_call_ready"), gateway(files, "tool_result"), strict=True))
    for event in journal(files)[:-1]:
        at = datetime.fromisoformat(event["recordedAt"]).timestamp() * 1000
        assert any(ready["timestamp"] < at < result["timestamp"] for ready, result in calls)


@pytest.mark.parametrize("fault", ["stale_session_env", "derived_session"])
def test_only_the_raw_payload_keeps_the_true_session(fault):
    files = stack(fault)
    assert hook_sessions(files) == {(files.ids.session, files.ids.other_session)}
    assert journal(files)[0]["data"]["sessionId"] == files.ids.other_session
    assert f"[session={files.ids.session}] No run associated" in stop_log(files)


SIGNS = {
    "failed_gate": lambda f: any(f.json(p)["result"].get("exitCode") for p in f.glob("result.json")),
    "hook_session_differs": lambda f: f.ids.session not in {raw for raw, _ in hook_sessions(f)},
    "leaked_secret": lambda f: any("sk-ant-" in f[p] for p in f.glob("env-*")),
    "no_session_id": lambda f: "sessionId" not in journal(f)[0]["data"],
    "provider_quota": lambda f: any(
        "429" in line for line in f.json("*-trace-*")["stderr"][-1:] if "error" in line
    ),
    "run_failed": lambda f: "RUN_FAILED" in [event["type"] for event in journal(f)],
    "session_bound_to_old_run": lambda f: f.ids.sdk_run not in f.text(f"{f.ids.session}.md"),
    "stop_decision_lost": lambda f: (
        f.json("*handler-Stop-*").get("decision") == "block" and "decision" not in f.json("rendered-*-Stop-*")
    ),
    "stop_hook_silent": lambda f: f.ids.session not in stop_log(f),
    "stop_hook_spin": lambda f: sum(event["data"].get("decision") == "block" for event in journal(f)) > 8,
    "stream_cut": lambda f: f.json("*-trace-*")["requests"][-1]["finalEvent"] is None,
    "session_file_lost": lambda f: not f.glob("*.md") and "No active loop" in stop_log(f),
    "bound_to_other_session": lambda f: f.ids.session not in f.find("*.md") and f.ids.session in stop_log(f),
    "handler_timeout": lambda f: any("HANDLER_TIMEOUT" in f[p] for p in f.glob("*-handler-*")),
    "handler_crash": lambda f: any("SHELL_ERROR" in f[p] for p in f.glob("*-handler-*")),
    "wrong_phase": lambda f: (
        ("PreToolUse", "tool.after") in [(e["rawEventName"], e["phase"]) for e in hook_events(f)]
    ),
    "harness_crash": lambda f: gateway(f, "crash") and not f.json("*-trace-*")["metrics"]["total_errors"],
    "missing_binary": lambda f: not hook_events(f) and "command not found" in f.text("*stop-hook-stderr.log"),
    "dropped_tool_calls": lambda f: (
        f.json("*-trace-*")["requests"][0]["toolCallIds"] and not gateway(f, "tool_call_start")
    ),
}


@pytest.mark.parametrize("fault", SIGNS)
def test_a_fault_leaves_its_sign_and_a_healthy_run_does_not(fault):
    assert SIGNS[fault](stack(fault))
    assert not SIGNS[fault](stack())


def test_the_story_changes_names_and_the_seed_does_not():
    assert stack(seed=1).ids.tasks == stack(seed=2).ids.tasks != stack(story_seed=1).ids.tasks


def test_an_unknown_fault_lists_the_known_ones():
    with pytest.raises(ValueError, match="stream_cut"):
        stack("cut")


@pytest.mark.parametrize("name", PRIMARY_PATHS)
def test_a_primary_path_declares_itself_and_lists_only_files_that_exist(name):
    files = primary_path(name)
    assert files.json("scenario.json")["primaryPath"] == name
    assert files.json("redaction-report-*")["scenarioId"] == files.ids.scenario
    listed = [f"cli/{line['stdout']}" for path in files.glob("commands.jsonl") for line in files.lines(path)]
    for path in files.glob("invocations.ndjson"):
        listed += [line["files"][role] for line in files.lines(path) for role in ("raw", "env", "rendered")]
    assert listed
    assert set(listed) <= set(files)
