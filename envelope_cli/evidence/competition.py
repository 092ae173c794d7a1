"""The answer to a VNN-LIB property, in the form that VNN-COMP asks for."""

from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction

import numpy as np
from flint import arb, ctx

from envelope_cli.exact.balls import ball
from envelope_cli.exact.constants import Unknown, bounds, compare, holds
from envelope_cli.expr.graph import Node, const
from envelope_cli.result import ClauseResult, Verdict
from envelope_cli.spec.envelope import Clause, Envelope, Holds
from envelope_cli.spec.vnnlib import is_vnnlib


def answer(envelope: Envelope, verdict: Verdict, results: Sequence[ClauseResult]) -> str:
    """`unsat`, `unknown`, or `sat` with the values of a witness that decimals can give. Empty for a spec in YAML."""
    if not is_vnnlib(envelope.file):
        return ""
    for clause, result in zip(envelope.clauses, results, strict=True):
        if result.verdict == "refuted" and result.witness:
            found = {name: Decimal(ends[0]) for name, ends in result.witness[0].items()}
            for point in (_in_float32(found, clause), found):
                with suppress(Unknown):
                    return "sat\n(" + "\n ".join(_assignment(envelope, clause, point)) + ")"
    return {"pass": "unsat", "fail": "sat"}.get(verdict, "unknown")


def _in_float32(point: dict[str, Decimal], clause: Clause) -> dict[str, Decimal]:
    """Each coordinate as the nearest float32 in its range, if there is one."""
    moved = dict(point)
    for name, value in point.items():
        low, high = (bounds(end)[0] for end in clause.scope.box[name])
        with np.errstate(all="ignore"):
            nearest = np.float32(value)
            near = [float(each) for each in (nearest, *np.nextafter(nearest, np.array([-np.inf, np.inf], np.float32)))]
        moved[name] = next((Decimal(each) for each in near if low <= each <= high), value)
    return moved


def _assignment(envelope: Envelope, clause: Clause, point: dict[str, Decimal]) -> list[str]:
    """Raises Unknown unless the point itself breaks the clause, in exact arithmetic."""
    exact = {name: const(Fraction(value)) for name, value in point.items()}
    comparisons = clause.kind.comparisons if isinstance(clause.kind, Holds) else ()
    inside = all(
        compare(low, exact[name]) <= 0 <= compare(high, exact[name]) for name, (low, high) in clause.scope.box.items()
    )
    if not inside or all(holds(each.fact, exact) for each in comparisons):
        raise Unknown("the point is no counterexample")
    values = {each.name: point[each.name] for each in envelope.inputs}
    with ctx.workprec(128):
        at, known = {name: ball(value) for name, value in exact.items()}, dict[Node, arb]()
        values |= {each.name: Decimal(repr(float(ball(each.term.value, at, known).mid()))) for each in envelope.outputs}
    return [f"({name} {value:f})" for name, value in values.items()]
