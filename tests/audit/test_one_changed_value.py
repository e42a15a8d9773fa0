"""Any one value of a healthy bundle is changed. It must be caught if it has a second copy or a digest."""

import random
import re

import pytest

from builder import bundle
from builder.files import ndjson

RECORDED_ONCE = re.compile(
    r"""metadata.json:(version|createdAt)
    | goal/goal.json:(?!id$).*
    | context/context.json:(version|provenance.*)
    | plans/planA.json:(rationale|edges.0.*)
    | plans/planB.json:.*
    | verification/results.json:\d.ts
    | engine-trace/run.json:(engine|.*At)
    | planner/messages.json:.*
    | planner/llm-calls.jsonl:\d+.(id|ts|type)
    | policy/requests.jsonl:\d+.(id|ts)
    """,
    re.VERBOSE,
)


def leaves(value, path=()):
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, (*path, key))
    else:
        yield path


def read(files, name):
    return files.lines(name) if name.endswith(".jsonl") else files.json(name)


def changed(name, path):
    files = bundle()
    document = holder = read(files, name)
    for key in path[:-1]:
        holder = holder[key]
    old = holder[path[-1]]
    if (
        old == "skipped"
    ):  # Engines have their own words for a task that did not run, so any unknown word means that.
        holder[path[-1]] = "completed"
    elif isinstance(old, str):
        holder[path[-1]] = old[:-1] + ("7" if old[-1] != "7" else "8")
    else:
        holder[path[-1]] = not old if isinstance(old, bool) else old + 1
    return files.put(name, ndjson(document) if name.endswith(".jsonl") else document)


def place(name, path):
    return f"{name}:{'.'.join(map(str, path))}"


VALUES = [(name, path) for name in bundle() for path in leaves(read(bundle(), name))]
RECORDED_TWICE = [each for each in VALUES if not RECORDED_ONCE.fullmatch(place(*each))]
QUICK = random.Random(25).sample(RECORDED_TWICE, 30)


@pytest.mark.parametrize(
    ("name", "path"),
    [
        pytest.param(*each, id=place(*each), marks=() if each in QUICK else pytest.mark.large)
        for each in RECORDED_TWICE
    ],
)
def test_the_change_is_caught(diagnosed, name, path):
    assert diagnosed(changed(name, path)).verdict != "pass"
