"""Polygons, and the hull and the neighbourhood of the data: their reading, their points, and clauses on them."""

import json
import random
from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import linprog

from envelope_cli import check as check_files
from envelope_cli import verify
from envelope_cli.errors import InputError
from envelope_cli.exact.point_sets import Hull, Neighbourhood, Points
from envelope_cli.expr.graph import PI, const, var
from tests.support.proving import check, search, subject
from tests.support.twins import CUBE, DATA, NETWORK, SQUARE

TESTED, CLOSE = {"where": "tested"}, {"where": "close"}
ON_AXIS = {"over": {"y": [0.1, 0.1], "z": [0.1, 0.1]}}
CLAIMS = [
    (True, "x + y + z", {"holds": "f > 0.8", "where": "not tested", "over": dict.fromkeys("xyz", (0, 1))}),
    (True, "x", {"holds": "tested", "where": "x + y + z <= 0.8", "over": dict.fromkeys("xyz", (0, 1))}),
    (False, "x", {"holds": "tested", "where": "x + y + z <= 0.8 + 1e-30", "over": dict.fromkeys("xyz", (0, 1))}),
    (False, "x", {"within_data": "hull", "over": {"x": [0, 0.4], "y": [0, 0.2], "z": [0, "0.2 + 1e-17"]}}),
    (True, "x", {"holds": "tested or x^2 + y^2 + z^2 > 0.02"}),
    (False, "x", {"holds": "close", **TESTED}),
    (True, NETWORK, {"holds": "f < 1.55", **TESTED}),
    (True, "x*(0.9 - y)", {"increasing": "f", "along": "x", "strict": True, **TESTED}),
    (False, "x*(0.7 - y)", {"increasing": "f", "along": "x", **TESTED}),
    (True, "x^2*(0.9 - y)", {"convex": "f", "along": "x", **TESTED}),
    (False, "x^2*(1 - 2*y)", {"convex": "f", "along": "x", **CLOSE}),
    (True, "x^2 - 0.36", {"count": {"of": "f", "roots": 2}, **ON_AXIS, **TESTED}),
    (True, "x^2 - 0.36 - 1e-30", {"count": {"of": "f", "roots": 0}, **ON_AXIS, **TESTED}),
    (True, "x - y", {"count": {"of": "f", "roots": [0, 1]}, "along": "x", **TESTED}),
    (True, "x^2 + y^2 + z^2", {"count": {"of": "f", "minima": 1}, **TESTED}),
    (True, "sign(x) + sign(x - 0.7)", {"jumps": {"of": "f", "at": [0]}, **ON_AXIS, **TESTED}),
    (True, "x^2 - 1", {"count": {"of": "f", "roots": 2}, **ON_AXIS, **CLOSE}),
]


def verdict(formula, inputs, clause, **sections):
    case = subject(formula, inputs, [clause], **sections)
    return check(case, search(case, 0.02)).clauses["c1"].verdict


@pytest.mark.parametrize(("truth", "formula", "clause"), CLAIMS)
def test_a_clause_on_the_datas_regions_is_decided(truth, formula, clause):
    assert verdict(formula, CUBE, clause, **DATA) == ("proved" if truth else "refuted")


@pytest.mark.parametrize(("limit", "expected"), [(0.51, "proved"), (0.48, "refuted")])
def test_a_bound_on_a_polygon_of_many_edges(limit, expected):
    angles = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    outline = (np.column_stack([np.cos(angles), np.sin(angles)]) / 2).round(5).tolist()
    regions = {"disc": {"polygon": outline, "of": ["x", "y"]}}
    clause = {"holds": f"0.6*x + 0.8*sin(y) < {limit}", "where": "disc"}  # 0.4915 at (0.3, 0.4), and never above 0.5
    assert verdict("x", SQUARE, clause, regions=regions) == expected


def test_a_claim_that_is_a_multiple_of_an_edge_is_proved_without_a_margin():
    regions = {"triangle": {"polygon": [[0, 0], [0.9, 0], [0, 0.6]], "of": ["x", "y"]}}
    clause = {"holds": "f <= 0", "where": "triangle"}
    assert verdict("2*x*exp(y) + 3*y*exp(y) - 1.8*exp(y)", SQUARE, clause, regions=regions) == "proved"


def test_a_minimum_on_the_hulls_boundary_is_not_counted():
    assert verdict("(x - 0.8)^2 + y^2 + z^2", CUBE, {"count": {"of": "f", "minima": 1}, **TESTED}, **DATA) != "proved"


def test_membership_agrees_with_another_solver_and_is_exact_on_a_face():
    rng = random.Random(0)
    columns = [[Fraction(rng.randint(-99, 99), 100) for _ in range(60)] for _ in range(6)]
    hull, rows = Hull(Points([var(name) for name in "abcdef"], columns)), np.array(columns, float)
    found = set()
    for _ in range(25):
        place = [Fraction(rng.randint(-55, 55), 100) for _ in range(6)]
        solved = linprog(np.zeros(60), A_eq=np.vstack([rows, np.ones(60)]), b_eq=[*map(float, place), 1])
        assert hull.contains(list(map(const, place))) == solved.success
        found.add(solved.success)
    assert found == {True, False}
    top = [const(column[int(rows.sum(axis=0).argmax())]) for column in columns]
    assert hull.contains(top)
    assert not hull.contains([top[0] + PI / 10**40, *top[1:]])


