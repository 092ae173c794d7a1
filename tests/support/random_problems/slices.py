"""A claim in two inputs, restated on one line as a problem in one input, which the kernel decides by other rules."""

import re
from dataclasses import replace
from fractions import Fraction

from tests.support.random_problems.problems import Problem, spelt
from tests.support.random_problems.referee import Referee

# Each of these holds on a region only if it holds on every line along its input.
SLICED_KINDS = ("bound", "slope", "order", "bend", "continuous", "count")


def has_slices(problem, claim):
    """A derivative at a corner of the region is a limit from the interior, which a line does not see."""
    cornered = claim.kind == "slope" and {"x", "y"} <= set(re.findall(r"\b[xy]\b", claim.where))
    plain = not (cornered or claim.taken_at or claim.only_if or claim.condition or claim.stated or problem.units)
    return plain and len(problem.inputs) == 2 and claim.kind in SLICED_KINDS and bool(claim.along)


def across(problem, claim):
    (other,) = set(problem.inputs) - {claim.along}
    return other


def levels(problem, claim):
    """The ends and the middle of the other input's range, and 0, where joints often cross."""
    low, high = {**problem.inputs, **claim.over}[across(problem, claim)]
    return {low, (low + high) / 2, high, min(max(Fraction(0), low), high)}


def sliced(problem, claim, level):
    """The problem on the line where the other input has this value. None if the line seems to miss the region."""
    name, other = claim.along, across(problem, claim)

    def fixed(text):
        return re.sub(rf"\b{other}\b", spelt(level), text)

    over = {name: claim.over[name]} if name in claim.over else {}
    on_line = replace(claim, truth=None, over=over, where=fixed(claim.where), level=fixed(claim.level))
    line = Problem(fixed(problem.model), {name: problem.inputs[name]}, [on_line], defined=None)
    return line if any(Referee(line, on_line, lenient=False).lines()) else None
