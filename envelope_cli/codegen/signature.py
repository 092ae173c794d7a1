"""The parameters and results of the exported function, named so that the C reader finds the spec's."""

from __future__ import annotations

from typing import NamedTuple

from envelope_cli.codegen.syntax import Names, c_type, is_free
from envelope_cli.errors import InputError
from envelope_cli.formula.program.formats import Format
from envelope_cli.records import record

MAX_SCALARS = 12  # more values go in an array


class Value(NamedTuple):
    name: str  # in the spec
    c: str
    format: Format


@record
class Values:
    """Each has a parameter of its own name. If C does not allow that, they are the elements of one array."""

    values: tuple[Value, ...]
    array: str | None

    @classmethod
    def of(cls, formats: dict[str, Format], wish: str, names: Names) -> Values:
        is_uniform = len(set(formats.values())) == 1
        if all(map(is_free, formats)) and (len(formats) <= MAX_SCALARS or not is_uniform):
            return cls(tuple(Value(name, name, format) for name, format in formats.items()), None)
        if not is_uniform:
            raise InputError(f"{next(it for it in formats if not is_free(it))} cannot be a name in C; rename it")
        array = names.new(wish)
        return cls(tuple(Value(name, f"{array}[{at}]", formats[name]) for at, name in enumerate(formats)), array)

    def declared(self, qualifier: str = "", pointer: str = "") -> str:
        if self.array:
            return f"{qualifier}{c_type(self.values[0].format)} {self.array}[{len(self.values)}]"
        return ", ".join(f"{c_type(each.format)} {pointer}{each.c}" for each in self.values)


@record
class Signature:
    name: str
    inputs: Values
    outputs: Values

    @property
    def returns(self) -> bool:
        """An only output is the return value."""
        return len(self.outputs.values) == 1

    @property
    def parameters(self) -> str:
        return self.inputs.declared("const ")

    @property
    def prototype(self) -> str:
        if self.returns:
            return f"{c_type(self.outputs.values[0].format)} {self.name}({self.parameters})"
        return f"void {self.name}({self.parameters}, {self.outputs.declared(pointer='*')})"

    def unused(self, used: set[str]) -> list[str]:
        """The parameters that hold none of these inputs."""
        if self.inputs.array:
            return [] if used else [self.inputs.array]
        return [each.c for each in self.inputs.values if each.name not in used]
