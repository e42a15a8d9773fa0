"""A transcript on the screen."""

from functools import partial

import pytest

from builder import ClaudeSession, CodexThread, GeminiChat, SdkRun
from builder.samples import SAMPLES
from evtui.analysis.timeline.arranging import arrange
from evtui.views.timeline.pane import Timelines
from tests.driver import explore


@pytest.fixture
def timeline_of(opened):
    def lines(files):
        (diagnosis,) = opened(files).diagnoses()
        listing = Timelines(
            partial(arrange, diagnosis.scenario.store), diagnosis.scenario.artifacts, diagnosis
        ).listing(200)
        return [" ".join(row.text.split()) for row in listing.window(0, len(listing))]

    return lines


def reads_as(lines, *parts):
    return len(lines) == len(parts) and all(part in line for line, part in zip(lines, parts, strict=True))


@pytest.mark.parametrize("harness", [ClaudeSession, CodexThread, GeminiChat])
def test_the_timeline_reads_as_a_conversation(timeline_of, harness):
    session = (
        harness().prompt("Mend it.").shell("make test", "1 failed", 1).shell("make fix").say("It passes.")
    )
    lines = timeline_of(session.files())
    assert reads_as(
        lines, " began", "User: Mend it.", ": make test ✗", "1 failed", ": make fix ✓", "Agent: It passes."
    )


def test_retries_compactions_and_hooks_are_marked_in_place(timeline_of):
    session = ClaudeSession().prompt("Go.").retry(529).compact().say("Done.").stop_fails(127, "not found")
    session.rows.append({"type": "next-months-idea"})
    assert reads_as(
        timeline_of(session.files()),
        " began",
        "User: Go.",
        "Retry 1 of 3: 529",
        "Context compacted from 190000 tokens to 2400",
        "Agent: Done.",
        "Stop hook failed, exit 127",
    )


def test_a_fork_does_not_repeat_the_rows_of_its_origin(timeline_of):
    first = ClaudeSession().prompt("One?").say("One.")
    first.fork().prompt("Two?").say("Two.")
    lines = timeline_of(first.files())
    assert reads_as(lines, " began", "One?", "One.", f"forked from {first.id[:8]}", "Two?", "Two.")


@pytest.mark.large
async def test_the_record_pane_shows_a_command_with_its_output_and_the_json_on_request(on_disk):
    session = CodexThread().prompt("Test it.").shell("make test", "3 passed\n1 failed", 1).say("One fails.")
    async with explore(on_disk(session.files()), size=(160, 48)) as screen:
        await screen.press("3", "g")
        await screen.down_to("Call exec_command")
        assert "$ make test" in screen.text and "Process exited with code 1" in screen.text
        assert "function_call" not in screen.text and "Chunk ID" not in screen.text
        await screen.press("J")
        assert "function_call" in screen.text and "$ make test" not in screen.text


@pytest.mark.large
@pytest.mark.parametrize(("harness", "edit"), [(ClaudeSession, "edit"), (CodexThread, "patch")])
async def test_an_edit_is_a_diff(on_disk, harness, edit):
    session = getattr(harness().prompt("Mend it."), edit)(
        "cart.py", "total = price", "total = price * amount"
    )
    async with explore(on_disk(session.say("Mended.").files()), size=(160, 48)) as screen:
        await screen.press("3", "g")
        await screen.down_to("cart.py")
        assert " -total = price " in screen.text and " +total = price * amount " in screen.text


@pytest.mark.large
async def test_one_key_shows_what_the_agent_did_during_a_task(on_disk):
    run = SdkRun(session=True)
    session = ClaudeSession(run.world).prompt("Go.").creates(run).requests(run, "draft")
    session.subagent().prompt("Draft it.").shell("make draft").say("Drafted.")
    session.posts(run).requests(run, "verify").shell("make verify").posts(run).completes(run).stop(run)
    async with explore(on_disk(run.files()), size=(160, 48)) as screen:
        await screen.press("2", "g")
        await screen.down_to("draft effect")
        assert "30 fresh + 51k cached tokens in, 360 out" in screen.row
        await screen.press("w")
        assert "during task draft" in screen.text
        assert "make draft" in screen.text and "make verify" not in screen.text
        await screen.down_to("task:post")
        await screen.press("enter")
        assert screen.record.type == "EFFECT_RESOLVED"


@pytest.mark.large
async def test_the_graph_has_subagents_forks_and_clears(on_disk):
    first = ClaudeSession().prompt("One?")
    first.subagent().prompt("Look it up.").say("Found.")
    fork = first.say("One.").cost(0.25).fork().prompt("Two?").say("Two.")
    cleared = fork.clear().prompt("Three?").say("Three.")
    async with explore(on_disk(first.files()), size=(160, 48)) as screen:
        await screen.press("2")
        parts = [first.id[:8], "$0.25", "subagent a", "fork, by", fork.id[:8], "/clear, by", cleared.id[:8]]
        graph = "\n".join(line[:100] for line in screen.text.split("\n"))
        assert sorted(parts, key=graph.index) == parts


@pytest.mark.large
async def test_the_hooks_view_has_outcome_duration_and_stderr(on_disk):
    async with explore(on_disk(SAMPLES["laptop"]()), size=(160, 48)) as screen:
        await screen.press("4", "g")
        await screen.down_to("exit 127")
        assert "31 ms" in screen.row and "not found" in screen.text
        assert sum("blocked" in line[:100] for line in screen.text.split("\n")) == 1


def test_a_secret_is_masked_in_every_table(evtui):
    session = ClaudeSession()
    secret = session.world.fake_secret()
    files = (
        session.prompt(f"Use {secret}").shell(f"curl -H 'x-api-key: {secret}' localhost", secret, 1).files()
    )
    for table in ("records", "tool_calls"):
        out = evtui("query", f"FROM {table}", files, "--format", "json").out
        assert "curl" in out and secret[-20:] not in out
