"""Formal derivatives.

The formal derivative is the true one at every point where it is defined and no guard of a switch is 0. What happens
at kinks, jumps and vertical tangents is the kernel's business.
"""

from envelope_cli.expr.functions import FUNCTIONS
from envelope_cli.expr.graph import ONE, ZERO, Node, call, either, linear, make, product, select, total, walk


def derivative(root: Node, name: str, *, both_sides: bool = False) -> Node:
    """The derivative along `name`. With `both_sides`, its value on a switch is either of the branches' derivatives."""
    key = ("derivative", name, both_sides)

    def unknown(node: Node) -> list[Node]:
        return [] if key in node.memo else [arg for arg in node.args if name in arg.free]

    if name not in root.free:
        return ZERO
    for node in walk(root, into=unknown):
        if key not in node.memo:
            slopes = [arg.memo[key] if name in arg.free else ZERO for arg in node.args]
            node.memo[key] = _chain_rule(node, slopes, name, both_sides)
    result: Node = root.memo[key]
    return result


def _chain_rule(node: Node, slopes: list[Node], name: str, both_sides: bool) -> Node:
    def switch(guard: Node, negative: Node, zero: Node, positive: Node) -> Node:
        if both_sides and name in guard.free:
            # Two switches share a choice only if each candidate stands for the same side in both.
            zero = either([negative, zero, positive], (guard.digest, name, zero is negative, zero is positive))
        return select(guard, negative, zero, positive)

    op, args = node.op, node.args
    if op == "var":
        return ONE
    if op == "sum":
        return linear(zip(node.data[1], slopes, strict=True))
    if op == "product":
        powers = dict(zip(args, node.data, strict=True))
        return linear(
            (power, product([*(powers | {base: power - 1}).items(), (slope, 1)]))
            for (base, power), slope in zip(powers.items(), slopes, strict=True)
            if slope is not ZERO
        )
    if op == "pow":
        return node * total([slopes[1] * call("log", args[0]), args[1] * slopes[0] / args[0]])
    if op == "abs":
        return switch(args[0], -slopes[0], slopes[0], slopes[0])
    if op == "max":
        return switch(args[0] - args[1], slopes[1], slopes[0], slopes[0])
    if op == "select":
        return switch(args[0], *slopes[1:])
    if op == "either":
        return either(slopes, (node.digest, name))
    if op == "floor":
        return ZERO
    if op == "d":
        body, along, names = node.data
        pairs = zip(names, slopes, strict=True)
        return total(make("d", args, (body, (*along, other), names)) * slope for other, slope in pairs)
    return FUNCTIONS[op].derivative(args[0], node) * slopes[0]
