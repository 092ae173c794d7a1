"""Which certification objectives one model's evidence supports. The dossier's template words them.

The objectives are those of the EASA Artificial Intelligence Concept Paper, Issue 2. Those about the spec and the data
are judged whatever the verdict. Those about the model need a pass, as a model that did not pass is not the final one.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from envelope_cli.accuracy.findings import lack
from envelope_cli.evidence.judgement import Judgement
from envelope_cli.expr.graph import Node, replace, true_derivative, var, walk
from envelope_cli.expr.term import Fact
from envelope_cli.kernel.enclosure import natural
from envelope_cli.records import record
from envelope_cli.spec.dependence import cut_by_model, is_about_model
from envelope_cli.spec.envelope import Clause, Continuous, Envelope, Holds, Monotone
from envelope_cli.spec.expressions import free_inputs

STEEP = 1e100  # a comparison limits a slope if it fails for every slope beyond this


@record
class Objective:
    id: str
    lack: str | None = None  # why it is open, or None if the evidence supports it
    names: tuple[str, ...] = ()  # the clauses or data files that support it, or the inputs or files at fault


def assess(judgement: Judgement) -> tuple[Objective, ...]:
    """The objectives on which a check can bear."""
    of_model = [_performance(judgement), _verification(judgement), _stability(judgement), Objective("LM-15")]
    of_model.append(_implementation(judgement))
    if not judgement.result.passed:
        of_model = [Objective(each.id, judgement.result.verdict) for each in of_model]
    return (Objective("DA-02"), _separation(judgement), *of_model)


def _separation(judgement: Judgement) -> Objective:
    """DM-06: there are training and test data, and no two sets of different roles share a row."""
    sets = judgement.result.accuracy
    shared = any(each.role == "validation" and each.overlap for each in sets)
    return Objective("DM-06", lack(sets) or ("shared" if shared else None))


def _performance(judgement: Judgement) -> Objective:
    """LM-09: the errors are known in every row of the domain, on test sets that are independent of the training."""
    tests = [each for each in judgement.result.accuracy if each.role == "test"]
    if cause := lack(judgement.result.accuracy):
        return Objective("LM-09", cause)
    if unknown := tuple(dict.fromkeys(each.file for each in tests if each.cause or each.rmse is None)):
        return Objective("LM-09", "no-figures", unknown)
    files = tuple(dict.fromkeys(each.file for each in tests))
    if len({each.output for each in tests}) < len(judgement.subject.envelope.outputs):
        return Objective("LM-09", "no-figures", files)
    return Objective("LM-09", None, files)


def _proved(judgement: Judgement) -> list[Clause]:
    """The required clauses that are proved."""
    proved = {clause.id for clause in judgement.result.clauses if clause.verdict == "proved"}
    return [clause for clause in judgement.subject.envelope.clauses if clause.id in proved and not clause.advisory]


def _verification(judgement: Judgement) -> Objective:
    """LM-10: something is required of the model's behaviour, and proved."""
    spec, clauses = judgement.subject.study.spec, judgement.subject.envelope.clauses
    about_model = {clause.id for position, clause in enumerate(clauses) if is_about_model(spec, position)}
    ids = tuple(clause.id for clause in _proved(judgement) if clause.id in about_model)
    return Objective("LM-10", None if ids else "no-clause", ids)


def _implementation(judgement: Judgement) -> Objective:
    """IMP-06 to IMP-11, as far as they concern arithmetic: the code is near the model, and keeps a requirement."""
    result = judgement.result
    if result.spec.implementation is None:
        return Objective("IMP-06", "no-implementation")
    bounded = {part.values["bound"].of for part in result.defined.parts}
    if unbounded := tuple(each.name for each in result.spec.outputs if each.name not in bounded):
        return Objective("IMP-06", "no-error-bound", unbounded)
    ids = tuple(clause.id for clause in _proved(judgement) if clause.id in result.spec.implementation.clauses)
    return Objective("IMP-06", None if ids else "no-code-clause", ids)


def _stability(judgement: Judgement) -> Objective:
    """LM-12: on the whole domain, each output is continuous, and its slope along each free input is bounded both ways.

    A domain that is cut by the model's own values leaves out just the places where the model may be unstable.
    """
    envelope = judgement.subject.envelope
    if cut_by_model(judgement.subject.study.spec):
        return Objective("LM-12", "cut-by-model")
    domain = envelope.domain
    whole = [each for each in _proved(judgement) if (each.scope.box, each.scope.where) == (domain.box, domain.where)]
    grounds: list[str] = []
    for output in (term.value for term in envelope.terms):
        continuity = [
            each.id
            for each in whole
            if isinstance(each.kind, Continuous) and each.kind.of.value is output and not each.kind.tolerance
        ]
        if not continuity:
            return Objective("LM-12", "no-continuity")
        limits = {each.id: set(_slope_limits(each, output, envelope)) for each in whole}
        limited = set().union(*limits.values())
        if unlimited := tuple(
            name for name in free_inputs(envelope.at_nominal.domain.box) if not {(name, -1), (name, 1)} <= limited
        ):
            return Objective("LM-12", "no-slope-limit", unlimited)
        grounds += [continuity[0], *(id for id, sides in limits.items() if sides)]
    return Objective("LM-12", None, tuple(dict.fromkeys(grounds)))


def _slope_limits(clause: Clause, output: Node, envelope: Envelope) -> Iterator[tuple[str, int]]:
    """Each input along which the clause bounds the output's slope, with the side: -1 from below, 1 from above."""
    kind = clause.kind
    if isinstance(kind, Monotone) and kind.of.value is output and not kind.tolerance:
        yield kind.along, -kind.direction
    if isinstance(kind, Holds):
        names = [each.name for each in envelope.variables]
        slopes = {true_derivative(output, [name], names): name for name in names}
        for comparison in kind.comparisons:
            derivatives = [node for node in walk(comparison.fact.expr) if node.op == "d"]
            for slope in filter(slopes.__contains__, derivatives):
                sides = _excluded_sides(comparison.fact, slope, derivatives, envelope)
                yield from ((slopes[slope], side) for side in sides)


def _excluded_sides(fact: Fact, slope: Node, derivatives: Sequence[Node], envelope: Envelope) -> list[int]:
    """The sides on which a steep slope makes the fact false all over the domain, whatever the other derivatives are."""
    unknowns = {node: var(f"derivative {number}") for number, node in enumerate(derivatives)}
    expr = replace(fact.expr, unknowns)
    anything = np.full(2, -np.inf), np.full(2, np.inf)
    boxes = dict.fromkeys(sorted(expr.free), anything)
    for name, ends in envelope.domain.box.items():
        (start, _, _), (_, end, _) = natural.values(ends, {name: (np.zeros(2), np.zeros(2))})
        boxes[name] = start, end
    boxes[unknowns[slope].data] = np.array([-np.inf, STEEP]), np.array([-STEEP, np.inf])
    [(low, high, _)] = natural.values([expr], boxes)
    false = ((low > 0) & (1 not in fact.signs)) | ((high < 0) & (-1 not in fact.signs))
    return [side for side, excluded in zip((-1, 1), false, strict=True) if excluded]
