"""Reads agent runs from launchers' logs and from the gateway's index."""

from evtui.formats.agent_mux import GATEWAY_INDEX
from evtui.formats.agents.agent_mux import GATEWAY
from evtui.formats.events import RESULTS
from evtui.formats.harnesses import harness_of
from evtui.formats.identifiers import usable
from evtui.model.agent.events import agent_event
from evtui.model.agent.session import IndexRow, Session, fetch
from evtui.model.records import Records
from evtui.record import Artifact
from evtui.store import Store
from evtui.store.query import events
from evtui.store.query.calls import Calls
from evtui.store_values import ToolUse


def tool_use(runs: list[Session]) -> list[ToolUse]:
    """The calls of all the runs, summed up by tool in order of first use."""
    places = [run.place for run in runs if run.place]
    return Calls(runs[0].store, places).by_tool() if places else []


def read(records: Records) -> list[Session]:
    """Returns the agent runs, with agent-mux's first. A harness's own transcripts are not included."""
    formats = [format for format in events.formats(records.store) if not harness_of(format)]
    logs = [log for log in records.files(*formats) if log.has_events]
    logs.sort(key=lambda log: log.format.layer != "agent-mux")
    runs = [run for log in logs for run in _in_log(records.store, log)]
    _fetch_rare_events(records.store, runs)
    # A run that is also in a shared log is kept once, from the gateway's log, which has more detail.
    by_id: dict[str, Session] = {}
    for run in runs:
        by_id.setdefault(run.id, run)
    runs = [run for run in runs if by_id[run.id] is run or not run.producer.shares_file]
    # The index is shared by all runs, so it adds runs of its own only where no log was captured.
    has_logs = any(log.format.layer == "agent-mux" for log in logs)
    indexed = []
    for row in map(IndexRow, records.documents(GATEWAY_INDEX)):
        if row.run not in by_id and not has_logs:
            by_id[row.run] = Session(str(row.run), GATEWAY, records.store)
            indexed.append(by_id[row.run])
        if row.run in by_id:
            by_id[row.run].index = row
            if usable(row.session):
                by_id[row.run].sessions.setdefault(str(row.session), row.session.cite)
    return indexed + runs


def _in_log(store: Store, log: Artifact) -> list[Session]:
    producer = log.format.producer
    assert producer is not None
    ids = events.runs_in(store, log) if producer.shares_file else [log.ids.get("agent_run", log.name)]
    return [Session(id, producer, store, log) for id in ids]


def _fetch_rare_events(store: Store, runs: list[Session]) -> None:
    """Fills in each run's `fetched`, `sdk_results` and `sessions`, with one query for all runs."""
    wanted = {
        run: [*(row.record for row in run.held), *(each.record for each in run.stated("session"))]
        for run in runs
    }
    fetch(store, wanted)
    for run in runs:
        run.sdk_results = run.read([row for row in run.held if row.kind in RESULTS])
        for event in filter(None, (agent_event(run.fetched[each.record]) for each in run.stated("session"))):
            if usable(event.session):
                run.sessions[str(event.session)] = event.session.cite
