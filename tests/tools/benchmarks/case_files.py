"""Case files as bound claims: one problem for each `holds` clause that compares the model with a limit."""

import random
import re
from dataclasses import dataclass
from pathlib import Path

import yaml

from envelope_cli.estimate import formal
from envelope_cli.evidence.subject import Study
from envelope_cli.exact.balls import approximate
from envelope_cli.expr.term import GE, LE
from envelope_cli.formula.source import SourceFile


class AsTyped(yaml.SafeDumper):
    yaml_implicit_resolvers = {}  # noqa: RUF012  (so that numbers, which were read as text, stay unquoted)


@dataclass(frozen=True)
class Problem:
    name: str
    spec: SourceFile
    model: SourceFile
    expected: str

    def subject(self):
        return Study(self.spec).subject(self.model)

    def margins(self):
        """The expressions that must not be negative, and the box. None if the clause is of another kind."""
        (clause,) = self.subject().envelope.clauses
        facts = [comparison.fact for comparison in clause.kind.comparisons]
        if clause.scope.where or not all(fact.signs <= GE or fact.signs <= LE for fact in facts):
            return None
        box = {name: tuple(map(approximate, ends)) for name, ends in clause.scope.box.items()}
        return [formal(fact.expr if fact.signs <= GE else -fact.expr) for fact in facts], box


def random_network(widths, activation, seed):
    """A dense network of x1, x2, ... as text, with seeded weights of about the size that training leaves."""
    rng, (first, *hidden) = random.Random(int(seed)), map(int, widths)
    lines, names = [], [f"x{index + 1}" for index in range(first)]
    for depth, width in enumerate([*hidden, 1]):
        scale = 3 / len(names) ** 0.5
        sums = [" + ".join(f"({rng.uniform(-scale, scale):.4f})*{name}" for name in [*names, 1]) for _ in range(width)]
        names = [f"h{depth}_{index}" for index in range(width)]
        lines += [f"{name} = {activation}({each})" for name, each in zip(names, sums, strict=True)]
    return "\n".join([*lines[:-1], sums[0]])


WARM_UPS = [
    Problem(
        "warm-up",
        SourceFile("spec.yaml", b"envcert: 1\ninputs: {p: [1, 2], q: [0, 1]}\nclauses:\n- holds: f >= " + limit),
        SourceFile("model.txt", b"p*q^2 - q + 1/(p + 3)"),
        expected,
    )
    for limit, expected in ((b"-0.1", "proved"), (b"0.4", "refuted"))
]


def read_problems(path, only):
    """A case has a `model`, a `model_file` or a `network`, which holds the arguments of `random_network`.

    In `model_file`, $HERE is the case file's folder and $SHARED the folder above that.
    """
    path = Path(path).resolve()
    for case in yaml.load(path.read_text(encoding="utf-8"), yaml.BaseLoader):
        if "spec" not in case or "error" in case or not re.search(only, case["name"]):
            continue
        if "network" in case:
            model = SourceFile("model.txt", random_network(**case["network"]).encode())
        elif "model_file" in case:
            place = case["model_file"].replace("$HERE", str(path.parent)).replace("$SHARED", str(path.parent.parent))
            model = SourceFile.read(place)
        else:
            model = SourceFile("model.txt", case["model"].encode())
        clauses = case["spec"].get("clauses", [])
        for position, clause in enumerate(clauses, 1):
            if "holds" in clause:
                kept = {key: clause[key] for key in ("holds", "over", "where") if key in clause}
                spec = yaml.dump({"envcert": "1", **case["spec"], "clauses": [kept]}, Dumper=AsTyped, sort_keys=False)
                name = case["name"] + (f" #{position}" if len(clauses) > 1 else "")
                expected = clause["expect"].removesuffix("-or-undecided")
                yield Problem(name, SourceFile("spec.yaml", spec.encode()), model, expected)
