"""A model's accuracy on each data set. A limit is met only if the exact metric is shown to be at most the limit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from envelope_cli.accuracy.dataset import DataSet
from envelope_cli.accuracy.figures import figure, settled
from envelope_cli.accuracy.findings import Accuracy, Row, Verdict
from envelope_cli.accuracy.independence import overlap, seen_elsewhere
from envelope_cli.accuracy.limits import judge
from envelope_cli.accuracy.residuals import Residuals, sizes
from envelope_cli.spec.accuracy import METRICS
from envelope_cli.spec.envelope import Envelope, Output

WORST_ROWS, LISTED_LINES = 5, 20


def measure(envelope: Envelope, datasets: Sequence[DataSet]) -> list[Accuracy]:
    """For each data set in turn, on each output that has a column in it."""
    return [
        replace(_accuracy(output, dataset, datasets), overlap=shared)
        for dataset, shared in ((dataset, overlap(dataset, datasets)) for dataset in datasets)
        for output in envelope.at_nominal.outputs
        if output.name in dataset.rows.table.headings
    ]


def _accuracy(output: Output, dataset: DataSet, datasets: Sequence[DataSet]) -> Accuracy:
    inside = np.flatnonzero(dataset.inside)
    possibly_defined, defined = dataset.rows.satisfying(output.term.conditions, inside)
    undefined = inside[~possibly_defined & dataset.surely_inside[inside]]
    unsettled = inside[~(defined & dataset.surely_inside[inside])]
    found = Accuracy(
        dataset.declared.file,
        output.name,
        dataset.declared.role,
        rows=len(inside),
        rows_outside=len(dataset) - len(inside),
        rows_undefined=len(undefined),
        lines_outside=tuple(dataset.lines[~dataset.inside][:LISTED_LINES].tolist()),
        lines_undefined=tuple(dataset.lines[undefined[:LISTED_LINES]].tolist()),
        columns={name: dataset.rows.table.headings[name].text for name in (*dataset.inputs, output.name)},
    )
    residuals = Residuals.of(dataset.rows, output.term, inside[defined]) if defined.any() else None
    if residuals:
        found = replace(_with_figures(found, residuals), worst=_worst(residuals, found))
    forced: Verdict | None = None
    if undefined.size:
        forced, found = "missed", replace(found, cause="undefined")
    elif unsettled.size:
        forced, found = "undecided", replace(found, cause="unplaced", line_unplaced=int(dataset.lines[unsettled[0]]))
    asked = output.limits_on(dataset.declared)
    seen = seen_elsewhere(dataset, datasets if any(limit.exceedance for limit in asked) else ())
    limits = tuple(judge(limit, dataset, residuals, forced, seen) for limit in asked)
    if residuals and any(limit.verdict == "missed" for limit in limits):
        found = _with_figures(found, residuals)  # the verdicts may have taken more digits
    for verdict in ("missed", "undecided"):
        if failing := [limit for limit in limits if limit.verdict == verdict]:
            return replace(found, limits=limits, verdict=failing[0].verdict, cause=found.cause or "limit")
    return replace(found, limits=limits, verdict="met" if limits else "reported")


def _with_figures(found: Accuracy, residuals: Residuals) -> Accuracy:
    rmse, max_error = (settled(residuals, METRICS[name]) for name in ("rmse", "max_error"))
    least, most = residuals.mean_measurement
    return replace(
        found,
        rmse=figure(*rmse),
        max_error=figure(*max_error),
        relative_rmse=figure(rmse[0] / most, rmse[1] / least) if least else None,
        relative_max_error=figure(max_error[0] / most, max_error[1] / least) if least else None,
    )


def _worst(residuals: Residuals, found: Accuracy) -> tuple[Row, ...]:
    with np.errstate(over="ignore"):
        mantissa, exponent = np.frexp(sizes(residuals.low, residuals.high)[1])
        size = np.ldexp(np.rint(mantissa * 2**24), exponent)  # coarse, so that equal errors stay in file order
    count = min(WORST_ROWS, len(size))
    candidates = np.flatnonzero(size >= np.partition(size, -count)[-count])
    positions = candidates[np.argsort(-size[candidates], kind="stable")[:count]]
    residuals.refine(positions)
    rows = []
    for position in positions:
        low, high, row = float(residuals.low[position]), float(residuals.high[position]), residuals.rows[position]
        values = {name: float(f"{residuals.data.approximate[name][row]:.15g}") for name in found.columns}
        measured = values.pop(found.output)
        error, model = figure(low, high), figure(measured + low, measured + high)
        if error is not None and model is not None:
            rows.append(Row(int(residuals.data.table.lines[row]), values, measured, model, error))
    return tuple(sorted(rows, key=lambda row: (-abs(row.error), row.line)))
