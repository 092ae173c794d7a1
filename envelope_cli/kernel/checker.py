"""The only source of verdicts: replay certificates against the envelope, with no search."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from envelope_cli.exact.constants import Unknown
from envelope_cli.kernel.clauses.context import ProofContext
from envelope_cli.kernel.clauses.findings import Box, Finding
from envelope_cli.kernel.clauses.obligations import Obligation, obligations
from envelope_cli.kernel.proof.certificate import Certificate, loads
from envelope_cli.kernel.proof.prover import Answer, Goal, Here, Mapper, Outcome, Prover, Step, constant
from envelope_cli.kernel.proof.samples import Samples
from envelope_cli.spec.envelope import Envelope, SpecialPoint

# A malformed step fails in one of these ways, and then shows nothing.
MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)

# The finding's cause for each reason that the search may give for stopping.
_STOPS = {
    "time": "out_of_time",
    "budget": "out_of_budget",
    "memory": "out_of_memory",
    "contact": "tie",
    "rule": "no_rule",
}


class Checked(NamedTuple):
    goal: Goal[Any]
    step: Step


class Replay(NamedTuple):
    """What the check of one obligation rested on."""

    uses: tuple[str, ...]  # named points
    steps: dict[str, Checked]  # those of its certificate that were accepted, by key


@dataclass(frozen=True)
class Findings:
    defined: Finding
    locations: dict[str, Finding]  # of the named points, in the spec's order
    clauses: dict[str, Finding]  # by id, in the spec's order
    replays: dict[str, Replay]  # by the obligation's name

    @property
    def points(self) -> dict[str, Box]:
        """The named points that were located."""
        return {name: found.marks[0] for name, found in self.locations.items() if found.verdict == "proved"}


class Checker(Prover):
    def __init__(self, arb_only: bool, workers: Mapper) -> None:
        self.arb_only, self.workers = arb_only, workers
        self._known: dict[str, Any] = {}
        self._certificate = Certificate()
        self._open: dict[str, frozenset[str]] = {}  # the steps being checked, and the premises that each lists
        self._failed: set[str] = set()
        self.checked: dict[str, Checked] = {}  # by key

    def check(self, obligation: Obligation, certificate: Certificate) -> Finding | Outcome | None:
        self._certificate, self._failed = certificate, set()
        return self.ask(obligation)

    def ask(self, goal: Goal[Answer], *, refute: bool = True) -> Answer | None:
        listed = not self._open or goal.key in next(reversed(self._open.values()))
        if not listed or goal.digest in self._open or goal.digest in self._failed:
            return None
        if goal.digest not in self._known:
            try:
                step = self._certificate.steps[goal.key]
                self._open[goal.digest] = frozenset(step["from"])
                self._known[goal.digest] = self.apply(goal, step)
                self.checked[goal.key] = Checked(goal, step)
            except (Unknown, *MALFORMED):
                self._failed.add(goal.digest)
                return None
            finally:
                self._open.pop(goal.digest, None)
        found: Answer = self._known[goal.digest]
        return found


def _undecided(context: ProofContext, certificate: Certificate) -> Finding:
    """The search's note on why it stopped is passed on, and never believed."""
    if certificate.steps:
        return Finding("undecided", "certificate_refused")
    note = certificate.stuck
    try:
        point = {name: constant(place) for name, place in note.get("point", {}).items()}
        names = {key: str(note[key]) for key in ("gap", "subject") if key in note}
        box = context.box(point)
        return Finding("undecided", _STOPS[note["cause"]], marks=(box,) if box else (), names=names)
    except (Unknown, *MALFORMED):
        return Finding("undecided", "no_certificate")


def replay(
    envelope: Envelope,
    samples: Samples,
    certificates: Mapping[str, str],
    *,
    arithmetic: Literal["binary64", "arb"] = "binary64",
    workers: Mapper | None = None,
) -> Findings:
    """Whatever the certificates contain, "proved" and "refuted" are true. Raises InputError for an empty region."""
    context, checker = ProofContext(envelope, samples), Checker(arithmetic == "arb", workers or Here())
    locations: dict[str, Finding] = {}
    findings: dict[str | None, Finding] = {}
    replays: dict[str, Replay] = {}
    for obligation in obligations(context):
        try:
            certificate = loads(certificates[obligation.name])
        except MALFORMED:
            certificate = Certificate()
        answer, subject = checker.check(obligation, certificate), obligation.subject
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
            finding = _undecided(context, certificate)
        if isinstance(subject, SpecialPoint):
            locations[subject.name] = finding
        else:
            findings[subject.id if subject else None] = finding
        accepted = {key: checker.checked[key] for key in certificate.steps if key in checker.checked}
        replays[obligation.name] = Replay(uses, accepted)
    return Findings(findings[None], locations, {clause.id: findings[clause.id] for clause in envelope.clauses}, replays)
