"""`envcert verify`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from envelope_cli.cli import options
from envelope_cli.cli.messages import emit, printable, verification_notes


class Arithmetic(StrEnum):
    binary64 = "binary64"
    arb = "arb"


def verify(
    bundle: Annotated[Path, Argument(metavar="BUNDLE", help="The folder of a bundle or a dossier.", readable=False)],
    signers: options.Signers = None,
    require_pass: Annotated[
        bool, Option("--require-pass", help="Also gate on the verdicts: exit 1 for a fail, 3 for undecided.")
    ] = False,
    arithmetic: Annotated[
        Arithmetic, Option(help="With arb, re-check in multi-precision alone.")
    ] = Arithmetic.binary64,
    jobs: options.Jobs = None,
    timeout: options.TimeToProveAfresh = None,
) -> None:
    """Check a bundle's signature and hashes, then re-check every verdict from its certificate, with no search.

    The verdicts of evidence from an earlier release are proved afresh.
    Exits 0 if the evidence is intact, trusted and true, whatever its verdicts are, and 4 if it is not.
    """
    from envelope_cli import api
    from envelope_cli.cli import terminal
    from envelope_cli.result import EXIT_CODES

    with terminal.progress_bar() as progress:
        found = api.verify(
            bundle, signers=signers, arithmetic=arithmetic.value, jobs=jobs, timeout=timeout, progress=progress
        )
    lines = [
        f"Verified: the {found.kind} is intact, and its verdicts re-check in {arithmetic}.",
        f"Signed by {found.signer}, {found.fingerprint}",
        *verification_notes(found.bundles),
    ]
    emit("".join([*map(terminal.describe, found.results), *(f"{printable(line)}\n" for line in lines)]))
    raise Exit(EXIT_CODES[found.verdict] if require_pass else 0)
