"""Verdicts on floating-point code, against NumPy's arithmetic, onnxruntime and compiled C."""

from decimal import Decimal
from fractions import Fraction
from itertools import product
from random import Random

import numpy as np
import pytest

from envelope_cli.errors import InputError
from envelope_cli.estimate import estimate
from envelope_cli.exact.region import Region, Span
from envelope_cli.expr.graph import const
from envelope_cli.formula.program.formats import FLOAT16, FLOAT32
from envelope_cli.formula.program.implementation import computed
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.clauses.obligations import Obligation
from envelope_cli.kernel.proof import tree
from envelope_cli.kernel.rounding import values
from envelope_cli.kernel.rounding.code import Code
from envelope_cli.kernel.rounding.compiler import Steps
from envelope_cli.kernel.rounding.ranges import ranges
from envelope_cli.kernel.rules.floating_point.code import ComputedSign, Finite, RoundingError
from envelope_cli.kernel.rules.floating_point.code_measures import Deviation
from envelope_cli.kernel.rules.floating_point.code_partition import EACH
from tests.support import tree_models
from tests.support.biased_search import steered_search
from tests.support.code_steps import MONOTONE, cover, margin, witness
from tests.support.crafted_steps import node
from tests.support.onnx_graphs import Builder
from tests.support.proving import check, search, subject
from tests.tools import compiled_code

UNIT, SQUARE = {"x": [0, 1]}, {"x": [0, 1], "y": [0, 1]}
NETWORK_INPUTS = dict.fromkeys("abc", (-1, 1))


def decided(model, inputs, clause, implementation="float32", **sections):
    case = subject(model, inputs, [clause], implementation=implementation, **sections)
    findings = check(case, search(case, 0.02))
    return findings.defined, findings.clauses["c1"]


def within(limit, of="f"):
    return {"rounding": of, "within": limit}


@pytest.mark.skipif(not compiled_code.COMPILER, reason="needs gcc")
def test_compiled_formulas_stay_inside_their_bounds():
    tally = compiled_code.check(80)
    assert tally["errors"] > 3000
    assert tally["emulated"] > 700


@pytest.mark.parametrize(
    ("model", "inputs", "clause", "cause"),
    [
        ("min(1, max(0, 0.3*x*y - 0.1))", {"x": [-5, 5], "y": [-5, 5]}, {"holds": "0 <= f <= 1"}, "code_holds"),
        ("(x - y)^2 + (x*y - 0.3)^2", SQUARE, {"holds": "f >= 0"}, "code_holds"),
        ("where(3*x*y < 0.5, 0.5, where(3*x*y > 1, 1, 3*x*y))", SQUARE, {"holds": "0.5 <= f <= 1"}, "code_holds"),
        ("x/(x + y)", {"x": [1, 2], "y": [0, 1]}, {"holds": "f <= 1"}, "code_holds"),
        ("where(x - y > 0, sqrt(x - y), 0)", SQUARE, {"holds": "f >= 0"}, "code_holds"),
        ("1/(1 + exp(-x))", {"x": [-200, 200]}, {"holds": "0 <= f <= 1"}, "code_holds"),
        ("1/(1 + exp(-x))", {"x": [-200, 200]}, {"holds": "f > 0"}, "code_violates"),
        ("1/(1 + exp(-x))", {"x": [-200, 200]}, {"holds": "f > 0", "real": True}, "comparisons_hold"),
        ("0.1*x", UNIT, {"holds": "f(1) <= 0.1"}, "code_violates"),
        ("0.1*x", UNIT, {"holds": "d(f, x) <= 0.1"}, "comparisons_hold"),
        ("0.1*x", UNIT, {"holds": "f <= 0.1 or x < 0.5"}, "code_fails"),
        ("x*y", SQUARE, {"holds": "sqrt(f - x*y) >= 0"}, "undefined_for_code"),
        ("1/(x*x)", {"x": [1e-25, 1]}, {"holds": "f > 0"}, "not_finite"),
        ("2*x - y", {"x": [1, 2], "y": [2, 4]}, within(0), "rounding_within"),
        ("where(x < 0.1, y, y + 1)", SQUARE, within(1e-6), "rounding_within"),
        ("where(x <= 0.1, y, y + 1)", SQUARE, within(0.5), "rounding_exceeded"),
        ("where(0.3*x + y < 0.7, y*(0.3*x + y), 0.7*y)", SQUARE, within(5e-7), "rounding_within"),
        ("nearest(x, [0, 0.2, 1], [0, 0.7, 0])", UNIT, within(0.5), "rounding_exceeded"),
        ("y*pchip(x*y, [0, 0.1, 0.3, 1], [0, 0.7, 0.9, 0])", SQUARE, within(1e-6), "rounding_within"),
    ],
)
def test_a_claim_about_code(model, inputs, clause, cause):
    assert decided(model, inputs, clause)[1].cause == cause


