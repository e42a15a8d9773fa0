"""The JavaScript engine: its limits, its isolation, and its agreement with Node."""

import json
import random
import subprocess

import pytest

from evtui.masking import MASK
from evtui.model.bundles.expressions import Evaluator

OUTPUTS = {
    "a": {"n": 120, "zero": 0, "s": "12", "empty": "", "list": [1, "x", None], "none": None, "yes": True},
    "b-2": {"n": -0.5, "s": "Ünï😀", "nested": {"deep": [{"k": 3}]}, "at": "2026-01-02T03:04:05Z"},
}
CONTEXT = {"facts": {"limit": 200, "tags": ["x", "y"]}}
POLICY = {"a": {"allow": True, "limits": {"timeoutMs": 5}}}


def guard(expression, outputs=OUTPUTS, unrecorded=()):
    return Evaluator().guard(expression, CONTEXT, {"outputs": outputs, "policy": POLICY}, unrecorded)


@pytest.mark.parametrize(
    "expression",
    [
        "(() => { for (;;); })()",
        "(() => { for (;;) try { for (;;); } catch {} })()",
        "'x'.repeat(2 ** 29).length > 0",
        "(() => { const all = []; for (;;) all.push(new Array(1e6).fill(1)); })()",
        "(function again() { return again() + 1; })()",
        "/^(a+)+$/.test('a'.repeat(60) + 'b')",
        pytest.param("Array(4e9).join('')", marks=pytest.mark.large),
    ],
)
def test_a_runaway_expression_is_not_replayed_and_the_next_one_is(expression):
    assert (guard(expression).is_true, guard(expression).error) == (None, "")
    assert guard("outputs.a.n === 120").is_true


@pytest.mark.parametrize(
    "name", ["std", "os", "scriptArgs", "print", "Deno", "XMLHttpRequest", "WebAssembly"]
)
def test_the_engine_has_no_host_objects(name):
    assert guard(f"typeof {name} === 'undefined'").is_true


def test_an_expression_leaves_nothing_for_the_next():
    assert guard("(Object.prototype.spoiled = globalThis.kept = outputs.a.n = 1)").is_true is not False
    assert guard("typeof kept === 'undefined' && !outputs.spoiled && outputs.a.n === 120").is_true


@pytest.mark.parametrize(
    ("evaluation", "why"),
    [
        (lambda: guard("process.env.LIMIT > 1"), "it uses process"),
        (lambda: guard("Date.now() > 0"), "it uses the time"),
        (lambda: guard("outputs.a.key.length > 20", {"a": {"key": MASK}}), "masked value"),
        (lambda: guard("outputs.c.n > 1", unrecorded=["c"]), "the output of c is not recorded"),
        (lambda: guard("outputs['b-2'].at.getTime() > 0"), "JSON may have changed"),
        (lambda: Evaluator().check("$w1.litres <= 40", {}), "the host's own language"),
    ],
)
def test_what_cannot_be_evaluated_is_no_fault(evaluation, why):
    found = evaluation()
    assert (found.is_true, found.is_broken) == (None, False)
    assert why in found.words


@pytest.mark.parametrize(
    ("expression", "is_broken"),
    [
        ("outputs.a.m > 1", True),
        ("1 < outputs.a.m", True),
        ("outputs.a['m'] !== 'x'", True),
        ("outputs.a.m === undefined", False),
        ("outputs.a.m == null", False),
        ("!outputs.a.m", False),
        ("outputs.a.m && outputs.a.m > 1", False),
        ("(outputs.a.m ?? 0) > 1", False),
        ("typeof outputs.a.m === 'string'", False),
        ("outputs.a.none > 1", False),
    ],
)
def test_a_test_for_a_field_is_not_a_comparison_with_a_missing_one(expression, is_broken):
    assert guard(expression).is_broken is is_broken


VALUES = [
    *(
        f"outputs.a.{name}"
        for name in (*OUTPUTS["a"], "absent", "absent.x", "absent?.x", "list[1]", "list.length")
    ),
    *(f"outputs['b-2'].{name}" for name in ("n", "s", "s.length", "nested", "nested.deep[0].k", "at")),
    *(
        "outputs.c",
        "outputs.c.n",
        "outputs['b' + '-2'].n",
        "context.facts.limit",
        "context.facts.tags",
        "nobody",
    ),
    *("policy.a.allow", "policy.a.limits.timeoutMs", "Object.keys(outputs).length"),
    *("0", "120", "0.1", "1e21", "'12'", "''", "null", "undefined", "NaN", "true", "[]", "{}"),
]
FORMS = [
    *(
        f"(@ {op} @)"
        for op in ("<", "<=", ">", "==", "===", "!=", "!==", "&&", "||", "??", "+", "-", "*", "%")
    ),
    *("(!@)", "(-(@))", "(typeof @)", "(@ ? @ : @)", "('n' in @)", "(@ instanceof Array)", "`${@}`", "(@ >)"),
    *("Array.isArray(@)", "JSON.stringify(@)", "Number(@)", "String(@)", "Math.max(@, @)", "parseFloat(@)"),
    *("(@).includes(@)", "(@).some(x => x === @)", "(@).toFixed(1)", "/^\\d+$/.test(@)", "[...@].length"),
    *("Object.values(@).length", "(@).hasOwnProperty('n')", "(@).toUpperCase()", "({...@}).n"),
]
IN_NODE = """
const [expressions, ...variables] = JSON.parse(require("fs").readFileSync(0, "utf8"));
console.log(JSON.stringify(expressions.map(text => {
  try { return Boolean(new Function("context", "outputs", "policy", `return ${text};`)(...variables)); }
  catch (error) { return error.name; }
})));
"""


def generated(chance, depth):
    if depth == 0 or chance.random() < 0.25:
        return chance.choice(VALUES)
    first, *rest = chance.choice(FORMS).split("@")
    return first + "".join(generated(chance, depth - 1) + part for part in rest)


@pytest.mark.real_sdk
def test_results_are_those_of_node():
    chance = random.Random(25)
    expressions = [generated(chance, 3) for _ in range(5000)]
    given = json.dumps([expressions, CONTEXT, OUTPUTS, POLICY])
    node = subprocess.run(["node", "-e", IN_NODE], input=given, capture_output=True, text=True, check=True)
    pairs = [(guard(text), theirs) for text, theirs in zip(expressions, json.loads(node.stdout), strict=True)]
    replayed = [(ours, theirs) for ours, theirs in pairs if ours.is_true is not None]
    assert [
        ours.words for ours, theirs in replayed if (ours.error.partition(":")[0] or ours.is_true) != theirs
    ] == []
    assert len(replayed) > 4900
    assert {theirs for _, theirs in replayed} >= {True, False, "TypeError", "ReferenceError", "SyntaxError"}
