"""Families of problems that an engineer settles by hand. Their truth is known by construction."""

from fractions import Fraction

from tests.support.random_problems.curves import decimal
from tests.support.random_problems.problems import Claim, Problem, spelt

SQUARE = dict.fromkeys("xy", (Fraction(-1), Fraction(1)))
POSITIVE = dict.fromkeys("xy", (Fraction(1, 2), Fraction(3)))


def _weight(rng):
    return spelt(decimal(rng, 1, 2, 1))


def _hair(rng):
    return Fraction(1, 10 ** rng.choice([2, 5, 9]))


def subexpressions(rng):
    """The least value is 0, wherever the subexpression is 0."""
    inner = rng.choice(["({}*x*y)", "({}*x*y - y)", "(x**3 - {}*y)"]).format(_weight(rng))
    model = rng.choice(["exp(U) - 1 - U", "cos(U) - 1 + U**2/2", "abs(U) - abs(tanh(U))"]).replace("U", inner)
    levels = (-_hair(rng), 0, _hair(rng))
    return Problem(model, SQUARE, [Claim("bound", x <= 0, relation=">=", level=spelt(x), tie=not x) for x in levels])


def remainders(rng):
    """The sum of two remainders, which is 0 at the origin and stays below 2."""
    first, second = f"{rng.choice([7, 300, 9000])}*x", f"{rng.choice([5, 8000])}*y"
    claims = [(">=", 0, True), (">", 0, False), ("<", 2, True), ("<", 1, False)]
    return Problem(
        f"{first} - floor({first}) + {second} - floor({second})",
        SQUARE,
        [Claim("bound", truth, relation=relation, level=str(level), tie=True) for relation, level, truth in claims],
    )


def laws(rng):
    """Each difference is 0 for positive inputs."""
    models = ["log(x**K/y) - K*log(x) + log(y)", "x**(y + K) - x**K*x**y", "atan(K*x/y) + atan(y/(K*x)) - pi/2"]
    k, model = rng.randint(2, 4), rng.choice(models)
    claims = [Claim("bound", not x, relation="==", level=spelt(x), tie=True) for x in (0, _hair(rng))]
    return Problem(model.replace("K", str(k)), POSITIVE, claims)


def removable_limits(rng):
    """A quotient that tends to 1 along a line, where the model has that value or one just beside it."""
    gap, miss = f"(x - {_weight(rng)}*y)", rng.choice([0, _hair(rng)])
    quotient = rng.choice(["sin(U)/U", "(exp(U) - 1)/U", "2*(cosh(U) - 1)/U**2"]).replace("U", gap)
    model = f"where({gap} == 0, {spelt(1 + miss)}, {quotient})"
    return Problem(
        model, SQUARE, [Claim("continuous", not miss, tie=True), Claim("bound", False, relation="<", level="0.9")]
    )


def leading_powers(rng):
    """`c*x**a - x**b` rises from 0 to its one maximum, which lies close to that end."""
    a, b = decimal(rng, 1, 3, 1) / 10, decimal(rng, 6, 9, 1) / 10
    model = f"{spelt(decimal(rng, 1, 5, 1) / 100)}*x**{spelt(a)} - x**{spelt(b)}"
    claims = [Claim("count", amount == 1, what="maxima", amount=amount) for amount in (0, 1)]
    return Problem(model, {"x": (Fraction(0), Fraction(1))}, claims)


def moving_kinks(rng):
    """Each slice has one minimum, on the kink, and two roots while the kink stays near the middle."""
    reach = decimal(rng, 1, 9, 1) / 10
    model = f"abs(x - {spelt(reach)}*y) - 0.505"
    claims = [Claim("count", amount == 1, what="minima", amount=amount) for amount in (1, 2)]
    return Problem(model, SQUARE, [*claims, Claim("count", reach < Fraction(1, 2), what="roots", amount=2)])
