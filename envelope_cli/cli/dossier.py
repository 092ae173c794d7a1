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
    title: Annotated[str | None, Option(metavar="TEXT", help="The title; by default the specs' names.")] = None,
    document: Annotated[str | None, Option(metavar="TEXT", help="The document number, shown on every page.")] = None,
    revision: Annotated[str | None, Option(metavar="TEXT", help="The revision, shown on every page.")] = None,
    applicant: Annotated[str | None, Option(metavar="TEXT", help="The organisation that submits it.")] = None,
    signers: options.Signers = None,
    key: options.Key = None,
    jobs: options.Jobs = None,
    timeout: options.TimeToProveAfresh = None,
) -> None:
    """Verify bundles and bind them into one signed dossier, with a chapter for each model."""
    from envelope_cli import api
    from envelope_cli.cli import terminal
    from envelope_cli.evidence.title_page import TitlePage
    from envelope_cli.parallel import Workers

    title_page = TitlePage.of(title=title, document=document, revision=revision, applicant=applicant)
    destination = api.Destination.prepare(out, key, "dossier")
    with terminal.progress_bar() as progress, Workers(jobs) as workers:
        checked = destination.bind(bundles, signers, workers, timeout, title_page, progress)
    results = [each.judgement.result for each in checked]
    rows = [(result.verdict, result.model.file, result.spec.name) for result in results]
    warnings = [
        f"Warning: {each.judgement.result.model.file}: {text}"
        for each in checked
        for text in each.doubts + each.changes
    ]
    emit(tabulate("Verified and bound", ("Verdict", "Model", "Spec"), rows, warnings + verification_notes(checked)))
    announce(destination, "dossier.html")
