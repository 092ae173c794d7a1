"""The `envcert` command: one thin module a command, each importing what it needs only when it runs."""

import sys

import typer

from envelope_cli.cli import check
from envelope_cli.errors import InputError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
app.command()(check.check)


@app.callback()
def envcert() -> None:
    """Prove that a fitted model stays inside its behaviour envelope, and sign the evidence."""


def main() -> None:
    try:
        app()
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
