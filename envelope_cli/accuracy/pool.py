"""The rows of all data sets, as the kernel's samples. A check without data loads no reader of data for this."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from envelope_cli.accuracy.points import points_of
from envelope_cli.exact.point_sets import Points
from envelope_cli.expr.graph import Node
from envelope_cli.kernel.proof.samples import Samples

if TYPE_CHECKING:
    from envelope_cli.accuracy.dataset import DataSet
    from envelope_cli.formula.delimited.table import Floats


class _Pool:
    def __init__(self, datasets: Sequence[DataSet]) -> None:
        self._datasets = datasets
        self._starts = np.cumsum([0, *map(len, datasets)])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def bounds(self, name: str) -> tuple[Floats, Floats]:
        ends = [dataset.rows.bounds[name] for dataset in self._datasets]
        low, high = (np.concatenate([np.empty(0), *(pair[side] for pair in ends)]) for side in (0, 1))
        return low, high

    def exact(self, row: int) -> Mapping[str, Node]:
        dataset, row = self._locate(row)
        return next(dataset.rows.distinct(dataset.inputs, np.array([row]))[0])

    def points(self, names: Sequence[str]) -> Points:
        return points_of([dataset.rows for dataset in self._datasets], names)

    def label(self, row: int) -> str:
        dataset, row = self._locate(row)
        return f"{dataset.declared.file}:{dataset.lines[row]}"

    def _locate(self, row: int) -> tuple[DataSet, int]:
        position = int(np.searchsorted(self._starts, row, side="right")) - 1
        return self._datasets[position], row - int(self._starts[position])


def pool(datasets: Sequence[DataSet]) -> Samples:
    """All rows of all the data sets, in order."""
    return _Pool(datasets)
