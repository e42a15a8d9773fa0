"""Handlers that failed, and decisions that did not reach the harness."""

from collections.abc import Iterator

from evtui import values
from evtui.formats import hook_mappings, hooks, sdk_cli
from evtui.formats.identifiers import usable
from evtui.model import Cite, Scenario, complaints
from evtui.model.hooks.invocation import BLOCKING, Invocation
from evtui.model.hooks.logs import LogLine
from evtui.rules.causes import Impact, Symptom
from evtui.rules.naming import ids
from evtui.rules.phrases import gist, quote
from evtui.rules.rule import Observation, rule
from evtui.store import Record
from evtui.text import count, listing


def _label(hook: Invocation) -> str:
    call = hook.tool_call and f" for {hook.tool or 'tool'} call {hook.tool_call}"
    return f"{hook.name or hook.phase} hook{call or (hook.session and f' of session {hook.session}')}".strip()


def exit_code(line: Record) -> int:
    return LogLine(line).exit_code


def failures(hook: Invocation) -> Iterator[tuple[bool, str, Cite]]:
    return ((failure.is_timeout, failure.message, failure.cite) for failure in hook.failures)


def _failed_handlers(scenario: Scenario, *, timeouts: bool) -> Iterator[Observation]:
    for hook in scenario.hooks:
        for is_timeout, said, cite in failures(hook):
            if is_timeout == timeouts:
                drives_loop = hook.ends_turn or hook.phase == "session.start"
                yield Observation(
                    f"A handler of the {_label(hook)} {'timed out' if timeouts else 'failed'}: {quote(said)}. "
                    "The hooks CLI treats that as no objection, so the harness went ahead.",
                    [cite, *map(Cite, filter(None, (hook.event, hook.log)))],
                    ids(hook),
                    signature=hook.phase,
                    impacts=[Impact.STOPS_THE_LOOP, Impact.UNBINDS_THE_RUN] if drives_loop else None,
                )


@rule(
    "hook.handler-timeout",
    "hook_handling",
    "error",
    "Run the handler by hand with the event on its stdin to see what it waits for, or raise --handler-timeout-ms.",
)
def handler_timeout(scenario: Scenario) -> Iterator[Observation]:
    """A handler was killed at its time limit."""
    return _failed_handlers(scenario, timeouts=True)


@rule(
    "hook.handler-failed",
    "hook_handling",
    "error",
    "Run the handler by hand with the event on its stdin, and read its stderr.",
    symptoms=[Symptom.FAILED_PROGRAM],
)
def handler_failed(scenario: Scenario) -> Iterator[Observation]:
    """A handler exited with an error."""
    return _failed_handlers(scenario, timeouts=False)


@rule(
    "hook.decision-lost",
    "hook_handling",
    "error",
    "Register this handler directly with the harness, so that its own output is what the harness reads, or "
    "use a hooks CLI whose renderer prints the decision for this event.",
    symptoms=[Symptom.LOST_DECISION],
    impacts=[Impact.STOPS_THE_LOOP],
)
def decision_lost(scenario: Scenario) -> Iterator[Observation]:
    """A handler's block, deny or ask is missing further on. It is a warning for an event that cannot block."""
    for hook in scenario.hooks:
        if not (lost := hook.lost_decision):
            continue
        steps = hook.decisions
        kept = [step for step in steps[: steps.index(lost)] if step.value in BLOCKING]
        known = hook_mappings.mappings(hook.adapter, hook.name)
        can_block = not known or any(mapping.can_block for mapping in known) or hook.ends_turn
        result = "the agent was allowed to stop" if hook.ends_turn else "the harness went ahead"
        yield Observation(
            f"The decision of the {_label(hook)} was lost: {listing(step.step for step in kept)} "
            f"{'says' if len(kept) == 1 else 'say'} {kept[0].value}, but {lost.step} has "
            f"{lost.value or 'no decision'}, so {result}." + " This event cannot block." * (not can_block),
            [*(step.cite for step in (kept[0], lost, *steps)), Cite(hook.journal) if hook.journal else None],
            ids(hook),
            severity=None if can_block else "warning",
            signature=f"{hook.adapter} {hook.phase}",
            impacts=None if hook.ends_turn else (),
        )


