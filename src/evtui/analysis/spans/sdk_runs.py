"""An SDK run and its effects."""

from collections.abc import Iterator
from functools import partial

from evtui import values
from evtui.analysis.agent import tokens
from evtui.analysis.agent.details import DetailBlock
from evtui.analysis.scenario import Scenario
from evtui.analysis.scope import with_children
from evtui.analysis.sdk import details
from evtui.analysis.sdk.attempts import attempt_numbers
from evtui.analysis.spans.activity import Activity, Doing, Outcome, Spent
from evtui.analysis.spans.run_calls import Steps
from evtui.analysis.spans.scenario_spans import effect_span
from evtui.formats.identifiers import Identifier
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.runs import SdkRun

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
        detail_blocks=partial(details.of_run, run),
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
    link = scenario.run_links.last(run)
    if link and scenario.run_links.of_session[link.transcript][-1] is link:
        times.append(link.transcript.ended)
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
            detail_blocks=partial(_detail_blocks, scenario, effect),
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
        return "failed" if effect.is_refused else "ok", details.answer_to(effect)
    if failure := effect.reported_failure:
        return "ok" if effect.is_probe else "failed", effect.hidden_failure or str(failure)
    if isinstance(effect.value, dict) and list(effect.value) == ["error"] and effect.value["error"]:
        return "failed", f"error: {values.as_text(effect.value['error'])}"
    return "ok", ""


def _detail_blocks(scenario: Scenario, effect: Effect) -> list[DetailBlock]:
    spent = tokens.by_effect(scenario).get(effect)
    counted = (
        f"{spent.sent:,} in, of which {spent.cache_read:,} from the cache; {spent.output:,} out"
        if spent
        else ""
    )
    return details.of_effect(effect, tokens=counted)
