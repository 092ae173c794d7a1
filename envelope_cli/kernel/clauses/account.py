"""A short account of a checked certificate, for an engineer: first the argument, then what was computed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from envelope_cli.kernel.clauses.obligations import Obligation
from envelope_cli.kernel.clauses.voice import plural
from envelope_cli.kernel.proof.goals import Chart, Root
from envelope_cli.kernel.proof.prover import Goal, Step
from envelope_cli.kernel.proof.tree import count_leaves
from envelope_cli.spec import envelope as kinds


class Checked(NamedTuple):
    goal: Goal[Any]
    step: Step


_ARGUMENTS: dict[type, tuple[str, str]] = {  # if proved, and if refuted
    kinds.Continuous: (
        "{of} is defined everywhere. Each operation is continuous where it is defined, and any branches agree where "
        "they meet.",
        "At the witness, {of} has no value or differs from its limit.",
    ),
    kinds.Jumps: ("{of} was cut at its switches, and both limits at each cut were compared with the value there.",) * 2,
    kinds.Monotone: (
        "Along {along}, neither the slope of {of} nor any step in it has the wrong sign.",
        "{of} was evaluated rigorously at two points, which a segment in the region joins.",
    ),
    kinds.Convex: (
        "Along {along}, {of} bends the wrong way nowhere, neither smoothly nor at a kink.",
        "{of} was evaluated rigorously at three points on a segment in the region.",
    ),
    kinds.Count: (
        "Roots, extrema and inflections are found from the zeros of {of}, of its slope and of its curvature. Those "
        "that the clause counts were all isolated, and there are none between them.",
    )
    * 2,
    kinds.Oscillation: ("All extrema and inflections of {of} were isolated, and their distances compared.",) * 2,
    kinds.WithinData: ("The region was compared with the data rows in exact arithmetic.",) * 2,
    kinds.Homogeneous: ("Dimensions were traced from the inputs and constants through every operation.",) * 2,
}
_BISECTIONS = ("cover", "cells", "isolate", "only")
_RULES = {
    "Obligation.slice": "One line through the region was analysed completely, and the clause fails on it.",
    "Chart.polynomial": "The real roots of a rational function were counted exactly, by Descartes' rule of signs.",
    "SignClaim.face": "Where an expression is monotone along an input, only a face of the box had to be examined.",
    "SignClaim.factors": "The sign of a product followed from the signs of its factors.",
    "SignClaim.terms": "The sign of a sum followed from the signs of its terms.",
    "SignClaim.squares": "A square root was removed by comparing squares.",
    "SignClaim.identity": "An exact algebraic identity showed two expressions equal.",
    "SignClaim.given": "A condition of the region gave a sign directly.",
    "SignClaim.shear": "A linear condition of the region was used as a coordinate.",
    "SignClaim.outer": "A monotone function was removed from both sides of a comparison.",
    "SignClaim.cases": "Each branch of a switch was treated where it applies.",
    "SignClaim.choice": "Both one-sided derivatives were checked at each kink.",
    "SignClaim.contact": "Near the point of contact the difference is strictly convex, so it is least there.",
    "Order.chain": "A monotone function keeps or reverses the order of its argument.",
    "Convexity.chain": "The curvature of a maximum or a power followed from that of its arguments.",
    "Stationary.isolate": "Each stationary point has a box of its own, and outside these boxes some slope is not 0.",
    "InHull.corners": "Each corner of the region is an exact mixture of data rows.",
    "InHull.plane": "A plane separates the witness from every data row.",
}


def account(obligation: Obligation, proved: bool, steps: Sequence[Checked]) -> tuple[str, ...]:
    """`steps` leaves out those that show the model to be defined, unless that is the obligation."""
    used = {f"{type(goal).__name__}.{step['rule']}" for goal, step in steps}
    rules = (sentence for rule, sentence in _RULES.items() if rule in used)
    return (_argument(obligation, proved), *_effort(steps), *rules)


def _argument(obligation: Obligation, proved: bool) -> str:
    subject, kind = obligation.subject, obligation.kind
    if isinstance(subject, kinds.SpecialPoint):
        if subject.kind in ("argmin", "argmax"):
            return f"{subject.name} is the only {subject.kind} of {subject.of.text}: all other places were excluded."
        return f"{subject.name} is the only {subject.kind} of {subject.of.text}: all of them were counted."
    if kind is None:
        if not obligation.context.envelope.output.conditions:
            return "No operation in the formula can be undefined."
        if proved:
            return "Each divisor, root, logarithm and power, as written, was shown to stay inside its domain."
        return "The operation named was shown, exactly, to be outside its domain at the witness."
    if not isinstance(kind, kinds.Holds):
        names = {"of": kind.of.text if hasattr(kind, "of") else "", "along": getattr(kind, "along", "")}
        return _ARGUMENTS[type(kind)][not proved].format_map(names)
    inputs = {each.name for each in obligation.context.envelope.inputs}
    if all(inputs.isdisjoint(term.value.free) for term in obligation.terms):
        return "The sides are constants. They were enclosed closely enough to be compared, or shown equal by algebra."
    if proved:
        return "The difference of the two sides was shown to keep its sign on the whole region."
    return "Both sides were evaluated rigorously at the witness."


def _effort(steps: Sequence[Checked]) -> Iterator[str]:
    leaves: Counter[int] = Counter()
    for goal, step in steps:
        if step["rule"] in _BISECTIONS and "tree" in step:
            leaves[0 if isinstance(goal, Chart) else step["bits"]] += count_leaves(step["tree"])
    if cells := leaves.pop(0, 0):
        yield f"The range was cut into {plural(cells, 'cells')}, each free of zeros of the expression or a derivative."
    if roots := sum(isinstance(goal, Root) for goal, _ in steps):
        yield f"Exact evaluation or Krawczyk's test confirmed {plural(roots, 'zeros')}."
    for bits, count in sorted(leaves.items()):
        boxes = f"{count:,} boxes that leave no gap" if count > 1 else "one box"
        yield f"Interval arithmetic, rounded outward at {bits} bits, gave bounds on {boxes}."
