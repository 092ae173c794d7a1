"""How long work tells of its progress."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[int, int, str], None]  # done, in all, what is being worked on


def within_step(progress: Progress | None, done: int, total: int, step: str) -> Progress | None:
    """Announce a step. The callback that this returns adds detail to the step's name, and leaves the count alone."""
    if progress is None:
        return None
    progress(done, total, step)
    return lambda _done, _total, what: progress(done, total, f"{step}: {what}")
