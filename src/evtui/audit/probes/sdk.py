"""Evidence of the Babysitter SDK and babysitter-agent."""

from collections.abc import Callable

from evtui import values
from evtui.audit.probes.probe import Finder, Found, Probe, Proof, reported_id
from evtui.audit.prohibitions import agent_name
from evtui.audit.subject import Subject
from evtui.formats import live_stack, sdk_cli
from evtui.formats.format import Format
from evtui.model import Cite
from evtui.model.sdk.outputs import Output
from evtui.model.sdk.runs import SdkRun
from evtui.text import count, listing

RUN_FOLDER = ".a5c/runs/<run>/"
_RUN_SUMMARY = "the --json output of run:create and run:iterate, or babysitter-run-<run>.json"
_TASK_SUMMARY = "the --json output of task:list --pending and task:post, or babysitter-tasks-<run>.json"
_PROGRESS = "babysitter-agent's --json output"
_RUN_STUB, _TASK_STUB = (live_stack.RUN_STUB,), (live_stack.TASK_STUB,)
_RUNTIME = r"\b(?:babysitter-agent|agent-platform|genty)\S* "
_STAGES = {
    "run creation": ("run-created", "session_start"),
    "session binding": ("bound", "session_start"),
    "an iteration": ("iteration-start", "turn_start"),
    "an effect": ("effect", "tool_result"),
    "the ending": ("completed", "failed", "session_end"),
}


def _of_run(find: Callable[[SdkRun], Found]) -> Finder:
    return lambda subject: find(subject.run) if subject.run else ()


def _outputs(run: SdkRun, format: Format) -> list[Output]:
    return [output for output in run.outputs if output.format is format]


def _run_id(subject: Subject) -> Found:
    if run := subject.run:
        yield Proof("met", run.id, Cite(run.metadata) if run.metadata else run.cite)
    yield from reported_id(subject, "babysitterRunId")


def _effect_ids(subject: Subject) -> Found:
    if run := subject.run:
        for effect in run.effects.values():
            yield Proof("met", count(len(run.effects), "effect"), effect.cite)
        yield from (Cite(record) for record in run.progress if record.string("effectId|toolCallId"))
        if run.ending:
            yield Proof("not_applicable", "the run ended without requesting any")
    yield from reported_id(subject, "babysitterEffectId")


def _run_session(subject: Subject) -> Found:
    bound = subject.scenario.bound[subject.run] if subject.run else {}
    return (Proof("met", session, cite) for session, cite in bound.items())


def _joined(subject: Subject) -> Found:
    chain, run = subject.chain, subject.run
    if not (chain and chain.sessions and run):
        yield Proof("not_applicable", "one side was not captured")
        return
    bound = subject.scenario.bound[run]
    yield from (Proof("met", f"by session {id}", cite) for id, cite in bound.items() if id in chain.sessions)
    for id, cite in bound.items():
        yield Proof("violated", f"SDK run {run.id} is bound to session {id}, not {chain.session}", cite)
    if (tie := chain.run_ties.get(run)) and tie.cites[0].record.format is not live_stack.SCENARIO:
        yield Proof("met", tie.reason, tie.cites[0])
    yield Proof("missing", f"nothing ties SDK run {run.id} to session {chain.session}", run.cite)


def _ending(subject: Subject) -> Found:
    if (run := subject.run) and run.has_ended:
        cite = run.cite if run.ending or not run.reported else run.reported[1]
        if cite.record in run.progress:
            yield Proof("unproven", "only babysitter-agent says that the run ended, not the SDK", cite)
        yield Proof("met", f"SDK run {run.id} {run.state}", cite)
    elif run and run.journal:
        other = subject.agent_run.exit_reason if subject.agent_run else ""
        instead = " (only the agent-mux run ended)" if other else ""
        yield Proof("missing", f"SDK run {run.id} has no terminal event{instead}", run.cite)


def _completed(run: SdkRun) -> Found:
    if run.state == "completed":
        yield run.cite
    elif run.state != "unknown":
        yield Proof("missing", f"the run's state is {run.state}", run.cite)


def _completion_proof(run: SdkRun) -> Found:
    if run.state == "completed":
        yield from (o.cite.at("completionProof") for o in run.outputs if o.data.get("completionProof"))
        if run.metadata and run.metadata.get("completionProof"):
            yield Cite(run.metadata, "completionProof")
    yield from (found for found in _completed(run) if isinstance(found, Proof))


def _folder(run: SdkRun) -> Found:
    parts = {
        "run.json": run.metadata,
        "journal/": run.journal,
        "tasks/": not run.effects or any(effect.files for effect in run.effects.values()),
    }
    lacking = [name for name, found in parts.items() if not found]
    if run.home is not None:
        yield (
            Proof("missing", f"the run folder has no {listing(lacking)}", run.cite)
            if lacking
            else run.metadata
        )


def _iterations(run: SdkRun) -> Found:
    yield from (output.cite for output in _outputs(run, sdk_cli.CLI_RUN_ITERATE))
    for output in _outputs(run, sdk_cli.CLI_RUN_CREATE):
        if output.data.get("initialIteration") and not run.has_ended:
            yield output.cite.at("initialIteration")


