"""A hook's decision at each stage: the handler, hooks-mux's log, the SDK's journal and the output to the harness."""

from dataclasses import dataclass, replace

from evtui.model.facts import Cite
from evtui.model.hooks.invocation import BLOCKING, Invocation
from evtui.model.hooks.logs import CliLogLine
from evtui.model.hooks.results import HookResult
from evtui.model.sdk.journal import StopEvent
from evtui.text import one_line
from evtui.views.rows import Segment, Tone

NOT_CAPTURED = "·"
_NO_DECISION = "absent"
"""Shown for a stage that was captured but has no decision."""

_TONES: dict[str, Tone] = {"": "dim", "noop": "dim", **dict.fromkeys(BLOCKING, "warning")}


@dataclass(frozen=True, slots=True)
class DecisionStage:
    name: str
    decision: Segment
    cite: Cite | None = None
    """None if the stage was not captured."""
    remark: str = ""


def stages(hook: Invocation) -> list[DecisionStage]:
    return [_handler(hook), _log(hook.log), _stage("Journal", hook.journal), _output(hook)]


def handler_stages(hook: Invocation) -> list[DecisionStage]:
    """Returns a stage for each handler, to show in place of the combined Handler stage."""
    return [
        replace(_stage(f"Handler {number}", handler), decision=Segment(handler.decision or _NO_DECISION))
        for number, handler in enumerate(hook.handlers, 1)
    ]


def _stage(name: str, part: HookResult | CliLogLine | StopEvent | None, decision: str = "") -> DecisionStage:
    if part is None:
        return DecisionStage(name, Segment(NOT_CAPTURED, "dim"))
    decision = decision or part.decision
    segment = Segment(one_line(decision, 12) or _NO_DECISION, _TONES.get(decision, "plain"))
    remark = part.reason or ("" if decision else "it has no decision")
    return DecisionStage(name, segment, part.decision.cite, remark)


def _handler(hook: Invocation) -> DecisionStage:
    stage = _stage("Handler", hook.result, hook.handler_decision)
    if (failures := hook.failures) and stage.decision.text not in BLOCKING:
        return replace(
            stage, decision=Segment("✗ timeout" if failures[0].is_timeout else "✗ failed", "error")
        )
    return stage


def _log(line: CliLogLine | None) -> DecisionStage:
    stage = _stage("Log", line)
    if line and (fields := line.degraded.value):
        return replace(stage, remark=f"the adapter could not pass on {', '.join(fields)}")
    return stage


def _output(hook: Invocation) -> DecisionStage:
    stage = _stage("Output", hook.rendered)
    if hook.rendered and hook.lost_decision:
        return replace(stage, decision=Segment(f"✗ {stage.decision.text}", "alert"))
    return stage
