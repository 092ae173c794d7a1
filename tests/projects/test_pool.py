"""Checks side by side: who runs what, with how many cores, and for how long."""

import os
import time
from dataclasses import replace
from pathlib import Path

import pytest

import envelope_cli
from envelope_cli.projects import run
from envelope_cli.projects.pool import side_by_side
from tests.support.evidence import contents
from tests.support.projects import FILES, HIGH, A, write_project


def cores_for(task, workers):
    """The long task waits until it is given the cores that the others have left."""
    if task == "raises":
        raise ValueError(task)
    if task == "dies":
        os._exit(1)
    while task == "long" and workers.jobs < 2:
        workers.map(time.sleep, [0.01])
    return workers.jobs


def test_the_last_task_gets_the_idle_cores_and_a_failed_one_no_answer():
    assert dict(side_by_side(cores_for, iter(["long", "short", "raises"]), 2, 2, None)) == {"long": 2, "short": 1}
    assert list(side_by_side(cores_for, iter(["dies", "short"]), 1, 1, None)) == []


@pytest.mark.usefixtures("workplace")
def test_workers_write_the_same_dossier(monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")
    write_project(HIGH, "spec: spec.yaml, model: sub/a.txt", files=FILES | {"sub/a.txt": 'table("../t.csv", x)'})
    Path("t.csv").write_text("x,y\n0,1\n2,2\n")
    envelope_cli.suite("project.yaml", "here", jobs=1)
    monkeypatch.setattr(run.ProjectRun, "_one_by_one", lambda self, jobs, *_: jobs and pytest.fail("not answered"))
    envelope_cli.suite("project.yaml", "apart", jobs=2)
    assert contents(Path("apart")) == contents(Path("here"))


@pytest.mark.usefixtures("workplace")
def test_a_check_that_ran_out_of_time_gets_what_the_others_left(monkeypatch):
    def perform(task, *others):
        given.append(round(task.seconds / 100))
        return genuine(replace(task, seconds=0 if len(given) == 1 else None), *others)

    given, genuine = [], run.perform
    monkeypatch.setattr(run, "perform", perform)
    write_project("spec: spec.yaml, model: w.txt", A, HIGH, files=FILES | {"w.txt": "4 + sin(9*x)*cos(x^2)*0.99"})
    result = envelope_cli.suite("project.yaml", timeout=6000, jobs=1)
    assert (given, [each.verdict for each in result.checks]) == ([20, 30, 60, 60], ["pass", "pass", "fail"])
