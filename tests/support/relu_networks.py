"""Random ReLU networks, and the check of a crafted tree."""

from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest

from envelope_cli.expr.graph import ZERO, linear, maximum, var
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.proof.checker import Checker
from envelope_cli.kernel.proof.prover import Here, Refused
from envelope_cli.kernel.rules.boxes.cover import REPLAY

ARITHMETICS = pytest.mark.parametrize("arithmetic", [BINARY64, REPLAY], ids=["binary64", "arb"])


def random_forms(rng):
    """Two outputs of a network in x and y, with connections that skip layers, and weights that no float holds."""

    def form(terms):
        weights = (Fraction(int(each), 21) for each in rng.integers(-30, 30, len(terms)))
        return linear(zip(weights, terms, strict=True), Fraction(int(rng.integers(-9, 9)), 11))

    layers = [[var("x"), var("y")]]
    for _ in range(3):
        layers.append([maximum(form(layers[-1] + layers[0][:1]), ZERO) for _ in range(4)])
    return tuple(form(layers[-1] + layers[1][:2]) for _ in range(2))


def arguments_at(network, point):
    values, columns = [point], [point]
    for forms in network.layers.values():
        columns.append(forms.offsets + sum(matrix @ values[depth] for depth, matrix in forms.weights.items()))
        values.append(np.maximum(columns[-1], 0))
    return np.concatenate(columns)


def dense(rng, widths):
    """A network's text, its inputs, and a function from rows of points to its outputs f and g."""
    layers = [np.round(rng.normal(0, 64 / np.sqrt(a), (b, a + 1))) / 64 for a, b in pairwise((*widths, 2))]
    inputs = names = [f"x{index}" for index in range(widths[0])]
    lines = []
    for depth, rows in enumerate(layers, 1):
        sums = [" + ".join(f"({w})*{name}" for w, name in zip(row, [*names, 1], strict=True)) for row in rows]
        names = [f"h{depth}_{index}" for index in range(len(rows))] if depth < len(layers) else "fg"
        shape = "{} = max({}, 0)" if depth < len(layers) else "{} = {}"
        lines += map(shape.format, names, sums)

    def outputs(points):
        for rows in layers:
            found = points @ rows[:, :-1].T + rows[:, -1]
            points = np.maximum(found, 0)
        return found.T

    return "\n".join(lines), inputs, outputs


def premise(goal, arb_only=False):
    """The one for which the goal's tree is refused, or True."""
    try:
        return Checker(arb_only, Here()).apply(goal, {"rule": "enclosures"}).holds
    except Refused as refusal:
        return refusal.premise
