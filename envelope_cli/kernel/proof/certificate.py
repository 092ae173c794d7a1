"""The certificate format: JSON with a table of nodes and the steps, each filed under its goal's key."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import field
from fractions import Fraction
from math import ceil
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from envelope_cli.exact.constants import Point
from envelope_cli.expr import graph, kernel_sums
from envelope_cli.expr.graph import Node
from envelope_cli.expr.operations import OPERATIONS
from envelope_cli.expr.structure import operations
from envelope_cli.kernel.proof.decoding import MAX_DIGITS, Malformed, declared, decode, decode_fields, encode, expect
from envelope_cli.kernel.proof.prover import Goal, Step
from envelope_cli.records import record

__all__ = ["FORMAT", "Certificate", "Entry", "Malformed", "Stuck", "can_store", "dumps", "loads"]

FORMAT = 2
MAX_NESTED_ROOTS = 24
_ARITY = {op: entry.arity for op, entry in OPERATIONS.items() if entry.arity is not None}
_DATA: dict[str, Any] = {  # what follows the operands in a row
    "const": tuple[Fraction],
    "var": tuple[str],
    "sum": Sequence[Fraction],
    "product": Sequence[Fraction],
    "kernels": kernel_sums.Row,
    "zero": tuple[Sequence[str], Sequence[tuple[Fraction, Fraction]], int],
} | dict.fromkeys(_ARITY, tuple[()])


class Entry(NamedTuple):
    goal: str  # its tag
    step: Step
    premises: Sequence[str]  # the keys of the goals that the step may ask


class Stuck(NamedTuple):
    """The search's note on why it gave up. It is shown, and never believed."""

    cause: Literal["time", "budget", "memory", "contact", "rule", "rounding"]
    point: Point = MappingProxyType({})
    gap: str = ""  # the tag and the subject of a Gap
    subject: str = ""


@record
class Certificate:
    steps: Mapping[str, Entry] = field(default_factory=dict)  # by the goal's key
    stuck: Stuck | None = None


class _StoredStep(NamedTuple):
    goal: str
    rule: str
    parameters: Any
    premises: Sequence[str]


class _Document(NamedTuple):
    format: int
    nodes: Sequence[Sequence[Any]]
    steps: Mapping[str, _StoredStep]
    stuck: Any


def can_store(step: Step) -> bool:
    """Whether each of its nodes has a row. A table or an ensemble has none."""
    nodes: list[Node] = []

    def note(node: Node) -> int:
        nodes.append(node)
        return 0

    encode(step, note)
    return all(operations(node) <= _DATA.keys() for node in nodes)


def dumps(certificate: Certificate) -> str:
    rows: list[list[Any]] = []
    index: dict[Node, int] = {}

    def operands(node: Node) -> tuple[Node, ...]:
        return () if node in index else node.data[0] if node.op == "zero" else node.args

    def index_of(root: Node) -> int:
        for node in graph.walk(root, into=operands):
            if node not in index:
                rows.append([node.op, [index[arg] for arg in operands(node)], *encode(_data(node), index_of)])
                index[node] = len(rows) - 1
        return index[root]

    steps = {
        key: _StoredStep(goal, step["rule"], {name: step[name] for name in step.keys() - {"rule"}}, premises)
        for key, (goal, step, premises) in certificate.steps.items()
    }
    body = json.dumps(encode({"steps": steps, "stuck": certificate.stuck}, index_of))
    return f'{{"format": {FORMAT}, "nodes": {json.dumps(rows)},\n{body[1:]}\n'


def _data(node: Node) -> Sequence[Any]:
    if node.op == "sum":
        return [Fraction(value) for value in (node.data[0], *node.data[1])]
    if node.op == "product":
        return [Fraction(value) for value in node.data]
    if node.op == "zero":
        return list(node.data[1:])
    if node.op == "kernels":
        return kernel_sums.to_row(node.data)
    return [node.data] if node.op in ("const", "var") else []


