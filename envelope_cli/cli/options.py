"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Data = Annotated[
    list[Path] | None,
    Option("--data", metavar="CSV", help="Use this file in place of the spec's data. May be repeated.", readable=False),
]
Dialect = Annotated[
    str | None, Option("--dialect", metavar="NAME", help="Read the model as pysr, operon or gplearn prints it.")
]
Key = Annotated[
    str | None,
    Option(
        "--key",
        metavar="FILE",
        help="Sign with this OpenSSH Ed25519 key.",
        show_default="the file named by ENVCERT_KEY, else a local key",
    ),
]
Signers = Annotated[
    Path | None,
    Option(
        "--signers", metavar="FILE", help="Trust the keys in this allowed_signers file.", show_default="your own key"
    ),
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON, and nothing else, on standard output.")]
NoReport = Annotated[bool, Option("--no-report", help="Write no bundle.")]
Timeout = Annotated[
    float | None,
    Option(
        "--timeout",
        metavar="SECONDS",
        help="A time for the whole run. What is open then is undecided.",
        show_default="a fixed amount of work",
    ),
]
Jobs = Annotated[
    int | None, Option("--jobs", metavar="N", min=1, help="Use at most N processes.", show_default="one for each core")
]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Spread the work over this Dask cluster.")
]
