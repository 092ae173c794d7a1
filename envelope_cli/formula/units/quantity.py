"""A value with its unit, and what is known of how it was written."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from envelope_cli.expr.graph import ZERO, Node
from envelope_cli.formula.program.instructions import Instruction
from envelope_cli.formula.program.lowering import node_of
from envelope_cli.formula.program.operations import given
from envelope_cli.formula.units.multipliers import NONE, Multipliers
from envelope_cli.formula.units.unit import PURE, Unit


class Doubt(NamedTuple):
    """Why a bare number cannot take a value's unit, and the units that it might be meant to have."""

    reason: str
    units: tuple[Unit, ...] = ()
    about_zero: bool = False  # even 0 has two readings
    remedy: str = ""  # for the reading that no unit on the number would give


def either(first: Unit, second: Unit) -> Doubt:
    reason = " or ".join(f"count {unit}" if unit.symbols else "be a pure number" for unit in (first, second))
    return Doubt(f"it could {reason}", (first, second), first.offset != second.offset)


@dataclass(frozen=True, slots=True)
class Quantity:
    value: Instruction  # counts `unit`
    unit: Unit = PURE
    bare: bool = False  # made of numbers that have no unit of their own
    literal: bool = False  # one number, as typed
    doubt: Doubt | None = None
    adopted: Node | None = None  # a bare number in this sum that took its unit
    multipliers: Multipliers = NONE
    # The rest matter only for temperatures.
    loose: bool = False  # it may as well be a difference of two
    subtracted: bool = False  # a value in K was subtracted, which may have been a temperature
    on_scale: bool = False  # it has a factor such as T - 20, read as a plain number of degrees

    @property
    def node(self) -> Node:
        return node_of(self.value)

    @property
    def unclear(self) -> Doubt | None:
        return either(PURE, self.unit) if self.unit.is_hidden_ratio else self.doubt


def zero(unit: Unit = PURE) -> Quantity:
    """A quantity that serves only for its unit."""
    return Quantity(given(ZERO), unit)
