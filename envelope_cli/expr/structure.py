"""What can be read off a graph: where it may be undefined or not smooth, its switches, and evident signs.

A *switch* (`abs`, `max`, `select`) equals one of its *branches*, according to the sign of its *guard*. Its *switching
surface* is where the guard is 0. An *edge* is where another operation is defined but not analytic, such as a root at 0.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Sequence
from fractions import Fraction
from itertools import chain

from envelope_cli.expr.functions import FUNCTIONS
from envelope_cli.expr.graph import Node, rebuild, walk
from envelope_cli.expr.operations import JUMPS as JUMPS
from envelope_cli.expr.operations import OPERATIONS
from envelope_cli.expr.operations import SWITCHES as SWITCHES
from envelope_cli.expr.operations import UNGUARDED_JUMPS as UNGUARDED_JUMPS
from envelope_cli.expr.rewrite import factors, terms
from envelope_cli.expr.term import ANY, EQ, GE, GT, NE, Condition, Fact, Signs
from envelope_cli.run import run_cache


def operations(root: Node) -> frozenset[str]:
    """The names of the operations in the graph."""
    if "operations" not in root.memo:
        root.memo["operations"] = frozenset(node.op for node in walk(root))
    found: frozenset[str] = root.memo["operations"]
    return found


def has(root: Node, ops: Iterable[str]) -> bool:
    """Whether the graph uses any of these operations."""
    return not operations(root).isdisjoint(ops)


def evaluated(node: Node) -> Sequence[Node]:
    """The arguments that are defined wherever the node is."""
    return node.args[:1] if node.op == "select" else node.args


def guard(switch: Node) -> Node:
    """The expression whose sign picks the branch."""
    return SWITCHES[switch.op].guard(switch)


def branch(switch: Node, sign: int) -> Node:
    """What the switch equals where its guard has this sign."""
    return SWITCHES[switch.op].branch(switch, sign)


@run_cache(4096)
def oriented(expr: Node) -> tuple[Node, int]:
    """The same node for all multiples of an expression, and the sign of the multiple."""
    weight = terms(expr)[0][0] if terms(expr) else Fraction(1)
    return expr / weight, 1 if weight > 0 else -1


def guards(root: Node, ops: Container[str] = SWITCHES) -> list[Node]:
    """The oriented guards that are defined wherever the root is, innermost first."""
    found = (oriented(guard(node))[0] for node in walk(root, into=evaluated) if node.op in ops)
    return list(dict.fromkeys(found))


def assuming(root: Node, test: Node, sign: int) -> Node:
    """What the root equals where the oriented guard `test` has this sign."""
    new: dict[Node, Node] = {}
    for node in walk(root):
        args = [new[arg] for arg in node.args]
        own, direction = oriented(guard(node)) if node.op in SWITCHES else (None, 0)
        if own is not test:
            new[node] = rebuild(node, args)
        else:
            taken = branch(node, sign * direction)
            new[node] = new[taken] if taken in new else -args[0]
    return new[root]


def alternatives(root: Node, test: Node) -> dict[Node, Signs]:
    """Each form that the root takes, with the signs of the guard for which it does."""
    found: dict[Node, Signs] = {}
    for sign in (-1, 0, 1):
        form = assuming(root, test, sign)
        found[form] = found.get(form, frozenset()) | {sign}
    return found


def domain(node: Node) -> list[Condition]:
    """What this one operation needs in order to be defined."""
    return OPERATIONS[node.op].domain(node)


def edges(node: Node) -> list[Condition]:
    """What this one operation needs, where it is defined, in order to be analytic. Switches are left out."""
    closed = [each.fact.expr for each in domain(node) if 0 in each.fact.signs]
    return [Condition(Fact(expr, NE)) for expr in (*closed, *OPERATIONS[node.op].cusps(node))]


def singularities(node: Node) -> list[Condition]:
    """What this one operation needs, where it is defined, in order to be analytic: no switching surface or edge."""
    return [Condition(Fact(guard(node), NE))] if node.op in SWITCHES else edges(node)


def up_to(order: int, own: Callable[[Node], list[Condition]]) -> Callable[[Node], list[Condition]]:
    """Of an operation's edges or singularities, those that matter to derivatives up to this order."""
    return lambda node: [] if OPERATIONS[node.op].is_smooth(node, order) else own(node)


