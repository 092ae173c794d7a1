"""The part of a spec that needs no model: its name, use, inputs, outputs, references and data."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from pathlib import PurePath
from typing import Any, cast

from envelope_cli.formula.model import ModelRequest, Ranges
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.tables.limits import find_interpolation
from envelope_cli.formula.text.dialects import find_dialect
from envelope_cli.formula.text.parser import NOT_IS_A_NAME, NOT_IS_A_WORD
from envelope_cli.formula.text.tokens import NAME
from envelope_cli.formula.units.quantity import zero
from envelope_cli.formula.units.unit import parse_unit
from envelope_cli.formula.wording import shorten
from envelope_cli.guards import refuse
from envelope_cli.records import record
from envelope_cli.spec import schema
from envelope_cli.spec.document import Entry, read_document, require_format
from envelope_cli.spec.envelope import DataSource, Input
from envelope_cli.spec.expressions import Expressions, placed
from envelope_cli.spec.vnnlib import is_vnnlib, read_property

MAX_INPUTS = 1000
MAX_OUTPUTS = 1000
MAX_REFERENCES = 100
_MAY_BE_EMPTY = (
    "regions",
    "references",
    "use",
    "data",
    "accuracy",
    "define",
    "points",
    "clauses",
    "measures",
    "parameters",
)


@record
class Reference:
    """Another model that the clauses may use."""

    name: str
    file: Entry  # its path
    request: ModelRequest
    inputs: tuple[Input, ...] = ()  # its own, if it does not have the spec's
    used: tuple[str, ...] = ()  # if it has the spec's outputs, those that are written after its name


@record
class Spec:
    file: str
    name: str
    inputs: tuple[Input, ...]
    outputs: Mapping[str, str]  # name -> unit, which is empty if not declared
    data: tuple[DataSource, ...]
    purpose: str
    severity: str
    sections: Mapping[str, Entry] = field(repr=False)  # the top level, for `bind`
    conversions: tuple[str, ...] = ()  # those that the ranges needed
    warnings: tuple[str, ...] = ()
    references: tuple[Reference, ...] = ()
    parameters: Mapping[str, str] = field(default_factory=dict)  # name -> declared unit; the rest needs the model
    assurance: str = ""

    @property
    def input_units(self) -> dict[str, str]:
        return {each.name: each.unit for each in self.inputs}

    @property
    def request(self) -> ModelRequest:
        return ModelRequest(
            self.input_units,
            self.outputs,
            by_name="outputs" in self.sections,
            parameters=self.parameters,
            ranges=_ranges(self.inputs),
        )


def _ranges(inputs: Sequence[Input]) -> Ranges:
    """Those whose ends are rational. Others are rare, and only cost speed."""
    ends = ((each.name, each.range[0].rational, each.range[1].rational) for each in inputs)
    return {name: (low, high) for name, low, high in ends if low is not None and high is not None}


def read_spec(source: SourceFile) -> Spec:
    document = read_property(source) if is_vnnlib(source.name) else read_document(source)
    require_format(document, "spec", "the spec comes first")
    if "checks" in document.mapping and "inputs" not in document.mapping:
        raise document.error("this is a project file; run `envcert suite` on it")
    fields = document.fields(schema.SPEC, ["inputs"])
    sections = {key: entry for key, entry in fields.items() if entry.value or key not in _MAY_BE_EMPTY}
    constants = Expressions({})
    inputs = _inputs(sections["inputs"], constants, {})
    outputs = _outputs(sections) or {"f": ""}
    for name in outputs:
        if clash := sections["inputs"].mapping.get(name):
            key = "under outputs" if "outputs" in sections else "with output: NAME"
            raise clash.error(f"{name} names an input and the output; set another name {key}")
    use = sections["use"].fields(schema.USE) if "use" in sections else {}
    columns = [*(each.name for each in inputs), *outputs]
    spec = Spec(
        file=source.name,
        name=optional_text(sections, "name") or PurePath(source.name).stem,
        inputs=inputs,
        outputs=outputs,
        data=tuple(_data(entry, columns) for entry in (sections["data"].items if "data" in sections else ())),
        purpose=optional_text(use, "purpose"),
        severity=use["severity"].choice(schema.SEVERITIES) if "severity" in use else "",
        assurance=optional_text(use, "assurance"),
        sections=sections,
        parameters=_parameters(sections["parameters"], columns) if "parameters" in sections else {},
    )
    listed = sections["references"].mapping if "references" in sections else {}
    if len(listed) > MAX_REFERENCES:
        raise sections["references"].error(f"there are more references than the limit of {MAX_REFERENCES}")
    references = tuple(_reference(name, entry, spec, constants) for name, entry in listed.items())
    return replace(spec, references=references, conversions=tuple(constants.unit_rules.conversions))


def optional_text(fields: Mapping[str, Entry], key: str) -> str:
    return " ".join(fields[key].text.split()) if key in fields else ""


def check_name(name: str, entry: Entry) -> None:
    if not re.fullmatch(NAME, name) or len(name) > 200:
        raise entry.error(
            f"'{shorten(name)}' cannot be a name; use up to 200 letters, digits and _, with no digit first "
            "(columns maps a name to any header)"
        )
    if name == "not":
        refuse(entry.error(NOT_IS_A_WORD), reading=NOT_IS_A_NAME)


def declared_unit(fields: Mapping[str, Entry]) -> str:
    if "unit" not in fields:
        return ""
    with placed(fields["unit"]):
        return str(parse_unit(fields["unit"].text))


def _inputs(section: Entry, constants: Expressions, units: Mapping[str, str]) -> tuple[Input, ...]:
    if not 0 < len(section.mapping) <= MAX_INPUTS:
        raise section.error(f"a spec needs at least one input, and the limit is {MAX_INPUTS}")
    return tuple(_input(name, entry, constants, units.get(name, "")) for name, entry in section.mapping.items())


def _input(name: str, entry: Entry, constants: Expressions, default_unit: str) -> Input:
    check_name(name, entry)
    fields = entry.long_form("range", schema.INPUT)
    unit = declared_unit(fields) or default_unit
    ends = replace(fields["range"], label=name)
    return Input(name, constants.range(ends, zero(parse_unit(unit))), unit)


def _parameters(section: Entry, taken: list[str]) -> dict[str, str]:
    if len(section.mapping) > MAX_INPUTS:
        raise section.error(f"there are more parameters than the limit of {MAX_INPUTS}")
    for name, entry in section.mapping.items():
        check_name(name, entry)
        if name in taken:
            raise entry.error(f"{name} names a parameter and also an input or an output; keep one")
    return {name: declared_unit(entry.fields(schema.PARAMETER)) for name, entry in section.mapping.items()}


def _outputs(fields: Mapping[str, Entry], default_name: str = "f") -> dict[str, str]:
    """Each name and unit under `output` or `outputs`, if there is such a key."""
    if "output" in fields:
        if "outputs" in fields:
            raise fields["outputs"].error("there is both output and outputs; keep one")
        if isinstance(fields["output"].value, list):
            raise fields["output"].error("output takes one name; for a list, write outputs")
        output = fields["output"].long_form("name", schema.OUTPUT, required=False)
        name = optional_text(output, "name") or default_name
        check_name(name, output.get("name", fields["output"]))
        return {name: declared_unit(output)}
    if "outputs" not in fields:
        return {}
    section, outputs = fields["outputs"], dict[str, str]()
    if isinstance(section.value, dict):
        listed = [(name, it, it.fields(schema.LISTED_OUTPUT) if it.value else {}) for name, it in section.value.items()]
    else:
        forms = [(entry, entry.long_form("name", schema.OUTPUT)) for entry in section.items]
        listed = [(form["name"].text, entry, form) for entry, form in forms]
    if not 0 < len(listed) <= MAX_OUTPUTS:
        raise section.error(f"outputs needs at least one name, and the limit is {MAX_OUTPUTS}")
    for name, entry, form in listed:
        check_name(name, entry)
        if name in outputs:
            raise entry.error(f"the output {name} is listed twice; give each its own name")
        outputs[name] = declared_unit(form)
    return outputs


def _reference(name: str, entry: Entry, spec: Spec, constants: Expressions) -> Reference:
    """What it does not declare, it has from the spec. That includes the unit of a quantity with the same name."""
    fields = entry.long_form("file", schema.REFERENCE)
    if name == "d":
        raise entry.error("a reference cannot be named d, which takes derivatives; choose another name")
    known = spec.input_units | dict(spec.outputs)
    inputs = _inputs(fields["inputs"], constants, known) if "inputs" in fields else ()
    units = {each.name: each.unit for each in inputs or spec.inputs}
    own = _outputs(fields, next(iter(spec.outputs)) if len(spec.outputs) == 1 else "f")
    outputs = {output: unit or known.get(output, "") for output, unit in own.items()} or spec.outputs
    if clash := next(filter(units.__contains__, outputs), None):
        raise entry.error(f"{clash} names an input and an output of {name}; give {name} its own inputs and output")
    with placed(fields.get("dialect", entry)):
        dialect = find_dialect(optional_text(fields, "dialect") or None).name or None
    by_name = "outputs" in (fields if own else spec.sections)
    with placed(fields.get("interpolation", entry)):
        interpolation = find_interpolation(fields["interpolation"].text) if "interpolation" in fields else None
    shared = {} if inputs else spec.parameters
    request = ModelRequest(
        units,
        outputs,
        by_name,
        dialect,
        interpolation,
        parameters=shared,
        ranges=_ranges(inputs or spec.inputs),
        function=optional_text(fields, "function") or None,
    )
    written = set() if own else {each for it in spec.sections.values() for each in _after_dot(name, it)}
    return Reference(name, fields["file"], request, inputs, tuple(filter(written.__contains__, outputs)))


def _after_dot(name: str, entry: Entry) -> list[str]:
    """Each X for which `name.X` is in some text of the entry."""
    if isinstance(entry.value, str):
        return re.findall(rf"(?<![\w.]){re.escape(name)}\.(\w+)", entry.value)
    parts = entry.value.values() if isinstance(entry.value, dict) else entry.value
    return [each for part in parts for each in _after_dot(name, part)]


def _data(entry: Entry, names: list[str]) -> DataSource:
    fields = entry.long_form("file", schema.DATA)
    columns = fields["columns"].fields(names) if "columns" in fields else {}
    return DataSource(
        file=fields["file"].text,
        role=cast(Any, fields["role"].choice(schema.ROLES)) if "role" in fields else None,
        columns={name: header.text for name, header in columns.items()},
        skip_outside="outside" in fields and fields["outside"].choice(schema.OUTSIDE) == "skip",
        line=entry.line,
    )
