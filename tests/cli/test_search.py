"""`evtui search`, and the terms that it shares with the explorer's filters."""

import json

import pytest

from builder import ClaudeSession, Files, GatewayLog, World, bundle, stack
from builder.files import ndjson
from evtui.browsing import Snapshot, Stage

SECRET = World().fake_secret()
EVENTS = [
    {"ts": "2026-03-04T17:05:59.900Z", "type": "start", "text": "Timeout on /srv/app/", "code": 0},
    {
        "ts": "2026-03-04T17:06:30.000Z",
        "type": "step",
        "text": "connection refused",
        "code": 12,
        "job": {"took": 2.5},
    },
    {
        "ts": "2026-03-04T23:59:00.000Z",
        "type": "step",
        "text": "a|b and div>span",
        "raw": '{"code":"7","who":"Zoë"}',
    },
    {"ts": "2026-03-05T00:01:00.000Z", "type": "stop", "text": "exit code 3", "is_error": False},
]


def session(seed, command, *, padding=0):
    made = ClaudeSession(World(seed)).prompt(f"Task number {seed}")
    for _ in range(padding):
        made.shell("cat notes.txt", "nothing to see " * 200)
    made.shell(command, "ok")
    return made


@pytest.fixture
def lines(opened):
    """The lines of EVENTS that the timeline's filter keeps."""
    snapshot = Snapshot(opened(Files().put("app.ndjson", ndjson(EVENTS))), Stage.DIAGNOSED)

    def kept(terms):
        listing = snapshot.timelines(snapshot.first_scenario).listing(100, text=terms)
        return "".join(str(snapshot.record(row.record).line) for row in listing.window(0, 9))

    return kept


def test_the_terms(lines):
    expected = {
        "timeout|refused": "12",
        "timeout OR type=stop": "14",
        "type=start|stop code": "14",
        "!timeout|refused": "34",
        "type!=start|stop": "23",
        '"a|b"': "3",
        '"exit code"|"connection refused"|timeout': "124",
        "“exit code” AND /EXIT/i": "4",
        "code > 7": "2",
        "…efused": "2",
        '"div>span"': "3",
        "/srv/app/": "1",
        "/code [1-9]/": "4",
        "/TIME\\w+/": "",
        "text=/^conn.*d$/": "2",
        "who=/^zo.$/": "3",
        "job.took=/^2/": "2",
        "code>0": "23",
        "code<=7": "13",
        "job.took>=2.5": "2",
        "job.took>2.5": "",
        "line=2..3": "23",
        "line>3": "4",
        "ts>17:06": "23",
        "ts=17:06": "2",
        "ts<=17:06": "124",
        "ts=17:05:59.9": "1",
        "ts=23:00..0:30": "34",
        "time>2026-03-04T17:06": "234",
        "ts=2026-03-05": "4",
        "ts!=2026-03-05": "123",
        "layer=file": "1234",
        "layer=gateway": "",
    }
    assert {terms: lines(terms) for terms in expected} == expected


@pytest.mark.parametrize(
    ("terms", "why"),
    [
        ("data..status=ok", "a name before and after each dot"),
        ("ts>5pm", "give a time in UTC"),
        ("ts>25:00", "hour must be in"),
        ("ts=17:06..2026-03-04", "the same form"),
        ("seq=many", "give a number"),
        ("div>span", "in double quotes"),
        ("/(/", "not a regular expression"),
        ("/a(?=b)/", "not supported"),
        ("layer=gatewya", "no such layer; here are replay"),
        ('"exit code', "is not closed"),
        ("error OR", "a term on each side"),
        (" ", "give a term"),
    ],
)
def test_a_term_that_cannot_be_understood_says_why(evtui, terms, why):
    ran = evtui("search", terms, bundle())
    assert (ran.code, ran.out) == (2, "")
    assert why in ran.err


def test_the_words_on_the_screen_are_terms(evtui, on_disk):
    files = stack()
    folder = on_disk(files)

    def total(terms):
        return sum(row["hits"] for row in evtui("search", terms, folder, "--format", "json").json)

    run = files.ids.sdk_run
    assert total("layer=gateway") == total("layer=agent-mux") > 0
    assert total("layer=proxy") == total("layer=transport") > 0
    assert total(f"run=…{run[-8:]}") == total(f"sdk_run={run}") > 0


