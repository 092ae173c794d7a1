"""The prover that does no search: it answers each goal by the step that a certificate files for it."""

from typing import Any, NamedTuple

from envelope_cli.exact.constants import Unknown
from envelope_cli.kernel.proof.certificate import Certificate
from envelope_cli.kernel.proof.prover import Answer, Goal, Mapper, Prover, Refused, Step, need

MAX_DEPTH = 80  # of steps within steps; the search stops at half of this


class Checked(NamedTuple):
    goal: Goal[Any]
    step: Step


class Refusal(NamedTuple):
    """A step that does not check."""

    key: str
    goal: str  # its tag
    rule: str  # empty if the step is missing
    premise: str  # "evaluation" if a sign or a value that the rule uses could not be found


class Checker(Prover):
    """Answers are kept from one certificate to the next, since they are true whichever certificate showed them."""

    def __init__(self, arb_only: bool, workers: Mapper) -> None:
        self.arb_only, self.workers = arb_only, workers
        self.checked: dict[str, Checked] = {}  # by key
        self.refusal: Refusal | None = None  # the first in the latest certificate, which is an innermost one
        self._certificate = Certificate()
        self._known: dict[str, Any] = {}
        self._open: dict[str, frozenset[str]] = {}  # the steps being checked, and the premises that each lists
        self._failed: set[str] = set()

    def check(self, goal: Goal[Answer], certificate: Certificate) -> Answer | None:
        self._certificate, self._failed, self.refusal = certificate, set(), None
        return self.ask(goal) if certificate.steps else None

    def ask(self, goal: Goal[Answer], *, refute: bool = True) -> Answer | None:
        listed = not self._open or goal.key in next(reversed(self._open.values()))
        if not listed or goal.digest in self._open or goal.digest in self._failed:
            return None
        if goal.digest not in self._known:
            self._check_step(goal)
        return self._known.get(goal.digest)

    def _check_step(self, goal: Goal[Any]) -> None:
        entry = self._certificate.steps.get(goal.key)
        try:
            if entry is None or entry.goal != goal.tag:
                raise Refused("step-present")
            need(len(self._open) < MAX_DEPTH, "depth-in-range")
            self._open[goal.digest] = frozenset(entry.premises)
            self._known[goal.digest] = self.apply(goal, entry.step)
            self.checked[goal.key] = Checked(goal, entry.step)
        except Unknown as gap:
            self._failed.add(goal.digest)
            premise = gap.premise if isinstance(gap, Refused) else "evaluation"
            self.refusal = self.refusal or Refusal(goal.key, goal.tag, entry.step["rule"] if entry else "", premise)
        finally:
            self._open.pop(goal.digest, None)
