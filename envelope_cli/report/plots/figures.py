"""The figure for one clause: which panels show it best."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from envelope_cli.expr.graph import var
from envelope_cli.expr.term import Comparison, Term
from envelope_cli.kernel.clauses.findings import Finding
from envelope_cli.report.plots import curves, maps
from envelope_cli.report.plots.clause import PlottedClause
from envelope_cli.report.plots.drawing import INK, RED, Panel, Series, draw
from envelope_cli.spec.envelope import Holds, Homogeneous, WithinData, coordinate

MAX_SECTIONS = 5
MAX_PROJECTED_INPUTS = 4
WIDE, NARROW = 801, 267  # samples across a panel


def plot_clause(shown: PlottedClause) -> bytes | None:
    """None where a plot would show nothing that the model's own does not."""
    scene, free = shown.scene, shown.scene.free(shown.scope)
    if isinstance(shown.kind, Homogeneous) or not free:
        return None
    if shown.is_about_places and len(free) > 1:
        return _maps_of_places(shown, free)
    if (
        isinstance(shown.kind, Holds)
        and not shown.is_about_places
        and not any(side.value.free.intersection(free) for side in shown.sides)
    ):
        return _about_a_point(shown, shown.kind)
    if len(free) > 1 and isinstance(shown.kind, WithinData):
        panels = [maps.plane(shown, *pair) for pair in combinations(free[:MAX_PROJECTED_INPUTS], 2)]
        return _grid(panels, "The data is projected onto each plane." if len(free) > 2 else "")
    plain = any(shown.sides[0].value is term.value for term in scene.envelope.terms) and not isinstance(
        shown.kind, Holds
    )
    if plain and shown.proved and not shown.places and not (len(free) > 1 and shown.along):
        return None
    held = f"With {scene.place(shown.through, list(scene.nominal))}." if scene.nominal else ""
    return _in_one_input(shown, free[0], held) if len(free) == 1 else _in_several_inputs(shown, free, held)


def _maps_of_places(shown: PlottedClause, free: list[str]) -> bytes:
    mentioned = frozenset().union(*(left.free for left, _, _ in shown.conditions))
    axes = sorted(free, key=lambda name: name not in mentioned)[: max(2, min(3, len(mentioned)))]
    caption = f"Slices through {shown.scene.place(shown.through, free)}." * (len(free) > 2)
    caption += " The data is projected onto each." * bool(caption and shown.scene.rows)
    return _grid([maps.plane(shown, *pair) for pair in combinations(axes, 2)], caption)


def _grid(panels: list[Panel], caption: str = "") -> bytes:
    columns = 2 if len(panels) == 4 else min(3, len(panels))
    return draw(panels, columns, 210 if len(panels) < 4 else 170, caption)


def _about_a_point(shown: PlottedClause, kind: Holds) -> bytes | None:
    """A bound such as `glide(v_ld) < 70` is shown on the curve `glide`, with the point marked."""
    scene = shown.scene
    names = {name for side in shown.sides for name in side.value.free}
    used = [point for point in scene.points if any(coordinate(point, each) in names for each in scene.units)]
    free = scene.free(shown.scope)
    if len(used) != 1 or len(free) != 1:
        return None
    (point,), (along,), moved = used, free, {coordinate(used[0], name): var(name) for name in scene.units}

    def freed(term: Term) -> Term:
        return replace(term.at(moved), text=term.text.replace(f"({point})", ""))

    links = tuple(Comparison(freed(link.left), link.relation, freed(link.right)) for link in kind.comparisons)
    panel = curves.section(
        PlottedClause(scene, Holds(links), shown.scope, Finding("proved", "comparisons_hold")), along, WIDE
    )
    place, (low, high) = scene.points[point], scene.ranges(shown.scope)[along]
    for index, series in enumerate(panel.series):
        if series.shape == "dashes":
            # The bound applies at the point alone.
            near = np.abs(np.asarray(series.x) - place[along]) < (high - low) / 16
            panel.series[index] = replace(series, y=np.where(near, series.y, np.nan), label=f"bound at {point}")
    for side in shown.sides:
        if side.value.free:
            height = scene.values(side.value, place)
            panel.series.append(Series("mark", place[along], height, INK if shown.proved else RED, note=point))
    return draw([panel], 1, 130)


def _in_one_input(shown: PlottedClause, along: str, parameters: str) -> bytes:
    scene, sides = shown.scene, [side.value for side in shown.sides]
    panels = [curves.section(shown, along, WIDE)]
    if shown.along and not shown.proved:
        panels.append(curves.slope(shown, along, panels[0]))
    if window := curves.trouble_window(shown, along):
        panels.append(curves.section(shown, along, NARROW, window))
    for output in [term for term in scene.envelope.terms if term.value in sides][:1]:
        data = scene.data(along, var(output.text))
        if isinstance(shown.kind, WithinData):
            panels[0].series[:0] = data
        elif scene.free(scene.envelope.domain) == [along]:
            panels[0].series[:0] = [series.between(*scene.ranges(shown.scope)[along]) for series in data]
            panels[-1].series[:0] = [series.between(*window) for series in data] if window else []
    return draw(panels, len(panels), 130 if len(panels) == 1 else 170, parameters)


def _in_several_inputs(shown: PlottedClause, free: list[str], parameters: str) -> bytes:
    scene = shown.scene
    compared = [node for left, right, _ in shown.conditions for node in (left, right) if node.free]
    judged = compared[0] if compared else shown.sides[0].value
    order = scene.by_influence(judged, shown.scope, shown.through)
    cut = curves.leaving_the_gap(shown, order) if shown.at_a_gap else order
    order = list(dict.fromkeys([*cut, *order]))
    if shown.along:
        across = next(name for name in order if name != shown.along)
        panels = [maps.plane(shown, shown.along, across), curves.family(shown, shown.along, across, NARROW)]
        held = [name for name in free if name not in (shown.along, across)]
        caption = f"At {scene.place(shown.through, held)}." if held else ""
    else:
        panels = [maps.plane(shown, *sorted(order[:2], key=free.index))]
        panels += [curves.section(shown, name, NARROW) for name in sorted(cut[:MAX_SECTIONS], key=free.index)]
        caption = f"Through the {shown.place_name if shown.places else 'point'}, {scene.place(shown.through, free)}."
    return _grid(
        panels,
        f"{caption} {parameters}".strip() + " The data is projected onto the map." * bool(scene.rows and len(free) > 2),
    )
