"""Runs in different threads take turns, and a run leaves nothing behind."""

import gc
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
from flint import ctx

from envelope_cli import InputError, check
from envelope_cli.api import evaluate
from envelope_cli.evidence.subject import Study
from envelope_cli.formula.source import SourceFile
from envelope_cli.run import GARBAGE_THRESHOLD, exclusive_run

SPEC = "envcert: 1\ninputs: {x: [0, pi]}\nclauses:\n  - holds: f < 1.5\n  - count: {of: f, maxima: 1}\n"


def test_no_other_check_runs_while_one_is_under_way(tmp_path):
    (tmp_path / "spec.yaml").write_text(SPEC)
    turns, precision, interval = [], ctx.prec, sys.getswitchinterval()

    def run(number):
        model = SourceFile("model.txt", f"sin(x) + exp(-x)/{number}".encode())
        return check(tmp_path / "spec.yaml", model, jobs=1, progress=lambda *_: turns.append(number))

    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(run, range(2, 6)))
    finally:
        sys.setswitchinterval(interval)
    assert turns == sorted(turns, key=turns.index)
    assert results == [run(number) for number in range(2, 6)]
    assert ctx.prec == precision


def test_a_model_does_not_outlive_its_check():
    subject = Study(SourceFile("spec.yaml", SPEC.encode())).subject(SourceFile("model.txt", b"sin(x) + exp(-x)/1234"))
    assert evaluate(subject).result
    model = weakref.ref(subject.model.term.value)
    del subject
    gc.collect()
    assert model() is None


def test_a_run_leaves_the_garbage_collector_as_it_found_it():
    before = gc.get_threshold()
    with pytest.raises(InputError), exclusive_run():
        with exclusive_run():
            pass
        assert gc.get_threshold()[0] == GARBAGE_THRESHOLD > before[0]
        raise InputError("a mistake")
    assert gc.get_threshold() == before
