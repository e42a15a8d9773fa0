"""The commands. Each imports what it needs when it runs, so that `--help` and completion are quick."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from evtui import tui
from evtui.cli import terminal
from evtui.cli.group import DEFAULT, ExplorerByDefault
from evtui.cli.inputs import EVIDENCE, Inputs, loaded, opening_options, opens_evidence, read_nights
from evtui.text import one_line
from evtui.tui.registry import TABS, TERMS
from evtui.version import VERSION

_audit = click.option("--audit", is_flag=True, help="Audit evidence that does not claim to be a test, too.")
_reveal = click.option("--reveal", is_flag=True, help="Show secrets instead of masking them.")


def _format(*choices: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return click.option("--format", type=click.Choice(choices), default=choices[0], show_default=True)


def _examples(*lines: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  {line}" for line in lines)


@click.group(
    cls=ExplorerByDefault,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    subcommand_metavar="[PATH]... | COMMAND [ARGS]...",
    epilog=_examples(
        "evtui                                  explore this project's runs",
        "evtui artifacts.zip                    explore a failed run",
        "evtui ci.zip ~/.a5c --view graph       join evidence from two places",
        "evtui check artifacts.zip              say what broke, and cite the proof",
        "evtui show FILE:LINE artifacts.zip     open a citation among its neighbours",
        "evtui search 'rm -rf' artifacts.zip    find the session or run where it happened",
    )
    + '\n\n\b\nCompletion (also zsh_source, fish_source):\n  eval "$(_EVTUI_COMPLETE=bash_source evtui)"',
)
@click.version_option(VERSION, message="evtui %(version)s")
def evtui() -> None:
    """Explore the evidence of an AI agent run or an ACM replay bundle, and see what broke.

    A PATH is a folder, a file, a .zip or .tar, a .gz, .zst, .xz or .bz2, - for stdin, the URL of a GitHub
    Actions run or job, or an s3:// or az:// URL. Without one, evtui finds the project around the current
    folder, and adds its runs, sessions and logs from the home folder. Without a command, it opens the
    explorer. Exit code 2 means that a command could not run.
    """


@evtui.command(DEFAULT, epilog=_examples("evtui", "evtui artifacts.zip", "evtui --follow --view timeline"))
@opens_evidence(or_current_folder=True)
@click.option("--view", type=click.Choice(TABS, case_sensitive=False), help="The view to start on.")
@click.option("--id", "identifier", metavar="ID", help="Start at this identifier, or a unique prefix of one.")
@click.option("--follow", is_flag=True, help="Watch a run in progress.")
@click.option("--compare", is_flag=True, help="Show two PATHs, a good run and a bad one, side by side.")
@click.option("--history", is_flag=True, help="Show the PATHs as nights, in a grid of their lanes.")
@_audit
@_reveal
def explore(
    inputs: Inputs,
    view: str | None,
    identifier: str | None,
    follow: bool,
    compare: bool,
    history: bool,
    audit: bool,
    reveal: bool,
) -> int:
    """Open the explorer (the default). Without a terminal, print a summary."""
    if history:
        if compare or follow or view or identifier or inputs.run or inputs.home or inputs.keep:
            raise click.UsageError("--history takes the paths of nights, and only --each and --artifact.")
        from evtui.reports.history import render

        with read_nights(inputs) as nights:
            if sys.stdout.isatty():
                return tui.run_history(nights)
            terminal.write([render(nights, "text", terminal.prose_width())])
            return 0
    if compare and len(inputs.paths) != 2:
        raise click.UsageError("--compare takes two paths, a good run and a bad one.")
    if compare and inputs.run is not None:
        raise click.UsageError(
            "--compare takes no --run. To compare two runs, press c on each in the overview."
        )
    if not sys.stdout.isatty():
        from evtui.reports import text
        from evtui.reports.gate import DEFAULT

        with loaded(inputs.workspace(audit=audit), diagnose=True) as workspace:
            terminal.write([text.render(DEFAULT.check(workspace.diagnoses()), width=terminal.prose_width())])
        return 0

    terminal.take_keyboard_from_stdin()
    # All runs are loaded, because the user can leave the chosen run in the explorer.
    run, inputs = inputs.run, replace(inputs, each=inputs.each or compare, run=None)
    with inputs.workspace(reveal=reveal, follow=follow, audit=audit) as workspace:
        return tui.run(workspace, view=view, identifier=identifier, follow=follow, compare=compare, run=run)


@evtui.command(
    epilog=_examples(
        "evtui check --run last",
        'evtui check artifacts/ --format markdown >> "$GITHUB_STEP_SUMMARY"',
        "evtui check nightly/ --baseline last-night.json --ignore provider",
    )
)
@opens_evidence()
@_format("text", "json", "markdown", "junit")
@click.option("--strict", is_flag=True, help="Also fail on warnings, with those of the audit.")
@click.option(
    "--baseline", metavar="OLD.json", type=click.Path(), help="Fail only on findings that this report lacks."
)
@click.option("--fail-on", metavar="NAMES", multiple=True, help="Fail only on these classes or rule IDs.")
@click.option(
    "--ignore", metavar="NAMES", multiple=True, help="Never fail on these, or on what follows from them."
)
@click.option("--verbose", "-v", is_flag=True, help="In text, print every finding, citation and audit item.")
@_audit
def check(
    inputs: Inputs,
    format: str,
    strict: bool,
    baseline: str | None,
    fail_on: tuple[str, ...],
    ignore: tuple[str, ...],
    verbose: bool,
    audit: bool,
) -> int:
    """Say what broke: verdicts, root causes and the audit.

    Exits with 0 if every verdict is pass or skip, with 1 otherwise, and with 2 if evtui itself failed.
    NAMES are separated by commas, and a rule ID may hold a *, as in session.*.
    """
    import importlib

    from evtui.reports import baseline as baselines
    from evtui.reports.gate import Gate

    gate = Gate.of(strict, fail_on, ignore, baselines.read(baseline) if baseline else None)
    layout = (
        {"width": terminal.prose_width(), "verbose": verbose, "audit": audit or gate.asks_for_audit}
        if format == "text"
        else {}
    )
    with loaded(inputs.workspace(audit=audit or gate.asks_for_audit), diagnose=True) as workspace:
        result = gate.check(workspace.diagnoses())
        terminal.write([importlib.import_module(f"evtui.reports.{format}").render(result, **layout)])
        return result.exit_code


@evtui.command(
    epilog=_examples(
        "evtui show events.ndjson:47 artifacts/     a record that check or search cites",
        "evtui show 01KTTJEC1DJ3 artifacts/         the timeline of a run or a session",
        "evtui show last                            that of this project's newest run",
    )
)
@click.argument("what", metavar="FILE:LINE|ID")
@opens_evidence(or_current_folder=True)
@click.option(
    "--context",
    metavar="N",
    type=click.IntRange(0),
    help="Rows on each side of the record (default: 6), or at each end of a timeline (30).",
)
@click.option("--full", is_flag=True, help="Print all of a long record.")
@_format("text", "json")
@_reveal
def show(inputs: Inputs, what: str, context: int | None, full: bool, format: str, reveal: bool) -> None:
    """Print a cited record with its joins and neighbours, or a run's timeline.

    FILE may be only the end of a path. ID is that of a run, a session or anything else, or a unique prefix of one.
    """
    from evtui.browsing import showing

    with loaded(inputs.workspace(reveal=reveal), diagnose=True) as workspace:
        with terminal.progress_bar("Loading text") as workspace.store.on_text_progress:
            width = terminal.rows_width()
            text = showing.show(workspace, what, context=context, is_full=full, format=format, width=width)
        terminal.write([text])


@evtui.command(
    epilog=_examples(
        "evtui search 'npm publish' ~/.claude       sessions with both words in one record",
        """evtui search '"rm -rf" tool=shell'         a phrase, in this project's shell commands""",
        "evtui search 'ECONNRESET|ETIMEDOUT ts>17:06' artifacts/",
    )
    + "\n\n\b\nTerms:\n"
    + "\n".join(f"  {term:<19}{about}" for term, about in TERMS.items())
)
@click.argument("terms")
@opens_evidence(or_current_folder=True)
@_format("text", "json")
def search(inputs: Inputs, terms: str, format: str) -> None:
    """Say in which sessions and runs something happened.

    Prints a row for each, with its number of hits and a few snippets. TERMS is one argument, and all its terms must
    hold for one record. A secret cannot be found.
    """
    from evtui.analysis import hits
    from evtui.analysis.citations import Citations
    from evtui.reports import search as output

    with loaded(inputs.workspace()) as workspace:
        found = hits.search(workspace.scenarios(), terms)
        terminal.write([output.render(found, Citations(workspace.store), format, terminal.rows_width())])


