"""A formula file as a model: as plain numbers, or as quantities if it has unit literals."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

from envelope_cli.errors import InputError
from envelope_cli.expr.graph import ONE, Node
from envelope_cli.formula.model import Model, ModelRequest
from envelope_cli.formula.notations.other_files import refuse_other_file
from envelope_cli.formula.notations.rewriting import as_plain_text
from envelope_cli.formula.program.instructions import Instruction, Place
from envelope_cli.formula.program.lowering import node_of, term_of
from envelope_cli.formula.program.operations import Undefined
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.text.dialects import EXCEL, PLAIN, find_dialect
from envelope_cli.formula.text.misreadings import default_decimals
from envelope_cli.formula.text.statements import Formula, FormulaCompiler, read_formula
from envelope_cli.formula.text.syntax import Passage
from envelope_cli.formula.units import plain
from envelope_cli.formula.units.unit import DimensionError, Unit, UnitError
from envelope_cli.formula.wording import listing
from envelope_cli.guards import refuse

_PLAIN_NUMBERS = "the model takes and gives plain numbers in the spec's units, with no conversion"


def read_text(source: SourceFile, request: ModelRequest) -> Model:
    try:
        rewritten = as_plain_text(source, request)
        model = _read(rewritten.passage, request)
    except InputError:
        refuse_other_file(source)
        raise
    variables, warnings = {**rewritten.variables, **model.variables}, (*rewritten.warnings, *model.warnings)
    return replace(model, variables=variables, warnings=warnings)


def _read(passage: Passage, request: ModelRequest) -> Model:
    dialect, inputs, outputs = find_dialect(request.dialect), list(request.inputs), list(request.outputs)
    dialect = PLAIN if dialect is EXCEL else dialect
    formula = read_formula(passage, inputs, outputs, dialect, by_name=request.by_name, parameters=request.parameters)
    assigned = {statement.name for statement in formula.statements}
    used = {*formula.uses, *formula.variables.values()} - assigned
    free = {name: unit for name, unit in request.parameters.items() if name in used}
    request = replace(request, inputs={**request.inputs, **free})
    nominal = _compiled(formula, request)
    if varied := [name for name in request.parameters if name in assigned]:
        model = _compiled(formula, request, varied)
        return replace(model, nominal=nominal, homogeneity_fault=nominal.homogeneity_fault or model.homogeneity_fault)
    return nominal


def _compiled(formula: Formula, request: ModelRequest, varied: Collection[str] = ()) -> Model:
    """The `varied` constants become inputs, once the formula has been read with their own values."""
    units, output_units = request.input_units, request.output_units
    numbers, quantities = (
        FormulaCompiler(formula, units, request.read_named, plain=each, varied=varied) for each in (True, False)
    )
    plain_outputs = {name: numbers.output(name).value for name in output_units}
    has_literals = any(tree.unit for tree in formula.trees()) or _tables_need_conversion(numbers, request)
    compiler = quantities if has_literals else numbers
    outputs, terms, fault = {}, {}, None
    for name, unit in output_units.items():
        output = plain_outputs[name]
        if has_literals:
            try:
                output = _in_output_unit(quantities, name, unit)
            except DimensionError as error:
                undeclared = [name for name, each in units.items() if not each.typed]
                problem = error.problem + (f" (the spec gives no unit for {listing(undeclared)})" if undeclared else "")
                output = Instruction(Undefined(problem), source=Place(error.subject, error.line or 1))
                fault = fault or f"in {error.subject}, {problem}"
        elif unit.symbols or any(each.symbols for each in units.values()):
            if not varied:
                _require_plain_reading(numbers, node_of(output), name, unit)
            fault = fault or _plain_fault(quantities, node_of(output), name, unit)
        try:
            outputs[name], terms[name] = output, term_of(output, name, unit.shown, compiler.budget)
        except InputError as failure:
            raise formula.outputs[name].error(failure.message) from None
    constants = {name: compiler.own_value(name) for name in varied}
    program, warnings = compiler.program(outputs), list(_rounding_warnings(formula))
    if unused := listing(each.name for each in numbers.unused()):
        user = "No output uses" if request.by_name else "The model is the file's last line, and does not use"
        warnings.append(f"{user} {unused}.")
    return Model(
        program,
        terms,
        lines=tuple(each.text if each.name else f"{next(iter(terms))} = {each.text}" for each in formula.statements),
        variables=formula.variables,
        complexity=sum(max(1, len(tree.args) - 1) if tree.operators else 1 for tree in formula.trees()),
        warnings=tuple(warnings),
        homogeneity_fault=fault,
        conversions=tuple(quantities.unit_rules.conversions) if has_literals and not fault else (),
        dialect=formula.dialect.name,
        constants=constants,
    )


def _tables_need_conversion(numbers: FormulaCompiler, request: ModelRequest) -> bool:
    """Whether a table's heading has a unit that plain numbers may mistake for one of the spec's, or for another's."""
    if not any(numbers.table_units):
        return False
    from envelope_cli.formula.delimited.units import rescales

    others = {*request.inputs.values(), *request.outputs.values(), *numbers.table_units}
    return any(rescales(unit, other) for unit in numbers.table_units for other in others)


