import html
import json
import re
import shutil
import subprocess
from html.parser import HTMLParser

import pytest

from builder import Files, GatewayLog, Hooks, SdkRun, World, bundle, stack
from evtui.reports.html import page, panes, records
from evtui.views.findings import pane as findings
from evtui.views.phrases import repeats_its_cause

HOSTILE = (
    "</pre></title></style><script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">"
    '"\'><a href="javascript:1">x</a><iframe srcdoc=1></iframe>\x1b[2J\u202e&lt;'
)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.source = path.read_text(encoding="utf-8")
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.tags if attribute in attributes]

    def section(self, id):
        return html.unescape(
            re.sub("<[^>]+>", "", re.search(f'<section id="{id}">.*?</section>', self.source, re.S)[0])
        )

    def proof_values(self):
        found = re.findall('<code class="value">(.*?)</code>', self.source)
        return [html.unescape(re.sub("<[^>]+>", "", value)) for value in found]

    def assert_links_resolve(self):
        ids = self.values("id")
        assert len(set(ids)) == len(ids)
        assert set(self.values("href")) <= {f"#{id}" for id in ids}


def hostile():
    world = World()
    SdkRun(world).create().task(HOSTILE, error=HOSTILE).fail(HOSTILE)
    GatewayLog(world).start(HOSTILE).shell(HOSTILE, HOSTILE).crash(HOSTILE)
    Hooks(world).invoke("before", {"decision": "deny", "reason": HOSTILE, HOSTILE: 1})
    return Files().merge(world.files(), '"><img src=x onerror=alert(1)>').merge(bundle(), "replay")


def test_the_page_has_findings_chain_timeline_hooks_and_audit(opened, exported):
    evidence = stack("stale_session_env")
    workspace = opened(evidence)
    shown, cause = Page(exported(workspace, ".html")), workspace.diagnoses()[0].cause
    assert cause.message.replace("`", "") in shown.section("findings")
    assert {f"#r{citation.record.id}" for citation in cause.evidence[:2]} <= set(shown.values("href"))
    assert re.search(f"<mark>[^<]*{evidence.ids.other_session}", shown.source.partition('id="records"')[2])
    assert f"normalized event{evidence.ids.other_session}first changed here" in shown.section("session-chain")
    assert "run:create" in shown.section("timeline")
    assert f"execution.sessionId: {evidence.ids.other_session}" in shown.section("hooks")
    assert workspace.diagnoses()[0].audit.items[0].title.replace("`", "") in shown.section("audit")
    shown.assert_links_resolve()


def explorers_proof_values(diagnosis):
    """With every fold open, and room for each value beside its place."""
    toggled = frozenset()
    while folded := {row.key for row in findings.rows(diagnosis, 900, toggled) if row.expanded is False}:
        toggled ^= folded
    rows = findings.rows(diagnosis, 900, toggled)
    left_out = tuple(f"{findings.key_of(each)}:" for each in diagnosis.findings if repeats_its_cause(each))
    proofs = (row for row in rows if ":proof:" in row.key and not row.key.startswith(left_out))
    return [row.text.partition("› ")[2].partition("  ")[2] for row in proofs]


@pytest.mark.parametrize(
    "evidence",
    [stack("stale_session_env"), stack("provider_quota"), stack("leaked_secret"), bundle("ledger_edited")],
    ids=["session", "provider", "secret", "bundle"],
)
def test_it_shows_the_proof_values_that_the_explorer_shows(opened, exported, monkeypatch, evidence):
    monkeypatch.setattr(page, "_MOST_LINKED_RECORDS", 2)
    workspace = opened(evidence)
    shown = Page(exported(workspace, ".html")).proof_values()
    assert shown and all(shown)
    assert sorted(shown) == sorted(explorers_proof_values(workspace.diagnoses()[0]))


def test_a_bundle_has_its_tree(opened, exported):
    evidence = bundle("policy_denied")
    assert evidence.ids.failed_task in Page(exported(opened(evidence), ".html")).section("replay")


def test_evidence_stays_text(opened, exported):
    shown = Page(exported(opened(hostile(), each=True), ".html"))
    assert not {tag for tag, _ in shown.tags} & {"script", "img", "iframe", "link", "base", "form"}
    allowed = {"class", "href", "id", "open", "title", "lang", "charset", "http-equiv", "content", "name"}
    allowed |= {"viewbox", "preserveaspectratio", "x", "width", "height"}
    assert {name for _, attributes in shown.tags for name in attributes} <= allowed
    assert "<script>document.title='ran'</script>" in shown.text
    assert any("<script>" in value for value in shown.proof_values())
    assert not {"\x1b", "\u202e"} & set(shown.source)
    shown.assert_links_resolve()


