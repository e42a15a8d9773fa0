"""The one document behind every report."""

import dataclasses
import re

import click
import pytest

from builder import Files, SdkRun, live_stack, stack
from evtui.formats.identifiers import Identifier
from evtui.reports.gate import DEFAULT
from evtui.reports.html.page import as_html
from evtui.reports.html.records import PageRecords
from evtui.reports.json import as_json
from evtui.reports.junit import as_junit
from evtui.reports.markdown import as_markdown
from evtui.reports.text import as_text
from evtui.views import symbols
from evtui.views.findings.pane import as_rows
from evtui.views.rows import Folds


def page(document):
    no_records = PageRecords(lambda ids: {})
    return as_html(document, no_records, lambda name, share: {}, title="", footer="", mask=str)


def view(document):
    return "\n".join(row.text for row in as_rows(document.scenarios[0], 400, Folds()))


def text(document):
    return click.unstyle(as_text(document, width=400))


FOR_PEOPLE = [text, as_markdown, page, view]


def assert_plain(value):
    if dataclasses.is_dataclass(value):
        assert value.__dataclass_params__.frozen, type(value)
        value = tuple(getattr(value, field.name) for field in dataclasses.fields(value))
    if isinstance(value, dict):
        value = tuple(value.values())
    if isinstance(value, tuple):
        for item in value:
            assert_plain(item)
    else:
        assert value is None or isinstance(value, str | int), type(value)


def test_it_holds_only_plain_frozen_values(opened):
    files = Files().merge(stack("stale_session_env"), "bad").merge(stack(seed=1), "good")
    assert_plain(DEFAULT.document(opened(files).diagnoses(), with_values=True))


@pytest.mark.parametrize("render", [*FOR_PEOPLE, as_junit, as_json])
def test_a_renderer_needs_nothing_else(opened, render):
    files = stack("stale_session_env")
    workspace = opened(files)
    document = DEFAULT.document(workspace.diagnoses(), with_values=True)
    workspace.close()
    assert "session.inherited-id" in render(document)
    assert files.ids.other_session in render(document)


@pytest.mark.parametrize("render", FOR_PEOPLE)
def test_every_renderer_takes_its_signs_from_the_one_table(diagnosed, monkeypatch, render):
    monkeypatch.setitem(symbols.HOP_STATES, "changed", symbols.Appearance("☂", "altered", "error"))
    assert "☂" in render(DEFAULT.document([diagnosed(stack("stale_session_env"))]))


@pytest.mark.parametrize("render", FOR_PEOPLE)
def test_a_skip_and_an_unfinished_run_are_not_called_root_causes(diagnosed, render):
    assert "Why it was skipped" in render(DEFAULT.document([diagnosed(live_stack("no_credentials"))]))
    run = SdkRun().create()
    run.request("build")
    assert "Why it is incomplete" in render(DEFAULT.document([diagnosed(run.files())]))


@pytest.mark.parametrize("render", [text, as_markdown, view])
def test_a_chain_is_at_fault_by_its_own_ids_and_not_by_an_inherited_one(diagnosed, render):
    files = stack("stale_session_env")
    diagnosis = diagnosed(files)

    def shows_hops(subject):
        blaming = tuple(dataclasses.replace(finding, subjects=(subject,)) for finding in diagnosis.findings)
        document = DEFAULT.document([dataclasses.replace(diagnosis, findings=blaming)])
        return bool(re.search("first (changed here|break)", render(document)))

    assert shows_hops(Identifier("agent_run", diagnosis.scenario.agent_runs[0].id))
    assert not shows_hops(Identifier("session", files.ids.other_session))
