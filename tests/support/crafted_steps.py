"""Steps that would give a wrong answer, each stopped by one premise of its rule. The real search supplies the rest."""

from contextlib import contextmanager
from fractions import Fraction

import numpy as np
import pytest

from envelope_cli.exact.region import Region, Span
from envelope_cli.expr import structure
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import ZERO, Node, call, const, substitute, var
from envelope_cli.expr.logic import negated
from envelope_cli.expr.staircase import staircase
from envelope_cli.expr.term import ANY, EQ, GE, GT, NE, Fact
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.proof import parameters, tree
from envelope_cli.kernel.proof.certificate import Certificate, Entry, dumps, loads
from envelope_cli.kernel.proof.goals import (
    Chart,
    Continuity,
    Convexity,
    Inhabited,
    Least,
    Monotonicity,
    Root,
    SignClaim,
    SliceCount,
    Stationary,
)
from envelope_cli.kernel.proof.prover import Refused
from envelope_cli.kernel.proof.tree import FACE, HIGH, HOLDS, HOLE, KEEP, LOW, ORDER, OUTSIDE
from envelope_cli.kernel.rules.coverage.hull import InHull, Mixture
from envelope_cli.kernel.rules.inequalities.infimum import Infimum
from envelope_cli.kernel.rules.inequalities.shears import Shear
from envelope_cli.kernel.rules.inequalities.tangency import Multiplier
from envelope_cli.kernel.rules.monotonicity.falls import Falls
from envelope_cli.kernel.rules.smoothness.continuity import IsolatedZeros
from envelope_cli.kernel.rules.smoothness.steps import Steps
from envelope_cli.kernel.rules.special_points.slice_points import SlicePoint
from envelope_cli.kernel.rules.trees.cells import Partition
from tests.support.biased_search import CheckingSearch
from tests.support.enclosures import term
from tests.support.proving import subject
from tests.support.twins import CUBE, DATA, DIAMOND, MODEL_FILES


def ready_prover(kind=CheckingSearch):
    prover = kind()
    prover.begin(10_000, 100_000, None)
    return prover


def answer(goal, step):
    """The step goes through the reader, so that it has the declared types."""
    step = loads(dumps(Certificate({"key": Entry(goal.tag, step, [])}))).steps["key"].step
    return ready_prover().apply(goal, step)


@contextmanager
def refused_for(premise):
    with pytest.raises(Refused) as refusal:
        yield
    assert refusal.value.premise == premise, f"refused for {refusal.value.premise}"


def assert_refused(premise, crafted):
    with refused_for(premise):
        answer(*crafted)


def node(text):
    return text if isinstance(text, Node) else term(str(text)).value


def box(**ranges):
    return Region(tuple(Span(name, *map(node, ends)) for name, ends in ranges.items()))


def cut(region, text, signs=GE):
    return region.given(Fact(node(text), signs))


def at(x, y=0):
    return {"x": node(x), "y": node(y)}


def label(text):
    return parameters.label(node(text))


def guard(text):
    return label(structure.oriented(node(text))[0])


def boxes(*codes, order=1, bits=53, holes=(), linear=False):
    return {"subdivision": tree.Subdivision(tree.pack([bytes(codes)]), bits, order, holes, linear)}


def first(weight, penalty):
    return [Multiplier(0, node(weight), node(penalty))]


LINE, UNIT = box(x=(-1, 1)), box(x=(0, 1))
SQUARE, QUADRANT = box(x=(-1, 1), y=(-1, 1)), box(x=(0, 1), y=(0, 1))
THIRD = box(x=("-1/3", 1))
BESIDE_THIRD = [[[-1.0, float(tree.outer_box(THIRD.spans, BINARY64).low[0, 0])]]]
WHOLE = [[-1.0, 1.0], [-1.0, 1.0]]
ALONG_X = {"x": Fraction(1), "y": Fraction(0)}
TINY = call("exp", const(-(10**7)))
HAT, STEP = "interp(x, [-1, 0, 1], [0, 1, 0])", "nearest(x, [-1, 0, 1], [0, 1, 2])"
BOTH_SLOPES = derivative(node("abs(x)"), "x", both_sides=True)
SAMPLES = subject("x", {"x": [-2, 2], "y": [-2, 2]}, [{"within_data": "hull"}], rows=DIAMOND).samples


def claim(text, rule, on=LINE, is_=GE, **step):
    return SignClaim(node(text), is_, on), {"rule": rule, **step}


def rises(text, rule, on=LINE, strictly=False, **step):
    return Monotonicity(node(text), "x", strictly, on), {"rule": rule, **step}


def rises_across(text, test, on=LINE):
    direction = structure.oriented(node(test))[1]
    return rises(text, "switch", on, node=guard(test), direction=direction)


def convex(text, rule, on=LINE, **step):
    return Convexity(node(text), "x", on), {"rule": rule, **step}


def continuous(text, rule, **step):
    return Continuity(node(text), LINE), {"rule": rule, **step}


def chart(text, rule, ends=(-1, 1), **step):
    return Chart(node(text), "x", *map(node, ends)), {"rule": rule, **step}


def parted(text, *cuts):
    return chart(text, "polynomial", cuts=list(map(Fraction, cuts)))


def isolated(text, point=(0, 0), on=SQUARE, copies=1, kind="saddles", rays=((1, 0), (-1, 0))):
    entry = {"point": at(*point), "kind": kind, "rays": [at(*ray) for ray in rays]}
    step = {"rule": "isolate", **boxes(HOLE, holes=[WHOLE] * copies), "points": [entry] * copies}
    return Stationary(node(text), on), step


def least(text, rule, **step):
    return Least(node(text), SQUARE), {"rule": rule, **step}


def counted(text, what, wanted, rule, on=SQUARE, **step):
    return SliceCount(node(text), "x", on, what, *wanted), {"rule": rule, **step}


def in_hull(x, y, rule, **step):
    return InHull(box(x=x, y=y), SAMPLES), {"rule": rule, **step}


class IrrationalRows:
    def __len__(self):
        return 1

    def exact(self, row):
        return {"x": node("sqrt(2)")}


def mixture(x, y, rows):
    return Mixture(tuple(at(x, y).items()), SAMPLES), {"rule": "rows", "rows": rows}


# name: the premise that must fail, and the goal with its step
# It is 3 at most. Its one step down is at x = 0, where y is between 0.3 and 0.30001.
TREES = subject(MODEL_FILES["trees"], {"x": [-1, 1], "y": [-1, 1]}, [{"continuous": "f"}]).envelope.terms[0].value
LOWER_HALF = box(x=(-1, 1), y=(-1, 0))


