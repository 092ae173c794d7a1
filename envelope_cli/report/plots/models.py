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


def overview(scenes: Mapping[str, Scene], output: str) -> bytes | None:
    first = next(iter(scenes.values()))
    free = first.free(first.envelope.domain)
    if not free:
        return None
    return _stack(scenes, output, free[0]) if len(free) == 1 else _slices(scenes, output)


def _quantities(scene: Scene) -> dict[str, Term]:
    return {**scene.subject.model.terms, **scene.envelope.defines}


def _in_data(scene: Scene) -> dict[str, graph.Node]:
    """The quantities that one row of data settles, in terms of its columns. A slope or `vs(100)` is not one."""
    subject = scene.subject
    found = {name: graph.var(name) for name in subject.model.terms}
    if scene.envelope.defines and subject.datasets:
        # Bind the spec to stand-ins that survive simplification, and that any call or derivative changes.
        stand_ins = {name: graph.call("erf", graph.total(map(graph.var, [f"?{name}", *scene.units]))) for name in found}
        model = replace(subject.model, terms={name: Term(node, text=name) for name, node in stand_ins.items()})
        for name, term in subject.bound_to(model).defines.items():
            node = graph.replace(term.value, {stand_in: found[output] for output, stand_in in stand_ins.items()})
            if node.free & stand_ins.keys() and not any(each.startswith("?") for each in node.free):
                found[name] = node
    return found


def _stack(scenes: Mapping[str, Scene], output: str, along: str) -> bytes:
    """The output above its slope, with the special points marked. The defined quantities follow the last output."""
    first = next(iter(scenes.values()))
    through = first.centre(first.envelope.domain)
    at = first.line(first.envelope.domain, through, along, SAMPLES)
    x, measured = at[along], _in_data(first)
    panels = []
    defines = first.envelope.defines if output == first.envelope.outputs[-1].name else {}
    for name in [output, *(name for name, term in defines.items() if along in term.value.free)][:MAX_QUANTITIES]:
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


def _slices(scenes: Mapping[str, Scene], name: str) -> bytes:
    first = next(iter(scenes.values()))
    domain, output = first.envelope.domain, _quantities(first)[name]
    through, free = first.centre(domain), first.free(domain)
    shown = first.by_influence(output.value, domain, through)[:MAX_SLICES]
    panels = []
    for along in sorted(shown, key=free.index):
        at = first.line(domain, through, along, SAMPLES // 3)
        series = [
            Series("line", at[along], scene.defined(_quantities(scene)[name], at), colour, label, dashes=dashes)
            for (label, scene), colour, dashes in zip(scenes.items(), cycle(COLOURS), cycle(DASHES))
        ]
        panels.append(Panel(titled(output.text, output.unit), first.label(along), series))
    columns = 2 if len(panels) in (2, 4) else 3
    return draw(panels, columns, 170, f"Slices through {first.place(through, free)}.")


def errors(scenes: Mapping[str, Scene], name: str) -> bytes | None:
    """The error in each row: along the only free input, or else against the data's value."""
    first = next(iter(scenes.values()))
    if not any(name in columns for _, columns, _ in first.rows):
        return None
    output, free = _quantities(first)[name], first.free(first.envelope.domain)
    measured = titled(f"{output.text} in the data", output.unit)
    x, x_label = (free[0], first.label(free[0])) if len(free) == 1 else (output.text, measured)
    error = Panel(titled(f"{name}: " * (len(first.envelope.outputs) > 1) + "model minus data", output.unit), x_label)
    parity = Panel(titled(f"{output.text} from the model", output.unit), measured)
    for (label, scene), model_colour in zip(scenes.items(), cycle(COLOURS)):
        for (file, columns, inside), data_colour in zip(scene.rows, cycle(DATA_COLOURS)):
            if output.text not in columns:
                continue
            colour, legend = (model_colour, label) if len(scenes) > 1 else (data_colour, file)
            rows = {key: column[inside] for key, column in columns.items()}
            values = scene.values(_quantities(scene)[name].value, rows)
            error.series.append(Series("dots", rows[x], values - rows[output.text], colour, legend))
            parity.series.append(Series("dots", rows[output.text], values, colour))
    along = np.concatenate([np.asarray(series.x) for series in error.series])
    ends = [along.min(), along.max()]
    error.series.append(Series("dashes", ends, [0, 0], GREY))
    parity.series.append(Series("dashes", ends, ends, GREY))
    own = [data for data in first.result.accuracy if data.output == name]
    limits = {limit.value for data in own for limit in data.limits if limit.metric == "max_error" and not limit.region}
    for limit in sorted(limit for limit in limits if limit is not None):
        error.series += [Series("dashes", ends, [side, side], RED, "limit on the error") for side in (limit, -limit)]
    return draw([error], 1, 190) if len(free) == 1 else draw([parity, error], 2, 250)
