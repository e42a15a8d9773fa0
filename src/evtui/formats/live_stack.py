"""The folders that upstream's CI lanes upload, and the files that describe a scenario.

`formats/format.py` explains the fields of a declaration, and `formats/summary.py` its template.
"""

import re
from collections.abc import Iterator

from evtui.formats.format import Format, Signature
from evtui.values import Json

_CHECK_ROW = re.compile(r"\|\s*([✓✗⊘])\s*\|\s*(.*?)\s*\|\s*(.*?)\s*\|\s*")
_CHECK_STATUS = {"✓": "passed", "✗": "failed", "⊘": "skipped"}


def _report_lines(text: str) -> Iterator[tuple[int, Json]]:
    for number, line in enumerate(text.split("\n"), 1):
        row = _CHECK_ROW.fullmatch(line) if len(line) < 2000 else None
        yield number, {"status": _CHECK_STATUS[row[1]], "check": row[2], "detail": row[3]} if row else line


SCENARIO = Format(
    "scenario",
    "scenario",
    "`scenario.json`: the declared primary path, lane, permutations and flows",
    (Signature("primaryPath"), Signature("scenarioId", path=r"scenario\.json")),
    "Scenario {scenarioId}« on the {primaryPath} path»«, {lane}»",
    fallback_path=r"scenario\.json",
    essential=True,
)
REDACTION_REPORT = Format(
    "redaction-report",
    "scenario",
    "What was redacted before upload: `status`, and `redactions` (or `files`, `findings`) with `file` and `name`",
    (Signature("redactions"), Signature(path=r"redaction[-_]report[^/]*\.json")),
    "Redaction« {status}»: {#redactions|files|findings} entries",
    ts="generatedAt",
)
LIVE_RESULT = Format(
    "live-result",
    "scenario",
    "A live-stack result, `<scenarioId>.json`",
    (
        Signature("status commands"),
        Signature("status command commandResults"),
        Signature("status skipReason"),
    ),
    "Live-stack test {status}«: {failure|skipReason|behaviorFailures.0}»",
    fallback_path=r"live\.[^/]+\.json",
    essential=True,
    path_captures=r"/(?P<scenario>live\.[^/]+)\.json$",
    scraped=True,
)
LIVE_TRANSCRIPT = Format(
    "live-transcript",
    "scenario",
    "`plugin-command-transcript.json`: the output of each command",
    (Signature("scenarioId commandResults"),),
    "Output of {#commandResults} commands",
    scraped=True,
)
LIVE_COVERAGE = Format(
    "live-coverage",
    "scenario",
    "A live-stack coverage summary",
    (Signature("scenarioId installMode requiredArtifacts"),),
    "Coverage summary: {status}, {installMode} install, {#missingArtifacts} artifacts missing",
    ts="generatedAt",
)
LIVE_OUTPUT = Format(
    "live-output",
    "scenario",
    "`agent-output.txt`, which upstream never redacts",
    (Signature(head=r"\A=== Command \d+ \(exit"),),
    syntax="text",
    scraped=True,
)
LIVE_REPORT = Format(
    "live-report",
    "scenario",
    "`verification-report.md`; each check is a record with fields",
    (Signature(head=r"\A# Verification Report"),),
    "Check {check} {status}: {detail}",
    syntax="text",
    reader=_report_lines,
    type="status",
    scraped=True,
)
LIVE_DURATION = Format(
    "live-duration",
    "scenario",
    "`duration-seconds.txt`",
    (Signature(path=r"duration-seconds\.txt"),),
    syntax="text",
)
LIVE_VERSIONS = Format(
    "live-versions", "scenario", "`installed-versions.json`", (Signature(path=r"installed-versions\.json"),)
)
AGENT_STUB = Format(
    "agent-stub",
    "agent-mux",
    "CI's `agent-mux-events.json`, which holds no events",
    (Signature("scenarioId commandCount"),),
    "Stub without events: {commandCount} commands",
    scraped=True,
)
PROVIDER_STUB = Format(
    "provider-stub",
    "transport",
    "CI's `provider-trace-redacted.json`, which holds no request",
    (Signature("scenarioId provider model status", test=lambda doc: "requests" not in doc),),
    "Stub without requests: {provider}, {model}, {status}",
    scraped=True,
)
TRANSPORT_STUB = Format(
    "transport-stub",
    "transport",
    "CI's `transport-mux-trace.json`, which holds no request",
    (Signature("scenarioId transportTraceId provider", test=lambda doc: "requests" not in doc),),
    "Stub without requests: {provider}, {model}",
    scraped=True,
)
RUN_STUB = Format(
    "run-stub",
    "sdk",
    "CI's `babysitter-run-summary.json`, a pointer to a run",
    (Signature("runId journalBytes"),),
    "Stub without a journal: run {runId}, {#taskIds} tasks",
    identifiers={"taskIds.*": "effect"},
    scraped=True,
)
TASK_STUB = Format(
    "task-stub",
    "sdk",
    "CI's `babysitter-task-bundle.json`, a pointer to a task",
    (Signature("runId effectId taskDir"),),
    "Stub without a result: effect {effectId}",
    scraped=True,
)
HOOK_EVENT_STUB = Format(
    "hook-event-stub",
    "hooks",
    "CI's `hooks-mux-normalized-event.json`, the tail of a log",
    (Signature("eventId contentTail"),),
    "Stub without an event: the tail of {filePath}",
    scraped=True,
)
HOOK_HANDLER_STUB = Format(
    "hook-handler-stub",
    "hooks",
    "CI's `hooks-mux-handler-result.json`, which holds no result",
    (Signature("eventId observed"),),
    "Stub without a handler result",
    scraped=True,
)
NO_MODEL_SUMMARY = Format(
    "no-model-summary",
    "scenario",
    "The summary of a no-model lane",
    (Signature("lane transportRequests"),),
    "No-model lane: {lane.agent} on {lane.runtime}, hooks {lane.hooks}, {transportRequests} requests",
)
NO_MODEL_REQUESTS = Format(
    "no-model-requests",
    "transport",
    "The proxy requests of a no-model lane",
    (Signature("agent args status"),),
    "{agent} got {status} from the proxy for {args}",
    syntax="lines",
)

TEST_RESULT_FORMATS = (SCENARIO, LIVE_RESULT, NO_MODEL_SUMMARY)
"""The formats that mark a folder as a test's artifacts."""

FORMATS = (
    SCENARIO,
    REDACTION_REPORT,
    LIVE_COVERAGE,
    LIVE_RESULT,
    LIVE_TRANSCRIPT,
    LIVE_OUTPUT,
    LIVE_REPORT,
    LIVE_DURATION,
    LIVE_VERSIONS,
    AGENT_STUB,
    PROVIDER_STUB,
    TRANSPORT_STUB,
    RUN_STUB,
    TASK_STUB,
    HOOK_EVENT_STUB,
    HOOK_HANDLER_STUB,
    NO_MODEL_SUMMARY,
    NO_MODEL_REQUESTS,
)
