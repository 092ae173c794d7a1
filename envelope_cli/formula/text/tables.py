"""The functions that look a value up: in a file, or in two lists."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from envelope_cli.errors import InputError
from envelope_cli.exact import constants
from envelope_cli.expr.interpolation import Interpolation
from envelope_cli.expr.rationals import to_fmpq
from envelope_cli.expr.splines import Exact, exact_array
from envelope_cli.formula.likeness import Argument
from envelope_cli.formula.program.formats import REAL
from envelope_cli.formula.program.instructions import Instruction
from envelope_cli.formula.program.lowering import conditions_of, node_of
from envelope_cli.formula.program.tables import Table
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.tables.limits import require_inputs, require_size
from envelope_cli.formula.text.compiler import Compiler
from envelope_cli.formula.text.syntax import Syntax, Task
from envelope_cli.formula.units import plain
from envelope_cli.formula.units.quantity import Quantity
from envelope_cli.formula.units.rules import converted
from envelope_cli.formula.units.unit import PURE, Unit, UnitError, convert, parse_unit
from envelope_cli.formula.wording import listing
from envelope_cli.run import run_cache

LOOKUPS: dict[str, Interpolation] = {
    "table": "linear",
    "interp": "linear",
    "nearest": "nearest",
    "pchip": "pchip",
    "spline": "spline",
}


def look_up(compiler: Compiler, tree: Syntax, name: str) -> Task[Quantity]:
    kinds = [arg.kind for arg in tree.args]
    if name != "interp" and kinds[0] == "text" and kinds[-1] != "text":
        return (yield from _in_file(compiler, tree, LOOKUPS[name]))
    if name != "table" and kinds[1:] == ["list", "list"]:
        return (yield from _in_lists(compiler, tree, name))
    forms = [f"{name}(x, [0, 1, 2], [5, 7, 6])"] * (name != "table") + [f'{name}("FILE.csv", x)'] * (name != "interp")
    raise InputError(f"{name} is written as {listing(forms, 'or')}")


def _emit(
    compiler: Compiler, tree: Syntax, table: Table, args: Sequence[Syntax], *operands: Instruction
) -> Instruction:
    return Instruction(table, operands, REAL, compiler.source(tree, tuple(map(compiler.operand, args))))


def _in_lists(compiler: Compiler, tree: Syntax, name: str) -> Task[Quantity]:
    argument, places, heights = tree.args
    if len(places.args) != len(heights.args) or len(places.args) < 2:
        sizes = f"{len(places.args)} and {len(heights.args)}"
        raise InputError(f"the two lists need the same number of entries, and at least two, but they have {sizes}")
    rules, at = compiler.unit_rules, cast(Quantity, (yield compiler.visit(argument)))
    knots, values = (yield from compiler.visit_all(places.args)), (yield from compiler.visit_all(heights.args))
    compiler.require_alike([*places.args, argument], [*knots, at])
    compiler.require_alike(heights.args, values)
    (*aligned, operand), _ = rules.align([*knots, at])
    if any(node_of(each).rational is None for each in aligned) and knots[-1].unit.symbols:
        *aligned, operand = (rules.express(each, knots[-1].unit) for each in (*knots, at))
    results, common = rules.align(values)
    exact = _rationals(places.args, aligned)
    if (falls := np.flatnonzero(np.diff(exact) <= 0)).size:
        before, after = places.args[falls[0] : falls[0] + 2]
        raise InputError(f"the first list must rise, but {after.text} follows {before.text}; sort both lists by it")
    require_size([exact], LOOKUPS[name])
    table = Table((exact,), _rationals(heights.args, results), LOOKUPS[name], holds_ends=name == "interp")
    return replace(common, value=_emit(compiler, tree, table, [argument], operand), literal=False)


def _rationals(trees: Sequence[Syntax], values: Sequence[Instruction]) -> Exact:
    numbers = []
    for tree, value in zip(trees, values, strict=True):
        if (node := node_of(value)).free or conditions_of(value):
            raise InputError(f"each entry of a list must be a number, but {tree.text} is none")
        if (number := constants.rational(node)) is None:
            raise InputError(f"{tree.text} is no decimal or fraction; convert the argument, and not the list")
        numbers.append(to_fmpq(number))
    return exact_array(numbers)


def _in_file(compiler: Compiler, tree: Syntax, interpolation: Interpolation) -> Task[Quantity]:
    path, *args = tree.args
    column = args.pop(0).name if args[0].kind == "text" else None
    require_inputs(len(args), interpolation)
    values = yield from compiler.visit_all(args)
    written = tuple(as_argument(compiler, *each) for each in zip(args, values, strict=True))
    table, units = _read(compiler.read_named(path.name), written, column, interpolation)
    operands = (_argument(compiler, value, each) for value, each in zip(values, units, strict=False))
    result, unit = _emit(compiler, tree, table, args, *operands), _heading_unit(compiler, units[-1])
    return Quantity(result, unit) if unit.typed else Quantity(result, bare=True)


def as_argument(compiler: Compiler, tree: Syntax, value: Quantity) -> Argument:
    if tree.kind == "name":
        return Argument(compiler.operand(tree), True)
    return Argument(min(value.node.free) if len(value.node.free) == 1 else "", False)


def _heading_unit(compiler: Compiler, text: str) -> Unit:
    compiler.table_units.add(text)
    try:
        return compiler.literal_unit(text) if text else parse_unit("")
    except UnitError as error:
        raise InputError(f"the table's heading has the unit [{text}]: {error.message}") from None


def _argument(compiler: Compiler, value: Quantity, heading: str) -> Instruction:
    """As in a data file, numbers count as they are unless both they and the heading have a unit."""
    if heading and value.node.op == "var" and (declared := compiler.plain_units.get(value.node.data)):
        return converted(value.value, *convert(declared, parse_unit(heading))) if declared.typed else value.value
    unit = _heading_unit(compiler, heading)
    if unit.is_angle and not value.unit.symbols and plain.misread_angle(value.node, unit, {}):
        raise UnitError(f"asin, acos, atan and atan2 give radians, but the table takes {unit}; multiply by 1 [rad]")
    if unit.typed and (value.unit.typed or value.unit.symbols):
        return compiler.unit_rules.express(value, unit)
    if value.unclear:
        return compiler.unit_rules.express(value, PURE)
    return value.value


@run_cache(64)
def _read(
    source: SourceFile, written: tuple[Argument, ...], column: str | None, interpolation: Interpolation
) -> tuple[Table, tuple[str, ...]]:
    """The table, and the units in the headings of its arguments and its value."""
    from envelope_cli.formula.tables.grid import read_by_position

    grid = read_by_position(source, written, column)
    knots, headings = tuple(grid.knots.values()), grid.headings.values()
    require_size(knots, interpolation)
    table = Table(
        knots,
        next(iter(grid.values.values())),
        interpolation,
        file=source.name,
        headings=tuple(each.text for each in headings),
    )
    return table, tuple("" if each.unit == "-" else each.unit for each in headings)