def cells(expr, codes, cuts=(), on=SQUARE, is_=GE):
    streams = (tree.pack([np.array(each, kind).tobytes()]) for each, kind in ((codes, "<i2"), (cuts, "<f8")))
    return claim(expr, "cells", on, is_, partition=Partition(*streams))


def trees_at(x, y="y"):
    return substitute(TREES, {"x": node(x), "y": node(y)})


SHAPES = subject("x", CUBE, [{"holds": "tested"}, {"holds": "close"}], **DATA).envelope.clauses
IN_HULL, NEAR = (each.kind.comparisons[0].fact for each in SHAPES)
SPACE, MIDDLE = (box(**dict.fromkeys("xyz", (-size, size))) for size in (1, Fraction(1, 10)))


def heeding(text, fact, *codes, on=SPACE, normal=(), **choices):
    normals = tree.pack([np.array(normal, "<f4").tobytes()])
    return claim(text, "data-cover", on.given(fact), **boxes(*codes), normals=normals, **choices)


def steps(text, rule, region=SQUARE, frozen=(), slope=("", 0), **parameters):
    return Steps(node(text), node(0.1), region, frozen, *slope), {"rule": rule, **parameters}


def falls(text, rule, region=SQUARE, **parameters):
    return Falls(node(text), "x", node(0.1), region), {"rule": rule, **parameters}


def on_slices(kind, text, rule, region=SQUARE, moving=("x",), **parameters):
    return SlicePoint(kind, node(text), moving, region), {"rule": rule, **parameters}


def core(low=-1, high=1):
    return node(low), node(high)


def through(text, inner, outer, low, high):
    return claim(text, "subexpression", SQUARE, node=label(inner), outer=node(outer), low=node(low), high=node(high))


def removable(text, order=1, on=SQUARE):
    step = {"rule": "removable", "node": guard("x - y"), "input": "x", "order": order, "rewriting": None}
    return Continuity(node(text), on), step


def across(text, what, count, on=SQUARE):
    return counted(text, what, (count, count), "across-switches", on)


