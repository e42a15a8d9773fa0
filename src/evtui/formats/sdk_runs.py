"""The Babysitter SDK's run folders.

`formats/format.py` explains the fields of a declaration, and `formats/summary.py` its template.
"""

from evtui.formats.format import Format, Signature, TypedView
from evtui.values import string

TERMINAL_STATES = {
    "RUN_COMPLETED": "completed",
    "RUN_FAILED": "failed",
    "RUN_HALTED": "halted",
    "PROCESS_RUNTIME_ERROR": "failed",
}
"""The state in which a run ends, by the type of the event that ends it."""
STOP_HOOK = "STOP_HOOK_INVOKED"
BARE_PROCESS = "bare-run"

_BESIDE_A_STATUS = ("schemaVersion", "value", "result", "error")
_EVENT_NAME = r"\d{6}\.[^/.]+\.json"
_IN_RUN = r"/(?P<sdk_run>[^/]+)/"
_IN_TASK = _IN_RUN + r"tasks/(?P<effect>[^/]+)/"
_RUN_FOLDER = r"(?:runs/[^/]+|[0-9a-z]{26})/"
_TASK_FOLDER = r"tasks/[0-9a-z]{26}/"

_EVENTS = {
    "RUN_CREATED": "Run created for {data.processId}«: {data.prompt}»",
    "EFFECT_REQUESTED": "Requested {data.kind} task {data.taskId}",
    "EFFECT_RESOLVED": "Effect {data.effectId} resolved {data.status}«: {data.error.message}»",
    "EFFECT_CANCELLED": "Effect {data.effectId} cancelled«: {data.reason}»",
    "EFFECT_PROGRESS": "Effect {data.effectId} is at {data.progressPercent}%« {data.progressLabel}»",
    "RUN_COMPLETED": "Run completed«: {data.manual_seal_reason|data.reason}»",
    "RUN_FAILED": "Run failed: {data.error.message|data.manual_seal_reason}",
    "RUN_HALTED": "Run halted: {data.reason}« {data.payload}»",
    "PROCESS_RUNTIME_ERROR": "Process threw« {data.error.name}»: {data.error.message}",
    "STOP_HOOK_INVOKED": "Stop hook: {data.decision} ({data.reason})"
    "«, run {data.runState}»«, iteration {data.iteration}»",
    "PROCESS_LOG": "Process log« {data.label}»: {data.message}",
    "PROCESS_ASSIGNED": "Process {data.processId} assigned",
    "PROCESS_CODE_HASH_CHANGED": "The process file changed",
    "COST_TRACKED": "Cost: {data.model}, {data.inputTokens} tokens in, {data.outputTokens} out",
    "*": "{type}« {data}»",
}

