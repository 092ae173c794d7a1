"""Results do not depend on where the tasks run, and a lost worker proves nothing."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import dask
import pytest
from distributed import LocalCluster

from envelope_cli import InputError, check, parallel
from envelope_cli.api import evaluate
from envelope_cli.evidence.judgement import judge
from envelope_cli.evidence.subject import Study
from envelope_cli.formula.source import SourceFile
from envelope_cli.kernel.rules.boxes import cover
from envelope_cli.parallel import Workers
from envelope_cli.search import bisection

MODEL = SourceFile("model.txt", b"sin(3*x)*cos(2*y) + x*y/5")
CLAUSES = [
    {"holds": "f < 1.65"},
    {"holds": "f > -1"},
    {"increasing": "f", "along": "x", "over": {"x": [0, 0.4], "y": [0, 0.6]}},
    {"convex": "f", "along": "y"},
    {"holds": "f(top) > 1"},
]
SPEC = json.dumps(
    {"envcert": 1, "inputs": {"x": [0, 2], "y": [0, 2]}, "points": {"top": {"argmax": "f"}}, "clauses": CLAUSES}
)


@pytest.fixture
def subject(monkeypatch):
    """With tasks so small that even this model is spread."""
    monkeypatch.setattr(parallel, "START_SECONDS", -1)
    monkeypatch.setattr(bisection, "CHUNK", 16)
    monkeypatch.setattr(cover, "CHUNK", 16)
    return Study(SourceFile("spec.yaml", SPEC.encode())).subject(MODEL)


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as started:
        yield started


def outcome(subject, workers):
    with workers:
        judgement = evaluate(subject, workers=workers)
    return judgement.certificates, judgement.result


def test_processes_give_the_same_certificates(subject):
    alone = outcome(subject, Workers(1))
    assert [clause.verdict for clause in alone[1].clauses] == ["proved", "refuted", "proved", "refuted", "proved"]
    assert outcome(subject, Workers(2)) == alone


def test_a_cluster_gives_the_same_certificates(subject, cluster):
    before = cluster.scheduler.n_tasks
    assert outcome(subject, Workers(scheduler=cluster.scheduler_address)) == outcome(subject, Workers(1))
    assert cluster.scheduler.n_tasks - before >= len(CLAUSES)


def dies_away_from_home(task):
    home, number = task
    if os.getpid() != home and number == 1:
        os._exit(1)
    return number


def test_the_task_of_a_lost_process_runs_again(subject):
    with Workers(2) as workers:
        for _ in range(2):
            assert workers.map(dies_away_from_home, [(os.getpid(), number) for number in range(4)]) == [0, 1, 2, 3]


def test_the_task_of_a_lost_cluster_worker_runs_again(cluster, monkeypatch):
    monkeypatch.setattr(cluster.scheduler, "allowed_failures", 0)
    home = os.getpid()
    with Workers(scheduler=cluster.scheduler_address) as workers:
        assert workers.map(lambda n: n if os.getpid() == home or n else os._exit(1), range(3)) == [0, 1, 2]


@pytest.mark.parametrize("lost", ["workers", "scheduler"])
def test_a_run_goes_on_without_its_cluster(lost, monkeypatch):
    monkeypatch.setattr(parallel, "PATIENCE_SECONDS", 0.2)
    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, **options) as small,
        Workers(scheduler=small.scheduler_address) as workers,
    ):
        assert workers.map(abs, [-1, -2]) == [1, 2]
        small.sync(small.workers[0].close)
        if lost == "scheduler":
            small.sync(small.scheduler.close)
        for _ in range(2):
            assert workers.map(abs, [-3, -4, -5]) == [3, 4, 5]
        if lost == "scheduler":  # or closing the cluster would wait 30 s for it
            monkeypatch.setitem(dask.config.get("distributed.comm.timeouts"), "connect", "0.2s")


ORPHANS = """
import os, signal, time
from envelope_cli import parallel
parallel.START_SECONDS = -1
with parallel.Workers(2) as workers:
    workers.map(abs, [1, 2])
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_workers_end_with_a_killed_parent():
    """The pipes close only when every process that holds them has ended."""
    assert subprocess.run([sys.executable, "-c", ORPHANS], capture_output=True, timeout=60).returncode == -9


class Forgetful:
    """Loses the last answer."""

    def map(self, function, tasks):
        return [function(task) for task in tasks[:-1]]


def test_a_missing_answer_proves_nothing(subject):
    only_the_bound = replace(subject, envelope=replace(subject.envelope, points=()))
    certificates = evaluate(subject).certificates
    assert judge(only_the_bound, certificates).result.clauses[0].verdict == "proved"
    assert judge(only_the_bound, certificates, workers=Forgetful()).result.clauses[0].verdict == "undecided"


def test_threaded_workers_are_refused(tmp_path):
    (tmp_path / "spec.yaml").write_text(SPEC)
    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, **options) as threaded,
        pytest.raises(InputError, match="one thread each"),
    ):
        check(tmp_path / "spec.yaml", MODEL, scheduler=threaded.scheduler_address)
