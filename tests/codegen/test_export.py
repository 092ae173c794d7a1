import ctypes
import math
import subprocess
from fractions import Fraction
from itertools import product
from random import Random

import numpy as np
import pytest

import envelope_cli
from envelope_cli.codegen.syntax import comment
from envelope_cli.errors import InputError, VerificationError
from envelope_cli.evidence import checksums, keys
from tests.support import kernel_models, tree_models
from tests.support.exports import COMPILER, build, export, needs_gcc, require_sound
from tests.tools import compiled_code

pytestmark = needs_gcc
UNIT = {"x": [0, 1]}
GRID = "x,y,f\n" + "".join(f"{x},{y},{x * 3 + y * y:.3f}\n" for x in (0.1, 0.4, 0.7) for y in (0.1, 0.2, 0.3, 0.9))
CURVE = "x,f\n0.1,0.3\n0.3,0.7\n0.7,0.9\n1.1,1.05\n1.3,1.1\n"


@pytest.mark.parametrize(
    ("interpolation", "clauses"),
    [
        ("linear", [{"increasing": "f", "strict": True}, {"concave": "f"}, {"continuous": "f"}]),
        ("pchip", [{"increasing": "f"}, {"continuous": "d(f, x)"}]),
        ("spline", [{"holds": "0.29 < f < 1.11"}, {"continuous": "d(f, x)"}]),
        ("nearest", [{"increasing": "f"}]),
    ],
)
def test_a_table_keeps_its_shape_although_its_numbers_are_rounded(tmp_path, interpolation, clauses):
    options, clauses = {"interpolation": interpolation}, [*clauses, {"rounding": "f", "within": 1e-5}]
    result = export(tmp_path, CURVE, {"x": [0.1, 1.3]}, clauses, "model.csv", options, implementation="float32")
    function = require_sound(result, tmp_path / "out").model
    function.restype = ctypes.c_float
    assert [function(ctypes.c_float(x)) for x in (0.3, 0.7, 1.3)] == pytest.approx([0.7, 0.9, 1.1], abs=1e-6)


def test_no_value_of_a_random_export_leaves_its_bound():
    tally = compiled_code.check(20, kind="export")
    assert tally["errors"] > 800
    assert tally["emulated"] > 100


def test_a_table_of_two_inputs(tmp_path):
    clauses = [{"increasing": "f", "along": "y", "strict": True}, {"continuous": "f"}, {"holds": "f < 2.92"}]
    result = export(tmp_path, GRID, {"x": [0.1, 0.7], "y": [0.1, 0.9]}, clauses, "model.csv")
    function = require_sound(result, tmp_path / "out").model
    function.restype = ctypes.c_double
    assert function(ctypes.c_double(0.5), ctypes.c_double(0.25)) == pytest.approx(1.5 + 0.065)


def test_a_domain_beyond_a_grid_is_not_extrapolated(tmp_path):
    result = export(tmp_path, CURVE, {"x": [0, 1.3]}, [{"holds": "f < 2"}], "model.csv")
    assert result.defined.verdict == "refuted"
    assert not list((tmp_path / "out").glob("*.[ch]"))


def test_trees_take_the_branches_of_the_runtime(tmp_path):
    random = Random(1)
    content = tree_models.model_file(
        [tree_models.regressor([tree_models.random_tree(random, 2, 3) for _ in range(12)])], 2
    )
    result = export(tmp_path, content, {"x": [-2, 2], "y": [-2, 2]}, [{"holds": "abs(f) < 24"}], "model.onnx")
    function = require_sound(result, tmp_path / "out").model
    function.restype = ctypes.c_float
    rows = np.reshape(tree_models.every_cell([(-2, 2)] * 2), (-1, 2)).astype(np.float32)
    assert [function(*map(ctypes.c_float, row)) for row in rows] == np.ravel(
        tree_models.runtime(content)(rows)
    ).tolist()


def test_a_sum_of_kernels(tmp_path):
    process = kernel_models.GaussianProcess(next(iter(kernel_models.PROFILES)), 2)
    result = export(tmp_path, process.content(), {"x": [0, 1], "y": [0, 1]}, [{"holds": "f < 1.2"}], "model.onnx")
    function = require_sound(result, tmp_path / "out").model
    function.restype = ctypes.c_double
    assert function(ctypes.c_double(0.25), ctypes.c_double(0.5)) == pytest.approx(float(process(0.25, 0.5)))


