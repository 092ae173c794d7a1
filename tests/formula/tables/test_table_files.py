"""Reading tables: as a model, as a reference, and inside formulas."""

import json

import pytest

from envelope_cli import api
from envelope_cli.errors import InputError
from tests.support.tables import table_subject, verdicts

SQUARE = {"x": [0, 2], "y": [0, 1]}
ROWS = "x,y,f\n0,0,1\n0,1,2.5\n1,0,3\n1,1,5\n2,0,4\n2,1,9\n"
MATRIX = "x\\y,0,1\n0,1,2.5\n1,3,5\n2,4,9\n"
DEGREES = "alpha [deg],lift [kN]\n0,0\n90,2\n180,1\n"
ANGLE = {"alpha": {"range": [0, "pi"], "unit": "rad"}}


def holds(*claims):
    return [{"holds": claim} for claim in claims]


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        MATRIX,
        "Wind tunnel\n\nf;note;y;x\n9;a;1;2\n2,5;b;1;0\n1;c;0;0\n3;d;0;1,0\n5;e;1;1\n4;f;0;2\n",
        "y\\x,2,0,1\n1,9,2.5,5\n0,4,1,3\n",
        ",0,1,\n0,1,2.5,\n1,3,5,\n2,4,9,\n",
        "A title\nf;0,0;1,0\n0;1;2,5\n1;3;5\n2;4;9\n",
        "x/y\t0\t1\n0\t1\t2.5\n1\t3\t5\n2\t4\t9\n",
    ],
)
def test_each_layout_gives_the_same_function(text):
    files = {"t.csv": text, "plain.csv": ROWS}
    subject = table_subject("t.csv", files, SQUARE, holds("f < 99"), references={"plain": "plain.csv"})
    assert subject.model.term.value is subject.references[0].model.term.value


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (ROWS.replace("1,0,3\n", ""), 4, "x = 1, y = 0 is missing"),
        (ROWS + "1.0,1,5\n", 8, "given twice, here and on line 5"),
        ("x,y,f\n0,0,1\n0,1,2\n", 1, "only one value"),
        (ROWS.replace("f", "g"), 1, "no column is named 'f'"),
        ("x,y,f\nn/a,0,1\n1,1,2\n2,0,3\n", 2, "is not a number"),
        (MATRIX.replace("y,0,1", "y,0,1,n/a"), 1, "is not a number"),
        (MATRIX.replace("3,5", "3,"), 3, "is empty"),
        ("x\\y,0,1,1\n0,1,2,3\n1,4,5,6\n", 1, "y = 1 is given twice"),
        (MATRIX.replace("x\\y", "y"), 1, "which input runs down"),
        (MATRIX.replace("x\\y", "y/x"), 1, "which input runs down"),
        (MATRIX.replace("x\\y", "thrust [kN]"), 1, "what a unit belongs to"),
    ],
)
def test_a_faulty_file_is_refused_at_its_line(text, line, message):
    with pytest.raises(InputError, match=message) as refusal:
        table_subject("t.csv", {"t.csv": text}, SQUARE, holds("f < 99"))
    assert (refusal.value.file, refusal.value.line) == ("t.csv", line)


