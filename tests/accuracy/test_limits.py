"""Each kind of limit, against rational arithmetic, NumPy's percentiles and SciPy's beta distribution."""

import json
import random
from fractions import Fraction

import jsonschema
import numpy as np
import pytest
import yaml
from scipy.stats import beta

import envelope_cli
from envelope_cli.cli.terminal import describe
from envelope_cli.errors import InputError
from envelope_cli.evidence.judgement import accuracy_of
from envelope_cli.report.ci import cases
from envelope_cli.spec.schema import json_schema

HAIR = Fraction(1, 10**40)
TEST = "{file: d0.csv, role: test}"
BOUND = "{exceedance: {error: 0.5, share: 10%, confidence: 90%}}"


def csv(rows, header="x,f"):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


def with_errors(errors, start=1):
    """Rows for the model x."""
    return csv((f"{at / 100:.2f}", f"{at / 100 - error:.4f}") for at, error in enumerate(errors, start))


def oracle(metric, errors, measured, floor):
    """The metric, or for a root mean square its square."""
    if "relative" in metric:
        errors = [error / max(abs(each), floor) for error, each in zip(errors, measured, strict=True)]
    sizes, kind = sorted(map(abs, errors)), metric.partition("_")[0]
    if kind[0] == "p":
        return next(size for at, size in enumerate(sizes) if 100 * at >= Fraction(kind[1:]) * (len(sizes) - 1))
    terms = {"bias": errors, "mean": sizes, "max": sizes[-1:]}.get(kind, [size**2 for size in sizes])
    return sum(terms) / len(terms)


@pytest.mark.parametrize(
    "metric",
    ["bias", "mean_abs_error", "max_error", "p50_error", "p97.5_error", "rmse"]
    + [f"{kind}_relative_error" for kind in ("max", "mean", "p90", "rms")],
)
def test_metrics_on_regions_agree_with_rational_arithmetic(accuracy, metric):
    generator, is_relative = random.Random(metric), "relative" in metric
    for _ in range(4):
        rows = [(generator.randint(0, 100) / 10, f"{generator.gauss(0, 4):.1f}7") for _ in range(41)]
        (start, _), (end, _) = sorted(rows)[3], sorted(rows)[-5]
        floor = Fraction(generator.choice([0, 2]))
        chosen = [(Fraction(str(x)), Fraction(f)) for x, f in rows if start <= x < end]
        errors, measured = [(x**2 - 30) / (x + 7) - f for x, f in chosen], [f for _, f in chosen]
        exact = oracle(metric, errors, measured, floor)
        power = "^(1/2)" if "rms" in metric else ""
        typed = [f"(({abs(exact) + shift}){power})" for shift in (0, -HAIR, Fraction(1, 1000), -abs(exact) / 1000)]
        for limit, verdict in zip(typed, ("met", "missed", "met", "missed"), strict=True):
            limit = f"100*{limit}%, relative_floor: {floor}" if is_relative else limit
            entry = f"{{{metric}: {limit}, over: {{x: [{start}, 10]}}, where: x < {end}}}"
            [found] = accuracy("(x^2 - 30)/(x + 7)", csv(rows), accuracy=entry).limits
            assert (found.verdict, found.rows) == (verdict, len(chosen))
            figure = found.relative_error if is_relative else found.error
            assert figure == pytest.approx(float(exact) ** 0.5 if power else float(exact), rel=1e-8)


@pytest.mark.parametrize("count", [1, 2, 19, 20, 21, 100])
def test_a_percentile_is_never_below_that_of_numpy(accuracy, count):
    errors = [at / 100 * (-1) ** at for at in range(1, count + 1)]
    found = accuracy("x", with_errors(errors), accuracy="{p50_error: 9, p55_error: 9, p95_error: 9, p100_error: 9}")
    figures, sizes = [limit.error for limit in found.limits], np.abs(errors)
    assert figures == np.percentile(sizes, [50, 55, 95, 100], method="higher").tolist()
    assert (figures >= np.percentile(sizes, [50, 55, 95, 100])).all()


