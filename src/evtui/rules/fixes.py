"""Builds the shell commands that get an SDK run going again. evtui prints them, and never runs them.

A fix is safe to paste as it is. Commands that need a person's decision, or something done first, are choices.
A function returns no commands at all if an ID or a path from the evidence is not safe on a command line.
"""

import hashlib
import posixpath
import shlex
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from evtui.analysis.scenario import Scenario
from evtui.analysis.sdk import paths
from evtui.analysis.sdk.load_errors import load_errors_of
from evtui.masking import MASK
from evtui.model.sdk.effects import Effect
from evtui.model.sdk.journal import JournalEvent
from evtui.model.sdk.runs import SdkRun
from evtui.rules.phrases import quote

Commands = tuple[str, ...]

REWRITES_JOURNAL = (
    "This changes the journal, so stop whatever drives the run first. Nothing is deleted: what is taken out stays in "
    "the run's journal.bak.* folders."
)
RESUMES = "session:resume writes the session's file anew; then tell the agent in that session to go on."

_POSTING = "Only task:post adds a result to the journal; writing result.json by hand does not."
_BACKUP_FOLDER = "journal.bak.removed"
_RESULT_FILES = ("result.json", "output.json", "stdout.log", "stderr.log")
_LONGEST_VALUE = 2000


class Choice(NamedTuple):
    label: str
    """When to run the commands, such as `To approve`."""
    commands: Commands


class Remedy(NamedTuple):
    advice: str
    fix: Commands = ()
    choices: Sequence[Choice] = ()

    def as_choice(self, label: str) -> "Remedy":
        """Returns this remedy with its fix turned into a choice that has the given label."""
        return Remedy(self.advice, choices=[Choice(label, self.fix), *self.choices])


def _command(*words: str) -> str:
    """The words as a quoted command line, or "" if a word is empty, masked or has an unprintable character."""
    if not all(word and word.isprintable() and MASK not in word for word in words):
        return ""
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    return "~/" + shlex.quote(word[2:]) if word.startswith("~/") else shlex.quote(word)


def _all_or_none(commands: Iterable[str]) -> Commands:
    found = tuple(commands)
    return found if all(found) else ()


def _safe_id(value: str) -> str:
    return value if paths.is_plain_id(value) else ""


def _folder(scenario: Scenario, run: SdkRun) -> str:
    folder = paths.run_folder(scenario, run)
    return f"./{folder}" if folder.startswith("-") else folder


def _babysitter(scenario: Scenario, run: SdkRun, name: str, *options: str) -> str:
    """A `babysitter` command on the run's folder, or else on its ID, which the CLI looks up in its runs folder."""
    return _command("babysitter", name, _folder(scenario, run) or _safe_id(run.id), *options)


def _iterate_if_safe(scenario: Scenario, run: SdkRun) -> list[str]:
    """`run:iterate`, but not for a parent or child run: from a plain shell it fails a run that starts others."""
    if run.parent or run.starts_children:
        return []
    return [_babysitter(scenario, run, "run:iterate")]


def _if_journal_loads(scenario: Scenario, run: SdkRun, commands: Iterable[str]) -> Commands:
    """The commands, or none if the SDK would refuse to load the run's journal."""
    return () if load_errors_of(scenario, run) else _all_or_none(commands)


def iterate(scenario: Scenario, run: SdkRun) -> Commands:
    return _if_journal_loads(scenario, run, _iterate_if_safe(scenario, run))


def rebuild_state(scenario: Scenario, run: SdkRun) -> Commands:
    return _if_journal_loads(scenario, run, [_babysitter(scenario, run, "run:rebuild-state")])


def recover(scenario: Scenario, run: SdkRun) -> Commands:
    recovery = _babysitter(scenario, run, "run:recover-process-error")
    return _if_journal_loads(scenario, run, [recovery, *_iterate_if_safe(scenario, run)])


def seal_as_failed(scenario: Scenario, run: SdkRun, reason: str) -> Commands:
    options = ("--final-status", "failed", "--reason", reason)
    return _if_journal_loads(scenario, run, [_babysitter(scenario, run, "run:halt", *options)])


def answers(scenario: Scenario, run: SdkRun, breakpoint: Effect) -> list[Choice]:
    """The choices to approve and to refuse. A refusal is also posted as ok, since an error would fail the run."""
    return [
        Choice(label, _posts(scenario, run, [(breakpoint, "ok", "--value-inline", answer)]))
        for label, answer in (("To approve", '{"approved":true}'), ("To refuse", '{"approved":false}'))
    ]