def moving(own: Callable[[Node], list[Condition]], names: Iterable[str]) -> Callable[[Node], list[Condition]]:
    """Of an operation's edges or singularities, those that matter to derivatives along these inputs.

    A fixed base matters under a moving exponent, because the formal derivative takes its logarithm.
    """
    return lambda node: [
        each for each in own(node) if not (node if node.op == "pow" else each.fact.expr).free.isdisjoint(names)
    ]


def conditions(root: Node, own: Callable[[Node], list[Condition]]) -> list[Condition]:
    """Every operation's own conditions, innermost first, each guarded by the branches that lead to it.

    With `domain`, they all hold at a point exactly if the graph is defined there. Each one's expressions are defined
    wherever the earlier ones and its guards hold.
    """
    needs = {node: own(node) for node in walk(root)}
    matters: set[Node] = set()
    for node, found in needs.items():
        if found or not matters.isdisjoint(node.args):
            matters.add(node)
    result: dict[Condition, None] = {}
    seen: set[tuple[Node, tuple[Fact, ...]]] = set()
    stack: list[tuple[Node, tuple[Fact, ...], bool]] = [(root, (), False)]
    while stack:
        node, path, finished = stack.pop()
        if finished:
            result.update(dict.fromkeys(Condition(each.fact, path + each.guards) for each in needs[node]))
        elif node in matters and (node, path) not in seen and (node, ()) not in seen:
            seen.add((node, path))
            stack.append((node, path, True))
            for arg in dict.fromkeys(node.args[1:]) if node.op == "select" else ():
                signs = frozenset(sign for sign in ANY if branch(node, sign) is arg)
                stack.append((arg, (*path, Fact(node.args[0], signs)), False))
            stack += [(arg, path, False) for arg in evaluated(node)]
    return list(result)


def power_signs(base: Signs, exponent: Fraction) -> Signs:
    """The signs of a power, where it is defined."""
    base = base & (NE if exponent < 0 else ANY) & (GE if exponent.denominator != 1 else ANY)
    return frozenset(map(abs, base)) if exponent % 2 == 0 else base


def product_signs(factors: Iterable[Signs]) -> Signs:
    """The signs that a product can have, from those of its factors."""
    result = GT
    for signs in factors:
        result = frozenset(first * second for first in result for second in signs)
    return result


def sum_signs(parts: Iterable[Signs]) -> Signs:
    """The signs that a sum can have, from those of its terms."""
    result = EQ
    for signs in parts:
        pairs = [(first, second) for first in result for second in signs]
        result = ANY if any(a * b < 0 for a, b in pairs) else frozenset(a or b for a, b in pairs)
        if result == ANY:
            break
    return result


def signs_of(value: Fraction) -> Signs:
    return frozenset([int(value > 0) - int(value < 0)])


def evident_signs(root: Node) -> Signs:
    """The signs that the expression can have wherever it is defined, judging by its form alone.

    Theorem: induction over the graph, by the rules of signs and the bounds in the table of functions.
    """
    for node in walk(root, into=lambda node: () if "signs" in node.memo else node.args):
        if "signs" not in node.memo:
            node.memo["signs"] = _evident(node, [arg.memo["signs"] for arg in node.args])
    found: Signs = root.memo["signs"]
    return found


def _outweighed(node: Node) -> Signs:
    """The signs of a sum whose constant outweighs its terms, each a product of things between -1 and 1."""
    offset, weights = node.data
    if any(term.op not in FUNCTIONS and term.op != "product" for term in node.args):
        return ANY
    powers = [part for term in node.args for part in factors(term)[1]]
    functions = [FUNCTIONS.get(base.op) if power > 0 else None for base, power in powers]
    if not all(each and each.bounds in ((-1, 1), (0, 1)) for each in functions) or abs(offset) < sum(map(abs, weights)):
        return ANY
    unreached = abs(offset) > sum(map(abs, weights)) or any(each and each.shape == "rising" for each in functions)
    return signs_of(offset) if unreached else signs_of(offset) | EQ


def _evident(node: Node, args: list[Signs]) -> Signs:
    """The signs that a node can have where it is defined, from its arguments' signs."""
    if node.op == "const":
        return signs_of(node.data)
    if node.op == "sum":
        scaled = (product_signs([signs_of(weight), signs]) for weight, signs in zip(node.data[1], args, strict=True))
        return sum_signs(chain([signs_of(node.data[0])], scaled)) & _outweighed(node)
    if node.op == "product":
        return product_signs(map(power_signs, args, node.data))
    return OPERATIONS[node.op].signs(*args)
