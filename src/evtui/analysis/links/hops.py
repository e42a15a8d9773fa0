"""Follows a session ID through each place (hop) that records it, from the gateway to the stop log."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

from evtui.analysis.links.chains import Chain
from evtui.formats.agents.agent_mux import GATEWAY
from evtui.formats.format import Layer
from evtui.formats.identifiers import usable
from evtui.model.agent.session import Session
from evtui.model.facts import Cite
from evtui.model.hooks.logs import CliLogLine, EnvExport
from evtui.model.hooks.session_state import SessionFile, StopLine

State = Literal["same", "changed", "lost", "failed", "unrecorded"]
"""The state of a hop. `failed` means that the ID is right, but the hop does not lead from it to the run."""


@dataclass(frozen=True, slots=True)
class SessionSources:
    """A scenario's session files and log lines, by session ID (or by run ID, for `files_of_run`)."""

    files: Mapping[str, Sequence[SessionFile]]
    files_of_run: Mapping[str, Sequence[SessionFile]]
    stop_lines: Mapping[str, Sequence[StopLine]]
    bootstraps: Mapping[str, Sequence[CliLogLine]]
    exports: Mapping[str, Sequence[EnvExport]]


class RecordedId(NamedTuple):
    """The session ID in one record. `session` is empty if the record should have an ID and does not."""

    session: str
    cite: Cite
    note: str = ""
    has_failed: bool = False


@dataclass(frozen=True, slots=True)
class HopKind:
    """A place that a session ID passes through."""

    name: str
    layer: Layer
    read: Callable[[Chain, SessionSources], Iterator[RecordedId]]
    loss: str = ""
    """The message for an ID that is lost here, if that keeps the ID from reaching `run:create`."""
    breaks_alone: bool = True
    """False if the ID can bypass this hop, so that a fault here alone is not a break."""


@dataclass(frozen=True, slots=True)
class Hop:
    kind: HopKind
    state: State
    value: str = ""
    cite: Cite | None = None
    note: str = ""

    @property
    def name(self) -> str:
        return self.kind.name


def _prefer_own(sessions: dict[str, Cite], chain: Chain) -> list[RecordedId]:
    """Returns those of `sessions` that are the chain's, or else all. A run may pass through several sessions."""
    recorded_ids = [RecordedId(session, cite) for session, cite in sessions.items()]
    return [seen for seen in recorded_ids if seen.session in chain.sessions] or recorded_ids


def _in_session_logs(hop: str, chain: Chain, sources: SessionSources) -> Iterator[RecordedId]:
    for run in chain.agent_runs:
        if run.producer.hop == hop:
            yield from _prefer_own(run.sessions, chain)


def _in_native_payloads(chain: Chain, sources: SessionSources) -> Iterator[RecordedId]:
    for hook in chain.hooks:
        if hook.payload and (session := hook.payload.session):
            yield RecordedId(session, session.cite)


def _in_normalized_events(chain: Chain, sources: SessionSources) -> Iterator[RecordedId]:
    for hook in chain.hooks:
        if hook.event or hook.log or (hook.env and hook.session):
            yield RecordedId(hook.session, hook.session_cite)


def _in_handler_envs(chain: Chain, sources: SessionSources) -> Iterator[RecordedId]:
    for hook in chain.hooks:
        if hook.env:
            yield RecordedId(usable(hook.env.session), hook.env.session.cite)


def _in_tool_shell(chain: Chain, sources: SessionSources) -> Iterator[RecordedId]:
    for session in reversed(chain.all_sessions):
        if lines := sources.bootstraps.get(session):
            if exported := [line for line in lines if line.propagated.value is not False]:
                yield RecordedId(session, exported[-1].propagated.cite)
            else:
                yield RecordedId("", lines[-1].propagated.cite, "propagated: false")
            return
        if exports := sources.exports.get(session):
            yield RecordedId(session, exports[-1].session.cite)
            return


def _in_binding(chain: Chain, sources: SessionSources) -> Iterator[RecordedId]:
    if chain.run and (binding := chain.run.binding):
        source = f"from {binding.source}" if binding.source else ""
        yield RecordedId(binding.session, binding.session_cite, binding.error or source, bool(binding.error))


