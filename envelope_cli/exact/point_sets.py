"""The convex hull and the neighbourhood of many points, which are the data of a `member` node. Both are closed."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from hashlib import sha256
from math import lcm
from typing import Any, TypeAlias

import numpy as np
from flint import fmpq, fmpq_mat
from numpy.typing import NDArray

from envelope_cli.exact.constants import Unknown, bounds, compare, sign
from envelope_cli.expr.graph import ONE, Node, linear, make
from envelope_cli.expr.rationals import to_fmpq, to_fraction
from envelope_cli.expr.term import GT, Fact
from envelope_cli.heuristics import hull_choices

Array: TypeAlias = NDArray[Any]
LARGEST = 1e100  # of a coordinate or a normal, so that no sum of products overflows
ULP, TINY = 2.0**-52, 2.0**-600
BATCH_CELLS, RUN = 1 << 21, 128


class Points:
    """Distinct rational points: in each axis, whole numbers over one denominator."""

    def __init__(self, axes: Sequence[Node], columns: Sequence[Sequence[Fraction]]) -> None:
        """`axes` says what each column is a value of, in terms of the inputs. No value is beyond LARGEST."""
        self.axes = tuple(axes)
        self.denominators = [lcm(*{each.denominator for each in column}) for column in columns]
        whole = (
            [each.numerator * (common // each.denominator) for each in column]
            for column, common in zip(columns, self.denominators, strict=True)
        )
        self.numerators: Array = np.array(sorted(set(zip(*whole, strict=True))), object).T
        self.nearest: Array = (self.numerators / np.array(self.denominators, object)[:, None]).astype(float)
        self.digest = sha256(repr((self.denominators, self.numerators.tolist())).encode()).hexdigest()

    def __len__(self) -> int:
        return int(self.numerators.shape[1])

    def exact(self, axis: int, row: int) -> Fraction:
        return Fraction(self.numerators[axis, row], self.denominators[axis])


class PointSet(ABC):
    points: Points

    @abstractmethod
    def __repr__(self) -> str:
        """It identifies the set, since a node's digest rests on it."""

    @abstractmethod
    def contains(self, place: Sequence[Node]) -> bool:
        """For constants. Raises Unknown if it cannot be told."""

    @abstractmethod
    def misses(self, low: Array, high: Array) -> Array:
        """For boxes of floats, with a row an axis: true only where none of the box is in the set."""

    @abstractmethod
    def seems_to_contain(self, places: Array) -> Array:
        """For floats, with a row an axis. No verdict rests on it."""

    @property
    def fact(self) -> Fact:
        return Fact(make("member", self.points.axes, self), GT)


