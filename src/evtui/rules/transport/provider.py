"""Refusals by the model provider. Each layer wraps them in an error of its own, so only the text tells."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from evtui.model import Cite, Scenario, complaints
from evtui.model.agent.runs import AgentRun, event_cite, event_text
from evtui.model.complaints import Complaint, ProviderFault, provider_fault
from evtui.model.sdk.runs import SdkRun
from evtui.model.transport.traces import Request, Trace
from evtui.rules.causes import Impact, Symptom
from evtui.rules.naming import ids
from evtui.rules.phrases import quote
from evtui.rules.rule import Observation, rule

_TITLES = {
    "quota": "The quota or credit balance at the model provider has run out",
    "auth": "The key or login for the model provider is missing or was refused",
    "rate-limit": "The model provider refused because of its rate limit",
    "error": "The model provider answered with an error",
}
_TYPED_EVENTS = {"auth_error": "auth", "rate_limit_error": "rate-limit", "rate_limited": "rate-limit"}
_NAMES_A_KEY = re.compile(r"api.?key|subscription|credential|API error", re.IGNORECASE)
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
_SHORT_REPLY = 200
_SHORT_RUN = 100


_Owner = AgentRun | SdkRun | Trace | None


@dataclass(frozen=True, slots=True)
class _Refusal:
    fault: ProviderFault
    cite: Cite
    is_fatal: bool


def is_the_proxys_own(request: Request) -> bool:
    """Whether the proxy turned the request down itself. In passthrough it relays the provider's status."""
    if request.is_relayed:
        return False
    if request.status in (401, 403):
        return not _NAMES_A_KEY.search(request.error) or "proxy" in request.error.lower()
    is_refusal = 400 <= (request.status or 0) < 500 or request.status == 501
    return is_refusal and request.outcome == "error" and not provider_fault(request.error, request.status)


def _in_trace(scenario: Scenario, trace: Trace) -> Iterator[_Refusal]:
    agent = scenario.agent_run_of(trace)
    passed = [test for test in scenario.live_tests if test.status == "passed"]
    ended_badly = (
        trace.requests[-1].outcome != "ok"
        if trace.requests
        else not passed and (not agent or agent.has_failed)
    )
    # The proxy logs each call to the provider, so what it printed before the last call was got over.
    calls = [number for number, (line, _) in enumerate(trace.stderr) if "POST http" in line]
    for number, (line, cite) in enumerate(trace.stderr):
        if not re.search("stream chunk|AUTH REJECT|POST http", line) and (fault := provider_fault(line)):
            yield _Refusal(fault, cite, ended_badly and number > max(calls, default=-1))
    for request in trace.requests:
        if request.outcome == "error" and not is_the_proxys_own(request):
            relayed = request.status if request.status not in (200, 500) else None
            fault = provider_fault(request.error or f"HTTP {request.status}", relayed)
            if fault := fault or (
                ProviderFault("error", str(relayed), request.error)
                if relayed and request.is_relayed
                else None
            ):
                yield _Refusal(fault, request.cite, request in trace.last_failures)


def _in_run(run: AgentRun, left_work: bool) -> Iterator[_Refusal]:
    fatal = {complaint.cite.record: complaint for complaint in complaints.last_words(run)}
    for record, complaint in (
        {record: complaints.of_event(record) for record in run.failures} | fatal
    ).items():
        kind = _TYPED_EVENTS.get(record.type or "")
        if fault := provider_fault(complaint.text) or (kind and ProviderFault(kind, "", complaint.text)):
            yield _Refusal(fault, complaint.cite, record in fatal)
    # Some harnesses print the refusal as their reply, whatever they exit with.
    is_short = run.log is not None and run.log.count < _SHORT_RUN
    if (run.has_failed or left_work or is_short) and run.exit_reason and (reply := run.last("message_stop")):
        text = event_text(reply, "text")
        if run.has_failed or left_work or _is_notice(text):
            yield from _in_reply(Complaint(text, event_cite(reply, "text")))
    # One that retries until it is timed out says so only on stderr.
    for line in run.stderr[-1:] if run.exit_reason in ("timeout", "inactivity") else ():
        if line.line > (run.last_result.line if run.last_result else 0) and (
            fault := provider_fault(event_text(line, "line"))
        ):
            yield _Refusal(fault, event_cite(line, "line"), True)


def _in_task(run: SdkRun) -> Iterator[_Refusal]:
    """A task may call any API, so its error must be recognisably a model's."""
    effect = run.fatal_effect if run.state != "completed" else None
    if effect and _MODEL_API.search(effect.error) and (fault := provider_fault(effect.error)):
        yield _Refusal(fault, effect.cite, True)


def _in_reply(reply: Complaint) -> Iterator[_Refusal]:
    """A model may well write about rate limits, so only an error line or a terse notice about an account counts."""
    lines = [line for line in reply.text.split("\n") if _ERROR_LINE.match(line) or _is_notice(line)]
    if fault := provider_fault("\n".join(lines)):
        yield _Refusal(fault, reply.cite, True)


def _is_notice(line: str) -> bool:
    return len(line) < _SHORT_REPLY and bool(_ABOUT_AN_ACCOUNT.search(line)) and not _PROSE.search(line)


