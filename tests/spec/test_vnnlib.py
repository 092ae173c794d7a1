"""VNN-LIB properties: their meaning against onnxruntime, their mistakes, and their bundles."""

import re
from fractions import Fraction

import numpy as np
import onnxruntime
import pytest

import envelope_cli
from envelope_cli.errors import InputError
from envelope_cli.formula.source import SourceFile
from envelope_cli.spec.reader import read_spec
from tests.support.onnx_graphs import Builder

HEAD = "".join(f"(declare-const {name} Real)\n" for name in ("X_0", "X_1", "X_2", "Y_0", "Y_1"))
REST = "(assert (and (>= X_1 (- 0.3)) (>= 0.7 X_1))) ; a remark\n(assert (<= X_2 1e-1))\n(assert (<= -.1 X_2))\n"
BOX = HEAD + REST + "(assert (>= X_0 0.1))\n(assert (<= X_0 0.9))\n"


@pytest.fixture(scope="module")
def network():
    graph = Builder(3)
    graph.linear(graph("Relu", graph.linear(graph("Relu", graph.linear("X", 3, 8)), 8, 8)), 8, 2)
    content = graph.content()
    session = onnxruntime.InferenceSession(content)
    return SourceFile("net.onnx", content), lambda rows: session.run(None, {"X": np.array(rows, np.float32)})[0]


def checked(folder, network, text, **options):
    (folder / "p.vnnlib").write_text(text)
    return envelope_cli.check(folder / "p.vnnlib", network[0], jobs=1, **options)


def first_output(network, low, high):
    unit = np.clip(np.random.default_rng(0).uniform(-0.5, 1.5, (20_000, 3)), 0, 1)
    return network[1]([low, -0.3, -0.1] + unit * [high - low, 1, 0.2])[:, 0]


def test_a_witness_is_in_float32_and_onnxruntime_confirms_it(tmp_path, network):
    limit = first_output(network, 0.1, 0.9).max() - 0.01
    result = checked(tmp_path, network, f"{BOX}(assert (or (and (>= Y_0 {limit}) (<= Y_1 1000)) (>= Y_1 1000)))")
    assert result.verdict == "fail" and result.vnn_comp.startswith("sat\n((X_0 ") and result.vnn_comp.endswith("))")
    values = [Fraction(text) for text in re.findall(r"\([XY]_\d (\S+?)\)", result.vnn_comp)]
    for value, low, high in zip(values, ("0.1", "-0.3", "-0.1"), ("0.9", "0.7", "0.1"), strict=False):
        assert Fraction(low) <= value == float(np.float32(value)) <= Fraction(high)
    (outputs,) = network[1]([values[:3]])
    assert outputs[0] >= limit and outputs == pytest.approx(np.array(values[3:], float), abs=1e-5)


def test_each_box_is_a_clause_and_the_gap_between_them_is_left_out(tmp_path, network):
    boxes = [(-3, -2), (0, 0.1), (2, 3)]
    tops = [first_output(network, *each).max() for each in boxes]
    alternatives = " ".join(f"(and (>= X_0 {low}) (<= X_0 {high}))" for low, high in boxes)
    limit = (sorted(tops)[1] + max(tops)) / 2
    result = checked(tmp_path, network, f"{HEAD}{REST}(assert (or {alternatives}))\n(assert (>= Y_0 {limit}))")
    assert [each.verdict for each in result.clauses] == ["refuted" if top > limit else "proved" for top in tops]


def test_an_unsat_property_has_a_bundle_that_verifies_and_no_margin(tmp_path, network):
    limit = first_output(network, 0.1, 0.9).max() + 0.05
    result = checked(tmp_path, network, f"{BOX}(assert (>= Y_0 {limit}))", out=tmp_path / "bundle")
    assert (result.verdict, result.vnn_comp, result.clauses[0].margin) == ("pass", "unsat", None)
    for arithmetic in ("binary64", "arb"):
        envelope_cli.verify(tmp_path / "bundle", arithmetic=arithmetic, jobs=1)


@pytest.mark.parametrize(
    ("assertion", "verdict"),
    [
        ("(>= (+ X_0 X_1) 1.6)", "fail"),
        ("(> (+ X_0 X_1) 1.6)", "pass"),
        ("(> X_0 0.9)", "pass"),
        ("(not (< (- X_0 X_1 (- 1)) 2.2))", "fail"),
        ("(>= (* -2 (- X_0 X_1)) 1.21)", "pass"),
        ("(and (= X_0 0.5) (<= 0 (+ X_0 X_1) 0.19))", "pass"),
        ("(or (and (<= X_0 0.2) (>= (+ X_0 X_1) 1)) (and (>= X_0 0.8) (<= (+ X_0 X_1) 0.4)))", "pass"),
        ("(or (and (<= X_0 0.2) (>= (+ X_0 X_1) 1)) (and (>= X_0 0.8) (<= (+ X_0 X_1) 0.5)))", "fail"),
    ],
)
def test_terms_and_conditions_keep_their_meaning(tmp_path, network, assertion, verdict):
    assert checked(tmp_path, network, f"{BOX}(assert {assertion})").verdict == verdict


def test_a_solvers_commands_around_the_assertions_change_nothing(tmp_path, network):
    text = f"(set-logic QF_LRA)(set-info :status sat){BOX}(assert (>= (+ X_0 X_1) 1.6))(check-sat)(get-model)(exit)"
    assert checked(tmp_path, network, text).verdict == "fail"


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (BOX + "(assert (<= Y_0 Y_2))", 11, "Y_2 is neither a number nor declared"),
        (BOX + "(assert (<= Y_0 1,5))", 11, "neither a number"),
        (BOX + "(assert (<= Y_0 1)", 11, "never closed"),
        (BOX + "(assert (<= Y_0 1)))", 11, "outside any command"),
        (BOX + "(assert (<= (/ Y_0 2) 1))", 11, "cannot read this /"),
        (BOX + "(assert (xor (<= Y_0 1)))", 11, "cannot read this xor"),
        (BOX + "(assert (<= Y_0 1) (<= Y_1 1))", 11, "cannot read this assert"),
        (BOX + "(assert (<= Y_0 1))(check-sat)\n(assert (>= Y_0 2))", 12, r"after the \(check-sat\) of line 11"),
        (BOX + "(assert (<= Y_0 1))(exit)\n(assert (>= Y_0 2))", 12, r"after the \(exit\) of line 11"),
        (BOX + "(set-logic QF_LRA\n(assert (<= Y_0 1)))(assert (<= Y_1 1))", 12, "inside the set-logic of line 11"),
        (BOX + "(assert ())", 11, "must start with"),
        (BOX + "(" * 99, 11, "nested deeper"),
        (BOX + "(declare-const X_1 Real)", 11, "declared twice"),
        (BOX + "(declare-const Z Real)", 11, "no input"),
        (BOX + "(declare-const X_4 Real)", 1, "X_3 is not declared"),
        (BOX + "(assert (<= X_0 0))(assert (<= Y_0 1))", 1, "no X_0 is at least 0.1 and at most 0"),
        (BOX + "(assert (or (<= X_0 0.2) (>= X_0 0.3)))\n" * 40, 1, "past the limit"),
        (BOX, 1, "only the inputs' bounds"),
        (HEAD + REST + "(assert (>= X_0 0))(assert (<= Y_0 1))", 1, "X_0 needs two bounds"),
        ("", 1, "X_0 is not declared"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, line, message):
    with pytest.raises(InputError, match=message) as caught:
        read_spec(SourceFile("p.vnnlib", text.encode()))
    assert caught.value.line == line
