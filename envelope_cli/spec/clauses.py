"""One clause of a spec to its kind, its region and a statement of both in one line."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cmp_to_key
from itertools import pairwise

from envelope_cli.expr.graph import ZERO, Node
from envelope_cli.expr.term import Term
from envelope_cli.formula.model import Model
from envelope_cli.formula.units.quantity import Quantity
from envelope_cli.formula.units.unit import PURE
from envelope_cli.formula.wording import listing, shorten
from envelope_cli.guards import refuse
from envelope_cli.spec import envelope, schema
from envelope_cli.spec.document import Entry
from envelope_cli.spec.envelope import Clause, Kind, Range
from envelope_cli.spec.expressions import Expressions, is_below
from envelope_cli.spec.implementation import is_pointwise, uses_code
from envelope_cli.spec.reader import Spec, optional_text
from envelope_cli.spec.regions import may_be_separate_points, range_text, read_scope, region_text
from envelope_cli.spec.requirements import read_requirements
from envelope_cli.spec.tolerances import as_slope, read_distance, read_tolerance

_MONOTONE = ("increasing", "decreasing")
_DIRECTED = (*_MONOTONE, "convex", "concave", "count", "jumps", "oscillation")
_SINGULAR = {"minima": "minimum", "maxima": "maximum", "extrema": "extremum"}


def only_kind(entry: Entry, kinds: list[str], remedy: str) -> str:
    found = [key for key in entry.mapping if key in kinds]
    if len(found) != 1:
        problem = f"has the kinds {listing(found)}; {remedy}" if found else f"needs one of {listing(kinds, 'or')}"
        raise entry.error(f"{shorten(entry.label)} {problem}")
    return found[0]


def read_subject(expressions: Expressions, entry: Entry) -> tuple[Term, Quantity]:
    """What a clause or a measure is about, and a quantity that has its unit."""
    like = compiled = expressions.compiled(entry.expression)
    if like.unit.is_hidden_ratio:
        like = replace(like, unit=PURE, doubt=like.unclear)
    return expressions.term(compiled, shorten(entry.text)), like


class ClauseReader:
    def __init__(
        self, spec: Spec, model: Model, expressions: Expressions, entry: Entry, code: Expressions | None = None
    ) -> None:
        """`code` has the computed outputs in place of the real ones, if there is an implementation."""
        self.code = code
        self.spec, self.model, self.expressions, self.entry = spec, model, expressions, entry
        self.fields = entry.fields(schema.CLAUSE)
        self.kind = only_kind(entry, list(schema.KINDS), "give each its own clause, starting with -")
        self.body = self.fields[self.kind]
        for key, kinds in (("strict", _MONOTONE), ("along", _DIRECTED), ("tolerance", ("continuous", *_MONOTONE))):
            if key in self.fields and self.kind not in kinds:
                raise self.fields[key].error(f"{key} belongs with {listing(kinds, 'or')}; {self._instead_of(key)}")
        for key, kind in (("within", "rounding"), ("real", "holds")):
            if key in self.fields and self.kind != kind:
                raise self.fields[key].error(f"{key} belongs with {kind}; leave it out here")
        self.scope = read_scope(expressions, entry)

    def _instead_of(self, key: str) -> str:
        if key == "tolerance":
            return "write it into a bound, as in holds: abs(a - b) <= 0.01"
        if key == "along":
            return f"{self.kind} covers every direction at once, so leave it out if that is meant"
        if self.kind in ("convex", "concave"):
            return f"to rule out straight stretches, write holds: d(f, x, x) {'>' if self.kind == 'convex' else '<'} 0"
        return (
            "in its place, write < for <= and > for >=" if self.kind == "holds" else f"{self.kind} has no strict form"
        )

    def clause(self, default_id: str) -> Clause:
        readers: dict[str, Callable[[], tuple[Kind, str]]] = {
            "holds": self.holds,
            "rounding": self.rounding,
            "continuous": self.continuous,
            "jumps": self.jumps,
            "increasing": self.monotone,
            "decreasing": self.monotone,
            "convex": self.convex,
            "concave": self.convex,
            "count": self.count,
            "oscillation": self.oscillation,
            "within_data": self.within_data,
            "homogeneous": self.homogeneous,
        }
        kind, statement = readers[self.kind]()
        if self.kind != "homogeneous":
            inputs = self.spec.sections["inputs"].mapping
            statement += f", {region_text(self.expressions, inputs, self.entry, self.scope)}"
        return Clause(
            id=optional_text(self.fields, "id") or default_id,
            kind=kind,
            scope=self.scope,
            statement=statement,
            why=optional_text(self.fields, "why"),
            advisory="level" in self.fields and self.fields["level"].choice(schema.LEVELS) == "advisory",
            line=self.entry.line,
            requirements=read_requirements(self.fields),
        )

    def subject(self, entry: Entry) -> tuple[Term, Quantity]:
        return read_subject(self.expressions, entry)

    def tolerance(self, like: Quantity) -> tuple[Node | None, str]:
        """With its text."""
        if "tolerance" not in self.fields:
            return None, ""
        entry = self.fields["tolerance"]
        return read_tolerance(self.expressions, entry, like), range_text(entry, like.unit.difference.shown)

    def along(self, *, single: bool = False) -> str:
        free = self.expressions.free_inputs(self.scope)
        if not free:
            raise self.body.error(f"{self.kind} needs a free input, but every range here has equal ends")
        if single and len(free) > 1:
            raise self.body.error(
                f"{self.kind} needs a single free input, but {listing(free)} are free; "
                "over can fix all but one, and the clause is then about that slice alone"
            )
        if "along" not in self.fields:
            if len(free) > 1:
                raise self.body.error(f"{self.kind} needs a direction; beside it, add along: {listing(free, 'or')}")
            return free[0]
        along = self.fields["along"]
        if along.text in self.expressions.parameters:
            raise along.error(
                f"{along.text} is a parameter, which is constant along a slice; make it an input for this"
            )
        if along.text not in free:
            raise along.error(f"along must name a free input ({listing(free, 'or')}), not {shorten(along.text)}")
        return along.text

    def holds(self) -> tuple[Kind, str]:
        links = self.expressions.comparisons(self.body)
        units = {side.unit for link in links for side in link.terms if _is_bare_bound(side)}
        note = f" (in {listing(sorted(units))})" if units else ""
        statement, is_real = " ".join(self.body.text.split()) + note, "real" in self.fields and self.fields["real"].flag
        computed = tuple(self.code.comparisons(self.body)) if self.code and not is_real else ()
        sides = [side for link in computed for side in (link.left, link.right)]
        if uses_code(*sides) and is_pointwise(*sides):
            return envelope.Holds(tuple(links), computed), f"{statement}, in real arithmetic and as computed"
        if "real" in self.fields and not is_real and (not self.code or uses_code(*sides)):
            reason = "code has no derivatives or points" if self.code else "the spec has no implementation"
            raise self.fields["real"].error(f"this can concern only the real function, since {reason}")
        return envelope.Holds(tuple(links)), statement + (
            ", in real arithmetic" if is_real or uses_code(*sides) else ""
        )

    def rounding(self) -> tuple[Kind, str]:
        if self.code is None:
            raise self.body.error("rounding needs the code's format; add implementation: float32, or float64")
        if "within" not in self.fields:
            raise self.body.error("rounding needs a limit; beside it, add within: and the largest error allowed")
        of, like = self.subject(self.body)
        computed = self.code.term(self.code.compiled(self.body.expression), of.text)
        if not is_pointwise(computed):
            raise self.body.error(f"{of.text} has a derivative or a point, which code does not compute")
        if not uses_code(computed):
            raise self.body.error(f"{of.text} uses no output, so the code does not compute it; name an output")
        within, unit = read_distance(self.expressions, self.fields["within"], like), like.unit.difference.shown
        if is_below(within, ZERO):
            raise self.fields["within"].error("within cannot be negative")
        statement = f"the computed {of.text} is within {range_text(self.fields['within'], unit)} of its real value"
        return envelope.Rounding(of, computed, within, unit), statement

    def continuous(self) -> tuple[Kind, str]:
        of, like = self.subject(self.body)
        tolerance, text = self.tolerance(like)
        body, slope = as_slope(of) if text else (of, ("", 0))
        if slope[1]:
            statement = f"at each joint, the one-sided values of {of.text} differ by at most {text}"
            return envelope.Continuous(body, tolerance or ZERO, slope), statement
        self.refuse_separate_points()
        if tolerance:
            return envelope.Continuous(of, tolerance), f"{of.text} is defined, and has no step above {text}"
        return envelope.Continuous(of), f"{of.text} is defined and continuous"

    def refuse_separate_points(self) -> None:
        if ("over" in self.fields or "where" in self.fields) and may_be_separate_points(self.expressions, self.scope):
            message = (
                "this region may have only separate points, on which any function is continuous; to check a joint,"
                " give over a range around it, and write any other range with <= in place of =="
            )
            refuse(self.body.error(message), reading="continuous on a single point asks only for a value there")

    def monotone(self) -> tuple[Kind, str]:
        (of, like), along = self.subject(self.body), self.along()
        strict = "strict" in self.fields and self.fields["strict"].flag
        tolerance, text = self.tolerance(like)
        kind = envelope.Monotone(of, along, 1 if self.kind == "increasing" else -1, strict, tolerance)
        if tolerance and strict:
            raise self.fields["strict"].error("strict rules out level stretches, which tolerance allows; keep one")
        if tolerance:
            return (
                kind,
                f"{of.text} never {'falls' if kind.direction > 0 else 'rises'} by more than {text} along {along}",
            )
        manner = f"strictly {self.kind}" if strict else f"{self.kind} or level"
        return kind, f"{of.text} is {manner} along {along}"

    def convex(self) -> tuple[Kind, str]:
        (of, _), along = self.subject(self.body), self.along()
        return envelope.Convex(of, along, 1 if self.kind == "convex" else -1), f"{of.text} is {self.kind} along {along}"

    def count(self) -> tuple[Kind, str]:
        fields = self.body.fields(schema.COUNT, ["of"])
        of, _ = self.subject(fields["of"])
        wanted = {name: _counts(entry) for name, entry in fields.items() if name != "of"}
        if not wanted:
            raise self.body.error(f"count needs something to count: {listing(schema.COUNTS, 'or')}")
        several = len(self.expressions.free_inputs(self.scope)) > 1
        across = several and "along" not in self.fields and not {"roots", "inflections"} & set(wanted)
        along = None if across else self.along()
        numbers = listing(_count_text(name, *ends) for name, ends in wanted.items())
        slices = f" on every slice along {along}" if several and along else ""
        return envelope.Count(of, along, wanted), f"{of.text} has {numbers}{slices}"

    def jumps(self) -> tuple[Kind, str]:
        fields = self.body.fields(schema.JUMPS, ["of", "at"])
        (of, like), along = self.subject(fields["of"]), self.along(single=True)
        self.refuse_separate_points()
        axis = self.expressions.input(along)
        places = [self.number_or_range(entry, axis) for entry in fields["at"].items]
        places.sort(key=cmp_to_key(_by_start))
        if any(not is_below(first[1], second[0]) for first, second in pairwise(places)):
            raise fields["at"].error("two places in at overlap; give each jump a place of its own")
        size = self.number_or_range(fields["size"], like, difference=True) if "size" in fields else None
        texts = [range_text(entry, axis.unit.shown) for entry in fields["at"].items]
        where = ", ".join(f"once in {text}" if text.startswith("[") else f"at {text}" for text in texts)
        statement = f"{of.text} jumps along {along} {where} and nowhere else" if texts else f"{of.text} has no jump"
        statement += f", each time by {range_text(fields['size'], like.unit.difference.shown)}" if size else ""
        return envelope.Jumps(of, along, tuple(places), size), statement

    def number_or_range(self, entry: Entry, like: Quantity, *, difference: bool = False) -> Range:
        if isinstance(entry.value, list):
            return self.expressions.range(entry, like, difference=difference)
        value = self.expressions.constant(entry, like, difference=difference)
        return value, value

    def oscillation(self) -> tuple[Kind, str]:
        fields = self.body.fields(schema.OSCILLATION, schema.OSCILLATION)
        (of, _), along = self.subject(fields["of"]), self.along(single=True)
        axis = self.expressions.input(along)
        spacing = self.expressions.constant(fields["min_spacing"], axis, difference=True)
        if not is_below(ZERO, spacing):
            raise fields["min_spacing"].error("min_spacing must be positive")
        apart = range_text(fields["min_spacing"], axis.unit.difference.shown)
        statement = f"neighbouring extrema of {of.text}, and neighbouring inflections, are at least {apart} apart"
        return envelope.Oscillation(of, along, spacing), statement

    def within_data(self) -> tuple[Kind, str]:
        in_hull = self.body.choice(schema.DATA_MODES) == "hull"
        if not self.spec.data:
            raise self.body.error("within_data needs data; add data: FILE.csv, or pass --data")
        if in_hull:
            return envelope.WithinData("hull"), "the region lies in the data's convex hull"
        return envelope.WithinData("range"), "each input's range lies within the data's"

    def homogeneous(self) -> tuple[Kind, str]:
        if not self.body.flag:
            raise self.body.error("homogeneous can only be true; remove the clause if it is not wanted")
        units = self.spec.input_units | dict(self.spec.outputs)
        if missing := [name for name, unit in units.items() if not unit]:
            raise self.body.error(f"homogeneous needs a unit on {listing(missing)}; write unit: 1 for a pure number")
        statement = f"the model is dimensionally homogeneous, with the dimension of {listing(self.spec.outputs)}"
        return envelope.Homogeneous(self.model.homogeneity_fault), statement


def _is_bare_bound(side: Term) -> bool:
    """Whether a statement must say which unit this side counts."""
    return bool(side.unit) and not side.value.free and side.value is not ZERO and "[" not in side.text


def _by_start(first: Range, second: Range) -> int:
    return -1 if is_below(first[0], second[0]) else 1


def _counts(entry: Entry) -> tuple[int, int]:
    ends = entry.pair if isinstance(entry.value, list) else (entry, entry)
    if not all(re.fullmatch("[0-9]{1,15}", end.text) for end in ends):
        raise entry.error(f"the count of {entry.label} must be a whole number, or a range such as [0, 2]")
    least, most = (int(end.text) for end in ends)
    if least > most:
        raise entry.error(f"the range of {entry.label} is reversed; write its lower end first")
    return least, most


def _count_text(name: str, least: int, most: int) -> str:
    noun = _SINGULAR.get(name, name[:-1]) if most <= 1 else name
    number = (
        "no"
        if not most
        else f"exactly {most}"
        if least == most
        else f"{least} to {most}"
        if least
        else f"at most {most}"
    )
    return f"{number} {noun}"
