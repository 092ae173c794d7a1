"""A network in which like units cancel, as those of a model and its slightly changed copy do.

Bounding each of two nearly equal units loses twice what is lost on one, however small their difference is. Here the
second is written as the first plus their difference, so that what is lost shrinks with the difference of the weights.
The idea is that of differential verification (Paulsen, Wang and Wang, ReluDiff, ICSE 2020).
"""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from envelope_cli import unit_pairs
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import Node
from envelope_cli.kernel.arithmetic.interval import Interval
from envelope_cli.kernel.arithmetic.multiprecision import Multiprecision
from envelope_cli.kernel.enclosure.natural import CONTINUOUS, program
from envelope_cli.kernel.network.layers import ARGUMENT, RAMP, SHARE, STEP, Form, Layers, Units, combination, layers
from envelope_cli.kernel.network.relaxation import HUGE
from envelope_cli.kernel.proof.prover import need
from envelope_cli.run import run_cache

_ARB = Multiprecision(64)


@run_cache(32)
def _slope(activation: Node | None) -> Node | None:
    """The derivative of an activation that is continuous wherever a bound is given, and otherwise None."""
    if activation is None or not activation.free:
        return None
    with _ARB.active():
        everywhere = Interval.between(np.array([[-HUGE]]), np.array([[HUGE]]), _ARB)
        _, grades = program((activation,), (ARGUMENT.data,), _ARB)(everywhere)
    if grades.max() != CONTINUOUS:
        return None
    return STEP if activation is RAMP else derivative(activation, ARGUMENT.data)


@run_cache(32)
def differences(expr: Node) -> Layers:
    """The mean value theorem, for a function g with one-sided slopes: g(a) = g(b) + (a - b) s.

    Premises: two units have the same continuous activation g. Then s lies between the one-sided slopes of g at
    b + t (a - b), for some t in [0, 1]. Any pairs will do; raises Unknown if none are proposed.
    Conclusion: wherever the expression and all units are defined, it equals the output, if each share and each slope
    at a kink takes a suitable value in its range. A linear relaxation holds for all of those values.
    """
    found = layers(expr)
    pairable = [(layer.columns, layer.operands[0]) for layer in found.hidden if _slope(layer.activation)]
    sums = [found.output, *(form for layer in found.hidden for forms in layer.operands for form in forms)]
    partners = unit_pairs.partners(pairable, sums, found.columns)
    need(partners, "units-pair-up")
    built = Units(found.inputs, found.lookups)
    images: dict[int | None, Form] = {column: {column: Fraction(1)} for column in (None, *range(built.first))}

    def image(form: Form) -> Form:
        return combination([(weight, images[column]) for column, weight in form.items()])

    for activation, columns, operands in found.hidden:
        arguments: dict[int, Form] = {}  # of the units of this layer so far
        for column, *forms in zip(range(columns.start, columns.stop), *operands, strict=True):
            a, *others = map(image, forms)
            partner, slope = partners.get(column, -1), _slope(activation)
            if slope and partner in arguments:
                gap = combination([(1, a), (-1, b := arguments[partner])])
                between = combination([(1, b), (1, built.unit(SHARE, gap))])
                rise = built.unit(None, gap, built.unit(slope, between))
                images[column] = combination([(1, images[partner]), (1, rise)])
            else:
                images[column] = built.unit(activation, a, *others)
            arguments[column] = a
    return built.in_layers(image(found.output))
