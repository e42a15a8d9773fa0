"""The package's modules as syntax trees."""

import ast
from functools import cache
from pathlib import Path

import evtui

PACKAGE = Path(evtui.__file__).parent


@cache
def _nodes(folders):
    paths = (path.relative_to(PACKAGE).as_posix() for path in sorted(PACKAGE.rglob("*.py")))
    trees = {
        path: ast.parse((PACKAGE / path).read_text("utf-8")) for path in paths if path.startswith(folders)
    }
    return [(path, node) for path, tree in trees.items() for node in ast.walk(tree)]


def places(is_at_fault, *folders):
    return [
        f"{path}:{node.lineno} {ast.unparse(node)[:100]}"
        for path, node in _nodes(folders)
        if is_at_fault(node)
    ]


def is_found_in(code, is_at_fault):
    return any(is_at_fault(node) for node in ast.walk(ast.parse(code)))


def is_string(node):
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))


def called(node):
    """The name of the function or method that a node calls."""
    if not isinstance(node, ast.Call):
        return None
    return getattr(node.func, "attr", None) or getattr(node.func, "id", None)
