"""Whether the numbers of a stored finding are true, where a new search has chosen others.

A witness, a tightest point and the ends of a margin are the search's choices. Each stored one that the new finding does
not repeat is stated as a clause of its own, which the kernel decides like any other.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeAlias

from envelope_cli.errors import InputError, VerificationError
from envelope_cli.evidence.comparison import Difference, Field, quoted, same_box, same_enclosure
from envelope_cli.evidence.manifest import Json
from envelope_cli.exact.constants import bounds, compare
from envelope_cli.expr.graph import Node, const
from envelope_cli.expr.term import Comparison, Term
from envelope_cli.records import record
from envelope_cli.spec import envelope as kinds

# The kernel's finding, as JSON data, on a claim about a region. Raises InputError if the region is empty.
Decide: TypeAlias = Callable[[kinds.Kind, kinds.Scope], Json]
Ranges: TypeAlias = dict[str, tuple[Fraction, Fraction]]

_NEIGHBOURHOOD = Fraction(1, 10**9)  # of an input's range
_SHOWN_DIGITS = Decimal("1e-6")
_MAX_EXPONENT = 20_000
_POSITIONS = {"first": 0, "middle": 1, "last": -1}  # the witness's box that a value is taken at


@record
class Confirmation:
    """Of one clause or of definedness, whose stored verdict has been derived again."""

    kind: kinds.Kind
    scope: kinds.Scope
    field: Field
    decide: Decide

    def require(self, stored: Json, derived: Json) -> None:
        """Raise VerificationError unless each number that the stored finding gives is true."""
        if stored["verdict"] == "refuted" or not isinstance(self.kind, kinds.Holds):
            self._require_equal("margin", stored, derived)
        if stored["verdict"] == "refuted":
            self._require_refutation(stored, derived)
        elif isinstance(self.kind, kinds.Holds):
            self._require_margins(self.kind, stored, derived)
        elif isinstance(self.kind, kinds.Rounding):
            self._need(
                _repeats(stored["values"]["limit"], derived["values"]["limit"]), "values.limit", stored["values"]
            )
            self.require_error(self.kind, stored, derived)
        else:
            self._require_repeated(stored, derived)

    def require_error(self, kind: kinds.Rounding, stored: Json, derived: Json) -> None:
        """A stored bound on a rounding error holds, and a stored error is reached at its mark."""
        bound, error, known = stored["values"]["bound"], stored["values"].get("error"), derived["values"]["bound"]
        self._need((bound["of"], bound["unit"]) == (known["of"], known["unit"]), "values.bound", bound)
        if (limit := _fraction(bound["bounds"][0])) < _fraction(known["bounds"][1]) and not _repeats(bound, known):
            found = self._decided(replace(kind, within=const(limit)), {})
            self._need(found["verdict"] == "proved", "values.bound", bound["bounds"])
        if error and not (same_places(stored, derived) and _repeats(error, derived["values"].get("error"))):
            reached = _fraction(error["bounds"][1]) * (1 - _NEIGHBOURHOOD)
            found = self._decided(replace(kind, within=const(reached)), _hull(stored["marks"]))
            self._need(not reached or found["verdict"] == "refuted", "values.error", error["bounds"])

    def require_measure(self, measure: kinds.Measure, stored: Json, derived: Json) -> None:
        """The kind is the claim that the measured term is defined. A bracket is the margin of the term to 0."""
        if stored["verdict"] == "refuted":
            self._require_equal("verdict", stored, derived)
            self._require_refutation(stored, derived)
        if stored["verdict"] != "proved":
            return
        extreme, term = stored["values"]["extreme"], replace(measure.of, value=measure.of.value * -measure.side)
        self._need((extreme["of"], extreme["unit"]) == (term.text, term.unit), "values.extreme", extreme)
        self._need(
            stored["names"] == {"extreme": "greatest" if measure.side > 0 else "least"}, "names", stored["names"]
        )
        low, high = map(_fraction, extreme["bounds"])
        within = bounds(measure.within)[1] if measure.within else _fraction(stored["values"]["within"]["bounds"][1])
        is_narrow = high - low <= within or (not measure.within and _is_narrow(extreme["bounds"]))
        self._need(is_narrow or stored["cause"] == "measured_widely", "cause", stored["cause"])
        if extreme != derived["values"].get("extreme"):
            ends = sorted(Decimal(end) if measure.side < 0 else Decimal(end).copy_negate() for end in extreme["bounds"])
            self._need(self._is("proved", [_against(term, ">=", ends[0])], {}), "values.extreme", extreme["bounds"])
            ranges = _hull(stored["marks"]) if stored["marks"] else {}
            self._need(self._is("refuted", [_against(term, ">", ends[1])], ranges), "values.extreme", extreme["bounds"])

    def _require_refutation(self, stored: Json, derived: Json) -> None:
        places = stored["witness"] or stored["marks"]
        is_ordered = isinstance(self.kind, kinds.Monotone | kinds.Convex)
        is_reordered = stored["witness"] and not is_ordered and self._are_near(derived["witness"], stored["witness"])
        if places and not (same_places(stored, derived) or is_reordered):
            found = next(self._refutations_at(places, stored), None)
            self._need(found is not None, "witness", places)
            derived = found or derived
        self._require_equal("counts", stored, derived)
        for role, value in stored.get("values", {}).items():
            if not _repeats(value, derived["values"].get(role)):
                self._require_value(role, value, stored["witness"][_POSITIONS.get(role, 0)])

    def _refutations_at(self, places: list[Json], stored: Json) -> Iterator[Json]:
        """The kernel's findings that show the clause to fail at the stored places."""
        kind, hull = self.kind, _hull(places)
        if isinstance(kind, kinds.Count | kinds.Jumps | kinds.Oscillation) and kind.along:
            # On the witness's slice, the points that are counted are no one's choice.
            found = self._decided(kind, {name: ends for name, ends in hull.items() if name != kind.along})
            if found["verdict"] == "refuted" and self._are_near(found["witness"], stored["witness"]):
                yield found
        if isinstance(kind, kinds.Count | kinds.Jumps | kinds.Oscillation | kinds.Continuous):
            if len(places) > 1:
                return
            kind, hull = kind if isinstance(kind, kinds.Continuous) else kinds.Continuous(kind.of), self._widened(hull)
        elif isinstance(kind, kinds.Monotone | kinds.Convex) and len(places) > 1:
            if not self._fails_between(kind, places):
                return
        elif len(places) > 1:
            return
        found = self._decided(kind, hull)
        if found["verdict"] == "refuted" and all(_meet(_hull([box]), self._widened(hull)) for box in found["witness"]):
            yield found

    def _fails_between(self, kind: kinds.Monotone | kinds.Convex, places: list[Json]) -> bool:
        """Whether the points lie in order on one line and, if they are given exactly, break the inequality."""
        lines = [{name: ends for name, ends in box.items() if name != kind.along} for box in places]
        ends = [_hull([box])[kind.along] for box in places]
        if ends != sorted(ends) or any(line != lines[0] for line in lines):
            return False
        if any(low != high for low, high in ends):
            return True
        at = [low for low, _ in ends]
        if len(set(at)) != (2 if isinstance(kind, kinds.Monotone) else 3):
            return False
        values = [kind.of.at({kind.along: const(place)}).value * kind.direction for place in at]
        if isinstance(kind, kinds.Monotone):
            claim = Comparison(Term(values[0]), "<" if kind.strict else "<=", Term(values[-1] + (kind.tolerance or 0)))
        else:
            chord = values[0] + (values[-1] - values[0]) * const((at[1] - at[0]) / (at[-1] - at[0]))
            claim = Comparison(Term(values[1]), "<=", Term(chord))
        return self._is("refuted", [claim], _hull(places[:1]))

    def _require_margins(self, kind: kinds.Holds, stored: Json, derived: Json) -> None:
        """Of a proved chain of comparisons, and of each of its links."""
        self._require_margin(kind.comparisons, stored, derived)
        for box in stored["marks"]:
            repeated = any(same_box(box, each) for each in derived["marks"])
            self._need(repeated or self._is("proved", kind.comparisons, _hull([box])), "marks", box)
        if "parts" not in stored:
            return
        for link, old, new in zip(kind.comparisons, stored["parts"], derived["parts"], strict=True):
            of_link = replace(self, kind=kinds.Holds((link,)))
            of_link._require_margin([link], old, new)
            for role, value in old["values"].items():
                if not (same_places(old, new) and _repeats(value, new["values"].get(role))):
                    of_link._require_value(role, value, old["marks"][0] if old["marks"] else {})

    def _require_margin(self, links: Sequence[Comparison], stored: Json, derived: Json) -> None:
        """The least slack lies in [low, high] if every slack is at least `low`, and not every one is above `high`."""
        margin, known = stored.get("margin"), derived["margin"]
        if margin is None or (known and same_enclosure(margin, known) and _is_narrow(known)):
            return
        if known:
            self._require_equal("margin_unit", stored, derived)
        (low, high), slacks = map(Decimal, margin), [_slack(link) for link in links]
        if not known or low > Decimal(known[0]):
            self._need(self._is("proved", [_against(each, ">=", low) for each in slacks], {}), "margin", margin)
        if not known or high < Decimal(known[1]):
            self._need(self._is("refuted", [_against(each, ">", high) for each in slacks], {}), "margin", margin)

    def _require_value(self, role: str, value: Json, box: Json) -> None:
        """In the box, the term is neither always below the stored enclosure, nor always above it.

        Reports show an enclosure without 0 by one end, so it must be narrow enough for that to be the value.
        """
        if value["bounds"] is None:
            return
        (low, high), ranges = map(Decimal, value["bounds"]), _hull([box])
        confirmed = any(
            term.unit == value["unit"]
            and (low <= 0 <= high or 0 <= high - low <= _SHOWN_DIGITS * abs(low))
            and self._is("refuted", [_against(term, "<", low)], ranges)
            and self._is("refuted", [_against(term, ">", high)], ranges)
            for term in self._terms(role, value["of"])
        )
        self._need(confirmed, f"values.{role}", value["bounds"])

    def _terms(self, role: str, text: str) -> list[Term]:
        """The terms that a stored value may be of. A plain number has no text."""
        if isinstance(self.kind, kinds.Monotone | kinds.Convex):
            return [self.kind.of]
        links = self.kind.comparisons if isinstance(self.kind, kinds.Holds) else ()
        sides = [side for link in links for side in (link.left, link.right)]
        return [side for side in sides if (side.text == text if text else not side.value.free)]

    def _require_repeated(self, stored: Json, derived: Json) -> None:
        """A proved clause other than `holds` leaves the search no choice, but for which of equal spacings it marks."""
        if isinstance(self.kind, kinds.Count | kinds.Jumps):
            self._need(self._are_near(derived["marks"], stored["marks"]), "marks", stored["marks"])
        self._require_equal("counts", stored, derived)
        for role, value in stored.get("values", {}).items():
            self._need(_repeats(value, derived["values"].get(role)), f"values.{role}", value["bounds"])
        for old, new in zip(stored["parts"], derived["parts"], strict=True) if "parts" in stored else ():
            self._require_repeated(old, new)

    def _require_equal(self, key: str, stored: Json, derived: Json) -> None:
        if key in stored and stored[key] != derived[key]:
            raise Difference((*self.field, key), stored[key], derived[key]).refusal()

    def _need(self, confirmed: bool, key: str, stored: Any) -> None:
        if not confirmed:
            name = Difference((*self.field, key), stored, None).name
            raise VerificationError(
                f"the stored result gives {name} as {quoted(stored)}, which is not shown to be true"
            )

    def _is(self, verdict: str, links: Sequence[Comparison], ranges: Ranges) -> bool:
        return bool(self._decided(kinds.Holds(tuple(links)), ranges)["verdict"] == verdict)

    def _decided(self, kind: kinds.Kind, ranges: Ranges) -> Json:
        """The finding on the part of the clause's region that lies in the ranges. If there is none, it is undecided."""
        box = dict(self.scope.box)
        for name, ends in ranges.items():
            (least, most), (low, high) = box[name], map(const, ends)
            box[name] = (low if compare(low, least) > 0 else least, high if compare(high, most) < 0 else most)
        try:
            if all(compare(low, high) <= 0 for low, high in box.values()):
                return self.decide(kind, replace(self.scope, box=box))
        except InputError:
            pass
        return {"verdict": "undecided"}

    @cached_property
    def _reach(self) -> dict[str, Fraction]:
        return {name: _NEIGHBOURHOOD * bounds(high - low)[1] for name, (low, high) in self.scope.box.items()}

    def _widened(self, ranges: Ranges) -> Ranges:
        return {name: (low - self._reach[name], high + self._reach[name]) for name, (low, high) in ranges.items()}

    def _are_near(self, boxes: list[Json], stored: list[Json]) -> bool:
        """Whether the two lists give the same points, in any order."""
        if len(boxes) != len(stored) or not all(map(self._is_point, stored)):
            return False
        unmatched = [_hull([box]) for box in boxes]
        for box in stored:
            near = self._widened(_hull([box]))
            if (match := next((each for each in unmatched if _meet(each, near)), None)) is None:
                return False
            unmatched.remove(match)
        return True

    def _is_point(self, box: Json) -> bool:
        ranges = _hull([box]).items()
        return all(high - low <= self._reach[name] or _is_narrow(box[name]) for name, (low, high) in ranges)


