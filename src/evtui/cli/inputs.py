"""The arguments and options that select the evidence, shared by all commands."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from evtui.cli import terminal
from evtui.text import one_line

if TYPE_CHECKING:
    from evtui.compare.history import History
    from evtui.workspace import Workspace

_NO_PROJECT = (
    "There is no project here: neither this folder nor one above it has runs of its own. Give a PATH."
)
EVIDENCE = click.Path(readable=False, allow_dash=True)


@dataclass(frozen=True, slots=True)
class Inputs:
    """The paths and options that the command line gives for opening a workspace."""

    paths: tuple[str, ...]
    each: bool = False
    lanes: bool = False
    home: bool = False
    everything: bool = False
    run: str | None = None
    artifacts: tuple[str, ...] = ()
    keep: str | None = None
    cache: bool = True

    def workspace(self, *, reveal: bool = False, follow: bool = False, audit: bool = False) -> "Workspace":
        from evtui.workspace import Workspace

        with terminal.progress_bar("Asking") as report:
            return Workspace(
                *self.paths,
                each=self.each,
                lanes=self.lanes,
                home=self.home,
                everything=self.everything,
                reveal=reveal,
                follow=follow,
                audit=audit,
                run=self.run,
                artifacts=self.artifacts,
                keep=self.keep,
                cache=self.cache,
                on_download=report,
            )


def opening_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options --all, --artifact, --keep and --no-cache to a command."""
    options = (
        click.option(
            "--no-cache", "cache", flag_value=False, default=True, help="Neither read nor write the cache."
        ),
        click.option(
            "--keep", metavar="DIR", type=click.Path(), help="Keep what a URL downloads in this folder."
        ),
        click.option(
            "--artifact",
            "artifacts",
            metavar="GLOB",
            multiple=True,
            help="Download only these artifacts of a GitHub run.",
        ),
        click.option(
            "--all", "everything", is_flag=True, help="Also read skipped files, such as source and clones."
        ),
    )
    for option in options:
        command = option(command)
    return command


def opens_evidence(*, or_current_folder: bool = False) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Passes a command its paths and their options as `Inputs`. With no path, the current project is opened."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @click.argument("paths", nargs=-1, metavar="[PATH]...", type=EVIDENCE)
        @click.option("--each", is_flag=True, help="Make each child folder or archive a scenario of its own.")
        @click.option("--home", is_flag=True, help="Add what belongs to the PATHs in the home folder.")
        @click.option("--run", metavar="ID", help="Only this run: its ID, a unique prefix of one, or last.")
        @opening_options
        @wraps(command)
        def with_inputs(paths: tuple[str, ...], each: bool, home: bool, **options: Any) -> Any:
            from evtui.discovery import find_project

            if not paths and not each and find_project():
                home = True
            elif not paths and not each and not or_current_folder:
                raise click.UsageError(_NO_PROJECT)
            else:
                paths = paths or (".",)
            others = {name: options.pop(name) for name in ("everything", "run", "artifacts", "keep", "cache")}
            return command(Inputs(paths, each=each, home=home, **others), **options)

        return with_inputs

    return decorate


@contextmanager
def loaded(workspace: "Workspace", *, diagnose: bool = False, sql: str = "") -> "Iterator[Workspace]":
    """Loads a workspace with a progress bar, and closes it when the block ends."""
    with workspace, terminal.on_signal(workspace.store.database.interrupt):
        with terminal.progress_bar() as report:
            if sql:
                workspace.load_for(sql, report)
            else:
                workspace.load(report, may_be_empty=diagnose)
            if diagnose:
                workspace.diagnoses()
        if workspace.where:
            click.echo(one_line(workspace.where, 2000), err=True)
        yield workspace


@contextmanager
def read_nights(inputs: Inputs) -> "Iterator[History]":
    from evtui.browsing import nights

    with ExitStack() as stack:
        with terminal.progress_bar() as report:
            reading = nights.read(
                inputs.paths, each=inputs.each, artifacts=inputs.artifacts, on_progress=report
            )
            history = stack.enter_context(reading)
        yield history
