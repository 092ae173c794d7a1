"""The Python interface to `init`, `select` and `fit`. Each raises InputError for a mistake in its files or options."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import TypedDict, Unpack

from envelope_cli.api import Progress, deadline_after
from envelope_cli.discover import ROUNDS
from envelope_cli.discover.fit.fitting import evolve
from envelope_cli.discover.init.draft import Draft
from envelope_cli.discover.init.inquiry import Inquiry
from envelope_cli.discover.init.layout import read_layout
from envelope_cli.discover.init.survey import Description, survey
from envelope_cli.discover.select.candidates import read_candidates
from envelope_cli.discover.select.contest import Contest
from envelope_cli.discover.select.outputs import Outputs, require_new, write_new
from envelope_cli.discover.select.selection import Selection
from envelope_cli.errors import MissingExtra
from envelope_cli.evidence.subject import FilePath, Study
from envelope_cli.formula.source import SourceFile
from envelope_cli.parallel import Workers
from envelope_cli.run import exclusive_run


@exclusive_run()
def init(
    model: FilePath,
    data: FilePath,
    *,
    inputs: Sequence[str] = (),
    output: str | Sequence[str] | None = None,
    units: Mapping[str, str] | None = None,
    dialect: str | None = None,
    interpolation: str | None = None,
    function: str | None = None,
    out: FilePath | None = None,
    timeout: float | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Description:
    """What is provably so of a model over its data's ranges, and a draft spec, which is written to a new file `out`.

    Each of `inputs` is NAME or NAME=HEADING, and so is `output`, or each in a list of them.
    """
    deadline = deadline_after(timeout)
    if out is not None:
        require_new(Path(out), "--out")
    source, table = SourceFile.read(model), SourceFile.read(data)
    outputs = [output] if output and isinstance(output, str) else output or ()
    layout = read_layout(source, table, inputs, outputs, units or {}, dialect, function)
    draft = Draft(layout, source, table, dialect, out, interpolation, function)
    with Workers(jobs) as workers:
        description = survey(Inquiry(draft, workers, deadline, progress))
    if out is not None:
        write_new(Path(out), description.spec.encode())
    return description


class Options(TypedDict, total=False):
    """What `select` and `fit` both take, with the meanings of the command line's options."""

    max_complexity: int | None
    out: FilePath | None  # the winner's bundle; its model file and a plot of the front go beside it
    save: FilePath | None  # a new file for the winner instead
    key: FilePath | None
    timeout: float | None
    jobs: int | None
    scheduler: str | None
    progress: Progress | None


def select(
    spec: FilePath | Study,
    candidates: FilePath | Sequence[FilePath],
    *,
    dialect: str | None = None,
    interpolation: str | None = None,
    function: str | None = None,
    helpers: Sequence[str] = (),
    **options: Unpack[Options],
) -> Selection:
    """The most accurate of some model files, folders and halls of fame that passes the spec.

    `helpers` define the tables' custom operators, each as `soft(x) = ...`.
    """

    def compete(contest: Contest) -> None:
        paths = [candidates] if isinstance(candidates, str | PathLike) else candidates
        contest.enter(read_candidates(paths, contest.inputs, dialect, helpers, interpolation, function))
        contest.screen(everyone=True)
        contest.prove()

    return _hold(compete, spec, options, is_long=False)


def fit(spec: FilePath | Study, *, seed: int = 0, rounds: int = ROUNDS, **options: Unpack[Options]) -> Selection:
    """Run symbolic regression on the spec's training data for at most `rounds` rounds, and select as `select` does."""
    if find_spec("pyoperon") is None:
        raise MissingExtra('fit needs an extra; in envcert\'s folder, run: pip install ".[fit]"')
    return _hold(partial(evolve, seed=seed, rounds=rounds), spec, options, is_long=True)


@exclusive_run()
def _hold(compete: Callable[[Contest], None], spec: FilePath | Study, options: Options, *, is_long: bool) -> Selection:
    """`is_long` says that the work is sure to repay the start of workers."""
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    deadline, scheduler = deadline_after(options.get("timeout")), options.get("scheduler")
    study = spec if isinstance(spec, Study) else Study.read(spec)
    outputs = Outputs.prepare(options.get("out"), options.get("key"), options.get("save"))
    with Workers(options.get("jobs"), scheduler) as workers:
        spread, limit = bool(scheduler) or (is_long and workers.jobs > 1), options.get("max_complexity")
        contest = Contest(study, workers, deadline, options.get("progress"), spread=spread, max_complexity=limit)
        compete(contest)
    return outputs.write(contest.selection())
