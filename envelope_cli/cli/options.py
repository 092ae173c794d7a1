"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Data = Annotated[
    list[Path] | None,
    Option("--data", metavar="CSV", help="Use this file in place of the spec's data. May be repeated.", readable=False),
]
Dialect = Annotated[
    str | None,
    Option("--dialect", metavar="NAME", help="Read the model as from pysr, julia, operon, gplearn or excel."),
]
Interpolation = Annotated[
    str | None,
    Option(metavar="NAME", help="Read a table between its points as linear (the default), nearest, pchip or spline."),
]
Function = Annotated[
    str | None,
    Option(metavar="NAME", help="The function of a C or Python file; by default the one named like the output."),
]
Key = Annotated[
    str | None,
    Option(
        "--key",
        metavar="FILE",
        help="Sign with this OpenSSH Ed25519 key, in place of the one named by ENVCERT_KEY or the local one.",
    ),
]
Signers = Annotated[
    Path | None,
    Option(
        "--signers",
        metavar="FILE",
        help="Trust the keys in this allowed_signers or .pub file, in place of your own.",
        readable=False,
    ),
]
Junit = Annotated[Path | None, Option(metavar="FILE", help="Also write the result as JUnit XML.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON, and nothing else, on standard output.")]
NoReport = Annotated[bool, Option("--no-report", help="Write no bundle.")]
Timeout = Annotated[
    float | None,
    Option(
        "--timeout",
        metavar="SECONDS",
        help="A time for the whole run, in place of the fixed amount of work. What is open then is undecided.",
    ),
]
TimeToProveAfresh = Annotated[
    float | None,
    Option(
        "--timeout",
        metavar="SECONDS",
        help="A time for proving an earlier release's verdicts afresh, in place of the fixed amount of work.",
    ),
]
Jobs = Annotated[
    int | None, Option("--jobs", metavar="N", min=1, help="Use at most N processes, in place of one for each core.")
]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Spread the work over this Dask cluster.")
]