@pytest.mark.parametrize("claim", ["x < 1 or f(x - 1) >= 0", "where(x >= 1, f(x - 1), 0) >= 0"])
def test_a_call_that_is_not_made_refutes_nothing(claim):
    assert decided("sqrt(x)", {"x": [0, 2]}, {"holds": claim})[1].verdict != "refuted"


def test_a_call_that_is_made_must_be_finite():
    clause = {"holds": "where(x >= 0, f(1e30), 1) > 0", "over": UNIT}
    assert decided("x*x", {"x": [0, 1e30]}, clause)[1].cause == "not_finite"


def test_a_knot_that_rounds_into_the_cell_before_counts_with_that_slope():
    model, inputs = "2*interp(x, [-3, 0.3, 1], [1024, 0, 0])", {"x": ["0.29999999999999998", 1]}
    assert decided(model, inputs, within(1e-15), "float64")[1].verdict == "refuted"


def test_definitions_and_regions_use_the_computed_output():
    sections = {"define": {"g": "10*f"}, "regions": {"low": "g <= 1"}}
    assert decided("0.1*x", UNIT, {"holds": "low"}, **sections)[1].verdict == "refuted"


def test_each_output_has_its_own_bound():
    model, clause = "u = 2*x\nw = u/3", {"holds": "abs(3*w - u) < 2e-7"}
    defined, found = decided(model, UNIT, clause, outputs=["u", "w"])
    assert [float(part.values["bound"].bounds[1]) > 0 for part in defined.parts] == [False, True]
    assert found.cause == "code_holds"


def test_a_parameter_is_rounded_like_a_constant():
    parameters = {"k": {"nominal": 1.5, "range": [1, 2]}}
    verdicts = [decided("k + 0*x", UNIT, within(limit), parameters=parameters)[1].verdict for limit in (6e-8, 4e-8)]
    assert verdicts == ["proved", "refuted"]


def test_the_worst_error_of_few_inputs_is_exact():
    x = np.arange(*np.array([1, 1.0625], np.float32).view(np.int32), dtype=np.int32).view(np.float32)
    worst = np.abs((x + np.float32(0.1)) / (x * x) - (x.astype(float) + 0.1) / x.astype(float) ** 2).max()
    values = decided("(x + 0.1)/(x*x)", {"x": [1, 1.0624999]}, within(1e-6))[1].values
    assert worst <= float(values["bound"].bounds[0]) <= worst * (1 + 2e-5)
    assert float(values["error"].bounds[0]) == pytest.approx(worst, rel=1e-6)


def test_a_witness_reproduces():
    defined, _ = decided("sqrt(x*x - 0.6*x + 0.09)", UNIT, {"holds": "f < 1"})
    x = np.float32(defined.names["input.x"])
    assert x * x - np.float32(0.6) * x + np.float32(0.09) < 0
    low, high = map(Decimal, defined.witness[0]["x"])
    assert low <= Decimal(float(x)) <= high


def network():
    graph = Builder()
    hidden = graph("Tanh", graph.linear(graph("Relu", graph.linear("X", 3, 12)), 12, 8))
    graph.linear(graph("Add", graph("Mul", hidden, hidden), hidden), 8, 1)
    return graph.content()


