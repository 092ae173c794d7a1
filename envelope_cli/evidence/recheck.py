"""Whether a stored result is true of its inputs.

A certificate is a hint. Where the stored ones no longer give the stored verdicts, these are proved afresh. That is the
one way in which evidence of every earlier format and release is verified.
"""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TypeAlias

from envelope_cli.errors import VerificationError
from envelope_cli.evidence.comparison import Difference, Field, differences, same_box
from envelope_cli.evidence.confirmation import Confirmation, same_places
from envelope_cli.evidence.judgement import Arithmetic, Judgement, judge
from envelope_cli.evidence.manifest import Json
from envelope_cli.evidence.subject import Subject
from envelope_cli.expr.graph import ZERO
from envelope_cli.expr.term import Comparison
from envelope_cli.kernel.checker import Findings, replay
from envelope_cli.kernel.clauses.context import ProofContext
from envelope_cli.kernel.clauses.obligations import obligations
from envelope_cli.kernel.proof.decoding import Malformed
from envelope_cli.parallel import Workers
from envelope_cli.progress import Progress, within_step
from envelope_cli.records import record
from envelope_cli.result import CLAIMS, FORMAT, NOTES, WORDS, Result, overall, plain
from envelope_cli.spec.envelope import Clause, Holds, Kind, Rounding, Scope
from envelope_cli.spec.implementation import computed_outputs

# Finds certificates for the obligations of these names. The kernel checks whatever it returns.
Search: TypeAlias = Callable[[Subject, Collection[str]], Mapping[str, str]]

# What reading JSON of the wrong shape raises.
MALFORMED = (LookupError, TypeError, ValueError, ArithmeticError, AttributeError, RecursionError)

_FINDING_FIELDS = "|".join(CLAIMS + NOTES + WORDS)
# Findings are confirmed one by one, and words follow from the data beside them.
_NOT_FACTS = re.compile(
    rf"(format|verdict|points|locations|measures|(defined|clauses|measure_findings)\.({_FINDING_FIELDS})|accuracy\.(reason|figure))\b.*"
)
_ERRORS = re.compile(r"accuracy\.(rmse|max_error|limits\.error|worst\.(model|error))")
_RELATIVE_ERRORS = re.compile(r"accuracy\.(relative_rmse|relative_max_error|limits\.relative_error)")
# Descriptions and assessments that the code makes, so that another release may make them otherwise.
_DESCRIPTIONS = re.compile(
    r"(warnings|(clauses|measure_findings)\.(statement|bounds_slope)|model\.(formula|summary|conversions|variables)"
    r"|data\.(title|line)|accuracy\.(overlap|columns|cause)|spec\.(output|inputs)\.unit)\b.*"
)


