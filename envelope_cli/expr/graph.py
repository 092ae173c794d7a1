"""The expression graph: immutable, shared nodes over exact rationals.

The constructors simplify (`x/x` becomes 1), and guarantee only this: wherever the operation asked for is defined, the
node returned is defined and equal to it. Where a formula is defined *as written* is kept apart, in `term.Term`.

`operations` has what the passes need to know of each operation.

| op | args | data | value |
|---|---|---|---|
| const, var, pi | | Fraction, name, None | |
| sum | terms | (offset, coefficients) | offset + sum of coefficient * term |
| product | bases | exponents | product of base ** exponent; a fractional exponent needs base >= 0 |
| pow | base, exponent | | needs base > 0, or base 0 and exponent > 0 |
| a key of `functions.FUNCTIONS`, abs, floor | argument | | |
| max | two | | |
| select | guard, three branches | | the branch for a negative, zero or positive guard; only it must be defined |
| trees | operands | a `forest.Forest` | the sum of the leaves that the operands reach |
| table, stepped_table | coordinates | `splines.Spline` | the spline's value; a stepped one may jump |
| kernels | coordinates | `kernel_sums.Partial` | a sum of radial kernels, or a partial derivative of it |
| member | coordinates | a `point_sets.PointSet` | 1 if the place is in the set, else -1 |
| either | candidates | tag | one of the candidates, the same one wherever the node recurs |
| d | coordinates | (body, along, names) | the true derivative of body, at names = coordinates |
| crossing, rough_crossing | variables | a `crossings.Crossing` | where its test passes through 0 |
| slice_point | a coordinate's variable, the slice | (kind, body, moving, names, range) | a named point on that slice |
| zero | | (equations, names, box, index) | a coordinate of the only zero of the equations in the box |
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from hashlib import sha256
from operator import attrgetter
from typing import Any, TypeAlias, TypeVar
from weakref import WeakValueDictionary

from envelope_cli.expr.forest import Forest, nearest

T = TypeVar("T")
Operand: TypeAlias = "Node | Fraction | int"
Rational: TypeAlias = Fraction | int

# A rational power with more bits than this stays a product node.
FOLDED_BITS = 1 << 16


class Node:
    """One value. Equal structure means the same object, so `is` compares expressions."""

    __slots__ = ("__weakref__", "args", "data", "digest", "free", "memo", "op")
    op: str
    args: tuple[Node, ...]
    data: Any
    digest: bytes
    free: frozenset[str]
    memo: dict[Any, Any]

    @property
    def rational(self) -> Fraction | None:
        """The value of a `const` node, else None."""
        return self.data if self.op == "const" else None

    def __add__(self, other: Operand) -> Node:
        return linear([(1, self), (1, lift(other))])

    def __sub__(self, other: Operand) -> Node:
        return linear([(1, self), (-1, lift(other))])

    def __rsub__(self, other: Operand) -> Node:
        return lift(other) - self

    def __neg__(self) -> Node:
        return linear([(-1, self)])

    def __mul__(self, other: Operand) -> Node:
        return product([(self, 1), (lift(other), 1)])

    def __truediv__(self, other: Operand) -> Node:
        return product([(self, 1), (lift(other), -1)])

    def __rtruediv__(self, other: Operand) -> Node:
        return lift(other) / self

    def __pow__(self, exponent: Rational) -> Node:
        return product([(self, exponent)])

    __radd__ = __add__
    __rmul__ = __mul__

    def __reduce__(self) -> tuple[Any, ...]:
        nodes = walk(self)
        position = {node: index for index, node in enumerate(nodes)}
        return _unflatten, ([(node.op, [position[arg] for arg in node.args], node.data) for node in nodes],)

    def __repr__(self) -> str:
        return str(self.data) if self.op in ("const", "var") else f"<{self.op} {self.digest.hex()[:6]}>"


_nodes: WeakValueDictionary[bytes, Node] = WeakValueDictionary()


def canonical_text(data: Any) -> str:
    """Text that identifies nodes, numbers and tuples of them, the same in every process."""
    if type(data) is Fraction or type(data) is int:
        return "%x/%x" % data.as_integer_ratio()  # noqa: UP031  # half the time of an f-string
    if isinstance(data, tuple):
        return f"({','.join(map(canonical_text, data))})"
    if isinstance(data, frozenset):
        return canonical_text(tuple(sorted(data)))
    return data.digest.hex() if isinstance(data, Node) else repr(data)


def make(op: str, args: tuple[Node, ...] = (), data: Any = None) -> Node:
    """The node with exactly this structure."""
    digest = sha256(f"{op} {canonical_text(data)} ".encode() + b"".join([arg.digest for arg in args])).digest()
    node = _nodes.get(digest)
    if node is None:
        node = Node()
        node.op, node.args, node.data, node.digest, node.memo = op, args, data, digest, {}
        node.free = frozenset([data]) if op == "var" else frozenset().union(*{arg.free for arg in args})
        _nodes[digest] = node
    return node


def _unflatten(rows: list[tuple[str, list[int], Any]]) -> Node:
    nodes: list[Node] = []
    for op, args, data in rows:
        nodes.append(make(op, tuple(nodes[index] for index in args), data))
    return nodes[-1]


def _fraction(value: Rational) -> Fraction:
    return value if type(value) is Fraction else Fraction(value)


def const(value: Rational) -> Node:
    return make("const", (), _fraction(value))


def var(name: str) -> Node:
    return make("var", (), name)


def lift(value: Operand) -> Node:
    return value if isinstance(value, Node) else const(value)


ZERO, ONE, PI = const(0), const(1), make("pi")


def _by_digest(entry: tuple[Node, Any]) -> bytes:
    return entry[0].digest


def linear(terms: Iterable[tuple[Rational, Node]], offset: Rational = 0) -> Node:
    """offset + the sum of coefficient * term. Build a long sum in one call: each call copies its terms."""
    weights: dict[Node, Rational] = {}
    for weight, term in terms:
        if term.op == "const":
            offset += weight * term.data
        elif term.op == "sum":
            offset += weight * term.data[0]
            for inner, part in zip(term.data[1], term.args, strict=True):
                scaled = inner if weight == 1 else weight * inner
                weights[part] = weights[part] + scaled if part in weights else scaled
        else:
            weights[term] = weights[term] + weight if term in weights else weight
    kept = sorted([entry for entry in weights.items() if entry[1]], key=_by_digest)
    if not kept:
        return const(offset)
    if len(kept) == 1 and kept[0][1] == 1 and not offset:
        return kept[0][0]
    parts, coefficients = zip(*kept, strict=True)
    return make("sum", parts, (_fraction(offset), tuple(map(_fraction, coefficients))))


def total(terms: Iterable[Node]) -> Node:
    return linear((1, term) for term in terms)


def _foldable(base: Fraction, exponent: Rational) -> bool:
    size = max(base.numerator.bit_length(), base.denominator.bit_length())
    return (base != 0 or exponent > 0) and (exponent in (1, -1) or (size - 1) * abs(int(exponent)) <= FOLDED_BITS)


def product(factors: Iterable[tuple[Node, Rational]]) -> Node:
    """The product of base ** exponent, with 0 ** 0 = 1."""
    scale: Rational = 1
    powers: dict[Node, Rational] = {}
    pending = list(factors)
    while pending:
        base, exponent = pending.pop()
        whole = exponent.denominator == 1
        if base is ONE or not exponent:
            continue
        if base is ZERO and exponent > 0:
            return ZERO
        if whole and base.op == "const" and _foldable(base.data, exponent):
            factor = base.data if exponent == 1 else base.data ** int(exponent)
            scale = factor if scale == 1 else scale * factor
        elif whole and base.op == "sum" and len(base.args) == 1 and not base.data[0]:
            pending += [(const(base.data[1][0]), exponent), (base.args[0], exponent)]
        elif base.op == "product" and (whole or (len(base.args) == 1 and base.data[0].denominator != 1)):
            pending += [
                (inner, power if exponent == 1 else power * exponent)
                for inner, power in zip(base.args, base.data, strict=True)
            ]
        else:
            powers[base] = powers[base] + exponent if base in powers else exponent
    kept = sorted([entry for entry in powers.items() if entry[1]], key=_by_digest)
    if not kept:
        return const(scale)
    if len(kept) == 1 and kept[0][1] == 1:
        node = kept[0][0]
    else:
        node = make("product", tuple(base for base, _ in kept), tuple(_fraction(power) for _, power in kept))
    return node if scale == 1 else linear([(scale, node)])


def real_power(base: Node, exponent: Node) -> Node:
    if exponent.op == "const":
        return product([(base, exponent.data)])
    return ONE if base is ONE else make("pow", (base, exponent))


def call(name: str, argument: Node) -> Node:
    """One of `functions.FUNCTIONS`."""
    return make(name, (argument,))


def absolute(argument: Node) -> Node:
    return const(abs(argument.data)) if argument.op == "const" else make("abs", (argument,))


def floor(argument: Node) -> Node:
    return const(argument.data // 1) if argument.op == "const" else make("floor", (argument,))


def maximum(first: Node, second: Node) -> Node:
    if first.op == second.op == "const":
        return const(max(first.data, second.data))
    return first if first is second else make("max", (first, second))


def minimum(first: Node, second: Node) -> Node:
    return -maximum(-first, -second)


def select(guard: Node, negative: Node, zero: Node, positive: Node) -> Node:
    if guard.op == "const":
        return negative if guard.data < 0 else positive if guard.data > 0 else zero
    return zero if negative is zero is positive else make("select", (guard, negative, zero, positive))


def trees(forest: Forest, operands: Sequence[Node]) -> Node:
    if all(each.op == "const" for each in operands):
        point = [nearest(each.data) for each in operands]
        return const(forest.exact_least(point, point))
    return make("trees", tuple(operands), forest)


def either(candidates: Sequence[Node], tag: Any) -> Node:
    distinct = tuple(dict.fromkeys(candidates))
    return distinct[0] if len(distinct) == 1 else make("either", distinct, tag)


def true_derivative(body: Node, along: Sequence[str], inputs: Sequence[str]) -> Node:
    """The spec's `d(body, *along)`. Substituting for the inputs moves the place where it is taken."""
    others = sorted(body.free.difference(inputs))
    names = (*inputs, *others)
    return make("d", tuple(map(var, names)), (body, tuple(along), names))


