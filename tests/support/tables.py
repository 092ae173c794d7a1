"""Random lookup tables, with SciPy as their oracle."""

import json
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from itertools import accumulate

import numpy as np
from scipy.interpolate import CubicSpline, PchipInterpolator, RegularGridInterpolator

from envelope_cli.api import evaluate
from envelope_cli.evidence.subject import Mention, Study
from envelope_cli.expr.interpolation import interpolant
from envelope_cli.expr.rationals import to_fmpq
from envelope_cli.formula.source import SourceFile

NAMES = ("x", "y", "z", "u", "v", "w")
KINDS = [("linear", 1), ("linear", 2), ("linear", 3), ("nearest", 1), ("nearest", 2), ("pchip", 1), ("spline", 1)]


def decimal(number):
    return str(Decimal(number.numerator) / number.denominator)


@dataclass
class Grid:
    knots: list
    values: np.ndarray
    interpolation: str

    def spline(self):
        exact = np.frompyfunc(to_fmpq, 1, 1)
        knots = tuple(exact(np.array(each, object)) for each in self.knots)
        return interpolant(knots, exact(self.values), self.interpolation)

    def scipy(self):
        """A function of points, one a row. For a cubic it also takes the order of a derivative."""
        knots, values = [np.array(each, float) for each in self.knots], self.values.astype(float)
        if self.interpolation in ("linear", "nearest"):
            return RegularGridInterpolator(knots, values, self.interpolation)
        cubic = (PchipInterpolator if self.interpolation == "pchip" else CubicSpline)(knots[0], values)
        return lambda points, order=0: cubic(points[:, 0], order)

    def csv(self, output="f"):
        rows = [[*NAMES[: len(self.knots)], output]]
        for index in np.ndindex(self.values.shape):
            point = [knots[at] for knots, at in zip(self.knots, index, strict=True)]
            rows.append(map(decimal, [*point, self.values[index]]))
        return "".join(",".join(row) + "\n" for row in rows)


def random_grid(rng, interpolation, inputs, sizes=None, step=Fraction(1, 8)):
    """Its values rise along the first input, or bend up along it, or have no order. Ties are common."""
    sizes = sizes or [rng.randint(2, 7 if inputs == 1 else 4) for _ in range(inputs)]
    knots = [
        list(accumulate((step * rng.randint(1, 4) for _ in range(size - 1)), initial=step * rng.randint(-8, 2)))
        for size in sizes
    ]
    sums = rng.randrange(3)
    values = np.array([Fraction(rng.randint(-1 if sums else -9, 9), 10) for _ in range(np.prod(sizes))]).reshape(sizes)
    for _ in range(sums):
        values = np.cumsum(values, axis=0)
    return Grid(knots, values, interpolation)


def table_subject(model, files, inputs, clauses, interpolation=None, **sections):
    """`files` maps names to texts. `model` is one of those names, or else a formula."""
    spec = SourceFile(
        "spec.yaml", json.dumps({"envcert": 1, "inputs": inputs, "clauses": clauses, **sections}).encode()
    )
    source = SourceFile(model, files[model].encode()) if model in files else SourceFile("model.txt", model.encode())
    named = {
        Mention.of(by, name): SourceFile(name, text.encode()) for name, text in files.items() for by in (spec, source)
    }
    return Study(spec, named_files=named).subject(source, None, interpolation)


def verdicts(subject):
    """Of definedness, and then of each clause."""
    result = evaluate(subject).result
    return [result.defined.verdict, *(clause.verdict for clause in result.clauses)]
