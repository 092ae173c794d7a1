"""A dense network minus a changed copy: the differential bounds against mpmath, and whole proofs."""

from copy import deepcopy
from itertools import product

import mpmath
import numpy as np
import pytest

from envelope_cli import check
from envelope_cli.exact.constants import Unknown
from envelope_cli.expr.derivative import derivative
from envelope_cli.heuristics import unit_pairs
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.network.backsubstitution import network
from envelope_cli.kernel.network.differences import differences
from envelope_cli.kernel.rules.boxes.cover import REPLAY
from tests.support.dense_networks import ACTIVATIONS, Dense
from tests.support.reading import model


def changed(dense, size, seed=0):
    rng, copy = np.random.default_rng(seed), deepcopy(dense)
    copy.weights = [(rows + size * rng.integers(-4, 5, np.shape(rows))).tolist() for rows in dense.weights]
    return copy


def gap(first, second):
    return model(first.text()).term.value - model(second.text()).term.value


def bounds(node, ends, differential, arithmetic=BINARY64):
    with arithmetic.active():
        return [network(node * side, arithmetic, differential)(ends).least * side for side in (1, -1)]


def assert_sound(first, second, seed, slopes=False):
    widths = np.repeat([1, 0.1, 1e-2, 1e-6], 2)
    low = np.random.default_rng(seed).uniform(-1, 0, (2, widths.size))
    ends = np.stack([-low, low + widths])
    node = gap(first, second)
    if slopes:
        node, first, second = derivative(node, "x", both_sides=True), first.slope, second.slope
    least, most = bounds(node, ends, True)
    assert np.isfinite(least).all()
    with mpmath.workprec(200):
        for box in range(widths.size):
            axes = np.linspace(-ends[0, :, box], ends[1, :, box], 3).T.tolist()
            found = [first(*at) - second(*at) for at in product(*([*map(mpmath.mpf, axis)] for axis in axes))]
            assert least[box] <= min(found) and most[box] >= max(found)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_a_changed_copy_is_bounded_soundly(activation):
    dense = Dense(activation, 1)
    assert_sound(dense, changed(dense, 2**-7), 1)


@pytest.mark.parametrize("activation", ["tanh(z)", "max(z, 0)", "max(z, z/8)", "z/(1 + abs(z))"])
@pytest.mark.parametrize("slopes", [False, True])
def test_any_pairs_are_sound(activation, slopes, monkeypatch):
    rng = np.random.default_rng(2)
    monkeypatch.setattr(unit_pairs, "partners", lambda _, __, n: {at: at - rng.integers(1, 4) for at in range(n)})
    assert_sound(Dense(activation, 11, widths=(4, 3)), Dense(activation, 12, widths=(4, 3)), 2, slopes)


@pytest.mark.parametrize("activation", ["1/z", "floor(z)", "atan(1/z)", "log(abs(z))"])
def test_units_with_a_jump_or_a_pole_do_not_pair_up(activation):
    dense = Dense(activation, 1, widths=(8,))
    with pytest.raises(Unknown):
        differences(gap(dense, changed(dense, 2**-12)))


@pytest.mark.parametrize("slopes", [False, True])
def test_the_bound_shrinks_with_the_change_and_is_the_same_in_arb(slopes):
    dense, ends = Dense("tanh(z)", 3), np.full((2, 2, 1), 0.5)
    node = gap(dense, changed(dense, 2**-14))
    node = derivative(node, "x") if slopes else node
    plain, paired = (np.ptp(bounds(node, ends, differential)) for differential in (False, True))
    assert paired < plain / 100
    assert np.ptp(bounds(node, ends, True, REPLAY)) == pytest.approx(paired, rel=1e-3)


@pytest.mark.parametrize("activation", ["tanh(z)", "max(z, 0)"])
def test_a_tolerance_is_decided_in_few_boxes(activation, tmp_path):
    dense = Dense(activation, 4)
    copy = changed(dense, 2**-16)
    largest = max(map(abs, dense.extremes(lambda x, y: dense(x, y) - copy(x, y))))
    clauses = ", ".join(f"{{holds: abs(f - old) <= {largest * share:.3e}}}" for share in (1.5, 0.99))
    files = {
        "spec.yaml": "envcert: 1\ninputs: {x: [-1, 1], y: [-1, 1]}\nreferences: {old: old.txt}\n"
        f"clauses: [{clauses}]",
        "new.txt": dense.text(),
        "old.txt": copy.text(),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    loose, tight = check(tmp_path / "spec.yaml", tmp_path / "new.txt", jobs=1).clauses
    assert (loose.verdict, tight.verdict) == ("proved", "refuted")
    assert loose.statistics.boxes["53"] < 3000
