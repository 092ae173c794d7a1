"""One way to spread tasks: over this machine's cores, or over a Dask cluster."""

from __future__ import annotations

import gc
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, wait
from contextlib import ExitStack, suppress
from time import perf_counter, sleep
from typing import Any, Self, TypeVar

from envelope_cli.errors import InputError
from envelope_cli.run import GARBAGE_THRESHOLD

Task = TypeVar("Task")
Answer = TypeVar("Answer")

# Starting workers takes about this long, so they start once as much work has been done here and more is waiting.
START_SECONDS = 0.5
# Dask waits for ever for a lost worker. After this long without any answer, the next task is run here as well.
PATIENCE_SECONDS = 2.0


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
        self.close()

    def close(self) -> None:
        """End the workers. Local ones start again when they are needed."""
        self._executor = None
        self._resources.close()

    def map(self, function: Callable[[Task], Answer], tasks: Sequence[Task]) -> list[Answer]:
        """`function` must be importable and pure. A task that gets no answer from a worker runs again here."""
        answers: list[Answer] = []
        while len(answers) < len(tasks):
            waiting = tasks[len(answers) :]
            if self._executor is None and self.jobs > 1 and len(waiting) > 1 and self._spent > START_SECONDS:
                self._executor = self._start()
            if self._executor is not None and len(waiting) > 1:
                answers += self._spread(self._executor, function, waiting)
            else:
                start = perf_counter()
                answers.append(function(waiting[0]))
                self._spent += perf_counter() - start if len(tasks) > 1 else 0
        return answers

    def _spread(
        self, executor: Executor, function: Callable[[Task], Answer], tasks: Sequence[Task]
    ) -> Iterator[Answer]:
        """The answers, or the first few if the workers are lost. The rest of the run then stays in this process."""
        try:
            futures = [executor.submit(function, task) for task in tasks]
        except Exception:  # Dask has no one class for a closed connection
            self._executor, self.jobs = None, 1
            return
        for task, future in zip(tasks, futures, strict=True):
            answered = self._wait_for(future, futures)
            succeeded = future.done() and not future.cancelled() and not future.exception()
            yield future.result() if succeeded else function(task)  # which raises a genuine error again
            if not future.done() and _count_done(futures) == answered:
                self._executor, self.jobs = None, 1
                return

    def _wait_for(self, future: Future[Answer], futures: Sequence[Future[Answer]]) -> int:
        """Wait as long as any of the tasks gets an answer. Returns how many had one when the cluster fell silent."""
        answered = -1
        while not future.done() and (done := _count_done(futures)) > answered:
            answered = done
            wait([future], PATIENCE_SECONDS if self._scheduler else None)
        return answered

    def _start(self) -> Executor:
        return start_processes(self.jobs, self._resources)

    def _connect(self, address: str) -> Executor:
        try:
            from distributed import Client
        except ImportError:
            raise InputError('--scheduler needs Dask. In the envcert folder, run: pip install ".[dask]"') from None
        connect: Any = Client
        try:
            client = connect(address, timeout=10, set_as_default=False)
        except (OSError, ValueError):
            raise InputError(f"no Dask scheduler answers at {address}. Start one, or leave out --scheduler") from None
        self._resources.callback(_disconnect, client)
        if not client.nthreads() or max(client.nthreads().values()) > 1:
            self._resources.close()
            raise InputError(
                f"the cluster at {address} needs workers with one thread each, because Arb's precision is global. "
                "Start them with: dask worker ADDRESS --nworkers N --nthreads 1"
            )
        self.jobs = len(client.nthreads())
        executor: Executor = client.get_executor(pure=False)
        return executor


def start_processes(
    jobs: int, resources: ExitStack, prepare: Callable[..., None] | None = None, *given: object
) -> Executor:
    """Local workers, which are killed when `resources` closes. Each first calls `prepare` with what is `given`."""
    from loky import ProcessPoolExecutor

    single_threaded = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1")
    executor: Any = ProcessPoolExecutor(
        jobs, initializer=_serve_parent, initargs=(os.getpid(), prepare, given), env=single_threaded
    )
    resources.callback(executor.shutdown, kill_workers=True)
    started: Executor = executor
    return started


def _count_done(futures: Sequence[Future[Answer]]) -> int:
    return sum(future.done() for future in futures)


def _disconnect(client: Any) -> None:
    """Closing fails if the scheduler is lost, and Dask logs a traceback. The results do not depend on it."""
    import logging

    disabled = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with suppress(OSError):
            client.close(timeout=PATIENCE_SECONDS)
    finally:
        logging.disable(disabled)


def _serve_parent(parent: int, prepare: Callable[..., None] | None, given: Sequence[object]) -> None:
    """A worker leaves Ctrl-C to its parent, and ends when the parent does, even if that was killed."""
    import signal
    from threading import Thread

    def watch() -> None:
        while os.getppid() == parent:
            sleep(0.2)
        os._exit(1)

    gc.set_threshold(GARBAGE_THRESHOLD)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # elsewhere a launcher may stand between the two, and an orphan keeps its parent's number
        Thread(target=watch, daemon=True).start()
    if prepare:
        prepare(*given)
