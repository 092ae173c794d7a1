"""Which column of which output of an ONNX graph is which of the spec's outputs."""

from __future__ import annotations

import re
from collections.abc import Sequence

from envelope_cli.errors import InputError
from envelope_cli.formula.likeness import doubt_about_order
from envelope_cli.formula.wording import listing


def assign_outputs(columns: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """The column of each name: the output of that name if each has one, and else all the columns in order.

    `columns` are named as the reader names them: "CL", or "Y[:, 0]" where an output holds several numbers.
    """
    if set(names) <= set(columns):
        return {name: name for name in names}
    if len(columns) != len(names):
        raise InputError(
            f"the model gives {len(columns)} number{'s' * (len(columns) != 1)} for a row ({listing(columns)}), but the"
            f" spec names {len(names)} ({listing(names)}); list them all under outputs, in the model's order"
        )
    in_order: dict[str, list[str]] = {}
    for column, name in zip(columns, names, strict=True):
        in_order.setdefault(re.sub(r"\[:, \d+\]$", "", column), []).append(name)
    if doubt := doubt_about_order(in_order, by_elimination=False):
        raise InputError(
            f"the model's outputs are {listing(in_order)}, and the spec's are {listing(names)}: {doubt};"
            " give them exactly the same names, in the spec or when you export"
        )
    return dict(zip(names, columns, strict=True))
