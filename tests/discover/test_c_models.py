"""`init` and `select` on C functions."""

from pathlib import Path

import pytest
import yaml

import envelope_cli
from envelope_cli import InputError
from tests.support.discover import X, write, write_rows

U = X[::-1] % 3
PAIR = "typedef struct { float a; float b; } Pair;\n"


def drafted(text, **options):
    write_rows("rows.csv", "a,b,lift,drag", X, U, X + 2 * U, X * U)
    envelope_cli.init(write("model.c", text), "rows.csv", out="spec.yaml", jobs=1, **options)
    assert envelope_cli.check("spec.yaml", "model.c", jobs=1, **options)
    spec = yaml.safe_load(Path("spec.yaml").read_text(encoding="utf-8"))
    return list(spec["inputs"]), [each["name"] for each in spec.get("outputs", [spec.get("output")])]


@pytest.mark.parametrize(
    ("text", "outputs"),
    [
        ("float lift(float b, float a) { return a + 2 * b; }\nfloat other(float c) { return c; }", ["lift"]),
        ('#include "pair.h"\nfloat lift(const Pair *p) { return p->a + 2 * p->b; }', ["lift"]),
        (
            "int f(float a, float b, float *lift, float *drag) { *lift = a + 2 * b; *drag = a * b; return 0; }",
            ["lift", "drag"],
        ),
    ],
)
def test_init_takes_the_names_from_the_function(text, outputs):
    write("pair.h", PAIR)
    assert drafted(text) == (["a", "b"], outputs)


def test_an_array_takes_the_columns_in_order():
    write_rows("rows.csv", "a,b,y", X, U, X + 2 * U)
    model = write("model.c", "float f(const float *x) { return x[0] + 2 * x[1]; }\nfloat g(float z) { return z; }")
    found = envelope_cli.init(model, "rows.csv", function="f", jobs=1)
    assert "The inputs are taken to be a and b" in " ".join(found.notes)


def test_a_drafted_bound_holds_for_the_rounded_results():
    """The real function stays at or below 1000, but the sum rounds to a multiple of 1024."""
    write_rows("rows.csv", "x,y", X, 100 * X)
    model = write("model.c", "float y(float x) { return (100 * x + 1e10f) - 1e10f; }")
    envelope_cli.init(model, "rows.csv", out="spec.yaml", jobs=1)
    assert envelope_cli.check("spec.yaml", model, jobs=1)


def test_init_names_the_line_of_a_mistake():
    with pytest.raises(InputError, match=r"model\.c:2: this is not C99"):
        drafted("float lift(float a)\n{ return a +; }")


def test_select_passes_over_code_that_breaks_a_clause():
    write_rows("rows.csv", "x,y", X, X)
    write("spec.yaml", "envcert: 1\ninputs: {x: [0, 10]}\noutput: y\ndata: rows.csv\nclauses: [holds: y <= 10]")
    files = [write(f"{k}.c", f"float y(float x) {{ return x * {k}f; }}") for k in ("1.001", "0.99", "0.9")]
    assert envelope_cli.select("spec.yaml", files, out="best", jobs=1).selected.source == "0.99.c"
    assert envelope_cli.check("spec.yaml", "best.c", jobs=1) and envelope_cli.verify("best", jobs=1)
