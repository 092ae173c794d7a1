"""Panels that show a clause on the plane of two inputs, with the data on it."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from envelope_cli.estimate import Floats
from envelope_cli.expr.graph import var
from envelope_cli.kernel.arithmetic.interval import Mask
from envelope_cli.report.plots.clause import PlottedClause
from envelope_cli.report.plots.drawing import Panel, Series
from envelope_cli.report.plots.scene import Columns, Point, Scene
from envelope_cli.spec.envelope import Count, Scope, WithinData

Layer: TypeAlias = tuple[Mask, str, str]  # the cells to paint, with their colour and label

GRID = (150, 90)
HOLDS, TIGHTER = "#e9f6ee", ("#d5eddf", "#bfe2cf", "#a6d5bc")
FAILS, OUTSIDE, REGION, NEGATIVE, POSITIVE = "#f0a39c", "#d5d9df", "#eef3f9", "#dce9f7", "#fbe8d2"
# For the expression, its slope and its curvature.
SIGN_NAMES = (("negative", "positive"), ("falling", "rising"), ("bending down", "bending up"))


class Grid:
    """The cells of the plane through a point, with the inputs `at` their centres."""

    def __init__(self, scene: Scene, scope: Scope, through: Point, x: str, y: str) -> None:
        self._scene, self._x, self._y, self._ranges = scene, x, y, scene.ranges(scope)
        self._edges = [np.linspace(*self._ranges[name], count + 1) for name, count in zip((x, y), GRID, strict=True)]
        centres = np.meshgrid(*(edges[1:] / 2 + edges[:-1] / 2 for edges in self._edges))
        self.at: Columns = {**through, x: centres[0], y: centres[1]}
        self.inside = scene.allowed(scope, self.at)

    def panel(self, layers: Sequence[Layer]) -> Panel:
        """Each layer is painted over the earlier ones."""
        layers = [(mask & self.inside, colour, label) for mask, colour, label in layers]
        areas = [
            Series("area", *_runs(mask, *self._edges), colour, label)
            for mask, colour, label in [*layers, (~self.inside, OUTSIDE, "outside the region")]
            if mask.any()
        ]
        return Panel(self._scene.label(self._y), self._scene.label(self._x), areas, self._ranges[self._y])


def plane(shown: PlottedClause, x: str, y: str) -> Panel:
    scene, ranges = shown.scene, shown.scene.ranges(shown.scope)
    grid = Grid(scene, shown.scope, shown.through, x, y)
    panel = grid.panel(_layers(shown, grid.at, grid.inside))
    panel.series += [series.between(*ranges[x]) for series in scene.data(x, var(y))]
    if places := shown.places:
        panel.series.append(shown.marks([place[x] for place in places], [place[y] for place in places]))
    return panel


def _layers(shown: PlottedClause, at: Columns, inside: Mask) -> list[Layer]:
    if isinstance(shown.kind, WithinData):
        return [(inside, REGION, "the region")]
    # Rounding can paint a failure where there is proved to be none.
    may_fail = not shown.proved
    undefined = shown.undefined(at) & may_fail
    for side in shown.sides if shown.at_a_gap else ():
        undefined |= shown.scene.crossed_poles(side, at)
    if shown.conditions:
        margin = shown.margin(at)
        holding = margin[inside & (margin >= 0)]
        least, most = holding.min(initial=np.inf), holding.max(initial=0)
        steps = least + (most - least) * np.array([0.6, 0.3, 0.1]) if most > 1.01 * least else []
        holds = "holds" if shown.proved else "holds where sampled"
        labels = ("", "", "least margin")
        bands = [(margin < step, colour, label) for step, colour, label in zip(steps, TIGHTER, labels, strict=False)]
        return [(inside, HOLDS, holds), *bands, (undefined | ((margin < 0) & may_fail), FAILS, "fails")]
    if isinstance(shown.kind, Count) and shown.along:
        counted = shown.kind.wanted.keys()
        order = 1 if counted - {"roots", "inflections"} else 0 if "roots" in counted else 2
        below, above = SIGN_NAMES[order]
        values = shown.scene.values(shown.derivative(order), at)
        return [(values < 0, NEGATIVE, below), (values > 0, POSITIVE, above), (undefined, FAILS, "undefined")]
    return [(inside, REGION, "the region"), (undefined, FAILS, "undefined")]


def _runs(mask: Mask, x_edges: Floats, y_edges: Floats) -> tuple[Floats, Floats]:
    """The opposite corners of each run of cells in a row."""
    rows, columns = np.nonzero(np.diff(mask, axis=1, prepend=False, append=False))
    return x_edges[columns], y_edges[rows + np.arange(len(rows)) % 2]
