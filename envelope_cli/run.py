"""A run: one call of the Python interface, with the process's arithmetic and caches to itself.

Arb's working precision is global to the process, and an enclosure is sound only if it stays as it was set. So runs in
different threads take turns.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from threading import RLock
from typing import TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., object])

_turn = RLock()
_depth = 0
_clear_caches: list[Callable[[], None]] = []


@contextmanager
def exclusive_run() -> Iterator[None]:
    """A context or decorator. One inside another is part of the outer run."""
    global _depth
    with _turn:
        _depth += 1
        try:
            yield
        finally:
            _depth -= 1
            if not _depth:
                for clear in _clear_caches:
                    clear()


def run_cache(size: int) -> Callable[[Function], Function]:
    """Remember a pure function's latest results until the run ends, so that no model outlives its check."""

    def cache(function: Function) -> Function:
        cached = lru_cache(size)(function)
        _clear_caches.append(cached.cache_clear)
        return cast(Function, cached)

    return cache
