"""The examples and tables of the manual's pages on specs and model files."""

import re
from pathlib import Path

import pytest

from envelope_cli import check
from envelope_cli.errors import InputError
from envelope_cli.formula import limits
from envelope_cli.formula.text.builtins import BUILTINS
from envelope_cli.spec import schema
from tests.support.reading import clause, envelope, model

DOCS = Path(__file__).parents[2] / "docs"
SPEC_PAGE, MODEL_PAGE = ((DOCS / name).read_text(encoding="utf-8") for name in ("spec.md", "models.md"))


def table_after(page, heading):
    """The code in each cell of the table that has this heading row."""
    rows = page.split(heading)[1].split("\n\n")[0].splitlines()[2:]
    return [[re.findall("`(.*?)`", cell) for cell in row.split("|")[1:-1]] for row in rows]


@pytest.mark.parametrize("text", re.findall("```yaml\n(.*?)```", SPEC_PAGE, re.DOTALL))
def test_the_example_specs_are_read(text):
    assert envelope(text, "1").clauses


def test_the_example_models_are_read():
    plain, drag = re.findall("```text\n(.*?)```", MODEL_PAGE, re.DOTALL)
    assert len(model(plain).lines) == 3
    assert model(drag, {"x": "kt", "y": "lb"}, "N").homogeneity_fault is None


def test_each_refused_comparison_has_a_remedy_that_works():
    rows = table_after(SPEC_PAGE, "| Refused | Why | Write |")
    assert rows
    head = (
        "envcert: 1\ninputs: {v: {range: [70, 190], unit: km/h}, eta: {range: [0, 100], unit: '%'},"
        " a: {range: [0, 90], unit: deg}}\noutput: {name: vs, unit: m/s}\n"
    )
    for refused, _, remedies in rows:
        assert all(clause(head, f"holds: {remedy}\nwhere: v > 80", "v").kind.comparisons for remedy in remedies)
        for text in refused:
            with pytest.raises(InputError, match=r"ambiguous|could count"):
                clause(head, f"holds: {text}", "v")


def test_the_temperatures_are_read_or_refused_as_listed():
    head = "envcert: 1\ninputs: {T0: {range: [0, 50], unit: degC}}\noutput: {name: T, unit: degC}\n"
    rows = [texts for texts, _ in table_after(SPEC_PAGE, "| Expression | Reading |")]
    assert all(clause(head, f"holds: {text}", "2*T0") for texts in rows[:-2] for text in texts)
    for text in rows[-2] + rows[-1]:
        with pytest.raises(InputError):
            clause(head, f"holds: {text}" if "<" in text else f"holds: {text} < 1", "2*T0")


def test_every_key_function_and_limit_is_documented():
    assert {*schema.SPEC, *schema.CLAUSE, *schema.COUNT, *schema.POINT} <= set(re.findall(r"\w+", SPEC_PAGE))
    assert set(re.findall(r"\w+", MODEL_PAGE)) >= BUILTINS
    for limit in (limits.MAX_TOKENS, limits.MAX_NESTING, limits.MAX_STEPS, limits.MAX_DIGITS, limits.MAX_EXPONENT):
        assert f"| {limit:,}" in MODEL_PAGE


def test_the_specs_with_several_outputs_and_references_pass(tmp_path):
    several, compared = re.findall("```yaml\n(.*?)```", (DOCS / "outputs.md").read_text(encoding="utf-8"), re.DOTALL)
    files = {
        "several.yaml": several,
        "polar.txt": "CL = 0.2 + alpha/10\nCD = 0.02 + CL^2/20",
        "polar.csv": "alpha,CL,CD\n8,1,0.07\n",
        "compared.yaml": compared,
        "v2.txt": "25*E - 0.2*E^2",
        "v1.txt": "25.001*E - 0.2*E^2",
        "forward.txt": "62.5 - sqrt(3906.25 - 5*t)",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert check(tmp_path / "several.yaml", tmp_path / "polar.txt", jobs=1).passed
    assert check(tmp_path / "compared.yaml", tmp_path / "v2.txt", jobs=1).passed
