"""A program as the statements of one C function, with the constants and helpers that they need."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from envelope_cli.codegen import lookups
from envelope_cli.codegen.definitions import Definitions
from envelope_cli.codegen.syntax import c_type, literal, part, suffix
from envelope_cli.errors import InputError
from envelope_cli.expr.graph import post_order
from envelope_cli.formula.program import operations as ops
from envelope_cli.formula.program.ensembles import TreeEnsemble
from envelope_cli.formula.program.formats import BOOL, FLOAT64, REAL, Format
from envelope_cli.formula.program.instructions import Instruction, Program
from envelope_cli.formula.program.lowering import node_of
from envelope_cli.formula.program.tables import Table
from envelope_cli.kernel.rounding import values

CHOICE, BOTH, RELATION, SUM, PRODUCT, UNARY, ATOM = range(7)  # how tightly an expression binds
MAX_TEXT = 200  # characters of an expression; a longer one gets a variable
MAX_TERMS = 8  # of a sum that is written out; a longer one is a loop
_HELPERS = ("sigmoid", "softplus", "sign", "leaky_relu", "square")  # macros of parts.j2
_MATH_NAMES = {"abs": "fabs", "max": "fmax", "min": "fmin"}
_FLOAT = r"\d+(?:\.\d+(?:e[-+]\d+)?|e[-+]\d+)f?"
_VARYING = re.compile(rf"((?<![\w.]){_FLOAT}|(?<!\w)\(-{_FLOAT}\)|(?<=\[)\d+(?=\]))")  # a constant, or an index


class Text(NamedTuple):
    c: str
    binding: int = ATOM

    def within(self, binding: int) -> str:
        return self.c if self.binding >= binding else f"({self.c})"


def _computed_from(instruction: Instruction) -> Sequence[Instruction]:
    match instruction.operation:
        case ops.Restated():
            return instruction.operands[:1]
        case ops.After():
            return instruction.operands[-1:]
        case ops.Product((1, 1)) if instruction.operands[0] is instruction.operands[1]:
            return instruction.operands[:1]
    return instruction.operands


class Body:
    """A value gets a variable if the model names it, or if it is used twice. Operations keep their order."""

    def __init__(self, program: Program, inputs: Mapping[str, str], definitions: Definitions) -> None:
        self.definitions, self.names, self.inputs = definitions, definitions.names, inputs
        self.statements: list[str] = []
        self._texts: dict[Instruction, Text] = {}
        self._index = self.names.new("row"), self.names.new("column")
        results = list(program.outputs.values())
        live = set(post_order(results, _computed_from))
        labels = {each: name for name, each in reversed(list(program.assignments.items())) if each in live}
        uses = Counter([*results, *(operand for each in live for operand in _computed_from(each))])
        self.used = {each.operation.name for each in live if isinstance(each.operation, ops.Input)}
        for each in post_order([*reversed(labels), *results], lambda it: _computed_from(it)[::-1]):
            if each.format == REAL:  # an exact constant, which takes the format of what uses it
                continue
            text = self._written(each)
            is_short = re.fullmatch(r"\(?[\w.\[\]+-]+\)?", text.c)
            is_named = each in labels and labels[each] not in program.outputs and each not in program.inputs.values()
            if is_named or (not is_short and (uses[each] > 1 or len(text.c) > MAX_TEXT)):
                text = self._variable(labels[each] if is_named else "value", text, each.format)
            self._texts[each] = text
        self.results = [self._as(each, result_format(each)).c for each in results]

    def _variable(self, wish: str, text: Text, format: Format) -> Text:
        name = self.names.new(wish)
        value = text.c[1:-1] if re.fullmatch(rf"\(-{_FLOAT}\)", text.c) else text.c
        self.statements.append(f"const {c_type(format)} {name} = {value};")
        return Text(name)

    def _constant(self, instruction: Instruction, format: Format) -> Text:
        node = node_of(instruction)
        if node.free:
            raise _unwritable(instruction)
        text = literal(values.rounded_constant(node, format if format.kind == "float" else FLOAT64), format)
        return Text(f"({text})" if text.startswith("-") else text)

    def _as(self, instruction: Instruction, format: Format) -> Text:
        if instruction.format == REAL:
            return self._constant(instruction, format)
        text = self._texts[instruction]
        if instruction.format == format:
            return text
        if format == BOOL:
            return Text(f"{text.within(SUM)} != {literal(0, instruction.format)}", RELATION)
        return Text(f"({c_type(format)}){text.within(ATOM)}", UNARY)

    def _written(self, instruction: Instruction) -> Text:
        operation, format, operands = instruction.operation, instruction.format, instruction.operands

        def typed(sources: Sequence[Instruction] = operands, like: Format = format) -> list[Text]:
            return [self._as(each, like) for each in sources]

        match operation:
            case ops.Input(name):
                return Text(self.inputs[name])
            case ops.Constant() | ops.Expression():
                return self._constant(instruction, format)
            case ops.Undefined() if format.kind == "float":
                return Text("NAN")
            case ops.Cast() if operands[0].format == REAL and operands[0].operation == ops.DIVIDE:
                return _chain("*/", (1, -1), typed(operands[0].operands), PRODUCT)
            case ops.After() | ops.Restated() | ops.Cast():
                return typed(_computed_from(instruction))[0]
            case ops.Sum(signs) if len(signs) > MAX_TERMS and -1 not in signs:
                return self._accumulated(typed(), format)
            case ops.Sum(signs):
                return _chain("+-", signs, typed(), SUM)
            case ops.Product((1, 1)) if operands[0] is operands[1]:
                return _call(self.definitions.helper("square", format), typed(operands[:1]))
            case ops.Product(exponents):
                return _chain("*/", exponents, typed(), PRODUCT)
            case ops.Power() if format.kind == "float":
                return _call("pow" + suffix(format), typed())
            case ops.Call(function) if format.kind == "float" and function in _HELPERS:
                return _call(self.definitions.helper(function, format), typed())
            case ops.Call(function) if format.kind == "float":
                return _call(_MATH_NAMES.get(function, function) + suffix(format), typed())
            case ops.Compare(relation):
                formats = {each.format for each in operands} - {REAL}
                left, right = typed(like=formats.pop() if len(formats) == 1 else FLOAT64)
                return Text(f"{left.within(SUM)} {relation} {right.within(SUM)}", RELATION)
            case ops.All():
                return Text(" && ".join(each.within(SUM) for each in typed(like=BOOL)), BOTH)
            case ops.Choose():
                test, then, otherwise = (
                    each.within(SUM) for each in (self._as(operands[0], BOOL), *typed(operands[1:]))
                )
                return Text(f"{test} ? {then} : {otherwise}", CHOICE)
            case ops.Dense(weights, bias) if format.kind == "float":
                return self._layer(weights, bias, typed(), format)
            case ops.Element(index):
                return Text(f"{self._texts[operands[0]].c}[{index}]")
            case Table() if format.kind == "float":
                return _call(lookups.table(operation, format, self.definitions), typed())
            case TreeEnsemble(forest) if format.kind == "float":
                formats = {each.format for each in operands}
                like = formats.pop() if len(formats) == 1 and operands[0].format.kind == "float" else FLOAT64
                features = self._vector("features", typed(like=like), like)
                return Text(f"{lookups.ensemble(forest, like, format, self.definitions)}({features})")
        raise _unwritable(instruction)

    def _vector(self, wish: str, elements: Sequence[Text], format: Format) -> str:
        """The name of an array of these values. If they differ only in indices and constants, a loop fills it."""
        name, type, index = self.names.new(wish), c_type(format), self._index[0]
        if len(elements) > 2 and (element := self._general(elements, name, format)):
            self.statements.append(part("filled", type, name, len(elements), index, element))
        else:
            self.statements.append(f"const {type} {name}[{len(elements)}] = {{{', '.join(it.c for it in elements)}}};")
        return name

    def _general(self, elements: Sequence[Text], name: str, format: Format) -> str | None:
        """One expression of the loop's index for all the elements."""
        rows = [_VARYING.split(each.c) for each in elements]
        if any(row[::2] != rows[0][::2] for row in rows):
            return None
        pieces, index, varying = list(rows[0]), self._index[0], {}
        for position, column in enumerate(zip(*rows, strict=True)):
            if len(set(column)) == 1:
                continue
            if column == tuple(map(str, range(len(column)))):
                pieces[position] = index
            elif all(not each.isdigit() and ("f" in each) == bool(suffix(format)) for each in column):
                varying[position] = np.array([float(each.strip("(f)")) for each in column])
            else:
                return None
        for position, numbers in varying.items():
            pieces[position] = f"{self.definitions.array(f'{name}_constants', numbers, format)}[{index}]"
        return "".join(pieces)

    def _accumulated(self, terms: Sequence[Text], format: Format) -> Text:
        vector, total = self._vector("terms", terms, format), self.names.new("total")
        self.statements.append(part("accumulated", c_type(format), total, vector, len(terms), self._index[0]))
        return Text(total)

    def _layer(self, weights: np.ndarray, bias: np.ndarray | None, inputs: Sequence[Text], format: Format) -> Text:
        number = 1 + sum(bool(re.fullmatch(r"layer\d+", each)) for each in self.names.taken)
        name = self.names.new(f"layer{number}")
        vector, matrix = (
            self._vector(f"{name}_in", inputs, format),
            self.definitions.array(f"{name}_weights", weights, format),
        )
        offsets = None if bias is None else self.definitions.array(f"{name}_bias", bias, format)
        self.statements.append(
            part("layer", c_type(format), name, vector, matrix, offsets, weights.shape, *self._index)
        )
        return Text(name)


def result_format(result: Instruction) -> Format:
    return FLOAT64 if result.format == REAL else result.format


def _call(function: str, arguments: Sequence[Text]) -> Text:
    return Text(f"{function}({', '.join(each.c for each in arguments)})")


def _chain(symbols: str, signs: Sequence[int], operands: Sequence[Text], binding: int) -> Text:
    """From the left. The first symbol stands for the sign 1, and the second for -1."""
    first = Text("-" + operands[0].within(ATOM), UNARY) if signs[0] < 0 else operands[0]
    rest = [f" {symbols[sign < 0]} {each.within(binding + 1)}" for sign, each in zip(signs, operands, strict=True)][1:]
    return Text(first.within(binding) + "".join(rest), binding) if rest else first


def _unwritable(instruction: Instruction) -> InputError:
    what = instruction.source.text or type(instruction.operation).__name__
    return InputError(f"export cannot write {what} in {instruction.format.name} as C; write the model without it")