@pytest.mark.large
@pytest.mark.parametrize("reveal", [False, True])
def test_it_is_masked(opened, exported, reveal):
    evidence = stack("leaked_secret")
    shown = Page(exported(opened(evidence, reveal=reveal), ".html"))
    assert "AGENT_PROVIDER_KEY = [MASKED]" in shown.proof_values()
    assert evidence.ids.secret[-16:] not in shown.source


def test_a_long_log_keeps_its_ends_and_says_what_it_lost(opened, exported, monkeypatch):
    monkeypatch.setattr(panes, "_MOST_ROWS", 20)
    monkeypatch.setattr(records, "MOST_RECORDS", 10)
    log = GatewayLog().start("the first words")
    for number in range(50):
        log.shell(f"step {number}", "x" * 20_000)
    shown = Page(exported(opened(log.crash("the last words").files()), ".html"))
    timeline = shown.section("timeline")
    assert re.search(r"the first words.*Left out of this page: \d+ more rows.*the last words", timeline, re.S)
    assert "step 25" not in timeline
    assert "more characters" in shown.section("records")
    assert "Left out of this page" in shown.section("records")
    assert len(shown.source) < 80_000
    shown.assert_links_resolve()


def test_a_matrix_lists_all_and_details_failures_first(opened, exported, monkeypatch):
    monkeypatch.setattr(page, "_MOST_SCENARIOS", 1)
    shown = Page(
        exported(opened(Files().merge(bundle(), "good").merge(bundle("task_error"), "worse")), ".html")
    )
    assert re.search("1 failed: .*1 passedFAIL.*worse.*PASS1 scenariogood", shown.section("overview"))
    assert "PASSgood" not in shown.section("scenarios")
    assert "1 more" in shown.section("scenarios")
    shown.assert_links_resolve()


def test_picked_records_are_the_only_ones(opened, exported):
    workspace = opened(stack("run_failed"))
    cause = workspace.diagnoses()[0].cause
    shown = Page(exported(workspace, ".html", records=[cause.evidence[0].record.id]))
    assert set(shown.values("id")) == {"findings", "records", f"r{cause.evidence[0].record.id}"}
    assert cause.rule in shown.section("findings")
    shown.assert_links_resolve()


def test_a_record_that_was_not_picked_gives_no_proof_value(opened, exported):
    evidence = stack("stale_session_env")
    workspace = opened(evidence)
    cited = [citation for finding in workspace.diagnoses()[0].findings for citation in finding.evidence]
    shown = Page(exported(workspace, ".html", records=[cited[0].record.id]))
    assert len(shown.proof_values()) == sum(citation.record == cited[0].record for citation in cited)


PROBE = """<iframe src="%s" width="%d" height="700" onload="probe(this.contentWindow)"></iframe><output></output>
<script>
async function probe(view) {
  const page = view.document, link = [...page.querySelectorAll("pre.pane a")].pop();
  const target = page.querySelector(link.getAttribute("href"));
  const wasFolded = !target.closest("details").open;
  link.click();
  page.body.append(Object.assign(page.createElement("script"), {textContent: "document.title = 'ran'"}));
  await new Promise(resolve => setTimeout(resolve, 200));
  const top = target.getBoundingClientRect().top, isShown = target.checkVisibility() && top > 0 && top < 700;
  page.querySelectorAll("details").forEach(fold => fold.open = true);
  document.querySelector("output").textContent = JSON.stringify({
    wasFolded, isShown,
    scriptRan: page.title === "ran",
    isStyled: view.getComputedStyle(page.querySelector("nav")).position === "sticky",
    overflows: page.documentElement.scrollWidth > view.innerWidth,
    requests: view.performance.getEntriesByType("resource").length,
  });
}</script>"""


@pytest.mark.browser
@pytest.mark.parametrize("width", [390, 1280])
def test_in_a_browser(opened, exported, tmp_path, width):
    out = exported(opened(hostile(), each=True), ".html")
    (tmp_path / "probe.html").write_text(PROBE % (out.name, width))
    flags = (
        "--headless --no-sandbox --allow-file-access-from-files --disable-background-networking --dump-dom"
    )
    command = [shutil.which("chromium") or "google-chrome", *flags.split(), "--virtual-time-budget=3000"]
    command += [f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "probe.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stdout
    assert json.loads(re.search("<output>(.+?)</output>", dom)[1]) == {
        "wasFolded": True,
        "isShown": True,
        "scriptRan": False,
        "isStyled": True,
        "overflows": False,
        "requests": 0,
    }


def test_a_page_of_picked_records_has_no_overview_of_other_findings(opened, exported):
    workspace = opened(Files().merge(stack("run_failed"), "one").merge(stack("stream_cut", seed=1), "two"))
    picked, other = (diagnosis.cause for diagnosis in workspace.diagnoses())
    shown = Page(exported(workspace, ".html", records=[picked.evidence[0].record.id]))
    assert picked.message in shown.text and other.message not in shown.text
