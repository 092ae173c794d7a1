"""Long tasks side by side, one to a core. Once fewer are left than there are cores, they share out the idle ones."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import ExitStack, closing, suppress
from itertools import islice
from multiprocessing.shared_memory import SharedMemory
from typing import Any

from envelope_cli.parallel import Answer, Task, Workers, start_processes

MAX_SHARE = 255  # of cores for one task, as it is told in one byte
_share: Any = None  # in a worker: the memory with that byte, which the parent raises


def side_by_side(
    function: Callable[[Task, Workers], Answer], tasks: Iterator[Task], jobs: int, cores: int, scheduler: str | None
) -> Generator[tuple[Task, Answer], None, None]:
    """Each task with its answer, as they finish. A task is drawn only when one of the `jobs` processes is free.

    A task that raises, or whose process is lost, gets no answer. If a process is lost, no more tasks are drawn.
    """
    with ExitStack() as resources:
        share: Any = resources.enter_context(closing(SharedMemory(create=True, size=1)))
        resources.callback(share.unlink)
        share.buf[0] = 1
        executor = start_processes(jobs, resources, _receive, share)
        running: dict[Future[Answer], Task] = {}

        def fill() -> None:
            with suppress(BrokenExecutor):
                for task in islice(tasks, jobs - len(running)):
                    running[executor.submit(_run, function, task, scheduler)] = task
            share.buf[0] = min(cores // max(1, len(running)), MAX_SHARE)

        fill()
        while running:
            finished = {future: running.pop(future) for future in wait(running, return_when=FIRST_COMPLETED).done}
            fill()
            yield from ((task, future.result()) for future, task in finished.items() if not future.exception())


def _receive(share: object) -> None:
    global _share
    _share = share


def _run(function: Callable[[Task, Workers], Answer], task: Task, scheduler: str | None) -> Answer:
    with Workers(1, scheduler) if scheduler else _GrowingWorkers(_share.buf[0]) as workers:
        return function(task, workers)


class _GrowingWorkers(Workers):
    def __init__(self, jobs: int) -> None:
        super().__init__(jobs)
        self._granted = jobs

    def map(self, function: Callable[[Task], Answer], tasks: Sequence[Task]) -> list[Answer]:
        if (cores := _share.buf[0]) > self._granted:
            self.close()
            self.jobs = self._granted = cores
        return super().map(function, tasks)
