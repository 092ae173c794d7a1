"""The contest among candidates, and its outcome."""

from __future__ import annotations

import json
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TypeVar

from envelope_cli.api import Destination, Progress
from envelope_cli.discover.candidates import Candidate
from envelope_cli.discover.trial import Entry, Rules, Trial, judged, measured, study_of
from envelope_cli.evidence.judgement import Judgement, judge
from envelope_cli.evidence.subject import Study
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.wording import listing
from envelope_cli.parallel import Workers
from envelope_cli.spec.envelope import DataSource

Task = TypeVar("Task")
Answer = TypeVar("Answer")

CHEAP_EFFORT = 0.05
TASKS_PER_WORKER = 2
ROLES_BY_PREFERENCE = (("validation",), ("train", None), ("test",))


@dataclass(frozen=True)
class Selection:
    selected: Entry | None
    candidates: tuple[Entry, ...]  # the most accurate first
    ranked_on: tuple[str, ...]  # data files
    unit: str  # of the errors
    warnings: tuple[str, ...]
    judgement: Judgement | None = field(repr=False)  # the selected candidate's full result
    model_file: str | None = None  # these three say what was written, if anything
    front: str | None = None
    destination: Destination | None = field(default=None, repr=False)

    @property
    def in_the_way(self) -> dict[str, int]:
        """How many candidates each clause stopped, the most first."""
        return dict(Counter(name for entry in self.candidates for name in entry.failing).most_common())

    def __bool__(self) -> bool:
        return self.selected is not None

    def to_json(self) -> str:
        bundle = self.destination and str(self.destination.folder)
        document = {
            "selected": self.selected and asdict(self.selected) | {"file": self.model_file, "bundle": bundle},
            "candidates": [asdict(entry) for entry in self.candidates],
            "front": self.front,
            "ranked_on": self.ranked_on,
            "in_the_way": self.in_the_way,
            "warnings": self.warnings,
        }
        return json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def _rank(trial: Trial) -> tuple[float, float]:
    entry = trial.entry
    return math.inf if entry.rmse is None else entry.rmse, entry.complexity or math.inf


def _ranking(data: Sequence[DataSource]) -> tuple[int, ...]:
    choices = (tuple(at for at, entry in enumerate(data) if entry.role in roles) for roles in ROLES_BY_PREFERENCE)
    return next(filter(None, choices), ())


class Contest:
    """Candidates in order of accuracy. Without a timeout, no outcome depends on the number of workers."""

    def __init__(self, study: Study, workers: Workers, deadline: float | None, progress: Progress | None) -> None:
        self._spec, self._workers, self._progress = study.spec, workers, progress
        spec, *data = (SourceFile(study.names.typed[file.name], file.content) for file in (study.source, *study.data))
        self.rules = Rules(spec, tuple(data), study.replaces_data, _ranking(study.spec.data))
        self._until = None if deadline is None else time.time() + deadline - time.monotonic()
        self._trials: list[Trial] = []
        self.stage = ""  # goes before the label of the progress bar

    @property
    def seconds_left(self) -> float:
        return math.inf if self._until is None else self._until - time.time()

    @property
    def best(self) -> Trial | None:
        return next((trial for trial in self._trials if trial.entry.verdict == "pass"), None)

    def run(self, function: Callable[[Task], Answer], tasks: Sequence[Task], label: str) -> Iterator[Answer]:
        """A few tasks at a time, so that the caller may stop early."""
        step = self._workers.jobs * TASKS_PER_WORKER if self._workers.jobs > 1 else 1
        for start in range(0, len(tasks), step):
            if self._progress:
                self._progress(start, len(tasks), self.stage + label)
            yield from self._workers.map(function, tasks[start : start + step])

    def enter(self, candidates: Sequence[Candidate]) -> None:
        trials = self.run(measured, [(self.rules, candidate) for candidate in candidates], "measuring candidates")
        self._trials = sorted([*self._trials, *trials], key=_rank)

    def judge(self, verdicts: Sequence[str], effort: float, *, stop_at_pass: bool, most: int | None = None) -> None:
        """Check the candidates that have one of these verdicts from less effort, the most accurate first."""
        best = self.best
        end = self._trials.index(best) if best and stop_at_pass else len(self._trials)
        waiting = enumerate(self._trials[:end])
        places = [place for place, trial in waiting if trial.entry.verdict in verdicts and trial.effort < effort][:most]
        tasks = [(self.rules, self._trials[place], effort, self._until) for place in places]
        if self.seconds_left <= 0:
            return
        label = "looking for refutations" if effort < 1 else "proving"
        for place, trial in zip(places, self.run(judged, tasks, label), strict=True):
            self._trials[place] = trial
            if (stop_at_pass and trial.entry.verdict == "pass") or self.seconds_left <= 0:
                break

    def selection(self) -> Selection:
        """Raises InputError if the spec or its data is at fault for every candidate that was read."""
        faults = [trial.spec_fault for trial in self._trials if trial.spec_fault]
        if faults and all(trial.entry.verdict == "unreadable" for trial in self._trials):
            raise faults[0]
        best, judgement = self.best, None
        if best:
            # A study keeps its rows from the first model, but a domain's `where` may depend on the model.
            study_of.cache_clear()
            judgement = judge(study_of(self.rules).subject(best.candidate.file), best.certificates or {})
        if not (judgement and judgement.result.passed):
            best = judgement = None
        entries, passed = [], False
        for entry in (trial.entry for trial in self._trials):
            why = "a more accurate candidate passes" if passed else "the time ran out"
            entries.append(replace(entry, reason=why) if entry.verdict == "skipped" else entry)
            passed = passed or entry.verdict == "pass"
        files = tuple(self._spec.data[position].file for position in self.rules.ranking)
        warnings = tuple(self._warnings(files))
        return Selection(best.entry if best else None, tuple(entries), files, self._spec.output_unit, warnings, judgement)

    def _warnings(self, files: Sequence[str]) -> Iterator[str]:
        if not files:
            yield "The spec has no data, so the candidates are ranked by complexity."
        elif self._spec.data[self.rules.ranking[0]].role == "test":
            yield (
                f"The candidates are ranked on test data ({listing(files)}), because the spec has no other. "
                "Its errors are then no independent test of the selected model."
            )