class Hull(PointSet):
    def __init__(self, points: Points) -> None:
        self.points = points

    def __repr__(self) -> str:
        return f"hull of {self.points.digest}"

    def __reduce__(self) -> tuple[Any, ...]:
        return Hull, (self.points,)

    @cached_property
    def guide(self) -> hull_choices.HullGuide:
        return hull_choices.HullGuide(self.points.nearest)

    def seems_to_contain(self, places: Array) -> Array:
        return self.guide.seems_inside(places)

    def least_heights(self, normals: Array) -> Array:
        """For each column of floats, a float that `normal @ place` is no less than anywhere in the hull.

        A linear function is least at one of the points. A sum of k products is off by at most about k * 2**-53 times
        the sum of their sizes (Higham, section 3.1), and twice that for k + 4 also covers the rounding of the points
        and of this bound. TINY covers underflow.
        """
        points = self.points.nearest
        is_moderate = (abs(normals) <= LARGEST).all(axis=0)
        normals, stride = np.where(is_moderate, normals, 0), max(1, BATCH_CELLS // len(self.points))
        runs = (normals[:, at : at + stride].T @ points for at in range(0, normals.shape[1] or 1, stride))
        least = np.concatenate([each.min(axis=1) for each in runs])
        error = abs(points).max(axis=1) @ abs(normals) * ((len(points) + 4) * ULP) + TINY
        return np.where(is_moderate, least - error, -np.inf)

    @cached_property
    def _planes(self) -> tuple[Array, Array]:
        normals = self.guide.some_normals()
        return normals.T, self.least_heights(normals)[:, None]

    def misses(self, low: Array, high: Array) -> Array:
        """Where the box lies below a supporting plane. The rounding is bounded as in `least_heights`."""
        (normals, least), ends = self._planes, np.clip(np.concatenate([low, high]), -3 * LARGEST, 3 * LARGEST)
        highest, missed = np.concatenate([np.minimum(normals, 0), np.maximum(normals, 0)], axis=1), []
        matrix = np.concatenate([highest, abs(highest) * ((len(ends) + 4) * ULP)], axis=1)
        for at in range(0, low.shape[1] or 1, 512):
            boxes = ends[:, at : at + 512]
            missed.append((matrix @ np.concatenate([boxes, abs(boxes)]) < least - TINY).any(axis=0))
        return np.concatenate(missed)

    def above_plane(self, normal: Sequence[Fraction], place: Sequence[Node]) -> Node:
        """`normal @ place`, less its exact least value in the hull. So it is not negative there."""
        weights = [each / denominator for each, denominator in zip(normal, self.points.denominators, strict=True)]
        common = lcm(*(each.denominator for each in weights))
        heights = np.array([int(each * common) for each in weights], object) @ self.points.numerators
        return linear(zip(normal, place, strict=True), -Fraction(heights.min(), common))

    def _is_mixture(self, rows: Sequence[int], place: Sequence[Node]) -> bool:
        """Whether these points combine to the place, with weights that sum to 1 and are not negative."""
        matrix = fmpq_mat([*self.points.numerators[:, rows].tolist(), [1] * len(rows)])
        gram, scales = matrix.transpose() * matrix, self.points.denominators
        if not rows or gram.det() == 0:
            return False
        if all(each.op == "const" for each in place):  # the same as below, without a node for each number
            column = fmpq_mat([*([to_fmpq(x.data * scale)] for x, scale in zip(place, scales, strict=True)), [1]])
            shares = gram.solve(matrix.transpose() * column)
            return bool(matrix * shares == column) and all(share >= 0 for share in shares.entries())
        target = [*(x * scale for x, scale in zip(place, scales, strict=True)), ONE]
        weights = _times(gram.inv() * matrix.transpose(), target)
        return not any(map(compare, _times(matrix, weights), target)) and all(sign(each) >= 0 for each in weights)

    def contains(self, place: Sequence[Node]) -> bool:
        return self.contains_all([place])

    def contains_all(self, places: Sequence[Sequence[Node]]) -> bool:
        """A mixture shows that a place is inside, and a plane that it is outside. The guide only proposes them."""
        close = [[bounds(x, 256)[0] for x in place] for place in places]
        floats = np.array([list(map(_moderate, place)) for place in close]).T
        found, scales = self.guide.nearest(floats), self.points.denominators
        for index in np.argsort(-found.gaps, kind="stable").tolist():
            place, rows = places[index], [row for row in found.rows[:, index].tolist() if row >= 0]
            if self._is_mixture(rows, place):
                continue
            if sign(self.above_plane(list(map(Fraction, np.nan_to_num(found.normals[:, index]))), place)) < 0:
                return False
            target = [to_fmpq(x * scale) for x, scale in zip(close[index], scales, strict=True)]
            lifted = np.concatenate([self.points.numerators, np.ones((1, len(self.points)), object)])
            weights, normal = hull_choices.exact_weights(lifted, [*target, fmpq(1)], rows)
            scaled = [to_fraction(each) * scale for each, scale in zip(normal, scales, strict=False)]
            if normal and sign(self.above_plane(scaled, place)) < 0:
                return False
            if not self._is_mixture(list(weights), place):
                raise Unknown("a place is too near the boundary of a hull")
        return True


def _moderate(value: Fraction) -> float:
    """The nearest float, or one that is beyond every point and its box as well."""
    return float(value) if abs(value) < 3 * LARGEST else 3 * LARGEST if value > 0 else -3 * LARGEST


def _times(matrix: fmpq_mat, column: Sequence[Node]) -> list[Node]:
    return [linear(zip(map(to_fraction, row), column, strict=True)) for row in matrix.tolist()]


class Neighbourhood(PointSet):
    """The union of a closed box around each point."""

    def __init__(self, points: Points, radii: Sequence[Node]) -> None:
        """The radii are positive constants, and none is beyond LARGEST."""
        self.points, self.radii = points, tuple(radii)
        self.radius_bounds = [bounds(radius) for radius in radii]

    def __repr__(self) -> str:
        return f"within {[radius.digest.hex() for radius in self.radii]} of {self.points.digest}"

    def __reduce__(self) -> tuple[Any, ...]:
        return Neighbourhood, (self.points, self.radii)

    @cached_property
    def outer_boxes(self) -> tuple[Array, Array]:
        """Floats at or beyond the lower and the upper ends of each point's box."""
        reach = np.nextafter([[float(high)] for _, high in self.radius_bounds], np.inf)
        ways = -np.inf, np.inf
        low, high = (np.nextafter(np.nextafter(self.points.nearest, way) + reach * np.sign(way), way) for way in ways)
        return low, high

    def misses(self, low: Array, high: Array) -> Array:
        """Where the box meets no point's box. Runs of those are ruled out together, by the box around them."""
        (starts, ends), met = self.outer_boxes, np.zeros(low.shape[1], bool)
        for run in self._runs:
            start, end = starts[:, run, None], ends[:, run, None]
            near = np.flatnonzero(~met & ((low <= end.max(axis=1)) & (start.min(axis=1) <= high)).all(axis=0))
            met[near] = ((low[:, None, near] <= end) & (start <= high[:, None, near])).all(axis=0).any(axis=0)
        return ~met

    @cached_property
    def _runs(self) -> list[Array]:
        """All the points, in runs that lie close together."""
        runs, axis = [np.arange(len(self.points))], 0
        while runs[0].size > RUN:
            along, axis = self.points.nearest[axis], (axis + 1) % len(self.radii)
            runs = [half for run in runs for half in np.array_split(run[np.argsort(along[run], kind="stable")], 2)]
        return runs

    def inner_end(self, side: int, axis: int, row: int) -> Fraction:
        """The lower (0) or upper (1) end of a point's box, moved inward unless the radius is rational."""
        return self.points.exact(axis, row) + (2 * side - 1) * self.radius_bounds[axis][0]

    def rows_near(self, place: Sequence[Node]) -> Iterator[int]:
        """The points that are within the radius of each coordinate that is a constant."""
        known = [(axis, x, self.radii[axis]) for axis, x in enumerate(place) if not x.free]
        (low, high), is_near = self.outer_boxes, np.ones(len(self.points), bool)
        for axis, x, _ in known:  # rounding keeps order, so no box that holds the place is passed over
            least, most = map(_moderate, bounds(x))
            is_near &= (low[axis] <= most) & (least <= high[axis])
        for row in np.flatnonzero(is_near).tolist():
            offsets = ((x - self.points.exact(axis, row), radius) for axis, x, radius in known)
            if all(sign(offset - radius) <= 0 <= sign(offset + radius) for offset, radius in offsets):
                yield row

    def contains(self, place: Sequence[Node]) -> bool:
        return next(self.rows_near(place), None) is not None

    @cached_property
    def _tree(self) -> tuple[Any, Array]:
        from scipy.spatial import KDTree

        reach = np.array([[max(float(high), 1 / LARGEST)] for _, high in self.radius_bounds])
        return KDTree((self.points.nearest / reach).T), reach

    def seems_to_contain(self, places: Array) -> Array:
        tree, reach = self._tree
        scaled = np.nan_to_num(places / reach, nan=1e300).T
        return np.asarray(np.isfinite(tree.query(scaled, p=np.inf, distance_upper_bound=1 + 1e-11)[0]))
