"""Random problems with parameters, slice points, tolerances and measures, against dense grids in NumPy.

Each limit lies a little to one side of the grid's figure, by far more than the grid's own error.
"""

import os
import random

import numpy as np
import pytest

from envelope_cli.api import evaluate
from envelope_cli.expr.graph import walk
from envelope_cli.kernel.clauses.context import ProofContext
from envelope_cli.kernel.clauses.obligations import obligations
from envelope_cli.kernel.enclosure.natural import values
from envelope_cli.search.engine import Search
from tests.support.proving import subject

SEEDS = range(int(os.environ.get("FUZZ_ROUNDS", "4")))
X, K = np.linspace(-1, 1, 8001)[None], np.linspace(0.4, 0.6, 41)[:, None]
LINE, UNCERTAIN = {"x": [-1, 1]}, {"parameters": {"k": {"tolerance": "20%"}}}
WAVES = ("sin({a}*x + k)", "tanh({a}*(x - k))", "k*cos({a}*x)", "exp(k*x)/{a}", "x*k**2", "1/(2 + x*k)")


def wave(rng, size):
    terms = (f"({rng.uniform(-size, size):.3f})*" + each.format(a=rng.randint(2, 9)) for each in rng.sample(WAVES, 2))
    return " + ".join(terms)


def on_grid(text):
    return eval(text, {**vars(np), "x": X, "k": K}) + 0 * X * K


def result(text, clauses, **sections):
    return evaluate(subject(f"k = 0.5\nf = {text}", LINE, clauses, **UNCERTAIN, **sections), effort=0.05).result


def assert_agrees(found, expected):
    """No verdict is the wrong one, and most are reached."""
    verdicts = [clause.verdict for clause in found.clauses]
    assert all(verdict in (due, "undecided") for verdict, due in zip(verdicts, expected, strict=True)), verdicts
    assert "undecided" not in verdicts or len(SEEDS) > 4


@pytest.mark.parametrize("seed", SEEDS)
def test_a_point_is_where_the_grid_has_it_for_each_value(seed):
    rng = random.Random(seed)
    kind = ("argmin", "root")[seed % 2]
    base = f"(x - {rng.uniform(-1.5, 1.5):.2f}*k)**2" if kind == "argmin" else "2*x - k"
    text = f"{base} + {wave(rng, 0.05)}"
    grid = on_grid(text)
    places = X[0, (grid if kind == "argmin" else np.abs(grid)).argmin(axis=1)]
    ends = [(">", places.min(), -1), ("<", places.max(), 1)]
    clauses = [{"holds": f"p {sign} {end + way * room:.5f}"} for sign, end, way in ends for room in (2e-3, -2e-3)]
    assert_agrees(result(text, clauses, points={"p": {kind: "f"}}), ["proved", "refuted"] * 2)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_deepest_fall_is_that_of_the_grid(seed):
    rng = random.Random(seed)
    step = f" + where(x < {rng.uniform(-0.5, 0.5):.2f}, 0, {rng.uniform(-0.3, 0.3):.2f})" * (seed % 2)
    text = f"x/4 - 0.2*sin(3*x) + {wave(rng, 0.1)}{step}"
    grid = on_grid(text)
    depth = (np.maximum.accumulate(grid, axis=1) - grid).max()
    clauses = [{"increasing": "f", "tolerance": f"{max(depth + room, 0):.5f}"} for room in (0.01, -0.01)]
    assert_agrees(result(text, clauses[: 1 + (depth > 0.01)]), ["proved", "refuted"][: 1 + (depth > 0.01)])


@pytest.mark.parametrize("seed", SEEDS)
def test_the_largest_step_is_that_between_the_pieces(seed):
    rng = random.Random(seed)
    left, right, joint = wave(rng, 1), wave(rng, 1), rng.randrange(2000, 6000, 40)
    gap = on_grid(f"{left} - ({right})")
    text, clauses = f"where(x < {X[0, joint]:.2f}, {left}, {right})", []
    for of, steps in (("f", gap), ("d(f, x)", np.gradient(gap, X[0], axis=1))):
        size = np.abs(steps[:, joint]).max()
        clauses += [{"continuous": of, "tolerance": f"{size * share:.8f}"} for share in (1.01, 0.99)]
    assert_agrees(result(text, clauses), ["proved", "refuted"] * 2)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_measure_brackets_the_extreme_of_the_grid(seed):
    text = wave(random.Random(seed), 1)
    grid = on_grid(text)
    found = result(text, [], measures={"top": {"max": "f"}, "left": {"min": "f", "where": "x <= 0", "within": 1e-3}})
    for name, extreme, side, width in (
        ("top", grid.max(), 1, np.ptp(grid) / 999),
        ("left", grid[:, :4001].min(), -1, 1e-3),
    ):
        reached, bound = map(float, found.measures[name][::side])
        assert side * reached - 1e-5 <= side * extreme <= side * bound + 1e-12
        assert abs(bound - reached) <= width


