"""What is provably so of a model over its data's ranges. Samples suggest claims, and only the kernel decides them."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from decimal import ROUND_CEILING, Decimal
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import numpy as np

from envelope_cli.accuracy.findings import Accuracy
from envelope_cli.discover.init import guesses
from envelope_cli.discover.init.column_guess import require_no_better_reading
from envelope_cli.discover.init.draft import Draft, DraftClause
from envelope_cli.discover.init.hull import share_in_hull, share_text
from envelope_cli.discover.init.inquiry import Inquiry
from envelope_cli.discover.init.layout import Column
from envelope_cli.estimate import Floats, estimate
from envelope_cli.exact import digits
from envelope_cli.expr.graph import Node
from envelope_cli.formula.program.formats import FLOAT32
from envelope_cli.formula.program.implementation import own_format
from envelope_cli.formula.wording import listing
from envelope_cli.kernel.clauses.findings import Box
from envelope_cli.records import record
from envelope_cli.result import Finding, Result

HULL_WIDTH = 0.03  # of the span: a bracket in the hull costs more than one in the box
LEAST_SPAN = 1e-9  # of the value: a limit in the draft has no more digits than this gives
# In more inputs, to show that an extreme is unique costs more than all the rest.
LOCATED_IN_FORMULA, LOCATED_IN_NETWORK = 6, 1
MAX_UNDEFINED = 8
MAX_STRETCHES = 5
MAX_PLACES = 8
GAP = 1e-3  # of the range, left out on each side of an undefined place
HEADROOM = Fraction(11, 10)
EVERYWHERE = "everywhere in the data's ranges"
# A topic's two opposite kinds of clause, and what it means that both hold.
OPPOSITES = {
    "monotone": ("increasing", "decreasing", "constant"),
    "curvature": ("convex", "concave", "linear"),
}
FEATURES = {
    "minima": ("local minimum", "local minima"),
    "maxima": ("local maximum", "local maxima"),
    "inflections": ("inflection point", "inflection points"),
}


@record
class Fact:
    verdict: str  # the kernel's, on the topic as stated; `reported` for accuracy
    topic: str
    text: str


@record
class Description:
    title: str
    facts: tuple[Fact, ...]
    notes: tuple[str, ...]
    spec: str  # the draft
    implementation: str | None = None  # the format in which definedness and bounds are also true

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2, ensure_ascii=False) + "\n"


def _with_implementation(inquiry: Inquiry) -> Inquiry:
    """For a model in float32, unless it is left open whether its results are finite."""
    if not inquiry.draft.model.name.lower().endswith(".onnx"):
        return inquiry
    trial = replace(inquiry, draft=replace(inquiry.draft, implementation=FLOAT32.name))
    subject = trial.subject([DraftClause("trivial", {"holds": "0 < 1"})])
    is_single = own_format(subject.model.program) == FLOAT32
    return trial if is_single and trial.result(subject).defined.verdict != "undecided" else inquiry


def survey(inquiry: Inquiry) -> Description:
    inquiry = _with_implementation(inquiry)
    draft, layout = inquiry.draft, inquiry.draft.layout
    outputs = [OutputSurvey(inquiry, output) for output in layout.outputs]
    interpolation = DraftClause("interpolation", {"within_data": "range"}, "The ranges stay within the data.")
    subject = inquiry.subject([*(each.continuous for each in outputs), interpolation], with_data=True)
    models = {name: term.value for name, term in subject.model.terms.items()}
    require_no_better_reading(layout, models, draft.data)
    result, first, last = inquiry.result(subject), outputs[0], outputs[-1]
    for each, model in zip(outputs, models.values(), strict=True):
        each.model, each.most_located = model, LOCATED_IN_FORMULA if subject.model.lines else LOCATED_IN_NETWORK
    first.state_definedness(result.defined)
    for each in outputs if result.defined.verdict == "proved" else ():
        each.examine(result.clause(each.continuous.id))
    draft = replace(draft, hull_share=share_in_hull(subject))
    for each in outputs if draft.hull_share is not None and result.defined.verdict == "proved" else ():
        each.examine_in_hull(replace(inquiry, draft=draft), subject.datasets[0].approximate)
    if all(each.unit for each in layout.columns):
        last.examine_dimensions()
    facts = [fact for each in outputs for fact in each.facts]
    facts += [Fact("reported", result.accuracy_name(each), each.figure) for each in result.accuracy]
    limits = {each.output: text for each in result.accuracy if (text := _limits(each))}
    title = f"{listing(models)} by {Path(draft.model.name).name}, for {listing(each.stretch for each in layout.inputs)}"
    clauses = [interpolation, *(clause for each in outputs for clause in each.kept)]
    return Description(
        title, tuple(facts), tuple(_notes(draft, result)), draft.text(clauses, limits), draft.implementation
    )


def _notes(draft: Draft, result: Result) -> Iterator[str]:
    layout = draft.layout
    names = [f"{each.name} is the column {each.heading}" for each in layout.columns if each.heading != each.name]
    if names := names + [
        f"{variable} is {name}" for variable, name in result.model.variables.items() if variable != name
    ]:
        yield f"Names: {', '.join(names)}"
    if draft.hull_share is not None:
        yield (
            f"The data's convex hull fills {share_text(draft.hull_share)} of the box of their ranges, by sampling. "
            f"The draft offers it as the region {draft.hull_name}."
        )
    yield from (f"Warning: {warning}" for warning in (*layout.assumptions, *result.warnings))


def _limits(accuracy: Accuracy) -> str:
    """Limits a little above the errors."""
    limits = (
        f"{metric}: {digits.text(digits.rounded(Fraction(figure) * HEADROOM, 2, ROUND_CEILING))}"
        for metric in ("rmse", "max_error")
        if (figure := getattr(accuracy, metric))
    )
    return f"{{{listed}}}" if (listed := ", ".join(limits)) else ""


class OutputSurvey:
    """The facts about one output, and the clauses that state those that are proved."""

    model: Node
    most_located: int  # in up to this many inputs, an extreme is shown to be unique

    def __init__(self, inquiry: Inquiry, output: Column) -> None:
        self._inquiry, self._inputs, self._output = inquiry, inquiry.draft.layout.inputs, output
        self._ranges = {each.name: (float(each.low), float(each.high)) for each in self._inputs}
        self._free = [each for each in self._inputs if float(each.low) < float(each.high)]
        self._is_one_of_several = len(inquiry.draft.layout.outputs) > 1
        self.continuous = self._claim("continuous", {"continuous": output.name})
        self.facts: list[Fact] = []
        self.kept: list[DraftClause] = []

    def _claim(self, id: str, entries: Mapping[str, str]) -> DraftClause:
        return DraftClause(f"{self._output.name}-" * self._is_one_of_several + id, entries)

    def state_definedness(self, defined: Finding) -> None:
        """Of the whole model."""
        if defined.verdict == "refuted":
            self.kept.append(replace(self.continuous, comment=f"This model FAILS here: {defined.reason}"))
            self.facts += self._undefined_places(defined)
        else:
            self._state("defined", defined, EVERYWHERE)

    def examine(self, continuity: Finding) -> None:
        self._adopt("continuous", self.continuous, continuity, f"{self._output.name} has no pole or jump")
        self._range()
        self._directions()
        if len(self._free) == 1 and continuity.verdict == "proved":
            self._local_features()

    def examine_in_hull(self, inquiry: Inquiry, rows: Mapping[str, Floats]) -> None:
        """Bounds inside the hull of the data, which the inquiry's draft names."""
        name, values = self._output.name, estimate(self.model, {each.name: rows[each.name] for each in self._inputs})
        if not np.isfinite(values).all() or not (span := float(np.ptp(values))):
            return
        region = {"where": inquiry.draft.hull_name}
        result = inquiry.result(
            inquiry.subject(self._extremes(within=f"{span * HULL_WIDTH:.2g}", **region), with_data=True)
        )
        if len(result.measures) == 2 and (error := self._rounding_error(result)) is not None:
            low = guesses.rounded_beyond(Decimal(result.measures["min"][0]) - error, Decimal(span), -1)
            high = guesses.rounded_beyond(Decimal(result.measures["max"][1]) + error, Decimal(span), 1)
            claim = self._claim("in-hull", {"holds": f"{low} <= {name} <= {high}", **region})
            text = f"{low} <= {name} <= {self._output.amount(high)} in the convex hull of the data"
            self._adopt("range", claim, result.measure_findings[0], text)

    def _rounding_error(self, result: Result) -> Decimal | None:
        """How far the model's code may be from its real function, if that is proved. A `holds` is about both."""
        if result.defined.cause != "finite":
            return Decimal(0)
        errors = (part.values["bound"] for part in result.defined.parts if part.cause == "error_bound")
        return next((Decimal(it.bounds[1]) for it in errors if it.of == self._output.name and it.bounds), None)

    def _extremes(self, **keys: str) -> list[DraftClause]:
        return [DraftClause(end, {end: self._output.name, **keys}, is_measure=True) for end in ("min", "max")]

    def examine_dimensions(self) -> None:
        """Of the whole model."""
        claim = DraftClause("dimensions", {"homogeneous": "true"})
        self._adopt("homogeneous", claim, self._inquiry.decide([claim])[0], "its terms agree in dimension")

    def _state(self, topic: str, finding: Finding, if_proved: str) -> None:
        self.facts.append(Fact(finding.verdict, topic, if_proved if finding.verdict == "proved" else finding.reason))

    def _adopt(self, topic: str, claim: DraftClause, finding: Finding, text: str) -> None:
        """State the finding, and put the claim in the draft if it is proved."""
        self._state(topic, finding, text)
        if finding.verdict == "proved":
            self.kept.append(replace(claim, comment=f"Proved of this model: {text}."))

    def _place(self, box: Box) -> str:
        return ", ".join(f"{each.name} = {each.amount(f'{float(box[each.name][0]):.6g}')}" for each in self._free)

    def _value(self, box: Box) -> float:
        at = {each.name: float(box[each.name][0] if each.name in box else each.low) for each in self._inputs}
        return float(estimate(self.model, at))

    def _undefined_places(self, first: Finding) -> list[Fact]:
        """In one input: cut each undefined place out, and examine the stretches on both sides."""
        if len(self._free) != 1 or not first.witness or self._is_one_of_several:
            return [Fact("refuted", "defined", first.reason)]
        (whole,) = self._free
        start, end = self._ranges[whole.name]
        valued, width = guesses.places_with_values(self.model, self._ranges, whole.name), end - start
        pending, found, left = [(whole, first)], [], MAX_UNDEFINED
        while pending:
            stretch, finding = pending.pop(0)
            if finding.verdict != "refuted" or not finding.witness:
                text = ": ".join(filter(None, [f"for {stretch.stretch}", finding.reason]))
                found.append((float(stretch.low), Fact(finding.verdict, "defined", text)))
                continue
            at, left = float(finding.witness[0][whole.name][0]), left - 1
            more = f"; the rest of {stretch.stretch} was not examined" if left <= 0 else ""
            found.append((at, Fact("refuted", "defined", finding.reason + more)))
            before = guesses.beyond(valued[valued < at].max(initial=start) - GAP * width, width / 10, -1)
            after = guesses.beyond(valued[valued > at].min(initial=end) + GAP * width, width / 10, 1)
            for part in (replace(stretch, high=before), replace(stretch, low=after)) if left > 0 else ():
                if float(part.low) < float(part.high):
                    inquiry = self._inquiry.narrowed(part)
                    pending.append((part, inquiry.result(inquiry.subject([self.continuous])).defined))
        return [fact for _, fact in sorted(found, key=lambda entry: entry[0])]

    def _range(self) -> None:
        result = self._inquiry.result(self._inquiry.subject(self._extremes()))
        ends = [Decimal(end) for bracket in result.measures.values() for end in bracket]
        for finding, side in zip(result.measure_findings, (-1, 1), strict=True):
            if finding.id in result.measures:
                reached, proved = map(Decimal, result.measures[finding.id][::side])
                span = max(max(ends) - min(ends), abs(proved) * Decimal(LEAST_SPAN))
                error = self._rounding_error(result)
                self._bound(finding, reached, proved + side * (error or 0), span, side, is_real=error is None)
            else:
                self._state("range", finding, "")

    def _bound(
        self, finding: Finding, reached: Decimal, proved: Decimal, span: Decimal, side: int, *, is_real: bool
    ) -> None:
        """A bound on one side, from the two ends of a measure, and the point where the model comes nearest to it.

        With `is_real`, it is claimed of the real function alone.
        """
        name = self._output.name
        word, kind, relation = ("highest", "argmax", "<=") if side > 0 else ("lowest", "argmin", ">=")
        tight, bound = (guesses.rounded_beyond(end, span, side) for end in (reached, proved))

        def within(limit: str) -> DraftClause:
            entries = {"holds": f"{name} {relation} {limit}"} | ({"real": "true"} if is_real else {})
            return self._claim("ceiling" if side > 0 else "floor", entries)

        # The proved end of a bracket lies just beyond a round extreme, such as 0, which is the bound that users expect.
        if (
            tight != bound
            and finding.cause == "measured"
            and self._inquiry.decide([within(tight)])[0].verdict == "proved"
        ):
            bound = tight
        claim = within(bound)
        text, nearest, claimed = f"{name} {relation} {self._output.amount(bound)}", finding.marks, "value found"
        if 0 < len(self._free) <= self.most_located:
            point, taken = word + f"_{name}" * self._is_one_of_several, self._inquiry.draft.layout.columns
            point += "_" * max((len(each.name) for each in taken if each.name.startswith(point)), default=0)
            probe = DraftClause(
                word, {"holds": f"{name}({point}) {relation} {bound}"}, points={point: f"{{{kind}: {name}}}"}
            )
            result = self._inquiry.result(self._inquiry.subject([probe]))
            if result.clause(word).verdict == "proved":
                claim, nearest, claimed = replace(claim, points=probe.points), (result.points[point],), "value"
        text += " (in real arithmetic)" * is_real
        if self._free and nearest:
            value = self._output.amount(f"{self._value(nearest[0]):.5g}")
            text += f"; its {word} {claimed} is about {value}, at {self._place(nearest[0])}"
        self._adopt("range", claim, finding, text)

    def _directions(self) -> None:
        name, several = self._output.name, len(self._free) > 1
        claims = {
            (kind, each.name): self._claim(
                f"{kind}-in-{each.name}", {kind: name, **({"along": each.name} if several else {})}
            )
            for *kinds, _ in OPPOSITES.values()
            for each in self._free
            for kind in kinds
        }
        findings = dict(zip(claims, self._inquiry.decide([*claims.values()]), strict=True))
        proved = [key for key, finding in findings.items() if finding.verdict == "proved"]
        orders = [key for key in proved if key[0] in OPPOSITES["monotone"]]
        stricter = [replace(claims[key], entries={**claims[key].entries, "strict": "true"}) for key in orders]
        for key, claim, finding in zip(orders, stricter, self._inquiry.decide(stricter), strict=True):
            if finding.verdict == "proved":
                claims[key] = claim
        for topic, (*kinds, both) in OPPOSITES.items():
            for along in (each.name for each in self._free):
                held = [kind for kind in kinds if (kind, along) in proved]
                still_open = [kind for kind in kinds if findings[kind, along].verdict == "undecided"]
                if topic == "curvature" and all((kind, along) in proved for kind in OPPOSITES["monotone"][:2]):
                    continue
                if held:
                    first, *others = (claims[kind, along] for kind in held)
                    text = f"{name} is {'strictly ' * ('strict' in first.entries)}{both if others else held[0]}"
                    self._adopt(topic, first, findings[held[0], along], f"{text} in {along}")
                    self.kept += others
                elif still_open:
                    self.facts.append(
                        Fact("undecided", topic, f"whether {name} is {listing(still_open, 'or')} in {along}")
                    )
                else:
                    self.facts.append(Fact("refuted", topic, f"{name} is neither {kinds[0]} nor {kinds[1]} in {along}"))

    def _local_features(self) -> None:
        name, values = self._output.name, guesses.along(self.model, self._ranges, self._free[0].name)[1]
        counts = dict(zip(("minima", "maxima"), guesses.turns(values, 1), strict=True))
        counts["inflections"] = sum(guesses.turns(values, 2))
        claims = [self._claim(kind, {"count": f"{{of: {name}, {kind}: {number}}}"}) for kind, number in counts.items()]
        findings = self._inquiry.decide(claims)
        for (kind, number), claim, finding in zip(counts.items(), claims, findings, strict=True):
            places = f", at {listing(map(self._place, finding.marks))}" if 0 < len(finding.marks) <= MAX_PLACES else ""
            text = f"{number or 'no'} {FEATURES[kind][number != 1]}{places * bool(number)}"
            self._adopt(kind, claim, finding, f"{name} has " * self._is_one_of_several + text)
        minima, maxima, _ = findings
        if minima.verdict == maxima.verdict == "proved" and 0 < counts["minima"] + counts["maxima"] < MAX_STRETCHES:
            self._stretches([*minima.marks, *maxima.marks])

    def _stretches(self, extrema: Sequence[Box]) -> None:
        """The direction between each extremum and the next."""
        (whole,) = self._free
        name, (start, end) = self._output.name, self._ranges[whole.name]
        turns = sorted(float(box[whole.name][0]) for box in extrema)
        claims, texts = [], []
        for number, (left, right) in enumerate(pairwise([start, *turns, end]), 1):
            low = guesses.beyond(left, right - left, 1) if number > 1 else whole.low
            high = guesses.beyond(right, right - left, -1) if number <= len(turns) else whole.high
            first, last = (self._value({whole.name: (at, at)}) for at in (low, high))
            kind = "increasing" if last > first else "decreasing"
            if float(low) < float(high):
                claims.append(
                    self._claim(f"stretch-{number}", {kind: name, "over": f"{{{whole.name}: [{low}, {high}]}}"})
                )
                texts.append(f"{name} is {kind} for {replace(whole, low=low, high=high).stretch}")
        for claim, finding, text in zip(claims, self._inquiry.decide(claims), texts, strict=True):
            if finding.verdict == "proved":
                self._adopt("monotone", claim, finding, text)
