"""Quick, unproved values of a measure at many inputs, to find where it is greatest."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from functools import reduce

import numpy as np

from envelope_cli.estimate import Floats
from envelope_cli.exact.constants import Unknown, bounds
from envelope_cli.expr.graph import Node, walk
from envelope_cli.expr.operations import OPERATIONS
from envelope_cli.expr.term import EQ, GE, NE
from envelope_cli.formula.program.formats import FLOAT64, Format
from envelope_cli.kernel.arithmetic.interval import Array
from envelope_cli.kernel.rounding import values
from envelope_cli.kernel.rounding.code import Code, Formula, Weights
from envelope_cli.kernel.rounding.emulation import Machine, run
from envelope_cli.kernel.rounding.lookup import Stored
from envelope_cli.kernel.rules.floating_point.code_measures import Deviation, Measure, Violation
from envelope_cli.run import run_cache
from envelope_cli.search.numeric.sampling import estimator

SMALL = 200  # nodes of an expression that is worth extended precision


def _extended(number: Fraction) -> np.longdouble:
    head = values.rounded_number(number, FLOAT64)
    return np.longdouble(head) + (float(number - Fraction(head)) if np.isfinite(head) else 0)


@run_cache(1 << 17)
def _constant(node: Node) -> np.longdouble:
    try:
        return _extended(bounds(node)[0])
    except Unknown:
        return np.longdouble("nan")


@run_cache(64)
def _real_constants(code: Code) -> Array:
    numbers = (it.computed if it.real.rational == it.computed else _constant(it.real) for it in code.constants.values())
    return np.fromiter(numbers, np.longdouble)[:, None]


def _evaluate(root: Node, columns: dict[str, Array], extended: bool) -> Array:
    nodes = walk(root, into=lambda node: node.args if node.free else ())
    if not extended or len(nodes) > SMALL:
        return np.asarray(estimator(root)({name: each.astype(float) for name, each in columns.items()})[0])
    found: dict[Node, Array] = {}
    for node in nodes:
        args = [found[arg] for arg in node.args] if node.free else []
        if not args:
            found[node] = columns[node.data] if node.free else np.asarray(_constant(node))
        elif node.op == "sum":
            terms = (_extended(weight) * arg for weight, arg in zip(node.data[1], args, strict=True))
            found[node] = reduce(np.add, terms) + _extended(node.data[0])
        elif node.op == "product":
            found[node] = reduce(np.multiply, (arg ** _extended(k) for k, arg in zip(node.data, args, strict=True)))
        else:
            estimate = OPERATIONS[node.op].estimate
            found[node] = estimate(node.data, *args) if estimate else np.asarray(np.nan)
    return found[root]


class Quick(Machine):
    """The code, with NumPy's functions in place of correctly rounded ones."""

    def formula(self, formula: Formula, format: Format, operands: Sequence[Array], shape: tuple[int, ...]) -> Array:
        extended = format == FLOAT64 or self.dtype is not float
        columns = {n: x.astype(np.longdouble) if extended else x for n, x in zip(formula.names, operands, strict=True)}
        return self.rounded(np.broadcast_to(_evaluate(formula.node, columns, extended), shape), format)


class Unrounded(Quick):
    """The real function, in more precision than the code has if the processor offers it."""

    def __init__(self, dtype: type) -> None:
        self.dtype = dtype

    def constants(self, code: Code) -> Array:
        return _real_constants(code)

    def weights(self, weights: Weights) -> Array:
        return weights.exact

    def stored(self, numbers: Stored) -> Array:
        return np.asarray(numbers.computed.astype(self.dtype) - numbers.error.high)

    def rounded(self, numbers: Array, format: Format) -> Array:
        return numbers


def estimated(measure: Measure, points: Floats) -> Floats:
    """Minus infinity outside the region, and where the measure cannot be told."""
    code = measure.code
    try:
        numbers, undefined = run(code, points, Quick())
    except Unknown:
        return np.full(points.shape[1], -np.inf)
    slots = [*code.outputs.values()]
    failed = (undefined[slots] | ~np.isfinite(numbers[slots])).any(axis=0)
    if isinstance(measure, Deviation):
        dtype = np.longdouble if any(step.format == FLOAT64 for step in code.steps) else np.float64
        score = np.abs(numbers[code.roots[0]] - run(code, points, Unrounded(dtype)).values[code.roots[0]])
    elif isinstance(measure, Violation):
        gap, signs = numbers[code.roots[0]] - numbers[code.roots[1]], measure.signs
        score = np.abs(gap) if signs == EQ else -np.abs(gap) if signs == NE else -gap if signs <= GE else gap
        score = np.where((score == 0) & (0 not in signs), np.finfo(float).tiny, score)
    else:
        score, failed = failed.astype(float), np.zeros_like(failed)
    columns = dict(zip(code.names, points, strict=True))
    for expr, allowed in measure.region.facts:
        failed |= ~np.isin(np.sign(estimator(expr)(columns)[0]), [*allowed])
    return np.where(failed | np.isnan(score), -np.inf, score).astype(float)
