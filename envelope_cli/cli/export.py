"""`envcert export`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from envelope_cli.cli.check import CheckCommand
from envelope_cli.cli.checking import CheckOptions, with_check_options
from envelope_cli.cli.messages import say

if TYPE_CHECKING:
    from envelope_cli.api import Destination
    from envelope_cli.evidence.judgement import Judgement


class _ExportCommand(CheckCommand):
    def conclude(self, judgement: Judgement, destination: Destination | None) -> None:
        super().conclude(judgement, destination)
        if destination and destination.shipped:
            say(f"Code to ship, in {destination.folder}: {', '.join(file.name for file in destination.shipped)}")
        elif judgement.subject.design:
            say(f"No code to ship: the C does not pass. The report is about inputs/{judgement.subject.source.name}.")
            say("If `envcert check` passes the model, a claim leaves no margin for rounded constants and arithmetic.")
        else:
            say("No code to ship: the model must first be proved to be defined. The report is about the model.")


@with_check_options
def export(
    shared: CheckOptions,
    spec: Annotated[Path, Argument(metavar="SPEC", help="The behaviour envelope, in YAML.", readable=False)],
    model: Annotated[
        Path, Argument(metavar="MODEL", help="A formula as text, or an .onnx or .csv file.", readable=False)
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Write the code and its signed evidence here.")],
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="Of the C function and files. Default: the model file's.")
    ] = None,
    implementation: Annotated[
        str | None,
        Option(metavar="FORMAT", help="float32 or float64, if the spec has none. Default: ONNX's own, else float64."),
    ] = None,
    no_domain_test: Annotated[
        bool, Option("--no-domain-test", help="Leave out the function that tests whether an input is in the domain.")
    ] = False,
) -> None:
    """Write the model as C99, read that back, decide the spec for it, and sign the code with the evidence.

    Exits 0 for a pass, 1 for a fail, 2 for bad input and 3 for undecided. Only a pass leaves code to ship.
    """
    from envelope_cli import api

    own = {"name": name, "implementation": implementation, "domain_test": not no_domain_test}
    result = _ExportCommand(shared, spec, out).call(api.export, spec, model, out, **own)
    raise Exit(result.exit_code)
