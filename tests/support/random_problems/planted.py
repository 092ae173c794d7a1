"""Families of problems whose truth is known by construction, with margins down to 1e-30."""

from fractions import Fraction
from itertools import pairwise, product
from math import prod

from tests.support.mp_oracle import RELATIONS, crossing, minus, mp, number, value
from tests.support.random_problems.curves import (
    INNER,
    OUTER,
    RANGE,
    apply,
    decimal,
    fewest_cuts,
    random_bent,
    random_curve,
    spots,
)
from tests.support.random_problems.problems import Claim, Problem, spelt
from tests.support.random_problems.referee import within_data

MARGINS = (1, 1, 2, 2, 3, 4, 6, 9, 12, 16, 20, 25, 30)  # negative powers of ten


def beside(rng, x, margins=MARGINS):
    """A decimal just above or below a number."""
    digits = rng.choice(margins)
    return Fraction(int(mp.nint(x * 10 ** (digits + 2))) + rng.choice([-100, 100]), 10 ** (digits + 2))


def subrange(rng, places=()):
    """Part of the range. An end may lie on a special place, or very near one."""
    ends = [decimal(rng, 0, 4, 1) for _ in range(2)]
    if places and rng.random() < 0.4:
        ends[0] = min(max(beside(rng, rng.choice(places)), RANGE[0]), RANGE[1])
    return tuple(sorted(ends)) if abs(ends[0] - ends[1]) > Fraction(1, 20) else RANGE


def inside(places, ends):
    low, high = map(number, ends)
    return [x for x in places if minus(x, low) > 0 > minus(x, high)]


def touches(places, ends):
    return any(not minus(x, number(end)) for x in places for end in ends)


def counted(rng, what, count, **fields):
    claimed = rng.choice([count, count, count + 1, abs(count - 1)])
    return Claim("count", claimed == count, what=what, amount=claimed, **fields)


def bounds(rng, least, most, count, margins=MARGINS, **fields):
    for _ in range(count):
        relation = rng.choice(["<", "<=", ">=", ">"])
        extreme = most if "<" in relation else least
        limit = beside(rng, extreme, margins)
        yield Claim(
            "bound", RELATIONS[relation](extreme, number(limit)), relation=relation, level=spelt(limit), **fields
        )


def compared(rng, what, places, **fields):
    """A claim on where a named point lies. It is false unless there is exactly one such point."""
    relation, limit = rng.choice("<>"), beside(rng, places[0] if places else mp.one)
    truth = len(places) == 1 and RELATIONS[relation](places[0], number(limit))
    return Claim("point", truth, what=what, relation=relation, amount=limit, **fields)


class Profile:
    """A continuous function that is strictly monotone between its knots."""

    def __init__(self, text, turns, ends):
        self.text, self.turns = text, inside(turns, ends)
        self.knots = [number(ends[0]), *self.turns, number(ends[1])]
        self.heights = [value(text, {"x": x}) for x in self.knots]
        self.directions = [1 if after > before else -1 for before, after in pairwise(self.heights)]
        self.minima = [x for x, after in zip(self.turns, self.directions[1:], strict=True) if after > 0]
        self.maxima = [x for x in self.turns if x not in self.minima]
        self.counts = {"minima": len(self.minima), "maxima": len(self.maxima), "extrema": len(self.turns)}

    def best(self, pick):
        return [x for x, height in zip(self.knots, self.heights, strict=True) if not minus(height, pick(self.heights))]

    def crossed(self, level):
        """The gaps between knots in which the function passes a level, or None if it has that level at a knot."""
        excess = [minus(height, number(level)) for height in self.heights]
        gaps = zip(pairwise(self.knots), pairwise(excess), strict=True)
        return [gap for gap, (before, after) in gaps if before * after < 0] if all(excess) else None

    def order(self, rng, **fields):
        direction = self.directions[0] * rng.choice([1, 1, 1, -1])
        return Claim("order", self.directions == [direction], direction=direction, strict=rng.random() < 0.5, **fields)


