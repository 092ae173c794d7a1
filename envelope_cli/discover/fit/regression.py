"""Formulas that fit some data: from seeded runs of Operon, and least-squares polynomials to measure them against."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from envelope_cli.formula.delimited.table import Floats
from envelope_cli.records import record

POPULATION, GENERATIONS, TUNING_STEPS = 300, 40, 10
PER_LENGTH = 2  # the runner-up of a length may pass where the best does not
NEGLIGIBLE = 1.001  # a ratio of mean squared errors
MAX_POLYNOMIAL_TERMS = 60
# Runs take turns with these. Each set leans to other shapes; the first and third can have no pole.
OPERATOR_SETS = (
    "add,sub,mul,square,exp",
    "add,sub,mul,div,square,sqrt,exp,log",
    "add,sub,mul,aq,square,tanh",
    "add,sub,mul,div,square",
)
_SUM, _NEGATIVE_LEAF, _PRODUCT, _POWER, _ATOM = range(5)


@record
class Run:
    features: Floats  # a column for each name
    target: Floats
    names: tuple[str, ...]
    operators: str
    max_length: int
    seed: int
    seconds: float


def polynomials(features: Floats, target: Floats, names: Sequence[str]) -> Iterator[str]:
    """Of degree 1, 2 and 3, as far as there are more rows than terms."""
    terms: list[tuple[int, ...]] = [()]
    for degree in (1, 2, 3):
        terms += combinations_with_replacement(range(len(names)), degree)
        if len(terms) > min(MAX_POLYNOMIAL_TERMS, len(target) - (degree > 1)):
            return
        design = np.column_stack([features[:, list(term)].prod(axis=1) for term in terms])
        parts = []
        for weight, term in zip(np.linalg.lstsq(design, target)[0].tolist(), terms, strict=True):
            powers = [names[at] + (f"^{term.count(at)}" if term.count(at) > 1 else "") for at in dict.fromkeys(term)]
            parts.append("*".join([repr(weight), *powers]))
        yield " + ".join(parts).replace("+ -", "- ")


def regress(run: Run) -> list[str]:
    """The best formulas of each length in one run's last population."""
    import pyoperon
    from pyoperon.sklearn import SymbolicRegressor

    features, target = np.asfortranarray(run.features, np.float32), run.target.astype(np.float32)
    regressor = SymbolicRegressor(
        allowed_symbols=f"{run.operators},constant,variable",
        objectives=["r2", "length"],
        population_size=POPULATION,
        generations=GENERATIONS,
        max_evaluations=10**9,
        optimizer_iterations=TUNING_STEPS,
        max_length=run.max_length,
        epsilon=1e-9,
        random_state=run.seed,
        max_time=None if math.isinf(run.seconds) else max(1, int(run.seconds)),
        n_threads=1,
    )
    with warnings.catch_warnings(action="ignore"):
        try:
            regressor.fit(features, target)
        except ValueError:  # its summary of the front fails on a formula that overflows
            return []
    names = dict(zip(regressor.variables_, run.names, strict=True))
    by_length: dict[int, dict[str, tuple[float, str]]] = {}
    for individual in regressor.individuals_:
        tree: pyoperon.Tree = individual.Genotype
        values = np.asarray(regressor.evaluate_model(tree, features), float).ravel()
        if np.isfinite(values).all() and values.std() > 0 and all(math.isfinite(node.Value) for node in tree.Nodes):
            error, text = _scaled(_spelt(tree.Nodes, names), values, run.target)
            by_length.setdefault(tree.Length, {}).setdefault(f"{error:.2e}", (error, text))
    formulas, shorter = [], math.inf
    for _, found in sorted(by_length.items()):
        best = sorted(found.values())[:PER_LENGTH]
        formulas += [text for error, text in best if error < 2 * shorter]
        shorter = min(shorter, best[0][0])
    return formulas


def _scaled(part: tuple[str, int], values: Floats, target: Floats) -> tuple[float, str]:
    """The mean squared error and the text, with the best factor and offset unless the formula does as well without."""
    scale, offset = np.linalg.lstsq(np.column_stack([values, np.ones_like(values)]), target)[0].tolist()
    product, shift = f"{scale!r}*{_operand(part, _PRODUCT)}", float(np.mean(target - values))
    forms = (
        (values, part[0]),
        (values + shift, f"{part[0]} + {shift!r}"),
        (scale * values, product),
        (scale * values + offset, f"{product} + {offset!r}"),
    )
    scored = [(float(np.mean((fitted - target) ** 2)), text.replace("+ -", "- ")) for fitted, text in forms]
    return next(form for form in scored if form[0] <= scored[-1][0] * NEGLIGIBLE)


def _operand(part: tuple[str, int], binding: int) -> str:
    return part[0] if part[1] >= binding else f"({part[0]})"


def _spelt(nodes: Sequence[Any], names: Mapping[int, str]) -> tuple[str, int]:
    """A tree's text, with every constant in full, and how tightly it binds. Operands stand in reverse in `nodes`."""
    stack: list[tuple[str, int]] = []
    for node in nodes:
        args = [stack.pop() for _ in range(node.Arity)]
        if node.IsLeaf:
            text = f"{node.Value!r}*{names[node.HashValue]}" if node.IsVariable else repr(node.Value)
            part = text, _NEGATIVE_LEAF if text.startswith("-") else _PRODUCT if node.IsVariable else _ATOM
        elif node.Name == "+":
            part = " + ".join(text for text, _ in args), _SUM
        elif node.Name == "-" and args[1][1] == _NEGATIVE_LEAF:
            part = f"{args[0][0]} + {args[1][0][1:]}", _SUM
        elif node.Name == "-":
            part = f"{args[0][0]} - {_operand(args[1], _PRODUCT)}", _SUM
        elif node.Name == "*":
            part = "*".join(_operand(arg, _PRODUCT) for arg in args), _PRODUCT
        elif node.Name == "/":
            part = f"{_operand(args[0], _PRODUCT)}/{_operand(args[1], _POWER)}", _PRODUCT
        elif node.Name == "aq":
            part = f"{_operand(args[0], _PRODUCT)}/sqrt(1 + {_operand(args[1], _ATOM)}^2)", _PRODUCT
        elif node.Name == "square":
            part = f"{_operand(args[0], _ATOM)}^2", _POWER
        else:
            part = f"{node.Name}({args[0][0]})", _ATOM
        stack.append(part)
    return stack.pop()
