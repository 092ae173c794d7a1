"""The domain as tests in C. Each is true only where the exact condition is, and is false for NaN."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from functools import reduce
from itertools import product
from math import inf, isfinite

import numpy as np

from envelope_cli.codegen.body import Body
from envelope_cli.codegen.definitions import Definitions
from envelope_cli.codegen.readback import largest_error
from envelope_cli.codegen.signature import Signature
from envelope_cli.codegen.syntax import literal, part
from envelope_cli.errors import InputError
from envelope_cli.exact.constants import bounds, sign
from envelope_cli.exact.region import flipped
from envelope_cli.expr import logic
from envelope_cli.expr.graph import ONE, ZERO, Node, const, post_order, replace, substitute, walk
from envelope_cli.expr.term import ANY, GT, LT, Fact, Signs
from envelope_cli.formula.program import operations as ops
from envelope_cli.formula.program.formats import FLOAT64, Format, rounded_number
from envelope_cli.formula.program.implementation import Implementation, in_format
from envelope_cli.formula.program.instructions import Instruction, Operation, Program
from envelope_cli.formula.program.library import LIBRARY
from envelope_cli.kernel.arithmetic.interval import Array
from envelope_cli.kernel.rounding import values
from envelope_cli.spec.envelope import Envelope

TRUE, FALSE = "1", "0"
MAX_BOXES = 4096  # on which an error is bounded
MAX_CHOICES = 6  # within the arithmetic of one comparison
MAX_TEST_CHARACTERS = 200_000


def least(limit: Node, format: Format, *, strict: bool = False) -> float:
    """The least value of the format that is at least, or above, the limit. It is infinite if there is none."""
    near = rounded_number(bounds(limit)[0], FLOAT64)
    found = float(values.at_least(np.array(min(max(near, values.lowest(format)), values.highest(format))), format))
    while found <= values.highest(format) and sign(const(Fraction(found)) - limit) < strict:
        found = float(values.following(np.array(found), format))
    return found + 0.0 if found <= values.highest(format) else inf


def inner_box(envelope: Envelope, signature: Signature) -> tuple[Array, Array]:
    """The least and greatest value of each input. A fixed one has its nearest value, as in the proof."""
    ends = []
    for name, _, format in signature.inputs.values:
        low, high = envelope.domain.box[name]
        is_fixed = low is high and format.kind == "float"
        ends.append(
            [values.rounded_constant(low, format)] * 2 if is_fixed else [least(low, format), 0 - least(-high, format)]
        )
        if not -inf < ends[-1][0] <= ends[-1][1] < inf:
            raise InputError(f"the range of {name} holds no {format.name}; widen it")
    return np.array(ends)[:, 0], np.array(ends)[:, 1]


def where_facts(envelope: Envelope) -> list[tuple[str, list[Fact]]]:
    """The text of each `where`, and facts that hold exactly where it is defined and true, at any fixed inputs."""
    fixed = {name: low for name, (low, high) in envelope.domain.box.items() if low is high}
    return [
        (cut.text, [fact.at(fixed) for fact in (*(each.as_fact for each in cut.conditions), cut.fact)])
        for cut in envelope.domain.where
    ]


def _joined(symbol: str, tests: list[str]) -> str:
    neutral, decisive = (TRUE, FALSE) if symbol == "&&" else (FALSE, TRUE)
    tests = [each for each in dict.fromkeys(tests) if each != neutral]
    if decisive in tests or len(tests) < 2:
        return decisive if decisive in tests else next(iter(tests), neutral)
    if sum(map(len, tests)) > MAX_TEST_CHARACTERS:
        raise InputError("it is too long")
    return f" {symbol} ".join(f"({each})" for each in tests)


class Tests:
    """No test is negated, so one that is false too often keeps the whole from being true too often."""

    def __init__(self, envelope: Envelope, signature: Signature, definitions: Definitions, ulps: Fraction) -> None:
        self.signature, self.definitions, self.ulps = signature, definitions, ulps
        self.inputs = {each.name: each for each in signature.inputs.values}
        self.low, self.high = inner_box(envelope, signature)
        self._errors: dict[Node, float] = {}
        self.ranges = [
            f"({c} >= {literal(low, format)}) && ({c} <= {literal(high, format)})"
            for (_, c, format), low, high in zip(signature.inputs.values, self.low, self.high, strict=True)
        ]
        self.cuts: list[tuple[str, str]] = []
        for text, facts in where_facts(envelope):
            try:
                self.cuts.append((text, _joined("&&", [self._test(*each) for each in facts])))
            except InputError as error:
                raise InputError(
                    f"export cannot write a safe test of `{text}`, as {error.message}; state the domain without it,"
                    " or pass --no-domain-test",
                    envelope.file,
                    envelope.domain.line,
                ) from None

    def _test(self, node: Node, signs: Signs) -> str:
        if signs == ANY or not signs or not node.free:
            return TRUE if signs == ANY or (signs and sign(node) in signs) else FALSE
        if not node.free <= self.inputs.keys():
            raise InputError("it uses what is no argument of the function")
        for symbol, split in (("||", logic.alternatives), ("&&", logic.conjuncts)):
            if (parts := split(Fact(node, signs))) != [Fact(node, signs)]:
                return _joined(symbol, [self._test(*each) for each in parts])
        if node.op == "select":
            return self._by_cases(node, node, signs)
        if choices := [each for each in walk(node) if each.op == "select" and each.free]:
            if len(choices) > MAX_CHOICES:
                raise InputError("it has too many branches")
            return self._by_cases(node, choices[0], signs)
        if node.op == "var" or (node.op == "sum" and [it.op for it in node.args if it.free] == ["var"]):
            return self._threshold(node, signs)
        return self._with_margin(node, signs)

    def _by_cases(self, node: Node, choice: Node, signs: Signs) -> str:
        """One test for each branch of a `select` within the node."""
        guard, *branches = choice.args
        cases = []
        for branch in dict.fromkeys(branches):
            sides = frozenset(side for side in ANY if branches[side + 1] is branch)
            cases.append(_joined("&&", [self._test(guard, sides), self._test(replace(node, {choice: branch}), signs)]))
        return _joined("||", cases)

    def _threshold(self, node: Node, signs: Signs) -> str:
        """Exact, for a linear function of one input."""
        (name,) = node.free
        offset = substitute(node, {name: ZERO})
        slope, (_, c, format) = substitute(node, {name: ONE}) - offset, self.inputs[name]
        signs, limit = signs if sign(slope) > 0 else flipped(signs), -offset / slope

        def side(towards: int, *, strict: bool) -> str:
            end = least(limit * towards, format, strict=strict)
            return (
                f"{c} {'>=' if towards > 0 else '<='} {literal(towards * end + 0, format)}" if isfinite(end) else FALSE
            )

        if signs == {0}:
            return _joined("&&", [side(1, strict=False), side(-1, strict=False)])
        return _joined("||", [side(each, strict=0 not in signs) for each in sorted(signs - {0})])

    def _with_margin(self, node: Node, signs: Signs) -> str:
        """The value in binary64 must be beyond the kernel's bound on its error, which holds within the ranges."""
        program = in_format(_program(node, sorted(node.free)), FLOAT64)
        rows = [list(self.inputs).index(name) for name in program.inputs]
        if node not in self._errors:
            boxes = _grid(self.low[rows], self.high[rows])
            self._errors[node] = largest_error(Implementation(program, FLOAT64, self.ulps), *boxes)
        error = self._errors[node]
        if not isfinite(error) or (error and signs == {0}):
            raise InputError("rounding can hide an equality" if isfinite(error) else "its rounding error has no bound")

        def write(name: str) -> str:
            body = Body(program, {each: self._local(each) for each in program.inputs}, self.definitions)
            return part("condition", name, [self._local(each) for each in program.inputs], body)

        arguments = ", ".join(f"(double){self.inputs[name].c}" for name in program.inputs)
        call = f"{self.definitions.define(node, 'condition', write)}({arguments})"
        if signs == {0}:
            return f"{call} == 0.0"
        closed = "=" * (0 in signs)
        tests = {
            GT: f"{call} >{closed} {literal(error, FLOAT64)}",
            LT: f"{call} <{closed} {literal(0 - error, FLOAT64)}",
        }
        return _joined("||", [text for side, text in tests.items() if side <= signs])

    def _local(self, name: str) -> str:
        return f"x{list(self.inputs).index(name)}" if self.signature.inputs.array else name


