"""What one enclosure on a region's box shows. It is taken in Arb, so that it is the same on every processor."""

from collections.abc import Sequence

from envelope_cli.exact.region import Region
from envelope_cli.expr.graph import Node
from envelope_cli.expr.term import ANY, Fact, Signs
from envelope_cli.kernel.enclosure.natural import DOUBTFUL, natural_extension
from envelope_cli.kernel.proof.tree import outer_box
from envelope_cli.kernel.rules.boxes.cover import REPLAY
from envelope_cli.run import run_cache


def signs_on_box(exprs: Sequence[Node], region: Region) -> list[Signs | None]:
    """The signs that each expression may have, or None if it may be undefined."""
    names = tuple(span.name for span in region.spans)
    with REPLAY.active():
        found, grades = natural_extension(tuple(exprs), names, REPLAY)(outer_box(region.spans, REPLAY))
        return [
            frozenset(side for side in ANY if found[row].allows(side).any()) if grades[row].max() < DOUBTFUL else None
            for row in range(len(exprs))
        ]


@run_cache(4096)
def holds_on_box(fact: Fact, region: Region) -> bool:
    (signs,) = signs_on_box([fact.expr], region)
    return signs is not None and signs <= fact.signs
