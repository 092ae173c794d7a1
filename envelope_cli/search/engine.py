"""The searching prover: it tries a strategy's steps on the kernel's rules, and remembers those that work."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, TypeVar

from envelope_cli.exact.constants import Gap, Point, Unknown
from envelope_cli.expr.graph import walk
from envelope_cli.kernel.proof.certificate import Certificate, Entry, Stuck, can_store
from envelope_cli.kernel.proof.goals import Chart, Convexity, Monotonicity, SignClaim
from envelope_cli.kernel.proof.prover import PROVED, Answer, Goal, Here, Prover, Step
from envelope_cli.kernel.rules.boxes.cover import Covered
from envelope_cli.kernel.rules.inequalities.infimum import Infimum
from envelope_cli.kernel.rules.inequalities.relu import Infeasible
from envelope_cli.kernel.rules.inequalities.relu_slopes import SlopeSign
from envelope_cli.parallel import Workers

Strategy = Callable[["Search", Any], Iterator[Step]]
Registered = TypeVar("Registered", bound=Strategy)
# By each goal's digest: its answer; and its key, and its entry with the premises as digests.
Knowledge = tuple[dict[str, Any], dict[str, tuple[str, Entry]]]
STRATEGIES: dict[type, Strategy] = {}
OPENINGS: dict[type, list[Strategy]] = {}

# Work is counted, not timed, so that verdicts repeat. A unit is about a microsecond.
STEP_WORK, NODE_WORK = 400, 15
MAX_DEPTH = 40
THOROUGH = 500_000  # a tie that outlasts a round with this allowance is not put down to the time limit
# A margin may take this much work, plus this multiple of the work that the verdict took.
MARGIN_WORK, MARGIN_SHARE = 1_000_000, 3
# Steps whose premises are about places that are not those of the clause.
OTHER_VARIABLES = ("subexpression", "remainder", "level", "shear")
# Steps that may lead nowhere for a long time.
SPECULATIVE: dict[type, tuple[str, ...]] = {
    SignClaim: (
        "face",
        "line",
        "parts",
        "squares",
        "split",
        "terms",
        *OTHER_VARIABLES,
        "logarithms",
        "leading-power",
    ),
    Chart: ("slope", "signed"),
    Monotonicity: ("chain", "line"),
    Convexity: ("chain", "line", "terms"),
}


def strategy(goal: type) -> Callable[[Registered], Registered]:
    """Register a generator of steps for a kind of goal. It resumes only if its last step failed."""

    def register(function: Registered) -> Registered:
        STRATEGIES[goal] = function
        return function

    return register


def opening(goal: type) -> Callable[[Registered], Registered]:
    """Register a generator of steps that suit only some goals of a kind. They are tried before the strategy's."""

    def register(function: Registered) -> Registered:
        OPENINGS.setdefault(goal, []).append(function)
        return function

    return register


@dataclass
class Attempt:
    goal: Goal[Any]
    refute: bool
    rule: str = ""  # of the step being tried
    premises: list[str] = field(default_factory=list)
    provisional: bool = False  # a failure may be due to the budget or to a circular goal


