"""A spec and a model to the envelope that the kernel decides."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from envelope_cli.expr.term import Term
from envelope_cli.formula.limits import size
from envelope_cli.formula.model import Model
from envelope_cli.formula.program.implementation import Implementation, computed
from envelope_cli.formula.program.operations import given
from envelope_cli.formula.source import ReadNamed, no_named_files
from envelope_cli.formula.units.quantity import Quantity
from envelope_cli.formula.units.unit import parse_unit
from envelope_cli.formula.wording import shorten
from envelope_cli.spec import schema
from envelope_cli.spec.accuracy import LimitReader
from envelope_cli.spec.clauses import ClauseReader
from envelope_cli.spec.dependence import require_subjects
from envelope_cli.spec.document import Entry
from envelope_cli.spec.envelope import Clause, Envelope, Output, Parameter, Scope, SpecialPoint, WithinData
from envelope_cli.spec.expressions import Expressions, placed
from envelope_cli.spec.implementation import read_implementation
from envelope_cli.spec.measures import read_measures
from envelope_cli.spec.named_regions import ReadPoints, expressions_in, no_data, read_region, uses_data
from envelope_cli.spec.parameters import read_parameters, require_one_meaning
from envelope_cli.spec.points import read_point
from envelope_cli.spec.reader import Reference, Spec, check_name, declared_unit
from envelope_cli.spec.regions import read_cuts

MAX_CLAUSES = 10_000
MODEL_COPIES = 200  # a large model leaves its spec this much room, on top of the limit on operations
_DOMAIN = "the top-level where"  # stands among the names, since it may use them and calls need it


def bind(
    spec: Spec,
    model: Model,
    references: Sequence[Model] = (),
    read_named: ReadNamed = no_named_files,
    read_points: ReadPoints = no_data,
) -> Envelope:
    """`references` has a model for each of the spec's."""
    sections = spec.sections
    functions = {*spec.outputs, *(sections["define"].mapping if "define" in sections else ())}
    functions |= {reference.name for reference in spec.references if not reference.inputs}
    expressions = Expressions({each.name: parse_unit(each.unit) for each in spec.inputs}, functions, read_named)
    parameters = read_parameters(spec, model, expressions)
    references = [each.nominal or each for each in references]  # a reference keeps its own constants
    terms = [term for each in (model, *references) for term in each.terms.values()]
    expressions.budget.steps_left += MODEL_COPIES * size(
        *(term.value for term in terms), *(each.fact.expr for term in terms for each in term.conditions)
    )
    for name, term in model.terms.items():
        expressions.values[name] = Quantity(given(term.value, term.conditions), parse_unit(spec.outputs[name]))
    warnings = [*model.warnings, *spec.warnings]
    for reference, other in zip(spec.references, references, strict=True):
        _name_reference(reference, other, expressions)
        warnings += [f"Reference {reference.name}: {warning}" for warning in other.warnings]
    defines, points = _read_names(spec, parameters, expressions, read_points)
    implementation, remarks = read_implementation(spec, model)
    warnings += remarks
    code = _as_computed(spec, expressions, implementation) if implementation else None
    clauses = _read_clauses(spec, model, expressions, code)
    require_subjects(spec)
    nominal = {each.name: each.nominal for each in parameters}
    outputs = tuple(
        Output(
            term,
            spec.outputs[name],
            LimitReader(spec, expressions, nominal, name).limits(),
            (model.nominal or model).terms[name].at(nominal) if nominal else None,
        )
        for name, term in model.terms.items()
    )
    limits = any(output.limits for output in outputs)
    if limits and not spec.data:
        raise sections["accuracy"].error("accuracy limits need data; add data: FILE.csv, or pass --data")
    measures = read_measures(spec, expressions)
    require_one_meaning(spec, model, references, expressions)
    if not limits and not measures and all(clause.advisory for clause in clauses):
        raise sections.get("clauses", sections["envcert"]).error(
            "nothing is required of the model; add a clause that is not advisory, or an accuracy limit"
        )
    return Envelope(
        file=spec.file,
        name=spec.name,
        inputs=spec.inputs,
        outputs=outputs,
        domain=expressions.domain,
        clauses=clauses,
        points=points,
        measures=measures,
        parameters=parameters,
        defines=defines,
        data=spec.data,
        purpose=spec.purpose,
        severity=spec.severity,
        conversions=tuple(dict.fromkeys([*model.conversions, *spec.conversions, *expressions.unit_rules.conversions])),
        warnings=tuple(dict.fromkeys(warnings)),
        implementation=implementation,
        uses_samples=any(isinstance(clause.kind, WithinData) for clause in clauses)
        or any(map(uses_data, sections["regions"].mapping.values() if "regions" in sections else ())),
    )


def _name_reference(reference: Reference, model: Model, expressions: Expressions) -> None:
    """Each output is `name.output`, and an only one is the name alone too."""
    for output, term in model.terms.items():
        conditions = [replace(each, subject=f"{each.subject} in {reference.name}") for each in term.conditions]
        value = Quantity(given(term.value, conditions), parse_unit(reference.request.outputs[output]))
        for name in [f"{reference.name}.{output}", reference.name][: 2 if len(reference.request.outputs) == 1 else 1]:
            expressions.values[name] = value
            if reference.inputs:
                expressions.own_inputs[name] = reference.inputs


