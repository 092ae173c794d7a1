"""The `points` of a spec. One that depends on other inputs or on parameters has a place on each slice."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, cast

from envelope_cli.formula.wording import listing, shorten
from envelope_cli.spec import schema
from envelope_cli.spec.clauses import only_kind
from envelope_cli.spec.document import Entry
from envelope_cli.spec.envelope import SpecialPoint
from envelope_cli.spec.expressions import Expressions, free_inputs, placed
from envelope_cli.spec.regions import read_scope


def read_point(name: str, entry: Entry, expressions: Expressions) -> SpecialPoint:
    kind = only_kind(entry, list(schema.POINT_KINDS), "keep one")
    tree, fields = entry.mapping[kind].expression, entry.mapping
    with placed(entry):
        scope = read_scope(expressions, entry)
        moving = free = expressions.free_inputs(scope)
        if "along" in fields:
            if (along := fields["along"].text) not in free:
                raise fields["along"].error(
                    f"along must name a free input ({listing(free, 'or') or 'there is none'}), not {shorten(along)}"
                )
            moving = [along]
        if kind in ("root", "inflection") and len(moving) != 1:
            remedy = "add along for a point on each slice, or change it with over" if free else "change it with over"
            raise entry.error(f"{kind} needs a single free input, but has {listing(free) or 'none'}; {remedy}")
        of = expressions.term(expressions.compiled(tree), tree.text)
        across = [each for each in free_inputs(scope.box) if each not in moving]
    terms = [of, *(side for cut in scope.where for side in (cut.left, cut.right))]
    facts = [fact for term in terms for each in term.conditions for fact in (each.fact, *each.guards)]
    mentioned = frozenset().union(*(term.value.free for term in terms), *(fact.expr.free for fact in facts))
    # The point is the same on every slice across a variable that nothing mentions, so one of them will do.
    idle = {each: (scope.box[each][0],) * 2 for each in across if each not in mentioned}
    point = SpecialPoint(
        name,
        cast(Any, kind),
        of,
        replace(scope, box={**scope.box, **idle}),
        tuple(moving),
        {each: scope.box[each] for each in across},
        tuple(each for each in across if each in mentioned),
    )
    axes = moving or expressions.free_inputs(expressions.domain) or list(expressions.units)
    expressions.points[name] = axes[0] if len(axes) == 1 else None
    expressions.special_points[name] = point
    return point
