"""Plots of one claim: slices through its witness or tightest point, and a map of where it holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np

from envelope_cli.estimate import Floats
from envelope_cli.evidence.plots.drawing import COLOURS, FAILS, HOLDS, INK, OUTSIDE, RED, Panel, Series, draw
from envelope_cli.evidence.plots.scene import Columns, Point, Scene, middle, titled
from envelope_cli.formula.graph import Node, total, true_derivative, var
from envelope_cli.formula.term import GE, Comparison, Term
from envelope_cli.kernel.interval import Mask
from envelope_cli.kernel.verdict import Finding
from envelope_cli.spec.envelope import Convex, Holds, Homogeneous, Kind, Monotone, Scope, WithinData, coordinate

MAX_SLICES = 5
MAX_RINGS = 12
GRID = (150, 90)
# Samples this near a bound, relative to the values in view, are not coloured as failing.
ROUNDING = 1e-9


@dataclass(frozen=True)
class Claim:
    scene: Scene
    kind: Kind
    scope: Scope
    finding: Finding

    @property
    def sides(self) -> list[Term]:
        """The terms that the claim is about."""
        if isinstance(self.kind, Holds):
            sides = [side for link in self.kind.comparisons for side in (link.left, link.right)]
            return list({side.value: side for side in sides}.values())
        return [getattr(self.kind, "of", self.scene.envelope.output)]

    @property
    def places(self) -> list[Point]:
        centre = self.scene.centre(self.scope)
        return [centre | middle(box) for box in self.finding.witness or self.finding.marks]

    def marks(self, x: Sequence[float], y: Sequence[float]) -> Series:
        label = {
            "refuted": "counterexample",
            "undecided": "where the search stopped",
            "proved": "tightest point" if isinstance(self.kind, Holds | Monotone | Convex) else "points found",
        }[self.finding.verdict]
        return Series(
            "mark" if len(x) <= MAX_RINGS else "dots", x, y, INK if self.finding.verdict == "proved" else RED, label
        )


def plot_claim(claim: Claim) -> bytes | None:
    """None where a plot would show nothing that the model's own does not."""
    scene, scope = claim.scene, claim.scope
    free = scene.free(scope)
    if isinstance(claim.kind, Homogeneous) or not free:
        return None
    if isinstance(claim.kind, Holds) and not any(side.value.free.intersection(free) for side in claim.sides):
        return _about_a_point(claim, claim.kind)
    plain = claim.sides[0].value is scene.envelope.output.value and not isinstance(claim.kind, Holds)
    mapped = len(free) > 1 and isinstance(claim.kind, Monotone | Convex | WithinData)
    if plain and claim.finding.verdict == "proved" and not claim.places and not mapped:
        return None
    return _along_the_input(claim, free[0]) if len(free) == 1 else _in_several_inputs(claim)


def _about_a_point(claim: Claim, kind: Holds) -> bytes | None:
    """A bound such as `glide(v_ld) < 70` is shown on the curve `glide`, with the point marked."""
    scene = claim.scene
    names = {name for side in claim.sides for name in side.value.free}
    used = [point for point in scene.points if any(coordinate(point, each) in names for each in scene.units)]
    free = scene.free(claim.scope)
    if len(used) != 1 or len(free) != 1:
        return None
    (point,), moved = used, {coordinate(used[0], name): var(name) for name in scene.units}

    def freed(term: Term) -> Term:
        return replace(term.at(moved), text=term.text.replace(f"({point})", ""))

    links = tuple(Comparison(freed(link.left), link.relation, freed(link.right)) for link in kind.comparisons)
    panel = _slice(replace(claim, kind=Holds(links)), scene.points[point], free[0], [], 601)
    place, colour = scene.points[point], INK if claim.finding.verdict == "proved" else RED
    for side in claim.sides:
        if side.value.free:
            panel.series.append(Series("mark", place[free[0]], scene.values(side.value, place), colour, note=point))
    return draw([panel], 1, 150)


def _slice(claim: Claim, through: Point, along: str, places: Sequence[Point], count: int) -> Panel:
    scene, sides = claim.scene, claim.sides
    at = scene.line(claim.scope, through, along, count)
    curves = [side for side in sides if side.value.free] or sides
    panel = Panel(titled(curves[0].text, curves[0].unit), scene.label(along))
    for side, colour in zip(curves, cycle(COLOURS)):
        panel.series.append(Series("line", at[along], scene.defined(side, at), colour, side.text))
    for side in sides:
        if side not in curves:
            panel.series.append(Series("dashes", at[along], scene.defined(side, at), RED, "bound"))
    if places:
        # At a pole or a gap there is no height to mark, so the mark goes at the curve's median height.
        level = float(np.nan_to_num(np.nanmedian(np.asarray(panel.series[0].y))))
        heights = np.array([scene.defined(curves[0], place) for place in places])
        missing = np.isnan(heights) | [place in map(middle, scene.result.defined.witness) for place in places]
        panel.series.append(claim.marks([place[along] for place in places], np.where(missing, level, heights).tolist()))
    return panel


