"""A long sum of decision trees, restated as the ensemble that the kernel has rules for. The code is unchanged."""

from __future__ import annotations

from collections import defaultdict
from fractions import Fraction
from math import inf, nextafter

import numpy as np

from envelope_cli.expr import forest
from envelope_cli.expr.graph import Node, linear, trees, var
from envelope_cli.formula.c.arithmetic import number
from envelope_cli.formula.program import operations as ops
from envelope_cli.formula.program.instructions import Instruction, Program, needed_by
from envelope_cli.formula.program.lowering import node_of

MIN_TREES = 8


def _widened(value: Instruction) -> Instruction:
    """Without a conversion between floats, which the real function does not have."""
    while type(value.operation) is ops.Cast and value.format.kind == value.operands[0].format.kind == "float":
        (value,) = value.operands
    return value


class _Nodes:
    """The rows of `forest.Splits`, for the instructions that choose among constants by thresholds on the inputs."""

    def __init__(self, names: list[str]) -> None:
        self.names = names
        self.rows: list[tuple[int, float, int, int]] = []
        self.row_of: dict[Instruction, int] = {}

    def add(self, value: Instruction) -> None:
        if (leaf := number(value)) is not None and value.format.kind == "float":
            self._append(value, (forest.LEAF, float(leaf), 0, 0))
        elif type(value.operation) is ops.Choose and all(each in self.row_of for each in value.operands[1:]):
            test, *branches = value.operands
            if isinstance(test.operation, ops.Compare) and (relation := test.operation.relation) not in ("==", "!="):
                subject, limit = _widened(test.operands[0]), number(test.operands[1])
                if isinstance(subject.operation, ops.Input) and subject.format.kind == "float" and limit is not None:
                    threshold = float(limit) if relation in ("<", ">=") else nextafter(float(limit), inf)
                    below, above = (self.row_of[each] for each in branches[:: 1 if "<" in relation else -1])
                    if threshold < inf:
                        self._append(value, (self.names.index(subject.operation.name), threshold, below, above))

    def _append(self, value: Instruction, row: tuple[int, float, int, int]) -> None:
        self.row_of[value] = len(self.rows)
        self.rows.append(row)

    def sum(self, roots: list[Instruction]) -> Node:
        columns = map(np.array, zip(*self.rows, strict=True))
        splits = forest.Splits(np.array([self.row_of[each] for each in roots]), *columns)
        splits = forest.unfolded(splits, len(self.names)).splits
        is_leaf = splits.operand == forest.LEAF
        kept = np.unique(splits.operand[~is_leaf])
        splits = splits._replace(operand=np.where(is_leaf, forest.LEAF, kept.searchsorted(splits.operand)))
        return trees(forest.Forest(splits, kept.size), [var(self.names[each]) for each in kept])


def _terms(total: Instruction) -> list[tuple[Fraction, Instruction]]:
    """Of a sum from the left, each with its constant factor."""
    terms = []
    while total.operation == ops.ADD:
        terms.append(total.operands[1])
        total = total.operands[0]
    return [_scaled(_widened(each)) for each in (total, *reversed(terms))]


def _scaled(term: Instruction) -> tuple[Fraction, Instruction]:
    if term.operation == ops.MULTIPLY:
        for factor, rest in (term.operands, term.operands[::-1]):
            if (scale := number(factor)) is not None:
                return scale, _widened(rest)
    return Fraction(1), term


def restate_ensembles(program: Program) -> None:
    """In place, before anything is lowered. Both forms agree wherever the inputs are binary64 numbers."""
    instructions, nodes = needed_by(*program.outputs.values()), _Nodes(list(program.inputs))
    links = {each.operands[0] for each in instructions if each.operation == ops.ADD}
    for each in instructions:
        nodes.add(each)
        if each.operation != ops.ADD or each in links or each.format.kind != "float":
            continue
        by_scale: dict[Fraction, list[Instruction]] = defaultdict(list)
        others = []
        for scale, term in _terms(each):
            if term in nodes.row_of and term.operands:
                by_scale[scale].append(term)
            else:
                others.append((scale, term))
        if max(map(len, by_scale.values()), default=0) < MIN_TREES or len(by_scale) > MIN_TREES:
            continue
        try:
            parts = [(scale, nodes.sum(roots)) for scale, roots in by_scale.items()]
        except forest.TooLarge:
            continue
        real = ops.given(linear([*parts, *((scale, node_of(term)) for scale, term in others)]))
        written = Instruction(each.operation, each.operands, each.format, each.source)
        each.operation, each.operands = ops.Restated(), (written, real)
