"""A model file to its program, and to the term that the kernel reasons about."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from envelope_cli.errors import InputError
from envelope_cli.expr.graph import ONE, Node
from envelope_cli.expr.term import Term
from envelope_cli.formula.mathml import typeset
from envelope_cli.formula.program.instructions import Instruction, Place, Program
from envelope_cli.formula.program.lowering import node_of, term_of
from envelope_cli.formula.program.operations import Undefined
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.text.dialects import find_dialect
from envelope_cli.formula.text.misreadings import default_decimals
from envelope_cli.formula.text.parser import parse_statements
from envelope_cli.formula.text.statements import Formula, FormulaCompiler, read_formula
from envelope_cli.formula.text.syntax import Passage
from envelope_cli.formula.units import plain
from envelope_cli.formula.units.unit import DimensionError, Unit, UnitError, parse_unit
from envelope_cli.formula.wording import listing


@dataclass(frozen=True)
class Model:
    program: Program
    term: Term  # the lowering of its output
    lines: tuple[str, ...] = ()  # the formula as read, one statement a line; none for a network
    summary: tuple[str, ...] = ()  # of a network
    variables: Mapping[str, str] = field(default_factory=dict)  # the producer's variable, or an ONNX input -> input
    complexity: int = 0  # the numbers, names and operations in the text
    warnings: tuple[str, ...] = ()
    homogeneity_fault: str | None = None  # names the first offending term; an undeclared unit counts as 1
    conversions: tuple[str, ...] = ()  # the exact unit factors used
    dialect: str = ""

    @cached_property
    def mathml(self) -> tuple[str, ...]:
        """A `<math>` element for each of `lines`, with the user's text escaped."""
        return tuple(map(typeset, parse_statements(Passage("\n".join(self.lines), ""), find_dialect(self.dialect))))


def read_model(
    source: SourceFile, inputs: Mapping[str, str], output_name: str, output_unit: str, dialect: str | None = None
) -> Model:
    """`inputs` maps each input to its unit, in the spec's order. A unit that is not declared is empty."""
    units, unit = {name: parse_unit(text) for name, text in inputs.items()}, parse_unit(output_unit)
    if source.name.lower().endswith(".onnx"):
        return _read_network(source, units, output_name, unit)
    return _read_text(read_formula(source, list(inputs), output_name, find_dialect(dialect)), units, output_name, unit)


def _read_text(formula: Formula, units: Mapping[str, Unit], output_name: str, unit: Unit) -> Model:
    compiler = numbers = FormulaCompiler(formula, units, plain=True)
    output, fault = numbers.model().value, None
    conversions: tuple[str, ...] = ()
    warnings = list(_rounding_warnings(formula))
    quantities = FormulaCompiler(formula, units, plain=False)
    if any(tree.unit for tree in formula.trees()):
        compiler = quantities
        try:
            output = _in_output_unit(quantities, output_name, unit)
            conversions = tuple(quantities.unit_rules.conversions)
        except DimensionError as error:
            undeclared = [name for name, each in units.items() if not each.typed]
            problem = error.problem + (f" (the spec gives no unit for {listing(undeclared)})" if undeclared else "")
            output = Instruction(Undefined(problem), source=Place(error.subject, error.line or 1))
            fault = f"in {error.subject}, {problem}"
    elif unit.symbols or any(each.symbols for each in units.values()):
        _require_plain_reading(numbers, node_of(output), output_name, unit)
        fault = _plain_fault(quantities, node_of(output), output_name, unit)
    program = compiler.program({output_name: output})
    try:
        term = term_of(output, output_name, unit.shown, compiler.budget)
    except InputError as failure:
        raise formula.statements[-1].error(failure.message) from None
    if unused := numbers.unused():
        warnings.append(f"The model is the file's last line, and does not use {listing(each.name for each in unused)}.")
    return Model(
        program,
        term,
        lines=tuple(each.text if each.name else f"{output_name} = {each.text}" for each in formula.statements),
        variables=formula.variables,
        complexity=sum(max(1, len(tree.args) - 1) if tree.operators else 1 for tree in formula.trees()),
        warnings=tuple(warnings),
        homogeneity_fault=fault,
        conversions=conversions,
        dialect=formula.dialect.name,
    )


def _read_network(source: SourceFile, units: Mapping[str, Unit], output_name: str, unit: Unit) -> Model:
    from envelope_cli.formula.onnx.reader import read_onnx

    network = read_onnx(source, list(units))
    if len(outputs := network.program.outputs) != 1:
        raise InputError(f"the model gives {len(outputs)} numbers for a row; export it with one output", source.name, 1)
    (output,) = outputs.values()
    try:
        term = term_of(output, output_name, unit.shown)
    except InputError as failure:
        raise InputError(failure.message, source.name, 1) from None
    with_units = [name for name, each in units.items() if each.symbols and name in term.value.free]
    with_units += [output_name] if unit.symbols else []
    fault = f"an ONNX model's weights have no units, but there is one on {listing(with_units)}" if with_units else None
    return Model(
        replace(network.program, outputs={output_name: output}),
        term,
        summary=network.summary,
        variables=network.variables,
        complexity=network.complexity,
        homogeneity_fault=fault,
    )


def _in_output_unit(compiler: FormulaCompiler, output_name: str, unit: Unit) -> Instruction:
    result = compiler.model()
    found = result.unit
    try:
        if (found.dimension or found.is_ratio or (found.angle and found.scale is not ONE)) and not unit.typed:
            raise UnitError(f"the result is {found.described}; declare the unit of {output_name} in the spec")
        if found.dimension != unit.dimension and not compiler.unit_rules.adapts(result):
            raise DimensionError(f"the result is {found.described}, but {output_name} is {unit.described}")
        return compiler.unit_rules.express(result, unit)
    except UnitError as error:
        raise compiler.locate(compiler.formula.statements[-1].body, error) from None


def _plain_fault(quantities: FormulaCompiler, value: Node, output_name: str, unit: Unit) -> str | None:
    """Why a model without unit literals, read as quantities, does not give the values that it gives as numbers."""
    try:
        as_quantities = node_of(_in_output_unit(quantities, output_name, unit))
    except UnitError as error:
        return error.message.partition("; ")[0]  # its advice is for a model with unit literals
    if as_quantities is value or not quantities.unit_rules.conversions:
        return None
    term = quantities.first_converted or quantities.formula.statements[-1].body.text
    conversion = next(iter(quantities.unit_rules.conversions))
    return f"in {term}, the units need a conversion that the formula lacks: {conversion}"


def _require_plain_reading(numbers: FormulaCompiler, value: Node, output_name: str, unit: Unit) -> None:
    """Refuse a formula that expects other units than it gets. A producer's text was fitted to the plain numbers."""
    if numbers.formula.dialect.name:
        return
    for tree, function, argument in numbers.angles:
        if fault := plain.argument_fault(function, argument, numbers.units):
            raise tree.error(f"in {tree.text}, {fault}")
    if fault := plain.output_fault(value, output_name, unit) or plain.percentage_fault(value, numbers.units):
        raise numbers.formula.statements[-1].body.error(fault)


def _rounding_warnings(formula: Formula) -> Iterator[str]:
    if default_decimals(formula.statements, formula.dialect):
        yield (
            f"Every constant has 3 decimals, as {formula.dialect.name} prints them by default, "
            f"so this may differ from the model that was fitted; {formula.dialect.rounding_remedy}."
        )
