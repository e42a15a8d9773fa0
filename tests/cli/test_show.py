"""`evtui show`, and the proof that `check` quotes."""

import json
import re

import pytest

from builder import ClaudeSession, Files, GatewayLog, World, bundle, stack

CITATION = re.compile(r"\S+\.\w+:\d+")


def long_session(seed=0):
    session = ClaudeSession(World(seed)).prompt("Tidy up.")
    for number in range(100):
        session.shell(
            f"echo step-{seed}-{number}", "\n".join(f"line {n}" for n in range(200 if number == 50 else 1))
        )
    return session.say("Done.").files()


def line_with(files, text):
    path = files.find("*.jsonl")
    return path, next(number for number, line in enumerate(files[path].split("\n"), 1) if text in line)


def test_check_quotes_its_proof_and_leaves_out_coverage_that_repeats_the_cause(evtui):
    files = stack("stream_cut")
    for format in ("text", "markdown"):
        out = evtui("check", files, "--format", format).out
        assert "requests.2.clientError = ECONNRESET" in out
        assert "coverage.path-incomplete" not in out
    assert "coverage.path-incomplete" in evtui("check", files, "--verbose").out


@pytest.mark.parametrize("files", [stack("stream_cut"), bundle("ledger_edited")], ids=["stack", "bundle"])
def test_every_printed_citation_opens_and_so_does_each_that_it_prints(evtui, on_disk, files):
    folder = on_disk(files)
    cited = CITATION.findall(evtui("check", folder).out)[0]
    shown = evtui("show", cited, folder)
    assert shown.out.startswith(cited)
    further = CITATION.findall(shown.out.partition("─ Timeline")[2])
    assert len(further) > 6
    for citation in further[:3] + further[-3:]:
        (record,) = evtui("show", citation, folder, "--format", "json").json["records"]
        assert f"{record['path']}:{record['line']}".endswith(citation.removeprefix("…"))


@pytest.mark.parametrize(
    "typed",
    [
        "plans/planA.json:1",
        "planA.json",
        "./plans/planA.json:12",
        "…/planA.json:1",
        ".../planA.json:1",
        "pl…A.json:1",
        "…nA.json",
        "exported/plans/planA.json:3-9",
        "plans\\planA.json:1:7",
        "plans/planA.json:1  edges.1.guard = outputs",
        "`plans/planA.json:1` `edges.1.guard`",
        "{folder}/plans/planA.json:3",
    ],
)
def test_a_citation_may_be_typed_in_any_form(evtui, on_disk, typed):
    folder = on_disk(bundle())
    assert evtui("show", typed.format(folder=folder), folder).out.startswith("plans/planA.json:1 ")


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("output.json:1", "could be task-io/"),
        ("ledger.jsonl:900", "none on line 900; the one before it is on line 30"),
        ("absent.json:1", "no file in the evidence"),
        ("01NOSUCH", "no identifier"),
    ],
)
def test_what_names_no_record_says_why(evtui, typed, message):
    ran = evtui("show", typed, bundle())
    assert (ran.code, ran.out) == (2, "")
    assert message in ran.err


def test_a_call_comes_with_its_result_its_joins_and_its_own_sessions_neighbours(evtui):
    files = long_session()
    path, line = line_with(files, "step-0-7")
    shown = evtui("show", f"{path}:{line}", files.merge(long_session(1)), "--context", "2").out
    assert "$ echo step-0-7" in shown and "line 0" in shown
    assert re.search(r"session +[\w-]+  \d+ records", shown)
    assert re.findall(r"step-\d-\d+", shown.partition("─ Timeline")[2]) == [
        f"step-0-{n}" for n in range(5, 10)
    ]


def test_a_folded_record_has_a_row_of_its_own(evtui):
    log = GatewayLog(World()).start()
    log.shell("ls", "a")
    files = log.finish().files()
    path = files.find("*.ndjson")
    for line in range(1, len(files.lines(path)) + 1):
        assert re.search(rf"^>.*:{line}$", evtui("show", f"{path}:{line}", files).out, re.MULTILINE)


def test_output_is_bounded_and_says_how_to_get_more(evtui, on_disk):
    files = long_session()
    folder, (path, line) = on_disk(files), line_with(files, "step-0-50")
    assert "lines left out; --full prints them" in (cut := evtui("show", f"{path}:{line}", folder).out)
    assert "line 199" in cut and "line 100" not in cut
    assert "line 100" in evtui("show", f"{path}:{line}", folder, "--full").out
    timeline = evtui("show", files.ids.session[:8], folder).out
    assert "rows left out; --context N" in timeline and "Done." in timeline and "step-0-50" not in timeline
    assert evtui("show", "last", folder, "--context", "99", "--format", "json").json["leftOut"] == 0


def test_any_identifier_has_a_timeline(evtui, on_disk):
    files = stack()
    folder = on_disk(files)
    for id, words in (
        (files.ids.sdk_run, "Run created"),
        (files.ids.session, "Run ended"),
        (files.ids.effects[0], "Asked"),
    ):
        assert words in evtui("show", id, folder, "--context", "99").out


@pytest.mark.parametrize("format", ["text", "json"])
def test_evidence_stays_masked_text(evtui, format):
    secret = World().fake_secret()
    files = Files().put("app.ndjson", json.dumps({"note": f"\x1b[2J key {secret}"}) + "\n{}\n")
    out = evtui("show", "app.ndjson:1", files, "--format", format).out
    assert "[MASKED]" in out and secret not in out and "\x1b" not in out
