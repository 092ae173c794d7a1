"""The exact sign of a constant: by balls of rising precision, and by algebra when it is 0."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import combinations

from flint import arb, ctx

from envelope_cli.exact.balls import ball, certain_sign, taken_branch, to_fractions
from envelope_cli.expr.functions import FUNCTIONS
from envelope_cli.expr.graph import PI, ZERO, Node, const, make, rebuild, replace, substitute, var, walk
from envelope_cli.expr.operations import OPERATIONS
from envelope_cli.expr.rational_form import Ring, TooLarge, canonical, factored, vanishes
from envelope_cli.expr.rewrite import factors, terms
from envelope_cli.expr.structure import branch, oriented
from envelope_cli.expr.term import Condition, Fact
from envelope_cli.run import run_cache

Point = Mapping[str, Node]
QUICK_BITS, TIE_BITS = 96, 384
LAST_BITS = (1536, 8192)
SIMPLE_BITS = 96  # a guessed rational has a denominator of at most this many bits


class Unknown(Exception):
    """The kernel cannot establish this. It is never evidence of the opposite."""


class Gap(Unknown):
    """An Unknown that users can act on. The tag is stable, and the report words it."""

    def __init__(self, tag: str, subject: str = "") -> None:
        super().__init__(tag, subject)
        self.tag, self.subject = tag, subject


class Undefined(Unknown):
    """The constant surely has no value."""


def _ball(node: Node, bits: int, point: Point | None = None, known: dict[Node, arb] | None = None) -> arb:
    with ctx.workprec(bits):
        return ball(node, {name: ball(point[name]) for name in node.free} if point else None, known)


def _clear_sign(node: Node, bits: int, point: Point | None = None) -> int | None:
    return certain_sign(_ball(node, bits, point))


def sign(node: Node, point: Point | None = None) -> int:
    """The sign of a constant, or of an expression at a point. Raises Undefined or Unknown."""
    if node.op == "const":
        return int(node.data > 0) - int(node.data < 0)
    if not node.free.issubset(point or ()):
        raise Unknown("not a constant")
    found = _clear_sign(node, QUICK_BITS, point)
    return _close_sign(value_at(node, point) if point else node) if found is None else found


def compare(first: Node, second: Node) -> int:
    """The sign of `first - second`, for constants. Raises Undefined or Unknown."""
    if first.op == second.op == "const":
        return int(first.data > second.data) - int(first.data < second.data)
    if first is second and not first.free:
        return 0
    left, right = _ball(first, QUICK_BITS), _ball(second, QUICK_BITS)
    return 1 if left > right else -1 if left < right else sign(first - second)


def holds(fact: Fact, point: Point) -> bool:
    """Whether the fact's expression is defined at the point, with an allowed sign."""
    try:
        return sign(fact.expr, point) in fact.signs
    except Undefined:
        return False


def satisfies(conditions: Iterable[Condition], point: Point) -> bool:
    """Whether each condition holds at the point, or has a guard that does not."""
    return all(
        holds(condition.fact, point) or not all(holds(guard, point) for guard in condition.guards)
        for condition in conditions
    )


def enclosure(node: Node, bits: int = 128) -> arb:
    """A finite ball, accurate to about this many bits unless the value is 0 in disguise."""
    value = _ball(node, bits + 32)
    if value.is_finite() and value.rel_accuracy_bits() >= bits:
        return value
    node = settle(node)
    for more in (TIE_BITS, LAST_BITS[0]):
        if (value := _ball(node, bits + more)).is_finite() and value.rel_accuracy_bits() >= bits:
            break
    if not value.is_finite():
        raise Gap("constant_too_large")
    return value


def bounds(node: Node, bits: int = 128) -> tuple[Fraction, Fraction]:
    """Rationals below and above the constant, about this many bits apart."""
    if node.op == "const":
        return node.data, node.data
    value = enclosure(node, bits)
    try:
        with ctx.workprec(bits + 8):
            return to_fractions(value)
    except OverflowError:
        raise Gap("constant_too_large") from None


