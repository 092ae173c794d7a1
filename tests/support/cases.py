"""Cases as YAML: a spec's keys, a `model`, and the clauses that must be `proved` and `refuted`.

The expected verdicts are model-derived, by calculation. The coefficients are plausible, and describe no real product.
"""

import json
from pathlib import Path

import yaml

from envelope_cli.api import evaluate
from envelope_cli.evidence.subject import Study
from envelope_cli.formula.source import SourceFile

VERDICTS = ("proved", "refuted")


def read_cases(*paths):
    return [case for path in paths for case in yaml.load(Path(path).read_text(encoding="utf-8"), yaml.BaseLoader)]


def subject_of(case):
    spec = {key: value for key, value in case.items() if key not in ("model", "defined", *VERDICTS)}
    spec |= {"envcert": 1, "clauses": [clause for verdict in VERDICTS for clause in case.get(verdict, [])]}
    study = Study(SourceFile("spec.yaml", json.dumps(spec).encode()))
    return study.subject(SourceFile("model.txt", case["model"].encode()))


def surprises(case, **options):
    """Each verdict that is not the expected one."""
    result = evaluate(subject_of(case), **options).result
    expected = [case.get("defined", "proved"), *(verdict for verdict in VERDICTS for _ in case.get(verdict, []))]
    return [
        f"{getattr(found, 'written', 'defined')}: {found.verdict}, not {verdict}. {found.reason}"
        for found, verdict in zip([result.defined, *result.clauses], expected, strict=True)
        if found.verdict != verdict
    ]
