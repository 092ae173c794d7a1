"""The `envcert` command: one thin module a command, each importing what it needs only when it runs."""

import atexit
import gc
import os
import signal
import sys
from typing import Annotated

import typer

from envelope_cli import __version__
from envelope_cli.cli import check, ci, dossier, export, faults, fit, init, schema, select, suite, verify
from envelope_cli.cli.messages import say

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Exit codes: 0 pass, 1 fail, 2 bad input, 3 undecided, 4 does not verify, 70 a fault in envcert.",
)
app.command(short_help="Decide a spec's clauses for a model, and sign the evidence.")(check.check)
app.command(short_help="Write a model as C99, prove that code, and sign it.")(export.export)
app.command(short_help="Check a whole project, and write one signed dossier.")(suite.suite)
app.command(short_help="Re-check a bundle or dossier, with no search.")(verify.verify)
app.command(short_help="Bind verified bundles into one signed document.")(dossier.dossier)
app.command(short_help="Describe a model's behaviour, and draft a spec.")(init.init)
app.command(short_help="Find the most accurate candidate that passes.")(select.select)
app.command(short_help="Find a passing formula by symbolic regression.")(fit.fit)
app.command()(schema.schema)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"envcert {__version__}")
        raise typer.Exit


@app.callback()
def envcert(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Prove that a fitted model stays inside its behaviour envelope, and sign the evidence."""


def _tune_process() -> None:
    # Work is spread by --jobs. Threads in the linear algebra cost start-up time, and can change its last digits.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # Most objects live to the end, so looking for garbage often, or once more on the way out, is time lost.
    gc.set_threshold(250_000)
    atexit.register(gc.freeze)


def main() -> None:
    _tune_process()
    # Being told to stop unwinds like Ctrl-C, so drafts are removed and workers ended.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        ci.discard_earlier_junit(sys.argv[1:])
        app(prog_name="envcert")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except Exception as error:
        faults.show_details(error)
        for line in (faults.describe(error), *getattr(error, "__notes__", ())):
            say(line)
        sys.exit(faults.exit_code(error))
