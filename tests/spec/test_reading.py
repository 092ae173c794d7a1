from dataclasses import replace
from fractions import Fraction

import jsonschema
import pytest
import yaml

from envelope_cli.errors import InputError
from envelope_cli.expr.graph import PI, const, true_derivative, var
from envelope_cli.spec import envelope as kinds
from envelope_cli.spec.schema import json_schema
from tests.support.reading import ONE_INPUT, POLAR, TWO_INPUTS, clause, envelope, value

EVERYTHING = """\
envcert: 1
name: Every key
use: {purpose: A test, severity: minor}
inputs:
  v: {range: ["20 [m/s]", 190], unit: km/h}
  m: {range: [300, 300], unit: kg}
output: {name: vs, unit: m/s}
where: v*m > 0
data:
  - {file: a.csv, role: test, columns: {v: speed}, outside: skip}
  - b.csv
accuracy: {rmse: 0.02, max_error: 4%}
define:
  best: glide(v_ld)
  glide: {expr: v / vs, unit: 1}
points:
  v_half: {root: glide - best/2, over: {v: [100, 190]}}
  v_ld: {argmax: glide}
clauses:
  - {id: bounds, why: Because., holds: 25 < best <= 70}
  - {continuous: vs, level: advisory}
  - jumps: {of: vs, at: [[150, 160], 100], size: [-2, -1]}
  - {increasing: vs, strict: true, over: {v: [83, 190]}, where: [v < 150, v > 90]}
  - {decreasing: glide, along: v}
  - convex: vs
  - concave: glide
  - count: {of: vs, minima: 1, roots: [0, 2]}
  - oscillation: {of: vs, min_spacing: "1 [m/s]"}
  - within_data: hull
  - homogeneous: true
"""


def test_every_key_reaches_the_envelope():
    bound = envelope(EVERYTHING, "0.01*v")
    bounds, continuous, jumps, rising, falling, convex, concave, count, oscillation, data, units = bound.clauses
    assert (bound.name, bound.purpose, bound.severity) == ("Every key", "A test", "minor")
    assert bound.inputs[0] == kinds.Input("v", (const(72), const(190)), "km/h")
    assert bound.data == (
        kinds.DataSource("a.csv", "test", {"v": "speed"}, True, 10),
        kinds.DataSource("b.csv", line=11),
    )
    assert {name: (it.value, it.of_mean, it.text) for name, it in bound.outputs[0].limits.items()} == {
        "rmse": (const(Fraction(1, 50)), False, "0.02 m/s"),
        "max_error": (const(Fraction(1, 25)), True, "4%"),
    }
    assert [(point.name, point.kind) for point in bound.points] == [("v_ld", "argmax"), ("v_half", "root")]
    assert (bounds.id, bounds.why, bounds.line, bounds.advisory) == ("bounds", "Because.", 20, False)
    assert [link.relation for link in bounds.kind.comparisons] == ["<", "<="]
    assert (continuous.id, continuous.advisory) == ("c2", True)
    assert jumps.kind.at == ((const(100), const(100)), (const(150), const(160)))
    assert jumps.kind.size == (const(-2), const(-1))
    assert rising.kind == kinds.Monotone(bound.terms[0], "v", 1, strict=True)
    assert rising.scope.box == {"v": (const(83), const(190)), "m": (const(300), const(300))}
    assert rising.statement == (
        "vs is strictly increasing along v, for v in [83, 190] km/h, m = 300 kg, where v*m > 0 and v < 150 and v > 90"
    )
    assert (falling.kind.direction, falling.kind.strict) == (-1, False)
    assert (convex.kind.direction, concave.kind.direction) == (1, -1)
    assert count.kind == kinds.Count(bound.terms[0], "v", {"minima": (1, 1), "roots": (0, 2)})
    assert oscillation.kind.min_spacing is const(Fraction(18, 5))
    assert data.kind == kinds.WithinData("hull")
    assert "conversion" in units.kind.fault


def test_the_schema_accepts_every_key_and_refuses_mistakes():
    validator = jsonschema.Draft7Validator(json_schema())
    validator.check_schema(json_schema())
    validator.validate(yaml.safe_load(EVERYTHING))
    for right, wrong in [
        ("convex:", "convx:"),
        ("role: test", "role: tests"),
        ("{continuous", "{convex: vs, continuous"),
    ]:
        assert not validator.is_valid(yaml.safe_load(EVERYTHING.replace(right, wrong)))


