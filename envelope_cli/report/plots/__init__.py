"""Plots as SVG. They are sampled in floating point, illustrate the verdicts, and have no part in them."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import islice

from envelope_cli.expr.term import Term
from envelope_cli.report.plots.checked import CheckedModel
from envelope_cli.report.plots.clause import PlottedClause
from envelope_cli.report.plots.differences import differences
from envelope_cli.report.plots.figures import plot_clause
from envelope_cli.report.plots.models import errors, overview
from envelope_cli.report.plots.scene import Scene
from envelope_cli.spec.envelope import Continuous

MAX_CLAUSE_PLOTS = MAX_DIFFERENCE_PLOTS = 24
MAX_OUTPUTS = 12


@contextmanager
def _overflow_is_a_gap() -> Iterator[None]:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        yield


@_overflow_is_a_gap()
def report_plots(checked: CheckedModel) -> dict[str, bytes]:
    """By file name. Where there are many clauses, those that are not proved come first.

    A clause that fails only as the model is undefined shares that plot.
    """
    scene, envelope, result = Scene(checked), checked.subject.envelope, checked.result
    plotted = {"defined": PlottedClause(scene, Continuous(_least_defined(scene)), envelope.domain, result.defined)}
    for number, (clause, finding) in enumerate(zip(envelope.clauses, result.clauses, strict=True), 1):
        if not finding.reason or finding.reason != result.defined.reason:
            plotted[f"clause-{number}"] = PlottedClause(scene, clause.kind, clause.scope, finding)
    chosen = sorted(plotted, key=lambda name: plotted[name].finding.verdict == "proved")[:MAX_CLAUSE_PLOTS]
    plots = _of_each_output({result.model.file: scene}, "model") | dict(
        islice(differences(scene), MAX_DIFFERENCE_PLOTS)
    )
    plots |= {name: plot_clause(plotted[name]) for name in chosen}
    return {f"{name}.svg": plot for name, plot in plots.items() if plot}


@_overflow_is_a_gap()
def comparison_plots(models: Mapping[str, CheckedModel]) -> dict[str, bytes]:
    """Models of one spec, by label, overlaid."""
    scenes = {label: Scene(checked) for label, checked in models.items()}
    return {name: plot for name, plot in _of_each_output(scenes, "models").items() if plot}


def _of_each_output(scenes: Mapping[str, Scene], name: str) -> dict[str, bytes | None]:
    plots: dict[str, bytes | None] = {}
    for number, output in enumerate(next(iter(scenes.values())).envelope.outputs[:MAX_OUTPUTS], 1):
        ending = f"-output{number}" * (number > 1)
        plots |= {name + ending: overview(scenes, output.name), "errors" + ending: errors(scenes, output.name)}
    return plots


def _least_defined(scene: Scene) -> Term:
    """The output that the finding on definedness is about, or else the first."""
    reason = scene.result.defined.reason
    return max(scene.envelope.terms, key=lambda term: any(each.subject in reason for each in term.conditions))
