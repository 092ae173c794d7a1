"""What depends on the model, by the names as written. A graph cannot tell, as the model may be `x`."""

from __future__ import annotations

from collections.abc import Collection

from envelope_cli.formula.text.syntax import Syntax
from envelope_cli.formula.wording import shorten
from envelope_cli.guards import refuse
from envelope_cli.spec import schema
from envelope_cli.spec.document import Entry
from envelope_cli.spec.named_regions import expressions_in
from envelope_cli.spec.reader import Spec

_WITH_SUBJECT = {*schema.KINDS, *schema.POINT_KINDS} - {"within_data", "homogeneous"}


def cut_by_model(spec: Spec) -> Entry | None:
    """The first condition of the top-level `where` that uses an output."""
    cuts = spec.sections["where"].items if "where" in spec.sections else ()
    return next((cut for cut in cuts if uses_output(spec, [cut])), None)


def is_about_model(spec: Spec, position: int) -> bool:
    """Whether the clause at this position, counted from 0, speaks of the model, and not of inputs or data alone."""
    fields = spec.sections["clauses"].items[position].mapping
    return "homogeneous" in fields or uses_output(spec, _formulas(fields, [*schema.KINDS, "where"]))


def require_subjects(spec: Spec) -> None:
    """Refuse a clause or a point about nothing but an input or a number, since the ranges alone would decide it.

    `increasing: x` most likely names the direction, and `holds: x > 0` a region. Any other formula without the model is
    mathematics that was written on purpose.
    """
    points = spec.sections["points"].mapping.values() if "points" in spec.sections else ()
    clauses = spec.sections["clauses"].items if "clauses" in spec.sections else ()
    for fields in (each.mapping for each in (*points, *clauses)):
        for kind in (key for key in fields if key in _WITH_SUBJECT):
            (entry,) = _formulas(fields, [kind])
            fault = _range_claim(spec, fields) if kind == "holds" else _bare_subject(spec, entry)
            if fault:
                refuse(entry.error(fault), reading="a clause or point that names only an input is about that input")


def _is_bare(spec: Spec, tree: Syntax) -> bool:
    """An input, a parameter or a number without a unit, with any sign."""
    while tree.kind == "sum" and len(tree.args) == 1:
        (tree,) = tree.args
    if tree.kind == "number":
        return not tree.unit
    return tree.kind == "name" and (tree.name in spec.input_units or tree.name in spec.parameters)


def _bare_subject(spec: Spec, entry: Entry) -> str:
    if not _is_bare(spec, entry.expression):
        return ""
    text, output = shorten(entry.text), next(iter(spec.outputs))
    has_direction = text in spec.input_units and entry.label != "continuous"
    hint = f", and if it varies along {text}, add along: {text}" * has_direction
    return f"this is about {text} itself, whatever the model is; name the output, as in {entry.label}: {output}{hint}"


def _range_claim(spec: Spec, fields: dict[str, Entry]) -> str:
    """In a region that `where` cuts, the extent of an input is a real question."""
    tree = fields["holds"].expression
    parts = tree.args if tree.kind == "and" else (tree,)
    if not all(part.kind == "compare" and all(_is_bare(spec, side) for side in part.args) for part in parts):
        return ""
    names = {each.name for each in tree.walk() if each.kind == "name"}
    if len(names) != 1 or "where" in fields or "where" in spec.sections:
        return ""
    return (
        f"this is about the range of {names.pop()}, whatever the model is; to bound the model, name its output"
        f" {next(iter(spec.outputs))}, and to narrow a clause's region, put this under its where"
    )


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
