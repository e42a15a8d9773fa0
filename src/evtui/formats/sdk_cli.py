"""What the Babysitter SDK and babysitter-agent write outside a run folder: sessions, logs, CLI output, summaries.

`formats/format.py` explains the fields of a declaration, and `formats/summary.py` its template.
"""

import re
from collections.abc import Iterator

from evtui.formats.agents.agent_mux import ROUTINE, event_summaries
from evtui.formats.format import Format, Signature
from evtui.values import Json, Object, dig, objects, string

_LOG_LINE = re.compile(
    r"\[(?P<level>[A-Z]+)\] +(?P<time>\d{4}-\S+) +(?:\[(?P<context>\w+=[^\]]*)\] *)?(?P<message>.*)"
)
_ERROR_CODES = {
    "SESSION_ID_CONFLICT",
    "SESSION_NOT_FOUND",
    "SESSION_EXISTS",
    "MISSING_SESSION_ID",
    "MISSING_STATE_DIR",
    "RUN_ALREADY_ASSOCIATED",
    "RUN_STILL_ACTIVE",
    "RUN_NOT_FOUND",
    "RUN_COMPLETED",
    "MISSING_RUN_ID",
    "CORRUPTED_STATE",
    "UNSUPPORTED_HARNESS",
    "UNSUPPORTED_HOOK_TYPE",
    "UNKNOWN_HOOK_TYPE",
}
_CONTEXT_NAMES = {"session": "sessionId", "run": "runId"}


def session_fields(text: str) -> Object:
    """Parses a session file line by line. It looks like YAML, but backslashes in `run_dir` are not escaped."""
    head, _, prompt = text.lstrip().removeprefix("---").partition("\n---")
    fields: Object = {}
    for line in filter(str.strip, head.split("\n")):
        key, _, value = (part.strip() for part in line.partition(":"))
        number = int(value) if re.fullmatch(r"[0-9]{1,15}", value) else value.strip('"')
        fields[key] = {"true": True, "false": False}.get(value, number)
    return fields | {"prompt": prompt.strip()}


def _stop_log(text: str) -> Iterator[tuple[int, Json]]:
    for number, line in enumerate(text.split("\n"), 1):
        if found := _LOG_LINE.fullmatch(line):
            pairs = re.findall(r"(\w+)=(\S+)", found["context"] or "")
            context = {_CONTEXT_NAMES.get(key, key): value for key, value in pairs}
            yield (
                number,
                {"level": found["level"], "time": found["time"], **context, "message": found["message"]},
            )
        else:
            yield number, line


def _has_error_code(doc: Object) -> bool:
    return re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+", string(doc, "error")) is not None


def _lists_effects(doc: Object) -> bool:
    return isinstance(doc["tasks"], list) and all("effectId" in task for task in objects(doc, "tasks"))


