"""By default, an export has only the sessions that its runs and findings concern, and little of what was said."""

import gzip
import json
import stat
import zipfile
from pathlib import Path

import duckdb
import pytest

from builder import (
    BareCodexThread,
    ClaudeSession,
    CodexThread,
    GeminiChat,
    GeminiDocument,
    Laptop,
    PiSession,
    SdkRun,
    World,
)
from evtui.reports.export import commands
from tests.driver import explore
from tests.rules.cases import CASES
from tests.rules.cases import symptoms as symptom_cases
from tests.rules.cases import transcripts as transcript_cases

HARNESSES = [ClaudeSession, CodexThread, BareCodexThread, GeminiChat, GeminiDocument, PiSession]
ENDINGS = [".zip", ".html", ".duckdb", ".otlp.json", ""]
PASSWORD = "q7Zk29xLm4Pw8Rt5Vb"
PRIVATE = {
    "a file that was read": "ledger.internal",
    "a file that was read before a failure": "payroll.internal",
    "a file that was written": "archive.internal",
    "the rest of a prompt": "the merger with Initech",
    "the rest of a reply": "seventeen salaries",
    "ordinary output": "quarterly-figures.xlsx",
}
OTHER_CHAT = "Draft my resignation"
ERROR = "TypeError: total is not a function"


def everything_in(out):
    if out.suffix == ".zip":
        with zipfile.ZipFile(out) as archive:
            return " ".join(archive.namelist()) + b"".join(map(archive.read, archive.namelist())).decode()
    if out.suffix == ".duckdb":
        with duckdb.connect(out, read_only=True) as database:
            tables = [name for (name,) in database.execute("SHOW TABLES").fetchall()]
            return str([database.execute(f"SELECT COLUMNS(*)::VARCHAR FROM {t}").fetchall() for t in tables])
    if out.is_dir():
        return str(
            [duckdb.sql(f"SELECT COLUMNS(*)::VARCHAR FROM '{file}'").fetchall() for file in out.iterdir()]
        )
    return out.read_text()


def private_in(out):
    text = everything_in(out)
    return [what for what, words in PRIVATE.items() if words in text]


def talk(session):
    return (
        session.prompt("Fix the total.\nIt matters for the merger with Initech.")
        .shell("cat .env", f"DB_HOST=ledger.internal\nDB_PASSWORD={PASSWORD}\n")
        .shell("head a.ini b.ini", "host=payroll.internal\nhead: b.ini: No such file or directory", 1)
        .shell("cat > db.ini <<'EOF'\nhost=archive.internal\nEOF", "")
        .shell("ls", "quarterly-figures.xlsx")
        .shell("npm test", f"{ERROR}\n  while connecting with {PASSWORD}", 1)
        .say("The total is fixed.\nIt now covers all seventeen salaries.")
    )


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A project with a run, the run's session, and a later chat about something else."""

    def enter(harness=ClaudeSession):
        laptop = Laptop(tmp_path)
        shop = laptop.checkout("shop")
        run = laptop.run("shop").task("draft").complete()
        laptop.world.cwd = str(shop)
        ours = talk(harness(laptop.world, run.session.session))
        other = harness(laptop.world, laptop.world.uuid()).prompt(OTHER_CHAT).say("Here it is.")
        laptop.write()
        (variables := laptop.home / ".claude/session-env" / other.id).mkdir(parents=True)
        (variables / "sessionstart-hook-0.sh").write_text(f"export AGENT_SESSION_ID={other.id}\n")
        monkeypatch.chdir(shop)
        return ours, other

    return enter


@pytest.mark.large
@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("harness", HARNESSES)
def test_no_kind_of_export_has_other_chats_or_private_text(project, evtui, harness, ending):
    ours, other = project(harness)
    ran = evtui("export", "--out", out := Path(f"bug{ending}"))
    assert "1 shortened transcript" in ran.out
    assert "Left out: 1 other session" in ran.out
    assert "findings differ" not in ran.out
    text = everything_in(out)
    assert ours.id in text
    assert [words for words in (OTHER_CHAT, other.id, PASSWORD, *PRIVATE.values()) if words in text] == []
    for path in (out, *out.glob("*")):
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600)


@pytest.mark.large
@pytest.mark.parametrize("harness", HARNESSES)
def test_a_shortened_transcript_keeps_its_calls_times_tokens_and_errors(project, evtui, harness):
    ours, _ = project(harness)
    evtui("export", "--out", "bug.zip")
    for sql in (
        f"SELECT * EXCLUDE (id, scenario) FROM sessions WHERE session = '{ours.id}'",
        "SELECT tool_call, tool, status, started_at, duration_ms FROM tool_calls",
    ):
        before, after = (evtui("query", sql, *paths, "--format", "json").json for paths in ([], ["bug.zip"]))
        assert before == after != []
    text = everything_in(Path("bug.zip"))
    assert [
        words for words in (ERROR, "Fix the total.", "npm test", "No such file") if words not in text
    ] == []


