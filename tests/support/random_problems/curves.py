"""Random functions of one input on [0, 4], whose turning points or inflections are known by construction."""

from dataclasses import dataclass, field
from fractions import Fraction
from itertools import combinations, pairwise
from math import prod

from tests.support.mp_oracle import crossing, minus, mp, number, value
from tests.support.random_problems.problems import spelt

RANGE = (Fraction(0), Fraction(4))
# Each rises with a positive slope: the first from [0, 4] to about [0, 4], and the second on all the reals.
INNER = (
    "@",
    "@",
    "@",
    "2*expm1(@/3.5)",
    "2.5*log1p(@)",
    "3*sqrt(@ + 1) - 3",
    "@ + sin(@)/3",
    "5*atan(@/4)",
    "8*@/(@ + 4)",
    "2 + 2*tan((@ - 2)/2.6)",
    "2 + 3*asin((@ - 2)/3.3)",
    "(@ + 1)**1.3/2 - 0.5",
)
OUTER = (
    "@",
    "@",
    "3*(@) - 7",
    "exp((@)/4)",
    "tanh((@)/5)",
    "atan(@)",
    "sinh((@)/3)",
    "asinh(@)",
    "sigmoid((@)/3)",
    "softplus(@)",
    "erf((@)/9)",
    "2**((@)/3)",
)


@dataclass
class Curve:
    text: str  # of @
    turns: list  # the strict extrema
    saddles: list = field(default_factory=list)
    simple: bool = True  # smooth, and its second derivative is not 0 where its slope is


def apply(template, argument):
    return template.replace("@", argument)


def decimal(rng, low, high, digits=2):
    return Fraction(rng.randint(round(low * 10**digits), round(high * 10**digits)), 10**digits)


def spots(rng, count):
    """Distinct places inside the range, in order."""
    return [Fraction(n, 10) for n in sorted(rng.sample(range(3, 36), count))]


def polynomial_text(weights):
    return "(" + " + ".join(f"{spelt(weight)}*(@)**{k}" for k, weight in enumerate(weights) if weight) + ")"


def with_roots(roots):
    weights = [Fraction(1)]
    for root in roots:
        weights = [low - root * same for low, same in zip([0, *weights], [*weights, 0], strict=True)]
    return weights


def integral(weights):
    return [Fraction(0), *(weight / k for k, weight in enumerate(weights, 1))]


def planted_roots(rng):
    """Roots with their multiplicities. Two of them may be very close."""
    roots = {root: rng.choice([1, 1, 1, 1, 2, 3]) for root in spots(rng, rng.randint(1, 3))}
    if rng.random() < 0.2:
        roots[min(roots) + Fraction(1, 10 ** rng.choice([2, 4, 6]))] = 1
    return roots


def _polynomial(rng):
    roots = planted_roots(rng)
    weights = integral(with_roots([root for root, times in roots.items() for _ in range(times)]))
    size = max(abs(sum(weight * x**k for k, weight in enumerate(weights))) for x in (*roots, Fraction(9, 2)))
    scale = rng.choice([-1, 1]) * Fraction(2) ** (2 - int(size).bit_length())
    turns, saddles = ([number(root) for root in sorted(roots) if roots[root] % 2 == odd] for odd in (1, 0))
    return Curve(polynomial_text([weight * scale for weight in weights]), turns, saddles, set(roots.values()) == {1})


def zigzag(rng):
    """The text of a broken line with no level part, its kinks, and its slopes."""
    kinks, slopes = spots(rng, rng.randint(1, 4)), [rng.choice([-1, 1]) * decimal(rng, 0.1, 1.5, 1)]
    parts = [f"{spelt(slopes[0])}*(@)"]
    for kink in kinks:
        slopes.append(rng.choice([Fraction(n, 5) for n in range(-7, 8) if n and Fraction(n, 5) != slopes[-1]]))
        hinge = rng.choice(["relu(#)", "max(0, #)", "(abs(#) + #)/2", "where(# > 0, #, 0)", "(-min(-(#), 0))"])
        parts.append(f"{spelt(slopes[-1] - slopes[-2])}*{hinge.replace('#', f'@ - {spelt(kink)}')}")
    return f"({' + '.join(parts)})", kinks, slopes


def _zigzag(rng):
    text, kinks, slopes = zigzag(rng)
    return Curve(
        text, [number(kink) for kink, (a, b) in zip(kinks, pairwise(slopes), strict=True) if a * b < 0], [], False
    )


def _wave(rng):
    pace, phase = decimal(rng, 0.5, 3, 1), decimal(rng, 0, 3, 1)
    turns = [((k + mp.mpf(0.5)) * mp.pi - number(phase)) / number(pace) for k in range(-2, 8)]
    return Curve(f"sin({spelt(pace)}*(@) + {spelt(phase)})", turns)


