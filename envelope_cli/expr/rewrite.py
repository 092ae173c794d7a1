"""Identities that bring equal expressions to one form.

Every rewrite here has the same contract: wherever its argument is defined, its result is defined and equal to it.
"""

from collections.abc import Iterable
from fractions import Fraction
from math import gcd, lcm

from flint import fmpz

from envelope_cli.expr.functions import FUNCTIONS, HALF
from envelope_cli.expr.graph import ONE, PI, ZERO, Node, absolute, call, const, linear, product, transform, walk

FACTORED_BITS = 100
LARGEST_POWER = 10_000  # that an exponential is turned into
LARGEST_MULTIPLE = 12  # of an angle that is expanded


def terms(node: Node) -> list[tuple[Fraction, Node]]:
    """The node as a sum of coefficient * term. The constant part has the term ONE."""
    if node.op == "const":
        return [(node.data, ONE)] if node.data else []
    if node.op != "sum":
        return [(Fraction(1), node)]
    return [*zip(node.data[1], node.args, strict=True), *([(node.data[0], ONE)] if node.data[0] else [])]


def factors(node: Node) -> tuple[Fraction, list[tuple[Node, Fraction]]]:
    """The node as a rational times a product of base ** exponent."""
    parts = terms(node)
    scale, rest = parts[0] if len(parts) == 1 else (Fraction(1), node)
    if rest.op == "product":
        return scale, list(zip(rest.args, rest.data, strict=True))
    return scale, [] if rest is ONE else [(rest, Fraction(1))]


def common_measure(values: Iterable[Fraction]) -> Fraction:
    """The largest rational of which all the values are whole multiples."""
    numerators, denominators = zip(*((value.numerator, value.denominator) for value in values), strict=True)
    return Fraction(gcd(*numerators), lcm(*denominators))


def _primes(value: Fraction) -> list[tuple[Node, int]]:
    """A positive rational as a product of powers; large factors may stay composite."""
    found = []
    for part, direction in ((fmpz(value.numerator), 1), (fmpz(value.denominator), -1)):
        if part.bit_length() <= FACTORED_BITS:
            powers = part.factor()
        else:
            powers = part.factor_smooth(12) if part.bit_length() < 4096 else [(part, 1)]
        found += [(const(int(prime)), direction * int(power)) for prime, power in powers]
    return found


def _product(node: Node) -> Node:
    """Split the positive rationals under roots into primes.

    Identities: (c*u)^p = c^p * u^p for c > 0, and (u^k)^p = |u|^(k*p) for even k.
    """
    parts: list[tuple[Node, Fraction]] = []
    for base, exponent in zip(node.args, node.data, strict=True):
        if exponent.denominator == 1 or not terms(base):
            parts.append((base, exponent))
            continue
        content = common_measure(weight for weight, _ in terms(base))
        parts += [(prime, power * exponent) for prime, power in _primes(content)]
        rest = base / content
        if rest.op == "product" and len(rest.args) == 1 and rest.data[0] % 2 == 0:
            parts.append((absolute(rest.args[0]), rest.data[0] * exponent))
        else:
            parts.append((rest, exponent))
    return product(parts)


def _exp(argument: Node) -> Node:
    """exp(argument) as a product of powers of exponentials of single terms.

    Identities: exp(a*u + b*v) = exp(u)^a * exp(v)^b, and exp(log(u)) = u.
    """
    return product(
        (call("exp", term * weight), 1)
        if abs(weight) > LARGEST_POWER
        else (term.args[0] if term.op == "log" else call("exp", term), weight)
        for weight, term in terms(argument)
    )


def _log(argument: Node) -> Node:
    """log(argument) as a sum of logarithms.

    Premise: the argument is positive. Identities: log(u^p * v) = p*log(u) + log(v), used only where u must then be
    positive: a prime, pi, an exponential, the base of a root, or the one remaining factor if its power is odd.
    """
    if not terms(argument):
        return call("log", argument)
    content = common_measure(weight for weight, _ in terms(argument))
    scale, parts = factors(argument / content)
    logs = [(Fraction(power), call("log", prime)) for prime, power in _primes(content)]
    rest = []
    for base, exponent in parts:
        if base.op == "exp":
            logs.append((exponent, base.args[0]))
        elif exponent.denominator != 1 or base is PI:
            logs.append((exponent, call("log", base)))
        else:
            rest.append((base, exponent))
    if len(rest) == 1 and rest[0][1] % 2:
        logs.append((rest[0][1], call("log", rest[0][0] * scale)))
    elif rest or scale < 0:
        logs.append((Fraction(1), call("log", product(rest) * scale)))
    return linear(logs)


def _add_angles(first: tuple[Node, Node], second: tuple[Node, Node]) -> tuple[Node, Node]:
    """The sine and cosine of a sum, from those of its two angles."""
    return first[0] * second[1] + first[1] * second[0], first[1] * second[1] - first[0] * second[0]


