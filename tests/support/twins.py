"""Pairs of claims that differ in one place, `@`: the first value makes the claim true, and the second false.

Between them, their certificates use every proof rule.
"""

import json

from tests.support.proving import subject
from tests.support.tree_models import Split, model_file, regressor

LINE, UNIT = {"x": [-1, 1]}, {"x": [0, 1]}
SQUARE, QUADRANT = {"x": [-1, 1], "y": [-1, 1]}, {"x": [0, 1], "y": [0, 1]}
SINGLE = {"implementation": "float32"}
TINY = "1e-25"
NETWORK = " + ".join(f"tanh({k}*x/5 + {4 - k}*y/3 + 0.{k})/{k}" for k in range(1, 8))
RIDGES = " + ".join(f"tanh(2000.0{k}*x - 2000*y + {k}/4)*{(-1) ** k}" for k in range(1, 7))
RAMPS = " + ".join(f"max({k}*x/5 + {4 - k}*y/3 - 0.{k}, 0)*{(-1) ** k}" for k in range(1, 8))
DIAMOND = "x,y,f\n-2,0,1\n2,0,1\n0,2,1\n0,-2,1\n0,0,1\n"
# The steps at x = 0 add up to 1 where y < 0, and to -1/2 in a strip of y that sampling misses. The greatest value is 3.
TREES = [
    Split(0, "BRANCH_LT", 0, 0, 2),
    Split(0, "BRANCH_LT", 0, 1, Split(1, "BRANCH_LT", 0.3, 0, Split(1, "BRANCH_LT", 0.30001, -1.5, 1))),
    Split(1, "BRANCH_LEQ", 0.3, 0.25, 0),
]
MODEL_FILES = {"trees": model_file([regressor(TREES)], 2)}
PEAK = "interp(x, [-1, 0, 0.5, 1], [0, 0.3, @, 0.1])"
WIDE, CUBE, ROWS = dict.fromkeys("xy", (-2, 2)), dict.fromkeys("xyz", (-1, 1)), {"rows": DIAMOND}
DATA = {
    "rows": "x,y,z\n0,0.8,0\n0,-0.8,0\n0,0,0.8\n0,0,-0.8\n" + "".join(f"{k / 5},0,0\n" for k in range(-4, 5)),
    "regions": {"tested": {"hull": "data"}, "close": {"near": "data", "within": {"x": 0.2, "y": 0.4, "z": 0.1}}},
}

