"""Phrases shared by the readers' messages."""

import re
from collections.abc import Iterable

LONGEST = 80
FINITE = "a proof needs finite numbers, so write the furthest value that matters"
# What an unknown name may stand for.
SPELLINGS = {
    "e": "write Euler's number as exp(1), and a power of ten without spaces, as in 2e-3",
    "E": "write exp(1) for Euler's number, and if it is a quantity, declare it",
    **dict.fromkeys(["π", "Pi", "PI"], "write the circle's constant as pi"),
    **dict.fromkeys(["inf", "Inf", "infinity", "Infinity", "oo", "nan", "NaN"], FINITE),
}


def shorten(text: str, start: int = 0, end: int | None = None) -> str:
    """`text[start:end]` on one line, with the middle of a long one left out. The time does not depend on its length."""
    end = len(text) if end is None else end
    if end - start > 4 * LONGEST:
        text, start, end = f"{text[start : start + 2 * LONGEST]} ... {text[end - LONGEST : end]}", 0, None
    line = " ".join(text[start:end].split())
    if not line.isprintable():
        line = "".join(character if character.isprintable() else ascii(character)[1:-1] for character in line)
    return line if len(line) <= LONGEST else f"{line[: LONGEST - 30]} ... {line[-25:]}"


def listing(words: Iterable[str], last: str = "and") -> str:
    shown = [shorten(word) for word in words]
    if len(shown) > 20:
        shown = [*shown[:19], f"{len(shown) - 19} more"]
    return f"{', '.join(shown[:-1])} {last} {shown[-1]}" if len(shown) > 1 else "".join(shown)


def folded(name: str) -> str:
    """A name without the differences of case and punctuation that people pass over."""
    return re.sub("[-_/ ]", "", name.casefold())


def suggestion(word: str, known: Iterable[str]) -> str:
    """The question "did you mean ...?" if `word` is a slip of the fingers for exactly one known word, else nothing.

    Mere likeness is not enough: `nonincreasing` is not `increasing`, nor `sqr` `sqrt`, nor `x2` `x`.
    """
    close = {other for other in known if _is_slip(folded(word), folded(other))}
    return f"did you mean {shorten(close.pop())}?" if len(close) == 1 else ""


def _is_slip(typed: str, meant: str) -> bool:
    """Whether they differ by a swapped pair or a doubled letter or, in a long word, by any one letter."""
    short, long = sorted((typed, meant), key=len)
    at = next((at for at, letter in enumerate(short) if letter != long[at]), len(short))
    if short == long or not (short[at : at + 1] + long[at]).isalpha():
        return short == long
    if len(short) < len(long):
        return short[at:] == long[at + 1 :] and (len(long) > 4 or (at > 0 and long[at] == long[at - 1]))
    is_swap = short[at:] == long[at : at + 2][::-1] + long[at + 2 :]
    return is_swap or (len(long) > 5 and short[at + 1 :] == long[at + 1 :])
