"""Probes for the Babysitter SDK and babysitter-agent."""

from collections.abc import Callable, Iterator

from evtui.analysis.runner.uploads import Stub
from evtui.audit.probes.probe import Finder, Found, Probe, Proof, ran, reported_id
from evtui.audit.prohibitions import agent_name
from evtui.audit.subject import Subject
from evtui.model.facts import Cite
from evtui.model.runner.commands import Program
from evtui.model.runner.live import IdName
from evtui.model.sdk.outputs import CreateOutput, IterateOutput, PostOutput, TaskListOutput, of_kind
from evtui.model.sdk.reports import stages_not_shown
from evtui.model.sdk.runs import SdkRun
from evtui.text import count, listing

RUN_FOLDER = ".a5c/runs/<run>/"
_RUN_SUMMARY = "the --json output of run:create and run:iterate, or babysitter-run-<run>.json"
_TASK_SUMMARY = "the --json output of task:list --pending and task:post, or babysitter-tasks-<run>.json"
_PROGRESS = "babysitter-agent's --json output"
_RUN_STUBS, _TASK_STUBS = (Stub.RUN,), (Stub.TASK,)


def _in_sdk_run(find: Callable[[SdkRun], Found]) -> Finder:
    return lambda subject: find(subject.run) if subject.run else ()


def _run_id(subject: Subject) -> Found:
    if run := subject.run:
        yield Proof("met", run.id, run.metadata.cite if run.metadata else run.cite)
    yield from reported_id(subject, IdName.SDK_RUN)


def _effect_ids(subject: Subject) -> Found:
    if run := subject.run:
        for effect in run.effects.values():
            yield Proof("met", count(len(run.effects), "effect"), effect.cite)
        yield from (line.cite for line in run.progress if line.effect_id)
        if run.ending:
            yield Proof("not_applicable", "the SDK run ended without requesting an effect")
    yield from reported_id(subject, IdName.EFFECT)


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
    evidence, declaration = chain.run_evidence.get(run), subject.scenario.declaration
    # A join that rests only on the test's own declaration is not proof.
    if evidence and not (declaration and evidence.cites[0].record == declaration.record):
        yield Proof("met", evidence.reason, evidence.cites[0])
    yield Proof("missing", f"nothing joins SDK run {run.id} to session {chain.session}", run.cite)


def _ending(subject: Subject) -> Found:
    if (run := subject.run) and run.has_ended:
        cite = run.outcome_cite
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
        yield Proof("missing", f"the SDK run's state is {run.state}", run.cite)


def _completion_proof(run: SdkRun) -> Found:
    if run.state == "completed":
        proofs = [output.completion_proof for output in run.outputs]
        if run.metadata:
            proofs.append(run.metadata.completion_proof)
        yield from (proof.cite for proof in proofs if proof)
    yield from (found for found in _completed(run) if isinstance(found, Proof))


def _folder(run: SdkRun) -> Found:
    parts = {
        "run.json": run.metadata,
        "journal/": run.journal,
        "tasks/": not run.effects or any(effect.files for effect in run.effects.values()),
    }
    lacking = [name for name, found in parts.items() if not found]
    if run.home is None:
        return
    if lacking:
        yield Proof("missing", f"the run folder has no {listing(lacking)}", run.cite)
    yield run.metadata


def _iterations(run: SdkRun) -> Found:
    yield from (output.cite for output in of_kind(IterateOutput, run.outputs))
    for output in of_kind(CreateOutput, run.outputs):
        if output.first_iteration and not run.has_ended:
            yield output.first_iteration.cite


def _for_each_effect(run: SdkRun, shown: dict[str, Cite], what: str) -> Found:
    """Checks that `shown` has every posted effect. Sleeps and cancelled effects are never posted."""
    posted = [e for e in run.effects.values() if e.status in ("ok", "error") and not e.is_sleep]
    lacking = [effect for effect in posted if effect.id not in shown]
    if shown and lacking:
        detail = f"{len(lacking):,} of {count(len(posted), 'resolved effect')} have no {what}"
        yield Proof("missing", detail, lacking[0].cite)
    yield from shown.values()


def _pending_lists(run: SdkRun) -> Found:
    listed = {
        id: output.cite for output in of_kind(TaskListOutput, run.outputs) for id in output.pending_effect_ids
    }
    return _for_each_effect(run, listed, "pending list")