@evtui.command(
    epilog=_examples(
        'evtui query "SELECT format, count(*) FROM artifacts GROUP BY 1" artifacts/',
        "evtui query \"FROM effects WHERE status <> 'ok'\" ~/.a5c --format csv",
        'evtui query "SHOW TABLES" artifacts/',
    )
)
@click.argument("sql")
@opens_evidence()
@_format("table", "json", "csv")
@_reveal
def query(inputs: Inputs, sql: str, format: str, reveal: bool) -> None:
    """Run one DuckDB query over the evidence."""
    from evtui.reports import query as output

    with loaded(inputs.workspace(reveal=reveal), sql=sql) as workspace:
        with terminal.progress_bar("Querying") as workspace.store.on_text_progress:
            result = workspace.query(sql)
        if format == "table":
            terminal.write(output.as_table(result, terminal.screen_width()))
        else:
            terminal.write(output.as_json(result) if format == "json" else output.as_csv(result))


@evtui.command(epilog=_examples("evtui trace e95b20c7 artifacts/"))
@click.argument("identifier", metavar="ID")
@opens_evidence()
@_format("text", "json")
@_reveal
def trace(inputs: Inputs, identifier: str, format: str, reveal: bool) -> None:
    """List every record joined to an ID, or to a unique prefix of one."""
    from evtui.analysis.citations import Citations
    from evtui.analysis.links import identifier_trace
    from evtui.reports import trace as output

    with loaded(inputs.workspace(reveal=reveal)) as workspace:
        with terminal.progress_bar("Loading text") as workspace.store.on_text_progress:
            found = identifier_trace.trace(workspace.store, identifier, workspace.records)
        width = terminal.screen_width() or 200
        terminal.write(
            output.as_json(found)
            if format == "json"
            else output.as_text(found, Citations(workspace.store), width)
        )


