import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from evtui.formats.identifiers import Identifier
from evtui.views.identifiers import linked, shortened, with_short_ids
from evtui.views.rows import Row, Segment
from evtui.views.wrapping import clip, measure, pad, paragraph, path_end, squeeze, wrap

AWKWARD = st.text(st.sampled_from("ab -/\n\t\x1b日本é🔄"), max_size=120)


def texts(lines):
    return ["".join(segment.text for segment in line) for line in lines]


@pytest.mark.large
@given(st.lists(AWKWARD, max_size=3), st.integers(8, 40))
def test_wrapping_fits_and_loses_nothing(pieces, width):
    segments = [Segment(piece) for piece in pieces]
    lines = texts(wrap(segments, width))
    assert all(cell_len(line) <= width and line.isprintable() for line in lines)
    assert "".join("".join(lines).split()) == "".join("".join(pieces).replace("\x1b", "\\x1b").split())


@pytest.mark.large
@given(AWKWARD, st.integers(1, 40))
def test_cutting_fits(text, width):
    assert measure(clip([Segment(text)], width)) <= width
    assert measure(pad([Segment(text)], width)) == width
    assert cell_len(squeeze(text, width)) <= width


def test_an_identifier_stays_a_link_and_keeps_its_punctuation():
    session = Identifier("session", "s-1234")
    lines = wrap(linked("The ID that the hooks saw was not s-12345 but s-1234, sadly.", [session]), 52)
    assert texts(lines) == ["The ID that the hooks saw was not s-12345 but", "s-1234, sadly."]
    assert [segment.text for line in lines for segment in line if segment.identifier] == ["s-1234"]


def test_a_paragraph_is_one_stop_for_the_cursor_and_says_when_it_is_cut():
    rows = paragraph(Row("key", (Segment("word " * 30),), record=7), 20, [Segment("> ")], most=2)
    assert [(row.selectable, row.record) for row in rows] == [(True, 7), (False, None)]
    assert rows[1].text.startswith("  word") and rows[1].text.endswith("…")


def test_a_path_keeps_its_end():
    path = "runs/01MAQ2F3C2DB7TFVMZ7YVY4XSA/journal/000002.json:1"
    assert path_end(path, 60) == path
    assert path_end(path, 30) == "…/journal/000002.json:1"
    assert squeeze(path, 24) == "runs/01…al/000002.json:1"


def test_an_id_is_shortened_in_a_sentence_and_never_in_a_path():
    run = "01MAQ2F3C2DB7TFVMZ7YVY4XSA"
    sentence = f"Run {run} is in .a5c/runs/{run}, not in C:\\{run} or {run}.json."
    expected = sentence.replace(run, "…7YVY4XSA", 1)
    assert shortened(sentence) == expected
    assert (
        "".join(segment.text for segment in with_short_ids(linked(sentence, [Identifier("sdk_run", run)])))
        == expected
    )
