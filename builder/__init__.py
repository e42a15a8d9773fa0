"""Builds evidence in the real formats, healthy or with a fault, for tests and for `sample-bundles/`.

Everything is deterministic. Another `seed` changes every ID, path, port and time, and picks other
incidental wording. `python -m builder` regenerates the samples.

Whole scenarios
    Each function returns `Files`; `.write(folder)` or `.zip(path)` puts them on disk and returns the path.

    stack(fault=None, *, seed, adapter, version, story_seed, extra_call, complete)
        One session through every layer. `FAULTS` names the faults and `builder.faults` describes them.
        `adapter` is one of `ADAPTERS` (`derived_session` always uses gemini) and `version` is "may" or
        "aug". `story_seed` picks the process and task names, `extra_call` adds a harmless first tool
        call, and `complete` records the rest of the checklist: install output, the invocation, a launch
        plan, trace IDs, response bodies and every file of every hook.
        `.ids`: scenario, session, agent_run, sdk_run, effects, tasks, process, tool_calls, create_call;
        by fault: other_session, old_run, breakpoint, failed_effect, error, secret, leaking_call,
        spoiled_call, dropped_call, binary, blocks.
    bundle(fault=None, *, seed, layout, hash)
        An ACM replay bundle; see `BUNDLE_FAULTS` and `LAYOUTS`. A fault that a layout cannot show
        (`builder.replay.UNSEEN`) raises ValueError.
        `.ids`: replay_run, goal, context, context_ref, plan, other_plan, tasks;
        by fault: failed_task, error, expression, actual, entry, other_goal, removed_task.
    primary_path(name, seed=0)
        A healthy, declared scenario with all the evidence of one of `PRIMARY_PATHS`.
    live_stack(outcome="passed", *, seed, version, adapter, plugin)
        A CI job's upload, for each of `OUTCOMES`.
    month_of_runs(*, seed, runs)
        One project's runs. `.ids`: failed, asking, retried, overnight.
    large_project(*, seed, runs, size)
        Dozens of healthy runs whose prompts and results are hundreds of kB of source code.
        `Laptop` lays out checkouts and a home folder around such runs.

Your own faults
    files = stack()
    files.edit_json("hooks-mux-claude-Stop-*", lambda event: event["execution"].update(sessionId="x"))
    files.edit_line("*.ndjson", "run.finalized", lambda entry: entry["event"].update(exitReason="killed"))
    files.remove_line("*.ndjson", 7).remove("journal/000003.*").merge(bundle(), "replay")

    An edited journal event keeps its old checksum; `files[path] = seal(event)` gives it a valid one.

Your own history
    Writers that share a `World(seed, version)` share its clock, its IDs and its files. A writer given
    no world makes its own with seed 0, so two runs need one world to get two IDs. Methods chain, except
    `request` and `call`, which return the new ID.

    run = SdkRun(session=True, save_cli=True).create()
    effect = run.request("deploy", "shell")
    run.stop_hook().resolve(effect, error="host is down").fail("deploy failed").files()

    world = World(seed=3, version="aug")
    GatewayLog(world, index=True).start("Hi").shell("ls", "a.txt").say("Done").finish().cut(5)
    Hooks(world, adapter="codex").bootstrap().invoke("before", {"decision": "deny"}).invoke("stop")
    Transport(world, sidecars=True).stream("Hi").cut().refuse(401).reject()
    ClaudeSession(world).prompt("Go").creates(run).requests(run, "lint").shell("make").say("Hm").stop(run)
    session.embed(session.subagent().prompt("Look").shell("ls").say("Seen"))
    CodexThread(world, old=True), BareCodexThread(world), GeminiChat(world), GeminiDocument(world), PiSession(world)
    SessionFile(world, "other").stop_without_run()
    world.files().put("plan.json", launch_plan("forced")).put("progress.txt", progress(run, "events"))

    `world.run(argv, output)` saves any command under `cli/`, `world.declare(...)` writes
    `scenario.json`, and `world.fake_secret()` makes a key.
"""

from builder.adapters import ADAPTERS
from builder.agent_progress import progress
from builder.files import Files, Ids
from builder.gateway import GatewayLog
from builder.hooks import Hooks
from builder.journal import seal
from builder.live import OUTCOMES, live_stack
from builder.month import month_of_runs
from builder.primary_paths import PRIMARY_PATHS, primary_path
from builder.projects import Laptop, large_project
from builder.replay import BUNDLE_FAULTS, LAYOUTS, bundle
from builder.sdk import SdkRun, shell_result
from builder.sessions import SessionFile
from builder.transcripts import (
    BareCodexThread,
    ClaudeSession,
    CodexThread,
    GeminiChat,
    GeminiDocument,
    PiSession,
)
from builder.transport import Transport, launch_plan
from builder.whole_stack import FAULTS, stack
from builder.world import World

__all__ = [
    "ADAPTERS",
    "BUNDLE_FAULTS",
    "FAULTS",
    "LAYOUTS",
    "OUTCOMES",
    "PRIMARY_PATHS",
    "BareCodexThread",
    "ClaudeSession",
    "CodexThread",
    "Files",
    "GatewayLog",
    "GeminiChat",
    "GeminiDocument",
    "Hooks",
    "Ids",
    "Laptop",
    "PiSession",
    "SdkRun",
    "SessionFile",
    "Transport",
    "World",
    "bundle",
    "large_project",
    "launch_plan",
    "live_stack",
    "month_of_runs",
    "primary_path",
    "progress",
    "seal",
    "shell_result",
    "stack",
]
