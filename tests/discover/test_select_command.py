import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import envelope_cli
from envelope_cli import InputError, parallel
from envelope_cli.discover.select import contest, trial
from tests.support.discover import X, envcert, write, write_network, write_rows, write_spec

CLAUSES = "[{id: smooth, continuous: y}, {id: rises, increasing: y}]"
MODELS = {
    "pole.txt": "2*x + 1e-9/(x - 3.1)",
    "ripple.txt": "2*x + 0.01*sin(1000*x)",
    "good.txt": "2*x + 0.1",
    "rough.txt": "2*x + 1",
    "broken.txt": "2 *",
}


@pytest.fixture(autouse=True)
def files(workplace):
    write_rows("rows.csv", "x,y", X, 2 * X)
    write_spec(clauses=CLAUSES)
    for name, text in MODELS.items():
        write(f"models/{name}", text)


def select(candidates="models", **options):
    return envelope_cli.select("spec.yaml", candidates, **{"jobs": 1} | options)


def table(selection):
    return [(entry.source, entry.verdict, *entry.failing[:1]) for entry in selection.candidates]


def test_the_most_accurate_passing_candidate_wins():
    selection = select()
    assert table(selection) == [
        ("pole.txt", "fail", "defined"),
        ("ripple.txt", "fail", "rises"),
        ("good.txt", "pass"),
        ("rough.txt", "pass"),
        ("broken.txt", "unreadable"),
    ]
    assert (selection.selected.source, selection.selected.rmse, selection.selected.complexity) == ("good.txt", 0.1, 5)
    assert sorted(path.name for path in Path().iterdir()) == ["models", "rows.csv", "spec.yaml"]


def test_the_command_writes_a_model_a_bundle_and_a_plot():
    run = envcert("select", "spec.yaml", "models", "missing.txt", "--out", "best")
    assert run.returncode == 0 and "rises: y falls" in run.stdout and "cannot read this file" in run.stdout
    assert Path("best.txt").read_text() == MODELS["good.txt"]
    assert envelope_cli.verify("best", jobs=1).bundles[0].judgement.result.passed
    assert "good.txt" in ElementTree.parse("best-front.svg").getroot().itertext()


def test_none_passes():
    run = envcert("select", "spec.yaml", "models/pole.txt", "models/ripple.txt", "--out", "best", "--json")
    document = json.loads(run.stdout)
    assert (run.returncode, document["selected"], document["in_the_way"]) == (1, None, {"defined": 1, "rises": 1})
    assert not Path("best").exists() and not Path("best.txt").exists()


def test_a_rerun_replaces_its_own_files_and_no_others():
    select("models/rough.txt", out="best")
    assert select(out="best").model_file == "best.txt" and Path("best.txt").read_text() == MODELS["good.txt"]
    write("best.txt", "edited")
    assert select(out="best").model_file == "best-2.txt" and Path("best.txt").read_text() == "edited"
    assert [path.name for path in Path().glob("*.svg")] == ["best-front.svg"]
    with pytest.raises(InputError, match="never overwritten"):
        select(save="best.txt")


@pytest.mark.parametrize(
    ("roles", "winner", "warned"),
    [
        (("train", "validation"), "rough.txt", False),
        (("validation", "train"), "good.txt", False),
        (("train", "test"), "good.txt", False),
        (("test", "train"), "rough.txt", False),
        ((None, "test"), "rough.txt", True),
    ],
)
def test_validation_data_ranks_and_test_data_is_the_last_resort(roles, winner, warned):
    files = "rows.csv", write_rows("high.csv", "x,y", X, 2 * X + 1)
    sets = ", ".join(f"{{file: {file}, role: {role}}}" for file, role in zip(files, roles, strict=True) if role)
    write_spec(clauses=CLAUSES, data=f"[{sets}]")
    selection = select(["models/good.txt", "models/rough.txt"])
    assert (selection.selected.source, "ranked on test data" in str(selection.warnings)) == (winner, warned)


def test_limits_on_accuracy_and_complexity():
    write_spec(clauses=CLAUSES, accuracy="{rmse: 0.5}")
    assert ("rough.txt", "fail", "accuracy") in table(select())
    write("models/short.txt", "2.05*x")
    selection = select(max_complexity=4)
    assert selection.selected.source == "short.txt" and ("good.txt", "fail", "complexity") in table(selection)


HALL = {
    "current": 'Complexity,Loss,Equation\n1,9.0,"x0"\n5,0.1,"plus(mult(2.0f0, x₀), 1.5f-2)"\n',
    "old": "Complexity|MSE|Equation\n1|9.0|x0\n5|0.1|plus(mult(2.0f0, x₀), 1.5f-2)\n",
    "unquoted": "Complexity,Loss,Equation\n1,9.0,x0\n5,0.1,plus(mult(2.0f0, x₀), 1.5f-2)\n",
    "spreadsheet": "\ufeffComplexity;Loss;Equation;\r\n1;9,0;x0;\r\n5;0,1;plus(mult(2.0f0, x₀), 1.5f-2);\r\n;;;\r\n",
    "with more columns": 'loss,equation,score\n9.0,x0,0\n0.1,"plus(mult(2.0f0, x₀), 1.5f-2)",3\n',
}


@pytest.mark.parametrize("text", HALL.values(), ids=HALL)
def test_a_hall_of_fame_gives_a_file_that_needs_no_dialect(text):
    selection = select(write("hall_of_fame.csv", text), save="best.txt")
    assert table(selection) == [("hall_of_fame.csv:3", "pass"), ("hall_of_fame.csv:2", "pass")]
    assert envelope_cli.check("spec.yaml", "best.txt", jobs=1).accuracy[0].rmse == selection.selected.rmse == 0.015