@pytest.mark.parametrize("padding", [0, 60], ids=["small files", "long files"])
def test_each_session_is_a_row_and_a_subagent_counts_for_its_session(evtui, padding):
    first, second = session(1, "npm Publish", padding=padding), session(2, "ls", padding=padding)
    helper = second.call("Agent", {"description": "Release"})
    second.subagent().prompt("Release it.").shell("cd pkg && npm publish --tag next", "ok")
    second.result(helper, "Released.")
    files = first.files().merge(second.files()).merge(session(3, "npm test", padding=padding).files())
    found = evtui("search", '"npm publish"', files, "--format", "json").json
    assert {(row["kind"], row["name"], row["hits"]) for row in found} == {
        ("session", "Task number 1", 1),
        ("session", "Task number 2", 1),
    }
    for row in found:
        (snippet,) = row["snippets"]
        assert "npm publish" in snippet["text"].lower()
        assert "npm publish" in files[snippet["path"]].split("\n")[snippet["line"] - 1].lower()


def test_runs_that_share_a_log_are_told_apart(evtui):
    logs = [GatewayLog(World(seed)).start() for seed in (1, 2)]
    logs[0].shell("ls", "a")
    logs[1].shell("make deploy", "b")
    text = ndjson(line["event"] for log in logs for line in log.finish().files().lines("*.ndjson"))
    (row,) = evtui("search", "deploy", {"events.ndjson": text}, "--format", "json").json
    assert (row["kind"], row["id"]) == ("agent_run", logs[1].files().ids.agent_run)


def test_sdk_runs_bundles_and_other_files_are_rows_too(evtui):
    files = stack("run_failed")
    kinds = {row["kind"] for row in evtui("search", f'"{files.ids.error}"', files, "--format", "json").json}
    assert "sdk_run" in kinds
    assert "replay run run-" in evtui("search", "invoice", bundle()).out
    assert "file app.ndjson  1 hit" in evtui("search", "refused", {"app.ndjson": ndjson(EVENTS)}).out


def test_the_name_of_a_field_is_no_hit(evtui):
    ran = evtui("search", "error", {"app.ndjson": ndjson(EVENTS)})
    assert (ran.code, ran.out.startswith("No record has that.")) == (0, True)


@pytest.mark.parametrize(
    "copies", [1, 300, 10_000], ids=["small files", "long files", "scanned with Hyperscan"]
)
def test_hits_are_counted_alike_in_logs_of_any_length(evtui, on_disk, copies):
    notes = f"an error here\n\n  indented {'x' * 250}\n" * copies + f"API_KEY={SECRET}\n"
    folder = on_disk(Files().put("app.ndjson", ndjson(EVENTS * copies)).put("notes.log", notes))
    expected = {
        "error": {"notes.log": copies},
        "is_err": {},
        "TIMEOUT": {},
        "timeout|refused": {"app.ndjson": 2 * copies},
        "zoë": {"app.ndjson": copies},
        "/^..indented/": {"notes.log": copies},
        "!step": {"app.ndjson": 2 * copies, "notes.log": 2 * copies + 1},
        "step code>7": {"app.ndjson": copies},
        "refused OR type=stop": {"app.ndjson": 2 * copies},
    }
    for terms, totals in expected.items():
        rows = json.loads(evtui("search", terms, folder, "--format", "json").out)
        assert {row["id"]: row["hits"] for row in rows} == totals, terms


@pytest.mark.parametrize("padding", [0, 60], ids=["small files", "long files"])
def test_a_secret_cannot_be_found(evtui, on_disk, padding):
    folder = on_disk(session(1, f"curl -H 'x-api-key: {SECRET}' localhost", padding=padding).files())
    for terms in (
        SECRET,
        SECRET[-12:],
        f"/{SECRET[-9:]}/",
        f"command=/{SECRET[-9:]}/",
        f"curl {SECRET[-9:]}",
    ):
        assert json.loads(evtui("search", terms, folder, "--format", "json").out) == []
    out = evtui("search", "curl", folder).out
    assert "[MASKED]" in out and SECRET not in out


@pytest.mark.parametrize("terms", ["Call Bash: npm publish", '"Call Bash: npm"', "publish tool=shell"])
def test_what_a_summary_says_is_found(evtui, terms):
    files = session(1, "npm publish").files().merge(session(2, "ls").files())
    assert [row["name"] for row in evtui("search", terms, files, "--format", "json").json] == [
        "Task number 1"
    ]
    assert evtui("search", '"Call Edit: npm"', files, "--format", "json").json == []
