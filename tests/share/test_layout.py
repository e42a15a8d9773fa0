"""Text, Markdown and the page render one layout."""

import re

import click
import pytest

from builder import Files, SdkRun, live_stack, stack
from evtui.formats.identifiers import Identifier
from evtui.reports import layout, markdown, text
from evtui.reports.blocks import Paragraph, Section
from evtui.reports.gate import DEFAULT
from evtui.reports.html import page
from evtui.reports.html.records import PageRecords
from evtui.views import symbols
from evtui.views.findings import pane


def as_page(*diagnoses):
    no_records = PageRecords(lambda ids: {})
    return page.render(DEFAULT.check(diagnoses), no_records, lambda *_: {}, title="", footer="", mask=str)


def as_text(*diagnoses):
    return click.unstyle(text.render(DEFAULT.check(diagnoses), width=400))


def as_markdown(*diagnoses):
    return markdown.render(DEFAULT.check(diagnoses))


def as_pane(diagnosis):
    return "\n".join(row.text for row in pane.rows(diagnosis, 400, frozenset()))


FORMATS = [as_text, as_markdown, as_page]


@pytest.mark.parametrize("render", FORMATS)
def test_a_section_that_the_layout_gains_is_in_every_format(diagnosed, monkeypatch, render):
    monkeypatch.setattr(layout.Layout, "_audit", lambda *_: [Section("Weather", [Paragraph("It rained.")])])
    rendered = render(diagnosed(stack("stale_session_env")))
    assert "Weather" in rendered and "It rained." in rendered and "Audit" not in rendered


@pytest.mark.parametrize("render", FORMATS)
def test_every_format_of_a_matrix_shows_an_error_that_is_no_root_cause(opened, render):
    failed = stack("stream_cut").merge(stack("leaked_secret", seed=2), "other")
    files = Files().merge(failed, "bad").merge(stack(seed=1), "good")
    assert "Other errors" in render(*opened(files, each=True).diagnoses())


@pytest.mark.parametrize("render", [*FORMATS, as_pane])
def test_every_format_takes_its_symbols_from_one_table(diagnosed, monkeypatch, render):
    monkeypatch.setitem(symbols.HOP_STATES, "changed", symbols.Appearance("☂", "altered", "error"))
    assert "☂" in render(diagnosed(stack("stale_session_env")))


@pytest.mark.parametrize("render", [*FORMATS, as_pane])
def test_a_skip_and_an_unfinished_run_are_not_called_root_causes(diagnosed, render):
    assert "Why it was skipped" in render(diagnosed(live_stack("no_credentials")))
    run = SdkRun().create()
    run.request("build")
    assert "Why it is incomplete" in render(diagnosed(run.files()))


@pytest.mark.parametrize("is_own_id", [True, False])
def test_a_chain_is_at_fault_by_its_own_ids_and_not_by_an_inherited_one(diagnosed, is_own_id):
    files = stack("stale_session_env")
    diagnosis = diagnosed(files)
    own, inherited = (
        diagnosis.scenario.agent_runs[0].identifier,
        Identifier("session", files.ids.other_session),
    )
    for finding in diagnosis.findings:
        finding.subjects = (own if is_own_id else inherited,)
    assert ("first changed here" in as_text(diagnosis)) == is_own_id
    assert ("first break" in as_pane(diagnosis)) == is_own_id


def test_verbose_text_keeps_two_chains_apart_and_the_audit_in_one_table(diagnosed):
    first, second = stack("stale_session_env"), stack("hook_session_differs", seed=1)
    for files in (first, second):
        files.remove("scenario.json")
    diagnosis = diagnosed(Files({**first, **second}), audit=True)
    lines = click.unstyle(text.render(DEFAULT.check([diagnosis]), width=400, verbose=True)).splitlines()
    assert {f"  Session {files.ids.session}:" for files in (first, second)} <= set(lines)
    audit = lines[lines.index("Audit") + 2 :]
    assert len(audit) > 10 and len({re.match(r" +\w+(?: \w+)? +", line).end() for line in audit}) == 1


def test_a_pass_with_only_notes_says_on_the_page_that_nothing_was_found(diagnosed):
    diagnosis = diagnosed(stack())
    assert {finding.role for finding in diagnosis.findings} == {"note"}
    assert "No fault was found." in as_page(diagnosis)
