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
