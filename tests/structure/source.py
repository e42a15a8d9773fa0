"""The package's modules as syntax trees."""

import ast
from functools import cache
from pathlib import Path

import evtui

PACKAGE = Path(evtui.__file__).parent


@cache
def _trees():
    paths = sorted(PACKAGE.rglob("*.py"))
    return {path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_text("utf-8")) for path in paths}


def nodes(*folders):
    """Every node in the folders, or in the whole package, with its file and line."""
    for path, tree in _trees().items():
        if folders and not path.startswith(folders):
            continue
        for node in ast.walk(tree):
            yield f"{path}:{getattr(node, 'lineno', 1)}", node


def places(is_at_fault, *folders):
    return [f"{place} {ast.unparse(node)[:100]}" for place, node in nodes(*folders) if is_at_fault(node)]


def is_found_in(code, is_at_fault):
    return any(is_at_fault(node) for node in ast.walk(ast.parse(code)))


def is_string(node):
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))


def called(node):
    """The name of the function or method that a node calls."""
    if not isinstance(node, ast.Call):
        return None
    return getattr(node.func, "attr", None) or getattr(node.func, "id", None)
