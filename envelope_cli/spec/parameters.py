"""The `parameters` of a spec: numbers that lie somewhere in a range, and do not change while the inputs do."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from envelope_cli.exact.balls import ball, certain_sign
from envelope_cli.exact.constants import sign
from envelope_cli.expr.graph import ZERO, Node
from envelope_cli.formula.model import Model
from envelope_cli.formula.program.instructions import needed_by
from envelope_cli.formula.program.lowering import node_of
from envelope_cli.formula.program.operations import Input, given
from envelope_cli.formula.units.quantity import Quantity, either, zero
from envelope_cli.formula.units.unit import parse_unit
from envelope_cli.formula.wording import suggestion
from envelope_cli.spec import schema
from envelope_cli.spec.document import Entry
from envelope_cli.spec.envelope import Parameter
from envelope_cli.spec.expressions import Expressions, is_below, placed
from envelope_cli.spec.reader import Spec, declared_unit
from envelope_cli.spec.tolerances import read_distance


def read_parameters(spec: Spec, model: Model, expressions: Expressions) -> tuple[Parameter, ...]:
    """Each becomes a name in the expressions."""
    found = []
    for name in spec.parameters:
        with placed(entry := spec.sections["parameters"].mapping[name]):
            reader = _ParameterReader(name, entry, model, expressions)
            found.append(reader.parameter())
        expressions.parameters[name] = reader.unit
        if (reader.typed.scale, reader.typed.offset) != (reader.unit.scale, reader.unit.offset):
            expressions.doubts[name] = either(reader.unit, reader.typed)
    _require_same_reading(spec, model, found)
    return tuple(found)


def _require_same_reading(spec: Spec, model: Model, parameters: Sequence[Parameter]) -> None:
    """The rules of units may read a number otherwise than a variable. That would show at almost any point."""
    values = {each.name: ball(each.nominal) for each in parameters}
    values |= {each.name: ball((each.range[0] * 12 + each.range[1] * 19) / 31) for each in spec.inputs}
    for name, term in model.nominal.terms.items() if model.nominal else ():
        if certain_sign(ball(model.terms[name].value, values) - ball(term.value, values)):
            raise spec.sections["parameters"].error(
                f"the units in {name} read otherwise once its constants vary; write temperatures in K, and "
                "differences in delta_degC"
            )


def require_one_meaning(spec: Spec, model: Model, references: Sequence[Model], expressions: Expressions) -> None:
    """A parameter that changes nothing is a slip, and so is one that a reference quietly keeps at its own value."""
    results = [result for each in (model, *references) for result in each.program.outputs.values()]
    read = {each.operation.name for each in needed_by(*results) if isinstance(each.operation, Input)}
    for name in spec.parameters:
        entry = spec.sections["parameters"].mapping[name]
        if name in model.program.assignments and name not in model.constants and name not in model.program.inputs:
            raise entry.error(f"the model assigns {name}, but only a formula's constants can vary; make it an argument")
        if name not in read and name not in expressions.used_parameters:
            advice = suggestion(name, set(model.program.assignments) - {name}) or "use it in either, or remove it"
            raise entry.error(f"neither the model nor the spec uses the parameter {name}; {advice}")
        for reference, other in zip(spec.references, references, strict=True):
            if (
                name in other.program.inputs
                and not reference.inputs
                and parse_unit(spec.parameters[name]) != expressions.parameters[name]
            ):
                raise entry.error(
                    f"{reference.name} uses {name} too; give it the model's unit, {expressions.parameters[name]}"
                )
            if name in other.program.assignments and name not in model.constants:
                raise entry.error(
                    f"in {reference.name}, {name} could be this parameter or the value that its file assigns; "
                    "remove that assignment, or rename one"
                )


class _ParameterReader:
    """Its variable counts the unit of the model's constant, or else the declared one, as bare numbers do."""

    def __init__(self, name: str, entry: Entry, model: Model, expressions: Expressions) -> None:
        self.name, self.entry, self.model, self.expressions = name, entry, model, expressions
        self.fields: Mapping[str, Entry] = entry.fields(schema.PARAMETER)
        self.own = model.constants.get(name)
        declared = parse_unit(declared_unit(self.fields))
        self.unit = self.own.unit if self.own and not self.own.bare else declared
        self.typed = declared if "unit" in self.fields else self.unit
        if self.typed.dimension != self.unit.dimension:
            raise self.fields["unit"].error(
                f"{name} is {self.unit.described} in the model, and {declared.described} here"
            )

    def parameter(self) -> Parameter:
        fields, name = self.fields, self.name
        if ("tolerance" in fields) == ("range" in fields):
            raise self.entry.error(f"the parameter {name} needs either tolerance or range")
        nominal = self.nominal()
        if "tolerance" in fields:
            reach = self.tolerance(fields["tolerance"], nominal)
            low, high = nominal - reach, nominal + reach
        else:
            low, high = map(self.converted, self.expressions.range(fields["range"], zero(self.typed)))
            if is_below(nominal, low) or is_below(high, nominal):
                source = "nominal value" if "nominal" in fields else "value in the model"
                raise fields["range"].error(f"the range of {name} leaves out its {source}; correct either")
        return Parameter(name, (low, high if is_below(low, high) else low), str(self.unit), nominal)

    def converted(self, number: Node, *, difference: bool = False) -> Node:
        typed, unit = (each.difference if difference else each for each in (self.typed, self.unit))
        return (
            number
            if typed == unit
            else node_of(self.expressions.unit_rules.express(Quantity(given(number), typed), unit))
        )

    def nominal(self) -> Node:
        name, own = self.name, self.own
        if "nominal" not in self.fields:
            if own is None:
                advice = suggestion(name, self.model.program.assignments) or f"assign {name} there, or add nominal here"
                raise self.entry.error(f"the model has no constant named {name}; {advice}")
            return own.node
        nominal = self.converted(self.expressions.constant(self.fields["nominal"], zero(self.typed)))
        if own and sign(nominal - own.node):
            raise self.fields["nominal"].error(
                f"{name} could be this nominal value, or the one that the model assigns; keep one, or make them equal"
            )
        return nominal

    def tolerance(self, entry: Entry, nominal: Node) -> Node:
        if not entry.text.endswith("%"):
            unit = self.expressions.compiled(entry.expression).unit
            if unit.symbols and not unit.is_ratio and not self.typed.symbols and "unit" not in self.fields:
                raise entry.error(
                    f"the tolerance is in {unit}, but {self.name} has no unit; add the unit that it counts"
                )
            reach = read_distance(self.expressions, entry, zero(self.typed), ", or the share as in 2%")
            reach = self.converted(reach, difference=True)
        elif any(unit.is_ratio or unit.offset for unit in (self.unit, self.typed)):
            raise entry.error(
                f"{entry.text} of a value in {self.typed} could be a share of it or of its scale; write a number"
            )
        elif not sign(nominal):
            raise entry.error(f"{self.name} is 0, so {entry.text} of it is no tolerance; write a number")
        else:
            share = replace(entry, value=entry.text[:-1])
            if (tree := share.expression).kind == "sum" and len(tree.args) > 1 and not tree.parenthesised:
                raise entry.error("the % could belong to the last term or to all of them; write one number")
            reach = self.expressions.constant(share, zero()) / 100 * nominal * sign(nominal)
        if is_below(reach, ZERO):
            raise entry.error("tolerance cannot be negative")
        return reach
