"""A typeset formula, read back as a person would read it, has the value of the text."""

import math
import random
import re
from xml.etree import ElementTree

import pytest

from envelope_cli.formula.model import ModelRequest
from envelope_cli.formula.readers import read_model
from envelope_cli.formula.source import SourceFile

NAMES = {"x": 0.7, "tanh": math.tanh, "sqrt": math.sqrt, "abs": abs, "max": max}
LEAVES = ["x", "x", "2", "(-3)", "1.5e-1", "0.71234567890123456789", "10.50000000", "20.0000"]
SHAPES = [
    *(f"({{}} {sign} {{}})" for sign in "+-*/"),
    *("{} * {} / {}", "{} - {} + {}", "(-{})", "(-({})^2)", "tanh({})", "sqrt(abs({}))", "max({}, {}, {})"),
    "(2 + tanh({}))^(tanh({}) - x)",
]
LAYOUTS = {"mfrac": "(({})/({}))", "msup": "{}**({})", "msqrt": "sqrt({})"}


def formula(chance, depth):
    if not depth:
        return chance.choice(LEAVES)
    shape = chance.choice(SHAPES)
    return shape.format(*(formula(chance, chance.randrange(depth // 2, depth)) for _ in range(shape.count("{}"))))


def as_seen(element):
    """Rows are invisible, so they group nothing."""
    if element.get("class") == "break":
        return "\n"
    children = [as_seen(child) for child in element]
    if element.tag in LAYOUTS:
        return LAYOUTS[element.tag].format(*children)
    return (element.text or "").translate(str.maketrans("−⋅× ", "-**_")) + "".join(children)


def test_the_typeset_formula_has_the_same_value():
    chance, with_parts = random.Random(1), 0
    for _ in range(200):
        text = formula(chance, 5)
        try:
            expected = eval(text.replace("^", "**"), dict(NAMES))
        except ZeroDivisionError:
            continue
        (markup,) = read_model(SourceFile("model.txt", text.encode()), ModelRequest({"x": ""}, {"f": ""})).mathml
        first, *parts = as_seen(ElementTree.fromstring(markup)).split("\n")
        names = dict(NAMES)
        exec("\n".join([*parts, first]), names)
        assert names["f"] == pytest.approx(expected, rel=1e-6, abs=1e-9), text
        assert not re.search(r"\.\d*0000\b", markup)
        with_parts += bool(parts)
    assert with_parts > 50
