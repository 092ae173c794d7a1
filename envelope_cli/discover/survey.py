"""What is provably so of a model over its data's ranges. Samples suggest claims, and only the kernel decides them."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from decimal import ROUND_CEILING
from fractions import Fraction

import numpy as np

from envelope_cli.accuracy.metrics import METRICS, Accuracy
from envelope_cli.api import Progress, evaluate
from envelope_cli.discover import guesses
from envelope_cli.discover.draft import Claim, Draft
from envelope_cli.errors import InputError
from envelope_cli.estimate import estimate
from envelope_cli.evidence.judgement import Judgement
from envelope_cli.evidence.subject import Study, Subject
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.wording import listing
from envelope_cli.kernel import digits
from envelope_cli.kernel.verdict import Box, Finding
from envelope_cli.parallel import Workers

EFFORT = 0.25
MARGINS = (0, 0.01, 0.1, 0.5)  # of the span: each try at a bound leaves more room
MAX_UNDEFINED = 8
GAP = 1e-3  # of the range, left out on each side of an undefined place
HEADROOM = Fraction(11, 10)


@dataclass(frozen=True)
class Fact:
    verdict: str  # the kernel's, on the topic as stated; `reported` for accuracy
    topic: str
    text: str


@dataclass(frozen=True)
class Description:
    title: str
    facts: tuple[Fact, ...]
    notes: tuple[str, ...]
    spec: str  # the draft

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2, ensure_ascii=False) + "\n"


class Survey:
    def __init__(self, draft: Draft, workers: Workers, deadline: float | None, progress: Progress | None) -> None:
        self._draft, self._workers, self._deadline, self._progress = draft, workers, deadline, progress
        self._inputs, self._output = draft.layout.inputs, draft.layout.output
        self._ranges = {each.name: (float(each.low), float(each.high)) for each in self._inputs}
        self._free = [name for name, (low, high) in self._ranges.items() if low < high]
        self._continuous = Claim("continuous", {"continuous": self._output.name})
        self._facts: list[Fact] = []
        self._kept: list[Claim] = []

    def describe(self) -> Description:
        basics = [self._continuous, Claim("interpolation", {"within_data": "range"})]
        subject = self._subject(self._draft, basics, with_data=True)
        if subject.model.homogeneity_fault and any(not each.fact.expr.free for each in subject.model.term.conditions):
            advice = "give the columns' units in the header (`v [km/h]`), or with --unit NAME=UNIT"
            raise InputError(f"{subject.model.homogeneity_fault}; {advice}", self._draft.model.name, 1)
        self._model = subject.envelope.output.value
        result = self._evaluate(subject).result
        self._state("defined", result.defined, "everywhere in the data's ranges")
        self._keep(basics[1], result.clause("interpolation"), "The ranges stay within the data.")
        if result.defined.verdict == "refuted":
            self._kept.append(replace(self._continuous, comment=f"This model FAILS here: {result.defined.reason}"))
            self._undefined_places(result.defined)
        elif result.defined.verdict == "proved":
            self._state("continuous", result.clause("continuous"), "everywhere in the data's ranges")
            self._keep(self._continuous, result.clause("continuous"), "The model has no pole or jump.")
            self._range()
            self._directions()
            self._local_features()
        if all(each.unit for each in (*self._inputs, self._output)):
            homogeneous = Claim("dimensions", {"homogeneous": "true"})
            (finding,) = self._decide([homogeneous])
            self._state("homogeneous", finding, "its value does not depend on the choice of units")
            self._keep(homogeneous, finding, "The model is dimensionally homogeneous.")
        limits = self._accuracy(result.accuracy[0])
        columns = (*self._inputs, self._output)
        notes = [f"{each.name} is the column {each.heading}" for each in columns if each.heading != each.name]
        notes += [f"{variable} is {name}" for variable, name in result.model.variables.items()]
        notes = [*([f"Names: {', '.join(notes)}"] if notes else []), *(f"Warning: {it}" for it in result.warnings)]
        ranges = (f"{each.name} in [{each.low}, {each.high}] {each.unit}".strip() for each in self._inputs)
        title = f"{self._output.name} by {result.model.file}, for {listing(ranges)}"
        return Description(title, tuple(self._facts), tuple(notes), self._draft.text(self._kept or basics, limits))

    def _subject(self, draft: Draft, claims: Sequence[Claim], with_data: bool = False) -> Subject:
        spec = SourceFile("draft.yaml", draft.text(claims, with_data=with_data).encode())
        return Study(spec, [draft.data] if with_data else []).subject(draft.model, draft.dialect)

    def _evaluate(self, subject: Subject) -> Judgement:
        """One question may take a quarter of the time that is left."""
        deadline = self._deadline and (3 * time.monotonic() + self._deadline) / 4
        return evaluate(subject, deadline=deadline, workers=self._workers, progress=self._progress, effort=EFFORT)

    def _decide(self, claims: Sequence[Claim]) -> Sequence[Finding]:
        return self._evaluate(self._subject(self._draft, claims)).result.clauses if claims else ()

    def _state(self, topic: str, finding: Finding, if_proved: str) -> None:
        self._facts.append(Fact(finding.verdict, topic, if_proved if finding.verdict == "proved" else finding.reason))

    def _keep(self, claim: Claim, finding: Finding, comment: str) -> None:
        if finding.verdict == "proved":
            self._kept.append(replace(claim, comment=comment))

    def _adopt(self, topic: str, claim: Claim, finding: Finding, text: str) -> None:
        """State a proved claim, and put it in the draft."""
        self._state(topic, finding, text)
        self._keep(claim, finding, f"Proved of this model: {text}.")

    def _place(self, box: Box) -> str:
        inputs = (each for each in self._inputs if each.name in self._free)
        return ", ".join(f"{each.name} = {float(box[each.name][0]):.6g} {each.unit}".strip() for each in inputs)

    def _undefined_places(self, first: Finding) -> None:
        """In one input: cut each undefined place out, and examine the stretches on both sides."""
        if len(self._free) != 1:
            return
        name, width = self._free[0], np.ptp(self._ranges[self._free[0]])
        places, values = guesses.along(self._model, self._ranges, name)
        valued = places[~np.isnan(values)]
        whole = next(each for each in self._inputs if each.name == name)
        pending, found, left = [(whole, first)], [], MAX_UNDEFINED
        while pending:
            stretch, finding = pending.pop(0)
            text = f"for {name} in [{stretch.low}, {stretch.high}] {stretch.unit}".strip()
            if finding.verdict != "refuted" or not finding.witness:
                found.append((float(stretch.low), Fact(finding.verdict, "defined", f"{text} {finding.reason}".strip())))
                continue
            at, left = float(finding.witness[0][name][0]), left - 1
            more = f"; the rest, {text}, was not examined" if left <= 0 else ""
            found.append((at, Fact("refuted", "defined", finding.reason + more)))
            before = guesses.beyond(valued[valued < at].max(initial=float(whole.low)) - GAP * width, width / 10, -1)
            after = guesses.beyond(valued[valued > at].min(initial=float(whole.high)) + GAP * width, width / 10, 1)
            for part in (replace(stretch, high=before), replace(stretch, low=after)) if left > 0 else ():
                if float(part.low) < float(part.high):
                    layout = replace(
                        self._draft.layout, inputs=tuple(part if it is whole else it for it in self._inputs)
                    )
                    subject = self._subject(replace(self._draft, layout=layout), [self._continuous])
                    pending.append((part, self._evaluate(subject).result.defined))
        self._facts[-1:] = [fact for _, fact in sorted(found, key=lambda entry: entry[0])]

    def _range(self) -> None:
        if (ends := guesses.extremes(self._model, self._ranges)) is None:
            return
        span = ends[1] - ends[0]
        self._bound(ends[0], span, -1)
        self._bound(ends[1], span, 1)

    def _bound(self, extreme: float, span: float, side: int) -> None:
        """A bound on one side, and the point where the model comes nearest to it."""
        name = self._output.name
        word, kind, relation = ("highest", "argmax", "<=") if side > 0 else ("lowest", "argmin", ">=")
        for margin in MARGINS:
            bound = guesses.beyond(extreme + side * margin * span, span, side)
            claim = Claim("ceiling" if side > 0 else "floor", {"holds": f"{name} {relation} {bound}"})
            (finding,) = self._decide([claim])
            if finding.verdict == "proved":
                break
            for box in finding.witness:
                value = float(estimate(self._model, {name: float(ends[0]) for name, ends in box.items()}))
                extreme = value if side * value > side * extreme else extreme
        self._adopt("range", claim, finding, f"{name} {relation} {bound} {self._output.unit}".strip())
        if finding.verdict != "proved" or not self._free:
            return
        while word in (name, *self._ranges):
            word += "_"
        probe = Claim("extreme", {"holds": f"{name}({word}) {relation} {bound}"}, points={word: f"{{{kind}: {name}}}"})
        result = self._evaluate(self._subject(self._draft, [probe])).result
        if result.clauses[0].verdict == "proved":
            box = result.points[word]
            at = {each.name: float(box[each.name][0] if each.name in box else each.low) for each in self._inputs}
            value = f"{float(estimate(self._model, at)):.5g} {self._output.unit}".strip()
            text = f"the {word.strip('_')} value is at {self._place(box)} alone, and is about {value}"
            self._facts.append(Fact("proved", "extremes", text))
            self._kept[-1] = replace(self._kept[-1], comment=f"Proved of this model: {text}.", points=probe.points)

    def _directions(self) -> None:
        name = self._output.name
        for topic, kinds in (("monotone", ("increasing", "decreasing")), ("curvature", ("convex", "concave"))):
            for along in self._free:
                entries = {"along": along} if len(self._free) > 1 else {}
                claims = [Claim(f"{kind}-in-{along}", {kind: name, **entries}) for kind in kinds]
                findings = self._decide(claims)
                for kind, claim, finding in zip(kinds, claims, findings, strict=True):
                    if finding.verdict == "proved" and topic == "monotone":
                        strict = replace(claim, entries={**claim.entries, "strict": "true"})
                        if (stricter := self._decide([strict])[0]).verdict == "proved":
                            claim, finding, kind = strict, stricter, f"strictly {kind}"
                    if finding.verdict == "proved":
                        self._adopt(topic, claim, finding, f"{name} is {kind} in {along}")
                self._facts += _neither(topic, f"{name} is", kinds, along, findings)

    def _local_features(self) -> None:
        if len(self._free) != 1:
            return
        name, values = self._output.name, guesses.along(self._model, self._ranges, self._free[0])[1]
        counts = dict(zip(("minima", "maxima"), guesses.turns(values, 1), strict=True))
        counts["inflections"] = sum(guesses.turns(values, 2))
        claims = [Claim(kind, {"count": f"{{of: {name}, {kind}: {number}}}"}) for kind, number in counts.items()]
        for (kind, number), claim, finding in zip(counts.items(), claims, self._decide(claims), strict=True):
            places = f", at {listing(map(self._place, finding.marks))}" if number and finding.marks else ""
            self._adopt(kind, claim, finding, f"{number or 'no'} {_FEATURES[kind][number != 1]}{places}")

    def _accuracy(self, accuracy: Accuracy) -> str:
        """State the errors, and return limits a little above them."""
        figures = {metric: getattr(accuracy, metric) for metric in METRICS}
        known = {metric: figure for metric, figure in figures.items() if figure is not None}
        parts = [f"{METRICS[metric]} {figure:.5g} {self._output.unit}".strip() for metric, figure in known.items()]
        text = "; ".join(filter(None, [", ".join(parts), f"{accuracy.rows} rows of {accuracy.file}", accuracy.reason]))
        self._facts.append(Fact("reported", "accuracy", text))
        limits = (
            f"{metric}: {digits.text(digits.rounded(Fraction(figure) * HEADROOM, 2, ROUND_CEILING))}"
            for metric, figure in known.items()
            if figure
        )
        return f"{{{listed}}}" if (listed := ", ".join(limits)) else ""


_FEATURES = {
    "minima": ("local minimum", "local minima"),
    "maxima": ("local maximum", "local maxima"),
    "inflections": ("inflection point", "inflection points"),
}


def _neither(topic: str, subject: str, kinds: Sequence[str], along: str, findings: Sequence[Finding]) -> Iterator[Fact]:
    """What is known when neither of two opposite claims is proved."""
    verdicts = [finding.verdict for finding in findings]
    if verdicts == ["refuted", "refuted"]:
        yield Fact("refuted", topic, f"{subject} neither {kinds[0]} nor {kinds[1]} in {along}")
    elif "proved" not in verdicts:
        still_open = [kind for kind, verdict in zip(kinds, verdicts, strict=True) if verdict == "undecided"]
        yield Fact("undecided", topic, f"whether {subject} {' or '.join(still_open)} in {along}")
