"""Detects that a run or session took place on a CI runner, where nobody can resume it."""

import re
from collections.abc import Iterator

from evtui import values
from evtui.analysis.links.chains import Chain
from evtui.analysis.scenario import Scenario
from evtui.model import files
from evtui.record import Artifact

# The folders of GitHub Actions, Azure Pipelines, GitLab, CircleCI and Buildkite.
_ON_A_RUNNER = re.compile(
    r"(?:file://)?(?:/(?:home|Users)/(?:runner|vsts|circleci)/|/__w/|/github/|/builds/|/?[CD]:/a/|/var/lib/buildkite)"
    r"|.*/actions-runner/_work/"
)
_ABSOLUTE = re.compile(r"/|file://|[A-Za-z]:")


def ran_in_ci(scenario: Scenario, chain: Chain) -> bool:
    """True for a test's artifacts, and for evidence that names a runner's folders but is now stored elsewhere."""
    cites = [*(run.cite for run in chain.runs), *(agent.cite for agent in chain.agent_runs)]
    artifacts = [cite.record.artifact for cite in cites]
    if any(files.is_uploaded(artifact, by_a_test=scenario.claims_to_be_test) for artifact in artifacts):
        return True
    if any(map(_is_stored_on_a_runner_path, artifacts)):
        return False
    # Before 6.0, a run may name no folder at all.
    folders = [folder for folder in _folders(scenario, chain) if _ABSOLUTE.match(folder)]
    return any(map(_is_on_a_runner, folders)) if folders else scenario.remember(_has_runners_stop_log)


def _has_runners_stop_log(scenario: Scenario) -> bool:
    return any(_is_on_a_runner(path) for line in scenario.stop_lines for path in line.paths)


def _is_on_a_runner(path: str) -> bool:
    return _ON_A_RUNNER.match(path.replace("\\", "/") + "/") is not None


def _is_stored_on_a_runner_path(artifact: Artifact) -> bool:
    """True if the file is still under a runner-like path. A person's own user name may be `runner` too."""
    return _is_on_a_runner(artifact.disk or "")


def _folders(scenario: Scenario, chain: Chain) -> Iterator[str]:
    """Yields the paths in fields that say where the work was done. Prompts and output may quote any path."""
    for run in chain.runs:
        yield from (run.process_file, run.metadata.string("cwd") if run.metadata else "")
        yield from (values.string(output.data, "runDir") for output in run.outputs)
    yield from (agent.cwd for agent in chain.agent_runs if agent.is_transcript)
    yield from (values.string(hook.payload.data, "cwd") for hook in chain.hooks if hook.payload)
    for session in chain.all_sessions:
        yield from (file.string("run_dir") for file in scenario.sessions.files.get(session, ()))
        yield from (path for line in scenario.sessions.stop_lines.get(session, ()) for path in line.paths)
