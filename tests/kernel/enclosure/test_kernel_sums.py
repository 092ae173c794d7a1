"""Sums of radial kernels: enclosures against mpmath, and random claims with a known truth."""

from fractions import Fraction
from functools import reduce

import mpmath
import numpy as np
import pytest
import sympy
import yaml
from flint import arb

import envelope_cli
from envelope_cli.estimate import estimate
from envelope_cli.exact.balls import ball
from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import call, const, linear, var, walk
from envelope_cli.expr.kernel_sums import from_row, to_row
from envelope_cli.expr.kernel_terms import gathered
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.arithmetic.interval import Interval
from envelope_cli.kernel.arithmetic.multiprecision import Multiprecision
from envelope_cli.kernel.enclosure.natural import DOUBTFUL, natural_extension
from tests.support.kernel_models import PROFILES, GaussianProcess
from tests.support.onnx_graphs import NAMES, read


def enclosure(expr, names, low, high, arithmetic=BINARY64):
    with arithmetic.active():
        values, grades = natural_extension((expr,), tuple(names), arithmetic)(Interval.between(low, high, arithmetic))
    return values.low[0].astype(float), values.high[0].astype(float), grades[0]


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(PROFILES)))
def test_enclosures_hold_the_values_and_derivatives(seed, kind):
    random, width = np.random.default_rng(seed), 1 + seed % 3
    model, names = GaussianProcess(kind, width, seed), NAMES[:width]
    value = read(model.content(), names).term.value
    assert value.op == "kernels"
    middles = np.concatenate([model.centres[:4].T, random.uniform(-1, 2, (width, 8))], axis=1)
    radii = random.random((width, 12)) * 10.0 ** -(np.arange(12) % 4)
    points = middles + radii * random.choice([-1, 1, 0.3], radii.shape)
    for along in ("", "a", "a" + names[-1]):
        expr = reduce(derivative, along, value)
        with mpmath.workdps(30):
            truth = np.array([float(mpmath.diff(model, list(p), [along.count(n) for n in names])) for p in points.T])
        for arithmetic in (BINARY64, Multiprecision(128))[: 1 + (along == "a")]:
            low, high, _ = enclosure(expr, names, middles - radii, middles + radii, arithmetic)
            assert ((low <= truth) & (truth <= high)).all()
        low, high, _ = enclosure(expr, names, points, points)
        assert ((low <= truth) & (truth <= high)).all()
        assert np.median(high - low) < 1e-6
        assert estimate(expr, dict(zip(names, points, strict=True))) == pytest.approx(truth, abs=1e-7)
        assert float(ball(expr, dict(zip(names, map(arb, points[:, 0]), strict=True)))) == pytest.approx(
            truth[0], abs=1e-7
        )


@pytest.mark.parametrize("kind", ["Gaussian", "Matern 3/2", "Matern 5/2"])
def test_the_remainder_covers_wide_boxes_and_weights_that_do_not_cancel(kind):
    model, random = GaussianProcess(kind, 1), np.random.default_rng(1)
    model.weights = np.where(np.arange(18), 1e-9, 1)
    value = read(model.content(), ["a"]).term.value
    middles, radii = random.uniform(-6, 6, (1, 400)), random.uniform(0, 3, (1, 400))
    for expr in (value, derivative(value, "a"), reduce(derivative, "a" * 6, value)):
        low, high, _ = enclosure(expr, ["a"], middles - radii, middles + radii)
        found = estimate(expr, {"a": middles + radii * np.linspace(-1, 1, 20)[:, None]})
        assert ((low <= found) & (found <= high)).all()


