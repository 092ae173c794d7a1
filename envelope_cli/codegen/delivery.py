"""The files that `export` writes for one model."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from envelope_cli import __version__
from envelope_cli.codegen import self_test
from envelope_cli.codegen.body import Body, result_format
from envelope_cli.codegen.definitions import Definitions
from envelope_cli.codegen.domain import Tests, inner_box
from envelope_cli.codegen.signature import Signature, Values
from envelope_cli.codegen.syntax import LIBRARY_NAMES, MAX_NAME, Names, is_free, literal, render
from envelope_cli.errors import InputError
from envelope_cli.evidence.subject import Subject
from envelope_cli.exact.constants import Unknown
from envelope_cli.formula.model import ModelRequest
from envelope_cli.formula.program import operations as ops
from envelope_cli.formula.program.formats import FLOAT64, FORMATS
from envelope_cli.formula.program.implementation import DEFAULT_ULPS, Implementation, in_format, own_format
from envelope_cli.formula.program.instructions import Program
from envelope_cli.formula.program.tables import Table
from envelope_cli.formula.readers import read_model
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.wording import shorten
from envelope_cli.kernel.rounding.values import rounded_constant
from envelope_cli.spec.schema import FLOAT_FORMATS

FLAGS = "-std=c99 -ffp-contract=off -fno-fast-math"
_SELF_TEST_NAMES = {"i", "test", "out", "out0"}  # its variables, which would hide a function of that name


def _program(design: Subject, format: str | None) -> Program:
    """In the spec's format; else in the one asked for, the file's own, or float64."""
    if format is not None and format not in FLOAT_FORMATS:
        raise InputError(f"it is float32 or float64, not {shorten(format)}", "--implementation")
    if stated := design.envelope.implementation:
        if format not in (None, stated.format.name):
            raise InputError(
                f"the spec says {stated.format.name}; leave this out, or change the spec", "--implementation"
            )
        return stated.program
    program, own = design.model.program, own_format(design.model.program)
    wanted = FORMATS[format] if format else own or FLOAT64
    return program if wanted == own else in_format(program, wanted)


def _function_name(wish: str | None, file: str, taken: set[str]) -> str:
    if wish is None:
        return Names(taken).new(Path(file).stem or "model")
    if not is_free(wish) or wish in taken:
        raise InputError(
            f"{shorten(wish)} cannot name the function; use up to {MAX_NAME} letters, digits and _, and no name that C"
            " or the spec has a use for",
            "--name",
        )
    return wish


class Delivery:
    """`subject` is the C as it was read back. What cannot be written is refused here, before any search."""

    def __init__(
        self, design: Subject, typed: SourceFile, name: str | None, format: str | None, *, domain_test: bool = True
    ) -> None:
        if design.model.is_code:
            raise InputError("this is C already; use envcert check", typed.name, 1)
        self.design, self.program = design, _program(design, format)
        envelope, stated = design.envelope, design.envelope.implementation
        self.ulps: Fraction = stated.ulps if stated else DEFAULT_ULPS
        outputs = self.program.outputs.keys()
        arguments = {*(each.name for each in envelope.variables), *(outputs if len(outputs) > 1 else ())}
        name = _function_name(name, typed.name, arguments | LIBRARY_NAMES | _SELF_TEST_NAMES)
        self._taken = {*arguments, *outputs, name, f"{name}_in_domain", f"{name}_self_test"}
        with self._refusing():
            self.signature = self._signature(name)
            self._context = self._described(domain_test=domain_test)
            self.header = self._file(".h", "model.h.j2")
            self.source = self._source()
            self.subject = design.study.subject(
                self.source, design.dialect, design.interpolation, design.function, design=typed, headers=[self.header]
            )
            self.domain = self._domain() if domain_test else None

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        with self.design.names.as_typed():
            try:
                yield
            except InputError as error:
                raise error if error.file else InputError(error.message, self.design.source.name, 1) from None
            except Unknown as error:
                raise InputError(f"export cannot bound this code ({error})", self.design.source.name, 1) from None

    @property
    def widens_definedness(self) -> bool:
        """Whether the C may have a value where the design has none, as beyond a table's grid."""
        operations = [each.operation for each in self.program.instructions]
        return any(isinstance(it, ops.After) or (isinstance(it, Table) and not it.holds_ends) for it in operations)

    def _signature(self, name: str) -> Signature:
        """The function takes all the parameters, or none."""
        envelope, inputs = self.design.envelope, self.program.inputs
        has_parameters = any(each.name in inputs for each in envelope.parameters)
        taken = [each.name for each in (envelope.variables if has_parameters else envelope.inputs)]
        spare, names = own_format(self.program) or FLOAT64, Names(self._taken)
        signature = Signature(
            name,
            Values.of({it: inputs[it].format if it in inputs else spare for it in taken}, "inputs", names),
            Values.of({it: result_format(each) for it, each in self.program.outputs.items()}, "outputs", names),
        )
        self._taken = names.taken
        return signature

    def _described(self, *, domain_test: bool) -> dict[str, Any]:
        design, envelope, signature = self.design, self.design.envelope, self.signature
        units = {each.name: each.unit for each in envelope.variables} | {it.name: it.unit for it in envelope.outputs}
        formats, macros = {it.name: it.format for it in signature.inputs.values}, Names(self._taken)
        nominal = [
            (macros.new(f"{signature.name[:12]}_{it.name}_nominal".upper()), it.name, formats[it.name], it.nominal)
            for it in envelope.parameters
            if it.name in formats
        ]
        self._taken = macros.taken
        return {
            "signature": signature,
            "name": signature.name,
            "title": envelope.name,
            "version": __version__,
            "origins": [(it.name, sha256(it.content).hexdigest()) for it in (design.source, design.study.source)],
            "units": {name: unit for name, unit in units.items() if unit not in ("", "1")},
            "ranges": [
                [literal(end, each.format).rstrip("f") for end in ends]
                for each, *ends in zip(signature.inputs.values, *inner_box(envelope, signature), strict=True)
            ],
            "where": list(dict.fromkeys(cut.text for cut in envelope.domain.where)),
            "nominal": [(c, name, literal(rounded_constant(it, format), format)) for c, name, format, it in nominal],
            "flags": FLAGS,
            "ulps": f"{float(self.ulps):g}",
            "domain_test": domain_test,
        }

    def _file(self, ending: str, template: str, **context: Any) -> SourceFile:
        return SourceFile(self.signature.name + ending, render(template, **self._context, **context))

    def _source(self) -> SourceFile:
        definitions = Definitions(Names(self._taken))
        body = Body(self.program, {each.name: each.c for each in self.signature.inputs.values}, definitions)
        return self._file(".c", "model.c.j2", definitions=definitions.texts, body=body)

    def _domain(self) -> SourceFile:
        definitions = Definitions(Names(self._taken))
        tests = Tests(self.subject.envelope, self.signature, definitions, self.ulps)
        inside = definitions.names.new("inside")
        return self._file("_domain.c", "domain.c.j2", definitions=definitions.texts, tests=tests, inside=inside)

    def _domain_as_read(self, file: SourceFile) -> Implementation:
        inputs = {each.name: "" for each in self.signature.inputs.values}
        request = ModelRequest(inputs, {f"{self.signature.name}_in_domain": ""}, read_named=lambda _: self.header)
        return Implementation(read_model(file, request).program, FLOAT64, self.ulps)

    def files(self) -> tuple[SourceFile, ...]:
        """All that ships."""
        code, envelope = self.subject.envelope.implementation, self.subject.envelope
        assert code is not None, "C has an implementation"
        with self._refusing(), np.errstate(all="ignore"):
            domain = self._domain_as_read(self.domain) if self.domain else None
            called = replace(code, parameters=frozenset()) if code.parameters else code  # or it is compiled again
            cases = self_test.cases(envelope, self.signature, called, domain)
        tested = self._file("_self_test.c", "self_test.c.j2", cases=cases)
        return self.source, self.header, *filter(None, [self.domain]), tested, self._file(".mk", "build.mk.j2")