@pytest.mark.parametrize(
    ("region", "message"),
    [
        ({"polygon": [[0, 0], [1, 1], [1, 0], [0, 1]], "of": ["x", "y"]}, "crosses .* vertices 1 and 3"),
        ({"polygon": [[0, 0], [2, 0], [1, 0], [1, 1]], "of": ["x", "y"]}, "crosses or touches"),
        ({"polygon": [[0, 0], [2, 0], [2, 2], [1, 0], [0, 2]], "of": ["x", "y"]}, "crosses or touches"),
        ({"polygon": [[0, 0], [1, 1], [0, 0]], "of": ["x", "y"]}, "three different"),
        ({"polygon": [[0, 0], [1, 1], [1]], "of": ["x", "y"]}, "vertex 3"),
        ({"polygon": [[0, 0], [1, 1], [1, 0]]}, "its two axes"),
        ({"hull": "data", "of": ["x", "f"]}, "f is none"),
        ({"hull": "data"}, "there is no data"),
        ({"hull": "d.csv"}, "must be data"),
        ({"near": "data"}, "lacks the key within"),
        ({"near": "data", "hull": "data"}, "has the kinds"),
    ],
)
def test_a_mistake_in_a_region_is_named(region, message):
    with pytest.raises(InputError, match=message):
        subject("x", SQUARE, [{"holds": "r"}], regions={"r": region})


@pytest.mark.parametrize(("limit", "expected"), [("<=", "proved"), ("<", "refuted")])
def test_vertices_rows_and_distances_take_units(limit, expected):
    inputs = {"v": {"range": [0, 100], "unit": "km/h"}, "a": {"range": [0, 1], "unit": "rad"}}
    rows = "v [m/s],a [deg]\n" + "".join(f"{k},{2 * k}\n" for k in range(1, 11))
    regions = {
        "flight": {"polygon": [[0, 0], ["10 [m/s]", 0], [18, "10 [deg]"], [18, "20 [deg]"], [0, 0]], "of": ["v", "a"]},
        "close": {"near": "data", "within": {"v": "1 [m/s]", "a": "1 [deg]"}},
    }
    for where, claim in (("flight", "v @ 36"), ("flight", "a @ 20 [deg]"), ("close", "a @ 21 [deg]")):
        clause = {"holds": claim.replace("@", limit), "where": where}
        assert verdict("1", inputs, clause, rows=rows, regions=regions) == expected


def test_the_rows_of_a_domain():
    cuts = {"tested": 13, "close and x > 0": 4, "not tested or y > 0": 1, "tested and not close or z < 0": 1}
    for where, count in cuts.items():
        (dataset,) = subject("x", CUBE, [{"holds": "f < 2"}], where=where, **DATA).datasets
        assert dataset.inside.sum() == dataset.surely_inside.sum() == count


def test_a_bundle_draws_the_regions_and_verifies(tmp_path):
    clauses = [{"holds": "f < 0.9", **CLOSE}, {"holds": "close"}, {"holds": "f < 0.5 or x > 0.4"}]
    spec = {"envcert": 1, "inputs": CUBE, "data": "rows.csv", "regions": DATA["regions"], "clauses": clauses}
    for name, text in {"spec.yaml": json.dumps(spec | TESTED), "rows.csv": DATA["rows"], "model.txt": "x"}.items():
        (tmp_path / name).write_text(text)
    result = check_files(tmp_path / "spec.yaml", tmp_path / "model.txt", out=tmp_path / "out", jobs=1)
    assert [each.verdict for each in result.clauses] == ["proved", "refuted", "proved"]
    assert all("outside the region" in (tmp_path / f"out/plots/clause-{k}.svg").read_text() for k in (1, 2, 3))
    verify(tmp_path / "out", arithmetic="arb")


@pytest.mark.parametrize("width", [3, 7])
def test_a_box_is_ruled_out_only_if_it_has_no_point_of_the_set(width):
    rng = np.random.default_rng(width)
    columns = [[Fraction(int(k), 100) for k in column] for column in rng.normal(0, 30, (width, 300))]
    points = Points([var(f"x{axis}") for axis in range(width)], columns)
    low = rng.normal(0, 0.5, (width, 200))
    high = low + rng.uniform(0, 0.3, low.shape)
    rows, near = points.nearest, Neighbourhood(points, [const(Fraction(1, 10))] * width)
    met = ((low[:, :, None] <= rows[:, None] + 0.1) & (rows[:, None] - 0.1 <= high[:, :, None])).all(axis=0).any(axis=1)
    assert (near.misses(low, high) == ~met).all()
    missed = np.flatnonzero(Hull(points).misses(low, high))
    assert 20 < missed.size < 200 and not Hull(points).misses(rows, rows).any()
    for box in missed[:20]:
        limits = {"A_ub": np.vstack([rows, -rows]), "b_ub": [*high[:, box], *-low[:, box]]}
        assert not linprog(np.zeros(len(points)), A_eq=np.ones((1, len(points))), b_eq=[1], **limits).success
