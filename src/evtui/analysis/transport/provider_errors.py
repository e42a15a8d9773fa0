"""Finds the model provider's errors. Each layer wraps them in its own error, so they are matched by text."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from evtui.analysis.agent.claims import got_no_response
from evtui.analysis.runner.launches import failed_launches, has_passed
from evtui.analysis.scenario import Scenario
from evtui.analysis.transport.hosts import Bypass, bypass_in, is_from_the_proxy
from evtui.model.agent.session import Session
from evtui.model.error_patterns import error_line, names_an_error
from evtui.model.facts import Cite, Text
from evtui.model.request_errors import ProviderFault, provider_fault
from evtui.model.sdk.runs import SdkRun
from evtui.model.transport.requests import Request
from evtui.model.transport.traces import Trace

_ERROR_LINE = re.compile(r"\W*(?:API )?Error\b", re.IGNORECASE)
_ABOUT_AN_ACCOUNT = re.compile(
    r"credit|quota|billing|(?:usage|your) limit|api.?key|log ?(?:ged )?in|authenticat|oauth|accessdenied",
    re.IGNORECASE,
)
_PROSE = re.compile(r"\b(?:I|[Ww]e|[Ww]hen|[Ii]f|[Aa]dded|[Hh]andles?)\b|^\s*[-*#]")
_MODEL_API = re.compile(
    r"anthropic|openai|(?:rate_limit|overloaded|authentication)_error|insufficient_quota|credit balance",
    re.IGNORECASE,
)
_THOUGHT_SIGNATURE = re.compile("thought.?signature")
_NOTICE_LENGTH = 200
_SHORT_LOG_LINES = 100
_LAST_LINES = 10

Caller = Session | SdkRun | Trace | None
"""What received the provider error. None stands for the agent of a test that kept no agent log."""


@dataclass(frozen=True, slots=True)
class ProviderError:
    fault: ProviderFault
    cite: Cite
    is_fatal: bool = True
    is_typed: bool = False
    """True if the event's type marks it as a provider error, and not only its text."""


def provider_errors(scenario: Scenario) -> dict[Caller, list[ProviderError]]:
    """Returns the provider errors, grouped by caller. In a group, those nearest to the provider come first."""
    found: dict[Caller, list[ProviderError]] = defaultdict(list)
    rejected_by_proxy: set[Session | None] = set()
    for trace in scenario.traces:
        agent = scenario.agent_run_of(trace)
        found[agent or (trace if trace.requests else None)] += _in_trace(scenario, trace)
        if trace.token_rejections or any(request.was_rejected for request in trace.last_failures):
            rejected_by_proxy.add(agent)
    for run in scenario.agent_runs:
        # The harness reports the proxy's own errors in the same way as the provider's.
        failed_at_proxy = not found[run] and any(
            trace.last_failures for trace in scenario.chain_of[run].traces
        )
        if run not in rejected_by_proxy and not failed_at_proxy:
            found[run] += [*_in_errors(run), *_in_last_reply(scenario, run), *_in_last_stderr(run)]
    for sdk_run in scenario.sdk_runs:
        found[sdk_run] += _in_task(sdk_run)
    if None not in rejected_by_proxy:
        found[None] += [*_in_launches(scenario), *_in_tests(scenario)]
    return {caller: own for caller, own in found.items() if own}


def bypass(scenario: Scenario, errors: list[ProviderError]) -> Bypass | None:
    """Returns an error that the harness got from a host that its lane does not use."""
    found = (bypass_in(scenario, each.fault, each.cite) for each in _unproxied(scenario, errors))
    return next(filter(None, found), None)


def by_the_proxy(scenario: Scenario, errors: list[ProviderError]) -> ProviderError | None:
    """Returns an error that looks like the provider's but came from the proxy itself."""
    return next((each for each in _unproxied(scenario, errors) if is_from_the_proxy(each.fault)), None)


def _unproxied(scenario: Scenario, errors: list[ProviderError]) -> list[ProviderError]:
    """Returns the fatal errors if the proxy never called the provider, else []."""
    for trace in scenario.traces:
        if trace.requests or any(line.is_call_to_provider for line in trace.stderr):
            return []
    return [each for each in errors if each.is_fatal]


def lost_signatures(scenario: Scenario) -> Iterator[tuple[Caller, Cite]]:
    """Yields Gemini's errors for a turn whose earlier tool calls lack their thought signature."""
    for caller, found in scenario.remember(provider_errors).items():
        for failure in found:
            if failure.is_fatal and _THOUGHT_SIGNATURE.search(failure.fault.words):
                yield caller, failure.cite
                break


def has_provider_error(scenario: Scenario, trace: Trace) -> bool:
    return any(_in_trace(scenario, trace))


