"""Which units of a network are nearly copies of each other. Not trusted: the kernel's bound holds for any pairs."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Form: TypeAlias = Mapping[int | None, Fraction]

NEAR = 0.3  # of the size of the weights: how far apart those of a pair may be, and how much of a sum may remain
LEAST_TERMS = 6  # a shorter sum may cancel by chance


def partners(
    layers: Sequence[tuple[slice, Sequence[Sequence[Form]]]], sums: Sequence[Form], columns: int
) -> dict[int, int]:
    """The earlier unit of each pair, by the later one. Empty unless most of one of the `sums` would cancel.

    Each layer is given by its columns and its operands. Two units pair up if each is the other's nearest.
    """
    pairs: dict[int, int] = {}
    with np.errstate(all="ignore"):
        for place, operands in layers:
            weights = np.hstack([_merged(forms, pairs, columns) for forms in operands])
            products = weights @ weights.T
            sizes = np.add.outer(products.diagonal(), products.diagonal())
            distances = np.nan_to_num(1 - 2 * products / sizes, nan=1) + 4 * np.eye(len(weights))
            nearest = distances.argmin(axis=1).tolist()
            for unit, other in enumerate(nearest):
                if other < unit and nearest[other] == unit and 2 * distances[unit, other] < NEAR**2:
                    pairs[place.start + unit] = place.start + other
        paired = {*pairs, *pairs.values()}
        long = [form for form in sums if len(paired.intersection(form)) >= max(LEAST_TERMS, len(form) / 2)]
        before, after = (abs(_merged(long, each, columns)[:, :-1]).sum(axis=1) for each in ({}, pairs))
    return pairs if (after < NEAR * before).any() else {}


def _merged(forms: Sequence[Form], pairs: Mapping[int, int], columns: int) -> NDArray[Any]:
    """A row of weights for each form, with the two units of each pair as one. The constant comes last."""
    weights = np.zeros((len(forms), columns + 1))
    for row, form in zip(weights, forms, strict=True):
        for column, weight in form.items():
            row[columns if column is None else pairs.get(column, column)] += weight.numerator / weight.denominator
    return weights[:, np.append(weights[:, :-1].any(axis=0), True)]
