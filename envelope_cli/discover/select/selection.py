"""The outcome of `select` and `fit`."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, field
from typing import Literal

from envelope_cli.api import Destination
from envelope_cli.evidence.judgement import Judgement
from envelope_cli.records import record


@record
class Entry:
    """A row of the table of candidates."""

    source: str
    verdict: Literal["pass", "fail", "undecided", "unreadable", "skipped"]
    formula: str = ""  # as read; of a network, its summary
    complexity: int | None = None
    rmse: float | None = None  # on the data that ranks the candidates
    failing: tuple[str, ...] = ()  # `defined`, clause ids, `accuracy` or `complexity`: failed, or else left open
    reason: str = ""  # for the first of them, or why the candidate is unreadable or skipped


@record
class Selection:
    selected: Entry | None
    candidates: tuple[Entry, ...]  # the most accurate first
    ranked_on: tuple[str, ...]  # data files
    unit: str  # of the errors
    warnings: tuple[str, ...]
    judgement: Judgement | None = field(repr=False)  # the selected candidate's full result
    model_file: str | None = None  # these three say what was written, if anything
    front: str | None = None
    destination: Destination | None = field(default=None, repr=False)

    @property
    def in_the_way(self) -> dict[str, int]:
        """How many candidates each clause stopped, the most first."""
        return dict(Counter(name for entry in self.candidates for name in entry.failing).most_common())

    def __bool__(self) -> bool:
        return self.selected is not None

    def to_json(self) -> str:
        bundle = self.destination and str(self.destination.folder)
        document = {
            "selected": self.selected and asdict(self.selected) | {"file": self.model_file, "bundle": bundle},
            "candidates": [asdict(entry) for entry in self.candidates],
            "front": self.front,
            "ranked_on": self.ranked_on,
            "in_the_way": self.in_the_way,
            "warnings": self.warnings,
        }
        return json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def front(entries: Iterable[Entry]) -> list[Entry]:
    """Those that no other beats in both complexity and error, the simplest first."""
    found, least = [], math.inf
    for entry in sorted(entries, key=lambda entry: (entry.complexity or 0, entry.rmse or 0)):
        if entry.rmse is not None and entry.rmse < least:
            found.append(entry)
            least = entry.rmse
    return found
