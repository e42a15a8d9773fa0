from builder import (
    ClaudeSession,
    Files,
    GatewayLog,
    Hooks,
    SdkRun,
    World,
    bundle,
    live_stack,
    primary_path,
    stack,
)
from builder.files import ndjson
from builder.world import iso
from evtui import values
from tests.rules.cases import case, finished

LEDGER = "*ledger/*.jsonl"


def declaring(path, **fields):
    return primary_path(path).edit_json("scenario.json", lambda declared: declared.update(fields))


@case("coverage.path-incomplete", "warning", "declares the agent-mux-plugin path", "is only a stub")
def stub_for_a_terminal_state(fault):
    return live_stack().put("scenario.json", {"primaryPath": "agent-mux-plugin"}) if fault else live_stack()


@case("coverage.unmet-items", "warning", "the declared hooks-mux path", "Handler plan and results")
def unmet_items(fault):
    files = primary_path("hooks-mux")
    return files.remove("invocations.ndjson") if fault else files


@case("coverage.claim-unproven", "warning", "PF-3", "the agent is claude, not codex")
def claim_of_another_agent(fault):
    return declaring("hooks-mux", flowIds=["PF-3" if fault else "PF-2"])


@case("coverage.invalid-combination", "warning", "does not allow agent-core")
def agent_core_as_a_harness(fault):
    harness = '"agent-core"' if fault else '"codex"'
    return primary_path("agent-mux-session").replace('"claude"', harness, "*.ndjson")


@case("coverage.overclaim", "warning", "A setup test claims runtime behaviour", "P7")
def overclaim(fault):
    return declaring("sdk-setup", permutationIds=["P7" if fault else "P2"])


@case("coverage.pass-unproven", "warning", "agentMuxSessionId", "7 stubs", "counts journal files")
def pass_on_stubs(fault):
    return live_stack("passed" if fault else "failed_verification")


@case("coverage.pass-contradicted", "warning", "passed babysitter-run-completion", "but the journal")
def completion_check(fault):
    job, run = live_stack(), SdkRun(World(7)).create().task("draft")
    if not fault:
        run.complete({})
    return job.replace(job.ids.sdk_run, run.id).merge(run.files())


@case("coverage.pass-contradicted", "warning", "that log has no stop hook")
def stop_hook_check(fault):
    log = Hooks().invoke("start" if fault else "stop").files().keep("*.log")
    return live_stack().remove("hooks-mux-*").merge(log)


@case("coverage.bundle-contents", "warning", "Of the minimum contents, the bundle lacks")
def bundle_without_its_policy(fault):
    return bundle().remove("policy/*") if fault else bundle()


@case("coverage.packaging", "warning", "120")
def slow_packaging(fault):
    files = bundle(layout="documented").remove("ledger/manifest.json")
    *entries, created = files.lines(LEDGER)
    began = values.millis(created["timestamp"]) - (121_000 if fault else 120_000)
    entries += [created | {"type": "REPLAY_PREPARE", "timestamp": iso(began)}, created]
    numbered = [entry | {"id": f"evt-{number}"} for number, entry in enumerate(entries, 1)]
    return files.put(files.find(LEDGER), ndjson(numbered))


@case("coverage.no-outcome", "warning", "only files such as raw-", verdict="incomplete")
def only_what_went_into_a_hook(fault):
    files = Hooks().invoke("before").files()
    return files.keep("raw-*") if fault else files


@case("coverage.no-run-folder", "warning", "{sdk_run}", "was not captured", verdict="incomplete")
def uploaded_without_dot_folders(fault):
    return stack("failed_gate").remove(".a5c/*") if fault else stack()


@case("file.unrecognised", "warning", "job.log has a run's records", verdict="incomplete")
def records_in_a_form_that_cannot_be_read(fault):
    lines = GatewayLog().start().crash("boom").files().text("*.ndjson").splitlines()
    text = "".join(f"<tr><td>{line if fault else 'compiling'}</td></tr>\n" for line in lines)
    return finished().files().put("job.log", text)


@case("file.unrecognised", "warning", "also has claude-stream records", verdict="incomplete")
def two_agents_in_one_log(fault):
    log = GatewayLog().start().say("Done.").finish().files().text("*.ndjson")
    printed = (
        ClaudeSession().prompt("Go.").give_up("Credit balance is too low", 400).printed().text("*.jsonl")
    )
    return Files({"compose.log": log + (printed if fault else '{"level":"info","msg":"db is up"}\n')})


@case("coverage.pass-contradicted", "warning", "no guide was written", verdict="incomplete")
def passed_beside_its_own_failure(fault):
    failures = ["no guide was written"] if fault else []
    return live_stack().edit_json("live.*.json", lambda result: result.update(behaviorFailures=failures))
