"""The lines in which a scan's matches end."""

from hypothesis import given
from hypothesis import strategies as st

from evtui.scanning.suspects import line_numbers


@given(st.text("a\n", min_size=1, max_size=30), st.data())
def test_each_match_gives_the_line_of_its_last_byte(text, data):
    ends = sorted(data.draw(st.lists(st.integers(1, len(text)))))
    assert line_numbers(text.encode(), ends) == {text.count("\n", 0, end - 1) for end in ends}
