"""Sessions whose work went nowhere, by their own transcripts."""

from collections.abc import Iterator

from evtui.model import Scenario
from evtui.model.transcripts import troubles
from evtui.model.transcripts.stakes import Stake, stakes
from evtui.rules.agent.sessions import cites_of, resuming, subjects
from evtui.rules.causes import Impact
from evtui.rules.phrases import gist, quote
from evtui.rules.rule import Observation, rule
from evtui.text import count

_MANY_FAILURES = 5


def _used_up_its_turns(stake: Stake) -> bool:
    return stake.matters and stake.ending.is_at_turn_limit


@rule(
    "agent.denied",
    "agent_session",
    "error",
    "Allow the command in the harness's permissions, then resume the session.",
    impacts=[Impact.WEARS_OUT_THE_SESSION],
)
def denied(scenario: Scenario) -> Iterator[Observation]:
    """The harness's permissions refused a call that the work never got past. A person's own refusal is none."""
    for stake in stakes(scenario):
        if not (stake.expects_the_agent or _used_up_its_turns(stake)):
            continue
        if not (denials := troubles.stopping_denials(stake)):
            continue
        first = denials[0]
        (given,), (result,) = stake.transcript.inputs([first]), stake.transcript.results([first])
        what = first.sdk_command or quote(given, 80)
        same = [each for each in denials if each.sdk_command == first.sdk_command]
        times = f" {len(same)} times" if first.sdk_command and len(same) > 1 else ""
        so = f", so run {stake.run.id} could not go on" if stake.run else ""
        yield Observation(
            f"{stake.transcript.label} was denied {what}{times}{so}: {quote(result.words)}.",
            [cite for each in denials[:5] for cite in cites_of(stake, each)],
            subjects(stake),
            advice="Allow the command in the harness's permissions: a deny rule outranks any allow rule, and without "
            f"a terminal nobody can approve. Then {resuming(stake)}.",
            certain=bool(first.sdk_command),
            signature=first.sdk_command or gist(given),
        )


@rule(
    "agent.repeating",
    "agent_session",
    "error",
    "Run the command yourself and mend what it complains of, then resume the session.",
    impacts=[Impact.WEARS_OUT_THE_SESSION],
)
def repeating(scenario: Scenario) -> Iterator[Observation]:
    """One command failed five times or more, and never succeeded again. It is a note unless the work ended on it."""
    for stake in stakes(scenario):
        if not (failures := troubles.longest_repeat(stake, _MANY_FAILURES)):
            continue
        last = failures[-1]
        (given,), (result,) = stake.transcript.inputs([last]), stake.transcript.results([last])
        is_the_end = last in stake.calls[-_MANY_FAILURES:]
        gave_up = stake.expects_the_agent and stake.ending.state == "replied"
        yield Observation(
            f"In {stake.transcript.label}, {quote(given, 80)} failed {len(failures)} times and never "
            f"succeeded: {quote(result.words)}.",
            [*cites_of(stake, failures[0]), *cites_of(stake, last)],
            subjects(stake),
            advice=f"Run the command yourself and mend what it complains of. Then {resuming(stake)}.",
            severity=None if is_the_end and (gave_up or _used_up_its_turns(stake)) else "info",
            signature=gist(given),
        )


@rule(
    "agent.false-claim",
    "agent_session",
    "error",
    "Do not trust the agent's summary. Resume the session, and tell it what the run still waits on.",
    impacts=[Impact.WEARS_OUT_THE_SESSION],
)
def false_claim(scenario: Scenario) -> Iterator[Observation]:
    """The agent said that its run was done, or gave a completion promise, and the run has not ended."""
    for stake in stakes(scenario):
        run = stake.run
        if run is None or stake.is_going or not (claims := troubles.claims_of_success(stake)):
            continue
        first = claims[0]
        how = "gave a completion promise" if first.is_promise else "claimed success"
        times = f" {count(len(claims), 'time')}" if len(claims) > 1 else ""
        state = f"still waits on {run.pending[0].label}" if run.pending else "has not completed"
        yield Observation(
            f"The agent of {stake.transcript.label} {how}{times}, but run {run.id} {state}. It said "
            f"{quote(first.words, 160)}.",
            [first.words.cite, claims[-1].words.cite, run.cite],
            subjects(stake),
            advice=f"Do not trust the agent's summary; check its work. Then {resuming(stake)} with the run.",
            certain=first.is_promise and run.is_captured,
        )