@evtui.command(epilog=_examples("evtui diff last-green.zip tonight.zip"))
@click.argument("good", type=EVIDENCE)
@click.argument("bad", type=EVIDENCE)
@_format("text", "json")
@opening_options
def diff(
    good: str,
    bad: str,
    format: str,
    *,
    everything: bool,
    artifacts: tuple[str, ...],
    keep: str | None,
    cache: bool,
) -> int:
    """Show where a bad run leaves the path of a good one.

    Exits with 1 if they diverge. IDs, paths, times and the model's prose are ignored. Of two matrices, each lane is
    compared with its like.
    """
    from evtui.compare import compare
    from evtui.compare.matrices import compare_lanes
    from evtui.remote import is_url
    from evtui.reports import baseline
    from evtui.reports import diff as output

    with ExitStack() as stack:
        sides = []
        for path in (good, bad):
            if baseline.is_report(path):
                raise click.UsageError(
                    f"{path} is a saved report, which has no steps. Use `evtui history GOOD BAD`."
                )
            inputs = Inputs((path,), lanes=True, everything=everything, cache=cache)
            if is_url(path):
                inputs = replace(inputs, keep=keep, artifacts=artifacts if path.startswith("http") else ())
            sides.append(stack.enter_context(loaded(inputs.workspace())).diagnoses())
        if len(sides[0]) > 1 or len(sides[1]) > 1:
            pairs = compare_lanes(*sides)
            terminal.write([output.render_lanes(pairs, format, terminal.prose_width())])
            return int(any(pair.diverges for pair in pairs))
        comparison = compare(*sides[0], *sides[1])
        terminal.write([output.render(comparison, format, terminal.prose_width())])
        return int(comparison.diverges)


