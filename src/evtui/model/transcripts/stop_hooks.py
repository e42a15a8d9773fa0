"""What a transcript shows of the Babysitter stop hook at the end of its last turn."""

import re

from evtui import values
from evtui.formats.agents.codex import HOOK_SETTINGS
from evtui.model.facts import Cite, Text
from evtui.model.scenario import Scenario
from evtui.model.sessions import stops
from evtui.model.transcripts.firings import Firing, HookReport, names_babysitter
from evtui.model.transcripts.stakes import Stake

_LAST_CODEX_WITHOUT_TRUST = (0, 125, 0)


def stop_firings(scenario: Scenario, stake: Stake) -> list[Firing]:
    return [firing for firing in scenario.firings_of[stake.transcript] if firing.is_stop]


def last_failure(scenario: Scenario, stake: Stake) -> HookReport | None:
    """Of Babysitter's hook, if it has not worked since, and the run has not moved since."""
    ours = [firing for firing in stop_firings(scenario, stake) if firing.is_babysitters]
    if not ours or stake.run is None or (ours[-1].ended or 0) < (stake.run.progressed or 0):
        return None
    return ours[-1].babysitters_failure


def at_the_end(scenario: Scenario, stake: Stake) -> list[Firing]:
    """After the model's last act."""
    last_act = stake.ending.last_act
    during = range(last_act.record + 1 if last_act else 0, stake.steps[-1].record + 1)
    return [firing for firing in stop_firings(scenario, stake) if firing.lead.event.id in during]


def left_a_trace(scenario: Scenario, stake: Stake) -> bool:
    """Whether anything shows that Babysitter's hook started after the last reply."""
    run, last_act = stake.run, stake.ending.last_act
    if (
        run is None
        or last_act is None
        or any(firing.is_babysitters for firing in at_the_end(scenario, stake))
    ):
        return True
    since, chain = stops.as_logged(last_act.ts or run.updated), scenario.chain_of[stake.transcript]
    return bool(
        any((stop.ts or 0) >= since for each in stake.runs for stop in each.stops)
        or any(hook.is_stop and (hook.ts or since) >= since for hook in chain.hooks)
        or stops.lines_since(scenario, [*chain.all_sessions, *scenario.bound[run]], since)
        or stops.cut_short(scenario, run)
        or stops.crashes(scenario, run)
    )


def records_every_stop(stake: Stake) -> bool:
    since = stake.transcript.producer.records_stops_since
    return bool(since) and _version(stake) >= since


def _version(stake: Stake) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d{1,6}", stake.transcript.version)[:3])


def needs_trust(stake: Stake) -> bool:
    """Whether its harness skips a hook until the user has reviewed it."""
    is_old = () < _version(stake) <= _LAST_CODEX_WITHOUT_TRUST
    return stake.transcript.adapter == "codex" and not is_old


def registered_command(scenario: Scenario, stake: Stake) -> Text | None:
    """In Codex's settings as they are today. Empty, if they were captured and have none."""
    captured = scenario.documents(HOOK_SETTINGS)
    if not captured or not needs_trust(stake):
        return None
    for settings in captured:
        for path, value in values.leaves(settings.get("hooks.Stop"), "hooks.Stop"):
            if isinstance(value, str) and names_babysitter(value):
                return Text(value, Cite(settings, path))
    return Text("", Cite(captured[0], "hooks"))
