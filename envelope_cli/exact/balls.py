"""Values as Arb balls at the working precision. NaN means "undefined, or too close to a switch or an edge to tell"."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction

from flint import arb, arb_mat, ctx

from envelope_cli.expr.crossings import CROSSINGS, Crossing
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import Node, walk
from envelope_cli.expr.operations import JUMPS, OPERATIONS
from envelope_cli.expr.rationals import to_fmpq
from envelope_cli.expr.structure import branch, evaluated
from envelope_cli.run import run_cache

NAN = arb.nan()
LARGEST_EXPONENT = 1 << 22  # of a ball's end that becomes a Fraction
NEWTON_STEPS = 40
ROUGH_HALVINGS = 240


def from_fraction(value: Fraction) -> arb:
    return arb(to_fmpq(value))


def to_fractions(value: arb) -> tuple[Fraction, Fraction]:
    """The ends of a finite ball, moved outward if they are astronomically small. Raises OverflowError if as large."""

    def exact(end: arb, upward: bool) -> Fraction:
        mantissa, exponent = map(int, end.man_exp())
        if exponent > LARGEST_EXPONENT:
            raise OverflowError
        if exponent + mantissa.bit_length() < -LARGEST_EXPONENT:
            return Fraction(1 if upward else -1, 1 << 4096) if (mantissa > 0) == upward else Fraction(0)
        return Fraction(mantissa) * Fraction(2) ** exponent

    return exact(value.lower(), False), exact(value.upper(), True)


def ball(root: Node, values: Mapping[str, arb] | None = None, known: dict[Node, arb] | None = None) -> arb:
    """If the result is finite, the expression is defined on all of `values`, and the ball contains its range there.

    `known` shares work between calls with the same values and precision.
    """
    known = {} if known is None else known
    pending = _needs(root)
    while pending:
        node = pending.pop()
        if node in known:
            continue
        if node.op == "select":
            taken = taken_branch(node, known)
            if taken and taken not in known:
                pending += [node, *_needs(taken)]
            else:
                known[node] = known[taken] if taken else NAN
        else:
            value = (values or {}).get(node.data, NAN) if node.op == "var" else _apply(node, known)
            known[node] = value if value.is_finite() else NAN
    return known[root]


def certain_sign(value: arb) -> int | None:
    """The sign that all of the ball has, if there is one."""
    return 1 if value > 0 else -1 if value < 0 else 0 if value.is_zero() else None


def taken_branch(switch: Node, known: Mapping[Node, arb]) -> Node | None:
    """The branch of a `select` that the ball of its guard picks, or None if that leaves the sign open."""
    sign = certain_sign(known[switch.args[0]])
    return None if sign is None else branch(switch, sign)


def _needs(root: Node) -> list[Node]:
    """The root, then what it is made of, without the branches of switches."""
    if "needs" not in root.memo:
        root.memo["needs"] = walk(root, into=evaluated)[-2::-1]
    return [root, *root.memo["needs"]]


def approximate(node: Node) -> float:
    """A float near a constant, or NaN."""
    with ctx.workprec(128):
        return float(ball(node).mid())


def _apply(node: Node, known: Mapping[Node, arb]) -> arb:
    """One operation on its arguments' balls. The result is not finite unless it is defined on all of them."""
    op, args = node.op, [known[arg] for arg in node.args]
    if op == "const":
        return from_fraction(node.data)
    if op == "sum":
        if "weights" not in node.memo:
            node.memo["weights"] = [to_fmpq(c) for c in (node.data[0], *node.data[1])]
        offset, *weights = node.memo["weights"]
        return sum((arg * weight for arg, weight in zip(args, weights, strict=True)), arb(offset))
    if not all(arg.is_finite() for arg in args):
        return NAN
    if op == "product":
        result = arb(1)
        for base, exponent in zip(args, node.data, strict=True):
            result *= _power(base, exponent)
        return result
    if op == "pi":
        return arb.pi()
    if op == "zero":
        equations, names, box, index = node.data
        return solution(equations, names, box, ctx.prec)[int(index)]
    if op in CROSSINGS:
        return crossing(node.data, args, is_rough=op != "crossing")
    enclose = OPERATIONS[op].ball
    value: arb | None = enclose(node.data, *args) if enclose else None
    return NAN if value is None else value


def _sign_change(test: Callable[[arb], arb], low: arb, high: arb) -> arb:
    """Of a strictly increasing test, by halving. A second place is tried where the sign at the first is open."""
    if test(low) >= 0 or test(high) <= 0:
        return low if test(low) >= 0 else high
    for _ in range(min(ctx.prec, ROUGH_HALVINGS)):
        for share in (0.5, 0.375):
            place = (low + (high - low) * share).mid()
            if low < place < high and (side := certain_sign(test(place))) is not None:
                low, high = (place if side <= 0 else low), (place if side >= 0 else high)
                break
        else:
            break
    return low.union(high)


