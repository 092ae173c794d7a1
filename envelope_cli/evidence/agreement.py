"""Whether a stored result says what has just been derived again.

From the same build, the two must be equal in every character. Another build may word things otherwise and know more
fields. Then verdicts, hashes and the user's own text must still be equal, places and errors must agree in value, and a
reworded sentence may hold no number, name or relation that the new derivation does not bear out.
"""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from envelope_cli.errors import VerificationError
from envelope_cli.formula.wording import shorten

_SENTENCES = {"statement", "reason", "figure", "formula", "typeset", "summary", "conversions", "definitions", "where"}
_COMMENTARY = {"proof", "marks", "warnings"}
_PLACES = {"witness", "points", "range"}
_BY_USER_NAME = {"points", "witness", "definitions", "limits", "variables", "overlap", "inputs"}
# Within each group, one word in place of another changes the claim.
_OPPOSITES = [
    re.compile(group, re.IGNORECASE)
    for group in (
        "<=|>=|==|!=|<|>",
        "increas|decreas",
        "convex|concave",
        r"\b(?:above|below)\b",
        r"\b(?:least|most)\b",
        r"\b(?:lowest|highest)\b",
        r"\b(?:minim|maxim|extrem|saddle|inflection|root)",
        r"\b(?:un)?defined|\b(?:dis)?continuous",
    )
]
_NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?(?:[eE][-+]?\d{1,5})?")
_ERROR_TOLERANCE, _PLACE_TOLERANCE = 1e-5, Decimal("1e-9")


@dataclass
class Agreement:
    exact: bool
    names: frozenset[str]  # of the spec's inputs, output, definitions and points
    reworded: list[str] = field(default_factory=list)  # where the two differ in wording alone

    def require(self, stored: Any, fresh: Any, path: tuple[str, ...] = (), record: Any = None) -> None:
        """Raise VerificationError at the first difference that matters. `record` is the object that holds `fresh`."""
        if json.dumps(stored, sort_keys=True) == json.dumps(fresh, sort_keys=True):
            return
        key = path[-1] if path else ""
        if not self.exact and key in _SENTENCES | _COMMENTARY and not _BY_USER_NAME.intersection(path[:-1]):
            if key in _COMMENTARY or self._borne_out(_prose(stored), _prose(fresh), _prose(record)):
                self.reworded.append(".".join(path))
                return
        elif isinstance(stored, dict) and isinstance(fresh, dict):
            may_grow = not self.exact and not _BY_USER_NAME.intersection(path)
            if stored.keys() == fresh.keys() or (may_grow and stored.keys() < fresh.keys()):
                for name in stored:
                    self.require(stored[name], fresh[name], (*path, name), fresh)
                return
            stored, fresh = sorted(stored.keys() - fresh.keys()), sorted(fresh.keys() - stored.keys())
        elif isinstance(stored, list) and isinstance(fresh, list) and len(stored) == len(fresh):
            if not self.exact and _PLACES.intersection(path) and _same_enclosure(stored, fresh):
                return
            for index, (old, new) in enumerate(zip(stored, fresh, strict=True), 1):
                label = new.get("id", new.get("file")) if path in (("clauses",), ("accuracy",)) else index
                self.require(old, new, (*path, f"[{label}]"), fresh)
            return
        elif type(stored) in (int, float) and type(fresh) is float:
            if math.isclose(stored, fresh, rel_tol=0 if self.exact else _ERROR_TOLERANCE):
                return
        said, found = (shorten(json.dumps(each, ensure_ascii=False)) for each in (stored, fresh))
        where = ".".join(path).replace(".[", "[") or "its fields"
        raise VerificationError(f"the stored result gives {where} as {said}, but the re-check finds {found}")

    def _borne_out(self, stored: str, fresh: str, context: str) -> bool:
        old, new = _NUMBER.findall(stored), _NUMBER.findall(fresh)
        if _NUMBER.sub("0", stored) == _NUMBER.sub("0", fresh):
            return all(map(_same_number, old, new))
        known = set(_NUMBER.findall(context))
        said = [(group.findall(stored.lower()), group.findall(fresh.lower())) for group in _OPPOSITES]
        return (
            all(number in known or any(_same_number(number, other) for other in known) for number in old)
            and self.names.intersection(re.findall(r"\w+", stored)) <= set(re.findall(r"\w+", context))
            and all(set(before) <= set(now) or not now for before, now in said)
        )


def _prose(value: Any) -> str:
    return " ".join(_strings(value))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _strings(part)
    elif isinstance(value, str) and value.startswith("<math"):
        yield re.sub("(<[^<>]*>)+", " ", value)
    elif type(value) in (str, float):
        yield str(value)


def _same_number(first: str, second: str) -> bool:
    """Whether one value could have been rounded to both. A whole number counts as exact beside a longer decimal."""
    numbers = Decimal(first), Decimal(second)
    last_digit = max(int(number.as_tuple().exponent) for number in numbers)
    return 2 * abs(numbers[0] - numbers[1]) <= (Decimal(10) ** last_digit if last_digit else 0)


def _same_enclosure(stored: list[Any], fresh: list[Any]) -> bool:
    if len(fresh) != 2 or not all(isinstance(end, str) and _NUMBER.fullmatch(end) for end in stored + fresh):
        return False
    (low, high), (new_low, new_high) = map(Decimal, stored), map(Decimal, fresh)
    slack = new_high - new_low + _PLACE_TOLERANCE * max(abs(new_low), abs(new_high))
    return new_low - slack <= low <= new_high and new_low <= high <= new_high + slack and low <= high
