"""Bound claims: envcert and its peers in turn, each in a fresh fork on one core, by CPU time.

A fork first decides two small claims about another formula, so that it has loaded and touched its code.
"""

import gc
import math
import multiprocessing
import os
import signal
import time
from statistics import geometric_mean

from tests.tools.benchmarks.case_files import WARM_UPS
from tests.tools.benchmarks.contestants import CONTESTANTS

REPEAT_BELOW, REPEATS = 0.3, 3  # a run of fewer seconds is repeated, and the best counts
SLOW = {"MAiNGO": 1.0, "alkahest": 0.05}  # seconds, from which a problem counts as hard for the peer


def _child(prepare, problem, settings, limit, pipe):
    silence = os.open(os.devnull, os.O_WRONLY)
    os.dup2(silence, 1)
    os.dup2(silence, 2)
    try:
        for warm_up in WARM_UPS:
            prepare(warm_up, settings)()
        decide = prepare(problem, settings)
        signal.setitimer(signal.ITIMER_PROF, limit)
        start = time.process_time()
        verdict = decide()
        pipe.send((time.process_time() - start, verdict))
    except Exception:
        pipe.send((math.inf, "cannot"))


def _run(prepare, problem, settings, limit):
    reader, writer = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=_child, args=(prepare, problem, settings, limit, writer))
    gc.freeze()  # or the child may pay for a sweep through all the other tools' objects
    child.start()
    writer.close()
    try:
        return reader.recv()
    except EOFError:
        return math.inf, "timeout" if child.join() or child.exitcode == -signal.SIGPROF else "crashed"
    finally:
        child.join()


def best_time(tool, problem, limit):
    """The least time to the expected verdict, or infinity and what happened instead."""
    prepare, choices = CONTESTANTS[tool]
    best, failures = math.inf, []
    for settings in choices:
        for _ in range(REPEATS):
            seconds, verdict = _run(prepare, problem, settings, min(limit, best + 0.01))
            if verdict != problem.expected:
                failures.append("WRONG" if verdict in ("proved", "refuted") else verdict)
                break
            best = min(best, seconds)
            if seconds > REPEAT_BELOW:
                break
    return best, "" if best < math.inf else failures[0]


def _summary(label, ratios):
    if ratios:
        print(
            f"  {label}: {geometric_mean(ratios):.3g} in the geometric mean of {len(ratios)}, least {min(ratios):.3g}"
        )


def compare(problems, peers, limit):
    """Print a row a problem, then the means. A ratio is the peer's time over envcert's, so above 1 envcert wins.

    A peer proves no margin, so envcert's work on a margin's lower end is timed apart.
    """
    print(
        f"{'problem':40}{'claim':9}{'envcert':>10}{'+margin':>10}"
        + "".join(f"{peer:>10}{'ratio':>8}" for peer in peers)
    )
    rows, margin_costs = {peer: [] for peer in peers}, []
    for problem in problems:
        if problem.margins() is None:
            continue
        own, failure = best_time("envcert", problem, limit)
        line = f"{problem.name:40}{problem.expected:9}{failure or f'{own:.4f}':>10}"
        whole = best_time("envcert with margins", problem, limit)[0] if problem.expected == "proved" else math.inf
        line += f"{whole:10.4f}" if max(own, whole) < math.inf else " " * 10
        margin_costs += [whole / own] if max(own, whole) < math.inf else []
        for peer in peers:
            seconds, failure = best_time(peer, problem, limit)
            line += f"{failure or f'{seconds:.4f}':>10}"
            if failure in ("", "timeout"):  # a timeout counts as the limit, which flatters whoever ran out
                ratio = min(seconds, limit) / min(own, limit)
                rows[peer].append((seconds, problem.expected, ratio))
                line += f"{'>' if failure else ''}{ratio:.3g}".rjust(8)
            else:
                line += " " * 8
        print(line, flush=True)
    _summary("envcert's time with margins over that without", margin_costs)
    for peer, found in rows.items():
        print(f"{peer}'s time over envcert's")
        _summary("all claims", [ratio for _, _, ratio in found])
        _summary("true claims", [ratio for _, expected, ratio in found if expected == "proved"])
        _summary(f"where it needs over {SLOW[peer]} s", [ratio for time, _, ratio in found if time > SLOW[peer]])
