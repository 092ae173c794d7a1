"""`envcert select`, and the options and output that `fit` shares with it."""

from __future__ import annotations

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

from typer import Argument, Exit, Option

from envelope_cli.cli import options
from envelope_cli.cli.messages import announce, emit, say
from envelope_cli.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Sequence

    from envelope_cli.discover.select.selection import Entry, Selection
    from envelope_cli.evidence.subject import Study

REASON_CHARACTERS = 160  # --json has the whole

Spec = Annotated[Path, Argument(metavar="SPEC", help="The behaviour envelope, in YAML.", readable=False)]
Out = Annotated[
    Path | None,
    Option(
        metavar="DIR",
        help="Write the bundle here, and the model file and a plot of the front beside it. "
        "Default: a folder in evidence/, named after the spec.",
    ),
]
MaxComplexity = Annotated[
    int | None, Option(metavar="N", min=1, help="Fail a candidate with more than N numbers, names and operations.")
]
Save = Annotated[
    Path | None, Option(metavar="FILE", help="Write the model to this new file, instead of beside the bundle.")
]


def select(
    spec: Spec,
    candidates: Annotated[
        list[Path],
        Argument(metavar="CANDIDATES", help="Model files, folders of them, or a hall_of_fame.csv.", readable=False),
    ],
    data: options.Data = None,
    dialect: options.Dialect = None,
    interpolation: options.Interpolation = None,
    function: options.Function = None,
    helpers: Annotated[
        list[str] | None,
        Option(
            "--helper", metavar="'F(X) = ...'", help="Define a custom operator of the hall of fame. May be repeated."
        ),
    ] = None,
    max_complexity: MaxComplexity = None,
    out: Out = None,
    save: Save = None,
    no_report: options.NoReport = False,
    as_json: options.Json = False,
    key: options.Key = None,
    timeout: options.Timeout = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Find the most accurate candidate that stays in the envelope, and write it with its signed bundle."""
    from envelope_cli.cli import terminal
    from envelope_cli.discover import api
    from envelope_cli.evidence.subject import Study

    study = Study.read(spec, data or ())
    with terminal.progress_bar() as progress:
        selection = api.select(
            study,
            candidates,
            dialect=dialect,
            interpolation=interpolation,
            function=function,
            helpers=helpers or (),
            max_complexity=max_complexity,
            out=bundle_folder(study, out, no_report, "selected"),
            key=key,
            save=save,
            timeout=timeout,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    finish(study, selection, selection.candidates, as_json)


def bundle_folder(study: Study, out: Path | None, no_report: bool, ending: str) -> Path | None:
    from envelope_cli.evidence.subject import portable

    if no_report and out is not None:
        raise InputError("a bundle has a folder only without --no-report; leave one of them out", "--out")
    return None if no_report else out or Path("evidence", f"{portable(study.spec.name)}-{ending}")


def finish(study: Study, selection: Selection, shown: Sequence[Entry], as_json: bool, *advice: str) -> NoReturn:
    """Print the outcome with a table of the entries `shown`, and exit. `advice` is for when none passes."""
    emit(selection.to_json() if as_json else _describe(study, selection, shown, advice))
    for warning in selection.warnings if as_json else ():
        say(f"Warning: {warning}")
    for path in filter(None, (selection.model_file, selection.front)):
        say(f"Wrote {path}")
    if selection.destination:
        announce(selection.destination, "report.html")
    raise Exit(0 if selection else 1)


def _obstacle(entry: Entry) -> str:
    if not entry.failing:
        return entry.reason
    return textwrap.shorten(f"{entry.failing[0]}: {entry.reason.split('; ')[0]}", REASON_CHARACTERS, placeholder=" ...")


def _describe(study: Study, selection: Selection, shown: Sequence[Entry], advice: Sequence[str]) -> str:
    from envelope_cli.cli.layout import tabulate
    from envelope_cli.formula.wording import listing

    rows = [
        (
            entry.verdict,
            entry.source,
            str(entry.complexity or ""),
            "" if entry.rmse is None else f"{entry.rmse:.5g}",
            "selected" if entry is selection.selected else _obstacle(entry),
        )
        for entry in shown
    ]
    total = len(selection.candidates)
    title = (
        f"{study.spec.name}: " + f"{len(shown)} of " * (len(shown) < total) + f"{total} candidate{'s' * (total != 1)}"
    )
    title += f", ranked on {listing(selection.ranked_on)}" if selection.ranked_on else ""
    notes = [f"Warning: {warning}" for warning in selection.warnings]
    if selection.selected:
        notes += [f"PASS: selected {selection.selected.source}", *selection.selected.formula.split("\n")]
    else:
        obstacles = [f"{name} ({count})" for name, count in selection.in_the_way.items()]
        tally = f" In the way, with the number of candidates: {listing(obstacles)}." if obstacles else ""
        notes += [f"FAIL: no candidate passes.{tally}", *advice]
    error = f"RMSE [{selection.unit}]" if selection.unit else "RMSE"
    return tabulate(title, ("Verdict", "Candidate", "Complexity", error, "First failing clause, or note"), rows, notes)
