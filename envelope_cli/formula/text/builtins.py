"""The functions that every formula may call, and their rules of units."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction

from envelope_cli.expr.functions import FUNCTIONS, HALF
from envelope_cli.expr.graph import ONE, PI, const
from envelope_cli.formula.program.instructions import Instruction
from envelope_cli.formula.program.lowering import node_of
from envelope_cli.formula.program.operations import NEGATE, Call, Constant, Power
from envelope_cli.formula.text.compiler import EULER, Compiler
from envelope_cli.formula.text.syntax import Syntax, Task
from envelope_cli.formula.text.tables import LOOKUPS, look_up
from envelope_cli.formula.units import multipliers, plain
from envelope_cli.formula.units.quantity import Quantity
from envelope_cli.formula.units.rules import converted
from envelope_cli.formula.units.unit import DEGREE, UnitError, parse_unit
from envelope_cli.formula.wording import suggestion
from envelope_cli.guards import refuse

_POWERS = {"sqrt": HALF, "square": Fraction(2), "cube": Fraction(3), "inv": Fraction(-1)}
_SMOOTH = (*FUNCTIONS, "expm1", "log1p", "log2", "log10")
_ROUNDINGS = ("floor", "ceil")
_EXTREMES = ("max", "min")
_ARGUMENT_COUNTS = {"pow": 2, "atan2": 2, "atan2d": 2, "where": 3}
_WITHOUT_CONVERSION = "sin, cos, tan and comparisons take an angle in any unit as it is"
_CIRCULAR = ("sin", "cos", "tan")
_USUAL_DEGREES = frozenset(range(-360, 361, 15)) - {0}
_TAKING_DEGREES = {f"{name}d": name for name in _CIRCULAR}
_GIVING_DEGREES = {f"a{name}d": f"a{name}" for name in (*_CIRCULAR, "tan2")}
_SYNONYMS = {"ln": "log", "power": "pow", "maximum": "max", "minimum": "min", "fabs": "abs", "absolute": "abs"} | {
    f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")
}
_SYNONYMS |= {"radians": "deg2rad", "degrees": "rad2deg"}
BUILTINS = frozenset([*_POWERS, *_SMOOTH, *_ROUNDINGS, *_EXTREMES, *_ARGUMENT_COUNTS, "abs", "relu", "sign", "neg"])
BUILTINS |= {*_TAKING_DEGREES, *_GIVING_DEGREES, "deg2rad", "rad2deg", *LOOKUPS}


def builtin_name(typed: str) -> str:
    """The name in `BUILTINS` that this is a spelling of, if there is one."""
    module, dot, name = typed.lower().rpartition(".")
    return _SYNONYMS.get(name, name) if not dot or module in ("np", "numpy", "math") else typed


def unknown_function(name: str, others: Iterable[str], otherwise: str) -> str:
    return f"unknown function {name[:80]}; {suggestion(name, [*sorted(BUILTINS), *others]) or otherwise}"


def count_arguments(tree: Syntax, wanted: int) -> None:
    if len(tree.args) != wanted:
        plural = "" if wanted == 1 else "s"
        raise tree.error(f"{tree.name} takes {wanted} argument{plural}, but {tree.text} has {len(tree.args)}")


def call_builtin(compiler: Compiler, tree: Syntax) -> Task[Quantity]:
    name = builtin_name(tree.name)
    if name in LOOKUPS:
        return (yield from look_up(compiler, tree, name))
    count_arguments(tree, max(2, len(tree.args)) if name in _EXTREMES else _ARGUMENT_COUNTS.get(name, 1))
    if name == "where":
        return (yield from compiler.where(tree))
    args = yield from compiler.visit_all(tree.args)
    if name in (*_CIRCULAR, *_TAKING_DEGREES):
        compiler.angles.append((tree, name, args[0].node))
    if (
        name in (*_TAKING_DEGREES, "deg2rad")
        and not args[0].unit.symbols
        and plain.misread_angle(args[0].node, DEGREE, {})
    ):
        raise UnitError(f"asin, acos, atan and atan2 give radians, but {name} takes degrees; write atand or its kin")
    if name in _CIRCULAR and args[0].bare and (angle := args[0].node.rational) in _USUAL_DEGREES:
        refuse(
            UnitError(f"{angle} could count degrees or radians; write {name}d({angle}) or {name}d(rad2deg({angle}))"),
            reading="sin, cos and tan take a bare number as radians",
        )
    if name in _TAKING_DEGREES:
        return _apply(compiler, tree, _TAKING_DEGREES[name], [_to_radians(compiler, args[0])])
    if name in _GIVING_DEGREES:
        return _to_degrees(compiler, _apply(compiler, tree, _GIVING_DEGREES[name], args))
    if name in ("deg2rad", "rad2deg"):
        return (_to_radians if name == "deg2rad" else _to_degrees)(compiler, args[0])
    return _apply(compiler, tree, name, args)


def _count(compiler: Compiler, angle: Quantity, name: str) -> Instruction:
    """The argument of a function that takes an angle in the unit `name`, or a pure number that counts it."""
    unit = parse_unit(name)
    if not angle.unit.is_angle:
        return compiler.unit_rules.pure(angle, "argument")
    if angle.unit.scale is not unit.scale:
        raise UnitError(f"the function takes {name}, but its argument is in {angle.unit}; {_WITHOUT_CONVERSION}")
    return angle.value


def _to_radians(compiler: Compiler, angle: Quantity) -> Quantity:
    if angle.unit.is_angle and multipliers.contain(angle.multipliers, PI / 180):
        raise UnitError("the function takes degrees, but its argument is converted to radians; remove the factor")
    return Quantity(converted(_count(compiler, angle, "deg"), PI / 180), compiler.literal_unit("rad"))


def _to_degrees(compiler: Compiler, angle: Quantity) -> Quantity:
    return Quantity(converted(_count(compiler, angle, "rad"), 180 / PI), compiler.literal_unit("deg"))


def _apply(compiler: Compiler, tree: Syntax, name: str, args: list[Quantity]) -> Quantity:
    rules = compiler.unit_rules

    def call(*operands: Instruction, function: str = name) -> Instruction:
        return compiler.emit(Call(function), tree, *operands)

    def number(value: Fraction) -> Instruction:
        return compiler.emit(Constant(value), tree)

    def balanced(values: list[Instruction]) -> Instruction:
        middle = len(values) // 2
        return call(balanced(values[:middle]), balanced(values[middle:])) if middle else values[0]

    if name in (*_EXTREMES, "atan2"):
        compiler.require_alike(tree.args, args)
    if name in _EXTREMES:
        values, common = rules.align(args)
        return replace(common, value=balanced(values))
    if name == "pow":
        return compiler.power(tree, *args)
    if name == "atan2":
        return Quantity(call(*rules.align([rules.signed(arg) for arg in args])[0]))
    (arg,) = args
    if exponent := _POWERS.get(name):
        compiler.budget.before_power(arg.node, const(exponent))
        if name == "sqrt":
            return compiler.rational_power(tree, arg, exponent, Call(name))
        return compiler.rational_power(tree, arg, exponent, Power(exponent), number(exponent))
    if name == "neg":
        return rules.add([(-1, arg)], lambda values: compiler.emit(NEGATE, tree, *values))
    if name == "sign":
        return Quantity(call(rules.signed(arg).value), bare=True)
    if name == "abs":
        return replace(rules.signed(arg), value=call(arg.value))
    if name == "relu":
        return replace(rules.signed(arg), value=call(arg.value, number(Fraction(0)), function="max"))
    if name in _ROUNDINGS:
        if arg.unit.typed and not arg.unit.dimension and arg.unit.scale is not ONE:
            raise UnitError(f"the rounding depends on the unit; divide by the step first, as in x / 1 [{arg.unit}]")
        return Quantity(call(rules.pure(arg, "argument")), bare=arg.bare)
    if name == "cbrt":
        return rules.multiply([(rules.from_zero(arg), Fraction(1, 3))], lambda values: call(*values))
    argument = rules.radians(arg) if name in _CIRCULAR else rules.pure(arg, "argument")
    if name in ("exp", "expm1", "sinh", "cosh", "sigmoid", "softplus"):
        compiler.budget.before_power(EULER, node_of(argument))
    is_angle = name in ("asin", "acos", "atan")  # in radians, so it must not take the unit deg
    return Quantity(call(argument), bare=arg.bare and not is_angle)
