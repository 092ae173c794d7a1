"""A behaviour envelope, bound to one model: all that the kernel needs to know what is claimed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field, replace
from fractions import Fraction
from typing import Literal, TypeAlias

from envelope_cli.exact.constants import compare
from envelope_cli.exact.region import Region, Span
from envelope_cli.expr.graph import ZERO, Node
from envelope_cli.expr.term import Comparison, Term
from envelope_cli.formula.program.implementation import Implementation
from envelope_cli.records import record

Range: TypeAlias = tuple[Node, Node]  # closed, with constant ends in order


@record
class Input:
    name: str
    range: Range
    unit: str = ""


@record
class Parameter(Input):
    """A number that is somewhere in its range, and the same all along any slice."""

    nominal: Node = ZERO


@record
class Scope:
    """Ranges of the inputs and parameters, cut by comparisons. A clause's scope includes the domain's `where`."""

    box: Mapping[str, Range]
    where: tuple[Comparison, ...] = ()
    line: int = 1  # where an empty scope is reported

    @property
    def uncut(self) -> Region:
        """The box, without `where`."""
        return Region(tuple(Span(name, a, b if compare(a, b) else a) for name, (a, b) in self.box.items()))


@record
class Holds:
    comparisons: tuple[Comparison, ...]
    computed: tuple[
        Comparison, ...
    ] = ()  # the same with `computed` nodes for the outputs, if the code must keep it too


@record
class Rounding:
    of: Term
    computed: Term  # the same with `computed` nodes for the outputs
    within: Node
    unit: str = ""  # of the error


@record
class Continuous:
    of: Term
    tolerance: Node | None = None  # the largest step
    slope: tuple[str, int] = ("", 0)  # with an order, the steps are those of that derivative along this input


@record
class Jumps:
    of: Term
    along: str
    at: tuple[Range, ...]  # a single place has equal ends
    size: Range | None = None


@record
class Monotone:
    of: Term
    along: str
    direction: Literal[1, -1]  # increasing, decreasing
    strict: bool = False
    tolerance: Node | None = None  # how far it may go the wrong way


@record
class Convex:
    of: Term
    along: str
    direction: Literal[1, -1]  # convex, concave


@record
class Count:
    of: Term
    along: str | None  # None only with several free inputs
    wanted: Mapping[str, tuple[int, int]]  # roots, minima, maxima, extrema, saddles, inflections -> least, most


@record
class Oscillation:
    of: Term
    along: str
    min_spacing: Node


@record
class WithinData:
    mode: Literal["range", "hull"]


@record
class Homogeneous:
    """Decided by dimension typing as the model is read."""

    fault: str | None  # names the first offending term


Kind: TypeAlias = (
    Holds | Rounding | Continuous | Jumps | Monotone | Convex | Count | Oscillation | WithinData | Homogeneous
)


@record
class Clause:
    id: str
    kind: Kind
    scope: Scope
    statement: str  # the clause in one line, in the user's names: "vs is increasing along v, for v in [83, 190] km/h"
    why: str = ""
    advisory: bool = False
    line: int = 1
    requirements: tuple[str, ...] = ()  # their IDs


@record
class SpecialPoint:
    """A named place. In expressions, its coordinates are the variables named by `coordinate`."""

    name: str
    kind: Literal["argmin", "argmax", "root", "inflection"]
    of: Term
    scope: Scope
    moving: tuple[str, ...] = ()  # the inputs along which it is sought
    across: Mapping[str, Range] = field(
        default_factory=dict
    )  # the other free inputs and parameters: each slice has one
    varies_with: tuple[str, ...] = ()  # those of them that it may depend on; a `slice_point` node then stands for it


@record
class Measure:
    """The supremum (side 1) or infimum (side -1) of a term, which is asked for and decides nothing."""

    name: str
    side: Literal[1, -1]
    of: Term
    scope: Scope
    within: Node | None  # the width of the bracket; by default a share of the term's spread
    statement: str


def coordinate(point: str, input_name: str) -> str:
    return f"{point}.{input_name}"


@record
class DataSource:
    file: str  # as typed
    role: Literal["train", "validation", "test"] | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # input or output -> header
    skip_outside: bool = False
    line: int = 1


@record
class Metric:
    """A statistic of the errors' sizes, or for the bias of the errors themselves."""

    name: str  # its key in the spec
    statistic: Literal["rms", "mean", "bias", "percentile"]
    relative: bool = False  # whether each error counts as a fraction of its own measurement
    percentile: Fraction = Fraction(1)  # as a fraction


