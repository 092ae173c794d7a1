"""Seeded dense networks, written as text, with their values in mpmath."""

import json
from itertools import pairwise, product

import mpmath
import numpy as np

from envelope_cli.evidence.subject import Study
from envelope_cli.formula.source import SourceFile

ACTIVATIONS = {
    "tanh(z)": mpmath.tanh,
    "max(z, 0)": lambda z: max(z, 0),
    "max(z, z/8)": lambda z: max(z, z / 8),
    "1/(1 + exp(-z))": lambda z: 1 / (1 + mpmath.exp(-z)),
    "exp(z)/(1 + exp(z))": lambda z: 1 / (1 + mpmath.exp(-z)),
    "z/(1 + exp(-z))": lambda z: z / (1 + mpmath.exp(-z)),
    "log(1 + exp(z))": lambda z: mpmath.log(1 + mpmath.exp(z)),
    "z/(1 + abs(z))": lambda z: z / (1 + abs(z)),
    "max(z, 0) + exp(min(z, 0)) - 1": lambda z: z if z > 0 else mpmath.exp(z) - 1,
}


class Dense:
    """Inputs x and y in [-1, 1]. Weights are multiples of 1/64, so that text and floats agree."""

    def __init__(self, activation, seed, widths=(6, 6), scale=1.0):
        rng, sizes = np.random.default_rng(seed), (2, *widths, 1)
        self.activation = activation
        self.weights = [
            (np.round(rng.normal(0, scale, (rows, columns + 1)) * 64) / 64).tolist()
            for columns, rows in pairwise(sizes)
        ]

    def text(self):
        lines, names = [f"act(z) = {self.activation}"], ["x", "y"]
        for depth, rows in enumerate(self.weights):
            sums = [" + ".join(f"({w})*{name}" for w, name in zip(row, [*names, 1], strict=True)) for row in rows]
            names = [f"h{depth}_{index}" for index in range(len(rows))]
            lines += [f"{name} = act({each})" for name, each in zip(names, sums, strict=True)]
        return "\n".join([*lines[:-1], sums[0]])

    def __call__(self, *values):
        for rows in self.weights:
            sums = [mpmath.fdot(row, [*values, 1]) for row in rows]
            values = [ACTIVATIONS[self.activation](each) for each in sums]
        return sums[0]

    def slope(self, x, y):
        step = mpmath.mpf(2) ** -80
        return (self(x + step, y) - self(x, y)) / step

    def extremes(self, function, count=15):
        with mpmath.workprec(200):
            found = [function(*map(mpmath.mpf, at)) for at in product(np.linspace(-1, 1, count).tolist(), repeat=2)]
        return float(min(found)), float(max(found))

    def subject(self, *clauses):
        spec = {"envcert": 1, "inputs": {"x": [-1, 1], "y": [-1, 1]}, "clauses": list(clauses)}
        return Study(SourceFile("spec.yaml", json.dumps(spec).encode())).subject(
            SourceFile("model.txt", self.text().encode())
        )
