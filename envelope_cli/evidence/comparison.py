"""A stored result against one that has just been derived, field by field."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass
from decimal import Decimal
from typing import Any, TypeAlias

from envelope_cli.errors import VerificationError
from envelope_cli.formula.wording import shorten
from envelope_cli.records import record

Field: TypeAlias = tuple[str, ...]  # the keys and positions that lead to it

# Errors are stored as floats, which are right to these shares of themselves, or of the measurements.
_OF_FIGURE, _OF_MEASUREMENT = 1e-5, 1e-9
_OF_ENCLOSURE = Decimal("1e-9")


@record
class Difference:
    field: Field
    stored: Any
    derived: Any

    @property
    def name(self) -> str:
        return ".".join(self.field).replace(".[", "[") or "its fields"

    @property
    def pattern(self) -> str:
        """The name without positions: `accuracy.rmse`."""
        return ".".join(part for part in self.field if not part.startswith("["))

    def refusal(self, cause: str = "") -> VerificationError:
        said, found = (quoted(each) for each in (self.stored, self.derived))
        message = f"the stored result gives {self.name} as {said}, but the re-check finds {found}"
        return VerificationError(f"{message}: {cause}" if cause else message)

    def is_rounding(self, measurement: float) -> bool:
        """Whether two errors, of measurements up to this size, differ only in digits that are not promised."""
        return type(self.stored) is type(self.derived) is float and math.isclose(
            self.stored, self.derived, rel_tol=_OF_FIGURE, abs_tol=_OF_MEASUREMENT * measurement
        )


def quoted(value: Any) -> str:
    return shorten(json.dumps(value, ensure_ascii=False, default=vars))


def differences(stored: Any, derived: Any, field: Field = ()) -> Iterator[Difference]:
    """Where JSON data differ from a value. A dataclass may have gained fields since they were stored."""
    if is_record := is_dataclass(derived):
        derived = vars(derived)
    if isinstance(stored, dict) and isinstance(derived, Mapping):
        if not is_record and stored.keys() != derived.keys():
            yield Difference(field, sorted(stored.keys() - derived.keys()), sorted(derived.keys() - stored.keys()))
            return
        for key, part in stored.items():
            if key in derived:
                yield from differences(part, derived[key], (*field, key))
            else:
                yield Difference((*field, key), part, None)
    elif isinstance(stored, list) and isinstance(derived, list | tuple) and len(stored) == len(derived):
        for number, (old, new) in enumerate(zip(stored, derived, strict=True), 1):
            keys = vars(new) if is_dataclass(new) else new if isinstance(new, dict) else {}
            yield from differences(old, new, (*field, f"[{keys.get('id') or keys.get('file') or number}]"))
    elif type(stored) is not type(derived) or stored != derived:
        yield Difference(field, stored, derived)


def require_all_fields(stored: Any, derived: Any, field: Field = ()) -> None:
    """Only an earlier release can have left a field out. A document would show the rest as if it were all."""
    if is_record := is_dataclass(derived):
        derived = vars(derived)
    if isinstance(stored, dict) and isinstance(derived, Mapping):
        for key in derived:
            if key in stored:
                require_all_fields(stored[key], derived[key], (*field, key))
            elif is_record:
                raise VerificationError(f"the stored result lacks {Difference((*field, key), None, None).name}")
    elif isinstance(stored, list) and isinstance(derived, list | tuple):
        for number, (old, new) in enumerate(zip(stored, derived, strict=False), 1):
            require_all_fields(old, new, (*field, f"[{number}]"))


def same_enclosure(stored: Any, derived: Any) -> bool:
    """Whether two pairs of decimals can be one number, rounded outward in two ways: they meet, and both are narrow."""
    if stored is None or derived is None:
        return stored is derived
    (low, high), (new_low, new_high) = map(Decimal, stored), map(Decimal, derived)
    slack = new_high - new_low + _OF_ENCLOSURE * max(abs(new_low), abs(new_high))
    return new_low - slack <= low <= new_high and new_low <= high <= new_high + slack and low <= high


def same_box(stored: Mapping[str, Any], derived: Mapping[str, Any]) -> bool:
    return stored.keys() == derived.keys() and all(same_enclosure(stored[name], derived[name]) for name in stored)
