"""Finding the radial kernels among the terms of a long sum, and gathering like ones into one node."""

from __future__ import annotations

from fractions import Fraction

from envelope_cli.expr.functions import HALF
from envelope_cli.expr.graph import Node, linear, make
from envelope_cli.expr.kernel_sums import MAX_POWER, KernelSum, Partial, are_moderate
from envelope_cli.expr.radial_profiles import Profile, Shape

LEAST_CENTRES = 16  # fewer are left as they are, where the algebraic rules can read them
NOUGHT, UNIT = Fraction(0), Fraction(1)


class _NotRadial(Exception):
    pass


def _require(condition: object) -> None:
    if not condition:
        raise _NotRadial


def _parts(node: Node) -> tuple[Fraction, list[tuple[Fraction, Node]]]:
    """A node as an offset plus multiples of terms."""
    if node.op == "sum":
        return node.data[0], list(zip(node.data[1], node.args, strict=True))
    return (node.data, []) if node.op == "const" else (NOUGHT, [(UNIT, node)])


def _is_power(node: Node, exponent: Fraction | int) -> bool:
    return node.op == "product" and node.data == (exponent,)


class _Term:
    """Reads one term as a profile of s, which is the first sum of squares that it meets, or minus that."""

    def __init__(self, node: Node) -> None:
        self.scales: dict[Node, Fraction] = {}  # by axis
        self.centre: dict[Node, Fraction] = {}
        factors = list(zip(node.args, node.data, strict=True)) if node.op == "product" else [(node, UNIT)]
        exponent = self._polynomial(linear((power, base.args[0]) for base, power in factors if base.op == "exp"))
        _require(NOUGHT not in exponent)
        shape = Shape(-exponent.get(UNIT, NOUGHT), -exponent.get(HALF, NOUGHT), UNIT, UNIT)
        terms, q = [(NOUGHT, UNIT)], NOUGHT
        for base, power in factors:
            if base.op == "exp":
                continue
            polynomial = self._polynomial(base) if len(factors) > 1 or power != 1 else {}
            if power == 1:
                terms = [(p + other, c * factor) for p, c in terms for other, factor in polynomial.items()]
            else:
                _require(not q and polynomial.keys() == {NOUGHT, UNIT} and min(polynomial.values()) > 0)
                shape, q = shape._replace(offset=polynomial[NOUGHT], slope=polynomial[UNIT]), power
            _require(0 < len(terms) <= MAX_POWER)
        _require(self.scales and (exponent or q.denominator != 1 or q < 0))  # a polynomial is left as it is
        self.profile = Profile(shape, ()).with_terms(((p, q), c) for p, c in terms)

    def _polynomial(self, node: Node) -> dict[Fraction, Fraction]:
        """The coefficients of 1, sqrt(s) and s that are not 0."""
        offset, parts = _parts(node)
        roots = [(weight, part) for weight, part in parts if _is_power(part, HALF)]
        _require(all(self._multiple(*_parts(part.args[0])) == 1 for _, part in roots))
        squares = [(weight, part) for weight, part in parts if not _is_power(part, HALF)]
        found = {
            NOUGHT: offset,
            HALF: sum((weight for weight, _ in roots), NOUGHT),
            UNIT: self._multiple(NOUGHT, squares) if squares else NOUGHT,
        }
        return {power: coefficient for power, coefficient in found.items() if coefficient}

    def _multiple(self, offset: Fraction, squares: list[tuple[Fraction, Node]]) -> Fraction:
        """The multiple of s that this sum is."""
        _require(squares and not offset)
        scales: dict[Node, Fraction] = {}
        for weight, square in squares:
            _require(_is_power(square, 2) and square.free)
            shift, line = _parts(square.args[0])
            slope = line[0][0]  # the square is of slope * (axis - place)
            axis = line[0][1] if len(line) == 1 else linear((each / slope, part) for each, part in line)
            place = -shift / slope
            _require(self.centre.setdefault(axis, place) == place)
            scales[axis] = scales.get(axis, 0) + weight * slope * slope
        self.scales = self.scales or {axis: abs(scale) for axis, scale in scales.items()}
        _require(scales.keys() == self.scales.keys() and all(scales.values()))
        ratios = {scale / self.scales[axis] for axis, scale in scales.items()}
        _require(len(ratios) == 1)
        return ratios.pop()


def gathered(node: Node) -> Node:
    """An equal node, which is defined wherever this one is."""
    if node.op != "sum" or sum(term.op in ("exp", "product") for term in node.args) < LEAST_CENTRES:
        return node
    offset, parts = _parts(node)
    alike: dict[tuple[Profile, tuple[tuple[Node, Fraction], ...]], dict[Node, list[Fraction]]] = {}
    for weight, part in parts:
        try:
            term = _Term(part)
        except _NotRadial:
            continue
        axes = tuple(sorted(term.scales.items(), key=lambda entry: entry[0].digest))
        numbers = [weight, *(term.centre[axis] for axis, _ in axes)]
        if are_moderate(term.profile, *numbers, *term.scales.values()):
            alike.setdefault((term.profile, axes), {})[part] = numbers
    taken: set[Node] = set()
    for (profile, axes), members in alike.items():
        if len(members) >= LEAST_CENTRES:
            arguments, scales = zip(*axes, strict=True)
            rows = sorted(members.values())
            kernels = KernelSum(profile, scales, [row[0] for row in rows], [row[1:] for row in rows])
            parts.append((UNIT, make("kernels", arguments, Partial(kernels, (0,) * len(axes)))))
            taken.update(members)
    return linear([(weight, part) for weight, part in parts if part not in taken], offset) if taken else node