def test_the_files_that_tools_read_and_wrote_and_unknown_fields_are_left_out(evtui, tmp_path):
    session = ClaudeSession(World(), World().uuid()).prompt("Go.")
    read = session.call("Read", {"file_path": "/shop/.env"})
    session.result(read, "1→ledger.internal", toolUseResult={"file": {"content": "ledger.internal"}})
    session.result(
        session.call("Write", {"file_path": "/shop/db.ini", "content": "archive.internal"}), "Written."
    )
    edit = session.call("Edit", {"file_path": "/shop/db.ini", "old_string": "archive.internal"})
    session.result(edit, "String not found.\nString: archive.internal", is_error=True)
    session.row("attachment", attachment={"type": "file", "content": {"payroll.internal": 17}})
    session.row("invented", note="the merger with Initech", nested={"id": "ledger.internal"})
    files = session.say("Done.").files()
    files[files.find("*.jsonl")] += '{"type": "user", "message": "seventeen salaries'
    ran = evtui("export", files, "--out", out := tmp_path / "bug.zip")
    assert "findings differ" not in ran.out
    assert private_in(out) == []
    assert "/shop/db.ini" in everything_in(out)


@pytest.mark.large
@pytest.mark.parametrize("how", ["option", "named", "named and compressed", "test"])
def test_a_transcript_goes_whole_when_that_was_asked_for_or_a_test_uploaded_it(evtui, on_disk, tmp_path, how):
    session = talk(ClaudeSession(world := World(), world.uuid()))
    if how == "test":
        world.declare("plain", "agent-mux-session", "model-backed", [], [])
    folder = on_disk(session.files())
    (transcript,) = folder.rglob("*.jsonl")
    (compressed := tmp_path / "chat.jsonl.gz").write_bytes(gzip.compress(transcript.read_bytes()))
    arguments = {"option": [folder, "--full-transcripts"], "named": [transcript], "test": [folder]}
    ran = evtui("export", *arguments.get(how, [compressed]), "--out", out := tmp_path / "bug.duckdb")
    assert "1 whole transcript" in ran.out
    assert private_in(out) == list(PRIVATE)
    assert PASSWORD not in everything_in(out)


@pytest.mark.large
def test_another_session_goes_only_when_it_is_picked(project, evtui):
    _, other = project()
    for number, (options, is_there) in enumerate(
        [(["--full-transcripts"], False), (["--all-sessions"], True), (["--run", other.id], True)]
    ):
        evtui("export", *options, "--out", out := Path(f"{number}.zip"))
        assert (OTHER_CHAT in everything_in(out)) == is_there
        assert bool(private_in(out)) == (options == ["--full-transcripts"])


def test_unknown_files_in_a_harnesss_folder_are_left_out(evtui, on_disk, tmp_path):
    files = talk(ClaudeSession(World(), World().uuid())).files()
    files.put(files.find("*.jsonl").replace(".jsonl", "-new.jsonl"), json.dumps({"said": OTHER_CHAT}))
    files.put(files.find("*-new.jsonl").replace("-new.jsonl", "/tool-results/a.txt"), OTHER_CHAT)
    files.put("home/.pi/agent/sessions/shop/chat.jsonl", json.dumps({"type": "message", "text": OTHER_CHAT}))
    folder = on_disk(files)
    (transcripts,) = folder.glob("home/.claude/projects/*")
    ran = evtui("export", transcripts, folder / "home/.pi", "--out", out := tmp_path / "bug.zip")
    assert "3 files in no known format" in ran.out
    assert OTHER_CHAT not in everything_in(out)


@pytest.mark.large
def test_an_old_failure_does_not_become_the_verdict_when_the_later_session_is_left_out(tmp_path, evtui):
    laptop = Laptop(tmp_path)
    shop, run = laptop.checkout("shop"), laptop.run("shop").task("draft").complete()
    laptop.world.cwd = str(shop)
    ClaudeSession(laptop.world, run.session.session).prompt("Go.").give_up("API Error: 500", 500)
    ClaudeSession(laptop.world, laptop.world.uuid()).prompt(OTHER_CHAT).say("Here it is.")
    laptop.write()
    evtui("export", shop, "--home", "--out", out := tmp_path / "bug.zip")
    assert findings(evtui, out) == findings(evtui, shop, "--home")
    assert evtui("check", out).code == 0


def findings(evtui, *arguments):
    scenarios = evtui("check", *arguments, "--format", "json").json["scenarios"]
    kept = (each for scenario in scenarios for each in scenario["findings"] if each["class"] != "redaction")
    return [(each["rule"], each["severity"], each["message"], each["count"]) for each in kept]