def shapes(rng):
    """One input: bounds, order, counts and named points."""
    curve = random_curve(rng)
    model, claims = apply(rng.choice(OUTER), apply(curve.text, "x")), []
    special = [*curve.turns, *curve.saddles]
    places = list(special)
    for ends in (RANGE, subrange(rng, special), subrange(rng, special)):
        profile, scope = Profile(model, curve.turns, ends), {"over": {"x": ends}}
        places += profile.knots
        claims += bounds(rng, min(profile.heights), max(profile.heights), 5, **scope)
        claims.append(Claim("continuous", True, **scope))
        pick, what = rng.choice([(min, "argmin"), (max, "argmax")])
        claims.append(compared(rng, what, profile.best(pick), tie=len(profile.best(pick)) > 1, **scope))
        level = beside(rng, rng.choice(profile.heights), MARGINS[:7] * 2 + MARGINS)
        if (gaps := profile.crossed(level)) is not None:
            claims += [counted(rng, "roots", len(gaps), level=spelt(level), **scope) for _ in range(2)]
            roots = [crossing(lambda x, c=level: minus(value(model, {"x": x}), number(c)), *gap) for gap in gaps]
            places += roots
            claims.append(compared(rng, "root", roots, level=spelt(level), **scope))
        scope["tie"] = touches(special, ends) or bool(inside(curve.saddles, ends))
        claims += [profile.order(rng, **scope) for _ in range(2)]
        for what, count in (*profile.counts.items(), ("saddles", len(inside(curve.saddles, ends)))):
            claims += [counted(rng, what, count, **scope) for _ in range(2)]
    return Problem(model, {"x": RANGE}, claims, places=[{"x": x} for x in places])


def bends(rng):
    """One input: convexity and inflections."""
    bent = random_bent(rng)
    cuts, claims = inside([low for low, _, _ in bent.bends], RANGE), []
    for ends in (RANGE, *(subrange(rng, cuts) for _ in range(4))):
        found, scope = bent.within(*map(number, ends)), {"over": {"x": ends}, "tie": touches(cuts, ends)}
        for direction in (1, -1):
            claims.append(Claim("bend", all(bend[2] == direction for bend in found), direction=direction, **scope))
        claims += [counted(rng, "inflections", fewest_cuts(found), **scope) for _ in range(3)]
    return Problem(apply(bent.text, "x"), {"x": RANGE}, claims, places=[{"x": x} for x in cuts])


def waves(rng):
    """One input: the spacing of extrema, slope limits, and bounds that are met exactly."""
    pace, height, phase = decimal(rng, 2, 6, 1), decimal(rng, 0.1, 3, 1), decimal(rng, 0, 1, 1)
    model = f"{spelt(height)}*sin({spelt(pace)}*x + {spelt(phase)})"
    spacing, steepest, claims = mp.pi / number(pace), number(pace * height), []
    for _ in range(6):
        least = beside(rng, spacing)
        claims.append(Claim("oscillation", spacing >= number(least), amount=least))
        relation, side = rng.choice([("<", 1), ("<=", 1), (">", -1), (">=", -1)])
        limit = beside(rng, side * steepest)
        truth = RELATIONS[relation](side * steepest, number(limit))
        claims.append(Claim("slope", truth, relation=relation, level=spelt(limit)))
    for relation, side in [("<", 1), ("<=", 1), (">", -1), (">=", -1)]:
        claims.append(Claim("bound", "=" in relation, relation=relation, level=spelt(side * height), tie=True))
        claims.append(Claim("slope", "=" in relation, relation=relation, level=spelt(side * height * pace), tie=True))
    places = [{"x": (k * mp.pi / 2 - number(phase)) / number(pace)} for k in range(18)]
    return Problem(model, {"x": RANGE}, claims, places=places)


def poles(rng):
    """One input: a single place with no value, or a near miss."""
    inner, level = apply(rng.choice(INNER), "x"), decimal(rng, 0.5, 3.3, 4)
    pole = crossing(lambda x: minus(value(inner, {"x": x}), number(level)), *map(number, RANGE))
    gap, tiny = f"({inner} - {spelt(level)})", f"1e-{rng.choice(MARGINS)}"
    missed = rng.random() < 0.3
    forms = ["$/(#**2 + $)", "log(#**2 + $)", "1/(abs(#) + $)"]
    forms = forms if missed else ["$/#", "$/#**2", "#/#", "0*log(abs(#))", "sin(#)/#", "atan($/#)", "#**(-2)*#**2"]
    model = f"{apply(rng.choice(INNER), 'x')} + {rng.choice(forms).replace('#', gap).replace('$', tiny)}"
    claims = []
    for _ in range(16):
        ends = subrange(rng, [pole])
        hit = not missed and bool(inside([pole], ends) or touches([pole], ends))
        claims.append(Claim("continuous", not hit, over={"x": ends}))
        if hit:
            kind = rng.choice(["bound", "slope", "order", "bend"])
            claims.append(Claim(kind, False, over={"x": ends}, relation="<", level="1e200"))
    return Problem(model, {"x": RANGE}, claims, defined=missed, places=[{"x": pole}])