def test_errors_that_cancel_have_no_bias(accuracy):
    found = accuracy("x", with_errors([0.1, 0.2, -0.3]), accuracy="{bias: 0, mean_abs_error: 0.1}")
    assert [(limit.verdict, limit.error) for limit in found.limits] == [("met", 0), ("missed", 0.2)]
    found = accuracy("x", with_errors([-0.1, -0.2]), accuracy="{bias: 0.1}")
    assert found.reason == "the bias is -0.15, in size above the limit of 0.1"


def test_a_percentage_on_a_region_is_of_the_mean_there(accuracy):
    found = accuracy("x", "x,f\n1,1.25\n9,9\n", accuracy="[{max_error: 19%}, {max_error: 19%, where: x < 2}]")
    assert [(limit.verdict, limit.value) for limit in found.limits] == [("met", 0.97375), ("missed", 0.2375)]


@pytest.mark.parametrize(
    ("region", "rows"),
    [
        ("over: {x: [0.3, 0.6]}", 2),
        ("where: x > 0.1 + 0.2", 2),
        ("where: x^2 <= 0.09", 2),
        ("where: not low", 2),
        ("where: [low, x >= 0.3]", 1),
        ("where: x > gain", 2),
        ("where: sqrt(x - 0.3) >= 0", 3),
        ("where: tested", 4),
        ("where: square", 2),
    ],
)
def test_rows_on_the_edge_of_a_region(accuracy, region, rows):
    regions = (
        "{low: x <= 0.3, tested: {hull: data}, square: {polygon: [[0.3,0],[0.6,0],[0.6,1],[0.3,1]], of: [x, x/2]}}"
    )
    data = f"x,f\n0.2{'9' * 30},0\n0.3,0\n0.6,0\n0.6{'0' * 30}1,0\n"
    others = {"regions": regions, "parameters": "{gain: {nominal: 0.3, range: [0, 1]}}"}
    assert accuracy("x*gain", data, accuracy=f"{{rmse: 1, {region}}}", **others).limits[0].rows == rows


@pytest.mark.parametrize("limit", ["max_error: 9", "max_relative_error: 9%", "bias: 9% of mean", BOUND[1:-1]])
def test_a_region_without_rows_never_passes(accuracy, limit):
    found = accuracy("x", "x,f\n1,1\n11,11\n", data=TEST, accuracy=f"{{{limit}, where: x > 5}}")
    assert found.verdict == "undecided" and found.reason.startswith("no row is in the region")


def test_an_undefined_row_misses_every_limit(accuracy):
    rows = with_errors([0] * 40) + "\n0,0"
    found = accuracy("x^2/x", rows, data=TEST, accuracy=f"[{BOUND}, {{p50_error: 1}}, {{bias: 1, where: x > 0.1}}]")
    assert [limit.verdict for limit in found.limits] == ["missed"] * 3
    assert found.limits[0].exceedance.bound is None


def test_limits_for_outputs_regions_and_roles(subject):
    limits = "[{bias: 1, b: [{bias: 2}, {bias: 3, where: x > 1}]}, {role: test, over: {x: [0, 1]}, a: {rmse: 4}}]"
    files = "x,a,b\n1,1,1\n2,2,2", "x,a,b\n0.5,1,1\n3,2,2"
    bound = subject(
        "a = x\nb = x", *files, outputs="[a, b]", data="[d0.csv, {file: d1.csv, role: test}]", accuracy=limits
    )
    assert [[limit.text for limit in each.limits] for each in accuracy_of(bound)] == [
        ["1"],
        ["2", "3"],
        ["1", "4"],
        ["2", "3"],
    ]


def test_an_output_may_have_the_name_of_a_key(subject):
    limits = "{bias: {bias: 1}, role: {rmse: 2}}"
    bound = subject("bias = x\nrole = x", "x,bias,role\n1,1,1", outputs="[bias, role]", accuracy=limits)
    assert [list(output.limits) for output in bound.envelope.outputs] == [["bias"], ["rmse"]]


def test_amounts_are_converted_as_differences(accuracy):
    entries = {"output": "{name: f, unit: degC}", "accuracy": '{bias: "1.8 [degF]", p50_error: "0.99 [K]"}'}
    found = accuracy("x", "x,f [K]\n5,279.15", **entries)
    assert [(limit.verdict, limit.error) for limit in found.limits] == [("met", -1), ("missed", 1)]


