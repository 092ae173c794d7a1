"""Every candidate's error against its complexity, coloured by verdict."""

from __future__ import annotations

import math
from collections.abc import Sequence

from envelope_cli.discover.select.selection import Entry, Selection, front
from envelope_cli.formula.wording import listing
from envelope_cli.report.plots.drawing import COLOURS, GREY, INK, RED, Panel, Series, draw

CAPTION = "Each dot is a candidate, with its error on"


def plot_front(selection: Selection) -> bytes:
    measured = [entry for entry in selection.candidates if entry.rmse is not None]
    errors = [entry.rmse for entry in measured if entry.rmse] or [1.0]
    logarithmic, floor = max(errors) > 20 * min(errors), min(errors) / 10

    def places(entries: Sequence[Entry]) -> tuple[list[int], list[float]]:
        heights = [math.log10(entry.rmse or floor) if logarithmic else entry.rmse or 0 for entry in entries]
        return [entry.complexity or 0 for entry in entries], heights

    series = [Series("dashes", *places(front(measured)), GREY, "front of all candidates")]
    looks = {"skipped": (GREY, "not judged"), "undecided": (COLOURS[1], "undecided"), "fail": (RED, "fails")}
    for verdict, (colour, label) in (looks | {"pass": (COLOURS[0], "passes")}).items():
        if entries := [entry for entry in measured if entry.verdict == verdict]:
            series.append(Series("dots", *places(entries), colour, label))
    if selection.selected in measured:
        series.append(Series("mark", *places([selection.selected]), INK, "selected", selection.selected.source))
    title = "log₁₀ of the " * logarithmic + "RMSE" + (f" [{selection.unit}]" if selection.unit else "")
    return draw([Panel(title, "complexity", series)], 1, 340, f"{CAPTION} {listing(selection.ranked_on)}.")


def is_front_plot(content: bytes) -> bool:
    return CAPTION.encode() in content
