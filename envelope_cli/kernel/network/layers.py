"""An expression as a network: layers of like units, joined by matrices.

A unit is an activation of one linear form, or the product of two. An activation is any function of one argument, its
pre-activation. A linear form is a sum of multiples of the inputs and of earlier units. Nothing here depends on how the
model was written, so text, ONNX and the derivatives of either all give layers.
"""

from __future__ import annotations

from fractions import Fraction
from functools import reduce
from typing import NamedTuple, TypeAlias

from envelope_cli.exact.constants import Unknown
from envelope_cli.expr.functions import FUNCTIONS
from envelope_cli.expr.graph import (
    ONE,
    ZERO,
    Node,
    call,
    either,
    maximum,
    product,
    rebuild,
    select,
    substitute,
    var,
    walk,
)
from envelope_cli.expr.splines import TABLES
from envelope_cli.expr.structure import guard
from envelope_cli.kernel.proof.prover import need
from envelope_cli.run import run_cache

ARGUMENT = var("z")  # of every activation
STEP = select(ARGUMENT, ZERO, either([ZERO, ONE], "step"), ONE)
RAMP = maximum(ARGUMENT, ZERO)
SHARE = either([ZERO, ARGUMENT], "share")  # of the argument: any value from 0 to it
MAX_COLUMNS = 1 << 12
_LOOKUPS = (*TABLES, "trees")
_IN_ACTIVATIONS = {*FUNCTIONS, "sum", "product", "pow", "abs", "max", "floor"}

# Multiples of columns; the key None stands for the number 1.
Form: TypeAlias = dict[int | None, Fraction]


class Layer(NamedTuple):
    activation: Node | None  # an expression in ARGUMENT, or None for products
    columns: slice  # of its units; the inputs come first, and then the lookups
    operands: tuple[list[Form], ...]  # one list for activations and two for products, with a form for each unit


class Layers(NamedTuple):
    inputs: tuple[str, ...]
    hidden: list[Layer]
    output: Form
    columns: int
    lookups: tuple[Node, ...] = ()  # tables and ensembles, each of which is enclosed as a whole


class Units:
    """A network as it is built. Each unit takes the next column, after those of the inputs and the lookups."""

    def __init__(self, inputs: tuple[str, ...], lookups: tuple[Node, ...] = ()) -> None:
        self.inputs, self.lookups, self.first = inputs, lookups, len(inputs) + len(lookups)
        self.depths = [0] * self.first
        self.units: list[tuple[Node | None, tuple[Form, ...]]] = []
        self.arguments: dict[int, bytes] = {}  # the digest, by the column of an activation

    def depth(self, form: Form) -> int:
        return max([self.depths[column] for column in form if column is not None], default=0)

    def unit(self, activation: Node | None, *operands: Form) -> Form:
        self.depths.append(1 + max(map(self.depth, operands)))
        self.units.append((activation, operands))
        need(len(self.depths) <= MAX_COLUMNS, "network-small-enough")
        return {len(self.depths) - 1: Fraction(1)}

    def in_layers(self, output: Form) -> Layers:
        """Like units of one depth make a layer."""
        alike: dict[tuple[int, Node | None], list[int]] = {}
        for column, (activation, _) in enumerate(self.units, self.first):
            alike.setdefault((self.depths[column], activation), []).append(column)
        groups = sorted(alike.items(), key=lambda entry: entry[0][0])
        for _, members in groups:  # so that two activations of the same arguments get the same matrix
            members.sort(key=lambda column: self.arguments.get(column, b""))
        order = [*range(self.first), *(column for _, members in groups for column in members)]
        place: dict[int | None, int | None] = {None: None, **{column: index for index, column in enumerate(order)}}

        def renumbered(form: Form) -> Form:
            return {place[column]: weight for column, weight in form.items()}

        hidden, start = [], self.first
        for (_, activation), members in groups:
            operands = zip(*(self.units[column - self.first][1] for column in members), strict=True)
            columns = slice(start, start := start + len(members))
            hidden.append(Layer(activation, columns, tuple(list(map(renumbered, forms)) for forms in operands)))
        return Layers(self.inputs, hidden, renumbered(output), len(order), self.lookups)