def _posts(run: SdkRun) -> Found:
    posted = {
        id: output.cite for output in of_kind(PostOutput, run.outputs) for id in output.possible_effect_ids
    }
    return _for_each_effect(run, posted, "task:post output")


def _results(run: SdkRun) -> Found:
    results = {id: effect.result.cite for id, effect in run.effects.items() if effect.result}
    return _for_each_effect(run, results, "result.json")


def _progress(run: SdkRun) -> Found:
    for first in run.progress[:1]:
        if lacking := stages_not_shown(run.progress):
            yield Proof("missing", f"the progress does not show {listing(lacking)}", first.cite)
        yield first


def _backend(subject: Subject) -> Iterator[Proof]:
    """Yields a proof for each backend that babysitter-agent ran on, with the backend's name as its detail."""
    if subject.run:
        for line in subject.run.progress:
            if line.harness:
                yield Proof("met", agent_name(line.harness), line.harness.cite)
    for command in subject.ran(Program.BABYSITTER_AGENT):
        if command.harness:
            yield Proof("met", agent_name(command.harness), command.cite)


def _backend_where(test: Callable[[str], bool]) -> Finder:
    def find(subject: Subject) -> Found:
        for backend in _backend(subject):
            yield backend if test(backend.detail) else Proof("missing", f"the backend is {backend.detail}")

    return find


def _agent_runs_of_backend(subject: Subject) -> Found:
    backends = {backend.detail for backend in _backend(subject)}
    return (run.cite for run in subject.scenario.agent_runs if agent_name(run.adapter) in backends)


def _process_digest(run: SdkRun) -> Found:
    for record in (run.metadata, run.creation):
        if record and record.process_digest:
            yield record.process_digest.cite


PROBES = {
    "sdk-run-id": Probe("the SDK run ID", RUN_FOLDER, _run_id),
    "effect-ids": Probe("the effect IDs", RUN_FOLDER, _effect_ids),
    "run-session-id": Probe("the SDK run's session ID", "the session file in .a5c/state/", _run_session),
    "session-joins-run": Probe("a join from the session to the SDK run", _RUN_SUMMARY, _joined),
    "sdk-ending": Probe("a terminal state in the SDK's journal", RUN_FOLDER, _ending, _RUN_STUBS),
    "run-completed": Probe("a completed SDK run", RUN_FOLDER, _in_sdk_run(_completed), _RUN_STUBS),
    "completion-proof": Probe("the completion proof", RUN_FOLDER, _in_sdk_run(_completion_proof), _RUN_STUBS),
    "run-folder": Probe("the run folder", RUN_FOLDER, _in_sdk_run(_folder), _RUN_STUBS),
    "create-output": Probe(
        "run:create output",
        _RUN_SUMMARY,
        _in_sdk_run(lambda run: (output.cite for output in of_kind(CreateOutput, run.outputs))),
    ),
    "iterate-output": Probe("run:iterate output", _RUN_SUMMARY, _in_sdk_run(_iterations), _RUN_STUBS),
    "pending-lists": Probe(
        "task:list --pending output", _TASK_SUMMARY, _in_sdk_run(_pending_lists), _TASK_STUBS
    ),
    "post-outputs": Probe("task:post output", _TASK_SUMMARY, _in_sdk_run(_posts), _TASK_STUBS),
    "posted-results": Probe("posted task results", RUN_FOLDER, _in_sdk_run(_results), _TASK_STUBS),
    "runtime-command": Probe(
        "the babysitter-agent command", "commands.jsonl", ran(Program.BABYSITTER_AGENT, must_succeed=False)
    ),
    "progress": Probe("babysitter-agent's progress", _PROGRESS, _in_sdk_run(_progress)),
    "backend": Probe("the selected backend", _PROGRESS, _backend),
    "on-agent-core": Probe(
        "the agent-core backend", _PROGRESS, _backend_where(lambda name: name == "agent-core")
    ),
    "on-pi": Probe("the pi backend", _PROGRESS, _backend_where(lambda name: name == "pi")),
    "on-external-harness": Probe(
        "an external harness as the backend",
        _PROGRESS,
        _backend_where(lambda name: name not in ("agent-core", "pi")),
    ),
    "bridged-backend": Probe("an agent-mux run of the backend", "", _agent_runs_of_backend),
    "process-digest": Probe(
        "the digest of the Babysitter process file",
        "run.json with processCodeHash",
        _in_sdk_run(_process_digest),
    ),
}
