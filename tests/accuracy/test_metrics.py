import math
import random
from decimal import Context, Decimal
from fractions import Fraction

import pytest

from envelope_cli.accuracy.metrics import measure

HAIR = "0" * 40 + "1"


def csv(rows, header="x,f"):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


def test_figures_and_worst_rows(accuracy):
    found = accuracy("2*x", "x,f\n1,2.3\n2,3.6\n11,0\n", accuracy="{max_error: 10%}")
    assert (found.rows, found.rows_outside, found.lines_outside) == (2, 1, (4,))
    assert (found.rmse, found.max_error, found.relative_max_error) == (0.353553391, 0.4, 0.13559322)
    assert [(row.line, row.error, row.model) for row in found.worst] == [(3, 0.4, 4), (2, -0.3, 2)]
    assert (found.verdict, found.limits[0].value) == ("missed", 0.295)
    assert found.reason == "the maximum error is 0.4, above the limit of 10%, which is 0.295"
    assert found.figure == f"{found.reason}; RMSE 0.35355; 2 rows of d0.csv, leaving out 1 outside the domain"
    assert (found.cause, found.columns) == ("limit", {"x": "x", "f": "f"})


def test_without_limits_figures_are_only_reported(accuracy):
    assert accuracy("x", "x,f\n1,2\n", accuracy=None, clauses="[{continuous: f}]").verdict == "reported"


@pytest.mark.parametrize(
    ("model", "rows", "limit"),
    [
        ("x", [(1, "1.1{}"), (2, "1.9")], "{max_error: 0.1}"),
        ("x", [(1, "1.1{}"), (2, "1.3")], "{rmse: 0.5}"),
        ("x", [(3, "3.0{}"), (5, 4), (2, 1)], "{max_error: 37.5%}"),
        ("sqrt(x)", [(2, "0.0{}")], "{rmse: sqrt(2)}"),
        ("sin(x)^2 + cos(x)^2", [(1, "1.5{}")], "{max_error: 0.5}"),
        ("x/10", [(1, "0.1{}")], "{rmse: 0, max_error: 0}"),
    ],
)
def test_a_limit_is_met_at_equality_and_missed_by_a_hair(accuracy, model, rows, limit):
    text = csv(rows)
    beyond = text.format(HAIR).replace("3.0" + HAIR, "2." + "9" * 40).replace(",0.0" + HAIR, ",-0.0" + HAIR)
    assert accuracy(model, text.format(""), accuracy=limit).verdict == "met"
    assert accuracy(model, beyond, accuracy=limit).verdict == "missed"


def test_figures_and_verdicts_agree_with_rational_arithmetic(accuracy):
    generator = random.Random(1)
    for _ in range(25):
        rows = [(f"{generator.uniform(0, 10):.3f}", f"{generator.gauss(0, 9):.5f}") for _ in range(40)]
        errors = [(Fraction(x) ** 2 - 3) / (Fraction(x) + 1) - Fraction(f) for x, f in rows]
        square = sum(error**2 for error in errors) / len(errors)
        context = Context(prec=60)
        rmse = context.sqrt(context.divide(square.numerator, square.denominator))
        shift = generator.choice([-1, 1]) * Decimal(10) ** -generator.choice([5, 13, 15, 17, 40])
        found = accuracy("(x^2 - 3)/(x + 1)", csv(rows), accuracy=f"{{rmse: {context.add(rmse, shift)}}}")
        assert found.verdict == ("met" if shift > 0 else "missed")
        assert found.rmse == float(Context(prec=9).plus(rmse))
        assert found.max_error == pytest.approx(float(max(map(abs, errors))), rel=1e-8)


@pytest.mark.parametrize("count", [3, 12_000])
def test_figures_are_right_when_the_formula_cancels(accuracy, count):
    rows = [(f"{1 + row / count:.6f}", 0) for row in range(count)]
    found = accuracy("(exp(x * 1e-20) - 1) * 1e20 / x", csv(rows))
    assert (found.rmse, found.max_error, found.verdict) == (1, 1, "missed")