def test_a_measurement_of_zero_needs_a_floor_or_a_region(accuracy):
    rows = "x,f\n1,1\n0.01,-0.0\n"
    with pytest.raises(InputError, match=r"d0.csv:3: the measurement of f is 0 here.*relative_floor"):
        accuracy("x", rows, accuracy="{p50_relative_error: 5%}")
    assert accuracy("x", rows, accuracy="{max_relative_error: 5%, relative_floor: 0.2}").verdict == "met"
    assert accuracy("x", rows, accuracy="{max_relative_error: 5%, relative_floor: 0.19}").verdict == "missed"
    assert accuracy("x", rows, accuracy="{max_relative_error: 0%, where: x > 0.5}").verdict == "met"
    tiny = accuracy("x", "x,f\n1.1e-400,1e-400", accuracy="{max_relative_error: 10%}")
    assert (tiny.verdict, tiny.limits[0].relative_error) == ("met", 0.1)


@pytest.mark.parametrize(("header", "output"), [("x,f", "{unit: degC}"), ("x,f [degF]", ""), ("x,f", "{unit: dBm}")])
@pytest.mark.parametrize("limit", ["{mean_relative_error: 5%}", "{bias: 5% of mean}"])
def test_no_share_is_taken_from_an_arbitrary_zero(accuracy, header, output, limit):
    with pytest.raises(InputError, match="true zero"):
        accuracy("x", f"{header}\n1,1", output=output, accuracy=limit)


@pytest.mark.parametrize(("rows", "beyond"), [(21, 0), (22, 0), (37, 1), (38, 1), (200, 14), (200, 15), (3, 3)])
def test_exceedance_agrees_with_scipy(accuracy, rows, beyond):
    errors = [-0.5001] * beyond + [0.5 * (-1) ** at for at in range(rows - beyond)]
    [found] = accuracy("x", with_errors(errors), data=TEST, accuracy=BOUND).limits
    bound = beta.ppf(0.9, beyond + 1, rows - beyond) if beyond < rows else 1
    assert (found.verdict, found.exceedance.rows_beyond) == ("met" if bound <= 0.1 else "missed", beyond)
    assert bound <= found.exceedance.bound <= bound * 1.0001


def test_exceedance_of_a_relative_error(accuracy):
    limit = "{exceedance: {relative_error: 10%, share: 50%, confidence: 50%}}"
    found = accuracy("x", "x,f\n1.1,1\n2.21,2\n9,10\n", data=TEST, accuracy=limit)
    assert (found.verdict, found.limits[0].exceedance.rows_beyond) == ("met", 1)


def test_copies_of_rows_add_no_confidence_and_hide_no_error(accuracy):
    rows = with_errors([0] * 10 + [1]).splitlines()[1:]
    found = accuracy("x", "\n".join(["x,f", *rows, *rows, *rows[:10] * 20, "1e-2,0.010"]), data=TEST, accuracy=BOUND)
    assert (found.limits[0].exceedance.rows_beyond, found.limits[0].exceedance.rows_repeated) == (2, 211)
    assert found.reason == (
        "the share of errors beyond 0.5 is only shown to be at most 38.553% at 90% confidence if the rows are random"
        " draws from use that the model has not seen (2 of 12 rows, not counting 211 repeated), above the limit of 10%,"
        " which takes at least 22 rows"
    )


@pytest.mark.parametrize("role", [", role: train", ", role: validation", ""])
def test_exceedance_is_refused_on_a_test_set_with_copied_rows(subject, role):
    sets = f"[{TEST}, {{file: d1.csv{role}}}]"
    with pytest.raises(InputError, match=r"d0.csv:29: exceedance needs an independent test set, but d1.csv has 3 of"):
        subject("x", with_errors([0] * 30), with_errors([0] * 5, start=28), data=sets, accuracy=BOUND)


def test_rows_that_are_shared_by_chance_count_only_against_the_model(accuracy):
    draw = random.Random(1).randrange
    test, train = ({draw(10_000) / 1000 for _ in range(400)} for _ in range(2))
    shared = sorted(test & train)
    files = csv((x, x + (x == shared[0])) for x in test), csv((x, x + 0.01) for x in train)
    [found] = accuracy("x", *files, data=f"[{TEST}, {{file: d1.csv, role: train}}]", accuracy=BOUND).limits
    assert (found.verdict, found.exceedance.rows_beyond, found.exceedance.rows_repeated) == ("met", 1, len(shared) - 1)
    assert found.exceedance.bound == pytest.approx(beta.ppf(0.9, 2, len(test - train)), rel=1e-4)


