"""Findings are data, and their words follow from that data alone."""

import json
import random
import re
from fractions import Fraction

import pytest

from envelope_cli.api import evaluate
from envelope_cli.evidence.judgement import judge
from envelope_cli.report import wording
from envelope_cli.result import CLAIMS, NOTES, WORDS, Finding
from tests.support.evidence import ROOT
from tests.support.proving import subject

INPUTS = {"x": {"range": [0, 1]}, "y": {"range": [0, 2]}}
LINE = {"over": {"y": [1, 1]}}
POINTS = {
    "top": {"argmax": "x*(1-x)", **LINE},
    "none": {"root": "x+5", **LINE},
    "two": {"root": "(x-0.25)*(x-0.5)", **LINE},
}
# A clause about f = x + y, its cause, and the start of its sentence.
CASES = [
    (
        {"holds": "pi*1 [cm] < pi*1 [dm] < 1 [m]"},
        "comparisons_hold",
        "pi*1 [cm] = 3.1416 cm, required below pi*1 [dm] = 31.416 cm; pi*1 [dm] = 3.1416 dm, required below 10 dm",
    ),
    ({"holds": "10 [%] < f(0.5, 0) < 1"}, "comparisons_hold", "f(0.5, 0) = 0.5, required 0.1 to 1"),
    ({"holds": "f(1/3, 0) < 0.33333334"}, "comparisons_hold", "f(1/3, 0) = 0.333333333, required below 0.33333334"),
    ({"holds": "f < 7.123456789"}, "comparisons_hold", "the margin to 7.123456789 is at "),
    (
        {"holds": "f < 2.5"},
        "violated",
        "f = 3 at x = 1, y = 2, above 2.5; nearest data: rows.csv:3 (x = 1, y = 1), 50%",
    ),
    ({"holds": "f(top.x, 1) > 2"}, "constants_violate", "f(top.x, 1) = 1.5 at x = 0.5, y = 1, below 2"),
    ({"holds": "pi < 3.14159265358979323846"}, "constants_violate", "pi = 3.1415926535897932384626, above 3.14"),
    ({"holds": "none.x > 0"}, "no_such_point", "the point none does not exist"),
    ({"holds": "two.x > 0"}, "point_not_unique", "the point two is not unique: x = 0.25, 0.5, with y = 1"),
    ({"holds": "1/(x-0.5) < 9", **LINE}, "undefined", "1/(x-0.5) is undefined at x = 0.5, y = 1: its divisor"),
    ({"holds": "d(sqrt(x), x) > 0", **LINE}, "undefined", "d(sqrt(x), x) is undefined at x = 0, y = 1: the derivative"),
    ({"holds": "f >= 0"}, "comparisons_hold", "the margin to 0 is exactly 0, tightest found at x = 0, y = 0"),
    ({"increasing": "f", "along": "x"}, "monotone", "never falls"),
    ({"decreasing": "-f", "along": "x", "strict": True}, "strictly_monotone", "falls throughout"),
    ({"decreasing": "f", **LINE}, "wrong_direction", "f rises from 1 at x = 0 to 2 at x = 1, with y = 1"),
    ({"increasing": "y^2", "strict": True, **LINE}, "stays_level", "y^2 stays level from 1 at x = "),
    ({"convex": "sin(f)", **LINE}, "wrong_curvature", "sin(f) is 0.9"),
    ({"concave": "sin(x)", **LINE}, "curvature_holds", "never bends up"),
    ({"continuous": "f"}, "continuous", "no pole, gap or jump"),
    ({"continuous": "sign(x-0.5)", **LINE}, "discontinuous", "sign(x-0.5) is discontinuous at x = 0.5, y = 1"),
    ({"jumps": {"of": "sign(x-0.5)", "at": [0.5]}, **LINE}, "jumps_as_listed", "1 jump at x = 0.5, y = 1"),
    ({"jumps": {"of": "sign(x-0.5)", "at": [0.2]}, **LINE}, "unlisted_jump", "sign(x-0.5) also jumps at x = 0.5"),
    ({"jumps": {"of": "f", "at": [[0.2, 0.3]]}, **LINE}, "wrong_jump_count", "f has 0 jumps at x = 0.2 to 0.3"),
    (
        {"jumps": {"of": "sign(x-0.5)", "at": [0.5], "size": [3, 4]}, **LINE},
        "wrong_jump_size",
        "sign(x-0.5) jumps by 2",
    ),
    (
        {"count": {"of": "x*(1-x)", "maxima": 1, "minima": 0}, **LINE},
        "counts_hold",
        "1 maximum at x = 0.5, y = 1, 0 minima",
    ),
    ({"count": {"of": "f-5", "roots": 0}, "along": "x"}, "counts_hold", "0 roots on every slice"),
    (
        {"count": {"of": "x-0.5", "roots": [2, 3]}, **LINE},
        "wrong_count",
        "x-0.5 has 1 root at x = 0.5, y = 1, required 2 to 3",
    ),
    ({"count": {"of": "0*x", "roots": 2}, **LINE}, "no_count", "0*x is 0 on a whole stretch at x = "),
    (
        {"oscillation": {"of": "sin(9*x)", "min_spacing": 0.5}, **LINE},
        "too_close",
        "sin(9*x) has extrema at x = 0.17453",
    ),
    (
        {"oscillation": {"of": "sin(9*x)", "min_spacing": 0.1}, **LINE},
        "far_enough_apart",
        "the closest extrema are 0.34906 ",
    ),
    ({"within_data": "range"}, "within_data_range", "the data have x from 0 to 1, y from 0 to 2"),
    ({"within_data": "hull"}, "outside_hull", "x = 1, y = "),
]


