"""The part of a spec that needs no model: its name, use, inputs, output and data."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any, cast

from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.text.tokens import NAME
from envelope_cli.formula.units.quantity import zero
from envelope_cli.formula.units.unit import parse_unit
from envelope_cli.formula.wording import shorten
from envelope_cli.spec import schema
from envelope_cli.spec.document import Entry, read_document
from envelope_cli.spec.envelope import DataSource, Input
from envelope_cli.spec.expressions import Expressions, placed

MAX_INPUTS = 1000
_MAY_BE_EMPTY = ("use", "data", "accuracy", "define", "points", "clauses")


@dataclass(frozen=True)
class Spec:
    file: str
    name: str
    inputs: tuple[Input, ...]
    output_name: str
    output_unit: str  # empty if not declared
    data: tuple[DataSource, ...]
    purpose: str
    severity: str
    sections: Mapping[str, Entry] = field(repr=False)  # the top level, for `bind`
    conversions: tuple[str, ...] = ()  # those that the ranges needed
    warnings: tuple[str, ...] = ()

    @property
    def input_units(self) -> dict[str, str]:
        return {each.name: each.unit for each in self.inputs}


def read_spec(source: SourceFile) -> Spec:
    document = read_document(source)
    if not isinstance(document.value, dict) or "envcert" not in document.value:
        raise document.error(f"this is not a spec, which has the line envcert: {schema.FORMAT}; the spec comes first")
    version = document.mapping["envcert"]
    if version.text != str(schema.FORMAT):
        raise version.error(
            f"this envcert reads format version {schema.FORMAT}, not {shorten(version.text)}; upgrade it"
        )
    fields = document.fields(schema.SPEC, ["inputs"])
    sections = {key: entry for key, entry in fields.items() if entry.value or key not in _MAY_BE_EMPTY}
    if not 0 < len(sections["inputs"].mapping) <= MAX_INPUTS:
        raise sections["inputs"].error(f"a spec needs at least one input, and the limit is {MAX_INPUTS}")
    constants = Expressions({})
    inputs = tuple(_input(name, entry, constants) for name, entry in sections["inputs"].mapping.items())
    output = sections["output"].long_form("name", schema.OUTPUT, required=False) if "output" in sections else {}
    output_name = optional_text(output, "name") or "f"
    check_name(output_name, output.get("name", document))
    if clash := sections["inputs"].mapping.get(output_name):
        raise clash.error(f"{output_name} names an input and the output; set another name with output: NAME")
    use = sections["use"].fields(schema.USE) if "use" in sections else {}
    columns = [*(each.name for each in inputs), output_name]
    return Spec(
        file=source.name,
        name=optional_text(sections, "name") or PurePath(source.name).stem,
        inputs=inputs,
        output_name=output_name,
        output_unit=declared_unit(output),
        data=tuple(_data(entry, columns) for entry in (sections["data"].items if "data" in sections else ())),
        purpose=optional_text(use, "purpose"),
        severity=use["severity"].choice(schema.SEVERITIES) if "severity" in use else "",
        sections=sections,
        conversions=tuple(constants.unit_rules.conversions),
    )


def optional_text(fields: Mapping[str, Entry], key: str) -> str:
    return " ".join(fields[key].text.split()) if key in fields else ""


def check_name(name: str, entry: Entry) -> None:
    if not re.fullmatch(NAME, name) or len(name) > 200:
        raise entry.error(
            f"'{shorten(name)}' cannot be a name; use up to 200 letters, digits and _, with no digit first "
            "(columns maps a name to any header)"
        )


def declared_unit(fields: Mapping[str, Entry]) -> str:
    if "unit" not in fields:
        return ""
    with placed(fields["unit"]):
        return str(parse_unit(fields["unit"].text))


def _input(name: str, entry: Entry, constants: Expressions) -> Input:
    check_name(name, entry)
    fields = entry.long_form("range", schema.INPUT)
    unit = declared_unit(fields)
    ends = replace(fields["range"], label=name)
    return Input(name, constants.range(ends, zero(parse_unit(unit))), unit)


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
