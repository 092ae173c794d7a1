"""`envcert check`."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from envelope_cli.cli import ci, options
from envelope_cli.cli.checking import CheckOptions, Command, with_check_options
from envelope_cli.cli.messages import announce, emit, say
from envelope_cli.errors import InputError

if TYPE_CHECKING:
    from envelope_cli.api import Destination
    from envelope_cli.evidence.judgement import Judgement
    from envelope_cli.evidence.subject import Subject


class CheckCommand(Command):
    """The command's part in `api.check`."""

    def __init__(self, options: CheckOptions, spec: Path, out: Path | None, at_default_place: bool = False) -> None:
        super().__init__(options)
        self.spec, self.out, self.at_default_place, self.wrote_bundle = spec, out, at_default_place, False

    def folder(self, subject: Subject) -> Path | None:
        from envelope_cli.evidence.default_place import default_folder

        folder = default_folder(subject) if self.at_default_place else self.out
        ci.require_usable(self.options.junit, folder)
        return folder

    def conclude(self, judgement: Judgement, destination: Destination | None) -> None:
        from envelope_cli.cli import terminal

        self.progress_bar.close()
        result = judgement.result
        # The verdict is shown first, so that it is not lost if the disk is full.
        emit(result.to_json() if self.options.as_json else terminal.describe(result))
        try:
            if destination:
                self._write(judgement, destination)
        finally:
            ci.report(result, self.spec, self.options.junit)

    def _write(self, judgement: Judgement, destination: Destination) -> None:
        from envelope_cli.evidence.default_place import reserve

        if self.at_default_place:
            folder, notes = reserve(judgement.subject)
            destination = replace(destination, folder=folder)
            for note in notes:
                say(note)
        destination.write(judgement)
        self.wrote_bundle = True
        announce(destination, "report.html")

    def note_earlier_bundles(self, model: Path, error: Exception) -> None:
        """Signed evidence outlives a run that fails, and must not be taken for that run's."""
        from envelope_cli.evidence.default_place import earlier_bundles

        if self.at_default_place and not self.wrote_bundle:
            with suppress(OSError):
                for folder in earlier_bundles(self.spec, model):
                    error.add_note(f"No bundle was written. {folder} is from an earlier run, and shows that run alone.")


@with_check_options
def check(
    shared: CheckOptions,
    spec: Annotated[Path, Argument(metavar="SPEC", help="The envelope in YAML, or a .vnnlib file.", readable=False)],
    model: Annotated[
        Path, Argument(metavar="MODEL", help="A formula as text, or an .onnx or .csv file.", readable=False)
    ],
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Write the bundle here, in place of evidence/<spec name>-<model name>."),
    ] = None,
    no_report: options.NoReport = False,
) -> None:
    """Measure a model's accuracy, decide every clause of the spec, and write a signed evidence bundle.

    Exits 0 for a pass, 1 for a fail, 2 for bad input and 3 for undecided.
    """
    from envelope_cli import api

    if no_report and out is not None:
        raise InputError("--out names a bundle and --no-report asks for none; leave one of them out")
    command = CheckCommand(shared, spec, out, at_default_place=out is None and not no_report)
    try:
        result = command.call(api.check, spec, model)
    except Exception as error:
        command.note_earlier_bundles(model, error)
        raise
    raise Exit(result.exit_code)
