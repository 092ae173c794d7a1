import pytest

from envelope_cli.errors import InputError
from envelope_cli.evidence.subject import Study
from envelope_cli.formula.source import SourceFile

TRAIN_AND_TEST = "[{file: a/train.csv, role: train}, {file: test.csv, role: test, columns: {f: g}, outside: skip}]"


def study(entries, *files):
    spec = f"envcert: 1\ninputs: {{x: [0, 10]}}\naccuracy: {{rmse: 1}}\n{entries}\n"
    data = [SourceFile(name, b"x,f,g\n1,1,1\n9,9,9\n") for name in files]
    return Study(SourceFile("spec.yaml", spec.encode()), data, replaces_data=True)


@pytest.mark.parametrize(
    ("data", "files", "roles"),
    [
        ("[]", ["a.csv", "b.csv"], [None, None]),
        ("{file: test.csv, role: test, columns: {f: g}, outside: skip}", ["new.csv"], ["test"]),
        (TRAIN_AND_TEST, ["b/test.csv", "b/train.csv"], ["test", "train"]),
        (TRAIN_AND_TEST, ["new.csv", "train.csv"], ["test", "train"]),
        (TRAIN_AND_TEST, ["test.csv"], ["test"]),
    ],
)
def test_a_replacing_file_keeps_the_settings_of_its_data_set(data, files, roles):
    entries = study(f"data: {data}", *files).spec.data
    assert [entry.role for entry in entries] == roles
    assert all((entry.columns == {"f": "g"}) == entry.skip_outside == (entry.role == "test") for entry in entries)


@pytest.mark.parametrize(
    ("data", "files"),
    [
        (TRAIN_AND_TEST, ["new.csv"]),
        (TRAIN_AND_TEST, ["one.csv", "two.csv"]),
        ("[a.csv, {file: b.csv, columns: {f: g}}]", ["new.csv"]),
        ("{file: test.csv, role: test}", ["test.csv", "train.csv"]),
    ],
)
def test_a_file_that_may_replace_several_data_sets_is_refused(data, files):
    with pytest.raises(InputError, match=r"spec.yaml:4: cannot tell which data set --data \w+.csv replaces"):
        study(f"data: {data}", *files)


@pytest.mark.parametrize(
    "entries",
    [
        "where: f >= 0",
        "where: [x > 0, 0*f + x > 0]",
        "where: g > 0\ndefine: {g: 2*h, h: {expr: f + 1}}",
        "where: d(f, x) > 0",
        "where: f(x/2) > 0",
        "where: x < p\npoints: {p: {argmax: f}}",
    ],
)
def test_a_model_cannot_choose_its_own_rows(entries):
    with pytest.raises(InputError, match=r"spec.yaml:[45]: (this `where` uses the output f|.*circular)"):
        study(entries, "d.csv").subject(SourceFile("model.txt", b"x"))


def test_a_domain_in_the_inputs_may_equal_the_model():
    subject = study("where: g < 5\ndefine: {g: x, h: f}", "d.csv").subject(SourceFile("model.txt", b"x"))
    assert list(subject.datasets[0].inside) == [True, False]


def test_the_rows_in_the_domain_follow_each_models_nominal_parameters():
    spec = (
        "envcert: 1\ninputs: {x: [0, 1]}\nparameters: {k: {range: [0, 1]}}\nwhere: x <= k\n"
        "data: d.csv\naccuracy: {rmse: 1}"
    )
    study = Study(SourceFile("s.yaml", spec.encode()), [SourceFile("d.csv", b"x,f\n0,0\n0.2,0\n0.9,5\n")])
    subjects = [study.subject(SourceFile("m.txt", f"k = {k}\nf = k*x".encode())) for k in (0.5, 1, 0.5)]
    assert [each.datasets[0].inside.sum() for each in subjects] == [2, 3, 2]
