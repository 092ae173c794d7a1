"""A data set: a file's rows, in the spec's units, sorted into those inside and outside the domain."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from envelope_cli.accuracy.rows import Rows
from envelope_cli.errors import InputError
from envelope_cli.exact.digits import show
from envelope_cli.expr.graph import ONE, Node, transform, var, walk
from envelope_cli.expr.term import GE, LE, Condition, Fact
from envelope_cli.formula.delimited.header import find_columns, quoted
from envelope_cli.formula.delimited.table import Floats, Indices, Table, text_lines
from envelope_cli.formula.delimited.units import column_conversion, rescales
from envelope_cli.formula.source import SourceFile
from envelope_cli.guards import refuse
from envelope_cli.kernel.arithmetic.interval import Mask
from envelope_cli.kernel.enclosure import natural
from envelope_cli.records import record
from envelope_cli.spec.envelope import DataSource, Envelope, Scope
from envelope_cli.spec.reader import Spec


@record(eq=False)
class DataSet:
    declared: DataSource
    inputs: tuple[str, ...]
    rows: Rows
    inside: Mask
    surely_inside: Mask  # differs from `inside` only for a row so near an edge that the kernel cannot place it

    def __len__(self) -> int:
        return len(self.inside)

    @property
    def approximate(self) -> Mapping[str, Floats]:
        """The inputs, and the outputs that have a column, in every row, for plots."""
        return self.rows.approximate

    @property
    def lines(self) -> Indices:
        return self.rows.table.lines

    def in_region(self, scope: Scope | None) -> tuple[Mask, Mask]:
        """Of the rows in the domain: those that may be in a part of it, and those that surely are."""
        return _in_scope(self.rows, scope or Scope({}), self.inside)


def read_datasets(sources: Sequence[SourceFile], envelope: Envelope) -> tuple[DataSet, ...]:
    """The envelope's data sets, from a file for each."""
    datasets = tuple(_read(source, declared, envelope) for source, declared in zip(sources, envelope.data, strict=True))
    for name, unit in _units(envelope).items():
        if not unit:
            _require_one_unit(name, [each.rows.table for each in datasets if name in each.rows.table.headings])
    return datasets


def read_inputs(sources: Sequence[SourceFile], spec: Spec) -> tuple[Rows, ...]:
    """Only the inputs' columns, which a spec's regions may need before there is an envelope."""
    units = spec.input_units
    return tuple(
        _rows(source, {name: declared.columns.get(name, name) for name in units}, units)
        for source, declared in zip(sources, spec.data, strict=True)
    )


def _units(envelope: Envelope) -> dict[str, str]:
    return {each.name: each.unit for each in envelope.inputs} | {each.name: each.unit for each in envelope.outputs}


def _require_one_unit(name: str, tables: Sequence[Table]) -> None:
    """Without a unit in the spec, numbers count as they are, which cannot be right for two different units."""
    for first, second in pairwise(table for table in tables if table.headings[name].unit):
        if rescales(first.headings[name].unit, second.headings[name].unit):
            message = (
                f"this file has {quoted(second.headings[name].text)}, but {first.file} has"
                f" {quoted(first.headings[name].text)}; in the spec, give {name} the unit that the model uses"
            )
            refuse(
                InputError(message, second.file, second.header.line),
                reading=f"the numbers of {name} count as they are in every data set",
            )


def _headings(source: SourceFile, declared: DataSource, envelope: Envelope) -> dict[str, str]:
    """The heading of each input, and of each output that must have a column or does have one.

    An output must have one if it has a limit or the spec gives its heading. A file with no output's column is refused,
    unless the spec has a use for the inputs alone.
    """
    headings = {name: declared.columns.get(name, name) for name in _units(envelope)}
    optional = [
        each.name for each in envelope.outputs if not (each.limits_on(declared) or each.name in declared.columns)
    ]
    if not optional or (len(envelope.outputs) == 1 and not envelope.uses_samples):
        return headings
    required = {name: heading for name, heading in headings.items() if name not in optional}
    header, _ = find_columns(source.name, text_lines(source, required.values()), required)

    def has_column(name: str) -> bool:
        """Letter case may differ, but `Cl` does not take the column of `CL`."""
        found = [header.headings[column] for column in header.matches(name)]
        return any(each.name == name or {each.name, each.text}.isdisjoint(headings.values()) for each in found)

    present = {name: heading for name, heading in headings.items() if name in required or has_column(name)}
    return present if envelope.uses_samples or len(present) > len(envelope.inputs) else headings


