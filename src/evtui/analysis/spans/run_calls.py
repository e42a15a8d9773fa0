"""The tool calls, hooks and requests of a run, from its spans."""

from bisect import bisect_left, bisect_right
from functools import cached_property

from evtui.analysis.scenario import Run, Scenario
from evtui.analysis.scope import for_run
from evtui.analysis.spans.activity import Doing, Outcome
from evtui.analysis.spans.scenario_spans import spans
from evtui.analysis.spans.span import Interval

_OUTCOMES: dict[str, Outcome] = {"ok": "ok", "pending": "open", "cancelled": "idle"}
_NOUNS = {"tool_call": "", "hook": "hook ", "request": "request "}


class Steps:
    def __init__(self, scenario: Scenario, run: Run) -> None:
        self._scenario = scenario.whole
        self._run = run

    @cached_property
    def _all(self) -> list[Interval]:
        has_any = self._scenario.session_logs or self._scenario.hooks or self._scenario.traces
        every = spans(for_run(self._scenario, self._run)) if has_any else ()
        return sorted((span for span in every if span.kind in _NOUNS and _time(span)), key=_time)

    def between(self, start: int | None, end: int | None) -> list[Doing]:
        """Those that began then."""
        if start is None:
            return []
        stop = len(self._all) if end is None else bisect_right(self._all, end, key=_time)
        return list(map(_doing, self._all[bisect_left(self._all, start, key=_time) : stop]))


def _time(span: Interval) -> int:
    return span.started or span.ended or 0


def _doing(span: Interval) -> Doing:
    title = f"{_NOUNS[span.kind or '']}{span.name}"
    outcome = _OUTCOMES.get(span.outcome, "failed")
    return Doing(
        span,
        title=f"{title}: {span.detail}" if span.detail else title,
        outcome=outcome,
        words="no result" if outcome == "open" else "",
        spent="shell" if span.is_command else "agent",
    )
