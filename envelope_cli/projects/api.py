"""The Python interface to projects."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from os import PathLike
from typing import Protocol

from envelope_cli.api import Destination, deadline_after
from envelope_cli.evidence.subject import FilePath
from envelope_cli.progress import Progress, within_step
from envelope_cli.projects.outcome import ProjectResult
from envelope_cli.projects.reader import read_project
from envelope_cli.projects.run import ProjectRun
from envelope_cli.projects.store import Store
from envelope_cli.run import exclusive_run


class Frontend(Protocol):
    """What the command line adds to `suite`."""

    started: float  # when the time limit began, on the clock of `time.monotonic`

    def conclude(self, result: ProjectResult, store: Store | None, bind: Callable[[], bool]) -> None:
        """Show the result and its errors, and call `bind`, which says whether it wrote the dossier."""


@exclusive_run()
def suite(
    project: FilePath,
    out: FilePath | None = None,
    *,
    data: FilePath | Sequence[FilePath] = (),
    dialect: str | None = None,
    interpolation: str | None = None,
    function: str | None = None,
    fresh: bool = False,
    key: FilePath | None = None,
    timeout: float | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    frontend: Frontend | None = None,
) -> ProjectResult:
    """Decide every check of a project file. With `out`, also write one signed dossier there.

    The results that an earlier run left in `out` are reused where nothing has changed, unless `fresh` is given.
    Raises InputError for a mistake in the files or arguments. If it is in one check, the others are first decided, and
    kept for the next run.
    """
    deadline = deadline_after(timeout, frontend.started if frontend else None)
    files = [data] if isinstance(data, str | PathLike) else data
    listed = read_project(project, files, dialect=dialect, interpolation=interpolation, function=function)
    store = None if out is None else Store(Destination.prepare(out, key, "dossier"))
    run = ProjectRun(listed, store, timeout, deadline)
    result = run.decide(jobs, scheduler, fresh, progress)
    if frontend:
        frontend.conclude(result, store, run.bind)
    elif result.errors:
        first, *others = result.errors
        for other in others:
            first.add_note(str(other))
        raise first
    elif store:
        within_step(progress, len(result.checks), len(result.checks), "writing the dossier")
        run.bind()
    return result