def crossing(data: Crossing, args: Sequence[arb], *, is_rough: bool) -> arb:
    """Where it is defined, the zero is kept by halving at a certain sign, and by the interval Newton method."""
    values = dict(zip(data.variables, args, strict=True))

    def at(expr: Node, place: arb) -> arb:
        return ball(expr, values | {data.input: place})

    low, high = ball(data.low), ball(data.high)
    inside = all(
        from_fraction(ends[0]) < arg < from_fraction(ends[1]) for arg, ends in zip(args, data.box, strict=True)
    )
    if inside and is_rough:
        return _sign_change(lambda place: at(data.test, place), low, high)
    if not (inside and at(data.test, low) < 0 < at(data.test, high)):
        return NAN
    found = low.union(high)
    for _ in range(2 * NEWTON_STEPS):
        middle, before = found.mid(), found.rad()
        if not low < middle < high:
            break
        value, slope = at(data.test, middle), at(data.slopes[0], found)
        if value.is_finite() and slope.is_finite() and slope > 0:
            found = found.intersection(middle - value / slope)
        if not found.rad() < before * 0.6 and (value > 0 or value < 0):
            found = found.intersection(middle.union(low if value > 0 else high))
        if not found.rad() < before * 0.75:
            break
    return found


def _power(base: arb, exponent: Fraction) -> arb:
    if exponent.denominator != 1:
        return base ** from_fraction(exponent) if base > 0 else base if base.is_zero() and exponent > 0 else NAN
    if exponent < 0:
        return 1 / _power(base, -exponent)
    if exponent == 1:
        return base
    if not base.contains(0):  # otherwise python-flint's power is NaN
        return base**exponent.numerator
    size = base.abs_upper() ** exponent.numerator
    return size.union(-size if exponent.numerator % 2 else arb(0))


@run_cache(4096)
def solution(
    equations: tuple[Node, ...], names: tuple[str, ...], box: tuple[tuple[Fraction, Fraction], ...], bits: int
) -> Sequence[arb]:
    """The only zero of the equations in the box, or NaNs unless Krawczyk's test shows that there is exactly one.

    For f with a continuous derivative on X, K = c - Y f(c) + (I - Y f'(X)) (X - c) contains every zero in X, and if
    K lies in the interior of X, then X has exactly one (Neumaier, Interval Methods for Systems of Equations, 5.1.8).
    """
    failure = [NAN] * len(names)
    slopes = [[derivative(equation, name) for name in names] for equation in equations]
    if any(node.op in JUMPS for node in walk(*equations)):
        return failure
    finest = max((high - low).denominator.bit_length() - (high - low).numerator.bit_length() for low, high in box)
    with ctx.workprec(bits + 2 * max(finest, 0) + 64):
        ends = [(from_fraction(low), from_fraction(high)) for low, high in box]
        current = [low.union(high) for low, high in ends]
        negligible = arb(2) ** -(ctx.prec + bits)  # a coordinate that is 0 never gains relative accuracy
        for step in range(NEWTON_STEPS):
            image = _krawczyk(equations, slopes, names, current)
            if step == 0 and not all(low < x < high for x, (low, high) in zip(image, ends, strict=True)):
                return failure
            if not any(new.rad() * 2 < old.rad() for new, old in zip(image, current, strict=True)) and step:
                break
            if not all(x.is_finite() for x in image):
                break
            current = image
            if all(x.rel_accuracy_bits() > bits or x.rad() < negligible for x in current):
                break
    return current


def _krawczyk(equations: Sequence[Node], slopes: list[list[Node]], names: Sequence[str], box: list[arb]) -> list[arb]:
    """The image K of the box under Krawczyk's operator, with Y an approximate inverse of the Jacobian."""
    centre = [x.mid() for x in box]
    on_box, at_centre = dict(zip(names, box, strict=True)), dict(zip(names, centre, strict=True))
    shared: dict[Node, arb] = {}
    jacobian = [[ball(slope, on_box, shared) for slope in row] for row in slopes]
    defined = [ball(equation, on_box, shared) for equation in equations]
    if not all(entry.is_finite() for row in (*jacobian, defined) for entry in row):
        return [NAN] * len(box)
    try:
        inverse = arb_mat(jacobian).mid().inv().mid()
    except ZeroDivisionError:
        return [NAN] * len(box)
    identity = arb_mat([[int(row == column) for column in names] for row in names])
    offsets = arb_mat([[x - c] for x, c in zip(box, centre, strict=True)])
    residual = arb_mat([[ball(equation, at_centre)] for equation in equations])
    move = (identity - inverse * arb_mat(jacobian)) * offsets - inverse * residual
    return [c + move[index, 0] for index, c in enumerate(centre)]
