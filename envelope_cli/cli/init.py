"""`envcert init`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from envelope_cli.cli import options
from envelope_cli.cli.messages import emit, say
from envelope_cli.errors import InputError


def init(
    model: Annotated[Path, Argument(metavar="MODEL", help="A formula, an .onnx file or a table.", readable=False)],
    data: Annotated[Path, Option(metavar="CSV", help="The model's data, which gives the ranges.", readable=False)],
    out: Annotated[Path, Option(metavar="FILE", help="Write the draft to this new file.")] = Path("spec.yaml"),
    inputs: Annotated[
        list[str] | None,
        Option(
            "--input",
            metavar="NAME[=HEADING]",
            help="An input and its column. Repeat it in the model's order. "
            "Default: the columns that the model names, else all but the outputs.",
        ),
    ] = None,
    output: Annotated[
        list[str] | None,
        Option(
            metavar="NAME[=HEADING]",
            help="An output and its column. Repeat it in the model's order. "
            "Default: the columns that the model names, else the last free ones.",
        ),
    ] = None,
    units: Annotated[
        list[str] | None, Option("--unit", metavar="NAME=UNIT", help="The unit of a column whose heading has none.")
    ] = None,
    dialect: options.Dialect = None,
    interpolation: options.Interpolation = None,
    function: options.Function = None,
    as_json: options.Json = False,
    timeout: options.Timeout = None,
    jobs: options.Jobs = None,
) -> None:
    """Print what is provably so of a model over its data's ranges, and draft a spec for an expert to finish."""
    from envelope_cli.cli import terminal
    from envelope_cli.cli.layout import tabulate
    from envelope_cli.discover import api

    pairs = [text.partition("=") for text in units or ()]
    if not all(unit for _, _, unit in pairs):
        raise InputError("write it as NAME=UNIT, such as v=km/h", "--unit")
    with terminal.progress_bar() as progress:
        description = api.init(
            model,
            data,
            inputs=inputs or (),
            output=output,
            units={name.strip(): unit.strip() for name, _, unit in pairs},
            dialect=dialect,
            interpolation=interpolation,
            function=function,
            out=out,
            timeout=timeout,
            jobs=jobs,
            progress=progress,
        )
    rows = [(fact.verdict, fact.topic, fact.text) for fact in description.facts]
    scope = terminal.CAVEAT
    if description.implementation:
        scope = f"Definedness and bounds also concern the {description.implementation} code; the rest, real arithmetic."
    table = tabulate(description.title, ("Verdict", "Topic", "Finding"), rows, [*description.notes, scope])
    emit(description.to_json() if as_json else table)
    say(f"Wrote {out}. It describes the model: have an expert make it say what the system should do.")
