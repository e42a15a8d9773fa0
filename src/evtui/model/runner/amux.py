"""Reads what `amux` printed outside an agent run: launch plans, errors, results and how the agent was started."""

from evtui.formats import agent_mux
from evtui.model.facts import Cite, TypedRecord, first_filled, text
from evtui.model.records import Records

INVOCATION_FIELDS = {
    "adapter": "adapter|agent",
    "model": "model",
    "cwd": "cwd",
    "promptDigest": "promptDigest",
    "runId": "runId|agentMuxRunId",
    "sessionMode": "sessionMode",
}
"""The fields that the requirements ask an invocation to record, each with its possible paths."""


def is_capability_error(message: str) -> bool:
    return "capability" in message.lower() or "supportsPlugins" in message


def is_forbidden_launch(message: str) -> bool:
    return "--with-proxy" in message or "--no-proxy" in message


def means_unsupported(error_name: str) -> bool:
    return any(word in error_name.lower() for word in ("unsupported", "capability"))


class LaunchPlan(TypedRecord):
    harness = text("harness")
    model = text("model")

    @property
    def env_cite(self) -> Cite | None:
        return first_filled(self, "env")

    @property
    def configures_proxy(self) -> bool:
        return bool(self.get("proxy"))


class AmuxRefusal(TypedRecord):
    code = text("error.code")
    message = text("error.message", cited="error")

    @property
    def is_unsupported(self) -> bool:
        return means_unsupported(self.code)


class AmuxResult(TypedRecord):
    @property
    def reports_plugin_support(self) -> bool:
        return "supportsPlugins" in self.text


class AmuxInvocation(TypedRecord):
    agent_run = text("agentMuxRunId|runId", cited="")
    session = text("agentMuxSessionId|sessionId", cited="")
    model = text("model")

    @property
    def lacking_fields(self) -> list[str]:
        return [name for name, field_paths in INVOCATION_FIELDS.items() if not self.get(field_paths)]


def launch_plans(records: Records) -> list[LaunchPlan]:
    return [LaunchPlan(record) for record in records.documents(agent_mux.LAUNCH_PLAN)]


def refusals(records: Records) -> list[AmuxRefusal]:
    return [AmuxRefusal(record) for record in records.documents(agent_mux.AMUX_ERROR)]


def results(records: Records) -> list[AmuxResult]:
    return [AmuxResult(record) for record in records.documents(agent_mux.AMUX_SUCCESS)]


def invocations(records: Records) -> list[AmuxInvocation]:
    return [AmuxInvocation(record) for record in records.documents(agent_mux.AGENT_INVOCATION)]
