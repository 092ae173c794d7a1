"""A result for people, and the progress of the work toward it."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Timer
from typing import TYPE_CHECKING

from envelope_cli.cli.layout import tabulate
from envelope_cli.cli.messages import printable
from envelope_cli.report.wording import macros
from envelope_cli.result import ModelSummary, Result, plain

if TYPE_CHECKING:
    from envelope_cli.accuracy.findings import Accuracy
    from envelope_cli.progress import Progress

QUIET_SECONDS = 1.0  # quicker work shows no progress bar
CAVEAT = "Verdicts concern the formula in real arithmetic, not floating-point code."


def _rows(result: Result) -> Iterator[tuple[str, str, str]]:
    defined = result.defined
    yield defined.verdict, "model defined", defined.reason or defined.figure
    for clause in result.clauses:
        text = clause.reason or clause.figure or clause.statement
        text = 'for the same reason as "model defined"' if text == defined.reason else text
        yield clause.verdict, f"{clause.id} (advisory)" if clause.advisory else clause.id, text
    for data in result.accuracy:
        yield from _accuracy_rows(data, result)
    for found in result.measure_findings:
        yield "reported", found.id, found.figure or f"no bracket: {found.reason}"


def _accuracy_rows(data: Accuracy, result: Result) -> Iterator[tuple[str, str, str]]:
    """One row serves for the RMSE and the maximum error. With other limits, each gets its own below that."""
    if data.cause not in (None, "limit") or all(
        limit.metric in ("rmse", "max_error") and not limit.region for limit in data.limits
    ):
        yield data.verdict, result.accuracy_name(data), data.figure
        return
    words = macros("accuracy.j2", unit=next(each.unit for each in result.spec.outputs if each.name == data.output))
    yield data.verdict, result.accuracy_name(data), str(words.figure(plain(data) | {"limits": [], "cause": None}))
    for limit in data.limits:
        say = words.found if limit.verdict == "met" else words.shortfall
        yield limit.verdict, f"- {limit.metric}", str(say(plain(limit)))


def _counted(number: int, thing: str) -> str:
    return f"1 {thing}" if number == 1 else f"{number} {thing}s"


def tally(result: Result) -> str:
    verdicts = [clause.verdict for clause in result.clauses if not clause.advisory]
    counts = {verdict: verdicts.count(verdict) for verdict in ("refuted", "undecided", "proved")}
    parts = [] if result.defined.verdict == "proved" else [f"definedness {result.defined.verdict}"]
    clauses = _counted(len(verdicts), "required clause")
    parts += [f"{count} of {clauses} {verdict}" for verdict, count in counts.items() if count][:1]
    fits = {data.verdict for data in result.accuracy}
    parts += [f"accuracy {verdict}" for verdict in ("missed", "undecided", "met") if verdict in fits][:1]
    if left_out := sum({data.file: data.rows_outside for data in result.accuracy}.values()):
        parts.append(f"{_counted(left_out, 'row')} left out")
    return ", ".join(parts) or "the model is defined, and nothing else is required"


def _renamed(model: ModelSummary) -> str:
    return ", ".join(f"{variable} is {name}" for variable, name in model.variables.items() if variable != name)


def _about_code(result: Result) -> list[str]:
    words = macros("code.j2")
    return [text for text in (str(words.swallowed(result)), str(words.scope(result))) if text]


def describe(result: Result) -> str:
    """The text for standard output."""
    variables = _renamed(result.model)
    notes = [f"Variables: {variables}"] if variables else []
    for reference in result.references:
        variables = _renamed(reference)
        notes.append(f"Reference {reference.name}: {reference.file}" + f", where {variables}" * bool(variables))
    columns: dict[str, dict[str, str]] = {}
    for data in result.accuracy:
        columns.setdefault(data.file, {}).update(data.columns)
    notes += [f"Columns of {file}: {macros('accuracy.j2').columns({'columns': it})}" for file, it in columns.items()]
    if any(limit.exceedance for data in result.accuracy for limit in data.limits):
        notes.append(str(macros("accuracy.j2").assumption()))
    notes += [*(f"Warning: {warning}" for warning in result.warnings), *_about_code(result)]
    notes += result.vnn_comp.splitlines()
    notes.append(f"{result.verdict.upper()}: {tally(result)}")
    title = f"{result.spec.name}: {result.model.file}"
    return tabulate(title, ("Verdict", "Check", "Finding"), list(_rows(result)), notes)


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
    task, timer = bar.add_task("reading the files", total=None), Timer(QUIET_SECONDS, bar.start)
    timer.start()
    try:
        yield lambda done, total, what: bar.update(task, completed=done, total=total, description=printable(what))
    finally:
        timer.cancel()
        timer.join()
        bar.live.stop()