class _Reader(Units):
    def __init__(self, names: tuple[str, ...], lookups: tuple[Node, ...]) -> None:
        super().__init__(names, lookups)
        leaves = (*map(var, names), *lookups)
        self._forms: dict[Node, Form] = {leaf: {index: Fraction(1)} for index, leaf in enumerate(leaves)}
        self._activations: dict[Node, tuple[Node, Node]] = {}  # node -> (its argument, the activation that gives it)
        self._activation_units: dict[tuple[Node, Node], Form] = {}

    def read(self, root: Node) -> Form:
        for node in walk(root, into=_operands):
            if node.free and node.args:
                self._trace(node)
        return self.form(root)

    def _trace(self, node: Node) -> None:
        """Note if the node depends on the inputs through one argument alone, as z * sigmoid(-z) does through z."""
        moving = [arg for arg in node.args if arg.free]
        if node.op not in _IN_ACTIVATIONS or (node.op == "sum" and not all(arg in self._activations for arg in moving)):
            return
        # Of z and -z, the one that stands bare is the argument, so that like units get one activation.
        argument, *others = dict.fromkeys(map(self._argument, sorted(moving, key=self._activations.__contains__)))
        if not others or (len(others) == 1 and others[0].args == argument.args and others[0] is -argument):
            self._activations[node] = argument, rebuild(node, [self._activation(arg, argument) for arg in node.args])

    def _argument(self, node: Node) -> Node:
        return self._activations[node][0] if node in self._activations else node if node.free else ZERO

    def _activation(self, node: Node, argument: Node) -> Node:
        """The node as an activation of its own argument, or of the negative of that."""
        activation = self._activations[node][1] if node in self._activations else ARGUMENT if node.free else node
        return activation if self._argument(node) is argument else substitute(activation, {ARGUMENT.data: -ARGUMENT})

    def _new_activation(self, argument: Node, activation: Node) -> Form:
        unit = self.unit(activation, self.form(argument))
        self.arguments[len(self.depths) - 1] = argument.digest
        return unit

    def _activation_unit(self, argument: Node, activation: Node) -> Form:
        if (argument, activation) not in self._activation_units:
            self._activation_units[argument, activation] = self._new_activation(argument, activation)
        return self._activation_units[argument, activation]

    def _times(self, first: Form, second: Form) -> Form:
        if second.keys() <= {None}:
            return combination([(second.get(None, Fraction(0)), first)])
        return self.unit(None, first, second)

    def form(self, node: Node) -> Form:
        if node not in self._forms:
            self._forms[node] = self._form(node)
        return self._forms[node]

    def _form(self, node: Node) -> Form:
        op, args = node.op, node.args
        if op == "const":
            return {None: node.data}
        if not node.free:
            return self._activation_unit(ZERO, node)
        if op == "sum":
            return combination(
                [(node.data[0], {None: Fraction(1)}), *zip(node.data[1], map(self.form, args), strict=True)]
            )
        if node in self._activations:
            return self._activation_unit(*self._activations[node])
        if op == "product":
            return self._product(node)
        if op == "max":
            return combination([(1, self.form(args[1])), (1, self._activation_unit(guard(node), RAMP))])
        if op == "pow":
            return self.form(call("exp", args[1] * call("log", args[0])))
        if op == "select" and set(args[2].args if args[2].op == "either" else args[2:3]) <= {args[1], args[3]}:
            step = self._new_activation(args[0], STEP)  # not shared: another switch may choose otherwise at 0
            rise = self._times(step, self.form(args[3] - args[1]))
            return combination([(1, self.form(args[1])), (1, rise)])
        raise Unknown("the expression is no network")

    def _product(self, node: Node) -> Form:
        """Factors with a common argument make one activation."""
        groups: dict[Node, list[tuple[Node, Fraction]]] = {}
        for base, power in zip(node.args, node.data, strict=True):
            groups.setdefault(self._argument(base), []).append((base, power))
        factors = []
        for argument, members in groups.items():
            if len(members) == 1 and members[0][1] == 1:
                factors.append(self.form(members[0][0]))
            else:
                activation = product((self._activation(base, argument), power) for base, power in members)
                factors.append(self._activation_unit(argument, activation))
        return reduce(self._times, sorted(factors, key=self.depth))


def _operands(node: Node) -> tuple[Node, ...]:
    return node.args if node.free and node.op not in _LOOKUPS else ()


def combination(parts: list[tuple[Fraction | int, Form]]) -> Form:
    combined: Form = {}
    for weight, form in parts:
        for column, coefficient in form.items():
            term = Fraction(weight) if coefficient == 1 else weight * coefficient
            combined[column] = combined[column] + term if column in combined else term
    return combined


@run_cache(32)
def layers(expr: Node) -> Layers:
    """Wherever the expression and all units are defined, it equals the output, for some choice of the steps at 0.

    Raises Unknown for an expression with an operation that no unit can stand for.
    """
    lookups = (node for node in walk(expr, into=_operands) if node.free and node.op in _LOOKUPS)
    reader = _Reader(tuple(sorted(expr.free)), tuple(lookups))
    return reader.in_layers(reader.read(expr))