class Search(Prover):
    """Its answers guide the search, and are never verdicts."""

    def __init__(self, workers: Workers | None = None, knowledge: Knowledge = ({}, {}), margins: bool = True) -> None:
        """Without `margins`, a margin's lower end is left at 0."""
        self.margins = margins
        self.workers = workers or Here()
        self.attempts: list[Attempt] = []
        self.scratch: dict[Any, Any] = {}  # what strategies keep between rounds
        self.work = 0.0
        self.allowance = self._limit = self._began = 0.0
        self.starved = self._full = False
        self.stuck: dict[str, Any] = {}
        self._deadline: float | None = None
        self._rivals = 1
        self._answers, self._steps = dict(knowledge[0]), dict(knowledge[1])
        self._hopeless: dict[tuple[str, bool], dict[str, Any]] = {}
        self._ties: dict[str, dict[str, Any]] = {}  # the notes of goals that a thorough round left at a tie
        self._failed: set[tuple[str, bool]] = set()

    @property
    def jobs(self) -> int:
        """In a project, a search gains cores as the other checks end."""
        return self.workers.jobs if isinstance(self.workers, Workers) else 1

    def knowledge(self) -> Knowledge:
        return self._answers, self._steps

    def reopen(self, goal: Goal[Any]) -> None:
        """Forget the answer to a goal and to its brackets, so that more work may narrow them. Its steps are kept."""
        self._answers.pop(goal.digest)
        for digest in self._steps[goal.digest][1].premises:
            if self._steps[digest][1].goal == Infimum.tag:
                self._answers.pop(digest, None)

    def prefer(self, goal: Goal[Any], step: Step) -> None:
        """Prove a goal that a cover proves by this step instead, whose premises are already answered."""
        if goal.digest not in self._steps or self._steps[goal.digest][1].step["rule"] not in ("cover", "oblique"):
            return
        self.attempts.append(attempt := Attempt(goal, False, step["rule"]))
        try:
            with suppress(Unknown):
                answer = self.apply(goal, step)
                if goal.digest not in self._needed(attempt.premises):
                    self._record(goal, step, attempt.premises, answer)
        finally:
            self.attempts.pop()

    def _needed(self, digests: list[str]) -> dict[str, tuple[str, Entry]]:
        """The steps of these goals and of all that they rest on."""
        found, pending = {}, list(digests)
        while pending:
            if (digest := pending.pop()) not in found:
                found[digest] = self._steps[digest]
                pending += found[digest][1].premises
        return found

    @property
    def work_of_verdict(self) -> float:
        """What the obligation has taken in all its rounds, without its margins."""
        return self.work - self._began

    def begin(self, allowance: float, total: float, deadline: float | None, rivals: int = 1, spent: float = 0) -> None:
        """Start a round, in which one bisection may do `allowance` work, and all of them `total`.

        `rivals` obligations, this one included, must still be attempted before the deadline. Its earlier rounds took
        `spent`.
        """
        self._rivals = rivals
        self.allowance, self._limit, self._deadline = allowance, self.work + total, deadline
        self.starved, self.stuck, self._began = False, {}, self.work - spent
        self._full = False
        self._failed.clear()

    @property
    def late(self) -> bool:
        return self._deadline is not None and monotonic() > self._deadline

    def end_earlier(self, seconds: float) -> None:
        """Under a time limit, leave this much more of the round's time to the kernel."""
        self._deadline = self._deadline and self._deadline - seconds

    def exhausted(self) -> bool:
        if self.work > self._limit or self.late:
            self.starve()
            return True
        return False

    @contextmanager
    def rationed(self) -> Iterator[None]:
        """Keep half of the work that is left for what comes after."""
        limit, self._limit = self._limit, (self.work + self._limit) / 2
        try:
            yield
        finally:
            self._limit = limit

    @contextmanager
    def for_margin(self, work: float | None = None) -> Iterator[None]:
        """A budget of its own, by default that of a margin, which leaves the clause's as it was.

        Verdicts come first, so under a time limit it gets only a share of the time that is left.
        """
        deadline = self._deadline
        self._deadline = deadline and monotonic() + (deadline - monotonic()) / (1 + 2 * self._rivals)
        kept = self._limit - self.work, self.allowance, self._began - self.work, self.starved, dict(self.stuck)
        self.allowance = work or (MARGIN_WORK + MARGIN_SHARE * self.work_of_verdict if self.margins else -1)
        self._limit = self.work + self.allowance
        try:
            yield
        finally:
            left, self.allowance, since, self.starved, self.stuck = kept
            self._limit, self._began = self.work + left, self.work + since
            self._deadline = deadline

    def starve(self) -> None:
        """Note that more work might have given another result."""
        self.starved = True
        self._doubt()

    def _doubt(self) -> None:
        for attempt in self.attempts:
            attempt.provisional = True

    def note_full(self) -> None:
        """Memory was short, so that is the cause if the obligation stays open. More work would not help."""
        self._full = True

    def note_stuck(self, point: Point, cause: str) -> None:
        """The outermost claim's note is the one that users can act on."""
        elsewhere = any(attempt.rule in OTHER_VARIABLES for attempt in self.attempts[:-1])
        if not elsewhere and len(self.attempts) <= self.stuck.get("depth", MAX_DEPTH):
            self.stuck = {"depth": len(self.attempts), "point": dict(point), "cause": cause}

    def ask(self, goal: Goal[Answer], *, refute: bool = True) -> Answer | None:
        digest = goal.digest
        if isinstance(goal, Covered | Infeasible | SlopeSign):
            self._accept_cover(goal)
        elif digest not in self._answers:
            self._solve(goal, refute)
        if digest in self._answers and self.attempts:
            self.attempts[-1].premises.append(digest)
        return self._answers.get(digest)

    def _accept_cover(self, goal: Covered | Infeasible | SlopeSign) -> None:
        """The bisection that grew the tree has just settled each of its boxes, so they are not enclosed again."""
        self._record(goal, {"rule": "enclosures"}, [], PROVED)

    def _record(self, goal: Goal[Answer], step: Step, premises: list[str], answer: Answer) -> None:
        self._answers[goal.digest] = answer
        self._steps[goal.digest] = goal.key, Entry(goal.tag, step, premises)

    def _solve(self, goal: Goal[Any], refute: bool) -> None:
        digest = goal.digest
        for key in ((digest, True), (digest, refute)):
            if key in self._hopeless:
                self.stuck = self.stuck or self._hopeless[key]
                return
        circular = any(attempt.goal.digest == digest for attempt in self.attempts)
        spent = not isinstance(goal, Infimum) and self.exhausted()  # a wide bracket costs next to nothing
        if circular or (digest, refute) in self._failed or len(self.attempts) > MAX_DEPTH or spent:
            self._doubt()
            return
        attempt = Attempt(goal, refute)
        self.attempts.append(attempt)
        try:
            self._try_steps(attempt)
        except (Unknown, RecursionError):
            pass
        except MemoryError:
            self.scratch.clear()
            self.note_full()
        finally:
            self.attempts.pop()
        if attempt.provisional or not self.attempts:  # an obligation may be waiting for a point
            self._failed.add((digest, refute))
        else:
            self._hopeless[digest, refute] = self.stuck

    def _try_steps(self, attempt: Attempt) -> None:
        goal = attempt.goal
        size = len(walk(goal.expr)) if hasattr(goal, "expr") else 0
        generators = (*OPENINGS.get(type(goal), ()), STRATEGIES[type(goal)])
        for step in (step for steps in generators for step in steps(self, goal) if can_store(step)):
            attempt.rule, attempt.premises, self.work = step["rule"], [], self.work + STEP_WORK + NODE_WORK * size
            try:
                with self.rationed() if step["rule"] in SPECULATIVE.get(type(goal), ()) else nullcontext():
                    answer = self.apply(goal, step)
            except Unknown as gap:
                if len(self.attempts) == 1 and "gap" not in self.stuck:  # the first step is the direct one
                    self.stuck |= {"gap": gap.tag, "subject": gap.subject} if isinstance(gap, Gap) else {"gap": ""}
                if self.exhausted():
                    return
                attempt.rule = ""
            else:
                self._record(goal, step, attempt.premises, answer)
                return

    def certificate(self, goal: Goal[Any]) -> Certificate:
        if goal.digest not in self._steps:
            stuck = self._ties.get(goal.digest, self.stuck) if self.late else self.stuck
            cause = stuck.get("cause", "budget")
            if cause == "contact" and not self.late and self.allowance >= THOROUGH:
                self._ties[goal.digest] = stuck
            if self.late and goal.digest not in self._ties:
                cause = "time"
            elif cause == "budget" and not self.starved:  # more work would change nothing
                cause = "rule"
            note: dict[str, Any] = {**stuck, "cause": "memory" if self._full and cause != "contact" else cause}
            return Certificate({}, Stuck(**{key: note[key] for key in Stuck._fields if key in note}))
        steps: dict[str, Entry] = {}
        for key, entry in self._needed([goal.digest]).values():
            if key not in steps:
                steps[key] = entry._replace(premises=sorted({self._steps[each][0] for each in entry.premises}))
        return Certificate(steps)
