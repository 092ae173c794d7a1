"""The `measures` of a spec: values that are asked for, and on which no verdict rests."""

from __future__ import annotations

from envelope_cli.expr.graph import ZERO
from envelope_cli.spec import schema
from envelope_cli.spec.clauses import only_kind, read_subject
from envelope_cli.spec.document import Entry
from envelope_cli.spec.envelope import Measure
from envelope_cli.spec.expressions import Expressions, is_below, placed
from envelope_cli.spec.reader import Spec, check_name
from envelope_cli.spec.regions import read_scope, region_text
from envelope_cli.spec.tolerances import read_distance

MAX_MEASURES = 1000


def read_measures(spec: Spec, expressions: Expressions) -> tuple[Measure, ...]:
    entries = spec.sections["measures"].mapping if "measures" in spec.sections else {}
    if len(entries) > MAX_MEASURES:
        raise spec.sections["measures"].error(f"there are more measures than the limit of {MAX_MEASURES:,}")
    return tuple(_measure(name, entry, spec, expressions) for name, entry in entries.items())


def _measure(name: str, entry: Entry, spec: Spec, expressions: Expressions) -> Measure:
    check_name(name, entry)
    fields = entry.fields(schema.MEASURE)
    kind = only_kind(entry, list(schema.MEASURE_KINDS), "give each its own measure")
    with placed(entry):
        scope = read_scope(expressions, entry)
        of, like = read_subject(expressions, fields[kind])
        within = read_distance(expressions, fields["within"], like) if "within" in fields else None
        if within and not is_below(ZERO, within):
            raise fields["within"].error("within must be positive")
    region = region_text(expressions, spec.sections["inputs"].mapping, entry, scope)
    statement = f"the {'greatest' if kind == 'max' else 'least'} value of {of.text}, {region}"
    return Measure(name, 1 if kind == "max" else -1, of, scope, within, statement)
