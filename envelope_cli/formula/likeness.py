"""Whether names that are matched by position look as if they were meant in another order."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from envelope_cli.formula.wording import listing, shorten


class Argument(NamedTuple):
    """What an argument of a call is named after: the name that it is, or the one input that it depends on, or ""."""

    name: str
    is_alone: bool  # it is written as just that name


def misplaced(columns: Sequence[str], names: Sequence[str]) -> tuple[int, int] | None:
    """The position of a name, and of a column that it resembles while neither resembles its own partner.

    An empty name resembles nothing.
    """
    likes = _likenesses(columns, filter(None, names))
    for position, name in enumerate(names):
        if name and columns[position] not in likes[name]:
            for other, column in enumerate(columns):
                if column in likes[name] and names[other] and column not in likes[names[other]]:
                    return position, other
    return None


def mentions(text: str, name: str) -> bool:
    """Whether the name's words stand in the text, in any letter case and with any marks between them."""
    own, words = (" ".join(re.findall(r"[^\W_]+", each.casefold())) for each in (name, text))
    return f" {own} " in f" {words} "


def _likenesses(feeds: Collection[str], names: Iterable[str]) -> dict[str, list[str]]:
    """For each name, the feeds that it most resembles."""
    names, letters = list(names), {feed: _letters(feed) for feed in feeds}
    feed_words, own_words = _telling_words(feeds), _telling_words(names)
    return {name: _alike(name, letters) or _alike(own_words[name], feed_words) for name in names}


def doubt_about_order(in_order: dict[str, list[str]], *, by_elimination: bool = True) -> str:
    """Why the order may not be what the user means: some names suggest a match, and do not confirm this one.

    With `by_elimination`, one tensor may do without a matching name if all the others have one.
    """
    if len(in_order) == 1:
        return ""
    likes, confirmed = _likenesses(in_order, chain(*in_order.values())), set()
    for feed, names in in_order.items():
        for name in names:
            alike = likes[name]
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
    shared = set.intersection(*map(set, words.values() or [[]]))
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
