"""An SDK run and its effects."""

from collections.abc import Iterator
from functools import partial

from evtui import values
from evtui.formats.identifiers import Identifier
from evtui.model.activity.parts import Activity, Doing, Outcome, Spent
from evtui.model.activity.steps import Steps
from evtui.model.scenario import Scenario
from evtui.model.scope import with_children
from evtui.model.sdk import briefs
from evtui.model.sdk.attempts import attempt_numbers
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.runs import SdkRun
from evtui.model.spans import effect_span
from evtui.model.transcripts import tokens
from evtui.model.transcripts.conversation import Passage

_SPENT: dict[str, Spent] = {"shell": "shell", "node": "shell", "breakpoint": "person", "sleep": "idle"}


def of_sdk_run(scenario: Scenario, run: SdkRun) -> Activity:
    ended = run.ending.ts if run.ending else _last_sign_of_life(scenario, run)
    outcome, state = _standing(run)
    return Activity(
        Identifier("sdk_run", run.id),
        name=run.process or run.id,
        prompt=run.prompt,
        state=state,
        outcome=outcome,
        started=run.created,
        ended=ended,
        record=(run.creation or run.cite.record).id,
        tasks=list(_tasks(scenario, run, Steps(scenario, run), ended)),
        remark=_remark(run),
        passages=partial(briefs.of_run, run),
    )


def _standing(run: SdkRun) -> tuple[Outcome, str]:
    if run.state == "completed":
        return ("idle", "sealed") if run.seal_reason else ("ok", "completed")
    if run.has_ended:
        return "failed", run.state
    return ("failed", "stopped") if run.dead_end else ("open", run.standing)


def _remark(run: SdkRun) -> str:
    if run.seal_reason:
        return f"sealed: {run.seal_reason}"
    if run.state != "completed" and (last := run.last_done) and not run.pending:
        is_blamed = run.ending is None or last.id in run.ending.error
        if last.status == "cancelled" and is_blamed:
            return f"{last.heading} was cancelled"
        if last is run.dead_end and not run.ending:
            return f"{last.heading}: {last.error or 'error'}"
    if run.ending:
        return str(run.ending.error or run.ending.reason)
    if not run.journal and not run.effects:
        return "no journal"
    if run.pending:
        return f"waits on {run.pending[0].heading}"
    return f"stalled after {run.last_done.heading}" if run.last_done else run.standing


def _last_sign_of_life(scenario: Scenario, run: SdkRun) -> int | None:
    if not run.journal and not run.effects:
        return None
    times = [each.updated for each in with_children(run)]
    driving = scenario.drivers.last(run)
    if driving and scenario.drivers.of_session[driving.transcript][-1] is driving:
        times.append(driving.transcript.ended)
    return max(filter(None, times), default=None)


def _tasks(scenario: Scenario, run: SdkRun, steps: Steps, until: int | None) -> Iterator[Doing]:
    numbers = attempt_numbers(run)
    for effect in run.effects.values():
        child = run.children.get(effect.id)
        outcome, words = outcome_of(effect)
        open_until = min(effect.wakes_at, until) if effect.wakes_at and until else until
        records = (effect.request, *effect.closings, *effect.files)
        yield Doing(
            effect_span(run, effect),
            title=f"{child.process} (child run)" if child and child.process else effect.heading,
            outcome=outcome,
            words=words,
            task=effect.task,
            spent=_SPENT.get(effect.kind, "agent"),
            attempt=numbers.get(effect, 1),
            until=open_until,
            identifier=Identifier("effect", effect.id),
            also=tuple(record.id for record in records if record),
            nested=list(_tasks(scenario, child, steps, effect.ended or until)) if child else (),
            steps=tuple if child else partial(steps.between, effect.started, effect.ended or open_until),
            passages=partial(_passages, scenario, effect),
        )


def outcome_of(effect: Effect) -> tuple[Outcome, str]:
    """Its own, whatever status it was posted with."""
    if effect.status == "pending":
        return "open", "waits for you" if effect.is_breakpoint else "pending"
    if effect.status == "cancelled":
        return "idle", "cancelled"
    if effect.status != "ok":
        return "failed", effect.error or "error"
    if effect.lacks_answer:
        return "failed", "no answer was posted"
    if effect.is_breakpoint:
        return "failed" if effect.is_refused else "ok", briefs.answer_to(effect)
    if failure := effect.reported_failure:
        return "ok" if effect.is_probe else "failed", effect.hidden_failure or str(failure)
    if isinstance(effect.value, dict) and list(effect.value) == ["error"] and effect.value["error"]:
        return "failed", f"error: {values.as_text(effect.value['error'])}"
    return "ok", ""


def _passages(scenario: Scenario, effect: Effect) -> list[Passage]:
    spent = tokens.by_effect(scenario).get(effect)
    counted = (
        f"{spent.sent:,} in, of which {spent.cache_read:,} from the cache; {spent.output:,} out"
        if spent
        else ""
    )
    return briefs.of_effect(effect, tokens=counted)
