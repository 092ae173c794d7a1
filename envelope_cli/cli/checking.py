"""What `check`, `export` and `suite` share: their options, the clock of the time limit, and the progress bar."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import wraps
from inspect import signature
from time import monotonic, process_time
from typing import Any, TypeVar

from envelope_cli.cli import options

Outcome = TypeVar("Outcome")


@dataclass
class CheckOptions:
    data: options.Data = None
    dialect: options.Dialect = None
    interpolation: options.Interpolation = None
    function: options.Function = None
    as_json: options.Json = False
    junit: options.Junit = None
    key: options.Key = None
    timeout: options.Timeout = None
    jobs: options.Jobs = None
    scheduler: options.Scheduler = None


def with_check_options(command: Callable[..., None]) -> Callable[..., None]:
    """Have typer see each field of CheckOptions in place of the command's first parameter, which gets them as one."""
    own, shared = signature(command, eval_str=True), signature(CheckOptions, eval_str=True).parameters
    parameters = [*list(own.parameters.values())[1:], *shared.values()]

    @wraps(command)
    def gathered(**given: Any) -> None:
        command(CheckOptions(**{name: given.pop(name) for name in shared}), **given)

    vars(gathered)["__signature__"] = own.replace(parameters=parameters)
    gathered.__annotations__ = {each.name: each.annotation for each in parameters}
    return gathered


class Command:
    """The command line's part in a function of the Python interface, which knows it as its `frontend`."""

    def __init__(self, options: CheckOptions) -> None:
        self.options = options
        self.started = monotonic() - process_time()
        self.progress_bar = ExitStack()  # to be closed before anything is printed

    def call(self, function: Callable[..., Outcome], *arguments: object, **keywords: object) -> Outcome:
        from envelope_cli.cli import terminal

        given = {name: value for name, value in vars(self.options).items() if value is not None}
        del given["as_json"]
        given.pop("junit", None)
        with self.progress_bar:
            progress = self.progress_bar.enter_context(terminal.progress_bar())
            return function(*arguments, **keywords, **given, progress=progress, frontend=self)