@record
class Recheck:
    search: Search
    arithmetic: Arithmetic = "binary64"
    workers: Workers | None = None
    progress: Progress | None = None

    def of_step(self, done: int, total: int, step: str) -> "Recheck":
        """For one of several bundles, which the progress then counts."""
        return replace(self, progress=within_step(self.progress, done, total, step))

    def judge(self, subject: Subject, certificates: Mapping[str, str]) -> Judgement:
        with _own_faults():
            return judge(subject, certificates, self.arithmetic, self.workers, self.progress)

    def require_as_derived(self, stored: Json, judgement: Judgement) -> None:
        """Require equality. A certificate that does not check is named first, as the differences follow from it."""
        derived = json.loads(judgement.result.to_json())
        if not (found := next(differences(stored, derived), None)):
            return
        for difference, finding in lost_verdicts(stored, derived):
            raise difference.refusal(self._damage(judgement) or finding["reason"])
        raise found.refusal(self._damage(judgement))

    def _damage(self, judgement: Judgement) -> str:
        """The first certificate that cannot be read or has a step that is refused, with the place."""
        findings = self._replay(judgement.subject, judgement.certificates)
        for name in judgement.certificates:
            refusal = findings.replays[name].refusal
            if isinstance(refusal, Malformed):
                return f"certificates/{name}.json is malformed at {refusal}"
            if refusal and refusal.rule:
                step = f"step {refusal.key} ({refusal.goal}/{refusal.rule})"
                return f"in certificates/{name}.json, {step} fails its premise {refusal.premise}"
        return ""

    def prove_afresh(self, stored: Json, subject: Subject, hints: Mapping[str, str]) -> Judgement:
        """Search for the stored verdicts. An "undecided" claims nothing, so no work is spent on it."""
        findings = [stored["defined"], *stored["clauses"]]
        if len(findings) != len(subject.envelope.clauses) + 1:
            raise Difference(("clauses",), len(stored["clauses"]), len(subject.envelope.clauses)).refusal()
        verdicts = dict(zip(_names(subject, points=False), (each["verdict"] for each in findings), strict=True))
        wanted = [name for name in _names(subject) if verdicts.get(name) != "undecided"]
        return self.judge(subject, {**hints, **self._search(subject, wanted)})

    def require_true(self, stored: Json, judgement: Judgement, *, earlier: bool) -> tuple[str, ...]:
        """Raise VerificationError unless every verdict and number of the stored result is true.

        Descriptions must be equal too, unless an `earlier` release made them. Returns those that differ.
        """
        derived, envelope = json.loads(judgement.result.to_json()), judgement.subject.envelope
        described = _require_same_facts(stored, judgement, earlier=earlier)
        if not earlier:
            require_equal({"format": stored["format"]}, {"format": FORMAT})
        _require_verdicts(stored, derived)
        for name, box in stored["points"].items():
            if not same_box(box, derived["points"].get(name, {})):
                raise Difference(("points", name), box, derived["points"].get(name)).refusal()
        for name, old in stored.get("locations", {}).items():
            if old["verdict"] == "proved" and not same_places(old, new := derived["locations"][name]):
                raise Difference(("locations", name, "marks"), old["marks"], new["marks"]).refusal()
            if not earlier:
                _require_same_notes(old, derived["locations"][name], ("locations", name))
        code = computed_outputs(envelope)
        is_defined = Holds(
            *(tuple(Comparison(it, "==", it) for it in each) for each in (envelope.terms, code.values()))
        )
        claims = [(is_defined, envelope.domain), *((clause.kind, clause.scope) for clause in envelope.clauses)]
        for (kind, scope), (field, old, new) in zip(claims, _findings(stored, derived), strict=True):
            if old["verdict"] == "refuted" or (old["verdict"] == "proved" and kind is not is_defined):
                Confirmation(kind, scope, field, partial(self._decide, judgement.subject)).require(old, new)
            if not earlier:
                _require_same_notes(old, new, field)
        self._require_measures(stored, derived, judgement.subject)
        if code and stored["defined"]["verdict"] == "proved":
            self._require_error_bounds(stored["defined"], derived["defined"], judgement.subject)
        return described

    def _require_error_bounds(self, stored: Json, derived: Json, subject: Subject) -> None:
        envelope = subject.envelope
        code, real = computed_outputs(envelope), {term.text: term for term in envelope.terms}
        known = {part["values"]["bound"]["of"]: part for part in derived["parts"]}
        for part in stored["parts"]:
            name = part["values"]["bound"]["of"]
            kind = Rounding(real[name], code[name], ZERO)
            confirmation = Confirmation(kind, envelope.domain, ("defined",), partial(self._decide, subject))
            confirmation.require_error(kind, part, known[name])

    def _require_measures(self, stored: Json, derived: Json, subject: Subject) -> None:
        findings = stored.get("measure_findings", [])
        brackets = {each["id"]: each["values"]["extreme"]["bounds"] for each in findings if each["verdict"] == "proved"}
        require_equal(stored.get("measures", {}), brackets, ("measures",))
        for measure, old, new in zip(subject.envelope.measures, findings, derived["measure_findings"], strict=True):
            is_defined = Holds((Comparison(measure.of, "==", measure.of),))
            field = "measure_findings", f"[{measure.name}]"
            Confirmation(is_defined, measure.scope, field, partial(self._decide, subject)).require_measure(
                measure, old, new
            )

    def _decide(self, subject: Subject, kind: Kind, scope: Scope) -> Json:
        envelope = replace(subject.envelope, clauses=(Clause("claim", kind, scope, ""),), measures=())
        subject = replace(subject, envelope=envelope)
        found: Json = plain(self._replay(subject, self._search(subject, _names(subject)[1:])).clauses["claim"])
        return found

    def _search(self, subject: Subject, names: Collection[str]) -> Mapping[str, str]:
        with _own_faults():
            return self.search(subject, names)

    def _replay(self, subject: Subject, certificates: Mapping[str, str]) -> Findings:
        with _own_faults():
            envelope, samples = subject.envelope, subject.samples
            return replay(envelope, samples, certificates, arithmetic=self.arithmetic, workers=self.workers)


@contextmanager
def _own_faults() -> Iterator[None]:
    """Around the search and the kernel, so that a caller does not blame their faults on malformed evidence."""
    try:
        yield
    except MALFORMED as error:
        raise RuntimeError(f"{type(error).__name__}: {error}").with_traceback(error.__traceback__) from None


def require_equal(stored: Json, derived: Json, field: Field = ()) -> None:
    for difference in differences(stored, derived, field):
        raise difference.refusal()