@pytest.mark.parametrize(("kind", "smoothness"), [("Matern 1/2", 0), ("Matern 3/2", 2), ("Matern 5/2", 4)])
def test_boxes_around_the_centre_of_a_matern_kernel(kind, smoothness):
    """One weight outweighs the rest, so that its remainder has no room to spare. sympy gives the derivatives."""
    model, random = GaussianProcess(kind, 2), np.random.default_rng(2)
    model.weights = np.where(np.arange(18), 1e-13, -1)
    value, axes = read(model.content(), "ab").term.value, sympy.symbols("a b")
    assert value.data.kernels.profile.smoothness == smoothness
    r = sympy.sqrt(sum(((x - c) / n) ** 2 for x, c, n in zip(axes, model.centres[0], model.lengths, strict=True)))
    exact = -[1, 1 + r, 1 + r + r**2 / 3][smoothness // 2] * sympy.exp(-r)
    radii = 10 ** random.uniform(-1.5, 0.3, 300) * np.where(random.random((2, 300)) < 0.3, 0, random.random((2, 300)))
    shifts = radii.max(axis=0) * random.uniform(-2, 2, (2, 300)) * random.choice([1e-3, 0.1, 1, 1], 300)
    middles = model.centres[:1].T + shifts + 1e-4
    points = middles[:, None] + radii[:, None] * random.uniform(-2, 2, (2, 40, 300)).clip(-1, 1)
    for along in ("", "a", "ab", "bb", "aab"):
        low, high, _ = enclosure(reduce(derivative, along, value), "ab", middles - radii, middles + radii)
        truth = sympy.lambdify(axes, reduce(sympy.diff, map(sympy.Symbol, along), exact))(*points)
        assert ((low - 1e-7 <= truth) & (truth <= high + 1e-7)).all()


@pytest.mark.parametrize("kind", ["Matern 3/2", "Matern 5/2"])
def test_the_weights_of_near_kernels_cancel(kind):
    model = GaussianProcess(kind, 2, count=40)
    value, middles = read(model.content(), "ab").term.value, model.centres.T + 0.004
    low, high, _ = enclosure(value, "ab", middles - 0.02, middles + 0.02)
    assert (high - low).max() < 0.15


@pytest.mark.parametrize(("kind", "order"), [("Matern 1/2", 1), ("Matern 3/2", 2), ("Matern 5/2", 3)])
def test_a_matern_kernel_has_few_derivatives_at_its_centres(kind, order):
    model = GaussianProcess(kind, 2)
    lower = reduce(derivative, "a" * (order - 1), read(model.content(), "ab").term.value)
    centre = model.centres[:1].T
    for expr, is_defined in ((lower, True), (derivative(lower, "a"), False)):
        assert (enclosure(expr, "ab", centre - 1e-3, centre + 1e-2)[2] < DOUBTFUL).all() == is_defined
        assert ball(expr, dict(zip("ab", map(arb, centre[:, 0]), strict=True))).is_finite() == is_defined


X, Y = var("x"), var("y")


@pytest.mark.parametrize(
    ("term", "is_radial"),
    [
        (lambda c: call("exp", -((2 * X - c) ** 2) - (X + Y - c) ** 2), True),
        (lambda c: call("exp", -((X - c) ** 2)) * call("exp", -((X / 3 - c / 3) ** 2) - Y**2), True),
        (lambda c: call("exp", Y**2 - (X - c) ** 2), False),
        (lambda c: call("exp", -((X - c) ** 2)) * call("exp", -((X + c + 1) ** 2)), False),
        (lambda c: call("exp", -((X - c) ** 2) - Y**2) / (1 + (X - c) ** 2 + 2 * Y**2), False),
        (lambda c: call("exp", -((X - c) ** 2)) * (X - c), False),
        (lambda c: 1 / (9 - (X - c) ** 2), False),
    ],
)
def test_only_radial_terms_are_gathered(term, is_radial):
    written = linear((index % 5 + 1, term(const(Fraction(index, 9)))) for index in range(20))
    assert any(node.op == "kernels" for node in walk(gathered(written))) == is_radial
    points = {"x": np.linspace(0, 2, 7), "y": np.linspace(-1, 1, 7)}
    assert estimate(gathered(written), points) == pytest.approx(estimate(written, points))


def test_a_certificate_holds_only_well_formed_kernels():
    partial = read(GaussianProcess("Matern 3/2", 1).content(), ["a"]).term.value.data
    row = to_row(partial)
    assert from_row(*row) == partial
    for index, damaged in ((0, [99]), (1, [Fraction(-1)]), (3, [(Fraction(-1), 0, 1)]), (4, [[Fraction(1)]])):
        assert from_row(*row[:index], damaged, *row[index + 1 :]) is None


def verdicts(folder, model, clauses, **sections):
    inputs = {name: [0, 1] for name in NAMES[: len(model.lengths)]}
    spec = {"envcert": 1, "inputs": inputs, "output": "f", "clauses": clauses, **sections}
    (folder / "spec.yaml").write_text(yaml.safe_dump(spec))
    (folder / "m.onnx").write_bytes(model.content())
    return [each.verdict for each in envelope_cli.check(folder / "spec.yaml", folder / "m.onnx", jobs=1).clauses]


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(["Gaussian", "Matern 5/2"])))
def test_random_bounds_on_each_side_of_the_truth(seed, kind, tmp_path):
    model = GaussianProcess(kind, 2, seed)
    value = read(model.content(), "ab").term.value
    grid = dict(zip("ab", np.mgrid[0:1:100j, 0:1:100j], strict=True))
    tops = {"f": estimate(value, grid).max(), "d(f, a)": estimate(derivative(value, "a"), grid).max()}
    clauses = [{"holds": f"{name} <= {top + gap:.5f}"} for name, top in tops.items() for gap in (0.01, -0.001)]
    assert verdicts(tmp_path, model, clauses) == ["proved", "refuted"] * 2


@pytest.mark.parametrize("kind", ["Gaussian", "Matern 5/2"])
def test_the_shape_of_a_curve(kind, tmp_path):
    """It is close to sin(3 a)."""
    clauses = [
        {"continuous": "f"},
        {"increasing": "f", "over": {"a": [0.1, 0.45]}},
        {"increasing": "f"},
        {"concave": "f", "over": {"a": [0.4, 0.7]}},
        {"count": {"of": "f", "maxima": 1}},
        {"holds": "0.5 < top.a < 0.55"},
    ]
    found = verdicts(tmp_path, GaussianProcess(kind, 1, 3), clauses, points={"top": {"argmax": "f"}})
    assert found == ["proved", "proved", "refuted", "proved", "proved", "proved"]


def test_the_complexity_counts_every_centre():
    small, large = (read(GaussianProcess("Gaussian", 2, count=count).content(), NAMES[:2]) for count in (18, 30))
    assert large.complexity - small.complexity == 12 * 3
    assert "Radial kernels: 30." in large.summary
