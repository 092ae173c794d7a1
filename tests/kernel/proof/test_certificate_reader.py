"""Whatever a certificate's text is, the checker gives the true verdict or "undecided", and does so at once."""

import json
import os
import random
from fractions import Fraction
from functools import cache

import pytest

from envelope_cli.expr.graph import call, linear, make, var
from envelope_cli.kernel.proof import tree
from envelope_cli.kernel.proof.certificate import Certificate, Stuck, dumps, loads
from tests.support.proving import check, search, subject
from tests.support.twins import twin

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "40"))  # for each certificate
NAMES = (
    "bound",
    "roots",
    "multiplier",
    "outer",
    "stationary",
    "only",
    "hull",
    "switch",
    "rising terms",
    "shear",
    "squares",
)
JUNK = (
    *(
        None,
        True,
        0,
        -1,
        1.5,
        10**400,
        1e308,
        float("nan"),
        float("inf"),
        "",
        "x",
        "q",
        "1/0",
        "0/1",
        "\ud800",
        "=" * 3,
    ),
    *(
        [],
        [[]],
        [0],
        [0, 0],
        [[0, 1]],
        [[[0, 1], [1, 0]]],
        [None],
        {},
        1,
        2,
        99,
        -0.5,
        "1/1",
        "-1/2",
        [1],
        [[1], [1]],
        False,
    ),
    *({"x": 0}, {"q": 0}, "sign", "line", "terms", "zero", "select", "either", "slope", "d", "pow"),
    *(tree.pack([b""]), tree.pack([bytes(1000)]), tree.pack([bytes([tree.FACE]) * 999]), tree.pack([b"\xff"])),
)


@cache
def genuine(name, truth):
    case = twin(name, truth)
    return case, search(case, 0.1)


def places(value):
    """Each container in a document, with each of its keys."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def garbled(rng, text):
    if rng.random() < 0.15:
        start, end = sorted(rng.choices(range(len(text)), k=2))
        return rng.choice([text[:start], text[:start] + text[end:], text[:start] + rng.choice('"[{-0,') + text[start:]])
    document = json.loads(text)
    for _ in range(rng.choice([1, 1, 2])):
        (container, key), (source, other) = rng.choices(list(places(document)), k=2)
        container[key] = json.loads(json.dumps(rng.choice(JUNK) if rng.random() < 0.7 else source[other]))
    return json.dumps(document)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("truth", [True, False])
def test_garbled_text_is_no_evidence(name, truth):
    (case, certificates), rng = genuine(name, truth), random.Random(name)
    for _ in range(ROUNDS):
        key = rng.choice([key for key in certificates if key != "defined"])
        text = garbled(rng, certificates[key])
        found = check(case, {**certificates, key: text}).clauses["c1"]
        assert found.verdict in ("proved" if truth else "refuted", "undecided"), text
        assert found.verdict != "undecided" or "".join(found.names.values()).encode().decode().isprintable(), text


@pytest.mark.parametrize("name", NAMES)
def test_what_is_written_is_read_back(name):
    for text in genuine(name, True)[1].values():
        assert dumps(loads(text)) == text


def tower(op, start, height, *data, arity=1):
    return [["const", [], start], *([op, [row] * arity, *data] for row in range(height))]


def root_of(op, low, high):
    return [["var", [], "x"], [op, [0]], ["sum", [1], "-1/2", "1/1"], ["zero", [2], ["x"], [[low, high]], 0]]


HUGE = "f" * 15_000
BOMBS = {
    "repeated squares": tower("product", "3/7", 60, "1/1", "1/1", arity=2),
    "many powers": [["const", [], "3/2"], ["product", [0] * 5000, *["8000/1"] * 5000]],
    "a huge exponent": tower("product", "3/1", 1, HUGE + "/1"),
    "a huge root": tower("product", "3/1", 1, "1/" + HUGE),
    "exponentials": tower("exp", "9/1", 6),
    "the floor of a huge number": [*tower("exp", "ffffff/1", 1), ["floor", [1]]],
    "the sine of a huge number": [*tower("exp", "ffffffffff/1", 1), ["sin", [1]]],
    "a tiny number": tower("exp", "-ffffffffff/1", 1),
    "a deep formula": tower("sin", "1/1", 5_000),
    "long sums": tower("sum", "1/3", 20, "1/" + HUGE, "3/" + HUGE[1:] + "e"),
    "a very narrow root": root_of("erf", "1/2", f"8{'0' * 14_998}1/1{'0' * 15_000}"),
    "nested roots": root_of("sin", "1/2", "9/10")
    + [
        row
        for k in range(3, 83, 2)
        for row in (["sum", [1, k], "0/1", "1/1", "-1/2"], ["zero", [k + 1], ["x"], [["-1/8", "1/2"]], 0])
    ],
}


@pytest.mark.parametrize("name", BOMBS)
def test_a_witness_that_is_costly_to_evaluate_shows_nothing(name):
    case = subject("x", {"x": [0, 1]}, [{"holds": "f < 1"}])
    certificates = search(case)
    document = json.loads(certificates["clause-1"])
    document["nodes"] = BOMBS[name]
    (step,) = (step for step in document["steps"].values() if step["rule"] == "witness")
    step["parameters"]["point"] = {"x": len(BOMBS[name]) - 1}
    assert check(case, {**certificates, "clause-1": json.dumps(document)}).clauses["c1"].verdict == "undecided"


def test_the_root_of_a_long_sum_is_read():
    terms = linear((Fraction(k, 10**20 + 39), call("tanh", var("x") / k) ** 2) for k in range(1, 5001))
    root = make("zero", (), ((terms**3 - 1,), ("x",), ((Fraction(0), Fraction(1)),), 0))
    assert loads(dumps(Certificate({}, Stuck("rule", {"x": root})))).stuck.point["x"] is root


@pytest.mark.parametrize("text", ["", "[" * 100_000, "null", '{"format": 2}', '{"format": 1}', "1" * 100_000])
def test_other_text_is_refused(text):
    case, certificates = genuine("bound", True)
    found = check(case, {**certificates, "clause-1": text}).clauses["c1"]
    assert (found.verdict, found.cause) == ("undecided", "no_certificate")
