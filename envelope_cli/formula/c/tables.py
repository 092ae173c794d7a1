"""A search for a cell and a linear interpolation in it, restated as the table that the kernel has rules for.

The code is unchanged. Its real function is cut into boxes, on each of which it is one polynomial that is linear along
each input. If those agree wherever they meet, the function is the linear table of their values at the corners.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import product
from math import prod

import numpy as np
from flint import fmpq

from envelope_cli.expr.graph import Node, post_order, var
from envelope_cli.expr.interpolation import interpolant
from envelope_cli.expr.rationals import to_fmpq
from envelope_cli.expr.splines import exact_array
from envelope_cli.formula.c.arithmetic import number
from envelope_cli.formula.limits import Budget
from envelope_cli.formula.model import Ranges
from envelope_cli.formula.program import operations as ops
from envelope_cli.formula.program.instructions import Instruction, Program, needed_by
from envelope_cli.formula.program.lowering import node_of

MIN_CELLS, MAX_INPUTS = 32, 6  # with fewer cells, the rules for choices are quick too
SPARE = 4  # a table may have this many times the cells that the code has branches

Box = tuple[tuple[fmpq, fmpq], ...]
Polynomial = dict[int, fmpq]  # each term's coefficient, by a mask with a bit for each of its inputs


class _NoTable(Exception):
    pass


class _Cut(Exception):
    """A choice changes inside the box, at this place along this axis."""


class _Pieces:
    """`open_faces` has each face on which some box's polynomial may not be the function: its axis, place and end."""

    def __init__(self, names: Sequence[str]) -> None:
        self._masks = {var(name): 1 << axis for axis, name in enumerate(names)}
        self._everywhere: dict[Node, Polynomial] = {}  # of the nodes that have no choice in them
        self.open_faces: set[tuple[int, fmpq, int]] = set()

    def of(self, root: Node, whole: Box, most: int) -> list[tuple[Box, Polynomial]]:
        found: list[tuple[Box, Polynomial]] = []
        pending = [(root, whole)]
        while pending:
            if len(found) + len(pending) > most:
                raise _NoTable
            node, box = pending.pop()
            known: dict[Node, Polynomial] = {}
            try:
                while node.op == "select":
                    node = self._branch(node, box, known)
                found.append((box, self._polynomial(node, box, known)))
            except _Cut as cut:
                axis, place = cut.args
                for part in ((box[axis][0], place), (place, box[axis][1])):
                    pending.append((node, (*box[:axis], part, *box[axis + 1 :])))
        return found

    def _sign(self, test: Polynomial, box: Box) -> tuple[int, tuple[int, fmpq, int] | None]:
        """Inside the box, of a polynomial in one input; and the face on which it becomes 0, if there is one."""
        offset, masks = test.get(0, fmpq(0)), [mask for mask, coefficient in test.items() if mask and coefficient]
        if not masks:
            return (offset > 0) - (offset < 0), None
        if len(masks) > 1 or masks[0].bit_count() > 1:
            raise _NoTable
        axis, slope = masks[0].bit_length() - 1, test[masks[0]]
        (low, high), root = box[axis], -offset / slope
        if low < root < high:
            raise _Cut(axis, root)
        face = (axis, root, int(root == high)) if root in (low, high) else None
        return 1 if (slope > 0) == (root <= low) else -1, face

    def _branch(self, choice: Node, box: Box, known: dict[Node, Polynomial]) -> Node:
        test, *branches = choice.args
        sign, face = self._sign(self._polynomial(test, box, known), box)
        if face and branches[1] is not branches[1 + sign]:
            self.open_faces.add(face)
        return branches[1 + sign]

    def _polynomial(self, node: Node, box: Box, known: dict[Node, Polynomial]) -> Polynomial:
        if (found := self._everywhere.get(node, known.get(node))) is not None:
            return found
        if node.op == "select":
            found = self._polynomial(self._branch(node, box, known), box, known)
        else:
            found = self._combined(node, [self._polynomial(arg, box, known) for arg in node.args], box)
        is_plain = node.op not in ("select", "max") and all(arg in self._everywhere for arg in node.args)
        (self._everywhere if is_plain else known)[node] = found
        return found

    def _combined(self, node: Node, args: Sequence[Polynomial], box: Box) -> Polynomial:
        if node.op == "const":
            return {0: to_fmpq(node.data)}
        if node.op == "var":
            return {self._masks[node]: fmpq(1)}
        if node.op == "sum":
            return _linear(to_fmpq(node.data[0]), [*map(to_fmpq, node.data[1])], args)
        if node.op == "max":
            first, second = args
            return first if self._sign(_linear(fmpq(0), [fmpq(1), fmpq(-1)], args), box)[0] > 0 else second
        if node.op != "product" or any(power != 1 for power in node.data):
            raise _NoTable
        result = args[0]
        for factor in args[1:]:
            if any(a & b for a in result for b in factor):
                raise _NoTable
            result = {a | b: result[a] * factor[b] for a in result for b in factor}  # no two have the same mask
        return result


