"""ACM replay bundles and checkpoints, whole or damaged."""

from builder import replay_yaml
from builder.digests import HASHES
from builder.files import Files, Json, ndjson
from builder.replay_run import RUN_FAULTS, ReplayRun
from builder.world import World, one_of

BUNDLE_FAULTS = (
    *RUN_FAULTS,
    "ledger_edited",
    "entry_deleted",
    "entries_reordered",
    "goal_changed",
    "context_changed",
    "spec_removed",
)
LAYOUTS = ("exporter", "documented", "spec", "checkpoint")
UNSEEN = {("documented", "ledger_edited"), ("spec", "ledger_edited"), ("checkpoint", "spec_removed")}
"""Faults that leave no checkable trace in a layout: it has no defined digest, or no spec files."""


def bundle(
    fault: str | None = None,
    *,
    seed: int = 0,
    layout: str = "exporter",
    hash: str = "fnv",
    false_guard: str = "",
) -> Files:
    """A replay bundle, with its top folder as the root.

    `false_guard` replaces the guard of the payment, and is logged as false. `{match}` in it is the task before.
    """
    one_of("fault", fault, (None, *BUNDLE_FAULTS))
    one_of("layout", layout, LAYOUTS)
    one_of("hash", hash, HASHES)
    if (layout, fault) in UNSEEN:
        raise ValueError(f"{fault} leaves no trace in the {layout} layout")
    world = World(seed)
    world.ids.clear()
    run = ReplayRun(world, hash, fault, false_guard)
    tasks = [task["id"] for task in run.plan["tasks"]]
    world.ids |= {
        "replay_run": run.id,
        "goal": run.goal_id,
        "context": run.context["id"],
        "context_ref": run.context_ref,
        "plan": run.plan["id"],
        "other_plan": run.plans[1]["id"],
        "tasks": tasks,
    }
    if fault == "goal_changed":
        world.ids["other_goal"] = f"PAY-{world.random.randint(10_000, 99_999)}"
    if layout in ("exporter", "checkpoint"):
        _damage_run(run, fault)
        files = _exporter(run) if layout == "exporter" else _checkpoint(run)
    else:
        files = replay_yaml.documented(run) if layout == "documented" else replay_yaml.spec(run)
        _damage_cards(files, run, fault)
    if fault == "spec_removed":
        world.ids["removed_task"] = tasks[1]
        files.remove(f"task-specs/{tasks[1]}.*")
    files.ids = world.ids
    return files


def _exporter(run: ReplayRun) -> Files:
    files = Files()
    files.put("metadata.json", replay_yaml.metadata(run))
    files.put("goal/goal.json", run.goal)
    files.put("context/context.json", run.context)
    for letter, plan in zip("AB", run.plans, strict=True):
        files.put(f"plans/plan{letter}.json", plan)
    for task in run.plan["tasks"]:
        files.put(f"task-specs/{task['id']}.json", task)
    replay_yaml.put_task_io(files, run)
    files.put("verification/results.json", run.verifications)
    files.put("engine-trace/run.json", replay_yaml.engine_trace(run))
    files.put("planner/messages.json", [{"role": "user", "content": run.goal["intent"]}])
    logs = {
        "memory-ledger/ledger.jsonl": run.ledger,
        "policy/requests.jsonl": run.policy,
        "planner/llm-calls.jsonl": run.llm_calls,
    }
    for path, entries in logs.items():
        files.put(path, ndjson(entries).removesuffix("\n"))
    return files


def _checkpoint(run: ReplayRun) -> Files:
    name = f"checkpoint-{run.world.now}-{run.world.hex(7)}"
    state = {
        "goal": run.goal,
        "context": run.context,
        "plan": run.plan,
        "outputs": run.outputs,
        "executionRecords": {task: {"output": output} for task, output in run.outputs.items()},
        "executed": list(run.outputs),
        "ledger": run.ledger,
        "metrics": {"costUsd": 0, "elapsedSec": 1},
    }
    checkpoint = {"id": name, "runId": run.id, "ts": run.world.now, "version": "1.0.0", "state": state}
    return Files().put(f"checkpoints/{run.id}/{name}.json", checkpoint)


def _damage_run(run: ReplayRun, fault: str | None) -> None:
    if fault == "goal_changed":
        run.goal["id"] = run.world.ids.other_goal
    elif fault == "context_changed":
        run.context["facts"]["amount"] += 100
    elif fault == "ledger_edited":
        entry = [entry for entry in run.ledger if entry["type"] == "POLICY_PRE"][-1]
        entry["details"]["decision"]["limits"]["timeoutMs"] *= 4
        run.world.ids["entry"] = entry["id"]
    else:
        _damage_ledger(run, run.ledger, fault)


def _damage_cards(files: Files, run: ReplayRun, fault: str | None) -> None:
    if fault == "goal_changed":
        files.replace(f"id: {run.goal_id}", f"id: {run.world.ids.other_goal}", "goal/*")
    elif fault == "context_changed":
        # These layouts define no hash of a context, so the change shows as a new ID.
        files.replace(run.context_ref, run.hash(run.context_ref), "context/*.yaml")
    elif fault in ("entry_deleted", "entries_reordered"):
        path = files.find("*ledger/*.jsonl")
        files[path] = ndjson(_damage_ledger(run, files.lines(path), fault))


def _damage_ledger(run: ReplayRun, ledger: list[Json], fault: str | None) -> list[Json]:
    index = [n for n, entry in enumerate(ledger) if entry["type"].startswith("POLICY_")][1]
    if fault == "entry_deleted":
        run.world.ids["entry"] = ledger.pop(index)["id"]
    elif fault == "entries_reordered":
        run.world.ids["entry"] = ledger[index]["id"]
        ledger.insert(index + 1, ledger.pop(index))
    return ledger
