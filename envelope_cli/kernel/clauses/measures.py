"""Measures: a proved bracket around the greatest or least value of a term."""

from fractions import Fraction

from envelope_cli.exact.constants import Gap, bounds, simplified, value_at
from envelope_cli.exact.region import Region
from envelope_cli.expr.graph import Node, const, substitute
from envelope_cli.kernel.clauses.context import ProofContext
from envelope_cli.kernel.clauses.findings import DIGITS, TIE_DIGITS, Finding, Value, enclose
from envelope_cli.kernel.proof.prover import Prover
from envelope_cli.kernel.rules.inequalities.infimum import SHARE_OF_SPREAD, Infimum
from envelope_cli.spec.envelope import Measure

_BITS = 4 * TIE_DIGITS


def measure(prover: Prover, context: ProofContext, region: Region, subject: Measure) -> Finding:
    """The supremum of a term is minus the infimum of its negative. Both sides of a kink count.

    The default width is a share of the distance between two values, which is no more than the spread.
    """
    lows, values, spreads = [], [], [Fraction(0)]
    exprs = [
        substitute(form, region.fixed) * -subject.side for (form,) in context.forms(prover, [subject.of.value], region)
    ]
    for expr in exprs:
        bracket = prover.ask(Infimum(expr, region, None, subject.within))
        if bracket is None:
            raise Gap("no_bound")
        lows.append(bounds(bracket.low, _BITS)[0])
        values.append((bounds(simplified(value_at(expr, bracket.point)), _BITS)[1], bracket.point))
        if bracket.far is not None:
            spreads.append(bounds(value_at(expr, bracket.far))[0] - values[-1][0])
    high, point = min(values, key=lambda entry: entry[0])
    allowed: Node = subject.within or const(max(spreads) * SHARE_OF_SPREAD)
    ends = sorted(end * -subject.side for end in (min(lows), high))
    is_exact = subject.within is None and not any(expr.free for expr in exprs)
    texts = [(enclose(const(ends[0]), n)[0], enclose(const(ends[1]), n)[1]) for n in (DIGITS, TIE_DIGITS)]
    narrow = [each for each in texts if is_exact or Fraction(each[1]) - Fraction(each[0]) <= bounds(allowed)[0]]
    unit = subject.of.unit
    return Finding(
        "proved",
        "measured" if narrow else "measured_widely",
        marks=(context.box(context.at_slice_points(point, region, [subject.of.value], exprs)),)
        if any(expr.free for expr in exprs)
        else (),
        values={"extreme": Value((narrow or texts)[0], unit, subject.of.text), "within": Value(enclose(allowed), unit)},
        names={"extreme": "greatest" if subject.side > 0 else "least"},
    )