def rebuild(node: Node, args: Sequence[Node]) -> Node:
    """The operation of `node` on other arguments."""
    if all(new is old for new, old in zip(args, node.args, strict=True)):
        return node
    if node.op == "sum":
        return linear(zip(node.data[1], args, strict=True), node.data[0])
    if node.op == "product":
        return product(zip(args, node.data, strict=True))
    if node.op == "either":
        return either(args, (node.digest,))
    if node.op == "trees":
        return trees(node.data, args)
    if node.op in ("table", "stepped_table"):
        folded: Node = node.data.at(args)
        return folded
    builder = _BUILDERS.get(node.op)
    return builder(*args) if builder else make(node.op, tuple(args), node.data)


_BUILDERS: dict[str, Callable[..., Node]] = {
    "pow": real_power,
    "abs": absolute,
    "floor": floor,
    "max": maximum,
    "select": select,
}


def post_order(roots: Sequence[T], below: Callable[[T], Sequence[T]]) -> list[T]:
    """Everything under the roots, once, each after what is `below` it. Of that, the last comes first."""
    order: list[T] = []
    seen: set[T] = set()
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        item, finished = stack.pop()
        if finished:
            order.append(item)
        elif item not in seen:
            seen.add(item)
            stack.append((item, True))
            stack += [(each, False) for each in below(item) if each not in seen]
    return order


def walk(*roots: Node, into: Callable[[Node], Sequence[Node]] | None = None) -> list[Node]:
    """Every node under the roots, once, arguments first. `into` chooses the arguments to visit."""
    return post_order(roots, into or attrgetter("args"))


def transform(root: Node, change: Callable[[Node], Node]) -> Node:
    """Rebuild the graph from the leaves up, passing each rebuilt node through `change`."""
    new: dict[Node, Node] = {}
    for node in walk(root):
        new[node] = change(rebuild(node, [new[arg] for arg in node.args]))
    return new[root]


def replace(root: Node, replacements: Mapping[Node, Node]) -> Node:
    """Replace nodes, all at once."""
    new = dict(replacements)
    for node in walk(root, into=lambda node: () if node in replacements else node.args):
        if node not in new:
            new[node] = rebuild(node, [new[arg] for arg in node.args])
    return new[root]


def substitute(root: Node, values: Mapping[str, Node]) -> Node:
    """Replace variables, all at once."""
    changed = {var(name): values[name] for name in root.free if name in values}
    changed = {old: new for old, new in changed.items() if new is not old}
    return replace(root, changed) if changed else root
