"""The certificate format: JSON with a table of nodes and the steps, each filed under its goal's key."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from math import ceil
from typing import Any

from envelope_cli.expr import graph
from envelope_cli.expr.functions import FUNCTIONS
from envelope_cli.expr.graph import Node
from envelope_cli.kernel.proof.prover import Step

FORMAT = 1
_ARITY = {"pi": 0, "pow": 2, "abs": 1, "floor": 1, "max": 2, "select": 4} | dict.fromkeys(FUNCTIONS, 1)
_DIGITS = 1 << 15  # hexadecimal, of one number: as written, or as the constructors would multiply it out


@dataclass(frozen=True)
class Certificate:
    steps: Mapping[str, Step] = field(default_factory=dict)  # a step's "from" lists the keys of its premises
    stuck: Step = field(default_factory=dict)  # the search's note on why it gave up: shown, never believed


def _number(value: Fraction) -> str:
    return f"{value.numerator:x}/{value.denominator:x}"


def _fraction(text: str) -> Fraction:
    if len(text) > _DIGITS:
        raise ValueError("a number is too long")
    numerator, denominator = text.split("/")
    return Fraction(int(numerator, 16), int(denominator, 16))


def dumps(certificate: Certificate) -> str:
    rows: list[list[Any]] = []
    index: dict[Node, int] = {}

    def operands(node: Node) -> tuple[Node, ...]:
        return () if node in index else node.data[0] if node.op == "zero" else node.args

    def reference(root: Node) -> dict[str, int]:
        for node in graph.walk(root, into=operands):
            if node not in index:
                rows.append([node.op, [index[arg] for arg in operands(node)], *_data(node)])
                index[node] = len(rows) - 1
        return {"#": index[root]}

    body = json.dumps({"steps": certificate.steps, "stuck": certificate.stuck}, default=reference, sort_keys=True)
    return f'{{"format": {FORMAT}, "nodes": {json.dumps(rows)},\n{body[1:]}\n'


def _data(node: Node) -> list[Any]:
    if node.op == "zero":
        _, names, box, position = node.data
        return [names, [[_number(end) for end in ends] for ends in box], position]
    if node.op == "sum":
        return [_number(value) for value in (node.data[0], *node.data[1])]
    if node.op in ("const", "product"):
        return [_number(value) for value in (node.data if node.op == "product" else [node.data])]
    return [node.data] if node.op == "var" else []


def loads(text: str) -> Certificate:
    """Nodes are rebuilt by the graph's own constructors. Raises ValueError, TypeError or the like if malformed."""
    document = json.loads(text)
    if document["format"] != FORMAT:
        raise ValueError("unknown certificate format")
    nodes: list[Node] = []
    digits: list[int] = []
    for op, args, *data in document["nodes"]:
        operands = [nodes[index] for index in args]
        digits.append(_folded_digits(op, operands, [digits[index] for index in args], data))
        if digits[-1] > _DIGITS:
            raise ValueError("a number is too long")
        nodes.append(_node(op, operands, data))
    body = json.loads(text, object_hook=lambda entry: nodes[entry["#"]] if "#" in entry else entry)
    return Certificate(dict(body["steps"]), dict(body["stuck"]))


def _folded_digits(op: str, args: list[Node], digits: list[int], data: list[Any]) -> int:
    """A bound on the numbers that building this row can give. Without it, each row could square the one before."""
    if op not in ("const", "sum", "product"):
        return 0
    if op == "product":
        powers = zip(args, digits, map(_fraction, data), strict=True)
        folded = (size * ceil(abs(power)) for arg, size, power in powers if arg.op != "sum" or len(arg.args) == 1)
    else:
        terms = zip(args, digits, data[1:], strict=True)
        folded = (size + len(weight) for arg, size, weight in terms if arg.op in ("const", "sum") or len(args) == 1)
    return max(map(len, data)) + sum(folded)


def _node(op: str, args: list[Node], data: list[Any]) -> Node:
    if op == "const":
        return graph.const(_fraction(*data))
    if op == "var":
        return graph.var(str(*data))
    if op == "sum":
        return graph.linear(zip(map(_fraction, data[1:]), args, strict=True), _fraction(data[0]))
    if op == "product":
        return graph.product(zip(args, map(_fraction, data), strict=True))
    if op == "zero":
        names, box, position = tuple(map(str, data[0])), data[1], range(len(args)).index(data[2])
        ends = tuple((_fraction(low), _fraction(high)) for low, high in box)
        closed = all(equation.free.issubset(names) for equation in args)
        if not (closed and len(args) == len(ends) == len(names) == len(set(names)) and all(a < b for a, b in ends)):
            raise ValueError("a root is ill-formed")
        return graph.make("zero", (), (tuple(args), names, ends, position))
    if len(args) != _ARITY[op]:
        raise ValueError("wrong number of arguments")
    return graph.make(op, tuple(args))
