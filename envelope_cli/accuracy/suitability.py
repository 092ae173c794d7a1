"""Data that cannot bear a limit, whatever the model, are refused before any work is done."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from envelope_cli.accuracy.dataset import DataSet
from envelope_cli.accuracy.independence import copied_rows, shared_rows
from envelope_cli.errors import InputError
from envelope_cli.expr.graph import var
from envelope_cli.expr.term import EQ, Condition, Fact
from envelope_cli.formula.delimited.header import quoted
from envelope_cli.formula.units.unit import parse_unit
from envelope_cli.guards import refuse
from envelope_cli.spec.accuracy import has_arbitrary_zero
from envelope_cli.spec.envelope import Envelope, Limit, Output


def require_suitable(envelope: Envelope, datasets: Sequence[DataSet]) -> None:
    for dataset in datasets:
        limits = [(output, limit) for output in envelope.outputs for limit in output.limits_on(dataset.declared)]
        if any(limit.exceedance for _, limit in limits):
            _require_independent(dataset, datasets)
        for output, limit in limits:
            if limit.metric.relative:
                _require_true_zero(dataset, output)
                _require_no_zero(dataset, output, limit)
            elif limit.of_mean and limit.text.endswith("%"):
                _require_no_more_than_points(dataset, output, limit, envelope.file)
            elif limit.of_mean:
                _require_true_zero(dataset, output)


def _require_independent(test: DataSet, datasets: Sequence[DataSet]) -> None:
    """A few rows that agree by chance are no fault. The bound gives them no credit."""
    for other in (each for each in datasets if each.declared.role != "test"):
        lines = test.lines[shared_rows(test, other)]
        if lines.size == len(test) or (lines.size and copied_rows(test, other).any()):
            message = (
                f"exceedance needs an independent test set, but {other.declared.file} has {len(lines)} of these rows or"
                " their inputs too, this being the first; test on rows that had no part in making or choosing the model"
            )
            raise InputError(message, test.rows.table.file, int(lines[0]))


def _require_no_more_than_points(dataset: DataSet, output: Output, limit: Limit, spec_file: str) -> None:
    """For an output in %, a limit of 2% may mean 2 points. A share of a mean of up to 100% meets both readings."""
    if (output.unit or dataset.rows.table.headings[output.name].unit) not in ("%", "percent"):
        return
    sizes = np.abs(dataset.approximate[output.name][dataset.in_region(limit.scope)[0]])
    if sizes.sum() > 100 * len(sizes):
        message = (
            f"{output.name} is in %, so {limit.text} could be an amount or a share of the mean measurement; write"
            f" {limit.text[:-1].strip()} for the amount, or {limit.text} of mean"
        )
        reading = "an accuracy limit in % on an output in % is a share of the mean measurement"
        refuse(InputError(message, spec_file, limit.line), reading=reading)


def _require_true_zero(dataset: DataSet, output: Output) -> None:
    """Without a unit in the spec, the numbers count in that of their heading."""
    table, is_arbitrary = dataset.rows.table, False
    heading = table.headings[output.name]
    with suppress(InputError):
        is_arbitrary = not output.unit and has_arbitrary_zero(parse_unit(heading.unit))
    if is_arbitrary:
        message = (
            f"a share of {quoted(heading.text)} could count from 0 {heading.unit} or from its true zero; limit the"
            " error by an amount, or give the output in a unit with a true zero, such as K for degC"
        )
        raise InputError(message, table.file, table.header.line)


def _require_no_zero(dataset: DataSet, output: Output, limit: Limit) -> None:
    if limit.floor_text:
        return
    low, high = dataset.rows.bounds[output.name]
    if (near := np.flatnonzero(~((low > 0) | (high < 0)))).size:
        near = near[dataset.in_region(limit.scope)[0][near]]
        if (zeros := near[dataset.rows.satisfying([Condition(Fact(var(output.name), EQ))], near)[0]]).size:
            message = (
                f"the measurement of {output.name} is 0 here, so {limit.metric.name} has nothing to divide by; add"
                " relative_floor: with the least size to divide by, or leave such rows out with over or where"
            )
            raise InputError(message, dataset.rows.table.file, int(dataset.lines[zeros[0]]))
