"""Quantities as pure ratios of about 1. Any formula in them is dimensionally homogeneous."""

from __future__ import annotations

from envelope_cli.formula.delimited.table import Floats
from envelope_cli.formula.units.unit import parse_unit
from envelope_cli.records import record

DIGITS = 3


@record
class Ratio:
    """(quantity - origin) / scale."""

    unit: str
    origin: float
    scale: float

    @classmethod
    def over(cls, low: float, high: float, unit: str) -> Ratio:
        """Zero stays the origin, as in most physical laws, unless the range is narrow beside its distance from it."""
        largest, width = max(low, high, key=abs), high - low
        if 0 < 4 * width < abs(largest):
            scale = float(f"{width:.{DIGITS}g}")
            return cls(unit, float(f"{(low // scale - 1) * scale:.12g}"), 2 * scale)
        return cls(unit, 0, float(f"{largest:.{DIGITS}g}") or 1)

    def of(self, values: Floats) -> Floats:
        return (values - self.origin) / self.scale

    def _literals(self) -> tuple[str | None, str]:
        """The origin, if it has to be written, and the scale. A temperature in degC has an origin even at 0."""
        unit = parse_unit(self.unit)
        origin, scale = (
            f"{abs(number):.15g} [{each}]" if each.symbols else f"{abs(number):.15g}"
            for number, each in ((self.origin, unit), (self.scale, unit.difference))
        )
        origin, scale = (f"(-{text})" if it < 0 else text for it, text in ((self.origin, origin), (self.scale, scale)))
        return origin if self.origin or unit.offset else None, scale

    def ratio_text(self, quantity: str) -> str:
        origin, scale = self._literals()
        return f"({quantity} - {origin}) / {scale}" if origin else f"{quantity} / {scale}"

    def quantity_text(self, ratio: str) -> str:
        origin, scale = self._literals()
        return f"{origin} + {scale} * ({ratio})" if origin else f"{scale} * ({ratio})"