def _grid(low: Array, high: Array) -> tuple[Array, Array]:
    """Boxes that cover this one."""
    count = min(64, int(MAX_BOXES ** (1 / len(low))))
    cuts = np.linspace(low, high, count + 1)
    cells, axes = np.array(list(product(range(count), repeat=len(low)))).T, np.arange(len(low))[:, None]
    return cuts[cells, axes], cuts[cells + 1, axes]


def _program(root: Node, names: list[str]) -> Program:
    """A program with this real function."""
    inputs = {name: Instruction(ops.Input(name)) for name in names}
    made: dict[Node, Instruction] = {}
    for node in post_order([root], lambda node: node.args if node.free else ()):
        made[node] = _instruction(node, inputs, made)
    return Program(inputs, {"value": made[root]})


def _instruction(node: Node, inputs: Mapping[str, Instruction], made: Mapping[Node, Instruction]) -> Instruction:
    def emit(operation: Operation, *operands: Instruction) -> Instruction:
        return Instruction(operation, operands)

    def number(value: Fraction | int) -> Instruction:
        return emit(ops.Constant(Fraction(value)))

    def power(base: Instruction, exponent: Fraction) -> Instruction:
        if exponent == Fraction(1, 2):
            return emit(ops.Call("sqrt"), base)
        return emit(ops.Power(exponent), base, number(exponent))

    if not node.free:
        return ops.given(node)
    operands = [made[each] for each in node.args]
    if node.op == "var":
        return inputs[node.data]
    if node.op == "sum":
        offset, factors = node.data
        terms = [it if k == 1 else emit(ops.MULTIPLY, number(k), it) for k, it in zip(factors, operands, strict=True)]
        return reduce(lambda a, b: emit(ops.ADD, a, b), terms + [number(offset)] * bool(offset))
    if node.op == "product":
        return reduce(lambda a, b: emit(ops.MULTIPLY, a, b), map(power, operands, map(Fraction, node.data)))
    if node.op == "pow":
        return emit(ops.Power(None), *operands)
    if node.op in LIBRARY and node.op not in ("sigmoid", "softplus"):  # those two are no single call in C
        return emit(ops.Call(node.op), *operands)
    raise InputError("it rests on the data" if node.op == "member" else "it has a table, trees or a derivative")
