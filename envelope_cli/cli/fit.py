"""`envcert fit`."""

from typing import Annotated

from typer import Option

from envelope_cli.cli import options
from envelope_cli.cli.select import MaxComplexity, Out, Save, Spec, bundle_folder, finish
from envelope_cli.discover import ROUNDS


def fit(
    spec: Spec,
    data: options.Data = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="The same seed gives the same search.")] = 0,
    rounds: Annotated[int, Option(metavar="N", min=1, help="The budget: at most N rounds of regression.")] = ROUNDS,
    max_complexity: MaxComplexity = None,
    out: Out = None,
    save: Save = None,
    no_report: options.NoReport = False,
    as_json: options.Json = False,
    key: options.Key = None,
    timeout: options.Timeout = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Run symbolic regression on the spec's training data, and write the best passing formula with its bundle."""
    from envelope_cli.cli import terminal
    from envelope_cli.discover import api
    from envelope_cli.discover.select.selection import front
    from envelope_cli.evidence.subject import Study

    study = Study.read(spec, data or ())
    with terminal.progress_bar() as progress:
        selection = api.fit(
            study,
            seed=seed,
            rounds=rounds,
            max_complexity=max_complexity,
            out=bundle_folder(study, out, no_report, "fitted"),
            key=key,
            save=save,
            timeout=timeout,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    notable = [selection.selected, *front([entry for entry in selection.candidates if entry.verdict != "skipped"])]
    shown = [entry for entry in selection.candidates if entry in notable] or selection.candidates[:1]
    advice = "Try more --rounds or another --seed, and check that the data itself obeys those clauses."
    finish(study, selection, shown, as_json, advice)
