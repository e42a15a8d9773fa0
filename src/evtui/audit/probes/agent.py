"""Probes for agent-mux: agent runs, sessions, installs and the plugin manager."""

from collections import Counter

from evtui.analysis.runner.uploads import Stub, lane_summaries
from evtui.audit.probes.probe import Finder, Found, Probe, Proof, ran, reported_id, synthesized_id_proof
from evtui.audit.prohibitions import AGENTS, agent_name
from evtui.audit.subject import Subject
from evtui.formats.events import Kind
from evtui.formats.identifiers import is_synthesized_run_id
from evtui.model.runner import amux
from evtui.model.runner.commands import Program
from evtui.model.runner.live import IdName
from evtui.text import listing

EVENT_LOG = "agent-mux-events-<run>.ndjson"
_INSTALL_OUTPUT = "the --json output of harness:install and harness:install-plugin"
_MANAGER_OUTPUT = "each amux plugin command in commands.jsonl"
_EVENT_LOG_STUBS = (Stub.AGENT_EVENTS,)
_MANAGER_COMMANDS = {
    "list": Program.AMUX_PLUGIN_LIST,
    "install": Program.AMUX_PLUGIN_INSTALL,
    "uninstall": Program.AMUX_PLUGIN_UNINSTALL,
    "update": Program.AMUX_PLUGIN_UPDATE,
}


def _run_id(subject: Subject) -> Found:
    if run := subject.agent_run:
        yield Proof("met", run.id, run.cite)
    ids = [(str(invocation.agent_run), invocation.cite) for invocation in amux.invocations(subject.scenario)]
    ids += [(trace.agent_run, trace.cite) for trace in subject.scenario.traces]
    for id, cite in ids:
        if id:
            yield (
                synthesized_id_proof(IdName.AGENT_RUN, id, cite)
                if is_synthesized_run_id(id)
                else Proof("met", id, cite)
            )
    yield from reported_id(subject, IdName.AGENT_RUN)


def _session_id(subject: Subject) -> Found:
    if run := subject.agent_run:
        yield from (Proof("met", session, cite) for session, cite in run.sessions.items())
    for invocation in amux.invocations(subject.scenario):
        if invocation.session:
            yield Proof("met", invocation.session, invocation.cite)
    yield from reported_id(subject, IdName.SESSION)


def _invocation(subject: Subject) -> Found:
    for invocation in amux.invocations(subject.scenario):
        if lacking := invocation.lacking_fields:
            yield Proof("missing", f"the record has no {listing(lacking, 6)}", invocation.cite)
        yield invocation
    for command in subject.scenario.commands:
        if command.starts_agent and not command.is_dry_run:
            yield Proof("missing", "there is a command line, but no prompt digest or run ID", command.cite)


def _event_log(subject: Subject) -> Found:
    run = subject.agent_run
    if not run or not run.log or not run.extent:
        return
    if not run.log.format.seq:
        source = "the output of run --json" if run.producer.shares_file else f"the {run.producer.hop}"
        yield Proof("missing", f"{source} has no seq to order it", run.cite)
    yield Proof("violated", "its seq has a break", run.cite) if run.breaks else run.cite


def _ending(subject: Subject) -> Found:
    if (run := subject.agent_run) and run.exit_reason:
        yield Proof("met", f"{run.label} ended as {run.exit_reason}", run.cite)


def _completed(subject: Subject) -> Found:
    if (run := subject.agent_run) and run.has_completed:
        yield run.cite


def _event(kind: Kind) -> Finder:
    return lambda subject: subject.agent_run.of_kind(kind) if subject.agent_run else ()


def _dispatch(subject: Subject) -> Found:
    yield from _event("plugin_dispatch")(subject)
    # Few adapters report the dispatch, but a run that the session created shows it.
    if subject.plugin_prompt and subject.chain:
        proofs = (evidence.cites[0] for evidence in subject.chain.run_evidence.values())
        yield from (cite for cite in proofs if cite.record.format.producer)


def _tool_result(subject: Subject) -> Found:
    if run := subject.agent_run:
        yield from run.sdk_results
        yield run.last_event("result", "reply")


def _gateway_stop(subject: Subject) -> Found:
    decision = subject.agent_run.last_event("hook") if subject.agent_run else None
    if decision and decision.name.lower() == "stop":
        yield decision


def _agent_is(name: str) -> Finder:
    def find(subject: Subject) -> Found:
        if agent_name(subject.agent) == name:
            yield Proof("met")
        elif subject.agent:
            yield Proof("missing", f"the agent is {subject.agent}, not {name}")

    return find


def _install(*, plugin: bool, must_succeed: bool) -> Finder:
    """Returns a finder of installs: any successful one if `must_succeed`, else any run of the SDK's command."""
    programs = [Program.SDK_INSTALL_PLUGIN if plugin else Program.SDK_INSTALL_HARNESS]
    if must_succeed:
        programs.append(Program.AMUX_PLUGIN_INSTALL if plugin else Program.AMUX_INSTALL)

    def find(subject: Subject) -> Found:
        yield from (
            command.cite for command in subject.ran(*programs) if command.has_succeeded or not must_succeed
        )
        if subject.ran(Program.SDK_INSTALL):
            return
        for install in subject.installs:
            if install.is_plugin_install == plugin and (install.reports_no_error or not must_succeed):
                yield install.cite

    return find


def _install_plan(subject: Subject) -> Found:
    return (install.cite for install in subject.installs if install.is_dry_run)


