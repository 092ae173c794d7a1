"""One function of a C file as a program, with the spec's inputs and outputs for its parameters and results."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from pycparser import c_ast

from envelope_cli.errors import InputError
from envelope_cli.formula.c import types
from envelope_cli.formula.c.builds import require_one_reading
from envelope_cli.formula.c.decisions import VOID
from envelope_cli.formula.c.ensembles import restate_ensembles
from envelope_cli.formula.c.limits import MAX_FRAMES, unsupported
from envelope_cli.formula.c.objects import Lvalue, Typed
from envelope_cli.formula.c.preprocessor import Origin, Preprocessor, Token
from envelope_cli.formula.c.statements import Interpreter
from envelope_cli.formula.c.syntax import Syntax, Unit, descendants
from envelope_cli.formula.c.tables import restate_tables
from envelope_cli.formula.c.types import INT, Array, Pointer, Scalar, Struct
from envelope_cli.formula.model import ModelRequest
from envelope_cli.formula.program import operations as ops
from envelope_cli.formula.program.formats import FLOAT32, FLOAT64, FORMATS
from envelope_cli.formula.program.instructions import Instruction, Place, Program
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.wording import listing, shorten

# Testing these needs no warning. The rounding model rules out the builds that define the last two.
_EXPECTED_UNDEFINED = ("__cplusplus", "NDEBUG")


class Function(NamedTuple):
    program: Program
    name: str
    line: int
    helpers: tuple[str, ...]
    variables: dict[str, str]  # the C name of each input and output that has another in the spec -> that
    undefined_macros: tuple[str, ...]  # that a conditional directive tested


class Signature(NamedTuple):
    """The names of a function's numbers. An element of an array has an empty name."""

    inputs: list[str] | None  # None if a pointer brings any number of them
    outputs: list[str]


@contextmanager
def _deep_recursion() -> Iterator[None]:
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(max(before, MAX_FRAMES))
    try:
        yield
    except RecursionError:
        raise InputError("the code is nested too deeply; simplify it") from None
    finally:
        sys.setrecursionlimit(before)


def _holds(condition: str) -> bool:
    """The value of the expression of an `#if`."""
    try:
        unit = Unit([Token(f"int _ = {condition};", Origin("", 1))], "")
        return bool(Interpreter(unit).constant(unit.declarations[0].init))
    except InputError:
        raise InputError("the condition of this #if is not an integer constant") from None


def _parsed(source: SourceFile, request: ModelRequest) -> tuple[Preprocessor, Interpreter]:
    preprocessor = Preprocessor(request.read_named, _holds)
    preprocessor.read(source)
    require_one_reading(preprocessor, source)
    return preprocessor, Interpreter(Unit(preprocessor.output, source.name))


def read_signature(source: SourceFile, request: ModelRequest) -> Signature:
    """The request's outputs are any names that an output might have. The last function with one of them is chosen."""
    with _deep_recursion():
        interpreter = _parsed(source, request)[1]
        named = [name for name in interpreter.functions if name in request.outputs]
        request = replace(request, outputs=dict.fromkeys(named[-1:], ""))
        function = _chosen(interpreter, request)
        try:
            return _Binding(interpreter, request).signature(function)
        except InputError as error:
            raise interpreter.unit.located(error, function) from None


def read_function(source: SourceFile, request: ModelRequest) -> Function:
    with _deep_recursion():
        preprocessor, interpreter = _parsed(source, request)
        function = _chosen(interpreter, request)
        try:
            binding = _Binding(interpreter, request)
            program = binding.program(function)
            for name in request.parameters.keys() - {each.name for each in interpreter.parameters(function)}:
                if name in interpreter.globals or name in preprocessor.macros:
                    raise InputError(f"the constant {name} cannot be varied; make it a parameter of the function")
        except InputError as error:
            raise interpreter.unit.located(error, function) from None
    restate_ensembles(program)
    restate_tables(program, request.ranges)
    name, *helpers = interpreter.called
    macros = tuple(each for each in preprocessor.tested if each not in _EXPECTED_UNDEFINED)
    return Function(program, name, interpreter.unit.origin(function).line, tuple(helpers), binding.variables, macros)


