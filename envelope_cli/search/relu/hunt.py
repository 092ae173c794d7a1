"""Counterexamples of a ReLU network, by projected gradient descent on the greatest of the forms."""

import numpy as np

from envelope_cli.estimate import Floats
from envelope_cli.kernel.network.relu import Forms, ReluNetwork
from envelope_cli.kernel.network.slopes import SlopeNetwork

SAMPLES, STARTS, STEPS = 1024, 12, 20
TRIALS = 16  # random steps from each point
CALL_WORK, POINT_WORK = 200, 0.01  # the last for each column


def apply(forms: Forms, values: list[Floats]) -> Floats:
    start = np.zeros((len(values[0]), 1)) + forms.offsets
    return np.asarray(sum((values[depth] @ matrix.T for depth, matrix in forms.weights.items()), start))


def forward(network: ReluNetwork, points: Floats) -> tuple[Floats, list[Floats]]:
    """The forms at each point, which is a row, and the values of each block."""
    values = [points]
    for forms in network.layers.values():
        values.append(np.maximum(apply(forms, values), 0))
    return apply(network.outputs, values), values


def gradient(network: ReluNetwork, values: list[Floats], mixture: Floats) -> Floats:
    pending = {depth: mixture @ matrix for depth, matrix in network.outputs.weights.items()}
    while depth := max(pending, default=0):
        own = pending.pop(depth) * (values[depth] > 0)
        for source, matrix in network.layers[depth].weights.items():
            pending[source] = pending.get(source, 0) + own @ matrix
    return np.asarray(pending[0])


class Hunt:
    """Keeps the point at which the greatest of the scaled forms is lowest. Below 0, it is a counterexample."""

    def __init__(self, network: ReluNetwork, box: Floats) -> None:
        self.network, (self.low, self.high) = network, box
        self._random = np.random.default_rng(0)
        sizes = np.sort(abs(self._outputs(self._sample(64))), axis=0)[48]
        self.scales = 1 / np.where((sizes > 0) & (sizes < np.inf), sizes, 1)
        self.place, self.least, self.work = self.low, np.inf, 0.0

    def _outputs(self, points: Floats) -> Floats:
        return forward(self.network, points)[0]

    def _sample(self, count: int) -> Floats:
        """Many coordinates lie at the ends of their ranges, as extremes often do."""
        unit = self._random.random((count, len(self.low)))
        unit = np.clip(0.5 + (unit - 0.5) * self._random.choice([1, 1.3, 2], (count, 1)), 0, 1)
        return np.asarray(self.low + unit * (self.high - self.low))

    def _note(self, points: Floats, costs: Floats) -> Floats:
        self.work += CALL_WORK + POINT_WORK * len(points) * self.network.columns
        if costs.min() < self.least:
            self.place, self.least = points[costs.argmin()].copy(), float(costs.min())
        return costs

    def costs(self, points: Floats) -> Floats:
        runs = range(0, len(points), self.network.stride)
        found = np.concatenate([self._outputs(points[at : at + self.network.stride]) for at in runs])
        return self._note(points, (found * self.scales).max(axis=1))

    def explore(self, boxes: Floats) -> None:
        """Descend from the best of some random points, from others as they come, and from within these boxes."""
        points, width = self._sample(SAMPLES), self.high - self.low
        starts = np.concatenate([points[np.argsort(self.costs(points))[:STARTS]], points[:STARTS], boxes.mean(axis=1)])
        self._descend(starts, STEPS, np.concatenate([np.tile(width / 32, (2 * STARTS, 1)), np.ptp(boxes, axis=1) / 4]))

    def polish(self) -> None:
        reach = (self.high - self.low) * 4.0 ** -np.arange(1, 9)[:, None]
        self._descend(np.tile(self.place, (len(reach), 1)), 2 * STEPS, reach)

    def _descend(self, points: Floats, steps: int, reach: Floats) -> None:
        """Steps against the sign of the gradient. Each input's step grows while that sign lasts (Rprop)."""
        length, before = reach, np.zeros_like(points)
        for _ in range(steps):
            found, values = forward(self.network, points)
            found *= self.scales
            costs = self._note(points, found.max(axis=1))[:, None]
            mixture = np.exp((found - costs) / (abs(costs) / 4 + 1e-300)) * self.scales
            way = np.sign(gradient(self.network, values, mixture))
            length = np.minimum(length * np.where(way * before < 0, 0.5, 1.2), self.high - self.low)
            points, before = np.clip(points - way * length, self.low, self.high), way


class SlopeHunt(Hunt):
    """Keeps the point of the region with the lowest slope. That is level between kinks, so the steps are random."""

    def __init__(self, slopes: SlopeNetwork, box: Floats) -> None:
        self.slopes = slopes
        super().__init__(slopes.network, box)

    def _outputs(self, points: Floats) -> Floats:
        """The slope, or infinity outside the region."""
        limits, values = forward(self.network, points)
        is_on, gates = np.concatenate(values, axis=1) > 0, [points]
        for depth, columns in self.slopes.columns.items():
            gates.append(apply(self.slopes.operands[depth], gates) * is_on[:, columns])
        slope = apply(self.slopes.operands[len(gates)], gates)
        return np.where((limits[:, :-1] <= 0).all(axis=1, keepdims=True), slope, np.inf)

    def _descend(self, points: Floats, steps: int, reach: Floats) -> None:
        for step in range(steps // 2):
            moves = self._random.standard_normal((TRIALS, *points.shape)) * reach * 4 * 0.8**step
            trials = np.concatenate([np.clip(points + moves, self.low, self.high), points[None]])
            best = self.costs(trials.reshape(-1, len(self.low))).reshape(TRIALS + 1, -1).argmin(axis=0)
            points = trials[best, np.arange(len(points))]
