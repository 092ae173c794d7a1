"""A checked model in floating point: its values along lines and on planes, and its data."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from envelope_cli.estimate import Estimator, Floats
from envelope_cli.exact.balls import approximate
from envelope_cli.expr.graph import Node
from envelope_cli.expr.term import NE, Comparison, Signs, Term
from envelope_cli.kernel.arithmetic.interval import Mask
from envelope_cli.kernel.clauses.findings import Box
from envelope_cli.report.plots.checked import CheckedModel
from envelope_cli.report.plots.drawing import GREY, INK, RED, Series, thinned
from envelope_cli.run import run_cache
from envelope_cli.spec.envelope import Scope, coordinate

Point: TypeAlias = dict[str, float]
Window: TypeAlias = tuple[float, float]
Columns: TypeAlias = Mapping[str, ArrayLike]

MAX_CONDITIONS, BATCH = 8, 32
MANY_INPUTS = 24  # more are ranked by the ends of their ranges alone, all in one evaluation
DATA_COLOURS = (INK, "#7b3fa0", "#8a5a1a", "#0e7c86")


def middle(box: Box) -> Point:
    return {name: float(low) / 2 + float(high) / 2 for name, (low, high) in box.items()}


def titled(name: str, unit: str) -> str:
    return f"{name} [{unit}]" if unit else name


def _hashable(columns: Columns) -> list[tuple[object, ...]]:
    return [(name, np.shape(column), np.asarray(column).tobytes()) for name, column in columns.items()]


@run_cache(64)
def _tests(where: tuple[Comparison, ...]) -> list[tuple[frozenset[str], Estimator, tuple[Signs, ...]]]:
    """The comparisons in batches, as a polygon has hundreds: the inputs of each batch, its values, and their signs."""
    found = []
    for start in range(0, len(where), BATCH):
        exprs, signs = zip(*(each.fact for each in where[start : start + BATCH]), strict=True)
        found.append((frozenset[str]().union(*(each.free for each in exprs)), Estimator(exprs), signs))
    return found


class Scene:
    def __init__(self, checked: CheckedModel) -> None:
        self.subject, self.result = checked.subject, checked.result
        self.envelope = checked.subject.envelope
        self.units = {each.name: each.unit for each in self.envelope.variables}
        self.nominal = {each.name: approximate(each.nominal) for each in self.envelope.parameters}
        self.points = {name: middle(box) for name, box in self.result.points.items()}
        self._coordinates = {
            coordinate(point, name): value for point, place in self.points.items() for name, value in place.items()
        }
        gaps = self.result.defined.witness
        self._witnesses = [middle(box) for each in self.result.clauses for box in each.witness[:3] if box not in gaps]
        self._estimators: dict[Node, Estimator] = {}
        # Clauses about one term look at the same lines and planes.
        self._known: dict[tuple[object, ...], Floats] = {}
        self._allowed: dict[tuple[object, ...], Mask] = {}

    def label(self, name: str) -> str:
        return titled(name, self.units[name])

    def values(self, node: Node, at: Columns) -> Floats:
        """NaN where there is none, as everywhere for a special point that was not located."""
        columns = self._columns(node.free, at)
        if (key := (node, *_hashable(columns))) not in self._known:
            if node not in self._estimators:
                self._estimators[node] = Estimator([node])
            values = self._estimators[node](columns)[0]
            self._known[key] = np.where(np.isfinite(values), values, np.nan)
        return self._known[key]

    def _columns(self, names: Iterable[str], at: Columns) -> Columns:
        return dict.fromkeys(names, np.nan) | self.nominal | self._coordinates | dict(at)

    def defined(self, term: Term, at: Columns) -> Floats:
        """The term's values, with NaN also where its formula as written has none."""
        values = self.values(term.value, at)
        for condition in term.conditions[:MAX_CONDITIONS]:
            broken = ~self._holds(*condition.fact, at)
            for guard in condition.guards:
                broken &= self._holds(*guard, at)
            values = np.where(broken, np.nan, values)
        return values

    def crossed_poles(self, term: Term, at: Columns) -> Mask:
        """On a grid, the cells after which a divisor of the term changes sign. No sample would fall on the pole."""
        crossed = np.zeros(np.broadcast_shapes(*map(np.shape, at.values())), bool)
        for condition in term.conditions[:MAX_CONDITIONS]:
            if condition.fact.signs == NE and not condition.guards:
                signs = np.sign(self.values(condition.fact.expr, at))
                crossed[:-1] |= signs[:-1] * signs[1:] < 0
                crossed[:, :-1] |= signs[:, :-1] * signs[:, 1:] < 0
        return crossed

    def _holds(self, node: Node, signs: frozenset[int], at: Columns) -> Mask:
        return np.isin(np.sign(self.values(node, at)), list(signs))

    def allowed(self, scope: Scope, at: Columns) -> Mask:
        """Where the scope's comparisons hold."""
        if (key := (scope.where, *_hashable(at))) not in self._allowed:
            mask = np.ones(np.broadcast_shapes(*map(np.shape, at.values())), bool)
            for names, estimator, signs in _tests(scope.where):
                for values, own in zip(estimator(self._columns(names, at)), signs, strict=True):
                    mask &= np.isfinite(values) & np.where(values > 0, 1 in own, np.where(values, -1 in own, 0 in own))
            self._allowed[key] = mask
        return self._allowed[key].copy()

    def ranges(self, scope: Scope) -> dict[str, Window]:
        return {name: (approximate(low), approximate(high)) for name, (low, high) in scope.box.items()}

    def free(self, scope: Scope) -> list[str]:
        return [name for name, (low, high) in self.ranges(scope).items() if low < high and name not in self.nominal]

    def centre(self, scope: Scope) -> Point:
        """The middle of the scope's box or, if that is cut away, the nearest sample or row that is not."""
        ranges = self.ranges(scope)
        offsets = (
            np.random.default_rng(0).random((len(ranges), 1024)) - 0.5 if scope.where else np.zeros((len(ranges), 1))
        )
        offsets[:, 0] = 0
        for _, columns, _ in self.rows if scope.where else ():  # samples miss a thin hull in many inputs
            shares = [
                (columns.get(name, low) - low) / (high - low or 1) - 0.5 + 0 * next(iter(columns.values()))
                for name, (low, high) in ranges.items()
            ]
            offsets = np.concatenate([offsets, np.clip(shares, -0.5, 0.5)], axis=1)
        offsets = offsets[:, np.argsort((offsets**2).sum(axis=0))]
        samples = {
            name: low / 2 + high / 2 + row * (high - low)
            for (name, (low, high)), row in zip(ranges.items(), offsets, strict=True)
        }
        samples |= {
            name: np.full(offsets.shape[1], np.clip(value, *ranges[name])) for name, value in self.nominal.items()
        }
        first = int(np.argmax(self.allowed(scope, samples)))
        return {name: float(column[first]) for name, column in samples.items()}

    def line(
        self, scope: Scope, through: Point, along: str, count: int, window: Window | None = None
    ) -> dict[str, Floats]:
        """Samples along one input, with NaN for it where the scope is cut away."""
        low, high = window or self.ranges(scope)[along]
        x = np.linspace(low, high, count)
        # A curve must reach a witness in a dip that lies between two samples.
        for place in self._witnesses:
            if low < place.get(along, low) < high:
                x[1 + np.argmin(np.abs(x[1:-1] - place[along]))] = place[along]
        at = {name: np.full(count, value) for name, value in through.items()} | {along: x}
        return at | {along: np.where(self.allowed(scope, at), x, np.nan)}

    def gaps(self, along: str) -> Series:
        """Where the model was shown to be undefined."""
        places = [middle(box)[along] for box in self.result.defined.witness if along in box]
        return Series("rule", places, [], RED, "undefined" if places else "")

    def slope_title(self, term: Term, along: str) -> str:
        per = self.units[along]
        return titled(f"slope of {term.text}", f"{term.unit} per {per}".strip() if per else term.unit)

    def by_influence(self, node: Node, scope: Scope, through: Point) -> list[str]:
        """The free inputs, those first along which the node varies most."""
        free, ranges, at_ends = self.free(scope), self.ranges(scope), {}
        if len(free) > MANY_INPUTS:
            at = {name: np.full((len(free), 2), value) for name, value in through.items()}
            for row, name in enumerate(free):
                at[name][row] = ranges[name]
            at_ends = dict(zip(free, self.values(node, at), strict=True))

        def variation(name: str) -> tuple[bool, float]:
            values = at_ends[name] if at_ends else self.values(node, self.line(scope, through, name, 33))
            known = values[~np.isnan(values)]
            return name in node.free, float(known.max() / 2 - known.min() / 2) if known.size else 0

        return sorted(free, key=variation, reverse=True)

    def place(self, point: Point, names: Sequence[str]) -> str:
        return ", ".join(f"{name} = {point[name]:.6g} {self.units[name]}".strip() for name in names)

    @cached_property
    def rows(self) -> list[tuple[str, dict[str, Floats], Mask]]:
        """Each data set's name, its rows thinned with the worst ones kept, and which are inside the domain."""
        sets = []
        for dataset in self.subject.datasets:
            file = dataset.declared.file
            lines = [row.line for each in self.result.accuracy if each.file == file for row in each.worst]
            worst = np.searchsorted(dataset.lines, lines).astype(int)
            kept = np.flatnonzero(np.bincount(np.concatenate([thinned(len(dataset)), worst])))
            columns = {name: column[kept] for name, column in dataset.approximate.items()}
            note = "" if len(kept) == len(dataset) else f" ({len(kept)} of {len(dataset)} rows)"
            sets.append((file + note, columns, dataset.inside[kept]))
        return sets

    def data(self, x: str, y: Node) -> list[Series]:
        """The data as dots. The variables of `y` are the data's columns."""
        series = []
        for index, (name, columns, inside) in enumerate(self.rows):
            if not y.free <= columns.keys():
                continue
            heights = self.values(y, columns)
            series.append(Series("dots", columns[x][inside], heights[inside], DATA_COLOURS[index % 4], name))
            if not inside.all():
                series.append(Series("dots", columns[x][~inside], heights[~inside], GREY, "outside the domain"))
        return series
