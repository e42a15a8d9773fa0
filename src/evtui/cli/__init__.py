"""The command line."""

import gc
import os
import signal
import sys
from traceback import format_exc

import click

from evtui.cli.commands import evtui
from evtui.cli.terminal import PipeClosed
from evtui.errors import Cancelled, EvtuiError
from evtui.masking import mask
from evtui.text import printable

_INTERRUPTED = 128 + signal.SIGINT
_PIPE_CLOSED = 141


def main() -> None:
    # Like Ctrl-C, these signals raise KeyboardInterrupt, so that `with` blocks remove the temporary files.
    for name in {"SIGTERM", "SIGHUP"} & set(dir(signal)):
        signal.signal(getattr(signal, name), signal.default_int_handler)
    # Evidence is millions of small objects without cycles, which the collector would walk again and again.
    gc.set_threshold(200_000)
    code = run(sys.argv[1:])
    # Output and clean-up are done. A normal exit would spend a tenth of the run time freeing records.
    sys.stderr.flush()
    os._exit(code)


def run(arguments: list[str]) -> int:
    """Runs one command line, and returns its exit code."""
    try:
        code: int | None = evtui.main(arguments, "evtui", standalone_mode=False)
        return code or 0
    except click.UsageError as error:
        hint = f"\nTry '{error.ctx.command_path.removesuffix(' explore')} --help'." if error.ctx else ""
        return _fail(error.format_message() + hint)
    except (click.Abort, Cancelled):
        return _INTERRUPTED
    except EvtuiError as error:
        return _fail(str(error))
    except PipeClosed:
        # Otherwise Python reports the broken pipe again when it flushes stdout at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except Exception:
        # An uncaught exception would exit with 1, which means that the checked run failed.
        return _fail(
            f"internal error, which says nothing about the evidence. Please report it.\n{format_exc()}"
        )


def _fail(message: str) -> int:
    click.echo(f"evtui: {printable(mask(message)[0])}", err=True)
    return 2
