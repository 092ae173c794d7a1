"""Plots of the model minus a reference: where they differ, and by about how much."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import numpy as np

from envelope_cli.errors import InputError
from envelope_cli.estimate import Floats
from envelope_cli.expr.term import Term
from envelope_cli.formula.units.unit import conversion, parse_unit
from envelope_cli.report.plots.drawing import COLOURS, DASHES, GREY, INK, Panel, Series, draw, round_step
from envelope_cli.report.plots.maps import Grid, Layer
from envelope_cli.report.plots.scene import Point, Scene, middle, titled

SAMPLES, SEARCHED = 401, 4096
# From the most negative band to the most positive. The middle one lies around zero.
BANDS = ("#3d7ab8", "#84b1da", "#c9dff1", "#f6f6f3", "#fbdcb9", "#f2ad63", "#d9730d")
UNDEFINED = "#8a94a0"
LARGEST = "largest sampled difference"


def differences(scene: Scene) -> Iterator[tuple[str, bytes]]:
    """A named figure for each output of each reference that has the spec's inputs and a counterpart in the model."""
    outputs, spec = scene.subject.model.terms, scene.subject.study.spec
    for number, (declared, read) in enumerate(zip(spec.references, scene.subject.references, strict=True), 1):
        for position, (name, term) in enumerate(read.model.terms.items(), 1):
            own = next(iter(outputs)) if len(outputs) == len(declared.request.outputs) == 1 else name
            if declared.inputs or own not in outputs or not scene.free(scene.envelope.domain):
                continue
            label = declared.name if len(declared.request.outputs) == 1 else f"{declared.name}.{name}"
            with suppress(InputError):  # their dimensions differ
                scale, offset = conversion(declared.request.outputs[name] or "1", spec.outputs[own] or "1")
                other = replace(term, value=term.value * scale + offset, text=label)
                yield f"reference-{number}-{position}", _figure(scene, outputs[own], other, spec.outputs[own])


def _figure(scene: Scene, own: Term, other: Term, unit: str) -> bytes:
    domain, unit = scene.envelope.domain, parse_unit(unit).difference.shown
    gap = Term(own.value - other.value, (*own.conditions, *other.conditions), f"{own.text} − {other.text}")
    free, through = scene.free(domain), _largest(scene, gap)
    along, *others = scene.by_influence(gap.value, domain, through)
    at = scene.line(domain, through, along, SAMPLES)
    curves = [
        Series("line", at[along], scene.defined(term, at), colour, term.text, dashes=dashes)
        for term, colour, dashes in zip((own, other), (INK, COLOURS[2]), DASHES, strict=False)
    ]
    both = Panel(titled(own.text, own.unit), scene.label(along), curves)
    if not others:
        zero = Series("dashes", scene.ranges(domain)[along], [0, 0], GREY)
        curve = Series("line", at[along], scene.defined(gap, at), COLOURS[0])
        return draw([Panel(titled(gap.text, unit), scene.label(along), [zero, curve]), both], 2, 170)
    x, y = sorted([along, others[0]], key=free.index)
    grid = Grid(scene, domain, through, x, y)
    panel = grid.panel(_bands(np.where(grid.inside, scene.defined(gap, grid.at), 0)))
    panel.title = f"{panel.title}; in colour, {titled(gap.text, unit)}"
    size = float(scene.defined(gap, through))
    if not abs(size) > 0:
        return draw([panel, both], 2, 210, f"Through {scene.place(through, free)}.")
    panel.series.append(Series("mark", through[x], through[y], INK, LARGEST))
    return draw(
        [panel, both], 2, 210, f"Through the {LARGEST}, {f'{size:.3g} {unit}'.strip()} at {scene.place(through, free)}."
    )


def _largest(scene: Scene, gap: Term) -> Point:
    """The sample of the domain with the largest difference. Some lie on its faces, and some at the findings."""
    domain = scene.envelope.domain
    ranges, centre = scene.ranges(domain), scene.centre(domain)
    shares = np.clip(np.random.default_rng(0).uniform(-0.1, 1.1, (len(ranges), SEARCHED)), 0, 1)
    at = {name: low * (1 - row) + high * row for (name, (low, high)), row in zip(ranges.items(), shares, strict=True)}
    found = [centre | middle(box) for each in scene.result.clauses for box in (each.witness or each.marks)[:1]]
    at = {name: np.append(column, [place[name] for place in found]) for name, column in at.items()}
    sizes = np.nan_to_num(np.abs(scene.defined(gap, at))) * scene.allowed(domain, at)
    return {name: float(column[sizes.argmax()]) for name, column in at.items()} if sizes.any() else centre


def _bands(values: Floats) -> list[Layer]:
    missing = np.isnan(values), UNDEFINED, "undefined"
    if not (largest := np.nanmax(np.abs(values), initial=0)) > 1e-300:
        return [(values == 0, BANDS[len(BANDS) // 2], "no difference"), missing]
    edges = (np.arange(len(BANDS) + 1) - len(BANDS) / 2) * 2 * round_step(largest / len(BANDS))
    return [
        *(
            ((low <= values) & (values <= high), colour, f"{low:.3g} to {high:.3g}".replace("-", "−"))
            for (low, high), colour in zip(pairwise(edges), BANDS, strict=True)
        ),
        missing,
    ]
