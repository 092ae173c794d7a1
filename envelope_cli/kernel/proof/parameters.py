"""Check a step's parameters against its goal. The reader has checked only their types."""

from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias, TypeVar

from envelope_cli.exact.constants import Point, value_at
from envelope_cli.exact.region import Region, Span
from envelope_cli.expr.graph import Node
from envelope_cli.expr.rational_form import TooLarge, factored
from envelope_cli.kernel.proof.prover import Refused, need, needing

Side: TypeAlias = Literal[-1, 1]
End: TypeAlias = Literal["low", "high"]
# How far an expression is rewritten before it is factored exactly. None takes the product as it stands.
Rewriting: TypeAlias = Literal["plain", "basic", "angles"] | None
Item = TypeVar("Item")
Other = TypeVar("Other")


def constant(value: Node) -> Node:
    """A real number: it has no variable, and is defined."""
    with needing("real-number"):
        return value_at(value, {})


def point_in(region: Region, point: Point) -> Point:
    """A point of the region. Coordinates that are left out are taken near the middle."""
    coordinates = {name: constant(coordinate) for name, coordinate in point.items()}
    with needing("point-in-region"):
        return region.member(coordinates)


def span_of(region: Region, name: str) -> Span:
    need(any(span.name == name for span in region.spans), "input-exists")
    return region.span(name)


def only_input(names: Sequence[str]) -> str:
    need(len(names) == 1, "one-input")
    return names[0]


def item(items: Sequence[Item], index: int) -> Item:
    need(0 <= index < len(items), "index-in-range")
    return items[index]


def paired(items: Sequence[Item], others: Sequence[Other]) -> Iterable[tuple[Item, Other]]:
    need(len(items) == len(others), "one-entry-each")
    return zip(items, others, strict=True)


def label(node: Node) -> str:
    """How a step picks a node of its goal."""
    return node.digest.hex()[:12]


def labelled(nodes: Iterable[Node], wanted: str) -> Node:
    for node in nodes:
        if label(node) == wanted:
            return node
    raise Refused("node-exists")


def as_product(expr: Node, rewriting: Rewriting) -> Node:
    try:
        return factored(expr, rewriting) if rewriting else expr
    except TooLarge:
        raise Refused("small-enough-to-factor") from None
