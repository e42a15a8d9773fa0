"""Reads a CI lane's other uploads: stubs in place of evidence, the lane summary and the redaction report."""

from enum import Enum

from evtui.analysis.scenario import Scenario
from evtui.formats import hooks, live_stack
from evtui.model.facts import TypedRecord, text
from evtui.model.records import Records
from evtui.record import Record

REDACTION_DONE = frozenset(
    {"", "completed", "complete", "ok", "passed", "success", "succeeded", "done", "clean", "redacted"}
)


class Stub(Enum):
    """A placeholder file that CI writes instead of a layer's own records."""

    AGENT_EVENTS = live_stack.AGENT_STUB
    PROVIDER_TRACE = live_stack.PROVIDER_STUB
    TRANSPORT_TRACE = live_stack.TRANSPORT_STUB
    RUN = live_stack.RUN_STUB
    TASK = live_stack.TASK_STUB
    HOOK_EVENT = live_stack.HOOK_EVENT_STUB
    HOOK_HANDLER = live_stack.HOOK_HANDLER_STUB
    HOOK_DIGEST = hooks.HOOK_DIGEST


class RedactionReport(TypedRecord):
    status = text("status")

    @property
    def is_done(self) -> bool:
        return self.status.lower() in REDACTION_DONE


class LaneRequest(TypedRecord):
    """A request that a no-model lane sent to its proxy."""

    agent = text("agent")


def lone_stubs(scenario: Scenario) -> list[Record]:
    """Returns the stubs of the layers whose own records were not captured."""
    is_captured = {
        "agent-mux": bool(scenario.agent_runs),
        "transport": any(trace.requests for trace in scenario.traces),
        "sdk": any(run.journal for run in scenario.sdk_runs),
        "hooks": any(hook.event for hook in scenario.hooks),
    }
    scraped = (format for format in live_stack.FORMATS if format.scraped)
    return scenario.documents(*(format for format in scraped if not is_captured.get(format.layer, True)))


def redaction_reports(records: Records) -> list[RedactionReport]:
    return [RedactionReport(record) for record in records.documents(live_stack.REDACTION_REPORT)]


def lane_summaries(records: Records) -> list[Record]:
    return records.documents(live_stack.NO_MODEL_SUMMARY)


def unfinished_lane_requests(records: Records) -> list[LaneRequest]:
    """Returns the requests of a no-model lane that wrote no summary, not even a damaged one."""
    if records.files(live_stack.NO_MODEL_SUMMARY):
        return []
    return [LaneRequest(record) for record in records.documents(live_stack.NO_MODEL_REQUESTS)]


def lacks_dot_folders(scenario: Scenario) -> bool:
    """True if the evidence looks like a test's or launcher's upload from which every `.a5c` folder was dropped."""
    is_upload = scenario.claims_to_be_test or bool(scenario.agent_runs)
    is_upload = is_upload or any(run.summary for run in scenario.sdk_runs)
    return is_upload and not any("/.a5c/" in f"/{artifact.place}" for artifact in scenario.artifacts)
