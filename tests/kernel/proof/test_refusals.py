"""The reader and the checker say what is wrong with a certificate, and hide no fault of the kernel."""

import json
from functools import cache
from unittest.mock import patch

import pytest

from envelope_cli.kernel.proof import tree
from envelope_cli.kernel.proof.certificate import Malformed, loads
from envelope_cli.kernel.proof.prover import Goal
from envelope_cli.records import record
from tests.support.proving import check, search
from tests.support.twins import twin


@cache
def genuine():
    case = twin("bound", True)
    return case, search(case, 0.1)


def changed(change):
    """The text after `change(document, cover)`, where `cover` is the clause's own cover step, and that step's key."""
    document = json.loads(genuine()[1]["clause-1"])
    (direct,) = (step for step in document["steps"].values() if step["rule"] == "direct")
    key = next(key for key in direct["premises"] if document["steps"][key]["rule"] == "cover")
    change(document, document["steps"][key])
    return json.dumps(document), key


def refusal(text):
    case, certificates = genuine()
    findings = check(case, {**certificates, "clause-1": text})
    assert findings.clauses["c1"].verdict == "undecided"
    return findings.replays["clause-1"].refusal


def boxes(**fields):
    return lambda _, cover: cover["parameters"]["subdivision"].update(fields)


@pytest.mark.parametrize(
    ("change", "place"),
    [
        (lambda document, _: document.update(format=1), "format"),
        (lambda document, _: document.update(extra=1), "certificate"),
        (lambda document, _: document.update(nodes=[["sin", [0]]]), "nodes.0.1.0"),
        (lambda document, _: document.update(nodes=[["const", [], "1/0"]]), "nodes.0.0"),
        (lambda document, _: document.update(nodes=[["pi", []], ["max", [0]]]), "nodes.1"),
        (lambda document, _: document.update(stuck={"cause": "luck"}), "stuck.cause"),
        (lambda _, cover: cover.update(goal="SignClaim"), "KEY.goal"),
        (lambda _, cover: cover.update(rule="guess"), "KEY.rule"),
        (lambda _, cover: cover.update(parameters={}), "KEY.parameters"),
        (lambda _, cover: cover["parameters"].update(trust=True), "KEY.parameters"),
        (boxes(bits=53.0), "KEY.parameters.subdivision.bits"),
        (boxes(order=True), "KEY.parameters.subdivision.order"),
        (boxes(holes=[[[0.0, float("inf")]]]), "KEY.parameters.subdivision.holes.0.0.1"),
        (boxes(holes=[[[0.0]]]), "KEY.parameters.subdivision.holes.0.0"),
    ],
)
def test_the_reader_names_the_place(change, place):
    text, key = changed(change)
    assert refusal(text).place == place.replace("KEY", f"steps.{key}")


def test_a_repeated_field_is_refused():
    with pytest.raises(Malformed):
        loads(genuine()[1]["clause-1"].replace('"format": 2', '"format": 2, "format": 2'))


def test_a_genuine_certificate_has_no_refusal():
    assert {replay.refusal for replay in check(*genuine()).replays.values()} == {None}


def test_the_checker_names_the_step_and_the_premise():
    text, key = changed(boxes(holes=[[[1.0, 0.0], [0.0, 1.0]]]))
    assert refusal(text) == (key, "sign", "cover", "hole-is-box")


def test_the_innermost_refusal_is_given():
    text, _ = changed(lambda document, cover: document["steps"].pop(cover["premises"][0]))
    assert refusal(text)[1:] == ("covered", "", "step-present")


def test_a_damaged_tree_is_refused_for_its_box():
    text, _ = changed(boxes(tree=tree.pack([bytes([tree.HOLDS])])))
    assert refusal(text)[1:] == ("covered", "enclosures", "box-settled")


def test_an_exception_in_a_rule_is_a_fault():
    case, certificates = genuine()
    with patch("envelope_cli.kernel.rules.boxes.cover.hole_spans", side_effect=IndexError), pytest.raises(IndexError):
        check(case, certificates)


def test_a_key_depends_on_no_python_name_and_on_no_added_default():
    with patch.dict(Goal.kinds):

        @record
        class Before(Goal[None], tag="example"):
            name: str

        del Goal.kinds["example"]

        @record
        class After(Goal[None], tag="example"):
            renamed: str
            first: int = 1
            second: int = 1

    assert Before("x").key == After("x").key
    assert len({After("x").digest, After("y").digest, After("x", 2, 1).digest, After("x", 1, 2).digest}) == 4
