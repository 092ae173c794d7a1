"""Problems about derivatives at joints: masks, signs, floors and kinks whose joints lie on the referee's grid."""

from fractions import Fraction
from itertools import combinations, pairwise

from tests.support.mp_oracle import mp, number, value
from tests.support.random_problems.problems import Claim, Problem, spelt
from tests.support.random_problems.referee import Referee
from tests.support.random_problems.wild import is_false

HALVES = [Fraction(k, 2) for k in range(-2, 3)]
GUARDS = {"x": ["x", "x", "(x - 0.5)", "(-x)", "(x**2 - 0.25)"], "xy": ["x", "x", "(x - y)", "(x + y - 0.5)", "(x*y)"]}
# G is the guard, and A and B are pieces. Most are continuous, so that the derivative exists.
JOINTS = (
    "(G <= 0)*G*A + (G > 0)*G*B",
    "(G <= 0)*G*A + (G > 0)*G**2",
    "(G < 0)*G*A + (G > 0)*G*B",
    "(G >= 0)*G**2*A",
    "sign(G)*G*A",
    "sign(G)*G**2*A",
    "G*abs(G)*A",
    "abs(G)*A",
    "abs(G)**3",
    "max(G*A, G*B)",
    "floor(0.5*G)*G*A",
    "where(G < 0, G*A, G*B)",
    "where(G == 0, 0, G*A)",
    "sign(G)*A",
    "floor(G)*A",
    "sqrt(abs(G))**2*A",
)
# Each leaves isolated points, or corners that cannot be approached along x.
REGIONS = {
    "x": ["x**2*(x - 0.5) >= 0", "(x + 1)*(x - 0.5) >= 0", "sin(2*pi*x) >= 0", "x*(x - 0.5) == 0"],
    "xy": ["x**2*(x - 0.5) >= 0", "sin(2*pi*x) >= 0", "x >= y", "x**2 + y**2 <= 1", "x == y"],
}


def _joint(rng, names, guard):
    pieces = ["1", "2", "(-1)", "x", "(1 + x)", *(["(2 + y)", "y"] if "y" in names else [])]
    text = rng.choice(JOINTS).replace("G", guard)
    return text.replace("A", rng.choice(pieces)).replace("B", rng.choice(pieces))


def _slope_claim(rng, problem, guard, **scope):
    """Its limit is the least or the greatest slope seen. Half the limits are tight only where the guard is 0."""
    claim = Claim("slope", None, tie=True, order=rng.choice([1, 1, 1, 2]), **scope)
    claim.along = rng.choice(["x", "x", "x", *problem.inputs])
    claim.taken_at = rng.choice(["0", "0.5", "(-x)", "(0.5*x - 0.5)"]) if rng.random() < 0.2 else ""
    referee, at_joint = Referee(problem, claim, lenient=False), rng.random() < 0.5
    points = [point for line in referee.lines() for point in line[::2] if not (at_joint and value(guard, point))]
    seen = [slope for point in points for slope in referee.slopes(point) or ()]
    extreme, relations, away = rng.choice([(min, [">", ">", ">="], "-"), (max, ["<", "<", "<="], "+")])
    claim.relation = rng.choice(relations)
    level = spelt(Fraction(int(mp.nint(extreme(seen, default=0) * 16)), 16) + rng.choice([0, 0, 0, 0, 1, -1]))
    claim.level = f"({level} {away} 20*abs({guard}))" if at_joint else level
    return claim


def joints(rng):
    """Slopes and second derivatives in place, at other places and in `where`, on regions with isolated points too."""
    names = rng.choice(["x", "xy", "xy"])
    guards = rng.choices(GUARDS[names], k=rng.choice([1, 1, 2]))
    parts = [*(_joint(rng, names, guard) for guard in guards), rng.choice(["x", "0.5*x**2", names[-1]])]
    problem = Problem(" + ".join(parts), dict.fromkeys(names, (Fraction(-1), Fraction(1))), [], exact_slopes=True)
    problem.places = [{"x": number(x)} for x in HALVES]
    for _ in range(8):
        over = {name: tuple(sorted(rng.sample(HALVES, 2))) for name in names if rng.random() < 0.4}
        if rng.random() < 0.2:
            condition = _slope_claim(rng, problem, guards[0], over=over)
            claim = Claim("bound", None, over, relation="<", level=spelt(rng.choice(HALVES)), tie=True)
            claim.only_if = condition
        else:
            claim = _slope_claim(
                rng, problem, guards[0], over=over, where=rng.choice(REGIONS[names]) * (rng.random() < 0.3)
            )
        if (false := is_false(problem, claim)) is not None:
            claim.truth = False if false else None
            problem.claims.append(claim)
    return problem


def _fewest_cuts(model, length):
    """Every way to cut at whole numbers into the fewest convex or concave pieces, by second differences."""
    heights = [value(model, {"x": mp.mpf(k) / 4}) for k in range(4 * length + 1)]
    bends = [mp.sign(heights[k - 1] - 2 * heights[k] + heights[k + 1]) for k in range(1, 4 * length)]

    def fits(cuts):
        return not any({-1, 1} <= set(bends[4 * low : 4 * high - 1]) for low, high in pairwise([0, *cuts, length]))

    choices = (list(filter(fits, combinations(range(1, length), count))) for count in range(length))
    return next(filter(None, choices))


def straights(rng):
    """A rising curve of arcs, kinks and straight stretches, on which an inflection has no one place."""
    length, parts = 10, ["100*x"]
    for place in rng.sample(range(1, length - 1), rng.randint(3, 6)):
        start, end = f"relu(x - {place})", f"relu(x - {place + 1})"
        parts.append(f"{rng.choice(['1', '(-1)'])}*{rng.choice([start, f'({start}**2 - {end}**2 - 2*{end})'])}")
    model = " + ".join(parts)
    ways = _fewest_cuts(model, length)
    widest = max(min((second - first for first, second in pairwise(cuts)), default=length) for cuts in ways)
    claims = [Claim("oscillation", widest >= least, amount=least, tie=True) for least in (1, 2, 3, 4)]
    claims.append(Claim("count", True, what="inflections", amount=len(ways[0])))
    places = [{"x": number(x)} for x in range(length + 1)]
    return Problem(model, {"x": (Fraction(0), Fraction(length))}, claims, places=places)
