"""Which of the transcripts at home are read."""

import os
import shutil
import sys

import pytest

from builder import BareCodexThread, ClaudeSession, CodexThread, GeminiChat, GeminiDocument, PiSession, SdkRun
from evtui.sources import compression
from tests.driver import explore

HARNESSES = [ClaudeSession, CodexThread, BareCodexThread, GeminiChat, GeminiDocument, PiSession]
CREDENTIALS = (
    ".claude/.credentials.json",
    ".claude.json",
    ".codex/auth.json",
    ".gemini/oauth_creds.json",
    ".pi/agent/auth.json",
)

_watching = []
sys.addaudithook(lambda event, details: [found.append(details[0]) for found in _watching if event == "open"])


@pytest.fixture
def files_opened():
    _watching.append([])
    yield lambda: {os.fspath(path) for path in _watching[0] if not isinstance(path, int)}
    _watching.clear()


def chat(laptop, harness, folder, words="Hello."):
    laptop.world.cwd = str(laptop.project(folder))
    return harness(laptop.world, laptop.world.uuid()).prompt(words).say("Hello to you.")


def sessions(rows, *arguments):
    return {session for (session,) in rows("SELECT session FROM sessions", *arguments)}


@pytest.mark.parametrize("harness", HARNESSES)
def test_only_the_sessions_that_started_in_the_project_are_read(laptop, enter, rows, harness):
    shop = laptop.checkout("shop")
    laptop.checkout("shop-admin")
    ours = chat(laptop, harness, "shop")
    chat(laptop, harness, "shop-admin")
    enter(laptop, shop)
    assert sessions(rows) == sessions(rows, ".", "--home") == {ours.id}
    assert sessions(rows, ".") == set()
    assert not [row for row in rows("FROM artifacts") if "admin" in str(row)]


@pytest.mark.parametrize("harness", [ClaudeSession, CodexThread, PiSession])
def test_a_session_of_a_subfolder_with_a_very_long_prompt_is_found(laptop, enter, rows, harness):
    shop = laptop.checkout("shop")
    ours = chat(laptop, harness, "shop/web", "Read this log. " * 20_000)
    enter(laptop, shop)
    assert sessions(rows) == {ours.id}


def test_a_runs_session_is_found_with_its_subagents_wherever_it_started(laptop, enter, rows):
    shop = laptop.checkout("shop")
    run = laptop.run("shop")
    laptop.world.cwd = str(laptop.home)
    session = ClaudeSession(laptop.world, run.session.session).prompt("Go.")
    session.subagent().prompt("Help.").say("Helped.")
    chat(laptop, ClaudeSession, "..")
    enter(laptop, shop)
    assert rows("SELECT coalesce(parent, session) FROM sessions") == [(session.id,), (session.id,)]


@pytest.mark.parametrize(
    ("harness", "variable", "moved"),
    [
        (ClaudeSession, "CLAUDE_CONFIG_DIR", "elsewhere"),
        (CodexThread, "CODEX_HOME", "elsewhere"),
        (GeminiChat, "GEMINI_CLI_HOME", "elsewhere/.gemini"),
        (PiSession, "PI_CODING_AGENT_DIR", "elsewhere"),
    ],
)
def test_a_harness_folder_that_a_variable_moved(laptop, enter, rows, monkeypatch, harness, variable, moved):
    shop = laptop.checkout("shop")
    ours = chat(laptop, harness, "shop")
    enter(laptop, shop)
    (laptop.folder / moved).parent.mkdir(exist_ok=True)
    folder = ".pi/agent" if harness is PiSession else ours.path.split("/")[1]
    shutil.move(laptop.home / folder, laptop.folder / moved)
    monkeypatch.setenv(variable, str(laptop.folder / "elsewhere"))
    assert sessions(rows) == {ours.id}


@pytest.mark.parametrize("way", ["project", "home copy", "harness folder", "renamed"])
def test_no_credentials_file_is_ever_opened(laptop, enter, rows, files_opened, way):
    shop = laptop.checkout("shop")
    for harness in HARNESSES:
        chat(laptop, harness, "shop")
    for name in CREDENTIALS:
        laptop.world.disk.put(f"home/{name}", {"token": laptop.world.fake_secret()})
    enter(laptop, shop)
    shutil.copytree(laptop.home / ".codex", laptop.folder / "uploads/codex-state")
    paths = {"home copy": [laptop.home], "harness folder": [laptop.home / ".claude"]}
    paths["renamed"] = [laptop.folder / "uploads"]
    _watching[0].clear()
    assert sessions(rows, *paths.get(way, []))
    assert any(path.endswith(".jsonl") for path in files_opened())
    assert not [path for path in files_opened() if path.endswith(tuple(map(os.path.basename, CREDENTIALS)))]


