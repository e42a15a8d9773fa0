"""Reads the changed plan that `evtui replay --plan` is given."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evtui import values
from evtui.errors import EvtuiError
from evtui.formats import yaml_documents
from evtui.masking import mask
from evtui.model.bundles import BundlePart, Plan
from evtui.sources import decoding
from evtui.text import one_line
from evtui.values import Json


def read(source: Path | Mapping[str, Any], recorded: Plan) -> Plan:
    """Of a plan set, the chosen plan is read. It is masked as the bundle is, so that equal inputs stay equal."""
    name, data = (str(source), _document(source)) if isinstance(source, Path) else ("the plan", dict(source))
    # The plan is no record of the evidence, so it borrows the citation of the plan that it replaces.
    file = BundlePart(recorded.cite, values.parse(mask(values.dumps(data), is_json=True)[0])[0])
    parts, chosen = file.each("plans") or [file], file.string("selection.chosenPlanId")
    if len(parts := [part for part in parts if not chosen or part.string("id") == chosen]) != 1:
        raise EvtuiError(f"{name}: selection.chosenPlanId must name one of the plans")
    plan = Plan.read(parts[0], file)
    if problem := _problem(plan):
        raise EvtuiError(f"{name}: {one_line(problem, 400)}")
    return plan


def _document(path: Path) -> Json:
    try:
        text = decoding.whole_text(path.read_bytes())
        if path.suffix.lower() not in (".yaml", ".yml"):
            return values.parse(text)[0]
        documents = yaml_documents.documents(text)
    except OSError as error:
        raise EvtuiError(f"{path}: {error.strerror or error}") from None
    except yaml_documents.YamlError as error:
        raise EvtuiError(f"{path}:{error.line}: {error}") from None
    except ValueError as error:
        raise EvtuiError(f"{path}: not JSON: {error}") from None
    if len(documents) != 1:
        raise EvtuiError(f"{path}: it must hold one YAML document, and holds {len(documents)}")
    return documents[0][1]


def _problem(plan: Plan) -> str:
    """Says what a replay would otherwise pass over in silence."""
    if not plan.tasks:
        return "not a plan: it needs `tasks`, each with an `id`"
    if len(plan.tasks) != len(values.items(plan.data, "tasks")):
        return "each task needs an `id` of its own"
    if (edges := plan.at("edges")) and (
        not isinstance(edges.data, list) or len(edges.data) != len(plan.edges)
    ):
        return "`edges` must be a list of objects with `from` and `to`"
    for task in plan.tasks.values():
        if (checks := task.at("verification")) and checks.data != task.checks:
            return f"the `verification` of task {task.string('id')} must be a list of strings"
    for number, edge in enumerate(plan.edges, 1):
        if edge.source not in plan.tasks or edge.target not in plan.tasks:
            return f"edge {number} must join two tasks of the plan, and goes from “{edge.source}” to “{edge.target}”"
        if (guard := edge.at("guard")) and not isinstance(guard.data, str):
            return f"the guard of edge {number} must be a string"
    return f"its tasks wait for each other: {' → '.join(plan.cycle)}" if plan.cycle else ""
