"""A hint, applied as written, keeps what the user meant."""

import re

import pytest

from envelope_cli import check
from envelope_cli.api import evaluate
from envelope_cli.errors import InputError
from envelope_cli.formula.wording import suggestion
from tests.support.proving import subject
from tests.support.reading import ONE_INPUT, clause, envelope, model, value


def refusal(read, *arguments):
    with pytest.raises(InputError) as raised:
        read(*arguments)
    return raised.value.message


def applied(message, pattern, **parts):
    """What the message says to write for `pattern`, with the user's own parts for its letters."""
    advice = re.search(rf"for {re.escape(pattern)}, write (.*?)(?:;|, with |$)", message)[1]
    return re.sub(r"\b[a-z]\b", lambda letter: parts.get(letter[0], letter[0]), advice)


BOTH = {"a": "x", "b": "3", "c": "1", "d": "x"}
EITHER = {"a": "x", "b": "1", "c": "3", "d": "x"}
CONDITIONS = [
    ("x < 1 || 3 < x", "a < b | c < d", EITHER, lambda x: x < 1 or x > 3),
    ("x < 1 ∨ 3 < x", "a < b | c < d", EITHER, lambda x: x < 1 or x > 3),
    ("(x < 3) & (1 < x)", "a < b & c < d", BOTH, lambda x: 1 < x < 3),
    ("!(x < 3)", "!(a < b)", BOTH, lambda x: x >= 3),
    ("~(x < 3)", "!(a < b)", BOTH, lambda x: x >= 3),
    ("max((x < 1), (3 < x))", "a condition that is to be true", {}, lambda x: x < 1 or x > 3),
    ("x != 3", "a != b", BOTH, lambda x: x != 3),
    ("x == 3 ± 1", "a within t of b", BOTH | {"t": "1"}, lambda x: 2 <= x <= 4),
    ("x ∈ [1, 3]", "x ∈ [a, b]", {"a": "1", "b": "3"}, lambda x: 1 <= x <= 3),
    ("x in [1, 3]", "x in [a, b]", {"a": "1", "b": "3"}, lambda x: 1 <= x <= 3),
]


@pytest.mark.parametrize(("typed", "pattern", "parts", "meant"), CONDITIONS)
def test_a_rewritten_condition_is_true_at_the_same_places(typed, pattern, parts, meant):
    rewritten = applied(refusal(clause, ONE_INPUT, f"holds: {typed}"), pattern, **parts)
    clause(ONE_INPUT, f"holds: f > 0\nwhere: {rewritten}")  # needs no second hint
    assert [value(model(f"({rewritten})").term, x=x) for x in range(6)] == [meant(x) for x in range(6)]


def test_the_hint_for_or_gives_a_region_that_finds_the_fault(tmp_path):
    message = refusal(clause, ONE_INPUT, "holds: f < 1\nwhere: x < -0.4 || x > 0.4")
    region = applied(message, "a < b | c < d", a="x", b="-0.4", c="0.4", d="x")
    clauses = "".join(f"  - holds: {claim}\n    where: {region}\n" for claim in ("f < 0.2", "f > 0.1"))
    (tmp_path / "spec.yaml").write_text(f"envcert: 1\ninputs: {{x: [-1, 1]}}\nclauses:\n{clauses}")
    (tmp_path / "model.txt").write_text("x^2")
    result = check(tmp_path / "spec.yaml", tmp_path / "model.txt", jobs=1)
    assert [each.verdict for each in result.clauses] == ["refuted", "proved"]


@pytest.mark.parametrize(
    ("typed", "pattern", "parts", "at_four"),
    [
        ("√x*1", "√x", {}, 2),
        ("∛2*x", "∛x", {"x": "2*x"}, 2),
        ("|1 - x|", "|x|", {"x": "1 - x"}, 3),
        ("-x % 3", "a % b", {"a": "-x", "b": "3"}, 2),
        ("x mod 3", "a mod b", {"a": "x", "b": "3"}, 1),
        ("5‰", "5‰", {}, 0.005),
        ("7 if x > 1", "a if c else b", {"a": "7", "b": "8", "c": "x > 1"}, 7),
        ("x > 1 : 7", "c ? a : b", {"a": "7", "b": "8", "c": "x > 1"}, 7),
        ("0.5x3", "a trend line's power", {}, 32),
    ],
)
def test_a_rewritten_formula_has_the_same_value(typed, pattern, parts, at_four):
    assert value(model(applied(refusal(model, typed), pattern, **parts)).term, x=4) == pytest.approx(at_four)


