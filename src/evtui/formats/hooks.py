"""hooks-mux: the inputs and outputs of hooks, and the CLI's logs and stored sessions.

`formats/format.py` explains the fields of a declaration, and `formats/summary.py` its template.
"""

import re
from collections.abc import Iterator

from evtui.formats.format import Format, Signature, TypedView
from evtui.values import Json, dig, string

_EXPORT = re.compile(r'export (\w+)="?(.*?)"?')
_RESULT_KEYS = frozenset(
    [
        "decision",
        "reason",
        "additionalContext",
        "persistEnv",
        "contextVars",
        "metadata",
        "systemMessage",
        "followUpMessage",
        "continueSession",
        "stopReason",
        "suppressOutput",
        "unsetEnv",
        "toolMutation",
    ]
)


def _exports(text: str) -> Iterator[tuple[int, Json]]:
    for number, line in enumerate(text.split("\n"), 1):
        found = _EXPORT.fullmatch(line)
        yield number, {found[1]: found[2]} if found else line


HOOK_EVENT = Format(
    "hook-event",
    "hooks",
    "A normalized event, as a handler gets it",
    (Signature("adapter phase execution"),),
    "Hook {rawEventName} → {phase}« for {execution.toolName}» ({adapter})",
    fallback_path=r"hooks-(?:mux|adapter)-(?!handler-)[^/]+\.json",
    essential=True,
    needs={"*": "execution.sessionId"},
    type="phase",
    view="hook_events",
)
HOOK_RENDERED = Format(
    "hook-rendered",
    "hooks",
    "The CLI's stdout, which the harness acts on",
    (Signature("metadata", test=lambda doc: dig(doc, "metadata.AGENT_ADAPTER")),),
    "Hook output«, decision {decision}»«, continue {continue}»«: {reason}»",
    fallback_path=r"rendered-[^/]+\.json",
)
HOOK_BOOTSTRAP = Format(
    "hook-bootstrap",
    "hooks",
    "The output of `bootstrap --json`",
    (Signature("status sessionId adapter createdAt"),),
    "Session {sessionId} {status} ({adapter})",
)
HOOK_MERGED = Format(
    "hook-merged",
    "hooks",
    "The merged result of an event's handlers",
    (Signature("decision diagnostics"),),
    "Merged decision {decision}«: {reason}»",
)
HOOK_ENV = Format(
    "hook-env",
    "hooks",
    "A handler's environment",
    (
        Signature("AGENT_ADAPTER"),
        Signature("HOOKS_PROXY_EVENT"),
        Signature("AGENT_SESSION_ID"),
        Signature("AGENT_CAPABILITIES_JSON"),
    ),
    "Handler environment« for {AGENT_ADAPTER}»«, session {AGENT_SESSION_ID}»",
)
HOOK_RAW = Format(
    "hook-raw",
    "hooks",
    "A native payload, as the harness sent it",
    (Signature("hook_event_name"), Signature(path=r"raw-[a-z-]+-[^/]+-[^/]+\.json")),
    "Native« {hook_event_name|event}» payload« for {tool_name|toolName}»«, session {session_id|sessionId}»",
)
HOOK_HANDLER = Format(
    "hook-handler",
    "hooks",
    "One handler's result",
    (
        Signature(path=r"hooks-(?:mux|adapter)-handler-[^/]+\.json"),
        Signature("decision reason systemMessage", test=lambda doc: doc.keys() <= _RESULT_KEYS),
        Signature(path=r"[^/]*hook-run[^/]*\.json", test=lambda doc: doc.keys() <= _RESULT_KEYS),
    ),
    "Handler result«: {decision}»«, {metadata.errorCode}»«, {reason}»",
)
HOOK_LOG = Format(
    "hook-log",
    "hooks",
    "`hooks-mux.log` or `hooks-adapter.log`, shared by all sessions",
    (Signature("ts level command msg"),),
    {
        "invoke completed": "Hook {ctx.phase} decided {ctx.decision} ({ctx.adapter})",
        "bootstrap completed": "Hooks bootstrapped session {ctx.sessionId}«, exported: {ctx.propagated}»",
        "*": "Hooks: {msg}« {ctx.rawEventName|ctx.error|ctx.message}»",
    },
    syntax="lines",
    fallback_path=r"hooks-(?:mux|adapter)\.log",
    needs={"invoke completed": "ctx.phase ctx.decision"},
    ts="ts",
    type="msg",
    routine_types=frozenset({"invoke started", "stdin parsed", "session resolved", "plan executed"}),
)
HOOK_SESSION = Format(
    "hook-session",
    "hooks",
    "An entry of the session store",
    (Signature("schemaVersion session", test=lambda doc: "hooks.session" in string(doc, "schemaVersion")),),
    "Stored {session.adapter} session {session.sessionId}",
    fallback_path=r"sessions/[^/]+\.json(?:\.corrupt\.\d+)?",
)
HOOK_ENV_FILE = Format(
    "hook-env-file",
    "hooks",
    "The file that `CLAUDE_ENV_FILE` or `HOOKS_PROXY_ENV_FILE` names",
    (
        Signature(head=r"\A\s*(?:export \w+=[^\n]*\s+){0,20}?export AGENT_\w+="),
        Signature(path=r"(?:claude-env|session-env/[^/]+/)[^/]*\.sh"),
    ),
    "Exported {$}",
    syntax="text",
    reader=_exports,
    path_captures=r"claude-env-(?P<session>[^/]+)\.sh$",
)
HOOK_INVOCATIONS = Format(
    "hook-invocations",
    "hooks",
    "A test's record of each CLI call: `argv`, `inheritedEnv`, `files`, `plan`, `children`, `merged`",
    (Signature("argv inheritedEnv"), Signature("argv files")),
    "{argv.0} {argv.1} exited {exitCode} with {#children} handlers«: {merged.decision}»",
    syntax="lines",
    ts="startedAt",
)
HOOK_DIGEST = Format(
    "hook-digest",
    "hooks",
    "A test's one-line digest of each event",
    (Signature("adapter rawEventName phase"),),
    "Hook {rawEventName} → {phase} ({adapter}), from a test's summary",
    syntax="lines",
    type="phase",
)

FORMATS = (
    HOOK_EVENT,
    HOOK_BOOTSTRAP,
    HOOK_MERGED,
    HOOK_RAW,
    HOOK_HANDLER,
    HOOK_RENDERED,
    HOOK_ENV,
    HOOK_LOG,
    HOOK_SESSION,
    HOOK_ENV_FILE,
    HOOK_INVOCATIONS,
    HOOK_DIGEST,
)
VIEWS = (
    TypedView(
        "hook_events",
        "Each normalized hook event; `type` is its phase",
        {
            "adapter": "adapter",
            "event": "rawEventName",
            "phase": "phase",
            "support_level": "supportLevel",
            "session": "execution.sessionId",
            "raw_session": "raw>session_id|raw>sessionId",
            "tool": "execution.toolName|raw>tool_name|raw>toolName",
            "tool_call": "execution.toolCallId|raw>tool_use_id|raw>tool_call_id|raw>toolCallId",
        },
    ),
)
