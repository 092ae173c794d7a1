"""The only source of verdicts: replay certificates against the envelope, with no search."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

from envelope_cli.exact.constants import Unknown
from envelope_cli.kernel.clauses.account import Checked, account
from envelope_cli.kernel.clauses.context import ProofContext
from envelope_cli.kernel.clauses.findings import Box, Finding, Findings
from envelope_cli.kernel.clauses.obligations import Obligation, obligations
from envelope_cli.kernel.proof.certificate import Certificate, loads
from envelope_cli.kernel.proof.prover import Answer, Goal, Here, Mapper, Outcome, Prover, constant
from envelope_cli.kernel.proof.samples import Samples
from envelope_cli.spec.envelope import Clause, Envelope, SpecialPoint

# A malformed step fails in one of these ways, and then shows nothing.
MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)

_CAUSES = {
    "time": ("the time ran out", "Raise --timeout, or narrow the region"),
    "budget": ("the search used its whole budget", "Give it more with --timeout, or narrow the region"),
    "contact": (
        "the margin is 0, or too small to see, and no rule settles the tie",
        "Loosen the limit a little, or exclude this place with `over`",
    ),
    "rule": ("no proof rule applies", "State the clause on smaller regions, or with a margin"),
}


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
    if certificate.steps:
        return Finding("undecided", "its certificate does not check")
    try:
        cause, advice = _CAUSES[certificate.stuck["cause"]]
        point = {name: constant(place) for name, place in certificate.stuck.get("point", {}).items()}
        marks = (context.voice.box(point),) if point else ()
        where = f"stuck near {context.voice.place(point)}: " if point else ""
        detail = f" ({certificate.stuck['detail']})" if certificate.stuck.get("detail") else ""
        return Finding("undecided", f"{where}{cause}{detail}. {advice}", marks=marks)
    except (Unknown, *MALFORMED):
        return Finding("undecided", "it has no readable certificate")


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
    findings: dict[str | None, Finding] = {}
    points: dict[str, Box] = {}
    accounts: dict[str, tuple[str, ...]] = {}  # of the points
    lost: dict[str, Finding] = {}  # why a point is not located
    for_definedness: set[str] = set()
    for obligation in obligations(context):
        try:
            certificate = loads(certificates[obligation.name])
        except MALFORMED:
            certificate = Certificate()
        found, subject = checker.check(obligation, certificate), obligation.subject
        obligation.record(found)
        own = [checker.checked[key] for key in certificate.steps.keys() - for_definedness if key in checker.checked]
        if isinstance(subject, SpecialPoint):
            if isinstance(found, Outcome) and found.holds:
                points[subject.name] = context.voice.box(found.points[0])
                accounts[subject.name] = account(obligation, True, own)
            elif found is None:
                lost[subject.name] = _undecided(context, certificate)
            continue
        used = context.names_in(*(term.value for term in obligation.terms))
        if isinstance(found, Finding):
            located = (" ".join(accounts[name]) for name in used if name in accounts)
            found = replace(found, proof=(*located, *account(obligation, found.verdict == "proved", own)))
        elif name := next((name for name in used if name in lost), None):
            found = replace(lost[name], reason=f"the point {name} is not located: {lost[name].reason}")
        else:
            found = _undecided(context, certificate)
        findings[subject.id if isinstance(subject, Clause) else None] = found
        for_definedness = for_definedness if subject else set(checker.checked)
    return Findings(findings[None], {clause.id: findings[clause.id] for clause in envelope.clauses}, points)
