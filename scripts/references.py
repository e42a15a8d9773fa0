"""Write the reference pages from the declarations that the product runs on."""

from collections.abc import Iterable, Iterator
from enum import Enum
from itertools import groupby
from pathlib import Path
from typing import get_args

import click
from pydantic import BaseModel

from evtui.cli.commands import evtui
from evtui.diagnosis.engine import all_rules
from evtui.formats import FORMATS
from evtui.formats.identifiers import FIELD_KINDS, KIND_NAMES
from evtui.formats.transport import REQUEST_FIELDS, REQUEST_LISTS
from evtui.reports import json
from evtui.rules.causes import LEADS_TO, Symptom
from evtui.rules.rule import FailureClass, Rule
from evtui.tui import keys
from evtui.workspace import Workspace

ROOT = Path(__file__).parent.parent
MARK = "<!-- The rest of this page is written by `make docs`. -->"


def _table(header: str, rows: Iterable[Iterable[str]]) -> str:
    lines = (" | ".join(cell.replace("|", "\\|").replace("<", "\\<") for cell in row) for row in rows)
    ruler = " | ".join("---" for _ in header.split(" | "))
    return "\n".join(f"| {line} |" for line in (header, ruler, *lines))


def _code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def commands() -> Iterator[str]:
    root = click.Context(evtui, info_name="evtui", terminal_width=100, **evtui.context_settings)
    yield f"## evtui\n\n```\n{evtui.get_help(root)}\n```"
    for name, command in evtui.commands.items():
        yield f"## evtui {name}\n\n```\n{command.get_help(click.Context(command, root, name))}\n```"


def _words(members: Iterable[Enum]) -> str:
    return ", ".join(member.name.lower().replace("_", " ") for member in members)


def _severity(rule: Rule) -> str:
    return f"{rule.severity}, makes it `{rule.verdict}`" if rule.verdict else rule.severity


def causes() -> Iterator[str]:
    reaches = {"session": "", "layer": " (of the same layer)", "record": " (that cites the same record)"}
    rows = (
        (_words([impact]), _words(outcome.symptoms) + reaches[outcome.reach], _words(outcome.impacts))
        for impact, outcome in LEADS_TO.items()
    )
    yield f"## Causes\n\n{_table('A fault that | explains a | and also', rows)}"
    events = _words(symptom for symptom in Symptom if symptom.is_event)
    yield f"These happen at a time, and so never follow from a later fault: {events}."


def rules() -> Iterator[str]:
    yield from causes()
    for failure_class in get_args(FailureClass):
        rows = (
            (
                f"`{rule.id}`",
                _severity(rule),
                rule.about,
                _words(rule.symptoms),
                _words(rule.impacts),
                rule.advice,
            )
            for rule in all_rules()
            if rule.failure_class == failure_class
        )
        yield f"## {failure_class}\n\n{_table('Rule | Severity | Fires when | Symptoms | Impacts | Advice', rows)}"


def formats() -> Iterator[str]:
    for layer, same in groupby(sorted(FORMATS, key=lambda format: format.layer), lambda format: format.layer):
        yield f"## Layer `{layer}`\n\n" + _table(
            "Format | What it is", ((f"`{f.name}`", f.about) for f in same)
        )
    rows = ((name.replace("_", " "), _code(paths.split("|"))) for name, paths in REQUEST_FIELDS.items())
    yield f"## Fields of a transport trace\n\nThe list of requests may be called {_code(REQUEST_LISTS.split('|'))}."
    yield _table("Meaning | Fields, the first that is present", rows)
    kinds = {
        kind: [name for name in FIELD_KINDS if FIELD_KINDS[name] == kind] for kind in FIELD_KINDS.values()
    }
    rows = (
        (f"`{kind}`" if kind in KIND_NAMES else "the format's own run", _code(n)) for kind, n in kinds.items()
    )
    yield "## Identifier fields\n\nThese join records in any file, also inside JSON that is held in a string."
    yield _table("Kind | Fields", rows)


def tables() -> Iterator[str]:
    with Workspace(ROOT / "sample-bundles" / "healthy") as workspace:
        workspace.load()
        for name, about in workspace.tables.about.items():
            typed = workspace.tables.columns(name).items()
            columns = ", ".join(
                f"`{column}`" if kind == "VARCHAR" else f"`{column}` ({kind.lower()})"
                for column, kind in typed
            )
            yield f"## {name}\n\n{about}.\n\n{columns}"


def report() -> Iterator[str]:
    models = [
        value for value in vars(json).values() if isinstance(value, type) and issubclass(value, BaseModel)
    ]
    rows = (
        (f"`{model.__name__}`", _code(field.alias or name for name, field in model.model_fields.items()))
        for model in reversed(models)
        if model.model_fields
    )
    yield f"## Fields\n\n{_table('Object | JSON fields', rows)}"


def pages() -> dict[Path, str]:
    """Each page as it should be. What stands above the mark is written by hand."""
    found = {ROOT / "docs" / "keys.md": keys.reference()}
    for section in (commands, rules, formats, tables, report):
        path = ROOT / "docs" / f"{section.__name__}.md"
        introduction = path.read_text(encoding="utf-8").partition(MARK)[0].rstrip()
        found[path] = "\n\n".join([introduction, MARK, *section()]) + "\n"
    return found


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
