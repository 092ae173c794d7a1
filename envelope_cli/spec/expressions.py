"""The expressions of a spec: quantities over the inputs, the outputs, references, defined names and points."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise, product

from envelope_cli.errors import InputError
from envelope_cli.exact import constants
from envelope_cli.expr import structure
from envelope_cli.expr.graph import ONE, ZERO, Node, make, select, substitute, true_derivative, var
from envelope_cli.expr.term import ANY, GE, Comparison, Condition, Fact, Term
from envelope_cli.formula.likeness import misplaced
from envelope_cli.formula.limits import size
from envelope_cli.formula.program.formats import BOOL
from envelope_cli.formula.program.instructions import Instruction
from envelope_cli.formula.program.lowering import conditions_of, node_of
from envelope_cli.formula.program.operations import After, Expression, choose, given
from envelope_cli.formula.source import ReadNamed, no_named_files
from envelope_cli.formula.text.builtins import BUILTINS, builtin_name, call_builtin, unknown_function
from envelope_cli.formula.text.compiler import Compiler
from envelope_cli.formula.text.syntax import Syntax, Task, run
from envelope_cli.formula.text.tables import as_argument
from envelope_cli.formula.units.quantity import Doubt, Quantity
from envelope_cli.formula.units.rules import UnitRules
from envelope_cli.formula.units.unit import PURE, Unit, multiply, parse_unit
from envelope_cli.formula.wording import SPELLINGS, listing, shorten, suggestion
from envelope_cli.spec.conditions import Truth, conjunction, disjunction
from envelope_cli.spec.document import Entry
from envelope_cli.spec.envelope import Input, Range, Scope, SpecialPoint, coordinate

MAX_ORDER = 20  # of a derivative


@contextmanager
def placed(entry: Entry) -> Iterator[None]:
    """Give the entry's place to a mistake that has none."""
    try:
        yield
    except InputError as error:
        if error.file is not None:
            raise
        raise entry.error(f"in {shorten(entry.label)}, {error.message}") from None


def is_below(first: Node, second: Node) -> bool:
    try:
        return constants.compare(first, second) < 0
    except constants.Unknown:
        raise InputError("two constants are too close to tell apart; write both in the same way") from None


def free_inputs(box: Mapping[str, Range]) -> list[str]:
    return [name for name, (low, high) in box.items() if is_below(low, high)]


