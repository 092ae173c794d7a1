"""Whether a stored result says what has just been derived again.

The two must be equal in every character, unless an earlier release made the stored one. That may have other words and
fewer fields. Then verdicts, hashes and the user's own text must still be equal, places and errors must agree in value,
and a reworded sentence may not have one number, name or relation in place of another.
"""

import json
import math
import re
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, TypeAlias

from envelope_cli.errors import VerificationError
from envelope_cli.formula.wording import shorten

Path: TypeAlias = tuple[str, ...]  # the keys and positions that lead to a field

_SENTENCES = {"statement", "reason", "figure", "formula", "typeset", "summary", "conversions", "where"}
_COMMENTARY = {"proof", "marks", "warnings"}
_PLACES = {"witness", "points"}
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
    spec_text: str
    reworded: list[str] = field(default_factory=list)  # where the two differ in wording alone

    def require(self, stored: Any, fresh: Any, path: Path = ()) -> None:
        """Raise VerificationError at the first difference that matters."""
        if json.dumps(stored, sort_keys=True) == json.dumps(fresh, sort_keys=True):
            return
        if not self.exact and self._tolerable(stored, fresh, path):
            return
        if isinstance(stored, dict) and isinstance(fresh, dict):
            may_grow = not self.exact and not _BY_USER_NAME.intersection(path)
            if stored.keys() == fresh.keys() or (may_grow and stored.keys() < fresh.keys()):
                for name in stored:
                    self.require(stored[name], fresh[name], (*path, name))
                return
            stored, fresh = sorted(stored.keys() - fresh.keys()), sorted(fresh.keys() - stored.keys())
        elif isinstance(stored, list) and isinstance(fresh, list) and len(stored) == len(fresh):
            for index, (old, new) in enumerate(zip(stored, fresh, strict=True), 1):
                label = new.get("id", new.get("file")) if path in (("clauses",), ("accuracy",)) else index
                self.require(old, new, (*path, f"[{label}]"))
            return
        said, found = (shorten(json.dumps(each, ensure_ascii=False)) for each in (stored, fresh))
        where = ".".join(path).replace(".[", "[") or "its fields"
        raise VerificationError(f"the stored result gives {where} as {said}, but the re-check finds {found}")

    def _tolerable(self, stored: Any, fresh: Any, path: Path) -> bool:
        key = path[-1] if path and not _BY_USER_NAME.intersection(path[:-1]) else ""
        if key in _COMMENTARY or (key in _SENTENCES and self._borne_out(_prose(stored), _prose(fresh))):
            self.reworded.append(".".join(path))
            return True
        if type(stored) is type(fresh) is float:
            return math.isclose(stored, fresh, rel_tol=_ERROR_TOLERANCE)
        return bool(_PLACES.intersection(path)) and _same_enclosure(stored, fresh)

    def _borne_out(self, stored: str, fresh: str) -> bool:
        """A rewording may reorder numbers, add some or drop some that the spec gives. It cannot exchange one."""
        old, new = _NUMBER.findall(stored), _NUMBER.findall(fresh)
        if _NUMBER.sub("0", stored) == _NUMBER.sub("0", fresh):
            return all(map(_rounds_to, new, old))
        dropped = []
        for number in old:
            match = number if number in new else next((each for each in new if _rounds_to(each, number)), None)
            if match:
                new.remove(match)
            else:
                dropped.append(number)
        names = [self.names.intersection(re.findall(r"\w+", text)) for text in (stored, fresh)]
        said = [(group.findall(stored.lower()), group.findall(fresh.lower())) for group in _OPPOSITES]
        return (
            (not dropped or (not new and set(dropped) <= set(_NUMBER.findall(self.spec_text))))
            and (names[0] <= names[1] or names[1] <= names[0])
            and all(set(before) <= set(now) or not now for before, now in said)
        )


def _prose(value: Any) -> str:
    if isinstance(value, dict | list | tuple):
        return " ".join(map(_prose, value.items() if isinstance(value, dict) else value))
    return re.sub("(<[^<>]*>)+", " ", value) if str(value).startswith("<math") else str(value)


def _rounds_to(fresh: str, stored: str) -> bool:
    """Whether the stored number is the fresh one, perhaps with fewer digits. A whole number counts as exact."""
    last_digit = int(Decimal(stored).as_tuple().exponent)
    return 2 * abs(Decimal(fresh) - Decimal(stored)) <= (Decimal(10) ** last_digit if last_digit < 0 else 0)


def _same_enclosure(stored: Any, fresh: Any) -> bool:
    pairs = all(isinstance(each, list) and len(each) == 2 for each in (stored, fresh))
    if not pairs or not all(isinstance(end, str) and _NUMBER.fullmatch(end) for end in stored + fresh):
        return False
    (low, high), (new_low, new_high) = map(Decimal, stored), map(Decimal, fresh)
    slack = new_high - new_low + _PLACE_TOLERANCE * max(abs(new_low), abs(new_high))
    return new_low - slack <= low <= new_high and new_low <= high <= new_high + slack and low <= high
