"""C functions as models: their values, what is undefined, what is refused, and how they meet a spec."""

import json
from fractions import Fraction

import numpy as np
import pytest

import envelope_cli
from envelope_cli.errors import InputError
from envelope_cli.exact.constants import value_at
from envelope_cli.expr import structure
from envelope_cli.expr.graph import const
from envelope_cli.formula.c import limits, preprocessor
from envelope_cli.formula.model import ModelRequest
from envelope_cli.formula.program.formats import FLOAT32
from envelope_cli.formula.program.implementation import Implementation, computed
from envelope_cli.formula.readers import read_model
from envelope_cli.formula.source import SourceFile
from envelope_cli.kernel.rounding.compiler import compile_code
from envelope_cli.kernel.rounding.emulation import Machine, run
from tests.tools import compiled_code


def read(text, inputs="x", outputs="f", **options):
    request = ModelRequest(dict.fromkeys(inputs, ""), dict.fromkeys(outputs, ""), **options)
    return read_model(SourceFile("m.c", text.encode()), request)


def emulated(model, *point, output="f"):
    """None where C leaves the result undefined."""
    names = tuple(model.program.inputs)
    code = compile_code(Implementation(model.program, FLOAT32), (computed(output, names),), names, ())
    found = run(code, np.array(point, float)[:, None], Machine())
    return None if found.undefined[code.roots[0], 0] else found.values[code.roots[0], 0]


def body(text, before=""):
    return f"{before}\nfloat f(float x) {{\n{text}\n}}\n"


def check(folder, text, inputs, clauses, sections=(), **options):
    (folder / "m.c").write_text(text)
    (folder / "s.yaml").write_text(json.dumps({"envcert": 1, "inputs": inputs, "clauses": clauses, **dict(sections)}))
    return envelope_cli.check(folder / "s.yaml", folder / "m.c", jobs=1, **options)


@pytest.mark.parametrize(
    ("before", "text", "expected"),
    [
        ("#define E 7\n#define f2 3\n#define N -1", "return 1.0E+1 + x-N;", 13),
        ("#define TWICE(a) a + a", "return 3 * TWICE(x);", 8),
        ("#define F(a) a##f\n#define CALL(g, ...) g(__VA_ARGS__)", "return CALL(fmaxf, x, F(2.5));", 2.5),
        ("#define x (x + 1)\n#undef x\n#define k(a) (a + k)", "int k = 1; return k(k(x));", 4),
        ("#if -1 < 0u || X\n#error no\n#elif defined __STDC__ && 1 << 40\n#define K 3\n#endif", "return K;", 3),
        ("// ends in a splice \\\n#error no", "return x /* a\nb */ + 010;", 10),
        ("", "return -7 / 2 + -7 % 2 * 10 + (-1 < 1u) + (1 ? 1 : 0.5f) / 2;", -12.5),
        ("#include <stdint.h>", "uint8_t a = 200; a += 50 * x; return a;", None),
        ("#include <stdint.h>", "uint8_t a = 200; a += 50 * (int) x; return a + UINT8_C(1);", 45),
        (
            "enum mode {A, B = 4, C};",
            "switch ((int) x + 3) { case C: x++; default: x *= 2; break; case A: x = 0; } return x;",
            6,
        ),
        (
            "typedef struct { char c; double k[2]; } P;",
            "P p = {1, {2, x}}, q = p; p.k[1] = 9; return q.k[1] + sizeof q;",
            26,
        ),
        ("static float k[][2] = {1, 2, 3};", "return k[1][0] + k[1][1] + sizeof k / sizeof k[0];", 5),
        (
            "static const float k[] = {1, 2};",
            "float s = 0; for (size_t i = 2; i-- > 0;) s = s * x + k[i]; return s;",
            5,
        ),
        ("", "float s = 0; for (float t = 0; t < 1; t += 0.25f) s += x; return s;", 8),
        ("int count; union u {int a;}; void other(void) { count++; goto end; end: ; }", "return x;", 2),
        (
            "static inline __attribute__((const)) float g(float x) { return x; }",
            "{ float x = 5; (void) x; } return g(x);",
            2,
        ),
        ("#include <math.h>", "float r = sqrtf(-x); return isnan(r) + (r < 0 ? 0 : 10) + (r > 0 ? r : 100);", 111),
        ("#include <math.h>", "float r = sqrtf(-x); if (r < 0) r = 0; return isfinite(r) ? 1 : lroundf(-2.5f);", -3),
    ],
)
def test_the_value_at_two(before, text, expected):
    assert emulated(read(body(text, before)), 2) == expected