def _in_output_unit(compiler: FormulaCompiler, output_name: str, unit: Unit) -> Instruction:
    result = compiler.output(output_name)
    found = result.unit
    try:
        if (found.dimension or found.is_ratio or (found.angle and found.scale is not ONE)) and not unit.typed:
            undeclared = UnitError(f"the result is {found.described}; declare the unit of {output_name} in the spec")
            if found.dimension:
                raise undeclared
            refuse(undeclared, reading=f"{output_name} is a pure number, and counts any angle in radians")
        if found.dimension != unit.dimension and not compiler.unit_rules.adapts(result):
            raise DimensionError(f"the result is {found.described}, but {output_name} is {unit.described}")
        return compiler.unit_rules.express(result, unit)
    except UnitError as error:
        raise compiler.locate(compiler.formula.outputs[output_name].body, error) from None


def _plain_fault(quantities: FormulaCompiler, value: Node, output_name: str, unit: Unit) -> str | None:
    """Why a model without unit literals, read as quantities, does not give the values that it gives as numbers."""
    try:
        as_quantities = node_of(_in_output_unit(quantities, output_name, unit))
    except UnitError as error:
        return error.message.partition("; ")[0]  # its advice is for a model with unit literals
    if as_quantities is value or not quantities.unit_rules.conversions:
        return None
    term = quantities.first_converted or quantities.formula.outputs[output_name].body.text
    conversion = next(iter(quantities.unit_rules.conversions))
    return f"in {term}, the units need a conversion that the formula lacks: {conversion}"


def _require_plain_reading(numbers: FormulaCompiler, value: Node, output_name: str, unit: Unit) -> None:
    """Refuse a formula that expects other units than it gets. A producer's text was fitted to the plain numbers."""
    if numbers.formula.dialect.name:
        return
    for tree, function, argument in numbers.angles:
        if fault := plain.argument_fault(function, argument, numbers.units):
            refuse(tree.error(f"in {tree.text}, {fault}"), reading=_PLAIN_NUMBERS)
    if fault := plain.output_fault(value, output_name, unit) or plain.percentage_fault(value, numbers.units):
        refuse(numbers.formula.outputs[output_name].body.error(fault), reading=_PLAIN_NUMBERS)


def _rounding_warnings(formula: Formula) -> Iterator[str]:
    if default_decimals(formula.statements, formula.dialect):
        yield (
            f"Every constant has 3 decimals, as {formula.dialect.name} prints them by default, "
            f"so this may differ from the model that was fitted; {formula.dialect.rounding_remedy}."
        )
