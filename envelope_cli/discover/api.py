"""The Python interface to `init`, `select` and `fit`. Each raises InputError for a mistake in its files or options."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TypedDict, Unpack

from envelope_cli.api import Progress, deadline_after
from envelope_cli.discover import ROUNDS
from envelope_cli.discover.fit.fitting import evolve
from envelope_cli.discover.init.arguments import laid_out
from envelope_cli.discover.init.draft import Draft, DraftClause
from envelope_cli.discover.init.inquiry import Inquiry
from envelope_cli.discover.init.survey import Description, survey
from envelope_cli.discover.select.arguments import candidates_of
from envelope_cli.discover.select.contest import Contest
from envelope_cli.discover.select.outputs import Outputs, require_new, write_new
from envelope_cli.discover.select.selection import Selection
from envelope_cli.errors import MissingExtra
from envelope_cli.evidence.display import make_displayable
from envelope_cli.evidence.subject import FilePath, Study
from envelope_cli.objects.arguments import DataLike, ModelLike, SpecLike, data_file, study_of
from envelope_cli.parallel import Workers
from envelope_cli.run import exclusive_run


@exclusive_run()
def init(
    model: ModelLike,
    data: DataLike,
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
    table = data_file(data)
    outputs = [output] if output and isinstance(output, str) else output or ()
    written, layout = laid_out(model, table, inputs, outputs, units or {}, dialect, function)
    draft = Draft(layout, written.source, table, dialect, out, interpolation, function)
    with Workers(jobs) as workers:
        inquiry = Inquiry(draft, workers, deadline, progress)
        if written.guard:
            subject = inquiry.subject([DraftClause("any", {"holds": "1 > 0"})])
            written.confirm(subject.model, subject.envelope.inputs)
        description = survey(inquiry)
    if out is not None:
        write_new(Path(out), description.spec.encode())
    return description


class Options(TypedDict, total=False):
    """What `select` and `fit` both take, with the meanings of the command line's options."""

    data: DataLike  # in place of the spec's own
    max_complexity: int | None
    out: FilePath | None  # the winner's bundle; its model file and a plot of the front go beside it
    save: FilePath | None  # a new file for the winner instead
    key: FilePath | None
    timeout: float | None
    jobs: int | None
    scheduler: str | None
    progress: Progress | None


def select(
    spec: SpecLike | Study,
    candidates: ModelLike | Sequence[ModelLike] | Mapping[str, ModelLike],
    *,
    dialect: str | None = None,
    interpolation: str | None = None,
    function: str | None = None,
    helpers: Sequence[str] = (),
    **options: Unpack[Options],
) -> Selection:
    """The most accurate of some models, folders and halls of fame that passes the spec.

    `helpers` define the tables' custom operators, each as `soft(x) = ...`.
    """

    def compete(contest: Contest) -> None:
        contest.enter(candidates_of(candidates, contest.study, dialect, helpers, interpolation, function))
        contest.screen(everyone=True)
        contest.prove()

    return _hold(compete, spec, options, is_long=False)


def fit(spec: SpecLike | Study, *, seed: int = 0, rounds: int = ROUNDS, **options: Unpack[Options]) -> Selection:
    """Run symbolic regression on the spec's training data for at most `rounds` rounds, and select as `select` does."""
    if find_spec("pyoperon") is None:
        raise MissingExtra('fit needs an extra; in envcert\'s folder, run: pip install ".[fit]"')
    return _hold(partial(evolve, seed=seed, rounds=rounds), spec, options, is_long=True)


@exclusive_run()
def _hold(compete: Callable[[Contest], None], spec: SpecLike | Study, options: Options, *, is_long: bool) -> Selection:
    """`is_long` says that the work is sure to repay the start of workers."""
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    deadline, scheduler = deadline_after(options.get("timeout")), options.get("scheduler")
    if isinstance(spec, Study) and "data" in options:
        raise TypeError("a Study has its data already")
    study = spec if isinstance(spec, Study) else study_of(spec, options.get("data"))
    outputs = Outputs.prepare(options.get("out"), options.get("key"), options.get("save"))
    with Workers(options.get("jobs"), scheduler) as workers:
        spread, limit = bool(scheduler) or (is_long and workers.jobs > 1), options.get("max_complexity")
        contest = Contest(study, workers, deadline, options.get("progress"), spread=spread, max_complexity=limit)
        compete(contest)
    if (selection := contest.selection()).judgement:
        make_displayable(selection.judgement)
    return outputs.write(selection)
