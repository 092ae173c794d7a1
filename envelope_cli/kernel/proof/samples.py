"""What `within_data` needs to know about the data."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from envelope_cli.exact.point_sets import Points
from envelope_cli.expr.graph import Node


class Samples(Protocol):
    """All rows of all data sets, also those outside the domain, in the inputs' units."""

    def __len__(self) -> int: ...

    def bounds(self, name: str) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Tight lower and upper bounds on one input in every row."""

    def exact(self, row: int) -> Mapping[str, Node]:
        """The inputs of one row."""

    def points(self, names: Sequence[str]) -> Points:
        """All the rows exactly, in these inputs. Raises InputError past a limit."""

    def label(self, row: int) -> str:
        """The row's place, such as "polar.csv:7"."""
