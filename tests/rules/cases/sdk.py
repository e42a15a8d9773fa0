import hashlib
import json

from builder import Files, GatewayLog, SdkRun, World, shell_result
from tests.rules.cases import case, faulty, finished, reseal, run_folder


def started(**options):
    return SdkRun(**options).create()


def waiting(kind="agent", **options):
    run = started(**options)
    run.request("draft", kind)
    return run


@case("sdk.failed", "error", "{sdk_run}", "{failed_effect}", "{error}")
def failed_task(fault):
    return faulty("run_failed", fault)


@case("sdk.failed", "error", "no such branch")
def failed_by_summary(fault):
    said = {"status": "failed", "error": {"message": "no such branch"}} if fault else {"status": "completed"}
    return Files().put("babysitter-run-R1.json", {"runId": "R1", **said})


@case("sdk.failed", "error", "operator sealed", "abandoned")
def sealed_as_failed(fault):
    return (
        waiting()
        .event("RUN_FAILED" if fault else "RUN_COMPLETED", {"manual_seal_reason": "abandoned"})
        .files()
    )


@case("sdk.process-error", "error", "x is not a function", "task draft")
def threw(fault):
    run = started(world=World(version="aug")).task("draft").runtime_error("x is not a function")
    return (run if fault else run.task("verify").complete()).files()


@case("sdk.halted", "error", "policy-gate", "findings")
def halted(fault):
    return (started().halt("policy-gate", {"findings": 2}) if fault else finished()).files()


@case("sdk.dead", "error", "host is down", "task deploy")
def dead(fault):
    run = started().task("deploy", error="host is down")
    if not fault:
        run.request("report")
    return run.files()


@case("sdk.awaiting-person", "warning", "{sdk_run}", "person")
def breakpoint_pending(fault):
    return waiting("breakpoint" if fault else "agent").files()


@case("sdk.not-posted", "warning", "output.json exists")
def finished_not_posted(fault):
    files = waiting().files()
    return files.put(
        files.find("task.json").replace("task.json", "output.json" if fault else "input.json"), {"a": 1}
    )


@case("sdk.pending", "warning", "task draft")
def pending(fault):
    run = waiting("sleep" if not fault else "agent")
    return (run if fault else run.complete()).files()


@case("sdk.unfinished", "warning", "the run's folder", verdict="incomplete")
def unfinished_by_what_the_gateway_saw(fault):
    return faulty("stop_hook_silent", fault).keep("*.ndjson")


@case("sdk.unfinished", "warning", "Cannot tell", "stop log")
def unfinished(fault):
    return (started(session=True).task("draft") if fault else finished(session=True)).files()


@case("sdk.no-journal", "warning", "{sdk_run}")
def no_journal(fault):
    files = finished().files()
    return files.keep("run.json") if fault else files.remove("run.json")


@case("sdk.bare-run", "warning", "was expected", near_miss="info")
def bare(fault):
    files = started(process="bare-run").files()
    return files.put("scenario.json", {"primaryPath": "sdk-run-loop"}) if fault else files


@case("sdk.bare-run", "warning", "shares session", near_miss="info")
def bare_beside_a_real_run(fault):
    world = World()
    started(world=world, process="bare-run", session=True)
    run = started(world=world, session=True).task("draft")
    return (run if fault else run.complete()).files()


@case("sdk.status-differs", "error", "as completed", "says failed")
def summary_contradicts(fault):
    files = started().fail("no").files()
    return files.put(
        "babysitter-run-x.json", {"runId": files.ids.sdk_run, "status": "completed" if fault else "failed"}
    )


@case(
    "sdk.failed-gate",
    "error",
    "exit code 2 where 0",
    "3 tests failed",
    "No later attempt",
    near_miss="info",
)
def gate(fault):
    run = started().task("test", "shell", shell_result(2, "3 tests failed\n"))
    return (run if fault else run.task("test", "shell", shell_result(0))).complete().files()


