"""A session's ID, hop by hop from the gateway to the stop log."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from evtui.formats.identifiers import usable
from evtui.model.facts import Cite
from evtui.model.sessions.chains import Chain
from evtui.model.sessions.state import SessionFile, StopLine
from evtui.store import Record

State = Literal["same", "changed", "lost", "unrecorded"]
_Seen = tuple[str, Cite]


@dataclass(frozen=True, slots=True)
class Hop:
    name: str
    state: State
    value: str = ""
    cite: Cite | None = None
    note: str = ""


@dataclass(frozen=True, slots=True)
class SessionSources:
    """What all the chains of a scenario look sessions up in."""

    files: Mapping[str, Sequence[SessionFile]]
    files_of_run: Mapping[str, Sequence[SessionFile]]
    stop_lines: Mapping[str, Sequence[StopLine]]
    bootstraps: Mapping[str, Sequence[Record]]
    exports: Mapping[str, Sequence[Record]]


def hops(chain: Chain, sources: SessionSources) -> list[Hop]:
    run, hooks = chain.run, chain.hooks

    def hop(name: str, seen: Iterable[_Seen], note: str = "") -> Hop:
        """The first wrong value, or else the first."""
        found = list(seen)
        value, cite = next(
            (pair for pair in found if pair[0] not in chain.sessions), found[0] if found else ("", None)
        )
        state: State = (
            "unrecorded"
            if not found
            else "same"
            if value in chain.sessions
            else "changed"
            if value
            else "lost"
        )
        return Hop(name, state, value, cite, note if found else "")

    binding = run.binding if run else None
    bound = [(binding.session, binding.cite.at("sessionId"))] if binding else []
    journal = list(run.journal_sessions.items()) if run else []
    if run and run.creation and not journal and binding and not binding.session:
        journal = [("", Cite(run.creation, "data"))]
    # A run may pass through several sessions; it is enough that this is one of them.
    journal = [pair for pair in journal if pair[0] in chain.sessions] or journal
    files = sources.files_of_run.get(run.id, ()) if run else ()
    files = files or [file for session in chain.all_sessions for file in sources.files.get(session, ())]
    files = [file for file in files if file.session in chain.sessions] or files
    stops = [line for session in chain.all_sessions for line in sources.stop_lines.get(session, ())][-1:]
    return [
        hop("gateway", chain.agent_run.sessions.items() if chain.agent_run else ()),
        hop(
            "native payload",
            (
                (h.raw_session, h.raw_cite.at(h.raw_session_key))
                for h in hooks
                if h.raw_session and h.raw_cite
            ),
        ),
        hop(
            "normalized event",
            ((h.session, h.session_cite) for h in hooks if h.event or h.log or (h.env and h.session)),
        ),
        hop(
            "handler env",
            (
                (usable(h.env.string("AGENT_SESSION_ID")), Cite(h.env, "AGENT_SESSION_ID"))
                for h in hooks
                if h.env
            ),
        ),
        hop("tool shell", *_export(chain, sources)),
        hop(
            "run binding",
            bound,
            binding.error or (binding.source and f"from {binding.source}") if binding else "",
        ),
        hop(
            "session file",
            ((f.session, Cite(f.record, "run_id")) for f in files),
            _names(files[0]) if files else "",
        ),
        hop("journal", journal),
        hop(
            "stop log",
            ((s.session, Cite(s.record)) for s in stops),
            stops[0].record.string("message") if stops else "",
        ),
    ]


def _names(file: SessionFile) -> str:
    return f"names run {file.run}" if file.run else "names no run"


def _export(chain: Chain, sources: SessionSources) -> tuple[list[_Seen], str]:
    for session in reversed(chain.all_sessions):
        if lines := sources.bootstraps.get(session):
            exported = [line for line in lines if line.get("ctx.propagated") is not False]
            cite = Cite((exported or lines)[-1], "ctx.propagated")
            return [(session if exported else "", cite)], "" if exported else "propagated: false"
        if lines := sources.exports.get(session):
            return [(session, Cite(lines[-1], "AGENT_SESSION_ID"))], ""
    return [], ""


def first_break(found: Sequence[Hop]) -> Hop | None:
    """An ID that was not exported is no break if the run got it some other way."""
    broken = [hop for hop in found if hop.state in ("changed", "lost")]
    return next((hop for hop in broken if hop.name != "tool shell" or len(broken) > 1), None)
