"""Symbolic regression on a spec's training data, until a finished formula passes the envelope."""

from __future__ import annotations

import math
import re

import numpy as np

from envelope_cli.discover.fit.ratios import Ratio
from envelope_cli.discover.fit.regression import OPERATOR_SETS, Run, polynomials, regress
from envelope_cli.discover.select.candidates import Candidate
from envelope_cli.discover.select.contest import Contest
from envelope_cli.discover.select.trial import study_of
from envelope_cli.errors import InputError
from envelope_cli.evidence.subject import Study
from envelope_cli.exact.balls import approximate
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.text.tokens import NAME

LEAST_ROUNDS = 2
WORTHWHILE = 0.9  # the search goes on after a round that cut the error below this share
FULL_PROOFS = 2  # of the candidates that a cheap search left undecided, each round
SEARCH_ROWS = 500
# The longest tree of a round, for one input: first of middle size, then by turns simpler and richer.
LENGTHS = (14, 9, 20, 12, 26)
LENGTH_PER_INPUT, MAX_LENGTH = 4, 50
SEARCH_SHARE = 0.5  # of the time that is left, for one round's runs


class Training:
    """The training rows inside the domain as ratios, and the model file for a formula in them."""

    def __init__(self, study: Study) -> None:
        spec = study.spec
        file, line = study.names.typed[study.source.name], spec.data[0].line if spec.data else 1
        (output, unit), *others = spec.outputs.items()
        if others:
            raise InputError("fit needs a spec with one output; fit each in turn", file, spec.sections["outputs"].line)
        datasets = study.subject(SourceFile("constant.txt", f"{output} = 1".encode())).datasets
        datasets = tuple(dataset for dataset in datasets if output in dataset.approximate)
        datasets = tuple(dataset for dataset in datasets if dataset.declared.role in ("train", None))
        if not datasets:
            raise InputError("fit needs training data; add a data set with role: train to the spec's data", file, line)
        columns = {
            name: np.concatenate([it.approximate[name][it.inside] for it in datasets])
            for name in datasets[0].approximate
        }
        measured = columns.pop(output)
        varying = [each for each in spec.inputs if np.ptp(columns[each.name]) > 0]
        if not varying:
            raise InputError("no input varies in the training data, so there is nothing to fit; add rows", file, line)
        suffix = "_ratio"
        while any(each.name + suffix in (*columns, output) for each in varying):
            suffix += "_"
        ratios = [Ratio.over(approximate(each.range[0]), approximate(each.range[1]), each.unit) for each in varying]
        self.names = tuple(each.name + suffix for each in varying)
        self.features = np.column_stack(
            [ratio.of(columns[each.name]) for each, ratio in zip(varying, ratios, strict=True)]
        )
        self._definitions = [ratio.ratio_text(each.name) for each, ratio in zip(varying, ratios, strict=True)]
        self._output, self._ratio = output, Ratio.over(measured.min(), measured.max(), unit)
        self.target = self._ratio.of(measured)
        self._files = ", ".join(dataset.declared.file for dataset in datasets)

    def candidate(self, source: str, formula: str, method: str) -> Candidate:
        used = set(re.findall(NAME, formula))
        lines = [
            f"# Fitted to {self._files} by {method}.",
            *(f"{name} = {text}" for name, text in zip(self.names, self._definitions, strict=True) if name in used),
            f"{self._output} = {self._ratio.quantity_text(formula)}\n",
        ]
        return Candidate(source, SourceFile("fitted.txt", "\n".join(lines).encode()))

    def runs(self, seed: int, number: int, seconds: float) -> list[Run]:
        """The runs of one round. Each sees its own sample of a large data set."""
        generator = np.random.default_rng([seed, number])
        length = LENGTHS[number % len(LENGTHS)] + LENGTH_PER_INPUT * (len(self.names) - 1)
        length = min(length, MAX_LENGTH, max(len(self.target), 5))
        runs = []
        for operators in OPERATOR_SETS:
            rows = np.sort(generator.permutation(len(self.target))[:SEARCH_ROWS])
            own_seed = int(generator.integers(2**31))
            runs.append(Run(self.features[rows], self.target[rows], self.names, operators, length, own_seed, seconds))
        return runs


def evolve(contest: Contest, seed: int, rounds: int) -> None:
    """Enter finished formulas round by round, until one passes and another round has gained little on it."""
    training = Training(study_of(contest.rules))

    def compete(candidates: list[Candidate]) -> float:
        """The error of the best that passes so far."""
        contest.enter(candidates)
        contest.screen(everyone=False)
        contest.prove(FULL_PROOFS)
        return (contest.best.entry.rmse or 0) if contest.best else math.inf

    baselines = enumerate(polynomials(training.features, training.target, training.names), 1)
    error = compete([training.candidate(f"polynomial-{degree}", text, "least squares") for degree, text in baselines])
    seen: dict[str, int] = {}
    for number in range(rounds):
        if contest.seconds_left <= 0:
            break
        contest.stage = f"round {number + 1} of at most {rounds}: "
        left = contest.seconds_left
        runs = training.runs(seed, number, left * SEARCH_SHARE / len(OPERATOR_SETS))
        known = len(seen)
        for formulas in contest.run(regress, runs, "symbolic regression"):
            for text in formulas:
                seen.setdefault(text, len(seen) + 1)
            if contest.seconds_left < left * (1 - SEARCH_SHARE):
                break  # the rest of the time is for judging what has been found
        method = f"symbolic regression with Operon (seed {seed}, round {number + 1})"
        fresh = [training.candidate(f"operon-{serial}", text, method) for text, serial in list(seen.items())[known:]]
        before, error = error, compete(fresh)
        if contest.best and number + 1 >= LEAST_ROUNDS and error >= WORTHWHILE * before:
            break
    contest.stage = ""
    contest.screen_front()
