"""The kernel's findings as a result gives them: with notes for the reader, and in words. No verdict changes here."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from envelope_cli.evidence.statistics import statistics
from envelope_cli.exact.balls import approximate
from envelope_cli.exact.constants import compare
from envelope_cli.exact.digits import show
from envelope_cli.kernel.checker import Findings
from envelope_cli.kernel.clauses import findings as kernel
from envelope_cli.kernel.proof.checker import Checked
from envelope_cli.kernel.proof.samples import Samples
from envelope_cli.report.wording import Wording
from envelope_cli.result import Finding, NearestData, Quantity, Row, plain
from envelope_cli.spec.envelope import Envelope, Input

RANGE_DIGITS = 12
# By cause: how many data rows are named beside the witness.
_NEAREST_ROWS = {"undefined": 2, "discontinuous": 2} | dict.fromkeys(
    ("violated", "comparison_fails", "wrong_direction", "stays_level", "wrong_curvature", "outside_hull"), 1
)


class Described(NamedTuple):
    defined: Finding
    locations: dict[str, Finding]
    clauses: dict[str, Finding]
    measures: dict[str, Finding]


def quantities(inputs: Sequence[Input]) -> tuple[Quantity, ...]:
    return tuple(
        Quantity(each.name, each.unit, (show(low, RANGE_DIGITS), show(high, RANGE_DIGITS)), compare(low, high) == 0)
        for each in inputs
        for low, high in [each.range]
    )


def describe(envelope: Envelope, samples: Samples, findings: Findings) -> Described:
    for_definedness = findings.replays["defined"].steps

    def noted(name: str, finding: kernel.Finding) -> Finding:
        replay = findings.replays[name]
        own: Mapping[str, Checked] = replay.steps
        if name != "defined":
            own = {key: step for key, step in own.items() if key not in for_definedness}
        return Finding(
            **vars(finding),
            uses=replay.uses,
            nearest=_nearest(envelope, samples, finding),
            statistics=None if finding.verdict == "undecided" else statistics(own.values()),
        )

    def worded(finding: Finding) -> Finding:
        return replace(finding, **wording.of(plain(finding)))

    locations = {name: noted(f"point-{n}", each) for n, (name, each) in enumerate(findings.locations.items(), 1)}
    wording = Wording(plain(quantities(envelope.variables)), plain(locations))
    return Described(
        worded(noted("defined", findings.defined)),
        {name: worded(each) for name, each in locations.items()},
        {id: worded(noted(f"clause-{n}", each)) for n, (id, each) in enumerate(findings.clauses.items(), 1)},
        {id: worded(noted(f"measure-{n}", each)) for n, (id, each) in enumerate(findings.measures.items(), 1)},
    )


def _nearest(envelope: Envelope, samples: Samples, finding: kernel.Finding) -> NearestData | None:
    """The distance is the greatest over the inputs, each measured in its range."""
    count = _NEAREST_ROWS.get(finding.cause, 0)
    widths = {each.name: approximate(each.range[1] - each.range[0]) for each in envelope.inputs}
    moving = [name for name, width in widths.items() if width]
    if not (count and finding.witness and len(samples) and moving):
        return None
    with np.errstate(all="ignore"):
        offsets = [
            np.abs(samples.bounds(name)[0] - float(finding.witness[0][name][0])) / widths[name] for name in moving
        ]
        distances = np.round(np.max(offsets, axis=0), 9)
    nearest = np.argsort(distances, kind="stable")[:count].tolist()
    if not np.isfinite(distances[nearest[0]]):
        return None
    rows = (
        Row(samples.label(row), {name: kernel.enclose(value) for name, value in samples.exact(row).items()})
        for row in nearest
    )
    return NearestData(tuple(rows), float(distances[nearest[0]]))