@case("sdk.failed-gate", "error", "exit code 1")
def gate_with_an_expected_code(fault):
    run = started()
    effect = run.request("grep", "shell", shell={"command": "grep x", "expectedExitCode": 0 if fault else 1})
    return run.resolve(effect, {"exitCode": 1}).complete().files()


@case("sdk.caught-error", "info", "flaky")
def caught(fault):
    run = started().task("fetch", error="flaky")
    return (run.task("fetch").complete() if fault else run.fail("flaky")).files()


@case("sdk.gate-skipped", "info", "nobody approved")
def skipped(fault):
    return started().log("auto-approved", "breakpoint:skipped" if fault else "progress").complete().files()


@case("sdk.sealed", "warning", "gave up")
def sealed(fault):
    return started().event("RUN_COMPLETED", {"manual_seal_reason": "gave up"} if fault else {}).files()


@case("sdk.repeated-ending", "info", "2 times")
def twice(fault):
    run = finished(session=True)
    return (run.complete() if fault else run.stop_hook()).files()


@case("sdk.process-changed", "warning", "task draft", "requested again", near_miss="info")
def process_edited(fault):
    run = started().task("draft").event("PROCESS_CODE_HASH_CHANGED", {"processCodeHash": "b"})
    return run.task("draft" if fault else "verify").complete().files()


@case("sdk.stale-cache", "warning", "stops at event 2", "EFFECT_RESOLVED")
def cache(fault):
    run = started(session=True).task("draft").stop_hook()
    if fault:
        run.request("publish")
    return run.files().edit_json("state.json", lambda state: state.update(journalHead={"seq": 2}))


@case("sdk.lock", "warning", "pid 4242")
def lock(fault):
    files = waiting().files()
    held = {"pid": 4242, "owner": "run:iterate", "acquiredAt": "2026-07-01T00:00:00Z"}
    return files.put(f"{run_folder(files)}/{'run.lock' if fault else 'notes.json'}", held)


@case("sdk.command-failed", "error", "no such process file", near_miss="info")
def command(fault):
    return (Files() if fault else finished().files()).put(
        "create.stderr.txt", "[run:create] no such process file\n"
    )


@case("sdk.large-run", "info", "11 MB")
def large(fault):
    files = finished().files()
    return files.put(f"{run_folder(files)}/state/output.json", {"text": "x " * (5_500_000 if fault else 5)})


@case("journal.duplicate-seq", "error", "2 events with seq 2", "had completed")
def duplicate_seq(fault):
    return started().log("a").event("PROCESS_LOG", {"message": "b"}, seq=2 if fault else 3).complete().files()


@case("journal.gap", "error", "lacks event 3", "the resolution of task draft")
def gap(fault):
    files = finished().files()
    return files.remove("journal/000003.*") if fault else files


@case("journal.gap", "error", "events 5 to 6")
def gap_at_the_end(fault):
    files = finished().files().remove("journal/00000[56].*")
    return files if fault else files.remove("state.json")


@case("journal.gap", "error", "event 1", "RUN_CREATED")
def gap_at_the_start(fault):
    files = finished().files().remove("journal/000001.*")
    return files if fault else files.keep("journal/*")


@case("journal.checksum", "error", "event 3 (EFFECT_RESOLVED)", "does not match", near_miss="info")
def edited_event(fault):
    files = finished().files()
    event = files.json("journal/000003.*")
    event["data"] |= {"note": "edited"} if fault else {}
    return files.put(files.find("journal/000003.*"), json.dumps(event, indent=4))


@case("journal.checksum", "error", "no checksum on event 6", near_miss="info")
def foreign_event(fault):
    return (
        finished()
        .files()
        .edit_json("journal/000006.*" if fault else "journal/*", lambda event: event.pop("checksum"))
    )


