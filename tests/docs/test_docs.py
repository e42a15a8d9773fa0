import re
import shlex

import pytest

from evtui import cli
from scripts.references import ROOT, pages

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_references_are_current():
    stale = [path.name for path, text in pages().items() if path.read_text(encoding="utf-8") != text]
    assert stale == [], "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_sql_examples_run(capfd):
    examples = re.findall(
        r"^evtui (query .*)", (ROOT / "docs" / "tables.md").read_text(encoding="utf-8"), re.MULTILINE
    )
    codes = [
        cli.run([*shlex.split(example)[:2], str(ROOT / "sample-bundles" / "failed-run")])
        for example in examples
    ]
    assert set(codes) == {0}, capfd.readouterr().err


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_to_sections_lead_to_a_heading(page):
    links = re.findall(r"\]\(([^)#]*)#([^)]+)\)", page.read_text(encoding="utf-8"))
    assert [(to, name) for to, name in links if name not in anchors(page.parent / (to or page.name))] == []


PRINTED = [
    pytest.param(command, shown, id=f"{page.name}: {command[:40]}")
    for page in PAGES
    for command, shown in re.findall(
        r"^```console\n\$ evtui (.*)\n([^`]*)```", page.read_text(encoding="utf-8"), re.MULTILINE
    )
]


@pytest.mark.parametrize(("command", "shown"), PRINTED)
def test_a_printed_example_is_the_real_output(command, shown, capfd, monkeypatch):
    """An ellipsis in an example stands for any text, and line breaks may differ."""
    monkeypatch.chdir(ROOT)
    cli.run(shlex.split(command))
    output = " ".join(capfd.readouterr().out.split())
    parts = (re.escape(" ".join(part.split())) for part in shown.split("…"))
    assert re.search(".*".join(parts), output), output