@pytest.mark.parametrize("scale", ["e-250", "e250"])
def test_extreme_magnitudes(accuracy, scale):
    found = accuracy("0*x", csv([(1, "1" + scale), (2, "7" + scale)]), accuracy=f"{{rmse: 5{scale}}}")
    assert (found.rmse, found.verdict) == (float("5" + scale), "met")


def test_an_error_beyond_binary64_misses_without_a_figure(accuracy):
    found = accuracy("exp(1000*x)", "x,f\n1,1\n")
    assert (found.rmse, found.verdict) == (None, "missed")


@pytest.mark.parametrize("model", ["1/(x - 0.1)", "(x - 0.1)/(x - 0.1)", "log(x - 0.1)", "tan(5*pi*x)"])
def test_an_undefined_row_misses_every_limit(accuracy, model):
    found = accuracy(model, csv([(2, 1), ("0.10", 1), ("0.1" + HAIR, 1)]), accuracy="{rmse: 1e99, max_error: 1e99}")
    assert (found.rows_undefined, found.lines_undefined) == (1, (3,))
    assert [limit.verdict for limit in found.limits] == ["missed", "missed"]


def test_only_the_chosen_branch_has_to_be_defined(accuracy):
    found = accuracy("where(x > 0.1, 1/(x - 0.1), sqrt(0.1 - x))", csv([(0.1, 0), (0.6, 2)]))
    assert (found.rows_undefined, found.max_error) == (0, 0)


def test_rows_on_an_edge_are_placed_exactly(subject):
    rows = [("0.1", 0), ("0.0" + "9" * 30, 0), ("0.30", 0), ("0.3" + HAIR, 0), ("1e-1", 0)]
    inside = subject("x", csv(rows), inputs="{x: [0.1, 0.3]}").datasets[0].inside
    assert list(inside) == [True, False, True, False, True]


def test_an_end_in_radians_meets_a_cell_in_degrees(subject):
    read = subject("x", csv([(45, 0), ("45.0" + HAIR, 0)], "x [deg],f"), inputs="{x: {range: [0, pi/4], unit: rad}}")
    assert list(read.datasets[0].inside) == [True, False]


@pytest.mark.parametrize(("relation", "on_edge"), [("<=", True), ("<", False)])
def test_rows_on_the_boundary_of_where(subject, relation, on_edge):
    rows = csv([(0.1, 0.2, 0), (0.1, 0.1, 0), (0, 0, 0), (0.2, 0.2, 0)], "x,y,f")
    read = subject("x", rows, inputs="{x: [0, 1], y: [0, 1]}", where=f"x + y {relation} 0.3")
    assert list(read.datasets[0].inside) == [on_edge, True, True, False]


def test_outside_skip_allows_a_majority_outside(accuracy):
    found = accuracy("x", csv([(1, 1), (20, 0), (30, 0)]), data="[{file: d0.csv, outside: skip}]")
    assert (found.rows, found.rows_outside, found.rmse) == (1, 2, 0)


def test_many_rows_on_the_ends_are_evaluated_once_each(accuracy, monkeypatch):
    from envelope_cli.exact import constants

    calls, satisfies = [], constants.satisfies
    monkeypatch.setattr(constants, "satisfies", lambda *arguments: calls.append(1) or satisfies(*arguments))
    rows = [(row % 2 * 10, row / 1000, math.sqrt(row % 2 * 10) + 0.5) for row in range(9000)]
    found = accuracy("sqrt(x) + 0*y", csv(rows, "x,y,f"), inputs="{x: [0, 10], y: [0, 10]}")
    assert (found.rows, found.rmse) == (9000, 0.5)
    assert len(calls) < 10


def test_rows_that_a_test_set_shares_are_counted(subject):
    data = "[{file: d0.csv, role: train}, {file: d1.csv, role: test}]"
    files = csv([(1, 1), (0.3, 2), (3, 3)]), csv([(100, 1.0), (30, 2), (300, 3.1), (400, 4)], "x [cm],f")
    read = subject("x", *files, data=data, inputs="{x: {range: [0, 10], unit: m}}")
    assert [found.overlap for found in measure(read.envelope, read.datasets)] == [{}, {"d0.csv": 3}]