@pytest.mark.parametrize("seed", SEEDS)
def test_a_point_along_one_of_two_inputs_is_where_the_grid_has_it(seed):
    rng = random.Random(seed)
    kind = ("inflection", "argmax")[seed % 2]
    base = "9*(x - k/2)**3" if kind == "inflection" else f"-(x - {rng.uniform(-1.5, 1.5):.2f}*k)**2"
    text = f"{base} + {wave(rng, 0.02)}"
    grid = on_grid(text)
    places = X[0, 1 + (np.abs(np.diff(grid, 2)) if kind == "inflection" else -grid[:, 1:-1]).argmin(axis=1)]
    clauses = [{"holds": f"p < {places.max() + room:.5f}"} for room in (2e-3, -2e-3)]
    case = subject(text, {**LINE, "k": [0.4, 0.6]}, clauses, points={"p": {kind: "f", "along": "x"}})
    assert_agrees(evaluate(case, effort=0.05).result, ["proved", "refuted"])


@pytest.mark.parametrize("seed", SEEDS)
def test_a_moving_jump_has_the_sizes_of_the_grid(seed):
    rng = random.Random(seed)
    left, right = wave(rng, 0.3), f"2 + {wave(rng, 0.3)}"
    sizes = eval(f"{right} - ({left})", {**vars(np), "x": K, "k": K})
    clauses = [
        {"jumps": {"of": "f", "at": [[0.4, end]], "size": [f"{sizes.min() - 0.01:.4f}", f"{sizes.max() + room:.4f}"]}}
        for end, room in ((0.6, 0.01), (0.6, -0.005), (0.58, 0.01))
    ]
    assert_agrees(result(f"where(x < k, {left}, {right})", clauses), ["proved", "refuted", "refuted"])


@pytest.mark.parametrize("seed", SEEDS)
def test_the_number_of_roots_is_that_of_the_grid_for_each_value(seed):
    rng = random.Random(seed)
    text = f"sin({rng.choice((2, 5, 8))}*x + k/4) + {wave(rng, 0.03)}"
    (found,) = set(np.count_nonzero(np.diff(on_grid(text) > 0), axis=1).tolist())
    clauses = [{"count": {"of": "f", "roots": roots}} for roots in (found, found + 1)]
    assert_agrees(result(text, clauses), ["proved", "refuted"])


def test_an_implicit_function_is_enclosed_alike_in_any_company():
    case = subject(
        "x*exp(x) - y", {"x": [-0.5, 2], "y": [0, 4]}, [{"holds": "p < 9"}], points={"p": {"root": "f", "along": "x"}}
    )
    search = Search()
    search.begin(100_000, 1_000_000, None)
    _, point, _ = obligations(ProofContext(case.envelope, case.samples))
    (place,) = (node for node in walk(search.ask(point).points[0]["x"]) if node.op == "crossing")
    rng = np.random.default_rng(0)
    low = rng.uniform(0, 3, 12)
    high = low + 10.0 ** rng.uniform(-12, 0, 12)
    [(below, above, defined)] = values([place], {"y": (low, high)})
    assert defined.all()
    assert (below * np.exp(below) <= low).all() and (above * np.exp(above) >= high).all()
    for index in range(12):
        [(alone, *_)] = values([place], {"y": (low[[index]], high[[index]])})
        assert alone[0] == pytest.approx(below[index], abs=1e-14)
    assert not values([place], {"y": (np.array([3.0]), np.array([4.1]))})[0][2][0]


def test_a_bound_in_more_variables_than_a_bisection_can_halve():
    count = 130
    formula = " + ".join(f"k{at}*x**{at % 5 + 1}*({at % 3 + 1} - x)" for at in range(count))
    terms = np.array([X[0] ** (at % 5 + 1) * (at % 3 + 1 - X[0]) for at in range(count)])
    least = (terms - abs(terms) / 10)[:, X[0] <= 0.9].sum(axis=0).min()
    parameters = {f"k{at}": {"range": [0.9, 1.1], "nominal": 1} for at in range(count)}
    clauses = [{"holds": f"f >= {least * share:.4f}"} for share in (1.01, 0.99)]
    case = subject(formula, {"x": [-1, 0.9]}, clauses, parameters=parameters)
    assert [each.verdict for each in evaluate(case, margins=False).result.clauses] == ["proved", "refuted"]
