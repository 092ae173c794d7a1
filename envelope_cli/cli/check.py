"""`envcert check`."""

from pathlib import Path
from typing import Annotated

import typer


def check(
    spec: Path,
    model: Path,
    data: list[Path] | None = None,
    dialect: str | None = None,
    timeout: float | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    no_report: Annotated[bool, typer.Option("--no-report")] = False,
    as_json: Annotated[bool, typer.Option("--json")] = False,
) -> None:
    """Measure accuracy and decide every clause."""
    from envelope_cli import api

    result = api.check(spec, model, data=data or (), dialect=dialect, timeout=timeout, jobs=jobs, scheduler=scheduler)
    print(result.to_json(), end="")
    raise typer.Exit(result.exit_code)