def steps(rng):
    """One input: a rising function with jumps of known size."""
    sizes = {
        at: rng.choice([1, 1, -1]) * Fraction(1, 10 ** rng.choice(MARGINS)) for at in spots(rng, rng.randint(1, 3))
    }
    forms = ["(x > #)", "(x >= #)", "where(x < #, 0, 1)", "sign(x - #)/2", "floor((x - #)/5)", "ceil((x - #)/5)"]
    parts = [f"{spelt(size)}*{rng.choice(forms).replace('#', spelt(at))}" for at, size in sizes.items()]
    claims = []
    for _ in range(5):
        ends = tuple(end + Fraction(1, 100) * side for end, side in zip(subrange(rng), (1, -1), strict=True))
        met, scope = [at for at in sizes if ends[0] < at < ends[1]], {"over": {"x": ends}}
        claims.append(Claim("continuous", not met, **scope))
        claims.append(Claim("order", all(sizes[at] > 0 for at in met), strict=rng.random() < 0.5, **scope))
        claims.append(Claim("count", not met, what="extrema", **scope))
        for listed in (met, met[1:]) if met else ():
            most = max(sizes[at] for at in met)
            limit = most + rng.choice([-1, 0, 1]) * Fraction(1, 10**32)
            at = tuple((x - reach, x + reach) for x in listed for reach in [rng.choice([0, Fraction(1, 200)])])
            truth = listed == met and limit >= most
            claims.append(Claim("jumps", truth, at=at, size=(Fraction(-1), limit), tie=limit == most, **scope))
    model = " + ".join([apply(rng.choice(INNER), "x"), *parts])
    return Problem(model, {"x": RANGE}, claims, places=[{"x": number(at)} for at in sizes])


def separable(rng):
    """Several inputs: a rising function of a sum with one curve for each."""
    curves = {name: random_curve(rng, plain=rng.random() < 0.6) for name in "xyz"[: rng.choice([2, 2, 3])]}
    outer = rng.choice(OUTER)
    model = apply(outer, "(" + " + ".join(apply(curve.text, name) for name, curve in curves.items()) + ")/2")
    claims = []
    for _ in range(2):
        over = {name: subrange(rng) for name in curves}
        profiles = {name: Profile(apply(each.text, "x"), each.turns, over[name]) for name, each in curves.items()}
        least, most = (
            value(apply(outer, "x"), {"x": sum(pick(each.heights) for each in profiles.values()) / 2})
            for pick in (min, max)
        )
        claims += bounds(rng, least, most, 6, MARGINS[:7] * 3 + MARGINS, over=over)
        edgy = {name: touches(each.turns, over[name]) or not each.simple for name, each in curves.items()}
        claims += [each.order(rng, over=over, along=name, tie=edgy[name]) for name, each in profiles.items()]
        if not any(edgy.values()):
            name, what = rng.choice(list(curves)), rng.choice(["minima", "maxima", "extrema"])
            claims.append(counted(rng, what, profiles[name].counts[what], over=over, along=name))
            counts = {what: prod(each.counts[what] for each in profiles.values()) for what in profiles["x"].counts}
            counts["saddles"] = counts.pop("extrema") - counts["minima"] - counts["maxima"]
            claims += [counted(rng, what, count, over=over, along="") for what, count in counts.items()]
    places = [{name: x} for name, curve in curves.items() for x in curve.turns]
    return Problem(model, dict.fromkeys(curves, RANGE), claims, places=places)


