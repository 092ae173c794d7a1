"""Which of the spec's inputs goes to which column of which input of an ONNX graph."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from envelope_cli.formula.likeness import doubt_about_order
from envelope_cli.formula.onnx.tensors import Unsupported
from envelope_cli.formula.wording import listing
from envelope_cli.guards import refuse

MAX_RANK = 8
MAX_SEPARATE_INPUTS = 2_000


class Feed(NamedTuple):
    """An input of the graph."""

    name: str
    element_type: int
    shape: tuple[int, ...]  # for a batch of one row; a length that the file leaves open is 0
    rows: int = 1  # the length that the file gives to the first of several axes

    @property
    def width(self) -> int:
        return math.prod(self.shape)


def feeds_of(graph: Any) -> list[Feed]:
    weights = {tensor.name for tensor in graph.initializer}
    tensors = [(each.name, each.type.tensor_type) for each in graph.input if each.name not in weights]
    return [Feed(str(name), tensor.elem_type, _shape(tensor), _rows(tensor)) for name, tensor in tensors]


def _shape(tensor: Any) -> tuple[int, ...]:
    """The first of several axes counts rows, and so does a lone axis of open length."""
    if not tensor.HasField("shape"):
        return 1, 0
    lengths = [max(axis.dim_value, 0) for axis in tensor.shape.dim[: MAX_RANK + 1]]
    return (1, *lengths[1:]) if len(lengths) > 1 else tuple(length or 1 for length in lengths)


def _rows(tensor: Any) -> int:
    return max(int(tensor.shape.dim[0].dim_value), 1) if len(tensor.shape.dim) > 1 else 1


def assign_inputs(feeds: Sequence[Feed], names: Sequence[str]) -> dict[Feed, list[str]]:
    """The names that fill each feed, whose shape is then complete: by name if all match, else in order."""
    if len(feeds) > MAX_SEPARATE_INPUTS or any(len(feed.shape) > MAX_RANK for feed in feeds):
        raise Unsupported("the model has too many separate inputs or axes; export it with one input of shape [N, k]")
    if len({feed.name for feed in feeds}) < len(feeds):
        raise Unsupported("two inputs of the model have the same name; export it again")
    feeds = [_completed(feed, len(names) if len(feeds) == 1 else 1) for feed in feeds]
    if sum(feed.rows * feed.width for feed in feeds) == len(names):  # no axis is a batch, as in a column [k, 1]
        feeds = [feed._replace(shape=(feed.rows, *feed.shape[1:])) if feed.rows > 1 else feed for feed in feeds]
    if (width := sum(feed.width for feed in feeds)) != len(names):
        raise Unsupported(
            f"the model takes {width} inputs, but the spec has {len(names)} ({listing(names)});"
            " list the spec's inputs in the order of the model's columns"
        )
    if {feed.name for feed in feeds} == set(names):
        return {feed: [feed.name] for feed in feeds}
    remaining = iter(names)
    in_order = {feed: [next(remaining) for _ in range(feed.width)] for feed in feeds}
    if doubt := doubt_about_order({feed.name: filling for feed, filling in in_order.items()}):
        refuse(
            Unsupported(
                f"the model's inputs are {listing(feed.name for feed in feeds)}, and the spec's are {listing(names)}:"
                f" {doubt}; give them exactly the same names, in the spec or when you export"
            ),
            reading="the spec's inputs go to the model's by position",
        )
    return in_order


def _completed(feed: Feed, width: int) -> Feed:
    """An open length is 1, but the last one takes what remains of the width."""
    shape = [length or 1 for length in feed.shape]
    if feed.shape[-1:] == (0,):
        shape[-1] = max(width // math.prod(shape), 1)
    return feed._replace(shape=tuple(shape))
