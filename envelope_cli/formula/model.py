"""What a reader is asked for, and what it makes of a file: a program, and the terms that the kernel reasons about."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field
from fractions import Fraction
from functools import cached_property
from typing import TypeAlias

from envelope_cli.expr.term import Term
from envelope_cli.formula.program.instructions import Program
from envelope_cli.formula.source import ReadNamed, no_named_files
from envelope_cli.formula.text.dialects import find_dialect
from envelope_cli.formula.text.parser import parse_statements
from envelope_cli.formula.text.syntax import Passage
from envelope_cli.formula.units.quantity import Quantity
from envelope_cli.formula.units.unit import Unit, parse_unit
from envelope_cli.records import record

Ranges: TypeAlias = Mapping[str, tuple[Fraction, Fraction]]


@record
class ModelRequest:
    """The model that a file should hold. Names are in the spec's order, and a unit that is not declared is empty."""

    inputs: Mapping[str, str]  # name -> unit
    outputs: Mapping[str, str]
    by_name: bool = False  # the spec has `outputs`, so each is the assignment of its name, and not the last line
    dialect: str | None = None
    interpolation: str | None = None
    read_named: ReadNamed = no_named_files
    # Name -> unit. Each varies a constant that the file assigns, or else is one more input if the file uses it.
    parameters: Mapping[str, str] = field(default_factory=dict)
    function: str | None = None  # of a C file
    ranges: Ranges = field(default_factory=dict)  # of some inputs: the model is never used outside them

    @property
    def input_units(self) -> dict[str, Unit]:
        return {name: parse_unit(text) for name, text in self.inputs.items()}

    @property
    def output_units(self) -> dict[str, Unit]:
        return {name: parse_unit(text) for name, text in self.outputs.items()}


@record
class Model:
    program: Program
    terms: Mapping[str, Term]  # the lowering of each output, in the order asked for
    lines: tuple[str, ...] = ()  # the formula as read, one statement a line; none for a network
    summary: tuple[str, ...] = ()  # of a network
    variables: Mapping[str, str] = field(default_factory=dict)  # the producer's variable, or an ONNX input -> input
    complexity: int = 0  # the numbers, names and operations in the text
    warnings: tuple[str, ...] = ()
    homogeneity_fault: str | None = None  # names the first offending term; an undeclared unit counts as 1
    conversions: tuple[str, ...] = ()  # the exact unit factors used
    dialect: str = ""
    is_code: bool = False  # the file is what ships, so its types give an implementation
    constants: Mapping[str, Quantity] = field(default_factory=dict)  # the file's own values of those that are varied
    nominal: Model | None = None  # with those values, if there are any

    @property
    def term(self) -> Term:
        """Of a model that is known to have one output."""
        (term,) = self.terms.values()
        return term

    @cached_property
    def mathml(self) -> tuple[str, ...]:
        """A `<math>` element for each of `lines`, with the user's text escaped."""
        from envelope_cli.formula.mathml import typeset

        return tuple(map(typeset, parse_statements(Passage("\n".join(self.lines), ""), find_dialect(self.dialect))))
