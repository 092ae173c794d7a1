"""The contest among candidates: measure each, refute cheaply, then prove the most accurate of the rest."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from envelope_cli.api import Progress
from envelope_cli.discover.select.candidates import Candidate
from envelope_cli.discover.select.selection import Entry, Selection, front
from envelope_cli.discover.select.trial import Allowance, Rules, Trial, after_test, confirmed, judged, measured
from envelope_cli.evidence.subject import Study
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.units.unit import parse_unit
from envelope_cli.formula.wording import listing
from envelope_cli.parallel import Workers
from envelope_cli.spec.envelope import DataSource

Task = TypeVar("Task")
Answer = TypeVar("Answer")

CHEAP_EFFORT, CHEAP_SECONDS = 0.02, 2.0  # the second stands in for the first under a timeout
REPAYING_SECONDS = 5.0  # less work than this is done sooner here than by workers, which have to start and read the data
BATCH_SECONDS = 1.0  # of quick tasks go to a worker together, since the data travels with them
BATCHES_PER_WORKER = 3
ROLES_BY_PREFERENCE = (("validation",), ("train", None), ("test",))
OUT_OF_TIME = "the time ran out"
NOT_TESTED = "only the most accurate candidate that passes all else is judged on the test data"
TEST_IS_SPENT = (
    "The chosen candidate does not meet its limits on the test data. No other is tried, because a confidence bound"
    " holds only on data that had no part in the choice."
)


def _rank(trial: Trial) -> tuple[float, float]:
    entry = trial.entry
    return math.inf if entry.rmse is None else entry.rmse, entry.complexity or math.inf


def _ranking(data: Sequence[DataSource]) -> tuple[int, ...]:
    choices = (tuple(at for at, entry in enumerate(data) if entry.role in roles) for roles in ROLES_BY_PREFERENCE)
    return next(filter(None, choices), ())


def _each(function: Callable[[Task], Answer], tasks: Sequence[Task]) -> list[Answer]:
    return [function(task) for task in tasks]


class Contest:
    """Candidates in order of accuracy. Without a timeout, no outcome depends on the number of workers."""

    def __init__(
        self,
        study: Study,
        workers: Workers,
        deadline: float | None,
        progress: Progress | None,
        *,
        spread: bool,
        max_complexity: int | None,
    ) -> None:
        """With `spread`, the workers are used from the start, and otherwise once enough work is waiting."""
        self.study = study
        self._spec, self._workers, self._progress, self._spread = study.spec, workers, progress, spread
        spec, *data = (SourceFile(study.names.typed[file.name], file.content) for file in (study.source, *study.data))
        ranking, attached = _ranking(study.spec.data), tuple(study.attached.items())
        self.rules = Rules(spec, tuple(data), study.replaces_data, ranking, max_complexity, attached)
        self._until = None if deadline is None else time.time() + deadline - time.monotonic()
        self._cheap = Allowance(CHEAP_EFFORT, self._until, most_seconds=CHEAP_SECONDS)
        self._trials: list[Trial] = []
        self.stage = ""  # goes before the label of the progress bar

    @property
    def seconds_left(self) -> float:
        return math.inf if self._until is None else self._until - time.time()

    @property
    def best(self) -> Trial | None:
        return next((trial for trial in self._trials if trial.entry.verdict == "pass"), None)

    def run(self, function: Callable[[Task], Answer], tasks: Sequence[Task], label: str) -> Iterator[Answer]:
        """The answers in order, until the time runs out. A few tasks run at a time, so that the caller may stop."""
        done, pace, jobs = 0, math.inf, self._workers.jobs
        while done < len(tasks) and self.seconds_left > 0:
            if self._progress:
                self._progress(done, len(tasks), self.stage + label)
            # The first task also pays for imports and for reading the data, so it says little about the others.
            self._spread |= jobs > 1 and done > 1 and pace * (len(tasks) - done) > REPAYING_SECONDS
            count = min(jobs * BATCHES_PER_WORKER, len(tasks) - done) if self._spread else 1
            size = max(1, min(int(BATCH_SECONDS / pace), (len(tasks) - done) // count)) if self._spread else 1
            batches = [tasks[start : start + size] for start in range(done, done + count * size, size)]
            start = time.perf_counter()
            answers = [answer for batch in self._workers.map(partial(_each, function), batches) for answer in batch]
            latest = (time.perf_counter() - start) * min(jobs, count) / len(answers) + 1e-6
            pace = latest if done < 2 else (pace * (done - 1) + latest * len(answers)) / (done - 1 + len(answers))
            done += len(answers)
            yield from answers

    def enter(self, candidates: Sequence[Candidate]) -> None:
        trials = [*self.run(partial(measured, self.rules), candidates, "measuring candidates")]
        trials += [Trial(each, Entry(each.source, "skipped", reason=OUT_OF_TIME)) for each in candidates[len(trials) :]]
        self._trials = sorted([*self._trials, *trials], key=_rank)

    def screen(self, *, everyone: bool) -> None:
        """A cheap search, which finds most refutations: on everyone, or on those that may beat the best so far."""
        places = self._waiting(("skipped", "fail") if everyone else ("skipped",), CHEAP_EFFORT)
        self._judge(places, self._cheap, "looking for refutations", stop_at_pass=not everyone)

    def screen_front(self) -> None:
        """A cheap search on the simpler candidates that were passed over, so that the whole front has verdicts."""
        simplest = {entry.source for entry in front(trial.entry for trial in self._trials)}
        places = [at for at, trial in enumerate(self._trials) if trial.entry.source in simplest and not trial.effort]
        self._judge(places, self._cheap, "judging the front", stop_at_pass=False)

    def prove(self, most: int | None = None) -> None:
        """A full search on the undecided candidates that may beat the best so far, until one passes."""
        places = self._waiting(("undecided",), 1)[:most]
        allowance = Allowance(1, self._until, share=1 if len(places) == 1 else 1 / 2)
        self._judge(places, allowance, "proving", stop_at_pass=True)

    def _waiting(self, verdicts: Sequence[str], effort: float) -> list[int]:
        ahead = self._trials[: self._trials.index(best)] if (best := self.best) else self._trials
        return [at for at, trial in enumerate(ahead) if trial.entry.verdict in verdicts and trial.effort < effort]

    def _judge(self, places: Sequence[int], allowance: Allowance, label: str, *, stop_at_pass: bool) -> None:
        trials = self.run(partial(judged, self.rules, allowance), [self._trials[place] for place in places], label)
        for place, trial in zip(places, trials, strict=False):
            self._trials[place] = trial
            if stop_at_pass and trial.entry.verdict == "pass":
                break

    def selection(self) -> Selection:
        """Raises InputError if the spec or its data is at fault for every candidate that was read."""
        faults = [trial.spec_fault for trial in self._trials if trial.spec_fault]
        if faults and all(trial.entry.verdict == "unreadable" for trial in self._trials):
            raise faults[0]
        best = self.best
        judgement = best and confirmed(self.rules, Allowance(1, self._until), best)
        held_back = bool(judgement and judgement.subject.envelope.bounds_exceedance)
        entries, passed = [], False
        for trial in self._trials:
            entry = after_test(trial, judgement).entry if judgement and trial is best else trial.entry
            if passed and held_back and entry.verdict == "pass":
                entry = replace(entry, verdict="skipped", reason=NOT_TESTED)
            why = (NOT_TESTED if held_back else "a more accurate candidate passes") if passed else OUT_OF_TIME
            entries.append(replace(entry, reason=why) if entry.verdict == "skipped" and not entry.reason else entry)
            passed = passed or trial is best
        if not (judgement and judgement.result.passed):
            best = judgement = None
        files = tuple(self._spec.data[position].file for position in self.rules.ranking)
        warnings = [*self._ranking_warnings(files), *self._open_warnings(entries)]
        warnings += [TEST_IS_SPENT] * (held_back and not best)
        warnings += [*best.warnings, *judgement.result.warnings] if best and judgement else []
        if judgement and (
            named := [each.file for each in judgement.result.files if each.named_by == judgement.result.model.file]
        ):
            warnings.append(
                f"The selected model reads {listing(named)}, so a copy of it needs the same files beside it."
            )
        first, *others = self._spec.outputs.values()
        unit = "%" if others else parse_unit(first).difference.shown
        return Selection(
            best.entry if best else None, tuple(entries), files, unit, tuple(dict.fromkeys(warnings)), judgement
        )

    def _ranking_warnings(self, files: Sequence[str]) -> Iterator[str]:
        if not files:
            yield "The spec has no data, so the candidates are ranked by complexity."
        elif self._spec.data[self.rules.ranking[0]].role == "test":
            yield (
                f"The candidates are ranked on test data ({listing(files)}), because the spec has no other. "
                "Its errors are then no independent test of the selected model."
            )

    def _open_warnings(self, entries: Sequence[Entry]) -> Iterator[str]:
        if late := sum(entry.reason == OUT_OF_TIME for entry in entries):
            yield f"The time ran out before {late} of the candidates were judged."
        if undecided := len(self._waiting(("undecided",), math.inf)):
            rank = " and ranked above the selected one" * bool(self.best)
            yield f"Undecided{rank}: {undecided} of the candidates. A longer --timeout may settle them."
