"""The constant arrays and helper functions of a C file."""

from collections.abc import Callable, Hashable

import numpy as np

from envelope_cli.codegen.syntax import Names, c_type, literal, part, suffix
from envelope_cli.formula.program.formats import Format
from envelope_cli.kernel.rounding import values


class Definitions:
    """What stands in a file before its functions."""

    def __init__(self, names: Names) -> None:
        self.names = names
        self.texts: list[str] = []
        self._known: dict[Hashable, str] = {}

    def define(self, key: Hashable, wish: str, write: Callable[[str], str]) -> str:
        """The name of a definition, which is written once for each key."""
        if key not in self._known:
            self._known[key] = self.names.new(wish)
            self.texts.append(write(self._known[key]))
        return self._known[key]

    def array(self, wish: str, numbers: np.ndarray, format: Format) -> str:
        rows = [[literal(each, format) for each in row] for row in np.atleast_2d(values.nearest(numbers, format))]
        key = format, numbers.shape, str(rows)
        return self.define(key, wish, lambda name: part("array", c_type(format), name, numbers.shape, rows))

    def helper(self, function: str, format: Format) -> str:
        return self.define(
            (function, format), function, lambda name: part(function, name, c_type(format), suffix(format))
        )