def loads(text: str) -> Certificate:
    """Raises Malformed unless each step names a rule, and has that rule's parameters with their declared types."""
    try:
        plain = json.loads(text, object_pairs_hook=_object)
    except (ValueError, RecursionError):
        raise Malformed("", "JSON with no repeated field") from None
    expect(type(plain) is dict and plain.get("format") == FORMAT, "format", str(FORMAT))
    document: _Document = decode(plain, _Document, (), "certificate")
    nodes = _nodes(document.nodes)
    steps = {key: _entry(stored, nodes, f"steps.{key}") for key, stored in document.steps.items()}
    return Certificate(steps, decode(document.stuck, Stuck | None, nodes, "stuck"))


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    expect(len(found) == len(pairs), "", "no repeated field")
    return found


def _entry(stored: _StoredStep, nodes: Sequence[Node], place: str) -> Entry:
    rules = Goal.rules_of(stored.goal)
    expect(rules, f"{place}.goal", "the tag of a goal")
    expect(stored.rule in rules, f"{place}.rule", f"one of {', '.join(rules)}")
    parameters = decode_fields(stored.parameters, declared(rules[stored.rule], 2), nodes, f"{place}.parameters")
    return Entry(stored.goal, {"rule": stored.rule, **parameters}, stored.premises)


def _nodes(rows: Sequence[Sequence[Any]]) -> list[Node]:
    """Nodes are rebuilt by the graph's own constructors, so a row cannot break the graph's normal form."""
    nodes: list[Node] = []
    digits: list[int] = []
    nesting: list[int] = []
    for number, row in enumerate(rows):
        place = f"nodes.{number}"
        op, args = decode(list(row[:2]), tuple[str, Sequence[Node]], nodes, place)
        expect(op in _DATA, place, "an operation")
        data = decode(list(row[2:]), _DATA[op], nodes, place)
        expect(len(args) == _arity(op, data), place, "as many operands as the operation takes")
        digits.append(_folded_digits(op, args, [digits[index] for index in row[1]], row[2:], data))
        expect(digits[-1] <= MAX_DIGITS, place, f"numbers of at most {MAX_DIGITS} hexadecimal digits")
        nesting.append(max((nesting[index] for index in row[1]), default=0) + (op == "zero"))
        expect(nesting[-1] <= MAX_NESTED_ROOTS, place, f"at most {MAX_NESTED_ROOTS} roots within each other")
        nodes.append(_node(op, args, data, place))
    return nodes


def _arity(op: str, data: Sequence[Any]) -> int:
    if op in ("zero", "kernels"):
        return len(data[0])
    return {"const": 0, "var": 0, "sum": len(data) - 1, "product": len(data)}.get(op, _ARITY.get(op, 0))


def _folded_digits(op: str, args: Sequence[Node], digits: list[int], texts: Sequence[str], data: Sequence[Any]) -> int:
    """A bound on the numbers that building this row can give. Without it, each row could square the one before."""
    if op not in ("const", "sum", "product"):
        return 0
    if op == "product":
        powers = zip(args, digits, data, strict=True)
        folded = (size * ceil(abs(power)) for arg, size, power in powers if arg.op != "sum" or len(arg.args) == 1)
    else:
        terms = zip(args, digits, texts[1:], strict=True)
        folded = (size + len(weight) for arg, size, weight in terms if arg.op in ("const", "sum") or len(args) == 1)
    return max(map(len, texts), default=0) + sum(folded)


def _node(op: str, args: tuple[Node, ...], data: Sequence[Any], place: str) -> Node:
    if op == "const":
        return graph.const(data[0])
    if op == "var":
        return graph.var(data[0])
    if op == "sum":
        return graph.linear(zip(data[1:], args, strict=True), data[0])
    if op == "product":
        return graph.product(zip(args, data, strict=True))
    if op == "zero":
        names, box, position = data
        expect(len(set(names)) == len(box) == len(names), place, "one range for each unknown")
        expect(all(low < high for low, high in box) and 0 <= position < len(names), place, "a coordinate of a box")
        expect(all(equation.free.issubset(names) for equation in args), place, "equations in the unknowns alone")
        return graph.make("zero", (), (args, names, box, position))
    if op == "kernels":
        partial = kernel_sums.from_row(*data)
        expect(partial is not None, place, "a sum of kernels")
        return graph.make(op, args, partial)
    return graph.make(op, args)