@pytest.mark.parametrize("format", [FLOAT16, FLOAT32])
@pytest.mark.parametrize("terms", [2, 3, 4, 7])
def test_a_layer_keeps_its_bound_in_any_order_fused_or_not(format, terms):
    generator, random = np.random.default_rng(terms), Random(terms)
    scales = 2.0 ** generator.integers(-2, 2, (12, terms))
    matrix, points = (values.nearest(generator.normal(size=it.shape) * it, format) for it in (scales, scales.T))
    points[-1], points[0, :2] = 1, 0
    steps = Steps(may_fuse=True)
    names = tuple(map(str, range(terms)))
    slots = steps.dense(matrix, [steps.emit("input", (), format, name) for name in names], format)
    with BINARY64.active():
        found = ranges(Code(names, steps.steps, steps.groups(), (), {}, {}, {}, Fraction(4)), points, points)
    shares = []
    for row, column, _ in product(range(12), range(12), range(8)):
        parts = list(matrix[row] * points[:, column])  # exact in binary64
        exact = sum(map(Fraction, parts))
        parts = [random.choice([each, values.nearest(each, format)]) for each in parts]
        while len(parts) > 1:
            random.shuffle(parts)
            parts.append(values.rounded_number(Fraction(float(parts.pop())) + Fraction(float(parts.pop())), format))
        shares.append(abs(Fraction(parts[0]) - exact) / Fraction(found.error[slots[row], column]))
    assert 0.4 < max(shares) <= 1


def test_the_slope_of_a_sigmoid_is_at_most_a_quarter():
    envelope = subject("sigmoid(x + 1000 - 1000)", UNIT, [within(1)], implementation="float32").envelope
    measure = Deviation(envelope.implementation, (computed("f", "x"),), Region((Span("x", const(-9), const(9)),)))
    assert 2.0**-17 < measure(*measure.box)[0] < 1.1 * 2.0**-17


@pytest.mark.parametrize("seed", range(3))
def test_one_box_bounds_the_error_of_a_fine_table(seed, tmp_path):
    """The knots are rounded by more than the table reaches beyond its ends. NumPy runs the code at and near them."""
    random = np.random.default_rng(seed)
    knots, heights = (np.cumsum(random.integers(1, 9, 40)) + 3000) / 1000, random.integers(-99, 99, 40) / 100
    rows = "x,y\n" + "".join(f"{knot},{height}\n" for knot, height in zip(knots, heights, strict=True))
    (tmp_path / "t.csv").write_text(rows)
    inputs = {"x": [knots[0], knots[-1]]}
    case = subject(f'table("{tmp_path.as_posix()}/t.csv", x)', inputs, [within(1)], implementation="float32")
    ends = (const(Fraction(str(end))) for end in inputs["x"])
    measure = Deviation(case.envelope.implementation, (computed("f", "x"),), Region((Span("x", *ends),)))
    at, stored = knots.astype("f"), heights.astype("f")
    x = np.concatenate([at, np.nextafter(at, np.float32(0)), random.uniform(at[0], at[-1], 2000).astype("f")])
    x = x[(x >= knots[0]) & (x <= knots[-1])]
    cell = np.searchsorted(at[1:-1], x, "right")
    found = stored[cell] + (x - at[cell]) / (at[cell + 1] - at[cell]) * (stored[cell + 1] - stored[cell])
    worst = np.abs(found - np.interp(x, knots, heights)).max()
    assert worst <= measure(*measure.box)[0] < 30 * worst


def trees():
    generator = Random(1)
    roots = [tree_models.random_tree(generator, 3, 3) for _ in range(20)]
    return tree_models.model_file([tree_models.regressor(roots, base_values=[0.1])], 3)


@pytest.mark.parametrize("model", [network, trees])
def test_onnxruntime_stays_inside_the_bound(model):
    runtime = pytest.importorskip("onnxruntime")
    content, points = model(), np.random.default_rng(0).uniform(-1, 1, (5000, 3)).astype(np.float32)
    case = subject(content, NETWORK_INPUTS, [within(1e-3)], implementation="float32")
    bound = float(check(case, search(case, 0.02)).clauses["c1"].values["bound"].bounds[0])
    real = estimate(case.envelope.terms[0].value, dict(zip("abc", points.T.astype(float), strict=True)))
    assert 0 < np.abs(runtime.InferenceSession(content).run(None, {"X": points})[0].ravel() - real).max() <= bound


