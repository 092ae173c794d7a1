"""An expression as a network: layers of like units, joined by matrices.

A unit is a curve of one linear form, or the product of two. A linear form is a sum of multiples of the inputs and of
earlier units. Nothing here depends on how the model was written, so text and ONNX give the same layers.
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
from envelope_cli.expr.structure import guard
from envelope_cli.kernel.proof.prover import need
from envelope_cli.run import run_cache

ARGUMENT = var("z")  # of every curve
STEP = select(ARGUMENT, ZERO, either([ZERO, ONE], "step"), ONE)
RAMP = maximum(ARGUMENT, ZERO)
MAX_COLUMNS = 1 << 12
_CURVED = {*FUNCTIONS, "sum", "product", "pow", "abs", "max", "floor"}

# Multiples of columns; the key None stands for the number 1.
Form: TypeAlias = dict[int | None, Fraction]


class Layer(NamedTuple):
    curve: Node | None  # an expression in ARGUMENT, or None for products
    columns: slice  # of its units; the inputs come first
    operands: tuple[list[Form], ...]  # one list for curves and two for products, with a form for each unit


class Layers(NamedTuple):
    inputs: tuple[str, ...]
    hidden: list[Layer]
    output: Form
    columns: int


class _Reader:
    def __init__(self, names: tuple[str, ...]) -> None:
        self.depths = [0] * len(names)
        self.units: list[tuple[Node | None, tuple[Form, ...]]] = []
        self.stems: dict[int, bytes] = {}  # the digest, by the column of a curve
        self._forms: dict[Node, Form] = {var(name): {index: Fraction(1)} for index, name in enumerate(names)}
        self._curves: dict[Node, tuple[Node, Node]] = {}  # node -> (stem, the curve that gives it from the stem)
        self._curve_units: dict[tuple[Node, Node], Form] = {}

    def read(self, root: Node) -> Form:
        for node in walk(root, into=lambda node: node.args if node.free else ()):
            if node.free and node.args:
                self._trace(node)
        return self.form(root)

    def _trace(self, node: Node) -> None:
        """Note if the node depends on the inputs through one stem alone, as z * sigmoid(-z) does through z."""
        moving = [arg for arg in node.args if arg.free]
        if node.op not in _CURVED or (node.op == "sum" and not all(arg in self._curves for arg in moving)):
            return
        stem, *others = dict.fromkeys(map(self._stem, moving))
        if not others or (len(others) == 1 and others[0].args == stem.args and others[0] is -stem):
            self._curves[node] = stem, rebuild(node, [self._curve(arg, stem) for arg in node.args])

    def _stem(self, node: Node) -> Node:
        return self._curves[node][0] if node in self._curves else node if node.free else ZERO

    def _curve(self, node: Node, stem: Node) -> Node:
        """The node as a curve of its own stem, or of the negative of that."""
        curve = self._curves[node][1] if node in self._curves else ARGUMENT if node.free else node
        return curve if self._stem(node) is stem else substitute(curve, {ARGUMENT.data: -ARGUMENT})

    def _depth(self, form: Form) -> int:
        return max([self.depths[column] for column in form if column is not None], default=0)

    def _unit(self, curve: Node | None, *operands: Form) -> Form:
        self.depths.append(1 + max(map(self._depth, operands)))
        self.units.append((curve, operands))
        need(len(self.depths) <= MAX_COLUMNS, "the network is too large")
        return {len(self.depths) - 1: Fraction(1)}

    def _new_curve(self, stem: Node, curve: Node) -> Form:
        unit = self._unit(curve, self.form(stem))
        self.stems[len(self.depths) - 1] = stem.digest
        return unit

    def _curve_unit(self, stem: Node, curve: Node) -> Form:
        if (stem, curve) not in self._curve_units:
            self._curve_units[stem, curve] = self._new_curve(stem, curve)
        return self._curve_units[stem, curve]

    def _times(self, first: Form, second: Form) -> Form:
        if second.keys() <= {None}:
            return _mixed([(second.get(None, Fraction(0)), first)])
        return self._unit(None, first, second)

    def form(self, node: Node) -> Form:
        if node not in self._forms:
            self._forms[node] = self._form(node)
        return self._forms[node]

    def _form(self, node: Node) -> Form:
        op, args = node.op, node.args
        if op == "const":
            return {None: node.data}
        if not node.free:
            return self._curve_unit(ZERO, node)
        if op == "sum":
            return _mixed([(node.data[0], {None: Fraction(1)}), *zip(node.data[1], map(self.form, args), strict=True)])
        if node in self._curves:
            return self._curve_unit(*self._curves[node])
        if op == "product":
            return self._product(node)
        if op == "max":
            return _mixed([(1, self.form(args[1])), (1, self._curve_unit(guard(node), RAMP))])
        if op == "pow":
            return self.form(call("exp", args[1] * call("log", args[0])))
        if op == "select" and set(args[2].args if args[2].op == "either" else args[2:3]) <= {args[1], args[3]}:
            step = self._new_curve(args[0], STEP)  # not shared: another switch may choose otherwise at 0
            rise = self._times(step, self.form(args[3] - args[1]))
            return _mixed([(1, self.form(args[1])), (1, rise)])
        raise Unknown("the expression is no network")

    def _product(self, node: Node) -> Form:
        """Factors with a common stem make one curve."""
        groups: dict[Node, list[tuple[Node, Fraction]]] = {}
        for base, power in zip(node.args, node.data, strict=True):
            groups.setdefault(self._stem(base), []).append((base, power))
        factors = []
        for stem, members in groups.items():
            if len(members) == 1 and members[0][1] == 1:
                factors.append(self.form(members[0][0]))
            else:
                curve = product((self._curve(base, stem), power) for base, power in members)
                factors.append(self._curve_unit(stem, curve))
        return reduce(self._times, sorted(factors, key=self._depth))


def _mixed(parts: list[tuple[Fraction | int, Form]]) -> Form:
    mix: Form = {}
    for weight, form in parts:
        for column, coefficient in form.items():
            term = Fraction(weight) if coefficient == 1 else weight * coefficient
            mix[column] = mix[column] + term if column in mix else term
    return mix


@run_cache(32)
def layers(expr: Node) -> Layers:
    """Wherever the expression and all units are defined, it equals the output, for some choice of the steps at 0.

    Raises Unknown for an expression with an operation that no unit can stand for.
    """
    names = tuple(sorted(expr.free))
    reader = _Reader(names)
    output = reader.read(expr)
    alike: dict[tuple[int, Node | None], list[int]] = {}
    for column, (curve, _) in enumerate(reader.units, len(names)):
        alike.setdefault((reader.depths[column], curve), []).append(column)
    groups = sorted(alike.items(), key=lambda entry: entry[0][0])
    for _, members in groups:  # so that two curves of the same stems get the same matrix
        members.sort(key=lambda column: reader.stems.get(column, b""))
    order = [*range(len(names)), *(column for _, members in groups for column in members)]
    place: dict[int | None, int | None] = {None: None, **{column: index for index, column in enumerate(order)}}

    def renumbered(form: Form) -> Form:
        return {place[column]: weight for column, weight in form.items()}

    hidden, start = [], len(names)
    for (_, curve), members in groups:
        operands = zip(*(reader.units[column - len(names)][1] for column in members), strict=True)
        columns = slice(start, start := start + len(members))
        hidden.append(Layer(curve, columns, tuple(list(map(renumbered, forms)) for forms in operands)))
    return Layers(names, hidden, renumbered(output), len(order))