def test_units_outputs_and_parameters(tmp_path):
    model = "gain = 0.3 [s]\nreach = gain * v\nrest = interp(v / (1 [m/s]), [0, 9, 20], [1, 2, 2.5])"
    spec = {"outputs": {"reach": {"unit": "ft"}, "rest": {"unit": 1}}, "parameters": {"gain": {"tolerance": "10%"}}}
    clauses = [{"holds": "reach < 30.1"}, {"increasing": "rest"}, {"homogeneous": True}]
    result = export(tmp_path, model, {"v": {"range": [0, 100], "unit": "km/h"}}, clauses, **spec)
    reach, rest = ctypes.c_double(), ctypes.c_double()
    require_sound(result, tmp_path / "out").model(*map(ctypes.c_double, (90, 0.3)), *map(ctypes.byref, (reach, rest)))
    assert (reach.value, rest.value) == pytest.approx((7.5 / 0.3048, 2.5))
    assert "#define MODEL_GAIN_NOMINAL (0.3)" in (tmp_path / "out/model.h").read_text()
    assert envelope_cli.verify(tmp_path / "out").results == (result,)


def test_a_design_with_mixed_units_is_not_homogeneous_in_c(tmp_path):
    result = export(
        tmp_path,
        "v + v^2",
        {"v": {"range": [0, 1], "unit": "m"}},
        [{"homogeneous": True}],
        output={"name": "f", "unit": "m"},
    )
    assert result.verdict == "fail"


def test_names_and_text_stay_out_of_the_code(tmp_path):
    model = "expf = exp(double)\nNAN = expf * α\nrow = NAN + 1\nint = row * row\nmodel = int - M_SQRT2"
    spec = {"name": "a */ b /* c ??/ \\\n#error é", "outputs": ["int", "model"]}
    inputs = {"double": [0, 1], "α": [0, 1], "M_SQRT2": [0, 1], "spare": [0, 1]}
    require_sound(export(tmp_path, model, inputs, [{"holds": "int >= 1"}], **spec), tmp_path / "out", "model_2")


def test_the_header_hides_no_standard_one(tmp_path):
    export(tmp_path, "exp(x)", UNIT, [{"holds": "f < 3"}], file="math.txt")
    assert build(tmp_path / "out", f"-I{tmp_path / 'out'}").math_2_self_test() == 0


def test_a_comment_keeps_the_signs_of_formulas_and_units():
    texts = {"x ≠ −1": "x != -1", "x² ≤ 2·y": "x^2 <= 2*y", "µm·s⁻¹": "um*s^-1", "°C": "degC", "a·/b": "a* /b"}
    assert {text: comment(text) for text in texts} == texts
    assert comment("x + " * 100).endswith("(cut short)")


def test_the_domain_test_is_never_true_outside(tmp_path):
    regions = {"wedge": {"polygon": [[0.1, 0.1], [0.9, 0.1], [0.9, 0.9]], "of": ["x", "y"]}}
    spec = {"regions": regions, "where": "(wedge or x^2 + y^2 < 0.25) and not y == 0.5 and x <= 0.8"}
    result = export(tmp_path, "x + y", {"x": [0.1, 0.9], "y": [0.1, 0.9]}, [{"holds": "f < 2"}], **spec)
    library, tenth = require_sound(result, tmp_path / "out"), Fraction(1, 10)

    def answer(*point):
        return library.model_in_domain(*map(ctypes.c_double, point))

    near = [math.nextafter(n / 10, n / 10 + side) for n in range(11) for side in (-1, 0, 1)]
    for x, y in product(map(Fraction, near), repeat=2):
        is_inside = tenth <= x <= 8 * tenth and tenth <= y != 0.5 and (y <= x or x * x + y * y < 0.25)
        assert answer(x, y) <= is_inside
    assert [answer(0.7, 0.2), answer(0.1, 0.4), answer(0.2, 0.7), answer(math.nan, 0.2)] == [1, 1, 0, 0]


