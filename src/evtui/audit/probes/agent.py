"""Evidence of agent-mux: runs, sessions, installs and the plugin manager."""

from collections import Counter

from evtui import values
from evtui.audit.probes.probe import Finder, Found, Probe, Proof, documents, made_up, ran, reported_id
from evtui.audit.prohibitions import AGENTS, agent_name
from evtui.audit.subject import Subject
from evtui.formats import agent_mux, live_stack
from evtui.model import Cite
from evtui.store import Record
from evtui.text import listing

EVENT_LOG = "agent-mux-events-<run>.ndjson"
_INSTALL_OUTPUT = "the --json output of harness:install and harness:install-plugin"
_MANAGER_OUTPUT = "each amux plugin command in commands.jsonl"
_STUB = (live_stack.AGENT_STUB,)
_MUX = r"\b(?:amux|adapters)\S* "
_INVOCATION_FIELDS = {
    "adapter": "adapter|agent",
    "model": "model",
    "cwd": "cwd",
    "promptDigest": "promptDigest",
    "runId": "runId|agentMuxRunId",
    "sessionMode": "sessionMode",
}


def _run_id(subject: Subject) -> Found:
    if run := subject.agent_run:
        yield Proof("met", run.id, run.cite)
    named = [
        (record.string("agentMuxRunId|runId"), Cite(record))
        for record in subject.scenario.documents(agent_mux.AGENT_INVOCATION)
    ]
    for id, cite in [*named, *((trace.agent_run, trace.cite) for trace in subject.scenario.traces)]:
        if id:
            yield made_up("agentMuxRunId", id, cite) if id.startswith("launch-") else Proof("met", id, cite)
    yield from reported_id(subject, "agentMuxRunId")


def _session_id(subject: Subject) -> Found:
    if run := subject.agent_run:
        yield from (Proof("met", session, cite) for session, cite in run.sessions.items())
    for record in subject.scenario.documents(agent_mux.AGENT_INVOCATION):
        if session := record.string("agentMuxSessionId|sessionId"):
            yield Proof("met", session, Cite(record))
    yield from reported_id(subject, "agentMuxSessionId")


def _invocation(subject: Subject) -> Found:
    for record in subject.scenario.documents(agent_mux.AGENT_INVOCATION):
        lacking = [name for name, paths in _INVOCATION_FIELDS.items() if not record.get(paths)]
        yield Proof("missing", f"it has no {listing(lacking, 6)}", Cite(record)) if lacking else record
    for command in subject.scenario.commands:
        if command.starts_agent and "--dry-run" not in command.argv:
            yield Proof("missing", "there is a command line, but no prompt digest or run ID", command.cite)


def _event_log(subject: Subject) -> Found:
    run = subject.agent_run
    if run and run.log and run.span:
        if run.log.format is not agent_mux.GATEWAY_LOG:
            yield Proof("missing", "the output of run --json has no seq to order it", run.cite)
        yield run.cite if run.span.is_contiguous else Proof("violated", "its seq has a break", run.cite)


def _ending(subject: Subject) -> Found:
    if (run := subject.agent_run) and run.exit_reason:
        yield Proof("met", f"agent-mux run {run.id} ended as {run.exit_reason}", run.cite)


def _completed(subject: Subject) -> Found:
    return [run.cite] if (run := subject.agent_run) and run.exit_reason == "completed" else []


def _event(*types: str) -> Finder:
    return lambda subject: subject.agent_run.of_type(*types) if subject.agent_run else ()


def _last_event(subject: Subject, *types: str) -> Record | None:
    run = subject.agent_run
    return run.last(*types) if run else None


def _dispatch(subject: Subject) -> Found:
    yield from _event("plugin_invoked")(subject)
    # Few adapters report the dispatch, but a run that the session created shows it.
    if subject.plugin_prompt and subject.chain:
        yield from (
            tie.cites[0] for tie in subject.chain.run_ties.values() if tie.cites[0].record.format.bulk
        )


