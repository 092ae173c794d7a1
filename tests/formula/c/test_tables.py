"""Tables in C: a restated function has the values of the code, and what is no linear table is left as it is."""

import itertools
import json
import random
from fractions import Fraction

import pytest

import envelope_cli
from envelope_cli.exact.constants import value_at
from envelope_cli.expr import structure
from envelope_cli.expr.graph import ZERO, const, maximum, select, var
from envelope_cli.formula.c.tables import as_table
from envelope_cli.formula.model import ModelRequest
from envelope_cli.formula.readers import read_model
from envelope_cli.formula.source import SourceFile

SIDE = 7
SEARCHES = {
    "scan": "int i = 0; while (i < N - 2 && x >= at[i + 1]) i++; return i;",
    "strict": "int i = 0; while (i < N - 2 && x > at[i + 1]) i++; return i;",
    "cast": "int i = (int)x; return i < 0 ? 0 : i > N - 2 ? N - 2 : i;",
}
CLAMPS = {"none": "", "library": "x = fminf(fmaxf(x, 0), N - 1);", "branch": "if (y <= 0) y = 0; if (y > 6) y = 6;"}
VALUES = [[i * 8 + (i * 7 + j * j) % 5 for j in range(SIDE)] for i in range(SIDE)]


def bilinear(search, clamp):
    rows = str(VALUES).replace("[", "{").replace("]", "}")
    return f"""
        #include <math.h>
        #define N {SIDE}
        static const float at[N] = {{0, 1, 2, 3, 4, 5, 6}}, v[N][N] = {rows};
        static int cell(float x) {{ {SEARCHES[search]} }}
        float f(float x, float y) {{
            {CLAMPS[clamp]}
            const int i = cell(x), j = cell(y);
            const float s = x - at[i], t = y - at[j];
            const float low = v[i][j] + t * (v[i][j + 1] - v[i][j]);
            const float high = v[i + 1][j] + t * (v[i + 1][j + 1] - v[i + 1][j]);
            return low + s * (high - low);
        }}"""


@pytest.mark.parametrize(
    ("search", "clamp"), [("scan", "none"), ("strict", "library"), ("scan", "branch"), ("cast", "none")]
)
def test_a_bilinear_table_is_restated_with_its_values(search, clamp):
    ranges = dict.fromkeys("xy", (Fraction(-1), Fraction(7)))
    request = ModelRequest({"x": "", "y": ""}, {"f": ""}, ranges=ranges)
    value = read_model(SourceFile("m.c", bilinear(search, clamp).encode()), request).term.value
    assert value.op == "table"
    for x, y in itertools.product([Fraction(k, 2) for k in (-2, -1, 0, 1, 2, 7, 10, 12, 13, 14)], repeat=2):
        a, b = min(max(x, 0), 6) if clamp == "library" else x, min(max(y, 0), 6) if clamp == "branch" else y
        i, j = (min(max(int(each), 0), SIDE - 2) for each in (a, b))
        corners = itertools.product(enumerate([1 - a + i, a - i]), enumerate([1 - b + j, b - j]))
        expected = sum(VALUES[i + di][j + dj] * u * w for (di, u), (dj, w) in corners)
        assert value_at(value, {"x": const(x), "y": const(y)}).data == expected


def random_choice(generator, depth):
    """An expression and its function. Its branches meet at their thresholds, but for a spike or a step now and then."""
    name, place, slope = generator.choice("xy"), generator.randrange(4), generator.randint(-2, 2)
    if not depth:
        return slope * var(name) + place, lambda at: slope * at[name] + place
    (node, function), kind = random_choice(generator, depth - 1), generator.random()
    other, offset = generator.choice("xy"), var(name) - place
    if kind < 0.15:
        return maximum(node, offset), lambda at: max(function(at), at[name] - place)
    if kind < 0.3:  # two tests that both hold only at the place
        spike = select(offset, node, *[select(offset, node + 1, node + 1, node)] * 2)
        return spike, lambda at: function(at) + (at[name] == place)
    step, side = int(kind > 0.9), generator.randrange(2)
    bent = node + offset * (slope + var(other) * (kind > 0.6)) + step

    def chosen(at):
        is_bent = at[name] >= place if side else at[name] > place
        return function(at) + is_bent * ((at[name] - place) * (slope + at[other] * (kind > 0.6)) + step)

    return select(offset, node, bent if side else node, bent), chosen


def test_a_restated_expression_has_its_values_at_edges_and_between():
    generator, restated = random.Random(0), 0
    for _ in range(250):
        node, function = random_choice(generator, generator.randint(1, 3))
        ends = {name: (generator.randint(-1, 1), generator.randint(2, 3)) for name in "xy"}
        table = as_table(node, {name: tuple(map(Fraction, each)) for name, each in ends.items()}, 100)
        restated += table is not None
        places = ([Fraction(k, 2) for k in range(2 * low, 2 * high + 1)] for low, high in ends.values())
        for point in itertools.product(*places) if table else ():
            at = dict(zip("xy", point, strict=True))
            assert value_at(table, {name: const(each) for name, each in at.items()}).data == function(at)
    assert 80 < restated < 200


def test_what_only_looks_like_a_table_is_left():
    x, ranges = var("x"), {"x": (Fraction(0), Fraction(2))}
    assert as_table(select(x - 1, x, x, 2 * x - 1), ranges, 9).op == "table"
    for node in (select(x - 1, x, x, x * x), select(x - 1, x, ZERO, x), select(x, x, x + 1, 2 * x), x * var("p")):
        assert as_table(node, ranges, 9) is None
    assert not structure.has(as_table(select(x - 5, x, x, x * x), ranges, 9), ["select"])


def test_clauses_on_a_table_in_c(tmp_path):
    clauses = [
        {"increasing": "f", "along": "x"},
        {"increasing": "f", "along": "x", "strict": True},
        {"increasing": "f", "along": "y"},
        {"continuous": "f"},
        {"holds": "f <= 51.001"},
        {"holds": "f < 50.9"},
        {"rounding": "f", "within": 1e-4},
    ]
    (tmp_path / "m.c").write_text(bilinear("scan", "library"))
    spec = {"envcert": 1, "inputs": {"x": [-1, 6], "y": [0, 6]}, "clauses": clauses}
    (tmp_path / "s.yaml").write_text(json.dumps(spec))
    result = envelope_cli.check(tmp_path / "s.yaml", tmp_path / "m.c", jobs=1)
    expected = ["proved", "refuted", "refuted", "proved", "proved", "refuted", "proved"]
    assert [each.verdict for each in result.clauses] == expected
