"""The functions that every formula may call, in terms of the graph's few operations."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from fractions import Fraction

from envelope_cli.expr import graph
from envelope_cli.expr.functions import FUNCTIONS, HALF
from envelope_cli.expr.graph import ONE, PI, ZERO, Node, call, const, select
from envelope_cli.expr.term import NE, Fact
from envelope_cli.formula.text.compiler import EULER, Compiler
from envelope_cli.formula.text.syntax import Syntax, Task
from envelope_cli.formula.units import multipliers, plain
from envelope_cli.formula.units.quantity import Quantity
from envelope_cli.formula.units.unit import DEGREE, UnitError, parse_unit
from envelope_cli.formula.wording import suggestion

_POWERS = {"sqrt": HALF, "square": Fraction(2), "cube": Fraction(3), "inv": Fraction(-1)}
# name -> the table's function, what is added to its argument, and what is done to its value
_COMPOSED: dict[str, tuple[str, int, Callable[[Node], Node]]] = {
    **{name: (name, 0, lambda value: value) for name in FUNCTIONS},
    "expm1": ("exp", 0, lambda value: value - 1),
    "log1p": ("log", 1, lambda value: value),
    "log2": ("log", 0, lambda value: value / call("log", const(2))),
    "log10": ("log", 0, lambda value: value / call("log", const(10))),
}
_ROUNDINGS: dict[str, Callable[[Node], Node]] = {"floor": graph.floor, "ceil": lambda u: -graph.floor(-u)}
_UNIT_KEEPING: dict[str, Callable[[Node], Node]] = {"abs": graph.absolute, "relu": lambda u: graph.maximum(u, ZERO)}
_EXTREMES = {"max": graph.maximum, "min": graph.minimum}
_ARGUMENT_COUNTS = {"pow": 2, "atan2": 2, "atan2d": 2, "where": 3}
_WITHOUT_CONVERSION = "sin, cos, tan and comparisons take an angle in any unit as it is"
_CIRCULAR = ("sin", "cos", "tan")
_TAKING_DEGREES = {f"{name}d": name for name in _CIRCULAR}
_GIVING_DEGREES = {f"a{name}d": f"a{name}" for name in (*_CIRCULAR, "tan2")}
_SYNONYMS = {"ln": "log", "power": "pow", "maximum": "max", "minimum": "min", "fabs": "abs", "absolute": "abs"} | {
    f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")
}
_SYNONYMS |= {"radians": "deg2rad", "degrees": "rad2deg"}
BUILTINS = frozenset([*_POWERS, *_COMPOSED, *_ROUNDINGS, *_UNIT_KEEPING, *_EXTREMES, *_ARGUMENT_COUNTS, "sign", "neg"])
BUILTINS |= {*_TAKING_DEGREES, *_GIVING_DEGREES, "deg2rad", "rad2deg"}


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
    if name in _TAKING_DEGREES:
        return _apply(compiler, tree, _TAKING_DEGREES[name], [_to_radians(compiler, args[0])])
    if name in _GIVING_DEGREES:
        return _to_degrees(compiler, _apply(compiler, tree, _GIVING_DEGREES[name], args))
    if name in ("deg2rad", "rad2deg"):
        return (_to_radians if name == "deg2rad" else _to_degrees)(compiler, args[0])
    return _apply(compiler, tree, name, args)


def _count(compiler: Compiler, angle: Quantity, name: str) -> Node:
    """The argument of a function that takes an angle in the unit `name`, or a pure number that counts it."""
    unit = parse_unit(name)
    if not angle.unit.is_angle:
        return compiler.unit_rules.pure(angle, "argument")
    if angle.unit.scale is not unit.scale:
        raise UnitError(f"the function takes {name}, but its argument is in {angle.unit}; {_WITHOUT_CONVERSION}")
    return angle.node


def _to_radians(compiler: Compiler, angle: Quantity) -> Quantity:
    if angle.unit.is_angle and multipliers.contain(angle.multipliers, PI / 180):
        raise UnitError("the function takes degrees, but its argument is converted to radians; remove the factor")
    return Quantity(_count(compiler, angle, "deg") * PI / 180, compiler.literal_unit("rad"))


def _to_degrees(compiler: Compiler, angle: Quantity) -> Quantity:
    return Quantity(_count(compiler, angle, "rad") * 180 / PI, compiler.literal_unit("deg"))


def _apply(compiler: Compiler, tree: Syntax, name: str, args: list[Quantity]) -> Quantity:
    rules = compiler.unit_rules
    if name in (*_EXTREMES, "atan2"):
        compiler.require_alike(tree.args, args)
    if name in _EXTREMES:
        nodes, common = rules.align(args)
        return replace(common, node=_balanced(_EXTREMES[name], nodes))
    if name == "pow":
        return compiler.power(tree, *args)
    if name == "atan2":
        (y, x), _ = rules.align([rules.signed(arg) for arg in args])
        compiler.require(Fact(x**2 + y**2, NE), tree, "both of its arguments are 0")
        return Quantity(_atan2(y, x))
    (arg,) = args
    if name in _POWERS:
        compiler.budget.before_power(arg.node, const(_POWERS[name]))
        return compiler.rational_power(tree, arg, _POWERS[name])
    if name == "neg":
        return rules.add([(-1, arg)])
    if name == "sign":
        return Quantity(select(rules.signed(arg).node, -ONE, ZERO, ONE), bare=True)
    if name in _UNIT_KEEPING:
        return replace(rules.signed(arg), node=_UNIT_KEEPING[name](arg.node))
    if name in _ROUNDINGS:
        if arg.unit.typed and not arg.unit.dimension and arg.unit.scale is not ONE:
            raise UnitError(f"the rounding depends on the unit; divide by the step first, as in x / 1 [{arg.unit}]")
        return Quantity(_ROUNDINGS[name](rules.pure(arg, "argument")), bare=arg.bare)
    if name == "cbrt":
        arg = rules.from_zero(arg)
        return replace(rules.multiply([(arg, Fraction(1, 3))]), node=call(name, arg.node))
    return _smooth(compiler, tree, arg, *_COMPOSED[name])


def _smooth(
    compiler: Compiler, tree: Syntax, arg: Quantity, name: str, shift: int, finish: Callable[[Node], Node]
) -> Quantity:
    function, rules = FUNCTIONS[name], compiler.unit_rules
    argument = rules.radians(arg) if name in _CIRCULAR else rules.pure(arg, "argument")
    argument = argument + shift if shift else argument
    if name in ("exp", "sinh", "cosh", "sigmoid", "softplus"):
        compiler.budget.before_power(EULER, argument)
    below, above = ("below", "above") if function.closed else ("not above", "not below")
    faults = [f"is {below} {function.lowest - shift}"] if function.lowest is not None else []
    faults += [f"is {above} {function.highest - shift}"] if function.highest is not None else []
    faults += ["is at a pole"] if function.pole else []
    for fact, fault in zip(function.domain(argument), faults, strict=True):
        compiler.require(fact, tree, f"its argument {compiler.operand(tree.args[0])} {fault}")
    is_angle = name in ("asin", "acos", "atan")  # in radians, so it must not take the unit deg
    return Quantity(finish(call(name, argument)), bare=arg.bare and not is_angle)


def _balanced(join: Callable[[Node, Node], Node], nodes: list[Node]) -> Node:
    middle = len(nodes) // 2
    return join(_balanced(join, nodes[:middle]), _balanced(join, nodes[middle:])) if middle else nodes[0]


def _atan2(y: Node, x: Node) -> Node:
    """By the half-angle formula, which is smooth across x = 0."""
    radius = (x**2 + y**2) ** HALF
    right, left = 2 * call("atan", y / (radius + x)), 2 * call("atan", -y / (radius - x))
    return select(x, select(y, left - PI, PI, left + PI), right, right)
