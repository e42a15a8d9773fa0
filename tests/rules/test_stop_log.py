"""What each sentence of the stop hook's log means for a run that is waiting."""

import pytest

from builder import SdkRun


@pytest.mark.parametrize(
    ("level", "sentence", "rule"),
    [
        ("INFO", "No active loop found for session {session} or env session x", "session.file-lost"),
        ("INFO", "No active babysitter loop for session {session}", "session.file-lost"),
        ("WARN", "Cannot determine state directory", "session.file-lost"),
        ("WARN", "Session file read error at /s.md", "session.file-lost"),
        ("ERROR", "Multiple active runs found for missing session {session}: {run}, B", "session.file-lost"),
        ("ERROR", "Failed to recover missing session {session}: EACCES", "session.file-lost"),
        ("INFO", "Session is inactive", "session.inactive"),
        ("INFO", "Resolved run via stored session path: /runs/OLDER", "session.held-by-old-run"),
        ("ERROR", "Run {run} not found at /web/.a5c/runs/{run}", "session.run-dir"),
        ("WARN", "Run state unknown for {run}", "session.run-dir"),
        ("INFO", "Resolved run via stored session path: /runs/{run}", "sdk.pending"),
        ("INFO", "Recovered missing session state file for run {run}: /s.md", "sdk.pending"),
        ("INFO", "Run not found at /a/{run}, using fallback: /b/{run}", "sdk.pending"),
        ("WARN", "Transcript not found: /t.jsonl", "sdk.pending"),
    ],
)
def test_a_sentence_gives_one_cause(diagnosed, level, sentence, rule):
    run = SdkRun(session=True).create()
    run.request("draft")
    run.world.tick(3000, 4000)
    session = run.session.session
    line = f"[{level}] {run.world.stamp()} [session={session} run={run.id}] {sentence}\n"
    files = (
        run.files().remove("*.md").put("babysitter-stop-hook.log", line.format(session=session, run=run.id))
    )
    assert [finding.rule for finding in diagnosed(files).findings if finding.role == "cause"] == [rule]
