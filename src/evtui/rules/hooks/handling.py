"""Rules for hook handlers that failed, and for decisions that did not reach the harness."""

from collections.abc import Iterator

from evtui.analysis.hooks import adapters, outages, stop_log
from evtui.analysis.scenario import Scenario
from evtui.model import error_patterns
from evtui.model.hooks import logs
from evtui.model.hooks.invocation import Invocation
from evtui.model.hooks.logs import CliLogLine
from evtui.model.hooks.results import cli_calls
from evtui.rules.causes import Impact, Symptom
from evtui.rules.naming import ids
from evtui.rules.phrases import quote, signature_of
from evtui.rules.rule import Observation, rule
from evtui.text import count, listing

_RUN_THE_HANDLER = "Run the handler by hand with the event on its stdin to see what it waits for."
_TIMEOUT_ADVICE: dict[str | None, str] = {
    "may": f"{_RUN_THE_HANDLER} This release has a fixed limit of 30 s, so the handler must get faster.",
    "aug": f"{_RUN_THE_HANDLER} Or give the hook's `invoke` command a higher --handler-timeout-ms than 30000.",
}


def _label(hook: Invocation) -> str:
    name = f"{hook.name or hook.phase} hook".strip()
    if hook.tool_call:
        return f"{name} for {hook.tool or 'tool'} call {hook.tool_call}"
    return f"{name} of session {hook.session}" if hook.session else name


def _failed_handlers(scenario: Scenario, *, timeouts: bool) -> Iterator[Observation]:
    for hook in scenario.hooks:
        for failure in hook.failures:
            if failure.is_timeout == timeouts:
                drives_loop = hook.ends_turn or hook.starts_session
                yield Observation(
                    f"A handler of the {_label(hook)} {'timed out' if timeouts else 'failed'}: "
                    f"{quote(failure.message)}. The hooks CLI treats that as no objection, so the harness went ahead.",
                    [failure.cite, *(record.cite for record in (hook.event, hook.log) if record)],
                    ids(hook),
                    advice=_TIMEOUT_ADVICE.get(scenario.hook_release, "") if timeouts else "",
                    signature=hook.phase,
                    impacts=[Impact.ENDS_THE_STOP_HOOK_LOOP, Impact.UNBINDS_THE_RUN] if drives_loop else None,
                )


@rule(
    "hook.handler-timeout",
    "hook_handling",
    "error",
    f"{_RUN_THE_HANDLER} The limit is 30 s, and only the hooks CLI of 6.0 or later has an option to raise it.",
)
def handler_timeout(scenario: Scenario) -> Iterator[Observation]:
    """A hook handler was killed at its time limit."""
    return _failed_handlers(scenario, timeouts=True)


@rule(
    "hook.handler-failed",
    "hook_handling",
    "error",
    "Run the handler by hand with the event on its stdin, and read its stderr.",
    symptoms=[Symptom.FAILED_PROGRAM],
)
def handler_failed(scenario: Scenario) -> Iterator[Observation]:
    """A hook handler exited with an error."""
    return _failed_handlers(scenario, timeouts=False)


@rule(
    "hook.decision-lost",
    "hook_handling",
    "error",
    "Register this handler directly with the harness, so that its own output is what the harness reads, or "
    "use a hooks CLI whose renderer prints the decision for this event.",
    symptoms=[Symptom.LOST_HOOK_DECISION],
    impacts=[Impact.ENDS_THE_STOP_HOOK_LOOP],
)
def decision_lost(scenario: Scenario) -> Iterator[Observation]:
    """A handler decided to block, deny or ask, and a later stage on the way to the harness lacks that decision. The
    finding is a warning for an event that cannot block.
    """
    for hook in scenario.hooks:
        if not (lost := hook.lost_decision):
            continue
        kept, can_block = hook.blocking_decisions, adapters.can_block(hook)
        result = "the agent was allowed to stop" if hook.ends_turn else "the harness went ahead"
        message = (
            f"The decision of the {_label(hook)} was lost: {listing(stage.stage for stage in kept)} "
            f"{'says' if len(kept) == 1 else 'say'} {kept[0].value}, but {lost.stage} has "
            f"{lost.value or 'no decision'}, so {result}."
        )
        if not can_block:
            message += " This event cannot block."
        stages = (kept[0], lost, *hook.decisions)
        yield Observation(
            message,
            [*(stage.cite for stage in stages), hook.journal.cite if hook.journal else None],
            ids(hook),
            severity=None if can_block else "warning",
            signature=f"{hook.adapter} {hook.phase}",
            impacts=None if hook.ends_turn else (),
        )


