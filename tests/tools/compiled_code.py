"""Compile random models with gcc, and require that no computed value leaves a bound that the kernel proves.

    python -m tests.tools.compiled_code --programs 10000             # sampled inputs, on boxes of every size
    python -m tests.tools.compiled_code --programs 100 --every 22    # 2^22 float32 inputs in a row; 32 for all of them

A new kind of model is an entry in `KINDS`: a function from a generator, a format and the inputs' names to a `Case`.
"""

import argparse
import ctypes
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from functools import cache, partial
from random import Random
from typing import NamedTuple

import numpy as np

from envelope_cli.errors import InputError
from envelope_cli.exact.constants import Undefined, Unknown, value_at
from envelope_cli.exact.constants import bounds as exact_bounds
from envelope_cli.expr.graph import const
from envelope_cli.formula.model import ModelRequest
from envelope_cli.formula.program.formats import FORMATS
from envelope_cli.formula.program.implementation import Implementation, computed
from envelope_cli.formula.readers import read_model
from envelope_cli.formula.source import SourceFile
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.rounding import values
from envelope_cli.kernel.rounding.compiler import compile_code
from envelope_cli.kernel.rounding.emulation import Machine, run
from envelope_cli.kernel.rounding.errors import Errors
from envelope_cli.kernel.rounding.ranges import ranges
from envelope_cli.run import exclusive_run
from tests.support import random_c, random_code, random_exports
from tests.support.proving import subject

COMPILER = shutil.which("gcc")
FLAGS = ["-std=c99", "-O1", "-ffp-contract=off", "-fno-builtin", "-w", "-shared", "-fPIC"]
BATCH, BOXES, POINTS, CHUNK = 200, 24, 3, 1 << 16
SLACK = Fraction(1, 2**2000)  # for the oracle's own error
CENTRES = [0, 0, 1, 1, -1, 0.1, 0.3, 0.5, 0.7, 1.3, 2, 3, 7, -0.7, np.pi / 2, 1024, 88.7, 1e-20, 1e-38, 1e-44, 1e19]


class Case(NamedTuple):
    text: str  # names the case in a failure
    implementation: Callable  # gives envcert's reading of the model, whose output is `f`
    c: str  # an expression of the inputs
    real: Callable  # as in `random_code.Written`
    is_repeatable: bool  # C must give just what the emulation does
    extended_c: str = ""  # the real function in long double, for `--every`
    definitions: str = ""  # C that the expressions need. Its names must be the case's own.


def formula(random, format, names):
    written = random_code.random_formula(random, format, names, random.choice([1, 2, 3, 3, 4]))

    def implementation():
        inputs = {name: [0, 1] for name in names}
        return subject(written.text, inputs, [{"holds": "f < 1"}], implementation=format).envelope.implementation

    c, extended = (random_code.in_c(written.c, each) for each in (format, "extended"))
    return Case(written.text, implementation, c, written.real, not written.calls_library, extended)


def real_value(model, at):
    try:
        return sum(exact_bounds(value_at(model.term.value, {key: const(it) for key, it in at.items()}), 2400)) / 2
    except (Undefined, Unknown):
        raise ArithmeticError from None


def c_function(random, format, names):
    """Its real function is the reader's own, so the errors test the kernel, and the emulation tests the reader."""
    name, type = f"f{random.getrandbits(48):x}", random_code.TYPES[format][0]
    text = random_c.random_function(random, type, name)
    if len(names) == 1:
        text += f"{type} one_{name}({type} x) {{ return {name}(x, 0.3); }}\n"

    @cache
    def model():
        return read_model(SourceFile("model.c", text.encode()), ModelRequest(dict.fromkeys(names, ""), {"f": ""}))

    def real(at):
        return real_value(model(), at)

    call = f"{name}(x, y)" if len(names) == 2 else f"one_{name}(x)"
    return Case(text, lambda: Implementation(model().program, FORMATS[format]), call, real, True, definitions=text)