@pytest.mark.parametrize("sign", "√∛±∞!¬~'\\$@∑∫‰≈\u2062\xad")
def test_no_sign_is_to_be_removed(sign):
    assert "remove" not in refusal(model, f"2 {sign} x")


@pytest.mark.parametrize("typed", ["1 500*x", "1.500.000*x", "1,500*x", "1'500*x"])
def test_a_mark_between_thousands_is_not_taken_for_a_product_or_a_point(typed):
    assert "thousands" in refusal(model, typed)


@pytest.mark.parametrize(
    ("typed", "known"),
    [
        ("nonincreasing", "increasing"),
        ("non_decreasing", "decreasing"),
        ("strictly_increasing", "increasing"),
        ("discontinuous", "continuous"),
        ("mse", "rmse"),
        ("mean_error", "max_error"),
        ("sqr", "sqrt"),
        ("lg", "log"),
        ("acoth", "acosh"),
        ("erfc", "erf"),
        ("x2", "x"),
        ("alpha2", "alpha"),
    ],
)
def test_a_word_with_another_meaning_is_not_suggested(typed, known):
    assert suggestion(typed, [known]) == ""


@pytest.mark.parametrize(
    ("typed", "known"), [("incresing", "increasing"), ("sqtr", "sqrt"), ("sinn", "sin"), ("Max-Error", "max_error")]
)
def test_a_slip_of_the_fingers_is(typed, known):
    assert suggestion(typed, [known, "decreasing", "sinh"]) == f"did you mean {known}?"


def test_strictness_is_not_dropped():
    assert "holds: d(f, x, x) < 0" in refusal(clause, ONE_INPUT, "concave: f\nstrict: true")


@pytest.mark.parametrize(
    "ends",
    ["[0, .inf]", "[-.Inf, 0]", "[0, inf]", "[0, ∞]", "[0, .nan]", "[0, ]", "[, 1]", "[0, ~]", "[0, inf)", "(0, 1]"],
)
@pytest.mark.parametrize("place", ["inputs:\n  x: {}\n", "inputs: {{x: {}}}\n"])
def test_an_infinite_or_open_end_is_named(ends, place):
    assert "finite" in refusal(envelope, "envcert: 1\n" + place.format(ends) + "clauses: [{continuous: f}]\n")


@pytest.mark.parametrize("limit", ["4 [%]", "1 + 2%"])
def test_an_accuracy_limit_with_two_readings_is_refused(limit):
    with pytest.raises(InputError, match="could"):
        subject("x", {"x": [0, 1]}, [], rows="x,f\n0,0\n1,1\n", accuracy={"max_error": limit})


@pytest.mark.parametrize("of", ["d(f, x)", "f"])
def test_continuity_is_not_proved_on_a_single_point(of):
    def joint(region, **sections):
        return subject("where(x < 1, 0, x)", {"x": [0, 2]}, [{"continuous": of, **region}], **sections)

    conditions = [{"where": each} for each in ("x == 1", "1 <= x <= 1", "2*x - 2 == 0", "x^2 == 1")]
    conditions += [{"where": each} for each in ("x == 1 or x == 0.5", "abs(x) == 1", "max(x, 0.5) == 1")]
    for point in ({"over": {"x": [1, 1]}}, {"over": {"x": [1, 2]}, "where": "x <= 1"}, *conditions):
        assert "a range around it" in refusal(joint, point)
    assert "a range around it" in refusal(
        lambda: joint({"where": "x == p"}, parameters={"p": {"range": [0, 2], "nominal": 1}})
    )
    for stretch in ("floor(x + 0.5) == 1", "x == 0 or x > 0.5"):
        assert evaluate(joint({"where": stretch})).result.clauses[0].verdict == "refuted"
    assert evaluate(joint({"over": {"x": [0.9, 1.1]}})).result.clauses[0].verdict == "refuted"


def test_a_joint_is_not_passed_where_equations_meet():
    def joint(clause, where, **inputs):
        return subject("where(x < 1, 0, 1)", {"x": [0, 2], **inputs}, [{**clause, "where": where}])

    assert "a range around it" in refusal(joint, {"jumps": {"of": "f", "at": []}}, "x == 1")
    grids = "(x == 1 and y == 0) or (x == 1 and y == 2)", "(x == 1 or x == 2) and (y == 0 or y == 2)"
    for points in ("x == y and x + y == 2", *grids):
        assert "a range around it" in refusal(lambda where: joint({"continuous": "f"}, where, y=[0, 2]), points)
    assert evaluate(joint({"continuous": "f"}, "y == 1", y=[0, 2])).result.clauses[0].verdict == "refuted"