class Expressions(Compiler):
    """Names become known as `values` and `points` are filled in; calls need `domain`."""

    def __init__(
        self, units: Mapping[str, Unit], functions: Collection[str] = (), read_named: ReadNamed = no_named_files
    ) -> None:
        super().__init__(UnitRules(lenient=True), read_named)
        self.units = units
        self.functions = functions  # the outputs, the references and the defined names
        self.values: dict[str, Quantity] = {}  # of the functions
        self.own_inputs: dict[str, Sequence[Input]] = {}  # of the references that do not have the spec's
        self.points: dict[str, str | None] = {}  # the input that the bare name stands for, if there is one
        self.regions: dict[str, Truth] = {}
        self.special_points: dict[str, SpecialPoint] = {}
        self.parameters: dict[str, Unit] = {}
        self.doubts: dict[str, Doubt] = {}  # of parameters with one unit in the model and another here
        self.used_parameters: set[str] = set()
        self.domain = Scope({})

    @property
    def variables(self) -> dict[str, Unit]:
        return {**self.units, **self.parameters}

    def free_inputs(self, scope: Scope) -> list[str]:
        return [name for name in free_inputs(scope.box) if name in self.units]

    def compiled(self, tree: Syntax) -> Quantity:
        if tree.is_condition and not tree.parenthesised:
            raise tree.error(f"{tree.text} is a comparison; use holds, or put it in parentheses to get 1 or 0")
        return run(self.visit(tree))

    def define(self, name: str, quantity: Quantity) -> None:
        """Its conditions are gathered once, and its bare numbers have their unit for good."""
        value = given(quantity.node, conditions_of(quantity.value, self.budget))
        self.values[name] = replace(quantity, value=value, adopted=None)

    def term(self, quantity: Quantity, text: str) -> Term:
        if quantity.unit.is_hidden_ratio:
            quantity = Quantity(self.unit_rules.express(quantity, PURE))
        return self._term(quantity.value, text, quantity.unit)

    def _term(self, value: Instruction, text: str, unit: Unit) -> Term:
        """The condition that a point exists stays only if the point has cancelled out of the value."""
        points = {name.partition(".")[0] for name in node_of(value).free if "." in name}

        def is_needed(fact: Fact) -> bool:
            return fact.signs != ANY or fact.expr.op != "var" or fact.expr.data.partition(".")[0] not in points

        conditions = tuple(each for each in conditions_of(value, self.budget) if is_needed(each.fact))
        return Term(node_of(value), conditions, text, unit.shown)

    def comparisons(self, entry: Entry) -> list[Comparison]:
        """The entry's condition is true exactly where all of these are defined and hold."""
        return list(self.truth(entry).true)

    def truth(self, entry: Entry) -> Truth:
        return run(self._truth(entry, entry.expression))

    def _truth(self, entry: Entry, tree: Syntax) -> Task[Truth]:
        if tree.kind == "name" and tree.name in self.regions:
            return self.regions[tree.name]
        parts: list[Truth] = []
        if tree.kind in ("and", "or", "not"):
            for arg in tree.args:
                parts.append((yield self._truth(entry, arg)))
        else:
            parts += map(Truth.of, self._links(entry, tree))
        if tree.kind == "not":
            return parts[0].negated
        self.budget.spend(sum(len(part.true) + len(part.false) for part in parts))
        join = disjunction if tree.kind == "or" else conjunction
        return join(parts, tree.full_text, f"not ({tree.full_text})")

    def condition(self, tree: Syntax) -> Task[Instruction]:
        """In `where(...)`, a region's name is true inside the region, and false everywhere else."""
        if tree.kind != "name" or tree.name not in self.regions:
            return (yield from super().condition(tree))
        links = self.regions[tree.name].true
        facts = [fact for link in links for fact in (*(each.as_fact for each in link.conditions), link.fact)]
        if any(fact.signs == ANY for fact in facts):
            raise tree.error(f"{tree.text} needs a derivative or a point; write its comparisons out here")
        return self.emit(Expression(choose(facts, ONE, ZERO)), tree, format=BOOL)

    def _links(self, entry: Entry, tree: Syntax) -> list[Comparison]:
        if tree.kind != "compare":
            advice = "compare it with its bound"
            if tree.kind == "name" and not self.declares(tree.name) and self.regions:
                advice = suggestion(tree.name, self.regions) or f"the regions are {listing(self.regions)}"
                raise entry.error(f"unknown region {tree.text}; {advice}")
            if any(part.is_condition for part in tree.walk()):
                advice += f", or for a condition that is to be true, write {tree.text} > 0"
            raise entry.error(f"{entry.label} needs a comparison, but {tree.text} is a value; {advice}")
        if "!=" in tree.operators:
            raise entry.error(f"{entry.label} compares with <, <=, >, >= or ==; for a != b, write not a == b")
        sides = [(side, self.compiled(side)) for side in tree.args]
        links = []
        for relation, ((left_tree, left), (right_tree, right)) in zip(tree.operators, pairwise(sides), strict=True):
            try:
                self.require_alike([left_tree, right_tree], [left, right])
                first, second, unit = self.unit_rules.compare(left, right)
                terms = self._term(first, left_tree.text, unit), self._term(second, right_tree.text, unit)
            except InputError as failure:
                raise self.locate(tree, failure) from None
            links.append(Comparison(terms[0], relation, terms[1]))
        return links

    def constant(self, entry: Entry, like: Quantity, *, difference: bool = False) -> Node:
        """A constant, as a plain number in the unit of `like`."""
        tree = entry.expression
        value = self.compiled(tree)
        with placed(entry):
            conditions = conditions_of(value.value, self.budget)
        if value.node.free or any(fact.expr.free for each in conditions for fact in (each.fact, *each.guards)):
            raise entry.error(f"{tree.text} must be a constant; to bound a region by an expression, use where")
        try:
            if failed := next((each for each in conditions if not constants.satisfies([each], {})), None):
                raise entry.error(f"{failed.subject} is undefined: {failed.problem}")
        except constants.Unknown:
            raise entry.error(f"it cannot be told whether {tree.text} is defined; write it more simply") from None
        if difference:
            value, like = (replace(each, unit=each.unit.difference) for each in (value, like))
        with placed(entry):
            return node_of(self.unit_rules.take_unit(value, like))

    def range(self, entry: Entry, like: Quantity, *, difference: bool = False) -> Range:
        low, high = (self.constant(end, like, difference=difference) for end in entry.pair)
        with placed(entry):
            if is_below(high, low):
                raise entry.error(f"the range of {shorten(entry.label)} is reversed; write its lower end first")
            return low, high if is_below(low, high) else low

    def input(self, name: str) -> Quantity:
        unit = self.units[name] if name in self.units else self.parameters[name]
        return Quantity(given(var(name)), unit, doubt=self.doubts.get(name))

    def declares(self, name: str) -> bool:
        return name in self.units or name in self.parameters or name in self.values or name in self.points

    def named(self, tree: Syntax) -> Task[Quantity]:
        yield from ()
        name = tree.name
        point, _, axis = name.partition(".")
        if name in self.parameters:
            self.used_parameters.add(name)
        if name in self.units or name in self.parameters:
            return self.input(name)
        if name in self.regions:
            raise tree.error(f"{name} is a region; use it as a condition, or write where({name}, 1, 0) for a number")
        if name in self.own_inputs:
            arguments = ", ".join(each.name for each in self.own_inputs[name])
            raise tree.error(f"{name} has inputs of its own; call it with a value for each, as in {name}({arguments})")
        if name in self.values:
            return self.values[name]
        self._refuse_reference(tree)
        if point in self.points:
            axis = axis or self.points[point] or ""
            if axis not in self.units:
                raise tree.error(
                    f"{tree.text} is no coordinate; write {listing((f'{point}.{x}' for x in self.units), 'or')}"
                )
            return self._coordinate(tree, point, axis)
        known = [*self.variables, *self.values, *self.points]
        if not known:
            advice = SPELLINGS.get(name, "write a finite number, or an expression such as pi/2")
            raise tree.error(f"{tree.text} is not a number; {advice}")
        advice = SPELLINGS.get(name) or suggestion(name, known) or f"the names here are {listing(known)}"
        raise tree.error(f"unknown name {tree.text}; {advice}")

    def _refuse_reference(self, tree: Syntax) -> None:
        """For an unknown name that starts with that of a reference."""
        reference = tree.name.partition(".")[0]
        if outputs := [name for name in self.values if name.startswith(f"{reference}.")]:
            raise tree.error(f"{shorten(tree.name)} names no one output of {reference}; write {listing(outputs, 'or')}")

    def _coordinate(self, tree: Syntax, point: str, axis: str) -> Quantity:
        place = var(coordinate(point, axis))
        exists = Condition(Fact(place, ANY), (), tree.text, f"the point {point} must exist")
        found = self.special_points[point]
        narrowed = {name: ends for name, ends in found.across.items() if ends != self.domain.box[name]}
        needed = [exists, *_in_ranges(tree, {name: var(name) for name in narrowed}, narrowed, f"the slices of {point}")]
        if axis in found.across:
            place = var(axis)
        elif axis in found.moving and found.varies_with:
            data = found.kind, found.of.value, found.moving, found.varies_with, found.scope.box[axis]
            place = make("slice_point", (place, *map(var, found.varies_with)), data)
        return Quantity(given(place, needed), self.units[axis])

    def called(self, tree: Syntax) -> Task[Quantity]:
        if tree.kind == "at":
            head, *arguments = tree.args
            if not self.is_derivative(head):
                raise tree.error(f"an operator is missing after {head.text}, such as * for a product")
            return (yield from self._apply(tree, (yield self.visit(head)), arguments))
        if self.is_derivative(tree):
            return (yield from self._derivative(tree))
        if tree.name in self.own_inputs:
            return (yield from self._apply_reference(tree))
        if tree.name in self.values:
            return (yield from self._apply(tree, self.values[tree.name], tree.args))
        self._refuse_reference(tree)
        if builtin_name(tree.name) in BUILTINS:
            return (yield from call_builtin(self, tree))
        if self.declares(tree.name):
            raise tree.error(f"{shorten(tree.name)} cannot be called; write * before ( for a product")
        raise tree.error(unknown_function(tree.name, self.values, "name an expression under define"))

    def is_derivative(self, tree: Syntax) -> bool:
        if tree.name != "d" or "d" not in self.functions:
            return tree.name == "d"
        first, *along = tree.args
        if (
            not along
            or first.kind == "number"
            or any(arg.kind != "name" or arg.name not in self.units for arg in along)
        ):
            return False
        if len(tree.args) != len(self.units) or (first.kind == "name" and first.name in self.functions):
            return True
        raise tree.error(f"{tree.text} could be a derivative or a call of d; rename d")

    def _derivative(self, tree: Syntax) -> Task[Quantity]:
        along = [arg.name for arg in tree.args[1:]]
        if not along or any(arg.kind != "name" or arg.name not in self.variables for arg in tree.args[1:]):
            raise tree.error(f"in {tree.text}, d needs an expression and then inputs: {listing(self.units, 'or')}")
        if len(along) > MAX_ORDER:
            raise tree.error(f"the order of {tree.text} is above the limit of {MAX_ORDER}")
        body = yield self.visit(tree.args[0])
        conditions = list(conditions_of(body.value, self.budget))
        for name, indicator in product(dict.fromkeys(along), filter(None, map(_violation_indicator, conditions))):
            around = Fact(true_derivative(indicator, [name], list(self.variables)), ANY)
            conditions.append(Condition(around, (), tree.text, "the expression must be defined around the place"))
        unit = multiply([(body.unit.difference, 1), *((self.variables[name].difference, -1) for name in along)])
        node = true_derivative(body.node, along, list(self.variables))
        conditions.append(Condition(Fact(node, ANY), (), tree.text, "the derivative must exist"))
        return Quantity(given(node, conditions), unit, loose=True, doubt=body.doubt, multipliers=body.multipliers)

    def _apply(self, tree: Syntax, function: Quantity, arguments: Sequence[Syntax]) -> Task[Quantity]:
        if len(arguments) == 1 and arguments[0].kind == "name" and arguments[0].name in self.points:
            values = [self._coordinate(tree, arguments[0].name, axis) for axis in self.units]
        elif len(arguments) == len(self.units):
            values = yield from self.visit_all(arguments)
        else:
            raise tree.error(f"{tree.text} needs an argument for each input, in this order: {listing(self.units)}")
        place = {
            name: node_of(self.unit_rules.take_unit(value, self.input(name)))
            for name, value in zip(self.units, values, strict=True)
        }
        return self._at(tree, function, values, place, self._inside_domain(tree, place))

    def _apply_reference(self, tree: Syntax) -> Task[Quantity]:
        """A reference with its own inputs is defined only in their ranges."""
        inputs = self.own_inputs[tree.name]
        if len(tree.args) != len(inputs):
            order = listing(each.name for each in inputs)
            raise tree.error(f"{tree.text} needs an argument for each of its inputs, in this order: {order}")
        values = yield from self.visit_all(tree.args)
        own = [each.name for each in inputs]
        names = [as_argument(self, *each).name for each in zip(tree.args, values, strict=True)]
        # Where its inputs are listed as the spec's are, a call that exchanges them is plainly meant, as in f(y, x).
        if (swapped := misplaced(own, names)) and misplaced(own, sorted(names, key=self._rank)):
            position, other = swapped
            raise tree.error(
                f"in {tree.text}, {names[position]} stands for {own[position]} by its position, but for {own[other]} by"
                f" its name; the inputs of {tree.name} are {listing(own)}, so give the arguments in that order, or if"
                " they are, rename those inputs"
            )
        place = {
            each.name: node_of(self.unit_rules.take_unit(value, Quantity(given(var(each.name)), parse_unit(each.unit))))
            for each, value in zip(inputs, values, strict=True)
        }
        inside = _in_ranges(tree, place, {each.name: each.range for each in inputs}, f"the domain of {tree.name}")
        return self._at(tree, self.values[tree.name], values, place, inside)

    def _rank(self, name: str) -> int:
        return list(self.units).index(name) if name in self.units else len(self.units)

    def _at(
        self, tree: Syntax, function: Quantity, values: list[Quantity], place: dict[str, Node], inside: list[Condition]
    ) -> Quantity:
        """The function at the place that these values give, where that is `inside` its domain."""
        conditions = list(_unsettled(tree, inside))
        self.budget.spend(size(function.node))
        conditions += self._moved(conditions_of(function.value, self.budget), place)
        result = given(substitute(function.node, place), conditions)
        return replace(function, value=self.emit(After(), tree, *(each.value for each in values), result), adopted=None)

    def _moved(self, conditions: Iterable[Condition], place: Mapping[str, Node]) -> Iterator[Condition]:
        for condition in conditions:
            self.budget.spend(sum(size(fact.expr) for fact in (condition.fact, *condition.guards)))
            yield condition.at(place)

    def _inside_domain(self, tree: Syntax, place: Mapping[str, Node]) -> list[Condition]:
        """A call is defined only in the domain, where the inputs and every point already lie."""
        origins = {
            name: origin.data.rpartition(".") if origin.op == "var" else ("", "", "")
            for name, node in place.items()
            for origin in [node.args[0] if node.op == "slice_point" else node]
        }
        moved = [name for name, (_, _, axis) in origins.items() if axis != name]
        conditions = _in_ranges(tree, place, {name: self.domain.box[name] for name in moved}, "the domain")
        if moved or self.parameters or len({point for point, _, _ in origins.values()}) > 1:
            for cut in self.domain.where:
                problem = f"its arguments are outside the domain, which needs {cut.text}"
                needed = (*cut.conditions, Condition(cut.fact, (), tree.text, problem))
                conditions += self._moved(needed, place)
        return conditions


