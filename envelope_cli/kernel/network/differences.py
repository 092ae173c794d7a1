"""A network in which like units cancel, as those of a model and its slightly changed copy do.

Bounding each of two nearly equal units loses twice what is lost on one, however small their difference is. Here the
second is written as the first plus their difference, so that what is lost shrinks with the difference of the weights.
The idea is that of differential verification (Paulsen, Wang and Wang, ReluDiff, ICSE 2020).
"""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import Node
from envelope_cli.heuristics import unit_pairs
from envelope_cli.kernel.arithmetic.interval import Interval
from envelope_cli.kernel.arithmetic.multiprecision import Multiprecision
from envelope_cli.kernel.enclosure.natural import CONTINUOUS, natural_extension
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
        _, grades = natural_extension((activation,), (ARGUMENT.data,), _ARB)(everywhere)
    if grades.max() != CONTINUOUS:
        return None
    return STEP if activation is RAMP else derivative(activation, ARGUMENT.data)


@run_cache(32)
def differences(expr: Node) -> Layers:
    """The mean value theorem, for a function g with one-sided slopes: g(a) = g(b) + (a - b) s.

    Premises: two units have the same continuous activation g. Then s lies between the one-sided slopes of g at
    b + t (a - b), for some t in [0, 1]. Or they are two products, for which a a' = b b' + (a - b) a' + b (a' - b').
    Any pairs will do; raises Unknown if none are proposed.
    Conclusion: wherever the expression and all units are defined, it equals the output, if each share and each slope
    at a kink takes a suitable value in its range. A linear relaxation holds for all of those values.
    """
    found = layers(expr)
    pairable = [
        (layer.columns, layer.operands) for layer in found.hidden if not layer.activation or _slope(layer.activation)
    ]
    sums = [found.output, *(form for layer in found.hidden for forms in layer.operands for form in forms)]
    partners = unit_pairs.partners(pairable, sums, found.columns)
    need(partners, "units-pair-up")
    built = Units(found.inputs, found.lookups)
    images: dict[int | None, Form] = {column: {column: Fraction(1)} for column in (None, *range(built.first))}

    def image(form: Form) -> Form:
        return combination([(weight, images[column]) for column, weight in form.items()])

    for activation, columns, operands in found.hidden:
        earlier: dict[int, list[Form]] = {}  # the operands of this layer's units so far
        for column, *forms in zip(range(columns.start, columns.stop), *operands, strict=True):
            own, partner = list(map(image, forms)), partners.get(column, -1)
            if partner in earlier and (not activation or _slope(activation)):
                rise = _rise(built, activation, own, earlier[partner])
                images[column] = combination([(1, images[partner]), (1, rise)])
            else:
                images[column] = built.unit(activation, *own)
            earlier[column] = own
    return built.in_layers(image(found.output))


def _rise(built: Units, activation: Node | None, a: list[Form], b: list[Form]) -> Form:
    """The unit with the operands `a`, minus that with the operands `b`."""
    gaps = [combination([(1, first), (-1, second)]) for first, second in zip(a, b, strict=True)]
    if activation is None:
        return combination([(1, built.unit(None, gaps[0], a[1])), (1, built.unit(None, b[0], gaps[1]))])
    between = combination([(1, b[0]), (1, built.unit(SHARE, gaps[0]))])
    return built.unit(None, gaps[0], built.unit(_slope(activation), between))