UNDEFINED_ABOVE_ONE = {
    "index": "const float k[2] = {1, 2}; return k[(int) (x + 0.9f)];",
    "unused index": "const float k[2] = {1, 2}; float unused = k[x > 1 ? 2 : 0]; return x;",
    "write": "float k[2]; k[x > 1 ? -1 : 0] = 1; return x;",
    "unset": "float y; if (x <= 1) y = 1; return y;",
    "overflow": "int n = 2147483646 + (int) (x + 0.9f); return x;",
    "cast": "return (unsigned char) (x * 250);",
    "narrowing": "short n = (int) (x * 32000); return 1;",
    "division": "return 7 % (2 - (int) (x + 0.9f));",
    "shift": "return 1 << (x > 1 ? 32 : 1);",
    "no return": "if (x <= 1) return 1;",
    "assertion": "assert(x <= 1); return x;",
    "ended block": "float y = 1, *p = &y; if (x > 1) { float z = 2; p = &z; } return *p;",
    "search without an end": "const float k[] = {0.5f, 1}; int i = 0; while (x > k[i]) i++; return i;",
}


@pytest.mark.parametrize("text", UNDEFINED_ABOVE_ONE.values(), ids=UNDEFINED_ABOVE_ONE)
def test_what_c_leaves_undefined_has_a_witness(tmp_path, text):
    model = read(body(text))
    assert emulated(model, 1) is not None and emulated(model, 1.5) is None
    verdicts = [check(tmp_path, body(text), {"x": [0, top]}, [{"holds": "f < 1e3"}]).defined for top in (1, 1.5)]
    assert [each.verdict for each in verdicts] == ["proved", "refuted"] and verdicts[1].witness


