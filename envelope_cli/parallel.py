"""One way to spread tasks: over this machine's cores, or over a Dask cluster."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Executor
from contextlib import ExitStack
from time import perf_counter
from typing import Any, Self, TypeVar

from envelope_cli.errors import InputError

Task = TypeVar("Task")
Answer = TypeVar("Answer")

# Starting workers takes about this long, so they start once as much work has been done here and more is waiting.
START_SECONDS = 0.5


class Workers:
    """Maps a function over tasks. The answers, and their order, never depend on where the tasks ran."""

    def __init__(self, jobs: int | None = None, scheduler: str | None = None) -> None:
        self.jobs = jobs or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
        self._scheduler = scheduler
        self._resources = ExitStack()
        self._executor: Executor | None = None
        self._spent = 0.0

    def __enter__(self) -> Self:
        if self._scheduler:
            self._executor = self._connect(self._scheduler)
        return self

    def __exit__(self, *failure: object) -> None:
        self._executor = None
        self._resources.close()

    def map(self, function: Callable[[Task], Answer], tasks: Sequence[Task]) -> list[Answer]:
        """`function` must be importable and pure. A task whose worker is lost runs again here."""
        answers: list[Answer] = []
        while len(answers) < len(tasks):
            waiting = tasks[len(answers) :]
            if self._executor is None and self.jobs > 1 and len(waiting) > 1 and self._spent > START_SECONDS:
                self._executor = self._start()
            if self._executor is not None and len(waiting) > 1:
                return answers + self._spread(self._executor, function, waiting)
            start = perf_counter()
            answers.append(function(waiting[0]))
            self._spent += perf_counter() - start if len(tasks) > 1 else 0
        return answers

    def _spread(self, executor: Executor, function: Callable[[Task], Answer], tasks: Sequence[Task]) -> list[Answer]:
        try:
            futures = [executor.submit(function, task) for task in tasks]
        except BrokenExecutor:
            return [function(task) for task in tasks]
        # A genuine error is raised again by the second run.
        return [
            function(task) if future.cancelled() or future.exception() else future.result()
            for task, future in zip(tasks, futures, strict=True)
        ]

    def _start(self) -> Executor:
        from loky import ProcessPoolExecutor

        single_threaded = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1")
        executor: Any = ProcessPoolExecutor(self.jobs, initializer=_ignore_interrupts, env=single_threaded)
        self._resources.callback(executor.shutdown, kill_workers=True)
        started: Executor = executor
        return started

    def _connect(self, address: str) -> Executor:
        try:
            from distributed import Client
        except ImportError:
            raise InputError('--scheduler needs Dask. In the envcert folder, run: pip install ".[dask]"') from None
        connect: Any = Client
        try:
            client = self._resources.enter_context(connect(address, timeout=10, set_as_default=False))
        except (OSError, ValueError):
            raise InputError(f"no Dask scheduler answers at {address}. Start one, or leave out --scheduler") from None
        if not client.nthreads() or max(client.nthreads().values()) > 1:
            self._resources.close()
            raise InputError(
                f"the cluster at {address} needs workers with one thread each, because Arb's precision is global. "
                "Start them with: dask worker ADDRESS --nworkers N --nthreads 1"
            )
        self.jobs = len(client.nthreads())
        executor: Executor = client.get_executor(pure=False)
        return executor


def _ignore_interrupts() -> None:
    import signal

    signal.signal(signal.SIGINT, signal.SIG_IGN)
