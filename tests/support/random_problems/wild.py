"""Problems with nothing planted: any functions, nested at random, with small constants so that ties are common.

The oracle looks for a counterexample on a grid. A claim for which it finds one is false, and the rest are open.
"""

from fractions import Fraction
from itertools import pairwise

from tests.support.mp_oracle import FUNCTIONS, minus, mp, number, value
from tests.support.random_problems.problems import Claim, Problem, spelt
from tests.support.random_problems.referee import Referee

CONSTANTS = ("0", "1", "1", "1", "2", "2", "3", "0.5", "0.5", "(-1)", "pi")
EXPONENTS = ("2", "2", "2", "3", "(-1)", "(-2)", "0.5", "1.5", "(1/3)")
BINARY = ("min", "max", "atan2")
UNARY = (*(name for name in FUNCTIONS if name not in BINARY), "abs", "abs", "relu", "sqrt", "sign", "exp", "sin")
RANGES = ((-1, 1), (0, 1), (0, 2), (-2, 2), (-1, 0), (1, 2), (-1, 3))


def formula(rng, names, depth):
    if depth == 0:
        return rng.choice(names if rng.random() < 0.7 else CONSTANTS)
    first, second = formula(rng, names, depth - 1), formula(rng, names, rng.randrange(depth))
    match rng.randrange(12):
        case 0 | 1 | 2 | 3:
            return f"{rng.choice(UNARY)}({first})"
        case 4:
            return f"{rng.choice(BINARY)}({first}, {second})"
        case 5:
            return f"({first})**{rng.choice(EXPONENTS) if rng.random() < 0.8 else f'({rng.choice(names)})'}"
        case 6:
            return f"where({comparison(rng, names)}, {first}, {second})"
    return f"({first} {rng.choice('++--**/')} {second})"


def comparison(rng, names):
    relation = rng.choice(["<", "<=", ">", ">=", "<", "<=", ">", ">=", "=="])
    return f"{formula(rng, names, rng.randrange(2))} {relation} {formula(rng, names, 0)}"


def seen_count(referee, line):
    """A lower bound on the count, on a line with no `where`, if the model is defined and continuous."""
    heights = [minus(referee.model(point), value(referee.claim.level, point)) for point in line]
    if referee.claim.what == "roots":
        return heights.count(0)
    rises = [rise for before, after in pairwise(heights) if (rise := mp.sign(minus(after, before)))]
    turns = {"minima": [1], "maxima": [-1], "extrema": [1, -1]}[referee.claim.what]
    return sum(before != after and after in turns for before, after in pairwise(rises))


def is_false(problem, claim):
    """None if the region seems empty. A `where` may cut a segment between grid points, so it leaves single points."""
    referee = Referee(problem, claim, lenient=False)
    runs = [line for line in referee.lines() if line]
    if not runs:
        return None
    if any(referee.fails([point]) for line in runs for point in line):
        return True
    size = {"order": 2, "bend": 3}.get(claim.kind)
    if size and not claim.where:
        return any(referee.fails(line[at : at + size]) for line in runs for at in range(len(line) - size + 1))
    return claim.kind == "count" and not claim.where and any(seen_count(referee, line) > claim.amount for line in runs)


def random_claim(rng, problem):
    names = list(problem.inputs)
    claim = Claim(rng.choice(["bound"] * 3 + ["slope", "order"] * 2 + ["continuous", "bend", "count"]), None, tie=True)
    claim.along, claim.direction, claim.strict = rng.choice(names), rng.choice([1, -1]), rng.random() < 0.5
    claim.relation = rng.choice(["<", "<=", "<=", ">=", ">=", ">", "=="])
    for name, (low, high) in problem.inputs.items():
        if rng.random() < 0.5:
            ends = sorted(low + (high - low) * Fraction(k, 4) for k in rng.sample(range(5), 2))
            claim.over[name] = (ends[0], ends[0]) if name != claim.along and rng.random() < 0.3 else tuple(ends)
    claim.where = comparison(rng, names) if rng.random() < 0.25 else ""
    if claim.kind == "continuous" and "==" in claim.where:  # a single point would be refused
        claim.where = ""
    if claim.kind == "count":
        claim.what, claim.amount = rng.choice(["roots", "roots", "minima", "maxima", "extrema"]), rng.randrange(3)
    elif claim.kind == "slope":
        claim.level = rng.choice(["0", "0", "1", "(-1)", "9", "(-9)"])
    elif claim.kind == "bound":
        corner = {name: rng.choice(claim.over.get(name, ends)) for name, ends in problem.inputs.items()}
        height = value(problem.model, {name: number(x) for name, x in corner.items()})
        near = Fraction(int(mp.nint(height * 4)), 4) if height is not None and abs(height) < 1e6 else 0
        claim.level = rng.choice([spelt(near), spelt(near), "0", formula(rng, names, 1)])
    return claim


def wild(rng):
    names = rng.choice(["x", "x", "xy"])
    inputs = {name: tuple(map(Fraction, rng.choice(RANGES))) for name in names}
    problem = Problem(formula(rng, names, rng.choice([1, 2, 2, 3])), inputs, [], defined=None)
    if is_false(problem, Claim("bound", None, relation="<", level="1e999")):
        problem.defined = False
    for _ in range(3 if problem.defined is False else 12):
        claim = random_claim(rng, problem)
        if (false := is_false(problem, claim)) is not None:
            claim.truth = False if false else None
            problem.claims.append(claim)
    return problem
