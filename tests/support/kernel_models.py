"""Sums of kernels as scikit-learn's converter writes them, and the same functions in mpmath."""

import mpmath
import numpy as np
from onnx import TensorProto, helper

from tests.support.onnx_graphs import Builder

ONE, THREE = np.float64(1), np.float64(3)


def _matern(add, square, order):
    r = add("Sqrt", square)
    decay, line = add("Exp", add("Neg", r)), add("Add", r, ONE)
    if order == 1:
        return decay
    return add("Mul", line if order == 3 else add("Add", line, add("Div", add("Mul", r, r), THREE)), decay)


def _quadratic(add, square):
    return add("Pow", add("Add", square, ONE), np.float64(-0.75))


# From the squared distance: as operators, and as a function of mpmath's numbers.
PROFILES = {
    "Gaussian": (lambda add, s: add("Exp", add("Neg", s)), lambda s: mpmath.exp(-s)),
    "Matern 1/2": (lambda add, s: _matern(add, s, 1), lambda s: mpmath.exp(-(s**0.5))),
    "Matern 3/2": (lambda add, s: _matern(add, s, 3), lambda s: (1 + s**0.5) * mpmath.exp(-(s**0.5))),
    "Matern 5/2": (lambda add, s: _matern(add, s, 5), lambda s: (1 + s**0.5 + s / 3) * mpmath.exp(-(s**0.5))),
    "rational quadratic": (_quadratic, lambda s: (1 + s) ** -0.75),
    "multiquadric": (lambda add, s: add("Sqrt", add("Add", s, ONE)), lambda s: (1 + s) ** 0.5),
    "product": (
        lambda add, s: add("Mul", _quadratic(add, s), add("Exp", add("Neg", s))),
        lambda s: (1 + s) ** -0.75 * mpmath.exp(-s),
    ),
}


def _tensor(name):
    return helper.make_tensor_value_info(name, TensorProto.DOUBLE, None)


def _scanned_squares(add, row, centres):
    nodes = [
        helper.make_node("Identity", ["row"], ["same"]),
        helper.make_node("Sub", ["row", "centre"], ["offset"]),
        helper.make_node("Constant", [], ["axes"], value_ints=[1]),
        helper.make_node("ReduceSumSquare", ["offset", "axes"], ["square"], keepdims=0),
    ]
    body = helper.make_graph(nodes, "body", [_tensor("row"), _tensor("centre")], [_tensor("same"), _tensor("square")])
    add("Scan", row, centres, body=body, num_scan_inputs=1)
    add.nodes[-1].output.append("squares")
    return add("Transpose", "squares")


class GaussianProcess:
    """It interpolates a smooth function at places in the unit cube, so its weights are large and cancel."""

    def __init__(self, kind, width, seed=0, count=18):
        random, self.kind = np.random.default_rng(seed), kind
        self.centres, self.lengths = random.integers(0, 257, (count, width)) / 256, random.uniform(0.7, 2, width)
        squares = (((self.centres[:, None] - self.centres) / self.lengths) ** 2).sum(axis=2)
        gram = np.vectorize(lambda s: float(PROFILES[kind][1](mpmath.mpf(s))))(squares)
        self.weights = np.linalg.solve(gram + 1e-4 * np.eye(count), np.sin(3 * self.centres.sum(axis=1) / width))

    def content(self):
        add = Builder()
        squares = _scanned_squares(add, add("Div", "X", self.lengths), add("Div", self.centres, self.lengths))
        add("MatMul", PROFILES[self.kind][0](add, squares), self.weights)
        return add.content((("X", len(self.lengths)),), TensorProto.DOUBLE)

    def __call__(self, *place):
        def square(centre):
            return sum(
                ((mpmath.mpf(x) - c) / n) ** 2 for x, c, n in zip(place, centre, self.lengths.tolist(), strict=True)
            )

        return mpmath.fdot(self.weights.tolist(), [PROFILES[self.kind][1](square(c)) for c in self.centres.tolist()])