def _linear(offset: fmpq, weights: Sequence[fmpq], parts: Sequence[Polynomial]) -> Polynomial:
    total = {0: offset}
    for weight, part in zip(weights, parts, strict=True):
        for mask, coefficient in part.items():
            total[mask] = total.get(mask, 0) + weight * coefficient
    return total


def _value(polynomial: Polynomial, point: Sequence[fmpq]) -> fmpq:
    value = fmpq(0)
    for mask, term in polynomial.items():
        for axis, place in enumerate(point):
            term = term * place if mask >> axis & 1 else term
        value += term
    return value


def _table(root: Node, names: Sequence[str], whole: Box, most: int, *, is_padded: bool) -> Node:
    """A point on a face has the value of a box beside it, unless that place is an open face from both sides."""
    pieces = _Pieces(names)
    found = pieces.of(root, whole, most)
    for axis, place, end in pieces.open_faces:
        if (axis, place, 1 - end) in pieces.open_faces or (place == whole[axis][end] and not is_padded):
            raise _NoTable
    knots = [sorted({end for box, _ in found for end in box[axis]}) for axis in range(len(names))]
    if prod(len(each) - 1 for each in knots) > most:
        raise _NoTable
    values = np.full([len(each) for each in knots], None, object)
    ranks = [{knot: rank for rank, knot in enumerate(each)} for each in knots]
    for box, polynomial in found:
        for index in product(*(range(rank[low], rank[high] + 1) for rank, (low, high) in zip(ranks, box, strict=True))):
            value = _value(polynomial, [each[at] for each, at in zip(knots, index, strict=True)])
            if values[index] is not None and values[index] != value:
                raise _NoTable
            values[index] = value
    return interpolant(tuple(map(exact_array, knots)), values, "linear").at([var(name) for name in names])


def as_table(root: Node, ranges: Ranges, most_cells: int) -> Node | None:
    """A table that equals the expression wherever the inputs are in their ranges.

    What the code does beyond those may be no table, and what it does at their very ends may show only from beyond.
    """
    names = [name for name in ranges if name in root.free and ranges[name][0] < ranges[name][1]]
    if not 0 < len(names) == len(root.free) <= MAX_INPUTS:
        return None
    ends = [[*map(to_fmpq, ranges[name])] for name in names]
    for share in (fmpq(0), fmpq(1, 1024)):
        whole = tuple((low - (high - low) * share, high + (high - low) * share) for low, high in ends)
        with suppress(_NoTable, RecursionError):
            return _table(root, names, whole, most_cells, is_padded=share > 0)
    return None


def _branches(instructions: Sequence[Instruction]) -> Mapping[Instruction, int]:
    """Of each whole tree of choices by comparisons with constants: how many leaves it has."""
    leaves: dict[Instruction, int] = defaultdict(lambda: 1)
    inner = set()
    for each in instructions:
        if type(each.operation) is ops.Choose and each.format.kind == "float":
            test, *branches = each.operands
            if isinstance(test.operation, ops.Compare) and number(test.operands[1]) is not None:
                leaves[each] = min(sum(leaves[branch] for branch in branches), len(instructions))
                inner.update(branches)
    return {each: leaves[each] for each in instructions if each in leaves and each not in inner}


def restate_tables(program: Program, ranges: Ranges) -> None:
    """In place, before the outputs are lowered. A tree of constants has steps, and is passed over."""
    budget = Budget()
    for each, leaves in _branches(needed_by(*program.outputs.values())).items():
        if leaves < MIN_CELLS or each.lowered is not None or _has_constant_leaves(each):
            continue
        written = Instruction(each.operation, each.operands, each.format, each.source)
        if table := as_table(node_of(written, budget), ranges, SPARE * leaves):
            each.operation, each.operands = ops.Restated(), (written, ops.given(table))


def _has_constant_leaves(choice: Instruction) -> bool:
    parts = post_order([choice], lambda each: each.operands[1:] if type(each.operation) is ops.Choose else ())
    return all(type(each.operation) in (ops.Choose, ops.Constant) for each in parts)