def rational(node: Node) -> Fraction | None:
    """The constant's value, if it can be shown to be a rational."""
    try:
        return node.rational if node.op == "const" else simplified(node).rational
    except Unknown:
        return None


def simplest_between(low: Fraction, high: Fraction) -> Fraction:
    """The rational in [low, high] with the smallest denominator."""
    if low <= 0 <= high:
        return Fraction(0)
    p, q, older_p, older_q = 1, 0, 0, 1
    (a, b), (c, d) = low.as_integer_ratio(), high.as_integer_ratio()
    while (whole := -(-a // b)) * d > c:  # the continued fractions of a/b and c/d still agree
        p, q, older_p, older_q = (whole - 1) * p + older_p, (whole - 1) * q + older_q, p, q
        a, b, c, d = d, c - (whole - 1) * d, b, a - (whole - 1) * b
    return Fraction(whole * p + older_p, whole * q + older_q)


def _guesses(node: Node) -> Iterator[Node]:
    """A simple rational, or rational multiple of pi, that the constant is indistinguishable from."""
    for unit in (const(1), PI):
        value = _ball(node / unit, TIE_BITS)
        if value.is_finite() and abs(value) < 2**SIMPLE_BITS and value.rad() < 2.0 ** (-5 * SIMPLE_BITS // 2):
            with ctx.workprec(TIE_BITS):
                guess = simplest_between(*to_fractions(value + arb(0, 2.0 ** (-3 * SIMPLE_BITS))))
            if guess.denominator.bit_length() <= SIMPLE_BITS:
                yield unit * guess


def _equal(first: Node, second: Node) -> bool:
    """Whether two settled constants can be shown equal."""
    difference = first - second
    value = _ball(difference, TIE_BITS)
    blurred = value.is_finite() and value.rad() > 2.0**-64  # by lost digits, which is no hint of a tie
    return difference is ZERO or (value.contains(0) and not blurred and _is_zero(difference))


def simplified(node: Node) -> Node:
    """The constant as a rational or a rational multiple of pi, if it can be shown to be one."""
    return _tidy(settle(node))


@run_cache(4096)
def _tidy(node: Node) -> Node:
    """`simplified`, for a settled constant. A guess is taken only if `_equal` proves it."""
    if node.op == "const":
        return node
    return next((guess for guess in _guesses(node) if _equal(node, guess)), node)


def _past_thresholds(node: Node, point: Point) -> Node:
    """The branch of the outer choices that compare a rational input with a rational. A long chain needs no balls."""
    while node.op == "select" and (guard := node.args[0]).op == "sum" and len(guard.args) == 1:
        if guard.args[0].op != "var" or (place := point[guard.args[0].data].rational) is None:
            break
        (a, b), (c, d), (p, q) = map(Fraction.as_integer_ratio, (guard.data[0], *guard.data[1], place))
        top = a * d * q + c * p * b  # the guard a/b + c/d * p/q, times its positive denominators
        node = branch(node, (top > 0) - (top < 0))
    return node


def value_at(node: Node, point: Point) -> Node:
    """The value as a constant. Unlike substitution, this raises Undefined for `x/y` at (0, 0)."""
    if not node.free.issubset(point):
        raise Unknown("not a constant")
    node = _past_thresholds(node, point)
    balls: dict[Node, arb] = {}
    if not _ball(node, QUICK_BITS, point, balls).is_finite():
        return settle(node, point)

    def taken(part: Node) -> Sequence[Node]:
        chosen = taken_branch(part, balls) if part.op == "select" else None  # it is certain, as the ball is finite
        return [chosen] if chosen else part.args

    new = {var(name): point[name] for name in node.free}
    for part in walk(node, into=taken) if new else ():
        if part not in new:
            args = [new[arg] for arg in taken(part)]
            new[part] = args[0] if part.op == "select" else rebuild(part, args)
    return new.get(node, node)


def settle(root: Node, point: Point | None = None) -> Node:
    """An equal constant with no switches, and no argument on the edge of a domain. Raises Undefined or Unknown."""
    done = {var(name): settle(value) for name, value in (point or {}).items() if name in root.free}
    pending = [root]
    while pending:
        node = pending[-1]
        if "settled" in node.memo:
            done[node] = node.memo["settled"]
        needed = () if node in done else node.args
        if needed and node.op == "select":
            needed = (branch(node, sign(done[needed[0]])),) if needed[0] in done else needed[:1]
        missing = [arg for arg in needed if arg not in done]
        pending += missing
        if not missing and pending.pop() not in done:
            args = [done[arg] for arg in needed]
            done[node] = result = args[0] if node.op == "select" else _settle_one(node, args)
            result.memo["settled"] = result
            if not node.free:
                node.memo["settled"] = result
    return done[root]


def _settle_one(node: Node, args: list[Node]) -> Node:
    """`settle` for one operation on settled arguments."""
    op = node.op
    if op in ("var", "d") or (op == "either" and any(compare(args[0], arg) for arg in args[1:])):
        raise Unknown("the value is not a single constant")
    if op == "either":
        return args[0]
    if exact := OPERATIONS[op].exact:
        if not satisfies(OPERATIONS[op].domain(make(op, tuple(args), node.data)), {}):
            raise Undefined
        return exact(sign, node.data, *args)
    if op == "floor":
        low, high = bounds(args[0], TIE_BITS)
        if high - low >= 1:
            raise Unknown("the argument of floor is too large")
        return const(high // 1 - (compare(args[0], const(high // 1)) < 0))
    if op == "zero":
        return _settle_zero(node)
    if op == "pow":
        if sign(args[0]) < 0 or (sign(args[0]) == 0 and sign(args[1]) <= 0):
            raise Undefined
        return rebuild(node, [_tidy(arg) for arg in args]) if sign(args[0]) else ZERO
    if op == "product":
        for index, exponent in enumerate(node.data):
            if exponent < 0 or exponent.denominator != 1:
                found = sign(args[index])
                if (found < 0 and exponent.denominator != 1) or (found == 0 and exponent < 0):
                    raise Undefined
                args[index] = ZERO if found == 0 else args[index] if exponent.denominator == 1 else _tidy(args[index])
    if op in FUNCTIONS:
        return _settle_function(op, args[0])
    return rebuild(node, args)


def _settle_function(name: str, argument: Node) -> Node:
    """The function's value at a settled argument: a special value if the argument is shown to be special."""
    function = FUNCTIONS[name]
    if not all(sign(fact.expr) in fact.signs for fact in function.domain(argument)):
        raise Undefined
    argument = _tidy(argument)
    for special, value in function.exact.items():
        if _equal(argument, special):
            return value
        if function.parity and _equal(argument, -special):
            return value * function.parity
    if any(edge.op != "const" and sign(edge) == 0 for edge in function.edges(argument)):
        raise Unknown("an argument is on the edge of a domain")
    return make(name, (argument,))


def coordinates(zero: Node) -> list[Node]:
    """All coordinates of the solution that this `zero` node is one coordinate of."""
    equations, names, box, _ = zero.data
    return [make("zero", (), (equations, names, box, index)) for index in range(len(names))]


def _solves(zero: Node, values: Sequence[Node]) -> bool:
    """Whether the values can be shown to be the solution that the node is a coordinate of.

    Premises: they lie in the node's box and solve its equations, and by Krawczyk's test only one point does.
    """
    equations, names, box, _ = zero.data
    try:
        inside = all(sign(x - low) >= 0 >= sign(x - high) for x, (low, high) in zip(values, box, strict=True))
        return inside and all(sign(equation, dict(zip(names, values, strict=True))) == 0 for equation in equations)
    except Unknown:
        return False


def _settle_zero(node: Node) -> Node:
    """A root that passes Krawczyk's test, as a rational or a multiple of pi if it is shown to be one."""
    if not _ball(node, QUICK_BITS).is_finite():
        raise Unknown("a root fails Krawczyk's test")
    guesses = [next(_guesses(coordinate), ZERO) for coordinate in coordinates(node)]
    index: int = node.data[3]
    return guesses[index] if _solves(node, guesses) else node


@run_cache(8192)
def _close_sign(node: Node) -> int:
    """The sign of a constant that a quick ball leaves open. Raises Undefined or Unknown.

    A sign of 1 or -1 comes from a ball that excludes 0, for the constant or for each of its exact factors. A sign of 0
    comes only from an exact ball or from `_is_zero`, never from a small one.
    """
    if _is_residual(node):
        return 0
    node = settle(node)
    if node.op == "const":
        return sign(node)
    if (found := _clear_sign(node, TIE_BITS)) is not None:
        return found
    if _is_zero(node):
        return 0
    for bits in LAST_BITS:
        if (found := _clear_sign(node, bits)) is not None:
            return found
    try:
        scale, parts = factors(factored(node, "basic"))
    except TooLarge:
        scale, parts = Fraction(0), []
    for base, exponent in parts:
        found = 1 if base.op == "exp" else _clear_sign(base, TIE_BITS)
        scale *= 0 if not found else found if exponent % 2 else 1
    if not scale:
        raise Gap("constants_tie")
    return sign(const(scale))


def _is_residual(node: Node) -> bool:
    """Whether the constant is a multiple of an equation at its confirmed root."""
    zeros = (part for part in walk(node) if part.op == "zero")
    return any(oriented(node)[0] in _residuals(zero) and _ball(zero, QUICK_BITS).is_finite() for zero in zeros)


def _residuals(zero: Node) -> list[Node]:
    """Constants that are 0 by the node's definition."""
    if "residuals" not in zero.memo:
        point = dict(zip(zero.data[1], coordinates(zero), strict=True))
        zero.memo["residuals"] = [oriented(substitute(equation, point))[0] for equation in zero.data[0]]
    found: list[Node] = zero.memo["residuals"]
    return found


@run_cache(4096)
def _is_zero(node: Node) -> bool:
    """Whether a settled constant can be shown to be 0. False shows nothing.

    Each of these is enough: every term has a factor that is 0 by a root's definition; it is 0 by algebra; solved for
    a root, it gives a value that solves that root's equation; it is 0 once one root is written in terms of another; or
    it lies in the ideal of the roots' equations.
    """
    products = (factors(term)[1] for _, term in terms(node))
    if all(any(power > 0 and _is_residual(base) for base, power in each) for each in products) or vanishes(node):
        return True
    zeros = [part for part in walk(node) if part.op == "zero"]
    for weight, term in terms(node):
        if term.op == "zero" and len(term.data[1]) == 1:
            value = term - node / weight
            if term not in walk(value) and _solves(term, [value]):
                return True
    for first, second in combinations(zeros[:8], 2):
        if first.data[:3] != second.data[:3] and (image := _mirror_image(first, second)):
            return _is_zero(replace(node, image))
    return bool(zeros) and _follows_from_equations(node, zeros)


def _mirror_image(first: Node, second: Node) -> dict[Node, Node]:
    """The second solution in terms of the first, if they differ by reflections, swaps and simple shifts."""
    image = {}
    for target in coordinates(second):
        sources = (source * side for source in coordinates(first) for side in (1, -1))
        guess = next((source + shift for source in sources for shift in _guesses(target - source)), None)
        if guess is None:
            return {}
        image[target] = guess
    return image if _solves(second, list(image.values())) else {}


def _follows_from_equations(node: Node, zeros: list[Node]) -> bool:
    """Divide the numerator by polynomials that are 0 at the roots: the one factor of each equation that can be."""
    residuals = list(dict.fromkeys(canonical(each) for zero in zeros for each in _residuals(zero)))
    node = canonical(node)
    try:
        ring = Ring(node, *residuals)
        top = ring.reduce(ring.quotient(node)[0])[0]
        for residual in residuals:
            nothing = ring.quotient(residual)[0]
            for _ in range(2):  # the square of cos(u) = 0 says whether sin(u) is 1 or -1
                parts = ring.factor(ring.reduce(nothing)[0])[1]
                small = [part for part, _ in parts if not _clear_sign(ring.node(part), TIE_BITS)]
                if len(small) != 1 or top.is_zero():
                    break
                top, nothing = ring.reduce(top % small[0])[0], ring.times(small[0], small[0])
    except TooLarge:
        return False
    return bool(top.is_zero())