@pytest.mark.parametrize(
    ("limit", "verdict"),
    [
        ("bias: ±0.5", "met"),
        ("bias: +/- 0.49", "missed"),
        ("bias: +-20% of the mean", "met"),
        ("p95_error: 19% of mean", "missed"),
        ("max_relative_error: '±20 [%]'", "met"),
    ],
)
def test_limits_as_requirements_state_them(accuracy, limit, verdict):
    assert accuracy("x", "x,f\n2,2.5", accuracy=f"{{{limit}}}").verdict == verdict


def test_a_percentage_on_an_output_in_percent_never_allows_more_than_as_many_points(accuracy):
    def verdict(level, limit):
        rows, output = f"x,f\n1,{level + 2.01}", "{name: f, unit: '%'}"
        return accuracy(str(level), rows, output=output, accuracy=f"{{max_error: {limit}}}").verdict

    assert [verdict(97, "2%"), verdict(103, "2"), verdict(103, "2% of mean")] == ["missed", "missed", "met"]
    with pytest.raises(InputError, match="write 2 for the amount, or 2% of mean"):
        verdict(103, "2%")


@pytest.mark.parametrize("metric", ["rmse", "p95_error"])
def test_the_figure_of_a_missed_limit_is_above_it(accuracy, monkeypatch, metric):
    monkeypatch.setattr("envelope_cli.accuracy.figures.CHEAP_WORK", 0)
    rows = csv((f"0.{at}", f"1000.{at}000000000001") for at in range(10, 99))
    found = accuracy("1000 + x", rows, accuracy=f"{{{metric}: 5e-15}}")
    assert found.verdict == "missed" and 5e-15 < found.limits[0].error < 1e-11 and 5e-15 < found.rmse < 1e-11


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ("{max_relative_error: 5}", "could be a fraction or a percentage"),
        ("{p95_relative_error: 0.05}", "could be a fraction or a percentage"),
        ("{p0.95_error: 1}", "from 50 to 100"),
        ("{p05_error: 1}", "from 50 to 100"),
        ("{p999_error: 1}", "from 50 to 100"),
        ("{rmse: 1, exceedance: []}", "lists no bound"),
        ("{p95_error: 5%}", "write p95_error: 5% of mean, or p95_relative_error: 5%"),
        ("{mean_abs_error: 5 %}", "write mean_abs_error: 5 % of mean, or mean_relative_error: 5 %"),
        ("{bias: 1%}", "write bias: 1% of mean, or an amount"),
        ("{max_error: 2% FS}", "write it as an amount"),
        (BOUND.replace("10%", "95%"), "for 95% within it, write share: 5%"),
        ("{p95: 1}", "write a percentile as p95_error"),
        ("{95th_percentile: 1}", "write a percentile as p95_error"),
        ("{mean_error: 1}", "write bias for .* or mean_abs_error"),
        ("{MAE: 1}", "write mean_abs_error"),
        ("{mape: 1%}", "write mean_relative_error"),
        ("{relative_max_error: 1%}", "max_error: 5% for a share of the mean .* or max_relative_error"),
        ("{confidence: 95%}", "write exceedance"),
        ("{bais: 1}", "did you mean bias"),
        ("{bias: -1}", "cannot be negative"),
        ("{bias: [-1, 1]}", "takes one limit"),
        ("{rmse: 1, relative_floor: 1}", "needs a relative limit"),
        ("{max_relative_error: 1%, relative_floor: 1%}", "plain number"),
        ("[{rmse: 1}, {where: x > 1}]", "there is where but no limit"),
        ("[{rmse: 1}, {f: {rmse: 2}}]", "rmse has two limits"),
        ("{where: x > 1, f: {rmse: 1, where: x < 2}}", "keep one"),
        ("{rmse: 1, where: f > 1}", "uses an output"),
        ("{rmse: 1, where: 'd(x^2, x) > 1'}", "cannot use a derivative"),
        ("{rmse: 1, where: []}", "where is empty"),
        ("{rmse: 1, over: {x: [5, 11]}}", "leaves the domain"),
        ("{rmse: 1, role: test}", "needs a data set with role: test"),
        (BOUND, "needs a data set with role: test"),
        (BOUND[:-1] + ", role: train}", "on test sets alone"),
        (BOUND.replace("0.5", "5%"), "use relative_error"),
        (BOUND.replace("error: 0.5, ", ""), "either error"),
        (BOUND.replace("10%", "0%"), "above 0%"),
        (BOUND.replace("90%", "5%"), "from 50%"),
        (BOUND.replace("90%", "100%"), "below 100%"),
        (BOUND.replace(", confidence: 90%", ""), "lacks the key confidence"),
    ],
)
def test_mistakes_are_named(subject, limits, message):
    with pytest.raises(InputError, match=f"spec.yaml:4: .*{message}"):
        subject("x", "x,f\n1,1", accuracy=limits)