@pytest.mark.parametrize(
    ("model", "interpolation", "message"),
    [
        ("t.csv", "cubic", "unknown interpolation"),
        ("t.csv", "pchip", "takes one input"),
        ("x + y", "linear", "only a table"),
        ('table("t.csv", y, x)', None, "by its position"),
        ('table("m.csv", x)', None, "is a matrix"),
        ('table("t.csv", x)', None, "name the column of values"),
        ("table(x, y)", None, "is written as"),
        ("interp(x, [0, 1, 1], [0, 1, 2])", None, "must rise"),
        ("interp(x, [0, 1], [0, 1, 2])", None, "same number"),
        ("interp(x, [0, y], [0, 1])", None, "must be a number"),
        ("interp(x, [0, pi], [0, 1])", None, "no decimal or fraction"),
        ("interp(x, [0, 1], [y/y, 1])", None, "must be a number"),
        ("max(x, [0, 1])", None, "is no number"),
        (f"spline(x, {list(range(2001))}, {[0] * 2001})", None, "limit of 2,000"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_faulty_call_is_refused(model, interpolation, message):
    with pytest.raises(InputError, match=message):
        table_subject(model, {"t.csv": ROWS, "m.csv": MATRIX}, SQUARE, holds("f < 99"), interpolation)


@pytest.mark.parametrize("model", ["t.csv", 'table("t.csv", alpha)', 'table("t.csv", alpha + 0 [deg])'])
def test_units_in_headings_are_converted_exactly(model):
    clauses = [*holds("lift <= 2000", "lift < 2000", "lift(pi/4) == 1000"), {"concave": "lift"}]
    subject = table_subject(model, {"t.csv": DEGREES}, ANGLE, clauses, output={"name": "lift", "unit": "N"})
    assert verdicts(subject) == ["proved", "proved", "refuted", "proved", "proved"]


def test_functions_in_a_spec_and_a_chosen_column():
    files = {"t.csv": "x,a,b\n0,0,5\n1,1,7\n2,0,7\n"}
    claims = holds(
        'f == table("t.csv", "a", x)',
        'nearest("t.csv", "b", 0.5) == 5',
        "interp(x - 9, [0, 1], [2, 3]) + interp(x + 9, [0, 1], [2, 3]) == 5",
        "spline(x, [0, 1, 2], [0, 1, 4]) == x^2",
        "pchip(x + 1, [0, 1, 2], [0, 1, 4]) >= 0",
    )
    subject = table_subject("1 - abs(x - 1)", files, {"x": [0, 2]}, claims)
    assert verdicts(subject) == [*["proved"] * 5, "refuted"]


def test_a_long_spline_is_decided_near_its_roots_and_ties():
    text = "x,f\n" + "".join(f"{k},{(k - 50) ** 3 + 9 * (k - 50)}\n" for k in range(101))
    clauses = [
        *({"count": {"of": f"f - {level}", "roots": 1}} for level in (0, 7)),
        {"holds": "f >= 0", "over": {"x": [50, 100]}},
        {"increasing": "f", "strict": True},
        {"count": {"of": "f", "roots": 2}},
    ]
    subject = table_subject("t.csv", {"t.csv": text}, {"x": [0, 100]}, clauses, "spline")
    assert verdicts(subject) == [*["proved"] * 5, "refuted"]


def test_the_interpolation_is_in_the_bundle_and_the_table_in_the_report(tmp_path):
    (tmp_path / "t.csv").write_text("x,f\n0,0\n1,1.25\n2,5\n")
    spec = {"envcert": 1, "inputs": {"x": [0, 2]}, "clauses": holds("f(0.5) == 0")}
    (tmp_path / "spec.yaml").write_text(json.dumps(spec))
    result = api.check(tmp_path / "spec.yaml", tmp_path / "t.csv", interpolation="nearest", out=tmp_path / "out")
    assert result.verdict == "pass"
    assert result.model.tables[0].rows == (("x", "f"), ("0", "0"), ("1", "1.25"), ("2", "5"))
    assert "<td>1</td><td>1.25</td>" in (tmp_path / "out" / "report.html").read_text()
    api.verify(tmp_path / "out")


SUFFIXED = {
    "rows.csv": "x_deg,y_deg,f\n0,0,0\n0,1,0\n1,0,1\n1,1,1\n",
    "down.csv": "x_deg\\y_deg,0,1\n0,0,0\n1,1,1\n",
    "across.csv": "y_deg\\x_deg,0,1\n0,0,1\n1,0,1\n",
    "named.csv": "y\\x,0,1\n0,0,1\n1,0,1\n",
}
UNIT_SQUARE = {"x": [0, 1], "y": [0, 1]}


@pytest.mark.parametrize(
    "model", ["across.csv", 'table("rows.csv", y, x)', 'table("rows.csv", y/2, x/2)', 'table("down.csv", y, x/2)']
)
def test_axes_that_resemble_each_other_s_inputs_are_refused(model):
    with pytest.raises(InputError, match=r"by its position|which input runs down"):
        table_subject(model, SUFFIXED, UNIT_SQUARE, holds("f == y"))


@pytest.mark.parametrize(
    "model",
    [
        "down.csv",
        'table("rows.csv", x, y)',
        'table("rows.csv", x, x/2)',
        'table("rows.csv", x, 1)',
        '2*table("named.csv", x/2, y/2)',
    ],
)
def test_axes_that_resemble_their_own_inputs_are_read(model):
    assert verdicts(table_subject(model, SUFFIXED, UNIT_SQUARE, holds("f == x"))) == ["proved"] * 2


@pytest.mark.parametrize(
    ("head", "message"),
    [
        ("y_deg", "which input runs down"),
        ("Y | X", "which input runs down"),
        (",x [-],\n", "which input runs down"),
        ("CL: x\\y", "names the value 'CL'"),
        ("x_deg", ""),
        (",y,\n", ""),
        ("Cm against x\n", ""),
        ("Pitching moment Cm: x\\y", ""),
    ],
)
def test_a_matrix_is_refused_if_its_labels_suggest_another_reading(head, message):
    arguments = "m.csv", {"m.csv": f"{head},0,1\n0,0,0\n1,1,1\n"}, UNIT_SQUARE, holds("Cm == x")
    if message:
        with pytest.raises(InputError, match=message):
            table_subject(*arguments, output="Cm")
    else:
        assert verdicts(table_subject(*arguments, output="Cm")) == ["proved"] * 2
