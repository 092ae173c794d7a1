"""The `tolerance` of a clause, and other distances from a value."""

from __future__ import annotations

from dataclasses import replace

from envelope_cli.expr import structure
from envelope_cli.expr.graph import ZERO, Node, var
from envelope_cli.expr.rewrite import terms
from envelope_cli.expr.term import ANY, Term
from envelope_cli.formula.units.quantity import Quantity
from envelope_cli.formula.wording import shorten
from envelope_cli.guards import refuse
from envelope_cli.spec.document import Entry
from envelope_cli.spec.expressions import Expressions, is_below


def read_distance(expressions: Expressions, entry: Entry, like: Quantity, advice: str = "") -> Node:
    """A difference in the unit of `like`. A percentage is refused, unless it is in brackets and `like` is one too."""
    if entry.text.endswith("%") or (expressions.compiled(entry.expression).unit.is_ratio and not like.unit.is_ratio):
        refuse(
            entry.error(
                f"{shorten(entry.text)} could be a share of the value or of its spread, or an amount by itself; "
                f"write the amount as a plain number{advice}"
            ),
            reading="a limit such as 4 [%] is the amount 0.04",
        )
    return expressions.constant(entry, like, difference=True)


def read_tolerance(expressions: Expressions, entry: Entry, like: Quantity) -> Node | None:
    """None for a tolerance of 0, which is the same as none."""
    tolerance = read_distance(expressions, entry, like)
    if is_below(tolerance, ZERO):
        raise entry.error("tolerance cannot be negative")
    return tolerance if is_below(ZERO, tolerance) else None


def as_slope(of: Term) -> tuple[Term, tuple[str, int]]:
    """For `d(e, x)` or a multiple: `e`, which alone must be defined, the input and the order. Else the order is 0."""
    parts = terms(of.value)
    if len(parts) != 1:
        return of, ("", 0)
    ((weight, body),), along = parts, list[str]()
    while body.op == "d" and body.args == tuple(map(var, body.data[2])):
        along += body.data[1]
        body = body.data[0]
    if len(set(along)) != 1 or structure.has(body, ["d"]):
        return of, ("", 0)
    # The conditions that a derivative exists are those that allow any sign of it.
    conditions = tuple(each for each in of.conditions if (each.fact.expr.op, each.fact.signs) != ("d", ANY))
    return replace(of, value=body * weight, conditions=conditions), (along[0], len(along))
