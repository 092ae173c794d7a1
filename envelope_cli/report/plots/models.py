"""Plots of one or more models that share an envelope and its data."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import cycle

import numpy as np

from envelope_cli.expr import graph
from envelope_cli.expr.term import Term
from envelope_cli.report.plots.drawing import COLOURS, DASHES, GREY, RED, Panel, Series, draw
from envelope_cli.report.plots.scene import DATA_COLOURS, Scene, titled

SAMPLES = 801
MAX_QUANTITIES = 4
MAX_SLICES = 9


def overview(scenes: Mapping[str, Scene]) -> bytes | None:
    first = next(iter(scenes.values()))
    free = first.free(first.envelope.domain)
    if not free:
        return None
    return _stack(scenes, free[0]) if len(free) == 1 else _slices(scenes)


def _quantities(scene: Scene) -> dict[str, Term]:
    return {scene.output.text: scene.output, **scene.envelope.defines}


def _in_data(scene: Scene) -> dict[str, graph.Node]:
    """The quantities that one row of data settles, in terms of its columns. A slope or `vs(100)` is not one."""
    output, subject = scene.output, scene.subject
    found = {output.text: graph.var(output.text)}
    if scene.envelope.defines and subject.datasets:
        # Bind the spec to a stand-in that survives simplification, and that any call or derivative changes.
        stand_in = graph.call("erf", graph.total(map(graph.var, ["?", *scene.units])))
        model = replace(subject.model, terms={**subject.model.terms, output.text: Term(stand_in)})
        for name, term in subject.bound_to(model).defines.items():
            node = graph.replace(term.value, {stand_in: found[output.text]})
            if output.text in node.free and "?" not in node.free:
                found[name] = node
    return found


def _stack(scenes: Mapping[str, Scene], along: str) -> bytes:
    """The output and each defined quantity, each above its slope, with the special points marked."""
    first = next(iter(scenes.values()))
    through = first.centre(first.envelope.domain)
    at = first.line(first.envelope.domain, through, along, SAMPLES)
    x, measured = at[along], _in_data(first)
    panels = []
    varying = [name for name, term in _quantities(first).items() if along in term.value.free]
    for name in list(dict.fromkeys([first.output.text, *varying]))[:MAX_QUANTITIES]:
        quantity = replace(_quantities(first)[name], text=name)
        value, slope = Panel(titled(name, quantity.unit), ""), Panel(first.slope_title(quantity, along), "")
        for (label, scene), colour, dashes in zip(scenes.items(), cycle(COLOURS), cycle(DASHES)):
            term = _quantities(scene)[name]
            y = scene.defined(term, at)
            gradient = np.gradient(y, x, edge_order=2)
            value.series += [Series("line", x, y, colour, label, dashes=dashes), scene.gaps(along)]
            slope.series += [Series("line", x, gradient, colour, dashes=dashes), scene.gaps(along)]
            for point, place in scene.points.items():
                note = point if scene is first else ""
                value.series.append(Series("mark", place[along], scene.values(term.value, place), colour, note=note))
                slope.series.append(Series("mark", place[along], np.interp(place[along], x, gradient), colour))
        value.series[:0] = first.data(along, measured[name]) if name in measured else []
        panels += [value, slope]
    # Rows outside the domain widen one panel, and an invisible line widens the others alike.
    ends = np.concatenate([x, *(columns[along] for _, columns, _ in first.rows)])
    for panel in panels:
        panel.series.append(Series("dashes", [np.nanmin(ends), np.nanmax(ends)], [np.nan, np.nan], GREY))
    panels[-1].x_label = first.label(along)
    return draw(panels, 1, 150 if len(panels) > 2 else 190)


def _slices(scenes: Mapping[str, Scene]) -> bytes:
    first = next(iter(scenes.values()))
    domain, output = first.envelope.domain, first.output
    through, free = first.centre(domain), first.free(domain)
    shown = first.by_influence(output.value, domain, through)[:MAX_SLICES]
    panels = []
    for along in sorted(shown, key=free.index):
        at = first.line(domain, through, along, SAMPLES // 3)
        series = [
            Series("line", at[along], scene.defined(scene.output, at), colour, label, dashes=dashes)
            for (label, scene), colour, dashes in zip(scenes.items(), cycle(COLOURS), cycle(DASHES))
        ]
        panels.append(Panel(titled(output.text, output.unit), first.label(along), series))
    columns = 2 if len(panels) in (2, 4) else 3
    return draw(panels, columns, 170, f"Slices through {first.place(through, free)}.")


def errors(scenes: Mapping[str, Scene]) -> bytes | None:
    """The error in each row: along the only free input, or else against the data's value."""
    first = next(iter(scenes.values()))
    if not any(first.output.text in columns for _, columns, _ in first.rows):
        return None
    output, free = first.output, first.free(first.envelope.domain)
    measured = titled(f"{output.text} in the data", output.unit)
    x, x_label = (free[0], first.label(free[0])) if len(free) == 1 else (output.text, measured)
    error = Panel(titled("model minus data", output.unit), x_label)
    parity = Panel(titled(f"{output.text} from the model", output.unit), measured)
    for (label, scene), model_colour in zip(scenes.items(), cycle(COLOURS)):
        for (name, columns, inside), data_colour in zip(scene.rows, cycle(DATA_COLOURS)):
            if output.text not in columns:
                continue
            colour, legend = (model_colour, label) if len(scenes) > 1 else (data_colour, name)
            rows = {key: column[inside] for key, column in columns.items()}
            values = scene.values(scene.output.value, rows)
            error.series.append(Series("dots", rows[x], values - rows[output.text], colour, legend))
            parity.series.append(Series("dots", rows[output.text], values, colour))
    along = np.concatenate([np.asarray(series.x) for series in error.series])
    ends = [along.min(), along.max()]
    error.series.append(Series("dashes", ends, [0, 0], GREY))
    parity.series.append(Series("dashes", ends, ends, GREY))
    limits = {limit.value for data in first.result.accuracy for limit in data.limits if limit.metric == "max_error"}
    for limit in sorted(limit for limit in limits if limit is not None):
        error.series += [Series("dashes", ends, [side, side], RED, "limit on the error") for side in (limit, -limit)]
    return draw([error], 1, 190) if len(free) == 1 else draw([parity, error], 2, 250)
