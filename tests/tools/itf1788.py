"""Both arithmetics against the IEEE 1788 test vectors of Nehmeier and Heimlich, given as JSON Lines.

Usage: python -m tests.tools.itf1788 VECTORS.jsonl

Each operation is read as a model file, so the vectors also test the reader's domains. A vector's result is the tightest
binary64 interval, so an enclosure, rounded outward to binary64, must contain it. The exit status is 1 on any failure.
"""

import json
import math
import sys
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
from flint import arb

from envelope_cli.formula.model import ModelRequest
from envelope_cli.formula.readers import read_model
from envelope_cli.formula.source import SourceFile
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.arithmetic.interval import Interval
from envelope_cli.kernel.arithmetic.multiprecision import Multiprecision
from envelope_cli.kernel.enclosure.natural import DOUBTFUL, natural_extension

ARITHMETICS = {"binary64": BINARY64, "Arb, 128 bits": Multiprecision(128)}
FORMULAS = {
    "add": "x + y",
    "sub": "x - y",
    "mul": "x * y",
    "div": "x / y",
    "pow": "x ^ y",
    "min": "min(x, y)",
    "max": "max(x, y)",
    "recip": "1 / x",
    "sqr": "x ^ 2",
}


@cache
def read(formula):
    return read_model(SourceFile("vector.txt", formula.encode()), ModelRequest({"x": "", "y": ""}, {"f": ""})).term


def formula_of(vector):
    op = vector["op"]
    return f"x ^ ({vector['n']})" if op == "pown" else FORMULAS.get(op, f"{op}(x)")


def enclose(vector, arithmetic):
    """The ends of the enclosure as exact balls, and whether the operation is shown defined on all of the input."""
    term = read(formula_of(vector))
    args = [[float.fromhex(end) for end in arg] for arg in vector["args"]]
    low, high = np.array([args[0], args[-1]]).T[:, :, None]
    with arithmetic.active():
        found, grades = natural_extension((term.value,), ("x", "y"), arithmetic)(
            Interval.between(low, high, arithmetic)
        )
        return arb(found.low[0, 0]), arb(found.high[0, 0]), bool(grades[0, 0] < DOUBTFUL)


def covers(low, high, wanted_low, wanted_high):
    """Whether the ends, rounded outward to binary64, reach the wanted ones."""
    return low < arb(math.nextafter(wanted_low, math.inf)) and high > arb(math.nextafter(wanted_high, -math.inf))


def outcomes(vector, arithmetic):
    low, high, defined = enclose(vector, arithmetic)
    yield "enclosed" if covers(low, high, *map(float.fromhex, vector["result"])) else "FAILED: missed"
    if not vector["defined"]:
        yield "FAILED: undefined, but not flagged" if defined else "undefined, and flagged"
    elif not defined:
        yield "defined, but flagged as doubtful"


def main(path):
    vectors = [json.loads(line) for line in Path(path).read_text().splitlines()]
    failures = 0
    for name, arithmetic in ARITHMETICS.items():
        counts = Counter()
        for vector in vectors:
            for outcome in outcomes(vector, arithmetic):
                counts[outcome] += 1
                if outcome.startswith("FAILED"):
                    failures += 1
                    print(f"{name}: {outcome}: {vector['source']}: {formula_of(vector)} on {vector['args']}")
        print(f"{name}: {len(vectors)} vectors, none skipped")
        for outcome, count in sorted(counts.items()):
            print(f"  {count:5} {outcome}")
    return 1 if failures or not vectors else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
