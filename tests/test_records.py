"""A record behaves as a frozen dataclass does."""

import pickle
from dataclasses import FrozenInstanceError, dataclass, field, replace
from itertools import product

import pytest

from envelope_cli.kernel.proof.prover import Outcome
from envelope_cli.records import record


def examples(decorator, **options):
    @decorator(**options)
    class Empty:
        pass

    @decorator(**options)
    class Single(Empty):
        first: object = 0

    @decorator(**options)
    class Pair(Single):
        second: object = 0
        note: str = field(default="", compare=False)
        secret: str = field(default="", repr=False)

    @decorator(**options)
    class Twin(Pair):
        pass

    pairs = [kind(first=a, second=b) for kind in (Pair, Twin) for a, b in product((0, 1.0, 1), repeat=2)]
    singles = [Single(first=value) for value in (0, 0, (0,), *[float("nan")] * 2)]
    return [Empty(), Empty(), *singles, *pairs, Pair(note="a"), Pair(secret="b"), (0, 0), None]


@pytest.mark.parametrize("options", [{}, {"eq": False}, {"kw_only": True}])
def test_records_compare_hash_and_show_as_dataclasses_do(options):
    ours, theirs = examples(record, **options), examples(dataclass, frozen=True, **options)
    assert list(map(repr, ours)) == list(map(repr, theirs))
    assert [a == b for a, b in product(ours, repeat=2)] == [a == b for a, b in product(theirs, repeat=2)]
    assert [ours.index(each) for each in dict.fromkeys(ours)] == [theirs.index(each) for each in dict.fromkeys(theirs)]


def test_a_record_is_copied_but_never_changed():
    outcome = Outcome(True)
    with pytest.raises(FrozenInstanceError):
        outcome.holds = False
    assert pickle.loads(pickle.dumps(outcome)) == outcome != replace(outcome, holds=False)


def test_a_method_that_would_be_lost_is_refused():
    with pytest.raises(TypeError, match="__repr__"):
        record(type("Own", (), {"__repr__": lambda self: "own"}))
