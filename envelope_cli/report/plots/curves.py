"""Panels that show a clause along one input."""

from dataclasses import replace
from itertools import cycle

import numpy as np

from envelope_cli.estimate import Floats
from envelope_cli.report.plots.clause import PlottedClause
from envelope_cli.report.plots.drawing import COLOURS, RED, Panel, Series
from envelope_cli.report.plots.scene import Point, Window, titled
from envelope_cli.spec.envelope import Holds

SHADES = ("#b5d0ec", "#7fadd9", "#4c86c2", "#1f5fa8", "#123a68")
# Trouble that is narrower than this share of the range gets a close-up.
NARROW = 1 / 15
DISTANCES = np.geomspace(1e-11, NARROW, 100)  # from a witness, as shares of the range


def _on_the_line(shown: PlottedClause, along: str) -> list[Point]:
    return [place for place in shown.places if place | {along: 0} == shown.through | {along: 0}]


def section(shown: PlottedClause, along: str, count: int, window: Window | None = None) -> Panel:
    """The clause's terms and bounds on the line through its first place, with the places on that line."""
    scene, places = shown.scene, _on_the_line(shown, along)
    gaps = [place[along] for place in places if shown.is_gap(place)]
    spots = [place for place in places if place[along] not in gaps]
    at = scene.line(shown.scope, shown.through, along, count, window)
    curves = [side for side in shown.sides if side.value.free] or shown.sides
    panel = Panel(titled(curves[0].text, curves[0].unit) + ", close up" * bool(window), scene.label(along))
    for side, colour in zip(curves, cycle(COLOURS)):
        panel.series.append(Series("line", at[along], scene.defined(side, at), colour, side.text))
    for side in shown.sides:
        if side not in curves:
            panel.series.append(Series("dashes", at[along], scene.defined(side, at), RED, "bound"))
    if gaps:
        panel.series.append(Series("rule", gaps, [], RED, "undefined"))
    if spots:
        heights = [float(scene.values(curves[0].value, place)) for place in spots]
        panel.series.append(shown.marks([place[along] for place in spots], heights))
    return panel


def slope(shown: PlottedClause, along: str, panel: Panel) -> Panel:
    """The slope of a section. A wrong shape is often too slight to see in the curve itself."""
    curve = next(series for series in panel.series if series.shape == "line")
    x = np.asarray(curve.x)
    gradient = np.gradient(np.asarray(curve.y), x, edge_order=2)
    series = [Series("line", x, gradient, curve.colour), *(each for each in panel.series if each.shape == "rule")]
    if spots := [place[along] for place in shown.places if not shown.is_gap(place)]:
        series.append(shown.marks(spots, np.interp(spots, x, gradient).tolist()))
    return Panel(shown.scene.slope_title(shown.sides[0], along), panel.x_label, series)


def family(shown: PlottedClause, along: str, across: str, count: int) -> Panel:
    """Sections at even steps of another input, and the one through the finding's place."""
    scene, panel = shown.scene, section(shown, along, count)
    own = replace(panel.series[0], colour=COLOURS[1], label=scene.place(shown.through, [across]))
    panel.series[:1] = [own] if shown.finding.witness or shown.finding.marks else []
    others = []
    for level, shade in zip(np.linspace(*scene.ranges(shown.scope)[across], len(SHADES)), SHADES, strict=True):
        through = shown.through | {across: level}
        at, label = scene.line(shown.scope, through, along, count), scene.place(through, [across])
        if not panel.series or label != own.label:
            others.append(Series("line", at[along], scene.defined(shown.sides[0], at), shade, label))
    panel.series[:0] = others
    return panel


def leaving_the_gap(shown: PlottedClause, inputs: list[str]) -> list[str]:
    """The inputs whose lines lead out of the gap at the witness. Along a pole there is only rounding error to draw."""
    sizes = {}
    for name in inputs:
        at = shown.scene.line(shown.scope, shown.through, name, 33)
        sizes[name] = np.nanmedian(sum(np.abs(shown.scene.defined(side, at)) for side in shown.sides))
    least = min((size for size in sizes.values() if size > 0), default=0)
    return [name for name in inputs if sizes[name] <= 1e5 * least]


def trouble_window(shown: PlottedClause, along: str) -> Window | None:
    """A stretch around a counterexample that is too narrow to see on the whole range."""
    spots = [place[along] for place in _on_the_line(shown, along)]
    if shown.finding.verdict != "refuted" or not spots:
        return None
    low, high = shown.scene.ranges(shown.scope)[along]
    reach = max(spots) - min(spots) or _reach(shown, along, DISTANCES * (high - low))
    if not 1e-12 * abs(spots[0]) < reach < NARROW * (high - low):
        return None
    return max(low, min(spots) - reach), min(high, max(spots) + reach)


def _reach(shown: PlottedClause, along: str, distances: Floats) -> float:
    """A few times as far as a violation or a pole is felt from the witness, or 0 if that is not clear."""
    at = {**shown.through, along: shown.through[along] + np.outer([-2, -1, 1, 2], distances)}
    if shown.at_a_gap:
        # Near a pole the values spread as the distance falls, and far from it as the distance grows.
        curve = next((side for side in shown.sides if side.value.free), shown.sides[0])
        spread = np.nan_to_num(np.ptp(shown.scene.values(curve.value, at), axis=0), nan=np.inf)
        return 6 * float(distances[np.argmin(spread)]) if spread[0] > 3 * spread.min() else 0
    if not isinstance(shown.kind, Holds):
        return 0
    failing = np.fmin(*shown.margin(at)[1:3]) < 0
    return 4 * float(distances[np.argmin(failing)]) if failing[0] and not failing.all() else 0
