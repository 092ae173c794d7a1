"""`envcert check`."""

from pathlib import Path
from time import monotonic, process_time
from typing import Annotated

from typer import Argument, Exit, Option

from envelope_cli.cli import options
from envelope_cli.cli.messages import announce, emit
from envelope_cli.errors import InputError


def check(
    spec: Annotated[Path, Argument(metavar="SPEC", help="The behaviour envelope, in YAML.", readable=False)],
    model: Annotated[Path, Argument(metavar="MODEL", help="The formula as text, or an .onnx file.", readable=False)],
    data: options.Data = None,
    dialect: options.Dialect = None,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Write the bundle here, in place of evidence/<spec name>-<model name>."),
    ] = None,
    no_report: options.NoReport = False,
    as_json: options.Json = False,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Also write the result as JUnit XML.")] = None,
    key: options.Key = None,
    timeout: options.Timeout = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Measure a model's accuracy, decide every clause of the spec, and write a signed evidence bundle.

    Exits 0 for a pass, 1 for a fail, 2 for bad input and 3 for undecided.
    """
    started = monotonic() - process_time()
    from envelope_cli import api
    from envelope_cli.cli import ci, terminal
    from envelope_cli.evidence.subject import Study
    from envelope_cli.formula.source import SourceFile
    from envelope_cli.parallel import Workers

    if no_report and out is not None:
        raise InputError("--out names a bundle and --no-report asks for none; leave one of them out")
    deadline = api.deadline_after(timeout, started)
    subject = Study.read(spec, data or ()).subject(SourceFile.read(model), dialect)
    folder = None if no_report else out or api.default_folder(subject)
    ci.require_usable(junit, folder)
    destination = api.Destination.prepare(folder, key) if folder else None
    with Workers(jobs, scheduler) as workers, terminal.progress_bar() as progress:
        judgement = api.evaluate(subject, deadline=deadline, workers=workers, progress=progress)
    result = judgement.result
    # The verdict is shown first, so that it is not lost if the disk is full.
    emit(result.to_json() if as_json else terminal.describe(result))
    try:
        if destination:
            destination.write(judgement)
            announce(destination, "report.html")
    finally:
        ci.report(result, spec, junit)
    raise Exit(result.exit_code)
