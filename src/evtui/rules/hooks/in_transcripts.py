"""Rules for hooks of any event that a transcript shows to have failed, or to have kept the agent from working."""

from collections.abc import Iterator

from evtui.analysis.agent.failed_calls import failed_calls
from evtui.analysis.agent.failed_hooks import failed_hooks, is_halt_by_a_hook, repeated_blocks
from evtui.analysis.agent.session_context import SessionContext, session_contexts
from evtui.analysis.scenario import Scenario
from evtui.model.hooks.in_transcripts import HookReport
from evtui.rules.agent.sessions import (
    failure_observation,
    left_unfinished,
    resume_advice,
    severity_of_a_halt,
    subjects,
)
from evtui.rules.causes import Impact, Symptom
from evtui.rules.phrases import quote, quote_error, signature_of
from evtui.rules.rule import Observation, rule
from evtui.text import count, duration

_FIX_THE_BLOCK = (
    "If the hook means to block, do what it asks. If it is broken, fix it or remove it from the harness's settings: "
    "exit code 2 blocks, and some programs exit with 2 when their script is missing."
)


def _hook_label(report: HookReport) -> str:
    commands = report.own_commands
    if len(commands) > 1:
        return f"one of {len(commands)} {report.name} hooks"
    return f"the {report.name} hook {quote(commands[0], 100)}" if commands else f"a {report.name} hook"


@rule(
    "hook.blocking",
    "hook_handling",
    "error",
    _FIX_THE_BLOCK,
    impacts=[Impact.BLOCKS_SESSION_PROGRESS, Impact.ENDS_THE_STOP_HOOK_LOOP],
    verdict="incomplete",
)
def blocking(scenario: Scenario) -> Iterator[Observation]:
    """A hook kept the agent from working: it blocked the last prompt, ended the turn, denied the calls that the work
    needed, or blocked the end of the turn again and again for one reason.
    """
    for found in failed_calls(scenario):
        if found.last.is_denied_by_a_hook:
            yield failure_observation(found, _FIX_THE_BLOCK)
    for context in session_contexts(scenario):
        yield from _halt(context)
        if blocks := repeated_blocks(scenario, context):
            last = blocks[-1]
            yield Observation(
                f"In {context.session.label}, {_hook_label(last)} blocked the end of the turn {len(blocks)} times for "
                f"one reason{left_unfinished(context)}: {quote_error(last.words)}.",
                [blocks[0].words.cite, last.words.cite],
                subjects(context),
                advice=f"{_FIX_THE_BLOCK} Then {resume_advice(context)}.",
                signature=signature_of(last.words),
            )


def _halt(context: SessionContext) -> Iterator[Observation]:
    ending = context.ending
    if (
        ending.state == "halted"
        and ending.event
        and is_halt_by_a_hook(halt := context.session.event_at(ending.event))
    ):
        what = f"a {halt.name} hook ended the turn" if halt.name else "a hook kept the prompt from the model"
        yield Observation(
            f"In {context.session.label}, {what}{left_unfinished(context)}: {quote_error(halt.words)}.",
            [halt.message.cite],
            subjects(context),
            advice=f"{_FIX_THE_BLOCK} Then send the prompt again.",
            severity=severity_of_a_halt(context),
            signature=signature_of(halt.words),
        )


@rule(
    "hook.failed",
    "hook_handling",
    "warning",
    "The harness went on without what the hook does. Run its command by hand with a payload on its stdin, and fix it "
    "or remove it from the harness's settings.",
    symptoms=[Symptom.FAILED_PROGRAM],
    impacts=[Impact.HINDERS_THE_AGENT],
)
def failed(scenario: Scenario) -> Iterator[Observation]:
    """A transcript records that a hook of any event failed or timed out. The finding is a note if the hook did not fail
    the next time, or if the session is not the newest.
    """
    for context in session_contexts(scenario):
        for found in failed_hooks(scenario, context):
            last = found.reports[-1]
            times = f" {count(len(found.reports), 'time')}" if len(found.reports) > 1 else ""
            if last.outcome == "timeout":
                how = f"timed out{times}" + (f" after {duration(last.duration)}" if last.duration else "")
            else:
                code = f" with exit code {last.event.exit_code}" if last.event.exit_code else ""
                how = f"failed{times}{code}: {quote_error(last.words)}"
            binds_the_session = last.is_babysitters and last.name == "SessionStart"
            yield Observation(
                f"In {context.session.label}, {_hook_label(last)} {how}.",
                [found.reports[0].words.cite, last.words.cite, last.command_cite],
                subjects(context),
                severity=None if context.is_relevant and not found.has_recovered else "info",
                signature=f"{last.name} {last.outcome} {signature_of(last.words)}",
                impacts=[Impact.UNBINDS_THE_RUN] if binds_the_session else None,
            )
