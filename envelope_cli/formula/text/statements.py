"""The statements of a model file: what each name in them stands for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import field, replace
from functools import cache, cached_property
from itertools import chain

from envelope_cli.errors import InputError
from envelope_cli.exact.constants import Unknown, satisfies
from envelope_cli.formula.limits import MAX_STEPS, TOO_LARGE
from envelope_cli.formula.program.instructions import Instruction, Place, Program, needed_by
from envelope_cli.formula.program.lowering import conditions_of
from envelope_cli.formula.program.operations import After, Input
from envelope_cli.formula.source import ReadNamed
from envelope_cli.formula.text.builtins import BUILTINS, builtin_name, call_builtin, count_arguments, unknown_function
from envelope_cli.formula.text.compiler import Compiler
from envelope_cli.formula.text.dialects import DIALECTS, PLAIN, Dialect, dialect_advice
from envelope_cli.formula.text.misreadings import require_clear_model, require_enough_digits
from envelope_cli.formula.text.parser import parse_statements
from envelope_cli.formula.text.syntax import Passage, Span, Statement, Syntax, Task, run
from envelope_cli.formula.units.quantity import Quantity
from envelope_cli.formula.units.rules import UnitRules
from envelope_cli.formula.units.unit import PURE, Unit, parse_unit
from envelope_cli.formula.wording import SPELLINGS, listing, shorten, suggestion
from envelope_cli.records import record

_RENAME = "choose another name, here and wherever this new value is meant, or put # before a note"
_WHAT_FOLLOWS = "put # before a note below it, or indent a line that continues it"


@record
class Formula:
    statements: Sequence[Statement]
    outputs: Mapping[str, Statement]
    dialect: Dialect
    variables: Mapping[str, str]  # the producer's numbered variable -> input

    def trees(self) -> Iterator[Syntax]:
        return (tree for statement in self.statements for tree in statement.body.walk())

    @cached_property
    def uses(self) -> Counter[str]:
        """How often each name is used. A use in a helper counts twice, since each call repeats it."""
        helpers = (tree for statement in self.statements if statement.parameters for tree in statement.body.walk())
        return Counter(tree.name for tree in chain(self.trees(), helpers) if tree.kind == "name")


def read_formula(
    passage: Passage,
    inputs: Sequence[str],
    names: Sequence[str],
    dialect: Dialect,
    *,
    by_name: bool = False,
    parameters: Collection[str] = (),
) -> Formula:
    """With `by_name`, each of the output `names` is the assignment of that name. Else the one is the last line."""
    statements = parse_statements(passage, dialect)
    if not statements:
        raise InputError("there is no formula in this file; write one, such as 2*x + 1", passage.file, 1)
    inputs = [*inputs, *(name for name in parameters if all(name != statement.name for statement in statements))]
    outputs = _assignments(statements, names) if by_name else {names[0]: statements[-1]}
    variables = _numbered_variables(statements, outputs.values(), inputs, dialect)
    assigned: set[str] = set()
    for statement in statements:
        name, is_last = statement.name, statement is statements[-1]
        if name in inputs:
            raise statement.error(f"{name} is an input, so it cannot be assigned; {_RENAME}")
        if name in assigned:
            raise statement.error(f"{shorten(name)} is assigned twice; {_RENAME}")
        if not name and by_name:
            raise statement.error("this formula has no name; write name = ..., or indent it if it continues a line")
        if not name and not is_last:
            raise statement.error(
                f"this formula is not the last one, and has no name; {_WHAT_FOLLOWS}, "
                "or write name = ... if a later line uses this one"
            )
        if name in names and not is_last and not by_name:
            raise statement.error(f"{name} is the output, so its assignment must be the last; {_WHAT_FOLLOWS}")
        if statement.body.is_condition and not statement.body.parenthesised:
            raise statement.error("this is a comparison; assign with =, or put it in parentheses to get 1 or 0")
        if len(set(statement.parameters)) < len(statement.parameters):
            raise statement.error(f"{shorten(name)} has two parameters of the same name; rename one")
        assigned.add(name)
    for model in outputs.values():
        for parameter in model.parameters:
            if parameter not in inputs and parameter not in variables:
                raise model.error(f"the parameter {shorten(parameter)} is no input; the inputs are {listing(inputs)}")
    if len(statements) > 1 and not model.name and model.text[0] in "+-−":
        raise model.error(f"this line could continue the one above; indent it if so, else write {names[0]} = ...")
    if not by_name:
        require_clear_model(statements, inputs, names[0])
    require_enough_digits(statements, dialect)
    _limit_expansion(statements)
    return Formula(statements, outputs, dialect, variables)


def _assignments(statements: Sequence[Statement], names: Sequence[str]) -> dict[str, Statement]:
    assigned = {statement.name: statement for statement in statements if statement.name}
    for name in names:
        if name not in assigned:
            advice = suggestion(name, assigned.keys() - {*names}) or f"write {name} = ... for each of {listing(names)}"
            raise statements[-1].error(f"the output {name} is not assigned in this file; {advice}")
    return {name: assigned[name] for name in names}


def _limit_expansion(statements: Sequence[Statement]) -> None:
    """Refuse helpers that call each other too often, before any is written out."""
    sizes: dict[str, int] = {}
    for statement in statements:
        size = sum(1 + (sizes.get(tree.name, 0) if tree.kind == "call" else 0) for tree in statement.body.walk())
        if size > MAX_STEPS:
            raise statement.error(TOO_LARGE)
        sizes[statement.name] = size


def _numbered_variables(
    statements: Sequence[Statement], outputs: Collection[Statement], inputs: Sequence[str], dialect: Dialect
) -> dict[str, str]:
    assigned = {statement.name for statement in statements}
    numbered: dict[str, tuple[int, Syntax]] = {}
    for statement in statements if dialect.variable else ():
        local = statement.parameters if statement not in outputs else ()
        for tree in (*statement.body.walk(), *(statement.head.args if statement.head else ())):
            is_free = tree.kind == "name" and tree.name not in assigned and tree.name not in local
            if is_free and (position := dialect.position(tree.name)) is not None:
                numbered.setdefault(tree.name, (position, tree))
    beyond = [tree for position, tree in numbered.values() if not 0 <= position < len(inputs)]
    if beyond and all(name in inputs for name in numbered):
        return {}  # they can only be the inputs' own names
    span = f"{dialect.variable}{dialect.first} to {dialect.variable}{dialect.first + len(inputs) - 1}"
    if beyond:
        raise beyond[0].error(f"{beyond[0].name} is no input; {dialect.name} numbers {listing(inputs)} from {span}")
    for name, (position, tree) in numbered.items():
        if name in inputs and inputs[position] != name:
            raise tree.error(
                f"{name} could be the input of that name, or {inputs[position]}, since {dialect.name} numbers the "
                f"inputs from {span}; rename the inputs in the spec, and in the formula too if it means them by name"
            )
    return {name: inputs[position] for name, (position, _) in sorted(numbered.items(), key=lambda item: item[1][0])}


@cache
def _dialect_helpers(name: str) -> dict[str, Statement]:
    text = "\n".join(DIALECTS.get(name, PLAIN).helpers)
    return {helper.name: helper for helper in parse_statements(Passage(text, name))}


@record
class _Frame:
    """Where the compiler is: in which statement, and with which arguments if that is a helper function."""

    position: int  # of the statement, which sees only earlier ones; -1 in a dialect's function
    arguments: Mapping[str, tuple[Quantity, str]] = field(default_factory=dict)  # with their texts
    site: Syntax | None = None  # the call in the user's own text that led here


def _input(name: str, unit: Unit) -> Quantity:
    return Quantity(Instruction(Input(name), source=Place(name)), unit)


def _has_value(constant: Instruction) -> bool:
    try:
        return satisfies(conditions_of(constant), {})
    except Unknown:
        return False


class FormulaCompiler(Compiler):
    """Reads a formula as quantities in `units`, or with `plain` as numbers alone."""

    def __init__(
        self,
        formula: Formula,
        units: Mapping[str, Unit],
        read_named: ReadNamed,
        *,
        plain: bool,
        varied: Collection[str] = (),
    ) -> None:
        super().__init__(UnitRules(lenient=False), read_named)
        self.formula, self.units, self.plain = formula, units, plain
        self.plain_units = units if plain else {}
        self.positions = {statement.name: index for index, statement in enumerate(formula.statements)}
        self.frame = _Frame(len(formula.statements) - 1)
        self.inputs = {name: _input(name, PURE if plain else unit) for name, unit in units.items()}
        self.values: dict[int, Quantity] = {}
        self.used: set[int] = set()
        self.varied = varied  # constants that are read as inputs
        self._own_values: dict[str, Quantity] = {}

    def output(self, name: str) -> Quantity:
        """The parameters of an output's own line are the inputs of those names."""
        statement = self.formula.outputs[name]
        position = self.positions[statement.name]
        self.used.add(position)
        if position in self.values:
            return self.values[position]
        self.frame = _Frame(position)
        value = run(self.visit(statement.body))
        if self.formula.uses[statement.name] and not statement.parameters:
            self.values[position] = value
        return value

    def own_value(self, name: str) -> Quantity:
        """What the file assigns to a varied constant."""
        if self.formula.statements[self.positions[name]].parameters:
            raise self.formula.statements[self.positions[name]].error(
                f"{name} is a function here, and a parameter in the spec; rename one"
            )
        run(self._assigned(name))
        return self._own_values[name]

    def _assigned(self, name: str) -> Task[Quantity]:
        position = self.positions[name]
        statement = self.formula.statements[position]
        if position not in self.values:
            caller, self.frame = self.frame, _Frame(position)
            value = yield self.visit(statement.body, in_sum=self.formula.uses[name] == 1)
            self.values[position] = self._varying(statement, value) if name in self.varied else value
            self.frame = caller
        return self.values[position]

    def _varying(self, statement: Statement, value: Quantity) -> Quantity:
        """The input that stands for a constant. It has the constant's unit, and adapts to others as that would."""
        name = statement.name
        if used := sorted(each.operation.name for each in needed_by(value.value) if isinstance(each.operation, Input)):
            if used[0] in self.varied:
                raise statement.error(
                    f"the parameter {name} could vary around its nominal value, or follow the parameter {used[0]}; "
                    f"leave {name} out of the spec's parameters, or multiply it here by a factor of 1 and vary that"
                )
            raise statement.error(f"{name} is a parameter in the spec, but depends on {used[0]}; vary a constant in it")
        if not _has_value(value.value):
            raise statement.error(f"the parameter {name} has no value that can be computed; write it as a number")
        self._own_values[name], self.inputs[name] = value, _input(name, value.unit)
        return replace(value, value=self.inputs[name].value, literal=False, adopted=None)

    def program(self, outputs: Mapping[str, Instruction]) -> Program:
        assignments = {self.formula.statements[at].name: self.values[at].value for at in sorted(self.values)}
        return Program({name: each.value for name, each in self.inputs.items()}, outputs, assignments)

    def unused(self) -> list[Statement]:
        """The statements that the model does not need. Mistakes in them are reported all the same."""
        unused = [index for index in range(len(self.formula.statements)) if index not in self.used]
        for index in unused:
            statement = self.formula.statements[index]
            self.frame = _Frame(index, {name: (_input(name, PURE), name) for name in statement.parameters})
            run(self.visit(statement.body))
        return [self.formula.statements[index] for index in unused]

    def declares(self, name: str) -> bool:
        in_file = self.frame.position >= 0 and (name in self.units or name in self.positions)
        return in_file or name in self.frame.arguments

    def literal_unit(self, text: str) -> Unit:
        unit = parse_unit(text)
        return PURE if self.plain else unit

    def subject(self, tree: Syntax) -> str:
        site = self.frame.site
        return tree.text if not site else site.text if self.frame.position < 0 else f"{tree.text} in {site.text}"

    def operand(self, tree: Syntax) -> str:
        return (
            self.frame.arguments[tree.name][1]
            if tree.kind == "name" and tree.name in self.frame.arguments
            else tree.text
        )

    def source(self, tree: Syntax, operands: tuple[str, ...] = ()) -> Span:
        site = self.frame.site or tree
        return Span(site.passage, site.start, site.end, operands, "" if site is tree else self.subject(tree))

    def error(self, tree: Syntax, message: str) -> InputError:
        return (self.frame.site or tree).error(message)

    def _earlier(self, tree: Syntax) -> Statement:
        position = self.positions[tree.name]
        if position >= self.frame.position:
            raise tree.error(f"{tree.text} is used before it is assigned; assign it on an earlier line")
        self.used.add(position)
        return self.formula.statements[position]

    def named(self, tree: Syntax) -> Task[Quantity]:
        if tree.name in self.frame.arguments:
            return self.frame.arguments[tree.name][0]
        name = self.formula.variables.get(tree.name, tree.name)
        if name in self.units:
            return self.inputs[name]
        if name not in self.positions:
            advice = (
                SPELLINGS.get(name)
                or ("" if self.formula.dialect.name else dialect_advice(name))
                or suggestion(name, [*self.units, *self.positions, "pi"])
                or "assign it on an earlier line, or add it to the spec's inputs"
            )
            raise tree.error(f"unknown name {tree.text} (the inputs are {listing(self.units)}); {advice}")
        statement = self._earlier(tree)
        if statement.parameters:
            raise tree.error(f"{tree.text} is a function; call it, as in {statement.text.partition('=')[0][:80]}")
        return (yield from self._assigned(name))

    def called(self, tree: Syntax) -> Task[Quantity]:
        if tree.kind == "at":
            raise tree.error(f"an operator is missing after {tree.args[0].text}, such as * for a product")
        name, position = builtin_name(tree.name), self.positions.get(tree.name)
        helpers = _dialect_helpers(self.formula.dialect.name)
        if self.frame.position >= 0:
            # A helper that takes a built-in's name may call that built-in.
            is_helper = position is not None and self.formula.statements[position].parameters
            if position is not None and is_helper and not (position == self.frame.position and name in BUILTINS):
                return (yield from self._expand(tree, self._earlier(tree), position))
            if name in helpers:
                return (yield from self._expand(tree, helpers[name], -1))
        if name not in BUILTINS:
            if self.declares(tree.name):
                raise tree.error(f"{shorten(tree.name)} is not a function; write * before ( for a product")
            if advice := dialect_advice(name):
                raise tree.error(f"unknown function {name}; {advice}")
            remedy = f"define it on an earlier line, as in {shorten(tree.name)}(x) = ..."
            raise tree.error(unknown_function(tree.name, [*helpers, *self.positions], remedy))
        return (yield from call_builtin(self, tree))

    def _expand(self, tree: Syntax, helper: Statement, position: int) -> Task[Quantity]:
        count_arguments(tree, len(helper.parameters))
        values = yield from self.visit_all(tree.args)
        arguments = zip(values, map(self.operand, tree.args), strict=True)
        caller = self.frame
        self.frame = _Frame(position, dict(zip(helper.parameters, arguments, strict=True)), caller.site or tree)
        result: Quantity = yield self.visit(helper.body)
        self.frame = caller
        computed = [each.value for each in values if each.value.operands]  # they count even if the helper drops them
        return replace(result, value=self.emit(After(), tree, *computed, result.value)) if computed else result