def _in_session_files(chain: Chain, sources: SessionSources) -> Iterator[RecordedId]:
    files = sources.files_of_run.get(chain.run.id, ()) if chain.run else ()
    files = files or [file for session in chain.all_sessions for file in sources.files.get(session, ())]
    for file in [file for file in files if file.session in chain.sessions] or files:
        note = f"names run {file.run}" if file.run else "names no run"
        is_inactive = file.active.value is False
        has_failed = _needs_the_hook(chain) and (is_inactive or not _is_unfinished(chain, file.resolved_run))
        yield RecordedId(
            file.session,
            file.run.cite,
            f"{note}, inactive" if has_failed and is_inactive else note,
            has_failed,
        )


def _in_journal(chain: Chain, sources: SessionSources) -> Iterator[RecordedId]:
    if not (run := chain.run):
        return
    yield from _prefer_own(run.journal_sessions, chain)
    if not run.journal_sessions and run.creation and run.binding and not run.binding.session:
        yield RecordedId("", run.creation.details)


def _in_stop_log(chain: Chain, sources: SessionSources) -> Iterator[RecordedId]:
    lines = [line for session in chain.all_sessions for line in sources.stop_lines.get(session, ())]
    if lines:
        last = lines[-1]
        is_since = chain.run is not None and (last.ts or 0) >= (chain.run.updated or 0) // 1000 * 1000
        has_failed = _needs_the_hook(chain) and is_since and (last.has_failed_lookup or last.is_error)
        yield RecordedId(last.session, last.cite, last.message, has_failed)


def _needs_the_hook(chain: Chain) -> bool:
    """True if the chain has an unfinished run. Without one, the stop hook is right to find no run."""
    return chain.run is not None and not (chain.run.has_ended or chain.run.is_bare)


def _is_unfinished(chain: Chain, id: str) -> bool:
    return any(run.id == id and not run.has_ended for run in chain.runs)


STOP_LOG = HopKind("stop log", "sdk", _in_stop_log)
_AFTER_THE_AGENT = (
    HopKind("native payload", "hooks", _in_native_payloads, "the hooks' native payload lacks it"),
    HopKind("normalized event", "hooks", _in_normalized_events, "the hooks' normalized events lack it"),
    HopKind("handler env", "hooks", _in_handler_envs, "the handler's environment lacks it"),
    HopKind(
        "tool shell",
        "hooks",
        _in_tool_shell,
        "the hooks had it but never exported it to the tool shell (propagated: false)",
        breaks_alone=False,
    ),
    HopKind("run binding", "sdk", _in_binding),
    HopKind("session file", "sdk", _in_session_files),
    HopKind("journal", "sdk", _in_journal),
    STOP_LOG,
)


def hop_kinds(agent_runs: Sequence[Session]) -> list[HopKind]:
    """Returns the hops in order: the gateway, each other producer in `agent_runs`, then the hooks and the SDK."""
    layers: dict[str, Layer] = {GATEWAY.hop: "agent-mux"}
    for run in agent_runs:
        layers.setdefault(run.producer.hop, "agent")
    session_logs = [HopKind(name, layer, partial(_in_session_logs, name)) for name, layer in layers.items()]
    return [*session_logs, *_AFTER_THE_AGENT]


def read_hop(kind: HopKind, chain: Chain, sources: SessionSources) -> Hop:
    """Returns the hop with its first wrong session ID, or with its first ID if all are right."""
    recorded = list(kind.read(chain, sources))
    for seen in recorded:
        if seen.session not in chain.sessions:
            return Hop(kind, "changed" if seen.session else "lost", seen.session, seen.cite, seen.note)
    if not recorded:
        return Hop(kind, "unrecorded")
    seen = recorded[0]
    return Hop(kind, "failed" if seen.has_failed else "same", seen.session, seen.cite, seen.note)


def first_break(found: Sequence[Hop]) -> Hop | None:
    broken = [hop for hop in found if hop.state in ("changed", "lost")]
    return next((hop for hop in broken if hop.kind.breaks_alone or len(broken) > 1), None)