def test_the_schema_knows_the_forms():
    validator = jsonschema.Draft7Validator(json_schema())

    def is_valid(limits):
        return validator.is_valid(yaml.safe_load(f"{{envcert: 1, inputs: {{x: [0, 1]}}, accuracy: {limits}}}"))

    assert is_valid(f"[{BOUND}, {{p99.9_error: 1, over: {{x: [0, 1]}}, f: [{{bias: 1, role: test, where: x > 0}}]}}]")
    assert not any(map(is_valid, ["{p95: 1}", "{max_relative_error: 5}", "{exceedance: {error: 1}}", "{f: {mae: 1}}"]))


@pytest.fixture
def trial(tmp_path):
    """The training rows favour x, and the test rows x + 0.3."""
    (tmp_path / "train.csv").write_text(with_errors([0] * 5, start=500))
    (tmp_path / "test.csv").write_text(with_errors([-0.6] * 30))
    for name, formula in {"near": "x", "far": "x + 0.3", "farther": "x + 0.4"}.items():
        (tmp_path / f"{name}.txt").write_text(formula)

    def write(sets="[{file: train.csv, role: train}, {file: test.csv, role: test}]"):
        limits = f"[{BOUND}, {{where: x >= 0, p99.5_relative_error: 90%}}]"
        (tmp_path / "spec.yaml").write_text(f"envcert: 1\ninputs: {{x: [0, 10]}}\ndata: {sets}\naccuracy: {limits}\n")
        return tmp_path / "spec.yaml"

    return write


def test_only_the_winner_of_a_selection_meets_the_test_set(trial, tmp_path):
    near, far, farther = (tmp_path / f"{name}.txt" for name in ("near", "far", "farther"))
    selection = envelope_cli.select(trial(), [far, near], jobs=1)
    assert not selection.selected and [entry.verdict for entry in selection.candidates] == ["fail", "skipped"]
    assert "No other is tried" in selection.warnings[-1]
    assert envelope_cli.select(trial(), [farther, far], jobs=1).selected.source.endswith("far.txt")
    with pytest.raises(InputError, match="no part in the choice"):
        envelope_cli.select(trial("{file: test.csv, role: test}"), [far, near], jobs=1)


def test_a_bundle_states_the_bound_and_its_assumptions(trial, tmp_path):
    result = envelope_cli.check(trial("{file: test.csv, role: test}"), tmp_path / "far.txt", out=tmp_path / "b", jobs=1)
    assert result.passed and "on trust" in result.warnings[0]
    assert json.loads(result.to_json())["accuracy"][0]["limits"][0]["exceedance"]["bound"] == 0.073882
    for name in ("report.md", "report.html"):
        report = (tmp_path / "b" / name).read_text()
        assert "at most 7.3882% at 90% confidence if the rows are random draws from use that the model" in report
        assert "P99.5 relative error where x" in report
        assert "independent random draws from the conditions of use, and had no part" in report
    lines = [" ".join(line.split()) for line in describe(result).splitlines()]
    assert any(line.startswith("met - exceedance share of errors beyond 0.5: at most 7.3882%") for line in lines)
    assert any(line.startswith("A confidence bound is no proof") for line in lines)
    assert "at most 7.3882% at 90% confidence if the rows are random draws" in cases(result)[1].text
    assert envelope_cli.verify(tmp_path / "b", jobs=1)
