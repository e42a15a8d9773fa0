import hashlib
import json
import re
from functools import reduce

import pytest
import yaml

from builder import BUNDLE_FAULTS, LAYOUTS, bundle
from builder.digests import fnv
from builder.replay import UNSEEN

VECTORS = {
    "": "811c9dc5a2ca53c93b2c1f7df5e8d4b1",
    "abc": "1a47e90baccb6ef756c8597354faa26f",
    "é😀": "44cc4da10f4a3125f0e8142975ff103d",
}


def reference_fnv(text):
    units = []
    for point in map(ord, text):
        units += [point] if point < 0x10000 else [0xD7C0 + (point >> 10), 0xDC00 + point % 1024]
    seeds = [int(seed, 16) for seed in re.findall(".{8}", VECTORS[""])]
    return "".join(f"{reduce(lambda h, u: (h ^ u) * 16777619 % 2**32, units, seed):08x}" for seed in seeds)


REFERENCE = {"fnv": reference_fnv, "sha256": lambda text: hashlib.sha256(text.encode()).hexdigest()}


def mismatched(files, hash):
    lines = [
        re.fullmatch(r'(.*),"digest":"(\w{32})"}', line) for line in files.text("ledger.jsonl").split("\n")
    ]
    return [json.loads(line[0])["id"] for line in lines if REFERENCE[hash](line[1] + "}")[:32] != line[2]]


def context_ref(files, hash):
    context = files.json("context.json")
    hashed = {key: context[key] for key in ("sources", "facts", "assumptions", "augmentations")}
    return REFERENCE[hash](json.dumps(hashed, separators=(",", ":"), ensure_ascii=False))


@pytest.mark.parametrize(("text", "digest"), VECTORS.items())
def test_fnv_vectors(text, digest):
    assert fnv(text) == reference_fnv(text) == digest


@pytest.mark.parametrize("hash", REFERENCE)
@pytest.mark.parametrize("fault", [None, *BUNDLE_FAULTS])
def test_hashes_break_only_where_the_fault_says(fault, hash):
    files = bundle(fault, hash=hash, seed=3)
    assert mismatched(files, hash) == ([files.ids.entry] if fault == "ledger_edited" else [])
    assert (context_ref(files, hash) == files.json("planA.json")["contextRef"]) == (
        fault != "context_changed"
    )
    numbers = [int(entry["id"].split("-")[1]) for entry in files.lines("ledger.jsonl")]
    assert (numbers == sorted(numbers)) == (fault != "entries_reordered")
    assert (len(numbers) == max(numbers)) == (fault != "entry_deleted")
    assert (files.json("goal.json")["id"] == files.json("metadata.json")["goalId"]) == (
        fault != "goal_changed"
    )
    assert (len(files.glob("task-specs/*")) == 4) == (fault != "spec_removed")


@pytest.mark.parametrize(
    ("fault", "ending"),
    [
        (None, ["NUCLEUS_INFERENCE", "GOAL_SUMMARY"]),
        ("policy_denied", ["NUCLEUS_INFERENCE", "POLICY_PRE"]),
        ("task_error", ["TOOL_CALL", "ERROR"]),
        ("verification_failed", ["VERIFICATION", "ERROR"]),
    ],
)
def test_the_ledger_ends_as_the_runtime_ends_it(fault, ending):
    files = bundle(fault)
    assert [entry["type"] for entry in files.lines("ledger.jsonl")[-2:]] == ending
    assert files.json("engine-trace/run.json")["status"] == ("failed" if fault else "success")


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("fault", BUNDLE_FAULTS)
def test_a_fault_changes_every_layout_or_is_refused(fault, layout):
    if (layout, fault) in UNSEEN:
        with pytest.raises(ValueError, match="no trace"):
            bundle(fault, layout=layout)
    else:
        assert bundle(fault, layout=layout) != bundle(layout=layout)


@pytest.mark.parametrize("layout", ["documented", "spec"])
def test_a_plan_set_points_at_its_context_and_specs(layout):
    files = bundle(layout=layout)
    plans = yaml.safe_load(files.text("plan*/*.yaml"))
    assert plans["contextRef"] == yaml.safe_load(files.text("context/*.yaml"))["metadata"]["id"]
    assert plans["selection"]["chosenPlanId"] == files.ids.plan
    specs = [yaml.safe_load(files[task["inputRef"]]) for task in plans["plans"][0]["tasks"]]
    assert [spec["metadata"]["id"] for spec in specs] == files.ids.tasks