@rule("hook.denied", "hook_handling", "info", "Nothing, if the handler was right to refuse.")
def denied(scenario: Scenario) -> Iterator[Observation]:
    """A handler refused an action, and the harness was told."""
    for hook in scenario.hooks:
        steps = hook.decisions
        if steps and steps[-1].value == "deny" and not hook.ends_turn:
            cites = [step.cite for step in steps]
            reasons = (cite.record.string(cite.field.replace("decision", "reason")) for cite in cites)
            reason = next(filter(None, reasons), "")
            said = f"The {_label(hook)} was denied" + (f": {quote(reason)}." if reason else ".")
            yield Observation(said, cites, ids(hook))


@rule("hook.degraded", "hook_handling", "info", "Do not rely on these fields with this adapter.")
def degraded(scenario: Scenario) -> Iterator[Observation]:
    """The adapter could not pass some fields of a result to its harness."""
    for hook in scenario.hooks:
        if hook.log and (fields := values.strings(hook.log.data, "ctx.degradedFields")):
            yield Observation(
                f"The {hook.adapter} adapter dropped {listing(fields)} from the result of the {_label(hook)}.",
                [Cite(hook.log, "ctx.degradedFields")],
                ids(hook),
                signature=hook.adapter,
            )


@rule(
    "hook.cli-failed",
    "hook_handling",
    "warning",
    "Run the hook's command by hand. A handler that returns persistEnv with no env file set makes the CLI exit 1.",
    symptoms=[Symptom.DEAD_PROCESS],
    impacts=[Impact.STOPS_THE_LOOP, Impact.UNBINDS_THE_RUN],
)
def cli_failed(scenario: Scenario) -> Iterator[Observation]:
    """The hooks CLI exited with an error, or logged a start and no end."""
    for call in scenario.documents(hooks.HOOK_INVOCATIONS):
        if code := values.integer(call.data, "exitCode"):
            said = (
                f"The hooks CLI exited with {code}: {quote(complaints.telling_line(call.string('stderr')))}."
            )
            yield Observation(said, [Cite(call, "exitCode")], severity="error", signature="exit")
    for artifact in scenario.files(hooks.HOOK_LOG):
        # Lines have no invocation ID, and concurrent hooks interleave, so only the count is sure.
        unanswered = []
        for line in scenario.store.records_of([artifact]):
            if line.type == "invoke started" and not scenario.predates(line):
                unanswered.append(line)
            elif unanswered and (line.type or "").endswith("invoke completed"):
                unanswered.pop()
        if unanswered and not scenario.is_live and not artifact.problems:
            yield _unanswered(scenario, unanswered)


def _unanswered(scenario: Scenario, starts: list[Record]) -> Observation:
    """A saved event that has no end in the log shows whose they are. Otherwise they may be any session's."""
    cites = [Cite(line, "msg") for line in starts]
    unlogged = [hook for hook in scenario.hooks if hook.event and not hook.log and not hook.rendered]
    if not unlogged:
        said = f"The hook log has {count(len(starts), 'invocation')} that started and never completed."
        return Observation(f"{said} The CLI crashed or was killed.", cites, certain=False, impacts=())
    hook = unlogged[-1]
    persisted = [Cite(result, "persistEnv") for result in hook.handlers if result.get("persistEnv")]
    return Observation(
        f"The hooks CLI started the {_label(hook)} and never completed it."
        + " Its handler returned persistEnv, which fails when no env file is set." * bool(persisted),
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
    symptoms=[Symptom.LOGGED_ERROR],
)
def log_error(scenario: Scenario) -> Iterator[Observation]:
    """A hook's log has an error line or a non-zero exit code. A warning line, or another session's, is a note."""
    sessions = {
        session
        for chain in scenario.chains
        if chain.agent_run or chain.runs
        for session in chain.all_sessions
    }
    for line in scenario.documents(sdk_cli.STOP_LOG, sdk_cli.SHELL_LOG, hooks.HOOK_LOG):
        level, said = line.string("level").lower(), line.string("message|msg")
        is_error = level in ("error", "fatal") or bool(exit_code(line))
        if is_error or level.startswith("warn"):
            session = usable(line.string("sessionId|ctx.sessionId"))
            is_ours = (not session or not sessions or session in sessions) and not scenario.predates(line)
            said = ": ".join(filter(None, [said, line.string("ctx.error.message|ctx.error|ctx.message")]))
            yield Observation(
                f"{line.artifact.name} has {'an error' if is_error else 'a warning'}: {quote(said)}.",
                [Cite(line)],
                ids(session),
                severity=None if is_error and is_ours else "info",
                signature=gist(said),
            )
