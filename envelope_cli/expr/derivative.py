"""Formal derivatives, and one-sided limits along an input.

The formal derivative applies the chain rule to each branch of a switch. It is the true derivative at every point
where it is defined and no guard of a switch is 0. `kernel.clauses.derivatives` decides the remaining points.
"""

from collections.abc import Collection

from envelope_cli.expr import structure
from envelope_cli.expr.graph import ONE, ZERO, Node, either, rebuild, select, walk
from envelope_cli.expr.operations import OPERATIONS
from envelope_cli.expr.splines import Spline
from envelope_cli.expr.term import GT, LT


def derivative(root: Node, name: str, *, both_sides: bool = False) -> Node:
    """The formal derivative along `name`, or with `both_sides` its `one_sided_limits`."""
    key = ("derivative", name, both_sides)

    def pending(node: Node) -> list[Node]:
        return [] if key in node.memo else [arg for arg in node.args if name in arg.free]

    if name not in root.free:
        return ZERO
    if both_sides and key not in root.memo:
        root.memo[key] = _limits(derivative(root, name), name, _coupled_guards(root))
    for node in walk(root, into=pending):
        if key not in node.memo:
            slopes = [arg.memo[key] if name in arg.free else ZERO for arg in node.args]
            node.memo[key] = OPERATIONS[node.op].derivative(node, slopes, name)
    result: Node = root.memo[key]
    return result


def one_sided_limits(root: Node, name: str) -> Node:
    """An expression whose `either` nodes choose between the left and the right limit along `name`.

    Premises: the root has no `floor` or `d`, and is defined beside the point on that side; the result is defined at
    the point, for every choice.
    Conclusion: the limit from that side exists, and some choice gives it.
    Theorem: every operation but `select` and a stepped table is continuous on its domain. A guard whose limit is not 0
    has the sign of that limit nearby. A guard whose limit is 0 still has one sign on the last part of the way
    (o-minimality), so one branch holds there. If its slope has a limit other than 0, the mean value theorem says which.
    """
    return _limits(root, name, _coupled_guards(root))


def _coupled_guards(root: Node) -> set[Node]:
    """The guards whose branch is worth telling from the side: those of three-way switches, and shared ones.

    Each other switch chooses freely, which is sound too, and is the form that the bounds for networks read.
    """
    switches: dict[Node, list[Node]] = {}
    for node in walk(root) if structure.has(root, ["select"]) else ():
        if node.op in structure.SWITCHES:
            switches.setdefault(structure.oriented(structure.guard(node))[0], []).append(node)
    return {
        guard
        for guard, nodes in switches.items()
        if any(node.op == "select" and (len(nodes) > 1 or node.args[2] not in node.args[1::2]) for node in nodes)
    }


def _limits(root: Node, name: str, coupled: Collection[Node]) -> Node:
    side = either([-ONE, ONE], ("side", name))
    new: dict[Node, Node] = {}

    def limit(expr: Node) -> Node:
        for node in walk(expr, into=lambda node: () if node in new or name not in node.free else node.args):
            if node not in new:
                new[node] = step(node) if name in node.free else node
        return new[expr]

    def step(node: Node) -> Node:
        args = [new[arg] for arg in node.args]
        if node.op == "stepped_table":
            return beside_breaks(node, node.data, args, 0)
        if node.op != "select" or name not in node.args[0].free:
            return rebuild(node, args)
        guard, (guard_limit, negative, zero, positive) = node.args[0], args
        # Two switches share a choice only if each candidate stands for the same sign in both.
        zero = either([negative, zero, positive], (guard.digest, name, zero is negative, zero is positive))
        if coupled and structure.oriented(guard)[0] in coupled:
            zero = select(side * limit(derivative(guard, name)), negative, zero, positive)
        return select(guard_limit, negative, zero, positive)

    def beside_breaks(node: Node, spline: Spline, args: list[Node], index: int) -> Node:
        """Each axis from this one on that jumps is like a switch, between the limits from below and from above."""
        if index == len(args):
            return spline.at(args)
        if not spline.axes[index].jumps or name not in node.args[index].free:
            return beside_breaks(node, spline, args, index + 1)
        below, above = (beside_breaks(node, spline.with_side(index, each), args, index + 1) for each in (-1, 1))
        slope = derivative(node.args[index], name)
        direction = structure.evident_signs(slope)
        if slope.free or direction not in (GT, LT) or structure.has(node.args[index], structure.JUMPS):
            return either([below, above], (node.digest, name, index))
        return (below + above + side * min(direction) * (above - below)) / 2

    return limit(root)
