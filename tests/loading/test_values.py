import json

import pytest

from evtui import values

DOCUMENT = {"a": 'x "b": [', "b": [{"c": 1}, {"d": None, "c": [2]}]}


@pytest.mark.parametrize(
    ("field", "line"),
    [("", "{"), ("a", '"a"'), ("b.1.c", '"c": ['), ("b.1.c.0", "2"), ("b.7.c", '"b": ['), ("a.b", '"a"')],
)
def test_the_line_of_a_field(field, line):
    text = json.dumps(DOCUMENT, indent=2)
    assert text.split("\n")[values.line_of(text, field)].strip().startswith(line)