def test_a_misspelt_option_is_refused():
    with pytest.raises(TypeError, match="max_complexty"):
        select(max_complexty=3)


def test_too_many_candidates_are_refused():
    with pytest.raises(InputError, match="limit of 10,000 candidates"):
        select(write("hall_of_fame.csv", "Equation\n" + "x0\n" * 10_001))


def test_custom_operators():
    write("hall_of_fame.csv", "Complexity,Loss,Equation\n2,0,twice(x0)\n")
    assert "define it with --helper" in select("hall_of_fame.csv").candidates[0].reason
    helpers = ["same(a) = cond(1, a)", "twice(a) = 2*same(a)", "spare(a) = a"]
    selected = select("hall_of_fame.csv", helpers=helpers).selected
    assert selected.rmse == 0 and "spare" not in selected.formula
    with pytest.raises(InputError, match=r"--helper.*one function"):
        select("hall_of_fame.csv", helpers=["2*x"])


def test_a_producers_meanings_survive_in_the_written_file():
    write_spec(clauses="[{holds: y > -50}]")
    write("program.txt", "add(div(X0, X0), log(sub(sqrt(neg(X0)), 0.500)))")
    selection = select("program.txt", dialect="gplearn", save="best.txt")
    given = envelope_cli.check("spec.yaml", "program.txt", dialect="gplearn", jobs=1)
    assert envelope_cli.check("spec.yaml", "best.txt", jobs=1).accuracy == given.accuracy
    assert "3 decimals" in selection.warnings[0]


def test_a_network_is_saved_as_one(monkeypatch):
    assert select(write_network("net.onnx", 1), save="best.txt").model_file == "best.onnx"
    assert Path("best.onnx").read_bytes() == Path("net.onnx").read_bytes()
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(InputError, match=r"pip install .*\[onnx\]"):
        select("net.onnx")


def test_a_mistake_in_the_spec_is_not_blamed_on_the_candidates():
    write_spec(clauses="[{holds: z > 0}]")
    with pytest.raises(InputError, match=r"spec.yaml:5: "):
        select()


def test_a_full_search_goes_only_to_those_that_may_win(monkeypatch):
    searches, search = [], trial.find_certificates

    def weak(subject, *, seconds, effort):
        searches.append(effort)
        return search(subject) if effort == 1 else {}

    monkeypatch.setattr(trial, "find_certificates", weak)
    assert table(select())[2:4] == [("good.txt", "pass"), ("rough.txt", "undecided", "defined")]
    assert searches == [contest.CHEAP_EFFORT] * 4 + [1] * 3


def test_what_the_time_limit_leaves_is_said():
    selection = select(timeout=0)
    assert not selection and {entry.verdict for entry in selection.candidates} == {"skipped"}
    assert selection.warnings == ("The time ran out before 5 of the candidates were judged.",)
    assert select(timeout=600).selected.source == "good.txt"


def test_workers_start_only_for_long_work_and_change_nothing(monkeypatch):
    starts, start = [], parallel.Workers._start
    monkeypatch.setattr(parallel.Workers, "_start", lambda workers: starts.append(1) or start(workers))
    monkeypatch.setattr(parallel, "START_SECONDS", -1)
    write("models/unknown.txt", "x + z")
    monkeypatch.setattr(contest, "REPAYING_SECONDS", 1e6)
    alone = select(jobs=2)
    assert not starts
    monkeypatch.setattr(contest, "REPAYING_SECONDS", 0)
    spread = select(jobs=2)
    assert starts == [1] and spread.to_json() == alone.to_json()
    assert spread.judgement.certificates == alone.judgement.certificates


def hall(inputs, *equations, **options):
    """The formulas as read, most accurate first, where y is twice the second input."""
    write_rows("rows.csv", ",".join([*inputs, "y"]), X[::-1], X, X / 2, 2 * X)
    ranges = ", ".join(f"{name}: [0, 10]" for name in inputs)
    write("spec.yaml", f"envcert: 1\ninputs: {{{ranges}}}\noutput: y\ndata: rows.csv\nclauses: [{{continuous: y}}]\n")
    write("hall_of_fame.csv", "Complexity,Loss,Equation\n" + "".join(f"1,0.5,{each}\n" for each in equations))
    return select("hall_of_fame.csv", **options).selected


@pytest.mark.parametrize(
    ("inputs", "equations", "dialect"),
    [
        ("a b c", ["x0", "2*x1"], None),
        ("a b c", ["2*b"], None),
        ("a b c", ["2*x1"], "pysr"),
        ("a b c", ["x1", "2*x₂"], "julia"),
        ("x0 x1 x2", ["2*x1"], None),
        ("x1 x2 x3", ["x3", "2*x2"], None),
    ],
)
def test_a_table_is_read_where_its_numbering_is_certain(inputs, equations, dialect):
    assert hall(inputs.split(), *equations, dialect=dialect).rmse == 0


@pytest.mark.parametrize(
    ("inputs", "equations", "dialect", "cause"),
    [
        (
            "a b c",
            ["1.5", "x1 + x2"],
            None,
            r"csv:3: .*x1 is b if PySR wrote it but a if Symb.*pysr or --dialect julia",
        ),
        ("a b c", ["x₁"], "operon", "x₁ is b if PySR"),
        ("a b c", ["x1", "x3"], None, "--dialect julia"),
        ("a b c", ["x1", "x3"], "pysr", "the spec lacks an input, since x3 occurs"),
        ("a b c", ["x1", "x0"], "julia", "x0 is PySR's"),
        ("x1 x2 x3", ["x1 + x2"], None, "x1 is x2 if PySR"),
    ],
)
def test_a_tables_numbering_is_never_guessed(inputs, equations, dialect, cause):
    with pytest.raises(InputError, match=cause):
        hall(inputs.split(), *equations, dialect=dialect)