def _for_each_effect(run: SdkRun, shown: dict[str, Cite], what: str) -> Found:
    """A sleep ends by itself, and a cancelled effect is never posted."""
    posted = [e for e in run.effects.values() if e.status in ("ok", "error") and e.kind != "sleep"]
    lacking = [effect for effect in posted if effect.id not in shown]
    if shown and lacking:
        detail = f"{len(lacking):,} of {count(len(posted), 'resolved effect')} have no {what}"
        yield Proof("missing", detail, lacking[0].cite)
    yield from shown.values()


def _pending_lists(run: SdkRun) -> Found:
    listed = {
        values.string(task, "effectId"): output.cite
        for output in _outputs(run, sdk_cli.CLI_TASK_LIST)
        for task in values.objects(output.data, "tasks")
        if values.string(task, "status") in ("requested", "pending", "")
    }
    return _for_each_effect(run, listed, "pending list")


def _posts(run: SdkRun) -> Found:
    posts = _outputs(run, sdk_cli.CLI_TASK_POST)
    posted = {
        step: output.cite
        for output in posts
        for step in values.string(output.data, "effectId|resultRef").replace("\\", "/").split("/")
    }
    return _for_each_effect(run, posted, "task:post output")


def _results(run: SdkRun) -> Found:
    results = {id: Cite(effect.result) for id, effect in run.effects.items() if effect.result}
    return _for_each_effect(run, results, "result.json")


def _progress(run: SdkRun) -> Found:
    seen = {record.type for record in run.progress}
    lacking = [stage for stage, types in _STAGES.items() if seen.isdisjoint(types)]
    for record in run.progress[:1]:
        yield (
            Proof("missing", f"the progress does not show {listing(lacking)}", Cite(record))
            if lacking
            else record
        )


def _backend(subject: Subject) -> Found:
    """What babysitter-agent ran on."""
    for record in subject.run.progress if subject.run else ():
        if harness := record.string("harness"):
            yield Proof("met", agent_name(harness), Cite(record, "harness"))
    for command in subject.ran(_RUNTIME):
        if "--harness" in command.argv[:-1]:
            yield Proof("met", agent_name(command.argv[command.argv.index("--harness") + 1]), command.cite)


def _on(test: Callable[[str], bool]) -> Finder:
    def find(subject: Subject) -> Found:
        for backend in _backend(subject):
            if isinstance(backend, Proof):
                yield (
                    backend if test(backend.detail) else Proof("missing", f"the backend is {backend.detail}")
                )

    return find


def _bridged(subject: Subject) -> Found:
    backends = {backend.detail for backend in _backend(subject) if isinstance(backend, Proof)}
    return (run.cite for run in subject.scenario.agent_runs if agent_name(run.adapter) in backends)


def _process_digest(run: SdkRun) -> Found:
    for record, path in ((run.metadata, "processCodeHash"), (run.creation, "data.processCodeHash")):
        if record and record.get(path):
            yield Cite(record, path)


PROBES = {
    "sdk-run-id": Probe("the SDK run ID", RUN_FOLDER, _run_id),
    "effect-ids": Probe("the effect IDs", RUN_FOLDER, _effect_ids),
    "run-session-id": Probe("the run's session ID", "the session file in .a5c/state/", _run_session),
    "session-joins-run": Probe("a join from the session to the SDK run", _RUN_SUMMARY, _joined),
    "sdk-ending": Probe("a terminal state in the SDK's journal", RUN_FOLDER, _ending, _RUN_STUB),
    "run-completed": Probe("a completed SDK run", RUN_FOLDER, _of_run(_completed), _RUN_STUB),
    "completion-proof": Probe("the completion proof", RUN_FOLDER, _of_run(_completion_proof), _RUN_STUB),
    "run-folder": Probe("the run folder", RUN_FOLDER, _of_run(_folder), _RUN_STUB),
    "create-output": Probe(
        "run:create output",
        _RUN_SUMMARY,
        _of_run(lambda run: (output.cite for output in _outputs(run, sdk_cli.CLI_RUN_CREATE))),
    ),
    "iterate-output": Probe("run:iterate output", _RUN_SUMMARY, _of_run(_iterations), _RUN_STUB),
    "pending-lists": Probe("task:list --pending output", _TASK_SUMMARY, _of_run(_pending_lists), _TASK_STUB),
    "post-outputs": Probe("task:post output", _TASK_SUMMARY, _of_run(_posts), _TASK_STUB),
    "posted-results": Probe("posted task results", RUN_FOLDER, _of_run(_results), _TASK_STUB),
    "runtime-command": Probe(
        "the babysitter-agent command",
        "commands.jsonl",
        lambda subject: (command.cite for command in subject.ran(_RUNTIME)),
    ),
    "progress": Probe("babysitter-agent's progress", _PROGRESS, _of_run(_progress)),
    "backend": Probe("the selected backend", _PROGRESS, _backend),
    "on-agent-core": Probe("the agent-core backend", _PROGRESS, _on(lambda name: name == "agent-core")),
    "on-pi": Probe("the pi backend", _PROGRESS, _on(lambda name: name == "pi")),
    "on-external-harness": Probe(
        "an external harness as the backend", _PROGRESS, _on(lambda name: name not in ("agent-core", "pi"))
    ),
    "bridged-backend": Probe("an agent-mux run of the backend", "", _bridged),
    "process-digest": Probe(
        "the process's digest", "run.json with processCodeHash", _of_run(_process_digest)
    ),
}
