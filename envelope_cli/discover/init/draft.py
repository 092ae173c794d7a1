"""The text of a spec for one model and its data."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import field
from pathlib import Path

from envelope_cli.discover.init.hull import REGION, share_text
from envelope_cli.discover.init.layout import Layout
from envelope_cli.evidence.subject import FilePath
from envelope_cli.formula.source import SourceFile
from envelope_cli.records import record
from envelope_cli.text import one_line

NOTICE = """\
# A DRAFT by `envcert init`. It describes what this MODEL does, so the model's passing it shows nothing.
# An expert must state what the SYSTEM should do: keep, change or remove each clause, and give the reason as `why`.
"""
USE = """\
# What the model is for, and how bad a wrong output would be: none, minor, major, hazardous or catastrophic.
# use: {purpose: ..., severity: minor}
"""


@record
class DraftClause:
    """A clause that may be true of the model."""

    id: str
    entries: Mapping[str, str]  # the clause's keys, with values in YAML
    comment: str = ""
    points: Mapping[str, str] = field(default_factory=dict)  # those that it needs
    is_measure: bool = False  # then it asks for a value, and claims nothing


def _scalar(text: str) -> str:
    return text if re.fullmatch(r"[\w./][\w./^*-]*( [\w./^*-]+)*", text) else json.dumps(text, ensure_ascii=False)


@record
class Draft:
    layout: Layout
    model: SourceFile
    data: SourceFile
    dialect: str | None
    path: FilePath | None
    interpolation: str | None = None
    function: str | None = None
    implementation: str | None = None
    hull_share: float | None = None  # of the box, if the hull of the data is on offer

    @property
    def command(self) -> str:
        words = ["envcert", "check", str(self.path or "spec.yaml"), self.model.name]
        options = {"--dialect": self.dialect, "--interpolation": self.interpolation, "--function": self.function}
        return shlex.join(words + [word for option, value in options.items() if value for word in (option, value)])

    @property
    def hull_name(self) -> str:
        taken = (len(each.name) for each in self.layout.columns if each.name.startswith(REGION))
        return REGION + "_" * max(taken, default=0)

    def text(
        self, claims: Sequence[DraftClause], limits: Mapping[str, str] | None = None, *, with_data: bool = True
    ) -> str:
        output, *others = outputs = self.layout.outputs
        lines = [NOTICE + f"# Check it with: {one_line(self.command)}", "envcert: 1"]
        lines += [f"name: {_scalar(one_line(Path(self.data.name).stem) or output.name)}", USE]
        lines += ["# The ranges are those of the data. Narrow them to where the model will be used.", "inputs:"]
        for each in self.layout.inputs:
            ends = f"[{each.low}, {each.high}]"
            lines.append(f"  {each.name}: " + (f"{{range: {ends}, unit: {_scalar(each.unit)}}}" if each.unit else ends))
        forms = [f"{{name: {each.name}{f', unit: {_scalar(each.unit)}' * bool(each.unit)}}}" for each in outputs]
        lines += ["outputs:", *(f"  - {form}" for form in forms)] if others else [f"output: {forms[0]}"]
        if self.implementation:
            lines += ["# The model's file computes in this format, so bounds must hold for its rounded results too."]
            lines += [f"implementation: {self.implementation}"]
        lines += ["", *(self._data() if with_data else ())]
        if with_data and self.hull_share is not None:
            lines += [
                f"# The data's convex hull fills {share_text(self.hull_share)} of the box of these ranges.",
                "# If the model is used only inside that hull, take the # from before `where`.",
                f"regions: {{{self.hull_name}: {{hull: data}}}}",
                f"# where: {self.hull_name}",
            ]
        if limits:
            lines.append("# A little above this model's errors. Set the limits that its use needs.")
            named = [f"  {name}: {own}" for name, own in limits.items()]
            lines += ["accuracy:", *named] if others else [f"accuracy: {limits[output.name]}"]
        if points := {name: kind for claim in claims for name, kind in claim.points.items()}:
            lines += ["", "points:", *(f"  {name}: {kind}" for name, kind in points.items())]
        if measures := [each for each in claims if each.is_measure]:
            lines += ["", "measures:", *(f"  {each.id}: {json.dumps(dict(each.entries))}" for each in measures)]
        lines += ["", "clauses:"]
        for claim in (each for each in claims if not each.is_measure):
            lines += [f"  # {one_line(claim.comment)}"] if claim.comment else []
            lines += [f"  - id: {claim.id}", *(f"    {key}: {value}" for key, value in claim.entries.items())]
        return "\n".join([*lines, ""])

    def _data(self) -> list[str]:
        file = Path(self.data.name)
        if not file.is_absolute():
            file = Path(os.path.relpath(file.resolve(), Path(self.path or "spec.yaml").resolve().parent))
        columns = self.layout.columns
        renamed = ", ".join(f"{each.name}: {_scalar(each.heading)}" for each in columns if each.heading != each.name)
        entry = ["data:", f"  - file: {_scalar(file.as_posix())}", "    # role: train, validation or test"]
        return entry + ([f"    columns: {{{renamed}}}"] if renamed else [])
