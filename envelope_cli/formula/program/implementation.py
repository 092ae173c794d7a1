"""The code that ships: a program in which each instruction has the format that it is computed in."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import field, replace
from fractions import Fraction
from functools import reduce

from envelope_cli.expr.graph import ONE, ZERO, Node, make, var
from envelope_cli.formula.program.formats import FLOAT64, REAL, Format
from envelope_cli.formula.program.instructions import Instruction, Operation, Program
from envelope_cli.formula.program.operations import ADD, DIVIDE, MULTIPLY, Constant, Convert, Expression, Power
from envelope_cli.records import record

DEFAULT_ULPS, MAX_ULPS = Fraction(4), 1 << 20
MAX_PRODUCT_POWER = 16  # in a formula, a whole power up to this is a product; any other calls `pow`
_RUN = var("#run")  # as an argument, it keeps a computed value from passing for a constant


@record(eq=False)
class Implementation:
    # Operands come first here, so that pickling a long program does not recurse.
    instructions: tuple[Instruction, ...] = field(init=False, repr=False)
    program: Program
    format: Format  # the one that reports name
    ulps: Fraction = DEFAULT_ULPS  # the most by which a library function errs; 1/2 is correct rounding
    parameters: frozenset[str] = frozenset()  # inputs that are any real number in their range, which the code rounds

    def __post_init__(self) -> None:
        object.__setattr__(self, "instructions", self.program.instructions)

    def __getstate__(self) -> dict[str, object]:
        return {"instructions": self.instructions, **vars(self)}


def computed(output: str, inputs: Iterable[str]) -> Node:
    """Stands for what the code returns as this output. Its arguments after the first are the inputs, in order."""
    return make("computed", (_RUN, *map(var, inputs)), output)


def own_format(program: Program) -> Format | None:
    """The widest float format of a program's inputs. None if the file names no formats, as a formula does not."""
    formats = [each.format for each in program.inputs.values()]
    if REAL in formats:
        return None
    return max((each for each in formats if each.kind == "float"), key=lambda each: each.precision, default=FLOAT64)


def in_format(program: Program, format: Format) -> Program:
    """The same real function, with all its arithmetic in this format, and each instruction one operation of C."""
    kind = "float" if own_format(program) else "real"
    new: dict[Instruction, Instruction] = {}
    for old in program.instructions:
        operands = tuple(new[each] for each in old.operands)
        new[old] = Instruction(old.operation, operands, format if old.format.kind == kind else old.format, old.source)
        if old.format == REAL:
            new[old] = _written_out(new[old])
    return replace(
        program,
        inputs={name: new[each] for name, each in program.inputs.items()},
        outputs={name: new[each] for name, each in program.outputs.items()},
        assignments={name: new[each] for name, each in program.assignments.items() if each in new},
    )


def _written_out(instruction: Instruction) -> Instruction:
    """A small whole power is a product from the left, and a change of unit a product and then a sum."""

    def emit(operation: Operation, *operands: Instruction) -> Instruction:
        return Instruction(operation, operands, instruction.format, instruction.source)

    match instruction.operation:
        case Power(Fraction(numerator=power, denominator=1)) if 0 < abs(power) <= MAX_PRODUCT_POWER:
            value = reduce(lambda first, second: emit(MULTIPLY, first, second), instruction.operands[:1] * abs(power))
            return value if power > 0 else emit(DIVIDE, emit(Constant(Fraction(1))), value)
        case Convert(scale, offset):
            (value,) = instruction.operands
            value = value if scale is ONE else emit(MULTIPLY, value, emit(Expression(scale)))
            return value if offset is ZERO else emit(ADD, value, emit(Expression(offset)))
    return instruction
