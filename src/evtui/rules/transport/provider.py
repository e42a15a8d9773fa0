"""Rules for the model provider's errors: quota, login, rate limit and any other."""

from collections.abc import Iterator

from evtui.analysis.agent.ending_errors import ending_errors
from evtui.analysis.scenario import Scenario
from evtui.analysis.transport.provider_errors import Caller, by_the_proxy, bypass, provider_errors
from evtui.model.agent.session import Session
from evtui.model.sdk.runs import SdkRun
from evtui.model.transport.traces import Trace
from evtui.rules.agent.sessions import ended_on, ending_observation
from evtui.rules.causes import Impact, Symptom
from evtui.rules.naming import ids
from evtui.rules.phrases import quote
from evtui.rules.rule import Observation, rule
from evtui.text import capitalised

_TITLES = {
    "quota": "The quota or credit balance at the model provider has run out",
    "auth": "The key or login for the model provider is missing or was rejected",
    "rate-limit": "The model provider's rate limit was reached",
    "error": "The model provider answered with an error",
}
"""Ordered from the most specific kind to the least. Of several errors, the most specific is reported."""
_SESSION_ADVICE = {
    "quota": "Add credit, or wait until the usage limit resets",
    "auth": "Log in again, or set a key that is valid",
    "rate-limit": "Wait a minute, or run fewer sessions at once on this key",
    "error": "Wait until the provider has recovered",
}
_BAD_REQUEST_ADVICE = "Fix what the error names, such as the model or a setting"


def _consequence(caller: Caller, *, is_fatal: bool) -> str:
    outcome = "could not go on" if is_fatal else "got past it"
    if isinstance(caller, Session):
        return f" {capitalised(caller.label)} {outcome}."
    if isinstance(caller, SdkRun):
        return f" Run {caller.id} {outcome}."
    if isinstance(caller, Trace) and is_fatal:
        return ""  # A trace alone does not show whether its client continued.
    return f" The agent {outcome}."


def _title(kind: str, status: str) -> str:
    return f"{_TITLES[kind]} (HTTP {status})" if status else _TITLES[kind]


def _errors_of_kind(scenario: Scenario, kind: str) -> Iterator[Observation]:
    yield from _in_logs(scenario, kind)
    yield from _in_transcripts(scenario, kind)


def _in_transcripts(scenario: Scenario, kind: str) -> Iterator[Observation]:
    for error in ending_errors(scenario, kind):
        is_in_logs = scenario.chain_of[error.context.session].agent_run in scenario.remember(provider_errors)
        if (fault := error.fault) and not is_in_logs:
            is_bad_request = kind == "error" and error.is_the_requests_fault
            yield ending_observation(
                error,
                f"{_title(kind, fault.status)}: {quote(fault.words)}. {ended_on(error)}",
                _BAD_REQUEST_ADVICE if is_bad_request else _SESSION_ADVICE[kind],
                signature=fault.status if kind == "error" else "",
            )


def _in_logs(scenario: Scenario, kind: str) -> Iterator[Observation]:
    for caller, found in scenario.remember(provider_errors).items():
        fatal = [failure for failure in found if failure.is_fatal]
        decisive = fatal or found
        faults = [failure.fault for failure in decisive]
        best = min(faults, key=lambda fault: list(_TITLES).index(fault.kind))
        if best.kind != kind or bypass(scenario, found) or by_the_proxy(scenario, found):
            continue
        status = next((fault.status for fault in (best, *faults) if fault.status), "")
        yield Observation(
            f"{_title(kind, status)}: {quote(best.words)}.{_consequence(caller, is_fatal=bool(fatal))}",
            [failure.cite for failure in (*decisive, *found)],
            ids(caller),
            severity=None if fatal else "info",
            certain=bool(status) or any(failure.is_typed for failure in decisive),
            impacts=[Impact.FAILS_THE_RUN] if isinstance(caller, SdkRun) else None,
            signature=status if kind == "error" else "",
        )


@rule(
    "transport.bypassed",
    "transport",
    "error",
    "The lane's key is not at fault. Find why the harness ignored the proxy's base URL: its own configuration may "
    "outrank the variable, or a new version may read another.",
    impacts=[Impact.FAILS_REQUESTS],
)
def bypassed(scenario: Scenario) -> Iterator[Observation]:
    """The harness got an error from the host of a provider that its lane does not use, and the proxy got no request."""
    for caller, found in scenario.remember(provider_errors).items():
        if wrong := bypass(scenario, found):
            yield Observation(
                f"The harness bypassed the proxy: this lane's provider is {wrong.provider}, but the error is "
                f"{wrong.vendor}'s (it names {wrong.host_or_header}): {quote(wrong.words)}.",
                [wrong.cite],
                ids(caller),
                certain=wrong.names_host,
                signature=wrong.vendor,
            )


@rule(
    "provider.quota",
    "provider",
    "error",
    "Add credit or quota for this key, then run again. It is a failure of the model-backed lane's "
    "infrastructure, not of the code.",
    impacts=[Impact.FAILS_REQUESTS, Impact.CUTS_THE_STREAM],
)
def quota(scenario: Scenario) -> Iterator[Observation]:
    """The model provider reports that the quota or credit has run out."""
    return _errors_of_kind(scenario, "quota")


@rule(
    "provider.auth",
    "provider",
    "error",
    "Check the provider's key or login in the job's environment: set, not expired, and for this endpoint.",
    impacts=[Impact.FAILS_REQUESTS, Impact.CUTS_THE_STREAM],
)
def auth(scenario: Scenario) -> Iterator[Observation]:
    """The key or login for the model provider is missing or was rejected."""
    return _errors_of_kind(scenario, "auth")


@rule(
    "provider.rate-limit",
    "provider",
    "error",
    "Run again later, or run fewer lanes at once on this key.",
    impacts=[Impact.FAILS_REQUESTS, Impact.CUTS_THE_STREAM],
)
def rate_limit(scenario: Scenario) -> Iterator[Observation]:
    """The model provider rejected a request because of its rate limit. As with every `provider.*` rule, the finding is
    a note if a retry succeeded.
    """
    return _errors_of_kind(scenario, "rate-limit")


@rule(
    "provider.error",
    "provider",
    "error",
    "For a 5xx, run again later. For a 404, check the model's name. For a 400, look at what the proxy sent.",
    symptoms=[Symptom.PROVIDER_ERROR],
    impacts=[Impact.FAILS_REQUESTS, Impact.CUTS_THE_STREAM],
)
def error(scenario: Scenario) -> Iterator[Observation]:
    """The model provider answered with an error that is not about quota, login or the rate limit."""
    return _errors_of_kind(scenario, "error")
