"""The two bundle layouts that ACM describes but does not write: the documented one and the spec's."""

from typing import Any

import yaml

from builder.files import Files, Json, compact, ndjson, present
from builder.replay_run import ReplayRun
from builder.world import iso, sha256

RULES = "payment-rules@2"
SHEET = "payment-checks"


def documented(run: ReplayRun) -> Files:
    files = _cards(run, "context/context-packet.yaml", "plan/plan-set.yaml", "runtime/task-specs/{id}.yaml")
    files.put("metadata.json", metadata(run))
    files.put("context/augmentations/supplier.txt", "This supplier has had no disputed invoice.\n")
    files.put("plan/planner-telemetry.json", run.model | {"promptDigest": run.llm_calls[0]["promptDigest"]})
    digests = [{key: call[key] for key in ("id", "promptDigest", "model", "seed")} for call in run.llm_calls]
    files.put("nucleus/prompt-digests.json", digests)
    for call in run.llm_calls:
        completion = {"prompt": run.goal["intent"], "response": call["reasoning"], "seed": call["seed"]}
        files.put(f"nucleus/completions/{call['id']}.json", completion)
    for task, output in run.outputs.items():
        files.put(f"runtime/outputs/{task}.json", output)
    for decision in _decisions(run):
        files.put(f"runtime/policy/{decision['taskId']}.json", decision | {"ruleset": RULES})
    for check in run.verifications:
        result = {"taskId": check["taskId"], "assertion": check["expressions"][-1], "passed": check["passed"]}
        files.put(f"runtime/verification/{check['taskId']}.json", result)
    events = [(entry["ts"], *event) for entry in run.ledger if (event := _documented_event(run, entry))]
    events.append((run.world.now, "REPLAY_PACKAGE_CREATED", "engine", {"bundleId": run.id}))
    ledger = ndjson(
        {"id": f"evt-{n:03}", "timestamp": iso(ts), "type": type, "version": "v0.5", "actor": actor}
        | {"payload": payload, "correlationId": run.id}
        for n, (ts, type, actor, payload) in enumerate(events, 1)
    )
    files.put("ledger/entries.jsonl", ledger)
    listed = [{"path": "ledger/entries.jsonl", "digest": f"sha256-{sha256(ledger)}"}]
    return files.put("ledger/manifest.json", {"entryCount": len(events), "files": listed})


def spec(run: ReplayRun) -> Files:
    files = _cards(
        run, "context/context.yaml", "plans/payment.plans.yaml", "task-specs/{id}.{capability}.yaml"
    )
    tasks = [task for plan in run.plans for task in plan["tasks"]]
    capabilities = [{"name": task["capability"], "version": "v1.0.0"} for task in tasks]
    files.put("capability-map/v1.json", _card("CapabilityMap", {"id": "v1"}, capabilities=capabilities))
    checks = {
        task["id"]: {"type": "post", "assertions": [{"expr": expr} for expr in task["verification"]]}
        for task in tasks
        if "verification" in task
    }
    files.put(f"verification/{SHEET}.yaml", _yaml("VerificationSheet", {"id": SHEET}, checks=checks))
    results = [
        {"taskId": v["taskId"], "check": v["taskId"], "passed": v["passed"]} for v in run.verifications
    ]
    files.put("verification/results.json", results)
    for decision in _decisions(run):
        task = decision.pop("taskId")
        files.put(f"policy/requests/{task}.pre.json", {"action": "task.pre", "task": {"id": task}})
        files.put(f"policy/responses/{task}.pre.json", decision | {"policyId": RULES})
    put_task_io(files, run)
    files.put("planner/prompts.md", run.goal["intent"] + "\n")
    files.put("planner/llm-calls.jsonl", ndjson(run.llm_calls))
    files.put("engine-trace/run.json", engine_trace(run))
    events = [(entry["ts"], *event) for entry in run.ledger if (event := _spec_event(run, entry))]
    entries = [
        {"id": f"ledger-{n:04}", "timestamp": iso(ts), "type": type, "actor": actor, "details": details}
        for n, (ts, type, actor, details) in enumerate(events, 1)
    ]
    files.put(
        "memory-ledger/ledger.jsonl", ndjson(e | {"hash": f"sha256-{sha256(compact(e))}"} for e in entries)
    )
    contents = {
        "goal": "goal/goal-card.yaml",
        "context": "context/context.yaml",
        "plans": ["plans/payment.plans.yaml"],
        "capabilityMap": "capability-map/v1.json",
        "taskSpecs": files.glob("task-specs/*"),
        "policy": {"requests": "policy/requests/", "responses": "policy/responses/"},
        "verification": "verification/results.json",
        "memoryLedger": "memory-ledger/ledger.jsonl",
        "engineTrace": "engine-trace/run.json",
        "taskIO": "task-io/",
        "planner": "planner/prompts.md",
    }
    checksum = {"algorithm": "sha256", "value": f"sha256-{sha256(''.join(map(files.text, sorted(files))))}"}
    about = {"goalId": run.goal_id, "runId": run.id, "generatedAt": run.ended}
    return files.put(
        "manifest.yaml", _yaml("ReplayBundleManifest", about, contents=contents, checksum=checksum)
    )


def metadata(run: ReplayRun) -> Json:
    ids = {"runId": run.id, "goalId": run.goal_id, "contextRef": run.context["id"], "planId": run.plan["id"]}
    return {"version": "0.5", "createdAt": run.ended} | ids