@evtui.command(
    epilog=_examples(
        "evtui history nights/*/",
        'evtui history reports/*.json --format markdown >> "$GITHUB_STEP_SUMMARY"',
        "evtui --history nights/*/    the same grid in the explorer",
    )
)
@click.argument("nights", nargs=-1, required=True, metavar="NIGHT...", type=click.Path(readable=False))
@click.option("--each", is_flag=True, help="Make each child folder or archive of a night a lane.")
@click.option("--artifact", "artifacts", metavar="GLOB", multiple=True, help="Download only these artifacts.")
@_format("text", "json", "markdown")
def history(nights: tuple[str, ...], each: bool, artifacts: tuple[str, ...], format: str) -> None:
    """Say which lanes are newly red, still red, flaky or fixed.

    A NIGHT is a folder, an archive or a URL with one CI run's artifacts, or its saved `check --format json` report.
    """
    from evtui.reports import history as output

    with read_nights(Inputs(nights, each=each, artifacts=artifacts)) as found:
        terminal.write([output.render(found, format, terminal.prose_width())])


@evtui.command(epilog=_examples("evtui replay bundle/", "evtui replay bundle.zip --plan new-plan.json"))
@click.argument("bundle", type=EVIDENCE)
@click.option(
    "--plan", metavar="FILE", type=click.Path(path_type=Path), help="Try this plan, in JSON or YAML."
)
@_format("text", "json")
@opening_options
def replay(bundle: str, plan: Path | None, format: str, **opening: Any) -> int:
    """Run a bundle's plan again on its recorded outputs.

    Prints the path, with the values that decided each branch. No tool or model is called. Exits with 1 if the path is
    not the recorded one.
    """
    from evtui.reports import replay as output

    with loaded(Inputs((bundle,), **opening).workspace()) as workspace:
        result = output.of(workspace.bundles(), plan)
        terminal.write([output.render(result, format, terminal.prose_width())])
        return int(not result.is_recorded_path)


@evtui.command(
    epilog=_examples(
        "evtui export artifacts/ --out bug.zip       evidence that evtui reopens",
        "evtui export artifacts/ --out bug.html      one page for someone without evtui",
        "evtui export artifacts/ --out bug.md        a bug report to paste",
        "evtui export nightly/ --out runs.duckdb     the tables; a folder gets Parquet",
        "evtui export --out runs.otlp.json           traces for OpenTelemetry",
    )
)
@opens_evidence()
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    help="A .zip, .html, .md, .duckdb or .otlp.json, or a folder.",
)
@click.option("--force", is_flag=True, help="Overwrite an earlier export.")
@click.option("--full-transcripts", is_flag=True, help="Do not shorten the transcripts.")
@click.option("--all-sessions", is_flag=True, help="Also export sessions that no run or finding concerns.")
@_audit
def export(
    inputs: Inputs, out: Path, force: bool, full_transcripts: bool, all_sessions: bool, audit: bool
) -> None:
    """Write masked evidence, a report page, a bug report, the tables or traces.

    Of your own sessions, it takes those that are joined to a run or cited by a finding, and shortens their
    transcripts. Only you can read the file.
    """
    from evtui.reports import export as exports

    with loaded(inputs.workspace(audit=audit)) as workspace:
        exports.check(workspace.store, out, overwrite=force)
        with terminal.progress_bar("Writing") as workspace.store.on_text_progress:
            lines = exports.export(
                workspace.store,
                workspace.tables,
                workspace.diagnoses(),
                out,
                overwrite=force,
                transcripts=exports.TranscriptOptions(full=full_transcripts, all_sessions=all_sessions),
            )
        terminal.write([one_line(line, 2000) + "\n" for line in lines])
