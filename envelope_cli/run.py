"""A run: one call of the Python interface, with the process's arithmetic and caches to itself.

Arb's working precision is global to the process, and an enclosure is sound only if it stays as it was set. So runs in
different threads take turns.
"""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from threading import RLock
from typing import TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., object])

# New objects between two looks for garbage. Most live to the end of the run, so looking often is time lost.
GARBAGE_THRESHOLD = 250_000

_turn = RLock()
_depth = 0
_clear_caches: list[Callable[[], None]] = []


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """The caller's own setting of the garbage collector holds again afterwards."""
    before = gc.get_threshold()[0]
    if not 0 < before < GARBAGE_THRESHOLD:
        yield
        return
    gc.set_threshold(GARBAGE_THRESHOLD)
    try:
        yield
    finally:
        gc.set_threshold(before)


@contextmanager
def exclusive_run() -> Iterator[None]:
    """A context or decorator. One inside another is part of the outer run."""
    global _depth
    with _turn, collecting_seldom():
        _depth += 1
        try:
            yield
        finally:
            _depth -= 1
            if not _depth:
                clear_caches()


def clear_caches() -> None:
    for clear in _clear_caches:
        clear()


def run_cache(size: int) -> Callable[[Function], Function]:
    """Remember a pure function's latest results until the run ends, so that no model outlives its check."""

    def cache(function: Function) -> Function:
        cached = lru_cache(size)(function)
        _clear_caches.append(cached.cache_clear)
        return cast(Function, cached)

    return cache