def _named(spec: Spec) -> list[dict[str, Entry]]:
    return [spec.sections[key].mapping if key in spec.sections else {} for key in ("define", "points", "regions")]


def _read_names(
    spec: Spec, parameters: Sequence[Parameter], expressions: Expressions, read_points: ReadPoints
) -> tuple[dict[str, Term], tuple[SpecialPoint, ...]]:
    """Read the domain, the defined names and the points, each after those that it uses."""
    sections = spec.sections
    defines, points, regions = _named(spec)
    taken = {*spec.input_units, *spec.parameters, *spec.outputs}
    references = {each.name: each.file for each in spec.references}
    for name, entry in (*references.items(), *defines.items(), *points.items(), *regions.items()):
        check_name(name, entry)
        if name in taken:
            raise entry.error(f"the name {name} is already in use; choose another")
        taken.add(name)
    terms, places = {}, []
    for name in _in_order(spec, expressions, defines, points, regions):
        if name == _DOMAIN:
            box = {each.name: each.range for each in (*spec.inputs, *parameters)}
            line = sections.get("where", sections["inputs"]).line
            expressions.domain = Scope(box, read_cuts(expressions, sections), line)
        elif name in regions:
            with placed(regions[name]):
                expressions.regions[name] = read_region(expressions, name, regions[name], read_points)
        elif name in defines:
            value = _define(defines[name], expressions)
            with placed(defines[name]):
                expressions.define(name, value)
                terms[name] = expressions.term(expressions.values[name], name)
        else:
            places.append(read_point(name, points[name], expressions))
    return {name: terms[name] for name in defines}, tuple(places)


def _as_computed(spec: Spec, real: Expressions, implementation: Implementation) -> Expressions:
    """The same names, with what the code returns in place of each output."""
    code = copy(real)
    code.values, code.regions = dict(real.values), dict(real.regions)
    for name in spec.outputs:
        code.values[name] = replace(real.values[name], value=given(computed(name, implementation.program.inputs)))
    defines, points, regions = _named(spec)
    for name in _in_order(spec, real, defines, points, regions):
        if name in defines:
            code.define(name, _define(defines[name], code))
        elif name in regions:
            entry = regions[name]
            code.regions[name] = real.regions[name] if uses_data(entry) else read_region(code, name, entry, no_data)
    return code


def _in_order(
    spec: Spec, expressions: Expressions, defines: dict[str, Entry], points: dict[str, Entry], regions: dict[str, Entry]
) -> list[str]:
    sources = {_DOMAIN: spec.sections["where"].items if "where" in spec.sections else []}
    sources |= {name: [entry.long_form("expr", schema.DEFINE)["expr"]] for name, entry in defines.items()}
    sources |= {name: expressions_in(entry) for name, entry in regions.items()}
    for name, entry in points.items():
        fields = entry.fields(schema.POINT)
        ranges = fields["over"].mapping.values() if "over" in fields else ()
        sources[name] = [fields[key] for key in fields if key not in ("over", "along")] + [
            end for ends in ranges for end in ends.pair
        ]
    order: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(sources, ()))
    for name, entries in sources.items():
        if name in points:
            order.add(name, _DOMAIN)
        for tree in (tree for entry in entries for tree in entry.expression.walk()):
            used = tree.name.partition(".")[0]
            calls = tree.kind == "call" and used in expressions.functions and not expressions.is_derivative(tree)
            if used in sources and (calls or tree.kind == "name"):
                order.add(name, used)
            if calls or tree.kind == "at":
                order.add(name, _DOMAIN)
    try:
        return list(order.static_order())
    except CycleError as error:
        cycle: list[str] = error.args[1]
        path = shorten(" uses ".join(reversed(cycle)))
        reason = " (calls and points need the domain)" if _DOMAIN in cycle else ""
        raise sources[cycle[0]][0].error(f"the definitions are circular: {path}{reason}; break the cycle") from None


def _define(entry: Entry, expressions: Expressions) -> Quantity:
    fields = entry.long_form("expr", schema.DEFINE)
    value = expressions.compiled(fields["expr"].expression)
    if "unit" in fields:
        unit = parse_unit(declared_unit(fields))
        with placed(entry):
            value = Quantity(expressions.unit_rules.express(value, unit), unit)
    return value


def _read_clauses(spec: Spec, model: Model, expressions: Expressions, code: Expressions | None) -> tuple[Clause, ...]:
    if "clauses" not in spec.sections:
        return ()
    section = spec.sections["clauses"]
    if not isinstance(section.value, list):
        raise section.error("clauses must be a list; start each clause with -")
    if len(section.items) > MAX_CLAUSES:
        raise section.error(f"there are more clauses than the limit of {MAX_CLAUSES:,}; split the spec")
    clauses: dict[str, Clause] = {}
    for position, entry in enumerate(section.items, 1):
        with placed(entry):
            clause = ClauseReader(spec, model, expressions, entry, code).clause(f"c{position}")
        if clause.id in clauses:
            raise entry.error(
                f"the id {shorten(clause.id)} is repeated (first on line {clauses[clause.id].line}); change one"
            )
        if not clause.why and spec.severity in schema.SEVERITIES[2:]:
            raise entry.error(
                f"at severity {spec.severity} every clause needs a reason; add why: to {shorten(clause.id)}"
            )
        clauses[clause.id] = clause
    return tuple(clauses.values())