def _along_the_input(claim: Claim, along: str) -> bytes:
    scene, places = claim.scene, claim.places
    panel = _slice(claim, scene.centre(claim.scope), along, places, 801)
    output = scene.envelope.output
    if claim.scope == scene.envelope.domain and any(side.value is output.value for side in claim.sides):
        panel.series[:0] = scene.data(along, var(output.text))
    if claim.finding.verdict == "proved" or not hasattr(claim.kind, "along"):
        return draw([panel], 1, 150)
    # A wrong shape is often too slight to see, except in the slope.
    curve = next(series for series in panel.series if series.shape == "line")
    x = np.asarray(curve.x)
    gradient = np.gradient(np.asarray(curve.y), x, edge_order=2)
    slope = Panel(f"slope of {claim.sides[0].text}", panel.x_label, [Series("line", x, gradient, curve.colour)])
    if spots := [place[along] for place in places]:
        slope.series.append(claim.marks(spots, np.interp(spots, x, gradient).tolist()))
    return draw([panel, slope], 2, 170)


def _in_several_inputs(claim: Claim) -> bytes:
    scene, scope, places = claim.scene, claim.scope, claim.places
    through, free = places[0] if places else scene.centre(scope), scene.free(scope)
    judged = [node for node, _ in _conditions(claim)]
    order = scene.by_influence(judged[0] if judged else claim.sides[0].value, scope, through)
    if along := getattr(claim.kind, "along", None):
        order = list(dict.fromkeys([along, *order]))
    panels = [_map(claim, through, *order[:2])]
    for name in order[:1] if along else order[:MAX_SLICES]:
        on_line = [place for place in places if all(place[each] == through[each] for each in free if each != name)]
        panels.append(_slice(claim, through, name, on_line, 267))
    through_what = f"the {claim.marks([], []).label}" if places and isinstance(claim.kind, Holds) else "the point"
    caption = f"Through {through_what} {scene.place(through, free)}."
    caption += " The data is projected onto the map." if scene.rows and len(free) > 2 else ""
    return draw(panels, 2 if len(panels) in (2, 4) else 3, 220 if len(panels) < 4 else 180, caption)


def _conditions(claim: Claim) -> list[tuple[Node, frozenset[int]]]:
    """The signs that the claim asks for at each point, where it can be put that way."""
    kind = claim.kind
    if isinstance(kind, Holds):
        return [link.fact for link in kind.comparisons]
    if isinstance(kind, Monotone | Convex):
        along = [kind.along] * (1 if isinstance(kind, Monotone) else 2)
        return [(kind.direction * true_derivative(kind.of.value, along, list(claim.scene.units)), GE)]
    return []


def _failing(claim: Claim, at: Columns) -> Mask:
    scene = claim.scene
    failing: Mask = np.isnan(sum(scene.defined(side, at) for side in claim.sides))
    scale = np.nanmax(np.abs(scene.values(total(side.value for side in claim.sides), at)), initial=0)
    for node, signs in _conditions(claim):
        values = scene.values(node, at)
        failing |= (np.abs(values) > ROUNDING * scale) & ~np.isin(np.sign(values), list(signs))
    return failing


def _map(claim: Claim, through: Point, x: str, y: str) -> Panel:
    scene, ranges = claim.scene, claim.scene.ranges(claim.scope)
    x_edges, y_edges = (np.linspace(*ranges[name], count + 1) for name, count in zip((x, y), GRID, strict=True))
    centres = np.meshgrid(x_edges[1:] / 2 + x_edges[:-1] / 2, y_edges[1:] / 2 + y_edges[:-1] / 2)
    at: Columns = {**through, x: centres[0], y: centres[1]}
    inside = scene.allowed(claim.scope, at)
    good, bad = ("holds", "fails") if _conditions(claim) else ("defined", "undefined")
    # Rounding can paint a failure where there is proved to be none.
    failing = _failing(claim, at) & inside & (claim.finding.verdict != "proved")
    panel = Panel(scene.label(y), scene.label(x), [Series("area", ranges[x], ranges[y], HOLDS, good)], ranges[y])
    for mask, colour, label in ((failing, FAILS, bad), (~inside, OUTSIDE, "outside the region")):
        if mask.any():
            panel.series.append(Series("area", *_runs(mask, x_edges, y_edges), colour, label))
    for series in scene.data(x, var(y)):
        shown = (np.asarray(series.x) >= ranges[x][0]) & (np.asarray(series.x) <= ranges[x][1])
        panel.series.append(replace(series, x=np.asarray(series.x)[shown], y=np.asarray(series.y)[shown]))
    if places := claim.places:
        panel.series.append(claim.marks([place[x] for place in places], [place[y] for place in places]))
    return panel


def _runs(mask: Mask, x_edges: Floats, y_edges: Floats) -> tuple[Floats, Floats]:
    """The opposite corners of each run of cells in a row."""
    rows, columns = np.nonzero(np.diff(mask, axis=1, prepend=False, append=False))
    return x_edges[columns], y_edges[rows + np.arange(len(rows)) % 2]
