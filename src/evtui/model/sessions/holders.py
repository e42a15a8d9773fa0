"""Earlier runs that kept a session, so that a later run did not get it."""

import re
from typing import NamedTuple

from evtui.model.facts import Cite
from evtui.model.scenario import Scenario
from evtui.model.sdk.runs import SdkRun

_ULID = re.compile(r"\b[0-9A-HJKMNP-TV-Z]{26}\b")


class Holder(NamedTuple):
    session: str
    run_id: str
    run: SdkRun | None
    """None if it is not in the evidence."""
    cite: Cite


def holder(scenario: Scenario, run: SdkRun) -> Holder | None:
    binding, known = run.binding, scenario.remember(_runs_by_id)
    sessions = [binding.session] if binding else list(run.journal_sessions)
    refusal = binding.error if binding else ""
    never_began = not (run.has_ended or run.stops or run.effects)
    for session in filter(None, sessions):
        for file in scenario.sessions.files.get(session, ()):
            old = known.get(file.run)
            is_earlier = old is not None and (old.created or 0) < (run.created or 0)
            is_blamed = file.run not in ("", run.id) and file.run in refusal
            if is_blamed or (is_earlier and never_began):
                return Holder(session, file.run, old, file.run.cite)
    if binding and binding.session:
        for id in _ULID.findall(refusal):
            if id != run.id:
                return Holder(binding.session, id, known.get(id), binding.error_cite)
    return None


def _runs_by_id(scenario: Scenario) -> dict[str, SdkRun]:
    return {run.id: run for run in scenario.sdk_runs}
