"""A result for people: a table in a terminal, and plain lines when piped."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Timer
from typing import TYPE_CHECKING

from envelope_cli.accuracy.metrics import Accuracy
from envelope_cli.cli.messages import printable
from envelope_cli.result import Result

if TYPE_CHECKING:
    from envelope_cli.api import Progress

STYLES = {
    **dict.fromkeys(("pass", "proved", "met"), "green"),
    **dict.fromkeys(("fail", "refuted", "missed"), "bold red"),
    "undecided": "bold yellow",
    "reported": "dim",
}
QUIET_SECONDS = 1.0  # quicker work shows no progress bar
CAVEAT = "The verdicts concern the formula in real arithmetic, not a floating-point implementation."


def _fit(data: Accuracy, unit: str) -> str:
    parts = [data.reason] if data.reason else []
    if data.rmse is not None and data.max_error is not None:
        parts.append(f"RMSE {data.rmse:.5g} {unit}".strip() + f", maximum error {data.max_error:.5g} {unit}".rstrip())
    rows = f"{data.rows} row{'s' * (data.rows != 1)} of {data.file}"
    parts.append(rows + (f", and {data.rows_outside} outside the domain" if data.rows_outside else ""))
    parts += [f"shares {count} with {file}" for file, count in data.overlap.items()]
    return "; ".join(parts)


def _rows(result: Result) -> list[tuple[str, str, str]]:
    defined = result.defined
    rows = [("model defined", defined.verdict, defined.reason or defined.figure)]
    rows += [
        (
            clause.id + " (advisory)" * clause.advisory,
            clause.verdict,
            clause.reason or clause.figure or clause.statement,
        )
        for clause in result.clauses
    ]
    fits = [("accuracy", data.verdict, _fit(data, result.spec.output.unit)) for data in result.accuracy]
    return [(printable(name), verdict, printable(text)) for name, verdict, text in [*rows, *fits]]


def _tally(result: Result) -> str:
    verdicts = [clause.verdict for clause in result.clauses if not clause.advisory]
    counts = {verdict: verdicts.count(verdict) for verdict in ("refuted", "undecided", "proved")}
    parts = [f"{count} of {len(verdicts)} required clauses {verdict}" for verdict, count in counts.items() if count][:1]
    parts += [] if result.defined.verdict == "proved" else [f"definedness {result.defined.verdict}"]
    fits = {data.verdict for data in result.accuracy}
    parts += [f"accuracy {verdict}" for verdict in ("missed", "undecided", "met") if verdict in fits][:1]
    return ", ".join(parts)


def describe(result: Result) -> str:
    """The text for standard output."""
    title, rows = printable(f"{result.spec.name}: {result.model.file}"), _rows(result)
    notes = [f"{variable} is {name}" for variable, name in result.model.variables.items()]
    notes = [f"Variables: {', '.join(notes)}"] if notes else []
    notes = [printable(note) for note in [*notes, *(f"Warning: {warning}" for warning in result.warnings)]]
    if not sys.stdout.isatty():
        width = min(32, max(len(name) for name, _, _ in rows))
        lines = [f"  {verdict:9}  {name:{width}}  {text}" for name, verdict, text in rows]
        return "\n".join([title, *lines, *notes, CAVEAT, f"{result.verdict.upper()}: {_tally(result)}", ""])

    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = Column("Verdict", no_wrap=True), Column("Check", overflow="fold"), Column("Finding", overflow="fold")
    table = Table(*columns, box=SIMPLE_HEAD, header_style="dim", border_style="dim", pad_edge=False)
    for name, verdict, text in rows:
        table.add_row(Text(verdict, STYLES[verdict]), Text(name, "bold"), Text(text))
    console = Console(highlight=False)
    with console.capture() as captured:
        console.print(Text(f"\n {title}", "bold"), table)
        for note in notes:
            console.print(Text(f" {note}", "yellow" if note.startswith("Warning") else ""))
        console.print(Text(f" {CAVEAT}\n", "dim"))
        verdict_badge = Text(f" {result.verdict.upper()} ", f"bold reverse {STYLES[result.verdict]}")
        console.print(Text.assemble(" ", verdict_badge, f" {_tally(result)}\n"))
    return captured.get()


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    """A callback that drives a bar on standard error. The bar appears in a terminal, once the work proves long."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.SpinnerColumn(),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task, timer = bar.add_task("", total=None), Timer(QUIET_SECONDS, bar.start)
    timer.start()
    try:
        yield lambda done, total, what: bar.update(task, completed=done, total=total, description=printable(what))
    finally:
        timer.cancel()
        timer.join()
        bar.live.stop()