def bowls(rng):
    """Two coupled inputs: one stationary point of a known kind."""
    (a, b), tilt = spots(rng, 2), rng.choice([decimal(rng, -1.9, 1.9, 1), decimal(rng, 2.1, 3, 1)])
    u, v, outer = f"(x - {spelt(a)})", f"(y - {spelt(b)})", rng.choice(OUTER)
    model, bottom = apply(outer, f"({u}**2 + {spelt(tilt)}*{u}*{v} + {v}**2)/9"), apply(outer, "0")
    counts = {"minima": int(tilt < 2), "maxima": 0, "saddles": int(tilt > 2)}
    claims = [counted(rng, what, count, along="") for what, count in counts.items() for _ in range(2)]
    if tilt < 2:
        claims += [each for each in bounds(rng, value(bottom), mp.zero, 10) if ">" in each.relation]
        claims += [Claim("bound", "=" in each, relation=each, level=bottom, tie=True) for each in (">", ">=")]
        claims += [compared(rng, "argmin", [number(x)], along=name) for name, x in (("x", a), ("y", b))]
    return Problem(model, {"x": RANGE, "y": RANGE}, claims, places=[{"x": number(a), "y": number(b)}])


def regions(rng):
    """Two inputs: a rising function of a plane, on a disc or a triangle."""
    p, q, outer = decimal(rng, 0.1, 1, 1), decimal(rng, 0.1, 1, 1), rng.choice(OUTER)
    model, claims = apply(outer, f"({spelt(p)}*x + {spelt(q)}*y)"), []
    (a, b), radius, cut = (
        (decimal(rng, 1.5, 2.5, 1) for _ in range(2)),
        decimal(rng, 0.2, 1.4, 1),
        decimal(rng, 1, 3, 1),
    )
    middle, reach = number(p * a + q * b), number(radius) * mp.hypot(number(p), number(q))
    shapes = {
        f"(x - {spelt(a)})**2 + (y - {spelt(b)})**2 <= {spelt(radius**2)}": (middle - reach, middle + reach),
        f"x + y <= {spelt(cut)}": (mp.zero, number(cut * max(p, q))),
    }
    for where, ends in shapes.items():
        least, most = (value(apply(outer, "x"), {"x": end}) for end in ends)
        claims += bounds(rng, least, most, 6, MARGINS[:6] * 4 + MARGINS, where=where)
        for name, direction in product("xy", (1, -1)):
            claims.append(Claim("order", direction > 0, where=where, along=name, direction=direction, strict=True))
    share = number(radius) ** 2 / reach
    places = [
        {"x": number(a) + side * share * number(p), "y": number(b) + side * share * number(q)} for side in (-1, 1)
    ]
    return Problem(model, {"x": RANGE, "y": RANGE}, claims, places=places)


def data(rng):
    """Two inputs: boxes and triangles against the range and the hull of a few rows."""
    rows = [(Fraction(2), Fraction(2))] + [(decimal(rng, 0, 4, 1), decimal(rng, 0, 4, 1)) for _ in range(12)]
    claims = []
    for kind in ("range", "hull") * 8:
        centre, nudge = rng.choice(rows), rng.choice([-1, 0, 1]) * Fraction(1, 10 ** rng.choice(MARGINS))
        over = {
            name: sorted([min(max(x + nudge, 0), 4), Fraction(205, 100)]) for name, x in zip("xy", centre, strict=True)
        }
        (x0, x1), (y0, y1) = over.values()
        corners, where = list(product(*over.values())), ""
        if rng.random() < 0.3:
            corners, where = (
                corners[:3],
                f"(x - {spelt(x0)})/{spelt(x1 - x0)} + (y - {spelt(y0)})/{spelt(y1 - y0)} <= 1",
            )
        truth = all(within_data(kind, rows, corner) for corner in corners)
        claims.append(Claim(kind, truth, over=over, where=where, tie=not nudge))
    return Problem("x + y", {"x": RANGE, "y": RANGE}, claims, rows=rows)


def dimensions(rng):
    """A sum of monomials in a length and a time, one of which may have the wrong dimension."""
    a, b, wrong = rng.randint(1, 3), rng.randint(1, 3), rng.choice([0, 0, 1, -1])
    model = f"x**{a}/y**{b} + {spelt(decimal(rng, 1, 2))}*x**{a + wrong}*sqrt(y**(-{2 * b}))"
    ends, units = (Fraction(1), Fraction(2)), {"x": "m", "y": "s", "f": f"m^{a}/s^{b}"}
    return Problem(model, {"x": ends, "y": ends}, [Claim("homogeneous", not wrong)], units=units)