def _meet(first: Ranges, second: Ranges) -> bool:
    return all(low <= first[name][1] and first[name][0] <= high for name, (low, high) in second.items())


def same_places(stored: Json, derived: Json) -> bool:
    return all(
        len(stored[key]) == len(derived[key]) and all(map(same_box, stored[key], derived[key]))
        for key in ("witness", "marks")
    )


def _repeats(stored: Json, derived: Json | None) -> bool:
    if derived is None or (stored["of"], stored["unit"]) != (derived["of"], derived["unit"]):
        return False
    return stored["bounds"] is None or same_enclosure(stored["bounds"], derived["bounds"])


def _is_narrow(ends: Sequence[str]) -> bool:
    return same_enclosure(ends, (ends[0], ends[0]))


def _fraction(text: str) -> Fraction:
    number = Decimal(text)
    if abs(number.adjusted()) > _MAX_EXPONENT:
        raise ValueError("a number is too long")
    return Fraction(number)


def _hull(boxes: Sequence[Json]) -> Ranges:
    return {
        name: (min(_fraction(box[name][0]) for box in boxes), max(_fraction(box[name][1]) for box in boxes))
        for name in boxes[0]
    }


def _slack(link: Comparison) -> Term:
    """How far an inequality is from failing."""
    difference: Node = link.fact.expr if ">" in link.relation else -link.fact.expr
    return Term(difference, link.left.conditions + link.right.conditions, unit=link.left.unit)


def _against(term: Term, relation: str, number: Decimal) -> Comparison:
    """The power of ten stands apart, as a value such as 1e-4000000 is too long to write out."""
    sign, digits, exponent = number.as_tuple()
    limit = const(int(Decimal((sign, digits, 0)))) * const(10) ** int(exponent)
    return Comparison(term, relation, Term(limit))