def _in_trace(scenario: Scenario, trace: Trace) -> Iterator[ProviderError]:
    ended_badly = _ended_badly(scenario, trace)
    for line in trace.stderr:
        is_other = line.is_chunk or line.is_token_rejection or line.is_call_to_provider
        if not is_other and (fault := provider_fault(line.text)):
            yield ProviderError(fault, line.cite, is_fatal=ended_badly and trace.is_of_last_request(line))
    for request in trace.requests:
        if fault := _relayed_fault(request):
            yield ProviderError(fault, request.cite, is_fatal=request in trace.last_failures)


def _ended_badly(scenario: Scenario, trace: Trace) -> bool:
    if trace.requests:
        return trace.requests[-1].outcome != "ok"
    agent = scenario.agent_run_of(trace)
    return not has_passed(scenario) and (not agent or agent.has_failed or got_no_response(agent))


def _relayed_fault(request: Request) -> ProviderFault | None:
    if request.outcome != "error" or request.was_rejected:
        return None
    # The proxy answers 500 for any provider error, and a stream sends its 200 before it fails.
    status = None if request.status in (200, 500) else request.status
    if fault := provider_fault(request.error or f"HTTP {request.status}", status):
        return fault
    return ProviderFault("error", str(status), request.error) if status and request.is_relayed else None


def _in_errors(run: Session) -> Iterator[ProviderError]:
    fatal = {words.cite.record: words for words in run.final_errors}
    messages = {error.cite.record: error.message for error in run.failures} | fatal
    kinds = {
        error.cite.record: error.fault for error in run.failures if error.fault in ("auth", "rate-limit")
    }
    for record, message in messages.items():
        fault = provider_fault(message)
        if not fault and record in kinds:
            fault = ProviderFault(kinds[record], "", message)
        if fault:
            yield ProviderError(fault, message.cite, is_fatal=record in fatal, is_typed=record in kinds)


def _in_last_reply(scenario: Scenario, run: Session) -> Iterator[ProviderError]:
    """Yields a provider error in the last reply. Some harnesses print it as their reply, whatever their exit code."""
    sdk_runs = scenario.chain_of[run].runs
    left_work = any(not sdk_run.has_ended for sdk_run in sdk_runs) if sdk_runs else bool(scenario.declaration)
    went_wrong = run.has_failed or left_work
    is_short = run.log is not None and run.log.count < _SHORT_LOG_LINES
    if not run.exit_reason or not (went_wrong or is_short):
        return
    if (reply := run.last_reply) and (went_wrong or _is_account_notice(reply.message)):
        yield from _in_reply(reply.message)


def _in_last_stderr(run: Session) -> Iterator[ProviderError]:
    """Yields a provider error in the last stderr line, the only sign of a harness that retried until it timed out."""
    if not run.timed_out or not run.stderr:
        return
    last = run.stderr[-1]
    has_recovered = run.last_result is not None and run.last_result.line >= last.line
    if not has_recovered and (fault := provider_fault(last.message)):
        yield ProviderError(fault, last.message.cite)


def _in_task(run: SdkRun) -> Iterator[ProviderError]:
    """Yields a provider error in the task that ended the run. A task may call any API, so it must name a model API."""
    effect = run.fatal_effect if run.state != "completed" else None
    if effect and _MODEL_API.search(effect.error) and (fault := provider_fault(effect.error)):
        yield ProviderError(fault, effect.cite)


def _in_reply(reply: Text) -> Iterator[ProviderError]:
    """Yields a provider error only from an error line or an account notice. A model may write about rate limits."""
    lines = [line for line in reply.split("\n") if _ERROR_LINE.match(line) or _is_account_notice(line)]
    if fault := provider_fault("\n".join(lines)):
        yield ProviderError(fault, reply.cite)


def _is_account_notice(line: str) -> bool:
    return len(line) < _NOTICE_LENGTH and bool(_ABOUT_AN_ACCOUNT.search(line)) and not _PROSE.search(line)


def _in_launches(scenario: Scenario) -> Iterator[ProviderError]:
    if scenario.agent_runs:
        return
    for launch in failed_launches(scenario):
        if fault := provider_fault(launch.own_stderr):
            yield ProviderError(fault, launch.stderr.cite, is_fatal=bool(launch.exit_code))
        elif launch.exit_code and (fault := provider_fault(_last_error(launch.stdout))):
            yield ProviderError(fault, launch.stdout.cite)
        yield from _in_reply(launch.stdout)


def _last_error(printed: str) -> str:
    """Returns the last error line that a failed command printed, or "" if it looks like the model's prose."""
    line = error_line("\n".join(printed.strip().split("\n")[-_LAST_LINES:]))
    return line if names_an_error(line) and (line.startswith("{") or not _PROSE.search(line)) else ""


def _in_tests(scenario: Scenario) -> Iterator[ProviderError]:
    for test in scenario.live_tests:
        for reason in (test.skip_reason, test.failure):
            if not test.missing_credentials and (fault := provider_fault(reason)):
                yield ProviderError(fault, reason.cite)
