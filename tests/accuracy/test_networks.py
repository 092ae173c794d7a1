"""Networks on many rows, against mpmath."""

import mpmath
import numpy as np
import pytest

from envelope_cli.accuracy import networks, residuals
from envelope_cli.expr.graph import var

ACTIVATIONS = {
    "tanh({})": mpmath.tanh,
    "sigmoid({})": lambda z: 1 / (1 + mpmath.exp(-z)),
    "max({}, 0)": lambda z: max(z, 0),
}


def test_tanh_meets_its_error_bound():
    rng = np.random.default_rng(0)
    seams = (rng.integers(0, 600, 300) + 0.5) / networks.STEPS
    sizes = np.concatenate([seams, np.nextafter(seams, 0), rng.uniform(0, 22, 300), 2.0 ** rng.uniform(-1070, 900, 50)])
    points = np.concatenate([sizes, -sizes, [0]])
    with mpmath.workprec(120):
        worst = max(abs(mpmath.tanh(x) - found) for x, found in zip(points, networks.tanh(points.copy()), strict=True))
    assert 20 * 2.0**-53 < worst < 44 * 2.0**-53 < networks.ACTIVATION_ERROR


def random_network(rng, scale):
    """Its text, and its function."""
    names, lines, stages = ["x", "y"], [], []
    for depth, width in enumerate((4, 3, 1)):
        weights = [[f"{w:.5e}" for w in row] for row in rng.normal(0, scale, (width, len(names) + 1))]
        kinds = [rng.choice(list(ACTIVATIONS)) if width > 1 else "{}" for _ in weights]
        sums = [" + ".join(f"({w})*{name}" for w, name in zip(row, [*names, 1], strict=True)) for row in weights]
        names = [f"h{depth}_{at}" for at in range(width)] if width > 1 else ["f"]
        lines += [f"{name} = {kind.format(text)}" for name, kind, text in zip(names, kinds, sums, strict=True)]
        stages.append(list(zip(kinds, weights, strict=True)))

    def function(*values):
        for stage in stages:
            values = [ACTIVATIONS.get(kind, mpmath.mpf)(mpmath.fdot(row, [*values, 1])) for kind, row in stage]
        return values[0]

    return "\n".join(lines), function


@pytest.mark.parametrize(("seed", "scale"), list(enumerate([0.01, 0.5, 1, 1, 3, 100, 1e6])))
def test_every_row_is_enclosed(subject, seed, scale, monkeypatch):
    monkeypatch.setattr(networks, "BLOCK_CELLS", 1)
    rng = np.random.default_rng(seed)
    text, function = random_network(rng, scale)
    rows = [[f"{cell:.7f}" for cell in row] for row in rng.uniform(-3, 3, (270, 3))]
    bound = subject(text, "\n".join(["x,y,f", *map(",".join, rows)]), inputs="{x: [-3, 3], y: [-3, 3]}")
    chosen = np.arange(3, 270)
    low, high = networks.enclose(bound.envelope.terms[0].value - var("f"), bound.datasets[0].rows.bounds, chosen)
    assert (high - low).max() < 1e-12 * max(1, scale) ** 3
    with mpmath.workprec(150):
        for at in range(0, len(chosen), 5):
            x, y, f = map(mpmath.mpf, rows[chosen[at]])
            assert low[at] < function(x, y) - f < high[at]


def test_the_width_of_the_inputs_is_passed_on(subject):
    model = subject("3*tanh(2*x - y) + max(x - y, 0)", "x,y,f\n0,0,0", inputs="{x: [0, 1], y: [0, 1]}")
    ends = {"x": (np.array([0.0]), np.array([1e-3])), "y": (np.array([0.0]), np.array([0.0]))}
    low, high = networks.enclose(model.envelope.terms[0].value, ends, np.arange(1))
    assert low[0] <= 0 and 0.006999 < high[0] < 0.00701


@pytest.mark.parametrize("model", ["x*y", "sin(x) + y", "x + y", "1e200*tanh(x + y)", "max(1e140*x - y, 0)"])
def test_other_models_are_left_to_intervals(subject, model):
    bound = subject(model, "x,y,f\n1,2,3", inputs="{x: [0, 9], y: [0, 9]}")
    assert networks.enclose(bound.envelope.terms[0].value, bound.datasets[0].rows.bounds, np.arange(1)) is None


def test_figures_and_ties_are_the_same_either_way(accuracy, monkeypatch):
    arguments = "max(x - 1, 0) + tanh(2*x - 6)", "x,f\n3,2.5\n2.9,1.8\n0,-1\n"
    usual = accuracy(*arguments, accuracy="{max_error: 0.5, rmse: 0.2}")
    monkeypatch.setattr(residuals, "MANY_ROWS", 1)
    assert accuracy(*arguments, accuracy="{max_error: 0.5, rmse: 0.2}") == usual
    assert [limit.verdict for limit in usual.limits] == ["met", "missed"]
