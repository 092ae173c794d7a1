"""The model and data that `init` is given, each a path or an object, as files with their layout."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from envelope_cli.discover.init.layout import Layout, read_layout
from envelope_cli.formula.delimited.header import Heading
from envelope_cli.formula.model import ModelRequest
from envelope_cli.formula.source import SourceFile
from envelope_cli.objects.arguments import ModelLike
from envelope_cli.objects.estimators.features import feature_names
from envelope_cli.objects.models import WrittenModel, is_estimator, written_model
from envelope_cli.spec.envelope import DataSource


def laid_out(
    model: ModelLike,
    table: SourceFile,
    inputs: Sequence[str],
    outputs: Sequence[str],
    units: Mapping[str, str],
    dialect: str | None,
    function: str | None,
) -> tuple[WrittenModel, Layout]:
    """An estimator's features are its inputs. An object is written again once the inputs' names are known."""
    written = written_model(model, None)
    if is_estimator(model) and not inputs:
        names = {re.sub(r"^(?=\d)|\W+", "_", Heading.read(each).name): each for each in feature_names(model) or ()}
        inputs = [f"{name}={heading}" for name, heading in names.items()]
    layout = read_layout(written.source, table, inputs, outputs, units, dialect, function)
    if written.guard:
        own, results = ({each.name: each.unit for each in columns} for columns in (layout.inputs, layout.outputs))
        data = DataSource(table.name, columns={each.name: each.heading for each in layout.inputs})
        written = written_model(model, ModelRequest(own, results, len(results) > 1, dialect), [data])
    return written, layout
