"""The Python interface to `init`, `select` and `fit`. Each raises InputError for a mistake in its files or options."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from os import PathLike
from pathlib import Path

from envelope_cli.api import Progress, deadline_after
from envelope_cli.discover import ROUNDS
from envelope_cli.discover.candidates import read_candidates
from envelope_cli.discover.contest import Contest
from envelope_cli.discover.draft import Draft
from envelope_cli.discover.fitting import evolve
from envelope_cli.discover.inquiry import Inquiry
from envelope_cli.discover.layout import read_layout
from envelope_cli.discover.outputs import Outputs, require_new, write_new
from envelope_cli.discover.selection import Selection
from envelope_cli.discover.survey import Description, Survey
from envelope_cli.errors import MissingExtra
from envelope_cli.evidence.subject import FilePath, Study
from envelope_cli.formula.source import SourceFile
from envelope_cli.parallel import Workers


def init(
    model: FilePath,
    data: FilePath,
    *,
    inputs: Sequence[str] = (),
    output: str | None = None,
    units: Mapping[str, str] | None = None,
    dialect: str | None = None,
    out: FilePath | None = None,
    timeout: float | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Description:
    """What is provably so of a model over its data's ranges, and a draft spec, which is written to a new file `out`.

    Each of `inputs`, and `output`, is NAME or NAME=HEADING.
    """
    deadline = deadline_after(timeout)
    if out is not None:
        require_new(Path(out), "--out")
    source, table = SourceFile.read(model), SourceFile.read(data)
    draft = Draft(read_layout(source, table, inputs, output, units or {}, dialect), source, table, dialect, out)
    with Workers(jobs) as workers:
        description = Survey(Inquiry(draft, workers, deadline, progress)).describe()
    if out is not None:
        write_new(Path(out), description.spec.encode())
    return description


def select(
    spec: FilePath | Study,
    candidates: FilePath | Sequence[FilePath],
    *,
    dialect: str | None = None,
    helpers: Sequence[str] = (),
    max_complexity: int | None = None,
    out: FilePath | None = None,
    key: FilePath | None = None,
    save: FilePath | None = None,
    timeout: float | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Selection:
    """The most accurate of some model files, folders and PySR tables that passes the spec.

    `helpers` define the tables' custom operators, each as `soft(x) = ...`.
    With `out`, its bundle is written there, and beside that its model file (or to `save`) and a plot of the front.
    """
    deadline, study = deadline_after(timeout), spec if isinstance(spec, Study) else Study.read(spec)
    paths = [candidates] if isinstance(candidates, str | PathLike) else candidates
    entered = read_candidates(paths, dialect, helpers)
    outputs = Outputs.prepare(out, key, save)
    with Workers(jobs, scheduler) as workers:
        contest = Contest(study, workers, deadline, progress, spread=bool(scheduler), max_complexity=max_complexity)
        contest.enter(entered)
        contest.screen(everyone=True)
        contest.prove()
    return outputs.write(contest.selection())


def fit(
    spec: FilePath | Study,
    *,
    seed: int = 0,
    rounds: int = ROUNDS,
    max_complexity: int | None = None,
    out: FilePath | None = None,
    key: FilePath | None = None,
    save: FilePath | None = None,
    timeout: float | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Selection:
    """Run symbolic regression on the spec's training data for at most `rounds` rounds, and select as `select` does."""
    if find_spec("pyoperon") is None:
        raise MissingExtra('fit needs an extra; in envcert\'s folder, run: pip install ".[fit]"')
    deadline, study = deadline_after(timeout), spec if isinstance(spec, Study) else Study.read(spec)
    outputs = Outputs.prepare(out, key, save)
    with Workers(jobs, scheduler) as workers:
        spread = bool(scheduler) or workers.jobs > 1  # even the shortest search repays workers
        contest = Contest(study, workers, deadline, progress, spread=spread, max_complexity=max_complexity)
        evolve(contest, seed, rounds)
    return outputs.write(contest.selection())
