"""Linear programs over the convex hull of many points. Not trusted: any result is sound.

The search asks here for the planes that its certificates record. Exact evaluation asks for a mixture or a plane at each
single point, as a row of data or a witness has no certificate of its own, and checks what it gets.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from flint import fmpq, fmpq_mat, fmpz_mat
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
PENALTY = 500.0  # for leaving the box, per unit of the steepest slope
MOST_PIVOTS, BATCH_CELLS = 400, 1 << 21
MOST_AXES_WITH_FACETS, MOST_FACETS = 5, 20_000
MOST_NORMALS = 2000
TOLERANCE = 1e-10  # of the points' extent


class Solution(NamedTuple):
    """For each box."""

    normals: Array  # the multipliers of "the place is a mixture of points"
    places: Array  # the lowest mixture found
    gaps: Array  # how far that is outside the box
    rows: Array  # its points, or negative numbers


class HullGuide:
    """Points, boxes and slopes have a row for each axis."""

    def __init__(self, points: Array) -> None:
        self.centre = points.mean(axis=1, keepdims=True)
        extent = np.ptp(points, axis=1, keepdims=True)
        self.scale = np.where(extent > 0, extent, 1)
        self.points = (points - self.centre) / self.scale
        self._is_used = np.zeros(points.shape[1], bool)  # the points that have mattered so far are priced first
        self._is_used[[*self.points.argmin(axis=1), *self.points.argmax(axis=1)]] = True

    @cached_property
    def facets(self) -> Any:
        """SciPy's hull, if it has few axes and is not flat."""
        from scipy.spatial import ConvexHull, QhullError

        if not 2 <= len(self.points) <= MOST_AXES_WITH_FACETS:
            return None
        try:
            found = ConvexHull(self.points.T)
        except (QhullError, ValueError):
            return None
        return found if len(found.equations) <= MOST_FACETS else None

    def some_normals(self) -> Array:
        """Inward ones: along the axes, and of the facets, or else of planes that part the hull from its box."""
        width, random = len(self.points), np.random.default_rng(0)
        if self.facets is not None:
            normals = -self.facets.equations[:: 1 + len(self.facets.equations) // MOST_NORMALS, :-1].T / self.scale
        else:
            places = random.uniform(self.points.min(axis=1), self.points.max(axis=1), (MOST_NORMALS // 8, width)).T
            normals = self.nearest(places * self.scale + self.centre).normals
        return np.concatenate([np.eye(width), -np.eye(width), np.nan_to_num(normals)], axis=1)

    def lowest(self, low: Array, high: Array, slopes: Array, enough: Array | None = None) -> Solution:
        """Minimise `slopes @ place` over the part of each box in the hull.

        It stops once it is clear on which side of `enough` the minimum lies, counted from the least value on the box.
        """
        low, high = (np.clip((each - self.centre) / self.scale, -2, 2) for each in (low, high))
        slopes = np.nan_to_num(slopes * self.scale, posinf=0, neginf=0)
        size = abs(slopes).max(axis=0, initial=0)
        size = np.where(size > 0, size, 1)
        slopes = slopes / size
        goal = np.full(size.size, np.nan) if enough is None else enough / size
        goal = goal + np.minimum(slopes * low, slopes * high).sum(axis=0)
        stride = max(64, BATCH_CELLS // max(self.points.shape[1], 1024))
        parts = [
            self._simplex(*(each[..., at : at + stride].T for each in (low, high, slopes, goal)))
            for at in range(0, size.size, stride)
        ]
        normals, places, gaps, rows = (np.concatenate(each).T for each in zip(*parts, strict=True))
        return Solution(normals * size / self.scale, places * self.scale + self.centre, gaps, rows)

    def _simplex(self, low: Array, high: Array, slopes: Array, goal: Array) -> tuple[Array, Array, Array, Array]:
        """The revised simplex method, on all the boxes at once. Here the boxes run along the first axis.

        The equations are `mixture + short - spare = low`, `mixture - over + spare = high`, and that the shares sum to
        1. A column is a point's index, or -1 - k for the k-th of the slack variables.
        """
        count, width = low.shape
        unit = np.eye(2 * width + 1)[: 2 * width]
        slack_columns = np.concatenate([unit, -unit])
        slack_costs = PENALTY * np.repeat([1.0, 0, 0, 1], width)

        def column(index: Array, slope: Array) -> tuple[Array, Array]:
            point, slack = self.points.T[np.maximum(index, 0)], np.maximum(-1 - index, 0)
            own = np.concatenate([point, point, np.ones((*index.shape, 1))], axis=-1)
            costs = np.where(index >= 0, (point * slope).sum(axis=-1), slack_costs[slack])
            return np.where((index >= 0)[..., None], own, slack_columns[slack]), costs

        used = np.flatnonzero(self._is_used)
        pool = self.points[:, used]
        first = used[((low + high) @ pool - (pool**2).sum(axis=0)).argmax(axis=1)]
        ends = np.concatenate([low, high, np.ones((count, 1))], axis=1)
        is_above = np.tile(self.points.T[first], 2) >= ends[:, :-1]
        basis = np.concatenate([-1 - np.arange(2 * width) - 2 * width * is_above, first[:, None]], axis=1)
        columns, costs = column(basis, slopes[:, None])
        inverse = np.linalg.inv(columns.swapaxes(1, 2))
        shares = np.einsum("bij,bj->bi", inverse, ends)
        normals, final_shares, final_basis = np.zeros(low.shape), shares.copy(), basis.copy()
        active = np.arange(count)
        for _ in range(MOST_PIVOTS):
            duals = np.einsum("bi,bij->bj", costs, inverse)
            pull = duals[:, :width] + duals[:, width:-1]
            normals[active] = normal = slopes[active] - pull
            final_shares[active], final_basis[active] = shares, basis
            on_box = np.minimum(pull * low[active], pull * high[active]).sum(axis=1)
            on_slacks = slack_costs - duals @ slack_columns.T
            slack_gain, wanted = on_slacks.min(axis=1), goal[active]
            heights = normal @ pool
            entering = heights.argmin(axis=1)
            least, entering = heights[np.arange(active.size), entering], used[entering]
            is_short = (costs * shares).sum(axis=1) < wanted
            wanted = wanted + 1e-7 + 1e-3 * abs(least + on_box - wanted)
            stalled = (np.minimum(least - duals[:, -1], slack_gain) > -TOLERANCE) | (least + on_box > wanted)
            if (checked := np.flatnonzero(stalled & ~is_short)).size:
                heights = normal[checked] @ self.points
                entering[checked] = heights.argmin(axis=1)
                least[checked] = heights[np.arange(checked.size), entering[checked]]
                self._is_used[entering[checked]] = True
                used = np.flatnonzero(self._is_used)
                pool = self.points[:, used]
            gain = least - duals[:, -1]
            entering = np.where(gain < slack_gain, entering, -1 - on_slacks.argmin(axis=1))
            going = (np.minimum(gain, slack_gain) <= -TOLERANCE) & ~is_short & ~(least + on_box > wanted)
            new, cost = column(entering, slopes[active])
            direction = np.einsum("bij,bj->bi", inverse, new)
            going &= (direction > 1e-9).any(axis=1)
            if not going.all():
                active, inverse, shares, basis, costs, direction, entering, cost = (
                    each[going] for each in (active, inverse, shares, basis, costs, direction, entering, cost)
                )
            if not active.size:
                break
            ratios = np.where(direction > 1e-9, (np.maximum(shares, 0) + 1e-13) / np.maximum(direction, 1e-9), np.inf)
            pivot = np.arange(active.size), ratios.argmin(axis=1)
            row, step = inverse[pivot] / direction[pivot][:, None], shares[pivot] / direction[pivot]
            inverse -= direction[:, :, None] * row[:, None]
            shares = shares - direction * step[:, None]
            inverse[pivot], shares[pivot], basis[pivot], costs[pivot] = row, step, entering, cost
        places = np.einsum("bi,bik->bk", final_shares * (final_basis >= 0), self.points.T[np.maximum(final_basis, 0)])
        gaps = np.maximum(np.maximum(low - places, places - high), 0).max(axis=1)
        return normals, places, gaps, np.where(final_shares > 1e-13, final_basis, -1)

    def nearest(self, places: Array) -> Solution:
        return self.lowest(places, places, np.zeros(places.shape), np.full(places.shape[1], TOLERANCE))

    def chord_normals(self, points: Array, scales: Sequence[int], box: Array, axis: int) -> list[list[Fraction]]:
        """Exact normals at both ends of a line through the hull. `points` over `scales` are the exact points."""
        slopes = np.zeros((len(points), 2))
        slopes[axis] = 1, -1
        found = self.lowest(np.repeat(box[:, :1], 2, axis=1), np.repeat(box[:, 1:], 2, axis=1), slopes)
        normals = []
        for rough, rows in zip(found.normals.T, found.rows.T, strict=True):
            face = points[:, rows[rows >= 0]]
            basis, count = fmpz_mat((face - face[:, :1]).T.tolist()).nullspace()
            columns = np.array([list(map(int, row[:count])) for row in basis.tolist()], object)
            columns = columns * np.array(scales, object)[:, None] * Fraction(1)
            columns = columns / abs(columns).max(axis=0)
            shares = np.linalg.lstsq(columns.astype(float), rough, rcond=None)[0]
            shares = np.sign(shares) if count == 1 else shares
            normals.append([Fraction(each) for each in columns @ np.array(list(map(Fraction, shares)), object)])
        return normals

    def seems_inside(self, places: Array) -> Array:
        unit = (places - self.centre) / self.scale
        inside: Array = (abs(unit) <= 1 + TOLERANCE).all(axis=0)
        pending = np.flatnonzero(inside)
        planes = None if self.facets is None else self.facets.equations
        if planes is not None:
            for at in range(0, len(planes), 64):
                heights = planes[at : at + 64, :-1] @ unit[:, pending] + planes[at : at + 64, -1:]
                pending = pending[heights.max(axis=0, initial=-1) <= TOLERANCE]
            return np.isin(np.arange(inside.size), pending)
        pending = np.random.default_rng(0).permutation(pending)
        while pending.size:  # each batch's planes rule out many of the other places
            batch, pending = pending[:256], pending[256:]
            found = self.nearest(places[:, batch])
            inside[batch] = found.gaps <= TOLERANCE
            normals = (found.normals * self.scale).T[~inside[batch]]
            heights = normals @ unit[:, pending] - (normals @ self.points).min(axis=1, keepdims=True)
            is_out = heights.min(axis=0, initial=0) < -PENALTY * TOLERANCE
            inside[pending[is_out]], pending = False, pending[~is_out]
        return inside


def exact_weights(columns: Array, target: Sequence[fmpq], start: Sequence[int]) -> tuple[dict[int, fmpq], list[fmpq]]:
    """Positive weights of independent columns that add up to the target, or else a normal that separates it from all.

    `columns` are whole numbers. This is Lawson and Hanson's least squares with weights that are not negative.
    """
    goal = fmpq_mat([[each] for each in target])
    weights = dict.fromkeys(start, fmpq(1))
    for _ in range(MOST_PIVOTS):
        residual = goal
        while weights:
            matrix = fmpq_mat(columns[:, list(weights)].T.tolist())
            gram = matrix * matrix.transpose()
            if gram.det() == 0:
                weights.popitem()
                continue
            solved = gram.solve(matrix * goal)
            new = dict(zip(weights, solved.entries(), strict=True))
            if all(each > 0 for each in new.values()):
                weights, residual = new, goal - matrix.transpose() * solved
                break
            step = min(old / (old - new[row]) if old else old for row, old in weights.items() if new[row] <= 0)
            moved = {row: old + (new[row] - old) * step for row, old in weights.items()}
            weights = {row: each for row, each in moved.items() if each > 0}
        if not any(residual.entries()):
            break
        gains = np.array(list(map(int, residual.numer_denom()[0].entries())), object) @ columns
        if gains.max() <= 0:
            return {}, [-each for each in residual.entries()]
        weights[int(gains.argmax())] = fmpq(0)
    return weights, []
