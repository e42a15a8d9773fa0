import pytest
from hypothesis import given
from hypothesis import strategies as st

from builder.digests import HASHES
from evtui.model.bundles import hashing


@pytest.mark.parametrize(
    ("text", "digest"),
    [
        ("", "811c9dc5a2ca53c93b2c1f7df5e8d4b1"),
        ("abc", "1a47e90baccb6ef756c8597354faa26f"),
        ("é😀", "44cc4da10f4a3125f0e8142975ff103d"),
    ],
)
def test_fnv_gives_what_node_gives(text, digest):
    assert hashing.fnv(text) == digest


@given(st.text())
def test_fnv_agrees_with_the_plain_algorithm(text):
    assert hashing.fnv(text) == HASHES["fnv"](text)


@pytest.mark.parametrize(
    ("written", "javascript"),
    [
        ("1e-6", "0.000001"),
        ("4.2e-06", "0.0000042"),
        ("1e-07", "1e-7"),
        ("1e20", "100000000000000000000"),
        ("1e21", "1e+21"),
        ("8.0", "8"),
        ("-0.0", "0"),
        ("9007199254740993", "9007199254740992"),
        ('"\\ud83d"', '"\\ud83d"'),
        ('"\\u00e9\\u2028\\u001b\\/"', '"é\u2028\\u001b/"'),
        ('{"b": 1, "10": 2, "2": 3, "a": [true, null]}', '{"2":3,"10":2,"b":1,"a":[true,null]}'),
    ],
)
def test_values_are_printed_as_javascript_prints_them(written, javascript):
    assert hashing.stringify(hashing.parse(written)) == javascript
