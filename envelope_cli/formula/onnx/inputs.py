"""Which of the spec's inputs goes to which column of which input of an ONNX graph."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Collection, Sequence
from itertools import chain
from typing import Any, NamedTuple

from envelope_cli.formula.onnx.tensors import Unsupported
from envelope_cli.formula.wording import listing, shorten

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
        raise Unsupported(
            f"the model's inputs are {listing(feed.name for feed in feeds)}, and the spec's are {listing(names)}:"
            f" {doubt}; give them exactly the same names, in the spec or when you export"
        )
    return in_order


def _completed(feed: Feed, width: int) -> Feed:
    """An open length is 1, but the last one takes what remains of the width."""
    shape = [length or 1 for length in feed.shape]
    if feed.shape[-1:] == (0,):
        shape[-1] = max(width // math.prod(shape), 1)
    return feed._replace(shape=tuple(shape))


def doubt_about_order(in_order: dict[str, list[str]], *, by_elimination: bool = True) -> str:
    """Why the order may not be what the user means: some names suggest a match, and do not confirm this one.

    With `by_elimination`, one tensor may do without a matching name if all the others have one.
    """
    if len(in_order) == 1:
        return ""
    letters = {feed: _letters(feed) for feed in in_order}
    feed_words, own_words = _telling_words(in_order), _telling_words([*chain(*in_order.values())])
    confirmed = set()
    for feed, names in in_order.items():
        for name in names:
            alike = _alike(name, letters) or _alike(own_words[name], feed_words)
            if alike and feed not in alike:
                return f"{shorten(name)} is {shorten(feed)} by its position, but {shorten(alike[0])} by its name"
            if alike == [feed]:
                confirmed.add(feed)
    others = [feed for feed in in_order if feed not in confirmed]
    if confirmed and len(others) > by_elimination:
        return f"some names match, so {listing(others)} may be meant by name or by position"
    numbers = [[int(digits) for digits in re.findall("[0-9]{1,9}", feed)] for feed in others]
    if len({re.sub("[0-9]+", "", feed) for feed in others}) == 1 and numbers != sorted(numbers):
        return "the model's could count in the order of the file or of their numbers"
    return ""


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name[:200].casefold()))


def _telling_words(names: Collection[str]) -> dict[str, str]:
    """The letters of each name without digits or the words that all share: `in` and `out` for T_in and T_out.

    A Greek letter is spelt out.
    """
    spelt = {name: re.sub("[Α-ω]", lambda letter: _spelt(letter[0]), name[:200]) for name in names}
    words = {name: re.findall("[a-z]+|[A-Z]+(?![a-z])|[A-Z][a-z]+", text) for name, text in spelt.items()}
    shared = set.intersection(*map(set, words.values()))
    return {name: _letters("".join(word for word in own if word not in shared)) for name, own in words.items()}


def _spelt(letter: str) -> str:
    return unicodedata.name(letter, "").rpartition(" ")[2].lower()


def _alike(name: str, feeds: dict[str, str]) -> list[str]:
    """The feeds that a name most resembles. A likeness to all of them says nothing."""
    if name in feeds:
        return [name]
    own = _letters(name)
    if same := [feed for feed, letters in feeds.items() if letters == own]:
        return same
    similar = [feed for feed, letters in feeds.items() if _shortens(own, letters) or _shortens(letters, own)]
    return similar if len(similar) < len(feeds) else []


def _shortens(short: str, long: str) -> bool:
    return bool(short) and (long.startswith(short) or (len(short) > 2 and short in long))
