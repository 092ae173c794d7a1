"""The `envcert` command: one thin module a command, each importing what it needs only when it runs."""

import atexit
import gc
import os
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from envelope_cli import __version__
from envelope_cli.cli import ci, faults
from envelope_cli.cli.messages import say
from envelope_cli.run import GARBAGE_THRESHOLD

# Each is the function of its name, in the module of its name.
COMMANDS = {
    "check": "Decide a spec's clauses for a model, and sign the evidence.",
    "export": "Write a model as C99, prove that code, and sign it.",
    "suite": "Check a whole project, and write one signed dossier.",
    "verify": "Re-check a bundle or dossier, with no search.",
    "dossier": "Bind verified bundles into one signed document.",
    "init": "Describe a model's behaviour, and draft a spec.",
    "select": "Find the most accurate candidate that passes.",
    "fit": "Find a passing formula by symbolic regression.",
    "schema": None,
}


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"envcert {__version__}")
        raise typer.Exit


def envcert(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Prove that a fitted model stays inside its behaviour envelope, and sign the evidence."""


def _application(arguments: list[str]) -> typer.Typer:
    """With only the command that is asked for, if one is, since each takes time to set up."""
    app = typer.Typer(
        callback=envcert,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        no_args_is_help=True,
        context_settings={"help_option_names": ["-h", "--help"]},
        epilog="Exit codes: 0 pass, 1 fail, 2 bad input, 3 undecided, 4 does not verify, 70 a fault in envcert.",
    )
    for name in COMMANDS.keys() & arguments[:1] or COMMANDS:
        app.command(name, short_help=COMMANDS[name])(getattr(import_module(f"{__name__}.{name}"), name))
    return app


def _tune_process() -> None:
    # Work is spread by --jobs. Threads in the linear algebra cost start-up time, and can change its last digits.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    gc.set_threshold(GARBAGE_THRESHOLD)
    atexit.register(gc.freeze)  # looking for garbage on the way out is time lost


def main() -> None:
    _tune_process()
    # Being told to stop unwinds like Ctrl-C, so drafts are removed and workers ended.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        ci.discard_earlier_junit(sys.argv[1:])
        _application(sys.argv[1:])(prog_name="envcert")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except Exception as error:
        faults.show_details(error)
        for line in (faults.describe(error), *getattr(error, "__notes__", ())):
            say(line)
        sys.exit(faults.exit_code(error))
