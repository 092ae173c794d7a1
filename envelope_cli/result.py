"""The outcome of a check: what Python callers get, what `--json` prints and what the reports show."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, is_dataclass
from typing import Any, Literal, TypeAlias

from envelope_cli.accuracy.findings import Accuracy
from envelope_cli.kernel.clauses import findings as kernel
from envelope_cli.kernel.clauses.findings import Bounds, Box
from envelope_cli.records import record
from envelope_cli.text import one_line

FORMAT = 2
# The fields of a finding. Claims are what the kernel established. Notes help a reader, and no verdict rests on them.
# Words are rendered from both by the templates.
CLAIMS = ("verdict", "cause", "witness", "margin", "margin_unit", "values", "counts", "parts")
NOTES = ("marks", "names", "uses", "nearest", "statistics")
WORDS = ("reason", "figure", "proof")

Verdict: TypeAlias = Literal["pass", "fail", "undecided"]
EXIT_CODES: dict[Verdict, int] = {"pass": 0, "fail": 1, "undecided": 3}


def overall(verdicts: Iterable[str]) -> Verdict:
    """Any failure fails; otherwise anything open leaves the whole undecided."""
    seen = set(verdicts)
    return "fail" if seen & {"refuted", "missed", "fail"} else "undecided" if "undecided" in seen else "pass"


def plain(value: Any) -> Any:
    """Part of a result as JSON data."""
    if is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    return [plain(each) for each in value] if isinstance(value, tuple | list) else value


@record
class Row:
    label: str  # such as "polar.csv:7"
    inputs: Box


@record
class NearestData:
    """The data rows nearest to a witness."""

    rows: tuple[Row, ...]
    share: float  # the distance to the first, as a share of the inputs' ranges


@record
class Statistics:
    """Of a checked certificate, without the steps that show the model to be defined."""

    steps: int
    rules: tuple[str, ...]
    cells: int  # into which lines were cut
    zeros: int  # that were confirmed
    boxes: dict[str, int]  # that were bounded, by the precision in bits


@record(kw_only=True)
class Finding(kernel.Finding):
    uses: tuple[str, ...] = ()  # named points
    nearest: NearestData | None = None
    statistics: Statistics | None = None  # unless undecided
    reason: str = ""  # why it is not proved
    figure: str = ""  # of a proved clause, the figure that matters: "glide(v_ld) = 41.468 at v = 97.194 km/h"
    proof: tuple[str, ...] = ()  # a short account of the proof, a sentence an entry


@record(kw_only=True)
class ClauseResult(Finding):
    id: str
    statement: str  # as understood
    written: str  # as in the spec
    why: str
    advisory: bool
    line: int  # in the spec
    requirements: tuple[str, ...] = ()  # their IDs


@record
class Quantity:
    name: str
    unit: str
    range: tuple[str, str] | None = None  # of an input
    fixed: bool = False  # whether the range is a single value


@record
class ParameterSummary(Quantity):
    nominal: str = ""


@record
class OutputSummary:
    name: str
    unit: str
    limits: dict[str, str]  # as typed


@record
class ImplementationSummary:
    format: str
    ulps: str  # the error that is assumed of library functions
    any_order: bool  # whether sums may be reordered and fused, as by an ONNX runtime
    clauses: tuple[str, ...]  # the ids of those that concern the code


@record
class SpecSummary:
    file: str
    sha256: str
    line: int  # of the domain
    name: str
    purpose: str
    severity: str
    assurance: str = field(default="", kw_only=True)
    inputs: tuple[Quantity, ...]
    output: Quantity  # the first of `outputs`
    outputs: tuple[OutputSummary, ...]
    where: tuple[str, ...]
    definitions: dict[str, str]  # defined names and points, as in the spec
    limits: dict[str, str]  # of `output`
    parameters: tuple[ParameterSummary, ...] = field(default=(), kw_only=True)
    implementation: ImplementationSummary | None = None


@record
class FileSummary:
    file: str
    sha256: str
    named_by: str  # the spec's file, or a model's


@record
class TableAxis:
    heading: str
    points: int
    range: tuple[str, str]


@record
class TableSummary:
    file: str
    interpolation: str
    heading: str  # of its values
    axes: tuple[TableAxis, ...]
    rows: tuple[tuple[str, ...], ...]  # the headings and then the numbers, if it is small enough to show


@record
class ModelSummary:
    file: str
    sha256: str
    dialect: str | None
    formula: tuple[str, ...]  # as read; empty for a network
    summary: tuple[str, ...]  # of a network
    variables: dict[str, str]  # the producer's variable -> input
    conversions: tuple[str, ...]
    tables: tuple[TableSummary, ...]  # those in files


@record
class ReferenceSummary(ModelSummary):
    name: str
    inputs: tuple[Quantity, ...]  # its own, if it does not have the spec's
    outputs: tuple[Quantity, ...]


@record
class DataSummary:
    file: str
    sha256: str  # of the whole file, of which a bundle holds only the columns that are used
    line: int  # in the spec
    title: str  # of the text above the file's header, only the words that tell how the data arose


class _Displayable:
    """A slot for how a notebook shows a result. It has no part in the result's JSON, equality or pickle."""

    __slots__ = ("_as_html",)

    def _repr_html_(self) -> str | None:
        as_html = getattr(self, "_as_html", None)
        return str(as_html(self)) if as_html else None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)


@dataclass(frozen=True, repr=False)
class Result(_Displayable):
    verdict: Verdict
    defined: Finding
    clauses: tuple[ClauseResult, ...]
    points: dict[str, Box]  # the named points that were located
    locations: dict[str, Finding]  # the finding on each named point
    accuracy: tuple[Accuracy, ...]
    warnings: tuple[str, ...]
    spec: SpecSummary
    model: ModelSummary
    data: tuple[DataSummary, ...]
    references: tuple[ReferenceSummary, ...] = ()
    files: tuple[FileSummary, ...] = ()  # all that the spec and the models name, but the data
    measures: dict[str, Bounds] = field(default_factory=dict)  # the proved bracket of each measure that has one
    measure_findings: tuple[ClauseResult, ...] = ()  # on every measure, with its name as the id
    vnn_comp: str = ""  # for a VNN-LIB property, the answer in the competition's form

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]

    def accuracy_name(self, accuracy: Accuracy) -> str:
        """What lists of checks call it."""
        return f"accuracy of {accuracy.output}" if len(self.spec.outputs) > 1 else "accuracy"

    def clause(self, id: str) -> ClauseResult:
        return {clause.id: clause for clause in self.clauses}[id]

    def __bool__(self) -> bool:
        """True only for a pass, so that `assert check(...)` is a gate."""
        return self.passed

    def __repr__(self) -> str:
        found: list[tuple[str, str]] = [("defined", self.defined.verdict)]
        found += [(clause.id, clause.verdict) for clause in self.clauses]
        found += [(self.accuracy_name(each), each.verdict) for each in self.accuracy]
        names: dict[str, list[str]] = {}
        for name, verdict in found:
            names.setdefault(verdict, []).append(name)
        parts = [f"{len(names.pop('proved', ()))} proved"]
        parts += [f"{verdict}: {', '.join(each[:5])}{', ...' * (len(each) > 5)}" for verdict, each in names.items()]
        return one_line(f"<Result {self.verdict} for {self.model.file}: {'; '.join(parts)}>")

    def to_json(self) -> str:
        document: dict[str, Any] = {"format": FORMAT, **plain(self)}
        document["clauses"] = [{"id": clause["id"], **clause} for clause in document["clauses"]]
        return json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False) + "\n"
