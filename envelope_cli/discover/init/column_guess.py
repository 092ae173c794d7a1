"""A test of the columns that `init` chose by their places alone."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from envelope_cli.discover.init.layout import Layout
from envelope_cli.errors import InputError
from envelope_cli.estimate import Floats
from envelope_cli.expr.graph import Node
from envelope_cli.formula.delimited.table import Table
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.wording import listing
from envelope_cli.search.numeric.sampling import estimator

MAX_ROWS = 500
MAX_LEADING = 3  # columns such as a row number or a time, before the first input
CLEARLY_BETTER = 0.5  # of the relative error
Reading = Mapping[str, str]  # the heading of each input and output


def require_no_better_reading(layout: Layout, models: Mapping[str, Node], data: SourceFile) -> None:
    """Refuse the guess if an output fits the data clearly better with another column, or with later inputs."""
    if len(layout.guessed_from) < 2:
        return
    chosen = {each.name: each.heading for each in layout.columns}
    values = _columns(data, {*chosen.values(), *layout.guessed_from})
    for output, model in models.items():
        if not model.free:
            continue
        error = partial(_error, model, output, values)
        best = min(_readings(layout, chosen, output), key=error)
        if error(best) < CLEARLY_BETTER * min(1, error(chosen)) and error(chosen) > np.finfo(np.float32).eps:
            names = [name for name in chosen if name in (*model.free, output) and best[name] != chosen[name]]
            raise InputError(
                f"the column {listing(chosen[name] for name in names)} comes by position for {listing(names)}, but the "
                f"model fits far better with {listing(best[name] for name in names)} there; choose with "
                f"--output NAME=HEADING{' for each output' * (len(models) > 1)}, "
                "and --input NAME=HEADING for each input, in order",
                data.name,
                1,
            )


def _error(model: Node, output: str, values: Mapping[str, Floats], reading: Reading) -> float:
    """The RMSE as a share of that of the best constant, or infinity."""
    if not all(reading.get(name) in values for name in (*model.free, output)):
        return np.inf
    predicted = estimator(model)({name: values[reading[name]] for name in model.free})[0]
    measured = values[reading[output]]
    with np.errstate(all="ignore"):
        return float(np.fmin(np.sqrt(np.mean((predicted - measured) ** 2)) / np.std(measured), np.inf))


def _columns(data: SourceFile, headings: set[str]) -> dict[str, Floats]:
    """Evenly spread rows of each column, or nothing if one has gaps or text."""
    try:
        table = Table(data, {heading: heading for heading in sorted(headings)})
    except InputError:
        return {}
    return {heading: column[:: len(column) // MAX_ROWS + 1] for heading, column in table.nearest.items()}


def _readings(layout: Layout, chosen: Reading, output: str) -> Iterator[Reading]:
    pool = layout.guessed_from
    placed = [each.name for each in layout.inputs if each.name in layout.guessed]
    named = {name: heading for name, heading in chosen.items() if name not in placed}
    for measured in pool if output in layout.guessed else [chosen[output]]:
        others = [heading for heading in pool if heading != measured]
        for leading in range(MAX_LEADING + 1 if placed else 1):
            yield named | dict(zip(placed, others[leading:], strict=False)) | {output: measured}