@pytest.fixture(scope="module")
def judgement():
    rows = "x,y,f\n0,0,0\n1,1,2\n0,2,2\n"
    return evaluate(subject("x + y", INPUTS, [case[0] for case in CASES], rows, points=POINTS, output={"name": "f"}))


@pytest.mark.parametrize("index", range(len(CASES)))
def test_each_cause_has_its_sentence(judgement, index):
    (_, cause, start), found = CASES[index], judgement.result.clauses[index]
    assert (found.cause, (found.reason or found.figure)[: len(start)]) == (cause, start)
    assert found.proof[0].endswith(".")


def test_words_follow_from_the_json_data_alone(judgement):
    stored, blank = (json.loads(judgement.result.to_json()) for _ in range(2))
    for finding in (blank["defined"], *blank["clauses"], *blank["locations"].values()):
        finding.update(dict.fromkeys(WORDS, "altered"))
    assert wording.worded(blank) == stored


def test_other_templates_give_other_words(judgement):
    templates = {path.name: path.read_bytes() for path in (ROOT / "templates/documents").iterdir()}
    templates["findings.j2"] = templates["findings.j2"].replace(b"defined at every point", b"total")
    document = json.loads(judgement.result.to_json())
    assert wording.worded(document, templates)["defined"]["figure"] == "total"
    assert wording.worded(document)["defined"]["figure"] == "defined at every point"


def test_a_chain_has_the_least_margin_only_if_its_links_share_a_unit(judgement):
    two_units, one_unit = judgement.result.clauses[:2]
    assert [(part.margin[0][:5], part.margin_unit) for part in two_units.parts] == [("28.27", "cm"), ("6.858", "dm")]
    assert (two_units.margin, one_unit.margin) == (None, ("0.4", "0.4"))


@pytest.mark.parametrize(
    ("margin", "words"),
    [
        (["3.9999", "4.1201"], "is at least 3.99 and at most 4.13,"),
        (["4.12", "4.12"], "is exactly 4.12,"),
    ],
)
def test_a_margin_says_which_end_it_is(judgement, margin, words):
    document = json.loads(judgement.result.to_json())
    document["clauses"][3]["parts"][0]["margin"] = margin
    assert words in wording.worded(document)["clauses"][3]["figure"]


def test_without_certificates_each_finding_says_so(judgement):
    result = judge(judgement.subject, {}).result
    assert (result.defined.reason, result.defined.proof) == ("it has no readable certificate", ())
    assert result.clauses[5].reason == "the point top is not located: it has no readable certificate"


def test_a_bound_is_rounded_to_its_safe_side():
    draw = random.Random(0)
    for _ in range(500):
        pair = sorted((f"{draw.randint(-(10**9), 10**9)}e{draw.randint(-12, -8)}" for _ in range(2)), key=Fraction)
        digits = draw.randint(1, 8)
        assert Fraction(wording.decimal(pair, digits, "down")) <= Fraction(pair[0])
        assert Fraction(wording.decimal(pair, digits, "up")) >= Fraction(pair[1])


def test_each_field_of_a_finding_has_one_kind():
    assert sorted(CLAIMS + NOTES + WORDS) == sorted(Finding.__dataclass_fields__)


def test_each_cause_in_the_kernel_has_a_macro_and_is_in_the_manual():
    source = "".join(path.read_text("utf-8") for path in (ROOT / "envelope_cli/kernel").rglob("*.py"))
    causes = set(
        re.findall(r'(?:\.proved|\.refutation|Finding)\(\s*(?:"(?:proved|refuted|undecided)", )?"(\w+)"', source)
    )
    causes -= {"proved", "refuted", "undecided"}
    template, manual = (
        (ROOT / name).read_text("utf-8") for name in ("templates/documents/findings.j2", "docs/commands.md")
    )
    assert len(causes) > 25
    assert [cause for cause in causes if f"macro {cause}(f)" not in template or f"`{cause}`" not in manual] == []
