"""A record behaves as a frozen dataclass does."""

import pickle
from dataclasses import FrozenInstanceError, dataclass, field, replace
from itertools import combinations, product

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


def test_records_take_the_arguments_that_dataclasses_take():
    def outcomes(decorator):
        @decorator
        class Example:
            first: int
            second: int = 2
            named: int = field(default=3, kw_only=True)
            last: list = field(default_factory=list)
            derived: int = field(init=False)

            def __post_init__(self):
                object.__setattr__(self, "derived", self.first + self.second)

        assert Example(1).last is not Example(1).last
        for count, size in product(range(5), range(3)):
            for names in combinations(["first", "second", "named", "last", "derived", "other"], size):
                try:
                    yield list(vars(Example(*range(count), **dict.fromkeys(names, 9))).items())
                except TypeError:
                    yield None

    ours = list(outcomes(record))
    assert ours == list(outcomes(dataclass(frozen=True))) and any(ours) and None in ours


def test_a_record_is_copied_but_never_changed():
    outcome = Outcome(True)
    with pytest.raises(FrozenInstanceError):
        outcome.holds = False
    assert pickle.loads(pickle.dumps(outcome)) == outcome != replace(outcome, holds=False)


def test_a_method_that_would_be_lost_is_refused():
    with pytest.raises(TypeError, match="__repr__"):
        record(type("Own", (), {"__repr__": lambda self: "own"}))
