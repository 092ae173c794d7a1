"""Find a certificate for each obligation, in rounds of growing effort."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count
from time import monotonic

import numpy as np

from envelope_cli.kernel.certificate import dumps
from envelope_cli.kernel.obligations import Obligation, obligations
from envelope_cli.kernel.proof import Mapper
from envelope_cli.kernel.samples import Samples
from envelope_cli.kernel.setting import Setting
from envelope_cli.search import charts, claims, extrema, regions, roots, shapes, slices  # noqa: F401  (strategies)
from envelope_cli.search.engine import Search
from envelope_cli.spec.envelope import Envelope, SpecialPoint

FIRST_ALLOWANCE, GROWTH = 150_000, 6  # the work of one bisection in the first round, and its factor in the next
BISECTIONS = 12  # an obligation may use this many allowances in a round
BUDGET = 60_000_000  # for an obligation, without a time limit


def certify(
    envelope: Envelope,
    samples: Samples,
    *,
    timeout: float | None = None,
    workers: Mapper | None = None,
    progress: Callable[[int, int, str], None] | None = None,
    effort: float = 1.0,
) -> dict[str, str]:
    """Certificates by name. `effort` scales the budget, and `timeout` replaces it."""
    deadline = None if timeout is None else monotonic() + timeout
    search, everything = Search(workers), list(obligations(Setting(envelope, samples)))
    spent = dict.fromkeys((each.name for each in everything), 0.0)
    certificates: dict[str, str] = {}
    pending = everything
    for level in count():
        allowance, retry = FIRST_ALLOWANCE * min(effort, 1) * GROWTH**level, []
        for position, obligation in enumerate(pending):
            if progress:
                progress(len(everything) - len(pending) + position - len(retry), len(everything), _title(obligation))
            budget = np.inf if deadline else BUDGET * effort - spent[obligation.name]
            before = search.work
            share = deadline and (
                deadline if not level else monotonic() + (deadline - monotonic()) / (len(pending) - position)
            )
            search.begin(allowance, min(BISECTIONS * allowance, budget), share)
            with np.errstate(all="ignore"):
                found = search.ask(obligation)
            obligation.record(found)
            spent[obligation.name] += search.work - before
            certificates[obligation.name] = dumps(search.certificate(obligation))
            waiting = any(isinstance(each.subject, SpecialPoint) for each in retry)
            if found is None and (waiting or (search.starved and search.work - before < budget)):
                retry.append(obligation)
        pending = retry
        if not pending or (deadline and monotonic() > deadline) or allowance > (1e12 if deadline else BUDGET * effort):
            break
    return certificates


def _title(obligation: Obligation) -> str:
    subject = obligation.subject
    return "definedness" if subject is None else subject.name if isinstance(subject, SpecialPoint) else subject.id