def _sine_and_cosine(angle: Node) -> tuple[Node, Node]:
    """The sine and cosine of the angle, with its whole multiples of pi/12 taken out by the addition formulas."""
    turn = next((weight for weight, term in terms(angle) if term is PI), Fraction(0))
    twelfths = int(turn * 12) if (turn * 12).denominator == 1 else 6 * round(turn * 2)
    rest = angle - PI * Fraction(twelfths, 12)
    flip = -1 if rest is not ZERO and terms(rest)[0][0] < 0 else 1
    pair = (ZERO, ONE) if rest is ZERO else (flip * call("sin", flip * rest), call("cos", flip * rest))
    if twelfths % 2:
        pair = _add_angles(pair, (const(2) ** HALF / 2,) * 2)
        twelfths -= 3
    for _ in range(twelfths // 2 % 3):
        pair = _add_angles(pair, (const(HALF), const(3) ** HALF / 2))
    for _ in range(twelfths // 6 % 4):
        pair = pair[1], -pair[0]
    return pair


def _basic(node: Node) -> Node:
    """One node in terms of the basic functions, by the function table's identities, special values and parity."""
    if node.op == "product":
        return _product(node)
    if node.op == "sum" and len(node.args) == 1 and not node.data[0] and node.args[0].op == "product":
        return linear([(node.data[1][0], _product(node.args[0]))])
    if node.op == "pow" and node.args[0].op == "const" and node.args[0].data > 0:
        return product(
            (prime, weight * power) if term is ONE else (call("exp", term * call("log", prime)), weight * power)
            for prime, power in _primes(node.args[0].data)
            for weight, term in terms(node.args[1])
        )
    if node.op == "abs" and (parts := terms(node.args[0])):
        return abs(parts[0][0]) * absolute(node.args[0] / parts[0][0])
    if node.op not in FUNCTIONS:
        return node
    function, (argument,) = FUNCTIONS[node.op], node.args
    if function.identity:
        done = set(walk(argument))
        return transform(function.identity(argument), lambda part: part if part in done else _basic(part))
    if node.op in ("sin", "cos"):
        return _sine_and_cosine(argument)[node.op == "cos"]
    if argument in function.exact:
        return function.exact[argument]
    if function.parity < 0 and terms(argument) and terms(argument)[0][0] < 0:
        return -_basic(call(node.op, -argument))
    if node.op == "cbrt" and argument.op == "const":
        return _basic(argument ** Fraction(1, 3))
    return _exp(argument) if node.op == "exp" else _log(argument) if node.op == "log" else node


def basic(root: Node) -> Node:
    """The expression over few functions, with special values filled in."""
    return transform(root, _basic)


def single_angles(root: Node) -> Node:
    """Expand sines and cosines of sums and small multiples, by the addition formulas."""
    angles = [node.args[0] for node in walk(root) if node.op in ("sin", "cos")]
    weights: dict[Node, list[Fraction]] = {}
    for weight, term in (part for angle in angles for part in terms(angle)):
        weights.setdefault(term, []).append(weight)

    def expand(node: Node) -> Node:
        if node.op not in ("sin", "cos") or len(terms(node.args[0])) > 4:
            return node
        pair = ZERO, ONE
        for weight, term in terms(node.args[0]):
            unit = common_measure([weight, *weights.get(term, [])])
            unit = unit if abs(weight) <= unit * LARGEST_MULTIPLE else abs(weight)
            sine, cosine = call("sin", term * unit), call("cos", term * unit)
            for _ in range(int(abs(weight) / unit)):
                pair = _add_angles(pair, (sine if weight > 0 else -sine, cosine))
        return pair[node.op == "cos"]

    return transform(root, expand)


def without_leading_power(root: Node, base: Node) -> tuple[Node, Fraction]:
    """(rest, k) with `root = rest * base^k` where the base is positive. Each sum gives up its terms' least power."""
    parts: dict[Node, tuple[Node, Fraction]] = {ONE: (ONE, Fraction(0)), base: (ONE, Fraction(1))}
    for node in walk(root, into=lambda node: node.args if node.op in ("sum", "product") and node is not base else ()):
        if node in parts:
            continue
        if node.op == "sum":
            own = [(weight, *parts[term]) for weight, term in terms(node)]
            least = min(order for _, _, order in own)
            parts[node] = linear((weight, rest * base ** (order - least)) for weight, rest, order in own), least
        elif node.op == "product":
            own = [(power, *parts[arg]) for power, arg in zip(node.data, node.args, strict=True)]
            parts[node] = product((rest, power) for power, rest, _ in own), sum((k * n for k, _, n in own), Fraction(0))
        else:
            parts[node] = node, Fraction(0)
    return parts[root]
