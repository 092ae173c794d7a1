"""Random claims about random tables. SciPy's values on a fine grid, which has every corner, give the truth.

The ends of a region are knots or halfway between two, so a multilinear table's extremes are short decimals, and ties
can be stated exactly. A truth of None means that the samples cannot tell.
"""

import random
from fractions import Fraction
from itertools import pairwise

import numpy as np

from tests.support.tables import KINDS, NAMES, decimal, random_grid, table_subject, verdicts

NOISE = 1e-9
NETWORK = " + ".join(f"tanh({k}*x/5 + {4 - k}*{{0}}/3 + 0.{k})/{k}" for k in range(1, 8))


class Sampled:
    """A table on a random part of its grid."""

    def __init__(self, rng, grid):
        self.names, self.function = NAMES[: len(grid.knots)], grid.scipy()
        self.over, self.lines = {}, []
        for name, knots in zip(self.names, grid.knots, strict=True):
            places = sorted([*knots, *((a + b) / 2 for a, b in pairwise(knots))])
            first, last = sorted(rng.sample(range(len(places)), 2)) if rng.random() < 0.6 else (0, len(places) - 1)
            self.over[name] = [decimal(places[first]), decimal(places[last])]
            steps = {1: 64, 2: 8, 3: 2}[len(grid.knots)]
            fine = [
                a + (b - a) * Fraction(k, steps) for a, b in pairwise(places[first : last + 1]) for k in range(steps)
            ]
            self.lines.append(np.array([*fine, places[last]], float))
        self.points = np.stack(np.meshgrid(*self.lines, indexing="ij"), axis=-1)
        self.values = self.at(self.points)
        self.slopes = np.diff(self.values, axis=0) / np.diff(self.points[..., 0], axis=0)

    def at(self, points):
        return self.function(points.reshape(-1, len(self.names))).reshape(points.shape[:-1])


def _ties(expr, values):
    least, most = f"{values.min():.9f}", f"{values.max():.9f}"
    yield {"holds": f"{least} <= {expr} <= {most}"}, True
    yield {"holds": f"{expr} > {least}"}, False
    yield {"holds": f"{expr} <= {most} - 1e-12"}, False


def _margins(expr, values, margin=0.03):
    room = margin * (1 + np.ptp(values))
    yield {"holds": f"{expr} < {values.max() + room:.9f}"}, True
    yield {"holds": f"{expr} > {values.min() + room / 30:.9f}"}, False


def _shapes(table, interpolation):
    slopes, along = table.slopes, {"along": "x"}
    is_exact = interpolation != "spline"  # whose slope may dip between the samples
    rises = False if slopes.min() < -NOISE else True if is_exact else None
    yield {"increasing": "f", **along}, rises
    yield {"increasing": "f", "strict": True, **along}, slopes.min() > NOISE and rises
    bends_up = np.diff(slopes, axis=0).min(initial=0) > -NOISE
    yield {"convex": "f", **along}, bends_up and (interpolation in ("linear", "nearest") or None)
    yield {"continuous": "f"}, interpolation != "nearest" or np.ptp(table.values) < NOISE


def _counts(rng, table):
    level = round(float(np.median(table.values)), 2) + 0.00137
    for what, of, tests in (("roots", f"f - ({level})", table.values - level), ("extrema", "f", table.slopes)):
        counts = (tests[1:] * tests[:-1] < 0).sum(axis=0)
        wanted = int(rng.choice([counts.min(), counts.max()]))
        is_wrong = (counts != wanted).any() or (what == "extrema" and np.abs(tests).min() < NOISE)
        yield {"count": {"of": of, what: wanted}, "along": "x"}, False if is_wrong else (counts.ndim == 0) or None


def _claims(rng, grid, table):
    names, values, x = table.names, table.values, table.points[..., 0]
    yield from _ties("f", values) if grid.interpolation in ("linear", "nearest") else _margins("f", values)
    yield from _shapes(table, grid.interpolation)
    yield from _margins("f*cos(x) + x^2", values * np.cos(x) + x**2)
    last = table.points[..., -1]
    network = sum(np.tanh(k * x / 5 + (4 - k) * last / 3 + k / 10) / k for k in range(1, 8))
    yield from _margins(f"abs({NETWORK.format(names[-1])} - f)", np.abs(network - values))
    start, end = grid.knots[0][0], grid.knots[0][-1]
    if grid.interpolation != "nearest":
        moved = table.points.copy()
        moved[..., 0] = float(start) + float(end - start) * (1 + np.sin(x + last)) / 2
        arguments = [f"{decimal(start)} + {decimal(end - start)}*(1 + sin(x + {names[-1]}))/2", *names[1:]]
        yield from _margins(f"f({', '.join(arguments)})", table.at(moved), 0.3)
    if grid.interpolation == "linear":
        yield from _counts(rng, table)
        yield from _ties("3*d(f, x)", 3 * table.slopes)
    elif grid.interpolation != "nearest":
        yield from _margins("d(f, x)", table.slopes)


def trial(seed):
    """Each claim with its truth and its verdict."""
    rng = random.Random(seed)
    grid = random_grid(rng, *KINDS[seed % len(KINDS)])
    table = Sampled(rng, grid)
    claims = [({**clause, "over": table.over}, truth) for clause, truth in _claims(rng, grid, table)]
    inputs = {
        name: [decimal(knots[0]), decimal(knots[-1])] for name, knots in zip(table.names, grid.knots, strict=True)
    }
    subject = table_subject("t.csv", {"t.csv": grid.csv()}, inputs, [each for each, _ in claims], grid.interpolation)
    truths = [("defined", True), *claims]
    return [(*claim, verdict) for claim, verdict in zip(truths, verdicts(subject), strict=True)]


def faults(outcomes):
    return [each for each in outcomes if each[1] is not None and each[2] == ("refuted" if each[1] else "proved")]


def gaps(outcomes):
    return [each for each in outcomes if each[2] == "undecided"]
