"""What the kernel concludes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

# Input -> the ends of an enclosure, as decimal strings rounded outward.
Box: TypeAlias = dict[str, tuple[str, str]]


@dataclass(frozen=True)
class Finding:
    """The verdict on definedness or on one clause."""

    verdict: Literal["proved", "refuted", "undecided"]
    reason: str = ""  # why it is not proved
    witness: tuple[Box, ...] = ()
    figure: str = ""  # of a proved clause, the figure that matters: "glide(v_ld) = 41.468 at v = 97.194 km/h"
    marks: tuple[Box, ...] = ()  # the tightest point, the special points counted, or where the search stuck
    proof: tuple[str, ...] = ()  # a short account of the proof, a sentence an entry


@dataclass(frozen=True)
class Findings:
    defined: Finding
    clauses: dict[str, Finding] = field(default_factory=dict)  # by id, in the spec's order
    points: dict[str, Box] = field(default_factory=dict)  # those that were located