def test_another_projects_claude_transcript_is_not_even_opened(laptop, enter, rows, files_opened):
    shop = laptop.checkout("shop")
    ours, theirs = chat(laptop, ClaudeSession, "shop"), chat(laptop, ClaudeSession, "blog")
    enter(laptop, shop)
    _watching[0].clear()
    assert sessions(rows) == {ours.id}
    assert not [path for path in files_opened() if theirs.id in path]


@pytest.mark.large
async def test_the_explorer_opens_on_the_failed_hook_and_shows_nothing_of_other_projects(laptop, enter):
    shop = laptop.checkout("shop")
    laptop.world.cwd = str(shop)
    run = SdkRun(laptop.world, root="home/src/shop/.a5c/runs", session=True)
    session = ClaudeSession(laptop.world).prompt("Go.").creates(run).requests(run, "draft").posts(run)
    session.say("Posted.").stop_fails(127, "babysitter: not found")
    chat(laptop, ClaudeSession, "blog").give_up("API Error: 429", 429)
    enter(laptop, shop)
    async with explore(size=(160, 48), home=True) as screen:
        assert "exited 127" in screen.text and "took 1 of 2 transcripts" in screen.text
        for view in "12346":
            await screen.press(view)
            assert "blog" not in screen.text and "Error: 429" not in screen.text


@pytest.mark.parametrize("is_checkout", [True, False])
def test_a_project_without_babysitter_gets_a_verdict(laptop, enter, evtui, is_checkout):
    if is_checkout:
        laptop.world.disk.put("home/src/notes/.git/HEAD", "ref: refs/heads/main\n")
    chat(laptop, ClaudeSession, "notes").prompt("More.").give_up("Credit balance is too low", 400)
    enter(laptop, laptop.project("notes/drafts" if is_checkout else "notes"))
    ran = evtui("check")
    assert ran.code == 1 and "provider.quota" in ran.out
    enter(laptop, laptop.project(""))
    assert evtui("check").code == 2


def test_pis_sessions_of_all_projects_in_one_folder(laptop, enter, rows, monkeypatch):
    shop = laptop.checkout("shop")
    laptop.world.cwd = str(shop)
    ours = PiSession(laptop.world, "nightly-7").prompt("Go.").say("Done.")
    theirs = chat(laptop, PiSession, "blog")
    enter(laptop, shop)
    (folder := laptop.folder / "elsewhere").mkdir()
    for session in (ours, theirs):
        shutil.move(laptop.folder / session.path, folder)
    monkeypatch.setenv("PI_CODING_AGENT_SESSION_DIR", str(folder))
    assert sessions(rows) == {ours.id}


def test_a_compressed_rollout_is_found(laptop, enter, rows):
    shop = laptop.checkout("shop")
    ours, theirs = (
        chat(laptop, CodexThread, "shop", laptop.world.token(90_000)),
        chat(laptop, CodexThread, "blog"),
    )
    enter(laptop, shop)
    for file in (laptop.folder / thread.path for thread in (ours, theirs)):
        file.with_suffix(".jsonl.zst").write_bytes(compression.zstd().compress(file.read_bytes()))
        file.unlink()
    assert sessions(rows) == {ours.id}
    assert sessions(rows, laptop.home / ".codex") == {ours.id, theirs.id}


def test_a_gemini_subagent_is_found_with_its_parent(laptop, enter, rows):
    shop = laptop.checkout("shop")
    ours = chat(laptop, GeminiChat, "shop")
    helper = ours.subagent().prompt("Help.").complete_task()
    chat(laptop, GeminiChat, "blog").subagent().prompt("Help.").complete_task()
    enter(laptop, shop)
    assert sessions(rows) == {ours.id, helper.id}


def test_claude_codes_folder_has_two_dashes_for_an_emoji(laptop, enter, rows):
    shop = laptop.checkout("🛒 café")
    ours = chat(laptop, ClaudeSession, "🛒 café")
    enter(laptop, shop)
    assert "-src----caf-/" in ours.path and sessions(rows) == {ours.id}
