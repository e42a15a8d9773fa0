"""ACM replay bundles in the documented, spec and exporter layouts, and checkpoints.

`formats/format.py` explains the fields of a declaration, and `formats/summary.py` its template.
"""

from typing import Any

from evtui.formats.format import Format, Signature, TypedView
from evtui.values import dig, string

_DATA = r"[^/]+\.(?:json|ya?ml)"
_LINES = r"[^/]+\.(?:jsonl|ndjson|json)"
_IN_TASK_FILE = r"/(?P<task>[^/]+?)(?:\.(?:input|output|pre|post))?\.(?:json|ya?ml)$"

ROLE_FOLDERS = (
    "goal|context|plans?|(?:runtime/)?(?:task-specs|outputs|policy|verification)|task-io|(?:memory-)?ledger|nucleus"
    "|planner|planner-prompts|engine-trace|capability-map"
)
"""The folders directly below a bundle's root."""

_ENTRIES = {
    "PLAN_GENERATED": "Plans generated« {@planIds}»",
    "PLAN_SELECTED": "Plan {@planId|@selected} selected«: {@rationale}»",
    "NUCLEUS_INFERENCE": "Model call« for {@nucleus.taskId}»«: {@reasoning|@decision}»",
    "GUARD_EVAL": "Guard {@guard} on {@edge} is {@result}",
    "GUARD_EVALUATED": "Guard {@guard} on {@from}->{@to} is {@result}",
    "BRANCH_TAKEN": "Branch {@from}->{@to} taken« by {@guard}»",
    "POLICY_PRE": "Policy check before {@taskId} (allow: {@decision.allow|@allowed})«, {@decision.reason}»",
    "POLICY_POST": "Policy check after {@taskId} (allow: {@decision.allow|@allowed})«, {@decision.reason}»",
    "POLICY_DECISION": "Policy for {@taskId}: {@decision}«, {@reason}»",
    "VERIFICATION": "Verification of {@taskId} (passed: {@result|@passed})«: {@expressions.0|@expression}»"
    "«; {@expressions.1}»«; {@expressions.2}»",
    "VERIFICATION_RESULT": "Verification of {@taskId} (passed: {@passed})",
    "TASK_START": "Task {@taskId} started« ({@capability})»",
    "TASK_STARTED": "Task {@taskId} started« ({@capabilityRef})»",
    "TASK_SCHEDULED": "Task {@taskId} scheduled",
    "TASK_END": "Task {@taskId} ended«: {@output}»",
    "TASK_SUCCEEDED": "Task {@taskId} succeeded",
    "TASK_FAILED": "Task {@taskId} failed«: {@error.message|@error|@message}»",
    "TOOL_CALL": "Tool {@tool} of {@taskId}: {@stage}«, {@envelope.error.message|@envelope.output}»",
    "CONTEXT_INTERNALIZED": "Context internalized« for {@taskId}»« {@artifactId}»«: {@status|@action|@type}»",
    "ERROR": "Error« in {@taskId}»: {@message|@error.message|@error}",
    "GOAL_SUMMARY": "Goal {@goalId} summed up«: {@summary}»",
    "REPLAY_PREPARE": "Packaging began",
    "REPLAY_PACKAGE_CREATED": "Replay package created",
    "*": "{type}« {details|payload}»",
}


def _in_either_dialect(template: str) -> str:
    """Expands each `@field` in a template to both `details.field` and `payload.field`, since dialects differ."""
    head, *fields = template.split("@")
    for field in fields:
        path = field.split("|")[0].split("}")[0]
        head += f"details.{path}|payload.{field}"
    return head


def _part(role: str, about: str, *signatures: Signature, **declared: Any) -> Format:
    return Format(f"replay-{role}", "replay", about, signatures, run_kind="replay_run", **declared)


def _kind(name: str) -> Signature:
    return Signature("apiVersion kind", test=lambda doc: doc["kind"] == name)