def _in_test(scenario: Scenario) -> Iterator[_Refusal]:
    for command in complaints.failed_launches(scenario) if not scenario.agent_runs else ():
        for complaint in complaints.of_command(command):
            if complaint.text is command.stdout:
                yield from _in_reply(complaint)
            elif fault := provider_fault(re.sub(r"(?m)^\[transport-.*", "", complaint.text)):
                yield _Refusal(fault, complaint.cite, bool(command.exit_code))
    for test in scenario.live_tests:
        for key in ("skipReason", "failure"):
            if not test.missing_credentials and (fault := provider_fault(test.record.string(key))):
                yield _Refusal(fault, Cite(test.record, key), True)


def _refusals(scenario: Scenario) -> dict[_Owner, list[_Refusal]]:
    """By who was refused, nearest to the provider first."""
    found: dict[_Owner, list[_Refusal]] = defaultdict(list)
    turned_away: set[AgentRun | None] = set()
    for trace in scenario.traces:
        owner = scenario.agent_run_of(trace)
        found[owner or (trace if trace.requests else None)] += _in_trace(scenario, trace)
        if any(map(is_the_proxys_own, trace.last_failures)) or any(
            "AUTH REJECT" in line for line, _ in trace.stderr
        ):
            turned_away.add(owner)
    for run in scenario.agent_runs:
        chain = scenario.chain_of[run]
        left_work = (
            any(not sdk_run.has_ended for sdk_run in chain.runs) if chain.runs else bool(scenario.declaration)
        )
        # The harness cannot tell the proxy's own errors from the provider's.
        is_the_proxys = run in turned_away or (not found[run] and any(t.last_failures for t in chain.traces))
        found[run] += () if is_the_proxys else _in_run(run, left_work)
    for sdk_run in scenario.sdk_runs:
        found[sdk_run] += _in_task(sdk_run)
    found[None] += () if None in turned_away else _in_test(scenario)
    return found


def lost_signatures(scenario: Scenario) -> Iterator[tuple[_Owner, Cite]]:
    """Gemini refuses a turn whose earlier tool calls lack the signature that it gave them."""
    for owner, refusals in scenario.remember(_refusals).items():
        lost = [
            each for each in refusals if each.is_fatal and re.search("thought.?signature", each.fault.words)
        ]
        yield from ((owner, each.cite) for each in lost[:1])


def was_refused(scenario: Scenario, trace: Trace) -> bool:
    return any(_in_trace(scenario, trace))


def _observe(scenario: Scenario, kind: str) -> Iterator[Observation]:
    for owner, refusals in scenario.remember(_refusals).items():
        fatal = [refusal for refusal in refusals if refusal.is_fatal]
        if not (told := fatal or refusals):
            continue
        best = min(told, key=lambda refusal: list(_TITLES).index(refusal.fault.kind)).fault
        if best.kind != kind:
            continue
        status = best.status or next((refusal.fault.status for refusal in told if refusal.fault.status), "")
        who = (
            f" Agent-mux run {owner.id}"
            if isinstance(owner, AgentRun)
            else f" Run {owner.id}"
            if isinstance(owner, SdkRun)
            else " The agent"
        )
        yield Observation(
            f"{_TITLES[kind]}{status and f' (HTTP {status})'}: {quote(best.words)}."
            + (f"{who} could not go on." if fatal else f"{who} got past it.")
            * (not isinstance(owner, Trace) or not fatal),
            [refusal.cite for refusal in (*told, *refusals)],
            ids(owner),
            severity=None if fatal else "info",
            certain=bool(status) or any(refusal.cite.record.type in _TYPED_EVENTS for refusal in told),
            impacts=[Impact.FAILS_THE_RUN] if isinstance(owner, SdkRun) else None,
            signature=status if kind == "error" else "",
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
    """The provider says that quota or credit has run out."""
    return _observe(scenario, "quota")


@rule(
    "provider.auth",
    "provider",
    "error",
    "Check the provider's key or login in the job's environment: set, not expired, and for this endpoint.",
    impacts=[Impact.FAILS_REQUESTS, Impact.CUTS_THE_STREAM],
)
def auth(scenario: Scenario) -> Iterator[Observation]:
    """The provider's key or login is missing or refused."""
    return _observe(scenario, "auth")


@rule(
    "provider.rate-limit",
    "provider",
    "error",
    "Run again later, or run fewer lanes at once on this key.",
    impacts=[Impact.FAILS_REQUESTS, Impact.CUTS_THE_STREAM],
)
def rate_limit(scenario: Scenario) -> Iterator[Observation]:
    """The provider limits the rate of requests. Like the other provider rules, it is a note if a retry got through."""
    return _observe(scenario, "rate-limit")


@rule(
    "provider.error",
    "provider",
    "error",
    "For a 5xx, run again later. For a 404, check the model's name. For a 400, look at what the proxy sent.",
    symptoms=[Symptom.PROVIDER_ERROR],
    impacts=[Impact.FAILS_REQUESTS, Impact.CUTS_THE_STREAM],
)
def error(scenario: Scenario) -> Iterator[Observation]:
    """The provider answered with any other error."""
    return _observe(scenario, "error")
