"""One run of a project: read every check, reuse what is unchanged, decide the rest, and bind the dossier."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from time import monotonic

from envelope_cli.errors import InputError
from envelope_cli.evidence import checksums
from envelope_cli.evidence.bundle import held_certificates
from envelope_cli.evidence.judgement import Judgement
from envelope_cli.evidence.manifest import MANIFEST
from envelope_cli.evidence.subject import Study, Subject
from envelope_cli.formula.source import SourceFile
from envelope_cli.parallel import Workers
from envelope_cli.progress import Progress, within_step
from envelope_cli.projects import reuse
from envelope_cli.projects.outcome import CheckOutcome, ProjectResult
from envelope_cli.projects.reader import READING, BadEntry, Check, Project
from envelope_cli.projects.store import Store
from envelope_cli.projects.task import Answer, Inputs, Task, perform, read_subject
from envelope_cli.result import Result
from envelope_cli.run import exclusive_run

# A check that ran out of its share of the run's time starts again if it can now have this many times as much.
WORTH_ANOTHER_TRY = 2


@dataclass
class _Job:
    """A check whose inputs have been read, and what has come of it so far."""

    position: int
    check: Check
    subject: Subject
    budget: reuse.Budget
    inputs_hash: str  # empty if no dossier is wanted
    seconds: float | None = None  # that its latest try was given
    result: Result | None = None
    bundle: checksums.Files = field(default_factory=dict)
    reused: bool = False


class ProjectRun:
    """`timeout` is the time for the whole run, and it ends at `deadline`. Without a `store`, nothing is written."""

    def __init__(self, project: Project, store: Store | None, timeout: float | None, deadline: float | None) -> None:
        self._project, self._store, self._timeout, self._deadline = project, store, timeout, deadline
        self._jobs: dict[int, _Job] = {}
        self._errors: dict[int, Exception] = {}

    @exclusive_run()
    def decide(self, jobs: int | None, scheduler: str | None, fresh: bool, progress: Progress | None) -> ProjectResult:
        """With `fresh`, nothing is reused."""
        with Workers(jobs, scheduler) as workers:
            self._read(progress)
            if self._store and not fresh:
                within_step(progress, 0, len(self._project.entries), "reading the earlier run's evidence")
                self._reuse(reuse.EarlierBundles(self._store.bundles(), self._store.destination.key))
            cores = Workers(jobs).jobs
            waiting = [job for job in self._jobs.values() if not job.reused]
            while waiting:
                unanswered = self._side_by_side(waiting, cores, scheduler, progress)
                self._one_by_one(unanswered, workers, progress)
                waiting = self._worth_another_try(waiting, cores)
        return ProjectResult(self._project.title_page, tuple(map(self._outcome, range(len(self._project.entries)))))

    @exclusive_run()
    def bind(self) -> bool:
        """Write the dossier if every entry has a result, and it is not there already. Returns whether it was written.

        The bundles are not verified again: the kernel has judged each, in this run or under the same key and source.
        """
        jobs = self._jobs.values()
        bundles = [
            (job.bundle, Judgement(job.subject, held_certificates(job.bundle), job.result))
            for job in jobs
            if job.result is not None
        ]
        if not self._store or len(bundles) < len(self._project.entries):
            return False
        names = [job.check.name if job.check.is_named else "" for job in jobs]
        return self._store.bind(bundles, self._project.title_page, names)

    def _read(self, progress: Progress | None) -> None:
        entries = self._project.entries
        for position, entry in enumerate(entries):
            within_step(progress, position, len(entries), f"reading {entry.name}")
            if isinstance(entry, BadEntry):
                self._errors[position] = entry.error
                continue
            try:
                self._jobs[position] = self._job(position, entry)
            except Exception as error:
                self._give_up(position, error)

    def _job(self, position: int, check: Check) -> _Job:
        """Checks share no Study: which rows are in the domain can depend on a model's nominal parameters."""
        subject = read_subject(Study.read(check.spec, check.data), SourceFile.read(check.model), check.reading)
        if self._store:
            self._store.require_outside(subject.names.typed.values())
        budget = reuse.Budget(self._timeout, check.timeout)
        return _Job(position, check, subject, budget, reuse.inputs_hash(subject) if self._store else "")

    def _give_up(self, position: int, error: Exception) -> None:
        """A mistake that has no line in a file of its own is placed at the entry."""
        file, line = str(self._project.file), self._project.entries[position].line
        if isinstance(error, InputError):
            option = re.search(rf"--({'|'.join(READING)})\b", error.message)
            hint = f"; in a project, give this check the key {option[1]}" if option else ""
            if error.line is None:
                error = type(error)(f"{error}{hint}", file, line)
            else:
                error = type(error)(f"{error.message}{hint} (in the check at {file}:{line})", error.file, error.line)
        self._errors[position] = error
        self._jobs.pop(position, None)

    def _reuse(self, earlier: reuse.EarlierBundles) -> None:
        for job in self._jobs.values():
            if found := earlier.find(job.inputs_hash, job.budget):
                (job.bundle, job.result), job.reused = found, True

    def _seconds(self, job: _Job, left: int, cores: int) -> float | None:
        """An even share of the run's time among the checks that are `left`, or else the check's own limit."""
        if self._deadline is None:
            return job.check.timeout
        return max(0.0, self._deadline - monotonic()) * min(1, cores / left)

    def _tasks(self, jobs: Sequence[_Job], cores: int) -> Iterator[Task]:
        """Each is given its time when it is drawn."""
        for started, job in enumerate(jobs):
            job.seconds = self._seconds(job, len(jobs) - started, cores)
            recorded = reuse.conditions(job.budget) if self._store else None
            yield Task(job.position, Inputs.of(job.subject, job.check.reading), job.seconds, recorded)

    def _side_by_side(
        self, jobs: Sequence[_Job], cores: int, scheduler: str | None, progress: Progress | None
    ) -> list[_Job]:
        """Returns the jobs that are still to do. An error in a worker is left to happen again in this process."""
        unanswered = {job.position: job for job in jobs}
        if (processes := min(cores, len(jobs))) > 1:
            from envelope_cli.projects.pool import side_by_side

            self._announce(progress, len(jobs), jobs[0])
            with closing(side_by_side(perform, self._tasks(jobs, cores), processes, cores, scheduler)) as answers:
                for task, answer in answers:
                    self._finish(unanswered.pop(task.position), answer)
                    if unanswered:
                        self._announce(progress, len(unanswered), next(iter(unanswered.values())))
        return list(unanswered.values())

    def _one_by_one(self, jobs: Sequence[_Job], workers: Workers, progress: Progress | None) -> None:
        for started, (job, task) in enumerate(zip(jobs, self._tasks(jobs, 1), strict=True)):
            detail = self._announce(progress, len(jobs) - started, job)
            try:
                answer = perform(task, workers, job.subject, detail)
            except Exception as error:
                self._give_up(job.position, error)
            else:
                self._finish(job, answer)

    def _announce(self, progress: Progress | None, left: int, job: _Job) -> Progress | None:
        total = len(self._project.entries)
        return within_step(progress, total - left, total, job.check.name)

    def _finish(self, job: _Job, answer: Answer) -> None:
        job.result, unsigned = answer
        if self._store:
            if reuse.held_inputs_hash(unsigned, json.loads(unsigned[MANIFEST])) != job.inputs_hash:
                raise RuntimeError("a bundle does not hold the inputs that were read")
            job.bundle = self._store.keep(job.inputs_hash, unsigned)

    def _worth_another_try(self, jobs: Sequence[_Job], cores: int) -> list[_Job]:
        """Most checks need little of their share of the run's time, which leaves more for the others."""
        if self._deadline is None:
            return []
        answered = [job for job in jobs if job.position in self._jobs]
        short = [job for job in answered if job.result is not None and reuse.wants_time(job.result)]
        return [
            job
            for job in short
            if (self._seconds(job, len(short), cores) or 0) > WORTH_ANOTHER_TRY * (job.seconds or 0)
        ]

    def _outcome(self, position: int) -> CheckOutcome:
        entry, job = self._project.entries[position], self._jobs.get(position)
        spec = entry.spec if isinstance(entry, Check) else None
        if job is None:
            return CheckOutcome(entry.name, entry.line, spec, error=self._errors[position])
        return CheckOutcome(entry.name, entry.line, spec, job.result, reused=job.reused)
