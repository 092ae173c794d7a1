"""Seeded dense networks, written as text: their bounds against mpmath, and whole proofs in both arithmetics."""

import re
from itertools import product

import mpmath
import numpy as np
import pytest

from envelope_cli.expr.derivative import derivative
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.checker import replay
from envelope_cli.kernel.network import relaxation
from envelope_cli.kernel.network.backsubstitution import network
from envelope_cli.kernel.network.layers import layers
from envelope_cli.kernel.proof import tree
from envelope_cli.kernel.rules.boxes.cover import REPLAY
from envelope_cli.search.certify import certify
from tests.support.dense_networks import ACTIVATIONS, Dense


def verdicts(subject, certificates, arithmetic="binary64"):
    found = replay(subject.envelope, subject.samples, certificates, arithmetic=arithmetic)
    return [each.verdict for each in found.clauses.values()]


def search(subject):
    return certify(subject.envelope, subject.samples, effort=0.05)


@pytest.mark.parametrize("scale", [1, 8])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_values_and_slopes_are_bounded_soundly_and_closely(activation, scale):
    dense, rng = Dense(activation, scale, scale=scale), np.random.default_rng(scale)
    value = dense.subject({"holds": "f > 0"}).model.term.value
    widths = np.repeat([1, 0.1, 1e-2, 1e-6], 2)
    low = rng.uniform(-1, 0, (2, widths.size))
    ends = np.stack([-low, low + widths])
    for node, function in ((value, dense), (derivative(value, "x", both_sides=True), dense.slope)):
        with BINARY64.active():
            least, most = (network(node * side, BINARY64)(ends).least * side for side in (1, -1))
        with mpmath.workprec(200):
            for box in range(widths.size):
                axes = np.linspace(-ends[0, :, box], ends[1, :, box], 3).T.tolist()
                found = [function(*map(mpmath.mpf, at)) for at in product(*axes)]
                assert not least[box] > min(found) and not most[box] < max(found)
        if scale == 1:
            assert most[-1] - least[-1] < 1.01 * (max(found) - min(found)) + 1e-5


@pytest.mark.parametrize("activation", ["1/(1 + exp(-z))", "z/(1 + exp(-z))", "z/(1 + abs(z))"])
def test_an_activation_that_is_spelt_out_is_one_curve(activation):
    found = layers(Dense(activation, 0).subject({"holds": "f > 0"}).model.term.value)
    assert found.columns == 2 + 6 + 6 and all(layer.activation for layer in found.hidden)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_bounds_are_decided_and_replay_in_arb(activation):
    dense = Dense(activation, 3, widths=(7,))
    (least, most), slopes = dense.extremes(dense), dense.extremes(dense.slope)
    margin = (most - least) / 20
    claims = [f"f >= {least - margin}", f"f >= {least + margin / 100}", f"d(f, x) < {2 * slopes[1] - slopes[0] + 3}"]
    subject = dense.subject(*({"holds": claim} for claim in claims))
    certificates = search(subject)
    assert sum('"linear"' in each for each in certificates.values()) >= 1
    assert verdicts(subject, certificates) == verdicts(subject, certificates, "arb") == ["proved", "refuted", "proved"]


def test_both_arithmetics_give_the_same_bound():
    node = derivative(Dense("tanh(z)", 1).subject({"holds": "f > 0"}).model.term.value, "x")
    low = np.random.default_rng(1).uniform(-1, 1, (2, 6))
    found = []
    for arithmetic in (BINARY64, REPLAY):
        with arithmetic.active():
            found.append(network(node, arithmetic)(np.stack([-low, low + 0.1])))
    assert (abs(found[0].least - found[1].least) < found[0].plane.slack / 10).all()


def test_a_where_is_heeded():
    dense = Dense("tanh(z)", 5)
    least, most = dense.extremes(dense)
    inner = dense.extremes(lambda x, y: dense(x, y) if x * x + y * y <= 0.3 else mpmath.inf, 41)[0]
    assert inner > least + (most - least) / 20
    claim = f"f > {(inner + least) / 2}"
    subject = dense.subject({"holds": claim, "where": "x^2 + y^2 <= 0.25"}, {"holds": claim})
    assert verdicts(subject, search(subject)) == ["proved", "refuted"]


def test_a_tree_with_open_leaves_proves_nothing():
    dense = Dense("tanh(z)", 2)
    least, most = dense.extremes(dense, 41)
    subject = dense.subject({"holds": f"f > {least - (most - least) / 50}"})
    certificates = search(subject)
    assert verdicts(subject, certificates) == ["proved"]
    for levels in (
        [[tree.HOLDS]],
        [[tree.REFINED]],
        [[0], [tree.HOLDS, tree.OUTSIDE]],
        [[tree.FACE, 1, 1], [tree.HOLDS]],
    ):
        forged = f'"tree":"{tree.pack([bytes(each) for each in levels])}"'
        changed = {name: re.sub(r'"tree": ?"[^"]*"', forged, text) for name, text in certificates.items()}
        assert verdicts(subject, changed) == verdicts(subject, changed, "arb") == ["undecided"]


def test_relaxations_do_not_depend_on_the_hash_or_on_forgetting(monkeypatch):
    curve = layers(Dense("tanh(z)", 0).subject({"holds": "f > 0"}).model.term.value).hidden[0].activation
    rng = np.random.default_rng(0)
    low = rng.uniform(-12, 12, (3, 5, 40))
    high = low + 2.0 ** rng.uniform(-6, 3, low.shape)

    def all_relaxations():
        table = relaxation.RelaxationTable(curve, BINARY64)
        with BINARY64.active():
            found = [table.on(low[run], high[run]) for run in (0, 1, 2, 0)]
        return [[*band[:6], *band.line(low[0] > 0, low[1] % 1)] for band in found]

    expected = all_relaxations()
    monkeypatch.setattr(relaxation, "SLOTS", 64)
    assert np.array_equal(all_relaxations(), expected)
    monkeypatch.setattr(relaxation._Memo, "MOST_BYTES", 1)
    assert np.array_equal(all_relaxations(), expected)


def test_a_box_with_huge_values_gets_no_bound_and_spoils_no_other():
    node = Dense("max(z, 0)", 0, widths=(6, 6, 6)).subject({"holds": "f > 0"}).model.term.value
    low = np.array([[0.1, 3e30, 1e300], [0.2, 3, 0]])
    with BINARY64.active():
        together, alone = (network(node, BINARY64)(np.stack([-at, at * 1.01])).least for at in (low, low[:, :1]))
    assert np.isnan(together[1:]).all() and together[0] == pytest.approx(alone[0], abs=1e-12)