@pytest.mark.parametrize(
    ("before", "text", "line", "message"),
    [
        ("", "static float last; last += x; return last;", 3, "holds state"),
        ("float gain = 2;", "return gain * x;", 1, "declare it const"),
        ("static float gain = 2; void set(void) { gain = 3; }", "return gain * x;", 1, "holds state"),
        ("extern const float gain;", "return gain * x;", 1, "extern"),
        ("const volatile float gain = 1;", "return gain * x;", 1, "volatile"),
        ("", "long double y = x; return y;", 3, "long double"),
        ("", "return x > 1 ? f(x / 2) : x;", 3, "recursion"),
        ("", "return tgammaf(x);", 3, "tgammaf"),
        ("", "goto end; end: return x;", 3, "goto"),
        ("", "return *(int *) &x;", 3, "pointers"),
        ("", "int i = 0; return i++ + i;", 3, "order"),
        ("", "int i = 0; i = i++; return i;", 3, "twice"),
        ("float g(float *p) { return ++*p; }", "return x + g(&x);", 3, "order"),
        ("", "while (x > 3) x -= 6; return x;", 3, "no bound"),
        ("", "float k[2] = {1, 2, 3}; return x;", 3, "more initialisers"),
        ("", "return x +;", 3, "not C99"),
        ("", "return 1.2.3;", 3, "C99|constant"),
        ("#include <tgmath.h>", "return x;", 1, "tgmath"),
        ("#pragma STDC FP_CONTRACT ON", "return x;", 1, "FP_CONTRACT"),
        ("#if 1", "return x;", 1, "#endif"),
        ("/* open", "return x;", 1, "not closed"),
        ("", "return " + "(" * 9000 + "x" + ")" * 9000 + ";", 1, "nested"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refusal_has_its_cause_and_line(before, text, line, message):
    with pytest.raises(InputError, match=message) as caught:
        read(body(text, before))
    assert (caught.value.file, caught.value.line) == ("m.c", line)


def test_bombs_are_refused(monkeypatch):
    monkeypatch.setattr(preprocessor, "MAX_TOKENS", 5000)
    monkeypatch.setattr("envelope_cli.formula.c.declarations.MAX_STEPS", 5000)
    macros = "#define A0\n" + "".join(f"#define A{n + 1} A{n} A{n}\n" for n in range(60))
    loops = "for (int i = 0; i < 999; i++) for (int j = 0; j < 999; j++) x += 1; return x;"
    for text in (body("return A60 x;", macros), body(loops), body(f"float k[{limits.MAX_ELEMENTS}][9]; return x;")):
        with pytest.raises(InputError, match="limit"):
            read(text)


def test_inputs_and_outputs_go_by_name_or_in_order():
    structs = "typedef struct {float b, a;} I; typedef struct {float v, u;} O;"
    for text in (
        "int f(float b, float a, float *v, float *u) { *u = a - b; *v = b; return 0; }",
        "float f(float b, float a, float *v) { *v = b; return a - b; }",
        "void f(const float *in, float out[2]) { out[0] = in[0] - in[1]; out[1] = in[1]; }",
        "void f(double *in, double *out) { out[0] = in[0] - in[1]; out[1] = in[1]; }",
        structs + "O f(const I *in) { return (O) {.u = in->a - in->b, .v = in->b}; }",
    ):
        model = read(text, "ab", "uv")
        assert [emulated(model, 5, 2, output=name) for name in "uv"] == [3, 2]
    with pytest.raises(InputError, match="takes y"):
        read("float f(float y) { return y; }")
    with pytest.raises(InputError, match="may be the integer"):
        read("int g(float x, float *y) { *y = x; return 0; }")


def test_the_real_function_has_the_stored_constants_and_exact_arithmetic():
    found = value_at(read(body("return 0.1f * x / 3;")).term.value, {"x": const(1)})
    assert found.rational == Fraction(float(np.float32(0.1))) / 3


def test_a_sum_of_trees_is_an_ensemble():
    trees = " + ".join(f"(x <= {n}.5f ? {n}.0f : x < 9 ? 0.25f : -1.0f)" for n in range(9))
    model = read(body(f"return {trees} + 2 * x;"))
    assert structure.has(model.term.value, ["trees"])
    for x in (-1, 0.5, 0.75, 8.5, 9):
        assert value_at(model.term.value, {"x": const(Fraction(x))}).rational == emulated(model, x)


def test_integer_inputs(tmp_path):
    text = """#include <stdbool.h>
    typedef enum {LOW, HIGH} Gear;
    float f(unsigned short counts, Gear gear, bool on) {
        switch (gear) { case LOW: return on ? counts * 0.5f : 0; case HIGH: return counts >> 2; }
    }"""
    inputs = {"counts": [0, 4095], "gear": [0, 1], "on": [0, 1]}
    result = check(tmp_path, text, inputs, [{"holds": "-1 < f < 2048"}, {"holds": "f < 2047"}])
    assert [each.verdict for each in (result.defined, *result.clauses)] == ["proved", "proved", "refuted"]


def test_the_function_and_its_header_reach_the_bundle(tmp_path):
    (tmp_path / "gain.h").write_text("#ifndef GAIN_H\n#define GAIN_H\n#define GAIN 2.0f\nfloat up(float);\n#endif\n")
    text = '#include "gain.h"\nfloat up(float x) { return GAIN * x; }\nfloat down(float x) { return -x; }\n'
    sections = {"references": {"other": {"file": "m.c", "function": "down"}}}
    arguments = tmp_path, text, {"x": [1, 2]}, [{"holds": "f > 0"}, {"holds": "other < 0"}], sections
    assert check(*arguments).verdict == "fail"
    result = check(*arguments, function="up", out=tmp_path / "bundle")
    assert result.verdict == "pass" and not result.warnings
    (tmp_path / "gain.h").unlink()
    assert envelope_cli.verify(tmp_path / "bundle").verdict == "pass"


@pytest.mark.skipif(not compiled_code.COMPILER, reason="needs gcc")
def test_random_functions_agree_with_gcc():
    tally = compiled_code.check(6, seed=1, kind="c")
    assert tally["emulated"] > 90 and tally["errors"] > 200


@pytest.mark.parametrize("signed", ["long", "long long"])
@pytest.mark.parametrize("comparison", ["n > k", "k < n"])
def test_a_negative_number_has_no_common_value_beside_a_size(signed, comparison):
    model = read(body(f"size_t n = 3; {signed} k = x; return {comparison};"))
    assert [emulated(model, x) for x in (-1, 1)] == [None, 1]


def test_sizeof_is_refused_where_targets_differ():
    counted = "static const long t[] = {1, 2}; int g(int n) { float a[n]; return sizeof a / sizeof a[0]; }"
    assert emulated(read(body("return sizeof t / sizeof *t + 10 * g(1) + 100 * g(3);", counted)), 0) == 312
    with pytest.raises(InputError, match="1 on a 32-bit target and 2"):
        read(body("float t[3]; return g(t);", "int g(float t[3]) { return sizeof t / sizeof t[0]; }"))


@pytest.mark.parametrize(
    ("before", "refusal"),
    [
        ("#ifdef __GNUC__\n#define K 2\n#else\n#define K 1\n#endif", "defines __GNUC__"),
        ("#define K 1\n#ifdef _WIN32\n#if __GNUC__ > 3\n#undef K\n#endif\n#endif", "defines __GNUC__"),
        ("#include <math.h>\n#ifndef M_PI\n#define M_PI 3.14f\n#endif\n#define K M_PI", "in some builds"),
        ('#pragma GCC optimize("fast-math", "fp-contract=off")', "pragma"),
        ("#pragma omp simd reduction(+:x)", "pragma"),
        ("#undef __GNUC__\n#ifdef __GNUC__\n#define K 2\n#else\n#define K 1\n#endif", None),
        ("#ifndef _K_H\n#define _K_H\n#define K 1\n#endif\n#ifdef __FAST_MATH__\n#error no\n#endif", None),
        ("#include <math.h>\n#ifndef M_PI\n#define M_PI (3.141592653589793)\n#endif\n#define K M_PI / M_PI", None),
        ("#ifdef __GNUC__\n__attribute__((const)) inline\n#endif\n#define K 1", None),
        ('#pragma GCC optimize ("fp-contract=off")\n#define K 1', None),
    ],
)
def test_the_code_may_not_depend_on_the_compiler(before, refusal):
    if refusal:
        with pytest.raises(InputError, match=refusal):
            read(body("return K;", before))
    else:
        model = read(body("return K;", before))
        assert (emulated(model, 0), model.warnings) == (1, ())


@pytest.mark.parametrize(("type", "ends"), [("long", [0, 1e10]), ("uint8_t", [0, 256]), ("unsigned", [-1, 1])])
def test_a_range_must_fit_its_integer_type(tmp_path, type, ends):
    with pytest.raises(InputError, match="only sure to hold"):
        check(tmp_path, f"float f({type} n) {{ return n > 3000000000; }}", {"n": ends}, [{"holds": "f == 0"}])


def test_no_argument_is_truncated_for_an_integer_input(tmp_path):
    text, parameters = "float f(float x, int n) { return x * n; }", {"n": {"nominal": 2, "range": [1.5, 3]}}
    result = check(tmp_path, text, {"x": [1, 2]}, [{"holds": "f >= 1.4 * x"}], {"parameters": parameters})
    assert result.clauses[0].verdict == "proved"
    result = check(tmp_path, text, {"x": [0, 2], "n": [0, 2]}, [{"rounding": "f(n, x)", "within": 1e-6}])
    assert result.clauses[0].verdict == "undecided"


@pytest.mark.parametrize(("head", "format"), [("float f(int x)", "float32"), ("double f(float x)", "float64")])
def test_the_implementation_may_name_the_format_of_the_result(tmp_path, head, format):
    result = check(tmp_path, head + " { return x; }", {"x": [0, 1]}, [{"holds": "f <= 1"}], {"implementation": format})
    assert result.clauses[0].verdict == "proved"


def test_only_a_whole_value_of_an_integer_input_refutes(tmp_path):
    clauses = [{"holds": "f >= 0"}, {"holds": "f >= 0.5"}, {"holds": "f >= 0", "where": "n == 1"}]
    result = check(tmp_path, "int f(int n) { return n * (n - 1); }", {"n": [0, 5]}, clauses, out=tmp_path / "out")
    assert [each.verdict for each in result.clauses] == ["undecided", "refuted", "proved"]
    assert result.clauses[1].witness[0]["n"][0] in ("0", "1")
    result = check(
        tmp_path, "float f(int n, float x) { return n * (n - 1) + x; }", {"n": [0, 5], "x": [0, 1]}, clauses[:1]
    )
    assert result.clauses[0].verdict == "undecided"
    result = check(tmp_path, "float f(int n) { return n > 0 ? sqrtf(n - 1) : 0; }", {"n": [0, 5]}, clauses[:1])
    assert result.defined.verdict == "undecided"


@pytest.mark.parametrize("text", ["return n > 0 ? t[n - 1] : 0;", "if (n) return t[n - 1]; return 0;"])
def test_a_guarded_index_is_defined_between_whole_inputs(tmp_path, text):
    text = f"static const float t[] = {{0, 1, 2, 3}}; float f(int n) {{ {text} }}"
    result = check(tmp_path, text, {"n": [0, 4]}, [{"holds": "f <= 3"}])
    assert [each.verdict for each in (result.defined, *result.clauses)] == ["proved", "proved"]
