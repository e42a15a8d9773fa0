"""Rules for stop hook failures that only the harness's transcript records."""

from collections.abc import Iterator

from evtui.analysis.agent import stop_hooks
from evtui.analysis.agent.session_context import SessionContext, session_contexts
from evtui.analysis.hooks import stop_log
from evtui.analysis.scenario import Scenario
from evtui.rules.agent.sessions import resume_advice, subjects
from evtui.rules.causes import Impact, Symptom
from evtui.rules.phrases import quote
from evtui.rules.rule import Observation, rule
from evtui.text import duration, listing

_ADVICE_BY_EXIT_CODE = {
    "127": "The shell did not find the command. Point the Stop hook at a babysitter that exists, or put that on the "
    "PATH that the harness starts with.",
    "126": "The shell could not execute the command. Make the script executable.",
}
_BY_HAND = "Run the hook's command by hand with a payload on its stdin, and fix the error on its stderr."
_REGISTER = "Enable the Babysitter plugin, or register its Stop hook in the harness's settings"
_IN_A_TEST = (
    "Have the test install and enable the Babysitter plugin in the home folder that its harness uses."
)
_TRUST_IN_A_TEST = (
    " Codex skips hooks that were never trusted, so that folder must also record your trust in them."
)
_TRUST = "Start Codex in the project, and review and trust the hooks with /hooks"


def _consequence(context: SessionContext) -> str:
    return f"Nothing kept the agent on run {context.run.id}." if context.run else ""


@rule(
    "stop.exited",
    "hook_handling",
    "error",
    _BY_HAND,
    symptoms=[Symptom.FAILED_PROGRAM],
    impacts=[Impact.ENDS_THE_STOP_HOOK_LOOP],
)
def exited(scenario: Scenario) -> Iterator[Observation]:
    """The transcript of an unfinished run's session shows that its last Babysitter stop hook exited with an error."""
    for context in session_contexts(scenario):
        report = stop_hooks.last_failure(scenario, context)
        if report and report.outcome == "failed":
            code = report.event.exit_code
            yield Observation(
                f"The stop hook of {context.session.label} {f'exited {code}' if code else 'failed'}: "
                f"{quote(report.words)}. {_consequence(context)}",
                [report.words.cite, report.command_cite],
                subjects(context),
                advice=f"{_ADVICE_BY_EXIT_CODE.get(code, _BY_HAND)} Then {resume_advice(context)}.",
                signature=str(code),
            )


@rule(
    "stop.timed-out",
    "hook_handling",
    "error",
    "Raise the hook's timeout in the harness's settings, and see what makes it slow.",
    impacts=[Impact.ENDS_THE_STOP_HOOK_LOOP],
)
def timed_out(scenario: Scenario) -> Iterator[Observation]:
    """The harness cancelled the Babysitter stop hook for taking too long, in the session of an unfinished run."""
    for context in session_contexts(scenario):
        report = stop_hooks.last_failure(scenario, context)
        if report and report.outcome == "timeout":
            after = f" after {duration(report.duration)}" if report.duration else ""
            yield Observation(
                f"The stop hook of {context.session.label} timed out{after}. {_consequence(context)}",
                [report.event.cite],
                subjects(context),
                advice="Raise the hook's timeout in the harness's settings, and time its command by hand: npx may "
                f"download the SDK each time. Then {resume_advice(context)}.",
            )


@rule(
    "stop.overridden",
    "hook_handling",
    "error",
    "Read the agent's replies to the blocks: it made no tool call between them. CLAUDE_CODE_STOP_HOOK_BLOCK_CAP "
    "raises the limit, but does not make the agent do the work.",
    symptoms=[Symptom.LOOPING_STOP_HOOK],
    impacts=[Impact.STALLS_THE_RUN],
)
def overridden(scenario: Scenario) -> Iterator[Observation]:
    """The harness ended the turn although the stop hook blocked, in the session of an unfinished run."""
    for context in session_contexts(scenario):
        if context.run and (event := context.ending.override):
            notice = context.session.event_at(event).words
            yield Observation(
                f"{context.session.label} overrode the stop hook, and left run {context.run.id} unfinished: "
                f"{quote(notice.partition('. ')[0])}.",
                [notice.cite],
                subjects(context),
            )


@rule(
    "stop.not-run",
    "hook_handling",
    "error",
    f"{_REGISTER}. Codex also skips hooks that were never trusted.",
    symptoms=[Symptom.INEFFECTIVE_STOP_HOOK],
    impacts=[Impact.ENDS_THE_STOP_HOOK_LOOP],
)
def not_run(scenario: Scenario) -> Iterator[Observation]:
    """A session's turn ended normally with its run unfinished, and nothing shows that the Babysitter stop hook ran."""
    for context in session_contexts(scenario):
        run = context.run
        if run is None or not context.expects_the_agent or context.ending.state != "replied":
            continue
        is_bound = context.session.id in scenario.bound[run] or (run.harness and not scenario.bound[run])
        if (
            not is_bound
            or not stop_log.has_hook(scenario, run)
            or stop_hooks.stop_hook_started(scenario, context)
        ):
            continue
        if stop_hooks.records_every_stop(context) or run.journal:
            yield _missing_hook(scenario, context)


def _missing_hook(scenario: Scenario, context: SessionContext) -> Observation:
    transcript, run = context.session, context.run
    assert run is not None and context.ending.last_act is not None
    other_hooks = stop_hooks.stops_after_last_action(scenario, context)
    registered = stop_hooks.registered_command(scenario, context)
    is_certain, advice = False, f"{_REGISTER}."
    if other_hooks:
        commands = listing(
            (quote(command, 60) for invocation in other_hooks for command in invocation.commands), 3
        )
        why = f"The Stop hooks that ran are not Babysitter's: {commands}."
    elif stop_hooks.records_every_stop(context):
        is_certain = True
        why = f"{transcript.harness} records every Stop hook and has none here, so none was registered."
    elif registered:
        why = (
            f"{registered.cite.record.artifact.name} registers it, so it was likely never trusted. That is not "
            f"certain: {transcript.harness} skips such hooks without a record."
        )
        advice = f"{_TRUST}."
    else:
        why = (
            "It is not known whether it is unregistered, was skipped or failed to start: "
            f"{transcript.harness} does not record that."
        )
        if stop_hooks.needs_trust(context):
            advice += f" {_TRUST}."
    return Observation(
        f"No Babysitter stop hook ran when the turn of {transcript.label} ended, so nothing kept the agent on run "
        f"{run.id}. {why}",
        [
            transcript.event_at(context.ending.last_act).message.cite,
            *(invocation.lead.command_cite for invocation in other_hooks),
            None if registered is None else registered.cite,
            run.cite,
        ],
        subjects(context),
        advice=f"{advice} Then {resume_advice(context)}.",
        advice_for_a_test=_IN_A_TEST + (_TRUST_IN_A_TEST if stop_hooks.needs_trust(context) else ""),
        certain=is_certain,
    )