@rule("hook.denied", "hook_handling", "info", "No action is needed if the handler was right to refuse.")
def denied(scenario: Scenario) -> Iterator[Observation]:
    """A handler denied an action, and the denial reached the harness."""
    for hook in scenario.hooks:
        stages = hook.decisions
        if stages and stages[-1].value == "deny" and not hook.ends_turn:
            reason = next((f": {quote(stage.reason)}" for stage in stages if stage.reason), "")
            yield Observation(
                f"The {_label(hook)} was denied{reason}.", [stage.cite for stage in stages], ids(hook)
            )


@rule("hook.degraded", "hook_handling", "info", "Do not rely on these fields with this adapter.")
def degraded(scenario: Scenario) -> Iterator[Observation]:
    """The adapter could not pass some fields of a handler's result to its harness."""
    for hook in scenario.hooks:
        if hook.log and (fields := hook.log.degraded):
            yield Observation(
                f"The {hook.adapter} adapter dropped {listing(fields.value)} from the result of the {_label(hook)}.",
                [fields.cite],
                ids(hook),
                signature=hook.adapter,
            )


@rule(
    "hook.cli-failed",
    "hook_handling",
    "warning",
    "Run the hook's command by hand. A handler that returns persistEnv with no env file set makes the CLI exit 1.",
    symptoms=[Symptom.DEAD_PROCESS],
    impacts=[Impact.ENDS_THE_STOP_HOOK_LOOP, Impact.UNBINDS_THE_RUN],
)
def cli_failed(scenario: Scenario) -> Iterator[Observation]:
    """The hooks CLI exited with an error, or logged the start of an invocation and no end."""
    for call in cli_calls(scenario):
        if code := call.exit_code:
            message = (
                f"The hooks CLI exited with {code.value}: {quote(error_patterns.error_line(call.stderr))}."
            )
            yield Observation(message, [code.cite], severity="error", signature="exit")
    if not scenario.is_live:
        for starts in logs.unanswered_starts(scenario, is_stale=scenario.is_before_agent_runs):
            yield _unanswered(scenario, starts)


def _unanswered(scenario: Scenario, starts: list[CliLogLine]) -> Observation:
    """The observation for invocations that started and never completed. They are attributed to a session only if a
    saved hook event has no end in the log.
    """
    cites = [line.message.cite for line in starts]
    unlogged = [hook for hook in scenario.hooks if hook.event and not hook.log and not hook.rendered]
    if not unlogged:
        message = f"The hook log has {count(len(starts), 'invocation')} that started and never completed."
        return Observation(f"{message} The CLI crashed or was killed.", cites, certain=False, impacts=())
    hook = unlogged[-1]
    message = f"The hooks CLI started the {_label(hook)} and never completed it."
    if persisted := [result.persisted_cite for result in hook.handlers if result.persisted]:
        message += " Its handler returned persistEnv, which fails when no env file is set."
    return Observation(
        message,
        [*cites, *persisted, hook.session_cite],
        ids(hook),
        severity="error",
        certain=len(unlogged) == len(starts),
        signature=hook.phase,
    )


@rule(
    "hook.log-error",
    "hook_handling",
    "warning",
    "Read the lines around it; one log serves all sessions.",
    symptoms=[Symptom.HOOK_LOG_ERROR],
)
def log_error(scenario: Scenario) -> Iterator[Observation]:
    """A hook's log has an error line or a non-zero exit code. The finding is a note for a warning line, for a line
    from another session or harness, and if the hook has worked since.
    """
    sessions = {
        session
        for chain in scenario.chains
        if chain.agent_run or chain.runs
        for session in chain.all_sessions
    }
    for line in logs.all_lines(scenario):
        if line.is_error or line.is_warning:
            is_foreign = bool(line.session and sessions) and line.session not in sessions
            has_recovered = outages.has_recovered_since(scenario, line)
            is_relevant = not (is_foreign or has_recovered or stop_log.is_unrelated_line(scenario, line))
            message = ": ".join(filter(None, [line.message, line.detail]))
            since = " The hook has worked since." if has_recovered else ""
            yield Observation(
                f"{line.artifact.name} has {'an error' if line.is_error else 'a warning'}: {quote(message)}.{since}",
                [line.cite],
                ids(line.session),
                severity=None if line.is_error and is_relevant else "info",
                signature=signature_of(message),
            )