def test_numbers_are_the_decimals_that_were_typed():
    bound = envelope("envcert: '1'\ninputs: {x: [1e-3, 010], no: ['0.1', pi/2]}\ndefine:\nclauses: [holds: f < 1]")
    assert [(each.name, each.range) for each in bound.inputs] == [
        ("x", (const(Fraction(1, 1000)), const(10))),
        ("no", (const(Fraction(1, 10)), PI / 2)),
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_spec_saved_on_windows_reads_alike(encoding):
    assert envelope(EVERYTHING.replace("\n", "\r\n").encode(encoding), "v") == envelope(EVERYTHING, "v")


def test_aliases_and_document_markers_are_allowed():
    text = f"---\n{ONE_INPUT}clauses:\n- {{convex: f, over: &low {{x: [0, 1]}}}}\n- {{concave: f, over: *low}}\n---\n"
    first, second = envelope(text).clauses
    assert first.scope.box == second.scope.box == {"x": (const(0), const(1))}


def side(head, text, model_text="x"):
    return clause(head, f"holds: '{text} < 0'", model_text).kind.comparisons[0].left


def test_a_call_substitutes_all_arguments_at_once():
    term = side(TWO_INPUTS, "f(y, x)", "x/y")
    assert (value(term, x=2, y=6), value(term, x=0, y=6)) == (3, None)


def test_a_call_is_undefined_outside_the_domain():
    term = side(TWO_INPUTS + "where: x + y <= 12\n", "f(2*x - 1, y)")
    assert [value(term, x=x, y=y) for x, y in [(0, 0), (5.5, 2), (5.5, 3), (6, 0)]] == [None, 10, None, None]
    assert side(TWO_INPUTS + "where: x + y <= 12\n", "f(x, y)").conditions == ()


def test_a_derivative_keeps_the_conditions_of_its_body():
    term = side(TWO_INPUTS, "d(f, x, y)", "x/y")
    assert term.value is true_derivative(var("x") / var("y"), ("x", "y"), ("x", "y"))
    assert [each.fact.expr for each in term.conditions] == [var("y"), term.value]
    assert side(TWO_INPUTS, "d(f, x)(1, 2)", "x/y").value.args == (const(1), const(2))


def test_a_derivative_counts_the_quotient_of_the_declared_units():
    (link,) = clause(POLAR, "holds: d(vs, v, v) < 2", "v").kind.comparisons
    assert (link.left.value.op, link.left.unit, link.right.value) == ("d", "(m/s)/(km/h)^2", const(2))


def test_points_are_variables_for_the_kernel():
    assert side(ONE_INPUT + "points: {p: {argmin: f}}\n", "p + f(p)").value is 2 * var("p.x")
    assert side(TWO_INPUTS + "points: {p: {argmin: f}}\n", "f(p) - p.y", "x").value is var("p.x") - var("p.y")


def test_a_point_or_derivative_that_cancels_is_still_required():
    head = ONE_INPUT + "points: {p: {argmin: f}}\n"
    assert [each.fact.expr for each in side(head, "p - p").conditions] == [var("p.x")]
    assert [each.fact.expr.op for each in side(head, "0*d(f, x)").conditions] == ["d"]
    assert [each.fact.expr.op for each in side(head, "p + d(f, x)").conditions] == ["d"]


def test_an_output_named_d_can_be_called_and_differentiated():
    head = ONE_INPUT + "output: d\ndefine: {start: d(1)}\n"
    assert side(head, "start", "3*x").value is const(3)
    assert side(head, "d(d, x)", "3*x").value.op == "d"


def test_the_free_inputs_are_those_of_the_region():
    assert clause(TWO_INPUTS, "increasing: f\nover: {x: [1, 1]}").kind.along == "y"
    across = clause(TWO_INPUTS, "count: {of: f, minima: 1}").kind
    assert across.along is None
    assert clause(TWO_INPUTS, "count: {of: f, minima: 1}\nalong: y").kind == replace(across, along="y")


HOLDS = "clauses: [holds: f < 1]\n"


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, "empty"),
        ("f = 2*x", 1, "not a spec"),
        ("envcert: 2\nnovelty: 1", 1, "version"),
        ("envcert: 1\n" + HOLDS, 1, "lacks the key inputs"),
        ("envcert: 1\ninputs:\n\tx: [0, 1]", 3, "tabs"),
        ("envcert: 1\ninputs: {x: [0, .inf]}", 2, "infinite or open end"),
        ("envcert: 1\ninputs: {x: [0, inf]}", 2, "finite number"),
        ("envcert: 1\ninputs: {x: [0, 1/0]}", 2, "undefined"),
        ("envcert: 1\ninputs: {x: [pi, 3]}", 2, "reversed"),
        ("envcert: 1\ninputs:\xa0{x: [0, 1]}", 2, "no-break space"),
        ("envcert: 1\ninputs: {x: 3}", 2, "two numbers"),
        ("envcert: 1\ninputs: {x:[0, 1], air speed: [0, 1]}", 2, "cannot be a name"),
        ("envcert: 1\ninputs: {f: [0, 1]}", 2, "output: NAME"),
        ("envcert: 1\ninputs:\n  x:\n    range: [0, 1]\n    unit: parsnip", 5, "unknown unit"),
        (ONE_INPUT + "Clauses: []", 3, "did you mean clauses"),
        (ONE_INPUT + "inputs: {y: [0, 1]}", 3, "repeated"),
        (ONE_INPUT + HOLDS + "---\nname: b", 5, "one YAML document"),
        (ONE_INPUT + "name: !!python/name:os.system", 3, "tag"),
        (ONE_INPUT + "name: &a [*a]", 3, "anchor"),
        (ONE_INPUT + 'data: "C:\\bench.csv"', 3, "single quotes"),
        (ONE_INPUT + "data: {file: a.csv, columns: {y: b}}", 3, "unknown key y"),
        (ONE_INPUT + "data: a.csv\naccuracy: {rmse: -1}", 4, "negative"),
        (ONE_INPUT + "accuracy: {rmse: 1}", 3, "need data"),
        (ONE_INPUT + "use: {severity: major}\n" + HOLDS, 4, "why"),
        (ONE_INPUT + "define: {x: 1}\n" + HOLDS, 3, "already in use"),
        (ONE_INPUT + "define: {a: p}\npoints: {p: {root: a}}\n" + HOLDS, 4, "circular"),
        (ONE_INPUT + "where: f(1) < 2\n" + HOLDS, 3, "circular"),
        (ONE_INPUT + "where: [max(x, 1) < 2]\n" + HOLDS, 3, "quote"),
        (ONE_INPUT + "where: x < 5\nclauses: [holds: f(6) < 1]", 4, "outside the domain"),
        (ONE_INPUT + "clauses:\n  holds: f < 1", 3, "must be a list"),
        (ONE_INPUT + "clauses: [{holds: f < 1,5}]", 3, "quotes"),
        (ONE_INPUT + "clauses: [{holds: f < 1, level: advisory}]", 3, "nothing is required"),
        (TWO_INPUTS + "points: {p: {root: f}}\n" + HOLDS, 3, "single free input"),
        (TWO_INPUTS + "points: {p: {argmin: f}}\nclauses: [holds: p < 1]", 4, r"p\.x or p\.y"),
    ],
)
def test_a_mistake_in_a_spec_is_named_with_its_line(text, line, cause):
    with pytest.raises(InputError, match=cause) as caught:
        envelope(text)
    assert (caught.value.file, caught.value.line) == ("spec.yaml", line)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("why: No kind.", "needs one of"),
        ("holds: f = 1", "write =="),
        ("holds: f != 1", "not a == b"),
        ("holds: ff < 1", "unknown name ff"),
        ("holds: f(1) < 1", "an argument for each input"),
        ("holds: d(f, z) < 1", "then inputs"),
        ("holds: x(1, 1) < 1", "cannot be called"),
        ("holds: f < 1 [m]", "dimensions differ"),
        ("holds: f < 1\nstrict: true", "strict belongs with"),
        ("holds: f < 1\nover: {x: [-1, 1]}", "leaves the domain"),
        ("holds: f < 1\nover: {x: [0, y]}", "must be a constant"),
        ("continuous: f > 0", "is a comparison"),
        ("increasing: f", "add along"),
        ("increasing: f\nalong: x\nover: {x: [1, 1]}", "free input"),
        ("increasing: f\nalong: x\nstrict: maybe", "must be true"),
        ("count: {of: f, roots: 1}", "add along"),
        ("count: {of: f, minima: 1.5}", "whole number"),
        ("count: {of: f, minima: [2, 1]}", "reversed"),
        ("jumps: {of: f, at: [1]}\nalong: x", "single free input"),
        ("jumps: {of: f, at: [2, [1, 3]]}\nover: {y: [1, 1]}", "overlap"),
        ("oscillation: {of: f, min_spacing: 0}\nover: {y: [1, 1]}", "positive"),
        ("within_data: range", "needs data"),
        ("homogeneous: true", "needs a unit on x, y and f"),
        ("homogeneous: false", "only be true"),
    ],
)
def test_a_mistake_in_a_clause_is_named(body, cause):
    with pytest.raises(InputError, match=rf"spec\.yaml:[4-6]: .*{cause}"):
        clause(TWO_INPUTS, body)
