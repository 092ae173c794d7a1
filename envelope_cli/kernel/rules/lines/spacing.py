"""Where to put the inflections of a curve so that they lie far enough apart."""

from itertools import pairwise

from envelope_cli.exact.constants import compare
from envelope_cli.expr.graph import Node
from envelope_cli.kernel.rules.lines.shape import Shape

Cuts = tuple[Node, ...]


def spread_inflections(shape: Shape, spacing: Node) -> Cuts:
    """The fewest cuts that leave convex or concave pieces, at least `spacing` apart if any such choice is.

    Premise: the expression is continuous on the stretch.
    Conclusion: if two of these cuts are nearer than `spacing`, so are two of every choice of the fewest cuts.
    Theorem: none of the fewest cuts lies inside a curved gap. So each lies on the straight stretch between two bends,
    or on a kink, which it removes. Of two choices with equally many cuts and the same bend since the last one, the
    one whose last cut is earlier can be continued in every way that the other can (dynamic programming).
    """
    latest = tuple(cut.high for cut in shape.inflections())
    if all(compare(second - first, spacing) >= 0 for first, second in pairwise(latest)):
        return latest

    def cut_in(cuts: Cuts, low: Node, high: Node) -> list[Cuts]:
        """With one more cut, as early in the interval as the spacing allows."""
        place = cuts[-1] + spacing if cuts and compare(cuts[-1] + spacing, low) > 0 else low
        return [(*cuts, place)] if compare(place, high) <= 0 else []

    best: dict[tuple[int, int], Cuts] = {(0, 0): ()}  # by the sign of the bends since the last cut, and the count
    straight_from = shape.stretch.low
    for bend in shape.bends():
        options: list[tuple[int, Cuts]] = []
        for (sign, _), cuts in best.items():
            options += [(bend.sign, cuts)] if sign != -bend.sign else []
            options += [(bend.sign, more) for more in cut_in(cuts, straight_from, bend.low)]
            options += [(0, more) for more in cut_in(cuts, bend.low, bend.low)] if bend.low is bend.high else []
        best, straight_from = {}, bend.high
        fewest = min((len(cuts) for _, cuts in options), default=0)
        for sign, cuts in options:
            rival = best.get((sign, len(cuts)))
            # One more cut frees any choice, so a choice that is two cuts behind never has the fewest.
            if len(cuts) <= fewest + 1 and (not rival or compare(cuts[-1], rival[-1]) < 0):
                best[sign, len(cuts)] = cuts
    return next((cuts for cuts in best.values() if len(cuts) == len(latest)), latest)