def _dip(rng):
    """A rising line that falls for a very short way."""
    centre, steep, depth = decimal(rng, 0.5, 3.5, 5), 10 ** rng.randint(1, 7), rng.randint(2, 5)
    logistic = {10: "1/(1 + exp(-2*#))", 100: "exp(2*#)/(1 + exp(2*#))"}.get(steep, "sigmoid(2*#)")
    form = rng.choice(["atan#", "tanh#", f"(2*{logistic} - 1)"])
    reach = (mp.sqrt(depth - 1) if "atan" in form else mp.acosh(mp.sqrt(depth))) / steep
    step = form.replace("#", f"({steep}*(@ - {spelt(centre)}))")
    return Curve(f"(@ - {spelt(Fraction(depth, steep))}*{step})", [number(centre) - reach, number(centre) + reach])


def _peak(rng):
    centre, steep = spots(rng, 1)[0], 10 ** rng.choice([0, 1, 4, 9, 16])
    form = rng.choice(["1/(1 + $*#**2)", "exp(-#**2)", "cosh(#/2)", "sqrt(abs(#))", "cbrt(#**2)", "sqrt(#**2 + 1/$)"])
    text = form.replace("#", f"(@ - {spelt(centre)})").replace("$", str(steep))
    return Curve(f"({text})", [number(centre)], [], "abs" not in form and "cbrt" not in form)


def random_curve(rng, plain=False):
    """A shape seen through a rising map of the input. With `plain` there is no such map."""
    shape = rng.choice([_polynomial, _polynomial, _zigzag, _wave, _dip, _peak])(rng)
    inner = "@" if plain else rng.choice(INNER)
    low, high = map(number, RANGE)

    def image(x):
        return value(apply(inner, "x"), {"x": x})

    def sources(places):
        inside = (t for t in places if minus(t, image(low)) > 0 > minus(t, image(high)))
        return [crossing(lambda x, t=t: minus(image(x), t), low, high) for t in inside]

    return Curve(apply(shape.text, f"({inner})"), sources(shape.turns), sources(shape.saddles), shape.simple)


@dataclass
class Bent:
    text: str  # of @
    bends: list  # (low, high, sign) for each stretch or kink that curves up or down, in order

    def within(self, low, high):
        return [bend for bend in self.bends if minus(bend[1], low) > 0 > minus(bend[0], high)]


def fewest_cuts(bends):
    """By trying every set of cuts. A cut lies after a stretch, or on a kink, which it removes."""
    for count in range(len(bends) + 1):
        for cuts in combinations(range(len(bends)), count):
            parts = [range(start + 1, min(end + 1, len(bends))) for start, end in pairwise([-1, *cuts, len(bends)])]
            kept = [[bends[i][2] for i in part if i not in cuts or bends[i][0] != bends[i][1]] for part in parts]
            if all(len(set(signs)) <= 1 for signs in kept):
                return count
    raise AssertionError("cutting everywhere always works")


def random_bent(rng):
    centre, steep = spots(rng, 1)[0], rng.choice([1, 2, 3])
    offset, middle = f"({steep}*(@ - {spelt(centre)}))", number(centre)
    match rng.randrange(5):
        case 0:
            text, kinks, slopes = zigzag(rng)
            turns = zip(map(number, kinks), pairwise(slopes), strict=True)
            return Bent(text, [(kink, kink, 1 if b > a else -1) for kink, (a, b) in turns])
        case 1:
            text = rng.choice(["tanh#", "sigmoid#", "erf#", "atan#", "asinh#", "cbrt#", "(-sinh#)"]).replace(
                "#", offset
            )
            cuts, first = [middle], 1
        case 2:
            text, first = f"exp(-{offset}**2/2)", 1
            cuts = [middle - mp.one / steep, middle + mp.one / steep]
        case 3:
            text, cuts, first = f"sin{offset}", [middle + k * mp.pi / steep for k in range(-6, 7)], 1
        case _:
            roots = planted_roots(rng)
            weights = with_roots([root for root, times in roots.items() for _ in range(times)])
            text, cuts = (
                polynomial_text(integral(integral(weights))),
                [number(r) for r in sorted(roots) if roots[r] % 2],
            )
            first = prod((-1) ** times for times in roots.values())
    ends = pairwise([mp.mpf(-99), *cuts, mp.mpf(99)])
    text = f"({text} + {spelt(decimal(rng, -2, 2))}*@)"
    return Bent(text, [(low, high, first * (-1) ** k) for k, (low, high) in enumerate(ends)])
