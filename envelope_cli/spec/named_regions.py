"""The entries under `regions`: conditions, polygons, and the hull and the neighbourhood of the data."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeAlias

from envelope_cli.errors import InputError
from envelope_cli.exact import constants, shapes
from envelope_cli.exact.point_sets import LARGEST, Points
from envelope_cli.expr.graph import ONE, ZERO, const, substitute
from envelope_cli.formula.wording import listing, shorten, suggestion
from envelope_cli.spec import schema
from envelope_cli.spec.clauses import only_kind, read_subject
from envelope_cli.spec.conditions import Truth, conjunction
from envelope_cli.spec.document import Entry
from envelope_cli.spec.expressions import Expressions, is_below
from envelope_cli.spec.tolerances import read_distance

ReadPoints: TypeAlias = Callable[[Sequence[str]], Points]  # all rows of the data, in these inputs
MAX_VERTICES = 500


def no_data(names: Sequence[str]) -> Points:
    raise InputError("there is no data; add data: FILE.csv, or pass --data")


def expressions_in(entry: Entry) -> list[Entry]:
    """Those through which a region may use other names."""
    if not isinstance(entry.value, dict):
        return entry.items
    return entry.mapping["of"].items if {"polygon", "of"} <= entry.mapping.keys() else []


def uses_data(entry: Entry) -> bool:
    return isinstance(entry.value, dict) and "polygon" not in entry.mapping


def read_region(expressions: Expressions, name: str, entry: Entry, read_points: ReadPoints) -> Truth:
    """A list of conditions is their conjunction."""
    if not isinstance(entry.value, dict):
        if not entry.items:
            raise entry.error(f"the region {name} is an empty list; give it a condition")
        return conjunction([expressions.truth(each) for each in entry.items], name, f"not {name}")
    entry.fields({key for fields in schema.SHAPES.values() for key in fields})
    kind = only_kind(entry, list(schema.SHAPES), "name each as a region of its own, and join them with and or or")
    fields = entry.fields(schema.SHAPES[kind], ["within"] if kind == "near" else [])
    if kind == "polygon":
        try:
            return _polygon(expressions, name, entry)
        except constants.Unknown:
            raise entry.error(f"it cannot be told how the vertices of {name} lie; write them as decimals") from None
    fields[kind].choice(["data"])
    if kind == "hull":
        names = _inputs(expressions, fields["of"]) if "of" in fields else list(expressions.units)
        return Truth.named(shapes.hull(read_points(names)), name)
    within = fields["within"].fields(expressions.units)
    if not within:
        raise fields["within"].error("within needs a distance for at least one input, as in {x: 0.5}")
    points, radii = read_points(list(within)), []
    for axis, (input_name, distance) in zip(points.axes, within.items(), strict=True):
        radius = read_distance(expressions, distance, expressions.input(input_name))
        if not is_below(ZERO, radius) or not is_below(radius, const(int(LARGEST / 4))):
            raise distance.error(f"the distance in {input_name} must be positive, and well below {LARGEST:g}")
        radii.append(radius * substitute(axis, {input_name: ONE}))
    return Truth.named(shapes.neighbourhood(points, radii), name)


def _inputs(expressions: Expressions, entry: Entry) -> list[str]:
    names = [each.text for each in entry.items]
    if unknown := next((name for name in names if name not in expressions.units), None):
        advice = suggestion(unknown, expressions.units) or f"the inputs are {listing(expressions.units)}"
        raise entry.error(f"a hull is of inputs, but {shorten(unknown)} is none; {advice}")
    if not names or len(set(names)) < len(names):
        raise entry.error("of must name at least one input, and each only once")
    return names


def _polygon(expressions: Expressions, name: str, entry: Entry) -> Truth:
    listed, of = entry.mapping["polygon"], entry.mapping.get("of")
    if of is None or len(of.items) != 2 or of.items[0].text == of.items[1].text:
        raise (of or entry).error("a polygon needs its two axes, in the order of a vertex's numbers: of: [x, y]")
    axes = [read_subject(expressions, each) for each in of.items]
    if len(listed.items) > MAX_VERTICES:
        raise listed.error(f"the polygon has more vertices than the limit of {MAX_VERTICES}")
    typed = []
    for number, item in enumerate(listed.items, 1):
        if not isinstance(item.value, list) or len(item.items) != 2:
            raise item.error(f"vertex {number} of {name} must be two numbers in brackets, such as [0.5, 1200]")
        typed.append((number, tuple(map(expressions.constant, item.items, (like for _, like in axes)))))
    kept = [this for this, after in pairwise([*typed, *typed[:1]]) if any(map(constants.compare, this[1], after[1]))]
    if len(kept) < 3:
        raise listed.error("a polygon needs at least three different vertices")
    numbers, vertices = zip(*kept, strict=True)
    if edges := shapes.crossing(vertices):
        first, second = (numbers[edge] for edge in edges)
        raise listed.error(
            f"the polygon {name} crosses or touches itself, in the edges that start at vertices {first} and {second}; "
            "list the vertices in their order around it, and join separate parts with or"
        )
    terms = [term for term, _ in axes]
    return Truth.named(shapes.polygon(tuple(term.value for term in terms), vertices), name, terms)
