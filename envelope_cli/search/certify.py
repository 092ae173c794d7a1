"""Find a certificate for each obligation, in rounds of growing effort."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from time import monotonic

import numpy as np

from envelope_cli.accuracy.pool import pool
from envelope_cli.kernel.clauses.context import ProofContext
from envelope_cli.kernel.clauses.findings import Finding
from envelope_cli.kernel.clauses.obligations import Obligation, obligations
from envelope_cli.kernel.proof.certificate import dumps
from envelope_cli.kernel.proof.samples import Samples
from envelope_cli.parallel import Workers
from envelope_cli.progress import Progress
from envelope_cli.search.engine import Knowledge, Search
from envelope_cli.search.strategies import (  # noqa: F401  (they register themselves)
    brackets,
    charts,
    claims,
    extrema,
    regions,
    roots,
    shapes,
    slice_points,
    slices,
    tolerances,
)
from envelope_cli.spec.envelope import Clause, Envelope, Measure, SpecialPoint, WithinData

FIRST_ALLOWANCE, GROWTH = 150_000, 6  # the work of one bisection in the first round, and its factor in the next
BISECTIONS = 12  # an obligation may use this many allowances in a round
BUDGET = 60_000_000  # for an obligation, without a time limit
ROUNDS, TIMED_ROUNDS, SPREAD_ROUNDS = 5, 10, 2
MEASURE_SECONDS = 1.0  # what the measures get, if the clauses leave less
MIN_GROUPS = 4  # fewer are not worth searching apart


@dataclass
class Campaign:
    search: Search
    effort: float
    deadline: float | None
    announce: Callable[[Obligation], None] = lambda obligation: None
    certificates: dict[str, str] = field(default_factory=dict)
    finished: set[str] = field(default_factory=set)  # decided, or beyond the help of more work
    spent: dict[str, float] = field(default_factory=dict)

    def run(self, wanted: Sequence[Obligation], rounds: range) -> None:
        if any(each.context.envelope.implementation for each in wanted):
            from envelope_cli.search.strategies import code  # noqa: F401  (only claims about code need these)
        for level in rounds:
            pending = [each for each in wanted if each.name not in self.finished]
            waiting = False  # for a point that later obligations may use
            for position, obligation in enumerate(pending):
                if self.deadline and monotonic() > self.deadline and obligation.name in self.certificates:
                    continue
                self.announce(obligation)
                decided = self._attempt(obligation, level, len(pending) - position)
                if decided or not (waiting or self._could_go_on(obligation)):
                    self.finished.add(obligation.name)
                else:
                    waiting = waiting or isinstance(obligation.subject, SpecialPoint)

    def _budget(self, obligation: Obligation) -> float:
        return np.inf if self.deadline else BUDGET * self.effort - self.spent.get(obligation.name, 0)

    def _could_go_on(self, obligation: Obligation) -> bool:
        return self.search.starved and self._budget(obligation) > 0

    def _attempt(self, obligation: Obligation, level: int, rivals: int) -> bool:
        search, name, before = self.search, obligation.name, self.search.work
        allowance = FIRST_ALLOWANCE * min(self.effort, 1) * GROWTH**level
        total = min(BISECTIONS * allowance, self._budget(obligation))
        deadline, spent = self.deadline, self.spent.get(name, 0)
        if level and deadline:  # the first round is short, so only later ones share out the time
            deadline, rivals = monotonic() + (deadline - monotonic()) / rivals, 1
        search.begin(allowance, total, deadline, rivals, spent)
        with np.errstate(all="ignore"):
            found = search.ask(obligation)
        obligation.record(found)
        self.spent[name] = spent + search.work - before
        self.certificates[name] = dumps(search.certificate(obligation))
        if isinstance(found, Finding) and found.cause == "measured_widely":
            search.reopen(obligation)
            return False
        return found is not None


def _first_rounds(
    task: tuple[list[Obligation], Knowledge, float, bool, float | None],
) -> tuple[dict[str, str], set[str]]:
    group, knowledge, effort, margins, seconds = task
    campaign = Campaign(
        Search(knowledge=knowledge, margins=margins), effort, None if seconds is None else monotonic() + seconds
    )
    campaign.run(group, range(SPREAD_ROUNDS))
    return campaign.certificates, campaign.finished


def _groups(clauses: Sequence[Obligation]) -> list[list[Obligation]]:
    """Clauses that may share work stay together: those about one expression, along one input, on one region."""
    groups: dict[object, list[Obligation]] = {}
    for each in clauses:
        scope, along = each.scope, getattr(each.kind, "along", None)
        key = tuple(scope.box.items()), scope.where, along, each.terms[0].value if along else each.name
        groups.setdefault(key, []).append(each)
    return list(groups.values())


def _spread(campaign: Campaign, groups: list[list[Obligation]], workers: Workers) -> None:
    """Give each group its first rounds in a search of its own, so that it does not matter where that runs."""
    context = replace(groups[0][0].context, samples=pool(()))
    knowledge, size = campaign.search.knowledge(), 1 if workers.jobs == 1 else 4 * workers.jobs
    for start in range(0, len(groups), size):
        campaign.announce(groups[start][0])
        share = min(1, workers.jobs / (len(groups) - start))
        seconds = campaign.deadline and max(0, campaign.deadline - monotonic()) * share
        batch = [[replace(each, context=context) for each in group] for group in groups[start : start + size]]
        tasks = [(group, knowledge, campaign.effort, campaign.search.margins, seconds) for group in batch]
        for certificates, finished in workers.map(_first_rounds, tasks):
            campaign.certificates |= certificates
            campaign.finished |= finished


def certify(
    envelope: Envelope,
    samples: Samples,
    *,
    timeout: float | None = None,
    workers: Workers | None = None,
    progress: Progress | None = None,
    effort: float = 1.0,
    only: Collection[str] | None = None,
    margins: bool = True,
) -> dict[str, str]:
    """Certificates by name, for all obligations or `only` these.

    `effort` scales the budget, and `timeout` replaces it. Without `margins`, no work goes into their lower ends.
    """
    workers, everything = workers or Workers(1), list(obligations(ProofContext(envelope, samples)))
    everything = [each for each in everything if only is None or each.name in only]
    campaign = Campaign(Search(workers, margins=margins), effort, None if timeout is None else monotonic() + timeout)
    if progress:
        campaign.announce = lambda obligation: progress(len(campaign.finished), len(everything), obligation.title)
    measures = [each for each in everything if isinstance(each.subject, Measure)]
    basis = [each for each in everything if not isinstance(each.subject, Clause | Measure)]
    groups = _groups([each for each in everything if each.kind and not isinstance(each.kind, WithinData)])
    first = 0
    if len(groups) >= MIN_GROUPS:
        campaign.run(basis, range(SPREAD_ROUNDS))
        if campaign.finished.issuperset(each.name for each in basis):
            _spread(campaign, groups, workers)
            first = SPREAD_ROUNDS
    rounds = ROUNDS if timeout is None else TIMED_ROUNDS
    campaign.run([each for each in everything if not isinstance(each.subject, Measure)], range(first, rounds))
    # Measures come last, so that they take nothing from a verdict.
    campaign.deadline = campaign.deadline and max(campaign.deadline, monotonic() + MEASURE_SECONDS)
    campaign.run(measures, range(rounds))
    return {each.name: campaign.certificates[each.name] for each in everything}