def _tool_result(subject: Subject) -> Found:
    yield from (record for run, record in subject.scenario.tool_results if run is subject.agent_run)
    yield _last_event(subject, *agent_mux.CALL_RESULTS, "message_stop")


def _gateway_stop(subject: Subject) -> Found:
    record = _last_event(subject, "hook_decision")
    return [record] if record and record.string("event.hookKind|hookKind").lower() == "stop" else []


def _is(name: str) -> Finder:
    def find(subject: Subject) -> Found:
        if agent_name(subject.agent) == name:
            yield Proof("met")
        elif subject.agent:
            yield Proof("missing", f"the agent is {subject.agent}, not {name}")

    return find


def _is_plugin_output(data: values.Object, cite: Cite) -> bool:
    return "plugin" in f"{cite.record.artifact.name} {values.string(data, 'summary')}".lower()


def _install(*, plugin: bool, well: bool) -> Finder:
    """With `well`, any way to install counts, if it worked. Without, only the SDK's command does."""
    pattern = "harness:install-plugin " if plugin else "harness:install "
    if well:
        pattern += f"|{_MUX}plugins? install " if plugin else f"|{_MUX}install "

    def find(subject: Subject) -> Found:
        commands = subject.ran(pattern)
        for command in commands:
            printed = next(iter(values.embedded(command.stdout)), None)
            if not well or (command.exit_code == 0 and values.dig(printed, "success|ok") is not False):
                yield command.cite
        for output in subject.installs if not subject.ran("harness:install") else ():
            is_good = output.data.get("success") is not False and not output.data.get("error")
            if _is_plugin_output(output.data, output.cite) == plugin and (is_good or not well):
                yield output.cite

    return find


def _install_plan(subject: Subject) -> Found:
    return (output.cite for output in subject.installs if output.data.get("dryRun") is True)


def _plugin_target(subject: Subject) -> Found:
    for output in subject.installs:
        if _is_plugin_output(output.data, output.cite) and values.dig(output.data, "location|target|command"):
            yield output.cite


def _repeated_install(subject: Subject) -> Found:
    yield from (o.cite for o in subject.installs if "already" in values.string(o.data, "summary|warning"))
    done = [command for command in subject.ran("harness:install") if command.exit_code == 0]
    times = Counter(command.argv for command in done)
    yield from (command.cite for command in reversed(done) if times[command.argv] > 1)


def _manager(verb: str) -> Probe:
    return Probe(f"a plugin {verb} command", _MANAGER_OUTPUT, ran(f"{_MUX}plugins? {verb} "))


def _codex_manager_install(subject: Subject) -> Found:
    return (c.cite for c in subject.plugin_commands if "install" in c.argv and "codex" in c.argv)


def _gated_manager_command(subject: Subject) -> Found:
    for command in subject.plugin_commands:
        is_gated = any(word in AGENTS and AGENTS[word].gated for word in command.argv)
        if is_gated and command.exit_code == 0:
            yield command.cite


def is_capability_error(text: str) -> bool:
    return "capability" in text.lower() or "supportsPlugins" in text


def _capability_error(subject: Subject) -> Found:
    yield from (r for r in subject.scenario.documents(agent_mux.AGENT_REFUSAL) if is_capability_error(r.text))
    for command in subject.plugin_commands:
        if command.exit_code and is_capability_error(command.stdout + command.stderr):
            yield command.cite


def _capability_check(subject: Subject) -> Found:
    yield from (r for r in subject.scenario.documents(agent_mux.AGENT_RESULT) if "supportsPlugins" in r.text)
    yield subject.declares("capabilityGate", "capabilityGates")
    # P4 provokes the error on purpose, which is its check.
    if any(id.upper() == "P4" for id in subject.claims):
        yield from _capability_error(subject)


def _capability_skip(subject: Subject) -> Found:
    yield from _capability_error(subject)
    if (test := subject.test) and is_capability_error(test.record.string("skipReason")):
        yield Cite(test.record, "skipReason")


