"""Check random problems, and hold each verdict and witness against the oracle.

Usage: python -m tests.tools.verdicts [--clauses N] [--seed S] [--family NAME] [--biased] [--verbose]

Each problem has its own seed, which a fault's line gives. The exit status is 1 if there was any fault.
"""

import argparse
import json
import random
import signal
import sys
import traceback
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import count

from envelope_cli.errors import InputError
from tests.support.biased_search import biased_search
from tests.support.mp_oracle import Beyond
from tests.support.proving import check, search
from tests.support.random_problems import by_hand, joints, planted, regions, slices
from tests.support.random_problems.networks import networks
from tests.support.random_problems.problems import FRAMES, PLAIN, Claim, as_subject, written
from tests.support.random_problems.referee import is_real
from tests.support.random_problems.wild import wild

# How often each family is drawn.
WEIGHTS = {
    planted.shapes: 8,
    planted.bends: 10,
    planted.waves: 1,
    planted.poles: 8,
    planted.steps: 8,
    planted.separable: 1,
    planted.bowls: 1,
    planted.regions: 1,
    planted.data: 2,
    planted.dimensions: 1,
    joints.joints: 12,
    joints.straights: 2,
    regions.conditions: 3,
    regions.polygons: 1,
    regions.hulls: 1,
    regions.neighbourhoods: 1,
    by_hand.subexpressions: 1,
    by_hand.remainders: 1,
    by_hand.laws: 1,
    by_hand.removable_limits: 1,
    by_hand.leading_powers: 1,
    by_hand.moving_kinks: 1,
    networks: 1,
    wild: 24,
}
FAMILIES = {family.__name__: family for family in WEIGHTS}
EFFORT = 0.02  # of the default budget
PATIENCE = 10  # CPU seconds for a problem, in the command; all its claims then count as undecided


class Overdue(BaseException):
    """Not an Exception, so that nothing on the way catches it."""


def give_up(*_):
    raise Overdue


@dataclass
class Tally:
    counts: Counter = field(default_factory=Counter)
    faults: list = field(default_factory=list)
    gaps: list = field(default_factory=list)  # undecided claims that have a margin

    def share_undecided(self):
        return len(self.gaps) / max(1, self.counts["with a margin"])


def judge(problem, frame, finder, origin, tally):
    """Check one problem in one frame. Returns the verdicts."""
    case = as_subject(problem, frame)
    findings = check(case, finder(case, EFFORT / 10 if finder is biased_search else EFFORT))
    defined = Claim("bound", problem.defined, relation="<", level="1e999", tie=True)
    for claim, finding in zip([defined, *problem.claims], [findings.defined, *findings.clauses.values()], strict=True):

        def note(what, claim=claim, finding=finding):
            spec = written(replace(problem, claims=[claim]), frame)
            return f"{what}: {origin}, {frame.name}: {json.dumps(spec)}: {finding.cause} {finding.witness or ''}"

        if claim is not defined:
            tally.counts.update(["clauses", finding.verdict, f"kind {claim.kind}"])
            tally.counts["with a margin"] += not claim.tie
            tally.counts["with a known truth"] += claim.truth is not None
        if finding.verdict == "undecided":
            tally.gaps += [] if claim.tie else [note(f"undecided, though {claim.truth}")]
        elif claim.truth is not None and claim.truth != (finding.verdict == "proved"):
            tally.faults.append(note(f"WRONGLY {finding.verdict}"))
        elif finding.verdict == "refuted":
            try:
                tally.faults += [] if is_real(problem, claim, frame, finding.witness) else [note("FALSE WITNESS")]
                tally.counts["witnesses checked"] += bool(finding.witness)
            except Beyond:
                tally.counts["witnesses beyond the oracle"] += 1
    return [finding.verdict for finding in findings.clauses.values()]


def compare_with_slices(problem, verdicts, origin, tally):
    """What is proved in two inputs must not be refuted on any line."""
    for claim, verdict in zip(problem.claims, verdicts, strict=True):
        if verdict != "proved" or not slices.has_slices(problem, claim):
            continue
        for level in sorted(slices.levels(problem, claim)):
            if (line := slices.sliced(problem, claim, level)) is None:
                continue
            try:
                case = as_subject(line)
            except InputError:  # a constant with no value, or a `where` with no input left
                continue
            (finding,) = check(case, search(case, EFFORT)).clauses.values()
            tally.counts["compared with a slice"] += 1
            if finding.verdict == "refuted":
                tally.faults.append(f"A SLICE DISAGREES: {origin}: {json.dumps(written(line))}")


def trial(seed, tally, family=None, finder=search):
    """One problem in a random frame. One in four is checked in a second frame too, and the two must agree.

    A problem in two inputs is also compared with its slices.
    """
    rng = random.Random(seed)
    drawn = rng.choices(list(WEIGHTS), WEIGHTS.values())[0]
    family = family or drawn
    origin = f"{family.__name__} {seed}"
    try:
        problem = family(rng)
    except (Beyond, Overdue):
        tally.counts["problems beyond the oracle"] += 1
        return
    problem.claims = list({repr(claim): claim for claim in problem.claims}.values())
    if finder is biased_search:
        problem.claims = [claim for claim in problem.claims if claim.truth is False]
    frames = [PLAIN] if problem.units else rng.sample(FRAMES, rng.choice([1, 1, 1, 2]))
    try:
        found = [judge(problem, frame, finder, origin, tally) for frame in frames if problem.claims]
        if found and finder is search:
            compare_with_slices(problem, found[0], origin, tally)
    except Overdue:
        tally.counts.update({"problems out of time": 1, "with a margin": len(problem.claims)})
        tally.gaps += [f"out of time: {origin}: {problem.model}"] * len(problem.claims)
    except InputError as error:
        tally.counts["problems refused"] += 1
        tally.faults += [] if family is wild else [f"REFUSED: {origin}: {error}"]
    except Exception:
        tally.faults.append(f"CRASH: {origin}: {problem.model}: {traceback.format_exc(-3)}")
    else:
        for verdicts in zip(*found, strict=True) if len(found) > 1 else ():
            tally.counts["compared across frames"] += 1
            tally.faults += [f"FRAMES DISAGREE: {origin}"] if set(verdicts) == {"proved", "refuted"} else []


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--clauses", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0, help="of the first problem")
    parser.add_argument("--family", choices=FAMILIES)
    parser.add_argument("--biased", action="store_true", help="try to prove the false claims by any rule")
    parser.add_argument("--verbose", action="store_true", help="list the undecided claims that have a margin")
    options, tally = parser.parse_args(), Tally()
    signal.signal(signal.SIGVTALRM, give_up)
    for seed in count(options.seed):
        signal.setitimer(signal.ITIMER_VIRTUAL, PATIENCE)
        faults, gaps = len(tally.faults), len(tally.gaps)
        trial(seed, tally, FAMILIES.get(options.family), biased_search if options.biased else search)
        for line in dict.fromkeys(tally.faults[faults:] + (tally.gaps[gaps:] if options.verbose else [])):
            print(line, flush=True)
        if (done := tally.counts["clauses"] >= options.clauses) or seed % 100 == 99:
            print(f"seeds {options.seed} to {seed}: {json.dumps(tally.counts, sort_keys=True)}")
            print(f"{len(tally.faults)} faults; undecided with a margin: {tally.share_undecided():.2%}", flush=True)
        if done:
            return bool(tally.faults)


if __name__ == "__main__":
    sys.exit(main())