JOURNAL_BACKUP = Format(
    "journal-backup",
    "sdk",
    "An event of an earlier generation of a journal, kept by a repair",
    (Signature(path=r"journal\.[^/]*bak[^/]*/[^/]+\.json"),),
    _EVENTS,
    ts="recordedAt",
    type="type",
    path_captures=_IN_RUN + r"journal[^/]+/(?:(?P<seq>\d{6})\.)?[^/]+$",
)
UNFINISHED_WRITE = Format(
    "unfinished-write",
    "sdk",
    "A temporary file that the SDK did not get to rename",
    (Signature(path=r"[^/]+\.tmp-\d+-[^/]+"),),
    syntax="text",
    path_captures=_IN_RUN + r"(?:journal|state|tasks/[^/]+)/[^/]+$",
)
JOURNAL = Format(
    "journal",
    "sdk",
    "One journal event; its `seq` is in the file name",
    (Signature(path=rf"journal/{_EVENT_NAME}"), Signature("type recordedAt data")),
    _EVENTS,
    essential=True,
    needs={
        "EFFECT_REQUESTED": "data.effectId",
        "EFFECT_RESOLVED": "data.effectId data.status",
        "EFFECT_CANCELLED": "data.effectId",
        STOP_HOOK: "data.decision",
        "*": "type",
    },
    ts="recordedAt",
    type="type",
    path_captures=r"/(?:(?P<sdk_run>[^/]+)/journal/)?(?:(?P<seq>\d{1,9})\.)?[^/]+$",
    routine_types=frozenset({"COST_TRACKED", "EFFECT_PROGRESS"}),
    view="journal",
)
TASK_DEFINITION = Format(
    "task-definition",
    "sdk",
    "An effect's `task.json`",
    (
        Signature("effectId schemaVersion", test=lambda doc: "tasks" in string(doc, "schemaVersion")),
        Signature("effectId kind", path=r"task\.json"),
    ),
    "Definition of {kind} task {taskId}«: {title}»",
    fallback_path=r"tasks/[^/]+/task\.json",
    essential=True,
    path_captures=_IN_TASK,
)
TASK_RESULT = Format(
    "task-result",
    "sdk",
    "An effect's `result.json`",
    (
        Signature("effectId schemaVersion", test=lambda doc: "results" in string(doc, "schemaVersion")),
        Signature("effectId status", path=r"result\.json"),
        *(Signature(f"status {key}", path=r"tasks/[^/]+/result\.json") for key in _BESIDE_A_STATUS),
    ),
    "Result of {taskId}: {status}«, {error.message|result|value|resultRef}»",
    fallback_path=r"tasks/[^/]+/result\.json",
    essential=True,
    needs={"*": "status"},
    path_captures=_IN_TASK,
)
TASK_BLOB = Format(
    "task-blob",
    "sdk",
    "A value too large for its task file, named by its SHA-256",
    (Signature(path=r"tasks/[^/]+/blobs/[^/]+"),),
    opaque=True,
    essential=True,
    path_captures=_IN_TASK,
)
TASK_OUTPUT = Format(
    "task-output",
    "sdk",
    "JSON that a task's worker wrote, such as `output.json`",
    (Signature(path=rf"(?:{_TASK_FOLDER}[^/]+|tasks/[^/]+/(?:output|input|err))\.json"),),
    opaque=True,
    path_captures=_IN_TASK,
)
TASK_LOG = Format(
    "task-log",
    "sdk",
    "A task's `stdout.log` or `stderr.log`",
    (Signature(path=r"tasks/[^/]+/std(?:out|err)\.log"),),
    syntax="text",
    path_captures=_IN_TASK,
)
RUN_METADATA = Format(
    "run-metadata",
    "sdk",
    "A run's `run.json`",
    (Signature("runId processId layoutVersion"), Signature("runId processId createdAt", path=r"run\.json")),
    "Run {runId} of {processId}« on {harness}»",
    fallback_path=_RUN_FOLDER + r"run\.json",
    essential=True,
    needs={"*": "runId"},
    path_captures=_IN_RUN + r"run\.json$",
)
RUN_STATE = Format(
    "run-state",
    "sdk",
    "A run's state cache, `state/state.json`",
    (Signature("journalHead effectsByInvocation"), Signature("journalHead", path=r"state/state\.json")),
    "State cache at journal event {journalHead.seq}",
    fallback_path=r"state/state\.json",
    path_captures=_IN_RUN + r"state/[^/]+$",
)
RUN_VALUE = Format(
    "run-value",
    "sdk",
    "A run's `inputs.json` or `state/output.json`",
    (Signature(path=rf"(?:{_RUN_FOLDER}inputs|state/output)\.json"),),
    opaque=True,
    path_captures=r"/(?P<sdk_run>[^/]+)/(?:inputs|state/output)\.json$",
)
RUN_LOG_SEQS = Format(
    "run-log-seqs",
    "sdk",
    "`state/logSeqs.txt`",
    (Signature(path=r"state/logseqs\.txt"),),
    syntax="text",
    path_captures=_IN_RUN + r"state/[^/]+$",
)
RUN_LOCK = Format(
    "run-lock",
    "sdk",
    "A run's `run.lock`",
    (Signature(path=r"run\.lock"),),
    "Locked by {owner} (pid {pid}) at {acquiredAt}",
    path_captures=_IN_RUN + r"run\.lock$",
)

FORMATS = (
    JOURNAL_BACKUP,
    UNFINISHED_WRITE,
    JOURNAL,
    TASK_BLOB,
    TASK_DEFINITION,
    TASK_RESULT,
    TASK_OUTPUT,
    TASK_LOG,
    RUN_VALUE,
    RUN_METADATA,
    RUN_STATE,
    RUN_LOG_SEQS,
    RUN_LOCK,
)
VIEWS = (
    TypedView(
        "journal",
        "Each journal event, without backups",
        {
            "sdk_run": "@sdk_run",
            "session": "data.sessionId",
            "effect": "data.effectId",
            "task": "data.taskId",
            "kind": "data.kind",
            "status": "data.status",
            "decision": "data.decision",
            "error": "data.error.message",
        },
    ),
)
