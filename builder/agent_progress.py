"""babysitter-agent's progress output, derived from the journal of an existing run."""

from collections.abc import Iterator

from builder.files import Json, compact, present, pretty
from builder.sdk import SdkRun
from builder.world import one_of


def progress(run: SdkRun, form: str = "json", *, error: str | None = None) -> str:
    """Returns the output in a `form`: "json" (consecutive indented objects) or "events" (JSON lines).

    The output ends as the run does; `error` makes it end as failed even if the journal has no ending.
    """
    one_of("form", form, ("json", "events"))
    steps = list(_steps(run, error))
    if form == "json":
        return "".join(pretty(step) for _, step in steps)
    return "".join(
        compact({"runId": "", "agent": "babysitter", "timestamp": time} | event) + "\n"
        for time, step in steps
        for event in _events(step)
    )


def _steps(run: SdkRun, error: str | None) -> Iterator[tuple[str, Json]]:
    journal, harness = run.journal, run.harness or "agent-core"
    first = journal.events[0]
    time, where = first["recordedAt"], {"runId": run.id, "runDir": journal.run_dir}

    def step(status: str, **fields: object) -> tuple[str, Json]:
        return time, present(phase="2", status=status, **fields)

    source = first["data"]["entrypoint"]["importPath"].replace("../..", ".a5c")
    yield time, {"phase": "1", "status": "skipped", "processPath": source}
    yield step("started", harness=harness)
    yield step("run-created", **where)
    if run.session:
        yield step("bound", **where, harness=harness, sessionId=run.session.session)
    iteration = 0
    for event in journal.events:
        time, data = event["recordedAt"], event["data"]
        if event["type"] == "RUN_FAILED":
            error = error or data["error"]["message"]
        if event["type"] not in ("EFFECT_REQUESTED", "EFFECT_RESOLVED"):
            continue
        effect = journal.effects[data["effectId"]]
        named = {"effectId": effect.id, "effectKind": effect.kind, "effectTitle": effect.definition["title"]}
        if event["type"] == "EFFECT_REQUESTED":
            iteration += 1
            yield step("iteration-start", iteration=iteration, elapsedMs=40 * (iteration - 1))
            yield step("iteration", iteration=iteration, runStatus="waiting", pendingEffects=1)
            yield step("effect-start", **named, effectHarness=harness, iteration=iteration)
        else:
            output = data["error"]["message"] if "error" in data else "ok\n"
            yield step("effect", **named, effectStatus=data["status"], elapsedMs=25, output=output)
            yield step("iteration-summary", iteration=iteration, effectsResolved=1, elapsedMs=30)
    if error or journal.ending:
        iteration += 1
        yield step("iteration-start", iteration=iteration, elapsedMs=40 * (iteration - 1))
        status = "completed" if journal.ending == "completed" and not error else "failed"
        yield step(status, iteration=iteration, runStatus=journal.state, error=error)


def _events(step: Json) -> Iterator[Json]:
    call = {"toolCallId": step.get("effectId"), "toolName": step.get("effectKind")}
    turn = {"turnIndex": step.get("iteration"), "iteration": step.get("iteration")}
    match step["status"]:
        case "started":
            yield {"type": "session_start", "sessionId": "", "harness": step["harness"]}
        case "run-created":
            yield {
                "runId": step["runId"],
                "type": "session_start",
                "sessionId": step["runId"],
                "resumed": False,
            }
        case "iteration-start":
            yield {"type": "turn_start"} | turn
        case "effect-start":
            asked = {"title": step["effectTitle"], "harness": step["effectHarness"]}
            yield {"type": "tool_call_start"} | call | {"input": asked}
        case "effect":
            yield {"type": "tool_result"} | call | {"output": step["output"], "status": step["effectStatus"]}
        case "iteration-summary":
            yield {"type": "turn_end"} | turn | {"effectsResolved": 1, "elapsedMs": step["elapsedMs"]}
        case "completed" | "failed":
            if "error" in step:
                yield {"type": "error", "message": step["error"]}
            reason = "completed" if step["status"] == "completed" else "error"
            yield {
                "type": "session_end",
                "sessionId": "",
                "exitReason": reason,
                "turnCount": step["iteration"],
            }