def test_a_domain_may_be_cut_by_an_output_with_branches(tmp_path):
    result = export(tmp_path, "where(x < 0.5, x*x, 1 - x) + 1", UNIT, [{"holds": "f < 1.2"}], where="f < 1.1")
    library = require_sound(result, tmp_path / "out")
    assert [library.model_in_domain(ctypes.c_double(x)) for x in (0.3, 0.35, 0.5, 0.89, 0.91)] == [1, 0, 0, 0, 1]


def test_a_domain_that_rests_on_the_data_is_refused_unless_the_test_is_left_out(tmp_path):
    (tmp_path / "rows.csv").write_text("x,y,f\n" + "".join(f"{n / 300},{n * 7 % 300 / 300},0\n" for n in range(300)))
    case = tmp_path, "x + y", {"x": [0, 1], "y": [0, 1]}, [{"holds": "f < 3"}]
    spec = {
        "data": "rows.csv",
        "regions": {"close": {"near": "data", "within": {"x": 0.3, "y": 0.3}}},
        "where": "close",
    }
    with pytest.raises(InputError, match="--no-domain-test"):
        export(*case, **spec)
    result = export(*case, options={"domain_test": False}, **spec)
    assert not hasattr(require_sound(result, tmp_path / "out"), "model_in_domain")


def test_code_that_fails_does_not_ship_and_replaces_code_that_did(tmp_path):
    case = tmp_path, "0.1 * x", UNIT, [{"holds": "f <= 0.1000000001"}]
    assert export(*case)
    assert export(*case, options={"implementation": "float32"}).verdict == "fail"
    assert not list((tmp_path / "out").glob("model*"))
    assert envelope_cli.verify(tmp_path / "out").verdict == "fail"


def test_shipped_files_are_signed_and_are_those_that_were_checked(tmp_path):
    out = tmp_path / "out"
    export(tmp_path, "2 * x", UNIT, [{"holds": "f <= 2"}])
    shipped = sorted(out.glob("model*"))
    assert len(shipped) == 5
    for file in shipped:
        content = file.read_bytes()
        file.write_bytes(content + b"\n")
        with pytest.raises(VerificationError, match=file.name):
            envelope_cli.verify(out)
        with pytest.raises(InputError, match="not replaced"):
            export(tmp_path, "2 * x", UNIT, [{"holds": "f <= 2"}])
        file.write_bytes(content)
    files = {
        str(it.relative_to(out)): it.read_bytes() for it in out.rglob("*") if it.is_file() and "SUMS" not in it.name
    }
    files["model.c"] = files["model.c"].replace(b"2.0", b"3.0")
    for name, content in checksums.sealed(files, keys.signing_key(None)).items():
        (out / name).write_bytes(content)
    with pytest.raises(VerificationError, match="not the file that was checked"):
        envelope_cli.verify(out)


def test_a_wrong_build_is_caught(tmp_path):
    out = tmp_path / "out"
    export(tmp_path, "exp(x)", UNIT, [{"holds": "f < 3"}])
    done = subprocess.run([COMPILER, "-ffast-math", "-fsyntax-only", out / "model.c"], capture_output=True, check=False)
    assert b"The proof assumes IEEE 754" in done.stderr
    (out / "model.c").write_text((out / "model.c").read_text().replace("exp(x)", "exp(x) * (1 + 1e-14)"))
    assert build(out).model_self_test() > 0


@pytest.mark.parametrize(
    ("model", "file", "options", "message"),
    [
        ("float f(float x) { return x; }", "model.c", {}, "C already"),
        ("x", "model.txt", {"name": "sin"}, "cannot name"),
        ("x", "model.txt", {"name": "a;b"}, "cannot name"),
        ("x", "model.txt", {"implementation": "float64"}, "the spec says float32"),
        ("x * 1e60 / 1e60", "model.txt", {}, "too large for float32"),
    ],
)
def test_refusals(tmp_path, model, file, options, message):
    with pytest.raises(InputError, match=message):
        export(tmp_path, model, UNIT, [{"holds": "f < 2"}], file, options, implementation="float32")
    assert not (tmp_path / "out").exists()


def test_a_python_function_is_chosen_by_name(tmp_path):
    text = "def rise(x):\n    return x\ndef fall(x):\n    return -x\n"
    result = export(tmp_path, text, {"x": [1, 2]}, [{"holds": "f < 0"}], "model.py", {"function": "fall"})
    assert result.verdict == envelope_cli.verify(tmp_path / "out").verdict == "pass"
