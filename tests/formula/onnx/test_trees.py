"""Trees are read as onnxruntime runs them, also on and beside each threshold."""

import pickle
import random
from fractions import Fraction

import numpy as np
import pytest
from onnx import TensorProto, helper

from envelope_cli.errors import InputError
from envelope_cli.estimate import estimate
from envelope_cli.exact import constants
from envelope_cli.exact.balls import ball
from envelope_cli.expr.forest import boundary
from envelope_cli.expr.graph import PI, const, make, substitute
from envelope_cli.formula.onnx.reader import read_onnx
from envelope_cli.formula.program.lowering import node_of
from envelope_cli.formula.source import SourceFile
from envelope_cli.kernel.enclosure.natural import values
from tests.support import tree_models as models
from tests.support.tree_models import AGGREGATES, MODES, PLACES, Split, ensemble, model_file, regressor

STUMP = Split(0, "BRANCH_LT", 0.3, 1.0, 2.0)


def outputs(content, names="ab"):
    return [node_of(each) for each in read_onnx(SourceFile("m.onnx", content), names).program.outputs.values()]


def assert_as_run(content, generator, places=PLACES):
    """On doubles at, and a fraction of a float32 step or a few steps away from, these places."""
    shifts = [0, 0, 2.0**-52, 2.0**-26, 2.0**-25, 2.0**-24, 2.0**-23, 2.0**-22, 0.1]
    rows = np.array(
        [generator.choice(places) * (1 + generator.choice(shifts) * generator.choice([-1, 1])) for _ in range(600)]
    )
    rows = rows.reshape(-1, 2)
    columns = dict(zip("ab", rows.T, strict=True))
    for node, expected in zip(outputs(content), models.runtime(content)(rows).T, strict=True):
        [(low, high, _)] = values([node], {name: (x, x) for name, x in columns.items()})
        assert np.abs(np.array([low, high, estimate(node, columns)]) - expected).max() < 1e-5
        for row, value in zip(rows[:4], expected, strict=False):
            point = {name: const(Fraction(x)) for name, x in zip("ab", row, strict=True)}
            assert float(constants.settle(node, point).rational) == pytest.approx(value, abs=1e-5)


@pytest.mark.parametrize("seed", range(24))
def test_every_mode_aggregate_and_format(seed):
    generator = random.Random(seed)
    targets, dtype, aggregate = 1 + seed % 3, generator.choice([np.float32, np.float64]), seed // 2 % 4
    trees = [models.random_tree(generator, 2, 4, MODES[: 6 + seed % 2]) for _ in range(6)]
    if seed % 2:
        node = ensemble(trees, targets=targets, dtype=dtype, aggregate_function=aggregate)
    else:
        bases = [0.5, -1.0, 3.0][:targets]
        node = regressor(trees, targets=targets, aggregate_function=AGGREGATES[aggregate], base_values=bases)
    assert_as_run(model_file([node], 2, dtype), generator)


@pytest.mark.parametrize("scale", [3.7, -0.21])
@pytest.mark.parametrize("kind", ["Scaler", "Mul", "Div", "Sub", "Neg"])
def test_scaling_rounds_as_in_the_runtime(kind, scale):
    generator = random.Random(kind)
    nodes = {
        "Scaler": [helper.make_node("Scaler", ["X"], ["S"], domain="ai.onnx.ml", offset=[0.9], scale=[scale])],
        "Mul": [helper.make_node("Mul", ["scale", "X"], ["M"]), helper.make_node("Sub", ["M", "shift"], ["S"])],
        "Div": [helper.make_node("Sub", ["X", "offset"], ["M"]), helper.make_node("Div", ["M", "inverse"], ["S"])],
        "Sub": [helper.make_node("Sub", ["offset", "X"], ["M"]), helper.make_node("Mul", ["M", "minus"], ["S"])],
        "Neg": [
            helper.make_node("Neg", ["X"], ["N"]),
            helper.make_node("Add", ["N", "offset"], ["M"]),
            helper.make_node("Mul", ["M", "minus"], ["S"]),
        ],
    }[kind]
    trees = regressor([models.random_tree(generator, 2, 4, MODES[:6]) for _ in range(6)], "S")
    content = model_file(
        [*nodes, trees], 2, scale=scale, shift=0.9 * scale, offset=0.9, inverse=1 / scale, minus=-scale
    )
    assert all(arg.op == "var" for arg in outputs(content)[0].args)
    assert_as_run(content, generator, [place / scale + 0.9 for place in PLACES])


def test_a_decimal_takes_the_branch_of_its_float32():
    """0.3 is below the float32 threshold 0.3, but is converted to it."""
    (node,) = outputs(model_file([regressor([STUMP])], 2))
    assert substitute(node, {"a": const(Fraction("0.3"))}) is const(2)
    assert substitute(node, {"a": const(Fraction("0.29999999"))}) is const(1)
    assert pickle.loads(pickle.dumps(node)) is node


@pytest.mark.parametrize("threshold", [0.3, 0.7, -0.3, 0.0])
def test_every_evaluation_agrees_at_the_very_boundary(threshold):
    (node,) = outputs(model_file([ensemble([STUMP._replace(value=threshold)], dtype=float)], 2, float))
    place, goes_above = boundary(threshold)
    tiny = Fraction(1, 2**1200)
    for x, expected in ((place - tiny, 1), (place, 1 + goes_above), (place + tiny, 2)):
        assert substitute(node, {"a": const(x)}) is constants.settle(node, {"a": const(x)}) is const(expected)
        assert ball(make("trees", (const(x),), node.data)).contains(expected)
    assert constants.settle(node, {"a": place - PI * tiny}) is const(1)


@pytest.mark.parametrize(("threshold", "value"), [(np.inf, 1), (-np.inf, 2)])
def test_a_split_that_no_input_passes_is_dropped(threshold, value):
    tree = Split(0, "BRANCH_LEQ" if value == 1 else "BRANCH_LT", threshold, 1.0, 2.0)
    assert outputs(model_file([regressor([tree])], 2)) == [const(value)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"post_transform": "LOGISTIC"}, "post_transform 'LOGISTIC'"),
        ({"nodes_truenodeids": [0, 0, 0]}, "circle"),
        ({"nodes_truenodeids": [7, 0, 0]}, "a node is missing"),
        ({"nodes_nodeids": [0, 1, 1]}, "same id"),
        ({"nodes_nodeids": [1, 0, 2]}, "node 0"),
        ({"nodes_featureids": [2, 0, 0]}, "cannot read"),
        ({"nodes_featureids": [-1, 0, 0]}, "out of range"),
        ({"nodes_values": [np.nan, 0.0, 0.0]}, "not a number"),
        ({"nodes_values": [0.0]}, "incomplete"),
        ({"target_nodeids": [1, 1]}, "votes twice"),
        ({"target_nodeids": [0, 1]}, "no leaf"),
        ({"target_ids": [0, 1]}, "out of range"),
        ({"target_weights": [np.inf, 1.0]}, "infinite"),
        ({"base_values": [1.0, 2.0]}, "one for each target"),
        ({"aggregate_function": "MEDIAN"}, "unknown"),
        ({"aggregate_function": "MIN", "n_targets": 2, "target_ids": [0, 1]}, "every leaf or none"),
        ({"nodes_values_as_tensor": helper.make_tensor("t", TensorProto.DOUBLE, [3], [0, 0, 0])}, "given twice"),
    ],
)
def test_refusals(change, message):
    with pytest.raises(InputError, match=message):
        outputs(model_file([regressor([STUMP], **change)], 2))
