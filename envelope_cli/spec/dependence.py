"""What depends on the model, by the names as written. A graph cannot tell, as the model may be `x`."""

from __future__ import annotations

from collections.abc import Collection

from envelope_cli.spec import schema
from envelope_cli.spec.document import Entry
from envelope_cli.spec.named_regions import expressions_in
from envelope_cli.spec.reader import Spec


def cut_by_model(spec: Spec) -> Entry | None:
    """The first condition of the top-level `where` that uses an output."""
    cuts = spec.sections["where"].items if "where" in spec.sections else ()
    return next((cut for cut in cuts if uses_output(spec, [cut])), None)


def is_about_model(spec: Spec, position: int) -> bool:
    """Whether the clause at this position, counted from 0, speaks of the model, and not of inputs or data alone."""
    fields = spec.sections["clauses"].items[position].mapping
    return "homogeneous" in fields or uses_output(spec, _formulas(fields, [*schema.KINDS, "where"]))


def _formulas(fields: dict[str, Entry], keys: Collection[str]) -> list[Entry]:
    """The expressions and conditions under these keys."""
    found = (entry for key, entry in fields.items() if key in keys)
    return [each for entry in found for each in (entry.mapping["of"] if isinstance(entry.value, dict) else entry).items]


def uses_output(spec: Spec, pending: list[Entry]) -> bool:
    """Also through defined names, regions and points."""
    defines, regions, points = (
        dict(spec.sections[key].mapping) if key in spec.sections else {} for key in ("define", "regions", "points")
    )
    while pending:
        trees = [tree for tree in pending.pop().expression.walk() if tree.kind in ("name", "call")]
        names = {tree.name.partition(".")[0] for tree in trees}
        if names & spec.outputs.keys():
            return True
        pending += [defines.pop(name).long_form("expr", schema.DEFINE)["expr"] for name in names & defines.keys()]
        pending += [each for name in names & regions.keys() for each in expressions_in(regions.pop(name))]
        for name in names & points.keys():
            pending += _formulas(points.pop(name).mapping, schema.POINT_KINDS)
    return False
