"""Programs keep what was written, and their lowering agrees with running them."""

import math
import random
from fractions import Fraction

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto

from envelope_cli.errors import InputError
from envelope_cli.estimate import estimate
from envelope_cli.exact import constants
from envelope_cli.expr.graph import const, var
from envelope_cli.formula.program import operations as ops
from envelope_cli.formula.program.formats import BOOL, FLOAT32, FORMATS
from envelope_cli.formula.program.instructions import Instruction
from envelope_cli.formula.program.lowering import conditions_of
from tests.support.onnx_graphs import NAMES, Builder, read
from tests.support.programs import execute
from tests.support.reading import model

FUNCTIONS = ["sqrt", "log", "log1p", "log10", "abs", "relu", "sign", "ceil", "cbrt", "asin", "atand", "inv", "tanh"]


def random_formula(generator, depth, names):
    def part():
        return random_formula(generator, depth - 1, names)

    if not depth:
        return generator.choice([*names, *names, "0.37", "-1.9"])
    return generator.choice(
        [
            lambda: f"({part()}{''.join(generator.choice('+-*/') + part() for _ in range(generator.randint(1, 3)))})",
            lambda: f"({part()} {generator.choice('+-')} {part()})",
            lambda: f"({part()})^{generator.choice(['2', '-1', '0.5', '-1.5', '0', 'y'])}",
            lambda: f"where({generator.choice(['', '-0.7 < '])}{part()} <= 0.21, {part()}, {part()})",
            lambda: f"({part()} > 0.13)",
            lambda: f"{generator.choice(['max', 'min', *['g'] * ('t' in names)])}({part()}, {part()})",
            lambda: f"{generator.choice(FUNCTIONS)}({part()})",
        ]
    )()


def is_defined(conditions, point):
    return constants.satisfies(conditions, {name: const(Fraction(x)) for name, x in point.items()})


def test_a_random_formula_lowers_to_the_value_and_the_domain_that_running_it_gives():
    generator, outcomes = random.Random(0), []
    for _ in range(150):
        helper, named = random_formula(generator, 2, ["a", "x"]), random_formula(generator, 2, ["x", "y"])
        text = f"g(a, b) = {helper}\nt = {named}\nf = x + {random_formula(generator, 2, ['x', 'y', 't'])}"
        read_model = model(text)
        for _ in range(4):
            point = {name: generator.uniform(-1, 2) for name in "xy"}
            computed = execute(read_model.program, point)["f"]
            outcomes.append(is_defined(read_model.term.conditions, point))
            assert outcomes[-1] != math.isnan(computed), (text, point)
            if outcomes[-1]:
                assert estimate(read_model.term.value, point) == pytest.approx(computed, rel=1e-7, abs=1e-7), text
    assert 0.2 < np.mean(outcomes) < 0.8


@pytest.mark.parametrize(
    "text", ["x + y + 0.1 - x", "x + (y + 0.1) - (x - y)", "x*(y*0.1)/3*x", "x/(y*3)/(0.1/x)", "-(x + 0.3)*y + -x"]
)
def test_a_program_rounds_in_the_order_written(text):
    generator, program = random.Random(text), model(text).program
    for _ in range(40):
        point = {name: generator.uniform(1, 9) for name in "xy"}
        assert execute(program, point)["f"] == eval(text, point.copy())


def test_instructions_follow_the_file_and_know_their_place():
    program = model("k = 0.1\nunused = x + 1\nu = sqrt(y)\nf = u/(x - k)").program
    assert [(each.source.line, each.source.text) for each in program.instructions[2:]] == [
        (1, "0.1"),
        (3, "sqrt(y)"),
        (4, "x - k"),
        (4, "u/(x - k)"),
    ]
    assert program.assignments["k"].operation == ops.Constant(Fraction(1, 10))


def test_a_change_of_unit_is_an_instruction():
    program = model("x + 2 [km]", {"x": "m"}, "m").program
    assert program.outputs["f"].operands[1].operation == ops.Convert(const(1000))


def test_a_running_sum_is_lowered_once():
    lines = ["s0 = x + y", *(f"s{i + 1} = s{i} + sin({i + 1}*y)" for i in range(2000)), "f = s2000"]
    assert len(model("\n".join(lines)).term.value.args) == 2002


def test_conditions_that_double_with_every_line_are_refused(monkeypatch):
    monkeypatch.setattr("envelope_cli.formula.limits.MAX_STEPS", 10_000)
    lines = ["t0 = 1/x", *(f"t{i + 1} = where(y > {i}, t{i} + 1, 2*t{i})" for i in range(60)), "f = t60"]
    with pytest.raises(InputError, match="larger than the limit"):
        model("\n".join(lines))


def test_an_integer_must_stay_in_its_range_and_a_branch_may_be_undefined():
    x, int8 = Instruction(ops.Input("x")), FORMATS["int8"]
    whole = Instruction(ops.Cast(), (x,), int8)
    double = Instruction(ops.ADD, (whole, whole), int8)
    is_set = Instruction(ops.Cast(), (whole,), BOOL)
    conditions = conditions_of(Instruction(ops.Choose(), (is_set, double, Instruction(ops.Undefined("unset"))), int8))
    expected = {-65: False, -64.5: True, -0.5: False, 1: True, 63.9: True, 64: False}
    assert {x: is_defined(conditions, {"x": x}) for x in expected} == expected


def random_network(seed):
    add = Builder(seed)
    values, width, one = "X", 3, np.float32(1)
    for _ in range(3):
        following = int(add.random.integers(1, 5))
        values = add("Add", add("MatMul", values, add.normal(width, following)), add.normal(following))
        width, choice = following, add.random.integers(10)
        if choice < 7:
            values = add(["Tanh", "Relu", "LeakyRelu", "Elu", "Gelu", "Softsign", "Identity"][choice], values)
        elif choice == 7:
            values = add("Where", add("Greater", values, one), add("Log", values), values)
        elif choice == 8:
            values = add("Cast", add("Cast", values, to=TensorProto.INT32), to=TensorProto.FLOAT)
        else:
            values = add("Sqrt", values)
    add.linear(values, width, 1)
    return add


@pytest.mark.parametrize("seed", range(25))
def test_a_random_network_gives_what_the_runtime_gives(seed):
    add = random_network(seed)
    network, rows = read(add.content()), add.normal(6, 3)
    for row, expected in zip(rows, onnxruntime.InferenceSession(add.content()).run(None, {"X": rows})[0], strict=True):
        point = dict(zip(NAMES, row.tolist(), strict=True))
        computed = execute(network.program, point)["f"]
        assert is_defined(network.term.conditions, point) != math.isnan(computed)
        if not math.isnan(computed):
            assert [computed, estimate(network.term.value, point)] == pytest.approx([expected[0]] * 2, 1e-4, 1e-4)


def test_a_layer_is_one_instruction_with_its_weights_and_bias():
    add = Builder()
    weights, bias = add.normal(3, 1), add.normal(1)
    add("Add", add("MatMul", "X", weights), bias)
    network = read(add.content())
    *inputs, layer, _ = network.program.instructions
    assert layer.operands == tuple(inputs) and layer.format is FLOAT32 and network.program.may_fuse
    assert (layer.operation.weights == weights.T).all() and layer.operation.bias == bias
    assert network.variables == {"X[:, 0]": "a", "X[:, 1]": "b", "X[:, 2]": "c"}
    assert var("a") in network.term.value.args