def _command_results(subject: Subject) -> Found:
    commands = subject.scenario.commands
    if unfinished := [command for command in commands if command.exit_code is None]:
        yield Proof("missing", f"{unfinished[0].line} has no exit code", unfinished[0].cite)
    yield from (command.cite for command in reversed(commands))
    yield from (output.cite for output in subject.installs)
    yield from subject.scenario.documents(agent_mux.AGENT_RESULT, agent_mux.AGENT_REFUSAL)


PROBES = {
    "agent-run-id": Probe("the agent-mux run ID", EVENT_LOG, _run_id),
    "agent-session-id": Probe("the agent-mux session ID", EVENT_LOG, _session_id),
    "invocation": Probe(
        "a record of the invocation",
        f"a JSON file with command, {', '.join(_INVOCATION_FIELDS)}",
        _invocation,
    ),
    "agent-command": Probe("an amux launch or run command", "commands.jsonl", ran(f"{_MUX}(?:launch|run) ")),
    "event-log": Probe("the gateway's event log", EVENT_LOG, _event_log, _STUB),
    "agent-ending": Probe("run.finalized or run_result", EVENT_LOG, _ending, _STUB),
    "agent-completed": Probe("a completed agent-mux session", EVENT_LOG, _completed, _STUB),
    "session-start": Probe(
        "an agent-mux session_start", EVENT_LOG, _event("session_start", "session_resume"), _STUB
    ),
    "session-end": Probe("an agent-mux session_end", EVENT_LOG, _event("session_end"), _STUB),
    "prompt": Probe("the prompt", EVENT_LOG, lambda subject: (cite for _, cite in subject.prompts)),
    "plugin-prompt": Probe("a /babysitter: command", EVENT_LOG, lambda subject: [subject.plugin_prompt]),
    "plugin-dispatch": Probe("the plugin's dispatch", EVENT_LOG, _dispatch, _STUB),
    "tool-result": Probe("a tool result or reply", EVENT_LOG, _tool_result, _STUB),
    "gateway-stop-decision": Probe("the gateway's stop decision", EVENT_LOG, _gateway_stop),
    "is-claude": Probe("Claude as the agent", "", _is("claude")),
    "is-codex": Probe("Codex as the agent", "", _is("codex")),
    "harness-install": Probe(
        "the harness's install output", _INSTALL_OUTPUT, _install(plugin=False, well=True)
    ),
    "plugin-install": Probe("the plugin's install output", _INSTALL_OUTPUT, _install(plugin=True, well=True)),
    "ran-harness-install": Probe("harness:install", "", _install(plugin=False, well=False)),
    "ran-plugin-install": Probe("harness:install-plugin", "", _install(plugin=True, well=False)),
    "install-plan": Probe("a dry run's install plan", _INSTALL_OUTPUT, _install_plan),
    "plugin-target": Probe("the plugin's target", _INSTALL_OUTPUT, _plugin_target),
    "repeated-install": Probe("a repeated install", "the output of a second install", _repeated_install),
    "install-dry-run": Probe("amux install --dry-run", "commands.jsonl", ran(f"{_MUX}install .*--dry-run")),
    "matrix-summary": Probe(
        "the lane's summary", "<runtime>-<agent>-summary.json", documents(live_stack.NO_MODEL_SUMMARY)
    ),
    **{f"manager-{verb}": _manager(verb) for verb in ("list", "install", "uninstall", "update")},
    "codex-manager-install": Probe("a Codex plugin install", "", _codex_manager_install),
    "gated-manager-command": Probe("a plugin command for a gated agent", "", _gated_manager_command),
    "capability-error": Probe(
        "a capability error from an agent without plugins", _MANAGER_OUTPUT, _capability_error
    ),
    "capability-check": Probe(
        "a check of supportsPlugins", "the adapter's capabilities, as amux prints them", _capability_check
    ),
    "capability-skip": Probe("a skip that cites the capability gate", "", _capability_skip),
    "command-results": Probe(
        "each command's result", "commands.jsonl with argv and exitCode", _command_results
    ),
}
