"""The only source of verdicts: replay certificates against the envelope, with no search."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from envelope_cli.exact.constants import Unknown
from envelope_cli.kernel.clauses.context import ProofContext
from envelope_cli.kernel.clauses.findings import Box, Finding
from envelope_cli.kernel.clauses.obligations import obligations
from envelope_cli.kernel.proof.certificate import Certificate, Malformed, Stuck, loads
from envelope_cli.kernel.proof.checker import Checked, Checker, Refusal
from envelope_cli.kernel.proof.parameters import constant
from envelope_cli.kernel.proof.prover import Here, Mapper, Outcome
from envelope_cli.kernel.proof.samples import Samples
from envelope_cli.progress import Progress
from envelope_cli.records import record
from envelope_cli.spec.envelope import Envelope, Measure, SpecialPoint

# The finding's cause for each reason that the search may give for stopping.
_STOPS = {
    "time": "out_of_time",
    "budget": "out_of_budget",
    "memory": "out_of_memory",
    "contact": "tie",
    "rule": "no_rule",
    "rounding": "within_rounding",
}


class Replay(NamedTuple):
    """What the check of one obligation rested on."""

    uses: tuple[str, ...]  # named points
    steps: dict[str, Checked]  # those of its certificate that were accepted, by key
    refusal: Malformed | Refusal | None  # by the reader, or of the innermost step that does not check


@record
class Findings:
    defined: Finding
    locations: dict[str, Finding]  # of the named points, in the spec's order
    clauses: dict[str, Finding]  # by id, in the spec's order
    replays: dict[str, Replay]  # by the obligation's name
    measures: dict[str, Finding]  # by name, in the spec's order

    @property
    def points(self) -> dict[str, Box]:
        """The named points that were located."""
        return {name: found.marks[0] for name, found in self.locations.items() if found.cause == "located"}


def _undecided(context: ProofContext, certificate: Certificate, refusal: Refusal | None) -> Finding:
    """The search's note on why it stopped is passed on, and never believed."""
    if refusal:
        return Finding("undecided", "certificate_refused", names=refusal._asdict())
    if certificate.stuck is None:
        return Finding("undecided", "no_certificate")
    cause, point, gap, subject = certificate.stuck
    try:
        box = context.box({name: constant(place) for name, place in point.items()})
    except Unknown:
        return Finding("undecided", "no_certificate")
    names = {"gap": gap, "subject": subject} if gap else {}
    return Finding("undecided", _STOPS[cause], marks=(box,) if box else (), names=names)


def replay(
    envelope: Envelope,
    samples: Samples,
    certificates: Mapping[str, str],
    *,
    arithmetic: Literal["binary64", "arb"] = "binary64",
    workers: Mapper | None = None,
    progress: Progress | None = None,
) -> Findings:
    """Whatever the certificates contain, "proved" and "refuted" are true. Raises InputError for an empty region."""
    context, checker = ProofContext(envelope, samples), Checker(arithmetic == "arb", workers or Here())
    locations: dict[str, Finding] = {}
    findings: dict[str | None, Finding] = {}
    replays: dict[str, Replay] = {}
    measures: dict[str, Finding] = {}
    every = list(obligations(context))
    for done, obligation in enumerate(every):
        if progress:
            progress(done, len(every), f"checking the certificate of {obligation.title}")
        certificate, malformed = Certificate(), None
        try:
            certificate = loads(certificates[obligation.name]) if obligation.name in certificates else certificate
        except Malformed as error:
            malformed = error
        try:
            answer = checker.check(obligation, certificate)
        except MemoryError:
            answer, certificate = None, Certificate({}, Stuck("memory"))
        subject = obligation.subject
        uses = tuple(context.names_in(*(term.value for term in obligation.terms)))
        obligation.record(answer)
        if isinstance(answer, Outcome):
            assert isinstance(subject, SpecialPoint)
            finding = context.location(subject, answer)
        elif answer is not None:
            finding = answer
        elif lost := next((name for name in uses if locations[name].verdict == "undecided"), None):
            why = locations[lost]
            finding = Finding("undecided", "point_not_located", marks=why.marks, names={"point": lost}, parts=(why,))
        else:
            finding = _undecided(context, certificate, checker.refusal)
        if isinstance(subject, SpecialPoint):
            locations[subject.name] = finding
        elif isinstance(subject, Measure):
            measures[subject.name] = finding
        else:
            findings[subject.id if subject else None] = finding
        accepted = {key: checker.checked[key] for key in certificate.steps if key in checker.checked}
        replays[obligation.name] = Replay(uses, accepted, malformed or checker.refusal)
    return Findings(
        findings[None], locations, {clause.id: findings[clause.id] for clause in envelope.clauses}, replays, measures
    )
