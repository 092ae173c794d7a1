"""The Python interface. The command line adds only arguments and printing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from time import monotonic
from typing import TypeAlias

from envelope_cli.evidence.judgement import Judgement, judge
from envelope_cli.evidence.subject import FilePath, Study, Subject
from envelope_cli.formula.source import SourceFile
from envelope_cli.parallel import Workers
from envelope_cli.result import Result
from envelope_cli.search.certify import certify

Progress: TypeAlias = Callable[[int, int, str], None]  # done, in all, what is being worked on

# The search may use this share of the time that is left; the kernel's check and the bundle need the rest.
SEARCH_SHARE = 0.75


def evaluate(
    subject: Subject,
    *,
    deadline: float | None = None,
    workers: Workers | None = None,
    progress: Progress | None = None,
    effort: float = 1.0,
) -> Judgement:
    """Search for certificates and judge them. `deadline` is on the clock of `time.monotonic`."""
    timeout = None if deadline is None else max(0.0, deadline - monotonic()) * SEARCH_SHARE
    with subject.names.as_typed():
        certificates = certify(
            subject.envelope, subject.samples, timeout=timeout, workers=workers, progress=progress, effort=effort
        )
    return judge(subject, certificates, workers=workers)


def check(
    spec: FilePath,
    model: FilePath | SourceFile,
    *,
    data: FilePath | Sequence[FilePath] = (),
    dialect: str | None = None,
    timeout: float | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Result:
    """Measure a model's accuracy and decide every clause of a spec. Raises InputError for a mistake in the files."""
    deadline = None if timeout is None else monotonic() + timeout
    study = Study.read(spec, data)
    subject = study.subject(model if isinstance(model, SourceFile) else SourceFile.read(model), dialect)
    with Workers(jobs, scheduler) as workers:
        return evaluate(subject, deadline=deadline, workers=workers, progress=progress).result
