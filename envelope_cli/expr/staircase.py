"""Functions of one argument, written out as switches."""

from collections.abc import Sequence

from envelope_cli.expr.graph import Node, const, select, walk


def piecewise(place: Node, cuts: Sequence[Node], at_cuts: Sequence[Node], beside: Sequence[Node]) -> Node:
    """The value at each of the rising cuts, and before, between and after them."""
    if not cuts:
        return beside[0]
    middle = len(cuts) // 2
    below = piecewise(place, cuts[:middle], at_cuts[:middle], beside[: middle + 1])
    above = piecewise(place, cuts[middle + 1 :], at_cuts[middle + 1 :], beside[middle + 1 :])
    return select(place - cuts[middle], below, at_cuts[middle], above)


def staircase(argument: Node, low: int, high: int) -> Node:
    """Equal to `floor(argument)` where `low <= argument < high + 1`."""
    levels = [const(level) for level in range(low, high + 1)]
    return piecewise(argument, levels[1:], levels[1:], levels)


def as_staircase(node: Node) -> tuple[Node, int, int] | None:
    """The arguments for which `staircase` gives this node, if it is one."""
    if node.op != "select" or node.args[2].op != "const":
        return None
    parts = walk(node, into=lambda part: part.args[1:] if part.op == "select" else ())
    levels = [part.data for part in parts if part.op == "const"]
    low = int(min(levels))
    found = node.args[0] + node.args[2], low, low + len(levels) - 1
    return found if staircase(*found) is node else None