CHECKPOINT = _part(
    "checkpoint",
    "A checkpoint of a resumable run",
    Signature("runId state", test=lambda doc: dig(doc, "state.plan") and dig(doc, "state.goal")),
    summary="Checkpoint of {runId}: {#state.executed} of {#state.plan.tasks} tasks executed",
    fallback_path=r"checkpoint-\d+-[^/]+\.json",
    essential=True,
    identifiers={"state.goal.id": "goal", "state.context.id": "context", "state.plan.id": "plan"},
)
METADATA = _part(
    "metadata",
    "A bundle's `metadata.json` or `manifest.yaml`",
    _kind("ReplayBundleManifest"),
    Signature("goalId runId", path=r"metadata\.\w+"),
    Signature("version goalId contextRef"),
    Signature(path=r"metadata\.json"),
    summary="Bundle of run {runId|metadata.runId} for goal {goalId|metadata.goalId}",
    fallback_path=r"manifest\.ya?ml",
    essential=True,
)
TASK_INPUT = _part(
    "task-input",
    "A task's input",
    Signature(path=r"task-io/[^/]+\.input\.json"),
    summary="Input {$}",
    opaque=True,
    essential=True,
    path_captures=_IN_TASK_FILE,
)
TASK_OUTPUT = _part(
    "task-output",
    "A task's output",
    Signature(path=rf"(?:task-io|runtime/outputs)/{_DATA}"),
    summary="Output {$}",
    opaque=True,
    essential=True,
    path_captures=_IN_TASK_FILE,
)
LEDGER = _part(
    "ledger",
    "The ledger, in any of its three dialects",
    # Many logs have these keys, but few write their types in capitals.
    *(
        Signature(f"id type {keys}", test=lambda entry: string(entry, "type").isupper())
        for keys in ("ts details", "timestamp details", "timestamp payload")
    ),
    summary={kind: _in_either_dialect(template) for kind, template in _ENTRIES.items()},
    syntax="lines",
    fallback_path=r"(?:ledger/(?:ledger|entries)|ledger)\.jsonl",
    essential=True,
    seq="id",
    ts="ts|timestamp",
    type="type",
    identifiers={"details.selected": "plan", "correlationId": "replay_run", "details.tasks.*.id": "task"},
    view="ledger",
)
LEDGER_MANIFEST = _part("ledger-manifest", "`ledger/manifest.json`", Signature(path=r"ledger/manifest\.\w+"))
GOAL = _part(
    "goal",
    "The goal card",
    _kind("GoalCard"),
    Signature(path=rf"goal/{_DATA}"),
    Signature("id intent"),
    summary="Goal {id|metadata.id|goal.id}: {intent.summary|intent|goal.intent}",
    essential=True,
    identifiers={"id": "goal", "metadata.id": "goal", "goal.id": "goal"},
)
CONTEXT = _part(
    "context",
    "The context packet",
    _kind("ContextPacket"),
    Signature(path=rf"context/{_DATA}"),
    Signature("id facts"),
    summary="Context {id|metadata.id}: {facts}",
    essential=True,
    identifiers={"id": "context", "metadata.id": "context"},
)
NUCLEUS = _part(
    "nucleus",
    "Model calls, prompts, completions and planner telemetry",
    Signature(
        path=r"(?:nucleus|planner|planner-prompts)/(?:completions/)?[^/]+|plan/planner-telemetry\.json"
    ),
    summary="«Model call {id}»« by {model}»« seed {seed}»«: {reasoning|response}»",
    type="type",
)
ATTACHMENT = _part(
    "attachment",
    "Augmentations and retrieved context",
    Signature(path=r"(?:context/augmentations|planner/internal-context)/.+"),
)
PLAN = _part(
    "plan",
    "A plan, or a plan set with its selection",
    _kind("PlanSet"),
    Signature(path=rf"plans?/{_DATA}"),
    Signature("id contextRef tasks edges"),
    summary="«Plan {id} (tasks: {#tasks})»«{#plans} plans, {selection.chosenPlanId} chosen»",
    essential=True,
    needs={"*": "tasks.*.id"},
    identifiers={"id": "plan", "plans.*.id": "plan", "tasks.*.id": "task", "plans.*.tasks.*.id": "task"},
)
TASK_SPEC = _part(
    "task-spec",
    "A task's spec",
    _kind("TaskSpec"),
    Signature(path=rf"task-specs/{_DATA}"),
    summary="Spec of {id|metadata.id}: {title|capabilityRef|capability}",
    essential=True,
    identifiers={"id": "task", "metadata.id": "task"},
)
POLICY = _part(
    "policy",
    "Policy requests, responses and rulesets",
    Signature(path=r"policy/(?:requests/|responses/)?[^/]+"),
    summary="Policy« {action}»« for {input.taskId|taskId|task.id}»«, decision: {decision}»",
    path_captures=r"policy/(?:requests|responses)/(?P<task>[^/]+?)(?:\.(?:pre|post))?\.json$",
    identifiers={"task.id": "task"},
)
VERIFICATION = _part(
    "verification",
    "Verification results and sheets",
    _kind("VerificationSheet"),
    Signature(path=r"verification/[^/]+"),
    summary="«Verification of {taskId} (passed: {passed})»«Verification sheet {metadata.id}»",
)
ENGINE_TRACE = _part(
    "engine-trace",
    "The engine's own trace",
    Signature(path=rf"engine-trace/{_LINES}"),
    summary="Engine trace of {runId}: {status}",
)
CAPABILITY_MAP = _part(
    "capability-map",
    "The capability map",
    _kind("CapabilityMap"),
    Signature(path=rf"capability-map/{_DATA}"),
    summary="Capability map {metadata.id} with {#capabilities} capabilities",
)

USER_VALUES = (TASK_INPUT, TASK_OUTPUT, ATTACHMENT)
FORMATS = (
    CHECKPOINT,
    LEDGER,
    LEDGER_MANIFEST,
    METADATA,
    NUCLEUS,
    TASK_SPEC,
    POLICY,
    VERIFICATION,
    ENGINE_TRACE,
    CAPABILITY_MAP,
    GOAL,
    CONTEXT,
    PLAN,
)
VIEWS = (
    TypedView(
        "ledger",
        "Each ledger entry of a replay bundle",
        {
            "entry": "id",
            "task": "details.taskId|payload.taskId|details.nucleus.taskId",
            "tool": "details.tool",
            "stage": "details.stage",
            "duration_ms": "details.envelope.metadata.duration_ms::DOUBLE",
            "decision": "details.decision.allow|details.allowed|details.decision|payload.decision",
            "reason": "details.decision.reason|details.reason|payload.reason|details.message",
        },
    ),
)
