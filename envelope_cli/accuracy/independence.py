"""Whether a test set is independent: which of its rows another set has too, even as a rounded or converted copy.

This is a screen in binary64, not a proof. It only withholds credit: for a test set, and in a confidence bound for its
shared rows.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from envelope_cli.accuracy.dataset import DataSet
from envelope_cli.formula.delimited.table import Floats, Indices
from envelope_cli.kernel.arithmetic.interval import Mask

MOST_DIGITS = 6  # a copy that has passed through float32 keeps this many
SAMPLED_ROWS = 2000  # are enough to tell how a column was rounded
ABOVE_CHANCE = 10
TIE = 1e-6  # a value this near the middle of a step may have been rounded either way


def overlap(dataset: DataSet, datasets: Sequence[DataSet]) -> dict[str, int]:
    """How many rows a test set shares with each other set, or a validation set with each training set."""
    role = dataset.declared.role
    counts = {
        other.declared.file: int(shared_rows(dataset, other).sum())
        for other in datasets
        if other is not dataset and (role == "test" or (role, other.declared.role) == ("validation", "train"))
    }
    return {file: count for file, count in counts.items() if count}


def seen_elsewhere(test: DataSet, datasets: Sequence[DataSet]) -> Mask:
    """Its rows that it shares with any set that may have had a part in making or choosing the model."""
    seen = np.zeros(len(test), bool)
    for other in datasets:
        if other.declared.role != "test":
            seen |= shared_rows(test, other)
    return seen


def shared_rows(own: DataSet, other: DataSet) -> Mask:
    """The rows of `own` whose inputs `other` has too, by chance or not, and those that are copied."""
    shared = _among([[_leading_bits(each.approximate[name]) for each in (own, other)] for name in own.inputs])
    return shared if shared.all() else shared | copied_rows(own, other)


def copied_rows(own: DataSet, other: DataSet) -> Mask:
    """The rows of `own` that equal one of `other`, or have its inputs, once both are rounded alike.

    Rounded rows may agree by chance, so they count only if far more agree than among rows scattered at random, or if
    half of the smaller set agrees in the measurement too. Rows that agree only through a tie are no such evidence.
    """
    copied = np.zeros(len(own), bool)
    with np.errstate(all="ignore"):
        steps = {name: _in_steps(name, own, other) for name in own.approximate if name in other.approximate}
        crowding = math.prod(_crowding(*steps[name]) for name in own.inputs)
        beyond_chance = ABOVE_CHANCE * len(own) * len(other) * crowding
        half = min(len(own), len(other)) / 2
        for names, needed in ((own.inputs, beyond_chance), (tuple(steps), min(beyond_chance, half))):
            if needed <= len(own) and _rounded_among([steps[name] for name in names], 0).sum() >= needed:
                for tie in (-1, 1):
                    copied |= _rounded_among([steps[name] for name in names], tie)
    return copied


def count_distinct(dataset: DataSet, output: str, rows: Indices) -> int:
    """At most the number of these rows that differ in an input or in this output."""
    hashes = np.sort(_hashes(dataset.approximate[name][rows] for name in (*dataset.inputs, output)))
    return len(hashes) - int(np.sum(hashes[1:] == hashes[:-1]))


def _rounded_among(columns: Sequence[Sequence[Floats]], tie: int) -> Mask:
    """As `_among`, after rounding to whole steps. A tie is rounded down (-1), up (1) or not at all (0)."""

    def rounded(column: Floats) -> Floats:
        nearest = np.rint(column)
        return np.where(np.abs(column - nearest) < 0.5 - TIE, nearest, np.floor(column) + (1 + tie) / 2)

    return _among([[rounded(column) for column in pair] for pair in columns])


def _leading_bits(column: Floats) -> Floats:
    """About 12 digits of each value, which survive a change of units."""
    return (((column + 0.0).view(np.uint64) + np.uint64(1 << 11)) >> np.uint64(12)).astype(float)


def _among(columns: Sequence[Sequence[Floats]]) -> Mask:
    """Given each column of two sets: the first set's rows that the second has."""
    own, other = (_hashes(pair[side] for pair in columns) for side in (0, 1))
    order = np.argsort(own)
    other.sort()
    found = np.empty(len(own), bool)
    found[order] = other[np.searchsorted(other, own[order]) % len(other)] == own[order]
    return found


def _hashes(columns: Iterable[Floats]) -> NDArray[np.uint64]:
    hashes: NDArray[np.uint64] = np.zeros(1, np.uint64)
    for column in columns:
        hashes = hashes ^ (column + 0.0).view(np.uint64)
        for _ in range(2):
            hashes = (hashes ^ (hashes >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return hashes


def _in_steps(name: str, *datasets: DataSet) -> list[Floats]:
    """A column of each set, counted in steps of the last digit of the file that has it more coarsely."""
    roundings = [_Rounding(dataset, name) for dataset in datasets]
    coarser = max(roundings, key=lambda each: each.typical_step(datasets[0].approximate[name]))
    return [coarser.in_steps(dataset.approximate[name]) for dataset in datasets]


def _crowding(*columns: Floats) -> float:
    """The chance that two values fall on the same step, were they scattered over the middle half of these."""
    low, high = np.percentile(np.concatenate([_sample(column) for column in columns]), [25, 75])
    return float(1 / (2 * (high - low) + 1))


def _sample(column: Floats) -> Floats:
    return column[:: 1 + len(column) // SAMPLED_ROWS]


def _decade(values: Floats) -> Floats:
    return np.floor(np.log10(np.maximum(np.abs(values), 1e-300)) + 1e-12)


class _Rounding:
    """How a file's column is written: in which unit, with how many significant digits and down to which place."""

    def __init__(self, dataset: DataSet, name: str) -> None:
        self._scale, self._offset = dataset.rows.approximate_conversion(name)
        written = _sample(dataset.rows.table.nearest[name])
        written = written[written != 0]
        decades, digits = _decade(written), np.full(len(written), MOST_DIGITS)
        for fewer in range(MOST_DIGITS - 1, 0, -1):
            counted = written / 10.0 ** (decades + 1 - fewer)
            digits[np.abs(counted - np.rint(counted)) < 1e-9] = fewer
        self._digits = int(digits.max(initial=1))
        self._place = float((decades + 1 - digits).min(initial=0))

    def _places(self, values: Floats) -> tuple[Floats, Floats]:
        """The values in the file's unit, and the power of ten of the last digit that the file would give each."""
        written = (values - self._offset) / self._scale
        return written, np.maximum(_decade(written) + 1 - self._digits, self._place)

    def typical_step(self, values: Floats) -> float:
        return float(abs(self._scale) * 10.0 ** self._places(_sample(values))[1].mean())

    def in_steps(self, values: Floats) -> Floats:
        """Each value's position among the numbers that the file can write, which are at the whole positions."""
        written, places = self._places(values)
        steps_in_a_decade = 9 * 10.0 ** (self._digits - 1)
        return written / 10.0**places + np.sign(written) * (places - self._place) * steps_in_a_decade