def exported(random, format, names):
    """The bounds are those of the C as read back. For a formula they may be the design's, which tests the generator."""
    name = f"f{random.getrandbits(48):x}"
    while True:
        with suppress(InputError):
            delivery = random_exports.random_delivery(random, format, names, name)
            break
    text = delivery.source.content.decode().replace(f'#include "{name}.h"', "#include <stdint.h>")
    for own in re.findall(r"^static (?:const )?\w+ (\w+)", text, re.MULTILINE):
        text = re.sub(rf"\b{own}\b", f"{name}_{own}", text)
    is_as_written = delivery.design.source.name == "model.txt" and not delivery.widens_definedness
    read = delivery.design if is_as_written and random.random() < 0.5 else delivery.subject
    call, real = f"{name}({', '.join(names)})", partial(real_value, read.model)
    is_repeatable = not re.search(r"\b(a?(sin|cos|tan)[h2]?|exp\w*|log\w*|pow|erf|cbrt)f?\(", text)
    return Case(text, lambda: read.envelope.implementation, call, real, is_repeatable, definitions=text)


KINDS = {"formula": formula, "c": c_function, "export": exported}


def compiled(cases, format, names, folder):
    """For case k, `code_k` and `real_k` map an array with a row for each input to an array of results."""
    source = ["#include <math.h>", *(random_code.in_c(random_code.PRELUDE, each) for each in random_code.TYPES)]
    for number, case in enumerate(cases):
        source.append(case.definitions)
        for name, kind, body in (("code", format, case.c), ("real", "extended", case.extended_c or "0")):
            type = random_code.TYPES[kind][0]
            inputs = "".join(f"{type} {each} = in[{row} * n + i]; " for row, each in enumerate(names))
            loop = f"for (long i = 0; i < n; i++) {{ {inputs}out[i] = {body}; }}"
            source.append(f"void {name}_{number}(long n, const double *in, double *out) {{ {loop} }}")
    with tempfile.NamedTemporaryFile(suffix=".so", dir=folder, delete=False) as file:
        command = [COMPILER, *FLAGS, "-x", "c", "-", "-o", file.name, "-lm"]
    subprocess.run(command, input="\n".join(source), text=True, check=True)
    library = ctypes.CDLL(file.name)

    def call(name, points):
        points, results = np.ascontiguousarray(points, float), np.empty(points.shape[1])
        getattr(library, name)(
            ctypes.c_long(results.size), *(ctypes.c_void_p(it.ctypes.data) for it in (points, results))
        )
        return results

    return call


def bounds(code, low, high):
    """The output's range, and its error."""
    with BINARY64.active():
        found = ranges(code, low, high)
        return found.at(code.roots[0]), Errors(code, found).of(code.roots[0])


def require_inside(case, names, point, result, found, error, tally):
    where = f"{case.text} at {dict(zip(names, map(float.hex, point.tolist()), strict=True))} gives {result!r}"
    if found.doubtful:
        return
    assert found.low <= result <= found.high, f"{where}, outside [{found.low!r}, {found.high!r}]"
    tally["ranges"] += 1
    if error.low == -np.inf and error.high == np.inf:
        return
    try:
        real = case.real(dict(zip(names, map(Fraction, point.tolist()), strict=True)))
    except ArithmeticError:
        return
    made = Fraction(result) - real
    is_inside = float(error.low) <= made + SLACK and made - SLACK <= float(error.high)
    assert is_inside, f"{where}, with the error {float(made)!r} outside [{error.low!r}, {error.high!r}]"
    tally["errors"] += 1


