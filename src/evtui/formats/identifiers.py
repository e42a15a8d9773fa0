"""The kinds of identifier, and the field names that mean the same in every format."""

import re
from dataclasses import dataclass

from evtui.masking import MASK

KIND_NAMES = {
    "scenario": "scenario",
    "agent_run": "agent-mux run",
    "session": "session",
    "sdk_run": "SDK run",
    "effect": "effect",
    "task": "task",
    "step": "step",
    "tool_call": "tool call",
    "trace": "trace",
    "goal": "goal",
    "context": "context",
    "plan": "plan",
    "replay_run": "replay run",
}
SCOPED_KINDS = ("task", "step", "plan")
"""The kinds that are unique only inside their run or bundle."""
RUN_KINDS = ("sdk_run", "agent_run", "replay_run")

BY_FORMAT = "run"
"""A placeholder kind that is replaced by `Format.run_kind`."""

_FIELDS = {
    "scenario": "scenarioId",
    "agent_run": "agentMuxRunId",
    "session": "sessionId session_id agentMuxSessionId babysitterSessionId explicitSessionId "
    "AGENT_SESSION_ID BABYSITTER_SESSION_ID HOOKS_PROXY_SESSION_ID",
    "sdk_run": "babysitterRunId parentRunId",
    BY_FORMAT: "runId run_id",
    "effect": "effectId babysitterEffectId parentEffectId",
    "task": "taskId",
    "step": "stepId",
    "tool_call": "toolCallId toolCallIds tool_call_id tool_use_id parent_tool_use_id HOOKS_PROXY_TOOL_CALL_ID",
    "trace": "transportTraceId traceId requestId sentRequestId x-request-id LIVE_STACK_TRACE_ID",
    "goal": "goalId",
    "context": "contextRef",
    "plan": "planId chosenPlanId",
}
FIELD_KINDS = {name: kind for kind, names in _FIELDS.items() for name in names.split()}
FIELD_NAME = f'"(?:{"|".join(FIELD_KINDS)})'
"""A pattern for the start of an identifier field in JSON text."""
FIELD_WITH_VALUE = rf'{FIELD_NAME}\\*": ?\\*"[^"\\]+'
"""Matches a field and its value at any depth of escaping. Groups or a counted repeat would be five times slower."""
LONGEST_IDENTIFIER = 200

NOT_IDENTIFIERS = frozenset({"", "null", "[REDACTED]", MASK})

_BASE32 = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
UUID = "[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
MADE_UP_RUN = f"launch-{UUID}"
"""A pattern for the ID that the test runner invents when it cannot scrape an agent-mux run's ID."""


@dataclass(frozen=True, slots=True, order=True)
class Identifier:
    kind: str
    value: str
    scope: str | None = None


def is_synthesized_run_id(id: str) -> bool:
    """True for an agent-mux run ID that the test runner invented, and that no agent run really had."""
    return re.fullmatch(MADE_UP_RUN, id) is not None


def usable(value: str) -> str:
    """Returns the value, or "" for a placeholder that records must not be joined on."""
    return "" if value in NOT_IDENTIFIERS else value


def time_in(ulid: str) -> int | None:
    """The epoch milliseconds with which a ULID begins."""
    if not re.fullmatch(f"0[{_BASE32}]{{25}}", ulid):
        return None
    return sum(_BASE32.index(digit) * 32**place for place, digit in enumerate(reversed(ulid[:10])))
