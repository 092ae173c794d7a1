"""Phrases shared by the readers' messages."""

from collections.abc import Iterable
from difflib import get_close_matches

LONGEST = 80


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


def suggestion(word: str, known: Iterable[str]) -> str:
    """The question "did you mean ...?", or nothing if no known word is close."""
    spellings = {other[:LONGEST].lower(): other for other in known}
    close = get_close_matches(word[:LONGEST].lower(), spellings, n=1, cutoff=0.7)
    return f"did you mean {shorten(spellings[close[0]])}?" if close else ""