def _rows(source: SourceFile, headings: Mapping[str, str], units: Mapping[str, str]) -> Rows:
    table = Table(source, headings)
    return Rows(
        table, {name: column_conversion(table, heading, name, units[name]) for name, heading in table.headings.items()}
    )


def _read(source: SourceFile, declared: DataSource, envelope: Envelope) -> DataSet:
    rows = _rows(source, _headings(source, declared, envelope), _units(envelope))
    dataset = DataSet(declared, tuple(each.name for each in envelope.inputs), rows, *_in_domain(rows, envelope))
    inside = int(dataset.inside.sum())
    if not inside or (2 * inside < len(dataset) and not declared.skip_outside):
        raise _mostly_outside(dataset, envelope)
    return dataset


def _in_domain(rows: Rows, envelope: Envelope) -> tuple[Mask, Mask]:
    for expr in (comparison.fact.expr for comparison in envelope.domain.where):
        if not expr.free.issubset(envelope.domain.box) or any(node.op == "d" for node in walk(expr)):
            message = "with data, the domain's `where` cannot use a derivative; write the derivative out as a formula"
            raise InputError(message, envelope.file, envelope.domain.line)
    return _in_scope(rows, envelope.domain, np.ones(len(rows.table), bool))


def _in_scope(rows: Rows, scope: Scope, candidates: Mask) -> tuple[Mask, Mask]:
    inside, sure = candidates.copy(), candidates.copy()

    def require(conditions: Sequence[Condition], among: Mask) -> None:
        chosen = np.flatnonzero(inside & among)
        inside[chosen], certain = rows.satisfying(conditions, chosen)
        sure[chosen] &= certain

    for name, (start, end) in scope.box.items():
        low, high = rows.bounds[name]
        (_, above_start, _), (below_end, _, _) = natural.values([start, end], {name: (low[:1], high[:1])})
        require([Condition(Fact(var(name) - start, GE))], ~(low >= above_start))
        require([Condition(Fact(var(name) - end, LE))], ~(high <= below_end))
    for comparison in scope.where:
        needed = (*(each.as_fact for each in comparison.conditions), comparison.fact)
        require([Condition(Fact(transform(expr, _in_a_row), signs)) for expr, signs in needed], inside)
    return inside, sure & inside


def _in_a_row(node: Node) -> Node:
    """Each row lies in the hull of the rows, and near itself."""
    return ONE if node.op == "member" and node.args == node.data.points.axes else node


def _mostly_outside(dataset: DataSet, envelope: Envelope) -> InputError:
    outside = np.flatnonzero(~dataset.inside)
    first = int(outside[0])
    cause = "this one does not satisfy `where`"
    for each in envelope.inputs:
        start, end = each.range
        within = [Condition(Fact(var(each.name) - start, GE)), Condition(Fact(var(each.name) - end, LE))]
        if not dataset.rows.satisfying(within, outside[:1])[0][0]:
            value = dataset.approximate[each.name][first]
            cause = f"here {each.name} = {value:.12g}, not in [{show(start, 12)}, {show(end, 12)}] {each.unit}".strip()
    remedy = "check the units (a heading such as `speed [kt]` is converted) and the ranges"
    if len(outside) == len(dataset):
        message = f"every row is outside the domain ({cause}); {remedy}"
    else:
        message = (
            f"{len(outside)} of {len(dataset)} rows are outside the domain ({cause}); {remedy},"
            " and only if both are right, leave these rows out with `outside: skip` in this data set"
        )
    return InputError(message, dataset.rows.table.file, int(dataset.lines[first]))
