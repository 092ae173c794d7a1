"""The part of the domain that a clause or a point is about."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from envelope_cli.exact.constants import Unknown
from envelope_cli.expr.logic import alternatives, conjuncts
from envelope_cli.expr.operations import JUMPS
from envelope_cli.expr.structure import has
from envelope_cli.expr.term import EQ, Comparison, Fact
from envelope_cli.formula.wording import listing, shorten
from envelope_cli.spec.document import Entry
from envelope_cli.spec.envelope import Scope
from envelope_cli.spec.expressions import Expressions, is_below
from envelope_cli.spec.schema import INPUT


def read_cuts(expressions: Expressions, fields: Mapping[str, Entry]) -> tuple[Comparison, ...]:
    entries = fields["where"].items if "where" in fields else ()
    return tuple(link for entry in entries for link in expressions.comparisons(entry))


def read_scope(expressions: Expressions, entry: Entry) -> Scope:
    """The domain, cut by the entry's `over` and `where`."""
    fields, domain = entry.mapping, expressions.domain
    box = dict(domain.box)
    for name, ends in fields["over"].fields(box).items() if "over" in fields else ():
        low, high = box[name] = expressions.range(ends, expressions.input(name))
        if is_below(low, domain.box[name][0]) or is_below(domain.box[name][1], high):
            raise ends.error(f"over leaves the domain in {name}; keep it within the input's range, or widen that")
    return Scope(box, domain.where + read_cuts(expressions, fields), fields.get("where", entry).line)


def may_be_separate_points(expressions: Expressions, scope: Scope) -> bool:
    """Whether there is an equation for each input that the bounds leave free. An `or` counts as its poorest side.

    One with steps does not count, since it is written to pick a range, as `floor(x) == 1` is.
    """
    try:
        region = scope.uncut.given(*(cut.fact for cut in scope.where))
    except Unknown:
        return False
    free = set(region.free) - set(expressions.parameters)

    def equations(fact: Fact) -> int:
        return sum(signs == EQ and bool(expr.free & free) and not has(expr, JUMPS) for expr, signs in conjuncts(fact))

    counts = {part: min(map(equations, alternatives(part))) for fact in region.facts for part in conjuncts(fact)}
    named = {name for part, count in counts.items() if count for name in part.expr.free}
    return not region.empty and sum(counts.values()) >= len(free) and free <= named


def range_text(entry: Entry, unit: str) -> str:
    """A number or a range as typed, with the unit that its bare numbers count."""
    ends = [shorten(end.text) for end in entry.items]
    text = f"[{', '.join(ends)}]" if len(ends) == 2 and ends[0] != ends[1] else ends[0]
    return f"{text} {unit}" if unit and not all("[" in end for end in ends) else text


def variable_text(expressions: Expressions, name: str, ends: Entry) -> str:
    text = range_text(ends, expressions.variables[name].shown)
    return f"{name} {'in' if text.startswith('[') else '='} {text}"


def conditions_text(conditions: Iterable[str]) -> str:
    texts = dict.fromkeys(conditions)
    return " and ".join(f"({text})" if " or " in text and len(texts) > 1 else text for text in texts)


def region_text(expressions: Expressions, inputs: Mapping[str, Entry], entry: Entry, scope: Scope) -> str:
    """The region in the user's own numbers. With many inputs, only the narrowed ranges are spelt out."""
    over = entry.mapping["over"].mapping if "over" in entry.mapping else {}
    ranges = {name: each.long_form("range", INPUT)["range"] for name, each in inputs.items()} | over
    shown = ranges if len(ranges) <= 3 else over
    parts = [variable_text(expressions, name, ends) for name, ends in shown.items()]
    if others := [name for name in expressions.parameters if name not in over]:
        parts.append(f"every value of {listing(others) if len(others) <= 6 else 'the parameters'}")
    if len(shown) < len(ranges):
        parts.append("the other inputs over their ranges" if shown else "all inputs over their ranges")
    cuts = conditions_text(cut.text for cut in scope.where)
    return f"for {', '.join(parts)}" + (f", where {cuts}" if cuts else "")