def engine_trace(run: ReplayRun) -> Json:
    times = {"startedAt": run.started, "completedAt": run.ended}
    outcome = {"status": "success" if run.succeeded else "failed", "tasks": list(run.traced.values())}
    return {"runId": run.id, "engine": "ACM"} | times | outcome


def put_task_io(files: Files, run: ReplayRun) -> None:
    for task in run.plan["tasks"]:
        if task["id"] in run.outputs:
            files.put(f"task-io/{task['id']}.input.json", task["input"])
            files.put(f"task-io/{task['id']}.output.json", run.outputs[task["id"]])


def _card(kind: str, about: Json, /, **fields: Any) -> Json:
    return {"apiVersion": "acm.ddse.ai/v0.5", "kind": kind, "metadata": about} | fields


def _yaml(kind: str, about: Json, /, **fields: Any) -> str:
    return yaml.safe_dump(_card(kind, about, **fields), sort_keys=False, allow_unicode=True)


def _cards(run: ReplayRun, context_path: str, plans_path: str, spec_path: str) -> Files:
    files, ref = Files(), run.context["id"]
    goal = {key: value for key, value in run.goal.items() if key not in ("id", "metadata")}
    goal |= {"intent": {"summary": run.goal["intent"]}, "contextRef": ref}
    files.put("goal/goal-card.yaml", _yaml("GoalCard", {"id": run.goal_id, "createdAt": run.started}, **goal))
    content = {key: value for key, value in run.context.items() if key not in ("id", "version")}
    content["constraints_inherited"] = run.goal["constraints"]
    files.put(context_path, _yaml("ContextPacket", {"id": ref, "version": run.context["version"]}, **content))
    plans = []
    for plan in run.plans:
        listed = []
        for task in plan["tasks"]:
            path, capability = spec_path.format(**task), f"{task['capability']}@v1.0.0"
            listed.append({"id": task["id"], "capabilityRef": capability, "inputRef": path})
            card = _yaml(
                "TaskSpec",
                {"id": task["id"], "goalId": run.goal_id, "planId": plan["id"]},
                capabilityRef=capability,
                input=task["input"],
                policyInput={"action": "task.pre", "task": {"id": task["id"]}},
                verificationRefs=[f"{SHEET}#{task['id']}"] if "verification" in task else [],
                idemKey=f"{run.goal_id}-{task['id']}",
                retryPolicy={"maxAttempts": 2, "backoffSeconds": [5]},
                compensation={"capabilityRef": "hold_invoice@v1.0.0", "triggerOn": ["COMPENSATION_REQUIRED"]},
                tools=[{"name": f"erp.{task['capability']}", "version": "1"}],
                telemetry={"tracing": {"otelSpanName": task["capability"]}},
            )
            files.put(path, card)
        plans.append(
            {"id": plan["id"], "rationale": plan["rationale"], "tasks": listed, "edges": plan["edges"]}
        )
    selection = {"method": "policy", "chosenPlanId": run.plan["id"], "rationale": run.plan["rationale"]}
    about = {"goalId": run.goal_id, "capabilityMapVersion": "v1"}
    return files.put(plans_path, _yaml("PlanSet", about, contextRef=ref, plans=plans, selection=selection))


def _decision(details: Json) -> Json:
    verdict = "allow" if details["decision"]["allow"] else "deny"
    return present(taskId=details["taskId"], decision=verdict, reason=details["decision"].get("reason"))


def _decisions(run: ReplayRun) -> list[Json]:
    return [_decision(entry["details"]) for entry in run.ledger if entry["type"] == "POLICY_PRE"]


def _branch(details: Json) -> Json:
    source, _, target = details["edge"].partition("->")
    return {"from": source, "to": target, "guard": details["guard"]}


def _documented_event(run: ReplayRun, entry: Json) -> tuple[str, str, Json] | None:
    details = entry["details"]
    task = {"taskId": details.get("taskId")}
    match entry["type"]:
        case "NUCLEUS_INFERENCE" if "taskId" not in details["nucleus"]:
            planned = {"planIds": [plan["id"] for plan in run.plans], "contextRef": run.context["id"]}
            return "PLAN_GENERATED", "llm", {"goalId": run.goal_id} | planned
        case "PLAN_SELECTED":
            return "PLAN_SELECTED", "policy", {"goalId": run.goal_id, "planId": details["planId"]}
        case "POLICY_PRE":
            return "POLICY_DECISION", "policy", _decision(details)
        case "TASK_START":
            return "TASK_STARTED", "engine", task
        case "VERIFICATION":
            return "VERIFICATION_RESULT", "engine", task | {"passed": details["result"]}
        case "TASK_END":
            return "TASK_SUCCEEDED", "engine", task
        case "ERROR":
            return "TASK_FAILED", "engine", task | {"error": details["message"]}
        case "GUARD_EVAL":
            return "GUARD_EVALUATED", "engine", _branch(details) | {"result": details["result"]}
    return None


def _spec_event(run: ReplayRun, entry: Json) -> tuple[str, str, Json] | None:
    details = entry["details"]
    match entry["type"]:
        case "NUCLEUS_INFERENCE":
            return "NUCLEUS_INFERENCE", "llm", {"promptDigest": details["promptDigest"]} | run.model
        case "PLAN_SELECTED":
            chosen = {"selected": details["planId"], "alternatives": [plan["id"] for plan in run.plans[1:]]}
            return "PLAN_SELECTED", "policy", {"goalId": run.goal_id} | chosen
        case "POLICY_PRE":
            return "POLICY_DECISION", "policy", _decision(details) | {"policyId": RULES}
        case "GUARD_EVAL" if details["result"]:
            return "BRANCH_TAKEN", "engine", _branch(details)
    return None
