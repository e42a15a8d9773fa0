"""Write the reference pages from the declarations that the product runs on."""

from collections.abc import Iterable, Iterator
from copy import copy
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
    shared = _options(evtui.commands["explore"], root)
    for name, command in evtui.commands.items():
        repeated = [option for record, option in _options(command, root).items() if record in shared]
        shortened = copy(command)
        shortened.params = [parameter for parameter in command.params if parameter not in repeated]
        shortened.add_help_option = False
        yield f"## evtui {name}\n\n```\n{shortened.get_help(click.Context(shortened, root, name))}\n```"
        if names := _code(option.opts[0] for option in repeated):
            yield f"The command also takes these [shared options](#evtui): {names}."


def _options(command: click.Command, context: click.Context) -> dict[tuple[str, str], click.Parameter]:
    """Returns a command's options by their line in its help."""
    options = (parameter for parameter in command.params if isinstance(parameter, click.Option))
    return {record: option for option in options if (record := option.get_help_record(context))}


def _words(members: Iterable[Enum]) -> str:
    return ", ".join(
        member.name.lower().replace("_", " ").replace(" id", " ID").replace("sdk", "SDK")
        for member in members
    )


def _severity(rule: Rule) -> str:
    return f"{rule.severity} (`{rule.verdict}`)" if rule.verdict else rule.severity


def verdicts() -> Iterator[str]:
    reaches = {"session": "", "layer": " (in the same layer)", "record": " (citing the same record)"}
    impacts = (
        (
            _words([impact]),
            _code(rule.id for rule in all_rules() if impact in rule.impacts),
            _words(outcome.symptoms) + reaches[outcome.reach],
            _words(outcome.impacts),
        )
        for impact, outcome in LEADS_TO.items()
    )
    yield f"### Impacts\n\n{_table('Impact | Rules | Symptoms that it explains | Impacts that it implies', impacts)}"
    symptoms = (
        (
            _words([symptom]),
            "event" if symptom.is_event else "state",
            _code(rule.id for rule in all_rules() if symptom in rule.symptoms),
        )
        for symptom in Symptom
    )
    yield "### Symptoms"
    yield "An event has a time, so a later fault never explains it. A state holds when the evidence ends."
    yield _table("Symptom | Kind | Rules", symptoms)


def rules() -> Iterator[str]:
    for failure_class in get_args(FailureClass):
        rows = (
            (f"`{rule.id}`", _severity(rule), rule.about, rule.advice)
            for rule in all_rules()
            if rule.failure_class == failure_class
        )
        yield f"## {failure_class}\n\n{_table('Rule | Severity | What it detects | Advice', rows)}"


def formats() -> Iterator[str]:
    for layer, same in groupby(sorted(FORMATS, key=lambda format: format.layer), lambda format: format.layer):
        yield f"## Layer `{layer}`\n\n" + _table(
            "Format | What it is", ((f"`{f.name}`", f.about) for f in same)
        )
    rows = ((name.replace("_", " "), _code(paths.split("|"))) for name, paths in REQUEST_FIELDS.items())
    yield f"## Fields of a transport trace\n\nThe list of requests may be called {_code(REQUEST_LISTS.split('|'))}."
    yield _table("Meaning | Fields (the first that is present is used)", rows)
    kinds = {
        kind: [name for name in FIELD_KINDS if FIELD_KINDS[name] == kind] for kind in FIELD_KINDS.values()
    }
    rows = (
        (f"`{kind}`" if kind in KIND_NAMES else "a run of the file's own layer", _code(n))
        for kind, n in kinds.items()
    )
    yield "## Identifier fields\n\nevtui joins records on these fields in any file, even in JSON inside a string."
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
    """Returns the current text of each generated page. The part above the mark is kept as it is."""
    found = {ROOT / "docs" / "keys.md": keys.reference()}
    for section in (commands, rules, verdicts, formats, tables, report):
        path = ROOT / "docs" / f"{section.__name__}.md"
        introduction = path.read_text(encoding="utf-8").partition(MARK)[0].rstrip()
        found[path] = "\n\n".join([introduction, MARK, *section()]) + "\n"
    return found


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
