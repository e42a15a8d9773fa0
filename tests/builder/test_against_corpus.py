"""The builder's files have the shapes of real ones."""

import json
import os
from pathlib import Path

import pytest

from builder import ADAPTERS, Files, bundle, stack

pytestmark = pytest.mark.corpus


def corpus():
    return Path(os.environ["EVTUI_CORPUS"])


def case(name):
    root = corpus() / name
    return Files({p.relative_to(root).as_posix(): p.read_bytes() for p in root.rglob("*") if p.is_file()})


def shape(document):
    """The keys of a document and of the objects directly in it."""
    nested = {
        f"{key}.{inner}" for key, value in document.items() if isinstance(value, dict) for inner in value
    }
    return set(document) | nested


@pytest.mark.parametrize(
    "pattern",
    [
        "run.json",
        *(f"journal/00000{seq}.*" for seq in range(1, 8)),
        "*-claude-Stop-*",
        "hooks-*-claude-SessionStart-*",
        "hooks-*-claude-P*ToolUse-*.2.json",
        "redaction-report-*",
        "scenario.json",
    ],
)
def test_stack_documents(pattern):
    built, real = stack(), case("stack/healthy-may")
    assert built.glob(pattern)
    assert [shape(built.json(p)) for p in built.glob(pattern)] == [
        shape(real.json(p)) for p in real.glob(pattern)
    ]


def test_gateway_events():
    def kinds(files):
        return [(entry["event"]["type"], set(entry["event"])) for entry in files.lines("*.ndjson")]

    assert kinds(stack()) == kinds(case("stack/healthy-may"))


def test_ledger_entries():
    def kinds(files):
        return {(entry["type"], *entry, *sorted(entry["details"])) for entry in files.lines("ledger.jsonl")}

    assert kinds(bundle()) <= kinds(case("acm/ok-two-plans"))


@pytest.mark.parametrize("version", ["may", "aug"])
@pytest.mark.parametrize("name", ADAPTERS)
def test_adapters_follow_the_mappings(name, version):
    mappings = json.loads((corpus().parent / "formats/hook-mappings.json").read_text())
    real = mappings["versions"][version]["adapters"][name]
    assert ADAPTERS[name].capabilities.items() <= real["capabilities"].items()
    for event in ADAPTERS[name].events.values():
        mapped = real["events"][event.name]
        assert (event.phase, event.support) == (mapped["phase"], mapped["supportLevel"])
