"""The exact least and greatest value of a tree ensemble: envcert and Veritas in turn, by CPU time.

envcert decides a loose bound, whose margin it narrows to the exact extreme. Neither tool pays for reading the model.
"""

import json
import math
import time
from fractions import Fraction
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import veritas

from envelope_cli.api import evaluate
from envelope_cli.evidence.subject import Study
from envelope_cli.expr.forest import LEAF
from envelope_cli.expr.term import GE
from envelope_cli.formula.onnx.reader import count_inputs
from envelope_cli.formula.source import SourceFile
from envelope_cli.kernel.proof.goals import SignClaim
from envelope_cli.kernel.rules.trees.cells import offset_of, scaled_ensembles
from envelope_cli.search.cells import CellSearch
from envelope_cli.search.engine import Search
from tests.support.crafted_steps import box

REACH, REPEATS = 10**6, 3  # beyond every threshold and value
FOCAL_SHARES = (1.0, 0.8, 0.5)  # Veritas's time is the best of these


def _subject(source, side):
    inputs = {f"x{index}": [-REACH, REACH] for index in range(count_inputs(source))}
    spec = {"envcert": 1, "inputs": inputs, "clauses": [{"holds": f"{side}*f >= -{REACH}"}]}
    return Study(SourceFile("spec.yaml", json.dumps(spec).encode()), []).subject(source)


def _fresh(source, side):
    """The model and its ensemble, without the tables that an earlier run has built."""
    subject = _subject(source, side)
    value = subject.envelope.terms[0].value * side
    (scaled,) = scaled_ensembles(value)
    for name in ("leaves", "negated"):
        vars(scaled.node.data).pop(name, None)
    return subject, value, scaled


def by_search(source, side, limit):
    subject, value, _ = _fresh(source, side)
    region, search = box(**{each.name: (-REACH, REACH) for each in subject.envelope.inputs}), Search()
    start = time.process_time()
    cells = CellSearch(search, SignClaim(value - offset_of(value), GE, region))
    cells.minimise(search, limit * 1e6)
    closed = cells.bound >= cells.best - cells.noise(cells.best)
    return time.process_time() - start if closed else math.inf, cells.best + float(offset_of(value))


def by_clause(source, side, limit):
    subject, start = _fresh(source, side)[0], time.process_time()
    low, high = (float(Fraction(end) - REACH) for end in evaluate(subject).result.clauses[0].margin)
    return time.process_time() - start if high - low < 1e-6 else math.inf, high


def by_veritas(source, side, limit, share):
    _, value, (_, forest, scale) = _fresh(source, side)
    trees, splits = veritas.AddTree(1, veritas.AddTreeType.REGR), forest.splits
    for root in splits.roots:
        tree = trees.add_tree()
        pending = [(tree.root(), root)]
        for made, node in pending:
            if splits.operand[node] == LEAF:
                tree.set_leaf_value(made, 0, -splits.number[node])
            else:
                tree.split(made, splits.operand[node], splits.number[node])
                pending.extend([(tree.left(made), splits.below[node]), (tree.right(made), splits.above[node])])
    config = veritas.Config(veritas.HeuristicType.MAX_OUTPUT)
    config.stop_when_optimal, config.focal_eps, config.max_memory = True, share, 1 << 30
    start, search, reason = time.process_time(), config.get_search(trees), veritas.StopReason.NONE
    while reason == veritas.StopReason.NONE and time.process_time() < start + limit:
        reason = search.steps(20)
    if reason not in (veritas.StopReason.OPTIMAL, veritas.StopReason.NO_MORE_OPEN):
        return math.inf, math.nan
    return time.process_time() - start, float(offset_of(value)) - float(scale) * search.get_solution(0).output


def _best(tool, source, side, limit, choices=((),)):
    best = math.inf, math.nan
    for settings in choices:
        for _ in range(REPEATS):
            found = tool(source, side, limit, *settings)
            best = min(best, found, key=lambda each: each[0])
            if found[0] > 0.3:
                break
    return best


def compare(paths, limit):
    """A ratio is Veritas's time over envcert's, so above 1 envcert wins. Running out of time counts as the limit."""
    print(f"{'model':36}{'extreme':>12}{'Veritas':>9}{'search':>9}{'ratio':>8}{'clause':>9}{'ratio':>8}")
    ratios = []
    for path in paths:
        for side in (1, -1):
            source = SourceFile.read(path)
            peer, *own = (
                _best(by_veritas, source, side, limit, [(share,) for share in FOCAL_SHARES]),
                *(_best(tool, source, side, limit) for tool in (by_search, by_clause)),
            )
            values = [value for seconds, value in (peer, *own) if seconds < math.inf]
            ratios.append([min(peer[0], limit) / min(seconds, limit) for seconds, _ in own])
            line = f"{Path(path).stem:36}{side * next(iter(values), math.nan):12.5f}{peer[0]:9.4f}"
            line += "".join(f"{seconds:9.4f}{ratio:8.3g}" for (seconds, _), ratio in zip(own, ratios[-1], strict=True))
            print(line + ("" if np.allclose(values, values[:1], atol=1e-5) else "  THE EXTREMES DIFFER"), flush=True)
    for name, column in zip(("search", "clause"), zip(*ratios, strict=True), strict=True):
        print(f"{name}: {geometric_mean(column):.3g} in the geometric mean, least {min(column):.3g}")
