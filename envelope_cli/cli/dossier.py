"""`envcert dossier`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from envelope_cli.cli import options
from envelope_cli.cli.layout import tabulate
from envelope_cli.cli.messages import announce, emit, verification_notes


def dossier(
    bundles: Annotated[list[Path], Argument(metavar="BUNDLE", help="The folders of the bundles.", readable=False)],
    out: Annotated[Path, Option(metavar="DIR", help="Write the dossier here.")],
    signers: options.Signers = None,
    key: options.Key = None,
    jobs: options.Jobs = None,
    timeout: options.TimeToProveAfresh = None,
) -> None:
    """Verify bundles and bind them into one signed dossier, which compares the models of each spec."""
    from envelope_cli import api
    from envelope_cli.parallel import Workers

    destination = api.Destination.prepare(out, key, "dossier")
    with Workers(jobs) as workers:
        checked = destination.bind(bundles, signers, workers, timeout)
    results = [each.judgement.result for each in checked]
    rows = [(result.verdict, result.model.file, result.spec.name) for result in results]
    emit(tabulate("Verified and bound", ("Verdict", "Model", "Spec"), rows, verification_notes(checked)))
    announce(destination, "dossier.html")