@pytest.mark.parametrize(
    ("clause", "sections", "message"),
    [
        (within(1), {}, "add implementation"),
        ({"holds": "f < 1", "real": False}, {}, "no implementation"),
        ({"rounding": "f"}, {"implementation": "float32"}, "needs a limit"),
        (within(1, "x"), {"implementation": "float32"}, "uses no output"),
        (within(1, "d(f, x)"), {"implementation": "float32"}, "derivative"),
        (within(1), {"implementation": "float16"}, "float32 or float64"),
        (within(1), {"implementation": {"format": "float32", "ulps": 0.1}}, "from 0.5"),
    ],
)
def test_a_mistake_is_named(clause, sections, message):
    with pytest.raises(InputError, match=message):
        subject("x", UNIT, [clause], **sections)


def bounded(codes, *cuts, bound="1e-9"):
    return cover(*codes, cuts=cuts, bound=Fraction(bound))


@pytest.mark.parametrize(
    ("model", "clause", "kind", "step", "premise"),
    [
        ("0.1*x", within(1e-9), RoundingError, bounded([tree.HOLDS]), "box-settled"),
        ("0.1*x", within(1e-9), RoundingError, bounded([tree.HOLDS], bound="1"), "bound-within-limit"),
        ("0.1*x", within(1e-9), RoundingError, bounded([0, tree.HOLDS], 2.0**-20), "tree-complete"),
        ("0.1*x", within(1e-9), RoundingError, bounded([0, EACH, EACH], 0.1), "cut-is-value"),
        ("0.1*x", within(1e-9), RoundingError, bounded([0, EACH, EACH], 2), "cut-inside"),
        ("0.1*x", within(1e-9), RoundingError, bounded([EACH]), "few-points"),
        ("0.1*x", within(1e-9), RoundingError, bounded([0, tree.HOLDS, tree.OUTSIDE], 0.5), "tree-codes"),
        ("x", within(0), RoundingError, witness("0.1"), "point-is-input"),
        ("x", within(0), RoundingError, witness("0.5"), "limit-exceeded"),
        ("x", {"holds": "f <= 1"}, ComputedSign, witness("1"), "sign-violated"),
        ("x", {"holds": "f <= 1"}, Finite, witness("1"), "not-finite"),
        ("0.1*x", {"holds": "f <= 0.1"}, ComputedSign, MONOTONE, "limit-is-value"),
        ("1 - x*1e-9 - 1e-9", {"holds": "f < 1"}, ComputedSign, MONOTONE, "closed-inequality"),
        ("0.1*x", {"holds": "f <= 0.1"}, ComputedSign, margin(1), "real-margin"),
        ("0.1*x", {"holds": "f == 0.1*x"}, ComputedSign, margin(1), "inequality"),
    ],
)
def test_a_crafted_step_is_refused_for_its_own_premise(model, clause, kind, step, premise):
    case, refusals = subject(model, UNIT, [clause], implementation="float32"), []

    def steer(searcher, goal, own):
        if not isinstance(goal, kind) or (searcher.attempts[0].goal.name != "clause-1" and kind is not Finite):
            return own
        if len(searcher.attempts) == 2:
            with pytest.raises(Exception, match=f"^{premise}$") as refusal:
                searcher.apply(goal, step)
            refusals.append(refusal)
        return ()

    steered_search(case, steer, 0.01)
    assert refusals


def test_a_line_of_other_numbers_refutes_nothing_about_the_code():
    step = {"rule": "slice", "input": "x", "point": {"x": node(0), "y": node("0.1")}}
    case = subject("y", SQUARE, [{"holds": "f <= y"}], implementation="float32")
    certificates = steered_search(case, lambda _, goal, own: [step] if isinstance(goal, Obligation) else own)
    assert check(case, certificates).clauses["c1"].verdict == "undecided"
