"""Rules for evidence that shows no fault, but does not show that the work ended well either."""

from collections.abc import Iterator

from evtui.analysis.agent.session_context import session_contexts
from evtui.analysis.runner.uploads import lacks_dot_folders, lane_summaries
from evtui.analysis.scenario import Scenario
from evtui.model.facts import Cite
from evtui.rules.naming import ids
from evtui.rules.phrases import UPLOAD_DOT_FOLDERS, quote
from evtui.rules.rule import Observation, rule
from evtui.text import capitalised, listing


def _has_an_outcome(scenario: Scenario) -> bool:
    """True if the evidence shows that anything ended. Other rules judge whether it ended well."""
    if scenario.agent_runs or scenario.bundles or any(run.has_ended for run in scenario.sdk_runs):
        return True
    if scenario.live_tests:
        return any(test.status == "passed" for test in scenario.live_tests)
    if scenario.transcripts:
        return any(context.ending.state != "idle" for context in session_contexts(scenario))
    return (
        bool(lane_summaries(scenario))
        or any(hook.event or hook.log for hook in scenario.hooks)
        or any(request.status for trace in scenario.traces for request in trace.requests)
        # A bound run, even a bare one, shows that a session's start finished.
        or any(scenario.bound[run] for run in scenario.sdk_runs)
        or any(command.exit_code == 0 for command in scenario.commands)
    )


@rule(
    "coverage.no-outcome",
    "coverage",
    "warning",
    "Add the record of the ending: the run's folder, the gateway's log, the transcript or the test's result.",
    verdict="incomplete",
    only_if_passing=True,
)
def no_outcome(scenario: Scenario) -> Iterator[Observation]:
    """The scenario would otherwise pass, but the evidence does not show the end of any run, session, test, hook
    invocation, request or command.
    """
    if not _has_an_outcome(scenario):
        firsts = filter(None, map(scenario.first_record, scenario.recognised.values()))
        names = (artifact.name for artifact in scenario.recognised.values())
        yield Observation(
            f"Nothing here shows how the work ended. There are only files such as {listing(names, 3)}.",
            [Cite(first) for first in firsts],
            advice=UPLOAD_DOT_FOLDERS if lacks_dot_folders(scenario) else "",
        )


@rule("coverage.no-run-folder", "coverage", "warning", UPLOAD_DOT_FOLDERS, verdict="incomplete")
def no_run_folder(scenario: Scenario) -> Iterator[Observation]:
    """A test's artifacts report that an SDK run completed, but include no `.a5c` folder. The summaries alone are not
    proof, since they are the same for a run whose last tests failed.
    """
    if scenario.claims_to_be_test and not scenario.is_live and lacks_dot_folders(scenario):
        for run in scenario.sdk_runs:
            if run.home is None and run.state == "completed":
                yield Observation(
                    f"Run {run.id} is reported as completed, but its folder (.a5c/runs/{run.id}) was not captured. "
                    "Cannot tell whether its tasks and its process returned success.",
                    [run.outcome_cite],
                    ids(run),
                    certain=False,
                )


@rule(
    "agent.ending-unclear",
    "agent_session",
    "warning",
    "Read the end of the run in the timeline, and the harness's stderr.",
    verdict="incomplete",
)
def ending_unclear(scenario: Scenario) -> Iterator[Observation]:
    """An agent-mux run ended as `unknown`. Or it ended as `completed`, and an exit code, a signal, an error or the
    gateway's index contradicts that.
    """
    for run in scenario.agent_runs:
        ending, indexed = run.ending_event, run.index.outcome if run.index else None
        if ending is None or run.has_failed or not ending.outcome:
            continue
        if not run.has_completed:
            doubt = "so it is not known whether it succeeded"
        elif ending.exit_code not in ("", "0") or ending.signal:
            doubt = f"but its harness ended with {ending.signal or f'exit code {ending.exit_code}'}"
        elif ending.message:
            doubt = f"but with the error {quote(ending.message)}"
        elif indexed and indexed not in ("completed", "running"):
            doubt = f"but the gateway's index says {indexed}"
        else:
            continue
        message = f"{capitalised(run.label)} ended as {ending.outcome}, {doubt}."
        yield Observation(message, [ending.outcome.cite, indexed.cite if indexed else None], ids(run))
