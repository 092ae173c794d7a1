"""A file must give the same code whichever macros the compiler predefines, since each predefines some."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from envelope_cli.errors import InputError
from envelope_cli.formula.c import types
from envelope_cli.formula.c.preprocessor import Preprocessor, Token
from envelope_cli.formula.c.syntax import without_attributes
from envelope_cli.formula.program.formats import rounded_number
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.wording import shorten

MAX_BUILDS = 64
_HINTS = {"inline", "restrict", "register", "__forceinline"}


def _meaning(tokens: Sequence[Token]) -> list[object]:
    """The tokens without hints to the compiler. A number stands for its type and value, in brackets or not."""
    found: list[object] = []
    for token in without_attributes(tokens):
        word: object = token.text
        if token.text.lstrip(".")[:1].isdigit():
            with suppress(InputError):
                type, value = types.literal(token.text)
                word = type, rounded_number(value, type.format) if type.is_float else value
        if word == ")" and found[-2:-1] == ["("] and isinstance(found[-1], tuple):
            del found[-2]
        elif word not in _HINTS:
            found.append(word)
    return found


def require_one_reading(usual: Preprocessor, source: SourceFile) -> None:
    """Read the file again for each choice of the macros that are up to the compiler. `#error` rules a choice out."""
    meaning = _meaning(usual.output) if usual.up_to_compiler else []
    builds, seen = [usual], {usual.flipped}
    for build in builds:
        for name, origin in build.up_to_compiler.items():
            if (flipped := build.flipped | {name}) in seen:
                continue
            seen.add(flipped)
            if len(seen) > MAX_BUILDS:
                raise origin.error(
                    f"the compiler's own macros give more than {MAX_BUILDS} builds of this file; check a file that"
                    " has a #define or an #undef for each, and then includes this one"
                )
            builds.append(other := Preprocessor(usual.read_named, usual.evaluate, flipped))
            try:
                other.read(source)
                is_same = _meaning(other.output) == meaning
            except InputError as error:
                is_same = error.message.startswith("#error")
            if not is_same and name.startswith("M_"):
                raise origin.error(
                    f"math.h defines {name} in some builds, and in others this file gives different code;"
                    " use a name of your own for the constant"
                )
            if not is_same:
                raise origin.error(
                    f"the code is one thing if the compiler defines {shorten(name)}, and another if not; check a file"
                    " that has a #define or an #undef for it, as fits your compiler, and then includes this one"
                )