def _chosen(interpreter: Interpreter, request: ModelRequest) -> Syntax:
    functions = {name: each for name, each in interpreter.functions.items() if name != "main"}
    if not functions:
        raise InputError("this file defines no function; give the .c file that has the function's body")
    if request.function and request.function not in functions:
        raise InputError(f"there is no function {shorten(request.function)}; choose {listing(functions, 'or')}")
    named = [name for name in request.outputs if name in functions and len(request.outputs) == 1]
    return functions[request.function or (named or list(functions))[-1]]


def _indexed(function: Syntax) -> set[str]:
    return {it.name.name for it in descendants(function.body) if isinstance(it, c_ast.ArrayRef)}


class _Slot(NamedTuple):
    """A number that the function is given, or gives back."""

    name: str  # by which the spec may know it
    text: str  # as C writes it
    place: Lvalue


class _Binding:
    """A parameter or a member goes by its name. One array may hold the other inputs, and one the outputs."""

    def __init__(self, interpreter: Interpreter, request: ModelRequest) -> None:
        self.interpreter, self.objects, self.request = interpreter, interpreter.objects, request
        self.inputs: dict[str, Instruction] = {}
        self.variables: dict[str, str] = {}

    def _slots(self, name: str, text: str, place: Lvalue) -> Iterator[_Slot]:
        if isinstance(place.type, Struct):
            for position, field in enumerate(place.type.fields):
                yield from self._slots(field, f"{text}.{field}", self.objects.part(place, position))
        elif isinstance(place.type, Scalar) or (
            isinstance(place.type, Array) and isinstance(place.type.element, Scalar)
        ):
            yield _Slot(name, text, place)
        else:
            raise unsupported(f"the type of {shorten(text)}", "pass numbers, or arrays or structs of numbers")

    def _matched(self, slots: Sequence[_Slot], names: Sequence[str], what: str) -> tuple[dict[str, _Slot], list[_Slot]]:
        """The slot of each name that has one, and the slots that are left."""
        found: dict[str, _Slot] = {}
        for slot in slots:
            if slot.name in names and isinstance(slot.place.type, Scalar) and found.setdefault(slot.name, slot) != slot:
                raise InputError(
                    f"both {found[slot.name].text} and {slot.text} may be the {what} {slot.name}; rename one"
                )
        left = [slot for slot in slots if slot not in found.values()]
        rest = [name for name in names if name not in found]
        arrays = [slot for slot in left if isinstance(slot.place.type, Array)]
        if len(arrays) == 1 and isinstance(type := arrays[0].place.type, Array) and type.length == len(rest):
            left.remove(array := arrays[0])
            for position, name in enumerate(rest):
                found[name] = _Slot(name, f"{array.text}[{position}]", self.objects.part(array.place, position))
        return found, left

    def signature(self, function: Syntax) -> Signature:
        def numbers(name: str, type: types.Type) -> list[str]:
            if isinstance(type, Struct):
                return [each for member in type.fields.items() for each in numbers(*member)]
            if isinstance(type, Array):
                return [""] * (type.length or 1)
            return numbers(name, type.target) if isinstance(type, Pointer) else [name] * (type is not None)

        parameters, type_of = self.interpreter.parameters(function), self.interpreter.type
        sources, indexed = self._sources(parameters), _indexed(function)
        inputs = [name for each in sources for name in numbers(each.name, type_of(each.type))]
        outputs = [
            name for each in parameters if each not in sources for name in numbers(each.name, type_of(each.type))
        ]
        returned = type_of(function.decl.type.type)
        if not outputs or not isinstance(returned, Scalar) or returned.is_float:  # else it is likely to be a status
            outputs += numbers(function.decl.name, returned)
        is_open = any(it.name in indexed and not getattr(type_of(it.type), "length", None) for it in sources)
        return Signature(None if is_open else inputs, outputs or [""])

    def program(self, function: Syntax) -> Program:
        interpreter, objects, request = self.interpreter, self.objects, self.request
        inputs, outputs = list(request.inputs), list(request.outputs)
        parameters = interpreter.parameters(function)
        names = {each.name for each in parameters}
        indexed = _indexed(function)
        given: list[_Slot] = []
        results: list[_Slot] = []
        arguments, sources = [], self._sources(parameters)
        for each in parameters:
            type = declared = interpreter.type(each.type)
            is_input = each in sources
            if isinstance(type, Array | Pointer):
                element, length = (type.element, type.length) if isinstance(type, Array) else (type.target, None)
                own = inputs if is_input else outputs
                is_list = isinstance(element, Scalar) and each.name not in own
                if length is None and is_list and (is_input or isinstance(type, Array) or each.name in indexed):
                    length = len([name for name in own if name not in names])
                type = Array(element, length) if length and (length > 1 or each.name not in own) else element
            place = objects.allocate(type)
            (given if is_input else results).extend(self._slots(each.name, each.name, place))
            arguments.append((place, isinstance(declared, Array | Pointer) and not isinstance(type, Array)))
        found, left = self._matched(given, inputs, "input")
        if left:
            raise InputError(
                f"{shorten(function.decl.name)} takes {listing(each.text for each in left)}, which the spec's inputs"
                f" ({listing(inputs)}) do not give; name them alike, or choose another function with --function"
            )
        self._set_inputs(found)
        interpreter.node = c_ast.ID(function.decl.name, function.coord)
        returned = interpreter.call(
            function,
            [Typed(Pointer(it.type), it.address) if by_address else objects.load(it) for it, by_address in arguments],
        )
        values = self._outputs(function, returned, results)
        return Program(self.inputs, {name: interpreter.paths.after_checks(values[name]) for name in outputs})

    def _sources(self, parameters: Sequence[Syntax]) -> list[Syntax]:
        """The parameters that bring inputs: those that are values, const or named like one, or else the first."""

        def is_source(parameter: Syntax) -> bool:
            if not isinstance(self.interpreter.type(node := parameter.type), Array | Pointer):
                return True
            target = node.type if isinstance(node, c_ast.PtrDecl) else node
            return self.interpreter.is_const(target) or parameter.name in self.request.inputs

        first = [each for each in parameters[:1] if each.name not in self.request.outputs]
        return list(filter(is_source, parameters)) or first

    def _set_inputs(self, found: dict[str, _Slot]) -> None:
        """An input that the function does not take is ignored."""
        formats = {name: it.place.type.format for name, it in found.items() if isinstance(it.place.type, Scalar)}
        formats = {name: it if it.name in FORMATS and it.kind != "bool" else INT.format for name, it in formats.items()}
        spare = FLOAT32 if FLOAT32 in formats.values() and FLOAT64 not in formats.values() else FLOAT64
        for name in self.request.inputs:
            self.inputs[name] = Instruction(ops.Input(name), (), formats.get(name, spare), Place(name))
        for name, slot in found.items():
            value = self.inputs[name]
            if slot.place.type is types.TRUTH:  # in the real function, it is true from 1
                value = self.objects.arithmetic.compare(">=", value, self.objects.whole(1).value)
            self.objects.store(slot.place, Typed(INT if value.format is INT.format else slot.place.type, value))
            self.variables |= {slot.text: name} if slot.text != name else {}

    def _outputs(self, function: Syntax, returned: Typed, results: list[_Slot]) -> dict[str, Instruction]:
        """One output that nothing is named like is the return value, or else the only result."""
        interpreter, names = self.interpreter, list(self.request.outputs)
        if isinstance(returned.type, Struct):
            results += self._slots("", "result", Lvalue(*returned))
        found, left = self._matched(results, names, "output")
        missing = [name for name in names if name not in found]
        values = {}
        if len(missing) == 1 and isinstance(returned.type, Scalar):
            if left and not returned.type.is_float and missing[0] != function.decl.name:
                raise InputError(
                    f"the output {missing[0]} may be the integer that {function.decl.name} returns, or {left[0].text};"
                    " name the output like the function or like that parameter"
                )
            values[missing[0]] = returned.value
        elif len(names) == len(missing) == len(left) == 1 and isinstance(left[0].place.type, Scalar):
            found[missing[0]] = left[0]
        elif missing:
            offered = [each.text for each in results] + ["its return value"] * isinstance(returned.type, Scalar)
            raise InputError(
                f"{shorten(function.decl.name)} gives {listing(offered) or 'nothing'}, and not {listing(missing)};"
                " name the outputs like its pointer parameters, or choose another function with --function"
            )
        for name, slot in found.items():
            interpreter.node = c_ast.ID(slot.text, function.coord)
            values[name] = self.objects.load(slot.place).value
            self.variables |= {slot.text: name} if slot.text != name else {}
        flat = {name: interpreter.decisions.flat(value) for name, value in values.items()}
        return {name: self.objects.arithmetic.constant(0, FLOAT64) if it is VOID else it for name, it in flat.items()}
