"""Finds the approvals in a run that no person gave."""

import re
from collections.abc import Iterator

from evtui import values
from evtui.analysis.scenario import Scenario
from evtui.model.agent.events import AgentEvent
from evtui.model.agent.session import Session
from evtui.model.facts import Cite, Text
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.runs import SdkRun

_AUTOMATIC_ANSWER = re.compile(r"(?i)auto-approved \(non-interactive")
_FIELD_OF_AN_APPROVAL = re.compile(r"(?i)approv|breakpoint|gate|response$")
_TOLD_TO_APPROVE = re.compile(
    r"(?i)yolo|non-?interactive|unattended|\bapprove|(?:without|no|n[o']t) ask|autonomous"
)


def automatic_answer_used(run: SdkRun) -> Text | None:
    """The SDK's automatic answer in the process's result or a task's input, other than in a record of the approval."""
    definitions = (effect.definition for effect in run.effects.values() if effect.definition)
    for record in (*run.results, *definitions):
        for field, value in values.leaves(record.data):
            if (
                isinstance(value, str)
                and _AUTOMATIC_ANSWER.search(value)
                and not _FIELD_OF_AN_APPROVAL.search(field)
            ):
                return Text(value, Cite(record, field))
    return None


def approved_by_the_agent(scenario: Scenario, run: SdkRun) -> Iterator[tuple[Effect, AgentEvent]]:
    """Yields each approved breakpoint that a session posted without hearing from a person, with the call that did."""
    approved = [
        effect
        for effect in run.effects.values()
        if effect.is_breakpoint and effect.status == "ok" and not (effect.is_refused or effect.lacks_answer)
    ]
    for link in scenario.run_links.of_run.get(run, ()) if approved and not run.is_unattended else ():
        session = link.transcript
        posts = [call for call in link.calls if call.sdk_command == "task:post" and call.has_succeeded]
        for effect in approved:
            asked, answered = effect.started or 0, effect.ended or 0
            post = next((call for call in posts if call.time <= answered <= (call.ended or 0)), None)
            if post and not _heard_from_a_person(session, asked, answered):
                yield effect, session.call_event(post)


def _heard_from_a_person(session: Session, first: int, last: int) -> bool:
    """True if a prompt or an answer came between two times, or if an earlier prompt told the agent to approve."""
    during = [row for row in session.held if first <= (row.ts or 0) <= last]
    answers = session.tool_calls(row.tool_call for row in during if row.kind == "result" and not row.fault)
    return (
        any(row.kind == "prompt" for row in during)
        or any(call.name in session.producer.question_tools for call in answers)
        or any(_TOLD_TO_APPROVE.search(prompt.words) for prompt in session.prompts if (prompt.ts or 0) < last)
    )