def is_exact(stored: Json, judgement: Judgement) -> bool:
    """Whether a stored result is the derived one, but for fields that were added since."""
    fields = {key: value for key, value in stored.items() if key != "format"}
    return stored["format"] == FORMAT and not any(differences(fields, judgement.result))


def lost_verdicts(stored: Json, derived: Json) -> list[tuple[Difference, Json]]:
    """The stored verdicts that are not derived again, each with the finding that is."""
    located = [
        (("locations", name), old, derived["locations"][name]) for name, old in stored.get("locations", {}).items()
    ]
    return [
        (Difference((*field, "verdict"), old["verdict"], new["verdict"]), new)
        for field, old, new in (*located, *_findings(stored, derived))
        if old["verdict"] not in ("undecided", new["verdict"])
    ]


def _names(subject: Subject, points: bool = True) -> list[str]:
    """Of the obligations, and so of the certificates. Definedness is the first."""
    every = obligations(ProofContext(subject.envelope, subject.samples))
    return [each.name for each in every if points or each.subject is None or isinstance(each.subject, Clause)]


def require_no_other_certificates(subject: Subject, names: Collection[str]) -> None:
    if unused := set(names) - set(_names(subject)):
        raise VerificationError(f"certificates/{min(unused)}.json is no certificate of this spec")


def _findings(stored: Json, derived: Json) -> Iterator[tuple[Field, Json, Json]]:
    yield ("defined",), stored["defined"], derived["defined"]
    for old, new in zip(stored["clauses"], derived["clauses"], strict=False):
        yield ("clauses", f"[{new['id']}]"), old, new


def _require_same_notes(stored: Json, derived: Json, field: Field) -> None:
    """What a finding of this release says beside its numbers, where the search has no choice in it."""
    if stored["verdict"] == "undecided" or (stored["verdict"] == "refuted" and not same_places(stored, derived)):
        return
    keys = ["verdict", "cause", "names", "uses", "counts"]
    keys += ["nearest"] if stored["witness"] == derived["witness"] else []
    keys += ["margin_unit"] if (stored["margin"] is None) == (derived["margin"] is None) else []
    for key in filter(stored.__contains__, keys):
        require_equal(stored[key], derived[key], (*field, key))
    if stored["verdict"] == "proved":
        for number, (old, new) in enumerate(zip(stored["parts"], derived["parts"], strict=True), 1):
            require_equal(old["verdict"], new["verdict"], (*field, "parts", f"[{number}]", "verdict"))
            _require_same_notes(old, new, (*field, "parts", f"[{number}]"))


def _require_verdicts(stored: Json, derived: Json) -> None:
    for difference, finding in lost_verdicts(stored, derived):
        if finding["verdict"] == "undecided":
            raise difference.refusal(f"it could not be proved afresh ({finding['reason']})")
        raise difference.refusal(finding["reason"] or finding["figure"])
    required = [stored["defined"], *(each for each in stored["clauses"] if not each["advisory"]), *stored["accuracy"]]
    if stored["verdict"] != (due := overall(each["verdict"] for each in required)):
        raise Difference(("verdict",), stored["verdict"], due).refusal()


def _beyond_rounding(stored: Json, result: Result) -> Iterator[Difference]:
    """An error is only as exact as the measurements of its own output allow. A limit or a cell has no such leeway."""
    if not isinstance(entries := stored["accuracy"], list) or len(entries) != len(result.accuracy):
        yield from differences(stored, result)
        return
    yield from differences({key: part for key, part in stored.items() if key != "accuracy"}, result)
    for old, new in zip(entries, result.accuracy, strict=True):
        measurement = max((abs(row.measured) for row in new.worst), default=0.0)
        for difference in differences(old, new, ("accuracy", f"[{new.file}]")):
            pattern = difference.pattern
            scale = measurement if _ERRORS.fullmatch(pattern) else 1.0 if _RELATIVE_ERRORS.fullmatch(pattern) else 0.0
            if not difference.is_rounding(scale):
                yield difference


def _require_same_facts(stored: Json, judgement: Judgement, *, earlier: bool) -> tuple[str, ...]:
    """All but the findings: hashes, the user's own text, and the accuracy."""
    described = []
    for difference in _beyond_rounding(stored, judgement.result):
        pattern = difference.pattern
        if _NOT_FACTS.fullmatch(pattern):
            continue
        if pattern in ("accuracy.verdict", "accuracy.limits.verdict") and difference.stored == "undecided":
            continue
        if not (earlier and _DESCRIPTIONS.fullmatch(pattern)):
            raise difference.refusal()
        described.append(difference.name)
    return tuple(described)
