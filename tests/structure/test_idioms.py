"""Tricks that do not read aloud, and names with two meanings."""

import ast
from collections import defaultdict
from functools import cache

import pytest

from tests.structure.source import called, is_found_in, is_string, nodes, places

_MOST_POSITIONAL_ARGUMENTS = 5


def _is_condition(node):
    if isinstance(node, ast.Compare | ast.BoolOp):
        return True
    if isinstance(node, ast.UnaryOp):
        return isinstance(node.op, ast.Not)
    name = called(node) or getattr(node, "attr", None) or getattr(node, "id", "")
    return name in ("bool", "any", "all", "isinstance") or name.startswith(("is_", "has_", "was_"))


def multiplies_by_a_condition(node):
    if not (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)):
        return False
    is_sequence = is_string(node.left) or isinstance(node.left, ast.List | ast.Tuple | ast.IfExp)
    return is_sequence and _is_condition(node.right)


def nests_ternaries(node):
    if not isinstance(node, ast.IfExp):
        return False
    return any(isinstance(inner, ast.IfExp) for inner in ast.walk(node) if inner is not node)


def loops_over_a_ternary(node):
    return isinstance(node, ast.For | ast.comprehension) and isinstance(node.iter, ast.IfExp)


def has_many_positional_arguments(node):
    if not isinstance(node, ast.Call) or len(node.args) <= _MOST_POSITIONAL_ARGUMENTS:
        return False
    return called(node) not in _taking_any_number()


@cache
def _taking_any_number():
    return {node.name for _, node in nodes() if isinstance(node, ast.FunctionDef) and node.args.vararg}


def compares_conditions(node):
    if not (isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.NotEq)):
        return False
    return any(isinstance(side, ast.Compare) for side in (node.left, *node.comparators))


def is_named_said(node):
    return "said" in (getattr(node, field, None) for field in ("id", "arg", "attr", "name"))


@pytest.mark.parametrize(
    ("idiom", "example"),
    [
        (multiplies_by_a_condition, "'s' * (count > 1)"),
        (nests_ternaries, "a if b else c if d else e"),
        (loops_over_a_ternary, "[x for x in (xs if c else ())]"),
        (has_many_positional_arguments, "Row(a, b, c, d, e, f)"),
        (compares_conditions, "is_usually_open != (key in toggled)"),
        (is_named_said, "said = line.text"),
    ],
)
def test_the_source_does_without(idiom, example):
    assert is_found_in(example, idiom)
    assert places(idiom) == []


def test_a_class_name_has_one_meaning():
    homes = defaultdict(list)
    for place, node in nodes():
        # The public report has classes named after what they publish.
        if isinstance(node, ast.ClassDef) and not place.startswith("reports/document.py"):
            homes[node.name.lstrip("_")].append(place)
    assert {name: found for name, found in homes.items() if len(found) > 1} == {}
