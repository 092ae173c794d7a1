"""Panels of curves and points, laid out and scaled for the SVG template."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from envelope_cli.estimate import Floats
from envelope_cli.records import record
from envelope_cli.report.templating import render

# Told apart also with weak colour vision.
COLOURS = ("#1f5fa8", "#d9730d", "#1b8a6b", "#9b4f9b", "#8a6d1a", "#3aa6d0", "#c2477c", "#4a5560")
INK, GREY, RED = "#1c2530", "#8a94a0", "#c62b25"
DASHES = ("", "7 3", "2 3", "9 3 2 3")  # keep overlaid curves apart, also in black and white

WIDTH, LEFT, RIGHT, TOP, BOTTOM = 860, 62, 22, 26, 24
LABEL_ROOM = 20
CHARACTER = 6.6  # a generous mean width
MAX_DOTS = 1500
DENSE = 300
STRETCH = 8
MAX_BREAKS = 5
HUGE = 1e300
CAPTION_CHARACTERS, TICK_CHARACTERS = 150, 8
DISCLAIMER = "A sampled illustration, not a proof."


@record
class Series:
    """An `area` is drawn as rectangles: each two points in turn are the opposite corners of one.

    A `rule` is an upright line through each `x`.
    """

    shape: Literal["area", "line", "dashes", "rule", "dots", "mark"]
    x: ArrayLike
    y: ArrayLike
    colour: str
    label: str = ""  # in the legend
    note: str = ""  # beside a mark
    dashes: str = ""  # of a line

    def between(self, left: float, right: float) -> Self:
        x, y = np.asarray(self.x), np.asarray(self.y)
        shown = (left <= x) & (x <= right)
        return replace(self, x=x[shown], y=y[shown], label=self.label if shown.any() else "")


@dataclass
class Panel:
    title: str
    x_label: str
    series: list[Series] = field(default_factory=list)
    y_range: tuple[float, float] | None = None


def thinned(count: int) -> Any:
    """The indices of at most MAX_DOTS rows. The steps are irrational, so a gridded data set keeps its spread."""
    if count <= MAX_DOTS:
        return np.arange(count)
    return np.unique((np.arange(MAX_DOTS) * (math.sqrt(5) - 1) / 2 % 1 * count).astype(int))


def draw(panels: Sequence[Panel], columns: int, height: int, caption: str = "") -> bytes:
    """A figure with the panels in rows, a shared legend, and a caption that says that it is no proof."""
    legend, top = _legend(panels)
    cell = WIDTH // columns
    placed = []
    for start in range(0, len(panels), columns):
        row = panels[start : start + columns]
        for column, panel in enumerate(row):
            placed.append(_scaled(panel, cell - LEFT - RIGHT, height) | {"x": column * cell + LEFT, "y": top + TOP})
        top += TOP + height + BOTTOM + LABEL_ROOM * any(panel.x_label for panel in row)
    lines = textwrap.wrap(f"{caption} {DISCLAIMER}".strip(), CAPTION_CHARACTERS)
    if len(lines) > 1:
        lines = [*textwrap.wrap(caption, CAPTION_CHARACTERS), DISCLAIMER]
    return render(
        "plot.svg.j2",
        width=WIDTH,
        height=top + 14 * len(lines) + 4,
        legend=legend,
        panels=placed,
        caption=[(top + 12 + 14 * index, line) for index, line in enumerate(lines)],
    )


def _cut(text: str, width: float) -> str:
    most = int(width / CHARACTER)
    return text if len(text) <= most else text[: most - 1] + "…"


def _legend(panels: Sequence[Panel]) -> tuple[list[dict[str, Any]], int]:
    entries, x, y = [], LEFT, 10
    labelled = {(each.label, each.colour): each for panel in panels for each in panel.series if each.label}
    for series in labelled.values():
        label = _cut(series.label, 330)
        room = round(42 + CHARACTER * len(label))
        if x + room > WIDTH + 18:
            x, y = LEFT, y + 18
        entries.append({"x": x, "y": y, "series": series, "label": label})
        x += room
    return entries, y + 12 if entries else 0


def _numbers(values: ArrayLike) -> Floats:
    array = np.atleast_1d(np.asarray(values, float))
    return np.where(np.abs(array) < HUGE, array, np.nan)


def _extent(values: ArrayLike, tame: bool = False) -> list[float]:
    """The least and greatest value. With `tame`, a narrow spike, as at a pole, is left to run off the panel."""
    known = np.sort(_numbers(values))
    known = known[~np.isnan(known)]
    if not known.size:
        return []
    low, high = known[known.size // 25], known[-1 - known.size // 25]
    if tame and known[-1] - known[0] > 12 * (high - low) > 0:
        return [max(known[0], low - (high - low)), min(known[-1], high + (high - low))]
    return [known[0], known[-1]]


def _range(ends: list[float], margin: float) -> tuple[float, float]:
    low, high = float(min(ends, default=0)), float(max(ends, default=1))
    if high - low <= max(1e-12 * abs(high), 1 / HUGE):
        room = abs(high) / 10 if abs(high) > 1 / HUGE else 1
        return low - room, high + room
    return low - margin * (high - low), high + margin * (high - low)


def round_step(least: float) -> float:
    """The next number of one or two round digits."""
    decade = 10.0 ** math.floor(math.log10(least))
    return next(size * decade for size in (1, 1.5, 2, 3, 4, 5, 6, 8, 10, 20) if size * decade >= least)


def _ticks(low: float, high: float, most: float) -> list[tuple[float, str]]:
    power = math.floor(math.log10((high - low) / most))
    step = next(size * 10.0**power for size in (1, 2, 5, 10) if (high - low) / (size * 10.0**power) <= most + 1)
    digits = max(1, math.floor(math.log10(max(abs(low), abs(high)))) - power + 1)
    values = [index * step for index in range(math.ceil(low / step), math.floor(high / step) + 1)]
    return [(value, f"{float(f'{value:.{digits}g}'):.{max(digits, 7)}g}".replace("-", "−")) for value in values]


def _scaled(panel: Panel, width: int, height: int) -> dict[str, Any]:
    has_lines = any(each.shape in ("line", "area") for each in panel.series)
    left, right = _range([end for each in panel.series for end in _extent(each.x)], 0 if has_lines else 0.03)
    heights = [end for each in panel.series for end in _extent(each.y, tame=each.shape in ("line", "dashes"))]
    bottom, top = _range(list(panel.y_range), 0) if panel.y_range else _range(heights, 0.08)

    def across(values: ArrayLike) -> Floats:
        return ((_numbers(values) - left) / (right - left) * width).round(1)

    def down(values: ArrayLike) -> Floats:
        with np.errstate(over="ignore"):
            return np.clip((top - _numbers(values)) / (top - bottom) * height, -9 * height, 10 * height).round(1)

    clipped, points, notes = [], [], []
    for series in panel.series:
        x, y = across(series.x), down(series.y)
        if series.shape == "area":
            corners = zip(x[::2], y[::2], x[1::2], y[1::2], strict=True)
            clipped.append((series, "".join(f"M{a:g} {b:g}H{c:g}V{d:g}H{a:g}z" for a, b, c, d in corners)))
        elif series.shape in ("line", "dashes"):
            clipped.append((series, _curve(x, y, height)))
        elif series.shape == "rule":
            points.append((series, "".join(f"M{a:g} 0v{height}" for a in x if 0 <= a <= width), False))
        else:
            seen = (x >= -1) & (x <= width + 1) & (y >= -1) & (y <= height + 1)
            dots = list(dict.fromkeys(zip(x[seen].tolist(), y[seen].tolist(), strict=True)))
            points.append((series, "".join(f"M{a:g} {b:g}h0" for a, b in dots), len(dots) > DENSE))
            if series.note and dots:
                (a, b), *_ = dots
                anchor = "start" if a < 30 else "end" if a > width - 30 else "middle"
                notes.append((a, round(b + (20 if b < 26 else -11), 1), anchor, _cut(series.note, 120)))
    y_ticks, title = _ticks(bottom, top, height / 34), panel.title
    if len(y_ticks) > 1 and max(len(label) for _, label in y_ticks) > TICK_CHARACTERS:
        # Labels that do not fit the margin are given as steps above the lowest.
        (base, label), step = y_ticks[0], y_ticks[1][0] - y_ticks[0][0]
        steps = [(value, f"+{index * step:.2g}") for index, (value, _) in enumerate(y_ticks)]
        if abs(base) > 10 * step:
            y_ticks, title = steps, f"{title}, from {label}"
    x_ticks = _ticks(left, right, max(4, width / 75))
    # Long labels, as in a close-up, are thinned.
    stride = math.ceil(sum(len(label) + 2 for _, label in x_ticks) * CHARACTER / width) or 1
    return {
        "title": _cut(title, width),
        "x_label": _cut(panel.x_label, width),
        "width": width,
        "height": height,
        "x_ticks": [(across(value)[0], label) for value, label in x_ticks[stride // 2 :: stride]],
        "y_ticks": [(down(value)[0], label) for value, label in y_ticks],
        "clipped": clipped,
        "points": points,
        "notes": notes,
    }


def _curve(x: Floats, y: Floats, height: int) -> str:
    """A path that is broken where a value is missing, and where one step dwarfs its neighbours: a jump or a pole."""
    steps = np.diff(y, prepend=np.nan)
    sizes = np.nan_to_num(np.abs(steps))
    before, after = np.roll(steps, 1), np.roll(steps, -1)
    jump = (sizes > 3) & (sizes > 20 * np.maximum(np.roll(sizes, 1), np.roll(sizes, -1))) & (len(y) > 20)
    jump &= jump.sum() <= MAX_BREAKS  # a staircase would fall to pieces
    pole = (sizes > height) & (steps * before <= 0) & (steps * after <= 0)
    pen = np.where(np.isnan(steps) | jump | pole, "M", "L")
    # Of a stretch of samples that lie on a straight line, the ends suffice.
    index = np.arange(len(y))
    crooked = ~(np.abs(y - np.interp(index, index[::STRETCH], y[::STRETCH])) < 0.25) | np.isnan(x) | (pen == "M")
    stretch = index // STRETCH
    needed = (index % STRETCH == 0) | np.isin(stretch, stretch[crooked | np.roll(crooked, -1)])
    drawn = needed & ~np.isnan(x + y)
    return "".join(
        f"{move}{a:g} {b:g}" for move, a, b in zip(pen[drawn], x[drawn].tolist(), y[drawn].tolist(), strict=True)
    )