def _plugin_target(subject: Subject) -> Found:
    return (
        install.cite
        for install in subject.installs
        if install.is_plugin_install and install.has_install_location
    )


def _repeated_install(subject: Subject) -> Found:
    yield from (install.cite for install in subject.installs if install.was_already_installed)
    succeeded = [command for command in subject.ran(Program.SDK_INSTALL) if command.exit_code == 0]
    counts = Counter(command.argv for command in succeeded)
    yield from (command.cite for command in reversed(succeeded) if counts[command.argv] > 1)


def _codex_manager_install(subject: Subject) -> Found:
    return (c.cite for c in subject.plugin_commands if "install" in c.argv and "codex" in c.argv)


def _gated_manager_command(subject: Subject) -> Found:
    for command in subject.plugin_commands:
        is_gated = any(word in AGENTS and AGENTS[word].gated for word in command.argv)
        if is_gated and command.exit_code == 0:
            yield command.cite


def _capability_error(subject: Subject) -> Found:
    yield from (each for each in amux.refusals(subject.scenario) if amux.is_capability_error(each.text))
    for command in subject.plugin_commands:
        if command.exit_code and amux.is_capability_error(command.output):
            yield command.cite


def _capability_check(subject: Subject) -> Found:
    yield from (result for result in amux.results(subject.scenario) if result.reports_plugin_support)
    yield subject.capability_gate
    # Permutation P4 provokes the capability error on purpose, and that counts as its check.
    if any(id.upper() == "P4" for id in subject.claims):
        yield from _capability_error(subject)


def _capability_skip(subject: Subject) -> Found:
    yield from _capability_error(subject)
    if (test := subject.test) and amux.is_capability_error(test.skip_reason):
        yield test.skip_reason.cite


def _command_results(subject: Subject) -> Found:
    commands = subject.scenario.commands
    if unfinished := [command for command in commands if command.exit_code is None]:
        yield Proof("missing", f"{unfinished[0].line} has no exit code", unfinished[0].cite)
    yield from (command.cite for command in reversed(commands))
    yield from (install.cite for install in subject.installs)
    yield from amux.results(subject.scenario)
    yield from amux.refusals(subject.scenario)


PROBES = {
    "agent-run-id": Probe("the agent-mux run ID", EVENT_LOG, _run_id),
    "agent-session-id": Probe("the agent-mux session ID", EVENT_LOG, _session_id),
    "invocation": Probe(
        "a record of the invocation",
        f"a JSON file with command, {', '.join(amux.INVOCATION_FIELDS)}",
        _invocation,
    ),
    "agent-command": Probe("an amux launch or run command", "commands.jsonl", ran(Program.AMUX_LAUNCH)),
    "event-log": Probe("the gateway's event log", EVENT_LOG, _event_log, _EVENT_LOG_STUBS),
    "agent-ending": Probe("run.finalized or run_result", EVENT_LOG, _ending, _EVENT_LOG_STUBS),
    "agent-completed": Probe("a completed agent-mux session", EVENT_LOG, _completed, _EVENT_LOG_STUBS),
    "session-start": Probe(
        "an agent-mux session_start", EVENT_LOG, _event("session_start"), _EVENT_LOG_STUBS
    ),
    "session-end": Probe("an agent-mux session_end", EVENT_LOG, _event("session_end"), _EVENT_LOG_STUBS),
    "prompt": Probe("the prompt", EVENT_LOG, lambda subject: (cite for _, cite in subject.prompts)),
    "plugin-prompt": Probe("a /babysitter: command", EVENT_LOG, lambda subject: [subject.plugin_prompt]),
    "plugin-dispatch": Probe("the plugin's dispatch", EVENT_LOG, _dispatch, _EVENT_LOG_STUBS),
    "tool-result": Probe("a tool result or reply", EVENT_LOG, _tool_result, _EVENT_LOG_STUBS),
    "gateway-stop-decision": Probe("the gateway's stop decision", EVENT_LOG, _gateway_stop),
    "is-claude": Probe("Claude as the agent", "", _agent_is("claude")),
    "is-codex": Probe("Codex as the agent", "", _agent_is("codex")),
    "harness-install": Probe(
        "the harness's install output", _INSTALL_OUTPUT, _install(plugin=False, must_succeed=True)
    ),
    "plugin-install": Probe(
        "the plugin's install output", _INSTALL_OUTPUT, _install(plugin=True, must_succeed=True)
    ),
    "ran-harness-install": Probe("harness:install", "", _install(plugin=False, must_succeed=False)),
    "ran-plugin-install": Probe("harness:install-plugin", "", _install(plugin=True, must_succeed=False)),
    "install-plan": Probe("a dry run's install plan", _INSTALL_OUTPUT, _install_plan),
    "plugin-target": Probe("the plugin's target", _INSTALL_OUTPUT, _plugin_target),
    "repeated-install": Probe("a repeated install", "the output of a second install", _repeated_install),
    "install-dry-run": Probe("amux install --dry-run", "commands.jsonl", ran(Program.AMUX_INSTALL_DRY_RUN)),
    "matrix-summary": Probe(
        "the lane's summary",
        "<runtime>-<agent>-summary.json",
        lambda subject: lane_summaries(subject.scenario),
    ),
    **{
        f"manager-{verb}": Probe(f"a plugin {verb} command", _MANAGER_OUTPUT, ran(program))
        for verb, program in _MANAGER_COMMANDS.items()
    },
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
