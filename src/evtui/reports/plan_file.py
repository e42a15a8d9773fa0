"""Reads the changed plan that `evtui replay --plan` is given."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evtui import values
from evtui.errors import EvtuiError
from evtui.formats import yaml_documents
from evtui.masking import mask
from evtui.model.bundles import Plan
from evtui.model.bundles.changed_plans import changed_plan
from evtui.sources import decoding
from evtui.text import one_line
from evtui.values import Json


def read(source: Path | Mapping[str, Any], recorded: Plan) -> Plan:
    """The plan is masked as the bundle is, so that equal inputs stay equal."""
    name, data = (str(source), _document(source)) if isinstance(source, Path) else ("the plan", dict(source))
    try:
        return changed_plan(values.parse(mask(values.dumps(data), is_json=True)[0])[0], recorded)
    except ValueError as error:
        raise EvtuiError(f"{name}: {one_line(str(error), 400)}") from None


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
