"""What a result says of accuracy."""

from collections.abc import Sequence
from dataclasses import field
from typing import Literal, TypeAlias

from envelope_cli.records import record

Verdict = Literal["met", "missed", "undecided"]
# Why limits are not met, or figures leave rows out: the model has no value in a row, a row cannot be placed on one side
# of an edge, or a metric is not shown to be within its limit.
Cause = Literal["undefined", "unplaced", "limit"]
Lack: TypeAlias = Literal["no-test", "no-train", "shared"]


@record
class ExceedanceResult:
    error: str  # as typed, like the confidence
    relative: bool
    confidence: str
    rows_needed: int  # to meet the limit if no row is beyond
    rows_beyond: int | None = None  # with any that cannot be told from the error allowed
    rows_repeated: int = 0  # not beyond, and left out because an earlier row is the same, or another set has it
    bound: float | None = None  # on the share of errors beyond, as a fraction that is rounded up


@record
class LimitResult:
    metric: str  # its key in the spec
    text: str  # the limit as typed
    value: float | None  # the limit in the output's unit, if it is an amount
    verdict: Verdict
    region: str = ""  # "for v in [70, 90] km/h, where cruise"
    rows: int = 0  # in the domain and the region
    error: float | None = None  # the metric in the output's unit, or
    relative_error: float | None = None  # as a fraction, if it is relative to each measurement
    relative_floor: str = ""
    exceedance: ExceedanceResult | None = None
    line_unplaced: int | None = None  # the first row that is too near the region's edge to be placed
    requirements: tuple[str, ...] = ()  # their IDs


@record
class Row:
    line: int
    inputs: dict[str, float]
    measured: float
    model: float
    error: float


@record
class Accuracy:
    """Figures are in the output's unit. They cover the rows where the model has a value, and are None without any."""

    file: str
    output: str
    role: str | None
    rows: int  # inside the domain
    rows_outside: int
    rows_undefined: int
    verdict: Literal["met", "missed", "undecided", "reported"] = "reported"
    cause: Cause | None = None
    rmse: float | None = None
    max_error: float | None = None
    relative_rmse: float | None = None  # a fraction of the mean absolute measurement
    relative_max_error: float | None = None
    limits: tuple[LimitResult, ...] = ()
    worst: tuple[Row, ...] = ()  # largest error first
    lines_outside: tuple[int, ...] = ()  # the first few
    lines_undefined: tuple[int, ...] = ()
    overlap: dict[str, int] = field(default_factory=dict)  # another file -> how many of these rows it has too
    columns: dict[str, str] = field(default_factory=dict)  # each input and this output -> the heading it was read from
    line_unplaced: int | None = None  # the first row that is too near an edge of the domain or the model to be placed
    # These words are rendered from the rest by the templates.
    reason: str = ""  # the cause
    figure: str = ""  # the whole outcome on one line


def lack(sets: Sequence[Accuracy]) -> Lack | None:
    """Why the sets have no independent test data, or None if they have. Test sets may share rows with each other."""
    tests = {each.file: each for each in sets if each.role == "test"}
    if not tests:
        return "no-test"
    if any(file not in tests for each in tests.values() for file in each.overlap):
        return "shared"
    return None if any(each.role == "train" for each in sets) else "no-train"