SESSION_FILE = Format(
    "session-file",
    "sdk",
    "`<sessionId>.md`, which binds a session to a run",
    (
        Signature(
            head=r"\A\s*---\n(?=(?:[^\n]*\n){0,20}?active:)(?=(?:[^\n]*\n){0,20}?(?:run_id|iteration):)"
        ),
    ),
    "Session file: active {active}, iteration {iteration}«, run {run_id}»«, left by {metadata_hookExitReason}»",
    syntax="text",
    reader=lambda text: [(1, session_fields(text))],
    fallback_path=r"\.a5c/state/[^/]+\.md",
    essential=True,
    needs={"*": "run_id"},
    path_captures=r"/(?P<session>[^/]+)\.md$",
)
SESSION_CONTEXT = Format(
    "session-context",
    "sdk",
    "babysitter-agent's `<sessionId>.context.json`",
    (Signature("notes sharedKnowledge"),),
    "Session context with {#notes} notes",
    path_captures=r"/(?P<session>[^/]+)\.context\.json$",
)
STOP_LOG = Format(
    "stop-log",
    "sdk",
    "The stop hook's text log, shared by all sessions",
    (
        Signature(path=r"babysitter[^/]*(?:stop|after-agent)-hook\.\w+"),
        Signature(head=r"^\[[A-Z]+\] \d{4}-\S+ (?:\[session=|handle\w*Stop)"),
    ),
    "Stop hook: {message}",
    syntax="text",
    reader=_stop_log,
    ts="time",
    type="level",
)
SHELL_LOG = Format(
    "shell-log",
    "sdk",
    "The log of another plugin hook or its shell wrapper",
    (Signature(path=r"babysitter[^/]*-(?:hook|stderr)\.log"),),
    "{message}",
    syntax="text",
    reader=_stop_log,
    ts="time",
    type="level",
)
SDK_LOG = Format(
    "sdk-log",
    "sdk",
    "`hooks.log` and `process.log`",
    (Signature("ts level msg source"), Signature("ts level msg type")),
    "«{label}: »{msg}",
    syntax="lines",
    ts="ts",
    type="type",
    routine_types=frozenset({"hook"}),
)
RUN_SUMMARY = Format(
    "run-summary",
    "sdk",
    "A run summary: `runId` (or `babysitterRunId`), with any of `create`, `iterations`, `status` (or `state`), "
    "`error`, `babysitterSessionId` and an embedded `journal`",
    (
        Signature("runId create"),
        Signature("runId iterations"),
        Signature("runId", path=r"babysitter-run-[^/]+"),
        Signature("babysitterRunId", path=r"babysitter-run-[^/]+"),
    ),
    "Summary of run {runId|babysitterRunId}«: {status.state|status|state}»",
    fallback_path=r"babysitter-run-[^/]+\.json",
    essential=True,
)
TASK_SUMMARY = Format(
    "task-summary",
    "sdk",
    "A task summary: `runId`, and `tasks` (or `effects`) with `effectId` and `status`; `pendingLists`, `posts`",
    (Signature("runId tasks", test=_lists_effects), Signature(path=r"babysitter-tasks-[^/]+\.json")),
    "Summary of {#tasks|effects} tasks« of run {runId}»",
    essential=True,
    path_captures=r"babysitter-tasks-(?P<sdk_run>[^/.]+)\.json$",
)
AGENT_PROGRESS = Format(
    "agent-progress",
    "sdk",
    "babysitter-agent's `--json` progress",
    (Signature("phase status", test=lambda doc: doc["phase"] in ("1", "2", 1, 2)),),
    {
        "run-created": "Agent created run {runId}",
        "bound": "Agent bound session {sessionId}«: {error}»",
        "iteration-start": "Iteration {iteration} began",
        "iteration": "Iteration {iteration}: run is {runStatus}«, {pendingEffects} pending»",
        "effect-start": "Agent starts {effectKind} task: {effectTitle}",
        "effect": "{effectTitle}: {effectStatus}«, {output}»",
        "iteration-summary": "Iteration {iteration} resolved {effectsResolved} effects",
        "*": "Agent phase {phase} {status}« on {harness}»«: {error.message|error|processPath}»",
    },
    syntax="lines",
    type="status",
    routine_types=frozenset({"iteration-start", "iteration", "iteration-summary"}),
)
AGENT_PROGRESS_EVENTS = Format(
    "agent-progress-events",
    "sdk",
    "babysitter-agent's progress as agent-mux events, where `toolCallId` is an effect",
    (
        Signature(
            "type runId agent",
            test=lambda line: (
                line["agent"] in ("babysitter", "genty") and isinstance(dig(line, "timestamp"), str)
            ),
        ),
    ),
    event_summaries(""),
    syntax="lines",
    ts="timestamp",
    type="type",
    identifiers={"toolCallId": "effect", "sessionId": "sdk_run"},
    routine_types=ROUTINE,
)
CLI_RUN_CREATE = Format(
    "cli-run-create",
    "sdk",
    "The output of `run:create`",
    (Signature("runId runDir entry"),),
    "run:create made {runId}« for session {session.sessionId}»«: {session.error}»",
)
CLI_RUN_ITERATE = Format(
    "cli-run-iterate",
    "sdk",
    "The output of `run:iterate`",
    (Signature("iteration status action"),),
    "run:iterate {iteration}: {status}« ({reason})»",
)
CLI_RUN_STATUS = Format(
    "cli-run-status",
    "sdk",
    "The output of `run:status`",
    (Signature("state lastEvent"), Signature("state pendingByKind")),
    "run:status: {state}«, last event {lastEvent.type}»",
)
CLI_RUN_EVENTS = Format(
    "cli-run-events",
    "sdk",
    "The output of `run:events`",
    (Signature("events metadata", test=lambda doc: dig(doc, "events.0.ulid") or doc["events"] == []),),
    "run:events listed {#events} events",
)
CLI_RUN_HALT = Format(
    "cli-run-halt",
    "sdk",
    "The output of `run:halt`",
    (Signature("runDir halted finalStatus"),),
    "run:halt sealed the run as {finalStatus}«: {reason}»",
)
CLI_TASK_LIST = Format(
    "cli-task-list",
    "sdk",
    "The output of `task:list`",
    (Signature("tasks", test=lambda doc: _lists_effects(doc) and (doc["tasks"] or len(doc) == 1)),),
    "task:list listed {#tasks} tasks",
)
CLI_TASK_POST = Format(
    "cli-task-post",
    "sdk",
    "The output of `task:post`",
    (Signature("status committed"),),
    "task:post committed {status} to {resultRef}",
)
CLI_TASK_CANCEL = Format(
    "cli-task-cancel",
    "sdk",
    "The output of `task:cancel`",
    (Signature("effectId status resultRef", test=lambda doc: doc["status"] == "cancelled"),),
    "task:cancel cancelled effect {effectId}",
)
CLI_TASK_SHOW = Format(
    "cli-task-show",
    "sdk",
    "The output of `task:show`",
    (Signature("effect task result"),),
    "task:show: {effect.taskId} is {effect.status}",
)
CLI_SESSION = Format(
    "cli-session",
    "sdk",
    "The output of `session:init`, `session:associate`, `session:state` or `session:whoami`",
    (Signature("stateFile"), Signature("sessionId resolvedFrom")),
    "Session« {sessionId}»« at {stateFile}»«, run {runId|state.runId}»«, from {resolvedFrom}»",
)
CLI_INSTALL = Format(
    "cli-install",
    "sdk",
    "The output of `harness:install` or `harness:install-plugin`",
    (Signature("harness summary"), Signature("harness installer"), Signature("harness success status")),
    "Install for {harness}« {status}»«: {error.message|error|warning|summary}»",
)
CLI_ERROR = Format(
    "cli-error",
    "sdk",
    "An error on the CLI's stderr",
    (Signature("name message category"),),
    "{name}: {message}",
)
CLI_REFUSAL = Format(
    "cli-refusal",
    "sdk",
    "`{error, message}` from a failed SDK command, with one of the SDK's codes or in a file named for the command",
    (
        Signature("error message", test=lambda doc: string(doc, "error") in _ERROR_CODES),
        Signature("error message", path=r"[^/]*\b(?:run|task|session)-[a-z]+[^/]*", test=_has_error_code),
    ),
    "Refused with {error}: {message}",
)
CLI_COMMANDS = Format(
    "cli-commands",
    "sdk",
    "The commands of a test, each with `argv`, `exitCode` and the name of its `stdout` file",
    (Signature("argv exitCode", test=lambda line: "inheritedEnv" not in line and "files" not in line),),
    "Exit {exitCode} from {argv.0} {argv.1}«, with its output in {stdout}»",
    syntax="lines",
)
CLI_STDERR = Format(
    "cli-stderr",
    "sdk",
    "Text on the CLI's stderr",
    (
        Signature(head=r"\A\[(?:run|task|session|harness|hook):[\w-]+\] "),
        Signature(path=r"[^/]*(?:run|task|session)-[a-z]+\.stderr\.txt"),
    ),
    syntax="text",
)
CLI_NO_OUTPUT = Format(
    "cli-no-output",
    "sdk",
    "The empty stdout of a command that failed",
    (),
    fallback_path=r"[^/]*(?:run-(?:create|iterate|status|events)|task-(?:list|post|show)|harness-install)[^/]*\.json",
)

FORMATS = (
    SESSION_FILE,
    SESSION_CONTEXT,
    STOP_LOG,
    SHELL_LOG,
    SDK_LOG,
    AGENT_PROGRESS,
    AGENT_PROGRESS_EVENTS,
    CLI_RUN_CREATE,
    CLI_RUN_ITERATE,
    CLI_RUN_STATUS,
    CLI_RUN_EVENTS,
    CLI_RUN_HALT,
    TASK_SUMMARY,
    RUN_SUMMARY,
    CLI_TASK_LIST,
    CLI_TASK_POST,
    CLI_TASK_CANCEL,
    CLI_TASK_SHOW,
    CLI_REFUSAL,
    CLI_SESSION,
    CLI_INSTALL,
    CLI_ERROR,
    CLI_COMMANDS,
    CLI_STDERR,
    CLI_NO_OUTPUT,
)
