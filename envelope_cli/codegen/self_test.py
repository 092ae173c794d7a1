"""The cases of the self-test: inputs, each with the kernel's bounds on what the C that was read back gives there."""

from __future__ import annotations

from fractions import Fraction
from random import Random
from typing import NamedTuple

import numpy as np

from envelope_cli.codegen.domain import inner_box, where_facts
from envelope_cli.codegen.readback import output_ranges
from envelope_cli.codegen.signature import Signature
from envelope_cli.codegen.syntax import c_type, literal
from envelope_cli.errors import InputError
from envelope_cli.exact.constants import Undefined, Unknown, sign
from envelope_cli.expr.graph import const
from envelope_cli.expr.term import Fact
from envelope_cli.formula.program.implementation import Implementation
from envelope_cli.kernel.arithmetic.interval import Array
from envelope_cli.kernel.rounding import values
from envelope_cli.spec.envelope import Envelope

CASES, TRIES, CORNERS = 64, 512, 16


class Cases(NamedTuple):
    input_types: list[str]
    output_types: list[str]
    bounds: list[tuple[list[str], list[str], list[str]]]  # inputs in the domain, and the outputs' least and greatest
    domain: list[tuple[list[str], int]]  # inputs, and what the domain's test gives


def _points(low: Array, high: Array, signature: Signature) -> Array:
    """Corners, the centre, and points from a fixed seed. A row for each input."""
    random = Random(0)
    shares = [[0.0] * len(low), [1.0] * len(low), [0.5] * len(low)]
    shares += [[random.random() if n >= CORNERS else float(random.random() < 0.5) for _ in low] for n in range(TRIES)]
    share = np.array(list(dict.fromkeys(map(tuple, shares)))).T
    exact = np.clip(low[:, None] * (1 - share) + high[:, None] * share, low[:, None], high[:, None])
    return np.array([values.nearest(row, it.format) for row, it in zip(exact, signature.inputs.values, strict=True)])


def _is_inside(facts: list[Fact], signature: Signature, point: Array) -> bool:
    place = {it.name: const(Fraction(x)) for it, x in zip(signature.inputs.values, point.tolist(), strict=True)}
    try:
        return all(sign(expr, place) in signs for expr, signs in facts)
    except (Undefined, Unknown):
        return False


def _beyond(low: Array, high: Array, signature: Signature) -> tuple[Array, Array]:
    """Boxes that hold all the finite inputs outside the ranges: one beyond each end."""
    formats = [each.format for each in signature.inputs.values]
    boxes = []
    for row, format in enumerate(formats):
        below, above = (
            side * values.following(np.array(side * end[row]), format) for side, end in ((-1, low), (1, high))
        )
        for ends in ((values.lowest(format), below), (above, values.highest(format))):
            box = np.array([[values.lowest(each), values.highest(each)] for each in formats])
            box[row] = ends
            boxes += [box] if ends[0] <= ends[1] else []
    stacked = np.array(boxes).reshape(-1, len(formats), 2)
    return stacked[:, :, 0].T, stacked[:, :, 1].T


def cases(envelope: Envelope, signature: Signature, code: Implementation, domain: Implementation | None) -> Cases:
    """This also holds the domain's test, as it was read back, to the ranges, and to `where` at the points tried."""
    low, high = inner_box(envelope, signature)
    points, facts = _points(low, high, signature), [fact for _, each in where_facts(envelope) for fact in each]
    inside = np.array([_is_inside(facts, signature, point) for point in points.T])

    def written(point: Array) -> list[str]:
        return [literal(x, it.format) for x, it in zip(point, signature.inputs.values, strict=True)]

    # Where `where` leaves too little to hit, any input serves at which the kernel bounds the outputs.
    tried = points[:, np.argsort(~inside, kind="stable")[: min(inside.sum() or TRIES, 2 * CASES)]]
    found, formats = output_ranges(code, tried, tried), [each.format for each in signature.outputs.values]
    rows = [
        (
            written(tried[:, at]),
            [literal(each.low[at], format) for each, format in zip(found, formats, strict=True)],
            [literal(each.high[at], format) for each, format in zip(found, formats, strict=True)],
        )
        for at in np.flatnonzero(np.all([each.is_finite for each in found], axis=0))[:CASES]
    ]
    if not rows:
        raise InputError("export finds no input for the self-test; narrow the ranges to what `where` leaves")
    answers = []
    if domain:
        starts, ends = _beyond(low, high, signature)
        (outside,), (answer,) = output_ranges(domain, starts, ends), output_ranges(domain, points, points)
        if outside.doubtful.any() or outside.high.any() or (answer.low > inside).any():
            raise RuntimeError("the domain's test that was written is true outside the domain")
        settled = np.flatnonzero(~answer.doubtful & (answer.low == answer.high))[: CASES // 2]
        answers = [(written(points[:, at]), int(answer.low[at])) for at in settled]
        nearest = np.clip(points[:, 2:3], starts, ends)[:, : CASES // 2]
        answers += [(written(point), 0) for point in nearest.T]
    return Cases([c_type(each.format) for each in signature.inputs.values], list(map(c_type, formats)), rows, answers)
