"""Whether the data say that an estimator has its numbers in another order, or in other units, than the spec."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, combinations, permutations
from typing import Any

import numpy as np

from envelope_cli.accuracy.rows import Rows
from envelope_cli.errors import InputError
from envelope_cli.evidence.subject import Subject
from envelope_cli.formula.delimited.header import quoted
from envelope_cli.formula.wording import listing
from envelope_cli.objects.estimators.conversion import predicted
from envelope_cli.objects.estimators.features import feature_names, inputs_of

ROWS = 50
MOST_PERMUTED, MOST_SWAPPED = 5, 20  # inputs
FAR_BETTER = 1 / 3  # of the error in the spec's reading
# Of the measurements' standard deviation. Among many orders, one may fit a little by chance.
EXPLAINS, EXPLAINS_IN_ANOTHER_ORDER = 1, 1 / 2


def _other_orders(count: int) -> Iterator[tuple[int, ...]]:
    if count <= MOST_PERMUTED:
        yield from list(permutations(range(count)))[1:]
    elif count <= MOST_SWAPPED:
        for first, second in combinations(range(count), 2):
            yield tuple({first: second, second: first}.get(index, index) for index in range(count))


def require_likely_reading(estimator: Any, subject: Subject) -> None:
    """Refuse if another reading fits an output's measurements far better. This proves nothing about the spec's own."""
    spec, outputs = subject.study.spec, [each.name for each in subject.envelope.outputs]
    features = feature_names(estimator)
    names = inputs_of(features, {**spec.input_units, **spec.parameters}, spec.data) or [*subject.model.program.inputs]
    for output in outputs:
        if rows := next((each.rows for each in subject.datasets if {*names, output} <= each.approximate.keys()), None):
            try:
                comparison = _Comparison(estimator, rows, names, output, outputs.index(output))
            except InputError:  # a row leaves a transformer's domain
                continue
            faults = comparison.of_units(), comparison.of_outputs(outputs), () if features else comparison.of_orders()
            for fault in chain(*faults):
                raise InputError(fault, subject.source.name)


class _Comparison:
    """Predictions for some rows of data, against one output's measurements. Each `of_` method yields what is wrong."""

    def __init__(self, estimator: Any, rows: Rows, names: Sequence[str], output: str, position: int) -> None:
        self.estimator, self.rows, self.names, self.output, self.position = estimator, rows, names, output, position
        self.chosen = np.unique(np.linspace(0, len(rows.table) - 1, ROWS).astype(int))
        self.features = np.column_stack([rows.approximate[name][self.chosen] for name in names])
        self.measured = rows.approximate[output][self.chosen]
        self.predictions = predicted(estimator, self.features)

    def _errors(self, values: Any) -> Any:
        with np.errstate(all="ignore"):
            squares = (values.reshape(-1, len(self.chosen)) - self.measured) ** 2
            return np.nan_to_num(np.sqrt(squares.mean(axis=1)), nan=np.inf)

    def _far_better(self, values: Any, explains: float = EXPLAINS) -> int | None:
        """Which of these runs of predictions is the best, if it is far better than the spec's reading."""
        errors, (own,) = self._errors(values), self._errors(self.predictions[:, self.position])
        spread = self.measured.std()
        return (
            int(errors.argmin())
            if own > spread / 100 and errors.min() < min(FAR_BETTER * own, explains * spread)
            else None
        )

    def _predicted(self, features: Any) -> Any:
        try:
            return predicted(self.estimator, features)[:, self.position]
        except InputError:  # this reading leaves a transformer's domain
            return np.full(len(features), np.nan)

    def of_units(self) -> Iterator[str]:
        """It may have been fitted to the data's own numbers, for the inputs, the output or both."""
        table, conversion = self.rows.table, self.rows.approximate_conversion
        readings: dict[tuple[str, ...], Any] = {(): self.predictions[:, self.position]}  # by what is left unconverted
        if converted := tuple(name for name in self.names if conversion(name) != (1, 0)):
            readings[converted] = self._predicted(
                np.column_stack([table.nearest[it][self.chosen] for it in self.names])
            )
        scale, offset = conversion(self.output)
        if (scale, offset) != (1, 0):
            readings |= {(*names, self.output): values * scale + offset for names, values in readings.items()}
        if (best := self._far_better(np.array([*readings.values()]))) is not None:
            names = [*readings][best]
            headings = listing(quoted(table.headings[name].text) for name in names)
            yield (
                f"its numbers could count in the spec's units, or in those of {headings}, which fits the data far"
                f" better; in the spec, give {listing(names)} the units that it was fitted in"
            )

    def of_outputs(self, outputs: Sequence[str]) -> Iterator[str]:
        if (best := self._far_better(self.predictions.T)) is not None:
            yield (
                f"its outputs have no names, and the one that the spec calls {outputs[best]} fits the data for"
                f" {self.output} far better; list the spec's outputs in the order of the columns that it was fitted to"
            )

    def of_orders(self) -> Iterator[str]:
        if not (orders := list(_other_orders(len(self.names)))):
            return
        values = self._predicted(np.vstack([self.features[:, order] for order in orders]))
        if (best := self._far_better(values, EXPLAINS_IN_ANOTHER_ORDER)) is not None:
            yield (
                f"its features have no names, so they could be {', '.join(self.names)} as in the spec, or"
                f" {', '.join(self.names[index] for index in orders[best])}, which fits the data far better; list the"
                " spec's inputs in the order of the columns that it was fitted to, or fit it to a data frame"
            )
