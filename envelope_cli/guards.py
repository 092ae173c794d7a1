"""Guards: refusals of input that can be read, but may not say what its author meant.

A new check is refused. Evidence of an earlier release may be older than the guard, and its owner cannot edit it. There
the plain reading stands, and the refusal is reported as a doubt. Text that has a new meaning is read with it, and
the change is reported.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, TypeVar

from envelope_cli.errors import InputError, VerificationError
from envelope_cli.run import clear_caches

Read = TypeVar("Read")


class _Attempt(NamedTuple):
    waived: Collection[str]  # readings
    raised: list[tuple[BaseException, str]]  # each error with its reading


_attempt: ContextVar[_Attempt | None] = ContextVar("attempt", default=None)
_changes: ContextVar[tuple[str, dict[str, None]] | None] = ContextVar("changes", default=None)


def refuse(error: Exception, *, reading: str) -> None:
    """Raise the error, unless `read_with_doubts` has waived this reading.

    `reading` says what the caller takes the input to mean if this returns. It is reported once, so it must be true of
    every place where it is given. A function that calls this may be cached only by `run_cache`.
    """
    if is_waived(reading):
        return
    if (attempt := _attempt.get()) is not None:
        attempt.raised.append((error, reading))
    raise error


def is_waived(reading: str) -> bool:
    """For a reading that reaches beyond the place of its guard."""
    return (attempt := _attempt.get()) is not None and reading in attempt.waived


def read_with_doubts(read: Callable[[], Read]) -> tuple[Read, tuple[str, ...]]:
    """What `read` gives past its guards, and a text for each reading that it took there.

    It starts again after each refusal. So a doubt has the very words and place that a new check gives, and a guard
    whose error the readers handle themselves acts as it does there. If `read` fails for another cause, the error
    has the readings as its notes.
    """
    doubts: dict[str, str] = {}
    while True:
        token = _attempt.set(attempt := _Attempt(doubts, []))
        clear_caches()
        try:
            return read(), tuple(doubts.values())
        except (InputError, VerificationError) as error:
            if (reading := _reading_behind(error, attempt)) is None:
                for each in doubts:
                    error.add_note(each)
                raise
            doubts[reading] = f"The verdicts assume that {reading}. A new check is refused: {error}"
        finally:
            _attempt.reset(token)
            clear_caches()  # so that nothing else is read past a guard


def _reading_behind(error: BaseException | None, attempt: _Attempt) -> str | None:
    """Readers raise an error again, with its place added."""
    readings = dict(attempt.raised)
    while error is not None and error not in readings:
        error = error.__context__
    return None if error is None else readings[error]


def note_change(change: str, *, releases: Collection[str]) -> None:
    """Say that these releases read the text at hand otherwise. It is heard within `read_with_doubts`."""
    if (noting := _changes.get()) is not None and noting[0] in releases:
        release, changes = noting
        changes[f"This release reads the inputs otherwise than {release} did: {change}."] = None


@contextmanager
def changes_since(release: str) -> Iterator[Collection[str]]:
    """Collects the changes that concern this release."""
    changes: dict[str, None] = {}
    token = _changes.set((release, changes))
    try:
        yield changes
    finally:
        _changes.reset(token)