def check_samples(case, code, call, format, generator, tally):
    """On boxes from single points to whole binades, around places where something happens."""
    shape, kind = (len(code.names), BOXES), FORMATS[format]
    centres = np.where(
        generator.random(shape) < 0.5, generator.choice(CENTRES, shape), generator.normal(size=shape) * 2
    )
    centres[-1] = np.where(generator.random(BOXES) < 0.2, centres[0], centres[-1])
    reach = np.maximum(np.abs(centres), generator.choice([1, 1e-42], shape)) * 2.0 ** -generator.integers(
        0, kind.precision + 4, BOXES
    )
    low, high = (values.nearest(centres + side * reach * generator.integers(0, 3, shape), kind) for side in (-1, 1))
    found, errors = bounds(code, low, high)
    for _ in range(POINTS):
        choices = [low, high, values.nearest(centres, kind), values.nearest(generator.uniform(low, high), kind)]
        points = np.clip(np.choose(np.minimum(generator.integers(0, 5, shape), 3), choices), low, high)
        results = call(points)
        for box, result in enumerate(results.tolist()):
            require_inside(case, code.names, points[:, box], result, found.at(box), errors[box], tally)
    try:
        emulated, is_undefined = (each[code.roots[0]] for each in run(code, points, Machine()))
    except Unknown:
        return
    with BINARY64.active():
        assert (found.doubtful | ((found.low <= emulated) & (emulated <= found.high))).all(), (
            f"{case.text} is emulated outside"
        )
    if case.is_repeatable:
        differs = (emulated != results) & ~(np.isnan(emulated) & np.isnan(results)) & ~is_undefined
        assert not differs.any(), (
            f"{case.text} at {points[:, differs]} gives {results[differs]}, not {emulated[differs]}"
        )
        tally["emulated"] += int((~is_undefined).sum())


def check_every_input(case, code, call, estimate, bits, generator, tally):
    """Long double finds each box's extreme errors, which are then computed exactly."""
    kind = FORMATS["float32"]
    top = int(values.rank(np.array(values.highest(kind)), kind))
    first = -top if bits >= 32 else int(values.rank(np.array(generator.choice(CENTRES) or 1.0), kind)) - (1 << bits - 1)
    starts = np.arange(max(first, -top), min(first + (1 << bits), top + 1), CHUNK)
    found, errors = bounds(
        code, *(values.ranked(np.minimum(each, top), kind)[None] for each in (starts, starts + CHUNK - 1))
    )
    for box in np.flatnonzero(~found.doubtful):
        points = values.ranked(np.arange(starts[box], min(starts[box] + CHUNK, top + 1)), kind)[None]
        results = call(points)
        with np.errstate(all="ignore"):
            made = np.nan_to_num(results - estimate(points))
        for at in {results.argmin(), results.argmax(), made.argmin(), made.argmax()}:
            require_inside(case, code.names, points[:, at], float(results[at]), found.at(box), errors[box], tally)
        tally["inputs"] += results.size


def check(programs, seed=0, kind="formula", every=0):
    """Returns how much was checked. Raises AssertionError at the first value outside its bound."""
    random, generator, tally = Random(seed), np.random.default_rng(seed), Counter()
    names = random_code.NAMES[: 1 if every else 2]
    with tempfile.TemporaryDirectory() as folder:
        for batch, start in enumerate(range(0, programs, size := min(BATCH, (programs + 1) // 2))):
            format = "float64" if batch % 2 and not every else "float32"
            cases = [KINDS[kind](random, format, names) for _ in range(min(size, programs - start))]
            library = compiled(cases, format, names, folder)
            for number, case in enumerate(cases):
                call, estimate = (
                    lambda points, name=f"{it}_{number}", of=library: of(name, points) for it in ("code", "real")
                )
                with exclusive_run():
                    try:
                        code = compile_code(case.implementation(), (computed("f", names),), names, ())
                    except (InputError, Unknown):
                        tally["refused"] += 1
                        continue
                    if every:
                        check_every_input(case, code, call, estimate, every, generator, tally)
                    else:
                        check_samples(case, code, call, format, generator, tally)
                tally["programs"] += 1
    return tally


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--programs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--kind", choices=KINDS, default="formula")
    parser.add_argument("--every", type=int, default=0, metavar="BITS", help="run 2^BITS float32 inputs in a row")
    print(dict(check(**vars(parser.parse_args()))))
