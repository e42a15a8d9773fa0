"""What the import contracts cannot see: above the model, code reads facts. And no modules form a circle."""

import ast
import importlib
import pkgutil
from graphlib import TopologicalSorter

import grimp
import pytest

import evtui
from tests.structure.source import called, is_found_in, is_string, places

_ABOVE_THE_MODEL = ("rules/", "audit/", "diagnosis/", "compare/", "views/", "reports/", "tui/")
# These hand the tables or the files themselves to the user, or read evtui's own report.
_NOT_ABOUT_FACTS = ("reports/export/", "reports/query.py", "reports/baseline.py")
# Their patterns are about evtui's own text: signatures, Markdown, styles and line breaks.
_OWN_PATTERNS = (
    "rules/phrases.py",
    "reports/markdown.py",
    "tui/theme.py",
    "views/wrapping.py",
    "views/identifiers.py",
)
_OWN_WORDS = ("not run",)
_FIELD_READERS = ("dig", "string", "strings", "integer", "mapping", "mappings", "items", "has", "read_text")


def reads_a_field(node):
    if isinstance(node, ast.Attribute):
        return node.attr == "data"
    if not isinstance(node, ast.Call):
        return False
    if called(node) in ("get", "string", "at") and isinstance(node.func, ast.Attribute):
        is_setting = ast.unparse(node.func.value) == "os.environ"
        return bool(node.args) and is_string(node.args[0]) and not is_setting
    return called(node) in (*_FIELD_READERS, "Cite") and len(node.args) > 1 and is_string(node.args[1])


def uses_patterns(node):
    if isinstance(node, ast.ImportFrom):
        return node.module == "re"
    return isinstance(node, ast.Import) and any(alias.name == "re" for alias in node.names)


def matches_a_sentence(node):
    if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.In | ast.NotIn | ast.Eq | ast.NotEq):
        return any(_is_sentence(side) for side in (node.left, *node.comparators))
    return called(node) in ("startswith", "endswith") and _is_sentence(node.args[0])


def _is_sentence(node):
    if not isinstance(node, ast.Constant) or not isinstance(node.value, str):
        return False
    return len(node.value.split()) > 1 and node.value not in _OWN_WORDS


def reaches_the_store(node):
    return isinstance(node, ast.Attribute) and node.attr in ("store", "database")


@pytest.mark.parametrize(
    ("fault", "example"),
    [
        (reads_a_field, "record.get('event.exitReason')"),
        (reads_a_field, "Cite(record, 'data.status')"),
        (reads_a_field, "values.dig(value, 'sessionId')"),
        (matches_a_sentence, "'No run associated' in line.message"),
        (uses_patterns, "import re"),
        (reaches_the_store, "scenario.store.get(id)"),
    ],
)
def test_nothing_above_the_model(fault, example):
    assert is_found_in(example, fault)
    excused = _NOT_ABOUT_FACTS + _OWN_PATTERNS if fault is uses_patterns else _NOT_ABOUT_FACTS
    assert [place for place in places(fault, *_ABOVE_THE_MODEL) if not place.startswith(excused)] == []


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph("evtui", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())  # Raises CycleError, which names the circle.
    assert order.index("evtui.analysis.scenario") < order.index("evtui.rules.rule")


def test_no_module_passes_on_what_it_imports_from_the_store():
    """mypy allows a re-export only through `__all__`, and the import contracts do not see one."""
    names = [module.name for module in pkgutil.walk_packages(evtui.__path__, "evtui.")]
    modules = [importlib.import_module(name) for name in names if not f"{name}.".startswith("evtui.store.")]
    exported = [getattr(module, name) for module in modules for name in getattr(module, "__all__", ())]
    assert len(exported) > 10
    assert [each for each in exported if getattr(each, "__module__", "").startswith("evtui.store.")] == []
