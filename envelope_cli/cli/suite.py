"""`envcert suite`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from envelope_cli.cli import ci, faults
from envelope_cli.cli.checking import CheckOptions, Command, with_check_options
from envelope_cli.cli.messages import announce, emit, say
from envelope_cli.errors import InputError

if TYPE_CHECKING:
    from envelope_cli.projects.outcome import CheckOutcome, ProjectResult
    from envelope_cli.projects.store import Store

MAX_FINDINGS = 5  # under one check; --json has all


class _SuiteCommand(Command):
    def __init__(self, options: CheckOptions, project: Path) -> None:
        super().__init__(options)
        self.project = project
        self.has_dossier = False  # of this run

    def conclude(self, result: ProjectResult, store: Store | None, bind: Callable[[], bool]) -> None:
        self.progress_bar.close()
        for error in result.errors:
            faults.show_details(error)
            say(faults.describe(error))
        # The verdicts are shown first, so that they are not lost if the disk is full.
        emit(result.to_json(faults.logged) if self.options.as_json else self._describe(result))
        try:
            if store and not result.errors:
                _bind(store, bind)
                self.has_dossier = True
            elif store:
                say(_no_dossier(store.destination.folder))
                if store.unbound():
                    say(f"The finished checks are kept for the next run, in {store.unbound_folder}.")
        finally:
            ci.report_project(result, self.project, self.options.junit)

    def _describe(self, result: ProjectResult) -> str:
        from envelope_cli.cli.layout import tabulate

        rows = [row for check in result.checks for row in _rows(check)]
        notes = [
            f"Warning: {check.name}: {warning}"
            for check in result.checks
            for warning in (() if check.result is None else check.result.warnings)
        ]
        notes.append(f"{result.verdict.upper()}: {result.tally}")
        return tabulate(result.project.title or self.project.name, ("Verdict", "Check", "Run", "Finding"), rows, notes)


def _rows(check: CheckOutcome) -> Iterator[tuple[str, str, str, str]]:
    """The check, and under it what keeps it from passing."""
    from envelope_cli.cli.terminal import tally
    from envelope_cli.report.ci import cases

    if check.result is None:
        yield check.verdict, check.name, "", faults.describe(check.error) if check.error else ""
        return
    yield check.verdict, check.name, "reused" if check.reused else "checked", tally(check.result)
    obstacles = [case for case in cases(check.result) if case.severity in ("failure", "error")]
    for case in obstacles[:MAX_FINDINGS]:
        yield "", f"- {case.name}", "", f"{case.verdict}: {case.text}"
    if len(obstacles) > MAX_FINDINGS:
        yield "", f"- and {len(obstacles) - MAX_FINDINGS} more", "", ""


def _bind(store: Store, bind: Callable[[], bool]) -> None:
    from envelope_cli.cli import terminal

    with terminal.progress_bar() as progress:
        if progress:
            progress(0, 1, "writing the dossier")
        is_written = bind()
    if is_written:
        announce(store.destination, "dossier.html")
    else:
        say(f"{store.destination.folder / 'dossier.html'} is up to date.")


def _no_dossier(out: Path) -> str:
    """Signed evidence outlives a run that fails, and must not be taken for that run's."""
    earlier = f" {out} is from an earlier run, and shows that run alone."
    return "No dossier was written." + earlier * os.access(out / "dossier.html", os.F_OK)


@with_check_options
def suite(
    shared: CheckOptions,
    project: Annotated[Path, Argument(metavar="PROJECT", help="The list of checks, in YAML.", readable=False)],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write the dossier here, reusing what is unchanged in it.")
    ] = None,
    no_report: Annotated[bool, Option("--no-report", help="Write no dossier.")] = False,
    fresh: Annotated[bool, Option("--fresh", help="Reuse nothing from an earlier run.")] = False,
) -> None:
    """Decide all checks of a project side by side, and write one signed dossier. A later run checks what has changed.

    Exits 2 if a check has bad input, else 1 if one fails, else 3 if one is undecided, else 0.
    """
    from envelope_cli.projects import api
    from envelope_cli.result import EXIT_CODES

    if no_report == (out is not None):
        raise InputError("give either --out DIR for a dossier, or --no-report for none")
    ci.require_usable(shared.junit, out)
    command = _SuiteCommand(shared, project)
    try:
        result = command.call(api.suite, project, out, fresh=fresh)
    except Exception as error:
        if out and not command.has_dossier:
            error.add_note(_no_dossier(out))
        raise
    verdict = result.verdict
    raise Exit(max(map(faults.exit_code, result.errors)) if verdict == "error" else EXIT_CODES[verdict])
