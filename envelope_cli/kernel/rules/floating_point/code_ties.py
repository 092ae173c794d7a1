"""A computed value as the rounding of one exact expression, so that the rules for real functions can settle a tie."""

from collections.abc import Callable
from fractions import Fraction
from functools import cache

from envelope_cli.exact.region import Region, Span
from envelope_cli.expr.graph import Node, absolute, const, maximum, var
from envelope_cli.expr.term import GE, LE, Fact
from envelope_cli.formula.program.formats import Format
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.proof.prover import need
from envelope_cli.kernel.rounding.compiler import EXACT
from envelope_cli.kernel.rounding.ranges import ranges
from envelope_cli.kernel.rules.floating_point.code_measures import Measure

MAX_DEPTH = 24
_COMMUTING: dict[str, Callable[..., Node]] = {"negate": lambda u: -u, "abs": absolute, "max": maximum}  # with rounding


def unrounded(measure: Measure, root: int) -> tuple[Node, Format, Region]:
    """An expression that rounds to the step's value, the format of that rounding, and a region with its variables.

    `-`, `abs` and `max` commute with rounding, so the last roundings beneath them count as one. An earlier result is a
    new variable in its computed range. If it is a sum, the sign of one term says on which side of the other it lies.
    """
    code, format = measure.code, measure.code.steps[root].format
    need(format.kind == "float", "float-output")
    with BINARY64.active():
        found = ranges(code, *measure.box)
    spans, facts = list(measure.region.spans), []

    @cache
    def form(slot: int, depth: int, *, is_last: bool) -> Node:
        step = code.steps[slot]
        need(found.at(slot).is_finite.all() and depth < MAX_DEPTH, "steps-finite")
        if step.kind in ("input", "constant"):
            need(step.format == format, "one-format")
            return var(step.parameter) if step.kind == "input" else const(Fraction(step.parameter.computed))
        if step.kind in _COMMUTING:
            return _COMMUTING[step.kind](*(form(each, depth + 1, is_last=is_last) for each in step.operands))
        need(step.format == format, "one-format")
        if is_last and step.kind in EXACT and step.kind != "convert":
            need(step.kind != "divide" or found.at(step.operands[1]).least_size.all(), "divisor-not-zero")
            return EXACT[step.kind](*(form(each, depth + 1, is_last=False) for each in step.operands))
        return earlier(slot, depth)

    def earlier(slot: int, depth: int) -> Node:
        step, (low, high) = code.steps[slot], (const(Fraction(end[slot, 0])) for end in found[:2])
        value = var(f"#step{slot}")
        if all(span.name != value.data for span in spans):
            spans.append(Span(value.data, low, high))
            for term, other in (step.operands, step.operands[::-1]) if step.kind == "add" else ():
                if found.low[other, 0] >= 0 or found.high[other, 0] <= 0:
                    gap = value - form(term, depth + 1, is_last=False)
                    facts.append(Fact(gap, GE if found.low[other, 0] >= 0 else LE))
        return value

    expr = form(root, 0, is_last=True)
    return expr, format, Region(tuple(spans), measure.region.facts).given(*facts)