def _in_ranges(tree: Syntax, place: Mapping[str, Node], box: Mapping[str, Range], domain: str) -> list[Condition]:
    return [
        Condition(Fact(margin, GE), (), tree.text, f"its argument for {name} is outside {domain}")
        for name, (low, high) in box.items()
        for margin in (place[name] - low, high - place[name])
    ]


def _unsettled(tree: Syntax, conditions: Iterable[Condition]) -> Iterator[Condition]:
    """Those conditions of a call that depend on the place. One that fails everywhere is a mistake in the spec."""
    for condition in conditions:
        try:
            if not constants.satisfies([condition], {}):
                raise tree.error(f"in {tree.text}, {condition.problem}; call it inside the domain, or widen that")
        except constants.Unknown:
            yield condition


def _violation_indicator(condition: Condition) -> Node | None:
    """1 where the condition fails, and 0 elsewhere. It has a derivative only where the condition holds around.

    None for a strict condition on a continuous expression, which holds around every point at which it holds.
    """
    (expr, signs), guards = condition.fact, condition.guards
    is_open = 0 not in signs and not guards and not structure.has(expr, (*structure.JUMPS, "d"))
    if is_open or structure.evident_signs(expr) <= signs:
        return None
    indicator = select(expr, *(ZERO if sign in signs else ONE for sign in sorted(ANY)))
    for guard, taken in reversed(guards):
        indicator = select(guard, *(indicator if sign in taken else ZERO for sign in sorted(ANY)))
    return indicator
