"""A hook's decision at each step on the way out, as the list, the detail and the reports show it."""

from dataclasses import dataclass, replace

from evtui.model import Cite
from evtui.model.hooks.invocation import BLOCKING, Invocation
from evtui.model.hooks.logs import CliLogLine
from evtui.model.hooks.results import HookResult
from evtui.model.sdk.journal import StopEvent
from evtui.text import count, one_line
from evtui.views.rows import Span, Tone

NOT_CAPTURED = "·"

_TONES: dict[str, Tone] = {"": "dim", "noop": "dim", **dict.fromkeys(BLOCKING, "warning")}


@dataclass(frozen=True, slots=True)
class DecisionStep:
    name: str
    decision: Span
    cite: Cite | None = None
    """None if the step was not captured."""
    remark: str = ""


def steps(hook: Invocation) -> list[DecisionStep]:
    return [_handler(hook), _log(hook.log), _step("Journal", hook.journal), _output(hook)]


def handler_steps(hook: Invocation) -> list[DecisionStep]:
    """One for each handler, in place of the one for them all."""
    return [
        replace(_step(f"Handler {number}", handler), decision=Span(handler.decision or "absent"))
        for number, handler in enumerate(hook.handlers, 1)
    ]


def _step(name: str, part: HookResult | CliLogLine | StopEvent | None, decision: str = "") -> DecisionStep:
    if part is None:
        return DecisionStep(name, Span(NOT_CAPTURED, "dim"))
    decision = decision or part.decision
    span = Span(one_line(decision, 12) or "absent", _TONES.get(decision, "plain"))
    remark = part.reason or ("" if decision else "it has no decision")
    return DecisionStep(name, span, part.decision.cite, remark)


def _handler(hook: Invocation) -> DecisionStep:
    step = _step("Handler", hook.result, hook.handler_decision)
    if (failures := hook.failures) and step.decision.text not in BLOCKING:
        return replace(step, decision=Span("✗ timeout" if failures[0].is_timeout else "✗ failed", "error"))
    return step


def _log(line: CliLogLine | None) -> DecisionStep:
    step = _step("Log", line)
    if line and (fields := line.degraded.value):
        return replace(step, remark=f"{count(len(fields), 'field')} degraded: {', '.join(fields)}")
    return step


def _output(hook: Invocation) -> DecisionStep:
    step = _step("Output", hook.rendered)
    if hook.rendered and hook.lost_decision:
        return replace(step, decision=Span(f"✗ {step.decision.text}", "alert"))
    return step