STAIRS = staircase(node("x"), 0, 3)
STEPS = {
    # Other forms and other variables
    "part of the range": ("within-range", through("sin(x*y)", "x*y", "sin(x)", 0, 1)),
    "another function": ("same-value", through("sin(x*y)", "x*y", "x^2", -1, 1)),
    "a function with less domain": (
        "defined",
        through("sin(x*y)", "x*y", "sin(x) + sqrt(x)*(sin(x)^2 + cos(x)^2 - 1)", -1, 1),
    ),
    "a function that is negative": ("claim-on-range", through("sin(x*y)", "x*y", "sin(x)", -1, 1)),
    "a remainder of 0": ("claim-substituted", claim("x - floor(x)", "remainder", is_=GT, node=label("floor(x)"))),
    "too few steps": ("within-range", claim(node("x") - STAIRS, "remainder", node=label(STAIRS))),
    "no floor": ("part-floor", claim("x - sign(x)", "remainder", node=label("sign(x)"))),
    "the root of a square": ("some-law-applies", claim("x - sqrt(x^2)", "logarithms")),
    "a slope that is not 0": ("slope-zero", claim("x", "level", input="x", at=node(0))),
    "level between steps": ("analytic", claim("sign(x)", "level", input="x", at=node(1))),
    "level beside a pole": ("defined", claim("atan(x) + atan(1/x)", "level", box(x=(-2, -1)), input="x", at=node(1))),
    "a power that is 0": ("claim-elsewhere", claim("x^0.3 + x^0.7", "leading-power", UNIT, GT, node=label("x"))),
    "a power that is negative": ("claim-elsewhere", claim("x^3 + x^5", "leading-power", node=label("x"))),
    "a base with a zero": ("base-positive", chart("x^3 + x^5", "leading-power", node=label("x"))),
    "a pole on the surface": ("vanishes", removable("where(x == y, 1, (1 + x - y)/(x - y))")),
    "another limit": ("branches-meet", removable("where(x == y, 2, sin(x - y)/(x - y))")),
    "too low an order": ("derivative-not-zero", removable("where(x == y, 2, sin(x - y)^2/(x - y)^2)")),
    "0/0 at a corner only": (
        "vanishes",
        removable("where(x == y, 1, sin(x + y)/(x - y))", on=box(x=(0, 1), y=(-1, 0))),
    ),
    "a limit from one side": ("branches-meet", removable("where(x == y, 1, sin(abs(x - y))/(x - y))")),
    "a guard that moves": ("guard-fixed-on-slices", counted("abs(x) - 2", "roots", (0, 0), "cases", node=guard("x"))),
    "a branch with a root": ("count-on-branch", counted("x + 2*relu(y)", "roots", (1, 1), "cases", node=guard("y"))),
    "roots that meet at a kink": ("zeros-survive-surface", across("abs(x) + y/4 - 0.1", "roots", 2)),
    "a root lost in a step": ("zeros-survive-surface", across("x + sign(x)/9 + y/2 - 0.3", "roots", 1)),
    "an end that is reached": (
        "within-range",
        claim(
            "sin(x*y)",
            "subexpression",
            QUADRANT,
            GT,
            node=label("x*y"),
            outer=node("sin(x)"),
            low=node(0),
            high=node(1),
            strict=(True, False),
        ),
    ),
    "a kink that leaves": ("no-zero-crosses-face", across("abs(x - 2*y)", "minima", 1)),
    "a kink that stops being a minimum": ("zeros-survive-surface", across("abs(x) + 2*x*y + 9*x^2", "minima", 1)),
    "inflections at a kink": ("kind-first-order", across("x^2 + y*abs(x)", "inflections", 0)),
    # Tolerances
    "one line for all": ("one-input", steps("y*sign(x)", "line", input="x", point=at(0))),
    "a step along a parameter": ("input-free", steps("sign(y)", "line", frozen=("y",), input="y", point={})),
    "cells too far apart": ("branches-near", steps("y*sign(x)", "cells")),
    "steps where two joints cross": ("branches-near", steps("(sign(x) + sign(y))*0.04", "cells")),
    "a floor in a cell": ("branch-continuous", steps("floor(x + y)", "cells")),
    "slopes at a kink": ("branches-near", steps("abs(x - y)", "cells", slope=("x", 1))),
    "a fall in two steps": ("fall-allowed", falls("-0.04*(sign(x) + sign(x - 0.5))", "line", LINE)),
    "a fall that is allowed": ("fall-too-deep", falls("-x", "pair", point=at(0), places=core(0, 0.1))),
    "a drop between rising points": ("continuous", falls("x - sign(x)", "pairs", falling=True)),
    "a long fall": ("fall-allowed", falls("-x*y", "pairs")),
    "a fall on each side of a step": (
        "step-allowed",
        falls("-0.05*x - 0.04*sign(x)", "switch", node=guard("x"), direction=1, share=Fraction(1, 2)),
    ),
    "too large a share": (
        "share-in-range",
        falls("sign(x)", "switch", node=guard("x"), direction=1, share=Fraction(1)),
    ),
    # Points on slices
    "three zeros in the core": ("zeros-rise", on_slices("root", "x**3 - x/4 + y/99", "crossing", core=core())),
    "a root beside the core": ("no-other-root", on_slices("root", "x**2 - 0.25 + y/9", "crossing", core=core(0.1))),
    "a root that leaves the core": ("sign-changes", on_slices("root", "x - 2*y", "crossing", core=core())),
    "a deeper well": (
        "larger-elsewhere",
        on_slices("argmin", "(x**2 - 0.25)**2 + x*y/99", "crossing", core=core(0.4, 0.6)),
    ),
    "a maximum on each slice": ("input-free", on_slices("argmin", "y - x**2", "crossing", core=core(), side=-1)),
    "a kink in the core": ("analytic", on_slices("argmin", "x**2 - abs(x - y)", "crossing", core=core())),
    "a second inflection": (
        "curvature-kept",
        on_slices("inflection", "x**4 - x**2*(1 + y/9)", "crossing", core=core(0.2)),
    ),
    "a minimum outside the region": (
        "place-in-region",
        on_slices("argmin", "(x - y/2)**2", "crossing", cut(SQUARE, "x - y"), core=core()),
    ),
    "a slope that turns back": ("test-rises", on_slices("argmin", "x**2 - abs(x - y)", "monotone", core=core())),
    "a jump over 0": ("continuous", on_slices("root", "x + where(x < y/2, -1, 1)", "monotone", core=core())),
    "no root in a rising core": ("sign-changes", on_slices("root", "x + 2*y", "monotone", core=core())),
    "a place that is not the minimum": ("larger-elsewhere", on_slices("argmin", "abs(x - y)", "formula", place=ZERO)),
    "a place outside the range": ("place-in-range", on_slices("root", "x - 2*y", "formula", place=node("2*y"))),
    "a place that is no root": ("zero-at-place", on_slices("root", "x*x + y*y + 1", "formula", place=ZERO)),
    "a place that moves along its line": ("place-of-slice", on_slices("root", "0*x", "formula", place=node("x"))),
    "a slice with one point": ("refuted-on-slice", on_slices("root", "x - y", "slice", point=at(0))),
    "minima of a cut box": (
        "whole-lines",
        on_slices("argmin", "x**2 + y**2", "nested", cut(SQUARE, "x + y - 1"), ("x", "y"), input="y"),
    ),  # Conditions and the data's regions
    "a literal that may be undefined": (
        "node-exists",
        claim("where(x > 0, max(log(x), 0), -1)", "literal", node=label("log(x)"), signs=GE),
    ),
    "a fact that can hold": ("fact-false", claim("-1", "contradiction", cut(LINE, "x**3"), fact=0)),
    "weights that leave a tie": (
        "sum-impossible",
        claim("x", "multipliers", UNIT, GT, weights=[Fraction(k) for k in (1, 0, -1)]),
    ),
    "weights that leave an input": (
        "sum-impossible",
        claim("x", "multipliers", weights=[Fraction(k) for k in (1, 0, 0)]),
    ),
    "a bound that a row passes": ("bound-in-hull", heeding("0.79 - x", IN_HULL, HOLE, normal=(-1, 0, 0), hull=0)),
    "a plane that cuts the box": ("bound-in-hull", heeding("-1", IN_HULL, HOLE, normal=(1, 1, 1), hull=0)),
    "a leaf without a normal": ("one-entry-each", heeding("0.79 - x", IN_HULL, HOLE, hull=0)),
    "a box that leaves the hull": ("box-in-hull", heeding("-1", negated(IN_HULL), HOLE, normal=(1, 0, 0), hull=0)),
    "a hull that is none": ("fact-is-membership", heeding("-1", NEAR, HOLE, normal=(1, 0, 0), hull=0)),
    "a row's box left out": ("tree-complete", heeding("2 - x", NEAR, HOLDS, near=0)),
    "a cell beyond a row's box": ("cell-near-point", heeding("-1", negated(NEAR), near=0, cells=[-8])),
    "half a cut": ("tree-complete", heeding("-1", negated(NEAR), on=MIDDLE, near=0, cells=[6, -8])),
    "too few planes": (
        "polytope-in-hull",
        claim("-1", "planes", SPACE.given(negated(IN_HULL)), fact=0, normals=[]),
    ),
    "a vertex outside the hull": ("corner-in-hull", claim(IN_HULL.expr, "vertices", cut(SPACE, "0.9 - x**2"), GT)),
    "the outside of a hull is not convex": ("inside-of-hull", claim(IN_HULL.expr, "vertices", SPACE, ANY - GT)),
    # Tree ensembles
    "a leaf below the bound": ("box-settled", cells(TREES - 1, [-1])),
    "a leaf on a strict bound": ("box-settled", cells(TREES - Fraction(5, 4), [-1], on=LOWER_HALF, is_=GT)),
    "a leaf below a formula": ("box-settled", cells(TREES + node("x - 0.3"), [0, -1, -1], [0], LOWER_HALF)),
    "a lower bound for a claim that needs both": ("lower-bound", cells(TREES + 9, [-1], is_=EQ)),
    "a part without a code": ("tree-complete", cells(TREES - 1, [0, -1], [0.5])),
    "a cut without a place": ("tree-complete", cells(TREES - 1, [0, -1, -1])),
    "a cut along no input": ("tree-codes", cells(TREES - 1, [-2, -1, -1], [0])),
    "a cut that is no number": ("cut-inside-box", cells(TREES - 1, [0, -1, -1], [np.nan])),
    "cells without trees": ("has-ensemble", cells("x", [-1])),
    "a step down in a thin strip": ("steps-go-up", rises(TREES, "steps", SQUARE)),
    "steps that rise strictly": ("weak-order", rises(TREES, "steps", LOWER_HALF, True)),
    "steps beside a falling term": ("sum-of-ensembles", rises(TREES - var("x"), "steps", LOWER_HALF)),
    "steps of a falling operand": ("input-is-operand", rises(trees_at("-x"), "steps", LOWER_HALF)),
    "steps of two operands": ("input-is-operand", rises(trees_at("x", "x"), "steps", LOWER_HALF)),
    "steps without a value": ("defined", rises(TREES + node("sqrt(y)"), "steps", LOWER_HALF)),
    "an operand that turns": (
        "operand-monotone",
        rises(trees_at("x**2 - 0.5"), "operands", LOWER_HALF, directions=[1]),
    ),
    "an operand that falls": ("rises-with-operand", rises(trees_at("-x"), "operands", LOWER_HALF, directions=[-1])),
    "operands that rise strictly": ("weak-order", rises(TREES, "operands", LOWER_HALF, True, directions=[1])),
    "operands of one of two ensembles": (
        "one-ensemble",
        rises(TREES + 2 * trees_at("-x"), "operands", LOWER_HALF, directions=[1]),
    ),
    "a step down beyond the tolerance": (
        "fall-allowed",
        (Falls(TREES, "x", node(0.49), SQUARE), {"rule": "ensembles"}),
    ),
    "a segment without a jump": (
        "jump-on-segment",
        (Continuity(TREES, SQUARE), {"rule": "segment", "input": "x", "point": at(1), "places": (node(0.5), node(1))}),
    ),
    "a constant that steps": ("value-constant", (Continuity(TREES, SQUARE), {"rule": "constant", "value": node(3)})),
    "one side of an equation": ("bound-on-each-side", claim("x", "both-sides", UNIT, EQ)),
    # Sign claims
    "a witness that satisfies the claim": ("sign-violated", claim("x", "witness", UNIT, point=at(0))),
    "a witness outside the box": ("point-in-region", claim("x", "witness", UNIT, point=at(-1))),
    "a witness outside the facts": ("point-in-region", claim("x", "witness", cut(LINE, "x**3"), point=at(-1))),
    "a witness that is no number": ("real-number", claim("x", "witness", UNIT, point={"x": ZERO**-1 - ZERO**-2})),
    "an unsettled box": ("box-settled", claim("x", "cover", **boxes(HOLDS))),
    "an unsettled lower half": ("box-settled", claim("x", "cover", **boxes(0, HOLDS, HOLDS))),
    "an unsettled upper half": ("box-settled", claim("-x", "cover", **boxes(0, HOLDS, HOLDS))),
    "a box that is partly inside": ("box-settled", claim("x", "cover", cut(LINE, "x**3 + 0.5"), **boxes(OUTSIDE))),
    "a box that touches the region": ("box-settled", claim("-1 - x**2", "cover", cut(UNIT, "-x**3"), **boxes(OUTSIDE))),
    "no tree": ("tree-complete", claim("x", "cover", **boxes())),
    "an end that rounds inward": ("box-settled", claim("x + 1/3 - 1e-30", "cover", THIRD, **boxes(HOLDS, bits=128))),
    "the wrong face": ("box-settled", claim("x", "cover", **boxes(FACE, HIGH, HOLDS))),
    "the wrong face of a fall": ("box-settled", claim("-x", "cover", **boxes(FACE, LOW, HOLDS))),
    "a false face": ("box-settled", claim("x", "cover", **boxes(FACE, LOW, HOLDS))),
    "a face without a slope": ("box-settled", claim("x", "cover", **boxes(FACE, HIGH, HOLDS, order=0))),
    "a face for an equation": ("box-settled", claim("x", "cover", UNIT, EQ, **boxes(FACE, LOW, HOLDS))),
    "a face for a nonzero": ("box-settled", claim("x", "cover", LINE, NE, **boxes(FACE, LOW, HOLDS))),
    "a face across a jump": ("box-settled", claim("x + 1 - 9*(x > 0)", "cover", **boxes(FACE, LOW, HOLDS))),
    "a face that a fact cuts off": (
        "box-settled",
        claim("x", "cover", cut(LINE, "x**3 + 0.5"), **boxes(FACE, LOW, OUTSIDE)),
    ),
    "a face of two inputs": ("box-settled", claim("x + y + 0.5", "cover", SQUARE, **boxes(FACE, KEEP, HIGH, HOLDS))),
    "a face in a hole": (
        "no-face-beside-holes",
        claim("x", "cover", THIRD, **boxes(FACE, LOW, HOLE, holes=BESIDE_THIRD)),
    ),
    "a box that overhangs its hole": ("box-in-hole", claim("x", "cover", **boxes(HOLE, holes=[[[0.0, 1.0]]]))),
    "a false hole": ("claim-on-hole", claim("x", "cover", **boxes(HOLE, holes=[[[-1.0, 1.0]]]))),
    "a lower bound for an equation": (
        "linear-lower-bound",
        claim("x + 2", "cover", LINE, EQ, **boxes(HOLDS, linear=True)),
    ),
    "a negative lower bound": ("box-settled", claim("x + 1 - 1e-6", "cover", **boxes(HOLDS, linear=True))),
    "a line across steps": ("pieces", claim("x - floor(x) - 0.25", "line", box(x=(0.5, 1.5)))),
    "a line along a power of 0": ("pieces", claim("relu(x - 5)**(0.01 - (x - 0.5)**2)", "line", LINE, GT)),
    "a false lower part": ("claim-below", claim("x", "split", input="x", at=node(0))),
    "a false upper part": ("claim-above", claim("-x", "split", input="x", at=node(0))),
    "a false place of splitting": ("claim-below", claim("x**2", "split", LINE, GT, input="x", at=node(0))),
    "a face for an identity": ("lower-bound", claim("x", "face", UNIT, EQ, input="x", end="low")),
    "a fall from the face": ("rises-from-face", claim("-x", "face", UNIT, input="x", end="low")),
    "a fall from the upper face": ("rises-from-face", claim("x - 1", "face", UNIT, input="x", end="high")),
    "a negative face": ("claim-on-face", claim("x", "face", input="x", end="low")),
    "a face at 0": ("claim-on-face", claim("x", "face", UNIT, GT, input="x", end="low")),
    "a level start from an open face": (
        "rises-from-face",
        claim("relu(x - 0.5)", "face", cut(UNIT, "x", GT), GT, input="x", end="low"),
    ),
    "a face that misses a part": ("claim-on-face", claim("x", "face", cut(LINE, "x**3 + 0.5"), input="x", end="low")),
    "0 is not positive": ("zero-allowed", claim("sin(x)**2 + cos(x)**2 - 1", "identity", LINE, GT)),
    "no identity": ("vanishes", claim("x", "identity")),
    "a negative scale": ("product-allowed", claim("-x**2", "factors", rewriting=None, signs=[[-1, 0, 1]])),
    "a false factor": ("sign-of-factor", claim("x**3", "factors", rewriting=None, signs=[[0, 1]])),
    "an odd power": ("product-allowed", claim("x**3", "factors", rewriting=None, signs=[[-1, 0, 1]])),
    "terms of both signs": ("sum-allowed", claim("x - 2", "terms", UNIT, signs=[[0, 1], [-1]])),
    "a false term": ("sign-of-term", claim("x + 0.5", "terms", signs=[[0, 1], [1]])),
    "a part that is undefined": ("part-defined", claim("x", "parts", parts=[node("x**1.5/2")], signs=[[0, 1]] * 2)),
    "a part that is a logarithm": (
        "part-defined",
        claim("x", "parts", parts=[node("exp(log(x))/2")], signs=[[0, 1]] * 2),
    ),
    "equal squares": ("lower-bound", claim("abs(x) - x", "squares", LINE, EQ, larger=[0], everywhere=True)),
    "equal squares, the other way": (
        "lower-bound",
        claim("abs(x) - x", "squares", LINE, EQ, larger=[1], everywhere=True),
    ),
    "the square of a negative": ("larger-not-negative", claim("x", "squares", larger=[0], everywhere=True)),
    "a smaller square": ("claim-on-squares", claim("abs(x) - 1", "squares", larger=[0], everywhere=False)),
    "a factor of either sign": (
        "product-allowed",
        claim("(x - y)*y", "given", cut(SQUARE, "x - y"), fact=0, signs=sorted(ANY)),
    ),
    "a false cofactor": ("sign-of-cofactor", claim("(x - y)*y", "given", cut(SQUARE, "x - y"), fact=0, signs=[0, 1])),
    "a division by the fact": (
        "cofactor-defined",
        claim("1 + x**2", "given", cut(SQUARE, "x*y", EQ), EQ, fact=0, signs=sorted(ANY)),
    ),
    "an undefined twin": (
        "twin-defined",
        claim("sqrt(x) - 5", "outer", UNIT, node=label("sqrt(x)"), at=node("-1 - x**2")),
    ),
    "a twin that is another operation": (
        "same-function",
        claim("y - x**3", "outer", box(x=(-1, 0), y=(-1, -0.5)), node=label("x**3"), at=node("y**(1/3)")),
    ),
    "a twin outside the domain": (
        "twin-defined",
        claim("sqrt(x) - 5", "outer", UNIT, node=label("sqrt(x)"), at=node(-1)),
    ),
    "a twin that differs": ("difference-of-values", claim("exp(x) - 5", "outer", node=label("exp(x)"), at=node(-2))),
    "arguments out of order": ("arguments-in-order", claim("exp(x) - 1", "outer", node=label("exp(x)"), at=node(0))),
    "a falling function": (
        "arguments-in-order",
        claim("acos(x) - pi/2", "outer", UNIT, node=label("acos(x)"), at=node(0)),
    ),
    "a negative weight": ("arguments-in-order", claim("1 - exp(x)", "outer", UNIT, node=label("exp(x)"), at=node(0))),
    "a falling power": (
        "arguments-in-order",
        claim("x**-0.5 - 1", "outer", box(x=(1, 2)), node=label("x**-0.5"), at=node(1)),
    ),
    "an even power": ("strictly-monotone", claim("x**2 - 1", "outer", node=label("x**2"), at=node(-1))),
    "a part that is not constant": (
        "part-constant",
        claim("sin(x) + 0.5", "constant", node=label("sin(x)"), value=node(0)),
    ),
    "a false claim about a constant part": (
        "claim-substituted",
        claim("x + x*y", "constant", cut(SQUARE, "x*y", EQ), node=label("x*y"), value=node(0)),
    ),
    "a false branch": ("claim-on-branches", claim("x*abs(x + 5)", "branches")),
    "a switch that takes two branches": ("some-switch-fixed", claim("0.5 - (x > 0)", "branches")),
    "a false case": ("claim-in-case", claim("abs(x) - 0.5", "cases", node=guard("x"))),
    "cases of a guard that falls": ("claim-in-case", claim("where(-2*x > 0, x, -x)", "cases", node=guard("x"))),
    "a false case on the switch": ("claim-in-case", claim("where(x == 0, -1, 1)", "cases", node=guard("x"))),
    "a false first slope": ("claim-for-each-side", claim(BOTH_SLOPES, "choice", UNIT, node=label(BOTH_SLOPES.args[2]))),
    "a false last slope": (
        "claim-for-each-side",
        claim(-BOTH_SLOPES, "choice", box(x=(-1, 0)), node=label(BOTH_SLOPES.args[2])),
    ),
    "a short shear": (
        "within-reach",
        claim("0.5 - x + y", "shear", cut(SQUARE, "x - y"), input="x", fact=0, reach=node(0.25)),
    ),
    "a short shear downward": (
        "within-reach",
        claim("0.5 + x - y", "shear", cut(SQUARE, "y - x"), input="x", fact=0, reach=node(0.25)),
    ),
    "a false sheared claim": (
        "claim-sheared",
        claim("0.5 - x + y", "shear", cut(SQUARE, "x - y"), input="x", fact=0, reach=node(2)),
    ),
    "an input sheared by itself": (
        "other-inputs",
        claim("0.5 - x", "oblique", shears=[Shear("x", {"x": Fraction(-1)})]),
    ),
    "a false oblique claim": (
        "claim-sheared",
        claim("1.9 - x + y", "oblique", SQUARE, shears=[Shear("x", {"y": Fraction(-1)})]),
    ),
    "contact for an equation": ("lower-bound", claim("x**2", "contact", LINE, EQ, point=at(0))),
    "contact with a dome": ("hessian-positive-definite", claim("-x**2", "contact", point=at(0))),
    "contact for a strict bound": ("least-value-allowed", claim("x**2", "contact", LINE, GT, point=at(0))),
    "contact on a slope": ("no-way-down", claim("x**2 - 0.2", "contact", point=at(0.5))),
    "contact at the higher end": ("no-way-down", claim("x**2 - 0.2", "contact", point=at(1))),
    "contact with a line of zeros": (
        "least-value-allowed",
        claim("x**2", "contact", cut(SQUARE, "x - y", NE), GT, point=at(0)),
    ),
    "a constraint that is elsewhere": (
        "constraint-active",
        claim("x**2 - 0.2", "contact", point=at(0.5), multipliers=first(1, 0)),
    ),
    "a constraint that pulls": (
        "sign-of-multiplier",
        claim("x**2 + x", "contact", point=at(-1), multipliers=first(-1, 0)),
    ),
    "a constraint with a cusp": (
        "constraint-smooth",
        claim(
            "x**2 - sqrt(x)/2",
            "contact",
            cut(cut(UNIT, "sqrt(x)"), "sqrt(x) - 0.6"),
            point=at(0),
            multipliers=first(-0.5, -1),
        ),
    ),
    # Charts
    "a root outside": ("root-inside", (Root(node("x**2 - 1"), "x", node(0), node(2)), {"rule": "at", "at": node(-1)})),
    "a root on the end": (
        "root-inside",
        (Root(node("x**2 - x"), "x", node(0), node(2)), {"rule": "at", "at": node(0)}),
    ),
    "no root": ("value-zero", (Root(node("x**2 - 1"), "x", node(0), node(2)), {"rule": "at", "at": node(1.5)})),
    "a cell with zeros": ("derivative-not-zero", chart("x**2 - 0.25", "cells", **boxes(ORDER))),
    "a cell with a turn": ("derivative-not-zero", chart("x**2 - 0.25", "cells", **boxes(ORDER + 1))),
    "cells too small to name": (
        "cell-end-exact",
        chart(var("x") + var("x") ** 3 - TINY / 4, "cells", (0, TINY), **boxes(0, ORDER + 1, ORDER, bits=128)),
    ),
    "a chart that is not 0": ("vanishes", chart("sin(x)", "identity")),
    "a chart with two signs": ("one-sign", chart("sin(x)", "signed", side=1)),
    "cuts that start late": ("cuts-span-interval", parted("x**2 - 0.25", 0, 1)),
    "cuts that end early": ("cuts-span-interval", parted("x**2 - 0.25", -1, 0)),
    "a root counted twice": ("cuts-in-order", parted("x**2 - 0.25", -1, 0, 0.5, 0.5, 1)),
    "three roots between two cuts": ("at-most-one-root", parted("x**3 - x/4", -1, 1)),
    # Monotonicity
    "a pair in reverse": ("places-in-order", rises("x", "pair", point={}, places=[node(1), node(0)])),
    "a pair that is one point": (
        "places-in-order",
        rises("x", "pair", LINE, True, point={}, places=[node(0), node(0)]),
    ),
    "a pair that rises": ("values-out-of-order", rises("x", "pair", point={}, places=[node(0), node(1)])),
    "a level pair": ("values-out-of-order", rises("relu(x)", "pair", point={}, places=[node(-1), node(0)])),
    "a pair across a gap": (
        "segment-in-region",
        rises("x - 2*sign(x)", "pair", cut(LINE, "x**2 - 0.25"), point={}, places=[node(-1), node(1)]),
    ),
    "a pair across an undefined fact": (
        "facts-defined-on-segment",
        rises("x - 2*sign(x)", "pair", cut(LINE, "sqrt(x**2 - 0.25)"), point={}, places=[node(-1), node(1)]),
    ),
    "a line across a step down": ("jumps-go-up", rises("x - sign(x)", "line")),
    "a line across a pole": ("defined", rises("-1/x", "line")),
    "a slope across a jump": ("continuous", rises("x - sign(x)", "slope")),
    "a negative slope": ("sign-of-slope", rises("x**2", "slope")),
    "a slope of 0 is not positive": ("sign-of-slope", rises("relu(x)", "slope", LINE, True, positive=True)),
    "a level face": ("slope-exists", rises("sqrt(x*y)", "slope", QUADRANT, True, positive=True)),
    "a region without an interior": ("slope-exists", rises("y**(x + 1) - x", "slope", cut(QUADRANT, "-sign(y)"))),
    "a stretch on an edge": ("slope-exists", rises("sqrt(relu(x)) - x/9", "slope")),
    "a level stretch, by its value": ("order-in-range", rises("relu(x) + 1", "slope", LINE, True, order=0)),
    "a level stretch, by its curvature": ("higher-derivative-not-zero", rises("relu(x)", "slope", LINE, True, order=2)),
    "a level stretch, by the ends": ("analytic", rises("relu(x)", "slope", LINE, True)),
    "ends outside the region": ("whole-lines", rises("relu(x)", "slope", cut(SQUARE, "-x*(y + 2) - 0.5"), True)),
    "equal ends": ("ends-differ", rises("y", "slope", SQUARE, True)),
    "not level": ("nothing-changes", rises("-x", "level")),
    "level is not strict": ("nothing-changes", rises("y", "level", SQUARE, True)),
    "level, but undefined": ("defined", rises("sqrt(y)", "level", SQUARE)),
    "a falling step": ("terms-rise", rises("x - sign(x)", "terms")),
    "a falling rest": ("rest-rises", rises("sign(x) - x", "terms")),
    "steps are not strict": ("rest-rises", rises("sign(x)", "terms", LINE, True)),
    "an undefined chain": ("defined", rises("sqrt(x)", "chain", sign=1)),
    "a factor of both signs": ("sign-of-factor", rises("y*exp(x)", "chain", SQUARE, sign=1)),
    "a factor that may be 0": ("sign-of-factor", rises("y*exp(x)", "chain", QUADRANT, True, sign=1)),
    "a falling argument": ("argument-rises", rises("exp(x**2)", "chain", sign=1)),
    "a falling outer function": ("argument-rises", rises("acos(x)", "chain", sign=1)),
    "an undefined guard": ("defined", rises_across("where(sqrt(y) > 0.5, x, 2*x)", "sqrt(y) - 0.5", SQUARE)),
    "a falling branch of a fixed guard": ("branch-rises", rises_across("abs(y) - x", "y", SQUARE)),
    "a guard that jumps": ("guard-continuous", rises_across("where(sign(x) + 0.5 > 0, x - 5, x)", "sign(x) + 0.5")),
    "a guard that turns": ("guard-monotone", rises_across("where(x**2 > 0.25, x + 1, x)", "x**2 - 0.25")),
    "a step down onto the surface": ("step-onto-surface", rises_across("where(x >= 0, x - 1, x)", "x")),
    "a step down from the surface": ("step-off-surface", rises_across("where(x > 0, x - 1, x)", "x")),
    "a falling branch": ("branch-rises", rises_across("abs(x)", "x")),
    "a fall along the surface": (
        "rises-on-surface",
        rises_across("9*sign(relu(x)) + where(relu(x) == 0, -x, 0)", "relu(x)"),
    ),
    # Convexity
    "a triple on the chord": (
        "above-chord",
        convex("abs(x)", "triple", point={}, places=[node(0), node(0.5), node(1)]),
    ),
    "a line across a concave kink": ("breaks-bend-up", convex("x**2 - abs(x)", "line")),
    "a falling slope": ("slope-rises", convex("-x**2", "slope")),
    "an undefined term": ("defined", convex("x**2 + sqrt(y)", "terms", SQUARE)),
    "a concave term": ("terms-convex", convex("x**2 - x**4", "terms")),
    "a concave candidate": ("arguments-convex", convex("abs(x**2 - 0.25)", "chain", sign=1)),
    "a minimum": ("arguments-convex", convex("-abs(x)", "chain", sign=-1)),
    "a power of a negative base": ("base-not-negative", convex("x**3", "chain", sign=1)),
    "the root of a dome": ("root-bends-up", convex("(2 - x**2)**0.5", "chain", sign=1)),
    "a power turned over": ("power-bends-up", convex("-x**2", "chain", UNIT, sign=-1)),
    "the root of a kink": ("base-analytic", convex("sqrt(exp(-abs(x)))", "chain", sign=1)),
    "a concave root": ("root-bends-up", convex("sqrt(x)", "chain", UNIT, sign=1)),
    # Continuity
    "a pole": ("defined", continuous("1/x", "composed")),
    "an inner jump": ("parts-continuous", continuous("sign(x) + x", "composed")),
    "a guard with a jump": (
        "guard-continuous",
        continuous("where(sign(x) + 0.5 > 0, 1, 0)", "switch", node=guard("sign(x) + 0.5")),
    ),
    "no value on the surface": ("value-on-surface", continuous("where(x == 0, 1/x, 0)", "switch", node=guard("x"))),
    "a jump in a branch": (
        "branch-continuous",
        continuous("where(x > 0, x*sign(x - 0.5), 0)", "switch", node=guard("x")),
    ),
    "branches apart on the left": ("branches-meet", continuous("where(x < 0, 1, 0)", "switch", node=guard("x"))),
    "branches apart on the right": ("branches-meet", continuous("where(x > 0, 1, 0)", "switch", node=guard("x"))),
    # Stationary points and minima
    "a pit": (
        "continuous",
        (
            Stationary(node("where(x**2 + y**2 == 0, x - 9, x)"), SQUARE),
            {"rule": "isolate", **boxes(HOLDS), "points": []},
        ),
    ),
    "a boundary where a fact jumps": ("facts-continuous", isolated("x**2 + y**2", on=cut(SQUARE, "sign(x) + 0.5", GT))),
    "one point in two holes": ("holes-disjoint", isolated("x**2 + y**2", copies=2)),
    "a point that is not stationary": ("gradient-zero", isolated("x**2 + y**2", (0.1, 0))),
    "a saddle with a kink": (
        "analytic",
        isolated("max(0, -x) + x**3 - y**2", on=box(x=(-0.5, 0.5), y=(-1, 1)), rays=((-1, 0), (0, 1))),
    ),
    "a saddle with a slope": ("gradient-zero", isolated("x + x**3 + y**4")),
    "a saddle that is not alone": ("only-stationary-point", isolated("x**3 + y**2*(y - 0.5)**2")),
    "a ray that stands still": ("ray-moves", isolated("x**4 + y**4", rays=((1, 0), (0, 0)))),
    "two rays that rise": ("rays-rise-and-fall", isolated("x**4 + y**4")),
    "a minimum on an edge": ("slope-exists", isolated("sqrt(relu(-1 - x**2 - y**2)) - x**4 - y**4", kind="minima")),
    "a minimum as a maximum": ("sign-of-outward-slope", isolated("x**4 + y**4", kind="maxima")),
    "a valley as a minimum": ("sign-of-outward-slope", isolated("x**4 + relu(y)**4", kind="minima")),
    "not the least": ("greater-elsewhere", least("x**2 + y**2", "only", point=at(0.5))),
    "not the only least": ("greater-elsewhere", least("x**2 + relu(y)", "only", point=at(0))),
    "a tie with itself": ("points-differ", least("x**2 + y**2", "tie", points=[at(0), at(0)])),
    "a tie between unequals": ("values-equal", least("x**2 + y**2", "tie", points=[at(0), at(1)])),
    "a tie that is not least": ("value-least", least("x**2 + y**2", "tie", points=[at(-1), at(1)])),
    # Counts on every slice
    "no root, where one is wanted": ("count-allowed", counted("x + y + 5", "roots", (1, 1), "none")),
    "a root on some slices": ("no-zero", counted("x + y + 1.5", "roots", (0, 0), "none")),
    "a saddle on every slice": ("no-zero", counted("x**3 + y", "saddles", (0, 0), "none")),
    "an inflection on every slice": ("convex", counted("x**3 + y", "inflections", (0, 0), "none")),
    "a minimum on every slice": ("strictly-monotone", counted("x**2 + y", "minima", (0, 0), "none")),
    "level slices": ("strictly-monotone", counted("relu(x) + y", "minima", (0, 0), "none")),
    "a minimum of its own kind": ("sign-of-curvature", counted("x**2 + y", "minima", (0, 0), "other-kind")),
    "a minimum at a kink": ("analytic", counted("abs(x) + x/2 + y", "minima", (0, 0), "other-kind")),
    "roots of another kind": ("kind-stationary", counted("x + y", "roots", (0, 0), "other-kind")),
    "no maximum, where one is wanted": ("count-allowed", counted("x**2 + y", "maxima", (1, 1), "other-kind")),
    "a root that leaves through a face": (
        "no-zero-crosses-face",
        counted("x - 2*y", "roots", (1, 1), "continuation", collar=Fraction(0)),
    ),
    "a minimum that leaves through a collar": (
        "no-zero-in-collar",
        counted("(x - 2*y)**2", "minima", (1, 1), "continuation", collar=Fraction(1, 8)),
    ),
    "two roots that merge": (
        "zeros-simple",
        counted("x**2 - 0.2 + y/2", "roots", (2, 2), "continuation", collar=Fraction(0)),
    ),
    "a wrong count on every slice": (
        "count-allowed",
        counted("x - y/2", "roots", (2, 2), "continuation", collar=Fraction(0)),
    ),
    "slices that a fact removes": (
        "whole-lines",
        counted("x - y/2", "roots", (1, 1), "continuation", cut(SQUARE, "x**3 - y + 0.5"), collar=Fraction(0)),
    ),
    "a box that a fact cuts": (
        "plain-box",
        counted("x - y", "roots", (1, 1), "continuation", cut(SQUARE, "y**3 + y"), collar=Fraction(0)),
    ),
    "collars that overlap": (
        "collar-in-range",
        counted("x - y/2", "roots", (1, 1), "continuation", collar=Fraction(-1)),
    ),
    "a kink across the slices": (
        "core-analytic",
        counted("x - sign(y)/2", "roots", (1, 1), "continuation", collar=Fraction(0)),
    ),
    "too many roots on every slice": (
        "count-allowed",
        counted("x - y/2", "roots", (0, 0), "continuation", collar=Fraction(0)),
    ),
    "a value that jumps at the end": (
        "analytic-at-ends",
        counted("x + y/9 - (x >= 1)*(1 + y/9)", "roots", (0, 1), "rolle", order=1),
    ),
    "no derivative at all": ("order-in-range", counted("x + y", "roots", (0, 1), "rolle", order=0)),
    "two roots for one": ("zeros-cross-one-way", counted("x**2 - 0.5 + y/9", "roots", (0, 1), "rolle", order=1)),
    "three roots for two": ("derivative-not-zero", counted("x**3 - x/2 + y/99", "roots", (0, 2), "rolle", order=2)),
    "a bound that is too high": ("count-allowed", counted("x**2 - 0.5 + y/9", "roots", (0, 1), "rolle", order=2)),
    "no crossing, where one is wanted": ("count-allowed", counted("x + y + 5", "roots", (1, 1), "rolle", order=1)),
    "a positive low end": ("sign-at-low-end", counted("x + y + 5", "roots", (1, 1), "rolle", order=1, crossing=1)),
    "a negative high end": ("sign-at-high-end", counted("x + y - 5", "roots", (1, 1), "rolle", order=1, crossing=1)),
    "a maximum as a minimum": (
        "crossing-of-kind",
        counted("y - x**2", "minima", (1, 1), "rolle", order=1, side=-1, crossing=-1),
    ),
    "a minimum as a saddle": (
        "kind-changes-sign",
        counted("y + x**2", "saddles", (1, 1), "rolle", order=1, crossing=1),
    ),
    "a slice in two parts": (
        "whole-lines",
        counted("x**3 - x/4 + y/99", "roots", (0, 1), "rolle", cut(SQUARE, "x**2 - 0.2"), order=1),
    ),
    "a stretch of zeros": (
        "derivative-not-zero",
        (IsolatedZeros(node("relu(x)"), "x", LINE), {"rule": "derivative", "order": 1}),
    ),
    "a stretch of zeros with no slope": (
        "slope-exists",
        (IsolatedZeros(node("sqrt(x*y + y^2)"), "x", QUADRANT), {"rule": "derivative", "order": 1}),
    ),
    # Regions and data
    "a point that is no segment": (
        "has-segment",
        (Inhabited("x", cut(LINE, "-x**2")), {"rule": "point", "point": at(0)}),
    ),
    "a margin above the least value": (
        "lower-bound",
        (Infimum(node("x**2 + 1"), LINE, ZERO), {"rule": "bracket", "point": at(1), "low": node(1.5)}),
    ),
    "a region that is not empty": ("region-empty", (Inhabited(None, cut(LINE, "-x**2")), {"rule": "empty"})),
    "a negative share of a row": ("weights-not-negative", mixture(3, 0, [0, 1])),
    "rows that mix to another point": ("rows-combine-to-point", mixture(0, 3, [0, 1])),
    "a negative share, at an irrational point": ("weights-not-negative", mixture("pi", 0, [0, 1])),
    "rows that miss an irrational point": ("rows-combine-to-point", mixture(0, "pi", [0, 1])),
    "a row used twice": ("rows-independent", mixture(0, 0, [0, 0, 1])),
    "rows that are not rational": (
        "rational-data",
        (Mixture((("x", node(1)),), IrrationalRows()), {"rule": "rows", "rows": [0]}),
    ),
    "a corner outside": ("corner-in-hull", in_hull((0, 3), (0, 0), "corners")),
    "a plane through a row": ("rows-behind-plane", in_hull((0, 2), (0, 0), "plane", point=at(2), normal=ALONG_X)),
    "a corner below the limit": ("corners-allowed", claim(f"{HAT} - 1e-30", "corners")),
    "a root between two corners": ("corners-allowed", claim(f"{HAT} - 0.5", "corners", is_=NE)),
    "a concave cell that is 0 at its corners": (
        "corners-allowed",
        claim(f"0.5 - abs({HAT} - 0.5)", "corners", is_=frozenset([0])),
    ),
    "a convex cell": ("form-on-cells", claim(f"abs({HAT} - 0.5) - 0.5", "corners")),
    "a cell of degree 2": ("form-on-cells", claim(f"{HAT}*x", "corners", UNIT, frozenset([0]))),
    "a cubic that overshoots": ("form-on-cells", claim("spline(x, [-1, 0, 0.5, 1], [0, 0, 0, 1])", "corners")),
    "a table of a product": ("arguments-affine", claim(HAT.replace("(x", "(x*y"), "corners", SQUARE)),
    "a step that is lower only beside its break": ("corners-allowed", claim(f"{STEP} - x - 0.75", "corners", UNIT)),
    "a step whose break has the lower value": (
        "claim-on-half",
        claim(f"{STEP} - 2", "halves", node=label(STEP), axis=0),
    ),
    "corners that fall": ("corners-in-order", rises(HAT, "corners")),
    "corners that are level": ("corners-in-order", rises(f"{HAT} + x", "corners", strictly=True)),
    "steps that are strict only at their breaks": ("continuous", rises(STEP, "corners", strictly=True)),
    "corners that bend down": ("corners-bend-up", convex(HAT, "corners")),
    "a step taken for a continuous table": ("continuous-operation", continuous(STEP, "table")),
    "a table of a step": ("parts-continuous", continuous("pchip(sign(x)/2, [-1, 0, 1], [0, 1, 3])", "table")),
    "a least corner outside the region": (
        "plain-box",
        (Least(-node(HAT), cut(LINE, "x**2 - 0.5")), {"rule": "corners"}),
    ),
    "peaks on some slices only": (
        "same-signs",
        (SliceCount(node(f"{HAT}*y + x/2"), "x", SQUARE, "maxima", 0, 0), {"rule": "corners"}),
    ),
    "a step over 0": (
        "continuous",
        (SliceCount(node("x + sign(x - 0.5)*9 + y/9"), "x", SQUARE, "roots", 1, 1), {"rule": "monotone", "side": 1}),
    ),
    "a rise that ends below 0": (
        "sign-at-high-end",
        (SliceCount(node("x - 1 + y/9"), "x", SQUARE, "roots", 1, 1), {"rule": "monotone", "side": 1}),
    ),
    "roots at a turn": (
        "monotone-through-roots",
        (SliceCount(node(f"{HAT} - 1 + y/2"), "x", SQUARE, "roots", 0, 0), {"rule": "crossings"}),
    ),
    "a root that leaves at an end": (
        "count-allowed",
        (SliceCount(node(f"{HAT} + y/2"), "x", SQUARE, "roots", 2, 2), {"rule": "crossings"}),
    ),
    "a plane between the rows": ("rows-behind-plane", in_hull((0, 2), (0, 0), "plane", point=at(1), normal=ALONG_X)),
}
