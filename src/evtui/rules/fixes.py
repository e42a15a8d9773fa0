"""The commands that get a run going again. evtui prints them, and never runs them.

Each function gives all of its commands or none: an ID or a path from the evidence must be fit for a command line.
"""

import posixpath
import shlex
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from evtui.masking import MASK
from evtui.model import Scenario
from evtui.model.sdk import places
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.journal import JournalEvent
from evtui.model.sdk.loading import obstacles
from evtui.model.sdk.runs import SdkRun

Commands = tuple[str, ...]

REWRITES_JOURNAL = (
    "This changes the journal, so stop whatever drives the run first. Nothing is deleted: what is taken out stays in "
    "the run's journal.bak.* folders."
)
RESUMES = "session:resume writes the session's file anew; then tell the agent in that session to go on."

_SET_ASIDE = "journal.bak.removed"
_LONGEST_VALUE = 2000


class Remedy(NamedTuple):
    advice: str
    fix: Commands = ()


def _command(*words: str) -> str:
    """Nothing if a word is empty, was masked, or has a character that would not survive a terminal."""
    if not all(word and word.isprintable() and MASK not in word for word in words):
        return ""
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    return "~/" + shlex.quote(word[2:]) if word.startswith("~/") else shlex.quote(word)


def _all_or_none(commands: Iterable[str]) -> Commands:
    found = tuple(commands)
    return found if all(found) else ()


def _id(value: str) -> str:
    return value if places.is_plain_id(value) else ""


def _folder(scenario: Scenario, run: SdkRun) -> str:
    folder = places.run_folder(scenario, run)
    return f"./{folder}" if folder.startswith("-") else folder


def _on_run(scenario: Scenario, run: SdkRun, name: str, *options: str) -> str:
    """The CLI looks an ID up in its own runs folder."""
    return _command("babysitter", name, _folder(scenario, run) or _id(run.id), *options)


def _going_on(scenario: Scenario, run: SdkRun) -> list[str]:
    """From a plain shell, an iteration fails a run that starts other runs."""
    if run.parent or run.starts_children:
        return []
    return [_on_run(scenario, run, "run:iterate")]


def _unless_refused(scenario: Scenario, run: SdkRun, commands: Iterable[str]) -> Commands:
    return () if obstacles(scenario, run) else _all_or_none(commands)


def iterate(scenario: Scenario, run: SdkRun) -> Commands:
    return _unless_refused(scenario, run, _going_on(scenario, run))


def rebuild_state(scenario: Scenario, run: SdkRun) -> Commands:
    return _unless_refused(scenario, run, [_on_run(scenario, run, "run:rebuild-state")])


def recover(scenario: Scenario, run: SdkRun) -> Commands:
    recovery = _on_run(scenario, run, "run:recover-process-error")
    return _unless_refused(scenario, run, [recovery, *_going_on(scenario, run)])


def seal_as_failed(scenario: Scenario, run: SdkRun, reason: str) -> Commands:
    options = ("--final-status", "failed", "--reason", reason)
    return _unless_refused(scenario, run, [_on_run(scenario, run, "run:halt", *options)])


def approve(scenario: Scenario, run: SdkRun, breakpoint: Effect) -> Commands:
    post = _post(scenario, run, breakpoint, "--value-inline", '{"approved":true}')
    return _unless_refused(scenario, run, [post, *_going_on(scenario, run)])


def post_finished(scenario: Scenario, run: SdkRun, effects: Sequence[Effect]) -> Commands:
    posts = [_post(scenario, run, effect, *_value_options(effect)) for effect in effects]
    return _unless_refused(scenario, run, [*posts, *_going_on(scenario, run)])


def _post(scenario: Scenario, run: SdkRun, effect: Effect, *value: str) -> str:
    return _on_run(scenario, run, "task:post", _id(effect.id), "--status", "ok", *value)


def _value_options(effect: Effect) -> tuple[str, str]:
    """The SDK's own `result.json` wraps the value, so it cannot be posted as it is."""
    if output := effect.output:
        return "--value", f"tasks/{effect.id}/{output.artifact.name}" if output.is_json else ""
    value = effect.value_as_json
    return "--value-inline", value if len(value) < _LONGEST_VALUE else ""


def resume(scenario: Scenario, run: SdkRun, session: str, *, max_iterations: int | None = None) -> Commands:
    if run.has_ended:
        return ()
    words = ["babysitter", "session:resume", "--session-id", _id(session), "--run-id", _id(run.id)]
    words += ["--state-dir", places.session_folder(scenario, session)]
    if max_iterations:
        words += ["--max-iterations", str(max_iterations)]
    command = _command(*words)
    runs = posixpath.dirname(_folder(scenario, run))
    usual = ("", places.PROJECT_RUNS) if run.is_before_may else ("", places.PROJECT_RUNS, places.GLOBAL_RUNS)
    if command and runs not in usual:
        # Since May, the SDK takes a relative runs folder from `~/.a5c`.
        start = "" if runs.startswith(("/", "~/")) else '"$PWD"/'
        command = _command(runs) and f"{command} --runs-dir {start}{_command(runs)}"
    return _unless_refused(scenario, run, [command])


def mend_journal(scenario: Scenario, run: SdkRun, *, without: Sequence[JournalEvent] = ()) -> Commands:
    """Clears all that the SDK refuses at once, since it stops at the first, and takes `without` out too."""
    found, folder = obstacles(scenario, run), _folder(scenario, run)
    blaming = [ending for ending in run.endings if ending.blames_journal] if found else []
    events = dict.fromkeys([*found.unwanted, *blaming, *without])
    names = sorted({*(event.artifact.name for event in events), *(file.name for file in found.strangers)})
    if not folder or not (found or names):
        return ()
    commands = []
    if names:
        aside = f"{folder}/{_SET_ASIDE}/"
        commands.append(_command("mkdir", "-p", aside))
        commands += [_command("mv", "-n", f"{folder}/journal/{name}", aside) for name in names]
    if events or found.regressions or found.needs_repair:
        commands.append(_on_run(scenario, run, "run:repair-journal"))
    if all(ending in events for ending in run.final_endings):
        commands += _going_on(scenario, run)
    return _all_or_none(commands)


def clear_lock(scenario: Scenario, run: SdkRun) -> Commands:
    lock = f"{folder}/run.lock" if (folder := _folder(scenario, run)) else ""
    going_on = [] if run.has_ended else _going_on(scenario, run)
    return _unless_refused(scenario, run, [_command("mv", "-n", lock, f"{lock}.stale"), *going_on])