@record
class Exceedance:
    """Makes a limit one on the share of errors beyond `error`, which is to be shown with this confidence."""

    error: Node
    error_text: str
    confidence: Fraction
    confidence_text: str


@record
class Limit:
    """An accuracy limit. It is in the output's unit, or a fraction if it is relative, `of_mean` or an exceedance."""

    metric: Metric
    value: Node
    text: str
    line: int
    of_mean: bool = False  # whether it is a fraction of the mean absolute measurement in its rows
    scope: Scope | None = None  # what its region adds to the domain
    region: str = ""  # the same in words
    role: str | None = None  # of the data sets that it is for, if not for all
    floor: Node = ZERO  # a smaller measurement counts as this in a relative error
    floor_text: str = ""
    exceedance: Exceedance | None = None
    requirements: tuple[str, ...] = ()  # their IDs

    @property
    def name(self) -> str:
        """What it is on. Results store this, so no release may word it otherwise."""
        beyond = f"of {self.exceedance.error_text} at {self.exceedance.confidence_text}" if self.exceedance else ""
        return " ".join(filter(None, [self.metric.name, beyond, self.region, self.role and f"on {self.role} data"]))

    def applies_to(self, source: DataSource) -> bool:
        return self.role in (None, source.role)


@record
class Output:
    term: Term  # its text is the output's name, and it counts the output's unit
    unit: str = ""  # as declared, like Input.unit: "1" for a pure number, and empty if there is none
    limits: Mapping[str, Limit] = field(default_factory=dict)  # by their names
    nominal: Term | None = None  # with parameters, the term at their nominal values

    @property
    def name(self) -> str:
        return self.term.text

    def limits_on(self, source: DataSource) -> list[Limit]:
        return [limit for limit in self.limits.values() if limit.applies_to(source)]


@record
class Envelope:
    file: str  # the spec's name in messages
    name: str
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]  # the model
    domain: Scope
    clauses: tuple[Clause, ...]
    points: tuple[SpecialPoint, ...] = ()  # each uses only earlier ones
    defines: Mapping[str, Term] = field(default_factory=dict)
    data: tuple[DataSource, ...] = ()
    purpose: str = ""
    severity: str = ""
    conversions: tuple[str, ...] = ()  # the exact unit factors used: "1 km/h = 5/18 m/s"
    warnings: tuple[str, ...] = ()
    uses_samples: bool = False  # whether anything but the accuracy rests on the data
    measures: tuple[Measure, ...] = ()
    parameters: tuple[Parameter, ...] = ()

    @property
    def variables(self) -> tuple[Input, ...]:
        return self.inputs + self.parameters

    @property
    def bounds_exceedance(self) -> bool:
        return any(limit.exceedance for output in self.outputs for limit in output.limits.values())

    @property
    def at_nominal(self) -> Envelope:
        """The model and its domain with the parameters at their nominal values, which is what data is compared with."""
        values = {each.name: each.nominal for each in self.parameters}
        where = tuple(cut.at(values) for cut in self.domain.where)
        domain = replace(self.domain, box={each.name: each.range for each in self.inputs}, where=where)
        outputs = tuple(replace(each, term=each.nominal or each.term) for each in self.outputs)
        return replace(self, outputs=outputs, domain=domain, parameters=()) if values else self

    implementation: Implementation | None = None

    @property
    def terms(self) -> list[Term]:
        """Those of all the outputs."""
        return [output.term for output in self.outputs]