# name: the two values, model, inputs, clause, other sections of the spec
TWINS = {
    "bound": (("0.26", "0.24"), "x - x^2 + y*(y - 1)*x/9", QUADRANT, {"holds": "f < @"}),
    "network": (("2.2", "1.8"), NETWORK, SQUARE, {"holds": "f < @"}),
    "ridges": (("1.5", "0.6"), RIDGES, SQUARE, {"holds": "f < @"}),
    "ramps": (("0.02", "-0.02"), RAMPS, SQUARE, {"holds": "f < @ or x > 0.99"}),
    "slope of ramps": (("0.61", "0.59"), RAMPS, {"x": [-1, 1], "y": [0.2, 1]}, {"holds": "d(f, x) < @"}),
    "pole": ((TINY, "0"), "1/((x^2 - 0.5)^2 + @)", LINE, {"continuous": "f"}),
    "tangent line": (("0", TINY), "exp(x) - 1 - x", LINE, {"holds": "f >= @"}),
    "face": (("0", TINY), "x*exp(y) - log(1 + x) + sin(y)*x^2 + y*exp(x*y)", QUADRANT, {"holds": "f >= @"}),
    "identity": (("1", "1 + 1e-25"), "sin(x*y)^2 + cos(x*y)^2", SQUARE, {"holds": "f == @"}),
    "factors": (("0", TINY), "x^2 - 2*x*y + y^2", SQUARE, {"holds": "f >= @"}),
    "terms": (("0", TINY), "x*sin(y) + y*sin(x)", QUADRANT, {"holds": "f >= @"}),
    "squares": (("0", TINY), "sqrt(x^2 + y^2) - (x + y)/sqrt(2)", SQUARE, {"holds": "f >= @"}),
    "multiplier": (
        ("2", "2 - 1e-9"),
        "x + y",
        {"x": [-2, 2], "y": [-2, 2]},
        {"holds": "f <= @", "where": "x^2 + y^2 <= 2"},
    ),
    "given": ((">=", ">"), "(x^2 - y)*exp(x)", SQUARE, {"holds": "f @ 0", "where": "x^2 >= y"}),
    "nonzero": (("0.1", "0"), "1/(x^2 + x*y + y^2 + @)", SQUARE, {"continuous": "f"}),
    "constant part": (
        ("<=", "<"),
        "tanh(x^2 + y^2) + x^2",
        SQUARE,
        {"holds": "f @ tanh(1) + 1", "where": "x^2 + y^2 == 1"},
    ),
    "outer": ((">=", ">"), "tanh(x^2 + y^2) - tanh(2*x*y)", SQUARE, {"holds": "f @ 0"}),
    "cases": ((">=", ">"), "max(x, y) - (x + y)/2", SQUARE, {"holds": "f @ 0"}),
    "branches": ((">=", ">"), "abs(x + 5) + abs(y + 5) + abs(x + y + 5)", SQUARE, {"holds": "f @ 2*x + 2*y + 15"}),
    "both slopes": (("0", "1e-9"), "y*relu(x - y)", QUADRANT, {"holds": "d(f, x) >= @*y^2"}),
    "choice": (("<=", "<"), "abs(x - y)*sin(y)", QUADRANT, {"holds": "d(f, x) @ sin(y)"}),
    "shear": ((">=", ">"), "sin(x) - sin(y)", SQUARE, {"holds": "f @ 0", "where": "x >= y"}),
    "contact": (("0", TINY), "exp(x) + exp(y) + exp(-x - y) - 3", SQUARE, {"holds": "f >= @"}),
    "subexpression": (("0", TINY), "exp(x*y - y) - 1 - (x*y - y)", SQUARE, {"holds": "f >= @"}),
    "remainder": (("<=", "<"), "floor(9000*x)/9000 + y", QUADRANT, {"holds": "f @ x + y"}),
    "logarithms": (("1", "1.01"), "(x + 2)^y*(x + 2)", SQUARE, {"holds": "f == (x + 2)^(y + @)"}),
    "zero slope": (("2", "2.01"), "atan(x + 2) + atan(1/(x + 2))", LINE, {"holds": "f == pi/@"}),
    "leading power": ((">=", ">"), "exp(y)*x^0.31 - x^0.67/2", QUADRANT, {"holds": "f @ 0"}),
    "peak at an end": (
        ("1", "0"),
        "exp(-x)*(0.02*x^0.21 - x^0.77)",
        {"x": [0, 0.5]},
        {"count": {"of": "f", "maxima": "@"}},
    ),
    "removable": (("1", "1.01"), "where(x == y, @, sin(x - y)/(x - y))", SQUARE, {"continuous": "f"}),
    "minimum on a kink": (
        ("1", "2"),
        "abs(x - y/2) + x/9",
        SQUARE,
        {"count": {"of": "f", "minima": "@"}, "along": "x"},
    ),
    "fixed kink": (("1", "2"), "(x - abs(y)/2)^2", SQUARE, {"count": {"of": "f", "minima": "@"}, "along": "x"}),
    "roots": (("0.9", "1.1"), "cos(3*x) - @", LINE, {"count": {"of": "f", "roots": 2}}),
    "crossing": (("2", "3"), "exp(x) + x/9 - @", UNIT, {"count": {"of": "f", "roots": 1}}),
    "close roots": (("1e-6", "-1e-6"), "x^4 - x^2 + 0.25 - @", UNIT, {"count": {"of": "f", "roots": 2}}),
    "double root": (("0", TINY), "cosh(x) - 1 - x^2/2 + @", LINE, {"count": {"of": "f", "roots": 1}}),
    "zero stretch": (
        ("1e-9", "0"),
        "sin(x)^2 + cos(x)^2 - 1 + @*relu(x + 2)",
        LINE,
        {"count": {"of": "f", "roots": 0}},
    ),
    "singular end": (("1", "2"), "sqrt(x)*exp(x) - sin(x) - x^2*3", UNIT, {"count": {"of": "f", "maxima": "@"}}),
    "flat end": (
        ("0", "1"),
        "sqrt(x) + sin(x) - x^1.5/2",
        UNIT,
        {"count": {"of": "f", "roots": [1, 1], "maxima": "@"}},
    ),
    "saddle": (("1", "1.000001"), "x - @*sin(x)", LINE, {"increasing": "f", "strict": True}),
    "step": (("1e-9", "-1e-9"), "x + @*sign(x)", LINE, {"increasing": "f"}),
    "slope": (("1", "1.01"), "x + @*sin(x*y)", SQUARE, {"increasing": "f", "along": "x"}),
    "level": (("0", "1e-9"), "y - @*x", SQUARE, {"increasing": "f", "along": "x"}),
    "rising terms": (("1", "-1"), "x*exp(y) + @*sign(x - y)", SQUARE, {"increasing": "f", "along": "x"}),
    "rising chain": (("1", "-1"), "exp(y)*cbrt(@*x + sign(x - y))", SQUARE, {"increasing": "f", "along": "x"}),
    "kink": (("1e-9", "-1e-9"), "x^2 + @*abs(x)", LINE, {"convex": "f"}),
    "bend": (("0.9", "1.01"), "x^2/2 + @*cos(x*y)", SQUARE, {"convex": "f", "along": "x"}),
    "convex parts": (("1", "-1"), "x^2 + @*abs(x - y)", SQUARE, {"convex": "f", "along": "x"}),
    "switch": (("0", "1e-9"), "exp(where(x < y, x*y, x^2 + @))", SQUARE, {"continuous": "f"}),
    "meeting": (("0", TINY), "where(x < 0, sin(x), x + @)", LINE, {"continuous": "f"}),
    "jump": (("0.5", "0.6"), "floor(2*x)", {"x": [0.1, 0.9]}, {"jumps": {"of": "f", "at": ["@"]}}),
    "spacing": (("0.78", "0.79"), "sin(4*x)", LINE, {"oscillation": {"of": "f", "min_spacing": "@"}}),
    "slices": (("0.5", "1.5"), "(x - @*y)^2", SQUARE, {"count": {"of": "f", "minima": 1}, "along": "x"}),
    "no root on a slice": (("3", "1.5"), "x + y + @", SQUARE, {"count": {"of": "f", "roots": 0}, "along": "x"}),
    "other kind": (("1", "-1"), "@*(x - y/2)^2", SQUARE, {"count": {"of": "f", "maxima": 0}, "along": "x"}),
    "one crossing": (
        ("0.5", "2"),
        "x - @*y",
        SQUARE,
        {"count": {"of": "f", "roots": 1}, "along": "x", "where": "y^3 + y <= 1"},
    ),
    "cusp": (("1", "-1"), "@*cbrt(x - y) + x/9", SQUARE, {"increasing": "f", "along": "x"}),
    "stationary": (("1", "3"), "x^2 + @*x*y + y^2", SQUARE, {"count": {"of": "f", "minima": 1}}),
    "argmin": (("0.1", "0"), "(x^2 - 0.5)^2 + @*x", LINE, {"holds": "p < 0"}, {"points": {"p": {"argmin": "f"}}}),
    "only": (("0", "0.25"), "(x^2 - @)^2 + y^2", SQUARE, {"holds": "p.x < 1"}, {"points": {"p": {"argmin": "f"}}}),
    "cells": (("<=", "<"), "trees", SQUARE, {"holds": "f @ 3"}),
    "cells and a formula": (("21.1", "21"), "trees", SQUARE, {"holds": "exp(f) + x*y <= @"}),
    "one leaf": (("0.2", "0.4"), "trees", {"x": [0.1, 1], "y": [0, "@"]}, {"continuous": "f"}),
    "steps": (("0.2", "1"), "trees", {"x": [-1, 1], "y": [-1, "@"]}, {"increasing": "f", "along": "x"}),
    "small step down": (("0.5", "0.49"), "trees", SQUARE, {"increasing": "f", "along": "x", "tolerance": "@"}),
    "operands": (("1", "-1"), "trees", {"x": [-1, 1], "y": [-1, 0]}, {"increasing": "f(@*x/2, y)", "along": "x"}),
    "alternatives": ((">=", ">"), "x*y", SQUARE, {"holds": "f @ 0", "where": "x > 0 and y >= 0 or x < 0 and y < 0"}),
    "excluded middle": ((">=", ">"), "x", SQUARE, {"holds": "x @ y or x < y"}),
    "conjuncts": (("0", "0.1"), "min(x - x^2, y - y^2)", QUADRANT, {"holds": "f >= @"}),
    "contradiction": ((">", ">="), "x", SQUARE, {"holds": "f > 0.5", "where": "x^2 + y^2 @ 2 or x > 0.5"}),
    "multipliers": (("<=", "<"), "x + y", QUADRANT, {"holds": "f @ 2/3", "where": "2*x + y <= 1 and x + 2*y <= 1"}),
    "in a hull": (("0.65", "0.63"), "x^2 + y^2 + z^2 + x*y*z", CUBE, {"holds": "f < @", "where": "tested"}, DATA),
    "outside a hull": (("0.02", "0.25"), "x^2 + y^2 + z^2", CUBE, {"holds": "f > @", "where": "not tested"}, DATA),
    "tie on a hull": (("<=", "<"), "x + y + z", CUBE, {"holds": "f @ 0.8", "where": "tested"}, DATA),
    "box in a hull": (("0.4", "0.41"), "x", {"x": [0, "@"], "y": [0, 0.2], "z": [0, 0.2]}, {"holds": "tested"}, DATA),
    "near the data": (("1.17", "1.15"), "x^2 + y^2", CUBE, {"holds": "f < @", "where": "close"}, DATA),
    "tie near the data": (("<=", "<"), "z", CUBE, {"holds": "f @ 0.9", "where": "close"}, DATA),
    "no gap": (("0.4", "0.41"), "x", {"x": [-1, 1], "y": [-0.4, "@"], "z": [0, 0]}, {"holds": "close"}, DATA),
    "hull as a condition": (("0.5", "2.1"), "x", WIDE, {"within_data": "hull", "where": "x^2 + y^2 <= @"}, ROWS),
    "small step": (("0.11", "0.09"), "where(x < 0, x, x + 0.1)", LINE, {"continuous": "f", "tolerance": "@"}),
    "small steps": (("0.11", "0.09"), "where(x < y, x, x + y/10)", SQUARE, {"continuous": "f", "tolerance": "@"}),
    "small dip": (("0.26", "0.24"), "x^2 - x", UNIT, {"increasing": "f", "tolerance": "@"}),
    "no dip": (("1", "-1"), "@*x + y", SQUARE, {"increasing": "f", "along": "x", "tolerance": 0.1}),
    "small dips": (("0.26", "0.24"), "x^2 - x*y", QUADRANT, {"increasing": "f", "along": "x", "tolerance": "@"}),
    "small drop": (
        ("1e-8", "1e-10"),
        "x + where(x < 0, 0, y/1e9)",
        SQUARE,
        {"increasing": "f", "along": "x", "tolerance": "@"},
    ),
    "moving root": (
        ("0.57", "0.56"),
        "x*exp(x) - y",
        {"x": [-0.5, 1], "y": [0, 1]},
        {"holds": "p < @"},
        {"points": {"p": {"root": "f", "along": "x"}}},
    ),
    "moving kink": (
        ("0.51", "0.5"),
        "abs(x - y/2) + x*y/2",
        SQUARE,
        {"holds": "p < @"},
        {"points": {"p": {"argmin": "f", "along": "x"}}},
    ),
    "beyond a root": (
        (">=", ">"),
        "x*exp(x) - y",
        {"x": [-0.5, 1], "y": [0, 1]},
        {"holds": "f @ 0", "where": "x >= p"},
        {"points": {"p": {"root": "f", "along": "x"}}},
    ),
    "rough root": (
        ("0.34", "0.33"),
        "2*x + abs(x) - y",
        SQUARE,
        {"holds": "p < @"},
        {"points": {"p": {"root": "f", "along": "x"}}},
    ),
    "lost root": (("0.5", "2"), "x - @*y", SQUARE, {"holds": "p < 2"}, {"points": {"p": {"root": "f", "along": "x"}}}),
    "moving bowl": (
        ("0.6", "0.4"),
        "(x - k)^2 + (y - x)^2",
        SQUARE,
        {"holds": "p.y < @"},
        {"points": {"p": {"argmin": "f"}}, "parameters": {"k": {"nominal": 0, "tolerance": 0.5}}},
    ),
    "uncertain jump": (
        ("0.6", "0.4"),
        "where(x < k, 0, 1)",
        LINE,
        {"jumps": {"of": "f", "at": [[-0.6, "@"]]}},
        {"parameters": {"k": {"nominal": 0, "tolerance": 0.5}}},
    ),
    "hull": (("1", "1.001"), "x", {"x": [-1, "@"], "y": [-1, 1]}, {"within_data": "hull"}, {"rows": DIAMOND}),
    "disc in a hull": (
        ("0.5", "2.1"),
        "x",
        {"x": [-2, 2], "y": [-2, 2]},
        {"within_data": "hull", "where": "x^2 + y^2 <= @"},
        {"rows": DIAMOND},
    ),
    "finite": (("80", "90"), "exp(x)", {"x": [0, "@"]}, {"holds": "f > 0"}, SINGLE),
    "rounding": (("7e-8", "5e-8"), "x*y", {"x": [1, 1.4], "y": [1, 1.4]}, {"rounding": "f", "within": "@"}, SINGLE),
    "clamp": (("0.7", "0.3"), "min(x*y, @)", SQUARE, {"holds": "f <= @"}, SINGLE),
    "kept order": (("1", "1.001"), "x*y", {"x": [0, 3], "y": [0, "@"]}, {"holds": "f <= x"}, SINGLE),
    "code": (("3e-7", "5e-8"), "x*y", {"x": [1, 2], "y": [1, 2]}, {"holds": "abs(f - x*y) < @"}, SINGLE),
    "table bound": (("0.7", "0.7 + 1e-25"), f"{PEAK}*y", SQUARE, {"holds": "f <= 0.7"}),
    "table order": (("0.2", "0.3"), f"y - {PEAK}", QUADRANT, {"increasing": "f", "along": "x", "strict": True}),
    "table bend": (("0.2", "0.19"), f"{PEAK}*y", QUADRANT, {"concave": "f", "along": "x"}),
    "table argmax": (("0.4", "0.3"), f"{PEAK} + y", SQUARE, {"holds": "p.x > 0"}, {"points": {"p": {"argmax": "f"}}}),
    "table peaks": (("0.4", "0"), f"{PEAK} + y", SQUARE, {"count": {"of": "f", "extrema": 1}, "along": "x"}),
    "table roots": (("0.6", "0.3"), f"{PEAK} - 0.3 + y/9", SQUARE, {"count": {"of": "f", "roots": 2}, "along": "x"}),
    "table cells": (("0.3", "0.31"), PEAK.replace("(x", "(x*y"), SQUARE, {"holds": "f <= 0.3"}),
    "table root": (
        ("0.5", "2"),
        "pchip(x, [-1, 0, 1], [-1, 0.2, 1]) + @*y",
        SQUARE,
        {"count": {"of": "f", "roots": 1}, "along": "x"},
    ),
    "table joined": (("interp", "nearest"), "@(x*y, [-1, 0, 1], [0, 1, 3])", SQUARE, {"continuous": "f"}),
}
# Without these rules, the search falls back on ones that it seldom needs.
AVOIDED = {"disc in a hull": "condition", "close roots": "cells", "crossing": "cells"}


def twin(name, truth):
    values, model, inputs, clause, *sections = TWINS[name]
    model, inputs, clause = json.loads(json.dumps([model, inputs, clause]).replace("@", values[not truth]))
    return subject(MODEL_FILES.get(model, model), inputs, [clause], **(sections[0] if sections else {}))