@case("journal.time-backwards", "warning", "event 3", "older")
def time(fault):
    earlier = {"recordedAt": "2020-01-01T00:00:00.000Z"} if fault else {}
    return reseal(finished().files(), "journal/000003.*", lambda event: event.update(earlier))


@case("journal.unrequested", "error", "before its request")
def swapped(fault):
    files = finished().files()
    request, resolution = files.find("journal/000002.*"), files.find("journal/000003.*")
    if fault:
        files[request], files[resolution] = files[resolution], files[request]
    return files


@case("journal.duplicate-event", "error", "resolves task draft", "2 times")
def resolved_twice(fault):
    run = started()
    effect = run.request("draft")
    run.resolve(effect)
    return (run.resolve(effect) if fault else run.task("draft")).complete().files()


@case("journal.repaired", "info", "dropped event 3 (PROCESS_RUNTIME_ERROR)")
def repaired(fault):
    files = finished().files()
    old = {"type": "PROCESS_RUNTIME_ERROR", "recordedAt": "2026-01-01T00:00:00.000Z", "data": {}}
    return files.put(f"{run_folder(files)}/journal.bak.17/000003.X.json", old) if fault else files


@case("journal.stray-file", "info", "never finished")
def temporary_file(fault):
    files = finished().files()
    return files.put(f"{run_folder(files)}/journal/000007.X.json.tmp-12-34", "{") if fault else files


@case("task.result-differs", "error", "status error", "journal has ok")
def edited_result(fault):
    files = finished().files()
    return files.edit_json(
        files.glob("result.json")[0], lambda result: result.update(status="error" if fault else "ok")
    )


@case("task.missing-result", "warning", "task draft")
def missing_result(fault):
    files = finished().files()
    return files.remove(files.glob("result.json")[0] if fault else "tasks/*")


@case("task.blob", "error", "SHA-256")
def blob(fault):
    files, text = finished().files(), '{\n  "rows": 1\n}\n'
    name = f"blobs/result-{hashlib.sha256(text.encode()).hexdigest()}.json"
    return files.put(
        files.glob("result.json")[0].replace("result.json", name), text.replace("1", "2") if fault else text
    )


@case("task.stray", "info", "01ZZZZZZZZZZZZZZZZZZZZZZZZ")
def stray(fault):
    files = finished().files()
    effect = "01ZZZZZZZZZZZZZZZZZZZZZZZZ" if fault else files.ids.effects[0]
    return files.put(f"{run_folder(files)}/tasks/{effect}/output.json", {"a": 1})


@case("sdk.id-differs", "error", "another-run", "{sdk_run}")
def mixed_runs(fault):
    other = {"runId": "another-run"} if fault else {}
    return reseal(finished().files(), "journal/000001.*", lambda event: event["data"].update(other))


@case("sdk.unsuccessful", "error", "quality gate")
def returned_failure(fault):
    return started().complete({"success": not fault, "error": "quality gate"}).files()


@case("sdk.failed", "error", "no such branch")
def failed_in_an_embedded_journal(fault):
    ending = {
        "type": "RUN_FAILED" if fault else "RUN_COMPLETED",
        "data": {"error": {"message": "no such branch"}},
    }
    return Files().put("babysitter-run-R1.json", {"babysitterRunId": "R1", "journal": [ending]})


@case("sdk.failed", "error", "failed", near_miss="info")
def failed_unless_a_printed_file_says_so(fault):
    status = json.dumps({"iteration": 2, "status": "failed", "action": "none", "metadata": {"runId": "R1"}})
    gateway = GatewayLog().start()
    if fault:
        gateway.shell(
            "babysitter run:create", json.dumps({"runId": "R1", "runDir": "/x/R1", "entry": "p.js"})
        )
    return gateway.shell("cat status.json", status).finish().files()


@case("sdk.process-error", "error", "x is undefined")
def threw_on_stderr(fault):
    said = "[run:iterate] process-error: x is undefined" if fault else "[task:post] effect not found"
    return started().task("draft").files().put("iterate.stderr.txt", said)