def post_finished(scenario: Scenario, run: SdkRun, effects: Sequence[Effect]) -> Remedy:
    """The remedy for effects whose output was never posted. Outputs that report no failure are posted by the fix. A
    failed output or a breakpoint's answer needs a person's decision, so it gets choices.
    """
    if successful := [effect for effect in effects if not (effect.is_breakpoint or effect.unposted_failure)]:
        posts = [(effect, "ok", *_value_options(effect)) for effect in successful]
        return Remedy(
            f"Post the output with task:post, and iterate. {_POSTING}", _posts(scenario, run, posts)
        )
    effect = effects[0]
    if effect.is_breakpoint:
        asks = f" It asks {quote(effect.question, 160)}" if effect.question else ""
        advice = f"A file is no proof that a person answered, so post the answer yourself.{asks}"
        return Remedy(advice, choices=answers(scenario, run, effect))
    as_ok = _posts(scenario, run, [(effect, "ok", *_value_options(effect))])
    choices = [Choice("To hand the process that result", as_ok)]
    if effect.output and (folder := _folder(scenario, run)):
        as_error = _posts(scenario, run, [(effect, "error", "--error", _value_options(effect)[1])])[:1]
        choices.append(Choice("To fail the task (task:post then exits with 1)", as_error))
        # An unposted output has no event ULID to name its backup after, so its hash is used.
        attempt = hashlib.sha256(effect.output.text.encode(errors="replace")).hexdigest()[:12]
        aside = [
            _command("mkdir", "-p", f"{folder}/{_BACKUP_FOLDER}/"),
            *_set_results_aside(folder, effect, attempt),
        ]
        choices.append(Choice("To have the agent do the task again", _all_or_none(aside)))
    return Remedy(
        f"The output says {effect.unposted_failure}, so decide what becomes of it. {_POSTING}",
        choices=choices,
    )


def _posts(scenario: Scenario, run: SdkRun, posts: Sequence[tuple[Effect, str, str, str]]) -> Commands:
    """Commands that post results and then iterate. Each post is (effect, status, option, the option's value)."""
    commands = [
        _babysitter(scenario, run, "task:post", _safe_id(effect.id), "--status", *rest)
        for effect, *rest in posts
    ]
    return _if_journal_loads(scenario, run, [*commands, *_iterate_if_safe(scenario, run)])


def _value_options(effect: Effect) -> tuple[str, str]:
    """The `task:post` option for the output. The SDK's `result.json` wraps the value, so it cannot be posted."""
    if output := effect.output:
        return "--value", f"tasks/{effect.id}/{output.artifact.name}" if output.is_json else ""
    value = effect.value_as_json
    return "--value-inline", value if len(value) < _LONGEST_VALUE else ""


def resume(scenario: Scenario, run: SdkRun, session: str, *, max_iterations: int | None = None) -> Commands:
    if run.has_ended:
        return ()
    words = ["babysitter", "session:resume", "--session-id", _safe_id(session), "--run-id", _safe_id(run.id)]
    words += ["--state-dir", paths.session_folder(scenario, session)]
    if max_iterations:
        words += ["--max-iterations", str(max_iterations)]
    command = _command(*words)
    runs = posixpath.dirname(_folder(scenario, run))
    usual = ("", paths.PROJECT_RUNS) if run.is_before_v5 else ("", paths.PROJECT_RUNS, paths.GLOBAL_RUNS)
    if command and runs not in usual:
        # Since 5.0, the SDK resolves a relative runs folder against `~/.a5c`.
        prefix = "" if runs.startswith(("/", "~/")) else '"$PWD"/'
        command = _command(runs) and f"{command} --runs-dir {prefix}{_command(runs)}"
    return _if_journal_loads(scenario, run, [command])


def repair_journal(
    scenario: Scenario,
    run: SdkRun,
    *,
    without: Sequence[JournalEvent] = (),
    keeping: JournalEvent | None = None,
) -> Commands:
    """Commands that make the journal load again, and that remove the events in `without`.

    They fix every load error at once, since the SDK reports only the first. If an effect has resolutions that disagree,
    a person must choose: there are no commands unless `without` has them all, and `keeping` may name one that stays.
    """
    found, folder = load_errors_of(scenario, run), _folder(scenario, run)
    if any(effect.is_disputed and effect.resolution not in without for effect in run.effects.values()):
        return ()
    blaming = [ending for ending in run.endings if ending.blames_journal] if found else []
    events = [
        event for event in dict.fromkeys([*found.invalid_resolutions, *blaming, *without]) if event != keeping
    ]
    names = sorted(
        {*(event.artifact.name for event in events), *(file.name for file in found.non_event_files)}
    )
    if not folder or not (found or names):
        return ()
    commands = []
    if names:
        aside = f"{folder}/{_BACKUP_FOLDER}/"
        commands.append(_command("mkdir", "-p", aside))
        commands += [_command("mv", "-n", f"{folder}/journal/{name}", aside) for name in names]
    for effect in run.effects.values():
        if effect.resolution in without and keeping not in effect.closings:
            commands += _set_results_aside(
                folder, effect, effect.resolution.ulid if effect.resolution else ""
            )
    if events or found.regressions or found.needs_repair:
        commands.append(_babysitter(scenario, run, "run:repair-journal"))
    if all(ending in events for ending in run.final_endings):
        commands += _iterate_if_safe(scenario, run)
    return _all_or_none(commands)


def _set_results_aside(folder: str, effect: Effect, attempt: str) -> list[str]:
    """Commands that move a task's result files away, so that they are not posted as the next attempt's result."""
    names = sorted({record.artifact.name for record in effect.files}.intersection(_RESULT_FILES))
    if not _safe_id(effect.id):
        return [""]
    task = f"{folder}/tasks/{effect.id}"
    return [_command("mv", f"{task}/{name}", f"{folder}/{_BACKUP_FOLDER}/{attempt}.{name}") for name in names]


def clear_lock(scenario: Scenario, run: SdkRun) -> Commands:
    lock = f"{folder}/run.lock" if (folder := _folder(scenario, run)) else ""
    iteration = [] if run.has_ended else _iterate_if_safe(scenario, run)
    return _if_journal_loads(scenario, run, [_command("mv", lock, f"{lock}.stale"), *iteration])
