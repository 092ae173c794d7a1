"""Whether the data say that an estimator's unnamed features are in another order than the spec's inputs."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations, permutations
from typing import Any

import numpy as np

from envelope_cli.errors import InputError
from envelope_cli.evidence.subject import Subject
from envelope_cli.objects.estimators.conversion import predicted
from envelope_cli.objects.estimators.features import feature_names

ROWS = 50
MOST_PERMUTED, MOST_SWAPPED = 5, 20  # inputs
FAR_BETTER = 1 / 3  # of the error in the spec's order
EXPLAINS = 1 / 2  # of the measurements' standard deviation


def _orders(count: int) -> Iterator[tuple[int, ...]]:
    """The spec's own comes first."""
    if count <= MOST_PERMUTED:
        yield from permutations(range(count))
        return
    yield tuple(range(count))
    for first, second in combinations(range(count), 2):
        yield tuple({first: second, second: first}.get(index, index) for index in range(count))


def require_likely_order(estimator: Any, subject: Subject) -> None:
    """Refuse if another order fits the first output far better."""
    names, output = list(subject.model.program.inputs), subject.envelope.outputs[0].name
    tables = [each.approximate for each in subject.datasets if {*names, output} <= each.approximate.keys()]
    if feature_names(estimator) or not tables or not 1 < len(names) <= MOST_SWAPPED:
        return
    chosen = np.unique(np.linspace(0, len(tables[0][output]) - 1, ROWS).astype(int))
    rows, measured = np.column_stack([tables[0][name][chosen] for name in names]), tables[0][output][chosen]
    orders = list(_orders(len(names)))
    try:
        values = predicted(estimator, np.vstack([rows[:, order] for order in orders]))[:, 0]
    except InputError:  # some order leaves a transformer's domain
        return
    with np.errstate(all="ignore"):
        errors = np.nan_to_num(np.sqrt(((values.reshape(len(orders), -1) - measured) ** 2).mean(axis=1)), nan=np.inf)
    best, spread = int(errors.argmin()), measured.std()
    if errors[0] > spread / 100 and errors[best] < min(FAR_BETTER * errors[0], EXPLAINS * spread):
        raise InputError(
            f"its features have no names, so they could be {', '.join(names)} as in the spec, or"
            f" {', '.join(names[index] for index in orders[best])}, which fits the data far better; list the spec's"
            " inputs in the order of the columns that it was fitted to, or fit it to a data frame",
            subject.source.name,
        )