OF_TRANSCRIPTS = [
    case
    for case in CASES
    if case.build.__module__ in (transcript_cases.__name__, symptom_cases.__name__) and not case.follow
]


@pytest.mark.large
@pytest.mark.parametrize("case", OF_TRANSCRIPTS, ids=lambda case: case.build.__name__)
def test_it_reopens_with_the_same_findings(evtui, on_disk, tmp_path, case):
    folder = on_disk(case.build(True))
    evtui("export", folder, "--out", out := tmp_path / "bug.zip")
    assert findings(evtui, out) == findings(evtui, folder)


def test_a_transcript_that_is_still_long_when_shortened_is_exported(evtui, on_disk, tmp_path):
    session = ClaudeSession().prompt("Count the pages.")
    for number in range(120):
        session.shell(f"wc -l page{number}.html", "a line\n" * 50)
    evtui(
        "export",
        on_disk(session.give_up("API Error: 529", 529).files()),
        "--out",
        out := tmp_path / "bug.zip",
    )
    assert len(everything_in(out)) > 100_000
    assert "provider.error" in evtui("check", out).out


@pytest.mark.large
async def test_the_explorer_shortens_marked_records_too(project):
    project()
    async with explore(home=True, view="timeline") as screen:
        await screen.down_to("cat .env")
        await screen.press("m", "p", "m")
        await screen.submit("x", "bug.zip")
        await screen.until(lambda: "Wrote bug.zip" in screen.text)
    assert "cat .env" in everything_in(Path("bug.zip"))
    assert private_in(Path("bug.zip")) == []


@pytest.mark.parametrize(
    ("command", "prints"),
    [
        ("cd api && sed -n 1,40p .env", True),
        ("bash -lc 'git diff HEAD'", True),
        ("find . -name '*.ini' | xargs grep host", True),
        ("python3 -c 'print(open(\".env\").read())'", True),
        ("git --no-pager diff --exit-code", True),
        ("docker compose exec api cat /app/.env && npm test", True),
        ("if LC_ALL=C grep DB_ .env; then npm test; fi", True),
        ("apply_patch <<EOF\nEOF", True),
        ("npm run type-check", False),
        ("npm test 2>&1 | tail -20", False),
        ("cat > notes.md <<EOF\nhello\nEOF", False),
    ],
)
def test_which_commands_print_files(command, prints):
    assert commands.prints_files(command) == prints


def test_text_that_a_command_writes_is_left_out_of_it():
    command = (
        "echo 'a > b' >> .env && printf x=1 | tee y; cat > z <<-EOF\n\tc\n\tEOF\nbabysitter run:iterate r"
    )
    assert commands.without_written_text(command) == (
        "echo [left out] >> .env && printf [left out] | tee y; cat > z <<-EOF\n[left out]\n\tEOF\n"
        "babysitter run:iterate r"
    )


@pytest.mark.parametrize(
    "command",
    [
        "sqlite3 shop.db 'SELECT * FROM hosts'; babysitter run:status r",
        "./dump.sh && babysitter run:iterate r",
        "node -e \"fs.writeFileSync('a', 'archive.internal')\" && babysitter run:iterate r",
        "sed -i 's/a/archive.internal/' db.ini && babysitter run:iterate r",
        "tee db.ini <<< archive.internal; babysitter run:iterate r",
        "python3 -c 'save(\"archive.internal, then babysitter run:create\")'",
    ],
)
def test_what_is_chained_to_an_sdk_command_is_not_kept_with_it(evtui, tmp_path, command):
    session = (
        ClaudeSession(World(), World().uuid()).prompt("Go.").shell(command, "ledger.internal").say("Done.")
    )
    evtui("export", session.files(), "--out", out := tmp_path / "bug.zip")
    assert private_in(out) == []
    assert ("babysitter run:" in everything_in(out)) == ("python3" not in command)


def test_a_sessions_env_file_keeps_only_the_stacks_variables(project, evtui):
    ours, _ = project()
    (folder := Path.home() / ".claude/session-env" / ours.id).mkdir()
    (folder / "sessionstart-hook-0.sh").write_text(
        f"export AGENT_SESSION_ID={ours.id}\nexport DB=ledger.internal\n"
    )
    evtui("export", "--out", out := Path("bug.zip"))
    assert f'AGENT_SESSION_ID={ours.id}\nexport DB="[MASKED]"' in everything_in(out)


def test_unknown_files_beside_a_runs_folder_go_only_when_asked_for(evtui, on_disk, tmp_path):
    folder = on_disk(
        SdkRun().create().task("draft").complete().files().put("data/hosts.csv", "ledger.internal")
    )
    for number, options in enumerate([[], ["--all"]]):
        ran = evtui("export", folder, *options, "--out", out := tmp_path / f"{number}.zip")
        assert ("1 file in no known format" in ran.out, private_in(out) == []) == (not options, not options)
